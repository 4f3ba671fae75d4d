//! Unrounded states: reading them from a device, and finishing merged ones on it.

use super::engine::Engine;
use super::lanes::{self, Split};
use super::options::{Options, Order, Reduction};
use super::task::{Request, Task};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::host::{Block, Cell, Cells, Dyadic, LaneState, Scalar, SumState, Typed};
use crate::kernels::reduce::{Counter, Recipe, Record, Sum};
use crate::plan::{Region, TARGET};
use crate::shape::{DType, Layout, MAX_ELEMENTS, element_count};
use cubecl::bytes::Bytes;
use num_bigint::{BigInt, BigUint, Sign};
use std::sync::Arc;

/// A state takes some hundred bytes of text for each lane.
const MAX_LANES: usize = 1 << 20;

/// The state of each lane of a reduction.
#[derive(Clone, Debug)]
pub struct States {
    pub dtype: DType,
    /// The shape of the result.
    pub shape: Vec<usize>,
    /// The cells in each lane, missing ones included.
    pub length: u64,
    pub lanes: Vec<LaneState>,
}

/// Whether one element decides the result.
fn is_extreme(reduction: Reduction) -> bool {
    matches!(reduction, Reduction::Min | Reduction::Max | Reduction::Norm(Order::Infinity))
}

fn damaged(problem: &str) -> Error {
    Error::Value(format!("a partial state is damaged: {problem}"))
}

fn request<'a>(reduction: Reduction, dtype: DType, masked: bool, options: &'a Options) -> Request<'a> {
    Request { name: reduction.name(), dtype, masked, empty: false, uneven: true, options }
}

pub fn states(gpu: &Gpu, array: &Array, reduction: Reduction, options: &Options) -> Result<States> {
    let Split { axes, kept, result, length } = lanes::split(array.shape(), options)?;
    let (dtype, count) = (array.dtype(), element_count(&kept)?);
    if count > MAX_LANES {
        return Err(Error::TooLarge(format!("a partial state of {count} lanes, and the limit is {MAX_LANES}")));
    }
    let recipe = reduction.task(&request(reduction, dtype, array.is_masked(), options))?.recipe;
    let recipe = recipe.recording(Record::None).counting(Counter::Kept);
    let mut lanes = vec![LaneState::default(); count];
    let mut engine = Engine::new(gpu, &[array], Task { recipe, results: Vec::new() }, &kept)?;
    let region = Region::new(&[&array.layout], &Layout::packed(&kept), &axes, false).simplified(0);
    for slab in engine.parts(region, engine.slab_lanes()) {
        let slots = engine.accumulate(&slab)?;
        engine.job.settle()?;
        let words: Vec<u32> = bytemuck::pod_collect_to_vec(&engine.job.read(&slots)?);
        let targets = slab.targets();
        for (index, slot) in words.chunks_exact(recipe.slot_words()).take(slab.lanes()).enumerate() {
            lanes[targets.locate(index)] = read_slot(slot, recipe);
        }
    }
    if is_extreme(reduction) && length > 0 {
        // Rounding keeps order, so a norm may be rounded now. An extreme keeps its type until the types are merged.
        let out_dtype = options.out_dtype.filter(|_| matches!(reduction, Reduction::Norm(_))).map(DType::part);
        let extremes = super::reduce(gpu, array, reduction, &Options { out_dtype, ..options.clone() })?;
        for (lane, value) in
            lanes.iter_mut().zip(gpu::download_values(gpu, &extremes)?.iter()).filter(|(lane, _)| lane.count > 0)
        {
            lane.extreme =
                Some(if let Scalar::Bool(value) = value { u8::from(value).to_string() } else { value.to_string() });
        }
    }
    Ok(States { dtype, shape: result, length: length as u64, lanes })
}

fn read_slot(slot: &[u32], recipe: Recipe) -> LaneState {
    let counter = |at: usize| u64::from(slot[at]) | u64::from(slot[at + 1]) << 32;
    let state = |sum: Sum| {
        let side = |at: usize| BigInt::from_slice(Sign::Plus, &slot[at..at + sum.side_words]);
        let total = side(sum.positive_at()) - if sum.signed { side(sum.negative_at()) } else { BigInt::ZERO };
        let [nan, inf, minus_inf] = [0, 2, 4].map(|at| counter(sum.tally_at + at) > 0);
        SumState { total: Dyadic::new(total, sum.least_exponent), nan, inf, minus_inf }
    };
    let mut sum: Vec<SumState> = recipe.sums().into_iter().map(state).collect();
    let squares = sum.pop_if(|_| recipe.squares);
    LaneState { count: counter(0), sum, squares, extreme: None }
}

