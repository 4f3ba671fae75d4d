//! Reads a lane's totals from its slot. Tallies are too long for registers, so they are read a word at a time.

use super::recipe::Sum;
use super::totals::{self, Goal, Totals, parts};
use crate::kernels::number::complex::Number;
use crate::kernels::number::real::{self, FINITE, INFINITE, NAN, Real};
use crate::kernels::number::wide::{self, Wide};
use cubecl::prelude::*;

#[cube]
pub fn read(memory: &[u32], at: usize, #[comptime] len: usize) -> Wide {
    let mut words = Wide::new();
    #[unroll]
    for i in 0..len {
        words.push(memory[at + i]);
    }
    words
}

/// Keeps the leading words of a long integer that is fed to it from the least significant word up.
#[derive(CubeType)]
struct Leading {
    recent: Wide,
    below_recent: u32,
    /// `recent` and `below_recent` as they were at the last word that was not zero.
    kept: Wide,
    below_kept: u32,
    /// The words from `low` to just below `high` are all that are not zero.
    low: u32,
    high: u32,
}

#[cube]
fn leading(#[comptime] digits: usize) -> Leading {
    let len = comptime!(digits + 1);
    let none = 0u32.runtime();
    Leading {
        recent: wide::zero(len),
        below_recent: none,
        kept: wide::zero(len),
        below_kept: none,
        low: none,
        high: none,
    }
}

#[cube]
fn feed(leading: &mut Leading, index: u32, word: u32) {
    leading.below_recent |= leading.recent[0];
    let recent = wide::with_top(&wide::slice(&leading.recent, 1usize, comptime!(leading.recent.len())), word);
    wide::assign(&mut leading.recent, &recent);
    if word != 0 {
        wide::assign(&mut leading.kept, &leading.recent);
        leading.below_kept = leading.below_recent;
        leading.low = select(leading.high == 0, index, leading.low);
        leading.high = index + 1;
    }
}

#[cube]
fn to_real(leading: &Leading, negative: bool, kind: u32, #[comptime] least: i32) -> Real {
    let len = comptime!(leading.kept.len());
    let scale = 32 * i32::reinterpret(leading.high) + comptime!(least - 32 * len as i32);
    real::new(negative, &wide::jammed(&leading.kept, leading.below_kept), scale, kind, comptime!(len - 1))
}

/// A sum, and where its magnitude's words lie.
#[derive(CubeType)]
struct Settled {
    value: Real,
    at: usize,
    low: u32,
    high: u32,
}

/// Nets a sum's two magnitudes. If the spread needs the difference, it replaces them.
#[cube]
fn settle(slots: &mut [u32], slot: usize, #[comptime] sum: Sum, #[comptime] goal: Goal) -> Settled {
    let positive = slot + comptime!(sum.positive_at());
    let negative = slot + comptime!(sum.negative_at());
    let mut end = comptime!(sum.side_words).runtime();
    let mut below_zero = false;
    if comptime!(sum.signed) {
        let mut found = 0usize;
        for i in 0..end {
            let plus = slots[positive + i];
            let minus = slots[negative + i];
            below_zero = select(plus == minus, below_zero, plus < minus);
            found = select((plus | minus) == 0, found, i + 1);
        }
        end = found;
    }
    let larger = select(below_zero, negative, positive);
    let smaller = select(below_zero, positive, negative);
    let mut digits = leading(goal.digits);
    let mut borrow = 0u32;
    for i in 0..end {
        let from = slots[larger + i];
        let taken = if comptime!(sum.signed) { slots[smaller + i] } else { 0u32.runtime() };
        let word = from - taken - borrow;
        borrow = select(from == taken, borrow, wide::bit(from < taken));
        if comptime!(sum.signed && goal.spread) {
            slots[larger + i] = word;
            slots[smaller + i] = 0u32;
        }
        feed(&mut digits, i as u32, word);
    }
    let specials = read(&*slots, slot + sum.tally_at, 6usize);
    let rises = (specials[2] | specials[3]) != 0;
    let falls = (specials[4] | specials[5]) != 0;
    let undefined = select(select(rises, falls, false), true, (specials[0] | specials[1]) != 0);
    let kind = select(undefined, NAN, select(rises != falls, INFINITE, FINITE));
    let value = to_real(&digits, select(kind == FINITE, below_zero, falls), kind, sum.least_exponent);
    Settled { value, at: larger, low: digits.low, high: digits.high }
}

#[cube]
fn add_product(column: &mut Wide, a: u32, b: u32, #[comptime] subtracts: bool) {
    let product = wide::multiply(&wide::filled(a, 1usize), &wide::filled(b, 1usize));
    let next = wide::add_signed(&*column, &wide::slice(&product, 0usize, 3usize), subtracts);
    wide::assign(column, &next);
}

/// `count × squares - |sum|²` by long multiplication, a column of words at a time.
#[cube]
fn spread(slots: &[u32], sums: &Sequence<Settled>, count: &Wide, #[comptime] goal: Goal) -> Real {
    let parts = comptime!(parts(goal.recipe));
    let squares = sums.index(parts);
    let mut first = squares.low;
    #[unroll]
    for part in 0..parts {
        let sum = sums.index(part);
        first = select(sum.high == 0, first, min(first, 2 * sum.low));
    }
    let mut digits = leading(goal.digits);
    let mut column = wide::zero(3usize);
    let mut previous = 0u32;
    for index in first..squares.high + 2 {
        let mut word = 0u32;
        if index < squares.high {
            word = slots[squares.at + index as usize];
        }
        add_product(&mut column, word, count[0], false);
        add_product(&mut column, previous, count[1], false);
        previous = word;
        #[unroll]
        for part in 0..parts {
            let sum = sums.index(part);
            let from = max(sum.low + sum.high, index + 1) - sum.high;
            for i in from..min(sum.high, max(index + 1, sum.low) - sum.low) {
                add_product(&mut column, slots[sum.at + i as usize], slots[sum.at + (index - i) as usize], true);
            }
        }
        feed(&mut digits, index, column[0]);
        let carried = wide::sign_extended(&wide::slice(&column, 1usize, 2usize), 3usize);
        wide::assign(&mut column, &carried);
    }
    let kind = select(squares.value.kind == FINITE, FINITE, NAN);
    to_real(&digits, false, kind, comptime!(goal.recipe.sum(parts).least_exponent))
}

#[cube]
pub fn read_totals(slots: &mut [u32], number: u32, length: &Wide, #[comptime] goal: Goal) -> Totals {
    let recipe = comptime!(goal.recipe);
    let slot = number as usize * comptime!(recipe.slot_words());
    let counters = read(&*slots, slot, comptime!(2 * recipe.counter_count()));
    let count = totals::kept(&counters, length, recipe);
    let mut sums = Sequence::<Settled>::new();
    let mut sum = Number::new();
    #[unroll]
    for index in 0..comptime!(if goal.digits > 0 { recipe.sum_count() } else { 0 }) {
        let settled = settle(slots, slot, comptime!(recipe.sum(index)), goal);
        if comptime!(index < parts(recipe)) {
            sum.push(real::copied(&settled.value));
        }
        sums.push(settled);
    }
    let squares = if comptime!(recipe.squares && goal.digits > 0) {
        real::copied(&sums.index(comptime!(parts(recipe))).value)
    } else {
        real::zero(1usize)
    };
    let spread = if comptime!(goal.spread) { spread(&*slots, &sums, &count, goal) } else { real::zero(1usize) };
    let record = read(&*slots, slot + comptime!(recipe.tally_words()), comptime!(recipe.record_words()));
    Totals { count, counters, sum, squares, spread, record }
}
