//! Plans and runs the dispatches that transform rows of one length, with their tables of twiddle factors.

use crate::error::{Error, Result};
use crate::gpu::{Cached, Gpu, Job, Reservation};
use crate::kernels::fourier::Step;
use crate::kernels::launch::Buffer;
use crate::plan::{MAX_WORKGROUPS, THREADS};
use crate::shape::DType;
use num_complex::Complex64;
use std::collections::VecDeque;
use std::f64::consts::FRAC_PI_2;
use std::sync::{Arc, Mutex, PoisonError};

/// The radices that have a pass. A length with any other prime factor becomes a convolution, by Bluestein's method.
const RADICES: [usize; 9] = [16, 8, 4, 2, 3, 5, 7, 11, 13];
/// The number of plans that are kept for reuse, which is enough for both directions of a three-dimensional transform.
const CACHED: usize = 6;

/// The key under which a plan is cached.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Transform {
    /// The serial number of the device.
    device: usize,
    len: usize,
    dtype: DType,
    inverse: bool,
}

/// The plan of one transform: its dispatches in order, and the tables that they read.
pub struct Steps {
    transform: Transform,
    /// The length of the longest intermediate row, from [`widest_row`].
    widest: usize,
    /// The reservation of the memory of the tables.
    reservation: Arc<Reservation>,
    steps: Vec<Step>,
}

static RECENT: Mutex<VecDeque<(Transform, Cached<Steps>)>> = Mutex::new(VecDeque::new());

/// Returns the root of unity `exp(-2πi × turns / whole)`. The angle is reduced in integers, so that its size costs no
/// accuracy.
fn root_of_unity(turns: usize, whole: usize) -> Complex64 {
    let quarters = (8 * turns + whole) / (2 * whole);
    let (sin, cos) = (FRAC_PI_2 * (4.0 * turns as f64 - (quarters * whole) as f64) / whole as f64).sin_cos();
    let (re, im) = [(cos, -sin), (-sin, -cos), (-cos, sin), (sin, cos)][quarters % 4];
    Complex64::new(re, im)
}

/// Factors a length into [`RADICES`], or returns `None` if it has any other prime factor.
fn radices(mut len: usize) -> Option<Vec<usize>> {
    let mut factors = Vec::new();
    while len > 1 {
        factors.push(RADICES.into_iter().find(|&radix| len.is_multiple_of(radix))?);
        len /= factors.last()?;
    }
    Some(factors)
}

/// Returns the length of the longest intermediate row of a transform. That is `len` itself, or the padded length of
/// Bluestein's convolution. It fails if the row is too long for the device.
pub fn widest_row(gpu: &Gpu, len: usize, dtype: DType) -> Result<usize> {
    let widest = if radices(len).is_some() { len } else { (2 * len - 1).next_power_of_two() };
    let limit =
        (gpu.device.buffer_limit / dtype.bytes()).min(MAX_WORKGROUPS * THREADS * if widest == len { 2 } else { 1 });
    if widest > limit {
        return Err(Error::TooLarge(message!(
            "a transform of length {len} needs rows of {widest}, and the limit here is {limit}"
        )));
    }
    Ok(widest)
}

impl Steps {
    /// Returns the plan of a transform, from the cache if it is there. Each `work` buffer must hold at least one of the
    /// widest rows.
    pub fn cached(gpu: &Gpu, len: usize, dtype: DType, inverse: bool, work: &[Buffer; 2]) -> Result<Arc<Self>> {
        let transform = Transform { device: gpu.device.serial, len, dtype, inverse };
        let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        let found = recent().iter().filter(|(known, _)| *known == transform).find_map(|(_, plan)| plan.get());
        if let Some(plan) = found {
            return Ok(plan);
        }
        let plan = Arc::new(Self::new(gpu, transform, work)?);
        if let Some(cached) = plan.reservation.cache(&plan) {
            let mut recent = recent();
            recent.truncate(CACHED - 1);
            recent.push_front((transform, cached));
        }
        Ok(plan)
    }

