use super::task::{Request, Task, goal};
use crate::error::Result;
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::reduce::{Finish, Goal, NanPolicy, Record, Totals, record};
use crate::shape::DType;
use cubecl::prelude::*;

struct Position;

#[cube]
impl Finish for Position {
    fn finish(totals: &Totals, #[comptime] _goal: Goal) -> Encoded {
        element::accepted(record::position(&totals.record))
    }
}

pub fn task(request: &Request, lowest: bool) -> Result<Task> {
    let recipe =
        request.ordering_recipe(NanPolicy::Skip)?.recording(if lowest { Record::LowestAt } else { Record::HighestAt });
    request.refuse_empty()?;
    Task::of::<Position>(request.or_null(goal(recipe, request.exactly(DType::Int64)?, 0)))
}
