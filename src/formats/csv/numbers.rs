//! Reads a column of one block as an array of numbers, if one type holds them all. Any other column is left to type
//! inference on its text.
//!
//! For speed, `plain.rs` reads the plainest fields directly, and `patterns.rs` remembers how amounts of each pattern
//! were read. Property tests hold both to the general rules.

use super::column::Column;
use super::patterns::Patterns;
use super::plain::{self, CENTS_IN_ONE};
use super::records::Field;
use super::styles::{Narrowing, Surprise};
use crate::columnar::{AMOUNT_PLACES, Chunk, Meaning, Parsed, Spelling, Symbols, exact_float, has_leading_zero};
use crate::exact::EXACT_INTS;
use crate::shape::DType;
use arrow_array::{Decimal64Array, Float64Array, Int64Array};
use arrow_buffer::{BooleanBufferBuilder, Buffer, NullBuffer};

/// The types that a column's numbers are read as. Each type holds the numbers of the types before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Ints,
    Amounts,
    Floats,
}

pub struct Numbers {
    pub chunk: Chunk,
    /// Whether the numbers are written just as ints are printed, so that they can stand for their spellings.
    pub are_plain: bool,
}

/// The reason why a column's fields cannot all be read as one [`Kind`].
enum Stop {
    Needs(Kind),
    NotNumbers,
    Surprise(Surprise),
}

impl Kind {
    /// Returns the 64 bits that store a parsed field in an array of this kind. The field must not be missing.
    fn word(self, parsed: &Parsed) -> Result<u64, Stop> {
        match (self, parsed.spelling) {
            (Self::Ints, Spelling::Int(int)) => Ok(int as u64),
            (Self::Amounts, Spelling::Int(int)) if u128::from(int.unsigned_abs()) <= EXACT_INTS => {
                Ok((int * CENTS_IN_ONE) as u64)
            }
            (Self::Floats, Spelling::Int(int)) => exact_float(int).map(f64::to_bits).ok_or(Stop::NotNumbers),
            (Self::Floats, Spelling::Float(float) | Spelling::FloatWord(float)) => Ok(float.to_bits()),
            (_, Spelling::Float(_) | Spelling::FloatWord(_)) => match parsed.cents() {
                Some(cents) if self == Self::Amounts => Ok(cents as u64),
                Some(_) => Err(Stop::Needs(Self::Amounts)),
                None => Err(Stop::Needs(Self::Floats)),
            },
            _ => Err(Stop::NotNumbers),
        }
    }
}

/// What the fields that are not written in the plainest way have shown.
#[derive(Default)]
struct Unusual {
    has_any: bool,
    missing_rows: Vec<usize>,
    /// The number of fields that are NaN or infinite.
    non_finite: usize,
    symbols: Symbols,
    patterns: Patterns,
}

impl Unusual {
    /// Reads a field by the general rules, and returns the 64 bits that store it.
    #[inline(never)]
    fn read(
        &mut self,
        column: &Column,
        (row, field): (usize, Field),
        kind: Kind,
        narrowing: &mut Narrowing,
    ) -> Result<u64, Stop> {
        // Patterns ignore digits, so they cannot be used with stated nulls, which depend on the digits.
        let (raw, has_patterns) = (field.raw(column.text), kind == Kind::Amounts && column.nulls.is_empty());
        if has_patterns && let Some(cents) = self.patterns.cents(raw) {
            return Ok(cents as u64);
        }
        let field = column.cleaned(field).unwrap_or_default();
        let parsed = Parsed::of(&field, narrowing.style);
        if has_patterns && let Some(cents) = parsed.cents() {
            self.patterns.learn(raw, cents);
        }
        parsed.numeral.map_or(Ok(()), |(_, fit)| narrowing.note(fit)).map_err(Stop::Surprise)?;
        self.has_any = true;
        self.non_finite += usize::from(matches!(parsed.spelling, Spelling::FloatWord(_)));
        self.symbols.note(parsed.symbol(), parsed.is_zero_or_missing());
        if parsed.spelling == Spelling::Missing {
            self.missing_rows.push(row);
            return Ok(0);
        }
        if has_leading_zero(field.as_bytes()) { Err(Stop::NotNumbers) } else { kind.word(&parsed) }
    }

