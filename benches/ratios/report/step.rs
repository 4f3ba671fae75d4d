//! A step's device, its time, and its samples.

use crate::{Outcome, data};
use nu_plugin_gpu::gpu::{self, Gpu};
use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

const LEAST_SAMPLES: usize = 3;
const MOST_SAMPLES: usize = 101;

pub struct Step {
    pub gpu: Gpu,
    /// Whether it is a rehearsal, on small inputs.
    pub is_short: bool,
    name: String,
    deadline: Instant,
    samples: File,
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn seconds_of<T>(run: impl FnOnce() -> Outcome<T>) -> Outcome<f64> {
    let started = Instant::now();
    run()?;
    Ok(started.elapsed().as_secs_f64())
}

pub fn microseconds(seconds: f64) -> String {
    format!("{:.0}", seconds * 1e6)
}

impl Step {
    /// It aims to end within so many seconds.
    pub fn begin(name: &str, seconds: f64, is_short: bool) -> Outcome<Self> {
        let deadline = Instant::now() + Duration::from_secs_f64(seconds);
        let samples = File::options().create(true).append(true).open("samples.tsv")?;
        let gpu = gpu::open_named(std::env::var("NU_PLUGIN_GPU_DEVICE").ok().as_deref())?;
        Ok(Self { gpu, is_short, name: name.into(), deadline, samples })
    }

    /// The bytes of a long array, which on a card no cache holds.
    pub fn long_bytes(&self) -> usize {
        if self.is_short { 1 << 20 } else { data::long_len(&self.gpu, 1) }
    }

    /// When a part must end, if so many are still to share the time that is left.
    pub fn end_of_part(&self, parts_left: usize) -> Instant {
        let now = Instant::now();
        now + self.deadline.saturating_duration_since(now) / parts_left as u32
    }

    pub fn is_out_of_time(&self) -> bool {
        Instant::now() > self.deadline
    }

    pub fn record(&self, what: &str, seconds: f64) -> Outcome<f64> {
        (&self.samples).write_all(format!("{}\t{what}\t{seconds:.9}\n", self.name).as_bytes())?;
        Ok(seconds)
    }

    /// The median of the seconds that `take` gives until `end`, after one turn that does not count.
    pub fn median_of(&self, what: &str, end: Instant, mut take: impl FnMut() -> Outcome<f64>) -> Outcome<f64> {
        take()?;
        let mut samples = Vec::new();
        while samples.len() < LEAST_SAMPLES || samples.len() < MOST_SAMPLES && !self.is_short && Instant::now() < end {
            samples.push(self.record(what, take()?)?);
        }
        Ok(median(samples))
    }

    /// The same for the wall time of calls in a row.
    pub fn wall_time<T>(&self, what: &str, end: Instant, run: impl Fn() -> Outcome<T>) -> Outcome<f64> {
        self.median_of(what, end, || seconds_of(&run))
    }
}
