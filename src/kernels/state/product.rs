//! The product of a lane, which is exact only while its digits fit. Its state is laid out as:
//!
//! ```text
//! ┌─────────────┬────────────────┬───────────────┬──────────┬────────┬─ ─ ─ ─ ─ ─ ─ ─ ─ ─ ─ ┐
//! │ has factors │ a power of two │ sign and kind │ exponent │ digits │ the imaginary part
//! └─────────────┴────────────────┴───────────────┴──────────┴────────┴─ ─ ─ ─ ─ ─ ─ ─ ─ ─ ─ ┘
//!                 two words        the real part
//! ```
//!
//! The power takes over the larger exponent of the parts, which 2^48 factors would otherwise overflow.

use super::batch::Batch;
use super::elements::Elements;
use crate::exact;
use crate::kernels::number::complex::{self, Number};
use crate::kernels::number::element;
use crate::kernels::number::real::{self, FAR, FINITE, INFINITE, Real};
use crate::kernels::number::wide::{self, Wide};
use cubecl::prelude::*;
use num_bigint::BigUint;

const POWER_AT: usize = 1;
const PARTS_AT: usize = 3;
/// The word at which the digits start, within a part.
const DIGITS_AT: usize = 2;
/// Exponents this far out round to zero or infinity in every type.
const OUT_OF_RANGE: i32 = 1 << 20;

/// Returns the number of words in a part's digits. A word to spare keeps 2^30 truncations under an ulp, and any int
/// exact.
fn digit_words(elements: Elements) -> usize {
    1 + if elements.stored.is_integer() { 2 } else { elements.dtype().part_words() }
}

fn part_words(elements: Elements) -> usize {
    DIGITS_AT + digit_words(elements)
}

pub fn words(elements: Elements) -> usize {
    PARTS_AT + elements.dtype().parts() * part_words(elements)
}

#[cube]
fn pack(number: &Number, power: &Wide) -> Wide {
    let mut largest = comptime!(-FAR).runtime();
    #[unroll]
    for part in 0..comptime!(number.len()) {
        let x = number.index(part);
        largest = max(largest, select(x.kind == FINITE, x.exponent, comptime!(-FAR)));
    }
    let moved = select(largest == comptime!(-FAR), 0i32, largest);
    let mut state = Wide::new();
    state.push(1u32);
    wide::append(
        &mut state,
        &wide::add(power, &wide::sign_extended(&wide::filled(u32::reinterpret(moved), 1usize), 2usize)),
    );
    #[unroll]
    for part in 0..comptime!(number.len()) {
        let x = number.index(part);
        let rest = real::scaled(x, max(0 - moved, comptime!(-OUT_OF_RANGE) - x.exponent));
        state.push(wide::bit(x.negative) | (x.kind << 1));
        state.push(u32::reinterpret(rest.exponent));
        wide::append(&mut state, &x.digits);
    }
    state
}

#[cube]
fn unpack(state: &Wide, power: i32, #[comptime] elements: Elements) -> Number {
    let len = comptime!(part_words(elements));
    let mut number = Number::new();
    #[unroll]
    for part in 0..comptime!(elements.dtype().parts()) {
        let words = wide::slice(state, comptime!(PARTS_AT + part * len), len);
        let digits = wide::slice(&words, DIGITS_AT, comptime!(digit_words(elements)));
        let x = Real { negative: words[0] & 1 != 0, digits, exponent: i32::reinterpret(words[1]), kind: words[0] >> 1 };
        number.push(real::scaled(&x, power));
    }
    number
}

#[cube]
fn power_of(state: &Wide) -> Wide {
    wide::slice(state, POWER_AT, 2usize)
}

/// Returns the state of a batch, which must have a single element.
#[cube]
pub fn of_batch(batch: &Batch, used: u32, #[comptime] elements: Elements) -> Wide {
    let factor = element::decode(&batch.words, comptime!(elements.dtype()), comptime!(digit_words(elements)));
    wide::choose(used != 0, &pack(&factor, &wide::zero(2usize)), &wide::zero(comptime!(words(elements))))
}

#[cube]
pub fn merge(a: &Wide, b: &Wide, #[comptime] elements: Elements) -> Wide {
    let number = complex::multiply(&unpack(a, 0i32, elements), &unpack(b, 0i32, elements));
    let both = pack(&number, &wide::add(&power_of(a), &power_of(b)));
    wide::choose(b[0] == 0, a, &wide::choose(a[0] == 0, b, &both))
}

#[cube]
pub fn read(state: &Wide, #[comptime] elements: Elements) -> Number {
    let power = power_of(state);
    let near = min(max(i32::reinterpret(power[0]), comptime!(-OUT_OF_RANGE)), OUT_OF_RANGE);
    let far = select(power[1] >> 31 != 0, comptime!(-OUT_OF_RANGE), OUT_OF_RANGE);
    let found = unpack(state, select(power[1] == wide::sign_fill(power[0]), near, far), elements);
    let mut number = Number::new();
    #[unroll]
    for part in 0..comptime!(found.len()) {
        let identity =
            real::from_count(&wide::filled(comptime!(u32::from(part == 0)), 1usize), comptime!(digit_words(elements)));
        number.push(real::choose(state[0] == 0, &identity, found.index(part)));
    }
    number
}

pub fn read_on_host(words: &[u32], elements: Elements) -> Vec<exact::Real> {
    if words[0] == 0 {
        return vec![exact::Real::whole(1)];
    }
    let power = (wide::to_u64(&words[POWER_AT..PARTS_AT]) as i64).clamp((-OUT_OF_RANGE).into(), OUT_OF_RANGE.into());
    let part = |part: &[u32]| {
        let (negative, digits) = (part[0] & 1 != 0, &part[DIGITS_AT..]);
        let exponent = power + i64::from(part[1] as i32) - 32 * digits.len() as i64;
        match part[0] >> 1 {
            FINITE => exact::Real::Finite { negative, magnitude: BigUint::from_slice(digits), exponent },
            INFINITE => exact::Real::Infinite { negative },
            _ => exact::Real::Nan,
        }
    };
    words[PARTS_AT..].chunks(part_words(elements)).map(part).collect()
}
