//! Sums over a type's whole range, in memory that many threads add to.
//!
//! A tally is one long unsigned integer, whose fields are too wide to overflow into each other. Whoever overflows a
//! word carries into the next, so the total is right in whatever order the atomic additions happen.

use super::recipe::{Recipe, Sum};
use super::window::{self, Window};
use crate::kernels::number::element::Unpacked;
use crate::kernels::number::real::{FINITE, NAN};
use crate::kernels::number::wide::{self, Wide};
use cubecl::prelude::*;

#[cube]
fn add_and_carry(tallies: &[Atomic<u32>], index: usize, addend: u32) -> u32 {
    let sum = tallies[index].fetch_add(addend) + addend;
    wide::bit(sum < addend)
}

#[cube]
pub fn add_word(tallies: &[Atomic<u32>], at: u32, word: u32) {
    let mut index = at as usize;
    let mut addend = word;
    while addend != 0 {
        addend = add_and_carry(tallies, index, addend);
        index += 1;
    }
}

#[cube]
fn add_term(tallies: &[Atomic<u32>], tally: u32, term: &Unpacked, #[comptime] spills: bool, #[comptime] sum: Sum) {
    let len = comptime!(term.magnitude.len() + 1);
    let finite = term.kind == FINITE;
    let side = select(term.negative, comptime!(sum.negative_at() as u32), comptime!(sum.positive_at() as u32));
    let counter = comptime!(sum.tally_at as u32) + select(term.kind == NAN, 0u32, 2 + 2 * wide::bit(term.negative));
    let at = tally + select(finite, side + term.exponent / 32, counter);
    let aligned = wide::shift_in(&wide::slice(&term.magnitude, 0usize, len), term.exponent % 32, 0u32);
    let words = wide::choose(finite, &aligned, &wide::from_word(1u32, len));
    let mut carry = 0u32;
    #[unroll]
    for i in 0..len {
        let addend = words[i] + carry;
        carry = wide::bit(addend < carry);
        // Testing each word of a spill costs more in divergence than its atomic does. A tally has room for them all.
        if select(spills, true, addend != 0) {
            carry |= add_and_carry(tallies, at as usize + i, addend);
        }
    }
    add_word(tallies, at + comptime!(len as u32), carry);
}

/// Adds one element, whatever its value.
#[cube]
pub fn spill(tallies: &[Atomic<u32>], tally: u32, words: &Wide, #[comptime] recipe: Recipe) {
    #[unroll]
    for index in 0..comptime!(recipe.sum_count()) {
        let sum = comptime!(recipe.sum(index));
        #[unroll]
        for which in 0..sum.term_count {
            add_term(tallies, tally, &window::term(words, 0usize, sum, which, recipe), true, sum);
        }
    }
}

/// Adds a window and counts, and empties them.
#[cube]
pub fn deposit(
    tallies: &[Atomic<u32>],
    tally: u32,
    window: &mut Window,
    counts: &mut Wide,
    #[comptime] recipe: Recipe,
) {
    #[unroll]
    for index in 0..comptime!(recipe.sum_count()) {
        let sum = comptime!(recipe.sum(index));
        add_term(tallies, tally, &window::total(&*window, sum), false, sum);
    }
    wide::assign(&mut window.words, &wide::zero(comptime!(recipe.window_words())));
    #[unroll]
    for index in 0..comptime!(recipe.counter_count()) {
        add_word(tallies, tally + comptime!(2 * index as u32), counts[index]);
        counts[index] = 0u32;
    }
}
