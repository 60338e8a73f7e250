//! What AMD's libraries rely on and compiled code does not.

use harness::Build;

#[test]
fn half_loads_clear_the_other_half_on_cdna() {
    for (target, expected) in [("gfx90a", "abcd0000"), ("gfx1030", "abcd2222")] {
        for run in Build::new("libraries/half_loads.hip").targets(&[target]).runs() {
            run.arg(expected).finish().succeeds();
        }
    }
}
