//! Makes results from the keys that were selected: many on the device, and a few on the host.

use super::selected::{Run, Selected};
use crate::error::Result;
use crate::exact::{self, Real, Total};
use crate::gpu::{Array, Gpu, Job, OutputBuffer, Report, Target};
use crate::host::Values;
use crate::kernels::order::pick::{Found, Picking, Picks};
use crate::plan::runs_of;
use crate::shape::{DType, Layout, Rectangle, element_count};
use num_bigint::BigUint;
use num_traits::{ToPrimitive, Zero};

/// The keys that one result is made from. Only a point between two keys uses the second key, whose weight is
/// `weight / whole`.
pub struct Pick<'a> {
    pub found: [Found; 2],
    pub weight: &'a BigUint,
    pub whole: &'a BigUint,
}

/// A callback that chooses one result of a lane. It gets the lane's runs, the number of its values and the index of the
/// result, and passes the pick to its last argument.
pub type Choose<'a> = &'a dyn Fn(&[Run], u64, usize, &mut dyn FnMut(Pick));

enum Results {
    OnHost(Values),
    OnDevice(OutputBuffer, Report),
}

/// The results of one input, with `width` for each lane, one lane after another.
pub struct Picker {
    picking: Picking,
    out: DType,
    len: usize,
    width: usize,
    /// The power of ten that a point between two keys is divided by, if they are the digits of decimals.
    power: BigUint,
    results: Results,
}

impl Picker {
    pub fn new(gpu: &Gpu, picking: Picking, out: DType, shape: [usize; 2]) -> Result<Self> {
        Self::of(gpu, picking, out, shape, 1u8.into(), true)
    }

    /// Makes a picker for points between two keys, which are the digits of decimals of a scale. The denominators of the
    /// weights have at most `whole_bits` bits.
    pub fn between(gpu: &Gpu, out: DType, shape: [usize; 2], whole_bits: u64, scale: u32) -> Result<Self> {
        let power = BigUint::from(10u8).pow(scale);
        let fits_kernel = whole_bits.max(power.bits()) <= u64::BITS.into();
        Self::of(gpu, Picking::Between, out, shape, power, fits_kernel)
    }

    fn of(
        gpu: &Gpu,
        picking: Picking,
        out: DType,
        [lanes, width]: [usize; 2],
        power: BigUint,
        fits_kernel: bool,
    ) -> Result<Self> {
        let len = element_count(&[lanes, width])?;
        let results = match len > gpu.tuning().host_lanes && fits_kernel {
            true => Results::OnDevice(OutputBuffer::new(gpu, out, len, true)?, Report::default()),
            false => Results::OnHost(Values::try_zeroed(out, len)?),
        };
        Ok(Self { picking, out, len, width, power, results })
    }

    pub fn add(&mut self, gpu: &Gpu, selected: &Selected, choose: Choose) -> Result<()> {
        let Self { picking, out, width, .. } = *self;
        let mut picks = selected.by_lane().flat_map(|lane| (0..width).map(move |place| (lane, place)));
        let results = selected.lanes.start * width..selected.lanes.end * width;
        match &mut self.results {
            Results::OnHost(values) => {
                let key_at = selected.downloaded(gpu)?;
                for (index, ((runs, count), place)) in results.zip(picks) {
                    gpu.report_progress(index, self.len)?;
                    choose(runs, count, place, &mut |Pick { found, weight, whole }| {
                        let value = |key| selected.keys.value(key);
                        let result = key_at(found[0]).map(|key| match picking {
                            Picking::Value => value(key),
                            Picking::Position => Real::whole(key as u64),
                            Picking::Between => {
                                let ends = [value(key), value(key_at(found[1]).unwrap_or(key))];
                                weighted_sum(ends, [&(whole - weight), weight]).over(&Real::whole(whole * &self.power))
                            }
                        });
                        let bytes = exact::encode(result.as_slice(), out).expect("it lies between two elements");
                        values.set(index, &bytes, result.is_none());
                    });
                }
            }
            Results::OnDevice(output, report) => {
                let (mut job, target) = (Job::new(gpu, 0)?, Target::new(output, Layout::packed(&[self.len])));
                // A number that does not fit 64 bits gets here only for a picking that does not use it.
                let narrow = |number: &BigUint| number.to_u64().unwrap_or(0);
                // A pick is at most three times as large as the largest element.
                for positions in runs_of(results, gpu.portion_len(DType::Complex128).div_ceil(3)) {
                    let mut list =
                        Picks { picking, keys: selected.keys, out, power: narrow(&self.power), list: Vec::new() };
                    for ((runs, count), place) in picks.by_ref().take(positions.len()) {
                        choose(runs, count, place, &mut |pick| {
                            list.add(pick.found, [pick.weight, pick.whole].map(narrow))
                        });
                    }
                    let count = positions.len();
                    target.write(&mut job, &Rectangle { lanes: 0..1, positions }, 1, |job, output| {
                        job.dispatch(|launch| launch.pick(list, &selected.sorted, output))
                    })?;
                    job.advance(count)?;
                }
                report.nulls |= job.finish()?.nulls;
            }
        }
        Ok(())
    }

    /// Returns the results as a matrix with a row for each lane.
    pub fn finish(self, gpu: &Gpu, lanes: usize) -> Array {
        match self.results {
            Results::OnHost(values) => Array::lazy(gpu, values.into_unread(&[lanes, self.width])),
            Results::OnDevice(output, report) => Array::written(gpu, output, &[lanes, self.width], report),
        }
    }
}

/// Returns the exact sum of two numbers times their weights. A number whose weight is 0 takes no part, even if it is
/// infinite.
fn weighted_sum(numbers: [Real; 2], weights: [&BigUint; 2]) -> Real {
    let mut sum = Total::default();
    for (number, weight) in numbers.iter().zip(weights).filter(|(_, weight)| !weight.is_zero()) {
        let term = Total::of(number);
        sum.add(&Total { finite: term.finite.times_whole(weight.clone()), ..term });
    }
    sum.value()
}

/// Returns a view of a matrix that has a row for each lane. The lanes get the shape of `of_lanes`, and each lane's own
/// results lie along a new axis at `axis`.
pub fn with_lane_shape(results: &Array, of_lanes: &Layout, axis: usize) -> Result<Array> {
    let width = results.shape()[1];
    let strides = of_lanes.strides.iter().map(|stride| stride * width as i64).collect();
    let layout = Layout { strides, ..of_lanes.clone() }.with_axis(axis, width, 1);
    element_count(&layout.shape).map(|_| results.viewed(layout))
}
