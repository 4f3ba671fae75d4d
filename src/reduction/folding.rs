//! Takes the processor's route for lanes along axes: a file is folded into slots on the host as it is read.

use super::slab::Slab;
use crate::error::Result;
use crate::fold::{Fold, Wanted};
use crate::gpu::{Array, Gpu, Job};
use crate::host::{Source, cores};
use crate::kernels::state::Recipe;
use crate::kernels::state::folded::{self, Slots};
use crate::plan::{Gather, Region, lots, suits_fold, suits_fold_in_sequence};
use std::sync::Arc;

pub struct Folding {
    source: Arc<dyn Source>,
    recipe: Recipe,
    wanted: Wanted,
    gather: Gather,
}

impl Folding {
    /// Returns the folding of a simplified region of the inputs, or `None` if the region does not take this route.
    pub fn of(gpu: &Gpu, inputs: &[&Array], region: &Region, recipe: Recipe) -> Result<Option<Self>> {
        let is_covered = |wanted: &Wanted| wanted.second.is_none() && suits_fold(region, gpu.tuning());
        let Some(wanted) = folded::wanted(recipe).filter(is_covered) else { return Ok(None) };
        let gather = Gather::new(gpu.tuning().lot_bytes / wanted.dtype.bytes(), wanted.dtype);
        // A sequential source has a checksum, which only one pass over all of it verifies.
        let is_one_pass = region.elements() == inputs[0].whole_storage().len()
            && region.lanes() <= Slab::most_lanes(gpu, recipe)
            && suits_fold_in_sequence(region, gather);
        let source = inputs[0].file_to_fold(gpu)?.filter(|source| is_one_pass || !source.is_sequential());
        Ok(source.map(|source| Self { source, recipe, wanted, gather }))
    }

    /// Folds a region whose lanes are numbered, and returns the words of their slots.
    pub fn slots(&self, job: &mut Job, region: Region) -> Result<Vec<u32>> {
        // The count of an array without gaps needs none of its elements.
        if self.recipe.slot_words() == 0 {
            return Ok(Vec::new());
        }
        let mut slots = Slots::new(region.lanes(), region.lane_length(), self.recipe);
        if region.elements() == 0 {
            return Ok(slots.words);
        }
        let (source, gather) = (&*self.source, self.gather);
        let size = self.wanted.dtype.bytes();
        let to_seam = |first: usize| source.bytes_to_seam(first * size) / size;
        let threads = cores().min(region.elements().div_ceil(gather.len));
        Fold { source, masked: self.recipe.elements.masked, wanted: self.wanted, threads }.run(
            lots(region.simplified(0), gather, source.is_sequential(), to_seam),
            |found| found.0.iter().for_each(|(lane, fact)| slots.push(*lane, fact)),
            |elements| job.advance_on_host(elements),
        )?;
        Ok(slots.words)
    }
}
