//! The array type, which is a view of a shared storage.

use super::context::Gpu;
use super::deferred::Deferred;
use super::job::Report;
use super::listing::DeviceInfo;
use super::output_buffer::OutputBuffer;
use super::reader::{Compute, Origin, Reader, Widen};
use super::resident::Resident;
use super::settings::Timing;
use super::storage::Storage;
use crate::error::{Error, Result};
use crate::host::{Source, UnreadArray, Values};
use crate::plan::tuning::SMALL_VIEW_SHARE;
use crate::shape::{DType, Layout};
use std::fmt;
use std::sync::Arc;

/// An N-dimensional array on a device. It never changes; clones and views share its memory, which is freed with the
/// last of them.
#[derive(Clone)]
pub struct Array {
    storage: Arc<Storage>,
    pub(crate) layout: Layout,
    /// Whether the element type was stated, by a file, a program or a cast. Otherwise it follows from the values, if
    /// there are any.
    pub(crate) is_declared: bool,
}

impl Array {
    /// Returns the length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// Returns the type of the elements.
    pub fn dtype(&self) -> DType {
        self.storage.dtype
    }

    /// Returns the device that holds the array.
    pub fn gpu(&self) -> Gpu {
        Gpu::on(self.storage.device.clone())
    }

    /// Makes an array that is read from its source at its first use.
    pub(crate) fn lazy(gpu: &Gpu, unread: UnreadArray) -> Self {
        let UnreadArray { dtype, layout, source, masked, declared, in_file } = unread;
        let mut storage = Storage::new(gpu, dtype, layout.extent(), masked, Origin::Source(source));
        storage.may_be_folded = gpu.tuning().folds_everything || in_file && !gpu.settings.is_named;
        Self { storage: Arc::new(storage), layout, is_declared: declared }
    }

    /// Makes an array whose cells are all missing, and take no memory.
    pub(super) fn missing(gpu: &Gpu, dtype: DType, shape: &[usize]) -> Result<Self> {
        let cell = Self::lazy(gpu, Values { missing: vec![true], ..Values::zeroed(dtype, 1) }.into_unread(&[]));
        Ok(cell.viewed(cell.layout.broadcast(shape)?))
    }

    fn packed(gpu: &Gpu, dtype: DType, shape: &[usize], masked: bool, origin: Origin) -> Self {
        let layout = Layout::packed(shape);
        Self { storage: Arc::new(Storage::new(gpu, dtype, layout.len(), masked, origin)), layout, is_declared: false }
    }

    /// Makes a packed array whose portions are computed whenever they are needed.
    pub(crate) fn computed(gpu: &Gpu, dtype: DType, shape: &[usize], masked: bool, compute: Arc<Compute>) -> Self {
        Self::packed(gpu, dtype, shape, masked, Origin::Computed(compute))
    }

    /// Makes a packed array whose work is still to be done.
    pub(super) fn deferring(gpu: &Gpu, shape: &[usize], deferred: Deferred) -> Self {
        Self { storage: Storage::deferring(gpu, deferred), layout: Layout::packed(shape), is_declared: false }
    }

    pub(super) fn deferred(&self) -> Option<Deferred> {
        self.storage.deferred()
    }

    /// Makes the same view of a storage in another type, whose runs `widen` makes whenever they are needed.
    pub(super) fn widened(&self, gpu: &Gpu, dtype: DType, widen: Arc<Widen>) -> Self {
        Self::packed(gpu, dtype, &[self.storage.len], self.is_masked(), Origin::Widened(widen))
            .viewed(self.layout.clone())
    }

    pub(super) fn resident(gpu: &Gpu, dtype: DType, shape: &[usize], resident: Resident) -> Self {
        let masked = resident.pieces.iter().any(|piece| piece.mask != 0);
        Self::packed(gpu, dtype, shape, masked, Origin::Resident(Arc::new(resident)))
    }

    /// Makes a packed array from an output buffer that a finished job has written.
    pub(crate) fn written(gpu: &Gpu, mut output: OutputBuffer, shape: &[usize], report: Report) -> Self {
        output.resident.pieces.iter_mut().filter(|_| !report.nulls).for_each(|piece| piece.mask = 0);
        Self::resident(gpu, output.dtype, shape, output.resident)
    }

    /// Returns another view of the same storage. The layout must stay inside the storage.
    pub(crate) fn viewed(&self, layout: Layout) -> Self {
        Self { storage: self.storage.clone(), layout, is_declared: self.is_declared }
    }

    pub(crate) fn len(&self) -> usize {
        self.layout.len()
    }

    /// Returns whether any cell may be missing.
    pub(crate) fn is_masked(&self) -> bool {
        self.storage.masked
    }

    /// Returns the same array, marked as having a type that was stated.
    pub(crate) fn declared(self) -> Self {
        Self { is_declared: true, ..self }
    }

    /// Returns whether the elements are computed when they are read, which can fail for some of them.
    pub(crate) fn is_computed(&self) -> bool {
        matches!(self.storage.origin(), Origin::Computed(_) | Origin::Widened(_))
    }

