//! Arrays: images in linear device memory.

use std::sync::Arc;

use abi::{hipArray5, hipChannelFormatDesc, hipMipmappedArray};
use device::{Placement, Strided};
use texel::{Image, Shape};

use super::{ArrayFormat, MAX_EXTENT, MAX_SLICES};
use crate::memory::{Allocation, Kind};
use crate::{Error, Gpu, Handle, Result, Runtime, Status, require};

/// An axis that the array lacks has size 0.
#[derive(Clone, Copy, Debug)]
pub struct ArrayDescription {
    pub size: [u64; 3],
    pub format: ArrayFormat,
    pub flags: u32,
}

pub struct Array {
    pub description: ArrayDescription,
    pub(crate) storage: Arc<Allocation>,
    pub(super) image: Image,
    /// Its address is the handle, and HIP 5's programs may read its fields.
    header: Box<hipArray5>,
}

pub struct MipmappedArray {
    pub(super) image: Image,
    pub(super) levels: Vec<Arc<Array>>,
    /// Its address is the handle, and programs may read its fields.
    header: Box<hipMipmappedArray>,
}

impl ArrayDescription {
    fn shape(&self) -> Result<Shape> {
        let [width, height, depth] = self.size;
        require(
            self.flags
                & !(abi::hipArrayLayered
                    | abi::hipArraySurfaceLoadStore
                    | abi::hipArrayCubemap
                    | abi::hipArrayTextureGather)
                == 0,
            "a flag is unknown",
        )?;
        require(width.max(height) <= MAX_EXTENT && depth <= MAX_SLICES, "the array is too large")?;
        let is_cubic = width == height && depth.is_multiple_of(6);
        let shape = match (
            self.flags & abi::hipArrayLayered != 0,
            self.flags & abi::hipArrayCubemap != 0,
            self.size.map(|size| size > 0),
        ) {
            (false, false, [true, false, false]) => Shape::Line,
            (false, false, [true, true, false]) => Shape::Plane,
            (false, false, [true, true, true]) => Shape::Volume,
            (true, false, [true, false, true]) => Shape::Lines,
            (true, false, [true, true, true]) => Shape::Planes,
            (is_layered, true, [true, true, true]) if is_cubic && (is_layered || depth == 6) => Shape::Cube,
            _ => return Err(Error::invalid("the sizes do not suit the flags")),
        };
        require(
            self.flags & abi::hipArrayTextureGather == 0 || shape == Shape::Plane,
            "only a two-dimensional array can be gathered",
        )?;
        Ok(shape)
    }
}

impl Array {
    fn new(description: ArrayDescription, image: Image, storage: Arc<Allocation>) -> Result<Arc<Self>> {
        let ArrayDescription { format, flags, .. } = description;
        let [width, height, depth] = description.size.map(|size| size as u32);
        let header = Box::new(hipArray5 {
            data: image.address,
            desc: format.to_channels()?,
            width,
            height,
            depth,
            Format: format.code,
            NumChannels: format.channels,
            flags,
            ..Default::default()
        });
        Ok(Arc::new(Self { description, storage, image: Image { levels: 1, ..image }, header }))
    }

    pub fn channels(&self) -> hipChannelFormatDesc {
        self.header.desc
    }

    pub fn row_bytes(&self) -> u64 {
        self.image.row_pitch.into()
    }

    fn handle(&self) -> Handle {
        &raw const *self.header as Handle
    }

    /// Where a box lies. Along x, both count bytes.
    pub(crate) fn rows(&self, origin: [u64; 3], extent: [u64; 3]) -> Result<Strided> {
        let row_pitch = self.row_bytes();
        let size = [row_pitch, self.image.size[1].into(), self.image.size[2].into()];
        let fits = |size: [u64; 3]| (0..3).all(|axis| origin[axis].saturating_add(extent[axis]) <= size[axis]);
        // AMD's runtime counts the layers of a line as rows, and CUDA's as slices.
        let layers_as_rows = self.image.shape == Shape::Lines && fits([size[0], size[2], 1]);
        require(fits(size) || layers_as_rows, "the copy passes the edge of the array")?;
        let whole = Strided { address: self.image.address, row_pitch, slice_pitch: self.image.slice_pitch() };
        Ok(Strided { address: whole.at(origin).unwrap_or_default(), ..whole })
    }
}

impl MipmappedArray {
    pub fn bytes(&self) -> u64 {
        self.levels[0].storage.size
    }

    pub(super) fn gpu(&self) -> &'static Gpu {
        self.levels[0].storage.gpu
    }
}

