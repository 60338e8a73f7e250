//! The operands of image instructions and of formatted buffer accesses.

use ir::Lifter;
use isa::{Encoding, Extra, Inst};
use semantics::math::cube;
use semantics::math::float::flush;
use semantics::{Atomic, Buffer, Formatted, ImageAction, ImageLevel, ImageOp, Machine, Space};
use target::{Architecture, Generation};
use texel::{Number, Shape};

use super::format::{Format, Place, Texel};
use super::image::Image;
use super::sampler::{Lod, Sampling};
use super::{F32, U32, dword, dwords, number, permute, row, set_dwords, table};

struct ImageAccess<'a> {
    op: &'a ImageOp,
    inst: &'a Inst,
    flags: &'a isa::Image,
    image: Image,
}

pub fn access_image(m: &mut Lifter, inst: &Inst, op: &ImageOp) -> Option<()> {
    let Extra::Image(flags) = &inst.extra else { return None };
    let mut image = Image::decode(dwords(m, inst, inst.src[2]));
    image.format = op.packed.map_or(image.format, |number| image.format.packed(number));
    let access = ImageAccess { op, inst, flags, image };
    let texel = match flags.dim {
        Some(dim) => {
            let shapes = [Shape::Line, Shape::Plane, Shape::Volume, Shape::Cube, Shape::Lines, Shape::Planes];
            let shape = shapes.get(usize::from(dim))?;
            access.record(m, shape.axes(), shape.is_layered())
        }
        None => access.by_axes(m, 1),
    };
    let is_chosen = |channel: &usize| match op.action {
        ImageAction::Gather | ImageAction::Atomic(_) => true,
        _ => flags.dmask >> channel & 1 != 0,
    };
    let chosen: Vec<U32> = (0..4).filter(is_chosen).map(|channel| texel[channel]).collect();
    let format = if let ImageAction::Measure = op.action { image.format.packed(Number::Uint) } else { image.format };
    let registers = if flags.d16 { format.narrow(&chosen) } else { chosen };
    // Stores, and atomics that return nothing, have no destination.
    set_dwords(m, inst.dst, registers.into_iter().chain([0.into()]));
    Some(())
}

/// Takes a lane's address values in turn. A group of 16-bit values starts in a new register.
struct Arguments {
    registers: Vec<U32>,
    /// Counts halves.
    next: usize,
}

impl Arguments {
    fn integer(&mut self, short: bool) -> U32 {
        let value =
            self.registers.get(self.next / 2).map_or(0.into(), |&register| register >> (self.next as u32 % 2 * 16));
        self.next += if short { 1 } else { 2 };
        if short { value & 0xffff } else { value }
    }

    fn float(&mut self, short: bool) -> F32 {
        let bits = self.integer(short);
        if short { bits.half_to_float() } else { bits.cast() }
    }

    fn end_group(&mut self) {
        self.next = self.next.next_multiple_of(2);
    }
}

