//! Takes a field apart into its sign, its symbol and its digits, and finds the notations that it fits.

use super::notation::{Basis, Notations, Style, is_space, plain_mark};
use super::symbol::Symbol;
use crate::remedy::{Message, Remedy};

/// The characters that count as a minus: a hyphen, a minus sign, and the dash that word processors put for it.
const MINUS: [char; 3] = ['-', '\u{2212}', '\u{2013}'];
/// The limit on the bytes before a number's first digit. Most of them may be a spreadsheet's padding.
const MOST_PREFIX: usize = 32;
/// The number of digits after the decimal mark of an amount.
pub const AMOUNT_PLACES: usize = 2;

/// How a field that looks like a number fits the notations of its column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// The field is a number with so many digits after its decimal mark, in one of these notations.
    Number {
        places: usize,
        notations: Notations,
    },
    /// The field has two readings, until it is known whether this character is the decimal mark.
    Doubtful(char),
    /// The field is in a notation that its column is not in.
    Misfit,
    Text,
}

/// A field that is a number in some notation.
#[derive(Clone, Copy, Debug)]
pub struct Numeral<'a> {
    pub is_negative: bool,
    pub symbol: Option<Symbol>,
    /// The digits, with any marks between them.
    body: &'a str,
    /// The exponent with its `e`, or an empty string if there is none.
    pub exponent: &'a str,
    /// The number of digits after the last mark.
    last_digits: usize,
    /// The notations in which the last mark is the decimal mark.
    with_fraction: Notations,
    /// The notations in which the number has no decimal mark.
    whole: Notations,
}

/// The runs of digits that a number has so far, with a mark between each two.
#[derive(Clone, Copy)]
struct DigitGroups {
    count: usize,
    last_len: usize,
    /// The notations in which every one of the marks is the thousands separator.
    separated_by: Notations,
    /// Whether the runs before the last could be groups of three digits.
    are_threes: bool,
    /// Whether the runs before the last could be groups of two digits, as in India.
    are_twos: bool,
}

impl DigitGroups {
    fn first(digits: &[u8]) -> Self {
        let starts_group = |most: usize| (1..=most).contains(&digits.len()) && digits[0] != b'0';
        let (are_threes, are_twos) = (starts_group(3), starts_group(2));
        Self { count: 1, last_len: digits.len(), separated_by: Notations::ALL, are_threes, are_twos }
    }

    /// Returns these runs, followed by a mark and a run of `len` digits.
    fn and(self, mark: char, len: usize) -> Self {
        let was = |wanted: usize| self.count == 1 || self.last_len == wanted;
        Self {
            count: self.count + 1,
            last_len: len,
            separated_by: self.separated_by & Notations::with_thousands(mark),
            are_threes: self.are_threes && was(3),
            are_twos: self.are_twos && was(2) && mark == ',',
        }
    }

    /// Returns the notations in which the runs make a whole number.
    fn notations(self) -> Notations {
        let are_grouped = self.last_len == 3 && (self.are_threes || self.are_twos);
        if self.count == 1 || are_grouped { self.separated_by } else { Notations::NONE }
    }
}

/// Returns the digits that some text starts with.
#[inline(always)]
fn leading_digits(text: &[u8]) -> &[u8] {
    &text[..text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len())]
}

/// Returns the mark that some text starts with, as the table of notations writes it, and its length in bytes. A
/// character counts as a mark only if a digit follows.
#[inline(always)]
fn leading_mark(text: &str) -> Option<(char, usize)> {
    let first = text.chars().next()?;
    let (mark, len) = (plain_mark(first), first.len_utf8());
    (matches!(mark, '.' | ',' | '\'' | ' ') && text.as_bytes().get(len)?.is_ascii_digit()).then_some((mark, len))
}

/// Returns the length in bytes of the exponent that some text starts with, or 0 if there is none.
#[inline(always)]
fn exponent_len(text: &[u8]) -> usize {
    let ([b'e' | b'E', b'+' | b'-', digits @ ..] | [b'e' | b'E', digits @ ..]) = text else { return 0 };
    match leading_digits(digits).len() {
        0 => 0,
        len => text.len() - digits.len() + len,
    }
}

