//! Notes what the cells of one chunk show of their column's type.

use super::Inference;
use super::seen::Seen;
use super::spelled_dates::DateInference;
use crate::columnar::cell::{Cell, big, exact_float};
use crate::columnar::chunk::{Chunk, Meaning};
use crate::columnar::column_type::{Cause, Problem};
use crate::columnar::notation::Style;
use crate::columnar::numeral::AMOUNT_PLACES;
use crate::columnar::sequence::Cells;
use crate::columnar::spelling::{Parsed, Spelling, has_leading_zero, is_plainly_words};
use crate::exact::EXACT_INTS;
use crate::shape::{DType, Span, Tick, Unit};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Decimal128Type, Float64Type, Int64Type};
use arrow_array::{Array, ArrowPrimitiveType, PrimitiveArray, StringViewArray};
use fearless_simd::{Level, dispatch};

fn problem(cause: Cause, row: usize, cell: Cell) -> Problem {
    Problem { cause, row, cell: cell.to_string() }
}

/// Returns the least and the greatest of an array's values and 0.
fn bounds<T: ArrowPrimitiveType<Native: Ord>>(array: &PrimitiveArray<T>) -> (T::Native, T::Native) {
    let widen = |(least, greatest): (T::Native, T::Native), value: T::Native| (least.min(value), greatest.max(value));
    match array.null_count() {
        0 => dispatch!(Level::new(), _ => array.values().iter().copied().fold(Default::default(), widen)),
        _ => array.iter().flatten().fold(Default::default(), widen),
    }
}

/// Returns the [`bounds`] of the digits of decimals, if they have at most 128 bits.
fn bounds_of_digits(array: &dyn Array) -> Option<(i128, i128)> {
    let narrow = array.as_primitive_opt::<Decimal64Type>().map(bounds);
    narrow
        .map(|(least, greatest)| (least.into(), greatest.into()))
        .or_else(|| array.as_primitive_opt::<Decimal128Type>().map(bounds))
}

impl Inference {
    pub fn of_all(cells: &Cells) -> Self {
        let mut inference = Self::default();
        cells.chunks().iter().for_each(|chunk| inference.merge(&Self::of(chunk)));
        inference
    }

    pub fn of(chunk: &Chunk) -> Self {
        let float_bytes = match chunk.meaning {
            Meaning::Missing => 0,
            Meaning::Floats(dtype) => dtype.bytes(),
            _ => DType::Float64.bytes(),
        };
        let mut inference = Self { rows: chunk.len(), float_bytes, ..Self::default() };
        inference.seen |= Seen::OWN_ORDER.only_if(chunk.has_own_order);
        let array = &*chunk.array;
        match chunk.meaning {
            Meaning::Missing => {}
            Meaning::Spelled(_) if chunk.len() > 1 && chunk.is_one_value_repeated() => {
                return Self::of(&chunk.select(Span::run(0, 1))).repeated(chunk.len());
            }
            Meaning::Bools => inference.note_typed(chunk, Seen::BOOL, None),
            Meaning::Floats(_) => {
                inference.note_typed(chunk, Seen::FLOAT, None);
                let are_zeros = array.as_primitive::<Float64Type>().iter().flatten().all(|float| float == 0.0);
                inference.symbols.note(None, are_zeros);
            }
            Meaning::Ints(Some(Unit::Date(dates))) => inference.note_dates(chunk, dates.tick),
            Meaning::Ints(unit) => {
                inference.note_typed(chunk, Seen::INT, unit);
                let (least, greatest) = bounds(array.as_primitive::<Int64Type>());
                inference.note_whole(chunk, least.into(), greatest.into());
            }
            Meaning::Decimals(scale) if let Some((least, greatest)) = bounds_of_digits(array) => {
                inference.note_typed(chunk, if chunk.has_amounts { Seen::AMOUNT } else { Seen::DECIMAL }, None);
                inference.scale = scale;
                inference.note_whole(chunk, least, greatest);
            }
            Meaning::Records(_) => {
                inference.seen |= Seen::DECLARED_NON_NUMERIC;
                if let Some(row) = (0..chunk.len()).find(|&row| array.is_valid(row)) {
                    inference.others = 1;
                    inference.not_a_number = Some(problem(Cause::NotANumber, row, chunk.get(row)));
                }
            }
            Meaning::Names | Meaning::Binary | Meaning::Complex | Meaning::Lists(_) | Meaning::Unreadable(_) => {
                inference.seen |= Seen::DECLARED_NON_NUMERIC;
                inference.seen |= Seen::BINARY.only_if(matches!(chunk.meaning, Meaning::Binary));
                if let Some((row, cell)) = chunk.iter().enumerate().find(|(_, cell)| !matches!(cell, Cell::Null)) {
                    inference.note_other(Cause::NotANumber, row, cell);
                }
            }
            Meaning::Text | Meaning::Spelled(Style::TEXT) => {
                inference.seen |= Seen::DECLARED_NON_NUMERIC;
                // One word settles that the column is text.
                for (row, cell) in chunk.iter().enumerate() {
                    inference.note(row, cell);
                    if inference.others > 0 {
                        break;
                    }
                }
            }
            Meaning::Spelled(style) if let Some(fields) = array.as_string_view_opt() => {
                inference.note_fields(fields, style)
            }
            Meaning::Unsigned | Meaning::Decimals(_) | Meaning::Spelled(_) | Meaning::Mixed(_) => {
                inference.seen |= Seen::INT.only_if(matches!(chunk.meaning, Meaning::Unsigned));
                chunk.iter().enumerate().for_each(|(row, cell)| inference.note(row, cell));
                inference.seen |= Seen::KEPT_TEXT.only_if(chunk.keeps_text() && inference.numbers_in_text > 0);
            }
        }
        inference.spelled_dates = DateInference::of(chunk);
        match &chunk.spellings {
            // A filter may have left only the rows that have one of the symbols.
            Some(spellings) if chunk.symbols.clash().is_some() => inference.symbols = Self::of(spellings).symbols,
            _ if chunk.symbols.first.is_some() => inference.symbols = chunk.symbols,
            _ => {}
        }
        inference
    }

