//! A table that is in memory: all of a small one, or a portion of one that is streamed.

use super::cells::{Cells, Chunk, Form, NumberType, Shown};
use super::column::{Block, Column, Typed, is_about_values, no_such_column};
use super::groups::{Grouping, Numbering};
use super::quantity::Quantity;
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::remedy::Remedy;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

pub struct Frame {
    pub rows: usize,
    pub columns: Vec<Column>,
    pub origin: Origin,
    /// The latest grouping, which the next reduction is likely to want again.
    grouping: Mutex<Option<Arc<Grouping>>>,
}

/// Where a frame's cells came from.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub in_file: bool,
    /// The rows of the table that lie before it.
    pub first_row: usize,
    /// Whether it is a portion that has come through steps. A filter copies the columns of only the portions that lose
    /// rows, so which columns lie side by side can differ from one to the next.
    pub has_steps: bool,
}

/// Columns that lie side by side, so that one operation serves them all.
pub struct Neighbours {
    /// Their indices in the frame.
    pub columns: Vec<usize>,
    pub matrix: Quantity,
}

/// The columns as a view, if they are evenly spaced in one storage.
pub fn as_one_view(columns: &[&Quantity]) -> Option<Array> {
    let first = &columns.first()?.array;
    let spacing = columns.get(1).map_or(0, |second| second.array.layout.offset - first.layout.offset);
    let layout = first.layout.with_axis(1, columns.len(), spacing);
    let in_place = |(index, column): (usize, &&Quantity)| {
        column.array.storage_id() == first.storage_id() && column.array.layout == layout.indexed(1, index)
    };
    columns.iter().enumerate().all(in_place).then(|| first.viewed(layout.clone()))
}

