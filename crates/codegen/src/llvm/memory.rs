//! Effects in LLVM's terms, with the shuffles between memory's order and the lanes'.

use ir::{Operator, Ordering, Value, Width};

use super::Writer;
use super::typed::{ScalarType, Type, Typed};
use crate::effect::{LaneLayout, Prefetch, SliceEffect, SliceTransfer};

/// What a load has read.
#[derive(Clone)]
pub enum Loaded {
    /// Nothing yet: each field reads its own bytes.
    Scalar,
    /// The dwords of one value that had to be read in one piece.
    Whole(Typed),
    /// One element of up to 8 bytes for each lane.
    Elements(Typed),
    Split([Typed; 2]),
    Dwords([Typed; 4]),
}

impl Writer<'_> {
    pub(super) fn pointer(&mut self, address: Value, displacement: i32) -> Typed {
        let address = self.operand(address, false);
        self.displace(address, displacement.into())
    }

    fn displace(&mut self, address: Typed, displacement: i64) -> Typed {
        let pointer = self.convert("inttoptr", address, ScalarType::Pointer);
        if displacement == 0 {
            pointer
        } else {
            self.compute(pointer.ty, format_args!("getelementptr i8, {pointer}, i64 {displacement}"))
        }
    }

    /// LLVM takes other loads apart as it likes, and another thread's store could land between the pieces.
    fn load_whole_if(&mut self, is_whole: bool, ty: Type, pointer: &Typed) -> Typed {
        let volatile = if is_whole { "volatile " } else { "" };
        self.compute(ty, format_args!("load {volatile}{ty}, {pointer}, align 1"))
    }

    fn store_whole(&mut self, value: &Typed, pointer: &Typed) {
        self.line(format_args!("store volatile {value}, {pointer}, align 1"));
    }

    fn store(&mut self, value: &Typed, pointer: &Typed) {
        self.line(format_args!("store {value}, {pointer}, align 1"));
    }

    fn prefetch(&mut self, transfer: &SliceTransfer, args: &[Value]) {
        let Prefetch::Lines(displacements) = &transfer.prefetch else { return };
        let (address, distance) = (self.operand(args[0], false), self.operand(args[args.len() - 1], false));
        let bases: Vec<Typed> = match transfer.layout {
            LaneLayout::Pointers => {
                let addresses = self.operand(args[0], true);
                (0..self.g.lanes).map(|lane| self.extract(&addresses, lane)).collect()
            }
            _ => vec![address],
        };
        let [to_read, into_every_cache, data] = [0, 3, 1].map(|number| Typed::constant(Type::I32, |_| number));
        for base in bases {
            let ahead = self.binary("add", &base, &distance);
            for &displacement in displacements {
                let pointer = self.displace(ahead.clone(), displacement.into());
                self.call("prefetch.p0", None, &[&pointer, &to_read, &into_every_cache, &data]);
            }
        }
    }

    /// The effect's own value, if it has one.
    pub(super) fn effect(&mut self, value: Value, effect: &SliceEffect) -> Option<Typed> {
        let args = &self.g[value].args;
        let scalar = |this: &Self, index: usize| this.operand(args[index], false);
        match effect {
            SliceEffect::Load(transfer) => {
                self.prefetch(transfer, args);
                let loaded = match self.load_split_pairs(value, transfer) {
                    Some(dwords) => Loaded::Split(dwords),
                    None => self.load_lanes(transfer, args, self.g.is_fixed_effect(value)),
                };
                self.loaded.insert(value, loaded);
            }
            SliceEffect::Gather { scale } => {
                let gathered = self.gather(*scale, args);
                self.loaded.insert(value, Loaded::Elements(gathered));
            }
            SliceEffect::Store(transfer) => {
                self.prefetch(transfer, args);
                let has_distance = matches!(transfer.prefetch, Prefetch::Lines(_));
                self.store_lanes(transfer, &args[..args.len() - usize::from(has_distance)]);
            }
            SliceEffect::Fence => self.line(format_args!("fence seq_cst")),
            SliceEffect::Partition => self.line(format_args!("fence syncscope(\"singlethread\") seq_cst")),
            SliceEffect::FetchAdd => {
                let (pointer, addend) = (self.pointer(args[0], 0), scalar(self, 1));
                return Some(self.compute(addend.ty, format_args!("atomicrmw add {pointer}, {addend} seq_cst")));
            }
            SliceEffect::CompareExchange => {
                let (pointer, expected, new) = (self.pointer(args[0], 0), scalar(self, 1), scalar(self, 2));
                let pair = self.compute(new.ty, format_args!("cmpxchg {pointer}, {expected}, {new} seq_cst seq_cst"));
                return Some(self.compute(new.ty, format_args!("extractvalue {{ {}, i1 }} {}, 0", new.ty, pair.name)));
            }
            SliceEffect::SwapQuad => {
                let (pointer, ty) = (self.pointer(args[0], 0), Type::scalar(ScalarType::Integer(128)));
                let [expected, new] = [1, 2].map(|index| {
                    let source = self.pointer(args[index], 0);
                    self.load_whole_if(false, ty, &source)
                });
                let pair =
                    self.compute(ty, format_args!("cmpxchg {pointer}, {expected}, {new} seq_cst seq_cst, align 16"));
                let flag = Type::scalar(ScalarType::I1);
                let has_swapped = self.compute(flag, format_args!("extractvalue {{ {ty}, i1 }} {}, 1", pair.name));
                return Some(self.convert("zext", has_swapped, ScalarType::I32));
            }
            SliceEffect::Call => {
                let function = self.pointer(args[0], 0).name;
                let arguments: String = (1..args.len()).map(|index| format!(", {}", scalar(self, index))).collect();
                return Some(self.compute(Type::I32, format_args!("call i32 {function}(ptr %context{arguments})")));
            }
            &SliceEffect::Save { offset } => {
                let pointer = self.pointer(args[0], offset as i32);
                self.store(&scalar(self, 1), &pointer);
            }
            &SliceEffect::Restore { offset } => {
                let pointer = self.pointer(args[0], offset as i32);
                return Some(self.load_whole_if(false, self.type_of(value), &pointer));
            }
        }
        None
    }

    pub(super) fn field(&mut self, value: Value, offset: u32) -> Typed {
        let (node, dword) = (&self.g[value], offset as usize / 4);
        let (load, is_wide) = (node.args[0], node.width == Width::W64);
        match self.loaded[&load].clone() {
            Loaded::Scalar => self.scalar_field(load, offset, node.width),
            Loaded::Whole(dwords) if is_wide => self.shuffle(&dwords, None, dword..dword + 2),
            Loaded::Whole(dwords) => self.extract(&dwords, dword),
            Loaded::Elements(elements) if elements.ty.element == ScalarType::I64 && !is_wide => {
                let dwords = self.reinterpret(elements, ScalarType::I32);
                self.shuffle(&dwords, None, (0..self.g.lanes).map(|lane| 2 * lane + dword))
            }
            Loaded::Elements(elements) => self.convert("zext", elements, ScalarType::Integer(node.width.bits())),
            Loaded::Split(dwords) => dwords[dword].clone(),
            Loaded::Dwords(dwords) if is_wide => self.interleave(&dwords[dword], &dwords[dword + 1]),
            Loaded::Dwords(dwords) => dwords[dword].clone(),
        }
    }

    fn scalar_field(&mut self, load: Value, offset: u32, width: Width) -> Typed {
        let Operator::Effect { id, ordering, .. } = self.g[load].op else {
            unreachable!("a field belongs to an effect")
        };
        let SliceEffect::Load(transfer) = &self.effects[id as usize] else { unreachable!("only loads are scalar") };
        let address = self.operand(self.g[load].args[0], false);
        let pointer = self.displace(address, i64::from(transfer.displacement) + i64::from(offset));
        let ty = Type::scalar(ScalarType::Integer(width.bits().min(8 * u32::from(transfer.bytes))));
        let loaded = self.load_whole_if(ordering == Ordering::Fixed, ty, &pointer);
        self.convert("zext", loaded, ScalarType::Integer(width.bits()))
    }

    /// A pointer for each lane.
    fn lane_pointers(&mut self, transfer: &SliceTransfer, address: Value) -> Vec<Typed> {
        let (address, displacement) =
            (self.operand(address, transfer.layout == LaneLayout::Pointers), i64::from(transfer.displacement));
        let pointer = |lane: usize| match &transfer.layout {
            LaneLayout::Offsets(offsets) => self.displace(address.clone(), displacement + i64::from(offsets[lane])),
            _ => {
                let own = self.extract(&address, lane);
                self.displace(own, displacement)
            }
        };
        (0..address.ty.lanes.max(if let LaneLayout::Offsets(offsets) = &transfer.layout { offsets.len() } else { 0 }))
            .map(pointer)
            .collect()
    }

    /// Loads two dwords for each lane, if they are only used apart and each two lanes are neighbours. AVX2 is slow to
    /// shuffle across the halves of a register, so the loads put each part in the right half.
    fn load_split_pairs(&mut self, load: Value, transfer: &SliceTransfer) -> Option<[Typed; 2]> {
        (transfer.bytes == 8 && self.g.lanes == 8 && !self.used_whole.contains(&load)).then_some(())?;
        let starts = match &transfer.layout {
            LaneLayout::Dense => [0, 16, 32, 48],
            LaneLayout::Offsets(offsets) if offsets.chunks(2).all(|pair| pair[1] == pair[0] + 8) => {
                [0, 2, 4, 6].map(|lane| offsets[lane])
            }
            _ => return None,
        };
        let address = self.operand(self.g[load].args[0], false);
        let [even, odd] = [0, 1].map(|part| {
            let halves = [starts[part], starts[part + 2]].map(|start| {
                let pointer = self.displace(address.clone(), i64::from(transfer.displacement) + i64::from(start));
                self.load_whole_if(true, Type::I32.times(4), &pointer)
            });
            self.concatenate(halves.into())
        });
        let picks = |dword: usize| [0, 2, 8, 10, 4, 6, 12, 14].into_iter().map(move |pick| pick + dword);
        Some([0, 1].map(|dword| self.shuffle(&even, Some(&odd), picks(dword))))
    }

    fn load_lanes(&mut self, transfer: &SliceTransfer, args: &[Value], is_shared: bool) -> Loaded {
        let (bytes, lanes) = (usize::from(transfer.bytes), self.g.lanes);
        let ty = Type { element: ScalarType::Integer(8 * bytes as u32), lanes };
        Loaded::Elements(match &transfer.layout {
            LaneLayout::Scalar if is_shared && bytes > 4 => {
                let pointer = self.pointer(args[0], transfer.displacement);
                return Loaded::Whole(self.load_whole_if(true, Type::I32.times(bytes / 4), &pointer));
            }
            LaneLayout::Scalar => return Loaded::Scalar,
            LaneLayout::Dense => {
                // In pieces, one whose dwords are used apart is also slower.
                let pointer = self.pointer(args[0], transfer.displacement);
                self.load_whole_if(bytes == 8, ty, &pointer)
            }
            LaneLayout::Masked => {
                let (pointer, mask) = (self.pointer(args[0], transfer.displacement), self.condition(args[1], true));
                self.call(
                    &format!("masked.load.{}.p0", ty.suffix()),
                    Some(ty),
                    &[&pointer, &unaligned(), &mask, &Typed::constant(ty, |_| 0)],
                )
            }
            LaneLayout::Offsets(offsets) if bytes < 4 && offsets.chunk_by(u32::eq).count() <= lanes / 4 => {
                // Each run of lanes that share an address is one broadcast and one blend.
                let (address, mut first_lane) = (self.operand(args[0], false), 0);
                offsets.chunk_by(u32::eq).fold(Typed::poison(ty.of(ScalarType::I32)), |vector, run| {
                    let pointer = self.displace(address.clone(), i64::from(transfer.displacement) + i64::from(run[0]));
                    let element = self.load_whole_if(is_shared, ty.times(0), &pointer);
                    let element = self.convert("zext", element, ScalarType::I32);
                    let (everywhere, own) = (self.splat(&element), first_lane..);
                    first_lane += run.len();
                    let picks = (0..lanes).map(|lane| if own.contains(&lane) { lanes + lane } else { lane });
                    self.shuffle(&vector, Some(&everywhere), picks)
                })
            }
            LaneLayout::Offsets(offsets) if let Some(run) = longest_run(offsets, bytes) => {
                let address = self.operand(args[0], false);
                let load = |offsets: &[u32]| {
                    let (first, last) = extremes(offsets);
                    let pointer = self.displace(address.clone(), i64::from(transfer.displacement) + first as i64);
                    let span =
                        self.load_whole_if(is_shared || bytes == 8, ty.times((last - first) / bytes + 1), &pointer);
                    self.shuffle(&span, None, offsets.iter().map(|&offset| (offset as usize - first) / bytes))
                };
                let runs = offsets.chunks(run).map(load).collect();
                self.concatenate(runs)
            }
            _ if bytes <= 8 => {
                let pointers = self.lane_pointers(transfer, args[0]);
                pointers.iter().enumerate().fold(Typed::poison(ty), |vector, (lane, pointer)| {
                    let element = self.load_whole_if(is_shared, ty.times(0), pointer);
                    self.insert(vector, &element, lane)
                })
            }
            _ => {
                let pointers = self.lane_pointers(transfer, args[0]);
                let load = |pointer: &Typed| {
                    let dwords = self.load_whole_if(is_shared, Type::I32.times(bytes / 4), pointer);
                    self.shuffle(&dwords, None, 0..4)
                };
                let records: Vec<Typed> = pointers.iter().map(load).collect();
                let rows =
                    [0, 1, 2, 3].map(|row| self.concatenate(records.iter().skip(row).step_by(4).cloned().collect()));
                return Loaded::Dwords(self.transpose(rows));
            }
        })
    }

    fn store_lanes(&mut self, transfer: &SliceTransfer, args: &[Value]) {
        let (bytes, varying) = (usize::from(transfer.bytes), transfer.layout != LaneLayout::Scalar);
        if bytes > 8 {
            return self.store_records(transfer, args);
        }
        let data = self.operand(args[1], varying);
        let data = self.convert("trunc", data, ScalarType::Integer(8 * bytes as u32));
        if let LaneLayout::Offsets(_) = transfer.layout {
            for (lane, pointer) in self.lane_pointers(transfer, args[0]).iter().enumerate() {
                let element = self.extract(&data, lane);
                self.store_whole(&element, pointer);
            }
            return;
        }
        let pointer = self.pointer(args[0], transfer.displacement);
        if transfer.layout == LaneLayout::Masked {
            let mask = self.condition(args[2], true);
            self.call(&format!("masked.store.{}.p0", data.ty.suffix()), None, &[&data, &pointer, &unaligned(), &mask]);
        } else {
            // This also keeps a blend into memory from becoming a masked store, which is very slow on some CPUs.
            self.store_whole(&data, &pointer);
        }
    }

    /// Three or four dwords for each lane.
    fn store_records(&mut self, transfer: &SliceTransfer, args: &[Value]) {
        let dwords = args.len() - 1;
        if transfer.layout == LaneLayout::Scalar {
            let insert = |record, (&dword, lane)| self.insert(record, &self.operand(dword, false), lane);
            let record = args[1..].iter().zip(0..).fold(Typed::poison(Type::I32.times(dwords)), insert);
            let pointer = self.pointer(args[0], transfer.displacement);
            return self.store_whole(&record, &pointer);
        }
        let rows = self.transpose([1, 2, 3, 4].map(|index| self.operand(args[dwords.min(index)], true)));
        for (lane, pointer) in self.lane_pointers(transfer, args[0]).iter().enumerate() {
            let record = self.shuffle(&rows[lane % 4], None, (0..dwords).map(|dword| lane / 4 * 4 + dword));
            self.store_whole(&record, pointer);
        }
    }

    fn concatenate(&mut self, mut parts: Vec<Typed>) -> Typed {
        while parts.len() > 1 {
            parts =
                parts.chunks(2).map(|pair| self.shuffle(&pair[0], Some(&pair[1]), 0..2 * pair[0].ty.lanes)).collect();
        }
        parts.remove(0)
    }

    /// Transposes each square of four dwords by four rows, with the unpacking instructions that work in 128-bit parts.
    fn transpose(&mut self, [a, b, c, d]: [Typed; 4]) -> [Typed; 4] {
        let lanes = a.ty.lanes;
        let mut unpack = |first: &Typed, second: &Typed, picks: [usize; 4]| {
            let pick = |lane: usize| lane / 4 * 4 + picks[lane % 4] % 4 + picks[lane % 4] / 4 * lanes;
            self.shuffle(first, Some(second), (0..lanes).map(pick))
        };
        let [[ab_low, cd_low], [ab_high, cd_high]] =
            [[0, 4, 1, 5], [2, 6, 3, 7]].map(|picks| [unpack(&a, &b, picks), unpack(&c, &d, picks)]);
        let [[first, third], [second, fourth]] = [[0, 1, 4, 5], [2, 3, 6, 7]]
            .map(|picks| [unpack(&ab_low, &cd_low, picks), unpack(&ab_high, &cd_high, picks)]);
        [first, second, third, fourth]
    }

    fn gather(&mut self, scale: u8, args: &[Value]) -> Typed {
        let (base, index, mask) =
            (self.pointer(args[0], 0), self.operand(args[1], true), self.condition(args[2], true));
        let pointers = self
            .compute(index.ty.of(ScalarType::Pointer), format_args!("getelementptr [{scale} x i8], {base}, {index}"));
        let ty = index.ty.of(ScalarType::I32);
        let name = format!("masked.gather.{}.{}", ty.suffix(), pointers.ty.suffix());
        self.call(&name, Some(ty), &[&pointers, &unaligned(), &mask, &Typed::constant(ty, |_| 0)])
    }
}

fn extremes(offsets: &[u32]) -> (usize, usize) {
    offsets
        .iter()
        .fold((usize::MAX, 0), |(first, last), &offset| (first.min(offset as usize), last.max(offset as usize)))
}

/// How many neighbouring lanes lie so close together that a load of their span and a shuffle serve them, if any do.
fn longest_run(offsets: &[u32], bytes: usize) -> Option<usize> {
    let is_close = |run: &[u32]| {
        let (first, last) = extremes(run);
        // For a whole slice, even a span with holes repays its shuffle.
        let room = run.len() * if run.len() == offsets.len() { 8 } else { bytes };
        last - first < room && run.iter().all(|&offset| (offset as usize - first).is_multiple_of(bytes))
    };
    [16, 8, 4, 2].into_iter().find(|&run| bytes <= 8 && run <= offsets.len() && offsets.chunks(run).all(is_close))
}

fn unaligned() -> Typed {
    Typed::constant(Type::I32, |_| 1)
}
