//! Extremes and products. A record of zeros stands for no elements.
//!
//! An extreme is the largest of keys that order as the values do. With a position, the position's complement lies
//! below the key, so that of equal values the first wins.

use super::batch::{Screened, element_at};
use super::recipe::{NanPolicy, Recipe, Record};
use crate::kernels::number::complex::{self, Number};
use crate::kernels::number::element::{self, Fields};
use crate::kernels::number::real::{self, FAR, FINITE, NAN, Real};
use crate::kernels::number::wide::{self, Wide};
use crate::shape::Kind;
use cubecl::prelude::*;

const SIGN: u32 = 1 << 31;
const ONES: u32 = u32::MAX;
/// Exponents this far out round to zero or infinity in every type.
const OUT_OF_RANGE: i32 = 1 << 20;

#[cube]
fn key(value: &Wide, #[comptime] record: Record, #[comptime] recipe: Recipe) -> Wide {
    let dtype = comptime!(recipe.dtype());
    let top = wide::top(value);
    let reversal = comptime!(if matches!(record, Record::Lowest | Record::LowestAt) { ONES } else { 0 });
    if comptime!(record == Record::LargestMagnitude && dtype.is_integer()) {
        element::unpack(value, dtype).magnitude
    } else if comptime!(record == Record::LargestMagnitude) {
        wide::with_top(value, top & comptime!(!SIGN))
    } else if comptime!(dtype.is_integer()) {
        wide::xor(
            &wide::with_top(value, top ^ comptime!(if dtype.kind() == Kind::Signed { SIGN } else { 0 })),
            reversal,
        )
    } else {
        let flip = wide::sign_fill(top);
        let ordered = wide::xor(&wide::with_top(&wide::xor(value, flip), top ^ (flip | SIGN)), reversal);
        if comptime!(recipe.nan == NanPolicy::Propagate) {
            wide::choose(element::classify(value, dtype) == NAN, &wide::filled(ONES, comptime!(value.len())), &ordered)
        } else {
            ordered
        }
    }
}

/// The lowest or the highest element. Without any, a float's is the infinity that every element would beat.
#[cube]
pub fn extreme(record: &Wide, #[comptime] lowest: bool, #[comptime] recipe: Recipe) -> Number {
    let dtype = comptime!(recipe.dtype());
    let len = comptime!(dtype.words());
    let stored = wide::slice(record, comptime!(if recipe.record == Record::Range && !lowest { len } else { 0 }), len);
    let ordered = wide::xor(&stored, comptime!(if lowest { ONES } else { 0 }));
    let top = wide::top(&ordered);
    let value = if comptime!(dtype.is_integer()) {
        wide::with_top(&ordered, top ^ comptime!(if dtype.kind() == Kind::Signed { SIGN } else { 0 }))
    } else {
        let flip = wide::sign_fill(top ^ SIGN);
        let infinity = comptime!(Fields::of(dtype).infinity() | if lowest { 0 } else { SIGN });
        let found = wide::with_top(&wide::xor(&ordered, flip), top ^ (flip | SIGN));
        wide::choose(wide::is_zero(&stored), &wide::with_top(&wide::zero(len), infinity), &found)
    };
    element::decode(&value, dtype, len)
}

#[cube]
pub fn largest_magnitude(record: &Wide, #[comptime] recipe: Recipe) -> Number {
    let len = comptime!(record.len());
    if comptime!(recipe.stored.is_integer()) {
        complex::from_real(real::from_count(record, len))
    } else {
        element::decode(record, comptime!(recipe.dtype()), len)
    }
}

#[cube]
pub fn position(record: &Wide) -> Wide {
    wide::xor(&wide::slice(record, 0usize, 2usize), ONES)
}

#[cube]
pub fn best_key(batch: &Screened, #[comptime] record: Record, #[comptime] recipe: Recipe) -> Wide {
    let len = comptime!(recipe.dtype().words());
    let mut best = wide::zero(len);
    #[unroll]
    for i in 0..comptime!(batch.words.len() / len) {
        let candidate = key(&element_at(&batch.words, i, recipe), record, recipe);
        let next =
            wide::larger(&best, &wide::choose(batch.used & comptime!(1u32 << i) != 0, &candidate, &wide::zero(len)));
        wide::assign(&mut best, &next);
    }
    best
}

/// A bit for each element whose key is `best`.
#[cube]
pub fn ties(batch: &Screened, best: &Wide, #[comptime] recipe: Recipe) -> u32 {
    let mut bits = 0u32;
    #[unroll]
    for i in 0..comptime!(batch.words.len() / best.len()) {
        let candidate = key(&element_at(&batch.words, i, recipe), recipe.record, recipe);
        bits |= select(wide::equal(&candidate, best), comptime!(1u32 << i), 0u32);
    }
    bits & batch.used
}

