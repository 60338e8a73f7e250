//! Every matrix instruction on small random numbers, whose products and sums are exact in every format.
//!
//! Layouts go from an element to its place, as the manuals give them. The library works the other way round.

use half::{bf16, f16};
use isa::Op;
use target::{Architecture, Generation, WaveSize};

use crate::case::{Case, Expectation, Field, Location, Match, Row, State, Target};

/// The first registers of A, B, C (and D), the sparse indices and the two scales.
const A: usize = 0;
const B: usize = 16;
const C: usize = 32;
const INDICES: usize = 64;
const SCALES: [usize; 2] = [66, 68];

fn width(format: &str) -> usize {
    format.trim_start_matches(|letter: char| letter.is_alphabetic()).parse().unwrap()
}

/// The code of a whole number. In the small floats it is at most 3 in size.
fn encode(format: &str, value: i64, target: Target) -> u64 {
    let older = u64::from(target.architecture == Architecture::Gfx942);
    let small = |one: u64, fraction_bits: u64| {
        let magnitude = [0, one << fraction_bits, (one + 1) << fraction_bits, (2 * one + 3) << (fraction_bits - 1)];
        magnitude[value.unsigned_abs() as usize] | u64::from(value < 0) << (width(format) - 1)
    };
    match format {
        "f64" => (value as f64).to_bits(),
        "f32" | "xf32" => (value as f32).to_bits().into(),
        "f16" => f16::from_f64(value as f64).to_bits().into(),
        "bf16" => bf16::from_f64(value as f64).to_bits().into(),
        "fp8" => small(7 + older, 3),
        "bf8" => small(15 + older, 2),
        "fp6" => small(1, 3),
        "bf6" => small(3, 2),
        "fp4" => small(1, 1),
        _ => value as u64,
    }
}

/// What an instruction's fields ask for, beyond the plain product.
#[derive(Clone, Copy, Default)]
struct Options {
    text: &'static str,
    formats: Option<[&'static str; 2]>,
    /// The block of A that all take, and a change to the lane that B is read from.
    block_of_a: Option<usize>,
    lane_of_b: Option<fn(usize) -> usize>,
    index_set: usize,
    /// Of the product and of C.
    negated: [bool; 2],
    upper_half: bool,
    /// An unsigned B.
    positive_b: bool,
    /// On gfx1250: whether B's scales are in the upper lanes, and the bias of scales that have three bits of fraction.
    upper_scales: bool,
    scale_bias: Option<u64>,
}

struct Product {
    target: Target,
    op: Op,
    /// Those of A and of the result, and their columns.
    rows: usize,
    size: usize,
    depth: usize,
    blocks: usize,
    sum: &'static str,
    formats: [&'static str; 2],
    sparse: bool,
    /// It is one of those that only gfx1250 has.
    is_deep: bool,
    options: Options,
}

impl Product {
    fn named(target: Target, op: Op) -> Option<Self> {
        let family = ["v_mfma_", "v_smfmac_", "v_wmma_", "v_swmmac_"]
            .into_iter()
            .find(|family| op.name().starts_with(family))?;
        let (sum, rest) =
            op.name()[family.len()..].trim_start_matches("scale_").trim_start_matches("scale16_").split_once('_')?;
        let (rows, rest) = rest.split_once('x')?;
        let (size, rest) = rest.split_once('x')?;
        let types = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let (size, depth): (usize, usize) = (size.parse().ok()?, rest[..rest.len() - types.len()].parse().ok()?);
        let formats: Vec<_> = types.split('_').filter(|word| word.starts_with(char::is_alphabetic)).collect();
        let formats = match formats[..] {
            ["f8f6f4"] => ["fp8"; 2],
            ["f4"] => ["fp4"; 2],
            _ => [formats[0], formats[formats.len() - 1]],
        };
        // An instruction that is too shallow to fill the lanes has several blocks.
        let per_lane = if types == "bf16" {
            2
        } else if width(formats[0]) < 32 {
            4
        } else {
            1
        };
        let blocks = if family == "v_mfma_" { (64 * per_lane / (size * depth)).max(1) } else { 1 };
        let sparse = family.starts_with("v_s");
        let is_older = isa::opcodes(Architecture::Gfx1200).any(|(older, _)| older == op);
        let (rows, is_deep) = (rows.parse().ok()?, target.architecture == Architecture::Gfx1250 && !is_older);
        Some(Self { target, op, rows, size, depth, blocks, sum, formats, sparse, is_deep, options: Options::default() })
    }

    fn generation(&self) -> Generation {
        self.target.architecture.generation()
    }

