//! A lane's exact totals, from which each reduction makes its result.

use super::accumulator::Accumulator;
use super::recipe::{Counter, Recipe, Sum};
use super::window;
use crate::kernels::memory::{self, Output};
use crate::kernels::number::complex::Number;
use crate::kernels::number::element::Encoded;
use crate::kernels::number::real::{self, FINITE, Real};
use crate::kernels::number::wide::{self, Wide};
use crate::shape::DType;
use cubecl::prelude::*;

/// What a result is to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Goal {
    pub recipe: Recipe,
    pub out: DType,
    /// Words of digits that the sums need, or 0 if it needs no sum.
    pub digits: usize,
    /// Whether it needs [`Totals::spread`].
    pub spread: bool,
    /// With fewer elements than this, the result is null.
    pub fewest: u32,
    /// Tells a reduction's forms apart.
    pub variant: u8,
}

#[derive(CubeType)]
pub struct Totals {
    /// How many elements take part.
    pub count: Wide,
    /// The recipe's counters, two words each.
    pub counters: Wide,
    /// The linear sum's parts.
    pub sum: Number,
    pub squares: Real,
    /// `count × squares - |sum|²`, or NaN if an element is not finite.
    pub spread: Real,
    pub record: Wide,
}

/// The last step of a reduction.
#[cube]
pub trait Finish: Send + Sync + 'static {
    fn finish(totals: &Totals, #[comptime] goal: Goal) -> Encoded;
}

#[cube]
impl Totals {
    pub fn counter(&self, #[comptime] counter: Counter, #[comptime] goal: Goal) -> Wide {
        wide::slice(&self.counters, comptime!(2 * goal.recipe.counter_index(counter)), 2usize)
    }
}

/// Without a counter of its own, every element of a lane of this `length` takes part.
#[cube]
pub fn kept(counters: &Wide, length: &Wide, #[comptime] recipe: Recipe) -> Wide {
    if comptime!(recipe.counts(Counter::Kept)) { wide::slice(counters, 0usize, 2usize) } else { length.clone() }
}

/// The linear sum has this many parts.
pub fn parts(recipe: Recipe) -> usize {
    recipe.sum_count() - usize::from(recipe.squares)
}

#[cube]
fn from_window(
    state: &Accumulator,
    magnitude: &Wide,
    negative: bool,
    #[comptime] sum: Sum,
    #[comptime] goal: Goal,
) -> Real {
    let scale = i32::reinterpret(window::base_of(&state.window, sum)) + sum.least_exponent;
    real::new(negative, magnitude, scale, FINITE, goal.digits)
}

/// The totals of a lane that one thread has added, all of it within its window.
#[cube]
pub fn from_registers(state: &Accumulator, length: &Wide, #[comptime] goal: Goal) -> Totals {
    let recipe = comptime!(goal.recipe);
    let mut counters = Wide::new();
    #[unroll]
    for index in 0..comptime!(recipe.counter_count()) {
        wide::append(&mut counters, &wide::from_word(state.counts[index], 2usize));
    }
    let count = kept(&counters, length, recipe);
    let mut sum = Number::new();
    #[unroll]
    for part in 0..comptime!(if goal.digits > 0 { parts(recipe) } else { 0 }) {
        let total = window::total(&state.window, comptime!(recipe.sum(part)));
        sum.push(from_window(state, &total.magnitude, total.negative, comptime!(recipe.sum(part)), goal));
    }
    let mut squared = Sequence::<Real>::new();
    if comptime!(recipe.squares && goal.digits > 0) {
        let last = comptime!(recipe.sum(parts(recipe)));
        let total = window::total(&state.window, last).magnitude;
        squared.push(from_window(state, &total, false, last, goal));
        // Both sums are anchored to the same exponent, so the square of one lines up with the other.
        let mut spread = wide::multiply(&total, &wide::slice(&count, 0usize, 1usize));
        #[unroll]
        for part in 0..comptime!(if goal.spread { parts(recipe) } else { 0 }) {
            let magnitude = window::total(&state.window, comptime!(recipe.sum(part))).magnitude;
            let square = wide::slice(&wide::multiply(&magnitude, &magnitude), 0usize, comptime!(spread.len()));
            let rest = wide::subtract(&spread, &square);
            wide::assign(&mut spread, &rest);
        }
        squared.push(from_window(state, &spread, false, last, goal));
    } else {
        squared.push(real::zero(1usize));
        squared.push(real::zero(1usize));
    }
    let squares = real::copied(squared.index(0usize));
    let spread = real::copied(squared.index(1usize));
    Totals { count, counters, sum, squares, spread, record: state.record.clone() }
}

/// Finishes a lane and writes its result.
#[cube]
pub fn store<F: Finish>(output: &mut Output, target: u32, totals: &Totals, #[comptime] goal: Goal) {
    let null = wide::less(&totals.count, &wide::from_word(goal.fewest, 2usize));
    let words = memory::checked(output, target, &F::finish(totals, goal), null);
    memory::write(output, target, &words, goal.out);
    if comptime!(goal.fewest > 0) {
        memory::write_missing(output, target, wide::bit(null));
    }
}
