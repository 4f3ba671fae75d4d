//! The list of `is-in`, which may have millions of numbers and meet every portion of a table.

use crate::elementwise::{self, MemberList};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::host::Scalar;
use crate::shape::{DType, Unit};
use crate::table::cells::{Cell, Cells, Mixed, nanoseconds, nearest_float, parse_date};
use crate::table::identity::plainly_spelled;
use foldhash::HashSet;
use std::sync::{Mutex, OnceLock, PoisonError};

/// What cells are looked for among.
#[derive(Default)]
pub struct Members {
    /// The plain numbers, each kind in order.
    ints: Vec<i64>,
    floats: Vec<f64>,
    others: Mixed,
    pub(super) has_text: bool,
    pub(super) has_dates: bool,
    /// Each of the others, written out.
    texts: OnceLock<HashSet<String>>,
    /// The lists that have been made, each for numbers of one type and unit.
    lists: Mutex<Vec<(DType, Option<Unit>, MemberList)>>,
}

impl Members {
    pub fn new(gpu: &Gpu, cells: &Cells) -> Result<Self> {
        let mut members = Self::default();
        for chunk in cells.chunks() {
            gpu.report_progress(0, 0)?;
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
                self.others.push(other);
            }
        }
    }

    /// Whether one of them is written just so.
    pub(super) fn has_written(&self, text: &str) -> bool {
        let written = || self.others.iter().filter_map(|cell| Some(cell.text()?.into_owned())).collect();
        let is_among_numbers = || match plainly_spelled(text) {
            Some(Cell::Int(int)) => self.ints.binary_search(&int).is_ok(),
            Some(Cell::Float(float)) => self.floats.binary_search_by(|member| member.total_cmp(&float)).is_ok(),
            _ => false,
        };
        self.texts.get_or_init(written).contains(text) || self.ints.len() + self.floats.len() > 0 && is_among_numbers()
    }

    /// Those that numbers of a type and unit can equal. `describe` says what the numbers are, for a message.
    pub(super) fn list_for(
        &self,
        gpu: &Gpu,
        dtype: DType,
        unit: Option<Unit>,
        describe: impl Fn() -> String,
    ) -> Result<MemberList> {
        let mut lists = self.lists.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((.., list)) = lists.iter().find(|made| (made.0, made.1) == (dtype, unit)) {
            return Ok(list.clone());
        }
        let unfit = |cell: Cell| Error::Type(format!("cannot compare {} with {cell}", describe()));
        let first_number = self.ints.first().copied().map(Cell::Int).or(self.floats.first().copied().map(Cell::Float));
        if let (Some(number), Some(_)) = (first_number, unit) {
            return Err(unfit(number));
        }
        let others = self.others.iter().map(|cell| as_scalar(cell, unit).ok_or_else(|| unfit(cell)));
        let others = others.collect::<Result<Vec<_>>>()?;
        let ints = self.ints.iter().map(|&int| Scalar::Int(int.into()));
        let floats = self.floats.iter().copied().map(Scalar::Float);
        let list = elementwise::member_list(gpu, dtype, ints.chain(floats).chain(others))?;
        lists.push((dtype, unit, list.clone()));
        Ok(list)
    }
}

/// A member as a number of a unit, unless it is of another sort.
fn as_scalar(cell: Cell, unit: Option<Unit>) -> Option<Scalar> {
    let date = if let Cell::Text(text) | Cell::Spelled(text, _) = cell { parse_date(text) } else { None };
    Some(match (date.map_or(cell.resolved(), Cell::Date), unit) {
        (Cell::Null, _) => Scalar::Missing,
        (Cell::Bool(value), None) => Scalar::Bool(value),
        (Cell::Int(value), None) => Scalar::Int(value.into()),
        (Cell::Large(value), None) => Scalar::Int(value.into()),
        (Cell::Float(value), None) => Scalar::Float(value),
        (Cell::Decimal(digits, 0), None) if let Some(int) = digits.to_i128() => Scalar::Int(int),
        (Cell::Decimal(digits, scale), None) => Scalar::Float(nearest_float(digits, scale)),
        (Cell::Measure(value, own), Some(unit)) if own == unit => Scalar::Int(value.into()),
        (Cell::Date(date), Some(Unit::Date(tick))) => {
            tick.count(nanoseconds(date)).map_or(Scalar::Missing, |ticks| Scalar::Int(ticks.into()))
        }
        _ => return None,
    })
}