#[cube]
pub fn positioned(key: &Wide, position: &Wide) -> Wide {
    wide::joined(&wide::xor(position, ONES), key)
}

/// A product is a word that says it has factors, a 64-bit power of two, and each part's sign and kind, exponent and
/// digits. The power takes the larger exponent, which 2^48 factors would otherwise overflow.
#[cube]
fn pack_product(number: &Number, power: &Wide) -> Wide {
    let mut largest = comptime!(-FAR).runtime();
    #[unroll]
    for part in 0..comptime!(number.len()) {
        let x = number.index(part);
        largest = max(largest, select(x.kind == FINITE, x.exponent, comptime!(-FAR)));
    }
    let moved = select(largest == comptime!(-FAR), 0i32, largest);
    let mut record = Wide::new();
    record.push(1u32);
    wide::append(
        &mut record,
        &wide::add(power, &wide::sign_extended(&wide::filled(u32::reinterpret(moved), 1usize), 2usize)),
    );
    #[unroll]
    for part in 0..comptime!(number.len()) {
        let x = number.index(part);
        let rest = real::scaled(x, max(0 - moved, comptime!(-OUT_OF_RANGE) - x.exponent));
        record.push(wide::bit(x.negative) | (x.kind << 1));
        record.push(u32::reinterpret(rest.exponent));
        wide::append(&mut record, &x.digits);
    }
    record
}

#[cube]
fn unpack_product(record: &Wide, power: i32, #[comptime] recipe: Recipe) -> Number {
    let len = comptime!(recipe.product_words());
    let mut number = Number::new();
    #[unroll]
    for part in 0..comptime!(recipe.dtype().parts()) {
        let words = wide::slice(record, comptime!(3 + part * (2 + len)), comptime!(2 + len));
        let digits = wide::slice(&words, 2usize, len);
        let x = Real { negative: words[0] & 1 != 0, digits, exponent: i32::reinterpret(words[1]), kind: words[0] >> 1 };
        number.push(real::scaled(&x, power));
    }
    number
}

#[cube]
pub fn product(record: &Wide, #[comptime] recipe: Recipe) -> Number {
    let low = i32::reinterpret(record[1]);
    let far = select(record[2] >> 31 != 0, comptime!(-OUT_OF_RANGE), OUT_OF_RANGE);
    let power =
        select(record[2] == wide::sign_fill(record[1]), min(max(low, comptime!(-OUT_OF_RANGE)), OUT_OF_RANGE), far);
    let found = unpack_product(record, power, recipe);
    let mut number = Number::new();
    #[unroll]
    for part in 0..comptime!(found.len()) {
        let identity =
            real::from_count(&wide::filled(comptime!(u32::from(part == 0)), 1usize), comptime!(recipe.product_words()));
        number.push(real::choose(record[0] == 0, &identity, found.index(part)));
    }
    number
}

/// The record of one batch, for a recipe without positions.
#[cube]
pub fn of_batch(batch: &Screened, #[comptime] recipe: Recipe) -> Wide {
    if comptime!(recipe.record == Record::Product) {
        let factor = element::decode(&batch.words, comptime!(recipe.dtype()), comptime!(recipe.product_words()));
        wide::choose(
            batch.used != 0,
            &pack_product(&factor, &wide::zero(2usize)),
            &wide::zero(comptime!(recipe.record_words())),
        )
    } else if comptime!(recipe.record == Record::Range) {
        wide::joined(&best_key(batch, Record::Lowest, recipe), &best_key(batch, Record::Highest, recipe))
    } else {
        best_key(batch, recipe.record, recipe)
    }
}

#[cube]
pub fn merge(into: &mut Wide, other: &Wide, #[comptime] recipe: Recipe) {
    if comptime!(recipe.record == Record::Product) {
        let number = complex::multiply(&unpack_product(&*into, 0i32, recipe), &unpack_product(other, 0i32, recipe));
        let power = wide::add(&wide::slice(&*into, 1usize, 2usize), &wide::slice(other, 1usize, 2usize));
        let both = wide::choose(into[0] == 0, other, &pack_product(&number, &power));
        let merged = wide::choose(other[0] == 0, &*into, &both);
        wide::assign(into, &merged);
    } else {
        let keys = comptime!(1 + usize::from(recipe.record == Record::Range));
        let len = comptime!(other.len() / keys);
        #[unroll]
        for i in 0..keys {
            let at = comptime!(i * len);
            let merged = wide::larger(&wide::slice(&*into, at, len), &wide::slice(other, at, len));
            wide::assign_at(into, at, &merged);
        }
    }
}
