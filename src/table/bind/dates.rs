//! The rules for dates. Two sides are converted to the coarser tick, which reaches further, and a side without a zone
//! is read on the wall clock of the other.

use super::binder::Binder;
use super::term::Term;
use crate::columnar::{Cell, DateFormat, DayMonthOrder, NumberType, SharedClocks, SpelledDates, read_date};
use crate::elementwise::Operator;
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use crate::shape::{DType, DateKind, DateType, Tick, Unit, Zone};
use crate::table::interval::Interval;
use crate::table::members::Members;
use crate::table::operation::{Binary, DateFunction};
use crate::table::program::{DateOp, DateReading, Op, TextOp, Typed};
use std::sync::Arc;

/// The type of dates in text whose cells are each read by themselves. Microseconds reach every year that can be
/// written.
const OF_ANY_TEXT: DateType = DateType { tick: Tick::Microsecond, kind: DateKind::Offsets };

#[derive(Clone, Copy)]
pub struct Dates {
    pub ticks: Typed,
    pub own: DateType,
    /// Whether the dates are one plain value. That takes the kind of a column that has no zone, or a named zone.
    is_plain: bool,
}

fn number_type(dates: DateType) -> NumberType {
    NumberType::measuring(Unit::Date(dates))
}

/// Rewords the error of a plain value that is no date, for which naming a column's format would not help.
fn without_format(error: Error) -> Error {
    Error::Type(Remedy::WriteDate.after(error.without_remedy().to_string()))
}

/// Returns the kind of date that both sides are converted to. If the operation chooses one of them, each cell keeps its
/// zone if it can.
fn common_kind(a: Dates, b: Dates, is_chosen: bool) -> DateKind {
    use DateKind::*;
    // If only one side is plain, the match below expects it to be the second.
    let (a, b) = if a.is_plain { (b, a) } else { (a, b) };
    match (a.own.kind, b.own.kind) {
        (own, other) if own == other => own,
        (own @ (Day | Wall | Zoned(Zone::Named(_))), _) if b.is_plain && !a.is_plain => own,
        (zoned @ Zoned(_), Day | Wall) | (Day | Wall, zoned @ Zoned(_)) => zoned,
        (zoned @ Zoned(_), _) | (_, zoned @ Zoned(_)) if !is_chosen => zoned,
        (own, other) => own.merged(other),
    }
}

impl Binder {
    /// Reads a term as dates. Text is parsed, since a text file has no other way to hold dates.
    pub fn dates(&mut self, term: &Term) -> Result<Dates> {
        let term = match term.single() {
            Some(text @ Cell::Text(_)) if !term.spells_missing() => {
                &self.plain(Cell::Date(read_date(text, DayMonthOrder::Unsettled).map_err(without_format)?))
            }
            _ => term,
        };
        let own = term.column_type.date_type().unwrap_or(OF_ANY_TEXT);
        let ticks = match term.column_type.spelled_dates {
            _ if term.column_type.holds_dates() => self.numbers(term)?,
            _ if term.is_untyped() || term.spells_missing() => return Ok(self.no_dates(term, own)),
            SpelledDates::All(_, order) => {
                // Every cell is known to be a date, so leaving some unread hides no error.
                let could_fail = self.may_fail || matches!(order, DayMonthOrder::Unsettled | DayMonthOrder::Both);
                let ticks = self.parsed(term, DateReading::Spelled(order), own);
                self.may_fail = could_fail;
                ticks
            }
            _ if term.has_text() => self.parsed(term, DateReading::Spelled(DayMonthOrder::Unsettled), own),
            _ if term.dtype() == Some(DType::Int64) && term.unit().is_none() && !term.adapts() => {
                return Err(Error::Type(
                    Remedy::NameDateFormat.after(format!("expected dates, not {}", term.describe())),
                ));
            }
            _ => return Err(Error::Type(message!("expected dates, not {}", term.describe()))),
        };
        Ok(Dates { ticks, own, is_plain: term.adapts() && term.single().is_some() })
    }

    /// Reads a column as dates that will be compared with each other, as in a minimum.
    pub fn dates_to_order(&mut self, term: &Term) -> Result<Typed> {
        let Dates { ticks, own, .. } = self.dates(term)?;
        if own.kind != DateKind::Offsets {
            return Ok(ticks);
        }
        let checked =
            self.emit_fallible(Op::Date(DateOp::InOneOrder(SharedClocks::default())), &[ticks], ticks.number_type);
        self.last_step().column = term.name.clone();
        Ok(checked)
    }

