//! Defines [`Measure`], the statistic that an aggregate takes of the rows of a group.

use crate::order::Method;
use crate::reduction::{Nan, Options, Relation, Statistic};
use crate::shape::DType;

#[derive(Clone, Copy, PartialEq)]
pub struct Measure {
    pub kind: Kind,
    pub nan: Option<Nan>,
    pub out_dtype: Option<DType>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The number of rows. It reads no input, unless the input is narrowed to some rows.
    Rows,
    /// One reduction. A dot product and a weighted mean have a second input, and a slope may.
    Reduce(Statistic),
    Relate(Relation),
    Quantile(f64, Method),
    Distinct,
    First,
    Last,
}

impl From<Kind> for Measure {
    fn from(kind: Kind) -> Self {
        Self { kind, nan: None, out_dtype: None }
    }
}

impl Measure {
    /// Returns a measure that takes its handling of NaN and its result type from `options`.
    pub fn with(kind: Kind, options: &Options) -> Self {
        Self { kind, nan: options.nan, out_dtype: options.out_dtype }
    }

    pub fn options(self) -> Options {
        Options { nan: self.nan, out_dtype: self.out_dtype, ..Options::new() }
    }

    pub fn name(self) -> &'static str {
        match self.kind {
            Kind::Rows => "length",
            Kind::Reduce(statistic) => statistic.name(),
            Kind::Relate(relation) => relation.name(),
            Kind::Quantile(..) => "quantile",
            Kind::Distinct => "distinct count",
            Kind::First => "first cell",
            Kind::Last => "last cell",
        }
    }
}
