//! The public methods and operators with which a Rust caller builds an expression.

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
    (
        of two { $($binary:ident => $operation:expr, $binary_doc:literal;)* }
        of one { $($unary:ident => $function:expr, $doc:literal;)* }
    ) => {
        $(#[doc = $binary_doc] pub fn $binary(self, other: impl Into<Expr>) -> Self {
            self.binary($operation.into(), &other.into())
        })*
        $(#[doc = $doc] pub fn $unary(self) -> Self {
            self.function($function)
        })*
    };
}

impl Expr {
    /// Returns the missing cell. [`Self::eq`] and [`Self::ne`] with it test whether a cell is missing.
    pub fn null() -> Self {
        Self::literal(Literal::plain(Cell::Null))
    }

    /// Gives `then` where the condition is true, `otherwise` where it is false, and a missing cell where it is missing.
    /// A branch raises no error for a row that does not take it. Both branches must be of one sort, and an int with a
    /// float gives floats.
    pub fn when(condition: impl Into<Expr>, then: impl Into<Expr>, otherwise: impl Into<Expr>) -> Self {
        Self::compound(Compound::Choice, vec![condition.into(), then.into(), otherwise.into()])
    }

    /// Rounds to `places` decimal places, with halves away from zero. The float nearest to a half counts as that half.
    pub fn round_to(self, places: i64) -> Result<Self> {
        Ok(self.function(Function::RoundTo(Places::new(places)?)))
    }

    /// Rounds a number down to a multiple of `step`, or a date to the start of its [bucket](Interval). The step must be
    /// above zero.
    pub fn floor_to(self, step: impl Into<Interval>) -> Result<Self> {
        Ok(self.function(Function::FloorTo(step.into().checked()?)))
    }

    /// Reads text or ints as dates, in a format of `strftime` such as `%d/%m/%Y`.
    pub fn to_date(self, format: &str) -> Result<Self> {
        Ok(self.function(Function::OfDates(DateFunction::Read { format: Some(Arc::new(format.parse()?)), zone: None })))
    }

    /// Gives the same instants in a zone, such as `Asia/Tokyo` or `+09:00`. A date without a zone is taken to be in
    /// UTC.
    pub fn to_timezone(self, name: &str) -> Result<Self> {
        Ok(self.function(Function::OfDates(DateFunction::InZone(Zone::named(name)?))))
    }

    /// Casts to another type. Floats round to nearest, and a value that an int type cannot hold is an error.
    pub fn cast(self, dtype: DType) -> Self {
        self.function(Function::Cast(dtype))
    }

    /// Tests whether the cell is one of some plain values.
    pub fn is_in(self, values: impl IntoIterator<Item = impl Into<Expr>>) -> Result<Self> {
        let values = Vec::from_iter(values.into_iter().map(Into::into));
        let cells = values.iter().map(|value: &Self| value.as_literal()?.single()).collect::<Option<_>>();
        let cells = cells.ok_or_else(|| Error::Type("the members of a list are plain values, not columns".into()))?;
        Ok(self.function(Function::IsIn(Members::new(&Chunk::of_mixed(cells).into(), &|| Ok(()))?.into())))
    }

    methods! {
        of two {
            eq => Operator::Equal, "Tests whether the cell equals `other`.";
            ne => Operator::NotEqual, "Tests whether the cell differs from `other`.";
            lt => Operator::Less,
                "Tests for less than `other`. Text is ordered by its bytes, unless a side has or spells dates.";
            le => Operator::LessOrEqual, "Tests for less than or equal to `other`.";
            gt => Operator::Greater, "Tests for greater than `other`.";
            ge => Operator::GreaterOrEqual, "Tests for greater than or equal to `other`.";
            and => Operator::And, "Tests whether both are true. Where `self` is false, `other` raises no error.";
            or => Operator::Or, "Tests whether either is true. Where `self` is true, `other` raises no error.";
            xor => Operator::Xor, "Tests whether exactly one of the two is true.";
            floor_div => Operator::FloorDivide, "Divides by `other`, and rounds the quotient down.";
            modulo => Operator::Modulo, "Gives the remainder of [`Self::floor_div`], which has the divisor's sign.";
            pow => Operator::Power, "Raises the cell to the power of an int. A float is rounded once.";
            starts_with => Binary::StartsWith, "Tests whether the cell's text starts with `other`.";
            ends_with => Binary::EndsWith, "Tests whether the cell's text ends with `other`.";
            fill => Binary::Fill { nan_too: false }, "Replaces each missing cell with `other`.";
            at_least => Binary::AtLeast, "Replaces each cell that lies below `other` with `other`.";
            at_most => Binary::AtMost, "Replaces each cell that lies above `other` with `other`.";
            mask => Binary::Mask, "Makes the cell missing wherever `other` is not true.";
        }
        of one {
            abs => Function::Abs, "Gives the absolute value.";
            sqrt => Function::Sqrt, "Gives the square root.";
            exp => Function::Exp, "Raises `e` to the power of the cell.";
            ln => Function::Ln, "Gives the natural logarithm.";
            round => Function::Round, "Rounds to the nearest whole number, with halves away from zero.";
            floor => Function::Floor, "Rounds down to a whole number.";
            ceil => Function::Ceil, "Rounds up to a whole number.";
            is_nan => Function::IsNan, "Tests whether the cell is NaN.";
            to_decimal => Function::CastToDecimal,
                "Casts to decimals. A float gives its shortest decimal, and text is read as it is written.";
        }
    }
}

