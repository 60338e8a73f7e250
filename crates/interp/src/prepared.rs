//! Plain instructions with their operands found beforehand. They write straight to their registers when every lane is
//! active. Only a CPU with AVX2 runs them this way.

use isa::{Inst, sgpr};
use semantics::plain::{Base, Input, Origin, Output, Plain, PlainTransfer};
use semantics::{Kernel, MOST_INPUTS, Machine, Meaning, Mode, SHARED_APERTURE};
use target::WaveSize;

use crate::Interpreter;
use crate::rows::{Avx2, Row, by_halves};
use crate::sites::{Site, Sites};
use crate::window::{Span, all_within};

/// Where results go that are not whole registers. Inputs come before them.
fn spare<const N: usize>() -> [Row; N] {
    std::array::from_fn(|index| Row::temporary(MOST_INPUTS + index))
}

/// How much MODE leaves alone, or how much an instruction needs it to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Plainness {
    Accesses,
    Integers,
    Floats,
    /// No mode is as plain as this.
    Unreachable,
}

impl Plainness {
    #[inline(always)]
    pub fn of(mode: Mode) -> Self {
        match (mode.indexing, mode.is_default()) {
            (0, true) => Self::Floats,
            (0, false) => Self::Integers,
            _ => Self::Accesses,
        }
    }
}

/// Up to two parts make an instruction.
pub(crate) enum Prepared {
    Arithmetic(Arithmetic),
    Transfer(PlainTransfer),
}

/// An observer must be shown each access, so then only arithmetic is prepared.
pub(crate) fn prepare(
    meaning: &Meaning<Interpreter>,
    inst: &Inst,
    wave_size: WaveSize,
    is_observed: bool,
    sites: &mut Sites,
) -> (Plainness, Box<[Prepared]>) {
    if let Some(parts) = meaning.plain_arithmetic(inst) {
        let needs = if parts.iter().any(|part| part.has_floats) { Plainness::Floats } else { Plainness::Integers };
        return (
            needs,
            parts.iter().map(|part| Prepared::Arithmetic(Arithmetic::new(part, wave_size, sites))).collect(),
        );
    }
    match meaning.plain_transfers(inst).filter(|_| !is_observed) {
        Some(parts) => (Plainness::Accesses, parts.into_iter().map(Prepared::Transfer).collect()),
        None => (Plainness::Unreachable, Box::default()),
    }
}

impl Prepared {
    /// After `false` the instruction must be run again in full, which does no harm.
    #[inline(always)]
    pub fn execute(&self, m: &mut Interpreter, _: Avx2) -> bool {
        match self {
            Self::Arithmetic(arithmetic) => {
                arithmetic.execute(m);
                true
            }
            // SAFETY: an `Avx2` only exists where the CPU has it.
            Self::Transfer(plain) => unsafe { transfer(m, plain) }.is_some(),
        }
    }
}

pub(crate) struct Arithmetic {
    kernel: Kernel<Interpreter>,
    site: Site,
    splats: Box<[Splat]>,
    /// Masks and vector registers with signs to change, and the rows that stand for them.
    derived: Box<[(Row, Input)]>,
    inputs: [Row; MOST_INPUTS],
    /// So many vector registers, then spare rows.
    outputs: [Row; 3],
    registers: u8,
    mask: Option<MaskOutput>,
}

/// Fills a row with `(sgpr & keep) ^ flip`, which covers constants too.
struct Splat {
    row: Row,
    sgpr: u8,
    keep: u32,
    flip: u32,
}

#[derive(Clone, Copy)]
struct MaskOutput {
    row: Row,
    sgpr: u8,
    sets_exec: bool,
}

impl Arithmetic {
    fn new(plain: &Plain<Interpreter>, wave_size: WaveSize, sites: &mut Sites) -> Self {
        let (mut inputs, mut splats, mut derived) = ([Row::default(); _], Vec::new(), Vec::new());
        for (index, &input) in plain.inputs.iter().enumerate() {
            let (row, Input { origin, clear, flip }) = (Row::temporary(index), input);
            inputs[index] = match origin {
                Origin::Vgpr(register) if clear | flip == 0 => Row::register(register, wave_size),
                Origin::Sgpr(sgpr) => splats.push_mut(Splat { row, sgpr, keep: !clear, flip }).row,
                Origin::Constant(bits) => {
                    splats.push_mut(Splat { row, sgpr: 0, keep: 0, flip: bits & !clear ^ flip }).row
                }
                Origin::Vgpr(_) | Origin::Mask(_) => derived.push_mut((row, input)).0,
            };
        }
        let (mut outputs, mut registers, mut mask) = (spare(), 0, None);
        for (row, &output) in outputs.iter_mut().zip(&plain.outputs) {
            match output {
                Output::Vgpr(register) => (*row, registers) = (Row::register(register, wave_size), registers + 1),
                Output::Mask { sgpr, sets_exec } => {
                    let sgpr = sgpr.or(sets_exec.then_some(sgpr::EXEC));
                    mask = sgpr.map(|sgpr| MaskOutput { row: *row, sgpr, sets_exec });
                }
            }
        }
        let (kernel, site) = (plain.kernel, sites.of(plain.kernel as usize));
        Self { kernel, site, splats: splats.into(), derived: derived.into(), inputs, outputs, registers, mask }
    }

