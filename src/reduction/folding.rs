//! Takes the processor's route for lanes along axes: a file is folded into slots on the host as it is read.

use super::slab::Slab;
use crate::error::Result;
use crate::fold::{ElementSlice, Fold, FoldSpec, Matrix, MatrixFold, Partials};
use crate::gpu::{Array, Gpu, Job};
use crate::host::{Source, cores};
use crate::kernels::state::StateLayout;
use crate::kernels::state::folded::{self, Slots};
use crate::plan::{Gather, Region, lots, suits_fold, suits_fold_in_sequence};
use crate::shape::DType;
use fearless_simd::Level;
use std::sync::{Arc, Mutex, PoisonError};

/// The file of an array that takes the processor's route.
pub struct FoldedFile {
    source: Arc<dyn Source>,
    dtype: DType,
    masked: bool,
    gather: Gather,
}

impl FoldedFile {
    /// Returns the file, or `None` if a simplified region of the array does not take this route. One pass over the file
    /// can serve `most_lanes`.
    pub fn of(gpu: &Gpu, array: &Array, region: &Region, most_lanes: usize) -> Result<Option<Self>> {
        if !suits_fold(region, gpu.tuning()) {
            return Ok(None);
        }
        let (dtype, masked) = (array.dtype(), array.is_masked());
        let gather = Gather::new(gpu.tuning().lot_bytes / dtype.bytes(), dtype);
        // A sequential source has a checksum, which only one pass over all of it verifies.
        let is_one_pass = region.elements() == array.whole_storage().len()
            && region.lanes() <= most_lanes
            && suits_fold_in_sequence(region, gather);
        let source = array.file_to_fold(gpu)?.filter(|source| is_one_pass || !source.is_sequential());
        Ok(source.map(|source| Self { source, dtype, masked, gather }))
    }

    /// Reads a region whose lanes are numbered, on all cores. Each thread gets a function from `start` for its lots.
    pub fn read<Add: FnMut(ElementSlice, &[Matrix])>(
        &self,
        job: &mut Job,
        region: Region,
        start: impl Fn() -> Add + Sync,
    ) -> Result<()> {
        if region.elements() == 0 {
            return Ok(());
        }
        let (source, element_bytes) = (&*self.source, self.dtype.bytes());
        let to_seam = |first: usize| source.bytes_to_seam(first * element_bytes) / element_bytes;
        let threads = cores().min(region.elements().div_ceil(self.gather.len));
        let lots = lots(region.simplified(0), self.gather, source.is_sequential(), to_seam);
        let fold = Fold { source, masked: self.masked, element_bytes, threads };
        fold.run(lots, start, |elements| job.advance_on_host(elements))
    }
}

/// A reduction that takes the processor's route.
pub struct Folding {
    file: FoldedFile,
    state_layout: StateLayout,
    spec: FoldSpec,
}

impl Folding {
    /// Returns the folding of a simplified region of the inputs, or `None` if the region does not take this route.
    pub fn of(gpu: &Gpu, inputs: &[&Array], region: &Region, state_layout: StateLayout) -> Result<Option<Self>> {
        let Some(spec) = folded::fold_spec(state_layout).filter(|spec| spec.second.is_none()) else {
            return Ok(None);
        };
        let file = FoldedFile::of(gpu, inputs[0], region, Slab::most_lanes(gpu, state_layout))?;
        Ok(file.map(|file| Self { file, state_layout, spec }))
    }

    /// Folds a region whose lanes are numbered, and returns the words of their slots.
    pub fn slots(&self, job: &mut Job, region: Region) -> Result<Vec<u32>> {
        // The count of an array without gaps needs none of its elements.
        if self.state_layout.slot_words() == 0 {
            return Ok(Vec::new());
        }
        let slots = Mutex::new(Slots::new(region.lanes(), region.lane_length(), self.state_layout));
        self.file.read(job, region, || {
            let (mut fold, mut partials, slots) =
                (MatrixFold::new(self.spec, Level::new()), Partials::default(), &slots);
            move |slice: ElementSlice, matrices: &[Matrix]| {
                partials.0.clear();
                matrices.iter().for_each(|&matrix| fold.add(slice, matrix, &mut partials));
                let mut slots = slots.lock().unwrap_or_else(PoisonError::into_inner);
                partials.0.iter().for_each(|(lane, partial)| slots.push(*lane, partial));
            }
        })?;
        Ok(slots.into_inner().unwrap_or_else(PoisonError::into_inner).words)
    }
}
