//! Turns JSON's values into cells.

use super::cell::{Cell, Foreign, ForeignValue};
use super::json_cursor::{JsonCursor, unescaped};
use super::notation::Style;
use super::spelling::Spelling;
use std::sync::{Arc, LazyLock};

/// The value of a [`Foreign`] whose identity is its JSON.
#[derive(Debug)]
struct Json;

impl ForeignValue for Json {
    fn is_json(&self) -> bool {
        true
    }

    fn is_record(&self, identity: &str) -> bool {
        identity.starts_with('{')
    }

    fn members(&self, identity: &str, only: Option<&str>, as_written: bool, take: &mut dyn FnMut(&str, Cell)) {
        let read = JsonCursor::new(identity).members(|name, cursor| {
            let value = cursor.value()?;
            if only.is_none_or(|only| only == name) {
                with_json_cell(value, as_written, |cell| take(name, cell));
            }
            Ok(())
        });
        debug_assert!(read.is_ok(), "it was read as a part of its row");
    }
}

/// Calls `take` with a JSON value as a cell. The cell is typed as a piped value would be, except that `as_written`
/// keeps a number as its text.
#[inline]
pub fn with_json_cell<T>(value: &str, as_written: bool, take: impl FnOnce(Cell) -> T) -> T {
    static JSON: LazyLock<Arc<dyn ForeignValue>> = LazyLock::new(|| Arc::new(Json));
    match value.as_bytes()[0] {
        b'n' => take(Cell::Null),
        first @ (b't' | b'f') => take(Cell::Bool(first == b't')),
        b'"' => take(Cell::Text(&unescaped(value, value.contains('\\')))),
        first @ (b'[' | b'{') => {
            let shown = if first == b'[' { "a list" } else { "a record" }.into();
            take(Cell::Foreign(&Foreign { identity: value.into(), shown, value: Some(JSON.clone()) }))
        }
        _ if as_written => take(Cell::Spelled(value, Style::POINT)),
        _ => take(match Spelling::of(value) {
            Spelling::Int(int) => Cell::Int(int),
            Spelling::Large(int) => Cell::Large(int),
            Spelling::Float(float) | Spelling::FloatWord(float) => Cell::Float(float),
            _ => Cell::Text(value),
        }),
    }
}
