//! Decides a column's type from what all its cells have shown.

use super::Inference;
use super::seen::Seen;
use crate::columnar::column_type::{Cause, ColumnType, Decimals, NumberType, Problem, Shown, SpelledDates, Width};
use crate::columnar::spelling::CENTS_LIMIT;
use crate::shape::{DType, DateType, Tick, Unit};
use arrow_array::types::{Decimal128Type, DecimalType};

impl Inference {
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
            spelled_dates: SpelledDates::None,
        };
        let plain = |dtype, unit| Ok(NumberType { dtype, unit, decimals: None });
        if let Some(kind) = self.date_kind.filter(|_| self.numbers == 0 && self.dates == self.others) {
            let tick = if seen(Seen::FAR_DATE) { Tick::Microsecond } else { Tick::Nanosecond };
            return of_type(plain(DType::Int64, Some(Unit::Date(DateType { tick, kind }))), true, Shown::AsTheyCame);
        }
        if self.numbers == 0 && self.spelled_bools > 0 && self.spelled_bools == self.others {
            return of_type(plain(DType::Bool, None), true, Shown::Numbers);
        }
        let is_text = seen(Seen::DECLARED_NON_NUMERIC);
        if let Some(problem) = self.not_a_number.clone() {
            let is_non_numeric = is_text || !seen(Seen::PLAIN_NUMBER) || self.numbers < self.others;
            let text =
                of_type(Err(problem), is_non_numeric, if is_non_numeric { Shown::Text } else { Shown::AsTheyCame });
            return ColumnType { spelled_dates: self.spelled_dates.verdict(), ..text };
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

    /// Returns the type of a column that has nothing but numbers and missing cells.
    fn number_type(&self) -> Result<NumberType, Problem> {
        let seen = |what: Seen| self.seen.has(what);
        if let Some(problem) = self.other_unit.as_ref().or(self.unsettled.as_ref()) {
            return Err(problem.clone());
        }
        if let Some(clash) = self.symbols.clash() {
            return Err(Problem { cause: Cause::Symbols(clash), row: 0, cell: String::new() });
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
