//! Integers of up to a few hundred words, in a thread's own memory. Loops over short ones are unrolled, which lets the
//! driver keep them in registers.

use crate::kernels::number::real::{self, Real};
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::state::sums::leading;
use cubecl::prelude::*;

/// Some neighbouring words of an array, the least significant first. Sums wrap at the field's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub start: usize,
    pub len: usize,
    pub is_unrolled: bool,
}

/// Adds a word and a carry to a word, and returns the next carry.
#[cube]
fn add_word(words: &mut Array<u32>, index: usize, addend: u32, carry: u32) -> u32 {
    let partial = words[index] + addend;
    let sum = partial + carry;
    words[index] = sum;
    wide::bit(partial < addend) | wide::bit(sum < partial)
}

/// Adds or subtracts `magnitude × 2^shift`. The shift may be negative, if that loses only zeros.
#[cube]
pub fn add_term(words: &mut Array<u32>, magnitude: &Wide, shift: i32, subtracts: bool, #[comptime] field: Field) {
    let len = comptime!(magnitude.len() + 1);
    let aligned = wide::shift_in(&wide::slice(magnitude, 0usize, len), u32::reinterpret(shift) & 31, 0u32);
    let first = u32::reinterpret(shift >> 5);
    let complement = select(subtracts, 0xffff_ffffu32, 0u32);
    let mut carry = wide::bit(subtracts);
    #[unroll(field.is_unrolled)]
    for index in 0..field.len {
        let mut addend = 0u32;
        #[unroll]
        for own in 0..len {
            addend = select(index as u32 - first == comptime!(own as u32), aligned[own], addend);
        }
        carry = add_word(words, field.start + index, addend ^ complement, carry);
    }
}

/// Adds or subtracts the same field of the words that start at `at` in memory.
#[cube]
pub fn add_stored(
    words: &mut Array<u32>,
    memory: &[u32],
    at: usize,
    #[comptime] subtracts: bool,
    #[comptime] field: Field,
) {
    let complement = comptime!(if subtracts { u32::MAX } else { 0 });
    let mut carry = comptime!(complement & 1).runtime();
    #[unroll(field.is_unrolled)]
    for index in 0..field.len {
        carry = add_word(words, field.start + index, memory[at + field.start + index] ^ complement, carry);
    }
}

#[cube]
pub fn is_negative(words: &Array<u32>, #[comptime] field: Field) -> bool {
    words[comptime!(field.start + field.len - 1)] >> 31 != 0
}

/// Writes the magnitude of a field in two's complement to `into`, from word 0 on.
#[cube]
pub fn magnitude(words: &Array<u32>, into: &mut Array<u32>, #[comptime] field: Field) {
    let complement = select(is_negative(words, field), 0xffff_ffffu32, 0u32);
    let mut carry = complement & 1;
    #[unroll(field.is_unrolled)]
    for index in 0..field.len {
        let word = (words[field.start + index] ^ complement) + carry;
        carry = select(word == 0, carry, 0u32);
        into[index] = word;
    }
}

/// Returns `a × b + c + d`, which two words always hold.
#[cube]
fn multiply_add(a: u32, b: u32, c: u32, d: u32) -> Wide {
    let product = wide::multiply(&wide::filled(a, 1usize), &wide::filled(b, 1usize));
    wide::add(&wide::add(&product, &wide::from_word(c, 2usize)), &wide::from_word(d, 2usize))
}

/// Writes `count × squares - sum²` to `into`, from word 0 on. The sum is a magnitude, half as long as the squares.
#[cube]
pub fn spread(words: &Array<u32>, sum: &Array<u32>, count: u32, into: &mut Array<u32>, #[comptime] squares: Field) {
    let len = comptime!(squares.len / 2);
    #[unroll(squares.is_unrolled)]
    for index in 0..squares.len {
        into[index] = 0u32;
    }
    #[unroll(squares.is_unrolled)]
    for row in 0..len {
        // Most words of a long sum are zeros, unless its lane has values of every size.
        if select(squares.is_unrolled, true, sum[row] != 0) {
            let mut carry = 0u32;
            #[unroll(squares.is_unrolled)]
            for column in 0..len {
                let next = multiply_add(sum[row], sum[column], into[row + column], carry);
                into[row + column] = next[0];
                carry = next[1];
            }
            into[row + len] = carry;
        }
    }
    // Subtracting is adding the complement and 1.
    let mut carry = 1u32;
    #[unroll(squares.is_unrolled)]
    for index in 0..squares.len {
        let next = multiply_add(words[squares.start + index], count, into[index] ^ 0xffff_ffffu32, carry);
        into[index] = next[0];
        carry = next[1];
    }
}

/// Returns `magnitude × 2^scale`. The magnitude has the field's length, and starts at word 0.
#[cube]
pub fn to_real(
    magnitude: &Array<u32>,
    negative: bool,
    scale: i32,
    kind: u32,
    #[comptime] digits: usize,
    #[comptime] field: Field,
) -> Real {
    if comptime!(field.is_unrolled) {
        let mut words = Wide::new();
        #[unroll]
        for index in 0..field.len {
            words.push(magnitude[index]);
        }
        real::new(negative, &words, scale, kind, digits)
    } else {
        let mut kept = leading::new(digits);
        for index in 0..field.len {
            leading::feed(&mut kept, index as u32, magnitude[index]);
        }
        real::scaled(&leading::to_real(&kept, negative, kind, 0i32), scale)
    }
}
