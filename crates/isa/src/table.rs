//! Opcode numbers to opcodes. The tables are laid out at compile time.

use target::Architecture;

use crate::signature::Signature;
use crate::{Encoding, Op};

/// Opcodes that share an encoding and a signature.
struct Group {
    encoding: Encoding,
    signature: Signature,
    /// A number holds from its architecture until a later one overrides it.
    rows: &'static [(Op, &'static [(Architecture, u16)])],
}

/// In place of a number: the opcode has left this group.
const GONE: u16 = u16::MAX;

macro_rules! opcodes {
    ($($encoding:ident ($($src:expr),*) -> $dst:expr, [$($trait:ident)*] {
        $($op:ident { $($architecture:ident: $number:expr),* })*
    })*) => {
        const GROUPS: &[Group] = {
            use crate::signature::{Notation::*, Slot::*, traits::*};
            &[$(Group {
                encoding: Encoding::$encoding,
                signature: Signature::new(&[$($src),*], $dst, 0 $(| $trait)*),
                rows: &[$((Op::$op, &[$((Architecture::$architecture, $number)),*])),*],
            }),*]
        };
    };
}

include!("generated/opcodes.rs");

const ARCHITECTURES: usize = Architecture::ALL.len();

/// Each encoding has 256 places, but for VOP3, whose 1,024 come last.
const fn place(encoding: Encoding, number: usize) -> usize {
    let page = if matches!(encoding, Encoding::Vop3) { Encoding::Image as usize + 1 } else { encoding as usize };
    page * 256 + number
}

#[derive(Clone, Copy)]
struct Entry {
    op: Op,
    group: u16,
}

static ENTRIES: [[Option<Entry>; place(Encoding::Vop3, 1024)]; ARCHITECTURES] = {
    let mut entries = [[None; _]; _];
    let mut group = 0;
    while group < GROUPS.len() {
        let mut rows = GROUPS[group].rows;
        while let [(op, changes), later_rows @ ..] = rows {
            let (mut changes, mut number, mut column) = (*changes, GONE, 0);
            while column < ARCHITECTURES {
                if let [(architecture, new), later @ ..] = changes
                    && *architecture as usize == column
                {
                    (number, changes) = (*new, later);
                }
                if number != GONE {
                    let entry = Entry { op: *op, group: group as u16 };
                    entries[column][place(GROUPS[group].encoding, number as usize)] = Some(entry);
                }
                column += 1;
            }
            rows = later_rows;
        }
        group += 1;
    }
    entries
};

static FORMS: [(Encoding, Signature); GROUPS.len()] = {
    let mut forms = [(GROUPS[0].encoding, GROUPS[0].signature); _];
    let mut group = 0;
    while group < GROUPS.len() {
        forms[group] = (GROUPS[group].encoding, GROUPS[group].signature);
        group += 1;
    }
    forms
};

pub(crate) fn look_up(architecture: Architecture, encoding: Encoding, number: u32) -> Option<(Op, &'static Signature)> {
    let entry = ENTRIES[architecture as usize][place(encoding, number as usize)]?;
    Some((entry.op, &FORMS[usize::from(entry.group)].1))
}

/// Every opcode of an architecture, in its shortest encoding. One that VOPD can hold comes again with that encoding.
pub fn opcodes(architecture: Architecture) -> impl Iterator<Item = (Op, Encoding)> {
    ENTRIES[architecture as usize].iter().flatten().map(|entry| (entry.op, FORMS[usize::from(entry.group)].0))
}
