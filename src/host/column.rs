//! A column of cells as they came.

use super::cell::{Cell, Foreign, Spelling};
use crate::shape::{DType, Unit};
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Tag {
    Null,
    Bool,
    Int,
    Large,
    Float,
    Filesize,
    Duration,
    Date,
    Text,
    Foreign,
}

/// Nine bytes for each cell. Text and foreign values are kept once each, and numbered.
#[derive(Clone, Debug, Default)]
pub struct Cells {
    tags: Vec<Tag>,
    words: Vec<u64>,
    /// A bit for each tag but that of null.
    tags_seen: u16,
    texts: Vec<(Arc<str>, Spelling)>,
    text_numbers: HashMap<Arc<str>, u64>,
    foreign: Vec<Foreign>,
    foreign_numbers: HashMap<String, u64>,
}

impl Cells {
    pub fn len(&self) -> usize {
        self.tags.len()
    }

    pub fn push(&mut self, cell: Cell) {
        let (tag, word) = match cell {
            Cell::Null => (Tag::Null, 0),
            Cell::Bool(value) => (Tag::Bool, value.into()),
            Cell::Int(value) => (Tag::Int, value as u64),
            Cell::Large(value) => (Tag::Large, value),
            Cell::Float(value) => (Tag::Float, value.to_bits()),
            Cell::Measure(value, Unit::Filesize) => (Tag::Filesize, value as u64),
            Cell::Measure(value, Unit::Duration) => (Tag::Duration, value as u64),
            Cell::Date(value) => (Tag::Date, value as u64),
            Cell::Text(text) => {
                (Tag::Text, self.text_numbers.get(text).copied().unwrap_or_else(|| self.add_text(text)))
            }
            Cell::Foreign(value) => {
                let number = self.foreign_numbers.entry(value.identity.clone()).or_insert_with(|| {
                    self.foreign.push(value.clone());
                    self.foreign.len() as u64 - 1
                });
                (Tag::Foreign, *number)
            }
        };
        self.tags_seen |= u16::from(tag != Tag::Null) << tag as u8;
        self.tags.push(tag);
        self.words.push(word);
    }

    fn add_text(&mut self, text: &str) -> u64 {
        let (text, number) = (Arc::<str>::from(text), self.texts.len() as u64);
        self.texts.push((text.clone(), Spelling::of(&text)));
        self.text_numbers.insert(text, number);
        number
    }

    /// Any new cells are null.
    pub fn resize(&mut self, len: usize) {
        self.tags.resize(len, Tag::Null);
        self.words.resize(len, 0);
    }

    pub fn get(&self, row: usize) -> Cell<'_> {
        let word = self.words[row];
        match self.tags[row] {
            Tag::Null => Cell::Null,
            Tag::Bool => Cell::Bool(word != 0),
            Tag::Int => Cell::Int(word as i64),
            Tag::Large => Cell::Large(word),
            Tag::Float => Cell::Float(f64::from_bits(word)),
            Tag::Filesize => Cell::Measure(word as i64, Unit::Filesize),
            Tag::Duration => Cell::Measure(word as i64, Unit::Duration),
            Tag::Date => Cell::Date(word as i64),
            Tag::Text => Cell::Text(&self.texts[word as usize].0),
            Tag::Foreign => Cell::Foreign(&self.foreign[word as usize]),
        }
    }

    pub fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        let mut selected = Self::default();
        rows.for_each(|row| selected.push(self.get(row)));
        selected
    }

    /// The same for cells that came as the same type and value. All NaN are one key, and so are both zeros.
    pub fn key(&self, row: usize) -> (u8, u64) {
        let word = match self.get(row) {
            Cell::Float(value) if value.is_nan() => f64::NAN.to_bits(),
            Cell::Float(value) => (value + 0.0).to_bits(),
            _ => self.words[row],
        };
        (self.tags[row] as u8, word)
    }

    /// The cell with text replaced by what it spells.
    pub(super) fn resolved(&self, row: usize) -> Cell<'_> {
        match self.get(row) {
            text @ Cell::Text(_) => match self.texts[self.words[row] as usize].1 {
                Spelling::Missing => Cell::Null,
                Spelling::Int(value) => Cell::Int(value),
                Spelling::Float(value) | Spelling::FloatWord(value) => Cell::Float(value),
                Spelling::Unrepresentable | Spelling::Words => text,
            },
            cell => cell,
        }
    }

    /// The elements as they are stored, if they are all floats or all ints. Most large columns are.
    pub(super) fn uniform(&self) -> Option<(DType, &[u64])> {
        let only = [(Tag::Float, DType::Float64), (Tag::Int, DType::Int64)]
            .into_iter()
            .find(|row| self.tags_seen == 1 << row.0 as u8);
        // Cutting the column short may have taken its last number.
        only.filter(|row| self.tags.contains(&row.0)).map(|row| (row.1, &self.words[..]))
    }

    /// Whether any cell came as null.
    pub(super) fn has_null(&self) -> bool {
        self.tags.contains(&Tag::Null)
    }

    /// What the cell spells, if it is text.
    pub(super) fn spelling(&self, row: usize) -> Option<Spelling> {
        (self.tags[row] == Tag::Text).then(|| self.texts[self.words[row] as usize].1)
    }

    /// Whether every cell is missing.
    pub fn is_blank(&self) -> bool {
        (0..self.len()).all(|row| self.is_missing(row))
    }

    pub fn is_missing(&self, row: usize) -> bool {
        matches!(self.resolved(row), Cell::Null)
    }

    /// The first value that was not kept.
    pub fn opaque(&self) -> Option<&Foreign> {
        self.foreign.iter().find(|foreign| foreign.value.is_none())
    }

    /// The cell as an element of the column's type, or of `float64`.
    pub(super) fn bits(&self, row: usize, dtype: DType) -> u64 {
        match (self.resolved(row), dtype == DType::Float64) {
            (Cell::Float(value), _) => value.to_bits(),
            (Cell::Int(value), true) => (value as f64).to_bits(),
            (Cell::Large(value), true) => (value as f64).to_bits(),
            (Cell::Bool(value), true) => f64::from(value).to_bits(),
            (Cell::Int(value) | Cell::Measure(value, _), _) => value as u64,
            (Cell::Large(value), _) => value,
            (Cell::Bool(value), _) => value.into(),
            _ => 0,
        }
    }
}
