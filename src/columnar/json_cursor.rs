//! A cursor that goes through JSON once. It enters the objects that its caller wants, and skips everything else, which
//! it checks but does not decode.
//!
//! `serde_json` can do one or the other for a value, but must be told which before it shows what the value is. It also
//! refuses the `NaN` and `Infinity` that Python writes.
//!
//! The tests hold the cursor to what `serde_json` accepts.

use super::outline::MOST_DEPTH;
use crate::remedy::Message;
use std::borrow::Cow;

/// An error in some JSON: the byte at which it lies, and what is wrong. It is boxed to keep each [`JsonResult`] small.
#[derive(Debug)]
pub struct JsonFault(pub Box<(usize, Message)>);

pub type JsonResult<T = ()> = Result<T, JsonFault>;

pub struct JsonCursor<'a> {
    json: &'a str,
    at: usize,
    /// The number of objects and arrays that are open.
    depth: usize,
}

/// Returns the text of a string that is given with its quotes. A string with half a surrogate pair cannot be unescaped,
/// and stays as it is written.
#[inline]
pub fn unescaped(string: &str, has_escapes: bool) -> Cow<'_, str> {
    let inside = &string[1..string.len() - 1];
    if has_escapes { serde_json::from_str(string).map_or(inside.into(), Cow::Owned) } else { inside.into() }
}

/// Finds the first quote, backslash or control character at or after a position. It tests eight bytes at a time in one
/// word (SWAR), since most strings are too short to repay a call of `memchr`.
#[inline(always)]
fn next_special(bytes: &[u8], mut at: usize) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xff;
    while let Some(&eight) = bytes.get(at..)?.first_chunk() {
        let word = u64::from_le_bytes(eight);
        // `below` sets the top bit of the first byte that is below the limit, and of no byte before that one.
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        match equal(b'"') | equal(b'\\') | below(word, b' ') {
            0 => at += 8,
            found => return Some(at + found.trailing_zeros() as usize / 8),
        }
    }
    bytes[at..].iter().position(|&byte| matches!(byte, b'"' | b'\\' | ..b' ')).map(|distance| at + distance)
}

impl<'a> JsonCursor<'a> {
    pub fn new(json: &'a str) -> Self {
        Self { json, at: 0, depth: 0 }
    }

