//! Defines [`Batch`]: rows that are in memory, and the arrays in which kernels take their numbers.

use super::quantity::Quantity;
use crate::columnar::{self, Cells, Column, Inference, NumberType};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::host::MemoryGuard;
use crate::reduction::Groups;
use crate::remedy::Remedy;
use crate::shape::{Layout, Span};
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Default)]
pub struct Batch {
    pub rows: usize,
    pub columns: Vec<Column>,
    /// The numbers of each column, once kernels have asked for them. A device may keep a copy for as long as they live.
    arrays: Vec<Arc<OnceLock<Quantity>>>,
    pub(super) origin: Origin,
    /// The number of the table's rows that lie before this batch.
    pub(super) first_row: usize,
    /// The group of each row, if the batch was read with keys.
    pub(super) groups: Option<Groups>,
}

/// Where a table's cells came from.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub in_file: bool,
    pub is_uploaded: bool,
}

impl Origin {
    /// Returns whether the processor may add the table's numbers up, even though there is a device.
    pub fn may_be_folded(self) -> bool {
        self.in_file && !self.is_uploaded
    }
}

/// Columns that lie side by side, so that one pass of a kernel serves them all.
pub struct Block {
    /// The places of the columns in the batch.
    pub columns: Vec<usize>,
    /// The numbers of the columns. In a matrix, the last axis runs over the columns.
    pub numbers: Quantity,
}

