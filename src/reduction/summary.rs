//! Computes the counts and the usual statistics of each lane together, from one read.

use super::formulas::Reduction;
use super::formulas::count::Count;
use super::formulas::norm::Order;
use super::options::{Nan, Options};
use super::task::{Output, Request, Task};
use super::whole;
use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::kernels::state::Counter::{Infinite, Missing, Nan as SkippedNan, Used};
use crate::kernels::state::NanPolicy;
use crate::shape::DType;

/// Counts and statistics of each lane. The statistics cover finite values. If a lane has none, its norm is 0 and its
/// other statistics are NaN. All the statistics are missing if every cell is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The number of cells that are not missing, nor NaN if that is skipped.
    pub count: Array,
    /// The number of missing cells.
    pub missing: Array,
    /// The number of NaN.
    pub nan: Array,
    /// The number of infinities of either sign.
    pub inf: Array,
    /// The minimum. Complex numbers have none.
    pub min: Option<Array>,
    /// The maximum. Complex numbers have none.
    pub max: Option<Array>,
    /// The mean.
    pub mean: Array,
    /// The standard deviation, dividing by `n`.
    pub stddev: Array,
    /// The 2-norm.
    pub norm: Array,
}

/// Returns the task of a summary. Its results are in the order of the fields of [`Summary`], except that the extremes
/// come last.
pub(super) fn task(request: &Request) -> Result<Task> {
    // Only finite values count as used, so the other values are added to the count.
    let skips_nan = request.options.nan == Some(Nan::Skip);
    let count = if skips_nan { Count(&[Used, Infinite]) } else { Count(&[Used, Infinite, SkippedNan]) };
    let counts = [count, Count(&[Missing]), Count(&[SkippedNan]), Count(&[Infinite])];
    let of_count =
        |count: Count| Output { descriptor: Box::new(count), out: DType::Int64, fewest: 0, counts_skipped: false };
    let mut outputs = Vec::from(counts.map(of_count));

    let mut statistics = vec![Reduction::Mean, Reduction::Stddev { sample: false }, Reduction::Norm(Order::Two)];
    if !request.types.first.is_complex() {
        statistics.extend([Reduction::Min, Reduction::Max]);
    }
    for descriptor in statistics.into_iter().map(Reduction::descriptor) {
        outputs.push(Output { out: request.out(&*descriptor)?, descriptor, fewest: 1, counts_skipped: true });
    }
    Ok(Task::new("summary", NanPolicy::FiniteOnly, outputs, request))
}

/// Returns the least and the greatest finite value of a whole array, which are missing if there is none.
pub fn finite_extremes(gpu: &Gpu, array: &Array) -> Result<Vec<Array>> {
    whole::reduce(gpu, &[array], &Options::new(), |request| {
        let output = |extreme: Reduction| Output {
            descriptor: extreme.descriptor(),
            out: request.types.first,
            fewest: 1,
            counts_skipped: false,
        };
        Ok(Task::new("range", NanPolicy::FiniteOnly, [Reduction::Min, Reduction::Max].map(output).into(), request))
    })
}

impl Summary {
    /// Makes a summary from the results of its [`task`].
    pub(crate) fn of(results: Vec<Array>) -> Self {
        let mut results = results.into_iter();
        let [count, missing, nan, inf, mean, stddev, norm] =
            std::array::from_fn(|_| results.next().expect("seven results"));
        Self { count, missing, nan, inf, min: results.next(), max: results.next(), mean, stddev, norm }
    }
}

/// Returns counts and statistics from one read of the array.
pub fn summary<Lanes>(gpu: &Gpu, array: &Array, options: &Options<Lanes>) -> Result<Summary> {
    whole::reduce(gpu, &[array], &options.unmarked(), task).map(Summary::of)
}
