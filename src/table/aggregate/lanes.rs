//! Supplies the lanes of a table to an order statistic, which reads them several times.
//!
//! A first pass finds the types and the groups. It keeps the wanted columns in memory for as long as they are small. If
//! they turn out to be too large, each later pass reads the files again.

use super::results::{Reduced, Stack, keys_of};
use super::scope::{Direction, Scope};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::order::{Extent, Passes, Take};
use crate::plan::tuning::tables::KEPT_TABLES;
use crate::reduction::{Groups, Options, Sheets};
use crate::table::batch::{Batch, Block};
use crate::table::bind::OutputForm;
use crate::table::dataset::Dataset;
use crate::table::description::Table;
use crate::table::quantity::Quantity;
use crate::table::scheduler::{Batches, Plan, changed, run};
use std::sync::Arc;

/// The way in which an order statistic, such as a quantile or top-k, takes its numbers.
#[derive(Clone, Copy)]
pub struct OrderStatistic<'a> {
    pub scope: &'a Scope,
    /// Whether decimals must keep their exact digits. Rounding keeps order, so only a position, or a point between two
    /// decimals, needs them.
    pub needs_digits: bool,
}

/// The lanes of a table's blocks. A block has a lane for each group of each of its columns, or just one lane if the
/// statistic is of all the cells.
pub struct Lanes<'a> {
    /// The blocks of the first rows, which show the types and the layout of the later ones.
    pub blocks: Vec<Block>,
    pub keys: Batch,
    /// Whether `blocks` has all the rows of the table.
    pub is_whole: bool,
    /// The sheets of the first rows, for each block.
    sheets: Vec<Sheets>,
    extents: Vec<Extent>,
    plan: &'a Arc<Plan>,
    statistic: OrderStatistic<'a>,
    direction: Direction,
}

impl<'a> OrderStatistic<'a> {
    fn prepared(self, gpu: &Gpu, numbers: Quantity) -> Result<Quantity> {
        if self.needs_digits { Ok(numbers) } else { numbers.without_digits(gpu) }
    }

    /// Takes the statistic of any dataset, with `of_array` or `of_table`. A column that is streamed counts as a table.
    pub fn of_any(
        self,
        gpu: &Gpu,
        dataset: &Dataset,
        of_array: impl FnOnce(&Quantity) -> Result<Reduced>,
        of_table: impl FnOnce(&Table, OrderStatistic) -> Result<Reduced>,
    ) -> Result<Reduced> {
        match dataset {
            Dataset::Table(table) => of_table(table, self),
            Dataset::Column(table) if dataset.is_streamed() && self.scope.options.groups.is_none() => {
                let reduced =
                    self.scope.as_table(gpu, table, |scope| of_table(table, OrderStatistic { scope, ..self }))?;
                Ok(reduced.into_array(gpu)?.expect("it has its one column"))
            }
            _ => of_array(&self.prepared(gpu, self.scope.numbers_of(gpu, dataset, OutputForm::NumbersOrDates)?)?),
        }
    }

    /// Takes a statistic within each row of a table, a portion at a time. Axis 0 of what `of_matrix` returns must run
    /// over the rows of the portion.
    pub fn across(
        self,
        gpu: &Gpu,
        table: &Table,
        of_matrix: impl Fn(&Gpu, &Quantity) -> Result<Quantity>,
    ) -> Result<Quantity> {
        run(gpu, table, &self.scope.request(table, OutputForm::NumbersOrDates)?, |plan| {
            let mut stack = Stack::default();
            Batches::new(plan)?.for_each(|gpu, batch| {
                let matrix = self.blocks(gpu, &batch, Direction::Across)?.remove(0).numbers;
                stack.push(gpu, Reduced::Array(of_matrix(gpu, &matrix)?))
            })?;
            let Some(Reduced::Array(all)) = stack.finish(gpu) else { unreachable!("there is at least one portion") };
            Ok(all)
        })
    }

    fn blocks(self, gpu: &Gpu, batch: &Batch, direction: Direction) -> Result<Vec<Block>> {
        let blocks = match direction {
            Direction::Down => batch.blocks(gpu, &batch.places(), true)?,
            _ => vec![Block { columns: Vec::new(), numbers: batch.matrix(gpu, &batch.places(), false)? }],
        };
        blocks.into_iter().map(|block| Ok(Block { numbers: self.prepared(gpu, block.numbers)?, ..block })).collect()
    }

