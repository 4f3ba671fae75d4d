//! Elements on a device, in pieces that each fit a buffer.

use super::context::Gpu;
use super::job::Job;
use super::memory::Reservation;
use crate::error::Result;
use crate::host::{Source, read_on_all_cores};
use crate::kernels::launch::Buffer;
use crate::kernels::memory::Piece;
use crate::plan::tuning::VECTOR_BYTES;
use crate::shape::{DType, Runs};
use std::ops::Deref;
use std::sync::Arc;

pub type MakeBuffer = fn(&Arc<Reservation>, usize) -> Result<Buffer>;

#[derive(Clone)]
pub struct Resident {
    pub pieces: Vec<Piece>,
    pub piece_len: usize,
    pub reservation: Arc<Reservation>,
}

/// The sizes in bytes of a piece, which holds its elements and after them any bits for missing cells.
pub struct PieceBytes {
    pub elements: usize,
    pub total: usize,
}

impl PieceBytes {
    pub fn new(dtype: DType, len: usize, masked: bool) -> Self {
        let elements = (len * dtype.bytes()).next_multiple_of(VECTOR_BYTES);
        let mask = if masked { len.div_ceil(8).next_multiple_of(VECTOR_BYTES) } else { 0 };
        Self { elements, total: elements + mask }
    }

    /// Returns the value of [`Piece::mask`]: the word at which the bits of missing cells start, or 0 if there are none.
    pub fn mask_word(&self) -> usize {
        if self.total > self.elements { self.elements / 4 } else { 0 }
    }
}

impl Resident {
    /// Allocates the pieces for `len` elements. `make` gives each piece its buffer.
    pub fn in_pieces(
        reservation: Arc<Reservation>,
        make: MakeBuffer,
        dtype: DType,
        len: usize,
        masked: bool,
        piece_len: usize,
    ) -> Result<Self> {
        let piece = |start: usize| {
            let bytes = PieceBytes::new(dtype, piece_len.min(len - start), masked);
            Ok(Piece { buffer: make(&reservation, bytes.total)?, start, mask: bytes.mask_word() })
        };
        let pieces = (0..len).step_by(piece_len).map(piece).collect::<Result<_>>()?;
        Ok(Self { pieces, piece_len, reservation })
    }

    /// Uploads every element of a source. `source` is called only once there is room for the elements.
    pub fn upload<S: Deref<Target: Source>>(
        gpu: &Gpu,
        dtype: DType,
        len: usize,
        masked: bool,
        source: impl FnOnce() -> S,
    ) -> Result<Self> {
        let mut job = Job::new(gpu, len)?;
        let reservation = gpu.reserve_held(PieceBytes::new(dtype, len, masked).total)?;
        let resident =
            Self::in_pieces(reservation, Reservation::uninitialized, dtype, len, masked, gpu.piece_len(dtype, masked))?;
        let (source, size, portion_len) = (source(), dtype.bytes(), gpu.portion_len(dtype));
        for piece in &resident.pieces {
            let len = resident.piece_len.min(len - piece.start);
            for start in (0..len).step_by(portion_len) {
                let count = portion_len.min(len - start);
                let portion = piece.buffer.slice(start * size..((start + count) * size).next_multiple_of(VECTOR_BYTES));
                let run = Runs::one(piece.start + start..piece.start + start + count);
                job.write_with(&portion, |into| read_on_all_cores(&*source, &run, size, &mut into[..count * size]))?;
                job.advance(count)?;
            }
            if piece.mask != 0 {
                let mask = piece.buffer.slice(piece.mask * 4..piece.buffer.bytes());
                let mut bits = vec![0; mask.bytes()];
                source.mark_missing(piece.start, len, &mut bits);
                job.write(&mask, bits)?;
            }
        }
        job.finish()?;
        Ok(resident)
    }
}
