//! Some rows of a table.

use arrow_buffer::BooleanBuffer;
use arrow_buffer::bit_chunk_iterator::BitChunks;
use std::borrow::Cow;

#[derive(Clone, Debug)]
pub enum Picked {
    /// Those whose bit is set. Where most are, they are copied in long runs.
    Where(BooleanBuffer),
    /// In the order in which they are wanted.
    At(Vec<usize>),
}

impl Picked {
    pub fn len(&self) -> usize {
        match self {
            Self::Where(keeps) => keeps.count_set_bits(),
            Self::At(rows) => rows.len(),
        }
    }

    pub fn rows(&self) -> Cow<'_, [usize]> {
        match self {
            Self::Where(keeps) => keeps.set_indices().collect(),
            Self::At(rows) => rows.into(),
        }
    }
}

/// The rows that pass two tests, where the second has a bit only for each row that passed the first.
pub fn both(first: &BooleanBuffer, second: &BooleanBuffer) -> BooleanBuffer {
    let mut done = 0;
    let narrowed = |mut left: u64| {
        let count = left.count_ones() as usize;
        let mut answers =
            BitChunks::new(second.values(), second.offset() + done, count).iter_padded().next().unwrap_or(0);
        let mut word = 0u64;
        while answers != 0 {
            let lowest = left & left.wrapping_neg();
            word |= lowest * (answers & 1);
            (left, answers) = (left ^ lowest, answers >> 1);
        }
        done += count;
        word.to_le()
    };
    BooleanBuffer::new(first.bit_chunks().iter_padded().map(narrowed).collect(), 0, first.len())
}
