//! Where the translator may reorder accesses or leave out synchronisation, and where it must not.

use std::collections::HashMap;

use harness::{Build, TARGETS, ptx_of};

fn kernels(source: &str, target: &str) -> HashMap<String, String> {
    ptx_of(&Build::new(source).targets(&[target]).code_object()).into_iter().collect()
}

/// In the order of the text: `L`oads, `S`tores, `A`tomics, `F`ences, `B`arriers, and `m` for the meetings of a wave.
/// The translator's own accesses are left out.
fn outline(ptx: &str) -> String {
    let (_subroutines, ptx) = ptx.split_once(".entry").unwrap();
    let letter = |line: &str| {
        let instruction = line.trim().rsplit_once('@').map_or(line.trim(), |(_, rest)| rest.split_once(' ').unwrap().1);
        let kinds = [("ld.", 'L'), ("st.", 'S'), ("atom.", 'A'), ("red.", 'A'), ("fence.", 'F'), ("bar.sync 0", 'B')];
        let meetings = [("bar.sync", 'm'), ("bar.warp.sync", 'm')];
        let kind = kinds.into_iter().chain(meetings).find(|(start, _)| instruction.starts_with(start));
        kind.filter(|_| !["ld.param", "st.param", "ld.global.nc", "[%r0]"].iter().any(|own| instruction.contains(own)))
            .map(|(_, letter)| letter)
    };
    let mut letters: Vec<char> = ptx.lines().filter_map(letter).collect();
    letters.dedup();
    letters.into_iter().collect()
}

#[test]
fn the_threads_of_a_wave_meet_between_accesses_whose_order_shows() {
    for target in TARGETS {
        let kernels = kernels("nvidia/order.hip", target);
        for (name, wanted) in [
            ("load_after_store", "SmL"),
            ("store_after_load", "LmS"),
            ("store_after_store", "SmS"),
            ("atomic_after_store", "SmA"),
            ("through_flat", "SmL"),
            ("store_in_each_round", "mS"),
            ("last_wave_copies", "SmFAmFL"),
            ("release_after_barrier", "SBFS"),
        ] {
            let (ptx, found) = (&kernels[name], outline(&kernels[name]));
            // A kernel that has no barrier of its own may meet at the workgroup's.
            let found = if wanted.contains('B') { found } else { found.replace('B', "m") };
            assert!(found.contains(wanted), "{name} for {target} is {found}, which lacks {wanted}");
            let is_two_warps = *target == "gfx90a" && ptx.contains(".reqntid 256");
            assert!(!is_two_warps || !ptx.contains("bar.warp.sync"), "in {name}, each warp meets by itself");
        }
    }
}

/// Its cache controls within a workgroup are no fences, so those must follow from its waits and flags.
#[test]
fn rdna_4_has_fences_around_its_flags_and_none_at_a_barrier() {
    let kernels = kernels("nvidia/order.hip", "gfx1201");
    assert!(outline(&kernels["last_wave_copies"]).contains("SmFAmFL"));
    assert_eq!(["release_after_barrier", "own_cells"].map(|name| outline(&kernels[name])), ["SBFmS", "LSBLS"]);
}

#[test]
fn they_do_not_meet_where_no_lane_can_tell() {
    for target in TARGETS {
        let kernels = kernels("nvidia/order.hip", target);
        assert_eq!(["own_cells", "counts"].map(|name| outline(&kernels[name])), ["LSBLS", "A"], "for {target}");
    }
}

#[test]
fn linked_warps_agree_on_a_branch_that_a_race_decides() {
    let ptx = &kernels("nvidia/order.hip", "gfx90a")["stops_after_barrier"];
    let (before_any_branch, _) = ptx.split_once("bra.uni").unwrap();
    assert!(before_any_branch.contains("bar.red.or"), "{ptx}");
}

/// A barrier for the workgroup waits neither for threads that have ended nor for a vote.
#[test]
fn warps_that_seldom_meet_go_their_own_ways() {
    let ptx = &kernels("nvidia/order.hip", "gfx90a")["some_go_round"];
    assert!(ptx.contains("bar.sync 0") && !ptx.contains("bar.red"), "{ptx}");
}

#[test]
fn accesses_stay_coherent_and_whole() {
    for target in TARGETS {
        let kernels = kernels("nvidia/order.hip", target);
        assert!(!kernels["scalar_then_store"].contains(".nc"), "for {target}");
        assert!(kernels["counts"].contains("red.global.add"), "for {target}");
        for wanted in ["ld.volatile.v2", "st.v2"] {
            assert!(kernels["whole_words"].replace(".global", "").contains(wanted), "{target} lacks {wanted}");
        }
    }
}

/// Or else the arguments would need an address, and all loads would be generic.
#[test]
fn the_size_of_a_block_is_known_after_an_if() {
    assert!(!kernels("nvidia/edges.hip", "gfx1100")["sized"].contains("cvta.param"));
}

#[test]
fn only_a_loop_that_tries_until_it_succeeds_becomes_an_addition() {
    for target in TARGETS {
        for (name, ptx) in kernels("nvidia/sums.hip", target).iter().filter(|(name, _)| !name.starts_with('_')) {
            let adds =
                ptx.lines().any(|line| ["atom.", "red."].iter().any(|it| line.contains(it)) && line.contains(".add.f"));
            assert_eq!(adds, name.starts_with("plain"), "{name} for {target}");
        }
    }
}
