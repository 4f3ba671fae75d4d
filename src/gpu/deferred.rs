//! Results whose work has not been done yet.
//!
//! A deferred result is computed a portion at a time, until its first whole use fills the memory that it has reserved.
//! One that follows a streamed file has no reservation, and is computed anew at each use.

use super::context::Gpu;
use super::job::Job;
use super::memory::Reservation;
use super::output_buffer::OutputBuffer;
use super::reader::Compute;
use super::resident::{PieceBytes, Resident};
use crate::error::Result;
use crate::shape::DType;
use std::ops::Range;
use std::sync::Arc;

/// How to make the elements of a packed array.
pub trait Work: Send + Sync {
    /// Gets the inputs ready to be read from end to end.
    fn prepare(&self, gpu: &Gpu) -> Result<()>;

    /// Writes a range of the elements to the start of an output buffer.
    fn write(&self, job: &mut Job, output: &OutputBuffer, range: Range<usize>) -> Result<()>;
}

#[derive(Clone)]
pub struct Deferred {
    pub work: Arc<dyn Work>,
    pub dtype: DType,
    pub len: usize,
    pub masked: bool,
    /// The memory that the result fills at its first use. Without any, the result is streamed: each use makes its
    /// portions anew.
    pub reservation: Option<Arc<Reservation>>,
    /// The number of operations that the result waits for: its own, and those that its inputs wait for.
    pub operations: usize,
}

impl Deferred {
    /// Returns a function that computes any portion of the result in scratch memory.
    pub fn portions(&self) -> Arc<Compute> {
        let Self { dtype, masked, .. } = *self;
        let work = self.work.clone();
        Arc::new(move |gpu: &Gpu, range: Range<usize>| {
            let (mut job, reservation) =
                (Job::new(gpu, 0)?, gpu.reserve_scratch(PieceBytes::new(dtype, range.len(), masked).total)?);
            let output = OutputBuffer::transient(reservation, dtype, range.len(), masked)?;
            work.write(&mut job, &output, range.clone())?;
            job.finish().map(|_| output.into_piece(range.start))
        })
    }

    /// Computes the whole result, in the memory that it has reserved or else in a new reservation.
    pub fn whole(&self, gpu: &Gpu) -> Result<Resident> {
        let Self { dtype, len, masked, .. } = *self;
        let reservation =
            self.reservation.clone().map_or_else(|| gpu.reserve_held(PieceBytes::new(dtype, len, masked).total), Ok)?;
        self.work.prepare(gpu)?;
        let (mut job, output) =
            (Job::new(gpu, len)?, OutputBuffer::in_reservation(gpu, reservation, dtype, len, masked)?);
        self.work.write(&mut job, &output, 0..len)?;
        job.finish().map(|_| output.resident)
    }
}