/// The number of signs and brackets that stand on one side of a number's digits.
#[derive(Default)]
struct Signs {
    minus: usize,
    plus: usize,
    brackets: usize,
}

impl Signs {
    /// Counts the signs and brackets at either end of the text on one side of the digits, and returns the text that is
    /// left.
    fn taken_from<'a>(&mut self, side: &'a str, bracket: char) -> &'a str {
        side.trim_matches(|letter| {
            match letter {
                '+' => self.plus += 1,
                _ if letter == bracket => self.brackets += 1,
                _ if MINUS.contains(&letter) => self.minus += 1,
                _ => return is_space(letter),
            }
            true
        })
    }
}

/// Reads the text before and after some digits. Returns whether it makes them negative and which symbol it has, or
/// `None` if it cannot belong to a number.
fn sign_and_symbol(before: &str, after: &str, has_cents: bool) -> Option<(bool, Option<Symbol>)> {
    let (mut leading, mut trailing) = (Signs::default(), Signs::default());
    let sides = (leading.taken_from(before, '('), trailing.taken_from(after, ')'));
    let negations = leading.minus + trailing.minus + leading.brackets;
    // A trailing plus needs cents before it, because `65+` is a range of ages.
    if leading.brackets != trailing.brackets
        || negations + leading.plus + trailing.plus > 1
        || trailing.plus > 0 && !has_cents
    {
        return None;
    }
    let is_set_apart = has_cents || before.contains(is_space) || after.starts_with(is_space);
    let symbol = match sides {
        ("", "") => None,
        (written, "") | ("", written) => Some(Symbol::of(written, is_set_apart)?),
        _ => return None,
    };
    Some((negations > 0, symbol))
}

impl<'a> Numeral<'a> {
    /// Returns whether a glance shows that some text is not a numeral, as it does for most words, names and dates.
    #[inline]
    pub fn is_plainly_none(text: &str) -> bool {
        let bytes = text.as_bytes();
        match bytes {
            [] => true,
            [b'0'..=b'9', ..] => matches!(bytes[leading_digits(bytes).len()..], [b'-' | b'/' | b':', b'0'..=b'9', ..]),
            // A symbol is on only one side, and a word is set apart from the digits.
            [first, ..] if first.is_ascii_alphabetic() => {
                bytes[bytes.len() - 1].is_ascii_alphabetic() || bytes.iter().all(u8::is_ascii_alphanumeric)
            }
            _ => false,
        }
    }

    /// Takes a field apart, or returns `None` if it is a number in no notation. The text must have no padding.
    #[inline]
    pub fn of(text: &'a str) -> Option<Self> {
        if Self::is_plainly_none(text) {
            return None;
        }
        match text.bytes().take(MOST_PREFIX).position(|byte| byte.is_ascii_digit()) {
            Some(first_digit) => Self::with_digits(text, first_digit),
            None => Self::accountants_zero(text),
        }
    }

    fn with_digits(text: &'a str, first_digit: usize) -> Option<Self> {
        let bytes = text.as_bytes();
        let start = match bytes[..first_digit] {
            // The point of `Rs.100` is not a decimal one, as that of `$.50` is.
            [.., letter, b'.'] if letter.is_ascii_alphabetic() => first_digit,
            [.., b'.' | b','] => first_digit - 1,
            _ => first_digit,
        };
        let mut groups = DigitGroups::first(leading_digits(&bytes[start..]));
        let (mut end, mut with_fraction) = (start + groups.last_len, Notations::NONE);
        while let Some((mark, mark_len)) = leading_mark(&text[end..]) {
            let len = leading_digits(&bytes[end + mark_len..]).len();
            with_fraction = groups.notations() & Notations::with_decimal(mark);
            (groups, end) = (groups.and(mark, len), end + mark_len + len);
        }
        let (before, body, mut whole) = (&text[..start], &text[start..end], groups.notations());
        let (exponent, mut after) = text[end..].split_at(exponent_len(&bytes[end..]));
        let mut has_cents = !with_fraction.is_empty() && groups.last_len == AMOUNT_PLACES;
        // `12.-` and `12,--` are whole amounts, and not negative ones.
        let is_dash = |letter| MINUS.contains(&letter) || letter == '\u{2014}';
        if let Some(dashes) = after.strip_prefix(['.', ',']).filter(|rest| rest.starts_with(is_dash)) {
            (with_fraction, whole) = (Notations::NONE, whole & Notations::with_decimal(after.as_bytes()[0].into()));
            (after, has_cents) = (dashes.trim_start_matches(is_dash), true);
        }
        if !exponent.is_empty() && groups.count > 1 {
            whole = Notations::NONE;
        }
        let (is_negative, symbol) = match (before.as_bytes(), after.as_bytes()) {
            _ if with_fraction.is_empty() && whole.is_empty() => return None,
            ([] | [b'-'], []) => (!before.is_empty(), None),
            // A plus before digits that are grouped by spaces marks a telephone number.
            ([b'+'], []) if whole == Notations::with_thousands(' ') => return None,
            ([.., last], _) if last.is_ascii_alphabetic() && !has_cents => return None,
            _ => sign_and_symbol(before, after, has_cents)?,
        };
        Some(Self { is_negative, symbol, body, exponent, last_digits: groups.last_len, with_fraction, whole })
    }

