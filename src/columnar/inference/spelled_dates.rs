//! Infers whether a column of text spells dates, and of which type.

use crate::columnar::calendar::{DayMonthOrder, SpelledDate, is_in_hour_of};
use crate::columnar::cell::Cell;
use crate::columnar::chunk::{Chunk, Meaning};
use crate::columnar::column_type::SpelledDates;
use crate::columnar::spelling::Spelling;
use crate::shape::{DateKind, DateType, Tick};
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;

/// What some cells show of the dates that they spell. The first word ends the search, so most text costs only one cell.
#[derive(Clone, Copy, Debug, Default)]
pub enum DateInference {
    #[default]
    Blank,
    StartsWithWords,
    /// A date came first, and then something else.
    HasWords,
    Dates {
        kind: DateKind,
        order: DayMonthOrder,
        /// Whether a date lies beyond the reach of nanoseconds.
        is_far: bool,
    },
}

impl DateInference {
    pub fn of(chunk: &Chunk) -> Self {
        let mut inference = Self::Blank;
        let mut goes_on = |row: usize| {
            inference = inference.then(Self::of_cell(chunk.get(row)));
            matches!(inference, Self::Blank | Self::Dates { .. })
        };
        match (&chunk.meaning, chunk.array.as_dictionary_opt::<Int32Type>()) {
            (Meaning::Names, _) => return Self::StartsWithWords,
            // Another file may have the same column as text, and its dates then count microseconds.
            _ if let Some(kind) = chunk.kind_of_dates().filter(|_| chunk.array.null_count() < chunk.len()) => {
                return Self::Dates { kind, order: DayMonthOrder::Unneeded, is_far: true };
            }
            (_, Some(coded)) if coded.values().len() <= chunk.len() => {
                let mut is_new = vec![true; coded.values().len()];
                let rows = coded.keys().iter().enumerate();
                let firsts =
                    rows.filter(|(_, code)| code.is_some_and(|code| std::mem::take(&mut is_new[code as usize])));
                firsts.map(|(row, _)| row).all(goes_on)
            }
            (Meaning::Missing, _) => true,
            _ if let Some(texts) = chunk.array.as_string_view_opt() => {
                let mut latest = "";
                texts.iter().enumerate().all(|(row, text)| match text {
                    // The latest text was a date or a missing cell, or else the search would have ended.
                    Some(text) if !is_in_hour_of(latest, text) => {
                        latest = text;
                        goes_on(row)
                    }
                    _ => true,
                })
            }
            _ => (0..chunk.len()).all(goes_on),
        };
        inference
    }

    #[inline]
    fn of_cell(cell: Cell) -> Self {
        let (date, order) = match cell {
            Cell::Null => return Self::Blank,
            Cell::Date(date) => (date, DayMonthOrder::Unneeded),
            Cell::Text(text) | Cell::Spelled(text, _) => match SpelledDate::of(text) {
                Some(spelled) => (spelled.date, spelled.order),
                None if Spelling::of(text) == Spelling::Missing => return Self::Blank,
                None => return Self::StartsWithWords,
            },
            _ => return Self::StartsWithWords,
        };
        // The other reading of a date may lie most of a year further off.
        let reach = i64::MAX / Tick::Nanosecond.in_a_second() - 366 * Tick::Second.in_a_day();
        Self::Dates { kind: date.kind, order, is_far: date.seconds.abs() > reach }
    }

    /// Returns what these cells show together with some later ones.
    #[inline]
    pub fn then(self, later: Self) -> Self {
        match (self, later) {
            (Self::Blank, only) | (only, Self::Blank) | (only @ (Self::StartsWithWords | Self::HasWords), _) => only,
            (Self::Dates { .. }, Self::StartsWithWords | Self::HasWords) => Self::HasWords,
            (Self::Dates { kind, order, is_far }, Self::Dates { kind: k, order: o, is_far: far }) => {
                Self::Dates { kind: kind.merged(k), order: order.merged(o), is_far: is_far || far }
            }
        }
    }

    pub fn verdict(self) -> SpelledDates {
        match self {
            Self::Blank | Self::StartsWithWords => SpelledDates::None,
            Self::HasWords => SpelledDates::Some,
            Self::Dates { kind, order, is_far } => {
                let tick = if is_far { Tick::Microsecond } else { Tick::Nanosecond };
                SpelledDates::All(DateType { tick, kind }, order)
            }
        }
    }
}
