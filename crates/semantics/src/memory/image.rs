//! Image instructions: their operands. The `texel` crate knows descriptors, formats and filtering.

mod batch;

use isa::{Extra, Inst, Op};
use target::{Architecture, Generation};
use texel::{DecodedImage, Lod, Number, Order, SamplePoint, Sampling, Shape, Texel, TexelPlace};

use super::Atomic;
use super::texture_lane::{ConcreteLane, TexelRegisters, TextureLane};
use crate::math::cube;
use crate::math::float::flush;
use crate::{Alu, Bool, ConcreteWave, F32, U32};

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

    pub fn execute(&self, wave: &mut dyn ConcreteWave, inst: &Inst) {
        let (architecture, mut lane) = (wave.architecture(), ConcreteLane { wave, index: 0 });
        let Some(access) = ImageAccess::new(&mut lane, architecture, self, inst) else { return };
        if batch::sample(&mut lane, &access).is_none() {
            lane.for_each_active(inst.dst, |lane| access.run(lane));
        }
    }
}

/// Which coordinates an instruction has.
#[derive(Clone, Copy)]
struct Dimensions {
    /// How many are filtered.
    axes: usize,
    /// A further one picks a slice.
    is_layered: bool,
}

impl Dimensions {
    fn has(self, axis: usize) -> bool {
        axis < self.axes || axis == 2 && self.is_layered
    }
}

/// Takes a lane's address values in turn. A group of 16-bit values starts in a new register.
struct Arguments<'a, L> {
    lane: &'a mut L,
    in_quad: Option<usize>,
    registers: &'a [u8],
    /// This counts halves of registers.
    next: usize,
}

impl<L: TextureLane> Arguments<'_, L> {
    /// A value that is not `present` is zero, and takes no room.
    #[inline]
    fn integer(&mut self, present: bool, short: bool) -> U32<L::Alu> {
        let Some(&register) = self.registers.get(self.next / 2).filter(|_| present) else { return 0.into() };
        let value = self.lane.address_register(register.into(), self.in_quad) >> (self.next as u32 % 2 * 16);
        self.next += if short { 1 } else { 2 };
        if short { value & 0xffff } else { value }
    }

    #[inline]
    fn float(&mut self, present: bool, short: bool) -> F32<L::Alu> {
        let bits = self.integer(present, short);
        if short { bits.half_to_float() } else { bits.cast() }
    }

    fn end_group(&mut self) {
        self.next = self.next.next_multiple_of(2);
    }
}

/// One execution of an image instruction, with what its lanes have in common.
pub struct ImageAccess<'a, A> {
    op: &'a ImageOp,
    inst: &'a Inst,
    flags: &'a isa::Image,
    architecture: Architecture,
    image: DecodedImage<A>,
    sampler: [U32<A>; 4],
}

impl<'a, A: Alu> ImageAccess<'a, A> {
    #[inline]
    pub fn new(
        lane: &mut impl TextureLane<Alu = A>,
        architecture: Architecture,
        op: &'a ImageOp,
        inst: &'a Inst,
    ) -> Option<Self> {
        let Extra::Image(flags) = &inst.extra else { return None };
        let mut image = DecodedImage::decode(lane.operand_dwords(inst, inst.src[2]));
        if let Some(number) = op.packed {
            (image.format, image.order) = (image.format.packed(number), Order::Plain.into());
        }
        Some(Self { op, inst, flags, architecture, image, sampler: lane.operand_dwords(inst, inst.src[3]) })
    }

    /// Does the lane's part, and gives the registers of its result.
    #[inline]
    pub fn run(&self, lane: &mut impl TextureLane<Alu = A>) -> TexelRegisters<A> {
        let mut texel = self.by_dimensions(lane, &|lane, dimensions| match self.op.action {
            Action::Sample | Action::Gather => self.filter(lane, dimensions),
            Action::Measure => self.measure(lane),
            Action::Load => {
                let (place, order) = (self.place(lane, dimensions), self.image.order);
                order.to_registers(self.image.format.load(lane, place, order.channels_for(self.flags.dmask)))
            }
            Action::Store => self.store(lane, dimensions),
            Action::Atomic(atomic) => self.update(lane, dimensions, atomic),
        });
        if !matches!(self.op.action, Action::Gather | Action::Atomic(_)) {
            let (mut channels, all) = (self.channels(), &texel);
            let mut next = || channels.next().map_or(0.into(), |channel| all[channel]);
            texel = [next(), next(), next(), next()];
        }
        let [x, y, z, w] = match self.op.action {
            _ if !self.flags.d16 => texel,
            Action::Measure => self.image.format.packed(Number::Uint).narrow(texel),
            _ => self.image.format.narrow(texel),
        };
        [x, y, z, w, 0.into()]
    }

