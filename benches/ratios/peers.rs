//! CubeCL's own reduction and Fourier transform.

use crate::timing::{Contender, quickest, sync};
use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::std::tensor::TensorHandle;
use cubek_reduce::components::instructions::ReduceOperationConfig;
use cubek_reduce::launch::{RoutineStrategy, VectorizationStrategy};
use cubek_reduce::routines::{BlueprintStrategy, cube::CubeStrategy, plane::PlaneStrategy, unit::UnitStrategy};
use cubek_reduce::{ReduceDtypes, ReduceStrategy};

fn float32() -> ElemType {
    ElemType::Float(cubecl::ir::FloatKind::F32)
}

pub fn read(client: &Client, handle: &Handle) -> Vec<f32> {
    client.read_one(handle.clone()).map(|bytes| bytemuck::pod_collect_to_vec(&bytes)).unwrap_or_default()
}

/// The fastest routine of cubek-reduce that sums a float32 matrix along an axis and gets it right.
pub fn cubek_sum<'a>(
    client: &'a Client,
    buffer: &Handle,
    shape: [usize; 2],
    step: usize,
    axis: usize,
    is_right: impl Fn(&[f32]) -> bool,
) -> Option<Contender<'a>> {
    let input = TensorHandle::new(buffer.clone(), shape.to_vec(), vec![shape[1] * step, step], float32());
    let mut reduced = shape;
    reduced[axis] = 1;
    let routines = [
        RoutineStrategy::Unit(BlueprintStrategy::Inferred(UnitStrategy)),
        RoutineStrategy::Plane(BlueprintStrategy::Inferred(PlaneStrategy { independent: true })),
        RoutineStrategy::Cube(BlueprintStrategy::Inferred(CubeStrategy { use_planes: false })),
        RoutineStrategy::Cube(BlueprintStrategy::Inferred(CubeStrategy { use_planes: true })),
    ];
    let variant = |routine: RoutineStrategy| {
        let output =
            TensorHandle::new_contiguous(reduced.to_vec(), client.empty(4 * reduced[0] * reduced[1]), float32());
        let (input, result) = (input.clone(), output.handle.clone());
        let run = move || {
            let vectorization = VectorizationStrategy { parallel_output_vectorization: false };
            let strategy =
                ReduceStrategy { routine: routine.clone(), vectorization, autotune_level: Default::default() };
            let dtypes = ReduceDtypes { input: float32(), output: float32(), accumulation: float32() };
            let (from, to) = (input.clone().binding(), output.clone().binding());
            let launched =
                cubek_reduce::reduce(client, from, to, axis, strategy, ReduceOperationConfig::Sum, dtypes).is_ok();
            sync(client);
            launched
        };
        (run() && is_right(&read(client, &result))).then(|| Box::new(move || assert!(run())) as Contender)
    };
    quickest(routines.into_iter().filter_map(variant).collect())
}

/// cubek-fft over the rows of a matrix, whose real and imaginary parts it takes apart.
pub fn cubek_fft(client: &Client, parts: &[Handle; 2], shape: [usize; 2]) -> [Handle; 2] {
    let [re, im] = parts.clone().map(|part| TensorHandle::new_contiguous(shape.to_vec(), part, float32()));
    let (re, im) = cubek_fft::cfft(client, re, im, 1, float32(), cubek_fft::FftMode::Forward);
    sync(client);
    [re.handle, im.handle]
}
