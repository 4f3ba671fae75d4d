//! Operations on dates, which are ints of ticks. Two sides meet in the coarser tick, which reaches further.

use super::operation::Binary;
use super::term::Term;
use super::{numbers, text};
use crate::elementwise::{self, Operator, Period};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::host::Values;
use crate::shape::{DType, SECONDS_IN_A_DAY, Tick, Unit};
use crate::table::cells::{Cell, Mark, Meaning, Spelling, nanoseconds, parse_date};
use crate::table::quantity::Quantity;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use fearless_simd::{Level, dispatch};
use std::cmp::Ordering;

#[derive(Clone)]
pub struct Dates {
    pub ticks: Array,
    pub tick: Tick,
}

/// A text file has no other way to hold dates. They count microseconds, which reach every year that can be written.
fn parsed(gpu: &Gpu, term: &Term) -> Result<Dates> {
    let len = term.shape.iter().product();
    let mut values = Values::zeroed(DType::Int64, len);
    for (row, text) in text::texts(term, len)?.enumerate() {
        let Some(text) = text?.filter(|text| Spelling::of(text, Mark::Point) != Spelling::Missing) else {
            values.missing[row] = true;
            continue;
        };
        let ticks = parse_date(&text).and_then(|date| Tick::Microsecond.count(nanoseconds(date))).ok_or_else(|| {
            term.column
                .blame(Error::Type(format!("{} is not a number, or a date such as 2025-01-31", Cell::Text(&text))))
        })?;
        values.set(row, &ticks.to_le_bytes(), false);
    }
    Ok(Dates { ticks: Array::lazy(gpu, values.stored(&term.shape)), tick: Tick::Microsecond })
}

/// An int operation on ticks or nanoseconds.
fn exactly(gpu: &Gpu, a: &Array, operator: Operator, b: &Array) -> Result<Array> {
    elementwise::apply(gpu, a, operator, b).map_err(beyond_range)
}

fn beyond_range(error: Error) -> Error {
    let Error::Overflow { .. } = error else { return error };
    Error::Value("a duration would be beyond 292 years, or a date beyond the years that its column reaches".into())
}

/// `a` times or over a factor, which is often 1.
fn rescaled(gpu: &Gpu, a: &Array, operator: Operator, factor: i64) -> Result<Array> {
    if factor == 1 { Ok(a.clone()) } else { exactly(gpu, a, operator, &Array::scalar(gpu, factor)) }
}

impl Dates {
    pub fn of(gpu: &Gpu, term: &Term) -> Result<Self> {
        match (term.unit(), &term.column.numbers) {
            (Some(Unit::Date(tick)), Some(numbers)) => Ok(Self { ticks: numbers.array.clone(), tick }),
            _ if term.has_text() || term.is_untyped() => parsed(gpu, term),
            _ => Err(Error::Type(format!("expected dates, not {}", term.describe()))),
        }
    }

    fn in_ticks(&self, gpu: &Gpu, tick: Tick) -> Result<Quantity> {
        let array = rescaled(gpu, &self.ticks, Operator::FloorDivide, tick.nanoseconds() / self.tick.nanoseconds())?;
        Ok(Quantity { array, unit: Some(Unit::Date(tick)) })
    }

    fn with(&self, ticks: Array) -> Term {
        Quantity { array: ticks, unit: Some(Unit::Date(self.tick)) }.into()
    }

    /// The multiple of some nanoseconds since 1970 began, at or below each.
    pub fn multiple_below(&self, gpu: &Gpu, step: i64) -> Result<Term> {
        if step % self.tick.nanoseconds() != 0 {
            return Err(Error::Value(
                "these dates count microseconds, so a step must be a whole number of those".into(),
            ));
        }
        Ok(self
            .with(elementwise::multiple_below(gpu, &self.ticks, step / self.tick.nanoseconds()).map_err(beyond_range)?))
    }

    pub fn start_of(&self, gpu: &Gpu, period: Period) -> Result<Term> {
        let in_a_day = SECONDS_IN_A_DAY * (Tick::Second.nanoseconds() / self.tick.nanoseconds());
        let days = rescaled(gpu, &self.ticks, Operator::FloorDivide, in_a_day)?;
        Ok(self.with(rescaled(gpu, &elementwise::first_day(gpu, &days, period)?, Operator::Multiply, in_a_day)?))
    }
}

