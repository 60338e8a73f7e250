//! Image instructions: their operands. The `texel` crate knows descriptors, formats and filtering.

use std::convert::Infallible;

use isa::{Extra, Inst, Op};
use target::{Architecture, Generation};
use texel::{BATCH, Batch, Footprints, Format, Image, Lod, Number, Sampler, Shape, Texel};

use super::{Atomic, channels};
use crate::concrete::{join_dwords, split_dwords};
use crate::math::cube;
use crate::math::float::flush;
use crate::operand::vgpr_index;
use crate::{Bits, ConcreteWave, F32, U32};

#[derive(Clone, Copy)]
pub enum Action {
    Load,
    Store,
    Atomic(Atomic),
    Sample,
    Gather,
    Measure,
}

/// Where the level of detail comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Zero,
    /// It follows the coordinates.
    Given,
    Gradients,
    /// From the coordinates of the neighbouring lanes.
    Implicit,
}

/// What a mnemonic such as `image_sample_d_cl_g16` says.
#[derive(Clone, Copy)]
pub struct ImageOp {
    pub action: Action,
    pub level: Level,
    pub biased: bool,
    pub clamped: bool,
    pub short_gradients: bool,
    /// Texels move as their bits, zero- or sign-extended.
    pub packed: Option<Number>,
}

/// Takes a lane's address values in turn. A group of 16-bit values starts in a new register.
struct Arguments {
    registers: [u32; 13],
    /// Counts halves.
    next: usize,
}

impl Arguments {
    fn integer(&mut self, short: bool) -> u32 {
        let value = self.registers.get(self.next / 2).map_or(0, |register| register >> (self.next % 2 * 16));
        self.next += if short { 1 } else { 2 };
        if short { value & 0xffff } else { value }
    }

    fn float(&mut self, short: bool) -> f32 {
        let bits = self.integer(short);
        if short { U32::<Bits>::from(bits).half_to_float().get() } else { f32::from_bits(bits) }
    }

    fn end_group(&mut self) {
        self.next = self.next.next_multiple_of(2);
    }
}

/// A lane's arguments to a sampler.
struct Request {
    point: [f32; 3],
    lod: Lod,
    bias: f32,
    least_lod: f32,
}

#[inline(always)]
fn where_active(active: u32, new: &Batch<u32>, old: &Batch<u32>) -> Batch<u32> {
    let mut values = *old;
    (0..BATCH).for_each(|lane| values[lane] ^= (old[lane] ^ new[lane]) & (active >> lane & 1).wrapping_neg());
    values
}

#[inline(always)]
fn upright(point: [f32; 3]) -> [f32; 3] {
    cube::upright(point.map(F32::<Bits>::from)).map(|along| along.get())
}

#[inline(always)]
fn flushed<const N: usize>(values: [u32; N], flushes: bool) -> [u32; N] {
    if flushes { values.map(|bits| flush(U32::<Bits>::from(bits).cast::<f32>()).bits().get()) } else { values }
}

/// One execution.
struct Access<'a> {
    op: &'a ImageOp,
    inst: &'a Inst,
    flags: &'a isa::Image,
    image: Image,
    flushes_samples: bool,
}

impl ImageOp {
    /// `None` for depth comparisons, texel offsets, multisampling and ray tracing.
    pub fn of(op: Op) -> Option<Self> {
        let (action, options) =
            op.name().strip_prefix("image_").map(|name| name.split_once('_').unwrap_or((name, "")))?;
        let (action, level, options) = match (action, options) {
            ("load", _) => (Action::Load, Level::Zero, options),
            ("store", _) => (Action::Store, Level::Zero, options),
            ("atomic", _) => (Action::Atomic(Atomic::named(options)?), Level::Zero, ""),
            ("sample", _) => (Action::Sample, Level::Implicit, options),
            ("gather4", _) => (Action::Gather, Level::Implicit, options),
            ("get", "resinfo") => (Action::Measure, Level::Given, ""),
            _ => return None,
        };
        let mut op = Self { action, level, biased: false, clamped: false, short_gradients: false, packed: None };
        for option in options.split_terminator('_') {
            match option {
                "lz" => op.level = Level::Zero,
                "l" | "mip" => op.level = Level::Given,
                "d" | "cd" => op.level = Level::Gradients,
                "b" => op.biased = true,
                "cl" => op.clamped = true,
                "g16" => op.short_gradients = true,
                "pck" => op.packed = Some(Number::Uint),
                "sgn" => op.packed = Some(Number::Sint),
                _ => return None,
            }
        }
        Some(op)
    }

    /// Whether sampling and gathering give zero in place of a denormal f32. Loads never do.
    pub fn flushes_samples(architecture: Architecture) -> bool {
        architecture.generation() >= Generation::Gfx11
    }

