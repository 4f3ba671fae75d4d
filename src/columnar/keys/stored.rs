//! Converts the keys of groups to and from a stored state.

use crate::columnar::calendar::Date;
use crate::columnar::cell::Cell;
use crate::columnar::chunk::Chunk;
use crate::columnar::mixed::Mixed;
use crate::columnar::notation::Style;
use crate::columnar::spelling::Spelling;
use crate::error::{Error, Result};
use crate::exact::stored::{Key, KeyColumn, MAX_SCALE, damaged};
use crate::shape::{DateKind, Unit, Zone};
use chrono::{DateTime, FixedOffset};

pub fn store_keys(name: &str, cells: &Mixed, in_file: bool) -> Result<KeyColumn> {
    let key = |cell: Cell| {
        Ok(Some(match cell {
            Cell::Null => return Ok(None),
            Cell::Bool(value) => Key::Bool(value),
            Cell::Int(_) | Cell::Large(_) => Key::Int(cell.to_string()),
            Cell::Float(_) => Key::Float(cell.to_string()),
            Cell::Measure(bytes, Unit::Filesize) => Key::Filesize(bytes),
            Cell::Measure(nanoseconds, _) => Key::Duration(nanoseconds),
            Cell::Date(date) => Key::Date(date.seconds, date.nanoseconds, date.offset),
            Cell::Decimal(digits, scale) => Key::Decimal(digits.to_string(), scale),
            Cell::Text(text) => Key::Text(text.into()),
            // The stored format has no styles, so a field whose reading depends on its style is stored as text.
            Cell::Spelled(text, style)
                if style == Style::TEXT || cell.is_formatted() || cell.spelling() == Some(Spelling::Unsettled) =>
            {
                Key::Text(text.into())
            }
            Cell::Spelled(text, _) if text.contains(',') && cell.spelling() != Some(Spelling::Words) => {
                Key::SpelledWithComma(text.into())
            }
            Cell::Spelled(text, _) => Key::Spelled(text.into()),
            Cell::Binary(bytes) => Key::Binary(bytes.into()),
            Cell::Complex(..) => unreachable!("it cannot be a key"),
            Cell::Foreign(foreign) => {
                return Err(Error::Type(message!(
                    "the key `{name}` holds {}, which a partial state cannot; make it text",
                    foreign.shown
                )));
            }
        }))
    };
    let kinds = cells.iter().filter_map(Cell::date).map(|date| date.kind);
    // Each key stores its own offset, so a fixed zone needs no name.
    let kind = kinds.reduce(DateKind::merged).filter(|kind| !matches!(kind, DateKind::Zoned(Zone::Fixed(_))));
    let date_kind = kind.and_then(DateKind::stored_name);
    Ok(KeyColumn { name: name.into(), in_file, date_kind, values: cells.iter().map(key).collect::<Result<_>>()? })
}

fn cell(key: &Key, date_kind: Option<DateKind>) -> Option<Cell<'_>> {
    Some(match *key {
        Key::Bool(value) => Cell::Bool(value),
        Key::Int(ref text) => text.parse().map(Cell::Int).or_else(|_| text.parse().map(Cell::Large)).ok()?,
        Key::Float(ref text) => Cell::Float(text.parse().ok()?),
        Key::Filesize(bytes) => Cell::Measure(bytes, Unit::Filesize),
        Key::Duration(nanoseconds) => Cell::Measure(nanoseconds, Unit::Duration),
        Key::Date(seconds, nanoseconds, ahead) => {
            let instant = DateTime::from_timestamp(seconds, nanoseconds)?.with_timezone(&FixedOffset::east_opt(ahead)?);
            let date = Date::from(instant);
            Cell::Date(Date { kind: date_kind.unwrap_or(date.kind), ..date })
        }
        Key::Decimal(ref digits, scale) => Cell::Decimal(digits.parse().ok().filter(|_| scale <= MAX_SCALE)?, scale),
        Key::Text(ref text) => Cell::Text(text),
        Key::SpelledWithComma(ref text) if text.contains(',') => Cell::Spelled(text, Style::COMMA),
        Key::Spelled(ref text) | Key::SpelledWithComma(ref text) => Cell::Spelled(text, Style::POINT),
        Key::Binary(ref bytes) => Cell::Binary(bytes),
    })
}

pub fn restore_keys(column: &KeyColumn) -> Result<Chunk> {
    let kind = column.date_kind.as_deref().map(|name| DateKind::of_stored_name(Some(name)));
    let kind = kind.filter(|&kind| kind != DateKind::Offsets);
    let cells = column.values.iter().map(|key| key.as_ref().map_or(Some(Cell::Null), |key| cell(key, kind)));
    let cells: Option<Mixed> = cells.collect();
    cells.map(Chunk::of_mixed).ok_or_else(|| damaged(format!("a key in `{}` is not of its type", column.name)))
}
