//! The report of a comparison.

use crate::remedy::Message;

/// What a comparison has found. The maxima and the cosine cover the pairs that are both finite, whether they agree or
/// not, and are absent if there are none.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// The number of cells on each side.
    pub count: usize,
    /// The number of pairs of cells that disagree.
    pub mismatches: usize,
    /// The largest `|actual - expected|`, rounded to `float64`.
    pub max_abs: Option<f64>,
    /// The largest `|actual - expected| / |expected|`, among the pairs whose expected value is not zero.
    pub max_rel: Option<f64>,
    /// The largest distance in ulps of the narrower float type. It is absent if both sides are ints.
    pub max_ulps: Option<u64>,
    /// The cosine of the angle between the two sides, exact and rounded once. Complex numbers have none, and nor has a
    /// side of zeros.
    pub cosine: Option<f64>,
    /// The index of the disagreeing cell with the largest difference. A pair that is not finite is furthest off, and
    /// ties go to the first.
    pub worst: Option<Vec<usize>>,
    /// The reason why the cells could not be compared. If it is set, the other fields say nothing.
    pub problem: Option<String>,
    /// The `problem` as a message, which keeps its remedy apart.
    pub(crate) message: Option<Message>,
    /// The value of `max_abs` before it was rounded, if both sides are ints.
    pub(crate) max_abs_of_ints: Option<u128>,
}

impl Comparison {
    /// Returns whether the shapes match, and every cell agrees.
    pub fn is_ok(&self) -> bool {
        self.problem.is_none() && self.mismatches == 0
    }

    pub(crate) fn impossible(problem: impl Into<Message>) -> Self {
        let message = problem.into();
        Self { problem: Some(message.to_string()), message: Some(message), ..Self::default() }
    }

    pub(crate) fn of_other_shapes(actual: &[usize], expected: &[usize]) -> Self {
        Self::impossible(format!("the shapes differ: {actual:?} where {expected:?} is expected"))
    }

    #[cfg(feature = "files")]
    pub(crate) fn of_one_side(is_actual: bool) -> Self {
        Self::impossible(format!("only the {} side has this name", if is_actual { "actual" } else { "expected" }))
    }
}