    /// Returns dates of the type `own` for a side whose cells are all missing.
    fn no_dates(&mut self, term: &Term, own: DateType) -> Dates {
        let blank = if term.spells_missing() { self.constant(Cell::Null, DType::Float64) } else { term.cells() };
        Dates { ticks: self.convert(blank, number_type(own)), own, is_plain: false }
    }

    fn parsed(&mut self, text: &Term, reading: DateReading, own: DateType) -> Typed {
        self.emit_text(TextOp::ParseDates(reading), &[text], number_type(own))
    }

    /// Converts dates to the type `own`, as they count [beside](crate::columnar::Date::beside) dates of that type.
    fn dates_as(&mut self, dates: Dates, own: DateType) -> Dates {
        Dates { ticks: self.convert(dates.ticks, number_type(own)), own, ..dates }
    }

    fn in_zone(&mut self, dates: Dates, zone: Zone) -> Dates {
        self.dates_as(dates, DateType { kind: DateKind::Zoned(zone), ..dates.own })
    }

    /// Emits an int operation on ticks or nanoseconds, whose overflow is reported in terms of dates.
    fn emit_on_ticks(&mut self, op: Op, inputs: &[Typed], unit: Unit) -> Typed {
        let result = self.emit_fallible(op, inputs, NumberType::measuring(unit));
        self.last_step().is_about_dates = true;
        result
    }

    /// Multiplies or divides ticks by a factor, which is often 1. The result is a duration.
    pub fn rescaled(&mut self, ticks: Typed, operator: Operator, factor: i64) -> Typed {
        let duration = NumberType::measuring(Unit::Duration);
        if factor == 1 {
            return self.convert(ticks, duration);
        }
        let (op, inputs) = (Op::Binary(operator.into()), &[ticks, self.constant(Cell::Int(factor), DType::Int64)]);
        if operator == Operator::Multiply {
            self.emit_on_ticks(op, inputs, Unit::Duration)
        } else {
            self.emit(op, inputs, duration)
        }
    }

    /// Emits the start of each date's bucket.
    pub fn floored_dates(&mut self, term: &Term, interval: Interval) -> Result<Typed> {
        let mut dates = self.dates(term)?;
        if let Some(zone) = interval.zone.filter(|_| !dates.own.kind.is_zoneless()) {
            dates = self.in_zone(dates, zone);
        }
        let (DateType { tick, kind }, period) = (dates.own, interval.period(dates.own.tick)?);
        let kind = if period.gives_days(tick) { DateKind::Day } else { kind };
        Ok(self.emit_on_ticks(Op::Date(DateOp::Floor(period)), &[dates.ticks], Unit::Date(DateType { tick, kind })))
    }

    pub fn function_of_dates(&mut self, term: &Term, function: &DateFunction) -> Result<Typed> {
        let dates = match function {
            DateFunction::Spelled => self.dates(term)?,
            // The shell shows a date without a zone at +00:00, and would move it from there.
            &DateFunction::InZone(zone) => {
                let dates = self.dates(term)?;
                let instants = self.in_zone(dates, Zone::Fixed(0));
                self.in_zone(instants, zone)
            }
            DateFunction::Read { format: Some(format), zone } if !term.column_type.holds_dates() => {
                self.written_as(term, format, *zone)
            }
            DateFunction::Read { zone, .. }
                if term.dtype() == Some(DType::Int64) && !term.has_text() && term.unit().is_none() =>
            {
                let own = DateType { tick: Tick::Nanosecond, kind: zone.map_or(DateKind::UTC, DateKind::Zoned) };
                let numbers = self.numbers(term)?;
                let nanoseconds = self.without_decimals(numbers);
                return Ok(self.convert(nanoseconds, number_type(own)));
            }
            DateFunction::Read { zone, .. } => match (self.dates(term)?, *zone) {
                (dates, Some(zone)) if !matches!(dates.own.kind, DateKind::Zoned(_)) => self.in_zone(dates, zone),
                (dates, _) => dates,
            },
        };
        Ok(dates.ticks)
    }

