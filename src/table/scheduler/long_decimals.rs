//! Finds out whether the outputs of a plan have decimals that are too long for kernels.

use super::inferences::Inferences;
use super::pass::fold;
use super::plan::Plan;
use crate::columnar::{ColumnType, Inference, Width};
use crate::error::Result;
use std::ops::Range;
use std::sync::Arc;

impl Plan {
    /// Returns whether any output has decimals that are too long for a device. Outputs that go `together` are also
    /// judged at the one scale in which they meet. Where the types leave the answer open, this takes a pass.
    pub fn has_long_decimals(self: &Arc<Self>, together: bool) -> Result<bool> {
        self.has_long_decimals_in(0..self.program.outputs.len(), together)
    }

    /// Does what [`Self::has_long_decimals`] does, for only the outputs at some `places`.
    pub fn has_long_decimals_in(self: &Arc<Self>, places: Range<usize>, together: bool) -> Result<bool> {
        let types = Vec::from_iter(self.program.outputs[places.clone()].iter().map(|output| &output.column_type));
        let is_wide = |own: &ColumnType| {
            own.numbers.as_ref().is_ok_and(|own| own.decimals.is_some_and(|own| own.width > Width::Int64))
        };
        let mut numbers = types.iter().filter_map(|own| own.numbers.as_ref().ok());
        if numbers.any(|own| own.scale().is_some() && !own.has_scale_for_kernels()) {
            return Ok(true);
        }
        let is_rescaled = together && types.windows(2).any(|pair| pair[0].scale() != pair[1].scale());
        let doubtful =
            Vec::from_iter(places.zip(types).filter(|(_, own)| is_rescaled || is_wide(own)).map(|(place, _)| place));
        if doubtful.is_empty() {
            return Ok(false);
        }
        let (found, mut all) = (fold(self, doubtful, Inferences::default())?.state.of_outputs, Inference::default());
        found.values().filter(|_| is_rescaled).for_each(|inference| all.merge(inference));
        Ok(found.values().chain([&all]).any(|inference| is_wide(&inference.column_type())))
    }
}