    /// Calls `take` with the lanes of each column if the direction is down, or else with one lane of all the cells.
    pub fn with_lanes<T>(
        self,
        gpu: &Gpu,
        table: &Table,
        form: OutputForm,
        direction: Direction,
        take: impl Fn(&mut Lanes) -> Result<T>,
    ) -> Result<T> {
        if self.scope.options.chunks.is_some() {
            return Err(Error::Options("order statistics take no chunks".into()));
        }
        run(gpu, table, &self.scope.request(table, form)?, |plan| take(&mut self.lanes(plan, direction)?))
    }

    fn lanes<'b>(self, plan: &'b Arc<Plan>, direction: Direction) -> Result<Lanes<'b>>
    where
        'a: 'b,
    {
        let (gpu, width) = (&plan.gpu, plan.program.outputs.len());
        let is_long = self.needs_digits && plan.has_long_decimals(direction == Direction::Both)?;
        let limit = if is_long { usize::MAX } else { KEPT_TABLES * gpu.tuning().held_table_bytes };
        let mut batches = Batches::new(plan)?;
        let mut first =
            batches.take(usize::MAX, |rows, bytes, _| bytes.max(rows * width * size_of::<f64>()) > limit)?;
        let (is_whole, mut sizes) = (!batches.has_more()?, first.groups.as_ref().map(Groups::sizes));
        if !is_whole {
            first = first.take(&[0]);
            batches.for_each(|_, batch| {
                let Some((sizes, groups)) = sizes.as_mut().zip(batch.groups) else { return Ok(()) };
                sizes.resize(groups.count(), 0);
                groups.of_rows().iter().for_each(|&group| sizes[group as usize] += 1);
                Ok(())
            })?;
        }
        let (blocks, keys) = (self.blocks(gpu, &first, direction)?, keys_of(batches.ids()));
        let extent = |block: &Block| {
            let cells = batches.given * if direction == Direction::Both { width } else { 1 };
            let lengths = sizes.clone().unwrap_or(vec![cells as u64]);
            Extent { dtype: block.numbers.array.dtype(), lanes: block.columns.len().max(1) * keys.rows, lengths }
        };
        let extents = blocks.iter().map(extent).collect();
        let sheets = sheets_of(&blocks, &first, first.groups.as_ref())?;
        Ok(Lanes { blocks, keys, is_whole, sheets, extents, plan, statistic: self, direction })
    }
}

fn sheets_of(blocks: &[Block], batch: &Batch, groups: Option<&Groups>) -> Result<Vec<Sheets>> {
    let sheets = |Block { columns, numbers }: &Block| match columns[..] {
        [] => Sheets::new(&numbers.array, &Options::new()).map(|(sheets, _)| sheets),
        _ => Ok(Sheets::of_columns(&numbers.array, groups, batch.first_row as u64)),
    };
    blocks.iter().map(sheets).collect()
}

impl<'a> Lanes<'a> {
    pub fn plan(&self) -> &'a Plan {
        self.plan
    }

    /// Returns the lanes of the block at `index`. All the rows must be in memory.
    pub fn of_block(&self, index: usize) -> impl Passes + use<> {
        vec![(self.extents[index].dtype, self.sheets[index].clone())]
    }
}

impl Passes for Lanes<'_> {
    fn extents(&self) -> Vec<Extent> {
        self.extents.clone()
    }

    fn pass(&mut self, gpu: &Gpu, take: Take) -> Result<()> {
        if self.is_whole {
            return self.sheets.iter().enumerate().try_for_each(|(index, sheets)| take(gpu, index, sheets));
        }
        let mut batches = Batches::new(self.plan)?;
        // Cutting rows into segments visits every group.
        let rows = batches.portion_rows().max(self.keys.rows);
        while batches.has_more()? {
            let (gpu, batch) = (&batches.gpu(), batches.next_rows(rows)?);
            let groups =
                batch.groups.as_ref().map(|groups| Groups::new(groups.of_rows().into(), self.keys.rows)).transpose();
            let blocks = self.statistic.blocks(gpu, &batch, self.direction)?;
            let sheets = sheets_of(&blocks, &batch, groups.map_err(|_| changed())?.as_ref())?;
            for (index, sheets) in sheets.iter().enumerate() {
                if blocks[index].numbers.is_long() { Err(changed()) } else { take(gpu, index, sheets) }?;
            }
        }
        Ok(())
    }

    fn at_hand(&self, input: usize) -> Option<&Sheets> {
        self.is_whole.then(|| &self.sheets[input])
    }
}
