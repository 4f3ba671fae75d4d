//! The rows at either end of a table or an array.

use super::batch::Batch;
use super::bind::{OutputForm, Request};
use super::description::Table;
use super::scheduler::{Batches, run};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::shape::Span;
use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    First,
    Last,
}

impl End {
    /// Returns the span of at most `count` of so many rows.
    pub fn of(self, rows: usize, count: usize) -> Span {
        Span::run(if self == Self::First { 0 } else { rows.saturating_sub(count) }, count.min(rows))
    }
}

/// Reads all the batches, and keeps no more of them than hold the last `count` rows.
fn last_rows(mut batches: Batches, count: usize) -> Result<Batch> {
    let (mut kept, mut rows) = (VecDeque::new(), 0);
    batches.for_each(|_, batch| {
        rows += batch.rows;
        kept.push_back(batch);
        while kept.len() > 1 && rows - kept[0].rows >= count {
            rows -= kept.pop_front().map_or(0, |oldest| oldest.rows);
        }
        Ok(())
    })?;
    Ok(Batch::joined(kept.into()).rows_of(End::Last.of(rows, count)))
}

impl Table {
    /// Returns at most `count` rows at one end, with the types that all the rows decide.
    pub(super) fn rows_at_end(&self, gpu: &Gpu, end: End, count: usize) -> Result<Batch> {
        run(gpu, self, &Request::of_all(self, OutputForm::Cells), |plan| match end {
            End::First => Batches::new(plan)?.next_rows(count),
            End::Last => last_rows(Batches::new(plan)?, count),
        })
    }
}
