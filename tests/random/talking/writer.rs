//! The kernel so far: its text, its memory, and the threads that are still at work.

use fastrand::Rng;

/// Those who talk to each other.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Scope {
    Wave,
    Workgroup,
    Grid,
}

/// Whom a wave may spin for.
#[derive(Clone, Copy, PartialEq)]
pub enum Waits {
    Never,
    ForEarlier,
    /// All workgroups must then be resident at once.
    ForAnyone,
}

/// The threads at work: in each of the first `groups` workgroups, every `stride`th of the first `limit`.
#[derive(Clone, Copy)]
pub struct Crew {
    pub groups: u32,
    pub limit: u32,
    /// It divides `lanes`, so that the first lane of each wave stays and can lead it.
    pub stride: u32,
    pub lanes: u32,
    /// Otherwise some of those workgroups are elsewhere, and must not be waited for.
    pub has_every_group: bool,
    pub waits: Waits,
    pub may_use_barriers: bool,
}

impl Crew {
    /// In one workgroup.
    pub fn count(self) -> u32 {
        self.limit.div_ceil(self.stride)
    }

    pub fn waves(self) -> u32 {
        self.limit.div_ceil(self.lanes)
    }

    pub fn rank(self) -> String {
        format!("(t.id / {})", self.stride)
    }

    pub fn wave(self) -> String {
        format!("(t.id / {})", self.lanes)
    }

    pub fn leads_wave(self) -> String {
        format!("t.id % {} == 0", self.lanes)
    }

    /// The thread's wave among those of the scope, and how many these are.
    pub fn wave_among(self, scope: Scope) -> (String, u32) {
        match scope {
            Scope::Grid => (format!("(t.group * {} + {})", self.waves(), self.wave()), self.groups * self.waves()),
            _ => (self.wave(), self.waves()),
        }
    }

    /// The first cell of those who share the scope with the thread, its place among them, and how many they are.
    pub fn team(self, scope: Scope) -> [String; 3] {
        let (rank, count, span) = (self.rank(), self.count(), self.lanes / self.stride);
        match scope {
            Scope::Wave if count > span => {
                let first = format!("({} * {span})", self.wave());
                let size = if count.is_multiple_of(span) {
                    span.to_string()
                } else {
                    format!("least({span}, {count} - {first})")
                };
                [first, format!("({rank} % {span})"), size]
            }
            Scope::Grid => ["0".into(), format!("(t.group * {count} + {rank})"), (self.groups * count).to_string()],
            _ => ["0".into(), rank, count.to_string()],
        }
    }
}

/// An array for each workgroup, or one for the grid.
#[derive(Clone, Copy)]
pub struct Cells {
    pub kind: &'static str,
    home: Home,
    /// From one workgroup's cells in global memory to the next one's.
    pitch: u32,
}

/// With offsets in bytes.
#[derive(Clone, Copy)]
enum Home {
    Lds(u32),
    Data(u32),
    Zeros(u32),
    /// Some cells are in LDS and the others in `data`, so that only a flat access will do.
    Either(u32, u32, &'static str),
}

impl Cells {
    /// Whether the host has given them values, and compares those that they end with.
    pub fn are_global(self) -> bool {
        matches!(self.home, Home::Data(_) | Home::Zeros(_))
    }
}

/// The counters in LDS come first, and start as zeros.
const LDS_COUNTERS: u32 = 32;

pub struct Writer {
    pub random: Rng,
    pub crew: Crew,
    /// How often the steps have been reached, which counters and flags go by.
    pub round: &'static str,
    pub text: String,
    pub lds_counters: u32,
    lds: u32,
    data: u32,
    zeros: u32,
}

fn take(used: &mut u32, bytes: u32) -> u32 {
    std::mem::replace(used, *used + bytes.next_multiple_of(16))
}

impl Writer {
    pub fn new(random: Rng, crew: Crew) -> Self {
        Self {
            random,
            crew,
            round: "1",
            text: String::new(),
            lds_counters: 0,
            lds: 4 * LDS_COUNTERS,
            data: 0,
            zeros: 0,
        }
    }

