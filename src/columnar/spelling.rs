//! Finds what a piece of text stands for: a number, a missing cell, or just words.

use super::notation::Style;
use super::numeral::{AMOUNT_PLACES, Fit, Numeral};
use super::symbol::Symbol;
use crate::exact::EXACT_INTS;

/// What Excel and MySQL write for a missing cell. Unlike `NA`, neither can be a name.
pub const NULL_MARKERS: [&str; 2] = ["#N/A", "\\N"];
/// The bound on the digits of an amount, which has up to 18 of them.
pub const CENTS_LIMIT: u64 = 10u64.pow(18);
/// The powers of ten up to 10^15, all of which `float64` holds exactly.
pub const POWERS_OF_TEN: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    Missing,
    Int(i64),
    /// An int above `i64::MAX`.
    Large(u64),
    Float(f64),
    /// `NaN` or an infinity, which could also be an ordinary word.
    FloatWord(f64),
    /// An int that no int type can hold, and nor can `float64`.
    Unrepresentable,
    /// A number whose column leaves it two readings, or none.
    Unsettled,
    Words,
}

/// Does what `trim` does, but is quicker to find that most text has no padding.
#[inline(always)]
fn unpadded(text: &str) -> &str {
    if let [b'!'..=b'~', .., b'!'..=b'~'] = text.as_bytes() { text } else { text.trim() }
}

impl Spelling {
    /// Reads text in the way that programs write numbers, without symbols or separators.
    pub fn of(text: &str) -> Self {
        let text = unpadded(text);
        match text.as_bytes().first() {
            None => return Self::Missing,
            Some(b'0'..=b'9' | b'+' | b'-' | b'.' | b'i' | b'I' | b'n' | b'N' | b'#' | b'\\') => {}
            Some(_) => return Self::Words,
        }
        if let Ok(int) = text.parse() {
            return Self::Int(int);
        }
        if let Ok(int) = text.parse() {
            return Self::Large(int);
        }
        let Ok(float) = text.parse::<f64>() else {
            let is_gap = ["NA", "N/A", "null"].iter().any(|word| text.eq_ignore_ascii_case(word));
            return if is_gap || NULL_MARKERS.contains(&text) { Self::Missing } else { Self::Words };
        };
        let unsigned = text.trim_start_matches(['+', '-']);
        if unsigned.starts_with(char::is_alphabetic) {
            Self::FloatWord(float)
        } else if unsigned.bytes().all(|byte| byte.is_ascii_digit())
            && format!("{:.0}", float.abs()) != unsigned.trim_start_matches('0')
        {
            Self::Unrepresentable
        } else {
            Self::Float(float)
        }
    }

    fn of_numeral(numeral: &Numeral, places: usize) -> Self {
        match numeral.digits().filter(|_| numeral.exponent.is_empty()) {
            Some(int) if places == 0 => Self::Int(int),
            // The digits and the power of ten are both exact as floats, so their quotient is rounded once. This is
            // Clinger's fast path.
            Some(digits) if u128::from(digits.unsigned_abs()) <= EXACT_INTS && places < POWERS_OF_TEN.len() => {
                let magnitude = digits.unsigned_abs() as f64 / POWERS_OF_TEN[places];
                Self::Float(if numeral.is_negative { -magnitude } else { magnitude })
            }
            _ => Self::of(&numeral.plainly(places)),
        }
    }
}

/// A field of a CSV, read in the style of its column.
#[derive(Clone, Copy)]
pub struct Parsed<'a> {
    pub spelling: Spelling,
    /// The field's numeral and how it fits the column, if the field looks like a number in any notation.
    pub numeral: Option<(Numeral<'a>, Fit)>,
}

impl<'a> Parsed<'a> {
    #[inline]
    pub fn of(text: &'a str, style: Style) -> Self {
        if style == Style::TEXT {
            return Self { spelling: if text.is_empty() { Spelling::Missing } else { Spelling::Words }, numeral: None };
        }
        let text = unpadded(text);
        let numeral = Numeral::of(text).map(|numeral| (numeral, numeral.fit(style)));
        let spelling = match numeral {
            // Of the plain numbers that end in a digit, only one such as `5.e3` is no numeral.
            None if text.ends_with(|last: char| last.is_ascii_digit()) && !text.bytes().any(|byte| byte == b'.') => {
                Spelling::Words
            }
            None => Spelling::of(text),
            Some((numeral, Fit::Number { places, .. })) => Spelling::of_numeral(&numeral, places),
            Some((_, Fit::Doubtful(_) | Fit::Misfit)) => Spelling::Unsettled,
            Some((_, Fit::Text)) => Spelling::Words,
        };
        Self { spelling, numeral }
    }