    fn nulls(&self, rows: usize) -> Option<NullBuffer> {
        (!self.missing_rows.is_empty()).then(|| {
            let mut are_there = BooleanBufferBuilder::new(rows);
            are_there.append_n(rows, true);
            self.missing_rows.iter().for_each(|&row| are_there.set_bit(row, false));
            are_there.finish().into()
        })
    }
}

/// Reads each field as the 64 bits that store it. `plain` reads a field that is written in the plainest way, given the
/// decimal mark if that is known.
#[inline(never)]
fn words_of(
    column: &Column,
    kind: Kind,
    narrowing: &mut Narrowing,
    plain: impl Fn(Field, Option<u8>) -> Option<u64>,
) -> Result<(Vec<u64>, Unusual), Stop> {
    let (mut words, mut unusual, mut plain_bits) = (Vec::with_capacity(column.fields().len()), Unusual::default(), 0);
    let (mut decimal_mark, has_nulls) = (narrowing.style.notations.decimal_mark(), !column.nulls.is_empty());
    for field in column.fields() {
        match plain(field, decimal_mark) {
            // A field that is null only by its value changes no type here, and is taken out later.
            Some(own) if !has_nulls || !column.nulls.has_text(&field.clean(column.text)) => {
                words.push(own);
                plain_bits |= own;
            }
            _ => {
                words.push(unusual.read(column, (words.len(), field), kind, narrowing)?);
                decimal_mark = narrowing.style.notations.decimal_mark();
            }
        }
    }
    unusual.symbols.note(None, plain_bits == 0);
    Ok((words, unusual))
}

fn of_kind(column: &Column, kind: Kind, narrowing: &mut Narrowing) -> Result<Numbers, Stop> {
    let text = column.text.as_bytes();
    let (words, unusual) = match kind {
        Kind::Ints => words_of(column, kind, narrowing, |field, _| plain::int(text, field).map(|int| int as u64)),
        Kind::Amounts => {
            words_of(column, kind, narrowing, |field, mark| plain::cents(text, field, mark?).map(|cents| cents as u64))
        }
        Kind::Floats => words_of(column, kind, narrowing, |field, mark| match mark {
            Some(mark) => plain::float(text, field, mark).map(f64::to_bits),
            None => exact_float(plain::int(text, field)?).map(f64::to_bits),
        }),
    }?;
    // `NaN` may be a name, and a filter may leave only the rows of one symbol.
    if unusual.missing_rows.len() + unusual.non_finite == words.len() || unusual.symbols.clash().is_some() {
        return Err(Stop::NotNumbers);
    }
    let (nulls, words) = (unusual.nulls(words.len()), Buffer::from_vec(words));
    let chunk = match kind {
        Kind::Ints => Chunk::new(Int64Array::new(words.into(), nulls), Meaning::Ints(None)),
        Kind::Amounts => Chunk::new(Decimal64Array::new(words.into(), nulls), Meaning::Decimals(AMOUNT_PLACES as u32)),
        Kind::Floats => Chunk::new(Float64Array::new(words.into(), nulls), Meaning::Floats(DType::Float64)),
    };
    let chunk = Chunk { symbols: unusual.symbols, has_amounts: kind == Kind::Amounts, ..chunk };
    Ok(Numbers { chunk, are_plain: kind == Kind::Ints && !unusual.has_any })
}

/// Reads a column as the first kind that holds all its numbers, from `kind` on. Returns `None` if no kind does.
pub fn numbers(column: &Column, mut kind: Kind, narrowing: &mut Narrowing) -> Result<Option<Numbers>, Surprise> {
    loop {
        match of_kind(column, kind, narrowing) {
            Ok(numbers) => return Ok(Some(numbers)),
            Err(Stop::Needs(wider)) => kind = wider,
            Err(Stop::NotNumbers) => return Ok(None),
            Err(Stop::Surprise(surprise)) => return Err(surprise),
        }
    }
}