    /// Notes an array of numbers. Its type counts even if they are all missing.
    fn note_typed(&mut self, chunk: &Chunk, seen: Seen, unit: Option<Unit>) {
        self.numbers = chunk.len() - chunk.array.null_count();
        self.seen |= seen;
        self.seen |= Seen::PLAIN_NUMBER.only_if(self.numbers > 0);
        match (0..chunk.len()).find(|&row| chunk.array.is_valid(row)) {
            Some(row) => self.note_unit(unit, row, chunk.get(row)),
            None if unit.is_some() => self.note_unit(unit, 0, Cell::Null),
            None => {}
        }
    }

    /// Notes the bounds of an array's ints, or of the digits of its decimals.
    fn note_whole(&mut self, chunk: &Chunk, least: i128, greatest: i128) {
        let largest = least.unsigned_abs().max(greatest.unsigned_abs());
        self.largest = largest.into();
        self.symbols.note(None, largest == 0);
        self.seen |= Seen::NEGATIVE_INT.only_if(least < 0);
        if largest > EXACT_INTS && matches!(chunk.meaning, Meaning::Ints(_)) {
            let inexact = |(_, cell): &(usize, Cell)| matches!(*cell, Cell::Int(int) if exact_float(int).is_none());
            self.not_a_float64 =
                chunk.iter().enumerate().find(inexact).map(|(row, cell)| problem(Cause::Inexact, row, cell));
        }
    }

    fn note_dates(&mut self, chunk: &Chunk, tick: Tick) {
        self.date_kind = chunk.kind_of_dates();
        let (least, greatest) = bounds(chunk.array.as_primitive::<Int64Type>());
        let is_far = |ticks: i64| ticks.checked_mul(tick.nanoseconds()).is_none();
        self.seen |= Seen::FAR_DATE.only_if(is_far(least) || is_far(greatest));
        if let Some(row) = (0..chunk.len()).find(|&row| chunk.array.is_valid(row)) {
            self.note_other(Cause::NotANumber, row, chunk.get(row));
            self.others = chunk.len() - chunk.array.null_count();
            self.dates = self.others;
        }
    }

    fn note_fields(&mut self, fields: &StringViewArray, style: Style) {
        for (row, field) in fields.iter().enumerate() {
            match field {
                // The first word has shown all that words can show, so later ones are only counted.
                Some(field) if self.others > 0 && is_plainly_words(field) => self.others += 1,
                Some(field) => self.note(row, Cell::Spelled(field, style)),
                None => {}
            }
        }
    }

