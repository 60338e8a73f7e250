//! The operands of image instructions and of formatted buffer accesses, in the forms that HIP's textures and surfaces
//! compile to. With `None` nothing has been recorded, and the instruction fails as unsupported.

use ir::Lifter;
use isa::{Encoding, Extra, Inst};
use semantics::{Buffer, Formatted, ImageAction, ImageLevel, ImageOp, Machine};
use target::{Architecture, Generation};
use texel::Shape;

use super::format::{Format, Place, Texel};
use super::image::Image;
use super::sampler::{Lod, Sampling};
use super::{U32, dword, dwords, number, set_dwords, table};

struct ImageAccess<'a> {
    op: &'a ImageOp,
    inst: &'a Inst,
    flags: &'a isa::Image,
    image: Image,
}

pub fn access_image(m: &mut Lifter, inst: &Inst, op: &ImageOp) -> Option<()> {
    let Extra::Image(flags) = &inst.extra else { return None };
    // gfx90a's one sampling instruction always takes the first level.
    let needs_neighbours = op.level == ImageLevel::Implicit && m.architecture() != Architecture::Gfx90a;
    let is_for_graphics = flags.a16 || flags.d16 || op.biased || op.clamped || op.short_gradients || needs_neighbours;
    if is_for_graphics || op.packed.is_some() || matches!(op.action, ImageAction::Atomic(_)) {
        return None;
    }
    let access = ImageAccess { op, inst, flags, image: Image::decode(dwords(m, inst, inst.src[2])) };
    let texel = match flags.dim {
        Some(dim) => {
            let shapes = [Shape::Line, Shape::Plane, Shape::Volume, Shape::Cube, Shape::Lines, Shape::Planes];
            let shape = shapes.get(usize::from(dim))?;
            access.record(m, shape.axes(), shape.is_layered())
        }
        None => access.by_axes(m, 1),
    };
    let chosen = (0..4).filter(|channel| flags.dmask >> channel & 1 != 0).map(|channel| texel[channel]);
    match op.action {
        ImageAction::Store => Some(()),
        ImageAction::Gather => set_dwords(m, inst.dst, texel),
        _ => set_dwords(m, inst.dst, chosen.chain([0.into()])),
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
        let mut registers = flags.address.iter().take(flags.address_count.into());
        let mut take = |wanted: bool| {
            let register = wanted.then(|| registers.next()).flatten();
            register.map_or(0.into(), |&register| number(m.vgpr(register.into())))
        };
        let is_measure = matches!(op.action, ImageAction::Measure);
        let gradients =
            [(); 2].map(|()| [0, 1, 2].map(|axis| take(op.level == ImageLevel::Gradients && axis < axes).cast()));
        let point = [0, 1, 2].map(|axis| take(!is_measure && (axis < axes || axis == 2 && is_layered)));
        let level = take(op.level == ImageLevel::Given);

        if let ImageAction::Sample | ImageAction::Gather = op.action {
            let lod =
                if op.level == ImageLevel::Gradients { Lod::Gradients(gradients) } else { Lod::Level(level.cast()) };
            let (sampler, point) = (dwords(m, inst, inst.src[3]), point.map(U32::cast));
            let sampling = Sampling { sampler, image, counts_texels: flags.unorm, axes, point, lod };
            return match op.action {
                ImageAction::Gather => sampling.gather(m, flags.dmask.trailing_zeros() as usize % 4),
                _ => sampling.sample(m, flags.dmask),
            };
        }
        let (has_level, image) =
            (level.lt(image.levels), if op.level == ImageLevel::Given { image.level(m, level) } else { image });
        if is_measure {
            let [width, height, slices] = image.size.map(|size| has_level.select(size, 0));
            return [width, image.is(Shape::Lines).select(slices, height), slices, image.levels];
        }
        let place = image.place(point);
        let place = Place { exists: place.exists & has_level, ..place };
        if let ImageAction::Load = op.action {
            return image.format.by_size(m, |m, format| format.load(m, place, flags.dmask));
        }
        let mut data = dwords::<4>(m, inst, inst.src[1]).into_iter();
        let texel = [0, 1, 2, 3].map(|channel| (flags.dmask >> channel & 1 != 0).then(|| data.next()).flatten());
        store(m, image.format, place, texel.map(|channel| channel.unwrap_or(0.into())))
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
    if op.d16 || flags.lds {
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
        let texel = dwords(m, inst, inst.src[1]);
        store(m, format, place, texel);
        return Some(());
    }
    let texel = format.by_size(m, |m, format| format.load(m, place, 15));
    let selected = |register: u32| {
        let selector = if is_typed { (4 + register).into() } else { view.field(3 * register, 3) };
        let constant = selector.eq(1).select(format.one(), 0);
        (4..).zip(texel).fold(constant, |found, (code, channel): (u32, _)| selector.eq(code).select(channel, found))
    };
    set_dwords(m, inst.dst, (0..op.channels as u32).map(selected).chain([0.into()]))
}
