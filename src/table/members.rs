//! Holds the list of an `is-in` test. It may have millions of numbers and be searched for every morsel of a table.

use crate::columnar::{
    self, Cell, Cells, Date, DayMonthOrder, Mixed, NumberType, nearest_float, plainly_spelled, read_date,
};
use crate::elementwise::{self, MemberList};
use crate::error::{Error, Result};
use crate::host::Scalar;
use crate::shape::{DType, DateType, Unit};
use arrow_buffer::i256;
use foldhash::HashSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// The values among which cells are looked for.
#[derive(Default)]
pub struct Members {
    /// The plain ints, in ascending order.
    ints: Vec<i64>,
    /// The plain floats, in ascending order.
    floats: Vec<f64>,
    others: Mixed,
    pub(super) has_text: bool,
    pub(super) has_dates: bool,
    pub(super) has_bools: bool,
    pub(super) has_missing: bool,
    /// The text of each member in `others`.
    texts: OnceLock<HashSet<String>>,
    /// The lists that have been made so far, each for numbers of one type and unit.
    lists: Mutex<Vec<(NumberType, Arc<Lists>)>>,
}

/// The members that numbers of one type can equal.
pub struct Lists {
    /// The members as elements of that type. For decimals, these are only the floats that are too long to count as
    /// decimals.
    pub elements: MemberList,
    /// The digits of the other members, in order, if the numbers are decimals.
    pub digits: Vec<i256>,
}

impl Members {
    /// Collects and sorts the members. An error of `check_stop` ends the work.
    pub fn new(cells: &Cells, check_stop: &dyn Fn() -> Result<()>) -> Result<Self> {
        let mut members = Self::default();
        for chunk in cells.chunks() {
            check_stop()?;
            match chunk.as_it_came() {
                chunk if let Some(ints) = chunk.plain_ints() => members.ints.extend_from_slice(ints),
                chunk => chunk.iter().for_each(|cell| members.push(cell)),
            }
        }
        members.ints.sort_unstable();
        members.floats.sort_unstable_by(f64::total_cmp);
        Ok(members)
    }

    fn push(&mut self, cell: Cell) {
        match cell {
            Cell::Int(int) => self.ints.push(int),
            Cell::Float(float) => self.floats.push(float),
            other => {
                self.has_text |= matches!(other.unspelled(), Cell::Text(_));
                self.has_dates |= matches!(other, Cell::Date(_));
                self.has_bools |= matches!(other, Cell::Bool(_));
                self.has_missing |= matches!(other, Cell::Null);
                self.others.push(other);
            }
        }
    }

    /// Returns whether a member is written exactly as `text`.
    pub(super) fn has_written(&self, text: &str) -> bool {
        let written = || self.others.iter().filter_map(|cell| Some(cell.text()?.into_owned())).collect();
        let is_among_numbers = || match plainly_spelled(text) {
            Some(Cell::Int(int)) => self.ints.binary_search(&int).is_ok(),
            Some(Cell::Float(float)) => self.floats.binary_search_by(|member| member.total_cmp(&float)).is_ok(),
            _ => false,
        };
        self.texts.get_or_init(written).contains(text) || self.has_numbers() && is_among_numbers()
    }

    pub(super) fn has_numbers(&self) -> bool {
        self.ints.len() + self.floats.len() > 0
    }

    pub(super) fn len(&self) -> usize {
        self.ints.len() + self.floats.len() + self.others.len()
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        let numbers = self.ints.iter().copied().map(Cell::Int).chain(self.floats.iter().copied().map(Cell::Float));
        numbers.chain(self.others.iter())
    }

    /// Returns the members that are dates, in two lists: those with a zone, and those without.
    pub(super) fn instants_and_zoneless(&self) -> (Self, Self) {
        let (mut instants, mut zoneless) = (Self::default(), Self::default());
        for date in self.others.iter().filter_map(as_date) {
            if date.kind.is_zoneless() { &mut zoneless } else { &mut instants }.push(Cell::Date(date));
        }
        (instants, zoneless)
    }

    /// Fails unless numbers of a type can be compared with each member. `describe` names those numbers for the message.
    pub(super) fn check_suits(&self, numbers: NumberType, describe: impl Fn() -> String) -> Result<()> {
        numbers.dtype.check_ordered("less or greater")?;
        // The plain numbers come first, and either all suit or none does.
        let mut cells = self.cells().take(1).chain(self.others.iter());
        let unfit = cells.find(|&cell| as_scalar(cell, numbers.unit).is_none());
        unfit.map_or(Ok(()), |cell| Err(Error::Type(message!("cannot compare {} with {cell}", describe()))))
    }

    /// Returns the lists for a type that the members suit, and makes them the first time. An error of `check_stop` ends
    /// the work.
    pub(super) fn lists_for(&self, numbers: NumberType, check_stop: &dyn Fn() -> Result<()>) -> Result<Arc<Lists>> {
        let mut made = self.lists.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, lists)) = made.iter().find(|(own, _)| *own == numbers) {
            return Ok(lists.clone());
        }
        let mut digits = Vec::new();
        let scalars =
            self.cells().filter_map(|cell| match numbers.scale().and_then(|scale| Some((scale, as_decimal(cell)?))) {
                Some((scale, exact)) => {
                    digits.extend(columnar::digits(exact, scale));
                    None
                }
                _ => as_scalar(cell, numbers.unit),
            });
        let dtype = if numbers.decimals.is_some() { DType::Float64 } else { numbers.dtype };
        let elements = elementwise::member_list(dtype, scalars, check_stop)?;
        digits.sort_unstable();
        let lists = Arc::new(Lists { elements, digits });
        made.push((numbers, lists.clone()));
        Ok(lists)
    }
}

/// Returns a member as an exact number that decimals can be compared with, if it is one. A short float counts as a
/// decimal.
fn as_decimal(cell: Cell) -> Option<Cell> {
    match cell.resolved() {
        Cell::Float(float) => columnar::short_decimal(float).map(|(digits, scale)| Cell::Decimal(digits, scale)),
        exact @ (Cell::Bool(_) | Cell::Int(_) | Cell::Large(_) | Cell::Decimal(..)) => Some(exact),
        _ => None,
    }
}

fn as_date(cell: Cell) -> Option<Date> {
    matches!(cell, Cell::Date(_) | Cell::Text(_) | Cell::Spelled(..))
        .then(|| read_date(cell, DayMonthOrder::Unsettled).ok())?
}

/// Returns a member as a number in `unit`, unless the member is of another sort.
fn as_scalar(cell: Cell, unit: Option<Unit>) -> Option<Scalar> {
    Some(match (as_date(cell).map_or(cell.resolved(), Cell::Date), unit) {
        (Cell::Null, _) => Scalar::Missing,
        (Cell::Bool(value), None) => Scalar::Bool(value),
        (Cell::Int(value), None) => Scalar::Int(value.into()),
        (Cell::Large(value), None) => Scalar::Int(value.into()),
        (Cell::Float(value), None) => Scalar::Float(value),
        (decimal @ Cell::Decimal(..), None) if let Some(int) = columnar::digits(decimal, 0).and_then(i256::to_i128) => {
            Scalar::Int(int)
        }
        (Cell::Decimal(digits, scale), None) => Scalar::Float(nearest_float(digits, scale)),
        (Cell::Measure(value, own), Some(unit)) if own == unit => Scalar::Int(value.into()),
        (Cell::Date(date), Some(Unit::Date(DateType { tick, kind }))) => {
            date.beside(kind).ticks(tick).map_or(Scalar::Missing, |ticks| Scalar::Int(ticks.into()))
        }
        _ => return None,
    })
}