impl ImageAccess<'_> {
    /// Before gfx10 only the descriptor says how many coordinates there are: `axes` or more.
    fn by_axes(&self, m: &mut Lifter, axes: usize) -> Texel {
        let is_last = axes + usize::from(self.flags.array) == 3;
        let has_more = if is_last { false.into() } else { self.image.has_more_axes_than(axes) };
        m.either(
            has_more,
            |m, has_more| {
                if has_more { self.by_axes(m, axes + 1) } else { self.record(m, axes, self.flags.array) }
            },
        )
    }

    fn record(&self, m: &mut Lifter, axes: usize, is_layered: bool) -> Texel {
        let Self { op, inst, flags, image } = *self;
        // gfx90a's one sampling instruction always takes the first level.
        let needs_neighbours = op.level == ImageLevel::Implicit && m.architecture() != Architecture::Gfx90a;
        let read =
            |&register: &_| number(if needs_neighbours { m.vgpr_of_all_lanes(register) } else { m.vgpr(register) });
        let registers: Vec<u16> =
            flags.address.iter().take(flags.address_count.into()).map(|&register| register.into()).collect();
        let mut arguments = Arguments { registers: registers.iter().map(read).collect(), next: 0 };
        let has_axis = [0, 1, 2].map(|axis| axis < axes || axis == 2 && is_layered);
        if let ImageAction::Sample | ImageAction::Gather = op.action {
            let mut sampling = self.sampling(m, arguments, axes, has_axis);
            if needs_neighbours {
                let [corner, across, down] = [0, 1, 2].map(|own| {
                    sampling.point.map(|axis| permute(m, axis.bits(), |lane| lane & !3 | own).cast::<f32>())
                });
                sampling.lod =
                    Lod::Gradients([across, down].map(|other| [0, 1, 2].map(|axis| other[axis] - corner[axis])));
            }
            let texel = match op.action {
                ImageAction::Gather => sampling.gather(m, flags.dmask.trailing_zeros() as usize % 4),
                _ => sampling.sample(m, flags.dmask),
            };
            let flushes = !image.format.is_integer() & ImageOp::flushes_samples(m.architecture());
            return texel.map(|bits| flushes.select(flush(bits.cast::<f32>()).bits(), bits));
        }
        let mut take = |wanted: bool| if wanted { arguments.integer(flags.a16) } else { 0.into() };
        let point = has_axis.map(|has_axis| take(has_axis && !matches!(op.action, ImageAction::Measure)));
        let level = take(op.level == ImageLevel::Given);
        let (has_level, image) =
            (level.lt(image.levels), if op.level == ImageLevel::Given { image.level(m, level) } else { image });
        let place = image.place(point);
        let place = Place { exists: place.exists & has_level, ..place };
        match op.action {
            ImageAction::Measure => {
                let [width, height, slices] = image.size.map(|size| has_level.select(size, 0));
                [width, image.is(Shape::Lines).select(slices, height), slices, image.levels]
            }
            ImageAction::Load => image.format.by_size(m, |m, format| format.load(m, place, flags.dmask)),
            ImageAction::Atomic(atomic) => self.update(m, place, atomic),
            _ => {
                let data = dwords(m, inst, inst.src[1]);
                let data =
                    if op.packed.is_some() { data.map(|register| image.format.truncate(register)) } else { data };
                let mut data = if flags.d16 { image.format.widen(data) } else { data }.into_iter();
                let texel =
                    [0, 1, 2, 3].map(|channel| (flags.dmask >> channel & 1 != 0).then(|| data.next()).flatten());
                store(m, image.format, place, texel.map(|channel| channel.unwrap_or(0.into())))
            }
        }
    }

    fn sampling(&self, m: &mut Lifter, mut arguments: Arguments, axes: usize, has_axis: [bool; 3]) -> Sampling {
        let Self { op, inst, flags, image } = *self;
        let take =
            |arguments: &mut Arguments, wanted: bool, short| if wanted { arguments.float(short) } else { 0.0.into() };
        let bias = take(&mut arguments, op.biased, flags.a16);
        let gradients = [(); 2].map(|()| {
            let short = op.short_gradients || flags.a16 && flags.dim.is_none();
            arguments.end_group();
            [0, 1, 2].map(|axis| take(&mut arguments, op.level == ImageLevel::Gradients && axis < axes, short))
        });
        arguments.end_group();
        let point = has_axis.map(|has_axis| take(&mut arguments, has_axis, flags.a16));
        let on_cube = if axes == 2 && has_axis[2] { cube::upright(point) } else { point };
        let point = [0, 1, 2].map(|axis| image.is(Shape::Cube).select(on_cube[axis], point[axis]));
        let [level, least_lod] =
            [op.level == ImageLevel::Given, op.clamped].map(|wanted| take(&mut arguments, wanted, flags.a16));
        let lod = if op.level == ImageLevel::Gradients { Lod::Gradients(gradients) } else { Lod::Level(level) };
        Sampling {
            sampler: dwords(m, inst, inst.src[3]),
            image,
            counts_texels: flags.unorm,
            axes,
            point,
            lod,
            bias,
            least_lod,
        }
    }

    fn update(&self, m: &mut Lifter, place: Place, mut atomic: Atomic) -> Texel {
        let data = self.inst.src[1];
        atomic.bytes = if data.dwords > atomic.operands() { 8 } else { 4 };
        let atomic = atomic.issued(Space::Global, m.architecture(), m.mode());
        let order = if atomic.bytes == 8 { [0, 1, 2, 3] } else { [0, 0, 1, 1] };
        let data = order.map(|index| row(dword(m, self.inst, data, index)));
        let [low, high] = m.atomic(place.access(atomic.bytes.into()), atomic, data).map(number);
        [low, if atomic.bytes == 8 { high } else { 0.into() }, 0.into(), 0.into()]
    }
}

