//! Parquet, read as Arrow batches.

use super::arrow;
use super::columns::{Progress, check_room, choose_columns};
use crate::error::Result;
use crate::host::{Cells, OpenFile};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

pub fn read(file: &OpenFile, wanted: Option<&[String]>, progress: Progress) -> Result<Vec<(String, Cells)>> {
    let damaged = |error| file.error(format!("not a whole Parquet file: {error}"));
    let builder =
        ParquetRecordBatchReaderBuilder::try_new(file.raw().map_err(|error| file.error(error))?).map_err(damaged)?;
    let names = arrow::names(builder.schema());
    let chosen = choose_columns(file, &names, wanted)?;
    let rows = builder.metadata().file_metadata().num_rows() as usize;
    check_room(file, rows, chosen.len())?;
    let mask = ProjectionMask::roots(builder.parquet_schema(), chosen.iter().copied());
    let batches = builder.with_projection(mask).with_batch_size(1 << 16).build().map_err(damaged)?;
    let columns = arrow::collect(file, chosen.iter().map(|&index| names[index].clone()), batches, &|_, done| {
        progress(done, rows)
    })?;
    if columns.iter().any(|(_, cells)| cells.len() != rows) {
        return Err(file.error(format!("the file is damaged: it does not hold the {rows} rows that it claims")));
    }
    Ok(columns)
}