    /// In bytes: LDS, `data` and `zeros`.
    pub fn sizes(&self) -> [u32; 3] {
        [self.lds, self.data, self.zeros]
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.text.extend([text.as_ref(), "\n"]);
    }

    pub fn step(&mut self, body: impl AsRef<str>) {
        self.line(format!("STEP {{ {} }}", body.as_ref()));
    }

    /// One in which the crew can meet.
    pub fn scope(&mut self) -> Scope {
        let may_spin = self.crew.waits == Waits::ForAnyone;
        match self.random.u8(..6) {
            0..2 if may_spin && self.crew.has_every_group => Scope::Grid,
            2..5 if may_spin => Scope::Workgroup,
            0..2 if self.crew.may_use_barriers => Scope::Workgroup,
            _ => Scope::Wave,
        }
    }

    /// Something to ask of the thread, which holds for some and not for others.
    pub fn condition(&mut self) -> &'static str {
        self.pick(&["t.v & 4", "t.v % 3", "t.id & 32", "t.id % 5 < 2", "t.group & 1", "t.v >> 29 == 0", "t.id < 40"])
    }

    /// `count` cells for each workgroup, which hold anything at first. Under [`Scope::Grid`] they form one array.
    pub fn cells(&mut self, scope: Scope, kind: &'static str, count: u32) -> Cells {
        let bytes = count * kind[1..].parse::<u32>().unwrap() / 8;
        let home = match self.random.u8(..8) {
            choice if choice < 3 || scope == Scope::Grid || self.lds + bytes > 1 << 15 => {
                Home::Data(take(&mut self.data, bytes * self.crew.groups))
            }
            3 => {
                let is_near = self.pick(&["t.group & 1", "(#) & 1", "(#) & 32"]);
                Home::Either(take(&mut self.lds, bytes), take(&mut self.data, bytes * self.crew.groups), is_near)
            }
            _ => Home::Lds(take(&mut self.lds, bytes)),
        };
        Cells { kind, home, pitch: if scope == Scope::Grid { 0 } else { count } }
    }

    /// `count` zeros in global memory, for each workgroup or for the grid.
    pub fn totals(&mut self, scope: Scope, kind: &'static str, count: u32) -> Cells {
        let (pitch, copies) = if scope == Scope::Grid { (0, 1) } else { (count, self.crew.groups) };
        Cells { kind, home: Home::Zeros(take(&mut self.zeros, 8 * count * copies)), pitch }
    }

    /// Likewise, but in LDS if a barrier may follow their clearing.
    pub fn counters(&mut self, scope: Scope, count: u32) -> Cells {
        let fits = scope < Scope::Grid && self.crew.may_use_barriers && self.lds_counters + count <= LDS_COUNTERS;
        if !fits || self.one_in(3) {
            return self.totals(scope, "u32", count);
        }
        self.lds_counters += count;
        Cells { kind: "u32", home: Home::Lds(4 * (self.lds_counters - count)), pitch: 0 }
    }

    /// One cell, by any of the pointers that lead to it.
    pub fn at(&mut self, Cells { kind, home, pitch }: Cells, index: &str) -> String {
        let data = self.pick(&[
            "data",
            "data",
            "data",
            "alias - SKEW",
            "alias - SKEW",
            "links[2] - 2 * SKEW",
            "links[t.id % LINKS] - t.id % LINKS * SKEW",
        ]);
        let near = |offset| format!("({kind}*)(t.lds + {offset})");
        let far = |base, offset| format!("({kind}*)({base} + {offset}) + t.group * {pitch}");
        let array = match home {
            Home::Lds(offset) => near(offset),
            Home::Data(offset) => far(data, offset),
            Home::Zeros(offset) => far("zeros", offset),
            Home::Either(lds, offset, is_near) => {
                format!("{} ? {} : {}", is_near.replace('#', index), near(lds), far(data, offset))
            }
        };
        format!("({array})[{index}]")
    }
}
