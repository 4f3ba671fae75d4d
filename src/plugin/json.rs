//! Converts plain values to and from JSON, which is the form of partial states and of the examples' results.

use super::failure::{Failure, Outcome};
use nu_protocol::{Record, Span, Value};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;
use std::collections::HashMap;
use std::fmt;

/// A visitor that builds the shell's values, all with one span. It keeps the order of fields, which `serde_json`'s own
/// values do not.
#[derive(Clone, Copy)]
struct ValueAt(Span);

pub fn parse(text: &str, span: Span) -> serde_json::Result<Value> {
    ValueAt(span).deserialize(&mut serde_json::Deserializer::from_str(text))
}

pub fn from_value(value: &Value) -> Outcome<Json> {
    Ok(match value {
        Value::Nothing { .. } => Json::Null,
        Value::Bool { val, .. } => (*val).into(),
        Value::Int { val, .. } => (*val).into(),
        Value::Float { val, .. } => (*val).into(),
        Value::String { val, .. } => val.as_str().into(),
        Value::List { vals, .. } => vals.iter().map(from_value).collect::<Outcome<_>>()?,
        Value::Record { val, .. } => {
            val.iter().map(|(name, value)| Ok((name.clone(), from_value(value)?))).collect::<Outcome<_>>()?
        }
        Value::Error { error, .. } => return Err((**error).clone().into()),
        other => return Err(Failure::at(other.span(), format!("a partial state holds no {}", other.get_type()))),
    })
}

impl<'de> DeserializeSeed<'de> for ValueAt {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueAt {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::nothing(self.0))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::bool(value, self.0))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::int(value, self.0))
    }

    fn visit_u64<E: serde::de::Error>(self, value: u64) -> Result<Value, E> {
        self.visit_i64(value.try_into().map_err(E::custom)?)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(Value::float(value, self.0))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(Value::string(value, self.0))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        Ok(Value::list(
            std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect::<Result<_, _>>()?,
            self.0,
        ))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let (mut pairs, mut places) = (Vec::new(), HashMap::new());
        while let Some(name) = fields.next_key::<String>()? {
            // A record cannot have a name twice, so the last value wins.
            let (place, value) = (*places.entry(name.clone()).or_insert(pairs.len()), fields.next_value_seed(self)?);
            match pairs.get_mut(place) {
                Some((_, earlier)) => *earlier = value,
                None => pairs.push((name, value)),
            }
        }
        Ok(Value::record(Record::from_iter(pairs), self.0))
    }
}
