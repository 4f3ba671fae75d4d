//! The rules that type one cell, for piped tables and files alike.

use crate::shape::Unit;
use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// A value that can only be a key, such as a list.
#[derive(Clone, Debug)]
pub struct Foreign {
    /// The same for equal values, and for no others.
    pub identity: String,
    pub shown: String,
    /// Absent if the value could not be kept, and so cannot be a key either.
    pub value: Option<Arc<dyn Any + Send + Sync>>,
}

impl Foreign {
    pub fn opaque(shown: String) -> Self {
        Self { identity: shown.clone(), shown, value: None }
    }
}

/// A cell as it came.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Null,
    Bool(bool),
    Int(i64),
    /// An int above `i64::MAX`.
    Large(u64),
    Float(f64),
    Measure(i64, Unit),
    /// Nanoseconds since 1970 began in UTC.
    Date(i64),
    Text(&'a str),
    Foreign(&'a Foreign),
}

/// What a piece of text stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    Missing,
    Int(i64),
    Float(f64),
    /// `NaN` or an infinity, which could also be an ordinary word.
    FloatWord(f64),
    /// An int that neither `int64` nor `float64` can hold.
    Unrepresentable,
    Words,
}

impl Spelling {
    pub fn of(text: &str) -> Self {
        let text = text.trim();
        if let Ok(int) = text.parse() {
            return Self::Int(int);
        }
        let Ok(float) = text.parse::<f64>() else {
            let missing = ["", "NA", "N/A", "null"].iter().any(|word| text.eq_ignore_ascii_case(word));
            return if missing { Self::Missing } else { Self::Words };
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
}

impl<'a> Cell<'a> {
    /// The cell of a text file. Text that would not survive as a number, such as `007`, stays text for use as a key.
    pub fn spelled(text: &'a str) -> Self {
        // The commonest cell, without the other attempts.
        if let Some(Ok(value)) = text.as_bytes().contains(&b'.').then(|| text.parse()) {
            return Self::Float(value);
        }
        match Spelling::of(text) {
            Spelling::Int(value)
                if text == "0" || text.trim_start_matches('-').starts_with(|first| ('1'..='9').contains(&first)) =>
            {
                Self::Int(value)
            }
            Spelling::Float(value) => Self::Float(value),
            _ => Self::Text(text),
        }
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Large(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Measure(value, Unit::Filesize) => write!(f, "{value}b"),
            Self::Measure(value, Unit::Duration) => write!(f, "{value}ns"),
            Self::Date(_) => f.write_str("a date"),
            Self::Text(text) => write!(f, "\"{text:.80}\""),
            Self::Foreign(value) => write!(f, "{:.80}", value.shown),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Spelling::{self, *};

    #[test]
    fn text_is_a_number_only_if_it_spells_a_plain_one() {
        for (text, spelling) in [
            (" 3 ", Int(3)),
            ("007", Int(7)),
            ("-1.5e3", Float(-1500.0)),
            ("n/A", Missing),
            ("  ", Missing),
            ("-Inf", FloatWord(f64::NEG_INFINITY)),
            ("1,5", Words),
            ("0x10", Words),
            ("1_000", Words),
            ("18446744073709551616", Float(2f64.powi(64))),
            ("18446744073709551617", Unrepresentable),
        ] {
            assert_eq!(Spelling::of(text), spelling, "{text}");
        }
    }
}
