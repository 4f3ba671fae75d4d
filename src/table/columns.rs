use super::Quantity;
use super::groups::Grouping;
use super::stack::side_by_side;
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::host::{Block, Cells, Problem, Typed};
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
        match error {
            Error::Overflow { .. } | Error::Value(_) | Error::Type(_) => {
                Error::Value(format!("column `{}`: {error}", self.name))
            }
            error => error,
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
            ((dtype, unit), Array::lazy(gpu, Block::stored(members, Typed { dtype, unit, masked }, &shape)))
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
        let (columns, them) = if names.len() == 1 { ("column", "it") } else { ("columns", "them") };
        match names.is_empty() {
            true => Ok(()),
            false => Err(Error::Type(format!(
                "no numbers in {columns} {}; --numeric-only (-n) leaves {them} out",
                names.join(", ")
            ))),
        }
    }

    /// Applies an operation to columns that lie side by side as one matrix, and gives each column its part of each
    /// result: its index along their last axis. Other columns get nothing.
    pub(super) fn by_blocks(
        &self,
        operation: impl Fn(&Quantity) -> Result<Vec<Option<Quantity>>>,
    ) -> Result<Vec<Vec<Option<Quantity>>>> {
        let mut blocks = Vec::<Vec<usize>>::new();
        let mut block_numbers = HashMap::new();
        for (index, column) in self.columns.iter().enumerate().filter(|(_, column)| !column.holds_no_numbers()) {
            let numbers = column.quantity()?;
            let number = *block_numbers.entry((numbers.array.storage_id(), numbers.unit)).or_insert(blocks.len());
            blocks.resize(blocks.len().max(number + 1), Vec::new());
            blocks[number].push(index);
        }
        let mut results = vec![Vec::new(); self.columns.len()];
        blocks.reverse();
        while let Some(block) = blocks.pop() {
            let members = block.iter().map(|&index| self.columns[index].quantity()).collect::<Result<Vec<_>>>()?;
            match side_by_side(&members).map(|matrix| operation(&members[0].with(matrix))) {
                Some(Ok(outputs)) => {
                    for (place, &index) in block.iter().enumerate() {
                        let part = |all: &Quantity| {
                            all.with(all.array.viewed(all.array.layout.indexed(all.array.shape().len() - 1, place)))
                        };
                        results[index] = outputs.iter().map(|output| output.as_ref().map(part)).collect();
                    }
                }
                Some(Err(error)) if block.len() == 1 => return Err(self.columns[block[0]].blame(error)),
                // One at a time, which also finds the column that is at fault.
                None | Some(Err(Error::Overflow { .. } | Error::Value(_) | Error::Type(_))) => {
                    blocks.extend(block.into_iter().rev().map(|index| vec![index]));
                }
                Some(Err(error)) => return Err(error),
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
