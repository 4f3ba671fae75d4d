//! Remembers how the general rules read amounts such as `$1,234.56`, since a column has few patterns of them.
//!
//! Two amounts that differ only in their digits, leading zeros aside, have the same sign, symbol and notation.

use foldhash::HashMap;
use std::hint::select_unpredictable;

const MOST_BYTES: usize = 32;
/// The byte that pads a pattern. It never occurs in UTF-8.
const FILLER: u8 = 0xff;

/// A field with a 9 for each digit that is not a leading zero.
#[derive(PartialEq, Eq, Hash)]
struct Pattern([u128; MOST_BYTES / size_of::<u128>()]);

/// Returns the pattern of a field and all its digits as one number, or `None` if the field is too long. The number
/// wraps only if there are more digits than an amount can have.
#[inline]
fn pattern_and_digits(field: &[u8]) -> Option<(Pattern, i64)> {
    let (mut pattern, mut digits, mut stand_in) = ([FILLER; MOST_BYTES], 0i64, b'0');
    for (place, &byte) in pattern.get_mut(..field.len())?.iter_mut().zip(field) {
        let (is_digit, digit) = (byte.is_ascii_digit(), byte.wrapping_sub(b'0'));
        digits = select_unpredictable(is_digit, digits.wrapping_mul(10).wrapping_add(digit.into()), digits);
        stand_in = select_unpredictable(matches!(byte, b'1'..=b'9'), b'9', stand_in);
        *place = select_unpredictable(is_digit, stand_in, byte);
    }
    Some((Pattern(bytemuck::cast(pattern)), digits))
}

/// The sign of each pattern that has been read as an amount, in one column of one block.
#[derive(Default)]
pub struct Patterns(HashMap<Pattern, i64>);

impl Patterns {
    /// Notes that a field, with any quotes and padding, has been read as an amount of so many cents.
    pub fn learn(&mut self, field: &[u8], cents: i64) {
        self.0.extend(pattern_and_digits(field).map(|(pattern, _)| (pattern, cents.signum())));
    }

    /// Returns the cents of a field, if a field of the same pattern has been read.
    #[inline]
    pub fn cents(&self, field: &[u8]) -> Option<i64> {
        let (pattern, digits) = pattern_and_digits(field)?;
        self.0.get(&pattern).map(|sign| sign * digits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::columnar::{Parsed, Style, has_leading_zero};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]

        #[test]
        fn a_field_of_a_known_pattern_has_what_the_general_rules_give(
            form in "(|-|\\(|\\$|-\\$|EUR |\u{2212})#{1,3}([,. ']###){0,5}[.,]##(|-|\\)| €|%)",
            digits in prop::array::uniform2("[0159]{20}"),
        ) {
            let [first, second] = digits.map(|digits| digits.chars().fold(form.clone(), |field, digit| {
                field.replacen('#', &digit.to_string(), 1)
            }));
            let reading = |field: &str| {
                let parsed = Parsed::of(field, Style::ANY);
                let fit = parsed.numeral.map(|(_, fit)| fit);
                (parsed.symbol(), fit, parsed.is_zero_or_missing(), has_leading_zero(field.as_bytes()))
            };
            let Some(cents) = Parsed::of(&first, Style::ANY).cents() else { return Ok(()) };
            let mut patterns = Patterns::default();
            patterns.learn(first.as_bytes(), cents);
            prop_assert_eq!(patterns.cents(first.as_bytes()), (first.len() <= MOST_BYTES).then_some(cents));
            if let Some(own) = patterns.cents(second.as_bytes()) {
                prop_assert_eq!(Some(own), Parsed::of(&second, Style::ANY).cents());
                prop_assert_eq!(reading(&first), reading(&second));
            }
        }
    }
}