    /// Returns the array's whole storage as one axis.
    pub(crate) fn whole_storage(&self) -> Self {
        self.viewed(Layout::packed(&[self.storage.len]))
    }

    /// Returns the bytes of device memory that the storage holds or has reserved.
    pub(crate) fn resident_bytes(&self) -> usize {
        self.storage.resident_bytes()
    }

    pub(crate) fn check_device(&self, gpu: &Gpu) -> Result<()> {
        self.storage.device.check_alive()?;
        if !Arc::ptr_eq(&self.storage.device, &gpu.device) {
            let (own, other) = (&self.storage.device.info, gpu.info());
            // Each backend numbers its own devices.
            let name = |info: &DeviceInfo| match own.backend == other.backend {
                true => info.id.clone(),
                false => format!("{} of {}", info.id, info.backend),
            };
            let (here, there) = (name(own), name(other));
            return Err(Error::Device(format!(
                "the array is on {here}, not on {there}; download it and upload it there"
            )));
        }
        Ok(())
    }

    /// Returns whether the array is read from a source, and has not been loaded for good.
    pub(crate) fn has_source(&self) -> bool {
        self.storage.source().is_some()
    }

    /// Returns whether the view is so small a part of its storage that reading it should not load the rest.
    fn is_small_view(&self) -> bool {
        self.len() * SMALL_VIEW_SHARE < self.storage.len
    }

    /// Returns the array's file, if that is to be folded on the processor. To find whether a card has room for the
    /// file, this caches it there.
    pub(crate) fn file_to_fold(&self, gpu: &Gpu) -> Result<Option<Arc<dyn Source>>> {
        let allowed = self.storage.may_be_folded && !gpu.settings.is_named;
        let Some(source) = self.storage.source().filter(|_| allowed) else { return Ok(None) };
        let lacks_room =
            || Ok::<_, Error>(!self.is_small_view() && matches!(self.reader(gpu)?.origin, Origin::Source(_)));
        Ok((gpu.tuning().folds_files || lacks_room()?).then_some(source))
    }

    /// Returns a reader of the view, and first caches a lazy array on the device if that is worth it.
    pub(crate) fn reader(&self, gpu: &Gpu) -> Result<Reader> {
        self.check_device(gpu)?;
        if self.is_small_view() || gpu.settings.timing == Timing::InPassing {
            return self.reader_of_parts(gpu);
        }
        Ok(Reader::new(gpu, self.storage.cached_origin(gpu)?, self.dtype(), self.is_masked()))
    }

    /// Returns a reader without loading anything, for an array that is read a portion at a time after one call of
    /// [`Self::cache`]. Loading at each portion could make two arrays evict each other in turn, and keeping one reader
    /// would let neither be evicted.
    pub(crate) fn reader_as_is(&self, gpu: &Gpu) -> Reader {
        Reader::new(gpu, self.storage.origin(), self.dtype(), self.is_masked())
    }

    /// Returns a reader for a few parts of the array, without caching its source. A deferred result that has its memory
    /// is computed first, since each part would otherwise be worked out from all that lies between its ends.
    pub(super) fn reader_of_parts(&self, gpu: &Gpu) -> Result<Reader> {
        self.storage.settle_if_reserved(gpu).map(|()| self.reader_as_is(gpu))
    }

    pub(crate) fn cache(&self, gpu: &Gpu) -> Result<()> {
        self.reader(gpu).map(drop)
    }
}

#[cfg(feature = "plugin")]
impl Array {
    /// Describes the array's whole storage, if that is read from a source.
    pub(super) fn as_unread(&self) -> Option<UnreadArray> {
        let (layout, source) = (Layout::packed(&[self.storage.len]), self.storage.source()?);
        let (masked, in_file) = (self.is_masked(), self.storage.may_be_folded);
        Some(UnreadArray { dtype: self.dtype(), layout, source, masked, declared: self.is_declared, in_file })
    }

    /// Returns whether the array is read from a source that is much better read from start to end.
    pub(crate) fn is_sequential(&self) -> bool {
        self.storage.source().is_some_and(|source| source.is_sequential())
    }

    /// Makes a lazy array resident now.
    pub(crate) fn load(&self, gpu: &Gpu) -> Result<()> {
        self.check_device(gpu)?;
        self.storage.load(gpu)
    }
}

#[cfg(feature = "files")]
impl Array {
    /// Makes an array of one number, which goes to the device when it is read.
    pub(crate) fn scalar<T: super::element::Element>(gpu: &Gpu, value: T) -> Self {
        Self::lazy(gpu, UnreadArray::new(T::DTYPE, Layout::packed(&[]), (bytemuck::bytes_of(&value).to_vec(), 0)))
    }

    /// Returns an id that all views of one storage share, for as long as any of them lives.
    pub(crate) fn storage_id(&self) -> usize {
        Arc::as_ptr(&self.storage) as usize
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array({:?} of {} on {})", self.shape(), self.dtype(), self.storage.device.info.id)
    }
}
