//! Sets of lanes as Boolean functions of unknowns, in binary decision diagrams: equal functions are equal numbers.

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Set(u32);

impl Set {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(1);
}

/// Unknowns count from 1. Newer ones are tested first, so that narrowing a set adds one decision.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Decision {
    unknown: u32,
    no: Set,
    yes: Set,
}

pub struct Sets {
    decisions: Vec<Decision>,
    /// The number of paths through each diagram, which bounds the work on it.
    paths: Vec<u32>,
    shared: FxHashMap<Decision, Set>,
    choices: FxHashMap<[Set; 3], Set>,
}

impl Default for Sets {
    fn default() -> Self {
        let leaves = [Set::NONE, Set::ALL].map(|leaf| Decision { unknown: 0, no: leaf, yes: leaf });
        Self {
            decisions: leaves.into(),
            paths: vec![1; 2],
            shared: FxHashMap::default(),
            choices: FxHashMap::default(),
        }
    }
}

impl Sets {
    pub fn unknown(&mut self, unknown: u32) -> Set {
        self.decide(Decision { unknown, no: Set::NONE, yes: Set::ALL })
    }

    /// Real nests of branches stay far below this; arithmetic on masks need not.
    pub fn is_unwieldy(&self, set: Set) -> bool {
        self.paths[set.0 as usize] > 200
    }

    fn decide(&mut self, decision: Decision) -> Set {
        if decision.no == decision.yes {
            return decision.no;
        }
        *self.shared.entry(decision).or_insert_with(|| {
            self.decisions.push(decision);
            self.paths.push(self.paths[decision.no.0 as usize].saturating_add(self.paths[decision.yes.0 as usize]));
            Set(self.decisions.len() as u32 - 1)
        })
    }

    /// `yes` within `condition`, and `no` outside it.
    pub fn choose(&mut self, condition: Set, yes: Set, no: Set) -> Set {
        if condition == Set::ALL || yes == no {
            return yes;
        }
        if condition == Set::NONE {
            return no;
        }
        if (yes, no) == (Set::ALL, Set::NONE) {
            return condition;
        }
        let operands = [condition, yes, no];
        if let Some(&known) = self.choices.get(&operands) {
            return known;
        }
        let tops = operands.map(|set| self.decisions[set.0 as usize]);
        let unknown = tops[0].unknown.max(tops[1].unknown).max(tops[2].unknown);
        let [no, yes] = [false, true].map(|holds| {
            let side = |index: usize| match tops[index] {
                top if top.unknown != unknown => operands[index],
                top if holds => top.yes,
                top => top.no,
            };
            self.choose(side(0), side(1), side(2))
        });
        let chosen = self.decide(Decision { unknown, no, yes });
        self.choices.insert(operands, chosen);
        chosen
    }

    pub fn and(&mut self, a: Set, b: Set) -> Set {
        self.choose(a, b, Set::NONE)
    }

    pub fn or(&mut self, a: Set, b: Set) -> Set {
        self.choose(a, Set::ALL, b)
    }

    pub fn without(&mut self, a: Set, b: Set) -> Set {
        self.choose(b, Set::NONE, a)
    }

    pub fn is_within(&mut self, a: Set, b: Set) -> bool {
        self.without(a, b) == Set::NONE
    }

    /// Puts a set in place of each unknown. One that gets `None` is forgotten: the result covers both its values.
    pub fn substitute(&mut self, set: Set, of: &impl Fn(&mut Self, u32) -> Option<Set>) -> Set {
        let Decision { unknown, no, yes } = self.decisions[set.0 as usize];
        if unknown == 0 {
            return set;
        }
        let [no, yes] = [no, yes].map(|side| self.substitute(side, of));
        let result = match of(self, unknown) {
            Some(condition) => self.choose(condition, yes, no),
            None => self.or(yes, no),
        };
        if self.is_unwieldy(result) { Set::ALL } else { result }
    }
}
