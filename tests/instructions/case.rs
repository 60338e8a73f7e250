//! A few instructions, with the states that they start from and must end in.

use std::collections::{BTreeMap, BTreeSet};

use isa::Op;
use target::{Architecture, WaveSize};

use crate::value::float_bits;

/// What the locations that a row does not set start with.
pub const POISON: u32 = 0xdead_beef;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub architecture: Architecture,
    pub wave: WaveSize,
}

impl Target {
    pub fn name(self) -> String {
        format!("{:?}", self.architecture).to_lowercase()
    }

    pub fn ops(self) -> BTreeMap<&'static str, Op> {
        isa::opcodes(self.architecture).map(|(op, _)| (op.name(), op)).collect()
    }
}

/// Something that has a dword for each lane. Scalars have the same in all, and masks a 0 or a 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Location {
    /// One of the four dwords of the lane's record, in the memory that the instruction works on.
    Memory(usize),
    Vgpr(usize),
    Agpr(usize),
    Sgpr(usize),
    Vcc,
    Exec,
    Scc,
}

/// Some bits of one location, or all of two.
#[derive(Clone, Debug)]
pub struct Field {
    pub locations: Vec<Location>,
    pub shift: u32,
    pub width: u32,
}

pub type State = BTreeMap<Location, [u32; 64]>;

impl Field {
    pub fn whole(location: Location) -> Self {
        Self { locations: vec![location], shift: 0, width: 32 }
    }

    fn mask(&self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    pub fn get(&self, state: &State, lane: usize) -> u64 {
        let bits = self.locations.iter().rfold(0, |bits, location| bits << 32 | u64::from(state[location][lane]));
        bits >> self.shift & self.mask()
    }

    /// Sets some lanes, each to its value.
    pub fn set(&self, state: &mut State, values: impl Iterator<Item = (usize, u64)> + Clone) {
        for (location, dword) in self.locations.iter().zip([0, 32]) {
            let (lanes, mask) =
                (state.entry(*location).or_insert([POISON; 64]), (self.mask() << self.shift >> dword) as u32);
            for (lane, value) in values.clone() {
                lanes[lane] = lanes[lane] & !mask | (value << self.shift >> dword) as u32 & mask;
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    Exact,
    /// Within one unit in the last place.
    Near,
    AnyNan,
}

pub struct Expectation {
    pub field: Field,
    /// For the first lanes, or for all.
    pub values: Vec<u64>,
    pub rule: Match,
}

impl Expectation {
    /// Describes the first lane that differs.
    pub fn violation(&self, state: &State) -> Option<String> {
        let width = self.field.width;
        self.values.iter().enumerate().find_map(|(lane, &wanted)| {
            let found = self.field.get(state, lane);
            let holds = match self.rule {
                Match::Exact => found == wanted,
                Match::Near => found.abs_diff(wanted) <= 1,
                Match::AnyNan => found & u64::MAX >> (65 - width) > float_bits(f64::INFINITY, width),
            };
            (!holds).then(|| format!("{:?} of lane {lane} is {found:#x}, not {wanted:#x}", self.field.locations))
        })
    }
}

#[derive(Default)]
pub struct Row {
    pub start: State,
    pub end: Vec<Expectation>,
}

pub struct Case {
    /// The file and line. Cases from the same place differ only in spelling.
    pub origin: String,
    /// The instruction whose result this asserts.
    pub op: Op,
    pub code: String,
    pub rows: Vec<Row>,
}

impl Case {
    pub fn checked(&self) -> BTreeSet<Location> {
        self.rows.iter().flat_map(|row| &row.end).flat_map(|end| end.field.locations.iter().copied()).collect()
    }

    pub fn locations(&self) -> BTreeSet<Location> {
        self.rows.iter().flat_map(|row| row.start.keys().copied()).chain(self.checked()).collect()
    }
}