fn store(m: &mut Lifter, format: Format, place: Place, texel: Texel) -> Texel {
    format.by_size(m, |m, format| {
        format.store(m, place, texel);
        texel
    })
}

pub fn access_buffer(m: &mut Lifter, inst: &Inst, op: &Formatted) -> Option<()> {
    let Extra::Access(flags) = inst.extra else { return None };
    if flags.lds {
        return None;
    }
    let (generation, descriptor) = (m.architecture().generation(), dwords(m, inst, inst.src[2]));
    let buffer = Buffer::new(generation, inst, descriptor, dword(m, inst, inst.src[3], 0));
    let (view, is_typed) = (descriptor[3], inst.encoding == Encoding::TypedBuffer);
    let code = match generation {
        _ if is_typed => u32::from(flags.format).into(),
        Generation::Gfx9 => view.field(15, 4) | (view.field(12, 3) << 4),
        Generation::Gfx10 => view.field(12, 7),
        Generation::Gfx11 | Generation::Gfx12 => view.field(12, 6),
    };
    let format = Format::numbered(generation, code);

    let given: [U32; 2] = dwords(m, inst, inst.src[0]);
    let index = buffer.index(if flags.idxen { given[0] } else { 0.into() }, table(m, |lane| lane));
    let offset = if flags.offen { given[usize::from(flags.idxen)] } else { 0.into() } + inst.immediate as u32;
    let exists = format.bytes().ne(0) & buffer.room(index, offset).ge(format.bytes());
    let place = Place { address: buffer.base + buffer.position(index, offset).extend(), exists };
    if op.stores {
        let mut data = dwords(m, inst, inst.src[1]);
        data[0] = data[0] >> (16 * u32::from(op.upper));
        let mut texel = if op.d16 { format.widen(data) } else { data };
        texel[op.channels..].fill(0.into());
        store(m, format, place, texel);
        return Some(());
    }
    let texel = format.by_size(m, |m, format| format.load(m, place, 15));
    let selected = |register: u32| {
        let selector = if is_typed { (4 + register).into() } else { view.field(3 * register, 3) };
        let constant = selector.eq(1).select(format.one(), 0);
        (4..).zip(texel).fold(constant, |found, (code, channel): (u32, _)| selector.eq(code).select(channel, found))
    };
    let channels: Vec<U32> = (0..op.channels as u32).map(selected).collect();
    let mut registers = if op.d16 { format.narrow(&channels) } else { channels };
    if op.d16 && op.channels % 2 == 1 {
        let (last, keeps_half) = (op.channels / 2, !m.architecture().always_has_sramecc());
        let old = if keeps_half { dword(m, inst, inst.dst, last as u8) } else { 0.into() };
        registers[last] = old.with_field(16 * u32::from(op.upper), 16, registers[last]);
    }
    set_dwords(m, inst.dst, registers.into_iter().chain([0.into()]))
}
