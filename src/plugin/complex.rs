//! Reads the parts of complex numbers, as the shell gives them, as a source.

use crate::columnar::{Cells, side_by_side};
use crate::error::Result;
use crate::host::{Joined, Source};
use crate::shape::DType;

/// Returns a source of complex numbers, from cells that hold real and imaginary parts in turn.
pub fn complex_pairs(cells: &Cells) -> impl Source + use<> {
    Pairs(side_by_side([cells], DType::Float64.into()))
}

struct Pairs(Joined);

impl Source for Pairs {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        self.0.read(start, into)
    }

    fn mark_missing(&self, start: usize, count: usize, bits: &mut [u8]) {
        let mut parts = vec![0; count.div_ceil(4)];
        self.0.mark_missing(2 * start, 2 * count, &mut parts);
        for index in 0..count {
            let both_parts = parts[index / 4] >> (2 * (index % 4)) & 0b11;
            bits[index / 8] |= u8::from(both_parts != 0) << (index % 8);
        }
    }
}
