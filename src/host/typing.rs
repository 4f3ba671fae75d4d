//! The type of a column, which all its rows decide together.

use super::cell::{Cell, Spelling};
use super::column::Cells;
use crate::remedy::Remedy;
use crate::shape::{DType, Unit};

/// The type of a column of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Typed {
    pub dtype: DType,
    pub unit: Option<Unit>,
    pub masked: bool,
}

/// Why a column is not one of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// It holds other things, the first in this row, and no number.
    NoNumbers(usize),
    /// It holds numbers, and something else in this row.
    Mixed(usize),
    /// The int in this row would have to be rounded.
    Inexact(usize),
    /// This row's unit, the second, differs from that of the rows above.
    Units(usize, Option<Unit>, Option<Unit>),
}

impl Problem {
    pub fn row(self) -> usize {
        let (Self::NoNumbers(row) | Self::Mixed(row) | Self::Inexact(row) | Self::Units(row, ..)) = self;
        row
    }

    /// `place` says where the cell is.
    pub fn explain(self, cells: &Cells, place: &str) -> String {
        let cell = cells.get(self.row());
        match self {
            Self::NoNumbers(_) | Self::Mixed(_) => {
                format!("{cell} ({place}) is not a number; correct it or make it null")
            }
            Self::Inexact(_) => Remedy::AllowRounding.after(format!("{cell} ({place}) has no exact float64")),
            Self::Units(_, above, here) => {
                format!("cannot mix a {} with a {}: {cell} ({place})", Unit::describe(above), Unit::describe(here))
            }
        }
    }
}

/// What the rows of a column have shown so far. Rows are those of the first such cell.
#[derive(Default)]
struct Survey {
    has_missing: bool,
    has_bool: bool,
    has_int: bool,
    has_negative_int: bool,
    has_large_int: bool,
    has_float: bool,
    /// Whether there is a number that could not be an ordinary word, as the name Nan could.
    has_plain_number: bool,
    /// The unit of the first number, once there is one.
    unit: Option<Option<Unit>>,
    other_unit: Option<Problem>,
    not_a_number: Option<usize>,
    not_a_float64: Option<usize>,
}

impl Survey {
    fn note(&mut self, cells: &Cells, row: usize) {
        let mut unit = None;
        match cells.resolved(row) {
            Cell::Null => {
                self.has_missing = true;
                return;
            }
            Cell::Date(_) | Cell::Text(_) | Cell::Foreign(_) => {
                self.not_a_number.get_or_insert(row);
                return;
            }
            Cell::Bool(_) => self.has_bool = true,
            Cell::Float(_) => self.has_float = true,
            Cell::Int(value) => self.note_int(value.into(), row),
            Cell::Large(value) => self.note_int(value.into(), row),
            Cell::Measure(_, measured_in) => {
                self.has_int = true;
                unit = Some(measured_in);
            }
        }
        self.has_plain_number |= !matches!(cells.spelling(row), Some(Spelling::FloatWord(_)));
        let above = *self.unit.get_or_insert(unit);
        if above != unit {
            self.other_unit.get_or_insert(Problem::Units(row, above, unit));
        }
    }

    fn note_int(&mut self, value: i128, row: usize) {
        self.has_int = true;
        self.has_negative_int |= value < 0;
        self.has_large_int |= value > i64::MAX.into();
        if value.unsigned_abs() > 1 << f64::MANTISSA_DIGITS && value as f64 as i128 != value {
            self.not_a_float64.get_or_insert(row);
        }
    }

    fn dtype(&self) -> DType {
        let no_int_type_holds_all = self.has_large_int && self.has_negative_int;
        if self.has_float || no_int_type_holds_all {
            DType::Float64
        } else if self.has_large_int {
            DType::Uint64
        } else if self.has_int {
            DType::Int64
        } else if self.has_bool {
            DType::Bool
        } else {
            // There is no number to go by.
            DType::Float64
        }
    }

    fn verdict(&self, cells: &Cells) -> Result<Typed, Problem> {
        if let Some(row) = self.not_a_number {
            return Err(match cells.spelling(row) {
                _ if !self.has_plain_number => Problem::NoNumbers(row),
                Some(Spelling::Unrepresentable) => Problem::Inexact(row),
                _ => Problem::Mixed(row),
            });
        }
        if let Some(problem) = self.other_unit {
            return Err(problem);
        }
        match self.not_a_float64 {
            Some(row) if self.dtype() == DType::Float64 => Err(Problem::Inexact(row)),
            _ => Ok(Typed { dtype: self.dtype(), unit: self.unit.flatten(), masked: self.has_missing }),
        }
    }
}

impl Cells {
    pub fn typed(&self) -> Result<Typed, Problem> {
        if let Some((dtype, _)) = self.uniform() {
            return Ok(Typed { dtype, unit: None, masked: self.has_null() });
        }
        let mut survey = Survey::default();
        (0..self.len()).for_each(|row| survey.note(self, row));
        survey.verdict(self)
    }
}