/// The indices of the items that have each key, in order of first appearance.
fn gathered_by<K: std::hash::Hash + Eq>(keyed: impl Iterator<Item = (usize, K)>) -> Vec<Vec<usize>> {
    let (mut gathered, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (index, key) in keyed {
        let place = *places.entry(key).or_insert(gathered.len());
        gathered.resize(gathered.len().max(place + 1), Vec::new());
        gathered[place].push(index);
    }
    gathered
}

impl Frame {
    pub fn new(rows: usize, columns: Vec<Column>) -> Self {
        Self { rows, columns, origin: Origin::default(), grouping: Mutex::default() }
    }

    /// Other columns from the same place.
    pub(super) fn with(&self, rows: usize, columns: Vec<Column>) -> Self {
        Self { origin: self.origin, ..Self::new(rows, columns) }
    }

    /// The table of a value from the shell.
    pub fn piped(gpu: &Gpu, rows: usize, named: Vec<(String, Chunk)>) -> Self {
        let typed = named.into_iter().map(|(name, chunk)| Typed::new(name, chunk.into()));
        Self::of_typed(gpu, rows, typed.collect(), Origin::default())
    }

    /// Columns that are likely to be used together share a block, which goes to the device at its first use.
    pub(super) fn of_typed(gpu: &Gpu, rows: usize, typed: Vec<Typed>, origin: Origin) -> Self {
        let number_type = |index: usize| typed[index].kind.numbers.as_ref().ok().copied();
        let keys = (0..typed.len()).filter_map(|index| {
            Some((index, (number_type(index)?, typed[index].kind.is_label || typed[index].is_index)))
        });
        let mut numbers = vec![None; typed.len()];
        for members in gathered_by(keys) {
            let NumberType { dtype, unit, .. } = number_type(members[0]).expect("it has numbers");
            let has_missing = members.iter().any(|&index| typed[index].has_missing);
            let cells: Vec<&Cells> = members.iter().map(|&index| &typed[index].cells).collect();
            let block = Block { form: Form::Numbers(dtype, unit), rows, has_missing, in_file: origin.in_file }
                .array(gpu, &cells);
            for (place, index) in members.into_iter().enumerate() {
                numbers[index] = Some(Quantity { array: block.viewed(block.layout.indexed(0, place)), unit });
            }
        }
        let column = |(Typed { name, is_index, kind, cells, .. }, numbers)| Column {
            name,
            is_index,
            kind,
            numbers,
            cells: Some(Arc::new(cells)),
        };
        Self { origin, ..Self::new(rows, typed.into_iter().zip(numbers).map(column).collect()) }
    }

    /// One column that has a block to itself.
    pub(super) fn lone_column(gpu: &Gpu, typed: Typed, origin: Origin) -> Column {
        Self::of_typed(gpu, typed.cells.len(), vec![typed], origin).columns.remove(0)
    }

    /// Portions of one streamed table, one under another.
    pub(super) fn joined(gpu: &Gpu, mut frames: Vec<Self>) -> Result<Self> {
        if frames.len() == 1 {
            return Ok(frames.remove(0));
        }
        let (first, rows) = (&frames[0], frames.iter().map(|frame| frame.rows).sum());
        let parts = |index: usize| frames.iter().map(move |frame| &frame.columns[index]);
        let typed = |(index, column): (usize, &Column)| {
            let has_missing = parts(index).flat_map(|part| &part.numbers).any(|numbers| numbers.array.is_masked());
            let cells = parts(index).flat_map(|part| &part.cells).flat_map(|cells| cells.chunks()).cloned().collect();
            Typed { has_missing, ..column.with_cells(cells) }
        };
        let with_cells = first.columns.iter().enumerate().filter(|(_, column)| column.cells.is_some());
        let mut with_cells =
            Self::of_typed(gpu, rows, with_cells.map(typed).collect(), first.origin).columns.into_iter();
        let column = |(index, column): (usize, &Column)| {
            let (None, Some(numbers)) = (&column.cells, &column.numbers) else {
                return Ok(with_cells.next().expect("there is one for each column with cells"));
            };
            let arrays = parts(index).flat_map(|part| &part.numbers).map(|numbers| numbers.array.clone());
            Ok(Column { numbers: Some(numbers.with(gpu::joined(gpu, arrays.collect())?)), ..column.clone() })
        };
        Ok(first.with(rows, first.columns.iter().enumerate().map(column).collect::<Result<_>>()?))
    }

    pub fn column(&self, name: &str) -> Result<&Column> {
        let found = self.columns.iter().find(|column| column.name == name);
        found.ok_or_else(|| no_such_column(name, self.columns.iter().map(|column| column.name.as_str())))
    }

    pub(super) fn by_name(&self) -> HashMap<&str, &Column> {
        self.columns.iter().map(|column| (column.name.as_str(), column)).collect()
    }

    pub fn filtered(&self, keep: impl Fn(&Column) -> bool) -> Self {
        self.with(self.rows, self.columns.iter().filter(|column| keep(column)).cloned().collect())
    }

    pub(super) fn without_index(&self) -> Self {
        self.filtered(|column| !column.is_index)
    }

    /// Fails unless every column but the index has numbers, or else dates if those will do.
    pub fn check_numeric(&self, dates_will_do: bool) -> Result<()> {
        let columns = || self.columns.iter().filter(|column| !column.is_index);
        columns().filter(|column| column.is_faulty()).try_for_each(|column| column.quantity().map(drop))?;
        let others = columns().filter(|column| column.numbers.is_none() || column.holds_dates() && !dates_will_do);
        let names: Vec<String> = others.map(|column| format!("`{}`", column.name)).collect();
        if names.is_empty() {
            return Ok(());
        }
        let columns = if names.len() == 1 { "column" } else { "columns" };
        Err(Error::Type(Remedy::LeaveOutColumns.after(format!("no numbers in {columns} {}", names.join(", ")))))
    }

    /// Some columns of numbers, as the fewest views that each have one storage and one unit.
    pub(super) fn neighbours(&self, indices: impl Iterator<Item = usize>) -> Result<Vec<Neighbours>> {
        let numbers = indices.map(|index| Ok((index, self.columns[index].quantity()?))).collect::<Result<Vec<_>>>()?;
        let keys = numbers.iter().map(|(_, numbers)| (numbers.array.storage_id(), numbers.unit));
        let mut all = Vec::new();
        for places in gathered_by(keys.enumerate()) {
            let (columns, members): (Vec<usize>, Vec<&Quantity>) =
                places.into_iter().map(|place| numbers[place]).unzip();
            match as_one_view(&members) {
                Some(matrix) => all.push(Neighbours { columns, matrix: members[0].with(matrix) }),
                None => all.extend(
                    columns
                        .into_iter()
                        .zip(members)
                        .map(|(index, numbers)| Neighbours { columns: vec![index], matrix: numbers.as_column() }),
                ),
            }
        }
        Ok(all)
    }

    /// Applies an operation that keeps the shape to the chosen columns. The others, and the index, stay as they are.
    pub(super) fn map_numbers(
        &self,
        is_chosen: impl Fn(&Column) -> bool,
        operation: impl Fn(&Quantity) -> Result<Quantity>,
    ) -> Result<Self> {
        let mut columns = self.columns.clone();
        let chosen =
            (0..columns.len()).filter(|&index| !self.columns[index].is_index && is_chosen(&self.columns[index]));
        for Neighbours { columns: indices, matrix } in self.neighbours(chosen)? {
            // An error does not say which column it is about, so each is tried by itself.
            let own_error = |(place, &index): (usize, &usize)| {
                operation(&matrix.of_column(place).as_column()).err().map(|error| self.columns[index].blame(error))
            };
            let result = operation(&matrix).map_err(|error| match is_about_values(&error) {
                true => indices.iter().enumerate().find_map(own_error).unwrap_or(error),
                false => error,
            })?;
            for (place, &index) in indices.iter().enumerate() {
                columns[index] = Column::computed(&self.columns[index].name, result.of_column(place));
            }
        }
        Ok(self.with(self.rows, columns))
    }

    pub(super) fn key_cells(&self, gpu: &Gpu, names: &[String]) -> Result<Vec<Arc<Cells>>> {
        names.iter().map(|name| self.column(name)?.cells_as_keys(gpu)).collect()
    }

    pub(super) fn grouped_by(&self, gpu: &Gpu, names: &[String]) -> Result<Arc<Grouping>> {
        let latest = || self.grouping.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(grouping) = latest().clone().filter(|grouping| grouping.keys.iter().map(|key| &key.name).eq(names))
        {
            return Ok(grouping);
        }
        let mut numbering = Numbering::new(names, self.columns.len(), self.origin.in_file)?;
        let groups = numbering.groups(gpu, &self.key_cells(gpu, names)?)?;
        let grouping = Arc::new(Grouping { groups, keys: Self::of_keys(gpu, &numbering) });
        *latest() = Some(grouping.clone());
        Ok(grouping)
    }

    /// The key columns of a result, with a row for each group.
    pub(super) fn of_keys(gpu: &Gpu, numbering: &Numbering) -> Vec<Column> {
        Self::labels(gpu, numbering.count(), numbering.shown())
    }

    /// Columns that label the rows of a result, and are shown as they are.
    pub(super) fn labels<'a>(gpu: &Gpu, rows: usize, named: impl Iterator<Item = (&'a str, Chunk)>) -> Vec<Column> {
        let key = |(name, cells): (&str, Chunk)| {
            let mut typed = Typed { is_index: true, ..Typed::new(name.into(), cells.into()) };
            typed.kind.shown = Shown::AsTheyCame;
            typed
        };
        Self::of_typed(gpu, rows, named.map(key).collect(), Origin::default()).columns
    }
}
