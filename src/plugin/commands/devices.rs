//! Defines `gpu devices` and `gpu doctor`, which list and test the devices.

use crate::error::{Error, Result};
use crate::gpu::{self, Array, DeviceInfo, Gpu};
use crate::plugin::call::{Call, Command};
use crate::plugin::environment;
use crate::plugin::failure::Outcome;
use crate::reduction::{self, Options, Reduction};
use crate::shape::DType;
use crate::{elementwise, layout};
use ndarray::{Array1, arr1};
use nu_protocol::{PipelineData, Record, Span, Value, record};
use std::time::Instant;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "gpu devices",
        help: "Lists the devices.\n\
               Commands use the one that --device names, else $env.NU_PLUGIN_GPU_DEVICE, else \
               $env.config.plugins.gpu.device, else the first. A device with a `problem` cannot be used. They are \
               Vulkan's, or where that has no card those of Metal or DirectX 12. $env.NU_PLUGIN_GPU_BACKEND picks \
               vulkan, metal, dx12 or gl instead.",
        flags: |signature| signature,
        examples: &[("There is one default", "gpu devices | where default | length", "1")],
        run: |call, _| {
            let listing = environment::listing(call.engine)?;
            // A setting that names no device must not hide the list that would correct it.
            let default = listing.choose(call.device_choice()?.as_deref()).ok();
            let row = |info: DeviceInfo| {
                let (mut row, span) = (described(&info, call.span), call.span);
                row.push("default", Value::bool(Some(&info) == default && info.problem.is_none(), span));
                row.push("conformant", Value::bool(info.conformant, span));
                row.push("problem", info.problem.map_or(Value::nothing(span), |problem| Value::string(problem, span)));
                row.push("backend", Value::string(info.backend.name(), span));
                Value::record(row, call.span)
            };
            Ok(Value::list(listing.devices().into_iter().map(row).collect(), call.span))
        },
    },
    Command {
        name: "gpu doctor",
        help: "Tests each device, and measures how many bytes it sums in a second.\nThe result is fit to paste into a bug report.",
        flags: |signature| signature,
        examples: &[("Every device works", "gpu doctor | all { $in.ok }", "true")],
        run: doctor,
    },
];

fn described(info: &DeviceInfo, span: Span) -> Record {
    record! {
        "id" => Value::string(&info.id, span),
        "name" => Value::string(&info.name, span),
        "kind" => Value::string(info.kind, span),
        "driver" => Value::string(&info.driver, span),
        "float64" => Value::bool(info.float64, span),
    }
}

fn doctor(call: &Call, _: PipelineData) -> Outcome<Value> {
    let (span, mut rows) = (call.span, Vec::new());
    let listing = environment::listing(call.engine)?;
    for info in listing.devices() {
        let tested = match Gpu::among(Ok(listing), Some(&info.id)) {
            Ok(gpu) => call.gpu(Some(gpu)).map(|gpu| self_test(&gpu).and_then(|()| bandwidth(&gpu)))?,
            Err(error) => Err(error),
        };
        call.check_interrupt()?;
        let mut row = described(&info, span);
        row.push("plugin", Value::string(env!("CARGO_PKG_VERSION"), span));
        row.push("ok", Value::bool(tested.is_ok(), span));
        row.push(
            "bandwidth",
            tested.as_ref().map_or(Value::nothing(span), |&bytes| Value::filesize(bytes as i64, span)),
        );
        row.push("problem", tested.err().map_or(Value::nothing(span), |error| Value::string(error.to_string(), span)));
        row.push("backend", Value::string(info.backend.name(), span));
        rows.push(Value::record(row, span));
    }
    Ok(Value::list(rows, span))
}

fn check_equals(gpu: &Gpu, what: &str, result: &Array, expected: f64) -> Result<()> {
    let found = gpu::download_array::<f64>(gpu, &elementwise::cast(gpu, result, DType::Float64)?)?;
    match found.iter().find(|value| value.to_bits() != expected.to_bits()) {
        Some(wrong) => Err(Error::Kernel(format!("{what} is {wrong:?} instead of {expected:?}"))),
        None => Ok(()),
    }
}

/// Tests what drivers tend to get wrong: subnormals, shared memory, atomics and loops.
fn self_test(gpu: &Gpu) -> Result<()> {
    let tiny = f64::from_bits(1);
    let hard = gpu::upload_array(gpu, arr1(&[1e300, tiny, -1e300, tiny]))?;
    check_equals(gpu, "a short sum", &reduction::sum(gpu, &hard, None)?, 2.0 * tiny)?;
    let long = layout::contiguous(gpu, &layout::broadcast(&hard, &[50_000, 4])?)?;
    check_equals(gpu, "a long sum", &reduction::sum(gpu, &long, None)?, f64::from_bits(100_000))?;
    check_equals(gpu, "a position", &reduction::reduce(gpu, &long, Reduction::ArgMin, &Options::new())?, 2.0)
}

/// Measures how many bytes of `float32` a device sums in a second, at the best of four runs.
fn bandwidth(gpu: &Gpu) -> Result<f64> {
    // The array must be larger than a GPU's cache, but small enough for a software driver to be quick.
    let rows = if gpu.info().is_software() { 1 << 13 } else { 1 << 16 };
    let row = gpu::upload_array(gpu, Array1::from_shape_fn(1024, |index| index as f32))?;
    let array = layout::contiguous(gpu, &layout::broadcast(&row, &[rows, 1024])?)?;
    let mut best = f64::INFINITY;
    for _ in 0..4 {
        let started = Instant::now();
        let total = reduction::sum(gpu, &array, None)?;
        best = best.min(started.elapsed().as_secs_f64());
        check_equals(gpu, "a float32 sum", &total, (rows * 1023 * 512) as f64)?;
    }
    Ok((array.len() * size_of::<f32>()) as f64 / best)
}
