//! The contract between translated code and its caller.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use semantics::{AccessKind, DenseProduct, Space};

/// Runs workgroups along x from `workgroup` up to `end_x`. It returns early, with `workgroup` naming the unfinished
/// one, when a wave needs something that only the caller can give.
pub type KernelFunction = unsafe extern "C" fn(*mut Context);

/// Returns zero if the launch may go on.
pub type Interpret = unsafe extern "C" fn(*mut Context, request: u32) -> u32;

/// Gives the verdict on an access to global memory by the lanes of a mask, for the instruction whose `pc` and
/// call path are the low and high halves of `place`. The last argument is a [`Question`].
/// Returns zero if the launch may go on.
pub type CheckAccess = unsafe extern "C" fn(*mut Context, base: u64, lanes: u64, place: u64, question: u32) -> u32;

/// Adds the product of the context's matrices to the sums in one slot. `product` is an encoded [`DenseProduct`].
pub type Multiply = unsafe extern "C" fn(*mut Context, product: u32, slot: u32) -> u32;

/// The offsets of loads from LDS are clamped, not checked: so many bytes on either side of its start must be readable,
/// and zero outside it.
pub const LDS_REACH: u64 = 4 << 20;

pub const RANGES: usize = 64;
/// The lengths that one comparison can check.
pub const SPANS: [u64; 2] = [64, 512];

/// Addresses that translated code may use without asking. The default holds none.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Permitted {
    pub start: u64,
    /// For each of [`SPANS`]: so many bytes fit at any distance from `start` that is less than this.
    pub limits: [u64; SPANS.len()],
}

impl From<Range<u64>> for Permitted {
    fn from(Range { start, end }: Range<u64>) -> Self {
        Self { start, limits: SPANS.map(|span| (end - start + 1).saturating_sub(span)) }
    }
}

/// The frame of a wave that never pauses.
pub const LEAST_FRAME_BYTES: u32 = 64;

pub const STASH_ROWS: usize = 40;
pub const STASH_ROW_BYTES: u32 = 4 * 64;

pub const SUM_SLOTS: usize = 4;

/// Factors lie word after word, and sums row after row.
#[repr(C, align(64))]
pub struct Matrices {
    pub a: [u32; 256],
    pub b: [u32; 256],
    pub workspace: [u32; DenseProduct::WORKSPACE],
    pub sums: [[u32; 1024]; SUM_SLOTS],
}

impl Default for Matrices {
    fn default() -> Self {
        Self { a: [0; _], b: [0; _], workspace: [0; _], sums: [[0; _]; _] }
    }
}

#[repr(C, align(64))]
pub struct Context {
    /// Where vectors are taken apart into lanes.
    pub stash: std::mem::MaybeUninit<[[u32; 64]; STASH_ROWS]>,
    /// Where inactive lanes load from.
    pub nowhere: [u32; 16],
    pub arguments: u64,
    pub dispatch_packet: u64,
    pub queue: u64,
    pub image_base: u64,
    pub lds: u64,
    /// The scratch of each wave in turn.
    pub scratch: u64,
    /// The frame of each wave in turn, aligned to 64 bytes. A frame starts with the wave's [`state`].
    pub frames: u64,
    pub interpret: Interpret,
    pub check: CheckAccess,
    pub multiply: Multiply,
    pub matrices: *mut Matrices,
    /// The table that code with probes adds to. No other thread uses it.
    pub counts: *mut u64,
    pub lds_bytes: u32,
    pub frame_bytes: u32,
    pub workgroup: [u32; 3],
    pub end_x: u32,
    /// [`state::NEW`] to begin a workgroup, or [`state::READY`] to resume one.
    pub resume: u32,
    /// What is left of the wave's [`turns::TURN`]. Loops count it down, and yield at zero.
    pub budget: u32,
    /// Counts down each time that a workgroup's waves start another round. At zero the call returns.
    pub rounds: u32,
    /// The addresses of the registers that a [`InterpreterRequest`] works on.
    pub sgprs: u64,
    pub vgprs: u64,
    /// The rest of its input. `pc` counts from the base of the image.
    pub pc: u64,
    pub scc: u32,
    pub mode: u32,
    pub indexing: u32,
    /// An index into [`ir::LiftedKernel::call_paths`].
    pub call_path: u32,
    pub wave: u32,
    /// Once either of these is set, the launch is over.
    pub stop_flags: [*const AtomicBool; 2],
    /// For the caller's own use.
    pub owner: *mut (),
    /// Only [`CheckAccess`] changes these.
    pub permitted: [Permitted; RANGES],
}

