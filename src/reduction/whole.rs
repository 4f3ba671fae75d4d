//! Reduces complete inputs, to which no more data will be added, in one sweep.

use super::folded_groups::FoldedGroups;
use super::folding::Folding;
use super::formulas::count::Count;
use super::groups::Groups;
use super::long;
use super::options::Options;
use super::partition::{Partition, Split};
use super::results::Results;
use super::slab::Slab;
use super::sweep::Sweep;
use super::task::{Request, Task};
use crate::error::{Error, Result};
use crate::exact::LaneState;
use crate::gpu::{self, Array, Gpu, Job, input_cut};
use crate::host::Scalar;
use crate::kernels::state::{Component, StateLayout};
use crate::plan::tuning::SCATTERED_LANES;
use crate::plan::{Region, lane_cut};
use crate::shape::{DType, Layout, Span};

/// Returns the results of a task over inputs of one shape.
pub fn reduce(
    gpu: &Gpu,
    inputs: &[&Array],
    options: &Options,
    task: impl FnOnce(&Request) -> Result<Task>,
) -> Result<Vec<Array>> {
    let partition = Partition::new(inputs[0].shape(), options)?;
    let task = task(&Request {
        types: options.input_types(inputs),
        masked: inputs.iter().any(|input| input.is_masked()),
        empty: matches!(partition, Partition::Along(Split { length: 0, .. })),
        uneven: matches!(partition, Partition::Groups(_)),
        options,
    })?;
    let (job, shape) = (start(gpu, inputs)?, partition.result_shape());
    if options.has_long_decimals()
        || options.decimals.is_some() && task.state_layout.components().any(|own| own == Component::Product)
    {
        let lanes = long::states(gpu, inputs, &partition, &task, options)?;
        return long::finish(gpu, &task, &shape, lanes);
    }
    let results = Results::new(gpu, &task, &shape)?;
    let (job, results) = sweep(job, inputs, &partition, &task, results)?;
    results.finish(job, &task, &shape)
}

/// Returns whether lanes of an array would take the processor's route.
pub fn is_folded(gpu: &Gpu, array: &Array, split: &Split, state_layout: StateLayout) -> Result<bool> {
    let region = Region::new(&[&array.layout], &Layout::packed(&split.kept), &split.axes, false).simplified(0);
    Ok(Folding::of(gpu, &[array], &region, state_layout)?.is_some())
}

/// Returns whether an array's type has a say in the type of a merged result. A list or a column without any number is
/// `float64` only for want of another type, and so is what is computed from it.
pub fn has_type(gpu: &Gpu, array: &Array) -> Result<bool> {
    if array.is_declared || array.dtype() != DType::Float64 {
        return Ok(true);
    }
    if !array.is_masked() {
        return Ok(array.len() > 0);
    }
    let count = reduce(gpu, &[array], &Options::new(), |request| Task::single(Box::new(Count::USED), request))?;
    Ok(gpu::value_at(gpu, &count[0], 0)? != Scalar::Int(0))
}

/// Returns the state of each lane, instead of its result.
pub fn states(gpu: &Gpu, inputs: &[&Array], partition: &Partition, task: &Task) -> Result<Vec<LaneState>> {
    let results = Results::states(partition.result_shape().iter().product());
    let (job, results) = sweep(start(gpu, inputs)?, inputs, partition, task, results)?;
    job.finish().map(|_| results.into_states())
}

fn start<'a>(gpu: &'a Gpu, inputs: &[&Array]) -> Result<Job<'a>> {
    inputs.iter().try_for_each(|input| input.check_device(gpu))?;
    Job::new(gpu, inputs[0].len())
}

pub fn layouts<'a>(inputs: &[&'a Array]) -> Vec<&'a Layout> {
    inputs.iter().map(|input| &input.layout).collect()
}

