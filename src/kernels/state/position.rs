//! The position of an extreme. The state is one long number: the complement of a 64-bit position, and above it the
//! extreme's key. The larger of two such numbers has the better key, or of equal keys the earlier position.

use super::batch::{Batch, element_at};
use super::elements::Elements;
use super::extreme;
use crate::exact::End;
use crate::kernels::number::wide::{self, Wide};
use cubecl::prelude::*;

const POSITION_WORDS: usize = 2;

pub fn words(elements: Elements) -> usize {
    POSITION_WORDS + extreme::words(elements)
}

/// Returns whether an element with this key could replace the one that the state holds.
#[cube]
pub fn may_be_replaced(state: &Wide, key: &Wide) -> bool {
    !wide::less(key, &wide::slice(state, POSITION_WORDS, comptime!(key.len())))
}

/// Returns a bit for each element whose key is `best`.
#[cube]
pub fn ties(batch: &Batch, best: &Wide, #[comptime] end: End, #[comptime] elements: Elements) -> u32 {
    let mut bits = 0u32;
    #[unroll]
    for i in 0..comptime!(batch.words.len() / best.len()) {
        let candidate = extreme::key(&element_at(&batch.words, i, elements), end, elements);
        bits |= select(wide::equal(&candidate, best), comptime!(1u32 << i), 0u32);
    }
    bits
}

#[cube]
pub fn of_element(key: &Wide, position: &Wide) -> Wide {
    wide::joined(&wide::xor(position, 0xffff_ffffu32), key)
}

#[cube]
pub fn merge(a: &Wide, b: &Wide) -> Wide {
    wide::larger(a, b)
}

#[cube]
pub fn read(state: &Wide) -> Wide {
    wide::xor(&wide::slice(state, 0usize, POSITION_WORDS), 0xffff_ffffu32)
}

pub fn read_on_host(words: &[u32]) -> u64 {
    !wide::to_u64(&words[..POSITION_WORDS])
}
