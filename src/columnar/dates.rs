//! Chunks of dates. Their array is an `Int64` of ticks, and dates of [`DateKind::Offsets`] have their offsets beside
//! it.

use super::calendar::{Date, DateFormat, DayMonthOrder, SpelledDate};
use super::cell::Cell;
use super::chunk::{Chunk, Meaning};
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use crate::shape::{DateKind, DateType, Tick, Unit, Zone};
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, Int32Array, Int64Array};

/// Returns the date that a cell is or spells. `order` is the order of the day and the month in the cell's column.
pub fn read_date(cell: Cell, order: DayMonthOrder) -> Result<Date> {
    let (text, spelled) = match cell {
        Cell::Date(date) => return Ok(date),
        Cell::Text(text) | Cell::Spelled(text, _) => (Cell::Text(text), SpelledDate::of(text)),
        other => (other, None),
    };
    let unfit = |problem: &str| Error::Type(Remedy::NameDateFormat.after(format!("{text} {problem}")));
    let spelled = spelled.ok_or_else(|| unfit("is not a date such as 2025-01-31"))?;
    spelled.read(order).ok_or_else(|| unfit("may have its day or its month first"))
}

/// Returns the date that a cell is, or that it spells in the given format.
pub fn read_date_as(cell: Cell, format: &DateFormat) -> Option<Date> {
    if let Cell::Date(date) = cell { Some(date) } else { format.read(&cell.text()?) }
}

/// Returns the error for asking for the wall clock of an array of [`DateKind::Offsets`].
pub fn lost_offsets() -> Error {
    Error::Value(Remedy::NameZone.after("these dates have no one zone that is known, so their wall clock is not known"))
}

impl Chunk {
    pub fn of_ticks(ticks: Int64Array, offsets: Option<Int32Array>, dates: DateType) -> Self {
        Self { offsets, ..Self::new(ticks, Meaning::Ints(Some(Unit::Date(dates)))) }
    }

    /// Makes a chunk of some dates, in a type whose ticks must reach them all.
    pub fn of_dates(dates: &[Option<Date>], to: DateType) -> Self {
        let ticks = |date: Date| date.beside(to.kind).ticks(to.tick).unwrap_or(0);
        let offset = |date: &Option<Date>| date.filter(|date| !date.kind.is_zoneless()).map(|date| date.offset);
        let offsets = (to.kind == DateKind::Offsets).then(|| dates.iter().map(offset).collect());
        Self::of_ticks(dates.iter().map(|date| date.map(ticks)).collect(), offsets, to)
    }

    /// Returns the ticks and their type, if this is a chunk of dates.
    pub fn as_dates(&self) -> Option<(&Int64Array, DateType)> {
        let Meaning::Ints(Some(Unit::Date(dates))) = self.meaning else { return None };
        Some((self.array.as_primitive(), dates))
    }

    /// Returns whether the chunk has instants whose offsets are lost, so that their wall clock is not known.
    pub fn has_lost_offsets(&self) -> bool {
        let is_lacking = |(_, dates): (_, DateType)| dates.kind == DateKind::Offsets && self.offsets.is_none();
        self.as_dates().is_some_and(is_lacking) && self.array.null_count() < self.len()
    }

    /// Returns the seconds by which the wall clock of each date is ahead of UTC. A date that has no zone gives a null.
    pub fn offsets_of_dates(&self) -> Option<Int32Array> {
        let (ticks, DateType { tick, kind }) = self.as_dates()?;
        match kind {
            DateKind::Day | DateKind::Wall => Some(Int32Array::new_null(ticks.len())),
            DateKind::Zoned(Zone::Fixed(offset)) => Some(Int32Array::from_value(offset, ticks.len())),
            DateKind::Zoned(zone) => Some(zone.offsets_at(ticks.values(), tick).into()),
            DateKind::Offsets => self.offsets.clone(),
        }
    }

    /// Returns the kind of each date that is present, if the dates have their own offsets.
    pub(super) fn own_kinds(&self) -> Option<impl Iterator<Item = DateKind>> {
        let there = self.offsets.as_ref()?.iter().enumerate().filter(|&(row, _)| self.array.is_valid(row));
        Some(there.map(|(_, offset)| offset.map_or(DateKind::Wall, |offset| DateKind::Zoned(Zone::Fixed(offset)))))
    }

