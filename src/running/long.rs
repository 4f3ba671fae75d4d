//! Computes running statistics of decimals that are too long for a device. The processor keeps their sums as big
//! integers.

use super::lengths::Lengths;
use super::quantiles;
use crate::error::Result;
use crate::exact::{Dyadic, LaneState, Monomial, Total};
use crate::gpu::{Array, Gpu, download_values};
use crate::host::{Scalar, Values};
use crate::order::{self, Fractions, Method, between_decimals};
use crate::reduction::long::{self, Elements};
use crate::reduction::{DecimalDictionary, Options, Reduction, Request, Statistic};
use crate::shape::DType;
use num_bigint::BigInt;

/// Adds a decimal's digits to a lane's count and sums, or removes them unless `adds` is set.
fn add_or_remove(lane: &mut LaneState, digits: Dyadic, adds: bool) {
    let signed = if adds { digits.clone() } else { digits.clone().negated() };
    lane.sums.get_mut(Monomial::A2).finite.add(&signed.times(&digits));
    lane.sums.get_mut(Monomial::A).finite.add(&signed);
    lane.count = if adds { lane.count + 1 } else { lane.count - 1 };
}

/// Runs a reduction that is made from sums along the last axis. Each result covers the window that ends at its element
/// or, without windows, the element's lane or group up to there.
pub fn run(
    gpu: &Gpu,
    lanes: &Array,
    dictionary: &DecimalDictionary,
    reduction: Reduction,
    window: Option<&Lengths>,
    options: &Options,
) -> Result<Array> {
    let request = Request { types: DType::Float64.into(), masked: true, empty: false, uneven: true, options };
    let (mut task, elements) =
        (Statistic::One(reduction).task(&request)?, Elements::new(gpu, lanes, Some(dictionary))?);
    // A cumulative sum is missing where its cell is.
    task.results[0].1.fewest |= u32::from(window.is_none());
    let (len, digits) = (lanes.shape()[lanes.shape().len() - 1], |index| Some(Total::of(&elements.get(index)?).finite));
    let (empty, mut totals) = (LaneState::default(), Vec::new());
    let mut oldest = 0;
    let states = (0..lanes.len()).map(|index| {
        let position = index % len;
        if position == 0 {
            totals = vec![empty.clone(); options.groups.as_ref().map_or(1, |groups| groups.count())];
        }
        let own = &mut totals[options.groups.as_ref().map_or(0, |groups| groups.of_rows()[position] as usize)];
        let is_there = digits(index).map(|digits| add_or_remove(own, digits, true)).is_some();
        if let Some(start) = window.map(|lengths| lengths.start(index)) {
            (std::mem::replace(&mut oldest, start)..start)
                .filter_map(digits)
                .for_each(|left| add_or_remove(own, left, false));
        }
        let state = if is_there || window.is_some() { &*own } else { &empty };
        state.clone().of_decimals([options.scale(), 0])
    });
    Ok(long::finish(gpu, &task, lanes.shape(), states)?.remove(0))
}

/// Returns a linear quantile of the window that ends at each element. The array must have one axis. Kernels find the
/// places of the two decimals that each quantile lies between, and the host interpolates.
pub fn quantiles(
    gpu: &Gpu,
    elements: &Array,
    dictionary: &DecimalDictionary,
    quantile: f64,
    lengths: &Lengths,
    options: &Options,
) -> Result<Array> {
    let out = order::quantile_type(DType::Float64, Method::Linear, options)?;
    let places_by = |method| {
        download_values(gpu, &quantiles::of_windows(gpu, elements, (quantile, method), lengths, &Options::new())?)
    };
    let (lower, higher, cells) =
        (places_by(Method::Lower)?, places_by(Method::Higher)?, download_values(gpu, elements)?);
    let (fractions, mut results) =
        (Fractions::new(&[quantile], Method::Linear)?, Values::try_zeroed(out, elements.len())?);
    let (is_there, mut oldest, mut count) = (|&index: &usize| cells.get(index) != Scalar::Missing, 0, 0);
    for index in 0..elements.len() {
        gpu.report_progress(index, elements.len())?;
        let left = std::mem::replace(&mut oldest, lengths.start(index))..oldest;
        count = count + usize::from(is_there(&index)) - left.filter(is_there).count();
        let ends = [&lower, &higher].map(|places| match places.get(index) {
            Scalar::Int(place) => &dictionary[place as usize],
            _ => &BigInt::ZERO,
        });
        let between = between_decimals(ends, &fractions.places(count as u64)[0], options.scale(), out);
        results.set(index, &between, count == 0);
    }
    Ok(Array::lazy(gpu, results.into_unread(elements.shape())))
}
