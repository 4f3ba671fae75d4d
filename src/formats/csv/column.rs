//! One column of one block of a CSV.

use super::records::Field;
use super::styles::{Narrowing, Surprise};
use crate::columnar::{Chunk, Meaning, Nulls, Numeral, Style};
use arrow_array::StringViewArray;
use arrow_array::builder::StringViewBuilder;
use std::borrow::Cow;
use std::convert::Infallible;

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
    // As signed numbers, the bytes of every mark are less than `0`.
    field.bytes().fold(false, |found, byte| found | ((byte as i8) < b'0' as i8))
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

    /// Its fields as they are written, each of which is shown to `note`.
    #[inline]
    fn as_written<E>(&self, mut note: impl FnMut(&str) -> Result<(), E>) -> Result<StringViewArray, E> {
        let mut texts = StringViewBuilder::with_capacity(self.fields().len());
        for field in self.fields() {
            let cleaned = self.cleaned(field);
            cleaned.as_deref().map_or(Ok(()), &mut note)?;
            texts.append_option(cleaned);
        }
        Ok(texts.finish())
    }

    /// Its fields as they are written, in a style that is known.
    pub fn spellings(&self, style: Style) -> Chunk {
        let Ok(texts) = self.as_written(|_| Ok::<_, Infallible>(()));
        Chunk::new(texts, Meaning::Spelled(style))
    }

    /// The same, where those that are numbers narrow its style.
    pub fn noted_spellings(&self, narrowing: &mut Narrowing) -> Result<Chunk, Surprise> {
        let texts = self.as_written(|field| {
            let numeral = (!narrowing.is_final && may_have_a_mark(field)).then(|| Numeral::of(field.trim())).flatten();
            numeral.map_or(Ok(()), |numeral| narrowing.note(numeral.fit(narrowing.style)))
        })?;
        Ok(Chunk::new(texts, Meaning::Spelled(narrowing.style)))
    }
}
