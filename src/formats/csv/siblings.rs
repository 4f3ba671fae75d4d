//! What the CSVs that are opened together know of each other's decimal marks.
//!
//! Each file has its own notations. But `1.500` is only assumed to be one and a half, and not if another file has
//! decimal commas in the column of that name.

use foldhash::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct Siblings(Mutex<Columns>);

#[derive(Default)]
struct Columns {
    with_commas: HashSet<String>,
    assumed: HashSet<String>,
}

impl Siblings {
    fn columns(&self) -> MutexGuard<'_, Columns> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn have_commas(&self, column: &str) -> bool {
        self.columns().with_commas.contains(column)
    }

    /// Notes that a column's points are assumed to be decimal marks. Returns false, and notes nothing, if a file has
    /// decimal commas in that column.
    pub fn assume_points(&self, column: &str) -> bool {
        let mut columns = self.columns();
        let may_assume = !columns.with_commas.contains(column);
        columns.assumed.extend(may_assume.then(|| column.to_owned()));
        may_assume
    }

    /// Notes that a column has decimal commas, and returns whether that undoes an assumption.
    pub fn note_commas(&self, column: &str) -> bool {
        let mut columns = self.columns();
        !columns.with_commas.contains(column)
            && columns.with_commas.insert(column.into())
            && columns.assumed.contains(column)
    }
}