    pub fn execute(&self, wave: &mut dyn ConcreteWave, inst: &Inst) {
        let Extra::Image(flags) = &inst.extra else { return };
        // A null descriptor reads as zero and is not written.
        let Some(mut image) = Image::decode(wave.dwords(inst, inst.src[2], 0)) else {
            return wave.active_lanes().for_each(|lane| wave.set_dwords(inst.dst, lane, [0; 5]));
        };
        if let Some(number) = self.packed {
            let bits = image.format.bytes() * 8;
            image.format = Format::uniform(bits.min(32) as u8, bits.div_ceil(32), number);
        }
        let flushes_samples = Self::flushes_samples(wave.architecture()) && image.format.number == Number::Float;
        let access = Access { op: self, inst, flags, image, flushes_samples };
        let mut sampler = Sampler::decode(wave.dwords(inst, inst.src[3], 0));
        sampler.normalized &= !flags.unorm;
        let batched = wave.vectors().run(
            #[inline(always)]
            || access.sample_in_batches(wave, &sampler),
        );
        if batched.is_some() {
            return;
        }
        // A lane may need its neighbours' addresses, which the results may overwrite.
        let mut results = [[0; 5]; 64];
        for lane in wave.active_lanes() {
            results[lane] = match self.action {
                Action::Sample | Action::Gather => access.filter(wave, lane, sampler),
                Action::Measure => access.measure(wave, lane),
                Action::Load => access.load(wave, lane),
                Action::Atomic(atomic) => access.update(wave, lane, atomic),
                Action::Store => {
                    access.store(wave, lane);
                    continue;
                }
            };
        }
        wave.active_lanes().for_each(|lane| wave.set_dwords(inst.dst, lane, results[lane]));
    }
}

