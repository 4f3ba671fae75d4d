//! JSON's values as cells. An object is taken apart one level at a time, so a member that is not wanted is only passed over.

use super::cell::{Cell, Foreign, Kept};
use super::spelling::Spelling;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, LazyLock};

/// The value of a [`Foreign`] whose identity is its JSON.
#[derive(Debug)]
struct Json;

impl Kept for Json {
    fn is_json(&self) -> bool {
        true
    }

    fn is_record(&self, identity: &str) -> bool {
        identity.starts_with('{')
    }

    fn members(&self, identity: &str, is_wanted: &dyn Fn(&str) -> bool, take: &mut dyn FnMut(&str, Cell)) {
        // It was read once before.
        _ = for_each_member(identity, &mut |name, value| {
            if is_wanted(name) {
                with_json_cell(value, |cell| take(name, cell));
            }
        });
    }
}

/// A string that is copied only if it has escapes.
#[derive(serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

struct Members<'a, F>(&'a mut F);

impl<'de, F: FnMut(&str, &'de str)> Visitor<'de> for Members<'_, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some((Name(name), value)) = members.next_entry::<_, &RawValue>()? {
            self.0(&name, value.get());
        }
        Ok(())
    }
}

fn members_of_strict<'a>(object: &'a str, take: &mut impl FnMut(&str, &'a str)) -> serde_json::Result<()> {
    let mut deserializer = serde_json::Deserializer::from_str(object);
    deserializer.deserialize_map(Members(take)).and_then(|()| deserializer.end())
}

/// JSON in which what Python writes for NaN and the infinities, which JSON lacks, is digits of the same length.
fn with_digits_for_words(json: &str) -> String {
    let (mut changed, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(first) = rest.chars().next() {
        let word = ["NaN", "Infinity"].into_iter().find(|word| rest.starts_with(word));
        let string = || {
            <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(rest))
                .map_or(rest.len(), |raw| raw.get().len())
        };
        let (taken, after) =
            rest.split_at(word.map_or_else(|| if first == '"' { string() } else { first.len_utf8() }, str::len));
        changed += if word.is_some() { &"11111111"[..taken.len()] } else { taken };
        rest = after;
    }
    changed
}

/// Shows `take` the name of each member of an object, with its value as it is written. It may be shown the first ones twice.
pub fn for_each_member<'a>(object: &'a str, take: &mut dyn FnMut(&str, &'a str)) -> serde_json::Result<()> {
    let Err(error) = members_of_strict(object, &mut &mut *take) else { return Ok(()) };
    let changed = with_digits_for_words(object);
    let as_written = |value: &str| &object[value.as_ptr().addr() - changed.as_ptr().addr()..][..value.len()];
    members_of_strict(&changed, &mut |name, value| take(name, as_written(value))).map_err(|_| error)
}

/// Shows `take` a value as a cell. It is typed as a piped one would be.
#[inline]
pub fn with_json_cell<T>(value: &str, take: impl FnOnce(Cell) -> T) -> T {
    static JSON: LazyLock<Arc<dyn Kept>> = LazyLock::new(|| Arc::new(Json));
    match value.as_bytes()[0] {
        b'n' => take(Cell::Null),
        first @ (b't' | b'f') => take(Cell::Bool(first == b't')),
        b'"' if !value.contains('\\') => take(Cell::Text(&value[1..value.len() - 1])),
        // One with half a surrogate pair cannot be unescaped, and stays as it is written.
        b'"' => take(Cell::Text(&serde_json::from_str(value).map_or(Cow::from(value), |Name(text)| text))),
        first @ (b'[' | b'{') => {
            let shown = if first == b'[' { "a list" } else { "a record" }.into();
            take(Cell::Foreign(&Foreign { identity: value.into(), shown, value: Some(JSON.clone()) }))
        }
        _ => take(match Spelling::of(value) {
            Spelling::Int(int) => Cell::Int(int),
            Spelling::Large(int) => Cell::Large(int),
            Spelling::Float(float) | Spelling::FloatWord(float) => Cell::Float(float),
            _ => Cell::Text(value),
        }),
    }
}
