//! The same sums by PyTorch and CuPy.

use super::inputs::{Sum, odd_volume, shown_size, small_matrix, three_ways};
use super::step::{Step, microseconds};
use crate::Outcome;
use crate::python::{Python, Times};
use crate::timing::heading;
use nu_plugin_gpu::DType;
use std::time::{Duration, Instant};

const OUR_TIME: Duration = Duration::from_millis(300);

pub fn run(step: &Step) -> Outcome {
    let mut python = Python::beside(&step.gpu)?;
    let theirs = Vec::from_iter(python.peers.iter().map(|peer| format!("{peer}: wall, by events, ours over wall")));
    let columns = ["sum of float32", "ours"].into_iter().chain(theirs.iter().map(String::as_str));
    heading("Peers, in µs", &Vec::from_iter(columns));

    let sized = |bytes: usize| three_ways(bytes).map(|(way, case)| (format!("{}, {way}", shown_size(bytes)), case));
    let shaped = [odd_volume(step.is_short), small_matrix()].map(|case| (case.label(), case));
    // The largest comes last, since it may not fit.
    let [largest, ..] = sized(4 * step.long_bytes());
    for (label, case) in sized(step.long_bytes()).into_iter().chain(shaped).chain([largest]) {
        let sum = Sum::checked(&step.gpu, &case)?;
        let ours = step.wall_time(&label, Instant::now() + OUR_TIME, || sum.run(&step.gpu))?;
        drop(sum);
        let mut cells = vec![label.clone(), microseconds(ours)];
        for (times, peer) in python.times(&case, DType::Float32)?.into_iter().zip(&python.peers) {
            let Some(Times { wall, by_events }) = times else {
                cells.push("failed or wrong".into());
                continue;
            };
            step.record(&format!("{label}, the median of {peer}"), wall)?;
            let by_events = by_events.map_or("-".into(), microseconds);
            cells.push(format!("{}, {by_events}, {:.2}", microseconds(wall), ours / wall));
        }
        println!("| {} |", cells.join(" | "));
    }
    if python.peers.is_empty() {
        println!("\nNeither PyTorch nor CuPy is installed.");
    }
    Ok(())
}