    fn written_as(&mut self, term: &Term, format: &Arc<DateFormat>, zone: Option<Zone>) -> Dates {
        let own = format.dates;
        let dates = Dates { ticks: self.parsed(term, DateReading::Format(format.clone()), own), own, is_plain: false };
        zone.map_or(dates, |zone| self.in_zone(dates, zone))
    }

    /// Emits a test of whether each date is one of some members. Where cells have their own offsets, a member without a
    /// zone is sought on their wall clocks.
    pub fn dates_among(&mut self, dates: Dates, members: &Arc<Members>) -> Typed {
        if dates.own.kind != DateKind::Offsets {
            return self.emit(Op::IsIn(members.clone()), &[dates.ticks], DType::Bool);
        }
        let (instants, zoneless) = members.instants_and_zoneless();
        let is_instant = self.emit(Op::IsIn(instants.into()), &[dates.ticks], DType::Bool);
        if zoneless.len() == 0 {
            return is_instant;
        }
        let walls = self.dates_as(dates, DateType { kind: DateKind::Wall, ..dates.own });
        let is_on_wall = self.emit(Op::IsIn(zoneless.into()), &[walls.ticks], DType::Bool);
        self.or(is_instant, is_on_wall)
    }

    fn moved(&mut self, dates: &Term, operator: Operator, by: &Term) -> Result<Typed> {
        let (Dates { ticks, own, .. }, nanoseconds) = (self.dates(dates)?, self.numbers(by)?);
        let nanoseconds = self.convert(nanoseconds, NumberType::measuring(Unit::Duration));
        let by = self.rescaled(nanoseconds, Operator::FloorDivide, own.tick.nanoseconds());
        Ok(self.emit_on_ticks(Op::Binary(operator.into()), &[ticks, by], Unit::Date(own)))
    }

    /// Returns both sides as ticks of one clock, and the type of those ticks.
    fn on_one_clock(&mut self, left: &Term, right: &Term, is_chosen: bool) -> Result<([Typed; 2], DateType)> {
        let is_blank = |term: &Term| term.is_untyped() || term.spells_missing();
        let [a, b] = match [left, right].map(is_blank) {
            [false, true] => self.dates(left).map(|dates| [dates, self.no_dates(right, dates.own)])?,
            [true, false] => self.dates(right).map(|dates| [self.no_dates(left, dates.own), dates])?,
            _ => [self.dates(left)?, self.dates(right)?],
        };
        let common = DateType { tick: a.own.tick.min(b.own.tick), kind: common_kind(a, b, is_chosen) };
        let [a, b] = [a, b].map(|side| {
            let counts_alike = side.own.kind.is_zoneless() == common.kind.is_zoneless()
                && ![side.own.kind, common.kind].contains(&DateKind::Offsets);
            let kind = if counts_alike && !is_chosen { side.own.kind } else { common.kind };
            self.dates_as(side, DateType { kind, ..common }).ticks
        });
        if common.kind != DateKind::Offsets {
            return Ok(([a, b], common));
        }
        let sides =
            [[a, b], [b, a]].map(|pair| self.emit_on_ticks(Op::Date(DateOp::OnClockOf), &pair, Unit::Date(common)));
        Ok((sides, common))
    }

    pub fn of_dates(&mut self, left: &Term, operation: Binary, right: &Term) -> Result<Term> {
        use Operator::{Add, Subtract};
        let is_duration = |term: &Term| term.unit() == Some(Unit::Duration);
        let result = match operation {
            Binary::Operator(operator @ (Add | Subtract)) if is_duration(right) => self.moved(left, operator, right)?,
            Binary::Operator(Add) if right.is_untyped() => self.moved(left, Add, right)?,
            Binary::Operator(Add) if is_duration(left) => self.moved(right, Add, left)?,
            Binary::Operator(Subtract) => {
                let (sides, common) = self.on_one_clock(left, right, false)?;
                let ticks = self.emit_on_ticks(Op::Binary(operation), &sides, Unit::Duration);
                self.rescaled(ticks, Operator::Multiply, common.tick.nanoseconds())
            }
            _ if operation.compares() || operation.chooses() => {
                let (sides, common) = self.on_one_clock(left, right, operation.chooses())?;
                self.apply(sides, operation, operation.chooses().then_some(Unit::Date(common)))?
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
