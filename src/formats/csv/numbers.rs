//! Reads a column of one block as an array of numbers, if one type holds them all. Type inference on its text sees to the rest.

use super::column::Column;
use super::styles::{Narrowing, Surprise};
use crate::columnar::{AMOUNT_PLACES, Chunk, Meaning, Parsed, Spelling, Symbols, exact_float, has_leading_zero};
use crate::exact::EXACT_INTS;
use crate::shape::DType;
use arrow_array::{Decimal64Array, Float64Array, Int64Array};
use arrow_buffer::{Buffer, NullBufferBuilder};

/// So many digits never overflow an `int64`.
const SAFE_DIGITS: usize = 18;
/// A whole number with more may have no `float64`, which matters if its column turns out to have floats.
const SAFE_WHOLE_DIGITS: usize = 15;
const CENTS_IN_ONE: i64 = 10i64.pow(AMOUNT_PLACES as u32);

/// Each holds the numbers of those before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Ints,
    Amounts,
    Floats,
}

pub struct Numbers {
    pub chunk: Chunk,
    /// Whether they are written just as ints are, so that they can stand for their spellings.
    pub are_plain: bool,
}

/// Why the fields are not all of a kind.
enum Stop {
    Needs(Kind),
    NotNumbers,
    Surprise(Surprise),
}

/// `None` unless they are some digits without a leading zero.
#[inline(always)]
fn plain_digits(digits: &[u8], most: usize) -> Option<i64> {
    if digits.is_empty() || digits.len() > most || digits[0] == b'0' && digits.len() > 1 {
        return None;
    }
    digits.iter().try_fold(0, |above: i64, byte| byte.is_ascii_digit().then(|| 10 * above + i64::from(byte - b'0')))
}

/// An int that is written the one usual way.
#[inline(always)]
fn plain_int(field: &[u8]) -> Option<i64> {
    match field {
        [b'-', digits @ ..] => plain_digits(digits, SAFE_DIGITS).filter(|&int| int > 0).map(|int| -int),
        digits => plain_digits(digits, SAFE_DIGITS),
    }
}

/// The cents of an amount without symbols or separators.
#[inline(always)]
fn plain_cents(field: &[u8], decimal_mark: u8) -> Option<i64> {
    // Signs come in any order, so a branch on one would often be guessed wrongly.
    let is_negative = field.first() == Some(&b'-');
    let cents = match field[usize::from(is_negative)..] {
        [ref whole @ .., mark, tenths @ b'0'..=b'9', hundredths @ b'0'..=b'9'] if mark == decimal_mark => {
            plain_digits(whole, SAFE_WHOLE_DIGITS)? * CENTS_IN_ONE
                + i64::from(10 * (tenths - b'0') + (hundredths - b'0'))
        }
        ref whole => plain_digits(whole, SAFE_WHOLE_DIGITS)? * CENTS_IN_ONE,
    };
    Some(cents * (1 - 2 * i64::from(is_negative)))
}

/// A float that is sure to be read so by the general rules too.
#[inline(always)]
fn plain_float(field: &[u8], decimal_mark: u8) -> Option<f64> {
    let value: f64 = if decimal_mark == b'.' {
        fast_float2::parse(field).ok()?
    } else {
        let mut with_point = [0; 32];
        let with_point =
            with_point.get_mut(..field.len()).filter(|_| !field.contains(&b'.') && !field.ends_with(b","))?;
        with_point.iter_mut().zip(field).for_each(|(copy, &byte)| *copy = if byte == b',' { b'.' } else { byte });
        fast_float2::parse(with_point).ok()?
    };
    // A long int may have been rounded, and `-0` is the int 0.
    (value.abs() < EXACT_INTS as f64 && value.to_bits() != (-0f64).to_bits() && !has_leading_zero(field))
        .then_some(value)
}

impl Kind {
    /// The word of a field that is written in the plainest way. Until a column's decimal mark is known, only an int is.
    #[inline(always)]
    fn plain_word(self, field: &[u8], decimal_mark: Option<u8>) -> Option<u64> {
        match (self, decimal_mark) {
            (Self::Ints, _) => plain_int(field).map(|int| int as u64),
            (Self::Amounts, mark) => plain_cents(field, mark?).map(|cents| cents as u64),
            (Self::Floats, Some(mark)) => plain_float(field, mark).map(f64::to_bits),
            (Self::Floats, None) => exact_float(plain_int(field)?).map(f64::to_bits),
        }
    }

    /// The word of any field that is not missing.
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

fn of_kind(column: &Column, kind: Kind, narrowing: &mut Narrowing) -> Result<Numbers, Stop> {
    let rows = column.fields().len();
    let (mut words, mut nulls) = (Vec::with_capacity(rows), NullBufferBuilder::new(rows));
    let (mut symbols, mut plain_bits) = (Symbols::default(), 0);
    let (mut unusual_rows, mut rows_without_digits) = (0, 0);
    let mut decimal_mark = narrowing.style.notations.decimal_mark();
    for field in column.fields() {
        if let Some(word) = kind.plain_word(field.raw(column.text), decimal_mark)
            && (column.nulls.is_empty() || column.cleaned(field).is_some())
        {
            words.push(word);
            nulls.append_non_null();
            plain_bits |= word;
            continue;
        }
        let cleaned = column.cleaned(field).unwrap_or_default();
        let parsed = Parsed::of(&cleaned, narrowing.style);
        parsed.numeral.map_or(Ok(()), |(_, fit)| narrowing.note(fit)).map_err(Stop::Surprise)?;
        if has_leading_zero(cleaned.as_bytes()) {
            return Err(Stop::NotNumbers);
        }
        let is_missing = parsed.spelling == Spelling::Missing;
        words.push(if is_missing { 0 } else { kind.word(&parsed)? });
        nulls.append(!is_missing);
        symbols.note(parsed.symbol(), parsed.is_zero_or_missing());
        decimal_mark = narrowing.style.notations.decimal_mark();
        unusual_rows += 1;
        rows_without_digits += usize::from(matches!(parsed.spelling, Spelling::Missing | Spelling::FloatWord(_)));
    }
    symbols.note(None, plain_bits == 0);
    // `NaN` may be a name, and a filter may leave only the rows of one symbol.
    if rows_without_digits == rows || symbols.clash().is_some() {
        return Err(Stop::NotNumbers);
    }
    let (words, nulls) = (Buffer::from_vec(words), nulls.finish());
    let chunk = match kind {
        Kind::Ints => Chunk::new(Int64Array::new(words.into(), nulls), Meaning::Ints(None)),
        Kind::Amounts => Chunk::new(Decimal64Array::new(words.into(), nulls), Meaning::Decimals(AMOUNT_PLACES as u32)),
        Kind::Floats => Chunk::new(Float64Array::new(words.into(), nulls), Meaning::Floats(DType::Float64)),
    };
    let chunk = Chunk { symbols, has_amounts: kind == Kind::Amounts, ..chunk };
    Ok(Numbers { chunk, are_plain: kind == Kind::Ints && unusual_rows == 0 })
}

/// They are of the first kind that holds them, from `kind` on.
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
