//! Columns as one matrix.

use super::cells::{Cells, Form, NumberType, TERM_BITS};
use super::column::{Block, Column};
use super::frame::{Frame, as_one_view};
use super::quantity::Quantity;
use crate::error::{Error, Result};
use crate::exact::Decimals;
use crate::gpu::{self, Array, Blank, Gpu, Job};
use crate::layout;
use crate::remedy::Remedy;
use crate::shape::{DType, Layout, Span, Unit, mixed_units};
use std::ops::Range;
use std::sync::Arc;

/// Up to this many columns on the device are put side by side a portion at a time. Each takes a dispatch for each portion,
/// and with more of them the portions have fewer rows, so that would grow with their square.
const NARROW: usize = 64;

/// What becomes of an int that the common type does not hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stacking {
    /// It is an error.
    Exactly,
    /// It is rounded, for a caller that only asks whether it is there or is zero.
    Roughly,
}

impl Frame {
    /// The columns that have a say in the type of a row.
    fn deciding(&self) -> impl Iterator<Item = (&Column, NumberType)> {
        let all_blank = self.columns.iter().all(|column| column.kind.is_blank);
        let columns = self.columns.iter().filter(move |column| all_blank || !column.kind.is_blank);
        columns.filter_map(|column| Some((column, *column.kind.numbers.as_ref().ok()?)))
    }

    fn common_unit(&self) -> Result<Option<Unit>> {
        let Some((first, NumberType { mut unit, .. })) = self.deciding().find(|(_, numbers)| numbers.unit.is_some())
        else {
            return Ok(None);
        };
        for (column, numbers) in self.deciding().filter(|(column, _)| !column.kind.is_blank) {
            unit = match (unit, numbers.unit) {
                // The coarser tick reaches further.
                (Some(Unit::Date(a)), Some(Unit::Date(b))) if self.all_cells().is_some() => Some(Unit::Date(a.min(b))),
                (a, b) if a == b => a,
                (a, b) => {
                    return Err(Error::Type(format!(
                        "{}: columns `{}` and `{}`",
                        mixed_units(a, b),
                        first.name,
                        column.name
                    )));
                }
            };
        }
        Ok(unit)
    }

    fn all_cells(&self) -> Option<Vec<&Cells>> {
        self.columns.iter().map(|column| column.cells.as_deref()).collect()
    }

    fn has_missing(&self) -> bool {
        self.columns.iter().flat_map(|column| &column.numbers).any(|numbers| numbers.array.is_masked())
    }

    /// Every column but the index as one array, unless one has no numbers.
    pub fn numbers(&self, gpu: &Gpu) -> Result<Quantity> {
        self.check_numeric(false)?;
        self.without_index().matrix(gpu, Stacking::Exactly)
    }

    /// Every column, in their common type and unit. They must all have numbers.
    pub(super) fn matrix(&self, gpu: &Gpu, stacking: Stacking) -> Result<Quantity> {
        let all = self.columns.iter().map(Column::quantity).collect::<Result<Vec<_>>>()?;
        let unit = self.common_unit()?;
        let common = DType::common_of(self.deciding().map(|(_, numbers)| numbers.dtype)).unwrap_or(DType::Float64);
        let dtype = if unit.is_some() { DType::Int64 } else { common };
        let is_on_device = all.iter().any(|numbers| numbers.array.is_loaded());
        let has_one_tick = self.deciding().all(|(_, numbers)| !numbers.is_date() || numbers.unit == unit);
        let array = match (as_one_view(&all), self.all_cells()) {
            (Some(view), _) => view,
            (None, Some(cells)) if !is_on_device || !has_one_tick => {
                if dtype == DType::Float64 && stacking == Stacking::Exactly {
                    self.check_ints_are_floats()?;
                }
                layout::transpose(&self.block(Form::Numbers(dtype, unit)).array(gpu, &cells))
            }
            (None, _) => self.stacked_on_device(gpu, &all, dtype, stacking)?,
        };
        Ok(Quantity { array, unit })
    }

    pub(super) fn block(&self, form: Form) -> Block {
        Block { form, rows: self.rows, has_missing: self.has_missing(), in_file: self.origin.in_file }
    }

    fn check_ints_are_floats(&self) -> Result<()> {
        let ints = self.deciding().filter(|(_, numbers)| numbers.dtype.is_integer());
        let problems =
            ints.filter_map(|(column, _)| Some((column.cells.as_ref()?.survey().not_a_float64()?.clone(), column)));
        let Some((problem, column)) = problems.min_by_key(|(problem, _)| problem.row) else { return Ok(()) };
        Err(inexact(&problem.cell, &column.name, self.origin.first_row + problem.row, DType::Float64))
    }

