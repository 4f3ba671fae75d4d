//! Type inference. What the rows of each morsel show merges, so all the rows decide a column's type, in any cutting.

use super::cell::{Cell, big, exact_float, nanoseconds};
use super::chunk::{Chunk, Meaning};
use super::column_type::{Cause, ColumnType, Decimals, NumberType, Problem, Shown, Width};
use super::notation::{AMOUNT_PLACES, Style};
use super::sequence::Cells;
use super::spelling::{CENTS_LIMIT, Parsed, Spelling, has_leading_zero};
use super::symbol::Symbols;
use crate::exact::EXACT_INTS;
use crate::shape::{DType, Span, Tick, Unit};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Decimal128Type, DecimalType, Float64Type, Int64Type};
use arrow_array::{Array, ArrowPrimitiveType, PrimitiveArray};
use fearless_simd::{Level, dispatch};
use num_bigint::BigUint;
use std::ops::BitOrAssign;

/// A set of the things that a column has been seen to hold.
#[derive(Clone, Copy, Debug, Default)]
struct Seen(u16);

impl Seen {
    const BOOL: Self = Self(1);
    const INT: Self = Self(1 << 1);
    const NEGATIVE_INT: Self = Self(1 << 2);
    const LARGE_INT: Self = Self(1 << 3);
    const FLOAT: Self = Self(1 << 4);
    const DECIMAL: Self = Self(1 << 5);
    /// A number that could not be an ordinary word, as the name Nan could.
    const PLAIN_NUMBER: Self = Self(1 << 6);
    const DATE: Self = Self(1 << 7);
    /// A date that nanoseconds do not reach.
    const FAR_DATE: Self = Self(1 << 8);
    /// A schema's text, or another of its types that is not a number.
    const DECLARED_LABEL: Self = Self(1 << 9);
    /// A number that downloads as the text that it came as.
    const KEPT_TEXT: Self = Self(1 << 10);
    const LEADING_ZERO: Self = Self(1 << 11);
    const BINARY: Self = Self(1 << 12);
    const OWN_ORDER: Self = Self(1 << 13);
    /// A CSV's number with cents.
    const AMOUNT: Self = Self(1 << 14);
    /// A cell that is neither missing, a number, nor a record.
    const NOT_A_RECORD: Self = Self(1 << 15);

    fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn only_if(self, condition: bool) -> Self {
        if condition { self } else { Self::default() }
    }
}