    /// Reads a symbol and a dash, which is how spreadsheets write an amount of zero.
    fn accountants_zero(text: &str) -> Option<Self> {
        let written = text.strip_suffix(MINUS).or_else(|| text.strip_prefix(MINUS))?;
        let symbol = Some(Symbol::of(written.trim_matches(is_space), false)?);
        let (with_fraction, whole) = (Notations::NONE, Notations::ALL);
        Some(Self { is_negative: false, symbol, body: "0", exponent: "", last_digits: 1, with_fraction, whole })
    }

    #[inline]
    pub fn fit(&self, Style { notations, basis }: Style) -> Fit {
        let (with_fraction, whole) = (self.with_fraction & notations, self.whole & notations);
        match (with_fraction.is_empty(), whole.is_empty()) {
            _ if basis != Basis::Stated && self.is_like_an_ip_address() => Fit::Text,
            (true, true) if basis == Basis::StatedOrText => Fit::Text,
            (true, true) => Fit::Misfit,
            (true, false) => Fit::Number { places: 0, notations: whole },
            (false, false) => Fit::Doubtful(if with_fraction.is_within(Notations::POINT) { '.' } else { ',' }),
            (false, true) => {
                let may_be_a_list = basis == Basis::FieldsBetweenCommas
                    && self.with_fraction == Notations::COMMA
                    && self.last_digits != AMOUNT_PLACES
                    && self.symbol.is_none();
                if may_be_a_list && notations.decimal_mark().is_none() {
                    return Fit::Doubtful(',');
                }
                Fit::Number { places: self.last_digits, notations: with_fraction }
            }
        }
    }

    /// Returns whether the numeral looks like an IP address, such as `192.168.100.101`.
    fn is_like_an_ip_address(&self) -> bool {
        let parts = || self.body.split('.');
        self.whole == Notations::with_thousands('.')
            && self.symbol.is_none()
            && self.body.len() >= "1.100.100.100".len()
            && parts().count() == 4
            && parts().all(|part| part.parse::<u8>().is_ok())
    }

    /// Returns the notations of a column that are still possible after this doubtful field.
    pub fn leaves(&self, notations: Notations) -> Notations {
        if self.whole.is_empty() { notations } else { notations & (self.with_fraction | self.whole) }
    }

    /// Explains why the field cannot be read, given that it is doubtful or a misfit.
    pub fn objection(&self, fit: Fit) -> Message {
        let fraction = self.plainly(self.last_digits);
        match fit {
            Fit::Doubtful(_) if self.whole.is_empty() => {
                Remedy::NameCommaOrText.after(format!("could be {fraction} or a list"))
            }
            Fit::Doubtful(mark) => {
                let remedy = if mark == '.' { Remedy::NamePoint } else { Remedy::NameComma };
                let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
                remedy.after(format!("could be {fraction} or {}", self.plainly(0)))
            }
            _ => Remedy::CheckNotation.after("has another decimal mark or thousands separator than its column"),
        }
    }

    /// Returns whether the field has nothing but digits, a plus or minus before them, a decimal mark and an exponent.
    /// `text` is the whole field.
    pub fn is_plain(&self, text: &str, places: usize) -> bool {
        let marks = self.body.bytes().filter(|byte| !byte.is_ascii_digit()).count();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        marks == usize::from(places > 0) && unsigned.len() == self.body.len() + self.exponent.len()
    }

