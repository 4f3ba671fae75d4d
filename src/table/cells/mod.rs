//! A column's cells on the host, and the rules that type them. Files and piped values share all of it.

mod cell;
mod chunk;
mod date;
mod elements;
mod from_arrow;
mod kind;
mod mixed;
mod period;
mod picked;
mod rows;
mod sequence;
mod spelling;
mod survey;

pub use cell::{Cell, EXACT_INTS, Foreign, Json, exact_float, nanoseconds, nearest_float};
pub use chunk::{Chunk, Meaning, nulls_of};
pub use date::parse_date;
pub use elements::{Form, complex_pairs, digits, side_by_side};
pub use from_arrow::{
    BOOL_EXTENSION, EXTENSION_KEY, FILESIZE_UNIT, ORDERED_KEY, PERIOD_EXTENSION, UNIT_KEY, UUID_EXTENSION,
    is_list_of_numbers,
};
pub use kind::{Kind, NumberType, Shown, TERM_BITS};
pub use mixed::Mixed;
pub use picked::{Picked, both};
pub use rows::Rows;
pub use sequence::Cells;
pub use spelling::{Mark, Spelling, has_leading_zero, truth};
pub use survey::Survey;
