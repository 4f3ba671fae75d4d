use super::task::{Request, Task, goal};
use crate::error::Result;
use crate::kernels::number::complex::Number;
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::number::real;
use crate::kernels::reduce::{Finish, Goal, Linear, Recipe, Totals};
use cubecl::prelude::*;

pub struct Mean;

#[cube]
impl Finish for Mean {
    fn finish(totals: &Totals, #[comptime] goal: Goal) -> Encoded {
        let count = real::from_count(&totals.count, goal.digits);
        let mut mean = Number::new();
        #[unroll]
        for part in 0..comptime!(totals.sum.len()) {
            mean.push(real::divide(totals.sum.index(part), &count, comptime!(goal.out.precision())));
        }
        element::encode(&mean, goal.out, true)
    }
}

pub fn goal_from(request: &Request, recipe: Recipe) -> Result<Goal> {
    let out = request.fraction_of(request.dtype.fractional())?;
    // The digits must hold a rounding boundary times the count, which has up to 48 bits.
    Ok(goal(recipe, out, out.part_words() + 2))
}

pub fn task(request: &Request) -> Result<Task> {
    request.refuse_empty()?;
    Task::of::<Mean>(request.or_null(goal_from(request, request.recipe().adding(Linear::Values))?))
}
