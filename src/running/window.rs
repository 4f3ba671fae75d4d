//! Decides which elements each window has, and where its result goes.

use super::lengths::{Lengths, end_to_end};
use super::prefixes::{Prefixes, axis_of, lanes_of, spec_of};
use super::{extremes, long, quantiles, totals};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu, Job, OutputBuffer, Report, Target};
use crate::host::MemoryGuard;
use crate::layout::{with_axis_first, with_axis_last, with_last_axis_at};
use crate::order::{self, Method};
use crate::reduction::{Groups, Options, Reduction, WithoutChunks, check_row_groups};
use crate::shape::{DType, Layout, Span};

/// The statistic that is taken of each window.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Rolling {
    /// The sum, mean, min, max, variance, standard deviation or count.
    Reduction(Reduction),
    /// One [quantile](crate::order::quantiles), of a window of up to 2^22 elements.
    Quantile(f64, Method),
}

impl From<Reduction> for Rolling {
    fn from(reduction: Reduction) -> Self {
        Self::Reduction(reduction)
    }
}

/// The rule for which neighbours along an axis form a window. A plain length converts into a window for each run of
/// that many elements, so the axis comes out shorter.
#[derive(Clone, Debug)]
pub struct Window(pub(crate) Reach);

#[derive(Clone, Debug)]
pub enum Reach {
    Places {
        len: usize,
        is_padded: bool,
    },
    /// Each place has a time. `has_time` says which of the times count, and is `None` if all do.
    Time {
        span: u64,
        times: Vec<i64>,
        has_time: Option<Vec<bool>>,
    },
}

impl From<usize> for Window {
    fn from(len: usize) -> Self {
        Self(Reach::Places { len, is_padded: false })
    }
}

impl Window {
    /// Makes a window for each run of `len` elements, with its result in the place of its last element. The places
    /// before the first window is full are missing.
    pub fn padded(len: usize) -> Self {
        Self(Reach::Places { len, is_padded: true })
    }

    /// Makes a window for each place, of that place and the earlier ones whose time is less than `span` before its own.
    /// `times` has a time for each place, in any unit. [`window`] fails if a time is earlier than the one before it in
    /// its group. A place without a time is in no window, and its result is missing.
    pub fn of_time(span: u64, times: impl IntoIterator<Item = Option<i64>>) -> Result<Self> {
        let (times, has_time) = times.into_iter().map(|time| (time.unwrap_or(0), time.is_some())).unzip();
        Self::of_some_times(span, times, has_time)
    }

    /// Works as [`Self::of_time`] does, with flags that say which places have a time.
    pub(crate) fn of_some_times(span: u64, times: Vec<i64>, has_time: Vec<bool>) -> Result<Self> {
        if span == 0 {
            return Err(Error::Options("a window must reach back by more than 0".into()));
        }
        Ok(Self(Reach::Time { span, times, has_time: has_time.contains(&false).then_some(has_time) }))
    }

    /// Returns the number of results for a lane or a group that has `places` places, or `None` if each place gets a
    /// result.
    #[cfg(feature = "files")]
    pub(crate) fn shortened(&self, places: usize) -> Option<usize> {
        if let Reach::Places { len, is_padded: false } = self.0 {
            Some(places.saturating_sub(len.saturating_sub(1)))
        } else {
            None
        }
    }
}

impl Rolling {
    /// Fails if this statistic cannot be taken of such windows, whatever their elements are.
    pub(crate) fn check(self, Window(reach): &Window) -> Result<()> {
        let len = if let &Reach::Places { len, .. } = reach { len } else { 1 };
        match self {
            _ if len == 0 => Err(Error::Options("a window must be at least 1 long".into())),
            Self::Quantile(quantile, method) => {
                quantiles::check_len(len).and(quantiles::fraction(quantile, method).map(drop))
            }
            Self::Reduction(_) => Ok(()),
        }
    }

