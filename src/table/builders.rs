//! The ways in which a Rust caller writes an expression.

use super::expr::Expr;
use super::interval::Interval;
use super::literal::Literal;
use super::measure::{Kind, Measure};
use super::members::Members;
use super::operation::{Binary, Compound, DateFunction, Function};
use crate::columnar::{Cell, Chunk};
use crate::elementwise::{Operator, Places};
use crate::error::{Error, Result};
use crate::order::Method;
use crate::reduction::{Options, Reduction, Relation, Statistic};
use crate::shape::{DType, Zone};
use std::sync::Arc;
use std::{fmt, ops};

macro_rules! plain_values {
    ($($rust:ty => $cell:expr),*) => {$(
        impl From<$rust> for Expr {
            fn from(value: $rust) -> Self {
                Self::literal(Literal::plain($cell(value.into())))
            }
        }
    )*};
}

plain_values!(bool => Cell::Bool, i32 => Cell::Int, i64 => Cell::Int, f64 => Cell::Float, &str => Cell::Text);

macro_rules! operators {
    ($($trait:ident $method:ident => $operator:ident),*) => {$(
        impl<T: Into<Expr>> ops::$trait<T> for Expr {
            type Output = Self;

            fn $method(self, right: T) -> Self {
                self.binary(Operator::$operator.into(), &right.into())
            }
        }
    )*};
}

operators!(Add add => Add, Sub sub => Subtract, Mul mul => Multiply, Div div => Divide);

impl ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        self.function(Function::Not)
    }
}

macro_rules! methods {
    (of two { $($binary:ident => $operation:expr, $binary_doc:literal;)* } of one { $($unary:ident => $function:expr, $doc:literal;)* }) => {
        $(#[doc = $binary_doc] pub fn $binary(self, other: impl Into<Expr>) -> Self {
            self.binary($operation.into(), &other.into())
        })*
        $(#[doc = $doc] pub fn $unary(self) -> Self {
            self.function($function)
        })*
    };
}

impl Expr {
    /// The missing cell. [`Self::eq`] and [`Self::ne`] with it test for one.
    pub fn null() -> Self {
        Self::literal(Literal::plain(Cell::Null))
    }

    /// `then` where the condition is true, `otherwise` where it is false, and missing where it is missing. A branch raises no error
    /// for a row that does not take it. Both must be of one sort, and an int beside a float gives floats.
    pub fn when(condition: impl Into<Expr>, then: impl Into<Expr>, otherwise: impl Into<Expr>) -> Self {
        Self::compound(Compound::Choice, vec![condition.into(), then.into(), otherwise.into()])
    }

    /// Rounded to so many decimal places, with halves away from zero. The float nearest to a half counts as that half.
    pub fn round_to(self, places: i64) -> Result<Self> {
        Ok(self.function(Function::RoundTo(Places::new(places)?)))
    }

    /// The multiple of a step at or below it, or for a date the start of its [bucket](Interval). The step must be above zero.
    pub fn floor_to(self, step: impl Into<Interval>) -> Result<Self> {
        Ok(self.function(Function::FloorTo(step.into().checked()?)))
    }

    /// The dates that its text or its ints are, in a format of `strftime` such as `%d/%m/%Y`.
    pub fn to_date(self, format: &str) -> Result<Self> {
        Ok(self.function(Function::OfDates(DateFunction::Read { format: Some(Arc::new(format.parse()?)), zone: None })))
    }

    /// The same instants in a zone, such as `Asia/Tokyo` or `+09:00`. A date without a zone is taken to be in UTC.
    pub fn to_timezone(self, name: &str) -> Result<Self> {
        Ok(self.function(Function::OfDates(DateFunction::InZone(Zone::named(name)?))))
    }

    /// In another type. Floats round to nearest, and a value that an int type cannot hold is an error.
    pub fn cast(self, dtype: DType) -> Self {
        self.function(Function::Cast(dtype))
    }

    /// Whether it is one of some plain values.
    pub fn is_in(self, values: impl IntoIterator<Item = impl Into<Expr>>) -> Result<Self> {
        let values = Vec::from_iter(values.into_iter().map(Into::into));
        let cells = values.iter().map(|value: &Self| value.as_literal()?.single()).collect::<Option<_>>();
        let cells = cells.ok_or_else(|| Error::Type("the members of a list are plain values, not columns".into()))?;
        Ok(self.function(Function::IsIn(Members::new(&Chunk::of_mixed(cells).into(), &|| Ok(()))?.into())))
    }

