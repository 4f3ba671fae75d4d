//! Takes every lane of some inputs through a selection, a slab at a time.

use super::passes::{Extent, Passes};
use super::selected::Selected;
use super::selection::{Selection, Wanted, most_sorted};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::kernels::order::keys::POSITION_WORDS;
use crate::plan::tuning::{SAMPLE_GAIN, SORTED_RUN};
use crate::reduction::Sheets;
use std::ops::Range;

/// Cuts an input's lanes into slabs, so that the keys that each slab must sort fit the scratch memory.
fn slabs(gpu: &Gpu, extent: &Extent, wanted: usize) -> Vec<Range<usize>> {
    // A lane's brackets take as much memory as a few keys.
    const LEAST: u64 = 8;
    let (mut slabs, mut start, mut room) = (Vec::new(), 0, most_sorted(gpu));
    for lane in 0..extent.lanes {
        let length = extent.length(lane);
        let needed = (if length <= SORTED_RUN { length } else { length.min(2 * wanted as u64) }).max(LEAST);
        if needed > room && lane > start {
            slabs.push(start..lane);
            (start, room) = (lane, most_sorted(gpu));
        }
        room = room.saturating_sub(needed);
    }
    slabs.extend((start < extent.lanes).then_some(start..extent.lanes));
    slabs
}

/// Returns a ceiling for each long lane of which only the first ranks are wanted: a key that no wanted key lies above.
/// It is the key of the last wanted rank in a sample of the lane. The first pass then counts few keys, which pays
/// because atomic additions are most of its work.
fn ceilings(
    gpu: &Gpu,
    wanted: &dyn Wanted,
    extent: &Extent,
    sheets: &Sheets,
    lanes: &Range<usize>,
) -> Result<Vec<Option<u128>>> {
    let (step, mut ceilings) = (gpu.tuning().sample_step, vec![None; lanes.len()]);
    let pays =
        wanted.keys(sheets.dtype()).has_position && sheets.length() / (step * SAMPLE_GAIN) >= wanted.most().max(step);
    let Some(sample) = sheets.sample(step).filter(|_| pays) else { return Ok(ceilings) };
    let mut selection = Selection::new(gpu, wanted, &Extent::of(extent.dtype, &sample), lanes.clone(), |_| None)?;
    while selection.is_counting() {
        selection.push(gpu, &sample)?;
        selection.end_pass(gpu)?;
    }
    for (lane, high) in selection.ceilings() {
        let (of_value, position) = (high >> (32 * POSITION_WORDS) << (32 * POSITION_WORDS), high as u64);
        ceilings[lane] = Some(of_value | u128::from(position.saturating_mul(step as u64)));
    }
    Ok(ceilings)
}

/// Selects the wanted keys of every lane. `take` gets the number of each input and what was found in each of its slabs,
/// in order.
pub fn select(
    gpu: &Gpu,
    passes: &mut dyn Passes,
    extents: &[Extent],
    wanted: &dyn Wanted,
    take: &mut dyn FnMut(usize, Selected) -> Result<()>,
) -> Result<()> {
    // If an input can only be read whole, all its slabs share each pass.
    let mut together: Vec<Vec<Selection>> = Vec::new();
    for (input, extent) in extents.iter().enumerate().filter(|_| wanted.most() > 0) {
        together.push(Vec::new());
        for lanes in slabs(gpu, extent, wanted.most()) {
            let Some(sheets) = passes.at_hand(input) else {
                together[input].push(Selection::new(gpu, wanted, extent, lanes, |_| None)?);
                continue;
            };
            sheets.cache(gpu)?;
            let ceilings = ceilings(gpu, wanted, extent, sheets, &lanes)?;
            let mut selection = Selection::new(gpu, wanted, extent, lanes, |lane| ceilings[lane])?;
            while !selection.is_done() {
                selection.push(gpu, sheets)?;
                selection.end_pass(gpu)?;
            }
            take(input, selection.finish())?;
        }
    }
    while !together.iter().flatten().all(Selection::is_done) {
        passes.pass(gpu, &mut |gpu, input, sheets| {
            together[input].iter_mut().try_for_each(|slab| slab.push(gpu, sheets))
        })?;
        together.iter_mut().flatten().try_for_each(|slab| slab.end_pass(gpu))?;
    }
    for (input, slabs) in together.into_iter().enumerate() {
        slabs.into_iter().try_for_each(|slab| take(input, slab.finish()))?;
    }
    Ok(())
}
