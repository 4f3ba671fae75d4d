//! A flat run of elements, which a dispatch sees one piece at a time.

use super::blank::Blank;
use super::device::{Device, Gpu};
use super::job::Job;
use super::memory::Lease;
use crate::error::{Error, Result};
use crate::host::Source;
use crate::kernels::memory::Piece;
use crate::plan::{Cut, Reach, Region, reach_cut};
use crate::shape::{DType, Layout};
use cubecl::bytes::Bytes;
use cubecl::server::Handle;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

/// The most that Vulkan lets a device ask for.
const BINDING_ALIGNMENT: usize = 256;

pub struct Storage {
    pub device: Arc<Device>,
    pub dtype: DType,
    pub len: usize,
    pub masked: bool,
    pub backing: Mutex<Arc<Backing>>,
}

/// Makes a piece that covers at least the range.
pub type Compute = dyn Fn(&Gpu, Range<usize>) -> Result<Piece> + Send + Sync;

pub enum Backing {
    /// On the device. The lease comes last, so that it is dropped after the buffers.
    Resident {
        pieces: Vec<Piece>,
        piece_len: usize,
        lease: Lease,
    },
    Source(Arc<dyn Source>),
    Computed(Box<Compute>),
}

/// One state of a storage, which another thread's loading of it does not change.
#[derive(Clone)]
pub struct Reader {
    pub(super) backing: Arc<Backing>,
    pub dtype: DType,
    pub(super) masked: bool,
    pub reach: Reach,
}

impl Storage {
    pub fn backing(&self) -> Arc<Backing> {
        self.backing.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn reader(&self, gpu: &Gpu) -> Reader {
        let backing = self.backing();
        let reach = match *backing {
            Backing::Resident { piece_len, .. } => Reach::Piece(piece_len),
            _ => Reach::Window(gpu.window_len(self.dtype)),
        };
        Reader { backing, dtype: self.dtype, masked: self.masked, reach }
    }

    /// Brings a source onto the device for good.
    pub fn load(&self, gpu: &Gpu) -> Result<()> {
        if let Backing::Source(source) = &*self.backing() {
            let loaded = Blank::new(gpu, self.dtype, self.len, self.masked)?.filled_from(gpu, source.as_ref())?;
            *self.backing.lock().unwrap_or_else(PoisonError::into_inner) = loaded.backing;
        }
        Ok(())
    }

    /// Loads a source if it fits, and otherwise leaves it to be streamed.
    pub fn load_if_it_fits(&self, gpu: &Gpu) -> Result<()> {
        if self.len * self.dtype.bytes() > gpu.tuning.resident_file_bytes {
            return Ok(());
        }
        match self.load(gpu) {
            Err(Error::OutOfMemory(_)) => Ok(()),
            loaded => loaded,
        }
    }
}

/// The bytes of a piece's elements, and of the whole piece.
pub fn piece_bytes(dtype: DType, len: usize, masked: bool) -> (usize, usize) {
    let data = (len * dtype.bytes()).next_multiple_of(16);
    (data, data + if masked { len.div_ceil(128) * 16 } else { 0 })
}

impl Reader {
    /// A range of a view as a buffer of its own, if it is one resident run that a kernel can be bound to.
    pub fn run(&self, layout: &Layout, range: &Range<usize>) -> Option<Handle> {
        let Backing::Resident { pieces, piece_len, .. } = &*self.backing else { return None };
        let start = layout.offset as usize + range.start;
        let byte = start % piece_len * self.dtype.bytes();
        let usable = layout.is_packed()
            && start % piece_len + range.len() <= *piece_len
            && byte.is_multiple_of(BINDING_ALIGNMENT);
        usable.then(|| pieces[start / piece_len].handle.clone().offset_start(byte as u64))
    }

    /// A piece that holds the range, which must lie within the reach.
    pub fn piece(&self, gpu: &Gpu, range: Range<usize>) -> Result<Piece> {
        match &*self.backing {
            Backing::Resident { pieces, piece_len, .. } => Ok(pieces[range.start / piece_len].clone()),
            Backing::Computed(compute) => compute(gpu, range),
            Backing::Source(source) => {
                let (data, total) = piece_bytes(self.dtype, range.len(), self.masked);
                let mut bytes = vec![0u8; total];
                source.read(range.start * self.dtype.bytes(), &mut bytes[..range.len() * self.dtype.bytes()])?;
                if self.masked {
                    source.mark_missing(range.start, range.len(), &mut bytes[data..]);
                }
                let handle = gpu.client().create(Bytes::from_elems(bytes));
                Ok(Piece { handle, start: range.start, mask: if self.masked { data / 4 } else { 0 } })
            }
        }
    }
}

/// Where a region must be cut for each input to lie within its reach.
pub fn input_cut(region: &Region, inputs: &[Reader]) -> Option<Cut> {
    inputs.iter().enumerate().find_map(|(index, input)| reach_cut(region, index, input.reach))
}

/// The pieces of a region that [`input_cut`] accepts. Its indices then count from their starts.
pub fn fetch(job: &Job, region: &mut Region, inputs: &[Reader]) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        let (low, high) = region.bounds(index);
        let piece = input.piece(job.gpu, low..high + 1)?;
        region.offsets[index] -= piece.start as i64;
        pieces.push(piece);
    }
    Ok(pieces)
}
