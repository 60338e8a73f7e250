//! Small files that ask for much are refused, in little memory.

use codeobj::limits;
use harness::Run;

use crate::images::{self, write};

const ID: &str = "hipv4-amdgcn-amd-amdhsa--gfx1100";

#[track_caller]
fn is_refused(bytes: &[u8], cause: &str) {
    let folder = tempfile::tempdir().unwrap();
    let inspect = Run::new("sh").arg("-c").arg("ulimit -v 262144; exec \"$ROSEHIP_LAUNCHER\" inspect \"$0\"");
    inspect.arg(write(folder.path(), "greedy", bytes)).finish().exits(1).complains(cause);
}

fn with(mut bytes: Vec<u8>, at: usize, field: &[u8]) -> Vec<u8> {
    bytes[at..][..field.len()].copy_from_slice(field);
    bytes
}

/// A zstd bundle whose one entry is `start` and then so many zeros.
fn bomb(start: &[u8], zeros: u64) -> Vec<u8> {
    const BLOCK: u32 = 128 << 10;
    let block = |size: u32, kind: u32| (size << 3 | kind << 1).to_le_bytes()[..3].to_vec();
    let (raw, run_of_zeros, last) = (0, [block(BLOCK, 1), vec![0]].concat(), [1, 0, 0]);
    let text = [&images::bundle_header(ID, start.len() + zeros as usize), start].concat();
    let frame = [
        &b"\x28\xb5\x2f\xfd\x00\x58"[..],
        &block(text.len() as u32, raw),
        &text,
        &run_of_zeros.repeat((zeros / u64::from(BLOCK)) as usize),
        &last,
    ]
    .concat();
    let sizes = [32 + frame.len() as u64, text.len() as u64 + zeros, 0].map(u64::to_le_bytes);
    [b"CCOB\x03\0\x01\0", sizes.as_flattened(), &frame].concat()
}

#[test]
fn bundles_that_inflate_too_far() {
    let object = images::bare(&[]);
    is_refused(&bomb(&object, limits::INFLATED_BYTES), "a bundle's inflated size is");
    is_refused(&bomb(&object, limits::INFLATED_OBJECT_BYTES), "a code object's inflated size is");
    is_refused(&bomb(&[], 1 << 30), "not an AMD GPU code object");
    is_refused(&bomb(&object, 1 << 30), "out of memory");
    is_refused(&images::compressed_by_zlib(&images::old_bundle(&object)), "names no processor");
}

#[test]
fn tables_that_are_too_long() {
    let entries = (limits::BUNDLE_ENTRIES + 1).to_le_bytes();
    is_refused(&with(images::bundle(), 24, &entries), "number of entries is 4097, over the limit of 4096");
    is_refused(&with_sections_repeated(limits::SECTIONS as usize), "number of sections");
}

#[test]
fn a_stack_that_no_gpu_has() {
    const SCRATCH_FIELD: usize = 4;
    let object = images::bare(&[]);
    // The first segment has the descriptors, at addresses that equal their offsets in the file.
    let kernel = codeobj::CodeObject::parse(&object).unwrap().kernels().unwrap().next().unwrap().unwrap();
    let field = kernel.descriptor_address as usize + SCRATCH_FIELD;
    is_refused(&with(object, field, &u32::MAX.to_le_bytes()), "a kernel's stack is 4294967295, over the limit");
}

#[test]
fn sections_that_would_be_read_again_and_again() {
    is_refused(&with_sections_repeated(200), "its sections overlap");
}

/// The table of sections ends the file, and the notes are the second section.
fn with_sections_repeated(times: usize) -> Vec<u8> {
    const HEADER_BYTES: usize = 64;
    let object = images::bare(&[]);
    let table = usize::from_le_bytes(object[40..48].try_into().unwrap());
    let notes = object[table + HEADER_BYTES..][..HEADER_BYTES].repeat(times);
    let count = (object.len() - table) / HEADER_BYTES + times;
    with([object, notes].concat(), 60, &(count as u16).to_le_bytes())
}

#[test]
fn metadata_may_nest_without_end() {
    const DEPTH: usize = 10_000_000;
    let mut object = images::bare(&[]);
    let metadata = [&b"\x81\xa1x"[..], &[0x91].repeat(DEPTH), &[0]].concat();
    let header = [7, metadata.len() as u32, 32].map(u32::to_le_bytes);
    let note = [header.as_flattened(), b"AMDGPU\0\0", &metadata].concat();
    let notes_header = usize::from_le_bytes(object[40..48].try_into().unwrap()) + 64;
    let place = [object.len(), note.len()].map(usize::to_le_bytes);
    object = with([object, note].concat(), notes_header + 24, place.as_flattened());
    assert_eq!(codeobj::CodeObject::parse(object).unwrap().kernels().map(|kernels| kernels.count()), Ok(0));
}
