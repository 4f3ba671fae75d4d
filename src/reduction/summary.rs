use super::extreme::{self, Extreme};
use super::lanes;
use super::mean::{self, Mean};
use super::norm::{self, Norm};
use super::options::{Nan, Options};
use super::task::{Request, Task, goal};
use super::variance::{self, Variance};
use crate::error::Result;
use crate::gpu::{Array, Gpu};
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::number::wide;
use crate::kernels::reduce::{Counter, Finish, Finisher, Goal, Linear, NanPolicy, Recipe, Record, Totals};
use crate::shape::DType;
use cubecl::prelude::*;

/// Counts and statistics of each lane. The statistics cover finite values, and are missing where there are none.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// Cells that are not missing, nor NaN if that is skipped.
    pub count: Array,
    /// Missing cells.
    pub missing: Array,
    /// NaN.
    pub nan: Array,
    /// Infinities of either sign.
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

const COUNTERS: [Counter; 4] = [Counter::Kept, Counter::Missing, Counter::Nan, Counter::Infinite];

/// The sum of the counters whose bits, in the order of [`COUNTERS`], are set in the variant.
struct Counts;

#[cube]
impl Finish for Counts {
    fn finish(totals: &Totals, #[comptime] goal: Goal) -> Encoded {
        let mut total = wide::zero(2usize);
        #[unroll]
        for index in 0..4usize {
            if comptime!(goal.variant >> index & 1 == 1) {
                let next = wide::add(&total, &wide::slice(&totals.counters, comptime!(2 * index), 2usize));
                wide::assign(&mut total, &next);
            }
        }
        element::accepted(total)
    }
}

fn task(request: &Request) -> Result<Task> {
    let record = if request.dtype.is_complex() { Record::None } else { Record::Range };
    let recipe = Recipe::new(request.dtype, request.masked, NanPolicy::FiniteOnly).adding(Linear::Values).squaring();
    let recipe = COUNTERS.into_iter().fold(recipe.recording(record), Recipe::counting);
    let counted = if request.options.nan == Some(Nan::Skip) { 0b1001 } else { 0b1101 };
    let counts = [counted, 0b10, 0b100, 0b1000].map(|variant| Goal { variant, ..goal(recipe, DType::Int64, 0) });
    let mut statistics = vec![
        (Finisher::of::<Mean>(), mean::goal_from(request, recipe)?),
        (Finisher::of::<Variance>(), variance::goal_from(request, recipe, false, true)?),
        (Finisher::of::<Norm>(), norm::goal_from(request, recipe)?),
    ];
    for lowest in [true, false].into_iter().filter(|_| record == Record::Range) {
        statistics.push((Finisher::of::<Extreme>(), extreme::goal_from(request, recipe, lowest)?));
    }
    let statistics = statistics.into_iter().map(|(finisher, goal)| (finisher, Goal { fewest: 1, ..goal }));
    Ok(Task {
        recipe,
        results: counts.into_iter().map(|goal| (Finisher::of::<Counts>(), goal)).chain(statistics).collect(),
    })
}

/// Counts and statistics from one read of the array.
pub fn summary(gpu: &Gpu, array: &Array, options: &Options) -> Result<Summary> {
    let mut results = lanes::run(gpu, &[array], "summary", options, task)?.into_iter();
    let [count, missing, nan, inf, mean, stddev, norm] =
        std::array::from_fn(|_| results.next().expect("seven results"));
    Ok(Summary { count, missing, nan, inf, min: results.next(), max: results.next(), mean, stddev, norm })
}
