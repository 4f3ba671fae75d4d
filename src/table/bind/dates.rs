//! The rules for dates, which are ints of ticks. Two sides meet in the coarser tick, which reaches further.

use super::binder::Binder;
use super::term::Term;
use crate::columnar::{Cell, NumberType, parse_date};
use crate::elementwise::{Operator, Period};
use crate::error::{Error, Result};
use crate::shape::{DType, SECONDS_IN_A_DAY, Tick, Unit};
use crate::table::operation::{Binary, Function};
use crate::table::program::{Op, TextOp, Typed};

#[derive(Clone, Copy)]
pub struct Dates {
    pub ticks: Typed,
    pub tick: Tick,
}

impl Binder {
    /// A text file has no other way to hold dates than as text. They count microseconds, which reach every year that can be written.
    pub fn dates(&mut self, term: &Term) -> Result<Dates> {
        let tick = Tick::Microsecond;
        let in_microseconds = NumberType::measuring(Unit::Date(tick));
        let ticks = match term.unit() {
            Some(Unit::Date(tick)) => return Ok(Dates { ticks: self.numbers(term)?, tick }),
            _ if term.is_untyped() => self.numbers(term).map(|blank| self.convert(blank, in_microseconds))?,
            _ if term.single().is_some() && term.spells_missing() => self.constant(Cell::Null, in_microseconds),
            _ if let Some(cell @ Cell::Text(text)) = term.single() => self.constant(
                Cell::Date(parse_date(text).ok_or_else(|| crate::columnar::not_a_date(cell))?),
                in_microseconds,
            ),
            _ if term.has_text() => self.emit_text(TextOp::ParseDates, &[term], in_microseconds),
            _ => return Err(Error::Type(message!("expected dates, not {}", term.describe()))),
        };
        Ok(Dates { ticks, tick })
    }

    /// An int operation on ticks or nanoseconds.
    fn exactly(&mut self, op: Op, inputs: &[Typed], unit: Unit) -> Typed {
        let result = self.emit_checked(op, inputs, NumberType::measuring(unit));
        self.last_step().is_about_dates = true;
        result
    }

    /// Ticks times or over a factor, which is often 1.
    pub fn rescaled(&mut self, ticks: Typed, operator: Operator, factor: i64, unit: Unit) -> Typed {
        let number_type = NumberType::measuring(unit);
        if factor == 1 {
            return Typed { number_type, ..ticks };
        }
        let (op, inputs) = (Op::Binary(operator.into()), &[ticks, self.constant(Cell::Int(factor), DType::Int64)]);
        if operator == Operator::Multiply { self.exactly(op, inputs, unit) } else { self.emit(op, inputs, number_type) }
    }

    fn in_ticks(&mut self, dates: Dates, tick: Tick) -> Typed {
        let factor = tick.nanoseconds() / dates.tick.nanoseconds();
        self.rescaled(dates.ticks, Operator::FloorDivide, factor, Unit::Date(tick))
    }

    /// The multiple of some nanoseconds since 1970 began, at or below each date.
    pub fn multiple_of_dates(&mut self, term: &Term, step: i64) -> Result<Typed> {
        let Dates { ticks, tick } = self.dates(term)?;
        if step % tick.nanoseconds() != 0 {
            return Err(Error::Value(
                "these dates count microseconds, so a step must be a whole number of those".into(),
            ));
        }
        Ok(self.exactly(Op::Function(Function::Multiple(step / tick.nanoseconds(), None)), &[ticks], Unit::Date(tick)))
    }

    pub fn start_of(&mut self, term: &Term, period: Period) -> Result<Typed> {
        let Dates { ticks, tick } = self.dates(term)?;
        let in_a_day = SECONDS_IN_A_DAY * (Tick::Second.nanoseconds() / tick.nanoseconds());
        let days = self.rescaled(ticks, Operator::FloorDivide, in_a_day, Unit::Duration);
        let first_days = self.emit(Op::FirstDay(period), &[days], days.number_type);
        Ok(self.rescaled(first_days, Operator::Multiply, in_a_day, Unit::Date(tick)))
    }

    fn moved(&mut self, dates: &Term, operator: Operator, by: &Term) -> Result<Typed> {
        let (Dates { ticks, tick }, nanoseconds) = (self.dates(dates)?, self.numbers(by)?);
        let nanoseconds = self.convert(nanoseconds, NumberType::measuring(Unit::Duration));
        let by = self.rescaled(nanoseconds, Operator::FloorDivide, tick.nanoseconds(), Unit::Duration);
        Ok(self.exactly(Op::Binary(operator.into()), &[ticks, by], Unit::Date(tick)))
    }

    pub fn of_dates(&mut self, left: &Term, operation: Binary, right: &Term) -> Result<Term> {
        use Operator::{Add, Subtract};
        // A date that is written out keeps its nanoseconds.
        let written = right.single().and_then(|cell| if let Cell::Text(text) = cell { parse_date(text) } else { None });
        let right = &written.map_or_else(|| right.clone(), |date| self.plain(Cell::Date(date)));
        let is_duration = |term: &Term| term.unit() == Some(Unit::Duration);
        let result = match operation {
            Binary::Operator(operator @ (Add | Subtract)) if is_duration(right) => self.moved(left, operator, right)?,
            Binary::Operator(Add) if right.is_untyped() => self.moved(left, Add, right)?,
            Binary::Operator(Add) if is_duration(left) => self.moved(right, Add, left)?,
            _ if operation.compares() || operation.chooses() || operation == Subtract.into() => {
                let (a, b) = (self.dates(left)?, self.dates(right)?);
                let tick = a.tick.min(b.tick);
                let sides = [self.in_ticks(a, tick), self.in_ticks(b, tick)];
                if operation == Subtract.into() {
                    let ticks = self.exactly(Op::Binary(operation), &sides, Unit::Duration);
                    self.rescaled(ticks, Operator::Multiply, tick.nanoseconds(), Unit::Duration)
                } else {
                    self.apply(sides, operation, operation.chooses().then_some(Unit::Date(tick)))?
                }
            }
            _ => {
                return Err(Error::Type(
                    "dates can be compared, subtracted from each other, and moved by a duration".into(),
                ));
            }
        };
        Ok(result.into())
    }
}
