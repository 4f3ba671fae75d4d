//! Lets a kernel read or write a [`Rectangle`] of any view as if it were packed. It is copied only if it is not.

use super::array::Array;
use super::context::Gpu;
use super::job::Job;
use super::output_buffer::OutputBuffer;
use super::reader::Origin;
use super::resident::PieceBytes;
use crate::error::Result;
use crate::kernels::memory::Piece;
use crate::kernels::sheet::Packed;
use crate::shape::{DType, Layout, Rectangle, Span};
use std::ops::Range;
use std::sync::Arc;

fn scratch(gpu: &Gpu, dtype: DType, rectangle: &Rectangle, masked: bool) -> Result<OutputBuffer> {
    let len = rectangle.packed_len();
    OutputBuffer::transient(gpu.reserve_scratch(PieceBytes::new(dtype, len, masked).total)?, dtype, len, masked)
}

/// Returns a run where it lies, if it is within one of the pieces and starts on a multiple of `vector` elements.
fn in_one_piece(pieces: &[Piece], piece_len: usize, run: Range<usize>, vector: usize) -> Option<Packed> {
    let piece = &pieces[run.start / piece_len];
    let fits = run.end <= piece.start + piece_len && run.start.is_multiple_of(vector);
    fits.then(|| Packed { piece: piece.clone(), start: run.start - piece.start })
}

/// Reads a rectangle of at most a portion from an array whose first `kept` axes number its lanes. `dtype` is the type
/// of the result, and must hold the array's values.
pub fn read_rectangle(
    job: &mut Job,
    array: &Array,
    kept: usize,
    rectangle: &Rectangle,
    dtype: DType,
) -> Result<Packed> {
    let (gpu, reader) = (job.gpu, array.reader_as_is(job.gpu));
    let as_it_lies = match (rectangle.as_run(&array.layout, kept).filter(|_| dtype == array.dtype()), &reader.origin) {
        (Some(run), Origin::Resident(held)) => in_one_piece(&held.pieces, held.piece_len, run, Rectangle::ALIGNMENT),
        (Some(run), Origin::Source(_)) => Some(Packed { piece: reader.piece(job, run)?, start: 0 }),
        _ => None,
    };
    if let Some(packed) = as_it_lies {
        return Ok(packed);
    }
    let (mut copying, copy) = (Job::new(gpu, 0)?, scratch(gpu, dtype, rectangle, array.is_masked())?);
    for (view, packed) in rectangle.parts(&array.layout, kept) {
        copy.convert(&mut copying, &reader, &view, &packed)?;
    }
    copying.finish().map(|_| Packed { piece: copy.into_piece(0), start: 0 })
}

/// Wraps a rectangle of one lane that has been read as an array, for an operation that takes arrays.
pub fn packed_lane(gpu: &Gpu, Packed { piece, start }: &Packed, dtype: DType, len: usize) -> Array {
    let (masked, piece) = (piece.mask != 0, Piece { start: 0, ..piece.clone() });
    let whole = Array::computed(gpu, dtype, &[start + len], masked, Arc::new(move |_, _| Ok(piece.clone())));
    whole.viewed(whole.layout.sliced(0, Span::run(*start, len)))
}

/// A view of an output buffer, whose first `kept` axes number its lanes.
pub struct Target<'a> {
    pub output: &'a OutputBuffer,
    pub layout: Layout,
    pub kept: usize,
}

impl<'a> Target<'a> {
    /// Makes a target whose lanes lie along its last axis.
    pub fn new(output: &'a OutputBuffer, layout: Layout) -> Self {
        Self { output, kept: layout.shape.len() - 1, layout }
    }

    /// Lets `write` fill a rectangle as if it were packed, in place if it can and otherwise through a copy. `write`
    /// stores `vector` elements at a time, and so may run on past the end of a lane.
    pub fn write(
        &self,
        job: &mut Job,
        rectangle: &Rectangle,
        vector: usize,
        write: impl FnOnce(&mut Job, &Packed) -> Result<()>,
    ) -> Result<()> {
        let (gpu, held) = (job.gpu, &self.output.resident);
        let run =
            rectangle.as_run(&self.layout, self.kept).filter(|_| rectangle.positions.len().is_multiple_of(vector));
        if let Some(in_place) = run.and_then(|run| in_one_piece(&held.pieces, held.piece_len, run, vector)) {
            return write(job, &in_place);
        }
        let copy = scratch(gpu, self.output.dtype, rectangle, held.pieces[0].mask != 0)?;
        write(job, &Packed { piece: copy.resident.pieces[0].clone(), start: 0 })?;
        let mut copying = Job::new(gpu, 0)?;
        for (view, packed) in rectangle.parts(&self.layout, self.kept) {
            self.output.convert(&mut copying, &copy.reader(gpu), &packed, &view)?;
        }
        copying.finish().map(drop)
    }
}
