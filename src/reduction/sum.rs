use super::task::{Request, Task, goal};
use crate::error::Result;
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::reduce::{Finish, Goal, Linear, Totals};
use cubecl::prelude::*;

pub struct Sum;

#[cube]
impl Finish for Sum {
    fn finish(totals: &Totals, #[comptime] goal: Goal) -> Encoded {
        element::encode(&totals.sum, goal.out, false)
    }
}

pub fn task(request: &Request) -> Result<Task> {
    adding(request, Linear::Values)
}

pub fn adding(request: &Request, terms: Linear) -> Result<Task> {
    let out = request.rounded_to(request.dtype.total())?;
    Task::of::<Sum>(goal(request.recipe().adding(terms), out, out.part_words()))
}