    /// The lane and item of row (or column) `i` and position `k` of a factor that is `depth` deep.
    fn factor_place(&self, format: &str, depth: usize, [block, i, k]: [usize; 3]) -> (usize, usize) {
        let (bits, is_wave64) = (width(format), self.target.wave == WaveSize::Wave64);
        let (half, quarter) = (depth / 2, depth / 4);
        match self.generation() {
            Generation::Gfx9 => {
                let held = depth * self.size * self.blocks / 64;
                let (span, run) = if held * bits == 256 { (half, held / 2) } else { (depth, held) };
                (i + self.size * (block + self.blocks * (k % span / run)), k / span * run + k % run)
            }
            _ if self.is_deep => {
                let run = match bits {
                    32 => 2,
                    ..8 => 32,
                    _ if depth * bits == 1024 && (self.sparse || self.op.name().ends_with("f4")) => 16,
                    _ => 8,
                };
                (k / run % 2 * 16 + i % 16, i / 16 * half + k / (2 * run) * run + k % run)
            }
            Generation::Gfx12 if bits == 16 && is_wave64 => (k / quarter * 16 + i, k % quarter),
            Generation::Gfx12 if bits == 16 => (k / quarter % 2 * 16 + i, k / half * quarter + k % quarter),
            Generation::Gfx12 if is_wave64 && depth * bits > 64 => {
                (k / quarter % 2 * 32 + k / half * 16 + i, k % quarter)
            }
            Generation::Gfx12 => (k / half * 16 + i, k % half),
            _ => (i, k),
        }
    }

    fn sum_place(&self, [block, i, j]: [usize; 3]) -> (usize, usize) {
        let groups = self.target.wave.lanes() / 16;
        match (self.generation(), self.sum, self.size) {
            (Generation::Gfx9, "f64", 4) => (16 * i + 4 * block + j, 0),
            (Generation::Gfx9, "f64", _) => (16 * (i % 4) + j, i / 4),
            (Generation::Gfx9, _, 4) => (4 * block + j, i),
            (Generation::Gfx9, _, 16) => (16 * (i / 4) + j, 4 * block + i % 4),
            (Generation::Gfx9, ..) => (32 * (i / 4 % 2) + j, 16 * block + 4 * (i / 8) + i % 4),
            (Generation::Gfx12, ..) if groups == 4 => (i / 4 % 2 * 32 + i / 8 * 16 + j, i % 4),
            (Generation::Gfx12, ..) => (i / 8 % 2 * 16 + j, i / 16 * 8 + i % 8),
            _ if width(self.sum) == 16 => (i % groups * 16 + j, i / groups * 2 + usize::from(self.options.upper_half)),
            _ => (i % groups * 16 + j, i / groups),
        }
    }

    /// Sets an item in every lane that must have it.
    fn put(&self, state: &mut State, first: Location, bits: usize, (lane, item): (usize, usize), code: u64) {
        let is_replicated = self.generation() == Generation::Gfx11 && first != self.sums();
        let mut done = 0;
        while done < bits {
            let position = item * bits + done;
            let width = (bits - done).min(32 - position % 32);
            let location = match first {
                Location::Agpr(first) => Location::Agpr(first + position / 32),
                Location::Vgpr(first) => Location::Vgpr(first + position / 32),
                _ => unreachable!("matrices are in vector registers"),
            };
            let field = Field { locations: vec![location], shift: position as u32 % 32, width: width as u32 };
            field.set(state, (lane..64).step_by(if is_replicated { 16 } else { 64 }).map(|lane| (lane, code >> done)));
            done += width;
        }
    }

    fn sums(&self) -> Location {
        if self.generation() == Generation::Gfx9 && self.size != 16 || self.target.architecture == Architecture::Gfx908
        {
            Location::Agpr(C)
        } else {
            Location::Vgpr(C)
        }
    }

    fn elements(&self, rows: usize, columns: usize) -> impl Iterator<Item = [usize; 3]> + use<> {
        (0..self.blocks * rows * columns)
            .map(move |index| [index / columns / rows, index / columns % rows, index % columns])
    }

