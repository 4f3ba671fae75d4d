use super::Quantity;
use super::groups::Grouping;
use super::stack::side_by_side;
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::host::{Block, Cells, Problem, Stored, Typed};
use crate::remedy::Remedy;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Column {
    pub name: String,
    /// One-dimensional. A column with a problem has its cells.
    pub numbers: Result<Quantity, Problem>,
    /// The cells as they came, unless the column was computed.
    pub cells: Option<Arc<Cells>>,
}

impl Column {
    pub fn computed(name: &str, numbers: Quantity) -> Self {
        Self { name: name.into(), numbers: Ok(numbers), cells: None }
    }

    pub fn holds_no_numbers(&self) -> bool {
        matches!(self.numbers, Err(Problem::NoNumbers(_)))
    }

    pub fn quantity(&self) -> Result<&Quantity> {
        self.numbers.as_ref().map_err(|problem| {
            let cells = self.cells.as_ref().expect("a column with a problem has its cells");
            Error::Value(problem.explain(cells, &format!("column `{}`, row {}", self.name, problem.row())))
        })
    }

    /// Says where an error arose.
    pub fn blame(&self, error: Error) -> Error {
        if is_about_values(&error) { Error::Value(format!("column `{}`: {error}", self.name)) } else { error }
    }
}

fn is_about_values(error: &Error) -> bool {
    matches!(error, Error::Overflow { .. } | Error::Value(_) | Error::Type(_))
}

/// Columns that lie side by side, so that one operation serves them all.
struct ColumnBlock {
    /// Their indices in the table.
    columns: Vec<usize>,
    matrix: Quantity,
}

impl ColumnBlock {
    fn single(index: usize, numbers: &Quantity) -> Self {
        Self {
            columns: vec![index],
            matrix: numbers.with(numbers.array.viewed(numbers.array.layout.with_axis(1, 1, 0))),
        }
    }
}

pub struct Table {
    pub rows: usize,
    pub columns: Vec<Column>,
    /// The latest grouping, which the next reduction is likely to want again.
    pub(super) grouping: Mutex<Option<Arc<Grouping>>>,
}

impl Table {
    pub fn new(rows: usize, columns: Vec<Column>) -> Self {
        Self { rows, columns, grouping: Mutex::default() }
    }

    /// Columns of one type share a block, which goes to the device at its first use.
    pub fn from_cells(gpu: &Gpu, rows: usize, named: Vec<(String, Cells)>) -> Self {
        Self::new_lazy(gpu, rows, named, false)
    }

    /// The same for the cells of a file.
    pub fn from_file(gpu: &Gpu, named: Vec<(String, Cells)>) -> Self {
        Self::new_lazy(gpu, named.first().map_or(0, |(_, cells)| cells.len()), named, true)
    }

    fn new_lazy(gpu: &Gpu, rows: usize, named: Vec<(String, Cells)>, in_file: bool) -> Self {
        let typed: Vec<_> = named.iter().map(|(_, cells)| cells.typed()).collect();
        let named: Vec<_> = named.into_iter().map(|(name, cells)| (name, Arc::new(cells))).collect();
        let mut blocks = HashMap::<_, (bool, Vec<Arc<Cells>>)>::new();
        let mut place = |typed: Typed, cells: &Arc<Cells>| {
            let (masked, members) = blocks.entry((typed.dtype, typed.unit)).or_default();
            *masked |= typed.masked;
            members.push(cells.clone());
            (typed, members.len() - 1)
        };
        let places: Vec<_> =
            typed.into_iter().zip(&named).map(|(typed, (_, cells))| typed.map(|typed| place(typed, cells))).collect();
        let upload = |((dtype, unit), (masked, members)): (_, (bool, Vec<Arc<Cells>>))| {
            let shape = [members.len(), rows];
            let stored = Block::stored(members, Typed { dtype, unit, masked }, &shape);
            ((dtype, unit), Array::lazy(gpu, Stored { in_file, ..stored }))
        };
        let blocks: HashMap<_, Array> = blocks.into_iter().map(upload).collect();
        let numbers = |(typed, index): (Typed, usize)| {
            let block = &blocks[&(typed.dtype, typed.unit)];
            Quantity { array: block.viewed(block.layout.indexed(0, index)), unit: typed.unit }
        };
        let columns = named.into_iter().zip(places).map(|((name, cells), place)| Column {
            name,
            numbers: place.map(numbers),
            cells: Some(cells),
        });
        Self::new(rows, columns.collect())
    }