    fn new(gpu: &Gpu, transform: Transform, work: &[Buffer; 2]) -> Result<Self> {
        let Transform { len, dtype, inverse, .. } = transform;
        let widest = widest_row(gpu, len, dtype)?;
        // The passes have one root fewer than the row has elements. A convolution adds a spectrum and a chirp.
        let entries = if widest == len { widest } else { 2 * widest + len };
        let mut job = Job::new(gpu, 0)?;
        let mut plan =
            Self { transform, widest, reservation: gpu.reserve_cacheable(entries * dtype.bytes())?, steps: Vec::new() };
        plan.steps = plan.passes()?;
        if widest != len {
            plan.steps = plan.convolution(&mut job, work)?;
        }
        // The inverse is the conjugate of the transform of the conjugate.
        if inverse {
            plan.steps[0].conjugate_in ^= true;
            let last = plan.steps.last_mut().expect("there is a step");
            last.conjugate_out ^= true;
            last.divisor *= len;
        }
        job.finish()?;
        Ok(plan)
    }

    fn is_double(&self) -> bool {
        self.transform.dtype.part() == DType::Float64
    }

    fn upload(&self, reservation: &Arc<Reservation>, values: impl Iterator<Item = Complex64>) -> Result<Buffer> {
        let parts = values.flat_map(|z| [z.re, z.im]);
        if self.is_double() {
            reservation.filled(parts.collect())
        } else {
            reservation.filled(parts.map(|part| part as f32).collect())
        }
    }

    /// Returns the Stockham passes that transform one of the widest rows.
    fn passes(&self) -> Result<Vec<Step>> {
        let mut radices = radices(self.widest).expect("the widest row has small factors");
        radices.resize(radices.len().max(1), 1);
        let mut done = 1;
        let pass = |radix: usize| {
            let roots = (0..done).flat_map(|k| (1..radix.max(2)).map(move |j| root_of_unity(k * j, done * radix)));
            let step = Step { radix: Some(radix), ..step(self.widest, done, self.upload(&self.reservation, roots)?) };
            done *= radix;
            Ok(step)
        };
        radices.into_iter().map(pass).collect()
    }

    /// Returns the steps of Bluestein's algorithm. They multiply by a chirp, convolve with its conjugate by two
    /// transforms, and multiply by the chirp again. `self.steps` must hold the [passes](Self::passes).
    fn convolution(&self, job: &mut Job, work: &[Buffer; 2]) -> Result<Vec<Step>> {
        let (len, widest) = (self.transform.len, self.widest);
        let row_bytes = widest * self.transform.dtype.bytes();
        let chirp = |k: usize| root_of_unity(k * k % (2 * len), 2 * len);
        let filter = (0..widest)
            .map(|k| k.min(widest - k))
            .map(|k| if k < len { chirp(k).conj() / widest as f64 } else { Complex64::ZERO });
        let (filter, spectrum) =
            (self.upload(&job.gpu.reserve_scratch(row_bytes)?, filter)?, self.reservation.uninitialized(row_bytes)?);
        self.run(job, 1, &filter, work, &spectrum)?;
        let chirps = self.upload(&self.reservation, (0..len).map(chirp))?;
        let into = [step(widest, len, chirps.clone())];
        let filtered = [Step { conjugate_out: true, ..step(widest, widest, spectrum) }];
        let back = [Step { conjugate_in: true, ..step(len, widest, chirps) }];
        Ok([&into[..], &self.steps, &filtered, &self.steps, &back].concat())
    }

    /// Transforms packed rows. Each `work` buffer must hold `rows` of the widest rows.
    pub fn run(&self, job: &mut Job, rows: usize, input: &Buffer, work: &[Buffer; 2], output: &Buffer) -> Result<()> {
        let mut from = input;
        for (index, step) in self.steps.iter().enumerate() {
            let to = if index + 1 == self.steps.len() { output } else { &work[index % 2] };
            job.dispatch(|launch| {
                if self.is_double() {
                    launch.fourier::<f64>(step, rows, from, to)
                } else {
                    launch.fourier::<f32>(step, rows, from, to)
                }
                Ok(())
            })?;
            from = to;
        }
        Ok(())
    }
}

fn step(length: usize, done: usize, table: Buffer) -> Step {
    Step { radix: None, length, done, table, conjugate_in: false, conjugate_out: false, divisor: 1 }
}
