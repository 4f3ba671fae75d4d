//! One column of one block of a CSV.

use super::records::Field;
use super::styles::{Narrowing, Surprise};
use crate::columnar::{Chunk, Meaning, Nulls, Numeral};
use arrow_array::builder::StringViewBuilder;
use std::borrow::Cow;

pub struct Column<'a> {
    pub text: &'a str,
    /// Those of the block, from the column's first on.
    pub fields: &'a [Field],
    pub width: usize,
    pub nulls: &'a Nulls,
}

/// Whether it has anything that could be a mark. Without one, it says nothing of its column's notation.
#[inline(always)]
fn may_have_a_mark(field: &str) -> bool {
    field.bytes().any(|byte| matches!(byte, b'.' | b',' | b'\'' | b' ' | 0x80..))
}

impl<'a> Column<'a> {
    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field> + use<'a> {
        self.fields.iter().step_by(self.width).copied()
    }

    /// The text of a field, unless it is null.
    #[inline]
    pub fn cleaned(&self, field: Field) -> Option<Cow<'a, str>> {
        Some(field.clean(self.text)).filter(|cleaned| !self.nulls.has_field(cleaned))
    }

    /// The text of each field that is not null.
    pub fn texts(&self) -> impl Iterator<Item = Cow<'a, str>> {
        self.fields().filter_map(|field| self.cleaned(field))
    }

    /// Its fields as they are written. Unless they `are_noted` already, those that are numbers narrow its style.
    pub fn spellings(&self, narrowing: &mut Narrowing, are_noted: bool) -> Result<Chunk, Surprise> {
        let mut texts = StringViewBuilder::with_capacity(self.fields().len());
        let takes_notes = !are_noted && !narrowing.is_final;
        for field in self.fields() {
            let Some(cleaned) = self.cleaned(field) else {
                texts.append_null();
                continue;
            };
            if takes_notes
                && may_have_a_mark(&cleaned)
                && let Some(numeral) = Numeral::of(cleaned.trim())
            {
                narrowing.note(numeral.fit(narrowing.style))?;
            }
            texts.append_value(cleaned);
        }
        Ok(Chunk::new(texts.finish(), Meaning::Spelled(narrowing.style)))
    }
}
