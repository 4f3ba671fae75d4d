//! The size of the digits that the lanes of a matrix product are cut into.

use super::tuning::{PANEL_LANES, SPLIT_BITS, THREAD_SUMS};
use crate::shape::MAX_ELEMENTS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Radix {
    /// The bits of a digit's magnitude.
    pub bits: usize,
    /// Whether products are added in ints of 64 bits, rather than 32.
    pub is_wide: bool,
}

impl Radix {
    /// Picks a size of digit that leaves an int room for hundreds of products. Three wide digits hold a row of typical
    /// `float64`.
    pub fn new(is_wide: bool) -> Self {
        Self { bits: if is_wide { 26 } else { 11 }, is_wide }
    }

    /// Returns the number of digits that hold `bits` bits, up to the most that a lane may have.
    pub fn digits(self, bits: usize) -> usize {
        bits.clamp(1, SPLIT_BITS).div_ceil(self.bits)
    }

    /// Returns the number of positions whose products an int can add up. `counts` has the number of digits on each
    /// side.
    pub fn terms(self, counts: [usize; 2]) -> usize {
        let magnitude_bits = if self.is_wide { 63 } else { 31 };
        (1 << (magnitude_bits - 2 * self.bits)) / counts[0].min(counts[1])
    }

    /// Returns the number of 32-bit words in a total, its sign included.
    pub fn total_words(self, counts: [usize; 2]) -> usize {
        ((counts[0] + counts[1]) * self.bits + MAX_ELEMENTS.ilog2() as usize + 1).div_ceil(32)
    }

    /// Returns the number of rows that a thread takes, which is a power of two.
    pub fn thread_rows(self, counts: [usize; 2]) -> usize {
        1 << (THREAD_SUMS / (counts[0] + counts[1] - 1)).clamp(1, PANEL_LANES).ilog2()
    }
}
