//! Concatenates sources.

use super::source::Source;
use crate::error::Result;
use std::ops::Range;
use std::sync::Arc;

/// A source that has the elements of several others, one after another.
pub struct Joined {
    element_bytes: usize,
    parts: Vec<Arc<dyn Source>>,
    /// The number of elements up to the end of each part.
    ends: Vec<usize>,
}

impl Joined {
    /// Joins some parts, each of which comes with the number of its elements.
    pub fn new(element_bytes: usize, parts: impl IntoIterator<Item = (Arc<dyn Source>, usize)>) -> Self {
        let mut joined = Self { element_bytes, parts: Vec::new(), ends: Vec::new() };
        for (part, len) in parts.into_iter().filter(|&(_, len)| len > 0) {
            joined.ends.push(joined.ends.last().unwrap_or(&0) + len);
            joined.parts.push(part);
        }
        joined
    }

    /// Returns the parts that a range of elements lies in, each with its share of the range in its own indices.
    fn covering(&self, elements: Range<usize>) -> impl Iterator<Item = (&dyn Source, Range<usize>)> {
        let first = self.ends.partition_point(|&end| end <= elements.start);
        (first..self.parts.len()).map_while(move |index| {
            let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
            let (from, to) = (elements.start.max(start), elements.end.min(self.ends[index]));
            (from < to).then(|| (&*self.parts[index], from - start..to - start))
        })
    }
}

impl Source for Joined {
    fn read(&self, start: usize, mut into: &mut [u8]) -> Result<()> {
        let size = self.element_bytes;
        self.covering(start / size..(start + into.len()) / size).try_for_each(|(part, own)| {
            part.read(own.start * size, into.split_off_mut(..own.len() * size).expect("the parts fill it"))
        })
    }

    fn lend(&self, bytes: Range<usize>) -> Option<&[u8]> {
        let size = self.element_bytes;
        let (part, own) = self.covering(bytes.start / size..bytes.end / size).next()?;
        (own.len() * size == bytes.len()).then(|| part.lend(own.start * size..own.end * size))?
    }

    fn bytes_to_seam(&self, start: usize) -> usize {
        let size = self.element_bytes;
        self.covering(start / size..usize::MAX).next().map_or(usize::MAX, |(_, own)| own.len() * size)
    }

    fn is_sequential(&self) -> bool {
        self.parts.iter().any(|part| part.is_sequential())
    }

    fn mark_missing(&self, start: usize, count: usize, bits: &mut [u8]) {
        let mut done = 0;
        for (part, own) in self.covering(start..start + count) {
            // A part writes its bits from the start of a byte, and their place in `bits` may not be at one.
            let mut own_bits = vec![0; own.len().div_ceil(8)];
            part.mark_missing(own.start, own.len(), &mut own_bits);
            for (at, byte) in (done / 8..).zip(own_bits) {
                let [low, high] = (u16::from(byte) << (done % 8)).to_le_bytes();
                bits[at] |= low;
                if high != 0 {
                    bits[at + 1] |= high;
                }
            }
            done += own.len();
        }
    }
}