    /// If the image is a [`texel::FilteredPlane`], and the instruction then does no more than look up one point in it:
    /// that point, and the channels that go into its registers.
    pub fn plane_lookup(&self, lane: &mut impl TextureLane<Alu = A>) -> Option<([F32<A>; 2], texel::ChannelMask)> {
        let flags = self.flags;
        let is_plane = flags.dim.map_or(!flags.array, |dim| dim == Shape::Plane as u8);
        let is_plain =
            matches!(self.op.action, Action::Sample) && self.op.packed.is_none() && !flags.d16 && !flags.unorm;
        (is_plane && is_plain).then(|| {
            let [x, y, _] = self.sample_point(lane, Dimensions { axes: 2, is_layered: false }, None).coordinates;
            ([x, y], flags.dmask)
        })
    }

    /// From gfx10 the instruction says which coordinates it has. Before that only the descriptor does.
    #[inline(always)]
    fn by_dimensions<L: TextureLane<Alu = A>, const N: usize>(
        &self,
        lane: &mut L,
        work: &impl Fn(&mut L, Dimensions) -> [U32<A>; N],
    ) -> [U32<A>; N] {
        match self.flags.dim.and_then(|dim| Shape::ALL.get(usize::from(dim))) {
            Some(shape) => work(lane, Dimensions { axes: shape.axes(), is_layered: shape.is_layered() }),
            None => self.by_descriptor(lane, 1, work),
        }
    }

    /// Branches on whether the image has `axes` axes or more.
    fn by_descriptor<L: TextureLane<Alu = A>, const N: usize>(
        &self,
        lane: &mut L,
        axes: usize,
        work: &impl Fn(&mut L, Dimensions) -> [U32<A>; N],
    ) -> [U32<A>; N] {
        let is_layered = self.flags.array;
        let has_more =
            if axes + usize::from(is_layered) == 3 { false.into() } else { self.image.has_more_axes_than(axes) };
        lane.either(has_more, |lane, has_more| match has_more {
            true => self.by_descriptor(lane, axes + 1, work),
            false => work(lane, Dimensions { axes, is_layered }),
        })
    }

    fn arguments<'b, L>(&'b self, lane: &'b mut L, in_quad: Option<usize>) -> Arguments<'b, L> {
        Arguments { lane, in_quad, registers: self.address_registers(), next: 0 }
    }

    fn address_registers(&self) -> &[u8] {
        &self.flags.address[..self.flags.address_count.into()]
    }

    fn channels(&self) -> impl Iterator<Item = usize> + use<A> {
        let mask = self.flags.dmask;
        (0..4).filter(move |channel| mask >> channel & 1 != 0)
    }

    /// Finds the texel of a load, a store or an atomic.
    #[inline(always)]
    fn place(&self, lane: &mut impl TextureLane<Alu = A>, dimensions: Dimensions) -> TexelPlace<A> {
        let mut arguments = self.arguments(lane, None);
        let mut coordinate = |axis| arguments.integer(dimensions.has(axis), self.flags.a16);
        let position = [coordinate(0), coordinate(1), coordinate(2)];
        if self.op.level != Level::Given {
            return self.image.place(position);
        }
        let level = arguments.integer(true, self.flags.a16);
        let place = self.image.level(lane, level).place(position);
        TexelPlace { exists: place.exists & level.lt(self.image.levels), ..place }
    }

    fn store(&self, lane: &mut impl TextureLane<Alu = A>, dimensions: Dimensions) -> Texel<A> {
        let (place, format) = (self.place(lane, dimensions), self.image.format);
        let data = lane.operand_dwords(self.inst, self.inst.src[1]);
        let data = if self.op.packed.is_some() { data.map(|register| format.truncate(register)) } else { data };
        let data = if self.flags.d16 { format.widen(data) } else { data };
        let mask = self.flags.dmask;
        let channel = |index: u32| match mask >> index & 1 {
            0 => 0.into(),
            _ => data[(mask & ((1 << index) - 1)).count_ones() as usize],
        };
        let texel = [channel(0), channel(1), channel(2), channel(3)];
        format.store(lane, place, self.image.order.to_channels(texel));
        [0.into(); 4]
    }