    /// Fills a factor's registers, and returns its values by block and row (or column), then depth.
    fn factor(&self, source: usize, state: &mut State, random: &mut fastrand::Rng) -> Vec<Vec<i64>> {
        let (format, is_packed) = (self.formats[source], self.sparse && source == 0);
        let (rows, depth) = ([self.rows, self.size][source], self.depth >> u8::from(is_packed));
        let mut values = vec![vec![0; self.depth]; self.blocks * rows];
        let mut stored = std::collections::HashMap::new();
        let mut pair = [0; 2];
        for element @ [block, i, k] in self.elements(rows, depth) {
            let place = self.factor_place(format, depth, element);
            let limit = if self.sum.starts_with("bf16") { 2 } else { 3 };
            let value = if self.options.positive_b && source == 1 {
                random.i64(0..1 << width(format))
            } else {
                random.i64(-limit..=limit)
            };
            self.put(state, Location::Vgpr([A, B][source]), width(format), place, encode(format, value, self.target));
            stored.insert(place, value);
            if !is_packed {
                values[block * self.size + i][k] = value;
                continue;
            }
            if k % 2 == 0 {
                pair[0] = random.usize(0..3);
                pair[1] = random.usize(pair[0] + 1..4);
            }
            let held = self.factor_place(format, depth, [0, 0, depth - 1]).1 + 1;
            self.put(
                state,
                Location::Vgpr(INDICES),
                2,
                (place.0, self.options.index_set * held + place.1),
                pair[k % 2] as u64,
            );
            values[i][k / 2 * 4 + pair[k % 2]] = value;
        }
        if let (Some(moved), 1) = (self.options.lane_of_b, source) {
            for element @ [block, j, k] in self.elements(rows, depth) {
                let (lane, item) = self.factor_place(format, depth, element);
                values[block * self.size + j][k] = stored[&(moved(lane), item)];
            }
        }
        if self.op.name().contains("scale") && self.is_deep {
            // A lane has all the scales of its row, a byte for each.
            let (length, first) = (
                if self.op.name().contains("scale16") { 16 } else { 32 },
                16 * source * usize::from(self.options.upper_scales),
            );
            for (lane, row) in (first..).zip(&mut values) {
                for (item, run) in row.chunks_mut(length).enumerate() {
                    let power = random.u64(0..3);
                    let code = self.options.scale_bias.map_or(127 + power, |bias| (bias + power) << 3);
                    self.put(state, Location::Vgpr(SCALES[source]), 8, (lane, item), code);
                    run.iter_mut().for_each(|value| *value <<= power);
                }
            }
        } else if self.op.name().contains("scale") {
            // A in byte 1 and B in byte 2, for each 32 along the depth.
            for (lane, run) in
                values.iter_mut().enumerate().flat_map(|(i, row)| (i..).step_by(self.size).zip(row.chunks_mut(32)))
            {
                let power = random.u64(0..3);
                self.put(state, Location::Vgpr(SCALES[source]), 8, (lane, source + 1), 127 + power);
                run.iter_mut().for_each(|value| *value <<= power);
            }
        }
        values
    }

    fn case(&self) -> Case {
        let (mut random, mut start) = (fastrand::Rng::with_seed(self.op as u64), State::new());
        let [a, b] = [0, 1].map(|source| self.factor(source, &mut start, &mut random));
        let mut end = State::new();
        for element @ [block, i, j] in self.elements(self.rows, self.size) {
            let (a, b) = (&a[self.options.block_of_a.unwrap_or(block) * self.size + i], &b[block * self.size + j]);
            let (product, c) = (a.iter().zip(b).map(|(a, b)| a * b).sum::<i64>(), random.i64(-9..9));
            let [product_sign, c_sign] = self.options.negated.map(|negated| if negated { -1 } else { 1 });
            let formats = if self.sum == "bf16f32" { ["f32", "bf16"] } else { [self.sum; 2] };
            let ends = [(&mut start, 2 * c + 1), (&mut end, product_sign * product + c_sign * (2 * c + 1))];
            for ((state, value), format) in ends.into_iter().zip(formats) {
                self.put(
                    state,
                    self.sums(),
                    width(format),
                    self.sum_place(element),
                    encode(format, value, self.target),
                );
            }
        }
        let operand = |file: &str, first: usize, limit: usize| {
            let holds = |number: &usize| {
                start.contains_key(&if file == "a" { Location::Agpr(*number) } else { Location::Vgpr(*number) })
            };
            format!("{file}[{first}:{}]", (first..first + limit).rfind(holds).unwrap())
        };
        let sums = operand(if self.sums() == Location::Agpr(C) { "a" } else { "v" }, C, 32);
        let third = if self.sparse { operand("v", INDICES, 2) } else { sums.clone() };
        let result = if self.sum == "bf16f32" && !self.sparse { operand("v", C, 4) } else { sums };
        let scales = match (self.op.name().contains("scale"), self.is_deep) {
            (false, _) => String::new(),
            (true, false) => ", v66, v68 op_sel:[1,0,0] op_sel_hi:[0,1,0]".into(),
            (true, true) => SCALES.map(|first| format!(", {}", operand("v", first, 2))).concat(),
        };
        let code = format!(
            "{} {result}, {}, {}, {third}{scales} {}",
            self.op.name(),
            operand("v", A, 16),
            operand("v", B, 16),
            self.options.text
        );
        let expect = |(location, lanes): (Location, [u32; 64])| {
            let values = lanes[..self.target.wave.lanes()].iter().map(|&value| value.into()).collect();
            Expectation { field: Field::whole(location), values, rule: Match::Exact }
        };
        let rows = vec![Row { start, end: end.into_iter().map(expect).collect() }];
        let family = if self.is_deep {
            format!("{} {:?} {} {}", self.sum, self.formats.map(width), self.rows, self.sparse)
        } else {
            format!("{:?}", self.generation())
        };
        Case { origin: format!("matrix {family} {}", self.options.text), op: self.op, code, rows }
    }

