//! Shuffles that take a value from a lane that is not there, as code does that assumes another width of warp.
//!
//! Right code does so all the time at a warp's edge, and drops what it gets. So the value is only marked as poison.

use device::{Segment, lanes_of};
use isa::{Inst, Op, Register};
use report::Kind;

use super::taint::{PoisonOrigin, Taint};
use super::{Poison, Source};
use crate::code::Shuffle;
use crate::kernel::moment::{Moment, lanes_where};

/// The lanes of the widest warp.
const WIDEST: usize = 64;

impl Poison {
    /// Comes after [`Self::step`], for a `ds_bpermute_b32`.
    #[inline(never)]
    pub fn shuffle(&mut self, now: Moment<'_>, inst: &Inst, shuffle: Shuffle) {
        let (Some(Register::Vgpr(address)), Some(result)) =
            (inst.src[0].registers().next(), inst.dst.registers().next())
        else {
            return;
        };
        let (exec, lanes) = (now.wave.exec, now.wave.lanes);
        let addresses = &now.wave.vgprs[usize::from(address) * lanes..][..lanes];
        let named = |lane: usize| addresses[lane].wrapping_add_signed(inst.immediate) as usize / 4;
        let is_whole = exec.count_ones() as usize == lanes;
        if is_whole && !shuffle.is_summed && (0..lanes).fold(0, |any, lane| any | named(lane)) < lanes {
            return;
        }
        // A rotation may count on the numbers wrapping around, but not in every lane.
        let beyond = lanes_where(exec, |lane| (lanes..WIDEST).contains(&named(lane)));
        let mut bits = if shuffle.is_from_hip || beyond == exec && is_whole { beyond } else { 0 };
        // AMD's GPUs give zero for an inactive lane, and libraries may count on that.
        if now.run.is_users() && inst.op == Op::ds_bpermute_b32 {
            bits |= lanes_where(exec, |lane| exec >> (named(lane) % lanes) & 1 == 0);
        }
        // HIP gives a lane its own value if it asks for one beyond the warp, which then counts twice in a sum.
        if shuffle.is_from_hip
            && shuffle.is_summed
            && exec.count_ones() > 1
            && lanes_of(exec).all(|lane| named(lane) == lane)
        {
            bits = exec;
        }
        if bits != 0 && now.run.watcher.checks(Kind::AbsentLane.check()) {
            let addresses = lanes_of(bits).map(|lane| (lane, named(lane) as u64)).collect();
            let index = self.add_source(Source {
                kind: Kind::AbsentLane,
                place: now.place(),
                segment: Segment::Lds,
                addresses,
            });
            self.waves[now.wave.index].registers.load(
                now,
                result,
                Taint { bits, origin: PoisonOrigin::new(index, false) },
            );
        }
    }
}

pub fn explain(lane: usize, named: usize, lanes: usize, purpose: &str) -> String {
    let problem = match named {
        _ if named == lane => format!("reaches past a warp of {lanes} threads, so every lane gets its own value back"),
        _ if (lanes..WIDEST).contains(&named) => format!("reads lane {named} of a warp that has {lanes} threads"),
        _ => format!("reads lane {}, whose thread is inactive or was never launched", named % lanes),
    };
    format!("A shuffle {problem}, and the result goes into a value that {purpose}.")
}
