//! Finds the largest or the smallest values of each lane (top-k), or their positions.

use super::passes::{Extent, Passes};
use super::picker::{Pick, Picker, with_lane_shape};
use super::select::select;
use super::selected::find;
use super::selection::Wanted;
use crate::error::{Error, Result};
use crate::exact::End;
use crate::gpu::{Array, Gpu, Job};
use crate::kernels::order::keys::Keys;
use crate::kernels::order::pick::Picking;
use crate::layout;
use crate::reduction::{Nan, Options, Sheets, WithoutChunks};
use crate::shape::DType;
use num_bigint::BigUint;

/// The most values of a lane that are ranked. Their keys are sorted in one buffer.
const MOST_RANKED: u64 = 1 << 22;

/// Which values of a lane are wanted, and how many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ranking {
    /// This many of the largest values, the largest first.
    Largest(usize),
    /// This many of the smallest values, the smallest first.
    Smallest(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Giving {
    Values,
    Positions,
}

struct Top {
    count: usize,
    last: End,
}

pub fn check_ranking_options(options: &Options) -> Result<()> {
    if options.nan == Some(Nan::Propagate) || options.out_dtype.is_some() || options.keep_dims {
        return Err(Error::Options("a ranking leaves NaN out, and keeps the type and the axes as they are".into()));
    }
    Ok(())
}

impl Top {
    fn new(ranking: Ranking, extents: &[Extent], options: &Options) -> Result<Self> {
        let (count, last) = match ranking {
            Ranking::Largest(count) => (count, End::Lowest),
            Ranking::Smallest(count) => (count, End::Highest),
        };
        check_ranking_options(options)?;
        extents.iter().try_for_each(|extent| extent.dtype.check_ordered("ranking"))?;
        let count = extents.iter().map(Extent::longest).max().unwrap_or(0).min(count as u64);
        if count > MOST_RANKED {
            return Err(Error::TooLarge(message!("{count} values of a lane to rank, and the limit is {MOST_RANKED}")));
        }
        Ok(Self { count: count as usize, last })
    }
}

impl Wanted for Top {
    fn keys(&self, dtype: DType) -> Keys {
        Keys { last: self.last, has_position: true, ..Keys::rising(dtype, true) }
    }

    fn most(&self) -> usize {
        self.count
    }

    fn ranks(&self, values: u64, ranks: &mut Vec<u64>) {
        ranks.clear();
        ranks.extend(values.min(self.count as u64).checked_sub(1));
    }
}

/// Returns a matrix for each input, with a row for each lane, and the most values that any of its rows has.
pub fn top_of(
    gpu: &Gpu,
    passes: &mut dyn Passes,
    ranking: Ranking,
    giving: Giving,
    options: &Options,
) -> Result<Vec<(Array, usize)>> {
    let extents = passes.extents();
    let (top, job) = (Top::new(ranking, &extents, options)?, Job::around_steps(gpu)?);
    let picker = |extent: &Extent| match giving {
        Giving::Values => Picker::new(gpu, Picking::Value, extent.dtype, [extent.lanes, top.count]),
        Giving::Positions => Picker::new(gpu, Picking::Position, DType::Int64, [extent.lanes, top.count]),
    };
    let (mut pickers, mut longest) = (extents.iter().map(picker).collect::<Result<Vec<_>>>()?, vec![0; extents.len()]);
    select(gpu, passes, &extents, &top, &mut |input, selected| {
        longest[input] =
            selected.values.iter().fold(longest[input], |most, &values| top.count.min(values as usize).max(most));
        pickers[input].add(gpu, &selected, &|runs, _, rank, take| {
            take(Pick { found: [find(runs, rank as u64); 2], weight: &BigUint::ZERO, whole: &BigUint::ZERO })
        })
    })?;
    job.finish()?;
    Ok(pickers
        .into_iter()
        .zip(&extents)
        .map(|(picker, extent)| picker.finish(gpu, extent.lanes))
        .zip(longest)
        .collect())
}

/// Returns the lane and the position of each top value of one input, one lane after another and without gaps.
#[cfg(feature = "files")]
pub fn top_positions(
    gpu: &Gpu,
    passes: &mut dyn Passes,
    ranking: Ranking,
    options: &Options,
) -> Result<Vec<[usize; 2]>> {
    let (extents, mut positions) = (passes.extents(), Vec::new());
    let (top, job) = (Top::new(ranking, &extents, options)?, Job::around_steps(gpu)?);
    select(gpu, passes, &extents, &top, &mut |_, selected| {
        let key_at = selected.downloaded(gpu)?;
        for (lane, (runs, _)) in selected.lanes.clone().zip(selected.by_lane()) {
            let keys = (0..top.count as u64).map_while(|rank| key_at(find(runs, rank)));
            positions.extend(keys.map(|key| [lane, key as u64 as usize]));
        }
        Ok(())
    })?;
    job.finish().map(|_| positions)
}

fn ranked(gpu: &Gpu, array: &Array, ranking: Ranking, giving: Giving, options: &Options) -> Result<Array> {
    array.check_device(gpu)?;
    let is_grouped = options.groups.is_some();
    let axis = options.one_axis(if is_grouped { 0 } else { -1 }, array.shape(), "ranking")?;
    let (sheets, of_lanes) = Sheets::new(array, &options.clone().axes([axis as i64]))?;
    let (results, longest) = top_of(gpu, &mut vec![(array.dtype(), sheets)], ranking, giving, options)?.remove(0);
    let results = with_lane_shape(&results, &of_lanes, if is_grouped { 1 } else { axis })?;
    if results.shape().len() == 1 { layout::slice(&results, 0, 0, longest, 1) } else { Ok(results) }
}

/// Returns the largest or the smallest values along one axis, by default the last, in order. Ties go by index.
///
/// NaN and missing cells never rank: an array of rank 1 comes out shorter, and any other lane ends in missing cells. No
/// more values are given than the axis has, and at most 2^22 may be. If the options have groups, they divide the places
/// along axis 0, and each group gives a row.
///
/// ```
/// use nu_plugin_gpu::order::{self, Ranking};
/// use nu_plugin_gpu::{gpu, reduction::Options};
///
/// let gpu = gpu::open_named(None)?;
/// let scores = gpu::upload_array(&gpu, ndarray::array![4.0, 9.0, f64::NAN, 9.0])?;
/// let best = order::arg_top(&gpu, &scores, Ranking::Largest(5), &Options::new())?;
/// assert_eq!(gpu::download_array::<i64>(&gpu, &best)?, ndarray::array![1, 3, 0].into_dyn());
/// # Ok::<(), nu_plugin_gpu::Error>(())
/// ```
pub fn top<Lanes: WithoutChunks>(
    gpu: &Gpu,
    array: &Array,
    ranking: Ranking,
    options: &Options<Lanes>,
) -> Result<Array> {
    ranked(gpu, array, ranking, Giving::Values, &options.unmarked())
}

/// Returns the indices, along the ranked axis, of the values that [`top`] gives.
pub fn arg_top<Lanes: WithoutChunks>(
    gpu: &Gpu,
    array: &Array,
    ranking: Ranking,
    options: &Options<Lanes>,
) -> Result<Array> {
    ranked(gpu, array, ranking, Giving::Positions, &options.unmarked())
}
