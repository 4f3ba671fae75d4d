//! New storage, while it is being written.

use super::context::Gpu;
use super::job::Job;
use super::memory::Claim;
use super::reader::{Origin, Reader, fetch, input_cut};
use super::resident::Resident;
use crate::error::Result;
use crate::kernels::map::{Convert, ConvertExactly, MapCells, Mapping, Types};
use crate::kernels::memory::Piece;
use crate::plan::{Reach, Region, TARGET, map_cut, plan_map, reach_cut};
use crate::shape::{DType, Layout};
use std::sync::Arc;

/// Zeros on the device, none of them missing.
pub struct Blank {
    pub dtype: DType,
    pub(super) resident: Resident,
}

impl Blank {
    /// Make it before any reader of the inputs, so that cached inputs can give way to it.
    pub fn new(gpu: &Gpu, dtype: DType, len: usize, masked: bool) -> Result<Self> {
        Ok(Self { dtype, resident: Resident::zeroed(gpu, dtype, len, masked)? })
    }

    /// The same in memory that has been claimed.
    pub(super) fn within(gpu: &Gpu, claim: Arc<Claim>, dtype: DType, len: usize, masked: bool) -> Result<Self> {
        Ok(Self { dtype, resident: Resident::in_pieces(claim, dtype, len, masked, gpu.piece_len(dtype, masked))? })
    }

    /// Scratch for a few portions at most, in one piece.
    pub fn portion(gpu: &Gpu, dtype: DType, len: usize, masked: bool) -> Result<Self> {
        Ok(Self { dtype, resident: Resident::portion(gpu, dtype, len, masked)? })
    }

    /// Short-lived memory for an element-wise pass, which writes every element. Unless it must be zeros for cells to be
    /// marked or packed into it, it is used again as it is.
    pub(super) fn passing(claim: Arc<Claim>, dtype: DType, len: usize, masked: bool) -> Result<Self> {
        let piece_len = len.next_power_of_two();
        if masked || dtype.bytes() < size_of::<u32>() || len == 0 {
            return Ok(Self { dtype, resident: Resident::in_pieces(claim, dtype, len, masked, piece_len)? });
        }
        let piece = Piece { buffer: claim.for_reuse(len * dtype.bytes())?, start: 0, mask: 0 };
        Ok(Self { dtype, resident: Resident { pieces: vec![piece], piece_len, claim } })
    }

    /// Its only piece, standing for the elements of another array from `start` on.
    pub fn into_piece(mut self, start: usize) -> Piece {
        Piece { start, ..self.resident.pieces.remove(0) }
    }

    /// Reads what has been written so far.
    pub fn reader(&self, gpu: &Gpu) -> Reader {
        Reader::new(gpu, Origin::Resident(Arc::new(self.resident.clone())), self.dtype, false)
    }

    pub fn reach(&self) -> Reach {
        Reach::Piece(self.resident.piece_len)
    }

    /// The piece of a region whose targets lie within the reach, and the region's offsets within it.
    pub fn locate(&self, region: &Region) -> (&Piece, [i64; 4]) {
        let piece = &self.resident.pieces[region.bounds(TARGET).0 / self.resident.piece_len];
        let mut offsets = region.offsets;
        offsets[TARGET] -= piece.start as i64;
        (piece, offsets)
    }

    /// Writes `M` of each element of a region.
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
            let is_native = mapping.has_native && tuning.wide;
            run(job, Types { is_native, ..types })?;
            // It writes every element again, and marks the same cells as missing.
            if is_native && job.take_refusal()? {
                run(job, types)?;
            }
            job.advance(part.elements())?;
        }
        Ok(())
    }

    /// Copies a view to a place in the blank, rounding to its type.
    pub fn convert(&self, job: &mut Job, reader: &Reader, from: &Layout, to: &Layout) -> Result<()> {
        self.fill::<Convert>(
            job,
            std::slice::from_ref(reader),
            Region::new(&[from], to, &[], false),
            &Mapping::copy(self.dtype),
        )
    }

    /// The same, but an int that would be rounded is refused.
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
