//! Gives a dispatch the elements that it needs, one piece at a time.

use super::context::Gpu;
use super::resident::{PieceBytes, Resident};
use crate::error::Result;
use crate::host::Source;
use crate::kernels::launch::Buffer;
use crate::kernels::memory::Piece;
use crate::plan::{Cut, Reach, Region, reach_cut};
use crate::shape::{DType, Layout};
use std::ops::Range;
use std::sync::Arc;

/// The most that Vulkan lets a device ask for.
const BINDING_ALIGNMENT: usize = 256;

/// Makes a piece that covers at least the range.
pub type Compute = dyn Fn(&Gpu, Range<usize>) -> Result<Piece> + Send + Sync;

#[derive(Clone)]
pub enum Origin {
    Resident(Arc<Resident>),
    /// Read a portion at a time.
    Source(Arc<dyn Source>),
    /// Made a portion at a time.
    Computed(Arc<Compute>),
}

/// A storage as it was at one time. Loading does not change that, and what it reads cannot be evicted.
#[derive(Clone)]
pub struct Reader {
    pub(super) origin: Origin,
    pub dtype: DType,
    masked: bool,
    pub reach: Reach,
}

impl Reader {
    pub(super) fn new(gpu: &Gpu, origin: Origin, dtype: DType, masked: bool) -> Self {
        let reach = match &origin {
            Origin::Resident(resident) => Reach::Piece(resident.piece_len),
            Origin::Source(_) | Origin::Computed(_) => Reach::Portion(gpu.portion_len(dtype)),
        };
        Self { origin, dtype, masked, reach }
    }

    /// A range of a view as a buffer of its own, if it is one resident run that a kernel can be bound to.
    pub fn run(&self, layout: &Layout, range: &Range<usize>) -> Option<Buffer> {
        let Origin::Resident(resident) = &self.origin else { return None };
        let (start, piece_len) = (layout.offset as usize + range.start, resident.piece_len);
        let byte = start % piece_len * self.dtype.bytes();
        let usable = layout.is_packed()
            && start % piece_len + range.len() <= piece_len
            && byte.is_multiple_of(BINDING_ALIGNMENT);
        let buffer = usable.then(|| &resident.pieces[start / piece_len].buffer)?;
        Some(buffer.slice(byte..buffer.bytes()))
    }

    /// A piece that holds the range, which must lie within the reach.
    pub fn piece(&self, gpu: &Gpu, range: Range<usize>) -> Result<Piece> {
        match &self.origin {
            Origin::Resident(resident) => Ok(resident.pieces[range.start / resident.piece_len].clone()),
            Origin::Computed(compute) => compute(gpu, range),
            Origin::Source(source) => {
                let size = PieceBytes::new(self.dtype, range.len(), self.masked);
                let mut bytes = vec![0u8; size.total];
                source.read(range.start * self.dtype.bytes(), &mut bytes[..range.len() * self.dtype.bytes()])?;
                if self.masked {
                    source.mark_missing(range.start, range.len(), &mut bytes[size.elements..]);
                }
                Ok(Piece { buffer: gpu.scratch_filled(bytes)?, start: range.start, mask: size.mask_word() })
            }
        }
    }
}

/// Where a region must be cut for each input to lie within its reach.
pub fn input_cut(region: &Region, inputs: &[Reader]) -> Option<Cut> {
    inputs.iter().enumerate().find_map(|(index, input)| reach_cut(region, index, input.reach))
}

/// The pieces of a region that [`input_cut`] accepts. Its indices then count from their starts.
pub fn fetch(gpu: &Gpu, region: &mut Region, inputs: &[Reader]) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        let (low, high) = region.bounds(index);
        let piece = input.piece(gpu, low..high + 1)?;
        region.offsets[index] -= piece.start as i64;
        pieces.push(piece);
    }
    Ok(pieces)
}
