//! The parser alone, on more damaged images than there is time to start processes for.

use codeobj::{Image, Result};
use target::Target;

use crate::images;

/// Does everything with an image that the runtime would.
fn exercise(bytes: &[u8]) -> Result<()> {
    let object = Image::parse(bytes)?.code_for(&Target::default())?;
    object.kernel("answer")?;
    object.kernels()?.try_for_each(|kernel| kernel.map(drop))?;
    object.printf_formats()?;
    for symbol in object.functions().chain(object.variables()) {
        assert!(symbol.address + symbol.size <= object.image_size() as u64);
    }
    if object.image_size() < 1 << 24 {
        object.write_image(&mut vec![0; object.image_size()], 1 << 40)?;
    }
    Ok(())
}

#[test]
fn an_image_ends_where_its_file_does() {
    for (name, bytes) in images::all() {
        let followed = [&bytes[..], &[0xaa; 5000]].concat();
        assert_eq!(Image::parse(&followed).map(|image| image.size()), Ok(bytes.len()), "{name}");
    }
}

#[test]
fn every_cut_is_refused() {
    for (name, bytes) in images::all() {
        assert_eq!(exercise(&bytes), Ok(()), "{name}");
        for length in 0..bytes.len() {
            assert!(exercise(&bytes[..length]).is_err(), "{name} cut to {length} bytes");
        }
    }
}

#[test]
fn no_damage_causes_a_panic() {
    for (name, mut bytes) in images::all() {
        let mut refused = 0;
        for at in 0..bytes.len() {
            let sound = bytes[at];
            for damaged in [0, 0xff, sound ^ 1 << (at % 8)] {
                bytes[at] = damaged;
                refused += usize::from(damaged != sound && exercise(&bytes).is_err());
            }
            bytes[at] = sound;
        }
        assert!(refused > 100, "{name}");
    }
}

#[test]
fn the_closest_entry_is_chosen() {
    let bytes = images::module(22, &["gfx90a:xnack+", "gfx90a:xnack-", "gfx11-generic", "gfx1101"], &[]);
    let image = Image::parse(&bytes).unwrap();
    let chosen = |target: &str| image.code_for(&target.parse().unwrap()).map(|object| object.target().to_string()).ok();
    assert_eq!(chosen("gfx90a").unwrap(), "gfx90a:xnack-");
    assert_eq!(chosen("gfx90a:xnack+").unwrap(), "gfx90a:xnack+");
    assert_eq!(chosen("gfx1101").unwrap(), "gfx1101");
    assert_eq!(chosen("gfx1151").unwrap(), "gfx11-generic");
    assert_eq!(chosen("gfx1201"), None);
}

#[test]
fn the_gpu_table_agrees_with_the_compiler() {
    let names: Vec<_> = target::Gpu::processors().map(|gpu| gpu.name).collect();
    let bytes = images::module(22, &names, &["-nogpulib"]);
    for gpu in target::GPUS {
        let object = Image::parse(&bytes).unwrap().code_for(&Target::new(gpu)).unwrap();
        assert_eq!(object.target().processor, gpu.name);
        let flags = object.bytes()[49];
        assert_eq!((flags & 3 != 0, flags & 12 != 0), (gpu.supports_xnack(), gpu.supports_sramecc()), "{}", gpu.name);
        assert_eq!(object.kernel("answer").unwrap().unwrap().descriptor.wave_size(), gpu.wave_size());
    }
}
