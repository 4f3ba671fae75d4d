//! The stored format of partial states, which `docs/partial-states.md` describes.

use super::lane::{End, LaneState};
use super::real::Real;
use super::total::Total;
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use crate::shape::{DType, Unit};
use serde::{Deserialize, Serialize};
use std::fmt::Display;

pub const FORMAT: &str = "nu_plugin_gpu partial state";
pub const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Document {
    pub format: String,
    pub version: u64,
    pub reduction: String,
    pub skips_nan: bool,
    pub out_dtype: Option<String>,
    /// The reduced axes, or nothing if they were all reduced.
    pub axes: Option<Vec<usize>>,
    /// Whether the parts are a table's columns.
    pub columns: bool,
    pub parts: Vec<Part>,
}

#[derive(Serialize, Deserialize)]
pub struct Part {
    pub name: String,
    pub dtype: String,
    /// Set where `dtype` would otherwise be taken for a guess: it is `float64`, and no element takes part.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub typed: bool,
    pub unit: Option<Unit>,
    pub shape: Vec<usize>,
    pub length: u64,
    pub lanes: Vec<Lane>,
}

#[derive(Serialize, Deserialize)]
pub struct Lane {
    pub count: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sum: Vec<Total>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    squares: Option<Total>,
    /// Decimal text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    extreme: Option<String>,
}

pub fn damaged(problem: impl Display) -> Error {
    Error::Value(format!("a partial state is damaged: {problem}"))
}

impl Document {
    pub fn from_json(json: serde_json::Value) -> Result<Self> {
        if json["format"] != FORMAT {
            return Err(Error::Value(Remedy::ExportState.after("this is not a partial state")));
        }
        if json["version"] != VERSION {
            return Err(Error::Value(format!(
                "a partial state has version {}, and this release reads version {VERSION}",
                json["version"]
            )));
        }
        let document: Self = serde_json::from_value(json).map_err(damaged)?;
        // Only a table can have nothing in it to reduce: no columns.
        if !document.columns && document.parts.is_empty() {
            return Err(damaged("it has no parts"));
        }
        if document.parts.iter().any(|part| part.unit.is_some() && part.dtype != DType::Int64.name()) {
            return Err(damaged("only ints have a unit"));
        }
        Ok(document)
    }
}

impl Lane {
    /// Any extreme is a value of `dtype`.
    pub fn new(state: &LaneState, dtype: DType) -> Self {
        let text = |(_, extreme): &(End, Real)| {
            let wide = if dtype.is_integer() { dtype.total() } else { DType::Float64 };
            let bits = extreme.to_bits(wide).expect("the extreme is a value of its type");
            match (dtype.is_integer(), extreme.is_negative()) {
                (true, true) => (bits as i64).to_string(),
                (true, false) => bits.to_string(),
                (false, _) => format!("{:?}", f64::from_bits(bits)),
            }
        };
        let extreme = state.extremes.first().map(text);
        Self { count: state.count, sum: state.sum.clone(), squares: state.squares.clone(), extreme }
    }

    /// The state, for a reduction that has this extreme or none.
    pub fn state(&self, end: Option<End>) -> Result<LaneState> {
        let mut state =
            LaneState { count: self.count, sum: self.sum.clone(), squares: self.squares.clone(), ..Default::default() };
        if let Some((end, text)) = end.zip(self.extreme.as_ref()) {
            let float = || text.parse().map(|value: f64| Real::from_bits(value.to_bits(), DType::Float64));
            let extreme = text.parse::<i128>().map(Real::whole).or_else(|_| float());
            state.extremes.push((end, extreme.map_err(|_| damaged(format!("`{text:.40}` is not a number")))?));
        }
        Ok(state)
    }
}
