//! Turns a block of CSV text into a batch.

use super::marks::{Need, Rule, ends_like_thousands, proves_commas};
use super::records::{Field, Records, Unclosed, filled_width, is_blank_line};
use crate::columnar::Purpose;
use crate::columnar::{Chunk, Meaning, Spelling, exact_float, has_leading_zero};
use crate::exact::EXACT_INTS;
use crate::remedy::{Message, Remedy};
use crate::shape::DType;
use arrow_array::builder::StringViewBuilder;
use arrow_array::{Float64Array, Int64Array};
use arrow_buffer::{Buffer, NullBufferBuilder};

/// So many digits never overflow an `int64`.
const SAFE_DIGITS: usize = 18;

/// What is wrong, and where in the block.
pub struct Fault {
    pub at: usize,
    pub problem: Message,
}

/// The fields of a block, row after row.
pub fn split(text: &str, separator: u8, width: usize) -> Result<Vec<Field>, Fault> {
    let (mut records, mut fields) = (Records::new(text, 0, separator), Vec::with_capacity(text.len() / 8));
    let unclosed = |Unclosed(at)| Fault { at, problem: Unclosed::PROBLEM.into() };
    loop {
        let (at, first) = (records.position(), fields.len());
        if !records.read(&mut fields).map_err(unclosed)? {
            return Ok(fields);
        }
        let row = &fields[first..];
        if row.len() == width && width > 1 {
            continue;
        }
        let (count, filled) = (row.len(), filled_width(row, text));
        if filled > width || count < width && filled > 0 {
            return Err(Fault {
                at,
                problem: Remedy::CheckDialect.after(format!("it has {count} fields and the header has {width}")),
            });
        }
        let kept = if is_blank_line(row, text) { 0 } else { width };
        fields.resize(first + kept, Field::default());
    }
}

/// One column of a block.
pub struct Column<'a> {
    pub text: &'a str,
    /// Those of the block, from the column's first on.
    pub fields: &'a [Field],
    pub width: usize,
    pub name: &'a str,
    pub rule: Rule,
    /// Whether commas are already known to be decimal marks.
    pub has_proof: bool,
    /// The first field that is wrong unless the rest of the file proves that they are.
    pub unproved: Option<Fault>,
    /// The first field that is wrong if they turn out to be.
    pub doubt: Option<Field>,
}

/// The numbers of a column so far: ints, until a float comes.
struct Numbers {
    words: Vec<u64>,
    nulls: NullBufferBuilder,
    are_floats: bool,
    /// Whether they are written just as ints are, so that they can stand for their spellings.
    are_plain: bool,
    has_digits: bool,
}

impl Numbers {
    /// Nothing if it is not a number that shares a type with the others.
    fn push(&mut self, spelling: Spelling) -> Option<()> {
        let as_float = |int: i64| exact_float(int).map(f64::to_bits);
        let word = match spelling {
            Spelling::Missing => 0,
            Spelling::Int(int) if self.are_floats => as_float(int)?,
            Spelling::Int(int) => int as u64,
            Spelling::Float(float) | Spelling::FloatWord(float) => {
                if !std::mem::replace(&mut self.are_floats, true) {
                    self.words.iter_mut().try_for_each(|word| as_float(*word as i64).map(|bits| *word = bits))?;
                }
                float.to_bits()
            }
            Spelling::Large(_) | Spelling::Unrepresentable | Spelling::Words => return None,
        };
        self.words.push(word);
        self.nulls.append(spelling != Spelling::Missing);
        self.has_digits |= matches!(spelling, Spelling::Int(_) | Spelling::Float(_));
        self.are_plain = false;
        Some(())
    }
}

/// An int that is written the one usual way.
#[inline(always)]
fn plain_int(field: &[u8]) -> Option<i64> {
    let digits = field.strip_prefix(b"-").unwrap_or(field);
    if digits.is_empty() || digits.len() > SAFE_DIGITS || digits[0] == b'0' && field.len() > 1 {
        return None;
    }
    let magnitude = digits
        .iter()
        .try_fold(0, |above: i64, byte| byte.is_ascii_digit().then(|| 10 * above + i64::from(byte - b'0')))?;
    Some(if digits.len() < field.len() { -magnitude } else { magnitude })
}

