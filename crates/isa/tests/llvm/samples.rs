//! Machine code for every opcode number of every encoding, written without the decoder's tables.

use target::{Architecture, Generation};

/// Enough for the longest instruction.
pub type Words = [u32; 5];

/// An encoding's fixed bits, and the bit positions of its opcode.
struct Format {
    fixed: u128,
    opcode: Vec<u32>,
    /// Field values to start from. Every opcode is valid with one of them.
    starts: Vec<u128>,
    /// How many leading bits may vary.
    length: u32,
}

fn format(first: u32, opcode: impl IntoIterator<Item = u32>, length: u32, starts: &[u128]) -> Format {
    Format { fixed: first.into(), opcode: opcode.into_iter().collect(), starts: starts.to_vec(), length }
}

fn combinations(choices: &[&[u128]]) -> Vec<u128> {
    choices.iter().fold(vec![0], |all, next| all.iter().flat_map(|a| next.iter().map(move |b| a | b)).collect())
}

fn arithmetic(generation: Generation) -> Vec<Format> {
    let (sdwa, dpp, dpp8) = (0x0606_0602_0000_00f9, 0xff00_e402_0000_00fa, 0xfac6_8802_0000_00e9);
    let short = [0, 0x102, 0xff, 0xf2, sdwa, sdwa & !(0xff << 56), sdwa & !(0xff << 40), dpp, dpp | 0x151 << 40, dpp8];
    let sources = [0, 0x102 << 32, 0x102 << 32 | 0x104 << 41, 0x102 << 32 | 0x104 << 41 | 0x108 << 50];
    let mut long = [&sources[..], &[0x102 << 32 | 4 << 41, 0xff << 32, 0xf8 << 32, 0x7e]].concat();
    if generation >= Generation::Gfx11 {
        long.extend(combinations(&[
            &[dpp << 32, dpp8 << 32],
            &[0, 0x104 << 41, 0x104 << 41 | 0x108 << 50],
            &[0, 0x7e],
        ]));
    }
    let packed = combinations(&[&long, &[0, 3 << 59 | 1 << 14]]);
    let is_gfx9 = generation == Generation::Gfx9;
    vec![
        format(0x8000_0000, 23..30, 64, &[0, 0xff, 0xf800]),
        format(0xbe80_0000, 8..16, 64, &[0, 0xff, 0xf8, 0x7d, 0x83, 0xc1]),
        format(0xbf00_0000, 16..23, 64, &[0, 0xff]),
        format(0xbf80_0000, 16..23, 16, &[0, 1, 0x91, 0xff9e, 0xc07f, 0xffff]),
        format(0, 25..31, 64, &short),
        format(0x7e00_0000, 9..17, 64, &short),
        format(0x7c00_0000, 17..25, 64, &short),
        format(if is_gfx9 { 0xd000_0000 } else { 0xd400_0000 }, 16..26, 96, &long),
        format(if is_gfx9 { 0xd380_0000 } else { 0xcc00_0000 }, 16..23, 96, &packed),
    ]
}

fn others(generation: Generation) -> Vec<Format> {
    let masks: &[u128] = &[1 << 8, 3 << 8, 15 << 8];
    let older_images = combinations(&[masks, &[0, 1 << 12 | 1 << 15, 1 << 3, 2 | 1 << 3]]);
    let export = |first| format(first, [], 64, &[0]);
    match generation {
        Generation::Gfx9 => vec![
            format(0xc000_0000, 18..26, 64, &[0, 1 << 17, 3 << 16, 1 << 17 | 1 << 14 | 8 << 32]),
            format(0xd800_0000, 17..25, 64, &[0, 1 << 16]),
            format(0xdc00_0000, (18..25).chain(14..16), 64, &combinations(&[&[0, 0x7f << 48], &[0, 1 << 16, 1 << 13]])),
            format(0xe000_0000, 18..25, 64, &[0, 1 << 16, 3 << 12, 1 << 14]),
            format(0xe800_0000, 15..19, 64, &[1 << 19]),
            format(0xf000_0000, 18..25, 64, &older_images),
            format(0xd3ac_0000, 80..87, 128, &[0xd380_0800 << 64 | 0x0442_1108 << 96 | 0x0002_0502 << 32]),
            format(0xd400_0000, 16..18, 32, &[0]),
            export(0xc400_0000),
        ],
        Generation::Gfx10 => vec![
            format(0xf400_0000, 18..26, 64, &[0, 0x7d << 57, 1 << 16]),
            format(0xd800_0000, 18..26, 64, &[0, 1 << 17]),
            format(
                0xdc00_0000,
                (18..25).chain(14..16),
                64,
                &combinations(&[&[0, 0x7d << 48, 0x7f << 48], &[0, 1 << 16]]),
            ),
            format(0xe000_0000, 18..26, 64, &[0, 1 << 16, 3 << 12, 1 << 14]),
            format(0xe800_0000, (16..19).chain([53]), 64, &[1 << 19]),
            format(0xf000_0000, (18..25).chain([0]), 128, &older_images),
            format(0xc800_0000, 16..18, 32, &[0]),
            export(0xf800_0000),
        ],
        Generation::Gfx11 => vec![
            format(0xf400_0000, 18..26, 64, &[0, 0x7c << 57]),
            format(0xdc00_0000, 16..25, 64, &combinations(&[&[0, 0x7c << 48], &[0, 1 << 14, 1 << 55]])),
            format(0xe000_0000, 18..26, 64, &[0, 3 << 54, 1 << 14]),
            format(0xe800_0000, 15..19, 64, &[1 << 19]),
            format(
                0xf000_0000,
                18..26,
                96,
                &combinations(&[masks, &[0, 1 << 7 | 1 << 15, 1 << 2, 1 | 1 << 2], &[0, 1]]),
            ),
        ],
        Generation::Gfx12 => vec![
            format(0xf400_0000, 13..19, 64, &[0, 0x7c << 57]),
            format(0xec00_0000, (14..22).chain(24..26), 96, &combinations(&[&[0, 0x7c], &[0, 1 << 52, 1 << 49]])),
            format(0xc400_0000, 14..22, 96, &combinations(&[&[1 << 55], &[0, 3 << 62, 1 << 52]])),
            format(0xd000_0000, 14..22, 96, &[1 << 22, 3 << 22 | 1, 15 << 22 | 1 << 4]),
            format(0xe400_0000, 14..22, 96, &[1 << 22, 3 << 22 | 1, 15 << 22 | 2]),
        ],
    }
}