/// These methods give statistics of the rows of a group, for the fields of
/// [`Table::aggregate`](super::Table::aggregate). Missing cells are skipped, except by [`Self::first`], [`Self::last`]
/// and [`Self::len`].
impl Expr {
    /// Counts a group's rows.
    pub fn rows() -> Self {
        Self::from(0).len()
    }

    /// Narrows the input of a statistic to the rows for which a condition is true. The other rows raise no error.
    pub fn filter(self, condition: Self) -> Self {
        Self::compound(Compound::Narrowed, vec![self, condition])
    }

    /// Counts the cells, whether they are missing or not.
    pub fn len(self) -> Self {
        Self::aggregate(Kind::Rows.into(), vec![self])
    }

    /// Takes any reduction. Only two of the options count: what to do with NaN, and the type of the result.
    pub fn reduce(self, reduction: Reduction, options: &Options) -> Self {
        Self::aggregate(Measure::with(Kind::Reduce(Statistic::One(reduction)), options), vec![self])
    }

    /// Takes the [sum](Reduction::Sum).
    pub fn sum(self) -> Self {
        self.reduce(Reduction::Sum, &Options::new())
    }

    /// Takes the [mean](Reduction::Mean).
    pub fn mean(self) -> Self {
        self.reduce(Reduction::Mean, &Options::new())
    }

    /// Takes the [minimum](Reduction::Min).
    pub fn min(self) -> Self {
        self.reduce(Reduction::Min, &Options::new())
    }

    /// Takes the [maximum](Reduction::Max).
    pub fn max(self) -> Self {
        self.reduce(Reduction::Max, &Options::new())
    }

    /// Takes one [quantile](crate::order::quantiles). The options count as for [`Self::reduce`].
    pub fn quantile(self, fraction: f64, method: Method, options: &Options) -> Self {
        Self::aggregate(Measure::with(Kind::Quantile(fraction, method), options), vec![self])
    }

    /// Counts the different values. Numbers are told apart by value, and other cells in the way that keys are.
    pub fn count_distinct(self) -> Self {
        Self::aggregate(Kind::Distinct.into(), vec![self])
    }

    /// Takes the cell of a group's first row.
    pub fn first(self) -> Self {
        Self::aggregate(Kind::First.into(), vec![self])
    }

    /// Takes the cell of a group's last row.
    pub fn last(self) -> Self {
        Self::aggregate(Kind::Last.into(), vec![self])
    }

    /// Takes the mean weighted by `weights`, over the rows in which neither cell is missing.
    pub fn weighted_mean(self, weights: Self) -> Self {
        Self::aggregate(Kind::Reduce(Statistic::WeightedMean).into(), vec![self, weights])
    }

    /// Takes the [slope](crate::reduction::slope) against `x`, over the rows in which neither cell is missing.
    pub fn slope(self, x: Self) -> Self {
        Self::aggregate(Kind::Reduce(Statistic::One(Reduction::Slope)).into(), vec![self, x])
    }

    /// Takes the [logsumexp](crate::reduction::logsumexp), for which the table is read into memory.
    pub fn logsumexp(self) -> Self {
        Self::aggregate(Kind::Reduce(Statistic::LogSumExp).into(), vec![self])
    }

    /// Takes the dot product with `other`: the exact sum of the products of their cells.
    pub fn dot(self, other: Self) -> Self {
        Self::aggregate(Kind::Reduce(Statistic::Dot).into(), vec![self, other])
    }

    /// Takes the [covariance](crate::reduction::covariance) with `other`.
    pub fn covariance(self, other: Self, sample: bool) -> Self {
        Self::aggregate(Kind::Relate(Relation::Covariance { sample }).into(), vec![self, other])
    }

    /// Takes the [correlation](crate::reduction::correlation) with `other`.
    pub fn correlation(self, other: Self) -> Self {
        Self::aggregate(Kind::Relate(Relation::Correlation).into(), vec![self, other])
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr(of {:?})", Vec::from_iter(self.columns().map(|(name, _)| name)))
    }
}