impl Column<'_> {
    fn fields(&self) -> impl ExactSizeIterator<Item = Field> + use<'_> {
        self.fields.iter().step_by(self.width).copied()
    }

    /// A float that is sure to be read so by the general rules too.
    #[inline(always)]
    fn plain_float(&self, field: &[u8]) -> Option<f64> {
        let parse = |field: &[u8]| fast_float2::parse::<f64, _>(field).ok();
        let value = match self.rule {
            Rule::Point | Rule::NeverComma => parse(field)?,
            _ if let Some(comma) = field.iter().position(|&byte| byte == b',') => {
                let is_decimal_mark = self.has_proof || !ends_like_thousands(field, b',');
                let mut with_point = [0; 32];
                let with_point =
                    with_point.get_mut(..field.len()).filter(|_| is_decimal_mark && comma + 1 < field.len())?;
                with_point.copy_from_slice(field);
                with_point[comma] = b'.';
                parse(with_point)?
            }
            Rule::Either if self.doubt.is_some() || !ends_like_thousands(field, b'.') => parse(field)?,
            Rule::Either | Rule::Comma => return None,
        };
        // A long int may have been rounded, and `-0` is the int 0.
        (value.abs() < EXACT_INTS as f64 && value.to_bits() != (-0f64).to_bits() && !has_leading_zero(field))
            .then_some(value)
    }

    pub fn any(&self, holds: impl Fn(&str) -> bool) -> bool {
        self.fields().any(|field| holds(&field.clean(self.text)))
    }

    pub fn fault(&self, field: Field, objection: Message) -> Fault {
        let problem = objection.prefixed(format!("\"{:.80}\" in column `{}` ", field.clean(self.text), self.name));
        Fault { at: field.start as usize, problem }
    }

    fn check(&mut self, field: Field, cleaned: &str) -> Result<(), Fault> {
        let fault = |need| self.fault(field, self.rule.objection(need));
        match self.rule.need(cleaned) {
            Need::Nothing => {}
            Need::ProofOfCommas if self.has_proof || self.unproved.is_some() => {}
            Need::ProofOfCommas if self.any(proves_commas) => self.has_proof = true,
            need @ Need::ProofOfCommas => self.unproved = Some(fault(need)),
            Need::NoProofOfCommas => self.doubt = self.doubt.or(Some(field)),
            need @ Need::Correction => return Err(fault(need)),
        }
        Ok(())
    }

    /// Nothing unless every cell is missing or is a number, and one type holds them. Type inference on its text sees to the rest.
    fn numbers(&mut self) -> Result<Option<Numbers>, Fault> {
        let (text, rows) = (self.text, self.fields().len());
        let mut numbers = Numbers {
            words: Vec::with_capacity(rows),
            nulls: NullBufferBuilder::new(rows),
            are_floats: false,
            are_plain: true,
            has_digits: false,
        };
        for field in self.fields.iter().step_by(self.width) {
            let raw = field.raw(text);
            let plain = if numbers.are_floats {
                self.plain_float(raw).map(f64::to_bits)
            } else {
                plain_int(raw).map(|int| int as u64)
            };
            if let Some(word) = plain {
                numbers.words.push(word);
                numbers.nulls.append_non_null();
                numbers.has_digits = true;
                continue;
            }
            let cleaned = field.clean(text);
            self.check(*field, &cleaned)?;
            if has_leading_zero(cleaned.as_bytes()) || numbers.push(Spelling::of(&cleaned, self.rule.mark())).is_none()
            {
                return Ok(None);
            }
        }
        Ok(Some(numbers).filter(|numbers| numbers.has_digits))
    }

    fn spellings(&mut self, are_checked: bool) -> Result<Chunk, Fault> {
        let mut texts = StringViewBuilder::with_capacity(self.fields().len());
        for field in self.fields.iter().step_by(self.width) {
            let cleaned = field.clean(self.text);
            if !are_checked {
                self.check(*field, &cleaned)?;
            }
            texts.append_value(cleaned);
        }
        Ok(Chunk::new(texts.finish(), Meaning::Spelled(self.rule.mark())))
    }

    pub fn chunk(&mut self, purpose: Purpose) -> Result<Chunk, Fault> {
        let numbers = if purpose == Purpose::Key { None } else { self.numbers()? };
        let Some(Numbers { words, mut nulls, are_floats, are_plain, .. }) = numbers else {
            return self.spellings(false);
        };
        let (words, nulls) = (Buffer::from_vec(words), nulls.finish());
        let mut chunk = match are_floats {
            true => Chunk::new(Float64Array::new(words.into(), nulls), Meaning::Floats(DType::Float64)),
            false => Chunk::new(Int64Array::new(words.into(), nulls), Meaning::Ints(None)),
        };
        if purpose == Purpose::Both && !are_plain {
            chunk.spellings = Some(Box::new(self.spellings(true)?));
        }
        Ok(chunk)
    }
}
