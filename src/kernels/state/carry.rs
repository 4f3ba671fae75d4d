//! Long integers in memory that many threads add to.
//!
//! A lane's counts and sums form its tally: one long unsigned integer, whose fields are too wide to overflow into each
//! other. Whoever overflows a word carries into the next, so the total is right in whatever order the atomic additions
//! happen, and two tallies merge by adding word to word.

use crate::kernels::number::wide;
use cubecl::prelude::*;

/// Adds to one word atomically, and returns the carry out of it.
#[cube]
pub fn add_and_carry(tallies: &[Atomic<u32>], index: usize, addend: u32) -> u32 {
    let sum = tallies[index].fetch_add(addend) + addend;
    wide::bit(sum < addend)
}

/// Adds to the word `at`, and carries into the words above for as long as they overflow.
#[cube]
pub fn add_word(tallies: &[Atomic<u32>], at: u32, word: u32) {
    let mut index = at as usize;
    let mut addend = word;
    while addend != 0 {
        addend = add_and_carry(tallies, index, addend);
        index += 1;
    }
}
