//! What a piece of text stands for.

/// The decimal marks that numbers may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Point,
    PointOrComma,
}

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
    Words,
}

impl Spelling {
    pub fn of(text: &str, mark: Mark) -> Self {
        let text = text.trim();
        match text.as_bytes().first() {
            None => return Self::Missing,
            Some(b'0'..=b'9' | b'+' | b'-' | b'.' | b',' | b'i' | b'I' | b'n' | b'N') => {}
            Some(_) => return Self::Words,
        }
        if let Ok(int) = text.parse() {
            return Self::Int(int);
        }
        if let Ok(int) = text.parse() {
            return Self::Large(int);
        }
        let Ok(float) = text.parse::<f64>() else {
            if mark == Mark::PointOrComma && text.contains(',') && text.ends_with(|last: char| last.is_ascii_digit()) {
                return text.replace(',', ".").parse().map_or(Self::Words, Self::Float);
            }
            let missing = ["NA", "N/A", "null"].iter().any(|word| text.eq_ignore_ascii_case(word));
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

/// Whether it starts as `007` or `-01.5` do, which marks a code rather than an amount.
pub fn has_leading_zero(text: &[u8]) -> bool {
    matches!(text, [b'0', b'0'..=b'9', ..] | [b'+' | b'-', b'0', b'0'..=b'9', ..])
}

/// The bool that a field of a CSV spells.
pub fn truth(text: &str) -> Option<bool> {
    [false, true].into_iter().find(|&value| text.trim().eq_ignore_ascii_case(if value { "true" } else { "false" }))
}

#[cfg(test)]
mod tests {
    use super::Mark;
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
            ("18446744073709551615", Large(u64::MAX)),
            ("18446744073709551616", Float(2f64.powi(64))),
            ("18446744073709551617", Unrepresentable),
        ] {
            assert_eq!(Spelling::of(text, Mark::Point), spelling, "{text}");
        }
        assert_eq!(Spelling::of("-1,5", Mark::PointOrComma), Float(-1.5));
        assert_eq!(Spelling::of("1,", Mark::PointOrComma), Words);
    }
}
