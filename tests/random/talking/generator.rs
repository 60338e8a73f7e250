//! Writes a kernel from a seed, in the words of `words.h`.

use fastrand::Rng;

use super::writer::{Crew, Waits, Writer};

const BLOCKS: &[[u32; 3]] = &[
    [1, 1, 1],
    [20, 1, 1],
    [32, 1, 1],
    [64, 1, 1],
    [65, 1, 1],
    [100, 1, 1],
    [128, 1, 1],
    [256, 1, 1],
    [8, 8, 1],
    [16, 12, 1],
    [32, 4, 1],
    [64, 2, 1],
    [64, 4, 1],
    [128, 2, 1],
    [33, 5, 1],
    [1, 70, 1],
    [4, 4, 4],
    [7, 5, 3],
    [64, 1, 3],
    [32, 2, 2],
];
const SMALL_GRIDS: &[[u32; 3]] = &[[1, 1, 1], [2, 1, 1], [3, 1, 1], [2, 2, 1], [1, 1, 3]];
const LARGE_GRIDS: &[[u32; 3]] = &[[24, 1, 1], [40, 1, 1], [5, 3, 1], [16, 2, 1], [1, 6, 1], [4, 2, 3]];

pub fn kernel(seed: u32, lanes: u32) -> String {
    let mut random = Rng::with_seed(seed.into());
    let waits = random.choice([Waits::Never, Waits::ForEarlier, Waits::ForAnyone]).unwrap();
    // On a CPU, each wave that waits for a later one spins for a whole turn.
    let grids = if waits == Waits::ForAnyone { SMALL_GRIDS } else { LARGE_GRIDS };
    let (block, grid) = (*random.choice(BLOCKS).unwrap(), *random.choice(grids).unwrap());
    let [threads, groups]: [u32; 2] = [block, grid].map(|sizes| sizes.iter().product());
    // A compiler that knows a workgroup to be one wave drops its barriers.
    let bound = if random.bool() { threads } else { 1024 };
    let may_use_barriers = random.u8(..3) < if waits == Waits::Never { 1 } else { 2 };
    let crew = Crew { groups, limit: threads, stride: 1, lanes, has_every_group: true, waits, may_use_barriers };

    let mut writer = Writer::new(random, crew);
    writer.body();
    let (body, [lds, data, zeros]) = (&writer.text, writer.sizes());
    let clearing = match writer.lds_counters {
        0 => String::new(),
        count => format!("STEP for (u32 i = t.id; i < {count}; i += {threads}) ((u32*)t.lds)[i] = 0;\nBARRIER;\n"),
    };
    let [block, grid] = [block, grid].map(|[x, y, z]| format!("{{{x}, {y}, {z}}}"));
    format!(
        "BEGIN(kernel{seed}, {bound}, {block}, {grid}, {lds}, {data}, {zeros})\n\
         STEP t.v = (t.group * 1031 + t.id + {seed}) * 0x9e3779b1;\n{clearing}{body}END\n\n"
    )
}

impl Writer {
    fn body(&mut self) {
        let takes_uniform = self.one_in(3);
        if takes_uniform {
            self.take_uniform();
        }
        for _ in 0..self.random.u8(1..4) {
            match self.random.u8(..10) {
                0 => self.leave(),
                1 => self.narrow(),
                _ => {}
            }
            self.pattern();
        }
        if takes_uniform {
            // An assembler that takes the cell for constant sinks the load to here.
            let condition = self.condition();
            self.step(format!("for (u32 i = {condition} ? 1 + t.v % 2 : 0; i; i--) t.v = mix(t.v, t.early);"));
        }
        if self.one_in(5) {
            let condition = self.condition();
            self.step(format!("if ({condition}) LEAVE;"));
            if self.one_in(2) { self.count() } else { self.swap_in_loop() }
        }
    }

    fn pattern(&mut self) {
        let Crew { waits, has_every_group, .. } = self.crew;
        match self.random.u8(..20) {
            0..2 => self.last_wave_sums(),
            2..7 if waits == Waits::Never => self.last_wave_sums(),
            2..4 if has_every_group || waits == Waits::ForAnyone => self.chain(),
            4..6 if has_every_group => self.look_back(),
            6 => self.lock(),
            7 => self.count(),
            8..10 => self.swap_in_loop(),
            10 => self.shuffle(),
            11 => self.dawdle(),
            _ => self.share_cells(),
        }
    }

    /// Makes the crew smaller, and gives the condition for staying in it.
    fn shrink(&mut self) -> String {
        let Crew { groups, limit, stride, lanes, .. } = self.crew;
        match self.random.u8(..4) {
            0 => {
                self.crew.groups = self.random.u32(groups.div_ceil(2)..=groups);
                format!("t.group < {}", self.crew.groups)
            }
            1 => {
                self.crew.stride = stride.max(self.pick(&[2, 4, lanes]));
                format!("t.id % {} == 0", self.crew.stride)
            }
            _ => {
                let any = self.random.u32(1..=limit);
                self.crew.limit = limit.min(self.pick(&[lanes, any, any]));
                format!("t.id < {}", self.crew.limit)
            }
        }
    }

    /// Barriers may still follow: the hardware does not wait for threads that have left.
    fn leave(&mut self) {
        let stays = self.shrink();
        self.step(format!("if (!({stays})) LEAVE;"));
    }

    /// Only some take part in a pattern, and the others pass it by.
    fn narrow(&mut self) {
        let crew = self.crew;
        let takes_part = if self.one_in(4) {
            self.crew.has_every_group = false;
            "t.group % 3 != 1".into()
        } else {
            self.crew.may_use_barriers = false;
            self.shrink()
        };
        self.line(format!("ONLY({takes_part}) {{"));
        self.pattern();
        self.line("}");
        self.crew = crew;
    }
}
