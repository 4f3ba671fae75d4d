//! Describes the elements that a reduction reads, which is all that a component needs to know besides itself.

use crate::shape::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NanPolicy {
    Propagate,
    Skip,
    /// NaN is counted as taking part, but is never an extreme.
    Lose,
    /// Both NaN and infinities are skipped.
    FiniteOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Elements {
    /// The type of the first input, as stored.
    pub stored: DType,
    /// The type of the second input, if there is one. Kernels need the two types to be the same, or both real and of 64
    /// bits.
    pub second: Option<DType>,
    pub masked: bool,
    pub nan: NanPolicy,
}

impl Elements {
    pub fn inputs(self) -> usize {
        1 + usize::from(self.second.is_some())
    }

    /// Returns the type that the first input has in registers.
    pub fn dtype(self) -> DType {
        self.stored.loaded()
    }

    /// Returns the type that input 0 or 1 has in registers.
    pub fn dtype_of(self, input: usize) -> DType {
        self.second.filter(|_| input == 1).unwrap_or(self.stored).loaded()
    }

    pub fn has_floats(self) -> bool {
        (0..self.inputs()).any(|input| !self.dtype_of(input).is_integer())
    }

    /// Returns the number of words in one element of every input together.
    pub fn words(self) -> usize {
        self.inputs() * self.dtype().words()
    }

    /// Returns whether some of a lane's elements may not take part.
    pub fn may_skip(self) -> bool {
        self.masked || matches!(self.nan, NanPolicy::Skip | NanPolicy::FiniteOnly)
    }
}
