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
    /// The type of the first input, as stored.
    pub stored: DType,
    /// That of the input that is read beside it, if there is one. Kernels need the two to be the same, or both real and of 64 bits.
    pub second: Option<DType>,
    pub masked: bool,
    pub nan: NanPolicy,
}

impl Elements {
    pub fn inputs(self) -> usize {
        1 + usize::from(self.second.is_some())
    }

    /// The type of the first input in registers.
    pub fn dtype(self) -> DType {
        self.stored.loaded()
    }

    /// The same for either input.
    pub fn dtype_of(self, input: usize) -> DType {
        self.second.filter(|_| input == 1).unwrap_or(self.stored).loaded()
    }

    pub fn has_floats(self) -> bool {
        (0..self.inputs()).any(|input| !self.dtype_of(input).is_integer())
    }

    /// The words of one element of every input.
    pub fn words(self) -> usize {
        self.inputs() * self.dtype().words()
    }

    /// Whether fewer elements than a lane holds may take part.
    pub fn may_skip(self) -> bool {
        self.masked || matches!(self.nan, NanPolicy::Skip | NanPolicy::FiniteOnly)
    }
}
