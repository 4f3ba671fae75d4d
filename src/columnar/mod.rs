//! Columns on the host: their cells, the rules that type them, their keys, and the scans that give them. Files and
//! piped values share all of it, and none of it knows a device.

mod calendar;
mod cell;
mod chunk;
mod clocks;
mod column;
mod column_type;
mod common_type;
mod dates;
mod decimal;
mod elements;
mod field;
mod from_arrow;
mod inference;
mod json;
mod json_cursor;
mod keys;
#[cfg(feature = "plugin")]
mod lists;
mod mixed;
mod notation;
mod nulls;
mod numbers;
mod numeral;
mod outline;
mod pandas_period;
mod records;
mod rows;
mod scan;
mod sequence;
mod spelling;
mod stated;
mod symbol;
mod to_arrow;

pub use calendar::{Date, DateFormat, DayMonthOrder, Period, spells_date};
pub use cell::{Cell, big, exact_float, nearest_float};
pub use chunk::{Chunk, Meaning};
pub use clocks::{Clocks, SharedClocks};
pub use column::{Column, no_column_of_numbers, no_such_column};
pub use column_type::{ColumnType, Decimals, NumberType, Shown, SpelledDates, Width};
pub use common_type::common_type;
pub use dates::{holding_both, lost_offsets, read_date, ticks_of};
pub use decimal::{MOST_DIGITS, decimal_of, short_decimal, too_many_digits};
pub use elements::{elements, missing_bits, side_by_side};
pub use field::{Field, pandas_index};
pub use from_arrow::{EXTENSION_KEY, ORDERED_KEY, UUID_EXTENSION, item_of};
pub use inference::Inference;
pub use json::with_json_cell;
pub use json_cursor::{JsonCursor, JsonFault, JsonResult};
pub use keys::{
    Combination, GroupIds, Identity, NewGroups, Translation, check_key_names, plainly_spelled, restore_keys, store_keys,
};
pub use mixed::Mixed;
pub use notation::{Basis, Notations, Style};
pub use nulls::Nulls;
pub use numbers::{at_one_scale, decimals, digits, numbers};
pub use numeral::{AMOUNT_PLACES, Fit, Numeral};
pub use outline::{Declared, MOST_DEPTH, MOST_MEMBERS, Member, Outline, splits};
pub use rows::Rows;
pub use scan::{Bounds, Expected, Location, Morsel, Purpose, Scan, ScanRequest, Statistics, Wanted};
pub use sequence::Cells;
pub use spelling::{POWERS_OF_TEN, Parsed, Spelling, has_leading_zero, truth};
pub use stated::StatedType;
pub use symbol::Symbols;
pub use to_arrow::{Nesting, record_batch};

#[cfg(feature = "plugin")]
pub use {
    cell::{Foreign, ForeignValue},
    lists::{Lists, has_lists_of_numbers, lists_as_matrix},
};
