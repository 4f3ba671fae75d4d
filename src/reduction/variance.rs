use super::task::{Request, Task, goal};
use crate::error::Result;
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::number::{complex, real, wide};
use crate::kernels::reduce::{Finish, Goal, Linear, Recipe, Totals};
use cubecl::prelude::*;

const SAMPLE: u8 = 1;
const ROOT: u8 = 2;

pub struct Variance;

#[cube]
impl Finish for Variance {
    fn finish(totals: &Totals, #[comptime] goal: Goal) -> Encoded {
        let freedom =
            wide::subtract(&totals.count, &wide::from_word(comptime!(u32::from(goal.variant & SAMPLE)), 2usize));
        let divisor = real::from_count(&wide::multiply(&totals.count, &freedom), goal.digits);
        let precision = comptime!(goal.out.precision());
        let result = if comptime!(goal.variant & ROOT != 0) {
            real::sqrt(&real::divide(&totals.spread, &divisor, comptime!(2 * precision + 4)), precision)
        } else {
            real::divide(&totals.spread, &divisor, precision)
        };
        element::encode(&complex::from_real(result), goal.out, true)
    }
}

pub fn goal_from(request: &Request, recipe: Recipe, sample: bool, root: bool) -> Result<Goal> {
    let natural = request.dtype.fractional().part();
    let out = if root { request.fraction_of(natural)? } else { request.rounded_to(natural)? };
    // The digits must hold a rounding boundary, or its square, times the divisor, which has up to 96 bits.
    let digits = ((out.precision() + 2) << u32::from(root)).div_ceil(32) as usize + 3;
    // An int has no NaN to give for a sample of one.
    let fewest = if sample && out.is_integer() { 2 } else { 0 };
    let variant = if sample { SAMPLE } else { 0 } | if root { ROOT } else { 0 };
    Ok(Goal { spread: true, fewest, variant, ..goal(recipe, out, digits) })
}

pub fn task(request: &Request, sample: bool, root: bool) -> Result<Task> {
    request.refuse_empty()?;
    let recipe = request.recipe().adding(Linear::Values).squaring();
    Task::of::<Variance>(request.or_null(goal_from(request, recipe, sample, root)?))
}
