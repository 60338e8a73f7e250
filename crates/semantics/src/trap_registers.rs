//! What a wave of gfx12 keeps in `ttmp0` to `ttmp15`. Kernels cannot write these, and read only the four that the
//! hardware sets up. No trap handler runs here, so the others hold state that the hardware keeps elsewhere.

use isa::sgpr::TTMP;

/// The workgroup's place in its cluster and the cluster's sizes less one, four bits each, and then their product less one.
pub const CLUSTER: u8 = TTMP + 6;
/// The place in the grid of the cluster, or else of the workgroup.
pub const ID_YZ: u8 = TTMP + 7;
pub const ID_X: u8 = TTMP + 9;
/// From bit [`WAVE_INDEX_SHIFT`] on.
pub const WAVE_INDEX: u8 = TTMP + 8;
pub const WAVE_INDEX_SHIFT: u32 = 25;

/// A pair with the address of the workgroup's [barrier memory](target::BARRIER_BYTES).
pub const BARRIER_MEMORY: u8 = TTMP;
/// The workgroup's waves in the low half, and its named barriers in the high one.
pub const BARRIER_COUNTS: u8 = TTMP + 2;
/// The named barrier that the wave has joined, or zero.
pub const JOINED: u8 = TTMP + 3;
/// The phases in which the wave last saw that barrier, and the cluster's.
pub const NAMED_PHASE: u8 = TTMP + 4;
pub const CLUSTER_PHASE: u8 = TTMP + 5;
/// How often the wave has asked whether it is the first at the workgroup's barrier.
pub const TIMES_ASKED: u8 = TTMP + 14;

/// A tensor instruction's progress, which is all zeros between two: the bytes that it has moved, those of them in the
/// current row, and that row's four coordinates in two registers.
pub const TENSOR_BYTES: u8 = TTMP + 10;
pub const TENSOR_PROGRESS: [u8; 4] = [TENSOR_BYTES, TTMP + 11, TTMP + 12, TTMP + 13];