    /// Returns the kind of the chunk's dates. It is plainer than their type says if they all have the same offset, or
    /// all have none.
    pub fn kind_of_dates(&self) -> Option<DateKind> {
        let (_, DateType { kind, .. }) = self.as_dates()?;
        Some(self.own_kinds().and_then(|kinds| kinds.reduce(DateKind::merged)).unwrap_or(kind))
    }

    /// Returns the coarsest type that a file can give the chunk's dates without any loss, or `None` if there are no
    /// dates.
    pub fn plainest_date_type(&self) -> Option<DateType> {
        let of_date = |date: Date| {
            let tick = if date.nanoseconds.is_multiple_of(1000) { Tick::Microsecond } else { Tick::Nanosecond };
            DateType { tick, kind: date.kind }
        };
        let Some((ticks, DateType { tick, kind })) = self.as_dates().filter(|_| self.array.null_count() < self.len())
        else {
            return self.iter().filter_map(Cell::date).map(of_date).reduce(holding_both);
        };
        let are_multiples = |step: i64| ticks.iter().flatten().all(|ticks| ticks % step == 0);
        let kind = if kind == DateKind::Day && !are_multiples(tick.in_a_day()) {
            DateKind::Wall
        } else {
            self.kind_of_dates()?
        };
        let is_fine = tick == Tick::Nanosecond && !are_multiples(Tick::Microsecond.nanoseconds());
        Some(DateType { tick: if is_fine { Tick::Nanosecond } else { Tick::Microsecond }, kind })
    }
}

/// Returns the type that holds dates of both types without loss, provided that its ticks reach them.
pub fn holding_both(a: DateType, b: DateType) -> DateType {
    DateType { tick: a.tick.max(b.tick), kind: a.kind.merged(b.kind) }
}

/// Converts a chunk of dates to another type. Each date counts as it does [beside](Date::beside) dates of that type's
/// kind.
pub fn converted(chunk: &Chunk, to: DateType) -> Option<Chunk> {
    let (ticks, from) = chunk.as_dates()?;
    let ticks: Int64Array = match from.tick.nanoseconds() / to.tick.nanoseconds() {
        0 => ticks.unary(|ticks| ticks.div_euclid(to.tick.nanoseconds() / from.tick.nanoseconds())),
        1 => ticks.clone(),
        // DuckDB's infinite dates lie beyond any finer tick, and must stay beyond all other dates.
        factor => ticks.unary(|ticks| ticks.saturating_mul(factor)),
    };
    let with_offsets = |moved: &dyn Fn(i64, Option<i32>) -> i64| match chunk.offsets_of_dates() {
        Some(offsets) => {
            let moved = ticks.values().iter().zip(&offsets).map(|(&ticks, offset)| moved(ticks, offset));
            Int64Array::new(moved.collect(), ticks.nulls().cloned())
        }
        None => ticks.clone(),
    };
    let (ticks, offsets) = match (from.kind, to.kind) {
        (_, DateKind::Offsets) => (ticks, chunk.offsets_of_dates()),
        (DateKind::Day | DateKind::Wall, DateKind::Day | DateKind::Wall) | (DateKind::Zoned(_), DateKind::Zoned(_)) => {
            (ticks, None)
        }
        (_, DateKind::Day | DateKind::Wall) => {
            let ahead = |offset: Option<i32>| i64::from(offset.unwrap_or(0)) * to.tick.in_a_second();
            (with_offsets(&|ticks, offset| ticks.saturating_add(ahead(offset))), None)
        }
        (_, DateKind::Zoned(zone)) => {
            (with_offsets(&|ticks, offset| offset.map_or_else(|| zone.first_ticks_at(ticks, to.tick), |_| ticks)), None)
        }
    };
    Some(Chunk::of_ticks(ticks, offsets, to))
}

/// Returns the ticks of a chunk of dates, or the values of a chunk of any other ints.
pub fn ticks_of(chunk: &Chunk) -> &Int64Array {
    chunk.array.as_primitive::<Int64Type>()
}
