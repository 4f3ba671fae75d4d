//! What the commas and the points in a CSV's numbers are. Thousands separators are never guessed at.

use crate::columnar::{Mark, Spelling};
use crate::remedy::{Message, Remedy};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// The caller has said so. A number with a comma is text.
    Point,
    /// The caller has said so. A number with a point is an error.
    Comma,
    /// Commas separate the fields, so a number with one is an error.
    NeverComma,
    /// Commas are decimal marks if any in the file can be nothing else.
    Either,
}

/// What a field needs before it can be read.
#[derive(PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// It is like `1,500`, which is an error unless another field proves that commas are decimal marks.
    ProofOfCommas,
    /// It is like `1.500`, which is an error if another field does prove that. Between semicolons, it is one too unless
    /// another field proves that points are.
    NoProofOfCommas,
    Correction,
}

fn is_number(text: &str) -> bool {
    text.ends_with(|last: char| last.is_ascii_digit()) && text.parse::<f64>().is_ok()
}

/// Whether exactly three digits come after a mark.
pub fn ends_like_thousands(field: &[u8], mark: u8) -> bool {
    matches!(field, [.., b'0'..=b'9', found, b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] if *found == mark)
}

fn has_decimal_comma(text: &str) -> bool {
    text.contains(',') && matches!(Spelling::of(text, Mark::PointOrComma), Spelling::Float(_))
}

pub fn proves_commas(text: &str) -> bool {
    has_decimal_comma(text) && !ends_like_thousands(text.as_bytes(), b',')
}

pub fn proves_points(text: &str) -> bool {
    text.contains('.') && is_number(text) && !could_be_thousands(text)
}

impl Rule {
    pub fn new(decimal_comma: Option<bool>, separator: u8) -> Self {
        match decimal_comma {
            Some(true) => Self::Comma,
            Some(false) => Self::Point,
            None if separator == b',' => Self::NeverComma,
            None => Self::Either,
        }
    }

    pub fn mark(self) -> Mark {
        if matches!(self, Self::Comma | Self::Either) { Mark::PointOrComma } else { Mark::Point }
    }

    #[inline]
    pub fn need(self, text: &str) -> Need {
        if self == Self::Point
            || !text.ends_with(|last: char| last.is_ascii_digit())
            || text.starts_with(char::is_alphabetic)
        {
            return Need::Nothing;
        }
        let is_number_with_commas = text.contains(',') && is_number(&text.replace(['.', ','], ""));
        match self {
            Self::Comma if text.contains('.') && (is_number_with_commas || is_number(text)) => Need::Correction,
            Self::Either if proves_commas(text) => Need::Nothing,
            Self::Either if has_decimal_comma(text) => Need::ProofOfCommas,
            Self::Either | Self::NeverComma if is_number_with_commas => Need::Correction,
            Self::Either if could_be_thousands(text) => Need::NoProofOfCommas,
            _ => Need::Nothing,
        }
    }

    /// What is wrong with a field whose need is not met.
    pub fn objection(self, need: Need) -> Message {
        match (self, need) {
            (Self::Comma, _) => Remedy::RemoveThousands.after("has a point, though the decimal mark is a comma"),
            (_, Need::NoProofOfCommas) => {
                Remedy::RemoveThousands.after("has a point, though other numbers have a decimal comma")
            }
            _ => Remedy::NameDecimalMark.after("has a decimal comma or a thousands separator"),
        }
    }
}

/// Whether it is like `12.345`, and not like `0.345` or `1234.567`.
fn could_be_thousands(text: &str) -> bool {
    let unsigned = text.trim_start_matches(['+', '-']);
    ends_like_thousands(unsigned.as_bytes(), b'.')
        && unsigned.len() <= "123.456".len()
        && !unsigned.starts_with('0')
        && is_number(text)
}
