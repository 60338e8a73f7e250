//! An observer that holds waves, as a debugger's breakpoints do.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use device::{Device, Fault, HostServices, Launch, LaunchObserver, LiveWave, ObservedAccess, Placement, Verdict};
use device::{WaveState, WaveStatus, WorkgroupObserver, WorkgroupStart};
use harness::Build;
use isa::{Inst, Op, Register};
use settings::Settings;

const WORKGROUPS: u32 = 6;
const BLOCK: u32 = 96;

/// What the observer saw of a live wave.
#[derive(Debug)]
struct Seen {
    workgroup: u32,
    index: usize,
    status: WaveStatus,
    is_held: bool,
    /// The first active lane's `v40`, with its bits reversed.
    mark: u32,
}

struct Debugger {
    is_breakpoint: fn(&Inst) -> bool,
    instructions: Arc<AtomicU64>,
    halts: Mutex<Vec<Vec<Seen>>>,
}

struct Breakpoints {
    is_breakpoint: fn(&Inst) -> bool,
    instructions: Arc<AtomicU64>,
    /// The wave that was held last, and where, until it has gone on.
    held: Option<(usize, u64)>,
}

impl LaunchObserver for Debugger {
    fn workgroup(&self, _: WorkgroupStart) -> Box<dyn WorkgroupObserver> {
        Box::new(Breakpoints { is_breakpoint: self.is_breakpoint, instructions: self.instructions.clone(), held: None })
    }

    fn halted(&self, launch: &mut dyn device::HaltedLaunch) {
        let before = self.instructions.load(Relaxed);
        let seen = |&LiveWave { workgroup, status, is_held, ref state, .. }: &LiveWave<'_>| {
            let mark = state.read(Register::Vgpr(40), state.exec.trailing_zeros() as usize % 32).reverse_bits();
            Seen { workgroup: workgroup[0], index: state.index, status, is_held, mark }
        };
        self.halts.lock().unwrap().push(launch.waves().iter().map(seen).collect());
        std::thread::yield_now();
        assert_eq!(self.instructions.load(Relaxed), before, "a wave has run during a halt");
    }
}

impl WorkgroupObserver for Breakpoints {
    fn before(&mut self, inst: &Inst, wave: &WaveState<'_>) -> Verdict {
        match self.held.take() {
            Some(held) => assert_eq!((wave.index, wave.pc), held, "the held wave goes on first, from where it was"),
            None if (self.is_breakpoint)(inst) => {
                self.held = Some((wave.index, wave.pc));
                return Verdict::Hold;
            }
            None => {}
        }
        self.instructions.fetch_add(1, Relaxed);
        Verdict::Run
    }

