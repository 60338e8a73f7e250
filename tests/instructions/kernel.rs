//! Wraps cases in a kernel, which takes their locations from a buffer and puts them back there.
//!
//! A case finds its lane's record of memory at `v100`, as an offset from `s[80:81]`, in LDS or in the raw buffer
//! `s[84:87]`, and at the address `v[102:103]`. In scratch, the record is at 0.

use std::collections::BTreeMap;

use target::{Architecture, Generation, WaveSize};

use crate::case::{Case, Location, POISON, State, Target};

/// The dwords of a location in the buffer, and of all lanes' records.
const SLOT: usize = 64;
const RECORDS: usize = 4 * SLOT;

pub struct Kernel<'a> {
    target: Target,
    /// Each case, and where in the buffer the first lane's dword of each of its locations is.
    pub cases: Vec<(&'a Case, BTreeMap<Location, usize>)>,
    pub dwords: usize,
}

fn stride(location: Location) -> usize {
    if matches!(location, Location::Memory(_)) { 4 } else { 1 }
}

impl<'a> Kernel<'a> {
    pub fn new(target: Target, cases: &[&'a Case]) -> Self {
        let mut dwords = 0_usize;
        let mut lay_out = |case: &'a Case| {
            let (mut slots, locations) = (BTreeMap::new(), case.locations());
            if locations.iter().any(|location| matches!(location, Location::Memory(_))) {
                dwords = dwords.next_multiple_of(RECORDS) + RECORDS;
                slots.extend((0..4).map(|dword| (Location::Memory(dword), dwords - RECORDS + dword)));
            }
            for location in locations {
                slots.entry(location).or_insert_with(|| {
                    dwords += SLOT;
                    dwords - SLOT
                });
            }
            (case, slots)
        };
        Self { target, cases: cases.iter().map(|case| lay_out(case)).collect(), dwords }
    }

    pub fn rows(&self) -> usize {
        self.cases.iter().map(|(case, _)| case.rows.len()).max().unwrap()
    }

    /// The buffer for one launch. Cases with fewer rows repeat theirs.
    pub fn buffer(&self, row: usize) -> Vec<u32> {
        let mut buffer = vec![POISON; self.dwords];
        for (case, slots) in &self.cases {
            for (&location, lanes) in &case.rows[row % case.rows.len()].start {
                buffer[slots[&location]..]
                    .iter_mut()
                    .step_by(stride(location))
                    .zip(lanes)
                    .for_each(|(to, from)| *to = *from);
            }
        }
        buffer
    }

    pub fn state(slots: &BTreeMap<Location, usize>, buffer: &[u32]) -> State {
        let lanes = |location, first: usize| std::array::from_fn(|lane| buffer[first + lane * stride(location)]);
        slots.iter().map(|(&location, &first)| (location, lanes(location, first))).collect()
    }

    fn generation(&self) -> Generation {
        self.target.architecture.generation()
    }

    /// The mask registers and the suffix of the instructions for them.
    fn masks(&self) -> [&'static str; 4] {
        match self.target.wave {
            WaveSize::Wave32 => ["vcc_lo", "exec_lo", "s90", "b32"],
            WaveSize::Wave64 => ["vcc", "exec", "s[90:91]", "b64"],
        }
    }

    /// Written with the mnemonics of gfx9, which the assembler takes for later targets too.
    pub fn assembly(&self, name: &str) -> String {
        let (size, settings) = match self.target.architecture {
            Architecture::Gfx1250 => (4 * RECORDS / 128, 0),
            _ => (4 * RECORDS, if self.generation() == Generation::Gfx9 { 0x2_0000 } else { 0x3001_6000 }),
        };
        let start = format!(
            "s_load_dwordx2 s[82:83], s[0:1], 0\ns_waitcnt 0\nv_lshlrev_b32 v100, 4, v0\nv_lshlrev_b32 v101, 2, v0\n\
             s_mov_b32 s86, {size}\ns_mov_b32 s87, {settings}\ns_mov_b32 s92, 0\n"
        );
        let body: String = self.cases.iter().map(|(case, slots)| self.case(case, slots)).collect();
        let text = format!(
            ".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:\n{start}{body}s_endpgm\n{}",
            self.descriptor(name)
        );
        if self.target.architecture == Architecture::Gfx1250 {
            text.replace("s_waitcnt 0", "s_wait_idle")
        } else {
            text
        }
    }