    methods! {
        of two {
            eq => Operator::Equal, "Whether the two are equal.";
            ne => Operator::NotEqual, "Whether the two differ.";
            lt => Operator::Less, "Whether it is less. Text is ordered by its bytes, unless a side has or spells dates.";
            le => Operator::LessOrEqual, "Whether it is less or equal.";
            gt => Operator::Greater, "Whether it is greater.";
            ge => Operator::GreaterOrEqual, "Whether it is greater or equal.";
            and => Operator::And, "Whether both are true. Where it is false, the other raises no error.";
            or => Operator::Or, "Whether either is true. Where it is true, the other raises no error.";
            xor => Operator::Xor, "Whether just one is true.";
            floor_div => Operator::FloorDivide, "The quotient, rounded down.";
            modulo => Operator::Modulo, "What [`Self::floor_div`] leaves, which has the sign of the divisor.";
            pow => Operator::Power, "To the power of an int. A float is rounded once.";
            starts_with => Binary::StartsWith, "Whether its text starts with the other.";
            ends_with => Binary::EndsWith, "Whether its text ends with the other.";
            fill => Binary::Fill { nan_too: false }, "The other, wherever it is missing.";
            at_least => Binary::AtLeast, "The other, wherever it lies below that.";
            at_most => Binary::AtMost, "The other, wherever it lies above that.";
            mask => Binary::Mask, "Missing wherever the other is not true.";
        }
        of one {
            abs => Function::Abs, "Its magnitude.";
            sqrt => Function::Sqrt, "Its square root.";
            exp => Function::Exp, "`e` to its power.";
            ln => Function::Ln, "Its natural logarithm.";
            round => Function::Round, "The nearest whole number, with halves away from zero.";
            floor => Function::Floor, "The whole number at or below it.";
            ceil => Function::Ceil, "The whole number at or above it.";
            is_nan => Function::IsNan, "Whether it is NaN.";
            to_decimal => Function::CastToDecimal, "The shortest decimal of a float, or text as it is written.";
        }
    }
}

/// Statistics of the rows of a group, for the fields of [`Table::aggregate`](super::Table::aggregate). Missing cells are skipped,
/// except by the first and the last.
impl Expr {
    /// The number of a group's rows.
    pub fn rows() -> Self {
        Self::from(0).len()
    }

    /// Its cells in just the rows for which a condition is true. The other rows raise no error.
    pub fn filter(self, condition: Self) -> Self {
        Self::compound(Compound::Narrowed, vec![self, condition])
    }

    /// The number of its cells, missing or not.
    pub fn len(self) -> Self {
        Self::aggregate(Kind::Rows.into(), vec![self])
    }

    /// Any reduction. Of the options, it takes what to do with NaN, and the type of the result.
    pub fn reduce(self, reduction: Reduction, options: &Options) -> Self {
        Self::aggregate(Measure::with(Kind::Reduce(Statistic::One(reduction)), options), vec![self])
    }

    /// [`Reduction::Sum`]
    pub fn sum(self) -> Self {
        self.reduce(Reduction::Sum, &Options::new())
    }

    /// [`Reduction::Mean`]
    pub fn mean(self) -> Self {
        self.reduce(Reduction::Mean, &Options::new())
    }

    /// [`Reduction::Min`]
    pub fn min(self) -> Self {
        self.reduce(Reduction::Min, &Options::new())
    }

    /// [`Reduction::Max`]
    pub fn max(self) -> Self {
        self.reduce(Reduction::Max, &Options::new())
    }

    /// One of its [quantiles](crate::order::quantiles). The options count as for [`Self::reduce`].
    pub fn quantile(self, fraction: f64, method: Method, options: &Options) -> Self {
        Self::aggregate(Measure::with(Kind::Quantile(fraction, method), options), vec![self])
    }

    /// The number of its different values. Numbers are distinct by value, and other cells as keys are.
    pub fn count_distinct(self) -> Self {
        Self::aggregate(Kind::Distinct.into(), vec![self])
    }

    /// The cell of a group's first row.
    pub fn first(self) -> Self {
        Self::aggregate(Kind::First.into(), vec![self])
    }

    /// The cell of a group's last row.
    pub fn last(self) -> Self {
        Self::aggregate(Kind::Last.into(), vec![self])
    }

    /// Its mean, weighted by another, over the rows in which neither is missing.
    pub fn weighted_mean(self, weights: Self) -> Self {
        Self::aggregate(Kind::Reduce(Statistic::WeightedMean).into(), vec![self, weights])
    }

    /// Its [slope](crate::reduction::slope) against another, over the rows in which neither is missing.
    pub fn slope(self, x: Self) -> Self {
        Self::aggregate(Kind::Reduce(Statistic::One(Reduction::Slope)).into(), vec![self, x])
    }

    /// Its [logsumexp](crate::reduction::logsumexp), for which the table is read into memory.
    pub fn logsumexp(self) -> Self {
        Self::aggregate(Kind::Reduce(Statistic::LogSumExp).into(), vec![self])
    }

    /// The exact sum of its products with another.
    pub fn dot(self, other: Self) -> Self {
        Self::aggregate(Kind::Reduce(Statistic::Dot).into(), vec![self, other])
    }

    /// Its [covariance](crate::reduction::covariance) with another.
    pub fn covariance(self, other: Self, sample: bool) -> Self {
        Self::aggregate(Kind::Relate(Relation::Covariance { sample }).into(), vec![self, other])
    }

    /// Its [correlation](crate::reduction::correlation) with another.
    pub fn correlation(self, other: Self) -> Self {
        Self::aggregate(Kind::Relate(Relation::Correlation).into(), vec![self, other])
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr(of {:?})", Vec::from_iter(self.columns().map(|(name, _)| name)))
    }
}
