//! `--schedule`: one thread runs the workgroups and their waves in an order that a seed decides, and no clock.

use fastrand::Rng;

use super::engines::Engines;
use super::grid::Grid;
use super::workgroup::{Progress, Workgroup};

/// How many workgroups are under way at first.
const FIRST_RESIDENTS: usize = 8;
/// Their number doubles when each has had about this many turns and none has finished, since they may be waiting for
/// one that has not begun.
const MOST_FRUITLESS_TURNS: usize = 2000;
/// A wave's turn has up to 2 to this power instructions.
const LONGEST_TURN: u32 = 12;

pub struct Shuffle(Rng);

impl Shuffle {
    pub fn order(&mut self, waves: usize) -> Vec<usize> {
        let mut order: Vec<_> = (0..waves).collect();
        self.0.shuffle(&mut order);
        order
    }

    /// Short turns and long ones are equally likely.
    pub fn turn(&mut self) -> u64 {
        let longest = 1 << self.0.u32(..=LONGEST_TURN);
        self.0.u64(1..=longest)
    }
}

pub fn run(seed: u64, grid: &Grid<'_>, engines: &mut Engines) {
    let (mut rng, most) = (Rng::with_seed(seed), grid.launch.resident_workgroups as usize);
    let (mut residents, mut room, mut fruitless) = (Vec::new(), FIRST_RESIDENTS.min(most), 0);
    while !grid.should_stop() {
        while residents.len() < room
            && let Some(number) = grid.claim(1).next()
        {
            residents.push(Workgroup::shuffled(grid, number, Shuffle(rng.fork())));
        }
        let Some(chosen) = rng.choice(0..residents.len()) else { return };
        match residents[chosen].run(grid, engines) {
            Progress::Finished => {
                residents.swap_remove(chosen);
                fruitless = 0;
            }
            Progress::Waiting(_) if fruitless < MOST_FRUITLESS_TURNS * room => fruitless += 1,
            Progress::Waiting(_) => (room, fruitless) = (most.min(2 * room), 0),
        }
    }
}
