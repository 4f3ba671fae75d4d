//! Sums from 4 KiB to 4 GiB, which part the fixed cost of a call from its rate.

use super::inputs::{Sum, shown_size, three_ways};
use super::step::{Step, microseconds, seconds_of};
use super::stopwatch::{device_seconds, has_timestamps};
use crate::Outcome;
use crate::timing::heading;
use nu_plugin_gpu::Error;
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals::{self, Tuning};
use std::time::{Duration, Instant};

const SIZES: [usize; 7] = [4 << 10, 256 << 10, 4 << 20, 64 << 20, 256 << 20, 1 << 30, 4 << 30];
/// Long enough for the threads of the host to fall asleep.
const IDLE: Duration = Duration::from_millis(60);
/// Each sample takes that long, so there are few.
const IDLE_SAMPLES: u32 = 9;

pub fn run(step: &Step) -> Outcome {
    let columns =
        ["sum of float32", "polling", "blocking", "polling after idle", "blocking after idle", "device", "GB/s"];
    heading("Sizes, in µs", &columns);
    let sizes: Vec<usize> = SIZES.into_iter().filter(|&bytes| bytes <= 4 * step.long_bytes()).collect();
    let sums = sizes.iter().flat_map(|&bytes| three_ways(bytes).map(|(way, case)| (bytes, way, case)));
    let mut rows_left = 3 * sizes.len() + 1;

    let empty = |gpu: &Gpu| Ok(internals::round_trip(gpu)?);
    let walls = wall_times(step, "an empty submission", step.end_of_part(rows_left), &empty)?;
    println!("| an empty submission | {} | | |", walls.map(microseconds).join(" | "));
    for (bytes, way, case) in sums {
        rows_left -= 1;
        let label = format!("{}, {way}", shown_size(bytes));
        let sum = match Sum::checked(&step.gpu, &case) {
            Err(error) if matches!(error.downcast_ref(), Some(Error::OutOfMemory(_))) => {
                println!("\nThe device has no room for {}.", shown_size(bytes));
                return Ok(());
            }
            sum => sum?,
        };
        let walls = wall_times(step, &label, step.end_of_part(rows_left), &|gpu| sum.run(gpu).map(drop))?;
        let on_device = device_time(step, &label, &sum)?.map_or("-".into(), microseconds);
        let rate = bytes as f64 / walls[0] / 1e9;
        println!("| {label} | {} | {on_device} | {rate:.1} |", walls.map(microseconds).join(" | "));
    }
    Ok(())
}

/// In a row and then after idling, each with polling and with blocking.
fn wall_times(step: &Step, label: &str, end: Instant, run: &dyn Fn(&Gpu) -> Outcome) -> Outcome<[f64; 4]> {
    let waiting = |polls_for| internals::with_tuning(&step.gpu, Tuning { polls_for, ..internals::tuning(&step.gpu) });
    let ways = [("polling", waiting(Tuning::HARDWARE.polls_for)), ("blocking", waiting(Duration::ZERO))];
    // The fifth part is left for the device's own time.
    let part = end.saturating_duration_since(Instant::now()) / 5;
    let mut times = [0.0; 4];
    for (index, (way, gpu)) in ways.iter().enumerate() {
        times[index] = step.wall_time(&format!("{label}, {way}"), Instant::now() + part, || run(gpu))?;
        let end = Instant::now() + part.min(IDLE * IDLE_SAMPLES);
        times[2 + index] = step.median_of(&format!("{label}, {way} after idle"), end, || {
            std::thread::sleep(IDLE);
            seconds_of(|| run(gpu))
        })?;
    }
    Ok(times)
}

/// Timestamps take time of their own, so these calls are not those of the wall times.
fn device_time(step: &Step, label: &str, sum: &Sum) -> Outcome<Option<f64>> {
    let take = || device_seconds(&step.gpu, || sum.run(&step.gpu));
    has_timestamps(&step.gpu)
        .then(|| step.median_of(&format!("{label}, device"), Instant::now() + IDLE, take))
        .transpose()
}
