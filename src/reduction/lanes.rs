//! From options to lanes: along axes, in chunks or by groups.

use super::engine::Engine;
use super::options::Options;
use super::task::{Request, Task};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu, input_cut};
use crate::plan::Region;
use crate::shape::{Layout, Span, resolve_axes};

/// Fewer short lanes than this are not worth gathering into tiles.
const MANY_LANES: usize = 1024;

/// The reduced axes in order, the shape without them, and the shape of the result.
pub struct Split {
    pub axes: Vec<usize>,
    pub kept: Vec<usize>,
    pub result: Vec<usize>,
    pub length: usize,
}

pub fn split(shape: &[usize], options: &Options) -> Result<Split> {
    let mut axes =
        options.axes.as_ref().map_or_else(|| Ok((0..shape.len()).collect()), |axes| resolve_axes(axes, shape))?;
    axes.sort_unstable();
    let lengths = |reduced_length: Option<usize>| {
        (0..shape.len())
            .filter_map(|axis| if axes.contains(&axis) { reduced_length } else { Some(shape[axis]) })
            .collect()
    };
    let (kept, result) = (lengths(None), lengths(options.keep_dims.then_some(1)));
    Ok(Split { kept, result, length: axes.iter().map(|&axis| shape[axis]).product(), axes })
}

/// Runs a task over inputs of one shape and type.
pub fn run(
    gpu: &Gpu,
    inputs: &[&Array],
    name: &'static str,
    options: &Options,
    task: impl Fn(&Request) -> Result<Task>,
) -> Result<Vec<Array>> {
    let (shape, masked) = (inputs[0].shape(), inputs.iter().any(|input| input.is_masked()));
    let request = Request { name, dtype: inputs[0].dtype(), masked, empty: false, uneven: false, options };
    if let Some(groups) = &options.groups {
        let mut engine = Engine::new(gpu, inputs, task(&Request { uneven: true, ..request })?, &[groups.count()])?;
        engine.reduce_groups(inputs, groups)?;
        return engine.finish(name);
    }
    if let Some(len) = options.chunks {
        return in_chunks(gpu, inputs, len, &request, task(&request)?);
    }
    let Split { mut axes, kept, result, length } = split(shape, options)?;
    let task = task(&Request { empty: length == 0, ..request })?;
    let target = Layout::packed(&kept);
    let region = |inputs: &[Array], axes: &[usize], positions: bool| {
        Region::new(&inputs.iter().map(|input| &input.layout).collect::<Vec<_>>(), &target, axes, positions)
    };
    let mut inputs: Vec<Array> = inputs.iter().map(|&input| input.clone()).collect();
    if (1..=gpu.tuning.direct_length).contains(&length) && target.len() >= MANY_LANES {
        // A short lane that lies in several buffers would need a slot far larger than itself.
        let order: Vec<usize> =
            (0..shape.len()).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect();
        for input in &mut inputs {
            let whole = region(std::slice::from_ref(input), &axes, false);
            let scattered = input_cut(&whole, &[input.reader(gpu)?]).is_some_and(|cut| whole.dims[cut.axis].reduced);
            *input = input.viewed(input.layout.permuted(&order));
            if scattered {
                *input = gpu::packed_on_demand(gpu, input)?;
            }
        }
        axes = (kept.len()..shape.len()).collect();
    }
    let positions = task.recipe.has_position();
    let mut engine = Engine::new(gpu, &inputs.iter().collect::<Vec<_>>(), task, &result)?;
    engine.reduce(region(&inputs, &axes, positions))?;
    engine.finish(name)
}

fn in_chunks(gpu: &Gpu, inputs: &[&Array], len: usize, request: &Request, task: Task) -> Result<Vec<Array>> {
    let mut shape = inputs[0].shape().to_vec();
    let [axis] = resolve_axes(request.options.axes.as_deref().unwrap_or(&[0]), &shape)?[..] else {
        return Err(Error::Options("--chunks runs along exactly one axis".into()));
    };
    if len == 0 {
        return Err(Error::Options("--chunks must be at least 1".into()));
    }
    let (whole, tail) = (shape[axis] / len, shape[axis] % len);
    shape[axis] = shape[axis].div_ceil(len);
    let positions = task.recipe.has_position();
    let mut engine = Engine::new(gpu, inputs, task, &shape)?;
    for (first, count, run) in
        [(0, whole, len), (whole, usize::from(tail > 0), tail)].into_iter().filter(|part| part.1 > 0)
    {
        let layouts: Vec<Layout> =
            inputs.iter().map(|input| input.layout.tiled(axis, first * len, count, run)).collect();
        let target = Layout::packed(&shape).sliced(axis, Span::run(first, count));
        engine.reduce(Region::new(&layouts.iter().collect::<Vec<_>>(), &target, &[axis + 1], positions))?;
    }
    engine.finish(request.name)
}