    fn update(&self, lane: &mut impl TextureLane<Alu = A>, dimensions: Dimensions, mut atomic: Atomic) -> Texel<A> {
        let (place, data) = (self.place(lane, dimensions), self.inst.src[1]);
        atomic.bytes = if data.dwords > atomic.operands() { 8 } else { 4 };
        let data = lane.operand_dwords(self.inst, data);
        let [low, high] = lane.update_texel(place, atomic, data);
        [low, if atomic.bytes == 8 { high } else { 0.into() }, 0.into(), 0.into()]
    }

    fn measure(&self, lane: &mut impl TextureLane<Alu = A>) -> Texel<A> {
        let (level, image) = (self.arguments(lane, None).integer(true, self.flags.a16), &self.image);
        let levels = image.size[0].is_zero().select::<u32>(0, image.levels);
        let [width, height, slices] = image.level(lane, level).size.map(|size| level.lt(levels).select(size, 0));
        [width, image.is(Shape::Lines).select(slices, height), slices, levels]
    }

    fn filter(&self, lane: &mut impl TextureLane<Alu = A>, dimensions: Dimensions) -> Texel<A> {
        let mut point = self.sample_point(lane, dimensions, None);
        // gfx90a's one sampling instruction always takes the first level.
        let is_implicit = self.op.level == Level::Implicit && self.architecture != Architecture::Gfx90a;
        if is_implicit && self.image.levels.gt(1).may_hold() {
            let [corner, across, down] =
                [0, 1, 2].map(|neighbour| self.sample_point(lane, dimensions, Some(neighbour)).coordinates);
            point.lod = Lod::Gradients([across, down].map(|other| [0, 1, 2].map(|axis| other[axis] - corner[axis])));
        }
        let (sampling, order) = (self.sampling(dimensions), self.image.order);
        let texel = match self.op.action {
            Action::Gather => sampling.gather(lane, &point, self.channels().next().unwrap_or(0)),
            _ => order.to_registers(sampling.sample(lane, &point, order.channels_for(self.flags.dmask))),
        };
        texel.map(|bits| self.flushes_samples().select(flush(bits.cast::<f32>()).bits(), bits))
    }

    #[inline(always)]
    fn sampling(&self, dimensions: Dimensions) -> Sampling<A> {
        Sampling { sampler: self.sampler, image: self.image, counts_texels: self.flags.unorm, axes: dimensions.axes }
    }

    /// Whether sampling and gathering give zero in place of a denormal f32. Loads never do.
    #[inline(always)]
    fn flushes_samples(&self) -> Bool<A> {
        !self.image.format.is_integer() & (self.architecture.generation() >= Generation::Gfx11)
    }

    fn sample_point(
        &self,
        lane: &mut impl TextureLane<Alu = A>,
        dimensions: Dimensions,
        in_quad: Option<usize>,
    ) -> SamplePoint<A> {
        let (mut arguments, op, a16) = (self.arguments(lane, in_quad), self.op, self.flags.a16);
        let bias = arguments.float(op.biased, a16);
        let gradients = (op.level == Level::Gradients).then(|| {
            let short = op.short_gradients || a16 && self.flags.dim.is_none();
            [(); 2].map(|()| {
                arguments.end_group();
                [0, 1, 2].map(|axis| arguments.float(axis < dimensions.axes, short))
            })
        });
        arguments.end_group();
        let mut coordinates = [0, 1, 2].map(|axis| arguments.float(dimensions.has(axis), a16));
        if self.is_cube(dimensions).may_hold() {
            let upright = cube::upright(coordinates);
            coordinates = [0, 1, 2].map(|axis| self.is_cube(dimensions).select(upright[axis], coordinates[axis]));
        }
        let [level, least_lod] = [op.level == Level::Given, op.clamped].map(|present| arguments.float(present, a16));
        SamplePoint { coordinates, lod: gradients.map_or(Lod::Level(level), Lod::Gradients), bias, least_lod }
    }

    #[inline(always)]
    fn is_cube(&self, dimensions: Dimensions) -> Bool<A> {
        self.image.is(Shape::Cube) & (dimensions.axes == 2 && dimensions.is_layered)
    }
}