/// The first dword of a wave's frame: one of these, and where to resume in the bits above them.
pub mod state {
    use turns::WaveStatus;

    pub const READY: u32 = WaveStatus::Ready as u32;
    pub const AT_BARRIER: u32 = WaveStatus::AtBarrier as u32;
    /// The frame's second dword says how many other waves take part.
    pub const AT_GRID_BARRIER: u32 = WaveStatus::AtGridBarrier as u32;
    pub const ENDED: u32 = WaveStatus::Ended as u32;
    pub const ASLEEP: u32 = WaveStatus::Asleep as u32;
    pub const AT_CUT: u32 = WaveStatus::AtCut as u32;
    pub const NEW: u32 = 64;
    /// Translated code passes the wave over, and returns at the end of the round.
    pub const ELSEWHERE: u32 = 128;
    pub const BITS: u32 = 8;
    pub const MASK: u32 = (1 << BITS) - 1;
}

/// What translated code asks of the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterpreterRequest {
    /// Run the instruction at `pc`.
    Step,
    /// Take the wave over from `pc` on, and finish its turn. It uses this many vector registers.
    Deoptimise { vgprs: u16 },
    /// The inverse: put the wave's registers where they can be read.
    OsrEntry { vgprs: u16 },
    /// Take the wave over from its start. If `finishes`, it never pauses and must have ended on return.
    Start { finishes: bool },
    /// `v0` and `v1` are the address, `v2` the bytes in range and `v3` on the data. The result goes to `v0` on.
    /// An atomic is that of the instruction at `pc`.
    Access { kind: AccessKind, space: Space, bytes: u8 },
}

const KINDS: [AccessKind; 3] = [AccessKind::Load, AccessKind::Store, AccessKind::Atomic];
const SPACES: [Space; 4] = [Space::Global, Space::Flat, Space::Lds, Space::Scratch];

impl InterpreterRequest {
    pub fn encode(self) -> u32 {
        match self {
            Self::Step => 0,
            Self::Deoptimise { vgprs } => 1 | u32::from(vgprs) << 8,
            Self::OsrEntry { vgprs } => 3 | u32::from(vgprs) << 8,
            Self::Start { finishes } => 2 | u32::from(finishes) << 8,
            Self::Access { kind, space, bytes } => u32::from_le_bytes([4, kind as u8, space as u8, bytes]),
        }
    }

    pub fn decode(bits: u32) -> Self {
        match bits.to_le_bytes() {
            [0, ..] => Self::Step,
            [1, ..] => Self::Deoptimise { vgprs: (bits >> 8) as u16 },
            [2, finishes, ..] => Self::Start { finishes: finishes != 0 },
            [3, ..] => Self::OsrEntry { vgprs: (bits >> 8) as u16 },
            [_, kind, space, bytes] => {
                Self::Access { kind: KINDS[usize::from(kind)], space: SPACES[usize::from(space)], bytes }
            }
        }
    }
}

/// What [`CheckAccess`] is asked. A lane's address is `base + index * scale`, and the stash starts with the indices.
#[derive(Clone, Copy)]
pub struct Question {
    pub kind: AccessKind,
    /// For each lane.
    pub bytes: u8,
    /// Which of [`Context::permitted`] is to hold such accesses from now on.
    pub range: u8,
    /// Zero if there are no indices.
    pub scale: u8,
    /// Otherwise they have 32 bits, and are signed.
    pub has_wide_indices: bool,
}

impl Question {
    pub fn encode(self) -> u32 {
        u32::from_le_bytes([
            self.bytes,
            self.range,
            self.scale,
            (self.kind as u8) << 1 | u8::from(self.has_wide_indices),
        ])
    }

    pub fn decode(bits: u32) -> Self {
        let [bytes, range, scale, flags] = bits.to_le_bytes();
        Self { kind: KINDS[usize::from(flags >> 1)], bytes, range, scale, has_wide_indices: flags & 1 != 0 }
    }
}

/// The scratch of one lane, as it is laid out.
pub fn scratch_stride(scratch_bytes: u32) -> u32 {
    scratch_bytes.next_multiple_of(16)
}
