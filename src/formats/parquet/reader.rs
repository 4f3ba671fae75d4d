//! Reads a Parquet file as a table file, with a part for each row group.

use super::columns::{Column, Decoding, Representation};
use super::decoder::Decoder;
use super::footer::read_footer;
use super::pages::RowGroup;
use super::statistics::bounds;
use crate::columnar::{Bounds, Chunk, Field, Location, ScanRequest, Wanted};
use crate::error::{Error, Result};
use crate::formats::faults::{undecodable, without_panic};
use crate::formats::table_file::{Decoded, TableFile};
use crate::host::{OpenFile, Part, Parts};
use crate::plan::Tuning;
use crate::plan::tuning::tables::USUAL_WIDTH;
use arrow_schema::Schema;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

pub struct Parquet {
    file: OpenFile,
    metadata: ParquetMetaData,
    columns: Vec<Column>,
    schema: Schema,
    fields: Vec<Field>,
    /// The total of the row groups' rows. Some writers have left the footer's own count wrong.
    rows: usize,
}

fn damaged(file: &OpenFile, problem: impl std::fmt::Display) -> Error {
    undecodable(file, "Parquet", problem)
}

/// Counts the cells within the lists and the records of a column, which take memory as others do.
fn items_within(column: &Column, group: &RowGroupMetaData) -> usize {
    match &column.decoding {
        Decoding::Leaves(leaves) if matches!(leaves.representation, Representation::Lists) => leaves
            .places
            .clone()
            .map(|leaf| group.column(leaf).num_values().max(0) as usize)
            .fold(0, usize::saturating_add),
        Decoding::Records(members) => {
            let with_items = |member| items_within(member, group).saturating_add(group.num_rows() as usize);
            members.iter().map(with_items).fold(0, usize::saturating_add)
        }
        _ => 0,
    }
}

impl Parquet {
    pub fn open(file: &OpenFile) -> Result<Self> {
        let metadata = read_footer(file)?;
        let rows = metadata
            .row_groups()
            .iter()
            .try_fold(0usize, |rows, group| rows.checked_add(group.num_rows().try_into().ok()?));
        let rows = rows.ok_or_else(|| damaged(file, "a number of rows is out of range"))?;
        let columns = Column::all_of(metadata.file_metadata());
        let pairs = metadata.file_metadata().key_value_metadata().into_iter().flatten();
        let key_values: HashMap<String, String> =
            pairs.filter_map(|pair| Some((pair.key.clone(), pair.value.clone()?))).collect();
        let schema =
            Schema::new(Vec::from_iter(columns.iter().map(|column| column.field.clone()))).with_metadata(key_values);
        Ok(Self { file: file.clone(), metadata, columns, fields: Field::all_of(&schema), schema, rows })
    }

    /// Decodes a row group, and passes each batch to `give`. `rows` is the range of the group's rows within the file.
    fn decode<'a>(
        &'a self,
        group: &RowGroupMetaData,
        rows: Range<usize>,
        wanted: &[Wanted],
        tuning: &Tuning,
        give: &mut dyn FnMut(Decoded) -> Result<()>,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let columns = Vec::from_iter(
            wanted.iter().map(|Wanted { location, .. }| self.columns[location.field].at(&location.path)),
        );
        let items = columns.iter().flatten().map(|(column, _)| items_within(column, group));
        let cells_per_row = wanted.len().clamp(1, USUAL_WIDTH) + items.fold(0, usize::saturating_add) / rows.len();
        let (file, batch_rows) =
            (&self.file, tuning.batch_cells.div_ceil(cells_per_row).min(tuning.morsel_rows).min(rows.len()));
        let mut decoders: Vec<Option<Decoder>> = wanted.iter().map(|_| None).collect();
        for first in rows.clone().step_by(batch_rows) {
            let len = batch_rows.min(rows.end - first);
            // A decoder holds pages and a decompressor, so it lives only from its first batch to its last.
            let chunk = |(&column, held): (&Option<(&'a Column, &[String])>, &mut Option<Decoder<'a>>)| {
                let Some((column, rest)) = column else { return Ok(Chunk::missing(len)) };
                let new = || Decoder::new(column, RowGroup { file, metadata: &self.metadata, own: group }, batch_rows);
                let mut decoder = held.take().map_or_else(new, Ok)?;
                let chunk = decoder.next_chunk(len);
                *held = (first + len < rows.end).then_some(decoder);
                chunk.map(|chunk| chunk.at(rest))
            };
            let chunks = columns
                .iter()
                .zip(&mut decoders)
                .map(chunk)
                .collect::<Result<_, _>>()
                .map_err(|error| damaged(file, error))?;
            let progress = (self.size() as u128 * (first + len) as u128 / self.rows as u128) as usize;
            give(Decoded { rows: len, chunks, first_row: Some(first), progress })?;
        }
        Ok(())
    }
}

impl TableFile for Parquet {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<usize> {
        Some(self.rows)
    }

    fn schema(&self) -> Option<&Schema> {
        Some(&self.schema)
    }

    fn size(&self) -> usize {
        self.file.size() as usize
    }

    fn parts<'a>(&'a self, wanted: Vec<Wanted>, request: ScanRequest<'a>) -> Result<Parts<'a, Decoded>> {
        let (wanted, mut end) = (Arc::new(wanted), 0);
        let part = move |group| -> Result<Part<Decoded>> {
            let (group, wanted, start): (&RowGroupMetaData, _, _) = (group, wanted.clone(), end);
            end += group.num_rows() as usize;
            let rows = start..end;
            Ok(Box::new(move |give| {
                without_panic(&self.file, || self.decode(group, rows, &wanted, request.tuning, give))
            }))
        };
        Ok(Box::new(self.metadata.row_groups().iter().map(part)))
    }

    fn bounds(&self, part: usize, location: &Location) -> Bounds {
        let Some((column, [])) = self.columns[location.field].at(&location.path) else { return Bounds::Unknown };
        let found = || Ok(bounds(column, self.metadata.file_metadata(), self.metadata.row_group(part)));
        without_panic(&self.file, found).ok().flatten().unwrap_or(Bounds::Unknown)
    }

    fn has_statistics(&self) -> bool {
        true
    }
}
