//! Running totals of decimals that are too long for a device, which the processor keeps as big integers.

use crate::error::Result;
use crate::exact::{Dyadic, LaneState, Total};
use crate::gpu::{Array, Gpu};
use crate::reduction::long::{self, Elements};
use crate::reduction::{Options, Ranked, Reduction, Request, Statistic};
use crate::shape::DType;

/// Adds some digits to a lane's totals, or takes them away.
fn change(lane: &mut LaneState, digits: Dyadic, adds: bool) {
    let signed = if adds { digits.clone() } else { digits.clone().negated() };
    lane.squares.get_or_insert_default().finite.add(&signed.times(&digits));
    lane.sum[0].finite.add(&signed);
    lane.count = if adds { lane.count + 1 } else { lane.count - 1 };
}

/// A reduction of sums along the last axis: of each `window`, or else from the start of each group.
pub fn run(
    gpu: &Gpu,
    lanes: &Array,
    ranked: &Ranked,
    reduction: Reduction,
    window: Option<usize>,
    options: &Options,
) -> Result<Array> {
    let request = Request { dtype: DType::Float64, masked: true, empty: false, uneven: true, options };
    let (mut task, elements) = (Statistic::One(reduction).task(&request)?, Elements::new(gpu, lanes, Some(ranked))?);
    // A cumulative sum is missing where its cell is.
    task.results[0].1.fewest |= u32::from(window.is_none());
    let (&len, kept) = lanes.shape().split_last().expect("it has the axis");
    let (digits, before_first) =
        (|index| Some(Total::of(&elements.get(index)?).finite), window.map_or(0, |window| window - 1));
    let (empty, mut totals) = (LaneState { sum: vec![Total::default()], ..LaneState::default() }, Vec::new());
    let states = (0..lanes.len()).filter_map(|index| {
        let position = index % len;
        if position == 0 {
            totals = vec![empty.clone(); options.groups.as_ref().map_or(1, |groups| groups.count())];
        }
        let own = &mut totals[options.groups.as_ref().map_or(0, |groups| groups.of_rows()[position] as usize)];
        let is_there = digits(index).map(|digits| change(own, digits, true)).is_some();
        if let Some(oldest) = window.filter(|&window| position >= window).and_then(|window| digits(index - window)) {
            change(own, oldest, false);
        }
        let state = if is_there || window.is_some() { &*own } else { &empty };
        (position >= before_first).then(|| state.clone().of_decimals(options.scale()))
    });
    Ok(long::finish(gpu, &task, &[kept, &[len.saturating_sub(before_first)]].concat(), states)?.remove(0))
}
