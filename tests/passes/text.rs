//! The text form of kernels.

use harness::{Build, Run, TARGETS, repository};
use ir::LiftedKernel;

fn reprinted(text: &str) -> String {
    text.parse::<LiftedKernel>().unwrap_or_else(|error| panic!("{error} of\n{text}")).into_text()
}

/// Parsing may schedule a value elsewhere or simplify it further, but it keeps every effect with its attributes.
#[test]
fn printed_kernels_can_be_parsed() {
    let effects = |text: &str| {
        let operations = text.lines().map(|line| line.rsplit(" = ").next().unwrap().trim());
        let is_effect =
            |line: &&str| ["Load", "Store", "Atomic", "Interpret", "Barrier"].iter().any(|it| line.starts_with(it));
        let mut effects: Vec<_> =
            operations.filter(is_effect).map(|line| line.split(')').next().unwrap().to_owned()).collect();
        effects.sort();
        effects
    };
    for target in TARGETS {
        let object = Build::new(repository().join("bench/kernels/all.hip")).targets(&[target]).code_object();
        let listing = Run::launcher(["inspect", "--ir"]).arg(object).finish().succeeds().stdout.clone();
        // The listing's own lines are indented by two spaces.
        let is_ir = |line: &&str| !line.starts_with("  ") || line.starts_with("    ");
        let text_of = |rest: &str| rest.lines().take_while(is_ir).collect::<Vec<_>>().join("\n");
        let kernels: Vec<_> = listing.split("\nkernel ").skip(1).map(text_of).collect();
        assert!(kernels.len() > 25, "{listing}");
        for text in kernels.iter().map(|rest| format!("kernel {rest}")) {
            assert_eq!(effects(&reprinted(&text)), effects(&text), "{text}");
        }
    }
}

#[test]
fn a_kernel_is_printed_as_it_was_written() {
    let text = "\
kernel lanes=32 block=16x4x1 arguments=16 scratch=8 lds=64 known=8:0x10 resumed
b0():
    %1: b64 = Arguments bits=0x7ffffffffff0 max=0x7ffffffff000
    %2: b32x32 = OsrEntry(s0, v1, scc)
    %3: b32x32 = Field(4) %2
    %4: b64 = ReadOnly(0) %1
    jump b1
b1(b0, b1): polls
    %5: b1x32 = Phi(exec) true, %9
    %6: b32x32 = Atomic(Add, Global, 4, coherent, pc=0x40, call_path=1) %5, %4, 0xffffffff, lane, 0x0, 0x0, 0x0
    %7: b32x32 = Field(0) %6
    %8: b1x32 = Less %7, %3
    %9: b1x32 = And %5, %8
    %10: b1 = Any %9
    Barrier
    branch %10, b1, b2
b2(b1):
    Interpret(v0, writes) %7
    Deoptimise(pc) 0x44:b64
    return
";
    assert_eq!(reprinted(text), text);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (body, complaint) in [
        ("End", "line 2: a block's header"),
        ("b0():\n%1: b32 = Add %2, 1", "line 3: %2 is neither"),
        ("b0():\n%1: b32 = Add 1", "line 3: Add takes 2 operands"),
        ("b0():\n%1: b32 = Add 1, true", "line 3: true has the wrong width"),
        ("b0():\n%1: b32 = Frobnicate 1", "line 3: there is no operation Frobnicate"),
        ("b0():\njump b1\nb1():\nreturn", "line 4: these are not the blocks that lead here"),
    ] {
        let error = format!("kernel\n{body}").parse::<LiftedKernel>().err().expect(body).to_string();
        assert!(error.starts_with(complaint), "{error}");
    }
}
