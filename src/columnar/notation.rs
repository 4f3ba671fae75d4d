//! The ways in which a text file may write a number. This is the one table of them.
//!
//! A field fits some of the notations, and a column is in those that all its fields fit. Only a field such as `1,500`
//! fits two notations that give it different values, and it stays unread while both are left.

use std::ops::{BitAnd, BitOr};

/// A decimal mark with a thousands separator. A space stands for any kind of space, and an apostrophe for a curly one
/// too.
struct Notation {
    decimal: char,
    thousands: char,
}

const NOTATIONS: [Notation; 6] = [
    // 1,234,567.89 in the United States and Britain, and 12,34,567.89 in India
    Notation { decimal: '.', thousands: ',' },
    // 1'234'567.89 in Switzerland
    Notation { decimal: '.', thousands: '\'' },
    // 1 234 567.89 in science
    Notation { decimal: '.', thousands: ' ' },
    // 1.234.567,89 in Germany
    Notation { decimal: ',', thousands: '.' },
    // 1 234 567,89 in France
    Notation { decimal: ',', thousands: ' ' },
    // 1'234'567,89 in Switzerland and Italy
    Notation { decimal: ',', thousands: '\'' },
];

/// A set of the notations in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Notations(u8);

impl Notations {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << NOTATIONS.len()) - 1);
    pub const POINT: Self = Self::with_decimal('.');
    pub const COMMA: Self = Self::with_decimal(',');

    /// Returns the notations that have `mark` as their decimal mark, or if not `is_decimal`, as their thousands
    /// separator.
    #[inline]
    const fn with_mark(mark: char, is_decimal: bool) -> Self {
        let (mut row, mut rows) = (0, 0);
        while row < NOTATIONS.len() {
            let own = if is_decimal { NOTATIONS[row].decimal } else { NOTATIONS[row].thousands };
            rows |= ((own == mark) as u8) << row;
            row += 1;
        }
        Self(rows)
    }

    pub const fn with_decimal(mark: char) -> Self {
        Self::with_mark(mark, true)
    }

    #[inline]
    pub fn with_thousands(separator: char) -> Self {
        Self::with_mark(plain_mark(separator), false)
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    pub fn is_within(self, others: Self) -> bool {
        self & others == self
    }

    /// Returns the decimal mark, if all the notations of the set have the same one.
    pub fn decimal_mark(self) -> Option<u8> {
        let marks = [(Self::POINT, b'.'), (Self::COMMA, b',')];
        marks.into_iter().find(|&(those, _)| !self.is_empty() && self.is_within(those)).map(|(_, mark)| mark)
    }
}

impl BitAnd for Notations {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Notations {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// How the fields of a column are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    /// The notations that the column may still be in.
    pub notations: Notations,
    pub basis: Basis,
}

/// What the notations of a column rest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The notations follow from the column's fields.
    Fields,
    /// The notations follow from the column's fields, in a file whose fields are separated by commas. There `"1,5"` may
    /// as well be a list.
    FieldsBetweenCommas,
    /// The caller has stated the notations.
    Stated,
    /// The notations are stated, and a number in any other notation is text.
    StatedOrText,
}

impl Style {
    /// The style in which a field has a value only if that value is the same in every notation that it fits.
    pub const ANY: Self = Self { notations: Notations::ALL, basis: Basis::Fields };
    /// The style of text that has no other fields to go by, such as the name of a folder.
    pub const POINT: Self = Self { notations: Notations::POINT, basis: Basis::StatedOrText };
    pub const COMMA: Self = Self { notations: Notations::COMMA, basis: Basis::StatedOrText };
    /// The style in which every field is text, except that an empty field is missing.
    pub const TEXT: Self = Self { notations: Notations::NONE, basis: Basis::StatedOrText };

    pub fn narrowed(self, to: Notations) -> Self {
        Self { notations: self.notations & to, ..self }
    }
}

pub fn is_space(letter: char) -> bool {
    letter == ' ' || !letter.is_ascii() && letter.is_whitespace()
}

/// Returns a mark as the table of notations writes it.
pub fn plain_mark(mark: char) -> char {
    match mark {
        '\u{2019}' | '\u{2bc}' => '\'',
        _ if is_space(mark) => ' ',
        _ => mark,
    }
}
