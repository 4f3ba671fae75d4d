//! The dispatches that transform rows of one length, with their tables of roots.

use crate::error::{Error, Result};
use crate::gpu::{Gpu, Job};
use crate::kernels::fourier::Step;
use crate::plan::{MAX_WORKGROUPS, THREADS};
use crate::shape::DType;
use cubecl::bytes::Bytes;
use cubecl::server::Handle;
use num_complex::Complex64;
use std::collections::VecDeque;
use std::f64::consts::FRAC_PI_2;
use std::sync::{Arc, Mutex, PoisonError};

/// The radices that have a pass. A length with any other prime factor becomes a convolution, by Bluestein's method.
const RADICES: [usize; 9] = [16, 8, 4, 2, 3, 5, 7, 11, 13];
/// Plans kept for reuse: enough for both directions of a three-dimensional transform.
const CACHED: usize = 6;

pub struct Steps {
    gpu: Gpu,
    len: usize,
    inverse: bool,
    pub dtype: DType,
    /// The longest row on the way.
    pub widest: usize,
    steps: Vec<Step>,
}

static RECENT: Mutex<VecDeque<Arc<Steps>>> = Mutex::new(VecDeque::new());

/// `exp(-2πi × turns / whole)`. The angle is reduced in integers, so that its size costs no accuracy.
fn root(turns: usize, whole: usize) -> Complex64 {
    let quarters = (8 * turns + whole) / (2 * whole);
    let (sin, cos) = (FRAC_PI_2 * (4.0 * turns as f64 - (quarters * whole) as f64) / whole as f64).sin_cos();
    let (re, im) = [(cos, -sin), (-sin, -cos), (-cos, sin), (sin, cos)][quarters % 4];
    Complex64::new(re, im)
}

fn radices(mut len: usize) -> Option<Vec<usize>> {
    let mut factors = Vec::new();
    while len > 1 {
        factors.push(RADICES.into_iter().find(|&radix| len.is_multiple_of(radix))?);
        len /= factors.last()?;
    }
    Some(factors)
}

impl Steps {
    pub fn cached(gpu: &Gpu, len: usize, dtype: DType, inverse: bool) -> Result<Arc<Self>> {
        let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        let found = recent()
            .iter()
            .find(|plan| (&plan.gpu, plan.len, plan.dtype, plan.inverse) == (gpu, len, dtype, inverse))
            .cloned();
        if let Some(plan) = found {
            return Ok(plan);
        }
        let plan = Arc::new(Self::new(gpu, len, dtype, inverse)?);
        let mut recent = recent();
        recent.truncate(CACHED - 1);
        recent.push_front(plan.clone());
        Ok(plan)
    }

    fn new(gpu: &Gpu, len: usize, dtype: DType, inverse: bool) -> Result<Self> {
        let widest = if radices(len).is_some() { len } else { (2 * len - 1).next_power_of_two() };
        let limit =
            (gpu.buffer_limit() / dtype.bytes()).min(MAX_WORKGROUPS * THREADS * if widest == len { 2 } else { 1 });
        if widest > limit {
            return Err(Error::TooLarge(format!(
                "a transform of length {len} needs rows of {widest}, and the limit here is {limit}"
            )));
        }
        let mut plan = Self { gpu: Gpu::on(gpu.device.clone()), len, inverse, dtype, widest, steps: Vec::new() };
        plan.steps = plan.passes();
        if widest != len {
            plan.steps = plan.convolution(gpu)?;
        }
        // The inverse is the conjugate of the transform of the conjugate.
        if inverse {
            plan.steps[0].conjugate_in ^= true;
            let last = plan.steps.last_mut().expect("there is a step");
            last.conjugate_out ^= true;
            last.divisor *= len;
        }
        Ok(plan)
    }

    fn upload(&self, values: impl Iterator<Item = Complex64>) -> Handle {
        let parts = values.flat_map(|z| [z.re, z.im]);
        self.gpu.client().create(match self.dtype {
            DType::Complex64 => Bytes::from_elems(parts.map(|part| part as f32).collect()),
            _ => Bytes::from_elems(parts.collect()),
        })
    }

    fn passes(&self) -> Vec<Step> {
        let mut radices = radices(self.widest).expect("the widest row has small factors");
        radices.resize(radices.len().max(1), 1);
        let mut done = 1;
        let pass = |radix: usize| {
            let roots = (0..done).flat_map(|k| (1..radix.max(2)).map(move |j| root(k * j, done * radix)));
            let step = Step { radix: Some(radix), ..step(self.widest, done, self.upload(roots)) };
            done *= radix;
            step
        };
        radices.into_iter().map(pass).collect()
    }

    /// Multiplies by a chirp, convolves with its conjugate by two transforms, and multiplies by the chirp again.
    fn convolution(&self, gpu: &Gpu) -> Result<Vec<Step>> {
        let (len, widest) = (self.len, self.widest);
        let chirp = |k: usize| root(k * k % (2 * len), 2 * len);
        let filter = (0..widest)
            .map(|k| k.min(widest - k))
            .map(|k| if k < len { chirp(k).conj() / widest as f64 } else { Complex64::ZERO });
        let [spectrum, work @ ..] = [(); 3].map(|()| gpu.client().empty(widest * self.dtype.bytes()));
        let mut job = Job::new(gpu, 0)?;
        self.run(&mut job, 1, &self.upload(filter), &work, &spectrum);
        job.finish()?;
        let chirps = self.upload((0..len).map(chirp));
        let into = [step(widest, len, chirps.clone())];
        let filtered = [Step { conjugate_out: true, ..step(widest, widest, spectrum) }];
        let back = [Step { conjugate_in: true, ..step(len, widest, chirps) }];
        Ok([&into[..], &self.steps, &filtered, &self.steps, &back].concat())
    }

    /// Transforms packed rows. Each `work` buffer holds as many of the widest.
    pub fn run(&self, job: &mut Job, rows: usize, input: &Handle, work: &[Handle; 2], output: &Handle) {
        let mut from = input;
        for (index, step) in self.steps.iter().enumerate() {
            let to = if index + 1 == self.steps.len() { output } else { &work[index % 2] };
            job.dispatch(|launch| match self.dtype {
                DType::Complex64 => launch.fourier::<f32>(step, rows, from, to),
                _ => launch.fourier::<f64>(step, rows, from, to),
            });
            from = to;
        }
    }
}

fn step(length: usize, done: usize, table: Handle) -> Step {
    Step { radix: None, length, done, table, conjugate_in: false, conjugate_out: false, divisor: 1 }
}
