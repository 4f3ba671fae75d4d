//! The stored format of partial states, which `docs/state-format.md` describes.

use super::lane::{End, LaneState};
use super::monomial::{Monomial, Monomials};
use super::real::Real;
use super::total::Total;
use crate::error::{Error, Result};
use crate::remedy::Remedy;
use crate::shape::{DType, Unit};
use num_traits::Zero;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::Display;

pub const FORMAT: &str = "nu_plugin_gpu partial state";
const LATEST_VERSION: u64 = 3;
/// The first word of each reduction that versions 1 and 2 have.
const EARLY_REDUCTIONS: [&str; 9] = ["sum", "mean", "min", "max", "count", "variance", "stddev", "norm", "summary"];
/// The most digits that Arrow lets a decimal have after its point.
pub const MAX_SCALE: u32 = i8::MAX as u32;

/// A whole partial state, as it is written in JSON.
#[derive(Default, Serialize, Deserialize)]
pub struct Document {
    pub format: String,
    pub version: u64,
    pub reduction: String,
    pub skips_nan: bool,
    pub out_dtype: Option<String>,
    /// The reduced axes, or `None` if all axes were reduced.
    pub axes: Option<Vec<usize>>,
    /// Whether the parts are a table's columns.
    pub columns: bool,
    /// The key columns. If there are any, the lanes are groups.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<KeyColumn>,
    pub parts: Vec<StoredColumn>,
    /// In a summary of no columns, the part that a column of missing cells would have. It counts the rows for the
    /// columns that other states have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stand_in: Option<StoredColumn>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub numeric_only: Option<ColumnChoice>,
    /// In a state of several fields, the state of each statistic. Such a state has these and `formulas` over them
    /// instead of parts, and its keys serve for all of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub states: Vec<Document>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub formulas: Option<Formulas>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Formulas {
    pub steps: Vec<Step>,
    /// The name of each field, and the step that gives it.
    pub fields: Vec<(String, usize)>,
}

/// One step of a formula. A step names earlier steps by their indices.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// The result of the state at this index.
    State(usize),
    Value(Option<Key>),
    Apply(String, Vec<usize>),
    RoundTo(usize, i64),
    Cast(usize, String),
    /// An error with this message, wherever the given step is true.
    FailIf(usize, String),
}

/// The columns that a shard kept and left out, if only numeric columns were asked for. Each shard infers its own types,
/// so shards may disagree.
#[derive(Serialize, Deserialize)]
pub struct ColumnChoice {
    /// The columns in which the shard found numbers.
    pub kept: Vec<String>,
    pub left_out: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KeyColumn {
    pub name: String,
    /// Whether the column is from a file. Such a column has one type, so a whole float and an int are the same key.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_file: bool,
    /// The kind of the column's dates, named as in [`StoredColumn::date_kind`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date_kind: Option<String>,
    /// The key of each group.
    pub values: Vec<Option<Key>>,
}

/// A key as it came. Any value that JSON or the shell might change is stored as text.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    Bool(bool),
    Int(String),
    Float(String),
    Filesize(i64),
    Duration(i64),
    /// The seconds since 1970 began, the nanoseconds, and the seconds by which the date's zone is ahead of UTC.
    Date(i64, u32, i32),
    /// The digits of a decimal, and how many of them come after the point.
    Decimal(String, u32),
    Text(String),
    /// A field of a CSV.
    Spelled(String),
    /// A field of a CSV whose decimal mark is a comma.
    SpelledWithComma(String),
    Binary(Vec<u8>),
}

/// The lanes of an array or of one column, from elements of one type.
#[derive(Default, Serialize, Deserialize)]
pub struct StoredColumn {
    pub name: String,
    pub dtype: String,
    /// Whether `dtype` is known to be right where it would otherwise be taken for a guess, which is where it is
    /// `float64` and no element takes part.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub typed: bool,
    pub unit: Option<Unit>,
    /// The kind of the part's dates: `day`, `wall` or a zone. It is absent for instants in UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date_kind: Option<String>,
    /// The totals are of the elements times 10 to this power.
    #[serde(default, skip_serializing_if = "Zero::is_zero")]
    pub scale: u32,
    /// Whether the part has decimals only because every number of a CSV had cents.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub guessed: bool,
    /// Whether it is a summary of text or the like. Its totals are then of zeros that stand for the cells.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub counted: bool,
    /// The currency symbol or the percent sign that stood beside the part's numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second: Option<SecondInput>,
    pub shape: Vec<usize>,
    pub length: u64,
    pub lanes: Vec<Lane>,
}

