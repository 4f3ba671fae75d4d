use super::options::Order;
use super::sum::Sum;
use super::task::{Request, Task, goal};
use crate::error::{Error, Result};
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::number::{complex, real};
use crate::kernels::reduce::{Finish, Goal, Linear, Recipe, Record, Totals, record};
use cubecl::prelude::*;

pub struct Norm;

#[cube]
impl Finish for Norm {
    fn finish(totals: &Totals, #[comptime] goal: Goal) -> Encoded {
        let norm = if comptime!(goal.recipe.squares) {
            complex::from_real(real::sqrt(&totals.squares, comptime!(goal.out.precision())))
        } else {
            record::largest_magnitude(&totals.record, goal.recipe)
        };
        element::encode(&norm, goal.out, false)
    }
}

pub fn goal_from(request: &Request, recipe: Recipe) -> Result<Goal> {
    let out = request.rounded_to(request.dtype.fractional().part())?;
    Ok(goal(recipe, out, out.part_words() << usize::from(recipe.squares)))
}

pub fn task(request: &Request, order: Order) -> Result<Task> {
    let recipe = request.recipe();
    match order {
        Order::Two => Task::of::<Norm>(goal_from(request, recipe.squaring())?),
        _ if request.dtype.is_complex() => {
            Err(Error::Type("a complex norm takes only --ord 2; take `gpu abs` first".into()))
        }
        Order::One => Task::of::<Sum>(goal_from(request, recipe.adding(Linear::Magnitudes))?),
        Order::Infinity => Task::of::<Norm>(goal_from(request, recipe.recording(Record::LargestMagnitude))?),
    }
}