impl Runtime {
    pub fn array(&self, handle: Handle) -> Result<Arc<Array>> {
        self.images.arrays.get(handle).ok_or_else(|| Status::InvalidHandle.because("there is no such array"))
    }

    pub fn mipmapped_array(&self, handle: Handle) -> Result<Arc<MipmappedArray>> {
        let found = self.images.mipmapped_arrays.get(handle);
        found.ok_or_else(|| Status::InvalidHandle.because("there is no such mipmapped array"))
    }

    pub(crate) fn texel_bytes(&self, array: Handle) -> Result<u64> {
        let array = self.array(array).map_err(|error| error.with_status(Status::InvalidValue))?;
        Ok(array.image.format.bytes() as u64)
    }

    pub fn create_array(&self, description: &ArrayDescription) -> Result<Handle> {
        let (image, storage) = self.allocate_image(description, 1)?;
        let array = Array::new(*description, image, storage)?;
        Ok(self.images.arrays.insert(array.handle(), array))
    }

    /// No levels at all means one.
    pub fn create_mipmapped_array(&self, description: &ArrayDescription, levels: u32) -> Result<Handle> {
        let (image, storage) = self.allocate_image(description, levels.max(1))?;
        let level = |level| {
            let image = image.level(level);
            let size = std::array::from_fn(|axis| description.size[axis].min(image.size[axis].into()));
            Array::new(ArrayDescription { size, ..*description }, image, storage.clone())
        };
        let levels = (0..image.levels).map(level).collect::<Result<_>>()?;
        let ArrayDescription { format, flags, .. } = *description;
        let [width, height, depth] = description.size.map(|size| size as u32);
        let header = Box::new(hipMipmappedArray {
            data: image.address,
            desc: format.to_channels()?,
            width,
            height,
            depth,
            max_mipmap_level: image.levels - 1,
            flags,
            format: format.code,
            num_channels: format.channels,
            ..Default::default()
        });
        let array = Arc::new(MipmappedArray { image, levels, header });
        Ok(self.images.mipmapped_arrays.insert(&raw const *array.header as Handle, array))
    }

    fn allocate_image(&self, description: &ArrayDescription, levels: u32) -> Result<(Image, Arc<Allocation>)> {
        self.graphs.forbid_unsafe_call()?;
        let (format, shape) = (description.format.texel_format()?, description.shape()?);
        let size = description.size.map(|size| size.max(1) as u32);
        let longest = size[..shape.axes()].iter().fold(1, |longest, &size| size.max(longest));
        require(levels <= longest.ilog2() + 1, "the array is too small for that many levels")?;
        let row_pitch = size[0] * format.bytes() as u32;
        let image = Image {
            address: 0,
            format,
            order: texel::Order::Plain,
            shape,
            size,
            row_pitch,
            levels,
            hidden_slices: [0; 2],
        };
        let gpu = self.current_gpu();
        let storage = self.making_room(gpu, || Allocation::new(gpu, image.bytes(), Placement::Device, Kind::Device))?;
        self.observer().inspect(|observer| observer.handed_out(&storage));
        Ok((Image { address: storage.address, ..image }, Arc::new(storage)))
    }

    /// The array is the mipmapped one's, and goes with it.
    pub fn mipmap_level(&self, handle: Handle, level: u32) -> Result<Handle> {
        let array = self.mipmapped_array(handle)?.levels.get(level as usize).cloned();
        let array = array.ok_or_else(|| Error::invalid("there is no such level"))?;
        Ok(self.images.arrays.insert(array.handle(), array))
    }

    pub fn free_array(&self, handle: Handle) -> Result {
        self.graphs.forbid_unsafe_call()?;
        require(handle != 0, "the array is null")?;
        let array = self.images.arrays.remove(handle);
        let array = array.ok_or_else(|| Status::ContextIsDestroyed.because("there is no such array"))?;
        array.storage.gpu.drain();
        self.after_synchronizing(array.storage.gpu)
    }

    pub fn free_mipmapped_array(&self, handle: Handle) -> Result {
        self.graphs.forbid_unsafe_call()?;
        require(handle != 0, "the array is null")?;
        let array = self.images.mipmapped_arrays.remove(handle);
        let array = array.ok_or_else(|| Status::ContextIsDestroyed.because("there is no such mipmapped array"))?;
        for level in &array.levels {
            self.images.arrays.remove(level.handle());
        }
        array.gpu().drain();
        self.after_synchronizing(array.gpu())
    }
}
