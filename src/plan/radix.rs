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
    /// Either leaves an int room for hundreds of products. Three wide digits hold a row of typical `float64`.
    pub fn new(is_wide: bool) -> Self {
        Self { bits: if is_wide { 26 } else { 11 }, is_wide }
    }

    /// The digits for so many bits, or the most that a lane may have.
    pub fn digits(self, bits: usize) -> usize {
        bits.clamp(1, SPLIT_BITS).div_ceil(self.bits)
    }

    /// The positions whose products an int holds, if the two sides have so many digits.
    pub fn terms(self, counts: [usize; 2]) -> usize {
        let magnitude_bits = if self.is_wide { 63 } else { 31 };
        (1 << (magnitude_bits - 2 * self.bits)) / counts[0].min(counts[1])
    }

    /// The words of a total, with its sign.
    pub fn total_words(self, counts: [usize; 2]) -> usize {
        ((counts[0] + counts[1]) * self.bits + MAX_ELEMENTS.ilog2() as usize + 1).div_ceil(32)
    }

    /// The rows that a thread takes, a power of two.
    pub fn thread_rows(self, counts: [usize; 2]) -> usize {
        1 << (THREAD_SUMS / (counts[0] + counts[1] - 1)).clamp(1, PANEL_LANES).ilog2()
    }
}
