//! Extra spellings of a missing cell, which a caller has named.

use super::cell::{Cell, exact_float, nearest_float};
use super::chunk::{Chunk, Meaning};
use super::notation::Style;
use super::spelling::{NULL_MARKERS, Spelling, has_leading_zero};
use crate::exact;
use crate::shape::DType;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Nulls {
    texts: Vec<String>,
    /// The values of the spellings that are numbers, so that `-999` finds `-999.0` too.
    numbers: Vec<f64>,
    /// The values of the spellings that are ints, for the formats whose ints are not text. They may be too long for a
    /// float.
    ints: Vec<i128>,
}

impl Nulls {
    pub fn new(texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let texts = Vec::from_iter(texts.into_iter().map(|text| text.into().trim().to_owned()));
        let number = |text: &String| match Cell::Spelled(text, Style::ANY).unspelled() {
            Cell::Int(int) => exact_float(int),
            Cell::Float(float) => Some(float),
            _ if let Spelling::FloatWord(float) = Spelling::of(text) => Some(float),
            _ => None,
        };
        let ints = texts.iter().filter_map(|text| text.parse().ok()).collect();
        Self { numbers: texts.iter().filter_map(number).collect(), ints, texts }
    }

    /// Returns the same spellings for a column that holds no numbers, where text must match as it is written.
    pub fn only_as_written(&self) -> Self {
        Self { numbers: Vec::new(), ..self.clone() }
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Returns whether a field of a CSV is null even among words. Such a field has no say in its column's type or
    /// notation.
    #[inline]
    pub fn has_field(&self, field: &str) -> bool {
        NULL_MARKERS.contains(&field) || !self.is_empty() && self.has(Cell::Spelled(field, Style::ANY), DType::Float64)
    }

    /// Returns whether some text is exactly one of the spellings.
    pub fn has_text(&self, text: &str) -> bool {
        self.texts.iter().any(|own| own == text)
    }

    fn has(&self, cell: Cell, dtype: DType) -> bool {
        let is_among_numbers = |float: f64| {
            self.numbers.iter().any(|&own| exact::narrowed(own, dtype) == float || own.is_nan() && float.is_nan())
        };
        match (cell, cell.resolved()) {
            (Cell::Text(text) | Cell::Spelled(text, _), _) if self.has_text(text.trim()) => true,
            (Cell::Text(text) | Cell::Spelled(text, _), _) if has_leading_zero(text.as_bytes()) => false,
            (_, Cell::Float(float)) => is_among_numbers(float),
            (_, Cell::Int(int)) if exact_float(int).is_some_and(is_among_numbers) => true,
            (_, Cell::Decimal(digits, scale)) => is_among_numbers(nearest_float(digits, scale)),
            (Cell::Int(int), _) => self.ints.contains(&int.into()),
            (Cell::Large(int), _) => self.ints.contains(&int.into()),
            _ => false,
        }
    }

    /// Returns the same chunk, with each cell that matches a spelling made missing.
    pub fn removed_from(&self, chunk: Chunk) -> Chunk {
        let has_text =
            matches!(chunk.meaning, Meaning::Text | Meaning::Names | Meaning::Spelled(_) | Meaning::Mixed(_));
        if self.is_empty() || !has_text && self.numbers.is_empty() && self.ints.is_empty() {
            return chunk;
        }
        let dtype = if let Meaning::Floats(dtype) = chunk.meaning { dtype } else { DType::Float64 };
        chunk.masked(&chunk.iter().map(|cell| !self.has(cell, dtype)).collect())
    }
}