/// Whether an operation is on dates: one side has them, or text is in the place of one.
pub fn are_dates(left: &Term, operation: Binary, right: &Term) -> bool {
    let is_words = |term: &Term| term.dtype().is_none() && term.column.kind.is_label;
    let moves_text = match operation {
        Binary::Operator(Operator::Add | Operator::Subtract) if right.unit() == Some(Unit::Duration) => is_words(left),
        Binary::Operator(Operator::Subtract) => {
            [left, right].iter().any(|side| is_words(side))
                && [left, right].iter().all(|side| is_words(side) || side.is_untyped())
        }
        _ => false,
    };
    moves_text || left.column.holds_dates() || right.column.holds_dates()
}

/// Compares a file's dates with one, where they lie. That takes less than sending them to a device.
fn compare_on_host(gpu: &Gpu, dates: &Term, operation: Binary, single: &Term) -> Option<Term> {
    let (Some(Unit::Date(tick)), Some(Unit::Date(other_tick)), Some(Cell::Date(date))) =
        (dates.unit(), single.unit(), single.single())
    else {
        return None;
    };
    let (tick, mut answers) = (tick.min(other_tick), Values::zeroed(DType::Bool, 0));
    let count = tick.count(nanoseconds(date))?;
    for chunk in dates.column.cells.as_ref()?.chunks() {
        let Meaning::Ints(Some(Unit::Date(own))) = chunk.meaning else { return None };
        let factor = Some(own.nanoseconds() / tick.nanoseconds()).filter(|&factor| factor > 0)?;
        // A date between two of the chunk's ticks lies above the earlier one.
        let (floor, at_floor) =
            (count.div_euclid(factor), if count % factor == 0 { Ordering::Equal } else { Ordering::Less });
        let [below, at, above] = [Ordering::Less, at_floor, Ordering::Greater].map(|order| operation.holds_for(order));
        let answer = |&ticks: &i64| u8::from((ticks < floor) & below | (ticks == floor) & at | (ticks > floor) & above);
        let (ticks, mut bytes) = (chunk.array.as_primitive::<Int64Type>().values(), vec![0; chunk.len()]);
        dispatch!(Level::new(), _ => bytes.iter_mut().zip(ticks).for_each(|(byte, ticks)| *byte = answer(ticks)));
        let missing =
            chunk.array.nulls().map_or_else(Vec::new, |nulls| nulls.iter().map(|is_there| !is_there).collect());
        answers.append(&Values { dtype: DType::Bool, bytes, missing });
    }
    Some(Term::of_values(gpu, answers, &dates.shape))
}

fn moved(gpu: &Gpu, dates: &Term, operator: Operator, by: &Term) -> Result<Term> {
    let dates = Dates::of(gpu, dates)?;
    let ticks =
        rescaled(gpu, &by.numbers()?.cast(gpu, DType::Int64)?.array, Operator::FloorDivide, dates.tick.nanoseconds())?;
    Ok(dates.with(exactly(gpu, &dates.ticks, operator, &ticks)?))
}

pub fn apply(gpu: &Gpu, left: &Term, operation: Binary, right: &Term) -> Result<Term> {
    use Operator::{Add, Subtract};
    let written = right.single().and_then(|cell| if let Cell::Text(text) = cell { parse_date(text) } else { None });
    let right = &written.map_or_else(|| right.clone(), |date| Term::plain(gpu, Cell::Date(date)));
    let is_duration = |term: &Term| term.unit() == Some(Unit::Duration);
    match operation {
        Binary::Operator(operator @ (Add | Subtract)) if is_duration(right) => {
            return moved(gpu, left, operator, right);
        }
        Binary::Operator(Add) if right.is_untyped() => return moved(gpu, left, Add, right),
        Binary::Operator(Add) if is_duration(left) => return moved(gpu, right, Add, left),
        _ if operation.compares()
            && let Some(answers) = compare_on_host(gpu, left, operation, right) =>
        {
            return Ok(answers);
        }
        _ if operation.compares() || operation.chooses() || operation == Subtract.into() => {}
        _ => {
            return Err(Error::Type(
                "dates can be compared, subtracted from each other, and moved by a duration".into(),
            ));
        }
    }
    let (a, b) = (Dates::of(gpu, left)?, Dates::of(gpu, right)?);
    let tick = a.tick.min(b.tick);
    let (a, b) = (a.in_ticks(gpu, tick)?, b.in_ticks(gpu, tick)?);
    if operation != Subtract.into() {
        return numbers::apply(gpu, &a, operation, &b, false);
    }
    let array = rescaled(gpu, &exactly(gpu, &a.array, Subtract, &b.array)?, Operator::Multiply, tick.nanoseconds())?;
    Ok(Quantity { array, unit: Some(Unit::Duration) }.into())
}