impl Access<'_> {
    fn arguments(&self, wave: &dyn ConcreteWave, lane: usize) -> Arguments {
        // gfx9 lists more registers than any shape needs.
        let mut registers = [0; _];
        for (value, &register) in registers.iter_mut().zip(&self.flags.address).take(self.flags.address_count.into()) {
            *value = wave.vgpr(register.into())[lane];
        }
        Arguments { registers, next: 0 }
    }

    /// Reads the coordinates, with the slice last. From gfx10 the instruction says how many there are.
    fn coordinates<T: Copy + Default>(&self, mut next: impl FnMut() -> T) -> [T; 3] {
        const SHAPES: [Shape; 6] = [Shape::Line, Shape::Plane, Shape::Volume, Shape::Cube, Shape::Lines, Shape::Planes];
        let shape = self.flags.dim.and_then(|dim| SHAPES.get(usize::from(dim)).copied()).unwrap_or(self.image.shape);
        let mut point = [T::default(); 3];
        point[..shape.axes()].fill_with(&mut next);
        if shape.is_layered() && (self.flags.dim.is_some() || self.flags.array || shape == Shape::Cube) {
            point[2] = next();
        }
        point
    }

    fn channels(&self) -> impl Iterator<Item = usize> + use<> {
        let mask = self.flags.dmask;
        (0..4).filter(move |channel| mask >> channel & 1 != 0)
    }

    fn registers(&self, texel: Texel, number: Number) -> [u32; 5] {
        channels::to_registers(self.channels().map(|channel| texel[channel]), number, self.flags.d16)
    }

    fn texel_address(&self, wave: &dyn ConcreteWave, lane: usize) -> Option<u64> {
        let mut arguments = self.arguments(wave, lane);
        let position = self.coordinates(|| arguments.integer(self.flags.a16));
        let level = if self.op.level == Level::Given { arguments.integer(self.flags.a16) } else { 0 };
        (level < self.image.levels).then(|| self.image.level(level).texel_address(position))?
    }

    fn load(&self, wave: &mut dyn ConcreteWave, lane: usize) -> [u32; 5] {
        let format = self.image.format;
        let bits = self.texel_address(wave, lane).map(|address| wave.read_number(address, format.bytes()));
        self.registers(bits.map_or([0; 4], |bits| format.decode(bits)), format.number)
    }

    fn store(&self, wave: &mut dyn ConcreteWave, lane: usize) {
        let (Some(address), format) = (self.texel_address(wave, lane), self.image.format) else { return };
        let values =
            channels::from_registers(wave.dwords(self.inst, self.inst.src[1], lane), format.number, self.flags.d16);
        let mut texel = [0; 4];
        self.channels().zip(values).for_each(|(channel, value)| texel[channel] = value);
        let bits = if self.op.packed.is_some() { join_dwords(&texel) } else { format.encode(texel) };
        wave.write_number(address, format.bytes(), bits);
    }

    fn update(&self, wave: &mut dyn ConcreteWave, lane: usize, mut atomic: Atomic) -> [u32; 5] {
        let Some(address) = self.texel_address(wave, lane) else { return [0; 5] };
        atomic.bytes = if self.inst.src[1].dwords > atomic.operands() { 8 } else { 4 };
        let data = wave.dwords(self.inst, self.inst.src[1], lane);
        let old = atomic.apply(wave, address, data);
        let [low, high, ..] = split_dwords(old.into());
        [low, high, 0, 0, 0]
    }

    fn measure(&self, wave: &dyn ConcreteWave, lane: usize) -> [u32; 5] {
        let (level, levels) = (self.arguments(wave, lane).integer(self.flags.a16), self.image.levels);
        let [width, height, slices] = if level < levels { self.image.level(level).size } else { [0; 3] };
        let height = if self.image.shape == Shape::Lines { slices } else { height };
        self.registers([width, height, slices, levels], Number::Uint)
    }

    fn request(&self, wave: &dyn ConcreteWave, lane: usize) -> Request {
        let (mut arguments, a16) = (self.arguments(wave, lane), self.flags.a16);
        let bias = if self.op.biased { arguments.float(a16) } else { 0.0 };
        let mut gradients = [[0.0; 3]; 2];
        for gradient in &mut gradients {
            arguments.end_group();
            if self.op.level == Level::Gradients {
                let short = self.op.short_gradients || a16 && self.flags.dim.is_none();
                gradient[..self.image.shape.axes()].fill_with(|| arguments.float(short));
            }
        }
        arguments.end_group();
        let point = self.coordinates(|| arguments.float(a16));
        let point = if self.image.shape == Shape::Cube { upright(point) } else { point };
        let last = arguments.float(a16);
        let lod = match self.op.level {
            Level::Given => Lod::Level(last),
            Level::Gradients => Lod::Gradients(gradients),
            Level::Zero | Level::Implicit => Lod::Level(0.0),
        };
        Request { point, lod, bias, least_lod: if self.op.clamped { last } else { 0.0 } }
    }

    /// The quick way for plain samples of a simple image. With `None`, it has changed nothing.
    #[inline(always)]
    fn sample_in_batches(&self, wave: &mut dyn ConcreteWave, sampler: &Sampler) -> Option<()> {
        let isa::Image { address, a16, d16, .. } = *self.flags;
        let starts_with_point = !self.op.biased && self.op.level != Level::Gradients && !a16;
        let is_plain = !d16 && self.channels().count() == self.inst.dst.dwords.into();
        if !matches!(self.op.action, Action::Sample) || !starts_with_point || !is_plain {
            return None;
        }
        let (dst, exec) = (vgpr_index(self.inst.dst)?, wave.exec());
        let (mut registers, mut batches) = (address.iter().take(self.flags.address_count.into()), [None, None]);
        let registers = self.coordinates(|| registers.next().copied());
        for (first, batch) in (0..).step_by(BATCH).zip(&mut batches) {
            let active = (exec >> first) as u32;
            if active != 0 {
                // Idle lanes follow an active one.
                let mut points = [[0.0; BATCH]; 3];
                for (points, register) in points.iter_mut().zip(registers) {
                    let Some(register) = register else { continue };
                    let lanes = wave.vgpr(register.into())[first..].first_chunk()?;
                    *points =
                        bytemuck::cast(where_active(active, lanes, &[lanes[active.trailing_zeros() as usize]; BATCH]));
                }
                if self.image.shape == Shape::Cube {
                    let [across, down, faces] = &mut points;
                    for ((s, t), &face) in across.iter_mut().zip(down).zip(&*faces) {
                        [*s, *t, _] = upright([*s, *t, face]);
                    }
                }
                *batch = Some((first, active, Footprints::new(sampler, &self.image, &points)?));
            }
        }
        for (first, active, footprints) in batches.iter().flatten() {
            for (register, channel) in (dst..).zip(self.channels()) {
                let values =
                    footprints.blend(channel, |bytes, offsets| wave.gather(self.image.address, bytes, offsets));
                let lanes = wave.vgpr_mut(register)[*first..].first_chunk_mut()?;
                *lanes = where_active(*active, &flushed(values, self.flushes_samples), lanes);
            }
        }
        Some(())
    }

    fn filter(&self, wave: &mut dyn ConcreteWave, lane: usize, mut sampler: Sampler) -> [u32; 5] {
        let Request { point, mut lod, bias, least_lod } = self.request(wave, lane);
        // gfx90a's one sampling instruction always takes the first level.
        if self.op.level == Level::Implicit && self.image.levels > 1 && wave.architecture() != Architecture::Gfx90a {
            let [corner, across, down] = [0, 1, 2].map(|neighbour| self.request(wave, lane & !3 | neighbour).point);
            lod = Lod::Gradients([across, down].map(|other| [0, 1, 2].map(|axis| other[axis] - corner[axis])));
        }
        sampler.lod_bias += bias;
        sampler.lod_range[0] = sampler.lod_range[0].max(least_lod);
        let (image, number) = (&self.image, self.image.format.number);
        let read = |address| Ok::<_, Infallible>(wave.read_number(address, image.format.bytes()));
        if let Action::Gather = self.op.action {
            let Ok(texels) = sampler.gather(image, point, lod, self.channels().next().unwrap_or(0), read);
            channels::to_registers(flushed(texels, self.flushes_samples).into_iter(), number, self.flags.d16)
        } else {
            let Ok(texel) = sampler.sample(image, point, lod, read);
            self.registers(flushed(texel, self.flushes_samples), number)
        }
    }
}
