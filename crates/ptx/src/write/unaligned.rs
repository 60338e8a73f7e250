//! The subroutines that load or store up to 16 bytes at any address.

use std::fmt::{self, Formatter};

use semantics::{PRIVATE_APERTURE, SHARED_APERTURE};

use super::{PtxOperand, Writer, emit};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Subroutine {
    /// The start of the instruction.
    verb: String,
    /// Whether it takes a flat address and the local address of the lane's stack, and not a generic address.
    is_flat: bool,
}

impl Subroutine {
    fn name(&self) -> String {
        format!("{}_{}", self.verb.replace('.', "_"), if self.is_flat { "flat" } else { "unaligned" })
    }
}

impl Writer<'_> {
    /// With a `stack`, the address is a flat one. Bytes beyond `count` load as zero.
    pub(super) fn unaligned(
        &mut self,
        verb: &str,
        address: PtxOperand,
        stack: Option<PtxOperand>,
        count: PtxOperand,
        dwords: &[PtxOperand],
    ) {
        let (is_store, subroutine) =
            (verb.starts_with("st"), Subroutine { verb: verb.into(), is_flat: stack.is_some() });
        let (name, operands) =
            (subroutine.name(), stack.map_or(format!("{address}, {count}"), |it| format!("{address}, {count}, {it}")));
        self.subroutines.insert(subroutine);
        emit!(self, "{{ .param .align 4 .b8 data[16]");
        let places = (0..).step_by(4).zip(dwords);
        if is_store {
            places.for_each(|(at, dword)| emit!(self, "st.param.b32 [data+{at}], {dword}"));
            emit!(self, "call {name}, ({operands}, data)");
        } else {
            emit!(self, "call (data), {name}, ({operands})");
            places.for_each(|(at, dword)| emit!(self, "ld.param.b32 {dword}, [data+{at}]"));
        }
        self.body.push_str("\t}\n");
    }
}

/// Aligned dwords are one access each, and so are 2, 8 or 16 bytes that are aligned as a whole.
pub fn define(f: &mut Formatter<'_>, subroutine @ Subroutine { verb, is_flat }: &Subroutine) -> fmt::Result {
    let (is_store, data) = (verb.starts_with("st"), ".param .align 4 .b8 data[16]");
    let (result, last) =
        if is_store { (String::new(), format!(", {data}")) } else { (format!("({data}) "), String::new()) };
    let stack = if *is_flat { ", .reg .b32 %stack" } else { "" };
    writeln!(f, ".func {result}{}(.reg .b64 %given, .reg .b32 %count{stack}{last})\n{{", subroutine.name())?;
    writeln!(
        f,
        "\t.reg .pred %is_even, %wanted;\n\t.reg .b32 %byte, %high, %dword<4>;\n\t.reg .b64 %address, %within;"
    )?;
    writeln!(f, "\tmov.b64 %address, %given;")?;
    for (aperture, space, start) in
        [(SHARED_APERTURE, "shared", "lds"), (PRIVATE_APERTURE, "local", "%stack")].iter().filter(|_| *is_flat)
    {
        writeln!(f, "\tmov.b64 {{%byte, %high}}, %given;\n\tsetp.eq.u32 %wanted, %high, {aperture:#x};")?;
        writeln!(f, "\tmov.u32 %high, {start};\n\tadd.u32 %byte, %byte, %high;\n\tcvt.u64.u32 %within, %byte;")?;
        writeln!(f, "\t@%wanted cvta.{space}.u64 %address, %within;")?;
    }
    let access = |f: &mut Formatter<'_>, bits: u32, register: &str, at: u32| {
        writeln!(f, "\tsetp.gt.u32 %wanted, %count, {at};")?;
        if is_store {
            writeln!(f, "\t@%wanted {verb}.u{bits} [%address+{at}], {register};")
        } else {
            writeln!(f, "\tmov.b32 {register}, 0;\n\t@%wanted {verb}.u{bits} {register}, [%address+{at}];")
        }
    };
    for dword in 0..4 {
        match is_store {
            true => writeln!(f, "\tld.param.b32 %dword{dword}, [data+{}];", 4 * dword)?,
            false => writeln!(f, "\tmov.b32 %dword{dword}, 0;")?,
        }
    }
    for (bytes, kind, dwords) in [
        (2, "u16", "%dword0"),
        (8, "v2.u32", "{%dword0, %dword1}"),
        (16, "v4.u32", "{%dword0, %dword1, %dword2, %dword3}"),
    ] {
        let operands = if is_store { format!("[%address], {dwords}") } else { format!("{dwords}, [%address]") };
        writeln!(f, "\tcvt.u32.u64 %byte, %address;\n\tand.b32 %byte, %byte, {};", bytes - 1)?;
        writeln!(f, "\tsetp.eq.u32 %is_even, %byte, 0;\n\tsetp.eq.and.u32 %is_even, %count, {bytes}, %is_even;")?;
        writeln!(f, "\t@%is_even {verb}.{kind} {operands};\n\t@%is_even bra done;")?;
    }
    writeln!(f, "\tcvt.u32.u64 %byte, %address;\n\tor.b32 %byte, %byte, %count;\n\tand.b32 %byte, %byte, 3;")?;
    writeln!(f, "\tsetp.eq.u32 %is_even, %byte, 0;\n\t@!%is_even bra bytes;")?;
    (0..4).try_for_each(|dword| access(f, 32, &format!("%dword{dword}"), 4 * dword))?;
    writeln!(f, "\tbra done;\nbytes:")?;
    for at in 0..16 {
        let (dword, shift) = (at / 4, at % 4 * 8);
        if is_store {
            writeln!(f, "\tshr.u32 %byte, %dword{dword}, {shift};")?;
        }
        access(f, 8, "%byte", at)?;
        if !is_store {
            writeln!(f, "\tbfi.b32 %dword{dword}, %byte, %dword{dword}, {shift}, 8;")?;
        }
    }
    writeln!(f, "done:")?;
    (0..4)
        .filter(|_| !is_store)
        .try_for_each(|dword| writeln!(f, "\tst.param.b32 [data+{}], %dword{dword};", 4 * dword))?;
    writeln!(f, "\tret;\n}}")
}