    /// Returns the numeral and the number of digits after its decimal mark, if the field has been read as a number.
    pub fn number(&self) -> Option<(Numeral<'a>, usize)> {
        if let (numeral, Fit::Number { places, .. }) = self.numeral? { Some((numeral, places)) } else { None }
    }

    pub fn symbol(&self) -> Option<Symbol> {
        self.numeral?.0.symbol
    }

    pub fn is_zero_or_missing(&self) -> bool {
        matches!(self.spelling, Spelling::Missing | Spelling::Int(0) | Spelling::Float(0.0))
    }

    /// Returns the field's value in cents, if it is written as an amount is.
    pub fn cents(&self) -> Option<i64> {
        let (numeral, places) = self.number()?;
        let cents = numeral.digits().filter(|_| places == AMOUNT_PLACES && numeral.exponent.is_empty())?;
        (cents.unsigned_abs() < CENTS_LIMIT).then_some(cents)
    }
}

/// Returns whether some text starts as `007` or `-01.5` do, which marks a code rather than an amount.
#[inline]
pub fn has_leading_zero(text: &[u8]) -> bool {
    // Signs and first digits come in any order, so a branch on one would often be guessed wrongly.
    let byte = |place: usize| text.get(place).copied().unwrap_or_default();
    let starts_at = |place: usize| (byte(place) == b'0') & byte(place + 1).is_ascii_digit();
    starts_at(0) | ((byte(0) == b'+') | (byte(0) == b'-')) & starts_at(1)
}

/// Returns whether a glance shows that a field is not a number, a missing cell or a bool, as it does for most text.
#[inline]
pub fn is_plainly_words(field: &str) -> bool {
    let may_be_a_keyword =
        field.len() <= "infinity".len() && field.starts_with(['i', 'I', 'n', 'N', 't', 'T', 'f', 'F']);
    Numeral::is_plainly_none(field)
        && !field.is_empty()
        && (!may_be_a_keyword || field.ends_with(|last: char| last.is_ascii_digit()))
}

/// Returns the bool that a field of a CSV spells, if it spells one.
pub fn truth(text: &str) -> Option<bool> {
    [false, true].into_iter().find(|&value| text.trim().eq_ignore_ascii_case(if value { "true" } else { "false" }))
}

#[cfg(test)]
mod tests {
    use super::Spelling::{self, *};
    use super::{Parsed, Style, is_plainly_words, truth};
    use proptest::prelude::*;

    #[test]
    fn text_is_a_number_only_if_it_spells_a_plain_one() {
        for (text, spelling) in [
            (" 3 ", Int(3)),
            ("007", Int(7)),
            ("-1.5e3", Float(-1500.0)),
            ("n/A", Missing),
            ("#N/A", Missing),
            ("  ", Missing),
            ("-Inf", FloatWord(f64::NEG_INFINITY)),
            ("1,5", Words),
            ("$5", Words),
            ("0x10", Words),
            ("1_000", Words),
            ("18446744073709551615", Large(u64::MAX)),
            ("18446744073709551616", Float(2f64.powi(64))),
            ("18446744073709551617", Unrepresentable),
        ] {
            assert_eq!(Spelling::of(text), spelling, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(5_000))]

        #[test]
        fn what_is_plainly_words_is_words(
            text in "(?i:inf|infinity|nan|na|n/a|null|true|false|e5|id[0-9]{1,7}|)|[-0-9e/:.]{0,6}",
        ) {
            let is_words = Spelling::of(&text) == Words && truth(&text).is_none();
            prop_assert!(is_words || !is_plainly_words(&text));
            prop_assert!(is_plainly_words(&text) || !text.starts_with("id"));
        }

        #[test]
        fn a_plain_field_is_what_its_text_is(text in "[+-]?[0-9]{0,21}(\\.[0-9]{1,18})?([eE][+-]?[0-9]{1,3})?") {
            let expected = format!("{:?}", Spelling::of(&text));
            prop_assert_eq!(format!("{:?}", Parsed::of(&text, Style::POINT).spelling), &*expected);
            prop_assert_eq!(format!("{:?}", Parsed::of(&text.replace('.', ","), Style::COMMA).spelling), expected);
        }
    }
}
