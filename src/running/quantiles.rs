//! Computes the quantiles of windows with wavelet trees. The elements are cut into blocks that overlap by the longest
//! window, so each window lies in one block. `kernels/running/ranks.rs` says how a block's tree is built.

use super::lengths::Lengths;
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu, Job, OutputBuffer, Target, read_rectangle};
use crate::kernels::launch::Buffer;
use crate::kernels::running::{Blocks, MERGED_RUN, Ranking, Selecting};
use crate::order::{self, Fractions, Method};
use crate::plan::runs_of;
use crate::plan::tuning::{BLOCK_WINDOWS, FORMULA_TURNS, LONGEST_RANKED_WINDOW};
use crate::reduction::{Nan, Options, Sheets, sheet_type};
use crate::shape::{DType, Layout, Rectangle};
use std::ops::Range;

/// The buffers in which blocks are ranked. They are used again for each batch of blocks.
struct Workspace {
    records: [Buffer; 2],
    positions: [Buffer; 2],
    levels: Buffer,
}

impl Workspace {
    fn new(gpu: &Gpu, blocks: &Blocks) -> Result<Self> {
        // The blocks of a long window outgrow the room for scratch.
        let words = |count: usize| gpu.reserve_cacheable(4 * count)?.for_reuse(4 * count);
        let (records, positions) = (blocks.slots() * blocks.ranking.record_words(), blocks.slots());
        Ok(Self {
            records: [words(records)?, words(records)?],
            positions: [words(positions)?, words(positions)?],
            levels: words(blocks.level_words())?,
        })
    }

    /// Ranks the blocks for the windows that end at `ends`. Afterwards `records[0]` holds the sorted records.
    fn rank(&mut self, job: &mut Job, elements: &Array, blocks: &Blocks, ends: &Range<usize>) -> Result<()> {
        let (dtype, covered) = (blocks.ranking.dtype, ends.start.saturating_sub(blocks.overlap)..ends.end);
        for positions in runs_of(covered, job.gpu.portion_len(dtype)) {
            let rectangle = Rectangle { lanes: 0..1, positions };
            let input = read_rectangle(job, elements, 0, &rectangle, dtype)?;
            let skipped = rectangle.positions.start + blocks.overlap - ends.start;
            let given = skipped..skipped + rectangle.positions.len();
            job.run(|launch| {
                launch.make_records(
                    blocks,
                    &input,
                    given,
                    rectangle.positions.start == ends.start.saturating_sub(blocks.overlap),
                    &self.records[0],
                )
            })?;
        }
        for level in 0..blocks.levels {
            job.run(|launch| launch.merge_records(blocks, level, &self.records[0], &self.records[1]))?;
            self.records.swap(0, 1);
        }
        for level in 0..blocks.levels {
            let from = if level == 0 { &self.records[0] } else { &self.positions[0] };
            job.run(|launch| launch.merge_positions(blocks, level, from, &self.positions[1], &self.levels))?;
            self.positions.swap(0, 1);
        }
        Ok(())
    }
}

/// Returns the numerator and the denominator of the fraction that a quantile stands for.
pub fn fraction(quantile: f64, method: Method) -> Result<[u64; 2]> {
    let too_small = || Error::Value(message!("a rolling quantile is 0 or at least 1e-18, and {quantile:e} is not"));
    Fractions::new(&[quantile], method)?.in_words(0).ok_or_else(too_small)
}

pub fn check_len(longest: usize) -> Result<()> {
    if longest > LONGEST_RANKED_WINDOW {
        return Err(Error::TooLarge(message!("a quantile of a window of {longest} elements, and the limit is 2^22")));
    }
    Ok(())
}

/// Returns a quantile of the window that ends at each element. The array must have one axis.
pub fn of_windows(
    gpu: &Gpu,
    elements: &Array,
    (quantile, method): (f64, Method),
    lengths: &Lengths,
    options: &Options,
) -> Result<Array> {
    let (out, fraction) = (order::quantile_type(elements.dtype(), method, options)?, fraction(quantile, method)?);
    let longest = lengths.longest;
    let sheets = Sheets::of_rows(&[elements]);
    sheets.cache(gpu)?;
    let bits = sheets.used_bits(gpu, false)?.pop().unwrap_or_default();
    let ranking = Ranking { dtype: sheet_type(elements.dtype()), has_gaps: bits.has_missing || bits.has_nan };
    let skips_nan = options.nan == Some(Nan::Skip);
    let selecting = Selecting { method, skips_nan, is_decimal: options.scale() > 0, out };

    let overlap = longest - 1;
    let wanted = (BLOCK_WINDOWS * longest).min(elements.len() + overlap).clamp(MERGED_RUN, 2 * LONGEST_RANKED_WINDOW);
    let mut blocks = Blocks { ranking, levels: wanted.next_power_of_two().ilog2(), overlap, count: 1 };
    let most_blocks = (gpu.tuning().scratch_bytes / (4 * ranking.record_words() * blocks.len())).max(1);
    blocks.count = most_blocks.min(elements.len().div_ceil(blocks.windows()));

    let mut job = Job::new(gpu, elements.len())?;
    let output = OutputBuffer::new(gpu, out, elements.len(), bits.has_missing)?;
    let (target, mut workspace) =
        (Target::new(&output, Layout::packed(&[elements.len()])), Workspace::new(gpu, &blocks)?);
    let most_results = gpu.portion_len(DType::Float64).min(gpu.tuning().most_elements(FORMULA_TURNS));
    for ends in runs_of(0..elements.len(), blocks.count * blocks.windows()) {
        let blocks = Blocks { count: ends.len().div_ceil(blocks.windows()), ..blocks };
        workspace.rank(&mut job, elements, &blocks, &ends)?;
        for positions in runs_of(ends.clone(), most_results) {
            let (first, table, count) =
                (positions.start - ends.start, lengths.table(positions.clone()), positions.len());
            let ranked = [&workspace.records[0], &workspace.levels];
            let numbers = [fraction[0], fraction[1], 10u64.pow(options.scale())];
            target.write(&mut job, &Rectangle { lanes: 0..1, positions }, 1, |job, output| {
                job.dispatch(|launch| {
                    launch.select_quantiles(&blocks, ranked, (first, table), selecting, numbers, output)
                })
            })?;
            job.advance(count)?;
        }
    }
    Ok(Array::written(gpu, output, elements.shape(), job.finish()?))
}
