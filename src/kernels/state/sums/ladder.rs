//! A sum of `float32` over their whole range, in registers. It takes the elements that miss a band, which would
//! otherwise each need two atomic additions.
//!
//! Each rung is a signed word that counts in units of 2^24 times those of the rung below. A mantissa lies across two.
//!
//! Only software drivers use a ladder.

use super::tally;
use super::terms::{Sums, term};
use crate::kernels::number::element::Unpacked;
use crate::kernels::number::real::{FINITE, INFINITE, NAN};
use crate::kernels::number::wide::{self, Wide};
use crate::shape::DType;
use cubecl::prelude::*;

const RUNG_BITS: u32 = 24;
/// The number of rungs that cover the 277 bits of the type's range.
const RUNGS: usize = 12;
/// The most elements that a ladder takes. Each adds less than 2^24 to a rung, so this many cannot overflow it.
pub const MOST_ELEMENTS: usize = 128;

// These are the bits of `Ladder::specials`.
const MET_NAN: u32 = 1;
const MET_INF: u32 = 2;
const MET_MINUS_INF: u32 = 4;

/// Returns whether a ladder can hold these sums.
pub fn suits(sums: Sums) -> bool {
    sums.elements.dtype() == DType::Float32 && sums.count() == 1 && sums.get(0).degree() == 1
}

#[derive(CubeType)]
pub struct Ladder {
    rungs: Wide,
    specials: u32,
}

#[cube]
pub fn empty() -> Ladder {
    Ladder { rungs: wide::zero(RUNGS), specials: 0u32.runtime() }
}

/// Adds some elements to a ladder. Registers cannot be indexed, so every rung is offered each element.
#[cube]
pub fn push(ladder: &mut Ladder, words: &Wide, #[comptime] sums: Sums) {
    #[unroll]
    for element in 0..comptime!(words.len()) {
        let x = term(words, element, comptime!(sums.get(0)), 0usize);
        let special = select(x.kind == NAN, MET_NAN, select(x.negative, MET_MINUS_INF, MET_INF));
        ladder.specials |= select(x.kind == FINITE, 0u32, special);

        let mantissa = select(x.kind == FINITE, x.magnitude[0], 0u32);
        let lower_rung = x.exponent / RUNG_BITS;
        let shift = x.exponent - lower_rung * RUNG_BITS;
        let sign = select(x.negative, 0xffff_ffffu32, 0u32);
        let lower = (((mantissa << shift) & comptime!((1u32 << RUNG_BITS) - 1)) ^ sign) - sign;
        let upper = ((mantissa >> (RUNG_BITS - shift)) ^ sign) - sign;
        let mut from_below = 0u32;
        #[unroll]
        for rung in 0..RUNGS {
            let is_lower = lower_rung == comptime!(rung as u32);
            ladder.rungs[rung] += select(is_lower, lower, from_below);
            from_below = select(is_lower, upper, 0u32);
        }
    }
}

/// Adds a ladder to the sum that starts at `at`, and leaves it empty. Each turn takes the lowest rung and moves the
/// others down, and the last turns take the specials, so the kernel has the code of only one addition.
#[cube]
pub fn deposit(tallies: &[Atomic<u32>], at: u32, ladder: &mut Ladder, #[comptime] sums: Sums) {
    let mut exponent = 0u32;
    while (wide::ored(&ladder.rungs) | ladder.specials) != 0 {
        let rung = ladder.rungs[0];
        let special = select(wide::is_zero(&ladder.rungs), ladder.specials & (0 - ladder.specials), 0u32);
        let is_negative = rung >> 31 != 0;
        let term = Unpacked {
            negative: select(special == 0, is_negative, special == MET_MINUS_INF),
            magnitude: wide::filled(select(is_negative, 0 - rung, rung), 1usize),
            exponent,
            kind: select(special == 0, FINITE, select(special == MET_NAN, NAN, INFINITE)),
        };
        tally::add_term(tallies, at, &term, false, comptime!(sums.get(0)));

        let lowered = wide::slice(&ladder.rungs, 1usize, RUNGS);
        wide::assign(&mut ladder.rungs, &lowered);
        ladder.specials ^= special;
        exponent += RUNG_BITS;
    }
}
