//! Counts the values of each lane in the bins of a histogram.

use super::edges::{Bins, Crossings, Edges, Extremes};
use super::passes::{Extent, Passes};
use super::picker::with_lane_shape;
use super::spilling_counters::SpillingCounters;
use super::{folded_bins, long};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu, Job};
use crate::host::{MemoryGuard, Values};
use crate::kernels::order::bins::Thresholds;
use crate::kernels::order::keys::Keys;
use crate::plan::runs_of;
use crate::plan::tuning::SEARCH_TURNS;
use crate::reduction::{Nan, Options, Sheets, WithoutChunks, sheet_type};
use crate::shape::DType;

/// The edges of some bins, and the number of values in each.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Histogram {
    /// The edges, of which there is one more than there are bins. Each is exact, and rounded once.
    pub edges: Vec<f64>,
    /// The counts as `int64`, with the bins along the last axis.
    pub counts: Array,
}

/// Returns the edges in the form that the kernel takes, for elements that are decimals times `10^scale`.
fn thresholds(gpu: &Gpu, keys: Keys, scale: u32, edges: &Edges, crossings: &Crossings) -> Result<Thresholds> {
    let Crossings { lowest, highest } = crossings;
    let words: Vec<u32> = [highest].into_iter().chain(lowest).flat_map(|&key| keys.split(key)).collect();
    let [low, high] = [0, edges.bins()].map(|edge| edges.floats[edge] * 10f64.powi(scale as i32));
    let least = keys.value(lowest[0]).to_f64();
    Ok(Thresholds {
        keys: gpu.scratch_filled(words)?,
        count: lowest.len(),
        bins: edges.bins(),
        origin: (if keys.dtype.is_integer() { low - least } else { low }) as f32,
        density: (edges.bins() as f64 / (high - low)) as f32,
    })
}

/// Adds the values of the sheets to `counts`, which has the bins of one lane after another.
fn count(gpu: &Gpu, sheets: &Sheets, keys: Keys, thresholds: &Thresholds, counts: &mut [u64]) -> Result<()> {
    let (mut job, bins) = (Job::new(gpu, sheets.elements())?, thresholds.bins);
    for lanes in runs_of(0..sheets.lanes(), (SpillingCounters::most(gpu) / bins).max(1)) {
        let (mut spilling_counters, first) = (SpillingCounters::new(lanes.len() * bins), lanes.start * bins);
        sheets.for_each(&mut job, lanes, sheets.cutting(gpu, SEARCH_TURNS), |job, sheet| {
            let counters = spilling_counters.with_room(job, sheet)?;
            job.run(|launch| launch.count_bins(sheet, keys, thresholds, counters))
        })?;
        counts[first..].iter_mut().zip(spilling_counters.totals(&mut job)?).for_each(|(count, more)| *count += more);
    }
    job.finish().map(drop)
}

/// Returns the histogram of one input, whose elements may be decimals, or floats that were `widened_from` another type.
/// The counts have a row for each lane. The bins must have been checked.
pub fn histogram_of(
    gpu: &Gpu,
    passes: &mut dyn Passes,
    bins: &Bins,
    widened_from: Option<DType>,
    options: &Options,
) -> Result<Histogram> {
    let Extent { dtype, lanes, .. } = passes.extents().remove(0);
    if options.nan == Some(Nan::Propagate) || options.out_dtype.is_some() {
        return Err(Error::Options("a histogram leaves NaN out, and its counts are int64".into()));
    }
    dtype.check_ordered("histogram")?;
    let len = lanes.saturating_mul(bins.count());
    if !MemoryGuard::default().fits(len.saturating_mul(2 * size_of::<u64>()), 0) {
        return Err(Error::TooLarge(message!("{len} counts do not fit the host's memory")));
    }
    let (original, scale, dictionary) =
        (widened_from.unwrap_or(dtype), options.scale(), options.dictionaries[0].as_ref());
    let edges = Edges::new(bins, original, scale, || {
        let mut extremes = Extremes::default();
        passes.pass(gpu, &mut |gpu, _, sheets| extremes.add(gpu, sheets.array(), dictionary)).map(|()| extremes)
    })?;
    let (keys, mut counts) = (Keys::rising(sheet_type(dtype), true), vec![0; len]);
    let job = Job::around_steps(gpu)?;
    if let Some(dictionary) = dictionary {
        counts = long::counts(gpu, passes, dictionary, &edges.first_digits(scale))?;
    } else if let Some(crossings) = edges.crossings(original, keys, scale) {
        let mut for_kernels = None;
        passes.pass(gpu, &mut |gpu, _, sheets| {
            if folded_bins::count(gpu, sheets, keys, &crossings, &mut counts)? {
                return Ok(());
            }
            let own = for_kernels.take().map_or_else(|| thresholds(gpu, keys, scale, &edges, &crossings), Ok)?;
            count(gpu, sheets, keys, for_kernels.insert(own), &mut counts)
        })?;
    }
    job.finish()?;
    let counts = Values::whole(DType::Int64, bytemuck::cast_slice(&counts).into());
    Ok(Histogram { counts: Array::lazy(gpu, counts.into_unread(&[lanes, edges.bins()])), edges: edges.floats })
}

/// Counts the values of each lane, by default of the whole array, in bins that all lanes share. Ints are compared with
/// the edges exactly, and floats with the nearest floats of their own type. NaN, and values outside the edges, are left
/// out. If the options have groups, they divide the places along axis 0.
///
/// ```
/// use nu_plugin_gpu::order::{self, Bins};
/// use nu_plugin_gpu::{gpu, reduction::Options};
///
/// let gpu = gpu::open_named(None)?;
/// let x = gpu::upload_array(&gpu, ndarray::array![0.0, 0.5, 1.0, 2.0])?;
/// let histogram = order::histogram(&gpu, &x, &Bins::Count(2), &Options::new())?;
/// assert_eq!(histogram.edges, [0.0, 1.0, 2.0]);
/// assert_eq!(gpu::download_array::<i64>(&gpu, &histogram.counts)?, ndarray::array![2, 2].into_dyn());
/// # Ok::<(), nu_plugin_gpu::Error>(())
/// ```
pub fn histogram<Lanes: WithoutChunks>(
    gpu: &Gpu,
    array: &Array,
    bins: &Bins,
    options: &Options<Lanes>,
) -> Result<Histogram> {
    let options = &options.unmarked();
    array.check_device(gpu)?;
    bins.check()?;
    let (sheets, of_lanes) = Sheets::new(array, options)?;
    let Histogram { edges, counts } = histogram_of(gpu, &mut vec![(array.dtype(), sheets)], bins, None, options)?;
    Ok(Histogram { edges, counts: with_lane_shape(&counts, &of_lanes, of_lanes.shape.len())? })
}