/// A description of the second input of a paired statistic. Each field means what it does in a [`StoredColumn`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SecondInput {
    pub dtype: String,
    pub unit: Option<Unit>,
    #[serde(default, skip_serializing_if = "Zero::is_zero")]
    pub scale: u32,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub guessed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Lane {
    pub count: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sum: Vec<Total>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    squares: Option<Total>,
    /// The totals of any other monomials, by their names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    products: BTreeMap<String, Total>,
    /// The minimum, the maximum or the largest magnitude, as decimal text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    extreme: Option<String>,
    // A summary has `min` and `max` instead of `extreme`, and counts the cells that take no part. Other lanes count NaN
    // only if they have nothing else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    min: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    max: Option<String>,
    #[serde(default, skip_serializing_if = "Zero::is_zero")]
    missing: u64,
    #[serde(default, skip_serializing_if = "Zero::is_zero")]
    nan: u64,
    #[serde(default, skip_serializing_if = "Zero::is_zero")]
    inf: u64,
}

pub fn damaged(problem: impl Display) -> Error {
    Error::Value(message!("a partial state is damaged: {problem}"))
}

pub fn unsuited() -> Error {
    damaged("its totals do not suit its reduction")
}

impl Document {
    pub fn into_json(mut self) -> String {
        self.settle_version();
        serde_json::to_string(&self).expect("a document has only lists, numbers and text")
    }

    /// Gives the document the earliest version that can express it, so that earlier releases read what they can.
    fn settle_version(&mut self) {
        self.states.iter_mut().for_each(Self::settle_version);
        let needs_second = |part: &StoredColumn| part.scale > 0 || matches!(part.unit, Some(Unit::Date(_)));
        let is_summary = self.reduction == "summary";
        let mut has_lane_of_nan = false;
        for lane in self.parts.iter_mut().flat_map(|part| &mut part.lanes).filter(|_| !is_summary) {
            // Beside values, the NaN that were skipped make no difference.
            if lane.count > 0 {
                lane.nan = 0;
            }
            has_lane_of_nan |= lane.nan > 0;
        }
        self.version = if has_lane_of_nan
            || !EARLY_REDUCTIONS.iter().any(|&early| self.reduction.split(' ').next() == Some(early))
            || self.parts.iter().any(|part| part.guessed || part.symbol.is_some() || part.date_kind.is_some())
            || is_summary && self.parts.iter().any(|part| part.counted || Unit::dates(part.unit).is_some())
            || self.keys.iter().any(|key| key.date_kind.is_some())
        {
            3
        } else if is_summary || !self.keys.is_empty() || self.parts.iter().any(needs_second) {
            2
        } else {
            1
        };
    }

    pub fn from_json(json: serde_json::Value) -> Result<Self> {
        if json["format"] != FORMAT {
            return Err(Error::Value(Remedy::ExportState.after("this is not a partial state")));
        }
        if !json["version"].as_u64().is_some_and(|version| (1..=LATEST_VERSION).contains(&version)) {
            return Err(Error::Value(message!(
                "a partial state has version {}, and this release reads versions 1 to {LATEST_VERSION}",
                json["version"]
            )));
        }
        serde_json::from_value::<Self>(json).map_err(damaged)?.checked()
    }

    /// Returns the document, or fails if its pieces do not agree with each other.
    pub fn checked(self) -> Result<Self> {
        // Only a table can have nothing to reduce, which happens when it has no columns.
        if !self.columns && self.parts.is_empty() {
            return Err(damaged("it has no parts"));
        }
        if self.parts.iter().any(|part| part.unit.is_some() && part.dtype != DType::Int64.name()) {
            return Err(damaged("only ints have a unit"));
        }
        if self.parts.iter().any(|part| part.scales().into_iter().any(|scale| scale > MAX_SCALE)) {
            return Err(damaged("a scale is out of range"));
        }
        if let Some(groups) = self.keys.first().map(|key| key.values.len())
            && (self.keys.iter().any(|key| key.values.len() != groups)
                || self.parts.iter().chain(&self.stand_in).any(|part| part.shape != [groups]))
        {
            return Err(damaged("its keys and its lanes differ in number"));
        }
        Ok(self)
    }
}

#[cfg(feature = "files")]
impl Document {
    pub fn of_fields(keys: Vec<KeyColumn>, states: Vec<Self>, formulas: Formulas) -> Self {
        Self {
            format: FORMAT.into(),
            reduction: "agg".into(),
            columns: true,
            keys,
            states,
            formulas: Some(formulas),
            ..Self::default()
        }
    }

    pub fn has_fields(&self) -> bool {
        self.formulas.is_some()
    }
}

impl StoredColumn {
    pub fn scales(&self) -> [u32; 2] {
        [self.scale, self.second.as_ref().map_or(0, |second| second.scale)]
    }
}

#[cfg(feature = "files")]
impl StoredColumn {
    /// Returns a part for the second input, if there is one. It has only what is needed to check it against other
    /// parts.
    pub fn of_second_input(&self) -> Option<Self> {
        let SecondInput { dtype, unit, scale, guessed, symbol } = self.second.clone()?;
        let lane = |lane: &Lane| {
            let squares = lane.products.get(&Monomial::B2.to_string()).cloned();
            Lane { count: lane.count, squares, ..Lane::default() }
        };
        Some(Self {
            dtype,
            unit,
            scale,
            guessed,
            symbol,
            lanes: self.lanes.iter().map(lane).collect(),
            ..Self::default()
        })
    }

