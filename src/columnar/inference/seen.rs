//! Flags for the kinds of cell that type inference has met.

use std::ops::BitOrAssign;

/// A set of the things that a column has been seen to hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen(u16);

impl Seen {
    pub const BOOL: Self = Self(1);
    pub const INT: Self = Self(1 << 1);
    pub const NEGATIVE_INT: Self = Self(1 << 2);
    pub const LARGE_INT: Self = Self(1 << 3);
    pub const FLOAT: Self = Self(1 << 4);
    pub const DECIMAL: Self = Self(1 << 5);
    /// A number that could not be an ordinary word, as the name Nan could.
    pub const PLAIN_NUMBER: Self = Self(1 << 6);
    /// A date that nanoseconds do not reach.
    pub const FAR_DATE: Self = Self(1 << 7);
    /// A schema's text, or another of its types that is not a number.
    pub const DECLARED_NON_NUMERIC: Self = Self(1 << 8);
    /// A number that downloads as the text that it came as.
    pub const KEPT_TEXT: Self = Self(1 << 9);
    pub const LEADING_ZERO: Self = Self(1 << 10);
    pub const BINARY: Self = Self(1 << 11);
    pub const OWN_ORDER: Self = Self(1 << 12);
    /// A CSV's number with cents.
    pub const AMOUNT: Self = Self(1 << 13);
    /// A cell that is neither missing, a number, nor a record.
    pub const NOT_A_RECORD: Self = Self(1 << 14);

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn only_if(self, condition: bool) -> Self {
        if condition { self } else { Self::default() }
    }
}

impl BitOrAssign for Seen {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
