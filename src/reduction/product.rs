use super::task::{Request, Task, goal};
use crate::error::Result;
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::reduce::{Finish, Goal, Record, Totals, record};
use cubecl::prelude::*;

struct Product;

#[cube]
impl Finish for Product {
    fn finish(totals: &Totals, #[comptime] goal: Goal) -> Encoded {
        element::encode(&record::product(&totals.record, goal.recipe), goal.out, false)
    }
}

pub fn task(request: &Request) -> Result<Task> {
    Task::of::<Product>(goal(
        request.recipe().recording(Record::Product),
        request.rounded_to(request.dtype.total())?,
        0,
    ))
}
