//! The output buffer of an operation, which becomes an array's storage once it is written.

use super::context::Gpu;
use super::job::Job;
use super::memory::Reservation;
use super::reader::{Origin, Reader, fetch, input_cut};
use super::resident::{MakeBuffer, PieceBytes, Resident};
use crate::error::Result;
use crate::kernels::map::{Convert, ConvertExactly, MapCells, Mapping, Types};
use crate::kernels::memory::Piece;
use crate::plan::{Reach, Region, TARGET, map_cut, plan_map, reach_cut};
use crate::shape::{DType, Layout};
use std::sync::Arc;

/// New elements on the device, none of which starts out missing. Make one within the job that writes it.
pub struct OutputBuffer {
    pub dtype: DType,
    pub(super) resident: Resident,
}

/// Picks how to make the pieces of an output buffer of which every element will be written. That is `make`, unless the
/// output buffer needs zeros: kernels mark missing cells, and pack narrow elements, into zeros.
fn unless_zeros_are_needed(make: MakeBuffer, dtype: DType, masked: bool) -> MakeBuffer {
    if masked || dtype.bytes() < size_of::<u32>() { Reservation::zeroed } else { make }
}

impl OutputBuffer {
    /// Makes an output buffer of zeros. Make it before any reader of the inputs, so that cached inputs can be evicted
    /// to make room.
    pub fn new(gpu: &Gpu, dtype: DType, len: usize, masked: bool) -> Result<Self> {
        let reservation = gpu.reserve_held(PieceBytes::new(dtype, len, masked).total)?;
        Self::in_pieces(reservation, Reservation::zeroed, dtype, len, masked, gpu.piece_len(dtype, masked))
    }

    /// Makes an output buffer that may hold anything, for work that writes every element.
    pub fn to_overwrite(gpu: &Gpu, dtype: DType, len: usize, masked: bool) -> Result<Self> {
        Self::in_reservation(gpu, gpu.reserve_held(PieceBytes::new(dtype, len, masked).total)?, dtype, len, masked)
    }

    /// Makes an output buffer as [`Self::to_overwrite`] does, in memory that has been reserved.
    pub(super) fn in_reservation(
        gpu: &Gpu,
        reservation: Arc<Reservation>,
        dtype: DType,
        len: usize,
        masked: bool,
    ) -> Result<Self> {
        let make = unless_zeros_are_needed(Reservation::uninitialized, dtype, masked);
        Self::in_pieces(reservation, make, dtype, len, masked, gpu.piece_len(dtype, masked))
    }

    /// Makes an output buffer as [`Self::in_reservation`] does, but short-lived and in one piece.
    pub(super) fn transient(reservation: Arc<Reservation>, dtype: DType, len: usize, masked: bool) -> Result<Self> {
        let make = unless_zeros_are_needed(Reservation::for_reuse, dtype, masked);
        Self::in_pieces(reservation, make, dtype, len, masked, len.next_power_of_two())
    }

    /// Makes an output buffer of zeros in scratch memory and in one piece, for a few portions at most.
    pub fn portion(gpu: &Gpu, dtype: DType, len: usize, masked: bool) -> Result<Self> {
        let reservation = gpu.reserve_scratch(PieceBytes::new(dtype, len, masked).total)?;
        Self::in_pieces(reservation, Reservation::zeroed, dtype, len, masked, len.next_power_of_two())
    }

    fn in_pieces(
        reservation: Arc<Reservation>,
        make: MakeBuffer,
        dtype: DType,
        len: usize,
        masked: bool,
        piece_len: usize,
    ) -> Result<Self> {
        Ok(Self { dtype, resident: Resident::in_pieces(reservation, make, dtype, len, masked, piece_len)? })
    }

    /// Returns the output buffer's only piece, which then stands for the elements of another array from `start` on.
    pub fn into_piece(mut self, start: usize) -> Piece {
        Piece { start, ..self.resident.pieces.remove(0) }
    }

    /// Returns a reader of what has been written so far.
    pub fn reader(&self, gpu: &Gpu) -> Reader {
        Reader::new(gpu, Origin::Resident(Arc::new(self.resident.clone())), self.dtype, false)
    }

    pub fn reach(&self) -> Reach {
        Reach::Piece(self.resident.piece_len)
    }

    /// Returns the piece that holds a region's targets, and the region's offsets within that piece. The targets must
    /// lie within the output buffer's reach.
    pub fn locate(&self, region: &Region) -> (&Piece, [i64; 4]) {
        let piece = &self.resident.pieces[region.bounds(TARGET).0 / self.resident.piece_len];
        let mut offsets = region.offsets;
        offsets[TARGET] -= piece.start as i64;
        (piece, offsets)
    }

    /// Applies the operation `M` to each element of a region, and writes the results to the output buffer.
    pub fn fill<M: MapCells>(&self, job: &mut Job, inputs: &[Reader], region: Region, mapping: &Mapping) -> Result<()> {
        if region.elements() == 0 {
            return Ok(());
        }
        let Mapping { common, cost, ref list, .. } = *mapping;
        let types = Types {
            inputs: [inputs[0].dtype, inputs[inputs.len() - 1].dtype],
            common,
            out: self.dtype,
            is_native: false,
        };
        let tuning = *job.gpu.tuning();
        let rule = |part: &Region| {
            input_cut(part, inputs)
                .or_else(|| reach_cut(part, TARGET, self.reach()))
                .or_else(|| map_cut(part, cost, &tuning))
        };
        for mut part in region.simplified(TARGET).split(rule) {
            let pieces = fetch(job, &mut part, inputs)?;
            let (output, offsets) = self.locate(&part);
            let part = Region { offsets, ..part };
            let plan = plan_map(&part, inputs.len(), cost, &tuning);
            plan.check(&tuning)?;
            let run =
                |job: &mut Job, types| job.dispatch(|launch| launch.map::<M>(&plan, &pieces, output, types, list));
            let is_native = mapping.has_native && tuning.has_64_bits;
            run(job, Types { is_native, ..types })?;
            // The run without native arithmetic writes every element again, and marks the same cells as missing.
            if is_native && job.take_refusal()? {
                run(job, types)?;
            }
            job.advance(part.elements())?;
        }
        Ok(())
    }

    /// Copies a view to a place in the output buffer, rounding to the output buffer's type.
    pub fn convert(&self, job: &mut Job, reader: &Reader, from: &Layout, to: &Layout) -> Result<()> {
        self.fill::<Convert>(
            job,
            std::slice::from_ref(reader),
            Region::new(&[from], to, &[], false),
            &Mapping::copy(self.dtype),
        )
    }

    /// Copies a view as [`Self::convert`] does, but refuses an int that would be rounded.
    pub fn copy(&self, job: &mut Job, reader: &Reader, from: &Layout, to: &Layout) -> Result<()> {
        if !reader.dtype.is_integer() || reader.dtype == self.dtype {
            return self.convert(job, reader, from, to);
        }
        self.fill::<ConvertExactly>(
            job,
            std::slice::from_ref(reader),
            Region::new(&[from], to, &[], false),
            &Mapping::copy(self.dtype),
        )
    }
}
