//! Columns as one matrix.

use super::{Quantity, Table, mixed_units};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Blank, Gpu, Job};
use crate::remedy::Remedy;
use crate::shape::{DType, Layout, Span};
use std::ops::Range;
use std::sync::Arc;

/// The columns as a view, if they are evenly spaced in one storage.
pub fn side_by_side(columns: &[&Quantity]) -> Option<Array> {
    let first = &columns.first()?.array;
    let spacing = columns.get(1).map_or(0, |second| second.array.layout.offset - first.layout.offset);
    let layout = first.layout.with_axis(1, columns.len(), spacing);
    let in_place = |(index, column): (usize, &&Quantity)| {
        column.array.storage_id() == first.storage_id() && column.array.layout == layout.indexed(1, index)
    };
    columns.iter().enumerate().all(in_place).then(|| first.viewed(layout.clone()))
}

impl Table {
    /// Every column, in their common type and unit.
    pub fn matrix(&self, gpu: &Gpu) -> Result<Quantity> {
        self.check_numeric()?;
        let all = self.columns.iter().map(|column| column.quantity()).collect::<Result<Vec<_>>>()?;
        let measured = self.columns.iter().zip(&all).find(|(_, numbers)| numbers.unit.is_some());
        let unit = measured.and_then(|(_, numbers)| numbers.unit);
        for (column, numbers) in self.columns.iter().zip(&all) {
            // A column with nothing in it has no unit to disagree with.
            if let Some((first, _)) = measured
                .filter(|_| numbers.unit != unit && !column.cells.as_ref().is_some_and(|cells| cells.is_blank()))
            {
                return Err(Error::Type(format!(
                    "{}: columns `{}` and `{}`",
                    mixed_units(unit, numbers.unit),
                    first.name,
                    column.name
                )));
            }
        }
        let common = DType::common_of(all.iter().map(|numbers| numbers.array.dtype())).unwrap_or(DType::Float64);
        let dtype = if unit.is_some() { DType::Int64 } else { common };
        Ok(Quantity { array: side_by_side(&all).map_or_else(|| self.converted(gpu, &all, dtype), Ok)?, unit })
    }

    /// A matrix that is put together a bounded portion of rows at a time.
    fn converted(&self, gpu: &Gpu, all: &[&Quantity], dtype: DType) -> Result<Array> {
        let (width, masked) = (all.len(), all.iter().any(|numbers| numbers.array.is_masked()));
        let mut columns = Vec::new();
        for (column, numbers) in self.columns.iter().zip(all) {
            numbers.array.cache(gpu)?;
            columns.push((column.name.clone(), numbers.array.clone()));
        }
        let compute = move |gpu: &Gpu, range: Range<usize>| {
            let rows = Span::run(range.start / width, range.end.div_ceil(width) - range.start / width);
            let (mut job, portion) = (Job::new(gpu, 0)?, Blank::portion(gpu, dtype, rows.len * width, masked)?);
            for (index, (_, array)) in columns.iter().enumerate() {
                portion.copy(
                    &mut job,
                    &array.reader_as_is(gpu),
                    &array.layout.sliced(0, rows),
                    &Layout::packed(&[rows.len, width]).indexed(1, index),
                )?;
            }
            if let Some(index) = job.finish()?.refused {
                let (row, (name, array)) = (rows.start + index / width, &columns[index % width]);
                let value = gpu::value_at(gpu, array, row)?;
                return Err(Error::Value(
                    Remedy::AllowRounding.after(format!("{value} (column `{name}`, row {row}) has no exact {dtype}")),
                ));
            }
            Ok(portion.into_piece(rows.start * width))
        };
        Ok(Array::computed(gpu, dtype, &[self.rows, width], masked, Arc::new(compute)))
    }
}
