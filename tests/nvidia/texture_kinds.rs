//! A kernel's translation keeps only the part of the sampler that its texture needs.

use harness::{Build, Run, assert_assembles};

use crate::stand_in;

const PRINTING_DRIVER: &str = concat!(
    "#define cuLaunchKernel count_workgroups\n",
    include_str!("small_card.c"),
    "#undef cuLaunchKernel\n",
    "int cuLaunchKernel(const char* ptx) { return printf(\"%s\\f\", ptx), 0; }\n",
);

/// For each launch of `texture_kinds.hip`, how many loads of texels it needs, and of what type. With none, the
/// card's texture units do the lookup.
const TEXEL_LOADS: [(usize, &str); 8] =
    [(1, "32"), (4, "32"), (4, "16"), (16, "8"), (1, "32"), (4, "16"), (0, ""), (0, "")];

#[test]
fn a_lookup_is_specialised_for_its_texture() {
    let driver = stand_in::driver(PRINTING_DRIVER.into(), 0);
    let run = Run::new(Build::new("nvidia/texture_kinds.hip").targets(&["gfx1100"]).program()).arch("gfx1100");
    let outcome = run.flag("--device", "nvidia").env("LD_LIBRARY_PATH", driver.parent().unwrap()).finish();
    let kernels: Vec<&str> = outcome.succeeds().stdout.split_terminator('\x0c').collect();
    assert_eq!(kernels.len(), TEXEL_LOADS.len());
    for (ptx, (count, bits)) in kernels.into_iter().zip(TEXEL_LOADS) {
        // Only a texel's load has a predicate, which says that the texel exists.
        let loads: Vec<&str> = ptx.lines().filter(|line| line.contains('@') && line.contains("ld.global")).collect();
        assert!(loads.len() == count && loads.iter().all(|load| load.contains(&format!("{bits} "))), "{ptx}");
        assert_eq!(ptx.contains("tex.2d"), count == 0, "{ptx}");
        assert!(!ptx.contains("shfl") && !ptx.contains("f64"), "{ptx}");
        assert_assembles("look_up", ptx);
    }
}
