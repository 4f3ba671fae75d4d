//! Defines the results of statistics, and puts them together from keys, columns and portions.

use crate::columnar::{Chunk, Column, GroupIds, Meaning, NumberType};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::host::{MemoryGuard, Values, cores, with_helpers};
use crate::layout;
use crate::reduction::Groups;
use crate::remedy::Remedy;
use crate::shape::{DType, Layout};
use crate::table::batch::Batch;
use crate::table::quantity::Quantity;
use arrow_array::Int64Array;
use std::collections::HashSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// From this many groups on, it is worth starting a thread for each column of their keys.
const GROUPS_FOR_THREADS: usize = 1 << 18;

/// The names of a summary's results, in order.
pub const SUMMARY: [&str; 9] = ["count", "missing", "nan", "inf", "min", "max", "mean", "stddev", "norm"];

/// The result of a statistic.
pub enum Reduced {
    Array(Quantity),
    /// A batch of one column, which stands for an array of rank 1.
    Column(Batch),
    /// A batch of one row.
    Record(Batch),
    /// A table, whose index is made of the keys if there are any.
    Table(Batch),
}

/// The group of each row, and the keys of those groups.
pub struct Grouping {
    pub groups: Groups,
    /// The keys, with a row for each group.
    pub keys: Batch,
}

/// The shape that a result is going to have.
pub enum Planned {
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin reads its fields"))]
    Array(Vec<usize>),
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin reads its fields"))]
    Table { rows: usize, columns: usize, keys: usize },
}

impl Reduced {
    /// Turns the result for a table of one column into the result for an array of rank 1. Returns `None` if the
    /// statistic did not apply to the column.
    pub(super) fn into_array(self, gpu: &Gpu) -> Result<Option<Self>> {
        let last =
            |batch: &Batch| batch.columns.len().checked_sub(1).map(|place| batch.quantity(gpu, place)).transpose();
        let numbers = match self {
            Self::Array(numbers) => Some(numbers),
            Self::Record(row) => last(&row)?.map(|numbers| numbers.viewed(Layout::packed(&[]))),
            Self::Column(table) | Self::Table(table) => last(&table)?,
        };
        Ok(numbers.map(Self::Array))
    }
}

/// The columns of a result, each with its place, so that they may be added in any order.
#[derive(Clone, Default)]
pub struct Columns(Vec<(usize, Column)>);

impl From<Vec<Column>> for Columns {
    fn from(columns: Vec<Column>) -> Self {
        Self(columns.into_iter().enumerate().collect())
    }
}

impl Columns {
    /// Adds the columns at some `places` among the `names`. `results` has the elements of a matrix with a column for
    /// each place.
    pub fn add(&mut self, gpu: &Gpu, names: &[&str], places: &[usize], results: &Quantity) -> Result<()> {
        let dims = [results.array.len() / places.len().max(1), places.len()].map(|len| len as i64);
        let columns = results.with(layout::reshape(gpu, &results.array, &dims)?).to_columns(gpu)?;
        self.0.extend(
            places.iter().zip(columns).map(|(&place, column)| (place, Column { name: names[place].into(), ..column })),
        );
        Ok(())
    }

    /// Returns a table of the `leading` columns followed by these. It fails if two columns have the same name.
    pub fn after(mut self, rows: usize, mut leading: Vec<Column>) -> Result<Batch> {
        self.0.sort_by_key(|&(place, _)| place);
        leading.extend(self.0.into_iter().map(|(_, column)| column));
        let mut names = HashSet::new();
        if let Some(again) = leading.iter().find(|column| !names.insert(&column.name)) {
            return Err(Error::Value(
                Remedy::RenameColumn.after(format!("the result has a column `{}` of its own", again.name)),
            ));
        }
        Ok(Batch::new(rows, leading))
    }
}

/// Returns the keys, with a row for each group. Without keys, that is one row of no columns.
pub fn keys_of(ids: Option<&GroupIds>) -> Batch {
    let Some(ids) = ids else { return Batch::new(1, Vec::new()) };
    let (columns, next) = (vec![OnceLock::new(); ids.width()], AtomicUsize::new(0));
    let show = || {
        let places =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&place| place < ids.width());
        places.for_each(|place| _ = columns[place].set(ids.shown(place)));
        Ok(())
    };
    let threads = if ids.count() < GROUPS_FOR_THREADS { 1 } else { cores().min(ids.width()) };
    with_helpers(threads - 1, show, show).expect("showing keys cannot fail");
    Batch::new(ids.count(), columns.into_iter().filter_map(OnceLock::into_inner).collect())
}

pub fn counts_column(counts: Vec<u64>) -> Column {
    let counts = Chunk::new(Int64Array::from(bytemuck::cast_vec::<_, i64>(counts)), Meaning::Ints(None));
    let column_type = NumberType::from(DType::Int64).into();
    Column::new("", column_type, counts.into())
}

/// Returns the keys with the row of each group repeated `times(group)` times.
pub fn repeated(keys: &Batch, times: impl Fn(usize) -> usize) -> Batch {
    keys.take(&Vec::from_iter((0..keys.rows).flat_map(|group| std::iter::repeat_n(group, times(group)))))
}

/// The results of one portion after another, which are joined along their first axis.
#[derive(Default)]
pub struct Stack {
    /// The first array, which gives the unit and the other axes, and the elements of all the arrays.
    arrays: Option<(Quantity, Values)>,
    rows: usize,
    tables: Vec<Batch>,
    memory_guard: MemoryGuard,
}

impl Stack {
    pub fn push(&mut self, gpu: &Gpu, part: Reduced) -> Result<()> {
        match part {
            Reduced::Column(table) | Reduced::Record(table) | Reduced::Table(table) => self.tables.push(table),
            Reduced::Array(numbers) => {
                let (_, all) =
                    self.arrays.get_or_insert_with(|| (numbers.clone(), Values::zeroed(numbers.array.dtype(), 0)));
                all.append(&gpu::download_values(gpu, &numbers.array)?);
                self.rows += numbers.shape()[0];
            }
        }
        let cells = self.tables.first().map_or(0, |first| self.tables.len() * first.rows * first.columns.len());
        let bytes = self.arrays.as_ref().map_or(cells * size_of::<f64>(), |(_, all)| all.bytes.len());
        if self.memory_guard.fits(2 * bytes, bytes) {
            Ok(())
        } else {
            Err(Error::TooLarge("the results do not fit the host's memory".into()))
        }
    }

    /// Returns the joined results, or `None` if nothing was pushed.
    pub fn finish(self, gpu: &Gpu) -> Option<Reduced> {
        let Some((first, all)) = self.arrays else {
            return (!self.tables.is_empty()).then(|| Reduced::Table(Batch::joined(self.tables)));
        };
        Some(Reduced::Array(
            first.with(Array::lazy(gpu, all.into_unread(&[&[self.rows], &first.shape()[1..]].concat()))),
        ))
    }
}
