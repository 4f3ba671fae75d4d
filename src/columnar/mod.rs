//! Columns on the host: their cells, the rules that type them, their keys, and the scans that give them. Files and piped values
//! share all of it, and none of it knows a device.

mod cell;
mod chunk;
mod column;
mod column_type;
mod date;
mod decimal;
mod elements;
mod from_arrow;
mod inference;
mod keys;
mod lists;
mod mixed;
mod numbers;
mod period;
mod rows;
mod scan;
mod sequence;
mod spelling;
mod to_arrow;

pub use cell::{Cell, Foreign, Json, big, exact_float, nanoseconds, nearest_float};
pub use chunk::{Chunk, Meaning};
pub use column::{Column, common_type, no_such_column};
pub use column_type::{ColumnType, Decimals, NumberType, Shown, Width};
pub use date::{not_a_date, parse_date};
pub use decimal::{MOST_DIGITS, parse_decimal, short_decimal, too_many_digits};
pub use elements::{complex_pairs, elements, missing_bits, side_by_side};
pub use from_arrow::{EXTENSION_KEY, ORDERED_KEY, UUID_EXTENSION, is_list_of_numbers};
pub use inference::Inference;
pub use keys::{
    Combination, GroupIds, Identity, NewGroups, Translation, check_key_names, plainly_spelled, restore_keys, store_keys,
};
pub use lists::{list_items, lists_as_matrix};
pub use mixed::Mixed;
pub use numbers::{decimals, digits, numbers};
pub use rows::Rows;
pub use scan::{Bounds, Declared, Field, Morsel, Purpose, Reading, Scan, Statistics, Wanted, pandas_index};
pub use sequence::Cells;
pub use spelling::{Mark, Spelling, has_leading_zero, truth};
pub use to_arrow::record_batch;