    /// Returns the type of the results, or fails if this statistic cannot be taken of the array's windows.
    fn result_type(self, array: &Array, longest: usize, options: &Options) -> Result<DType> {
        use Reduction::*;
        match self {
            Self::Reduction(own @ (Sum | Mean | Min | Max | Variance { .. } | Stddev { .. } | Count)) => {
                Ok(spec_of(array, own, longest, options)?.out)
            }
            Self::Reduction(other) => {
                Err(Error::Options(message!("the {} cannot be taken over windows", other.name())))
            }
            Self::Quantile(_, method) => {
                quantiles::check_len(longest).and(order::quantile_type(array.dtype(), method, options))
            }
        }
    }
}

/// Returns a statistic of each window along one axis, by default the first. Each result is what that statistic gives
/// for its window alone.
///
/// If the options have groups, they divide the places along axis 0, and each window lies within one group. The results
/// of padded windows and of windows of time stay in the places of their rows. The results of other windows come group
/// after group.
pub fn window<Lanes: WithoutChunks>(
    gpu: &Gpu,
    array: &Array,
    statistic: impl Into<Rolling>,
    window: impl Into<Window>,
    options: &Options<Lanes>,
) -> Result<Array> {
    of_windows(gpu, array, statistic.into(), &window.into(), &options.unmarked())
}

/// Works as [`window`] does, with a borrowed window and without generic arguments.
pub fn of_windows(
    gpu: &Gpu,
    array: &Array,
    statistic: Rolling,
    window @ Window(reach): &Window,
    options: &Options,
) -> Result<Array> {
    array.check_device(gpu).and_then(|()| statistic.check(window))?;
    let axis = axis_of(array.shape(), options)?;
    options.groups.iter().try_for_each(|groups| check_row_groups(array.shape(), groups, options))?;
    let (groups, places) = (options.groups.as_ref(), array.shape()[axis]);
    let along = Along { gpu, statistic, options: &Options { groups: None, ..options.clone().axes([0]) } };
    let rows = &with_axis_first(array, axis);
    let results = match (reach, groups) {
        (&Reach::Places { len, is_padded: false }, None) => along.runs(rows, len),
        (&Reach::Places { len, is_padded: true }, None) => {
            gpu::padded(gpu, &along.runs(rows, len)?, [places.min(len - 1), 0])
        }
        (&Reach::Places { len, is_padded }, Some(groups)) => along.runs_in_groups(rows, len, is_padded, groups),
        (Reach::Time { times, .. }, _) if times.len() != places => {
            Err(Error::Shape(message!("there are {} times for an axis of {places} places", times.len())))
        }
        (Reach::Time { span, times, has_time }, _) => along.of_time(rows, *span, times, has_time.as_deref(), groups),
    }?;
    Ok(with_axis_first(&results, axis))
}

/// A statistic that is to be taken of windows along axis 0.
struct Along<'a> {
    gpu: &'a Gpu,
    statistic: Rolling,
    options: &'a Options,
}

/// Inverts `order`: returns the place in it of each of `rows` rows, or `None` for a row that it leaves out.
fn places_in(order: &[usize], rows: usize) -> Vec<Option<usize>> {
    let mut places = vec![None; rows];
    order.iter().enumerate().for_each(|(place, &row)| places[row] = Some(place));
    places
}

fn too_early(row: usize, before: usize, has_groups: bool) -> Error {
    let within = if has_groups { " in its group" } else { "" };
    Error::Options(message!(
        "the time of row {row} is earlier than that of row {before}, the one before it{within}; sort the rows by time first"
    ))
}

