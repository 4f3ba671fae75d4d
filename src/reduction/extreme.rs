use super::task::{Request, Task, goal};
use crate::error::Result;
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::reduce::{Finish, Goal, NanPolicy, Recipe, Record, Totals, record};
use cubecl::prelude::*;

pub struct Extreme;

#[cube]
impl Finish for Extreme {
    fn finish(totals: &Totals, #[comptime] goal: Goal) -> Encoded {
        element::encode(&record::extreme(&totals.record, comptime!(goal.variant == 1), goal.recipe), goal.out, false)
    }
}

pub fn goal_from(request: &Request, recipe: Recipe, lowest: bool) -> Result<Goal> {
    Ok(Goal { variant: lowest.into(), ..goal(recipe, request.rounded_to(request.dtype)?, 0) })
}

pub fn task(request: &Request, lowest: bool) -> Result<Task> {
    let recipe =
        request.ordering_recipe(NanPolicy::Lose)?.recording(if lowest { Record::Lowest } else { Record::Highest });
    if request.dtype.is_integer() {
        request.refuse_empty()?;
    }
    Task::of::<Extreme>(request.or_null(goal_from(request, recipe, lowest)?))
}
