//! The decoder and the printer against LLVM 22's disassembler, on every opcode of every architecture.

mod samples;

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, Stdio};

use rosehip_isa::{DecodeError, Encoding, Extra, Inst, Op, decode, disassemble, opcodes};
use samples::{Words, samples};
use target::{Architecture, Generation, WaveSize};

fn bytes(words: Words) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

struct Llvm {
    architecture: Architecture,
    wave: WaveSize,
}

impl Llvm {
    fn run(&self, arguments: &[&str], source: &str) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, source).unwrap();
        let true16 = if self.architecture.generation() >= Generation::Gfx11 { ",+real-true16" } else { "" };
        let output = Command::new("llvm-mc-22")
            .arg("--triple=amdgcn-amd-amdhsa")
            .arg(format!("--mcpu={:?}", self.architecture).to_lowercase())
            .arg(format!("--mattr=+wavefrontsize{}{true16}", self.wave.lanes()))
            .args(arguments)
            .arg(file.path())
            .stderr(Stdio::null())
            .output()
            .expect("llvm-mc-22 runs");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The code of each line, or none if it does not assemble.
    fn assemble(&self, lines: &[String]) -> Vec<Vec<u8>> {
        let source: String = lines.iter().enumerate().map(|(index, line)| format!("line{index}: {line}\n")).collect();
        let code = |block: &str| -> Option<Vec<u8>> {
            let encoding = block.split_once("encoding: [")?.1.split(']').next()?;
            encoding.split(',').map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok()).collect()
        };
        let listing = self.run(&["--show-encoding"], &source);
        let found: Vec<_> = listing.split("line").skip(1).map(|block| code(block).unwrap_or_default()).collect();
        assert_eq!(found.len(), lines.len());
        found
    }

    /// The instructions in each piece of code, up to the first that LLVM refuses.
    fn disassemble(&self, pieces: &[Vec<u8>]) -> Vec<Vec<String>> {
        let separator = 0xbf80_7e57_u32.to_le_bytes();
        let source: String = pieces.iter().map(|piece| format!("{piece:?}\n{separator:?}\n")).collect();
        let listing = self.run(&["--disassemble"], &source);
        let lines =
            |block: &str| block.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        let found: Vec<_> = listing.split_terminator("\ts_nop 0x7e57\n").map(lines).collect();
        assert_eq!(found.len(), pieces.len(), "LLVM crashed soon after {:02x?}", pieces.get(found.len()));
        found
    }
}

/// Reserved values in SDWA and in gfx9's VOP3 do, as does a literal in gfx12's barriers, and
/// any in gfx1250's products with a choice of formats.
fn may_crash_llvm([first, ..]: Words, is_reserved: bool) -> bool {
    let is_barrier = first >> 23 == 0x17d && (0x4e..0x58).contains(&(first >> 8 & 0xff));
    is_reserved
        && (first & 0x8000_01ff == 0xf9 || first >> 26 == 0x34 || matches!(first >> 16, 0xcc33 | 0xcc35 | 0xcc3a))
        || is_barrier && first & 0xfe == 0xfe
}

/// LLVM's own complaints, a later generation's flags, and a constant as a destination.
fn is_unsound(architecture: Architecture, text: &str) -> bool {
    let writes_constant =
        text.starts_with("v_cmp") && text.split(' ').nth(1).is_some_and(|dst| dst.starts_with("src_"));
    let is_later = architecture != Architecture::Gfx1250 && [" nv", " scale_offset"].iter().any(|it| text.contains(it));
    writes_constant || is_later || text.contains("/*")
}

/// Whether the printer gives a number where LLVM has a name.
fn has_numeric_field(inst: &Inst) -> bool {
    inst.encoding == Encoding::TypedBuffer || inst.op == Op::s_version || inst.op.name().starts_with("s_sendmsg")
}

