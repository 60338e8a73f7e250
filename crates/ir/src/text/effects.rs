//! An effect's name and attributes, such as `Load(Global, 4, coherent, trapping)`, in both directions.

use fault::FaultKind;
use semantics::{Atomic, DenseProduct, Pause};

use crate::{Effect, MemoryAccess, Ordering, WaveRegister};

/// Separates the registers that an interpreted instruction reads from those that it writes.
const WRITES: &str = "writes";
const ORDERINGS: [(&str, Ordering); 2] = [("read", Ordering::Read), ("trapping", Ordering::Trapping)];
const PLAIN: [(&str, Effect); 10] = [
    ("Fence", Effect::Fence),
    ("Barrier", Effect::Pause(Pause::Barrier)),
    ("Sleep", Effect::Pause(Pause::Sleep)),
    ("GridBarrier", Effect::Pause(Pause::GridBarrier(()))),
    ("Cut", Effect::Cut),
    ("End", Effect::End),
    ("AnyActive", Effect::AnyActive),
    ("AwaitStores", Effect::AwaitStores),
    ("AwaitMemory", Effect::AwaitMemory),
    ("InterruptHost", Effect::InterruptHost),
];
const SPECIAL_REGISTERS: [(&str, WaveRegister); 5] = [
    ("scc", WaveRegister::Scc),
    ("pc", WaveRegister::Pc),
    ("mode", WaveRegister::Mode),
    ("indexing", WaveRegister::Indexing),
    ("call_path", WaveRegister::CallPath),
];

pub fn print(effect: &Effect, ordering: Ordering) -> (&'static str, Vec<String>) {
    let names = |registers: &[WaveRegister]| registers.iter().map(register_name).collect::<Vec<_>>();
    let (name, mut attributes) = match effect {
        Effect::LoadScalars(access) => ("LoadScalars", access_attributes(access)),
        Effect::Load(access) => ("Load", access_attributes(access)),
        Effect::Store(access) => ("Store", access_attributes(access)),
        Effect::Atomic(access, atomic) => {
            ("Atomic", [vec![format!("{:?}", atomic.kind)], access_attributes(access)].concat())
        }
        Effect::Interpret { reads, writes } => {
            ("Interpret", [names(reads), vec![WRITES.into()], names(writes)].concat())
        }
        Effect::Multiply { product, rows } => (
            "Multiply",
            [format!("{:#x}", product.encode())].into_iter().chain(rows.iter().map(u8::to_string)).collect(),
        ),
        Effect::OsrEntry(registers) => ("OsrEntry", names(registers)),
        Effect::Deoptimise(registers) => ("Deoptimise", names(registers)),
        Effect::Fail(_) => ("Fail", Vec::new()),
        Effect::Count(slot) => ("Count", vec![slot.to_string()]),
        Effect::Own(number) => ("Own", vec![number.to_string()]),
        _ => (name_in(&PLAIN, effect).expect("the table has the rest"), Vec::new()),
    };
    attributes.extend(name_in(&ORDERINGS, &ordering).map(String::from));
    (name, attributes)
}

/// Gives `None` if there is no such effect, or if its attributes are wrong.
pub fn parse(name: &str, attributes: &[&str]) -> Option<(Effect, Ordering)> {
    let ordering = attributes.last().and_then(|last| named_in(&ORDERINGS, last));
    let attributes = &attributes[..attributes.len() - usize::from(ordering.is_some())];
    let registers = |names: &[&str]| names.iter().map(|name| parse_register(name)).collect::<Option<Vec<_>>>();
    let effect = match (name, attributes) {
        ("LoadScalars", _) => Effect::LoadScalars(parse_access(attributes)?),
        ("Load", _) => Effect::Load(parse_access(attributes)?),
        ("Store", _) => Effect::Store(parse_access(attributes)?),
        ("Atomic", [kind, rest @ ..]) => {
            let access = parse_access(rest)?;
            Effect::Atomic(access, Atomic::new(kind.parse().ok()?, access.bytes))
        }
        ("Interpret", _) => {
            let (reads, writes) = attributes.split_at(attributes.iter().position(|&word| word == WRITES)?);
            Effect::Interpret { reads: registers(reads)?, writes: registers(&writes[1..])? }
        }
        ("Multiply", [code, rows @ ..]) => Effect::Multiply {
            product: DenseProduct::decode(super::parse::number(code)?),
            rows: rows.iter().map(|row| row.parse().ok()).collect::<Option<_>>()?,
        },
        ("OsrEntry", _) => Effect::OsrEntry(registers(attributes)?),
        ("Deoptimise", _) => Effect::Deoptimise(registers(attributes)?),
        ("Fail", []) => Effect::Fail(FaultKind::Trap.into()),
        ("Count", [slot]) => Effect::Count(slot.parse().ok()?),
        ("Own", [number]) => Effect::Own(number.parse().ok()?),
        (_, []) => named_in(&PLAIN, name)?,
        _ => return None,
    };
    Some((effect, ordering.unwrap_or(Ordering::Fixed)))
}

fn access_attributes(access: &MemoryAccess) -> Vec<String> {
    let MemoryAccess { space, bytes, coherent, may_synchronise, address, call_path } = *access;
    let attributes = [
        (true, format!("{space:?}")),
        (true, bytes.to_string()),
        (coherent, "coherent".into()),
        (may_synchronise, "may_synchronise".into()),
        (address != 0, format!("pc={address:#x}")),
        (call_path != 0, format!("call_path={call_path}")),
    ];
    attributes.into_iter().filter_map(|(is_shown, text)| is_shown.then_some(text)).collect()
}

fn parse_access(attributes: &[&str]) -> Option<MemoryAccess> {
    let [space, bytes, flags @ ..] = attributes else { return None };
    let (space, bytes) = (space.parse().ok()?, bytes.parse().ok()?);
    let mut access = MemoryAccess { space, bytes, coherent: false, may_synchronise: false, address: 0, call_path: 0 };
    for &flag in flags {
        match flag.split_once('=') {
            None if flag == "coherent" => access.coherent = true,
            None if flag == "may_synchronise" => access.may_synchronise = true,
            Some(("pc", number)) => access.address = super::parse::number(number)?,
            Some(("call_path", number)) => access.call_path = super::parse::number(number)?,
            _ => return None,
        }
    }
    Some(access)
}

fn register_name(register: &WaveRegister) -> String {
    match register {
        WaveRegister::Sgpr(index) => format!("s{index}"),
        WaveRegister::Vgpr(index) => format!("v{index}"),
        _ => name_in(&SPECIAL_REGISTERS, register).expect("the table has the rest").into(),
    }
}

fn parse_register(name: &str) -> Option<WaveRegister> {
    named_in(&SPECIAL_REGISTERS, name).or_else(|| match name.split_at_checked(1)? {
        ("s", index) => index.parse().ok().map(WaveRegister::Sgpr),
        ("v", index) => index.parse().ok().map(WaveRegister::Vgpr),
        _ => None,
    })
}

fn name_in<T: PartialEq>(table: &[(&'static str, T)], item: &T) -> Option<&'static str> {
    table.iter().find(|row| row.1 == *item).map(|row| row.0)
}

fn named_in<T: Clone>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|row| row.0 == name).map(|row| row.1.clone())
}