    /// Returns whether any of the part's cells is a number, NaN included.
    pub fn has_values(&self) -> bool {
        self.lanes.iter().any(|lane| lane.count > 0 || lane.nan > 0 || lane.inf > 0)
    }

    /// Returns whether the part's sums, squares or extremes show that some number is not 0.
    pub fn has_other_than_zero(&self) -> bool {
        self.lanes.iter().filter(|lane| lane.count > 0).any(|lane| {
            let mut extremes = [&lane.extreme, &lane.min, &lane.max].into_iter().flatten();
            lane.sum.iter().chain(&lane.squares).any(|total| !total.is_zero())
                || extremes.any(|text| text.parse() != Ok(0.0))
        })
    }

    /// Returns a summary's part for a column that has the same rows as this part, and in which every cell is missing.
    pub fn all_missing(&self, name: &str) -> Self {
        let lanes = self.lanes.iter().map(|lane| Lane { missing: lane.cells().unwrap_or(0), ..Lane::default() });
        let (name, dtype, shape) = (name.into(), DType::Float64.to_string(), self.shape.clone());
        Self { name, dtype, shape, length: self.length, lanes: lanes.collect(), ..Self::default() }
    }

    /// Converts a part of dates in nanoseconds to microseconds. Any other part is left as it is.
    pub fn cut_to_microseconds(&mut self) {
        use crate::shape::Tick;
        if self.unit != Some(Unit::Date(Tick::Nanosecond.into())) {
            return;
        }
        self.unit = Some(Unit::Date(Tick::Microsecond.into()));
        for extreme in
            self.lanes.iter_mut().flat_map(|lane| [&mut lane.extreme, &mut lane.min, &mut lane.max]).flatten()
        {
            if let Some(microseconds) =
                extreme.parse().ok().and_then(|nanoseconds| Tick::Microsecond.count(nanoseconds))
            {
                *extreme = microseconds.to_string();
            }
        }
    }
}

impl Lane {
    /// Converts a state to its stored form. Any extreme must be a value of `dtype`.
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
        let (extreme, min, max) = match &state.extremes[..] {
            [lowest, highest] => (None, Some(text(lowest)), Some(text(highest))),
            fewer => (fewer.first().map(text), None, None),
        };
        let LaneState { count, missing, nan, infinite: inf, .. } = *state;
        let mut lane = Self { count, extreme, min, max, missing, nan, inf, ..Self::default() };
        for (monomial, total) in state.sums.iter() {
            match monomial {
                Monomial::A | Monomial::ABS_A => lane.sum.push(total.clone()),
                Monomial::A2 => lane.squares = Some(total.clone()),
                other => _ = lane.products.insert(other.to_string(), total.clone()),
            }
        }
        lane
    }

    /// Returns the number of cells that the lane has counted, or `None` if that overflows.
    pub fn cells(&self) -> Option<u64> {
        [self.missing, self.nan, self.inf].into_iter().try_fold(self.count, u64::checked_add)
    }

    /// Restores the lane's state, for a reduction that has these sums and extremes. A sum that was not stored is absent
    /// from the state too.
    pub fn state(&self, sums: Monomials, ends: &[End], scales: [u32; 2]) -> Result<LaneState> {
        let Self { count, missing, nan, inf: infinite, .. } = *self;
        let mut state = LaneState { count, missing, nan, infinite, ..Default::default() };
        if count == 0 {
            return Ok(state);
        }
        let parts_of = |monomial: Monomial| match monomial {
            Monomial::A | Monomial::ABS_A => Vec::from_iter(self.sum.iter().take(2)),
            Monomial::A2 => Vec::from_iter(&self.squares),
            other => Vec::from_iter(self.products.get(&other.to_string())),
        };
        let totals =
            sums.iter().flat_map(|sum| (0..).zip(parts_of(sum)).map(move |(part, total)| (sum, part, total.clone())));
        (state.sums, state.scales) = (totals.collect(), scales);
        if state.sums.iter().count() != self.sum.len() + usize::from(self.squares.is_some()) + self.products.len() {
            return Err(unsuited());
        }
        let texts = if ends.len() == 2 { [&self.min, &self.max] } else { [&self.extreme, &None] };
        for (&end, text) in ends.iter().zip(texts.into_iter().map_while(Option::as_ref)) {
            let float = || text.parse().map(Real::from_f64);
            let extreme = text.parse::<i128>().map(Real::whole).or_else(|_| float());
            state.extremes.push((end, extreme.map_err(|_| damaged(format!("`{text:.40}` is not a number")))?));
        }
        Ok(state)
    }
}