impl BitOrAssign for Seen {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

#[derive(Clone, Debug, Default)]
pub struct Inference {
    rows: usize,
    seen: Seen,
    /// The cells that are numbers or spell them, and those of them that came as text.
    numbers: usize,
    numbers_in_text: usize,
    /// The other cells that are not missing, and those of them that are dates, or a CSV's bools.
    others: usize,
    dates: usize,
    truths: usize,
    /// The first of each.
    not_a_number: Option<Problem>,
    not_a_float64: Option<Problem>,
    unsettled: Option<Problem>,
    symbols: Symbols,
    /// The first number, as if it were of a wrong unit, and the first that does differ from it.
    unit: Option<(Option<Unit>, Problem)>,
    other_unit: Option<Problem>,
    /// The largest magnitude of a decimal or an int, times `10^scale`.
    largest: BigUint,
    scale: u32,
    /// The bytes of the widest float that has come. Any other cell counts as a `float64`.
    float_bytes: usize,
}

fn problem(cause: Cause, row: usize, cell: Cell) -> Problem {
    Problem { cause, row, cell: cell.to_string() }
}

/// The least and the greatest of the values and 0.
fn bounds<T: ArrowPrimitiveType<Native: Ord>>(array: &PrimitiveArray<T>) -> (T::Native, T::Native) {
    let widen = |(least, greatest): (T::Native, T::Native), value: T::Native| (least.min(value), greatest.max(value));
    match array.null_count() {
        0 => dispatch!(Level::new(), _ => array.values().iter().copied().fold(Default::default(), widen)),
        _ => array.iter().flatten().fold(Default::default(), widen),
    }
}

/// The [`bounds`] of the digits of decimals, if they have at most 128 bits.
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
                inference
                    .symbols
                    .note(None, array.as_primitive::<Float64Type>().iter().flatten().all(|float| float == 0.0));
            }
            Meaning::Ints(Some(Unit::Date(tick))) => inference.note_dates(chunk, tick),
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
                inference.seen |= Seen::DECLARED_LABEL;
                if let Some(row) = (0..chunk.len()).find(|&row| array.is_valid(row)) {
                    inference.others = 1;
                    inference.not_a_number = Some(problem(Cause::NotANumber, row, chunk.get(row)));
                }
            }
            Meaning::Names | Meaning::Binary | Meaning::Complex | Meaning::Lists(_) | Meaning::Unreadable(_) => {
                inference.seen |= Seen::DECLARED_LABEL;
                inference.seen |= Seen::BINARY.only_if(matches!(chunk.meaning, Meaning::Binary));
                if let Some((row, cell)) = chunk.iter().enumerate().find(|(_, cell)| !matches!(cell, Cell::Null)) {
                    inference.note_other(Cause::NotANumber, row, cell);
                }
            }
            Meaning::Text | Meaning::Spelled(Style::TEXT) => {
                inference.seen |= Seen::DECLARED_LABEL;
                // One word settles it.
                for (row, cell) in chunk.iter().enumerate() {
                    inference.note(row, cell);
                    if inference.others > 0 {
                        break;
                    }
                }
            }
            Meaning::Unsigned | Meaning::Decimals(_) | Meaning::Spelled(_) | Meaning::Mixed(_) => {
                inference.seen |= Seen::INT.only_if(matches!(chunk.meaning, Meaning::Unsigned));
                chunk.iter().enumerate().for_each(|(row, cell)| inference.note(row, cell));
                inference.seen |= Seen::KEPT_TEXT.only_if(chunk.keeps_text() && inference.numbers_in_text > 0);
            }
        }
        match &chunk.spellings {
            // A filter may have left the rows of only one.
            Some(spellings) if chunk.symbols.clash().is_some() => inference.symbols = Self::of(spellings).symbols,
            _ if chunk.symbols.first.is_some() => inference.symbols = chunk.symbols,
            _ => {}
        }
        inference
    }

    /// What so many copies of its rows would show.
    pub fn repeated(mut self, times: usize) -> Self {
        let counts = [&mut self.rows, &mut self.numbers, &mut self.numbers_in_text, &mut self.others];
        counts.into_iter().chain([&mut self.dates, &mut self.truths]).for_each(|count| *count *= times);
        self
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
        self.seen |= Seen::DATE;
        let (least, greatest) = bounds(chunk.array.as_primitive::<Int64Type>());
        let is_far = |ticks: i64| ticks.checked_mul(tick.nanoseconds()).is_none();
        self.seen |= Seen::FAR_DATE.only_if(is_far(least) || is_far(greatest));
        if let Some(row) = (0..chunk.len()).find(|&row| chunk.array.is_valid(row)) {
            self.note_other(Cause::NotANumber, row, chunk.get(row));
            self.others = chunk.len() - chunk.array.null_count();
            self.dates = self.others;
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
                self.truths += 1;
                return self.note_other(Cause::NotANumber, row, cell);
            }
            Cell::Date(date) => {
                self.dates += 1;
                self.seen |= Seen::DATE;
                self.seen |= Seen::FAR_DATE.only_if(Tick::Nanosecond.count(nanoseconds(date)).is_none());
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

    fn note_magnitude(&mut self, magnitude: &BigUint, scale: u32) {
        if scale == self.scale {
            return if *magnitude > self.largest {
                self.largest.clone_from(magnitude)
            };
        }
        let common = self.scale.max(scale);
        let rescaled = |magnitude: &BigUint, scale: u32| magnitude * BigUint::from(10u8).pow(common - scale);
        (self.largest, self.scale) = (rescaled(&self.largest, self.scale).max(rescaled(magnitude, scale)), common);
    }

    fn note_unit(&mut self, unit: Option<Unit>, row: usize, cell: Cell) {
        let (above, _) = self.unit.get_or_insert_with(|| (unit, problem(Cause::Units(unit, unit), row, cell)));
        if *above != unit {
            self.other_unit.get_or_insert_with(|| problem(Cause::Units(*above, unit), row, cell));
        }
    }

    /// Adds that of the rows from `first_row` on. Any between are missing.
    pub fn merge_at(&mut self, first_row: usize, later: &Self) {
        self.rows = self.rows.max(first_row);
        self.merge(later);
    }

    /// Adds that of the rows that follow.
    pub fn merge(&mut self, later: &Self) {
        let rows_above = self.rows;
        // The type of cells that are all missing counts only if nothing else has one.
        if later.is_blank() && (!self.is_blank() || self.seen.0 != 0) {
            self.rows += later.rows;
            return;
        }
        if self.is_blank() {
            *self = Self { rows: rows_above, ..Self::default() };
        }
        self.float_bytes = self.float_bytes.max(later.float_bytes);
        let moved = |problem: &Problem| Problem { row: rows_above + problem.row, ..problem.clone() };
        match (&self.unit, &later.unit) {
            (None, Some((unit, first))) => self.unit = Some((*unit, moved(first))),
            (Some((above, _)), Some((here, first))) if above != here => {
                self.other_unit.get_or_insert_with(|| Problem { cause: Cause::Units(*above, *here), ..moved(first) });
            }
            _ => {}
        }
        for (first, first_later) in [
            (&mut self.not_a_number, &later.not_a_number),
            (&mut self.not_a_float64, &later.not_a_float64),
            (&mut self.other_unit, &later.other_unit),
            (&mut self.unsettled, &later.unsettled),
        ] {
            *first = first.take().or_else(|| first_later.as_ref().map(moved));
        }
        self.note_magnitude(&later.largest, later.scale);
        self.seen |= later.seen;
        self.symbols.merge(later.symbols);
        self.rows += later.rows;
        self.numbers += later.numbers;
        self.numbers_in_text += later.numbers_in_text;
        self.others += later.others;
        self.dates += later.dates;
        self.truths += later.truths;
    }

    fn is_blank(&self) -> bool {
        self.numbers + self.others == 0
    }

    /// Whether any cell is missing. It is right if the type has numbers.
    pub fn has_missing(&self) -> bool {
        self.numbers + self.others < self.rows
    }

    /// The first cell that is neither missing nor a number.
    pub fn not_a_number(&self) -> Option<&Problem> {
        self.not_a_number.as_ref()
    }

    /// Whether some cell is a number, or spells one.
    pub fn has_numbers(&self) -> bool {
        self.numbers > 0
    }

    /// The first int that `float64` does not hold.
    pub fn not_a_float64(&self) -> Option<&Problem> {
        self.not_a_float64.as_ref()
    }

    pub fn column_type(&self) -> ColumnType {
        let seen = |what: Seen| self.seen.has(what);
        let is_blank = self.is_blank();
        let of_type = |numbers, is_non_numeric, shown| ColumnType {
            numbers,
            is_non_numeric,
            is_blank,
            shown,
            saved_as_text: false,
            has_codes: false,
            is_binary: seen(Seen::BINARY),
            has_own_order: seen(Seen::OWN_ORDER),
            is_stated: false,
            narrow_floats: [DType::Float16, DType::Float32].into_iter().find(|dtype| dtype.bytes() == self.float_bytes),
            has_amounts: false,
            symbol: None,
            has_records: self.numbers == 0 && self.others > 0 && !seen(Seen::NOT_A_RECORD),
        };
        let plain = |dtype, unit| Ok(NumberType { dtype, unit, decimals: None });
        if self.numbers == 0 && seen(Seen::DATE) && self.dates == self.others {
            let tick = if seen(Seen::FAR_DATE) { Tick::Microsecond } else { Tick::Nanosecond };
            return of_type(plain(DType::Int64, Some(Unit::Date(tick))), true, Shown::AsTheyCame);
        }
        if self.numbers == 0 && self.truths > 0 && self.truths == self.others {
            return of_type(plain(DType::Bool, None), true, Shown::Numbers);
        }
        let is_text = seen(Seen::DECLARED_LABEL);
        if let Some(problem) = self.not_a_number.clone() {
            let is_non_numeric = is_text || !seen(Seen::PLAIN_NUMBER) || self.numbers < self.others;
            return of_type(Err(problem), is_non_numeric, if is_non_numeric { Shown::Text } else { Shown::AsTheyCame });
        }
        let numbers = self.number_type();
        let has_long_ints = numbers.as_ref().is_ok_and(|numbers| {
            numbers.dtype == DType::Uint64 || numbers.dtype == DType::Float64 && numbers.scale() == Some(0)
        });
        let shown = match numbers {
            _ if is_text => Shown::Text,
            Err(_) => Shown::AsTheyCame,
            Ok(_) if seen(Seen::KEPT_TEXT) || has_long_ints => Shown::NumbersOrText,
            Ok(_) => Shown::Numbers,
        };
        let all_text = self.numbers > 0 && self.numbers_in_text == self.numbers;
        ColumnType {
            saved_as_text: is_text || all_text || seen(Seen::LEADING_ZERO),
            has_codes: !is_text && seen(Seen::LEADING_ZERO),
            has_amounts: seen(Seen::AMOUNT) && numbers.as_ref().is_ok_and(|numbers| numbers.decimals.is_some()),
            symbol: self.symbols.first,
            ..of_type(numbers, is_text, shown)
        }
    }

    /// The type of a column of nothing but numbers and missing cells.
    fn number_type(&self) -> Result<NumberType, Problem> {
        let seen = |what: Seen| self.seen.has(what);
        if let Some(problem) = self.other_unit.as_ref().or(self.unsettled.as_ref()) {
            return Err(problem.clone());
        }
        if let Some(clash) = self.symbols.clash() {
            return Err(problem(Cause::Symbols(clash), 0, Cell::Null));
        }
        let has_amounts = seen(Seen::AMOUNT) && self.largest < CENTS_LIMIT.into();
        if (seen(Seen::DECIMAL) || has_amounts) && !seen(Seen::FLOAT) {
            let width = match &self.largest {
                largest if largest.bits() < i64::BITS.into() => Width::Int64,
                largest if *largest < 10u128.pow(Decimal128Type::MAX_PRECISION.into()).into() => Width::Int128,
                _ => Width::Int256,
            };
            return Ok(Decimals { scale: self.scale, width }.into());
        }
        let no_int_type_holds_all = seen(Seen::LARGE_INT) && seen(Seen::NEGATIVE_INT);
        let dtype = if seen(Seen::FLOAT) || seen(Seen::AMOUNT) || no_int_type_holds_all {
            DType::Float64
        } else if seen(Seen::LARGE_INT) {
            DType::Uint64
        } else if seen(Seen::INT) {
            DType::Int64
        } else if seen(Seen::BOOL) {
            DType::Bool
        } else {
            // There is no number to go by.
            DType::Float64
        };
        match &self.not_a_float64 {
            Some(problem) if dtype == DType::Float64 => Err(problem.clone()),
            _ => Ok(NumberType { dtype, unit: self.unit.as_ref().and_then(|(unit, _)| *unit), decimals: None }),
        }
    }
}
