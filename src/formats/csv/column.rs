//! A view of one column in one block of a CSV, which gives its fields as text.

use super::records::Field;
use super::styles::{Narrowing, Surprise};
use crate::columnar::{Chunk, Meaning, Nulls, Numeral, Style};
use arrow_array::StringViewArray;
use arrow_array::builder::StringViewBuilder;
use std::borrow::Cow;

pub struct Column<'a> {
    pub text: &'a str,
    /// The fields of the block, row after row, from the column's first field on.
    pub fields: &'a [Field],
    pub width: usize,
    pub nulls: &'a Nulls,
}

/// Whether any field may have a decimal mark or a thousands separator. Fields without one say nothing of their column's
/// notation.
fn may_have_marks(fields: &StringViewArray) -> bool {
    let is_mark = |byte: u8| (byte == b'.') | (byte == b',') | (byte == b'\'') | (byte == b' ') | !byte.is_ascii();
    // Short fields are stored in the views themselves. Without branches, the compiler vectorises the loop.
    let mut buffers = std::iter::once(fields.views().inner()).chain(fields.data_buffers().iter());
    buffers.any(|buffer| buffer.iter().fold(false, |found, &byte| found | is_mark(byte)))
}

impl<'a> Column<'a> {
    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field> + use<'a> {
        self.fields.iter().step_by(self.width).copied()
    }

    /// Returns the text of a field, unless it is null.
    #[inline(always)]
    pub fn cleaned(&self, field: Field) -> Option<Cow<'a, str>> {
        Some(field.clean(self.text)).filter(|cleaned| !self.nulls.has_field(cleaned))
    }

    /// Returns the text of each field that is not null.
    pub fn texts(&self) -> impl Iterator<Item = Cow<'a, str>> {
        self.fields().filter_map(|field| self.cleaned(field))
    }

    fn as_written(&self) -> StringViewArray {
        let mut texts = StringViewBuilder::with_capacity(self.fields().len());
        self.fields().for_each(|field| texts.append_option(self.cleaned(field)));
        texts.finish()
    }

    /// Returns the column's fields as they are written, in a style that is already known.
    pub fn spellings(&self, style: Style) -> Chunk {
        Chunk::new(self.as_written(), Meaning::Spelled(style))
    }

    /// Returns the column's fields as they are written, and narrows its style by those that are numbers.
    pub fn noted_spellings(&self, narrowing: &mut Narrowing) -> Result<Chunk, Surprise> {
        let texts = self.as_written();
        if !narrowing.is_final && may_have_marks(&texts) {
            let candidates = texts.iter().flatten().filter(|field| !Numeral::is_plainly_none(field));
            let mut numerals = candidates.filter_map(|field| Numeral::of(field.trim()));
            numerals.try_for_each(|numeral| narrowing.note(numeral.fit(narrowing.style)))?;
        }
        Ok(Chunk::new(texts, Meaning::Spelled(narrowing.style)))
    }
}