    /// How every column can be exact in one matrix, if some are decimals and the rest are ints.
    pub(super) fn common_decimals(&self) -> Option<Decimals> {
        let own = |(_, numbers): (_, NumberType)| {
            let whole = Decimals { scale: 0, terms: if numbers.dtype == DType::Uint64 { 2 } else { 1 } };
            numbers.decimals.or((numbers.dtype.is_integer() && numbers.unit.is_none()).then_some(whole))
        };
        self.deciding().find_map(|(_, numbers)| numbers.decimals).and(self.all_cells())?;
        let all: Vec<Decimals> = self.deciding().map(own).collect::<Option<_>>()?;
        let scale = all.iter().map(|own| own.scale).max()?;
        let terms = |own: &Decimals| {
            let bits = if own.terms == 1 { i64::BITS - 1 } else { own.terms as u32 * TERM_BITS };
            // A decimal digit is under 4 bits.
            if own.scale == scale { own.terms } else { (bits + 4 * (scale - own.scale)).div_ceil(TERM_BITS) as usize }
        };
        Some(Decimals { scale, terms: all.iter().map(terms).max()? })
    }

    /// The matrix for [`Self::common_decimals`]. Each row has the terms of one column after those of another.
    pub(super) fn exact_matrix(&self, gpu: &Gpu, decimals: Decimals) -> Result<Array> {
        let by_columns =
            self.block(Form::Exact(decimals)).array(gpu, &self.all_cells().expect("it has common decimals"));
        let layout = Layout::packed(&[self.columns.len(), self.rows, decimals.terms]).permuted(&[1, 0, 2]);
        layout::reshape(
            gpu,
            &by_columns.viewed(layout),
            &[self.rows as i64, (self.columns.len() * decimals.terms) as i64],
        )
    }

    fn stacked_on_device(&self, gpu: &Gpu, all: &[&Quantity], dtype: DType, stacking: Stacking) -> Result<Array> {
        let (shape, masked) = ([self.rows, all.len()], self.has_missing());
        let columns =
            self.columns.iter().zip(all).map(|(column, numbers)| (column.name.clone(), numbers.array.clone()));
        let stack = Stack { columns: columns.collect(), stacking };
        all.iter().try_for_each(|numbers| numbers.array.cache(gpu))?;
        if all.len() > NARROW {
            let job = Job::new(gpu, self.rows * all.len())?;
            match Blank::new(gpu, dtype, self.rows * all.len(), masked) {
                // A portion at a time is slow, and needs no room.
                Err(Error::OutOfMemory(_)) => {}
                blank => return stack.whole(job, blank?, self.rows),
            }
        }
        let compute = move |gpu: &Gpu, range: Range<usize>| {
            let width = shape[1];
            let rows = Span::run(range.start / width, range.end.div_ceil(width) - range.start / width);
            let (job, portion) = (Job::new(gpu, 0)?, Blank::portion(gpu, dtype, rows.len * width, masked)?);
            stack.fill(job, &portion, rows, &Layout::packed(&[rows.len, width]))?;
            Ok(portion.into_piece(rows.start * width))
        };
        Ok(Array::computed(gpu, dtype, &shape, masked, Arc::new(compute)))
    }
}

fn inexact(value: &str, name: &str, row: usize, dtype: DType) -> Error {
    Error::Value(Remedy::AllowRounding.after(format!("{value} (column `{name}`, row {row}) has no exact {dtype}")))
}

/// Columns that the device copies into a matrix.
struct Stack {
    columns: Vec<(String, Array)>,
    stacking: Stacking,
}

impl Stack {
    /// A column at a time, so that each is written as one run.
    fn whole(&self, job: Job, blank: Blank, rows: usize) -> Result<Array> {
        let (gpu, layout) = (job.gpu, Layout::column_major(&[rows, self.columns.len()]));
        let report = self.fill(job, &blank, Span::run(0, rows), &layout)?;
        Ok(Array::written(gpu, blank, &[layout.len()], report).viewed(layout))
    }

    /// Copies some rows to a matrix that lies in the blank without gaps.
    fn fill(&self, mut job: Job, blank: &Blank, rows: Span, to: &Layout) -> Result<gpu::Report> {
        let gpu = job.gpu;
        let copy = if self.stacking == Stacking::Exactly { Blank::copy } else { Blank::convert };
        for (index, (_, array)) in self.columns.iter().enumerate() {
            copy(blank, &mut job, &array.reader_as_is(gpu), &array.layout.sliced(0, rows), &to.indexed(1, index))?;
        }
        let report = job.finish()?;
        let Some(place) = report.refused else { return Ok(report) };
        let [row, column] = [0, 1].map(|axis| place / (to.strides[axis] as usize).max(1) % to.shape[axis]);
        let (name, array) = &self.columns[column];
        Err(inexact(&gpu::value_at(gpu, array, rows.start + row)?.to_string(), name, rows.start + row, blank.dtype))
    }
}
