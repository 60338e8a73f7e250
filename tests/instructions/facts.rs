//! The typed facts about instructions, which the checker and the translators share.

use std::io::Write;
use std::process::{Command, Stdio};

use isa::{Counter, Inst, Part, Register};
use semantics::AtomicKind;
use semantics::facts::*;
use target::{Architecture, Generation, WaveSize};

use Architecture::{Gfx90a, Gfx942, Gfx1030, Gfx1100, Gfx1200, Gfx1250};

/// Has LLVM assemble one instruction, for the architecture's usual wave size.
fn assembled(architecture: Architecture, text: &str) -> (Inst, InstFacts) {
    let mut assembler = Command::new("llvm-mc-22")
        .args(["--triple=amdgcn-amd-amdhsa", "--show-encoding", &format!("--mcpu={architecture:?}").to_lowercase()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(assembler.stdin.take().unwrap(), "{text}").unwrap();
    let listing = String::from_utf8(assembler.wait_with_output().unwrap().stdout).unwrap();
    let encoding = listing.split_once("encoding: [").expect(text).1.split_once(']').unwrap().0;
    let bytes: Vec<u8> = encoding.split(',').map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap()).collect();
    let generation = architecture.generation();
    let wave = if generation == Generation::Gfx9 { WaveSize::Wave64 } else { WaveSize::Wave32 };
    let inst = isa::decode(architecture, wave, &bytes).unwrap();
    let facts = InstFacts::of(generation, wave, &inst).expect(text);
    (inst, facts)
}

fn facts(architecture: Architecture, text: &str) -> InstFacts {
    assembled(architecture, text).1
}

fn memory(architecture: Architecture, text: &str) -> (Inst, MemoryClass) {
    match assembled(architecture, text) {
        (inst, InstFacts { class: InstClass::Memory(memory), .. }) => (inst, memory),
        (_, facts) => panic!("{text} is {:?}", facts.class),
    }
}

fn lanewise(architecture: Architecture, text: &str) -> LaneClass {
    match facts(architecture, text).class {
        InstClass::Lanewise(class) => class,
        class => panic!("{text} is {class:?}"),
    }
}

fn names(registers: impl IntoIterator<Item = Register>) -> String {
    registers.into_iter().map(|register| register.to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn exactly_the_implemented_opcodes_have_a_class() {
    for architecture in Architecture::ALL {
        let differs = |&(op, encoding): &_| InstClass::of(op, encoding).is_some() != interp::implements(op, encoding);
        assert_eq!(isa::opcodes(architecture).filter(differs).collect::<Vec<_>>(), [], "{architecture:?}");
    }
}

#[test]
fn a_memory_encoding_does_not_make_an_access() {
    for (architecture, text, class) in [
        (Gfx1100, "image_get_resinfo v[0:3], v4, s[0:7] dmask:0xf dim:SQ_RSRC_IMG_2D", InstClass::Hardware),
        (Architecture::Gfx1010, "s_get_waveid_in_workgroup s0", InstClass::Hardware),
        (Gfx1100, "buffer_gl0_inv", InstClass::CacheControl),
        (Gfx1200, "s_prefetch_data s[0:1], 0, s2, 1", InstClass::Hint),
        (Gfx90a, "ds_swizzle_b32 v0, v1", InstClass::Shuffle),
        (Gfx1200, "ds_bpermute_fi_b32 v0, v1, v2", InstClass::BackwardPermute),
    ] {
        assert_eq!(facts(architecture, text).class, class, "{text}");
    }
}

#[test]
fn atomics_are_known_however_they_are_spelled() {
    for (architecture, text, kind) in [
        (Gfx90a, "ds_add_u32 v0, v1", AtomicKind::Add),
        (Gfx90a, "ds_append v0", AtomicKind::Add),
        (Gfx90a, "ds_mskor_rtn_b32 v0, v1, v2, v3", AtomicKind::MaskOr),
        (Gfx90a, "ds_wrxchg_rtn_b32 v0, v1, v2", AtomicKind::Swap),
        (Gfx1100, "ds_storexchg_rtn_b32 v0, v1, v2", AtomicKind::Swap),
        (Architecture::Gfx900, "ds_write_src2_b32 v0", AtomicKind::Swap),
        (Gfx1030, "global_atomic_fcmpswap v[0:1], v[2:3], off", AtomicKind::FloatCompareSwap),
    ] {
        let (inst, memory) = memory(architecture, text);
        assert!(matches!(memory.kind, MemoryKind::Atomic(atomic) if atomic.kind == kind), "{text} is {memory:?}");
        assert!(memory.writes(&inst), "{text}");
    }
}

#[test]
fn a_compare_and_swap_names_its_new_and_expected_values() {
    for (architecture, text, expected) in [
        (Gfx90a, "ds_cmpst_rtn_b32 v0, v1, v2, v3", Some(["v3", "v2"])),
        (Gfx1100, "ds_cmpstore_rtn_b32 v0, v1, v2, v3", Some(["v2", "v3"])),
        (Gfx90a, "global_atomic_cmpswap_x2 v[0:1], v[4:7], off", Some(["v4 v5", "v6 v7"])),
        (Gfx90a, "ds_mskor_b32 v1, v2, v3", None),
    ] {
        let (inst, memory) = memory(architecture, text);
        assert_eq!(memory.swap_operands(&inst).map(|it| it.map(names)), expected.map(|it| it.map(String::from)));
    }
}

#[test]
fn accesses_have_a_scope_and_a_part() {
    use AccessScope::{ComputeUnit, Wider};
    for (architecture, text, scope, part) in [
        (Gfx90a, "global_load_dword v0, v[0:1], off", ComputeUnit, Part::Dword),
        (Gfx942, "global_load_dword v0, v[0:1], off sc1", Wider, Part::Dword),
        (Gfx1200, "global_store_b32 v[0:1], v2, off scope:SCOPE_DEV", Wider, Part::Dword),
        (Gfx90a, "global_atomic_add v[0:1], v2, off", Wider, Part::Dword),
        (Gfx1100, "ds_load_u16_d16_hi v0, v1", ComputeUnit, Part::Word(1)),
        (Gfx1100, "buffer_load_d16_format_x v0, off, s[0:3], 0", ComputeUnit, Part::Word(0)),
        (Gfx1100, "buffer_load_d16_format_xy v0, off, s[0:3], 0", ComputeUnit, Part::Dword),
    ] {
        let (inst, memory) = memory(architecture, text);
        assert_eq!((memory.scope(&inst), memory.part), (scope, part), "{text}");
    }
}

#[test]
fn only_a_condition_or_a_carry_is_a_mask() {
    assert_eq!(lanewise(Gfx1200, "v_add_co_ci_u32 v0, s0, v1, v2, s1").mask_source, Some(2));
    assert_eq!(lanewise(Gfx1200, "v_mad_co_u64_u32 v[0:1], s0, v2, v3, v[4:5]").mask_source, None);
    assert_eq!(lanewise(Gfx90a, "v_div_fmas_f32 v0, v1, v2, v3").mask_source, Some(3));
}

#[test]
fn packing_is_told_from_unpacking() {
    assert_eq!(lanewise(Gfx942, "v_cvt_pk_fp8_f32 v0, v1, v2").operation, LaneOperation::Merge);
    assert_eq!(lanewise(Gfx942, "v_cvt_pk_f32_fp8 v[0:1], v2").operation, LaneOperation::Arithmetic);
    assert_eq!(lanewise(Architecture::Gfx950, "v_ashr_pk_u8_i32 v0, v1, v2, v3").operation, LaneOperation::Merge);
    assert!(lanewise(Gfx942, "v_pk_add_f32 v[0:1], v[2:3], v[4:5]").has_pairs);
    assert!(!lanewise(Gfx942, "v_pk_add_f16 v0, v1, v2").has_pairs);
}

#[test]
fn implied_registers_are_listed() {
    for (architecture, text, reads, writes) in [
        (Gfx90a, "s_addc_u32 s0, s1, s2", "s1 s2 scc", "s0 scc"),
        (Gfx90a, "s_mul_i32 s0, s1, s2", "s1 s2", "s0"),
        (Gfx90a, "s_cmov_b32 s0, s1", "s1 s0 scc", "s0"),
        (Gfx90a, "s_and_saveexec_b64 s[0:1], vcc", "vcc_lo vcc_hi exec_lo exec_hi", "s0 s1 exec_lo exec_hi scc"),
        (Gfx1100, "v_cmpx_eq_u32 v0, v1", "v0 v1", "exec_lo"),
        (Gfx1100, "s_cbranch_vccz 1", "vcc_lo", ""),
        (Gfx1100, "v_swap_b32 v0, v1", "v1 v0", "v0 v1"),
    ] {
        let facts = facts(architecture, text);
        assert_eq!([names(facts.all_reads()), names(facts.all_writes())], [reads, writes], "{text}");
    }
}

#[test]
fn each_access_has_its_counter() {
    for (architecture, text, expected) in [
        (Gfx90a, "global_store_dword v[0:1], v2, off", Counter::Load),
        (Gfx1100, "global_atomic_add_u32 v[0:1], v2, off", Counter::Store),
        (Gfx1100, "global_atomic_add_u32 v0, v[0:1], v2, off glc", Counter::Load),
        (Gfx1200, "global_wb", Counter::Store),
        (Gfx1200, "global_inv", Counter::Load),
        (Gfx1250, "global_load_async_to_lds_b32 v0, v[2:3], off", Counter::Async),
        (Gfx1250, "tensor_store_from_lds s[0:3], s[4:11]", Counter::Tensor),
        (Gfx1200, "image_sample_lz v0, v1, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_1D", Counter::Sample),
    ] {
        let timing = facts(architecture, text).timing;
        assert!(matches!(timing, Timing::Counts { counter, .. } if counter == expected), "{text} has {timing:?}");
    }
}

#[test]
fn waits_have_a_limit_for_each_counter_that_they_name() {
    for (architecture, text, expected) in [
        (Gfx90a, "s_waitcnt vmcnt(35) lgkmcnt(2)", [Some(35), None, None, Some(2), Some(2)]),
        (Gfx1030, "s_waitcnt vmcnt(35) lgkmcnt(20)", [Some(35), None, None, Some(20), Some(20)]),
        (Gfx1100, "s_waitcnt vmcnt(35) lgkmcnt(20)", [Some(35), None, None, Some(20), Some(20)]),
        (Gfx1100, "s_waitcnt_vscnt null, 3", [None, Some(3), None, None, None]),
        (Gfx1200, "s_wait_storecnt_dscnt 0x102", [None, Some(1), None, Some(2), None]),
    ] {
        let Timing::Waits(limits) = facts(architecture, text).timing else { panic!("{text} does not wait") };
        assert_eq!(Counter::ALL.map(|counter| limits.on(counter))[..5], expected, "{text}");
    }
}
