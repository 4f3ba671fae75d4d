//! More spellings of a missing cell, which a caller has named.

use super::cell::{Cell, exact_float, nearest_float};
use super::chunk::{Chunk, Meaning};
use super::spelling::{NULL_MARKERS, Spelling};
use crate::exact;
use crate::shape::DType;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Nulls {
    texts: Vec<String>,
    /// The values of those that are numbers, so that `-999` finds `-999.0` too.
    numbers: Vec<f64>,
}

impl Nulls {
    pub fn new(texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let texts = Vec::from_iter(texts.into_iter().map(|text| text.into().trim().to_owned()));
        let number = |text: &String| match Spelling::of(text) {
            Spelling::Int(int) => exact_float(int),
            Spelling::Float(float) | Spelling::FloatWord(float) => Some(float),
            _ => None,
        };
        Self { numbers: texts.iter().filter_map(number).collect(), texts }
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Whether a field of a CSV is null even among words.
    #[inline]
    pub fn has_field(&self, field: &str) -> bool {
        NULL_MARKERS.contains(&field) || self.has_text(field)
    }

    fn has_text(&self, text: &str) -> bool {
        self.texts.iter().any(|own| own == text)
    }

    fn has(&self, cell: Cell, dtype: DType) -> bool {
        let is_among_numbers = |float: f64| {
            self.numbers.iter().any(|&own| exact::narrowed(own, dtype) == float || own.is_nan() && float.is_nan())
        };
        match (cell, cell.resolved()) {
            (Cell::Text(text) | Cell::Spelled(text, _), _) if self.has_text(text.trim()) => true,
            (_, Cell::Float(float)) => is_among_numbers(float),
            (_, Cell::Int(int)) if let Some(float) = exact_float(int) => is_among_numbers(float),
            (_, Cell::Decimal(digits, scale)) => is_among_numbers(nearest_float(digits, scale)),
            (_, whole @ (Cell::Int(_) | Cell::Large(_))) => self.has_text(&whole.to_string()),
            _ => false,
        }
    }

    /// The same cells, with those that it names missing.
    pub fn removed_from(&self, chunk: Chunk) -> Chunk {
        let has_text =
            matches!(chunk.meaning, Meaning::Text | Meaning::Names | Meaning::Spelled(_) | Meaning::Mixed(_));
        let may_be_long_int = |text: &String| text.ends_with(|last: char| last.is_ascii_digit());
        if self.is_empty() || !has_text && self.numbers.is_empty() && !self.texts.iter().any(may_be_long_int) {
            return chunk;
        }
        let dtype = if let Meaning::Floats(dtype) = chunk.meaning { dtype } else { DType::Float64 };
        chunk.masked(&chunk.iter().map(|cell| !self.has(cell, dtype)).collect())
    }
}
