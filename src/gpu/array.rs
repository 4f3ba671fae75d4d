use super::blank::Blank;
use super::device::Gpu;
use super::job::Report;
use super::storage::{Backing, Compute, Reader, Storage};
use crate::error::{Error, Result};
use crate::host::Stored;
use crate::shape::{DType, Layout};
use std::fmt;
use std::sync::{Arc, Mutex};

/// An N-dimensional array on a device. It never changes; clones and views share its memory, which is freed with the
/// last of them.
#[derive(Clone)]
pub struct Array {
    storage: Arc<Storage>,
    pub(crate) layout: Layout,
}

impl Array {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.storage.dtype
    }

    /// The device that holds it.
    pub fn gpu(&self) -> Gpu {
        Gpu::on(self.storage.device.clone())
    }

    fn new(gpu: &Gpu, dtype: DType, layout: Layout, masked: bool, backing: Arc<Backing>) -> Self {
        let (device, backing) = (gpu.device.clone(), Mutex::new(backing));
        Self { storage: Arc::new(Storage { device, dtype, len: layout.len(), masked, backing }), layout }
    }

    /// An array that is read at its first use.
    pub(crate) fn lazy(gpu: &Gpu, stored: Stored) -> Self {
        Self::new(gpu, stored.dtype, stored.layout, stored.masked, Arc::new(Backing::Source(stored.source)))
    }

    /// A packed array whose tiles are made whenever they are needed.
    pub(crate) fn computed(gpu: &Gpu, dtype: DType, shape: &[usize], masked: bool, compute: Box<Compute>) -> Self {
        Self::new(gpu, dtype, Layout::packed(shape), masked, Arc::new(Backing::Computed(compute)))
    }

    /// A packed array from storage that a finished job has written.
    pub(crate) fn written(gpu: &Gpu, mut blank: Blank, shape: &[usize], report: Report) -> Self {
        let mut masked = false;
        if let Some(Backing::Resident { pieces, .. }) = Arc::get_mut(&mut blank.backing) {
            pieces.iter_mut().filter(|_| !report.nulls).for_each(|piece| piece.mask = 0);
            masked = pieces.iter().any(|piece| piece.mask != 0);
        }
        Self::new(gpu, blank.dtype, Layout::packed(shape), masked, blank.backing)
    }

    /// Another view of the same storage. The layout must stay inside it.
    pub(crate) fn viewed(&self, layout: Layout) -> Self {
        Self { storage: self.storage.clone(), layout }
    }

    pub(crate) fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether any cell may be missing.
    pub(crate) fn is_masked(&self) -> bool {
        self.storage.masked
    }

    /// The same for all views of one storage, while any of them lives.
    pub(crate) fn storage_id(&self) -> usize {
        Arc::as_ptr(&self.storage) as usize
    }

    /// The device memory of the storage.
    pub(crate) fn resident_bytes(&self) -> usize {
        if let Backing::Resident { lease, .. } = &*self.storage.backing() { lease.bytes } else { 0 }
    }

    pub(crate) fn check_device(&self, gpu: &Gpu) -> Result<()> {
        self.storage.device.check_alive()?;
        if !Arc::ptr_eq(&self.storage.device, &gpu.device) {
            let (here, there) = (&self.storage.device.info.id, &gpu.info().id);
            return Err(Error::Device(format!(
                "the array is on {here}, not on {there}; download it and upload it there"
            )));
        }
        Ok(())
    }

    /// Makes a lazy array resident now.
    pub(crate) fn load(&self, gpu: &Gpu) -> Result<()> {
        self.check_device(gpu)?;
        self.storage.load(gpu)
    }

    /// Gets ready to read the view. A look at a small part of a large file does not load the rest.
    pub(crate) fn reader(&self, gpu: &Gpu) -> Result<Reader> {
        self.check_device(gpu)?;
        if self.len() * 64 >= self.storage.len {
            self.storage.load_if_it_fits(gpu)?;
        }
        Ok(self.storage.reader(gpu))
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array({:?} of {} on {})", self.shape(), self.dtype(), self.storage.device.info.id)
    }
}