/// The slot of the sum of some states.
fn write_slot<'a>(states: impl Iterator<Item = &'a LaneState>, recipe: Recipe) -> Result<Vec<u32>> {
    let sums = recipe.sums();
    let parts = sums.len() - usize::from(recipe.squares);
    let (mut count, mut totals) = (0u64, vec![SumState::default(); sums.len()]);
    for state in states.filter(|state| state.count > 0) {
        if state.sum.len() > parts || state.sum.is_empty() != (parts == 0) || state.squares.is_some() != recipe.squares
        {
            return Err(damaged("its totals do not suit its reduction"));
        }
        count = count.saturating_add(state.count);
        totals.iter_mut().zip(&state.sum).for_each(|(total, part)| total.add(part));
        totals.iter_mut().skip(parts).zip(&state.squares).for_each(|(total, squares)| total.add(squares));
    }
    let mut slot = vec![0; recipe.slot_words()];
    if count > MAX_ELEMENTS as u64 {
        return Err(Error::TooLarge("the states count more than 2^48 elements".into()));
    }
    slot[..2].copy_from_slice(&[count as u32, (count >> 32) as u32]);
    let mut magnitudes = Vec::new();
    for (&sum, total) in sums.iter().zip(totals) {
        let integer =
            total.total.in_units(sum.least_exponent).ok_or_else(|| damaged("a total is too fine for its type"))?;
        let (sign, magnitude) = integer.into_parts();
        let digits = magnitude.to_u32_digits();
        if digits.len() > sum.side_words || (sign == Sign::Minus && !sum.signed) {
            return Err(damaged("a total is out of range"));
        }
        let at = if sign == Sign::Minus { sum.negative_at() } else { sum.positive_at() };
        slot[at..at + digits.len()].copy_from_slice(&digits);
        for (at, seen) in [(0, total.nan), (2, total.inf), (4, total.minus_inf)] {
            slot[sum.tally_at + at] = seen.into();
        }
        magnitudes.push(magnitude);
    }
    if recipe.squares && magnitudes[..parts].iter().map(|sum| sum * sum).sum::<BigUint>() > &magnitudes[parts] * count {
        return Err(damaged("its squares are too small for its sum"));
    }
    Ok(slot)
}

/// The result that one run over all the shards would give. They must have one shape.
pub fn merge(gpu: &Gpu, shards: &[States], reduction: Reduction, options: &Options) -> Result<Array> {
    let (shape, count) = (&shards[0].shape, element_count(&shards[0].shape)?);
    if shards.iter().any(|shard| shard.lanes.len() != count) {
        return Err(damaged("its lanes do not fill its shape"));
    }
    // A shard without values has no type to speak of.
    let typed = shards.iter().filter(|shard| shard.lanes.iter().any(|lane| lane.count > 0)).map(|shard| shard.dtype);
    let dtype = typed.reduce(DType::common).or_else(|| shards.iter().map(|shard| shard.dtype).reduce(DType::common));
    let dtype = dtype.expect("there is a shard");
    let empty = shards.iter().all(|shard| shard.length == 0);
    if is_extreme(reduction) {
        // A norm was rounded to its result type, or to `--out-dtype`, which `float64` holds either way.
        let is_norm = matches!(reduction, Reduction::Norm(_));
        let out_dtype = options.out_dtype.or(is_norm.then_some(dtype.fractional()));
        let dtype = if is_norm { DType::Float64 } else { dtype };
        let extremes = stack_extremes(gpu, if empty { &[] } else { shards }, dtype, shape)?;
        return super::reduce(
            gpu,
            &extremes,
            reduction,
            &Options { axes: Some(vec![0]), keep_dims: false, out_dtype, ..options.clone() },
        );
    }
    let mut task = reduction.task(&Request { empty, ..request(reduction, dtype, true, options) })?;
    task.recipe = task.recipe.counting(Counter::Kept);
    task.results.iter_mut().for_each(|(_, goal)| goal.recipe = task.recipe);
    let mut engine = Engine::new(gpu, &[], task, shape)?;
    let flat = Layout::packed(&[count]);
    for slab in engine.parts(Region::new(&[&flat], &flat, &[], false), engine.slab_lanes()) {
        let mut words = Vec::new();
        for lane in (slab.offsets[TARGET] as usize..).take(slab.lanes()) {
            words.extend(write_slot(shards.iter().map(|shard| &shard.lanes[lane]), engine.recipe())?);
        }
        engine.finish_slots(&slab, &gpu.client().create(Bytes::from_elems(words)))?;
    }
    Ok(engine.finish(reduction.name())?.remove(0))
}

/// The shards' deciding elements, along a new first axis.
fn stack_extremes(gpu: &Gpu, shards: &[States], dtype: DType, shape: &[usize]) -> Result<Array> {
    let mut cells = Cells::default();
    for lane in shards.iter().flat_map(|shard| &shard.lanes) {
        let large = lane.extreme.as_ref().and_then(|text| text.parse().ok()).filter(|&value| value > i64::MAX as u64);
        cells.push(large.map(Cell::Large).or(lane.extreme.as_deref().map(Cell::Text)).unwrap_or(Cell::Null));
    }
    let typed = cells.typed().map_err(|problem| Error::Value(problem.explain(&cells, "in a partial state")))?;
    let stacked = Array::lazy(
        gpu,
        Block::stored(vec![Arc::new(cells)], Typed { unit: None, ..typed }, &[&[shards.len()], shape].concat()),
    );
    match gpu::cast(gpu, &stacked, dtype)? {
        (array, None) => Ok(array),
        _ => Err(damaged("an extreme does not fit its type")),
    }
}
