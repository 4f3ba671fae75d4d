//! New storage, while it is being written.

use super::device::Gpu;
use super::job::Job;
use super::storage::{Backing, Reader, fetch, input_cut, piece_bytes};
use crate::error::Result;
use crate::host::Source;
use crate::kernels::map::{Convert, Map, Types};
use crate::kernels::memory::Piece;
use crate::plan::{Reach, Region, TARGET, map_cut, plan_map, reach_cut};
use crate::shape::DType;
use cubecl::bytes::Bytes;
use cubecl::server::Handle;
use std::any::TypeId;
use std::sync::Arc;

/// Zeros on the device, none of them missing.
pub struct Blank {
    pub dtype: DType,
    pub(super) len: usize,
    pub(super) backing: Arc<Backing>,
}

fn write(gpu: &Gpu, handle: &Handle, at: usize, bytes: Vec<u8>) {
    let after = handle.size_in_used() - (at + bytes.len()) as u64;
    gpu.client().write(&handle.clone().offset_start(at as u64).offset_end(after), Bytes::from_elems(bytes));
}

impl Blank {
    pub fn new(gpu: &Gpu, dtype: DType, len: usize, masked: bool) -> Result<Self> {
        Self::in_pieces(gpu, dtype, len, masked, gpu.piece_len(dtype, masked))
    }

    /// A few windows at most, in one piece.
    pub fn tile(gpu: &Gpu, dtype: DType, len: usize, masked: bool) -> Result<Self> {
        // Tiles are what lets work go on when arrays have reached the limit.
        let unlimited = Gpu { memory_limit: usize::MAX, ..gpu.clone() };
        Self::in_pieces(&unlimited, dtype, len, masked, len.next_power_of_two())
    }

    fn in_pieces(gpu: &Gpu, dtype: DType, len: usize, masked: bool, piece_len: usize) -> Result<Self> {
        let lease = gpu.lease(piece_bytes(dtype, len, masked).1)?;
        let piece = |start: usize| {
            let (data, total) = piece_bytes(dtype, piece_len.min(len - start), masked);
            Ok(Piece { handle: gpu.zeroed(total)?, start, mask: if masked { data / 4 } else { 0 } })
        };
        let pieces = (0..len).step_by(piece_len).map(piece).collect::<Result<_>>()?;
        Ok(Self { dtype, len, backing: Arc::new(Backing::Resident { pieces, piece_len, lease }) })
    }

    fn pieces(&self) -> (&[Piece], usize) {
        let Backing::Resident { pieces, piece_len, .. } = &*self.backing else { unreachable!("a blank is resident") };
        (pieces, *piece_len)
    }

    /// Its only piece, standing for the elements of another array from `start` on.
    pub fn into_piece(self, start: usize) -> Piece {
        Piece { start, ..self.pieces().0[0].clone() }
    }

    /// Reads what has been written so far, ignoring missing cells.
    pub fn reader(&self) -> Reader {
        Reader { backing: self.backing.clone(), dtype: self.dtype, masked: false, reach: self.reach() }
    }

    pub fn reach(&self) -> Reach {
        Reach::Piece(self.pieces().1)
    }

    /// The piece of a region whose targets lie within the reach, and the region's offsets within it.
    pub fn locate(&self, region: &Region) -> (&Piece, [i64; 4]) {
        let (pieces, piece_len) = self.pieces();
        let piece = &pieces[region.bounds(TARGET).0 / piece_len];
        let mut offsets = region.offsets;
        offsets[TARGET] -= piece.start as i64;
        (piece, offsets)
    }

    /// Writes `M` of each element of a region.
    pub fn fill<M: Map>(&self, job: &mut Job, inputs: &[Reader], region: Region, common: DType) -> Result<()> {
        if region.elements() == 0 {
            return Ok(());
        }
        let types = Types { inputs: [inputs[0].dtype, inputs[inputs.len() - 1].dtype], common, out: self.dtype };
        // Complex arithmetic is long code, and a vector is unrolled.
        let vector = if common.is_complex() && TypeId::of::<M>() != TypeId::of::<Convert>() { 1 } else { 4 };
        let tuning = job.gpu.tuning;
        let rule = |part: &Region| {
            input_cut(part, inputs).or_else(|| reach_cut(part, TARGET, self.reach())).or_else(|| map_cut(part, &tuning))
        };
        for mut part in region.simplified(TARGET).split(rule) {
            let pieces = fetch(job, &mut part, inputs)?;
            let (output, offsets) = self.locate(&part);
            let part = Region { offsets, ..part };
            let plan = plan_map(&part, inputs.len(), vector, &tuning);
            job.dispatch(|launch| launch.map::<M>(&plan, &pieces, output, types));
            job.advance(part.elements())?;
        }
        Ok(())
    }

    /// Uploads every element.
    pub(super) fn filled_from(self, gpu: &Gpu, source: &dyn Source) -> Result<Self> {
        let mut job = Job::new(gpu, self.len)?;
        let (pieces, piece_len) = self.pieces();
        let size = self.dtype.bytes();
        for piece in pieces {
            let len = piece_len.min(self.len - piece.start);
            let window = gpu.window_len(self.dtype);
            for start in (0..len).step_by(window) {
                let count = window.min(len - start);
                let mut bytes = vec![0; (count * size).next_multiple_of(16)];
                source.read((piece.start + start) * size, &mut bytes[..count * size])?;
                write(gpu, &piece.handle, start * size, bytes);
                job.advance(count)?;
            }
            if piece.mask != 0 {
                let mut bits = vec![0; len.div_ceil(128) * 16];
                source.mark_missing(piece.start, len, &mut bits);
                write(gpu, &piece.handle, piece.mask * 4, bits);
            }
            // Writes are lazy, and only a read reports their failure.
            job.read(&piece.handle.clone().offset_end(piece.handle.size_in_used() - 16))?;
        }
        Ok(self)
    }
}