fn since_gfx11() -> Vec<Format> {
    vec![
        format(0xd800_0000, 18..26, 64, &[0, 1 << 17]),
        format(0xc800_0000, 17..26, 96, &[0x102 << 32 | 0x101, 0xff, 0xff << 32]),
        format(0xcd00_0000, 16..21, 64, &[0x102 << 32 | 0x104 << 41 | 0x108 << 50]),
        format(0xce00_0000, 20..22, 32, &[0]),
        format(0xf800_0000, [], 64, &[0]),
    ]
}

/// Literals of 64 bits, VOPD3, the wider products with their scales, and tensors.
fn of_gfx1250() -> Vec<Format> {
    let literal = 0x1234_5678_9abc_def0 << 32 | 0xfe;
    let factors = 0x108 << 32 | 0x120 << 41 | 0x140 << 50;
    let products = [0, 3 << 59, 3 << 59 | 1 << 14].map(|selections| factors | selections);
    let scaled = products.map(|product| (0xcc00_0000 | product) << 64 | 0x102 << 32 | 0x104 << 41 | 0x100 << 50);
    let dual = [0, 4 << 48, 4 << 48 | 10 << 56].map(|x| x | 0x102 | 0x105 << 32 | 20 << 64 | 23 << 88);
    let groups = 4 << 64 | 8 << 72 | 0x7c << 56 | 1 << 22 | 1;
    vec![
        format(0x8000_0000, 23..30, 96, &[literal, literal ^ 0xfefe]),
        format(0xbe80_0000, 8..16, 96, &[literal]),
        format(0xbf00_0000, 16..23, 96, &[literal]),
        format(0, 25..31, 96, &[literal, literal ^ 0x1fc]),
        format(0x7e00_0000, 9..17, 96, &[literal]),
        format(0x7c00_0000, 17..25, 96, &[literal]),
        format(0xcc00_0000, 16..24, 64, &products),
        format(0xcc35_0000, 80..88, 128, &scaled),
        format(0xcc3a_0000, 80..88, 128, &scaled),
        format(0xcf00_0000, 12..24, 96, &combinations(&[&dual, &[0, 7 << 72, 7 << 72 | 13 << 80]])),
        format(0xd000_0000, 14..22, 96, &[groups | 0x7c7c << 80, groups | 16 << 80 | 20 << 88]),
        format(0xec00_0000, (14..22).chain(24..26), 96, &[1 << 48 | 1 << 49, 1 << 48, 0x7c | 1 << 7]),
    ]
}

fn words(bits: u128) -> Words {
    std::array::from_fn(|index| bits.checked_shr(32 * index as u32).unwrap_or(0) as u32)
}

/// Each opcode number with each of its encoding's starts, and `variations` of those that `is_known` with a few
/// fields changed at random.
pub fn samples(architecture: Architecture, variations: usize, is_known: impl Fn(Words) -> bool) -> Vec<Words> {
    let generation = architecture.generation();
    let mut random = fastrand::Rng::with_seed(architecture as u64);
    let mut recent = if generation >= Generation::Gfx11 { since_gfx11() } else { Vec::new() };
    if architecture == Architecture::Gfx1250 {
        recent.extend(of_gfx1250());
    }
    let mut samples = Vec::new();
    for format in arithmetic(generation).into_iter().chain(others(generation)).chain(recent) {
        let spread = |number: u128| (0..).zip(&format.opcode).map(|(bit, at)| (number >> bit & 1) << at).sum::<u128>();
        let kept = spread(u128::MAX) | format.fixed | 0xfc00_0000;
        for number in 0..1 << format.opcode.len() {
            let starts: Vec<_> =
                format.starts.iter().map(|start| format.fixed | spread(number) | start & !kept).collect();
            samples.extend(starts.iter().copied().map(words));
            let known: Vec<_> = starts.into_iter().filter(|&start| is_known(words(start))).collect();
            for _ in 0..variations {
                let Some(mut bits) = random.choice(&known).copied() else { break };
                for _ in 0..random.u32(1..4) {
                    bits ^= (random.u128(1..512) >> random.u32(..9).min(random.u32(..9)))
                        << random.u32(..format.length)
                        & !kept;
                }
                samples.push(words(bits));
            }
        }
    }
    samples.sort_unstable();
    samples.dedup();
    samples
}