    #[cold]
    pub fn fault(&self, problem: impl Into<Message>) -> JsonFault {
        JsonFault(Box::new((self.at, problem.into())))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> JsonFault {
        let rest = self.json.get(self.at..).and_then(|rest| rest.lines().next()).unwrap_or_default();
        let found = if rest.is_empty() { "the end of the line".into() } else { format!("`{rest:.30}`") };
        self.fault(format!(
            "it is not an object of JSON on each line, or one array of them: expected {what} at {found}"
        ))
    }

    #[inline(always)]
    fn byte(&self) -> Option<u8> {
        self.json.as_bytes().get(self.at).copied()
    }

    /// Passes over any space, and gives the byte that comes next.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.byte() {
            self.at += 1;
        }
        self.byte()
    }

    /// Passes over a byte if it comes next, and says whether it did.
    #[inline(always)]
    pub fn takes(&mut self, byte: u8) -> bool {
        let is_next = self.byte() == Some(byte) || self.peek() == Some(byte);
        if is_next {
            self.at += 1;
        }
        is_next
    }

    /// Passes over the rest of a string, and says whether it has escapes.
    #[inline(always)]
    fn rest_of_string(&mut self) -> JsonResult<bool> {
        let (bytes, mut has_escapes) = (self.json.as_bytes(), false);
        loop {
            self.at = next_special(bytes, self.at).unwrap_or(bytes.len());
            match bytes[self.at..] {
                [b'"', ..] => break self.at += 1,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => self.at += 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => self.at += 6,
                _ => return Err(self.expected("an escape or a closing quote")),
            }
            has_escapes = true;
        }
        Ok(has_escapes)
    }

    #[inline(always)]
    fn digits(&mut self) -> JsonResult {
        let start = self.at;
        while let Some(b'0'..=b'9') = self.byte() {
            self.at += 1;
        }
        if self.at > start { Ok(()) } else { Err(self.expected("a digit")) }
    }

    #[inline(always)]
    fn number(&mut self) -> JsonResult {
        self.at += usize::from(self.byte() == Some(b'-'));
        match self.byte() {
            Some(b'0') => self.at += 1,
            Some(b'I') => return self.word("Infinity"),
            _ => self.digits()?,
        }
        if self.byte() == Some(b'.') {
            self.at += 1;
            self.digits()?;
        }
        if let Some(b'e' | b'E') = self.byte() {
            self.at += 1;
            self.at += usize::from(matches!(self.byte(), Some(b'+' | b'-')));
            self.digits()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn word(&mut self, word: &str) -> JsonResult {
        if !self.json.as_bytes()[self.at..].starts_with(word.as_bytes()) {
            return Err(self.expected("a value"));
        }
        self.at += word.len();
        Ok(())
    }

    /// Calls `read` for each part of an object or an array, whose opening bracket has been passed.
    #[inline(always)]
    fn parts(&mut self, closing: u8, mut read: impl FnMut(&mut Self) -> JsonResult) -> JsonResult {
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            return Err(self.fault(format!("it is nested more than {MOST_DEPTH} deep")));
        }
        if !self.takes(closing) {
            read(self)?;
            while self.takes(b',') {
                read(self)?;
            }
            if !self.takes(closing) {
                return Err(self.expected(if closing == b'}' { "`,` or `}`" } else { "`,` or `]`" }));
            }
        }
        self.depth -= 1;
        Ok(())
    }

    /// Goes through an object. `read` is given the name of each member, and must pass over its value.
    #[inline(always)]
    pub fn members(&mut self, mut read: impl FnMut(&str, &mut Self) -> JsonResult) -> JsonResult {
        if !self.takes(b'{') {
            return Err(self.expected("an object"));
        }
        self.parts(b'}', |cursor| {
            if !cursor.takes(b'"') {
                return Err(cursor.expected("a name in quotes"));
            }
            let (start, has_escapes) = (cursor.at - 1, cursor.rest_of_string()?);
            let name = unescaped(&cursor.json[start..cursor.at], has_escapes);
            if cursor.takes(b':') { read(&name, cursor) } else { Err(cursor.expected("`:`")) }
        })
    }

    #[inline(never)]
    fn skip_nested(&mut self) -> JsonResult {
        if self.takes(b'[') { self.parts(b']', Self::skip) } else { self.members(|_, cursor| cursor.skip()) }
    }

    /// Passes over a value.
    #[inline(always)]
    pub fn skip(&mut self) -> JsonResult {
        match self.peek() {
            Some(b'"') => {
                self.at += 1;
                self.rest_of_string().map(drop)
            }
            Some(b'0'..=b'9' | b'-' | b'I') => self.number(),
            Some(b'{' | b'[') => self.skip_nested(),
            Some(b't') => self.word("true"),
            Some(b'f') => self.word("false"),
            Some(b'N') => self.word("NaN"),
            _ => self.word("null"),
        }
    }

    /// Calls `read` to pass over a value, and returns that value as it is written.
    #[inline(always)]
    pub fn written(&mut self, read: impl FnOnce(&mut Self) -> JsonResult) -> JsonResult<&'a str> {
        self.peek();
        let start = self.at;
        read(self).map(|()| &self.json[start..self.at])
    }

    pub fn value(&mut self) -> JsonResult<&'a str> {
        self.written(Self::skip)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use serde_json::Value;

    fn values() -> impl Strategy<Value = Value> {
        let text = "[aé\"\\\\/\n\u{1}{\\],: ]{0,20}";
        let leaves = prop_oneof![
            any::<Option<bool>>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            text.prop_map(Value::from)
        ];
        leaves.prop_recursive(4, 30, 5, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
                prop::collection::btree_map(text, inner, 0..5).prop_map(Value::from_iter)
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(3000))]

        #[test]
        fn it_takes_what_serde_json_takes_and_finds_the_same_members(
            value in values(),
            is_pretty: bool,
            damage in prop::option::of((any::<Index>(), "[0e.\"\\\\{}\\[\\],: u-]?")),
        ) {
            let mut json = if is_pretty { format!("{value:#}") } else { value.to_string() };
            if let Some((place, new)) = damage {
                let (at, old) = *place.get(&Vec::from_iter(json.char_indices()));
                json.replace_range(at..at + old.len_utf8(), &new);
            }
            let mut cursor = JsonCursor::new(&json);
            let is_taken = cursor.skip().is_ok() && cursor.peek().is_none();
            prop_assert_eq!(is_taken, serde_json::from_str::<serde::de::IgnoredAny>(&json).is_ok(), "{}", json);

            if let Ok(expected @ Value::Object(_)) = serde_json::from_str(&json) {
                let mut found = serde_json::Map::new();
                let read = JsonCursor::new(&json).members(|name, cursor| {
                    cursor.value().map(|value| _ = found.insert(name.into(), serde_json::from_str(value).unwrap()))
                });
                prop_assert_eq!((read.is_ok(), Value::Object(found)), (true, expected));
            }
        }
    }
}
