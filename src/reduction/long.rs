//! Reduces the decimals that no kernel takes: those of more than 18 digits, and the factors of any product. The
//! processor goes through them one by one, with big integers.

use super::options::{DecimalDictionary, Nan, Options};
use super::partition::Partition;
use super::results::Results;
use super::task::Task;
use crate::error::Result;
use crate::exact::{Dyadic, End, LaneState, Real, Total};
use crate::gpu::{self, Array, Gpu, Job};
use crate::host::{Scalar, Values};
use crate::kernels::state::Component;
use crate::shape::{element_count, unravel};

/// The bits that a running product keeps. They leave it within an ulp after any number of factors.
const PRODUCT_BITS: u64 = 256;

/// The number of elements between two checks for cancellation.
pub const ELEMENTS_BETWEEN_CHECKS: usize = 1 << 12;

/// The elements of a real array, in row-major order.
pub struct Elements<'a> {
    values: Values,
    dictionary: Option<&'a DecimalDictionary>,
}

impl<'a> Elements<'a> {
    pub fn new(gpu: &Gpu, array: &Array, dictionary: Option<&'a DecimalDictionary>) -> Result<Self> {
        Ok(Self { values: gpu::download_values(gpu, array)?, dictionary })
    }

    /// Returns the element at `index`, or `None` for a missing cell. A decimal gives its digits.
    pub fn get(&self, index: usize) -> Option<Real> {
        match (self.values.get(index), self.dictionary) {
            (Scalar::Int(place), Some(dictionary)) => Some(Real::whole(dictionary[place as usize].clone())),
            // A place is a float if the array was converted to a common type with floats.
            (Scalar::Float(place), Some(dictionary)) => Some(Real::whole(dictionary[place as usize].clone())),
            (value, _) => value.to_real(),
        }
    }
}

/// Returns the lane of the element at a row-major index.
fn lane_of(partition: &Partition, shape: &[usize], index: usize) -> usize {
    let places = unravel(index, shape).into_iter().zip(shape).enumerate();
    places.fold(0, |lane, (own_axis, (place, &own_len))| match *partition {
        Partition::Groups(groups) => groups.of_rows()[place] as usize,
        Partition::Along(ref split) if split.axes.contains(&own_axis) => lane,
        Partition::Chunks { axis, len, ref result } if axis == own_axis => lane * result[axis] + place / len,
        _ => lane * own_len + place,
    })
}

/// Multiplies a running product by one more decimal, and cuts it to [`PRODUCT_BITS`].
fn times_decimal(so_far: &Real, digits: &Real, scale: u32) -> Real {
    let negative = so_far.is_negative() != digits.is_negative() && !so_far.is_zero() && !digits.is_zero();
    let Real::Finite { magnitude, exponent, .. } = so_far else { unreachable!("decimals are finite") };
    let exact = Total::of(digits).finite.times(&Dyadic::new(magnitude.clone().into(), 0)).value();
    let Real::Finite { magnitude, exponent: more, .. } = exact.divided_by_power_of_ten(scale) else {
        unreachable!("so is their quotient")
    };
    let cut = magnitude.bits().saturating_sub(PRODUCT_BITS);
    Real::Finite { negative, magnitude: magnitude >> cut, exponent: exponent + more + cut as i64 }
}

/// Adds an element to a lane, with the element of the second input if the task has two.
fn add(lane: &mut LaneState, task: &Task, [value, other]: [&Real; 2], position: u64) {
    let offer = |lane: &mut LaneState, end: End| {
        let candidate = if end == End::LargestMagnitude { value.clone().with_sign(false) } else { value.clone() };
        lane.merge_extreme(end, &candidate)
    };
    for component in task.state_layout.components() {
        match component {
            Component::Count(_) => {}
            Component::Sum(sum) => lane.sums.get_mut(sum).add(&sum.of([value, other])),
            Component::Extreme(end) => _ = offer(lane, end),
            Component::Position(end) if offer(lane, end) => lane.position = position,
            Component::Position(_) => {}
            Component::Product => {
                lane.product[0] = times_decimal(&lane.product[0], value, task.decimals.unwrap_or_default()[0])
            }
        }
    }
    (lane.count, lane.nonzero) = (lane.count + 1, lane.nonzero + u64::from(!value.is_zero()));
}

/// Returns the state of each lane, for one input or two.
pub fn states(
    gpu: &Gpu,
    inputs: &[&Array],
    partition: &Partition,
    task: &Task,
    options: &Options,
) -> Result<Vec<LaneState>> {
    let sides = inputs
        .iter()
        .zip(&options.dictionaries)
        .map(|(input, dictionary)| Elements::new(gpu, input, dictionary.as_ref()));
    let sides = sides.collect::<Result<Vec<_>>>()?;
    let empty = LaneState { product: vec![Real::whole(1)], ..LaneState::default() };
    let mut lanes = vec![empty; element_count(&partition.result_shape())?];
    for index in 0..inputs[0].len() {
        if index % ELEMENTS_BETWEEN_CHECKS == 0 {
            gpu.report_progress(index, inputs[0].len())?;
        }
        let lane = &mut lanes[lane_of(partition, inputs[0].shape(), index)];
        let position = if let Partition::Groups(_) = partition { index as u64 } else { lane.count + lane.missing };
        match sides.iter().map(|side| side.get(index)).collect::<Option<Vec<_>>>() {
            None => lane.missing += 1,
            Some(pair) if options.nan == Some(Nan::Skip) && pair.contains(&Real::Nan) => lane.nan += 1,
            Some(pair) => add(lane, task, [&pair[0], &pair[pair.len() - 1]], position),
        }
    }
    Ok(lanes.into_iter().map(|lane| lane.of_decimals(options.scales().unwrap_or_default())).collect())
}

/// Returns a task's results, from the states of its lanes in row-major order.
pub fn finish(
    gpu: &Gpu,
    task: &Task,
    shape: &[usize],
    lanes: impl IntoIterator<Item = LaneState>,
) -> Result<Vec<Array>> {
    let mut results = Results::on_host(task, element_count(shape)?)?;
    for (lane, state) in lanes.into_iter().enumerate() {
        if lane % ELEMENTS_BETWEEN_CHECKS == 0 {
            gpu.report_progress(0, 0)?;
        }
        results.take_state(task, lane, state)?;
    }
    results.finish(Job::new(gpu, 0)?, task, shape)
}