    #[inline(always)]
    fn execute(&self, m: &mut Interpreter) {
        let wave = &mut *m.wave;
        for &Splat { row, sgpr, keep, flip } in &self.splats {
            wave.rows.fill(row, (wave.sgprs[usize::from(sgpr)] & keep) ^ flip);
        }
        for &(row, input) in &self.derived {
            derive(m, row, input);
        }
        let exec = m.wave.exec();
        let is_full = exec == m.wave.size().all_lanes();
        let mut outputs = if is_full { self.outputs } else { spare() };
        self.site.enter(
            #[inline(always)]
            || (self.kernel)(m, &self.inputs, &mut outputs),
        );
        if !is_full {
            for (&register, result) in self.outputs.iter().zip(spare::<2>()).take(self.registers.into()) {
                m.wave.rows.blend(register, result, exec);
            }
        }
        if let Some(MaskOutput { row, sgpr, sets_exec }) = self.mask {
            let mask = (m.wave.rows.compress(row) & exec).into();
            m.set_mask(sgpr, mask);
            if sets_exec {
                m.set_mask(sgpr::EXEC, mask);
            }
        }
    }
}

#[inline(always)]
fn derive(m: &mut Interpreter, row: Row, Input { origin, clear, flip }: Input) {
    if let Origin::Mask(index) = origin {
        let mask = m.mask(index).get();
        m.wave.rows.expand_into(row, mask);
    } else if let Origin::Vgpr(index) = origin {
        let (source, rows) = (m.vgpr(index), &mut m.wave.rows);
        by_halves!(rows.wave_size(), first => {
            let mut values = *rows.half(source, first);
            values.iter_mut().for_each(|value| *value = (*value & !clear) ^ flip);
            *rows.half_mut(row, first) = values;
        });
    }
}

/// `None`, with nothing done, unless all active lanes lie within LDS, or in one region that needs no guard.
#[inline]
#[target_feature(enable = "avx2")]
fn transfer(
    m: &mut Interpreter,
    &PlainTransfer { base, address, offset, bytes, data, is_load }: &PlainTransfer,
) -> Option<()> {
    let (exec, wave) = (m.wave.exec(), &mut *m.wave);
    if exec == 0 {
        return Some(());
    }
    let (rows, leader) = (&mut wave.rows, exec.trailing_zeros() as usize % 64);
    let low = rows.register(address);
    let origin = match base {
        Base::Lds => None,
        Base::Sgprs(first) => Some(bytemuck::cast([first, first + 1].map(|index| wave.sgprs[usize::from(index)]))),
        Base::HighWord => {
            let high = rows.register(address + 1);
            let word = rows.lanes(high)[leader];
            (word < SHARED_APERTURE && all_within(rows, high, exec, word, 0)).then_some(Some(u64::from(word) << 32))?
        }
    };
    let window = match origin {
        Some(origin) => {
            let origin = u64::wrapping_add_signed(origin, offset.into());
            m.memory.window_around(origin, rows.lanes(low)[leader], !is_load).filter(|it| !it.0.is_foreign())?
        }
        None => (m.memory.lds_window(), offset.wrapping_neg() as u32),
    };
    let span = Span::new(rows, low, exec, bytes, window)?;
    let registers = [0, 1, 2, 3].map(|dword| rows.register(data + dword));
    if !is_load {
        span.store(rows, registers);
    } else if exec == rows.wave_size().all_lanes() {
        span.load(rows, registers);
    } else {
        span.load(rows, spare());
        for (register, loaded) in registers.into_iter().zip(spare::<4>()).take(bytes.div_ceil(4).into()) {
            rows.blend(register, loaded, exec);
        }
    }
    Some(())
}