    fn each_digit(&self) -> impl Iterator<Item = u8> {
        self.body.bytes().filter(u8::is_ascii_digit)
    }

    /// Returns all the digits as one int with the numeral's sign, if that fits.
    #[inline]
    pub fn digits(&self) -> Option<i64> {
        let add = |above: i64, digit: u8| above.checked_mul(10)?.checked_add((digit - b'0').into());
        self.each_digit().try_fold(0, add).map(|digits| digits * (1 - 2 * i64::from(self.is_negative)))
    }

    /// Returns the number as programs write it, given the number of digits after its decimal mark.
    pub fn plainly(&self, places: usize) -> String {
        let sign = self.is_negative.then_some('-');
        let mut text = String::from_iter(sign.into_iter().chain(self.each_digit().map(char::from)));
        if places > 0 {
            text.insert(text.len() - places, '.');
        }
        text + self.exponent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, style: Style) -> String {
        match Numeral::of(text).map(|numeral| (numeral, numeral.fit(style))) {
            Some((numeral, Fit::Number { places, .. })) => {
                numeral.plainly(places) + &numeral.symbol.map_or(String::new(), |symbol| format!(" {symbol}"))
            }
            Some((_, Fit::Doubtful(_))) => "doubtful".into(),
            Some((_, Fit::Misfit)) => "misfit".into(),
            Some((_, Fit::Text)) | None => "text".into(),
        }
    }

    #[test]
    fn a_field_with_one_reading_needs_no_other() {
        for (text, number) in [
            ("-1,234.56", "-1234.56"),
            ("-1.234,56", "-1234.56"),
            ("1\u{202f}234\u{a0}567,5", "1234567.5"),
            ("1\u{2019}234.50", "1234.50"),
            ("₹12,34,567.89", "1234567.89 ₹"),
            ("1,234,567", "1234567"),
            ("0,345", "0.345"),
            ("1234.567", "1234.567"),
            ("1,5E+3", "1.5E+3"),
            ("($45.50)", "-45.50 $"),
            ("$ (45.50)", "-45.50 $"),
            ("(45,50 €)", "-45.50 €"),
            ("-$.50", "-.50 $"),
            ("R$ -3,00", "-3.00 R$"),
            ("CHF-12.50", "-12.50 CHF"),
            ("Rs. 100", "100 Rs."),
            ("12,50-", "-12.50"),
            ("12,50+", "12.50"),
            ("\u{2212}3", "-3"),
            ("Fr. 1'200.\u{2013}", "1200 Fr."),
            ("1.200,--", "1200"),
            ("$ -", "0 $"),
            ("7 %", "7 %"),
        ] {
            assert_eq!(read(text, Style::ANY), number, "{text}");
        }
    }

    #[test]
    fn what_only_resembles_a_number_is_text() {
        let texts = "1,2,3|12,34.5|1,2345.6|123,45,678|012 345|1.234.5|1,234 567|2025-01-31|31.01.2025|65+|(5|-(5)|-5-|\
                     $5%|USD100|5 kg|No.5|192.168.100.101|1,|-|1e|1_000|5 6|+34 699 123 456";
        texts.split('|').for_each(|text| assert_eq!(read(text, Style::ANY), "text", "{text}"));
    }

    #[test]
    fn the_column_decides_between_two_readings() {
        let styles =
            [Notations::ALL, Notations::POINT, Notations::COMMA].map(|notations| Style::ANY.narrowed(notations));
        assert_eq!(styles.map(|style| read("1,500", style)), ["doubtful", "1500", "1.500"]);
        assert_eq!(styles.map(|style| read("1.500", style)), ["doubtful", "1.500", "1500"]);
        assert_eq!(styles.map(|style| read("1,5", style)), ["1.5", "misfit", "1.5"]);
        let between_commas = styles.map(|style| Style { basis: Basis::FieldsBetweenCommas, ..style });
        assert_eq!(between_commas.map(|style| read("1,5", style)), ["doubtful", "misfit", "1.5"]);
        assert_eq!(between_commas.map(|style| read("1,50", style)), ["1.50", "misfit", "1.50"]);
    }
}