/// Groups items by their keys. The groups are in order of first appearance.
fn grouped_by_key<K: Hash + Eq>(keyed: impl IntoIterator<Item = (usize, K)>) -> Vec<Vec<usize>> {
    let (mut gathered, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (item, key) in keyed {
        let place = *places.entry(key).or_insert(gathered.len());
        gathered.resize(gathered.len().max(place + 1), Vec::new());
        gathered[place].push(item);
    }
    gathered
}

/// Returns the columns as a view of one matrix, if they are evenly spaced in one storage.
fn as_one_view(columns: &[&Quantity]) -> Option<Quantity> {
    let first = &columns.first()?.array;
    let spacing = columns.get(1).map_or(0, |second| second.array.layout.offset - first.layout.offset);
    let layout = first.layout.with_axis(1, columns.len(), spacing);
    let in_place = |(index, column): (usize, &&Quantity)| {
        column.array.storage_id() == first.storage_id() && column.array.layout == layout.indexed(1, index)
    };
    columns.iter().enumerate().all(in_place).then(|| columns[0].viewed(layout.clone()))
}

impl Batch {
    pub fn new(rows: usize, columns: Vec<Column>) -> Self {
        Self { rows, arrays: columns.iter().map(|_| Arc::default()).collect(), columns, ..Self::default() }
    }

    /// Returns a batch of other columns, with the same origin and first row.
    pub(super) fn with(&self, rows: usize, columns: Vec<Column>) -> Self {
        Self { origin: self.origin, first_row: self.first_row, ..Self::new(rows, columns) }
    }

    /// Returns a batch with the same origin and rows, whose columns are taken from other batches of these rows. The
    /// columns keep their arrays.
    pub(super) fn gathered<'a>(&self, places: impl Iterator<Item = (&'a Self, usize)>) -> Self {
        let (columns, arrays) =
            places.map(|(batch, place)| (batch.columns[place].clone(), batch.arrays[place].clone())).unzip();
        Self { columns, arrays, ..self.with(self.rows, Vec::new()) }
    }

    /// Gives each column of numbers an array, and leaves reducing them to kernels.
    #[cfg(feature = "plugin")]
    pub(super) fn uploaded(mut self, gpu: &Gpu) -> Result<Self> {
        if !self.origin.is_uploaded {
            self = Self { origin: Origin { is_uploaded: true, ..self.origin }, ..Self::new(self.rows, self.columns) };
        }
        let is_numeric =
            |column: &Column| !column.is_index && !column.column_type.is_non_numeric && !column.column_type.is_mixed();
        self.numbers(gpu, &Vec::from_iter((0..self.columns.len()).filter(|&place| is_numeric(&self.columns[place]))))?;
        Ok(self)
    }

    /// Infers the type of each mixed column again, since the cells that made it mixed may lie in rows that have been
    /// left out.
    pub(super) fn retyped_where_mixed(self) -> Self {
        Self { columns: self.columns.into_iter().map(Column::retyped_if_mixed).collect(), first_row: 0, ..self }
    }

    /// Fails unless the elements of a table of this shape fit the host's memory.
    pub(super) fn check_room(shape: [usize; 2]) -> Result<()> {
        check_room(&mut MemoryGuard::default(), shape, 0)
    }

    /// Returns a view of some rows. The columns keep their types.
    pub(super) fn rows_of(&self, rows: Span) -> Self {
        if rows == Span::run(0, self.rows) {
            return self.clone();
        }
        let column = |column: &Column| column.with_cells(column.cells.select(rows));
        let array = |own: &Arc<OnceLock<Quantity>>| {
            Arc::new(
                own.get().map_or_else(OnceLock::new, |whole| whole.viewed(whole.array.layout.sliced(0, rows)).into()),
            )
        };
        Self {
            arrays: self.arrays.iter().map(array).collect(),
            ..self.with(rows.len, self.columns.iter().map(column).collect())
        }
    }

    /// Returns a copy of some rows, in the given order.
    pub(super) fn take(&self, rows: &[usize]) -> Self {
        self.with(rows.len(), self.columns.iter().map(|column| column.with_cells(column.cells.take(rows))).collect())
    }

    /// Concatenates batches of one table, one under another.
    pub(super) fn joined(mut batches: Vec<Self>) -> Self {
        if batches.len() == 1 {
            return batches.remove(0);
        }
        let column = |(place, first): (usize, &Column)| {
            first.with_cells(batches.iter().flat_map(|batch| batch.columns[place].cells.chunks()).cloned().collect())
        };
        batches[0].with(
            batches.iter().map(|batch| batch.rows).sum(),
            batches[0].columns.iter().enumerate().map(column).collect(),
        )
    }

    /// Returns the arrays that have been made for the columns so far.
    pub fn arrays(&self) -> impl Iterator<Item = &Array> {
        self.arrays.iter().filter_map(|own| Some(&own.get()?.array))
    }

    /// Returns some columns as a column-major matrix of one type, which is read at its first use.
    fn lazy_matrix(&self, gpu: &Gpu, places: &[usize], number_type: NumberType) -> Result<Quantity> {
        let cells: Vec<&Cells> = places.iter().map(|&place| &*self.columns[place].cells).collect();
        let mut numbers = Quantity::of_columns(gpu, &cells, number_type, self.origin.may_be_folded())?;
        numbers.array.is_declared = places.iter().all(|&place| self.columns[place].column_type.is_stated);
        Ok(numbers.viewed(Layout::column_major(&[self.rows, places.len()])))
    }

    /// Returns the numbers of some columns. Columns of one type are likely to be used together, so they share a
    /// storage.
    pub(super) fn numbers(&self, gpu: &Gpu, places: &[usize]) -> Result<Vec<Quantity>> {
        let cached = |&place: &usize| self.arrays[place].get().filter(|own| own.array.gpu() == *gpu).cloned();
        let (mut all, mut lacking): (Vec<Option<Quantity>>, _) = (places.iter().map(cached).collect(), Vec::new());
        for (index, &place) in places.iter().enumerate().filter(|&(index, _)| all[index].is_none()) {
            // One column of long decimals must not make the others long.
            let number_type = self.columns[place].number_type()?;
            lacking.push((index, (number_type, number_type.decimals.map(|_| place))));
        }
        for indices in grouped_by_key(lacking) {
            let members = Vec::from_iter(indices.iter().map(|&index| places[index]));
            let block = self.lazy_matrix(gpu, &members, self.columns[members[0]].number_type()?)?;
            for (column, index) in indices.into_iter().enumerate() {
                let own = block.viewed(block.array.layout.indexed(1, column));
                _ = self.arrays[places[index]].set(own.clone());
                all[index] = Some(own);
            }
        }
        Ok(all.into_iter().flatten().collect())
    }

    /// Returns the numbers of one column.
    pub(super) fn quantity(&self, gpu: &Gpu, place: usize) -> Result<Quantity> {
        Ok(self.numbers(gpu, &[place])?.remove(0))
    }

    /// Returns some columns as vectors. With `together`, columns that are evenly spaced in one storage become one
    /// matrix.
    pub(super) fn blocks(&self, gpu: &Gpu, places: &[usize], together: bool) -> Result<Vec<Block>> {
        let numbers = self.numbers(gpu, places)?;
        let by_itself = |index: usize| Block { columns: vec![places[index]], numbers: numbers[index].clone() };
        let mut blocks = Vec::<Block>::new();
        for indices in grouped_by_key(numbers.iter().map(|own| own.array.storage_id()).enumerate()) {
            let is_shared = together && indices.len() > 1;
            let view = || as_one_view(&Vec::from_iter(indices.iter().map(|&index| &numbers[index])));
            match is_shared.then(view).flatten() {
                Some(numbers) => {
                    blocks.push(Block { columns: indices.iter().map(|&index| places[index]).collect(), numbers })
                }
                None => blocks.extend(indices.into_iter().map(by_itself)),
            }
        }
        blocks.sort_by_key(|block| block.columns[0]);
        Ok(blocks)
    }

    /// Returns some columns as one matrix, in their common type. It is an error if that would round an int, unless the
    /// caller `ignores_values` and asks only whether each cell is present or is zero.
    pub(super) fn matrix(&self, gpu: &Gpu, places: &[usize], ignores_values: bool) -> Result<Quantity> {
        let columns = Vec::from_iter(places.iter().map(|&place| &self.columns[place]));
        let common = columnar::common_type(&columns)?;
        let is_alike = |column: &&Column| column.column_type.numbers == Ok(common);
        if common.decimals.is_none()
            && columns.iter().all(is_alike)
            && let Some(view) = as_one_view(&Vec::from_iter(&self.numbers(gpu, places)?))
        {
            return Ok(view);
        }
        let may_round = common.decimals.is_none() && !common.dtype.is_integer() && !ignores_values;
        let ints =
            columns.iter().filter(|column| may_round && column.number_type().is_ok_and(|own| own.dtype.is_integer()));
        let inexact =
            ints.filter_map(|column| Some((Inference::of_all(&column.cells).not_a_float64()?.clone(), &column.name)));
        if let Some((problem, name)) = inexact.min_by_key(|(problem, _)| problem.row) {
            let place = format!("column `{name}`, row {}", self.first_row + problem.row);
            return Err(Error::Value(problem.explain(&place, Remedy::AllowRounding)));
        }
        self.lazy_matrix(gpu, places, common)
    }

    pub fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.name.as_str()).collect()
    }

    pub(super) fn places(&self) -> Vec<usize> {
        (0..self.columns.len()).collect()
    }
}

/// Fails unless a table fits the host's memory. Beside the `bytes` that the table holds, each cell may need an element
/// of an array.
pub fn check_room(memory_guard: &mut MemoryGuard, [rows, columns]: [usize; 2], bytes: usize) -> Result<()> {
    let elements = rows.saturating_mul(columns).saturating_mul(size_of::<f64>());
    if memory_guard.fits(elements.saturating_add(bytes), bytes) {
        return Ok(());
    }
    Err(Error::TooLarge(
        Remedy::ReadFewerColumns.after(format!("{rows} rows of {columns} columns do not fit the host's memory")),
    ))
}