    fn access(&mut self, _: &ObservedAccess<'_>, _: &WaveState<'_>) {}
    fn after(&mut self, _: &Inst, _: &WaveState<'_>) {}
    fn barrier_opens(&mut self) {}
    fn fault(&mut self, _: &Fault, _: &WaveState<'_>) {}
}

/// The kernels make no hostcalls and use no textures.
struct NoHost;

impl HostServices for NoHost {
    fn interrupt(&'static self) {}
    fn serve(&'static self, _: u64) {}

    fn requests(&self) -> Option<u64> {
        None
    }

    fn texture(&self, _: u64) -> Option<[u32; 16]> {
        None
    }
}

struct Session {
    /// The kernel's second buffer.
    results: Vec<u32>,
    instructions: u64,
    halts: Vec<Vec<Seen>>,
}

fn debug(kernel: &str, order: (&str, &str), is_breakpoint: fn(&Inst) -> bool) -> Session {
    // A back end shows its waves only if it was started with a tool on.
    let variables = [order, ("ROSEHIP_CHECK", "race")];
    let settings = Settings::from_variables(|name| Some(variables.iter().find(|it| it.0 == name)?.1.into())).unwrap();
    let (device, target) = (cpu::CpuDevice::new(&settings), "gfx1100".parse().unwrap());
    let bytes = std::fs::read(Build::new("platform/halts.hip").targets(&["gfx1100"]).code_object()).unwrap();
    let object = codeobj::Image::parse(&bytes).unwrap().code_for(&target).unwrap();
    let metadata = object.kernel(kernel).unwrap().unwrap();
    let program = device.load_program(0, target::Architecture::Gfx1100, &object).unwrap();
    let mut results = vec![0u32; (4 * WORKGROUPS * BLOCK) as usize];
    let buffers = [(); 2].map(|()| device.allocate(0, 4 * results.len() as u64, 4096, Placement::Pinned).unwrap());
    buffers.iter().for_each(|buffer| device.write(buffer.address(), bytemuck::cast_slice(&results)));

    let debugger = Debugger { is_breakpoint, instructions: Arc::default(), halts: Mutex::default() };
    let launch = Launch {
        gpu: 0,
        grid: [WORKGROUPS * BLOCK, 1, 1],
        block: [BLOCK, 1, 1],
        cluster: [1; 3],
        barriers: 0,
        lds_bytes: metadata.descriptor.lds_bytes(),
        scratch_bytes: 0,
        resident_workgroups: WORKGROUPS,
        is_cooperative: false,
        arguments: &buffers.each_ref().map(|buffer| buffer.address().to_le_bytes()).concat(),
        packet: None,
        host: &NoHost,
        cancelled: &AtomicBool::new(false),
        observer: Some(&debugger),
        counters: None,
        runners: None,
    };
    program.kernel(&metadata).run(&launch).unwrap();
    device.read(buffers[1].address(), bytemuck::cast_slice_mut(&mut results));
    Session { results, instructions: debugger.instructions.load(Relaxed), halts: debugger.halts.into_inner().unwrap() }
}

/// The second instruction of `mark`.
fn reads_mark(inst: &Inst) -> bool {
    inst.op == Op::v_bfrev_b32 && inst.src[0].place == isa::Place::Vgpr(40)
}

#[test]
fn holding_before_every_instruction_changes_nothing() {
    let mut orders = Vec::new();
    for order in [("ROSEHIP_THREADS", "1"), ("ROSEHIP_SCHEDULE", "1"), ("ROSEHIP_SCHEDULE", "2")] {
        let [free, held] = [debug("tickets", order, |_| false), debug("tickets", order, |_| true)];
        assert_eq!((free.halts.len(), held.halts.len() as u64), (0, free.instructions), "{order:?}");
        assert!(held.results == free.results, "{order:?}");
        assert!(!orders.contains(&free.results), "the tickets must show the order");
        orders.push(free.results);
    }
}

#[test]
fn each_hold_is_shown_once_with_the_waves_registers() {
    let Session { halts, mut results, .. } = debug("tickets", ("ROSEHIP_THREADS", "4"), reads_mark);
    let mut held: Vec<_> = halts.iter().flatten().filter(|wave| wave.is_held).collect();
    held.sort_by_key(|wave| (wave.workgroup, wave.index));
    let first_threads: Vec<_> = (0..WORKGROUPS * BLOCK).step_by(32).flat_map(|thread| [thread; 4]).collect();
    assert_eq!(held.iter().map(|wave| wave.mark).collect::<Vec<_>>(), first_threads);
    results.sort_unstable();
    assert!(results.into_iter().eq(0..4 * WORKGROUPS * BLOCK));
}

#[test]
fn a_halt_lists_the_live_waves_of_every_thread() {
    for order in [("ROSEHIP_THREADS", "1"), ("ROSEHIP_THREADS", "4"), ("ROSEHIP_SCHEDULE", "7")] {
        let halts = debug("gather", order, reads_mark).halts;
        let [waves] = &halts[..] else { panic!("one wave is held, once") };
        let places: Vec<_> = waves.iter().map(|wave| (wave.workgroup, wave.index)).collect();
        assert!(places.iter().copied().eq((0..WORKGROUPS).flat_map(|id| [(id, 0), (id, 1), (id, 2)])), "{waves:?}");
        let (last, others) = waves.split_last().unwrap();
        assert_eq!((last.is_held, last.status, last.mark), (true, WaveStatus::Ready, 5 * BLOCK + 64));
        assert!(others.iter().all(|wave| !wave.is_held), "{waves:?}");
        // A shuffled turn may end anywhere.
        let is_expected = |wave: &Seen| wave.status == [WaveStatus::AtBarrier, WaveStatus::Asleep][wave.index / 2];
        assert!(order.0 == "ROSEHIP_SCHEDULE" || others.iter().all(is_expected), "{waves:?}");
    }
}
