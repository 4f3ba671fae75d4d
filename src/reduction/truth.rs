use super::task::{Request, Task, goal};
use crate::error::Result;
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::number::wide;
use crate::kernels::reduce::{Counter, Finish, Goal, Totals};
use crate::shape::DType;
use cubecl::prelude::*;

struct Truth;

#[cube]
impl Finish for Truth {
    fn finish(totals: &Totals, #[comptime] goal: Goal) -> Encoded {
        let nonzero = totals.counter(Counter::Nonzero, goal);
        element::truth(if comptime!(goal.variant == 1) {
            wide::equal(&nonzero, &totals.count)
        } else {
            !wide::is_zero(&nonzero)
        })
    }
}

pub fn task(request: &Request, all: bool) -> Result<Task> {
    let goal = goal(request.recipe().counting(Counter::Nonzero), request.exactly(DType::Bool)?, 0);
    Task::of::<Truth>(request.or_null(Goal { variant: all.into(), ..goal }))
}
