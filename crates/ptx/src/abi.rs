//! What a translated kernel expects of whoever launches it. Its parameters are its arguments and, if it reads that, a [`Header`].

/// Of every translated kernel.
pub const ENTRY: &std::ffi::CStr = c"kernel";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Header {
    pub dispatch_packet: [u32; 16],
    /// A grid that is too large for one launch is run in parts.
    pub first_workgroup: [u32; 3],
    /// Names the launch in a [`FaultRecord`].
    pub serial: u32,
    pub image_base: u64,
    /// In device memory: [`QUEUE_BYTES`] that stand for the queue, then the grid barrier's two counters.
    pub queue: u64,
    pub fault_record: u64,
    /// The word in which waves list their requests to the host.
    pub requests: u64,
    pub mailbox: u64,
    /// Without [`LDS_PADDING`].
    pub lds_bytes: u32,
    pub padding: u32,
}

/// That of a dispatch packet, which the card's copy of a [`Header`] has.
pub const HEADER_ALIGNMENT: usize = 64;

// SAFETY: its fields are integers that fill it without a gap.
unsafe impl bytemuck::NoUninit for Header {}

/// Zeros after LDS, to which loads from beyond it are sent.
pub const LDS_PADDING: u32 = 16;

pub const QUEUE_BYTES: u64 = 256;

/// A kernel that fails writes this and ends the thread. A trap would cost the process its use of the card.
#[repr(C, align(16))]
pub struct FaultRecord<Word> {
    pub workgroup: [Word; 4],
    /// Written last: the launch's serial, and the fault's number counted from 1.
    pub serial: Word,
    pub fault: Word,
}

/// Atomics of the host and of a card are not atomic together. So it is a wave that takes the list of requests, and it
/// leaves the list's head in the next slot, which the host clears.
#[repr(C)]
pub struct Mailbox<Word> {
    pub slots: [Word; MAILBOX_SLOTS],
    pub posted: Word,
}

/// More than any card has resident waves.
pub const MAILBOX_SLOTS: usize = 1 << 14;

/// With room for a load that is widened past the last argument.
pub(crate) const fn parameter_bytes(argument_bytes: usize) -> usize {
    (argument_bytes + 4).next_multiple_of(8)
}
