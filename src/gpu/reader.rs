//! Gives a dispatch the elements that it needs, one piece at a time.

use super::context::Gpu;
use super::job::Job;
use super::resident::{PieceBytes, Resident};
use crate::error::Result;
use crate::host::{Source, read_on_all_cores};
use crate::kernels::launch::{BINDING_ALIGNMENT, Buffer};
use crate::kernels::memory::Piece;
use crate::plan::tuning::PORTION_ROWS;
use crate::plan::{Cut, Gather, Reach, Region, crossed_cut, reach_cut};
use crate::shape::{DType, Layout, Runs};
use std::ops::Range;
use std::sync::Arc;

/// A function that makes a piece which covers at least the given range.
pub type Compute = dyn Fn(&Gpu, Range<usize>) -> Result<Piece> + Send + Sync;

/// A function that makes a piece which holds the given runs, and starts at 0.
pub type Widen = dyn Fn(&Gpu, &Runs) -> Result<Piece> + Send + Sync;

/// Where the elements of a storage come from.
#[derive(Clone)]
pub enum Origin {
    Resident(Arc<Resident>),
    /// The elements are read from the host a portion at a time.
    Source(Arc<dyn Source>),
    /// The elements are computed a portion at a time.
    Computed(Arc<Compute>),
    /// The elements are read as those of a source are, and then put into a wider type.
    Widened(Arc<Widen>),
}

/// A snapshot of a storage's origin. Loading the storage does not change a reader, and what it reads cannot be evicted.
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
            Origin::Source(_) | Origin::Widened(_) => Reach::Gathered(Gather::new(gpu.portion_len(dtype), dtype)),
            Origin::Computed(_) => Reach::Portion(gpu.portion_len(dtype)),
        };
        Self { origin, dtype, masked, reach }
    }

    /// Returns a range of a view as a buffer of its own, if it is one resident run that a kernel can be bound to.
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

    /// Returns a piece that holds the range, which must lie within the reader's reach.
    pub fn piece(&self, job: &mut Job, range: Range<usize>) -> Result<Piece> {
        match &self.origin {
            Origin::Resident(resident) => Ok(resident.pieces[range.start / resident.piece_len].clone()),
            Origin::Computed(compute) => compute(job.gpu, range),
            Origin::Source(_) | Origin::Widened(_) => {
                Ok(Piece { start: range.start, ..self.gather(job, &Runs::one(range))? })
            }
        }
    }

    /// Reads runs into one portion. The reader's reach must be [`Reach::Gathered`].
    fn gather(&self, job: &mut Job, runs: &Runs) -> Result<Piece> {
        let source = match &self.origin {
            Origin::Source(source) => source,
            Origin::Widened(widen) => return widen(job.gpu, runs),
            Origin::Resident(_) | Origin::Computed(_) => unreachable!("their reach is one run"),
        };
        let (size, len) = (self.dtype.bytes(), runs.packed_len());
        let bytes = PieceBytes::new(self.dtype, len, self.masked);
        let buffer = job.portion(bytes.total, |into| {
            if self.masked {
                into[bytes.elements..][..len.div_ceil(8)].copy_from_slice(&source.missing_in(runs));
            }
            read_on_all_cores(&**source, runs, size, &mut into[..len * size])
        })?;
        Ok(Piece { buffer, start: 0, mask: bytes.mask_word() })
    }

    /// Returns the most lanes of `length` that are worth reading together, if the reader reads a source. With more,
    /// each portion would hold only a few elements of each lane.
    pub fn most_lanes(&self, length: usize) -> Option<usize> {
        let (Origin::Source(source), Reach::Gathered(gather)) = (&self.origin, self.reach) else { return None };
        (length <= PORTION_ROWS || !source.is_sequential()).then(|| (gather.len / length.clamp(1, PORTION_ROWS)).max(1))
    }
}

/// Returns where a region must be cut for each input to lie within its reach.
pub fn input_cut(region: &Region, inputs: &[Reader]) -> Option<Cut> {
    let crossed = match inputs {
        [Reader { reach: Reach::Gathered(a), .. }, Reader { reach: Reach::Gathered(b), .. }] => {
            crossed_cut(region, [(0, *a), (1, *b)])
        }
        _ => None,
    };
    crossed.or_else(|| inputs.iter().enumerate().find_map(|(index, input)| reach_cut(region, index, input.reach)))
}

/// Returns each input's piece for a region in which [`input_cut`] has nothing left to cut. It changes the region's
/// indices to count within those pieces.
pub fn fetch(job: &mut Job, region: &mut Region, inputs: &[Reader]) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        if let Reach::Gathered(gather) = input.reach {
            let runs;
            (runs, *region) = region.gathered(index, gather.gap);
            pieces.push(input.gather(job, &runs)?);
        } else {
            let (low, high) = region.bounds(index);
            let piece = input.piece(job, low..high + 1)?;
            region.offsets[index] -= piece.start as i64;
            pieces.push(piece);
        }
    }
    Ok(pieces)
}
