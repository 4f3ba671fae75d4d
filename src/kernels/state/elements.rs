//! What a reduction reads, which is all that a component needs to know beside itself.

use crate::shape::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NanPolicy {
    Propagate,
    Skip,
    /// NaN is counted as taking part, but is never an extreme.
    Lose,
    /// Skips infinities too.
    FiniteOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Elements {
    /// The type of every input, as stored.
    pub stored: DType,
    /// One, or two that are read side by side.
    pub inputs: usize,
    pub masked: bool,
    pub nan: NanPolicy,
}

impl Elements {
    /// The type in registers.
    pub fn dtype(self) -> DType {
        self.stored.loaded()
    }

    /// The words of one element of every input.
    pub fn words(self) -> usize {
        self.inputs * self.dtype().words()
    }

    /// Whether fewer elements than a lane holds may take part.
    pub fn may_skip(self) -> bool {
        self.masked || matches!(self.nan, NanPolicy::Skip | NanPolicy::FiniteOnly)
    }
}