    fn variations(&self) -> Vec<Options> {
        let (name, plain) = (self.op.name(), Options::default());
        let (is_rdna, is_mixed) = (self.generation() != Generation::Gfx9, name.ends_with("f8f6f4"));
        let is_dense_16 = !self.sparse && width(self.formats[0]) == 16;
        let has_scales = self.is_deep && name.contains("scale");
        let choices = [
            (!name.contains("iu"), plain),
            (name.contains("iu"), Options { text: "neg_lo:[1,1,0]", ..plain }),
            (name.contains("iu"), Options { text: "neg_lo:[1,0,0]", positive_b: true, ..plain }),
            (is_rdna && is_dense_16, Options { text: "neg_lo:[1,0,1] neg_hi:[1,0,0]", negated: [true; 2], ..plain }),
            (
                self.generation() == Generation::Gfx11 && width(self.sum) == 16,
                Options { text: "op_sel:[0,0,1]", upper_half: true, ..plain },
            ),
            (
                is_rdna && self.sparse && self.depth == 32,
                Options {
                    text: if name.contains("iu") { "index_key:1 neg_lo:[1,1,0]" } else { "index_key:1" },
                    index_set: 1,
                    ..plain
                },
            ),
            (
                !is_rdna && self.sparse && self.size * self.depth * width(self.formats[0]) == 8192,
                Options { text: "abid:1", index_set: 1, ..plain },
            ),
            (name.ends_with("_f64"), Options { text: "neg:[0,1,1]", negated: [true; 2], ..plain }),
            (self.blocks == 4 && self.size == 16, Options { text: "cbsz:2 abid:3", block_of_a: Some(3), ..plain }),
            (!is_rdna && is_dense_16, Options { text: "blgp:2", lane_of_b: Some(|lane| lane % 32 + 32), ..plain }),
            (!is_rdna && is_dense_16, Options { text: "blgp:3", lane_of_b: Some(|lane| (lane + 16) % 64), ..plain }),
            (!is_rdna && is_dense_16, Options { text: "blgp:6", lane_of_b: Some(|lane| lane % 16 + 32), ..plain }),
            (!is_rdna && is_mixed, Options { text: "cbsz:1 blgp:4", formats: Some(["bf8", "fp4"]), ..plain }),
            (!is_rdna && is_mixed, Options { text: "cbsz:2 blgp:3", formats: Some(["fp6", "bf6"]), ..plain }),
            (
                is_rdna && is_mixed,
                Options {
                    text: "matrix_a_fmt:MATRIX_FMT_BF8 matrix_b_fmt:MATRIX_FMT_FP4",
                    formats: Some(["bf8", "fp4"]),
                    ..plain
                },
            ),
            (
                is_rdna && is_mixed,
                Options {
                    text: "matrix_a_fmt:MATRIX_FMT_FP6 matrix_b_fmt:MATRIX_FMT_BF6",
                    formats: Some(["fp6", "bf6"]),
                    ..plain
                },
            ),
            (has_scales, Options { text: "matrix_b_scale:MATRIX_SCALE_ROW1", upper_scales: true, ..plain }),
            (
                has_scales && !is_mixed,
                Options { text: "matrix_a_scale_fmt:1 matrix_b_scale_fmt:1", scale_bias: Some(15), ..plain },
            ),
            (
                has_scales && !is_mixed,
                Options { text: "matrix_a_scale_fmt:2 matrix_b_scale_fmt:2", scale_bias: Some(7), ..plain },
            ),
        ];
        choices.into_iter().filter(|(applies, _)| *applies).map(|(_, options)| options).collect()
    }
}

pub fn cases(target: Target) -> Vec<Case> {
    let products = target.ops().into_values().filter_map(|op| Product::named(target, op));
    let vary = |product: Product| {
        let variations = product.variations().into_iter();
        variations.map(move |options| {
            Product { options, formats: options.formats.unwrap_or(product.formats), ..product }.case()
        })
    };
    products.flat_map(vary).collect()
}