    fn note(&mut self, row: usize, cell: Cell) {
        let parsed = if let Cell::Spelled(text, style) = cell { Some(Parsed::of(text, style)) } else { None };
        let (mut unit, resolved) =
            (None, cell.resolved_as(parsed.map(|parsed| parsed.spelling).or_else(|| cell.spelling())));
        match resolved {
            Cell::Null => return,
            Cell::Spelled(..)
                if let Some(Parsed { spelling: Spelling::Unsettled, numeral: Some((numeral, fit)) }) = parsed =>
            {
                self.unsettled.get_or_insert_with(|| problem(Cause::Notation(numeral.objection(fit)), row, cell));
            }
            Cell::Float(_) if let Some(cents) = parsed.and_then(|parsed| parsed.cents()) => {
                self.seen |= Seen::AMOUNT;
                self.note_magnitude(&cents.unsigned_abs().into(), AMOUNT_PLACES as u32);
            }
            Cell::Bool(_) if matches!(cell, Cell::Spelled(..)) => {
                self.spelled_bools += 1;
                return self.note_other(Cause::NotANumber, row, cell);
            }
            Cell::Date(date) => {
                self.dates += 1;
                self.seen |= Seen::FAR_DATE.only_if(date.ticks(Tick::Nanosecond).is_none());
                self.note_date_kind(date.kind);
                return self.note_other(Cause::NotANumber, row, cell);
            }
            Cell::Text(_) | Cell::Spelled(..) | Cell::Binary(_) | Cell::Complex(..) | Cell::Foreign(_) => {
                let is_first = self.not_a_number.is_none();
                let too_long = is_first && cell.spelling() == Some(Spelling::Unrepresentable);
                return self.note_other(if too_long { Cause::Inexact } else { Cause::NotANumber }, row, cell);
            }
            Cell::Bool(_) => self.seen |= Seen::BOOL,
            Cell::Float(_) => self.seen |= Seen::FLOAT,
            Cell::Int(value) => self.note_int(value.into(), row, cell),
            Cell::Large(value) => self.note_int(value.into(), row, cell),
            Cell::Decimal(digits, scale) => {
                self.seen |= Seen::DECIMAL;
                self.note_magnitude(big(digits).magnitude(), scale);
            }
            Cell::Measure(_, measured_in) => {
                self.seen |= Seen::INT;
                unit = Some(measured_in);
            }
        }
        self.numbers += 1;
        self.note_unit(unit, row, cell);
        self.symbols.note(parsed.and_then(|parsed| parsed.symbol()), resolved.is_zero());
        let (Cell::Text(text) | Cell::Spelled(text, _)) = cell else { return self.seen |= Seen::PLAIN_NUMBER };
        let (is_field, is_code) = (matches!(cell, Cell::Spelled(..)), has_leading_zero(text.trim().as_bytes()));
        self.numbers_in_text += usize::from(!is_field);
        self.seen |= Seen::PLAIN_NUMBER.only_if(text.bytes().any(|byte| byte.is_ascii_digit()));
        self.seen |= Seen::LEADING_ZERO.only_if(is_code);
        self.seen |= Seen::KEPT_TEXT.only_if(is_code && is_field);
    }

    fn note_other(&mut self, cause: Cause, row: usize, cell: Cell) {
        self.others += 1;
        self.seen |= Seen::NOT_A_RECORD.only_if(!matches!(cell, Cell::Foreign(value) if value.record().is_some()));
        self.seen |= Seen::BINARY.only_if(matches!(cell, Cell::Binary(_)));
        self.not_a_number.get_or_insert_with(|| problem(cause, row, cell));
    }

    fn note_int(&mut self, value: i128, row: usize, cell: Cell) {
        self.seen |= Seen::INT;
        self.seen |= Seen::NEGATIVE_INT.only_if(value < 0);
        self.seen |= Seen::LARGE_INT.only_if(value > i64::MAX.into());
        if self.scale > 0 || u128::try_from(&self.largest).is_ok_and(|largest| largest < value.unsigned_abs()) {
            self.note_magnitude(&value.unsigned_abs().into(), 0);
        }
        if exact_float(value).is_none() {
            self.not_a_float64.get_or_insert_with(|| problem(Cause::Inexact, row, cell));
        }
    }

    fn note_unit(&mut self, unit: Option<Unit>, row: usize, cell: Cell) {
        let (above, _) = self.unit.get_or_insert_with(|| (unit, problem(Cause::Units(unit, unit), row, cell)));
        if *above != unit {
            self.other_unit.get_or_insert_with(|| problem(Cause::Units(*above, unit), row, cell));
        }
    }
}
