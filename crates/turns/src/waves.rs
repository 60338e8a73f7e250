//! The turns of one workgroup's waves.

use alu::{Alu, Bits, Bool, U32};
use fastrand::Rng;

/// A wave that does not pause by itself runs about this many instructions in one turn.
pub const TURN: u32 = 20_000;
/// A shuffled turn has up to 2 to this power instructions.
const LONGEST_SHUFFLED_TURN: u32 = 12;

/// How a wave's last turn ended. Each status is one bit, so that a word can hold a set of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WaveStatus {
    /// The wave has used its turn up, or has yet to take one in this round.
    Ready = 1,
    AtBarrier = 2,
    AtGridBarrier = 4,
    Ended = 8,
    Asleep = 16,
    /// The wave lets the others of its workgroup catch up before it stores.
    AtCut = 32,
}

impl WaveStatus {
    /// Whether the wave takes a turn in the next round, whatever the others do.
    pub fn goes_on(self) -> bool {
        matches!(self, Self::Ready | Self::Asleep | Self::AtCut)
    }
}

/// What follows a round. The first field that holds decides.
pub struct RoundEnd<A> {
    /// Some wave may be waiting for another workgroup, so that one gets the thread.
    pub gives_way: Bool<A>,
    pub is_finished: Bool<A>,
    /// Otherwise the waves with this [`WaveStatus`] take the next round. A barrier opens only when no wave is at a cut.
    pub resumes: U32<A>,
}

/// `statuses` is the set that the waves have. A bit that is no [`WaveStatus`] makes the workgroup give way.
pub fn after_round<A: Alu>(statuses: U32<A>) -> RoundEnd<A> {
    const AT_BARRIER: u32 = WaveStatus::AtBarrier as u32;
    const AT_CUT: u32 = WaveStatus::AtCut as u32;
    const { assert!(AT_CUT > AT_BARRIER) };
    RoundEnd {
        gives_way: (statuses & !(WaveStatus::Ended as u32 | AT_BARRIER | AT_CUT)).ne(0),
        is_finished: (statuses & (AT_BARRIER | AT_CUT)).eq(0),
        resumes: (statuses & AT_CUT).max(AT_BARRIER),
    }
}

/// A round in the usual order starts with wave 0. This gives the wave after `wave`, and whether there is one.
pub fn wave_after<A: Alu>(wave: U32<A>, waves: u32) -> (U32<A>, Bool<A>) {
    let next = wave + 1;
    (next, next.lt(waves))
}

#[inline(always)]
pub fn usual_order(waves: usize) -> impl Iterator<Item = usize> {
    let following = move |&wave: &u32| {
        let (next, exists) = wave_after::<Bits>(wave.into(), waves as u32);
        exists.get().then(|| next.get())
    };
    std::iter::successors(Some(0), following).map(|wave| wave as usize)
}

/// The order and the length of the turns in a workgroup. Compiled code has only the usual one.
#[derive(Default)]
pub enum WaveOrder {
    #[default]
    Usual,
    Shuffled(Rng),
}

impl WaveOrder {
    /// Adds the indices of `waves` waves to an empty `round`, so that popping them gives their order.
    pub fn plan_round(&mut self, waves: usize, round: &mut Vec<usize>) {
        round.extend(usual_order(waves));
        if let Self::Shuffled(rng) = self {
            rng.shuffle(round);
        }
        round.reverse();
    }

    /// The instructions in the next turn. Of shuffled turns, short ones and long ones are equally likely.
    pub fn next_turn(&mut self) -> u64 {
        let Self::Shuffled(rng) = self else { return TURN.into() };
        let longest = 1 << rng.u32(..=LONGEST_SHUFFLED_TURN);
        rng.u64(1..=longest)
    }
}