    fn case(&self, case: &Case, slots: &BTreeMap<Location, usize>) -> String {
        let [_, exec, saved, suffix] = self.masks();
        let mut lines = vec![format!("; {}", case.origin)];
        let is_register = |location: &Location| !matches!(location, Location::Memory(_));
        let records = slots.get(&Location::Memory(0)).map(|first| self.records(case, 4 * first));
        lines.extend(records.iter().map(|[before, _]| before.clone()));
        for (&location, first) in slots.iter().filter(|(location, _)| is_register(location)) {
            lines.push(format!(
                "v_or_b32 v104, {}, v101\nglobal_load_dword v105, v104, s[82:83]\ns_waitcnt 0",
                4 * first
            ));
            lines.push(self.moves(location)[0].clone());
        }
        let has_exec = slots.contains_key(&Location::Exec);
        lines.extend(has_exec.then(|| format!("s_mov_{suffix} {exec}, {saved}")));
        lines.push(format!("{}\ns_waitcnt 0", case.code));
        lines.extend(has_exec.then(|| format!("s_mov_{suffix} {saved}, {exec}\ns_mov_{suffix} {exec}, -1")));
        for location in case.checked().into_iter().filter(is_register) {
            lines.push(self.moves(location)[1].clone());
            lines.push(format!(
                "v_or_b32 v104, {}, v101\nglobal_store_dword v104, v105, s[82:83]",
                4 * slots[&location]
            ));
        }
        lines.extend(records.map(|[_, after]| after));
        if case.code.contains("s_setreg") || case.code.contains("_mode ") {
            let flags = if self.generation() == Generation::Gfx12 { 0 } else { 0x300 };
            lines.push(format!("s_setreg_imm32_b32 hwreg(1, 0, 24), {}", flags | 0xf0));
        }
        lines.join("\n") + "\n"
    }

    /// From `v105` to a location, and back.
    fn moves(&self, location: Location) -> [String; 2] {
        let [vcc, _, saved, _] = self.masks();
        let mask = |name| [format!("v_cmp_eq_u32 {name}, 1, v105"), format!("v_cndmask_b32_e64 v105, 0, 1, {name}")];
        match location {
            Location::Vgpr(n) => [format!("v_mov_b32 v{n}, v105"), format!("v_mov_b32 v105, v{n}")],
            Location::Agpr(n) => [format!("v_accvgpr_write_b32 a{n}, v105"), format!("v_accvgpr_read_b32 v105, a{n}")],
            Location::Sgpr(n) => [format!("v_readfirstlane_b32 s{n}, v105"), format!("v_mov_b32 v105, s{n}")],
            Location::Vcc => mask(vcc),
            Location::Exec => mask(saved),
            Location::Scc => {
                ["v_readfirstlane_b32 s88, v105\ns_cmp_eq_u32 s88, 1", "s_cselect_b32 s88, 1, 0\nv_mov_b32 v105, s88"]
                    .map(String::from)
            }
            Location::Memory(_) => unreachable!("records move as a whole"),
        }
    }

    /// What goes before and after a case with memory. For LDS and scratch, the records are copied there and back.
    fn records(&self, case: &Case, offset: usize) -> [String; 2] {
        let (vcc, add) =
            (self.masks()[0], if self.generation() == Generation::Gfx9 { "v_addc_co_u32" } else { "v_add_co_ci_u32" });
        let addresses = format!(
            "s_add_u32 s80, s82, {offset}\ns_addc_u32 s81, s83, 0\ns_mov_b64 s[84:85], s[80:81]\n\
             v_add_co_u32 v102, {vcc}, s80, v100\nv_mov_b32 v103, s81\n{add} v103, {vcc}, 0, v103, {vcc}"
        );
        let [put, get] = match case.op.name().split('_').next() {
            Some("ds") => ["ds_write_b128 v100, v[108:111]", "ds_read_b128 v[108:111], v100"],
            Some("scratch") => {
                ["scratch_store_dwordx4 off, v[108:111], s92", "scratch_load_dwordx4 v[108:111], off, s92"]
            }
            _ => return [addresses, String::new()],
        };
        [
            format!("{addresses}\nglobal_load_dwordx4 v[108:111], v100, s[80:81]\ns_waitcnt 0\n{put}"),
            format!("{get}\ns_waitcnt 0\nglobal_store_dwordx4 v100, v[108:111], s[80:81]"),
        ]
    }

    fn descriptor(&self, name: &str) -> String {
        let own = match self.target.architecture {
            Architecture::Gfx90a | Architecture::Gfx942 | Architecture::Gfx950 => ".amdhsa_accum_offset 112".into(),
            Architecture::Gfx1250 => ".amdhsa_named_barrier_count 1".into(),
            _ if self.generation() == Generation::Gfx9 => String::new(),
            _ => format!(".amdhsa_wavefront_size32 {}", u8::from(self.target.wave == WaveSize::Wave32)),
        };
        let vgprs = if self.target.architecture.has_register_banks() { 1024 } else { 192 };
        format!(
            ".rodata\n.p2align 6\n.amdhsa_kernel {name}\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 8\n\
             .amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 96\n.amdhsa_float_denorm_mode_32 3\n\
             .amdhsa_group_segment_fixed_size 2048\n.amdhsa_private_segment_fixed_size 16\n{own}\n.end_amdhsa_kernel\n"
        )
    }

    pub fn metadata(&self, name: &str) -> String {
        format!(
            "  - {{ .name: {name}, .symbol: {name}.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, \
             .group_segment_fixed_size: 2048, .private_segment_fixed_size: 16, .wavefront_size: {}, .sgpr_count: 96, \
             .vgpr_count: 192, .max_flat_workgroup_size: 64, \
             .args: [{{ .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }}] }}\n",
            self.target.wave.lanes()
        )
    }
}
