use super::task::{Request, Task, goal};
use crate::error::Result;
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::reduce::{Finish, Goal, Totals};
use crate::shape::DType;
use cubecl::prelude::*;

struct Count;

#[cube]
impl Finish for Count {
    fn finish(totals: &Totals, #[comptime] _goal: Goal) -> Encoded {
        element::accepted(totals.count.clone())
    }
}

pub fn task(request: &Request) -> Result<Task> {
    Task::of::<Count>(goal(request.counted(request.recipe()), request.exactly(DType::Int64)?, 0))
}
