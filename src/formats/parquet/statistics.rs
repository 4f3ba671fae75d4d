//! Reads the bounds that a writer has noted for each column of a row group, as far as they can be trusted.

use super::columns::{Column, Decoding, Leaves, Representation};
use crate::columnar::{Bounds, Cell, Chunk, Meaning};
use arrow_select::concat::concat;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{ColumnOrder, SortOrder, Type as Physical};
use parquet::file::metadata::{FileMetaData, RowGroupMetaData};

pub fn bounds(Column { field, decoding }: &Column, file: &FileMetaData, group: &RowGroupMetaData) -> Option<Bounds> {
    let Decoding::Leaves(Leaves { places, representation: Representation::Ordinary, .. }) = decoding else {
        return None;
    };
    let leaf = places.start;
    let (statistics, column) = (group.column(leaf).statistics()?, file.schema_descr().column(leaf));
    // Early writers compared all values as signed, bytes too. That is the order only of signed numbers in a machine
    // word.
    let is_any_writers_order = column.sort_order() != SortOrder::UNSIGNED
        && !matches!(column.physical_type(), Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
    let is_ordered = match file.column_order(leaf) {
        ColumnOrder::UNDEFINED => is_any_writers_order,
        order if order.sort_order() == SortOrder::UNDEFINED => false,
        _ => is_any_writers_order || !statistics.is_min_max_deprecated(),
    };
    let converter = StatisticsConverter::from_column_index(leaf, field, file.schema_descr()).ok()?;
    let (least, greatest) = (converter.row_group_mins([group]).ok()?, converter.row_group_maxes([group]).ok()?);
    let range = Chunk::of_arrow(&concat(&[&least, &greatest]).ok()?, field);
    // A NaN among the bounds has hidden the true ones from some writers. Names such as times of day order in another
    // way.
    let is_bound = |cell: Cell| {
        !matches!(cell, Cell::Null | Cell::Foreign(_)) && !matches!(cell, Cell::Float(float) if float.is_nan())
    };
    (is_ordered && range.iter().all(is_bound) && !matches!(range.meaning, Meaning::Names))
        .then_some(Bounds::Range(range))
}
