//! The maths library's sequences are recognised as the compilers write them, and nothing that differs from them is.

use std::collections::HashMap;
use std::fs;

use harness::{Build, TARGETS, ptx_of};

/// For each kernel: a constant of AMD's sequence that the new one lacks, and one that only the new one has.
const SEQUENCES: [(&str, u64, u64); 31] = [
    ("log_f32", 0x3377_d1cf, 0xbd39_0c74),
    ("log10_f32", 0x3284_fbcf, 0xbd39_0c74),
    ("log1p_f32", 0x3ecc_95a3, 0xbd39_0c74),
    ("log1p_negated_f32", 0x3ecc_95a3, 0xbd39_0c74),
    ("asinh_f32", 0x3ecc_95a3, 0xbd39_0c74),
    ("atanh_f32", 0x3ecc_95a3, 0xbd39_0c74),
    ("log_f64", AMDS_LOG, LOG),
    ("log2_f64", AMDS_LOG, LOG),
    ("log10_f64", AMDS_LOG, LOG),
    ("log1p_f64", AMDS_LOG, LOG),
    ("log1p_negated_f64", AMDS_LOG, LOG),
    ("asinh_f64", AMDS_LOG, LOG),
    ("atanh_f64", AMDS_LOG, LOG),
    ("pow_f32", 0x3e91_f4c4, 0x3b12_1670),
    ("pow_f32", 0x32a5_705f, 0x32a5_7060),
    ("pow_f64", 0x3fc3_b13b_cfa7_4449, 0x3ed0_f5c5_622b_e34d),
    ("exp_f32", 0x32a5_705f, 0x32a5_7060),
    ("exp_negated_f32", 0x42ce_8ed0, 0x32a5_7060),
    ("exp10_f32", 0xc233_69f4, 0x3c57_fa62),
    ("cbrt_f32", 0xbeaa_aaab, 0xbf2a_aaab),
    ("expm1_f32", 0x3c08_87f9, 0x3c09_1474),
    ("sinh_f32", 0x3c09_1de6, 0x3c09_1474),
    ("cosh_f32", 0x3c09_1de6, 0x32a5_7060),
    ("expm1_f64", 0x3ec7_1de0_1b88_9c29, GROWTH),
    ("sinh_f64", AMDS_PAIRED_EXP, GROWTH),
    ("cosh_f64", AMDS_PAIRED_EXP, GROWTH),
    ("tanh_f64", AMDS_PAIRED_EXP, GROWTH),
    ("tanh_of_exp_f64", AMDS_PAIRED_EXP, GROWTH),
    ("sin_f64", 0xb97b_839a_2520_49c0, 0x391f_1976_b7ed_8fbc),
    ("sin_f64", 0x3ec7_1de3_796c_de01, 0x3ec7_1de3_5781_e03d),
    ("sin_f64", 0x3efa_01a0_19f4_ec90, 0x3efa_01a0_19cb_8478),
];
const AMDS_LOG: u64 = 0x3fcc_71c0_1629_1751;
const LOG: u64 = 0x3fcc_71c0_1509_e5ba;
const AMDS_PAIRED_EXP: u64 = 0xbfe6_2e42_fefa_3000;
const GROWTH: u64 = 0x3ec7_1dde_de0e_d475;

fn builds() -> impl Iterator<Item = (String, Build)> {
    let build = |clang, target| Build::new("nvidia/library.hip").clang(clang).targets(&[target]);
    [19, 22].into_iter().flat_map(move |clang| {
        TARGETS.iter().map(move |&target| (format!("{target} with clang {clang}"), build(clang, target)))
    })
}

fn has(ptx: &str, constant: u64) -> bool {
    let wanted = format!("{constant:#x}");
    ptx.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == wanted)
}

#[test]
fn each_sequence_is_replaced() {
    for (build_name, build) in builds() {
        let kernels = HashMap::<_, _>::from_iter(ptx_of(&build.code_object()));
        for (name, old, new) in SEQUENCES {
            assert!(!has(&kernels[name], old) && has(&kernels[name], new), "{old:#x} in {name} for {build_name}");
        }
        assert!(has(&kernels["hypot_f32"], 0x7e00_0000), "hypot_f32 for {build_name}");
        // No constant tells the old sequences of these from the new ones.
        for (name, lacking) in [
            ("exp_f64", "cvt.rzi"),
            ("exp_negated_f64", "cvt.rzi"),
            ("pow_of_constant_f32", "rcp"),
            ("pow_of_constant_f64", "rcp"),
            ("rsqrt_f64", "fma"),
            ("kepler", "rcp"),
            ("hypot_f64", "max.f64"),
        ] {
            assert!(!kernels[name].contains(lacking), "{name} for {build_name} has {lacking}");
        }
    }
}

/// One bit of a constant is changed in the machine code. A rule that took no notice would drop the new constant.
#[test]
fn a_sequence_with_another_constant_is_kept() {
    const OF_EXP_SERIES: u32 = 0x623f_de64;
    const THREE_EIGHTHS: u32 = 0x3fd8_0000;
    for (build_name, build) in builds() {
        let mut code = fs::read(build.code_object()).unwrap();
        let constants = SEQUENCES.iter().map(|row| row.1 as u32).chain([OF_EXP_SERIES, THREE_EIGHTHS]);
        let words = Vec::from_iter(constants.map(u32::to_le_bytes));
        for word in code.as_chunks_mut().0.iter_mut().filter(|word| words.contains(word)) {
            word[0] ^= 2;
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, code).unwrap();
        let kernels = HashMap::<_, _>::from_iter(ptx_of(file.path()));
        for (name, old, _) in SEQUENCES {
            assert!(has(&kernels[name], old ^ 2), "{name} for {build_name} has lost {:#x}", old ^ 2);
        }
        assert!(kernels["exp_f64"].contains("cvt.rzi") && kernels["rsqrt_f64"].contains("fma"), "for {build_name}");
    }
}
