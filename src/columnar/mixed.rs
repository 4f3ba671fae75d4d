//! Cells that each have a type of their own, as the shell's and those of JSON do.

use super::calendar::Date;
use super::cell::{Cell, Foreign};
use super::notation::Style;
use crate::shape::Unit;
use arrow_buffer::{NullBuffer, i256};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tag {
    Null,
    Bool,
    Int,
    Large,
    Float,
    Filesize,
    Duration,
    Text,
    Spelled,
    Rare,
}

#[derive(Clone, Debug)]
enum Rare {
    Date(Date),
    Decimal(i256, u32),
    Complex(f64, f64),
    Binary(Box<[u8]>),
    Foreign(Foreign),
}

/// The number of low bits of a word that hold the index of a text.
const TEXT_BITS: u32 = 56;

/// A list of cells, stored as a tag and a word for each. The word is the value itself, or the index of a text or of a
/// rare cell.
#[derive(Clone, Debug, Default)]
pub struct Mixed {
    tags: Vec<Tag>,
    words: Vec<u64>,
    text: String,
    text_ends: Vec<usize>,
    /// The distinct styles of any CSV fields, which are few. The word of a field has the index of its style above
    /// [`TEXT_BITS`].
    styles: Vec<Style>,
    rare: Vec<Rare>,
    /// The bytes that the rare cells take, roughly.
    rare_bytes: usize,
    /// Whether text that spells a number is still text when it is downloaded.
    pub keeps_text: bool,
}

impl Mixed {
    pub const CELL_BYTES: usize = size_of::<Tag>() + size_of::<u64>();

    pub fn len(&self) -> usize {
        self.tags.len()
    }

    /// Returns the bytes of memory that the cells take, beyond [`Self::CELL_BYTES`] for each.
    pub fn extra_bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.text_ends[..]) + self.rare_bytes
    }

    pub fn bytes(&self) -> usize {
        self.len() * Self::CELL_BYTES + self.extra_bytes()
    }

    #[inline]
    pub fn push(&mut self, cell: Cell) {
        let (tag, word) = match cell {
            Cell::Null => (Tag::Null, 0),
            Cell::Bool(value) => (Tag::Bool, value.into()),
            Cell::Int(value) => (Tag::Int, value as u64),
            Cell::Large(value) => (Tag::Large, value),
            Cell::Float(value) => (Tag::Float, value.to_bits()),
            Cell::Measure(value, Unit::Filesize) => (Tag::Filesize, value as u64),
            Cell::Measure(value, _) => (Tag::Duration, value as u64),
            Cell::Text(text) => (Tag::Text, self.add_text(text)),
            Cell::Spelled(text, style) => (Tag::Spelled, self.add_style(style) << TEXT_BITS | self.add_text(text)),
            Cell::Date(date) => self.add_rare(Rare::Date(date), 0),
            Cell::Decimal(digits, scale) => self.add_rare(Rare::Decimal(digits, scale), 0),
            Cell::Complex(re, im) => self.add_rare(Rare::Complex(re, im), 0),
            Cell::Binary(bytes) => self.add_rare(Rare::Binary(bytes.into()), bytes.len()),
            // A foreign value is assumed to be a few times as large as its text.
            Cell::Foreign(value) => self.add_rare(Rare::Foreign(value.clone()), 4 * value.identity.len()),
        };
        self.tags.push(tag);
        self.words.push(word);
    }

    fn add_text(&mut self, text: &str) -> u64 {
        self.text.push_str(text);
        self.text_ends.push(self.text.len());
        self.text_ends.len() as u64 - 1
    }

    fn add_style(&mut self, style: Style) -> u64 {
        self.styles.iter().position(|&own| own == style).unwrap_or_else(|| {
            self.styles.push(style);
            self.styles.len() - 1
        }) as u64
    }

    fn add_rare(&mut self, rare: Rare, heap_bytes: usize) -> (Tag, u64) {
        self.rare_bytes += size_of::<Rare>() + heap_bytes;
        self.rare.push(rare);
        (Tag::Rare, self.rare.len() as u64 - 1)
    }

    /// Sets the number of cells. Any new cells are null.
    pub fn resize(&mut self, len: usize) {
        self.tags.resize(len, Tag::Null);
        self.words.resize(len, 0);
    }

    pub fn prepend_nulls(&mut self, count: usize) {
        self.tags.splice(..0, std::iter::repeat_n(Tag::Null, count));
        self.words.splice(..0, std::iter::repeat_n(0, count));
    }

    pub fn get(&self, row: usize) -> Cell<'_> {
        let word = self.words[row];
        let text = || {
            let number = (word % (1 << TEXT_BITS)) as usize;
            let start = number.checked_sub(1).map_or(0, |before| self.text_ends[before]);
            &self.text[start..self.text_ends[number]]
        };
        match self.tags[row] {
            Tag::Null => Cell::Null,
            Tag::Bool => Cell::Bool(word != 0),
            Tag::Int => Cell::Int(word as i64),
            Tag::Large => Cell::Large(word),
            Tag::Float => Cell::Float(f64::from_bits(word)),
            Tag::Filesize => Cell::Measure(word as i64, Unit::Filesize),
            Tag::Duration => Cell::Measure(word as i64, Unit::Duration),
            Tag::Text => Cell::Text(text()),
            Tag::Spelled => Cell::Spelled(text(), self.styles[(word >> TEXT_BITS) as usize]),
            Tag::Rare => match &self.rare[word as usize] {
                Rare::Date(date) => Cell::Date(*date),
                Rare::Decimal(digits, scale) => Cell::Decimal(*digits, *scale),
                Rare::Complex(re, im) => Cell::Complex(*re, *im),
                Rare::Binary(bytes) => Cell::Binary(bytes),
                Rare::Foreign(value) => Cell::Foreign(value),
            },
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Cell<'_>> + Clone {
        (0..self.len()).map(|row| self.get(row))
    }

    /// Returns whether any cell could be a date, without looking at the cells.
    pub(super) fn may_have_dates(&self) -> bool {
        !self.rare.is_empty()
    }

    /// Returns the tag that all the cells have, nulls aside, or `None` if their tags differ.
    pub(super) fn only_tag(&self) -> Option<Tag> {
        let first = self.tags.iter().copied().find(|&tag| tag != Tag::Null).unwrap_or(Tag::Null);
        self.tags.iter().all(|&tag| tag == first || tag == Tag::Null).then_some(first)
    }

    pub(super) fn into_words(self) -> (Vec<u64>, Option<NullBuffer>) {
        let nulls = self.tags.contains(&Tag::Null).then(|| self.tags.iter().map(|&tag| tag != Tag::Null).collect());
        (self.words, nulls)
    }
}

impl<'a> FromIterator<Cell<'a>> for Mixed {
    fn from_iter<I: IntoIterator<Item = Cell<'a>>>(cells: I) -> Self {
        let mut mixed = Self::default();
        cells.into_iter().for_each(|cell| mixed.push(cell));
        mixed
    }
}
