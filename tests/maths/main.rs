//! AMD's maths library, whose argument reductions and refinements lean on the exact meaning of many instructions.

use harness::{Build, Run};

#[test]
fn the_device_library_stays_within_its_bounds() {
    let program = Build::new("maths/library.hip").program();
    for (target, engine) in [("gfx90a", "interpret"), ("gfx1100", "interpret"), ("gfx1100", "jit")] {
        Run::new(&program).arch(target).engine(engine).timeout(600).finish().succeeds();
    }
}