fn sweep<'a>(
    mut job: Job<'a>,
    inputs: &[&Array],
    partition: &Partition,
    task: &'a Task,
    mut results: Results,
) -> Result<(Job<'a>, Results)> {
    let region = |layouts: &[&Layout], target: &Layout, axes: &[usize]| {
        Region::new(layouts, target, axes, task.state_layout.has_position()).simplified(0)
    };
    match partition {
        Partition::Along(split) => {
            let target = Layout::packed(&split.kept);
            let whole = region(&layouts(inputs), &target, &split.axes);
            if fold(&mut job, inputs, &whole, task, &mut results)? {
                return Ok((job, results));
            }
            let (inputs, axes) = with_lanes_packed(job.gpu, inputs, split)?;
            let inputs: Vec<&Array> = inputs.iter().collect();
            let mut sweep = Sweep::new(job, &inputs, task, results)?;
            sweep.along_axes(region(&layouts(&inputs), &target, &axes))?;
            Ok(sweep.end())
        }
        &Partition::Chunks { axis, len, ref result } => {
            let (whole, tail) = (inputs[0].shape()[axis] / len, inputs[0].shape()[axis] % len);
            let runs = [(Span::run(0, whole), len), (Span::run(whole, usize::from(tail > 0)), tail)];
            for (chunks, run) in runs.into_iter().filter(|(chunks, _)| chunks.len > 0) {
                let chunked = |input: &&Array| input.layout.chunked(axis, chunks.start * len, chunks.len, run);
                let chunked: Vec<Layout> = inputs.iter().map(chunked).collect();
                let part = region(&Vec::from_iter(&chunked), &Layout::packed(result).sliced(axis, chunks), &[axis + 1]);
                if !fold(&mut job, inputs, &part, task, &mut results)? {
                    let mut sweep = Sweep::new(job, inputs, task, results)?;
                    sweep.along_axes(part)?;
                    (job, results) = sweep.end();
                }
            }
            Ok((job, results))
        }
        Partition::Groups(groups) => {
            if let Some(source) = FoldedGroups::source_of(job.gpu, inputs, task.state_layout)? {
                let mut folded = FoldedGroups::new(task.state_layout);
                folded.add(&mut job, inputs[0], &*source, groups)?;
                folded.give(&mut job, task, groups.count(), &mut results)?;
                return Ok((job, results));
            }
            let inputs = ready_for_groups(job.gpu, inputs, groups, task.state_layout)?;
            let inputs: Vec<&Array> = inputs.iter().collect();
            let mut sweep = Sweep::new(job, &inputs, task, results)?;
            sweep.by_groups(&layouts(&inputs), groups)?;
            Ok(sweep.end())
        }
    }
}

/// Returns the inputs from which groups are best reduced. The rows of each slab of groups lie all over the inputs. So
/// if there are several slabs, an input that would be streamed for each is copied to the device once, if it fits.
pub fn ready_for_groups(
    gpu: &Gpu,
    inputs: &[&Array],
    groups: &Groups,
    state_layout: StateLayout,
) -> Result<Vec<Array>> {
    let ready = |&input: &&Array| {
        if groups.count() <= Slab::most_lanes(gpu, state_layout)
            || input.cache(gpu).map(|()| input.resident_bytes() > 0)?
        {
            return Ok(input.clone());
        }
        match gpu::contiguous(gpu, input) {
            Err(Error::OutOfMemory(_)) => Ok(input.clone()),
            copy => copy,
        }
    };
    inputs.iter().map(ready).collect()
}

/// Folds a simplified region a slab of lanes at a time, if it takes the processor's route. Returns whether it did.
fn fold(job: &mut Job, inputs: &[&Array], region: &Region, task: &Task, results: &mut Results) -> Result<bool> {
    let Some(folding) = Folding::of(job.gpu, inputs, region, task.state_layout)? else { return Ok(false) };
    let (for_results, most_lanes) = (results.cutting_rule(), Slab::most_lanes(job.gpu, task.state_layout));
    for part in region.clone().split(|part| for_results(part).or_else(|| lane_cut(part, most_lanes))) {
        let words = folding.slots(job, part.numbered())?;
        results.take_words(job, task, words, &part)?;
    }
    Ok(true)
}

/// Returns the inputs to read, and their reduced axes. A short lane that lies in several buffers would need a slot far
/// larger than itself, so where there are many such lanes, they are copied side by side a portion at a time.
fn with_lanes_packed(gpu: &Gpu, inputs: &[&Array], split: &Split) -> Result<(Vec<Array>, Vec<usize>)> {
    let (rank, target) = (inputs[0].shape().len(), Layout::packed(&split.kept));
    if !(1..=gpu.tuning().direct_length).contains(&split.length) || target.len() < SCATTERED_LANES {
        return Ok((inputs.iter().map(|&input| input.clone()).collect(), split.axes.clone()));
    }
    let packed = |input: &&Array| {
        let whole = Region::new(&[&input.layout], &target, &split.axes, false);
        let reader = input.reader(gpu)?;
        // The runs of a source are gathered as they are read.
        let scattered = reader.most_lanes(split.length).is_none()
            && input_cut(&whole, &[reader]).is_some_and(|cut| whole.dims[cut.axis].reduced);
        let permuted = input.viewed(input.layout.with_axes_last(&split.axes));
        if scattered { gpu::packed_on_demand(gpu, &permuted) } else { Ok(permuted) }
    };
    Ok((inputs.iter().map(packed).collect::<Result<_>>()?, (split.kept.len()..rank).collect()))
}
