//! The subroutines that load or store up to 16 bytes at any address.

use std::fmt::{self, Formatter};

use super::{PtxOperand, Writer, emit};

fn name(verb: &str) -> String {
    format!("{}_unaligned", verb.replace('.', "_"))
}

impl Writer<'_> {
    /// `verb` is the start of the instruction, and `address` is a generic one. Bytes beyond `count` load as zero.
    pub(super) fn unaligned(&mut self, verb: &str, address: PtxOperand, count: PtxOperand, dwords: &[PtxOperand]) {
        let is_store = verb.starts_with("st");
        self.subroutines.insert(verb.into());
        emit!(self, "{{ .param .b64 address; .param .b32 count; .param .align 4 .b8 data[16]");
        emit!(self, "st.param.b64 [address], {address}; st.param.b32 [count], {count}");
        let places = (0..).step_by(4).zip(dwords);
        if is_store {
            places.for_each(|(at, dword)| emit!(self, "st.param.b32 [data+{at}], {dword}"));
            emit!(self, "call {}, (address, count, data)", name(verb));
        } else {
            emit!(self, "call (data), {}, (address, count)", name(verb));
            places.for_each(|(at, dword)| emit!(self, "ld.param.b32 {dword}, [data+{at}]"));
        }
        self.body.push_str("\t}\n");
    }
}

/// Aligned dwords are one access each, and so are 2, 8 or 16 bytes that are aligned as a whole.
pub fn define(f: &mut Formatter<'_>, verb: &str) -> fmt::Result {
    let (is_store, data) = (verb.starts_with("st"), ".param .align 4 .b8 data[16]");
    let (result, last) =
        if is_store { (String::new(), format!(", {data}")) } else { (format!("({data}) "), String::new()) };
    writeln!(f, ".func {result}{}(.param .b64 address, .param .b32 count{last})\n{{", name(verb))?;
    writeln!(f, "\t.reg .pred %is_even, %wanted;\n\t.reg .b32 %count, %byte, %dword<4>;\n\t.reg .b64 %address;")?;
    writeln!(f, "\tld.param.b64 %address, [address];\n\tld.param.b32 %count, [count];")?;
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