/// LLVM also decodes much that is no instruction. Its word counts where its text assembles to the same bytes again.
fn agrees_with_llvm(architecture: Architecture, wave: WaveSize, variations: usize) {
    let llvm = Llvm { architecture, wave };
    let size = |words| decode(architecture, wave, &bytes(words)).map(|inst| usize::from(inst.size));
    let mut samples = samples(architecture, variations, |words| size(words).is_ok());
    samples.retain(|&words| !may_crash_llvm(words, size(words) == Err(DecodeError::Reserved)));
    // An `s_nop` after what we take for the instruction shows whether LLVM finds the same size.
    let piece = |&words: &Words| [&bytes(words)[..size(words).unwrap_or(8)], &[0, 0, 0x80, 0xbf]].concat();
    let pieces: Vec<_> = samples.iter().map(piece).collect();

    let mut unseen: BTreeSet<Op> = opcodes(architecture)
        .filter(|&(_, encoding)| encoding != Encoding::Vopd || wave == WaveSize::Wave32)
        .map(|(op, _)| op)
        .collect();
    let (mut disputed, mut theirs, mut ours) = (Vec::new(), Vec::new(), Vec::new());
    for (code, lines) in pieces.iter().zip(llvm.disassemble(&pieces)) {
        let Some(expected) = lines.first().filter(|line| !is_unsound(architecture, line)) else { continue };
        let (inst, text) = disassemble(architecture, wave, code).ok().unzip();
        // LLVM takes a scaled product apart if a field that has no use is set.
        if expected.starts_with("v_wmma_ld_scale") && inst.as_ref().is_some_and(|inst| inst.size == 16) {
            continue;
        }
        let text = text.unwrap_or_default();
        let is_graphics = inst.as_ref().is_some_and(|inst| inst.encoding == Encoding::Graphics);
        if lines[1..] == ["s_nop 0"] && (text == *expected || is_graphics && expected.starts_with(&text)) {
            let inst = inst.unwrap();
            unseen.remove(&inst.op);
            if let Extra::Dual(second) = inst.extra {
                unseen.remove(&second.op);
            }
        } else {
            disputed.push((code, inst));
            theirs.push(expected.clone());
            ours.push(text);
        }
    }

    let (their_codes, our_codes) = (llvm.assemble(&theirs), llvm.assemble(&ours));
    let mut differences = BTreeMap::new();
    for (index, (code, inst)) in disputed.into_iter().enumerate() {
        let their_code = &their_codes[index];
        if their_code.is_empty() || !code.starts_with(their_code) {
            continue;
        }
        match inst {
            Some(inst) if has_numeric_field(&inst) && our_codes[index] == *their_code => drop(unseen.remove(&inst.op)),
            _ => {
                let report = format!("{their_code:02x?}\n  LLVM: {}\n  ours: {}\n", theirs[index], ours[index]);
                differences.insert(theirs[index].split(' ').next(), report);
            }
        }
    }
    let differences: String = differences.into_values().collect();
    assert!(differences.is_empty() && unseen.is_empty(), "{differences}never compared: {unseen:?}");
}

macro_rules! cases {
    ($($name:ident: $architecture:ident $wave:ident $variations:literal,)*) => {$(
        #[test]
        fn $name() {
            agrees_with_llvm(Architecture::$architecture, WaveSize::$wave, $variations);
        }
    )*};
}

cases! {
    gfx900: Gfx900 Wave64 16,
    gfx906: Gfx906 Wave64 4,
    gfx908: Gfx908 Wave64 4,
    gfx90a: Gfx90a Wave64 16,
    gfx942: Gfx942 Wave64 4,
    gfx950: Gfx950 Wave64 16,
    gfx1010: Gfx1010 Wave64 8,
    gfx1011: Gfx1011 Wave32 4,
    gfx1030: Gfx1030 Wave32 16,
    gfx1100: Gfx1100 Wave32 16,
    gfx1150: Gfx1150 Wave64 8,
    gfx1200: Gfx1200 Wave32 16,
    gfx1200_wave64: Gfx1200 Wave64 4,
    gfx1250: Gfx1250 Wave32 16,
}

#[test]
fn any_bytes_decode_or_fail_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for architecture in Architecture::ALL {
        for _ in 0..20_000 {
            let code = bytes(std::array::from_fn(|_| random.u32(..)));
            let Ok((inst, _)) = disassemble(architecture, WaveSize::Wave64, &code) else { continue };
            let size = usize::from(inst.size);
            assert_eq!(decode(architecture, WaveSize::Wave64, &code[..size]), Ok(inst));
            assert!(decode(architecture, WaveSize::Wave64, &code[..size - 1]).is_err());
        }
    }
}
