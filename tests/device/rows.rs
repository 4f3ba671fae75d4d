//! Rows that are finished in the workgroup that adds them, and registers that a subgroup pools.

use crate::arrays::{Twin, devices};
use crate::data::{KINDS, Kind, Random};
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::reduction::{Nan, Order, Reduction::*};

const IN_WORKGROUPS: Tuning = Tuning { finished_rows: 1, direct_length: 24, ..Tuning::HARDWARE };

fn in_workgroups(gpu: &Gpu) -> Gpu {
    internals::with_tuning(gpu, IN_WORKGROUPS)
}

#[test]
fn quick_threads_whose_bands_lie_apart_are_pooled() {
    for gpu in devices().iter().map(in_workgroups) {
        // A thread takes every 32nd vector of such a row. In row `n`, every other thread's lie `n` exponents higher.
        let (rows, len) = (40, 1024);
        let value = |index: usize| {
            let (row, thread) = (index / len, index / 4 % 32);
            let sign = if row % 3 == 0 && thread % 4 < 2 { -1.0 } else { 1.0 };
            sign * f64::from(0xff_ffff - index as u32 % 7) * 2f64.powi((row * (thread % 2)) as i32)
        };
        Twin::of_values(&gpu, Float32, &[rows, len], (0..rows * len).map(value)).check(Sum, &[1]);
        for kind in KINDS {
            Twin::random(&gpu, Float32, &[11, 700], kind).check(Sum, &[1]);
        }
    }
}

#[test]
fn any_state_is_finished_in_its_workgroup() {
    let mut random = Random(3);
    let jobs = [
        (Float64, Sum),
        (Float64, Stddev { sample: true }),
        (Float32, Mean),
        (Float32, ArgMax),
        (Bfloat16, Min),
        (Int64, Mean),
        (Uint8, Any),
        (Complex64, Norm(Order::Two)),
    ];
    for (dtype, reduction) in jobs {
        let (gpu, is_gappy, nan) =
            (random.pick(&devices()), random.below(2) == 0, random.pick(&[None, Some(Nan::Skip)]));
        // None of what varies here makes another kernel.
        for _ in 0..6 {
            let (least_team, least_per_thread) = (random.pick(&[4, 8, 64]), random.pick(&[16, 32, 1024]));
            let gpu = internals::with_tuning(&gpu, Tuning { least_team, least_per_thread, ..IN_WORKGROUPS });
            let (shape, kind) = ([1 + random.index(40), 256 + random.index(1500)], random.pick(&KINDS));
            let twin = if is_gappy { Twin::gappy } else { Twin::random }(&gpu, dtype, &shape, kind);
            twin.check_with(reduction, &[1], nan, None);
        }
    }
}

/// The report tries each of these by itself.
#[test]
fn the_switches_of_a_tuning_are_independent() {
    let switched = [
        Tuning { adds_in_float64: true, ..IN_WORKGROUPS },
        Tuning { has_64_bits: true, ladders: true, ..IN_WORKGROUPS },
        Tuning { pools: false, ..IN_WORKGROUPS },
        Tuning { stages: false, ..IN_WORKGROUPS },
    ];
    for tuning in switched {
        let gpu = internals::with_tuning(&devices()[0], tuning);
        for kind in [Kind::BandEdges, Kind::WholeRange] {
            Twin::random(&gpu, Float32, &[9, 1200], kind).check(Sum, &[1]);
        }
    }
}