    pub fn column(&self, name: &str) -> Result<&Column> {
        self.columns.iter().find(|column| column.name == name).ok_or_else(|| {
            let names: Vec<&str> = self.columns.iter().map(|column| column.name.as_str()).collect();
            Error::Value(format!("there is no column `{name}`; the table has {:.300}", names.join(", ")))
        })
    }

    pub fn filtered(&self, keep: impl Fn(&Column) -> bool) -> Self {
        Self::new(self.rows, self.columns.iter().filter(|column| keep(column)).cloned().collect())
    }

    /// Fails unless every column is one of numbers.
    pub fn check_numeric(&self) -> Result<()> {
        let (others, rest): (Vec<_>, Vec<_>) = self.columns.iter().partition(|column| column.holds_no_numbers());
        rest.into_iter().try_for_each(|column| column.quantity().map(drop))?;
        let names: Vec<String> = others.iter().map(|column| format!("`{}`", column.name)).collect();
        if names.is_empty() {
            return Ok(());
        }
        let columns = if names.len() == 1 { "column" } else { "columns" };
        Err(Error::Type(Remedy::LeaveOutColumns.after(format!("no numbers in {columns} {}", names.join(", ")))))
    }

    /// The columns of numbers, in blocks that are each a view of one storage with one unit.
    fn blocks(&self) -> Result<Vec<ColumnBlock>> {
        let mut sharing_storage = Vec::<(Vec<usize>, Vec<&Quantity>)>::new();
        let mut places = HashMap::new();
        for (index, column) in self.columns.iter().enumerate().filter(|(_, column)| !column.holds_no_numbers()) {
            let numbers = column.quantity()?;
            let place = *places.entry((numbers.array.storage_id(), numbers.unit)).or_insert_with(|| {
                sharing_storage.push(Default::default());
                sharing_storage.len() - 1
            });
            sharing_storage[place].0.push(index);
            sharing_storage[place].1.push(numbers);
        }
        let mut blocks = Vec::new();
        for (columns, members) in sharing_storage {
            match side_by_side(&members) {
                Some(matrix) => blocks.push(ColumnBlock { columns, matrix: members[0].with(matrix) }),
                None => blocks.extend(
                    columns.into_iter().zip(members).map(|(index, numbers)| ColumnBlock::single(index, numbers)),
                ),
            }
        }
        Ok(blocks)
    }

    /// Says which column a block's error is about. An error does not tell, so each is tried by itself.
    fn blame_block<T>(&self, block: &ColumnBlock, error: Error, operation: impl Fn(&Quantity) -> Result<T>) -> Error {
        if !is_about_values(&error) {
            return error;
        }
        if let [index] = block.columns[..] {
            return self.columns[index].blame(error);
        }
        let own_error = |&index: &usize| {
            let column = &self.columns[index];
            let alone = ColumnBlock::single(index, column.quantity().ok()?);
            operation(&alone.matrix).err().map(|error| column.blame(error))
        };
        block.columns.iter().find_map(own_error).unwrap_or(error)
    }

    /// Applies an operation to each block, and gives each column its part of each result: its index along their last
    /// axis. Columns without numbers get nothing.
    pub(super) fn by_blocks(
        &self,
        operation: impl Fn(&Quantity) -> Result<Vec<Option<Quantity>>>,
    ) -> Result<Vec<Vec<Option<Quantity>>>> {
        let mut results = vec![Vec::new(); self.columns.len()];
        for block in self.blocks()? {
            let outputs = operation(&block.matrix).map_err(|error| self.blame_block(&block, error, &operation))?;
            for (place, &index) in block.columns.iter().enumerate() {
                let part = |all: &Quantity| {
                    let last_axis = all.array.shape().len() - 1;
                    all.with(all.array.viewed(all.array.layout.indexed(last_axis, place)))
                };
                results[index] = outputs.iter().map(|output| output.as_ref().map(part)).collect();
            }
        }
        Ok(results)
    }

    /// Applies an operation that keeps the shape to the columns of numbers, and keeps the others as they are.
    pub fn map_numbers(&self, operation: impl Fn(&Quantity) -> Result<Quantity>) -> Result<Self> {
        let results = self.by_blocks(|block| Ok(vec![Some(operation(block)?)]))?;
        let column = |(old, mut new): (&Column, Vec<Option<Quantity>>)| {
            new.pop().flatten().map_or_else(|| old.clone(), |numbers| Column::computed(&old.name, numbers))
        };
        Ok(Self::new(self.rows, self.columns.iter().zip(results).map(column).collect()))
    }
}