impl Along<'_> {
    /// Returns an array of the results' type that has no elements, and `places` along axis 0.
    fn empty_result(&self, rows: &Array, places: usize) -> Result<Array> {
        let output = OutputBuffer::new(self.gpu, self.statistic.result_type(rows, 0, self.options)?, 0, false)?;
        Ok(Array::written(self.gpu, output, &[&[places], &rows.shape()[1..]].concat(), Report::default()))
    }

    /// Returns a result for each run of `len` rows.
    fn runs(&self, rows: &Array, len: usize) -> Result<Array> {
        let (&Self { gpu, options, .. }, count) = (self, rows.shape()[0].saturating_sub(len - 1));
        if count == 0 || rows.len() == 0 {
            return self.empty_result(rows, count);
        }
        self.statistic.result_type(rows, len, options)?;
        let (Rolling::Reduction(reduction), None) = (self.statistic, &options.dictionaries[0]) else {
            let all = self.by_lengths(rows, &Lengths::fixed(len, rows.shape()[0]))?;
            return Ok(all.viewed(all.layout.sliced(0, Span::run(len - 1, count))));
        };
        let ((lanes, layout), spec) = (lanes_of(rows, 0, count), spec_of(rows, reduction, len, options)?);
        let may_be_missing = spec.fewest as usize > if spec.state_layout.elements.may_skip() { 0 } else { len };
        let mut job = Job::new(gpu, lanes.len())?;
        let output = OutputBuffer::new(gpu, spec.out, layout.len(), may_be_missing)?;
        let (target, is_extreme) =
            (Target::new(&output, layout.clone()), matches!(reduction, Reduction::Min | Reduction::Max));
        if is_extreme {
            extremes::write_runs(&mut job, &lanes, reduction, spec, len, &target)?;
        } else {
            Prefixes::of_totals(gpu, &lanes, reduction, spec, Some(len), options)?
                .write(&mut job, &lanes, None, &target)?;
        }
        let mut report = job.finish()?.unless_overflow(reduction.name(), spec.out)?;
        // The extremes of long windows are written by jobs of their own, so this job's report lacks their missing
        // cells.
        report.nulls |= is_extreme && may_be_missing;
        Ok(with_last_axis_at(&Array::written(gpu, output, &layout.shape, report), 0))
    }

    /// Returns a result for each run of `len` rows within a group. The rows are put in order of group, and the runs
    /// that cross from one group to the next are dropped.
    fn runs_in_groups(&self, rows: &Array, len: usize, is_padded: bool, groups: &Groups) -> Result<Array> {
        let (gpu, of_rows, sizes, mut order) = (self.gpu, groups.of_rows(), groups.sizes(), groups.order());
        order.retain(|&row| sizes[of_rows[row] as usize] >= len as u64);
        let sorted = gpu::scatter(gpu, rows, &places_in(&order, of_rows.len()), order.len())?;
        let group_at = |place: usize| of_rows[order[place]];
        let is_whole = |&start: &usize| group_at(start) == group_at(start + len - 1);
        let starts = Vec::from_iter((0..order.len().saturating_sub(len - 1)).filter(is_whole));
        let results = match self.runs(&sorted, len) {
            // The run that overflowed may be one that is dropped, so each group is tried by itself.
            Err(Error::Overflow { .. }) if !starts.is_empty() => {
                let of_group = |own: &[usize]| {
                    self.runs(&sorted.viewed(sorted.layout.sliced(0, Span::run(own[0], own.len() + len - 1))), len)
                };
                gpu::joined(
                    gpu,
                    starts.chunk_by(|&a, &b| group_at(a) == group_at(b)).map(of_group).collect::<Result<_>>()?,
                )
            }
            all => gpu::take(gpu, &all?, &starts),
        }?;
        if !is_padded {
            return Ok(results);
        }
        gpu::scatter(
            gpu,
            &results,
            &Vec::from_iter(starts.iter().map(|start| Some(order[start + len - 1]))),
            of_rows.len(),
        )
    }

    /// Returns a result for the window of time that ends at each row. The rows that have a time are put in order of
    /// group, and their results are put back in the order of the rows.
    fn of_time(
        &self,
        rows: &Array,
        span: u64,
        times: &[i64],
        has_time: Option<&[bool]>,
        groups: Option<&Groups>,
    ) -> Result<Array> {
        if times.len() > u32::MAX as usize || !MemoryGuard::default().fits(times.len() * 8 * size_of::<usize>(), 0) {
            return Err(Error::TooLarge(message!("the windows of {} times do not fit the host's memory", times.len())));
        }
        if groups.is_none() && has_time.is_none() {
            let lengths = lengths_of(times.len(), span, |row| (0, times[row]));
            return self.by_lengths(rows, &lengths.map_err(|rows| too_early(rows[0], rows[0] - 1, false))?);
        }
        let mut order = groups.map_or_else(|| (0..times.len()).collect(), Groups::order);
        order.retain(|&row| has_time.is_none_or(|has_time| has_time[row]));
        let in_order =
            Vec::from_iter(order.iter().map(|&row| (groups.map_or(0, |all| all.of_rows()[row]), times[row])));
        let lengths = lengths_of(order.len(), span, |place| in_order[place]).map_err(|places| {
            let first = places.into_iter().min_by_key(|&place| order[place]).expect("one is early");
            too_early(order[first], order[first - 1], groups.is_some())
        })?;
        let sorted = gpu::scatter(self.gpu, rows, &places_in(&order, times.len()), order.len())?;
        let places = Vec::from_iter(order.into_iter().map(Some));
        gpu::scatter(self.gpu, &self.by_lengths(&sorted, &lengths)?, &places, times.len())
    }

    /// Returns a result for the window that ends at each row.
    fn by_lengths(&self, rows: &Array, lengths: &Lengths) -> Result<Array> {
        let Self { gpu, statistic, options } = *self;
        if rows.len() == 0 {
            return self.empty_result(rows, rows.shape()[0]);
        }
        statistic.result_type(rows, lengths.longest, options)?;
        let lanes = with_axis_last(rows, 0);
        let elements = &end_to_end(gpu, &lanes)?;
        let results = match (statistic, &options.dictionaries[0]) {
            (Rolling::Reduction(reduction), Some(dictionary)) => {
                long::run(gpu, elements, dictionary, reduction, Some(lengths), options)
            }
            (Rolling::Quantile(quantile, _), Some(dictionary)) => {
                long::quantiles(gpu, elements, dictionary, quantile, lengths, options)
            }
            (Rolling::Quantile(quantile, method), None) => {
                quantiles::of_windows(gpu, elements, (quantile, method), lengths, options)
            }
            (Rolling::Reduction(reduction), None) => match spec_of(rows, reduction, lengths.longest, options)? {
                spec if matches!(reduction, Reduction::Min | Reduction::Max) => {
                    extremes::of_windows(gpu, elements, reduction, spec, lengths)
                }
                spec => totals::of_windows(gpu, elements, reduction, spec, lengths, options),
            },
        }?;
        Ok(with_last_axis_at(&results.viewed(Layout::packed(lanes.shape())), 0))
    }
}

/// Returns the length of the window of time that ends at each place. The places must be in order of group. The error
/// lists the places whose time is earlier than the one before it.
fn lengths_of(places: usize, span: u64, group_and_time: impl Fn(usize) -> (u32, i64)) -> Result<Lengths, Vec<usize>> {
    let (mut lengths, mut early, mut start) = (Vec::with_capacity(places), Vec::new(), 0);
    for place in 0..places {
        let ((group, time), (group_before, time_before)) =
            (group_and_time(place), group_and_time(place.saturating_sub(1)));
        if group != group_before || time < time_before {
            early.extend((group == group_before).then_some(place));
            start = place;
        }
        while group_and_time(start).1.abs_diff(time) >= span {
            start += 1;
        }
        lengths.push((place + 1 - start) as u32);
    }
    if early.is_empty() { Ok(Lengths::listed(lengths)) } else { Err(early) }
}
