//! Reduces inputs that are all there is, in one sweep.

use super::formulas::count::Count;
use super::options::Options;
use super::partition::{Partition, Split};
use super::results::Results;
use super::sweep::Sweep;
use super::task::{Request, Task};
use crate::error::Result;
use crate::exact::LaneState;
use crate::gpu::{self, Array, Gpu, Job, input_cut};
use crate::host::Scalar;
use crate::plan::Region;
use crate::plan::tuning::SCATTERED_LANES;
use crate::shape::{DType, Layout, Span, element_count};

/// The results of a task over inputs of one shape and type.
pub fn reduce(
    gpu: &Gpu,
    inputs: &[&Array],
    options: &Options,
    task: impl FnOnce(&Request) -> Result<Task>,
) -> Result<Vec<Array>> {
    let partition = Partition::new(inputs[0].shape(), options)?;
    let task = task(&Request {
        dtype: inputs[0].dtype(),
        masked: inputs.iter().any(|input| input.is_masked()),
        empty: matches!(partition, Partition::Along(Split { length: 0, .. })),
        uneven: matches!(partition, Partition::Groups(_)),
        options,
    })?;
    let (job, shape) = (start(gpu, inputs)?, partition.result_shape());
    let results = if prefers_direct_kernel(gpu, &partition, &task) {
        Results::on_device(gpu, &task, element_count(&shape)?)?
    } else {
        Results::new(gpu, &task, &shape)?
    };
    let (job, results) = sweep(job, inputs, &partition, &task, results)?;
    results.finish(job, &task, &shape)
}

fn prefers_direct_kernel(gpu: &Gpu, partition: &Partition, task: &Task) -> bool {
    let tuning = gpu.tuning();
    let is_short = matches!(partition, Partition::Along(split) if (1..=tuning.direct_length).contains(&split.length));
    tuning.short_lanes_on_device && is_short && task.results.len() == 1
}

/// Whether an array's type has a say in that of a merged result. A list or a column without any number is `float64`
/// only for want of another type, and so is what is computed from it.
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

/// The state of each lane, instead of its result.
pub fn states(gpu: &Gpu, input: &Array, partition: &Partition, task: &Task) -> Result<Vec<LaneState>> {
    let results = Results::on_host(partition.result_shape().iter().product());
    let (job, results) = sweep(start(gpu, &[input])?, &[input], partition, task, results)?;
    job.finish().map(|_| results.into_states())
}

fn start<'a>(gpu: &'a Gpu, inputs: &[&Array]) -> Result<Job<'a>> {
    inputs.iter().try_for_each(|input| input.check_device(gpu))?;
    Job::new(gpu, inputs[0].len())
}

fn layouts<'a>(inputs: &[&'a Array]) -> Vec<&'a Layout> {
    inputs.iter().map(|input| &input.layout).collect()
}

fn sweep<'a>(
    job: Job<'a>,
    inputs: &[&Array],
    partition: &Partition,
    task: &'a Task,
    results: Results,
) -> Result<(Job<'a>, Results)> {
    let positions = task.recipe.has_position();
    let mut sweep;
    match partition {
        Partition::Along(split) => {
            let (inputs, axes) = with_lanes_gathered(job.gpu, inputs, split)?;
            let inputs: Vec<&Array> = inputs.iter().collect();
            sweep = Sweep::new(job, &inputs, task, results)?;
            sweep.along_axes(Region::new(&layouts(&inputs), &Layout::packed(&split.kept), &axes, positions))?;
        }
        &Partition::Chunks { axis, len, ref result } => {
            sweep = Sweep::new(job, inputs, task, results)?;
            let (whole, tail) = (inputs[0].shape()[axis] / len, inputs[0].shape()[axis] % len);
            let runs = [(Span::run(0, whole), len), (Span::run(whole, usize::from(tail > 0)), tail)];
            for (chunks, run) in runs.into_iter().filter(|(chunks, _)| chunks.len > 0) {
                let chunked = |input: &&Array| input.layout.chunked(axis, chunks.start * len, chunks.len, run);
                let chunked: Vec<Layout> = inputs.iter().map(chunked).collect();
                let target = Layout::packed(result).sliced(axis, chunks);
                sweep.along_axes(Region::new(&Vec::from_iter(&chunked), &target, &[axis + 1], positions))?;
            }
        }
        Partition::Groups(groups) => {
            sweep = Sweep::new(job, inputs, task, results)?;
            sweep.by_groups(&layouts(inputs), groups)?;
        }
    }
    Ok(sweep.end())
}

/// The inputs and their reduced axes. A short lane that lies in several buffers would need a slot far larger than
/// itself, so where there are many, they are copied side by side a portion at a time.
fn with_lanes_gathered(gpu: &Gpu, inputs: &[&Array], split: &Split) -> Result<(Vec<Array>, Vec<usize>)> {
    let (rank, target) = (inputs[0].shape().len(), Layout::packed(&split.kept));
    if !(1..=gpu.tuning().direct_length).contains(&split.length) || target.len() < SCATTERED_LANES {
        return Ok((inputs.iter().map(|&input| input.clone()).collect(), split.axes.clone()));
    }
    let kept_first: Vec<usize> =
        (0..rank).filter(|axis| !split.axes.contains(axis)).chain(split.axes.clone()).collect();
    let gathered = |input: &&Array| {
        let whole = Region::new(&[&input.layout], &target, &split.axes, false);
        let scattered = input_cut(&whole, &[input.reader(gpu)?]).is_some_and(|cut| whole.dims[cut.axis].reduced);
        let permuted = input.viewed(input.layout.permuted(&kept_first));
        if scattered { gpu::packed_on_demand(gpu, &permuted) } else { Ok(permuted) }
    };
    Ok((inputs.iter().map(gathered).collect::<Result<_>>()?, (split.kept.len()..rank).collect()))
}
