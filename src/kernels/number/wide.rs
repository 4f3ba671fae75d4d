//! Unsigned integers of several words, the least significant first. Lengths are known at compile time, so the words
//! live in registers. Results wrap at the length of the first operand.
//!
//! To *jam* bits that are dropped, as Berkeley SoftFloat calls it, is to set the result's last bit if any of them was
//! set. That is the sticky bit of a later rounding.

use cubecl::prelude::*;

pub type Wide = Sequence<u32>;

#[cube]
pub fn bit(condition: bool) -> u32 {
    select(condition, 1u32, 0u32)
}

/// Returns all ones if the word's top bit is set, and otherwise zero.
#[cube]
pub fn sign_fill(word: u32) -> u32 {
    u32::reinterpret(i32::reinterpret(word) >> 31)
}

#[cube]
pub fn filled(word: u32, #[comptime] len: usize) -> Wide {
    let mut out = Wide::new();
    #[unroll]
    for _ in 0..len {
        out.push(word);
    }
    out
}

#[cube]
pub fn zero(#[comptime] len: usize) -> Wide {
    filled(0u32, len)
}

#[cube]
pub fn from_word(word: u32, #[comptime] len: usize) -> Wide {
    slice(&filled(word, 1usize), 0usize, len)
}

#[cube]
pub fn pair(low: u32, high: u32) -> Wide {
    joined(&filled(low, 1usize), &filled(high, 1usize))
}

#[cube]
pub fn top(a: &Wide) -> u32 {
    a[comptime!(a.len() - 1)]
}

#[cube]
pub fn load(memory: &[u32], at: usize, #[comptime] len: usize) -> Wide {
    let mut words = Wide::new();
    #[unroll]
    for i in 0..len {
        words.push(memory[at + i]);
    }
    words
}

/// Returns `len` words from word `start` on, with zeros past the end.
#[cube]
pub fn slice(a: &Wide, #[comptime] start: usize, #[comptime] len: usize) -> Wide {
    let mut out = Wide::new();
    #[unroll]
    for i in start..comptime!(start + len) {
        if comptime!(i < a.len()) {
            out.push(a[i]);
        } else {
            out.push(0u32);
        }
    }
    out
}

#[cube]
pub fn append(to: &mut Wide, words: &Wide) {
    #[unroll]
    for i in 0..comptime!(words.len()) {
        to.push(words[i]);
    }
}

#[cube]
pub fn joined(low: &Wide, high: &Wide) -> Wide {
    let mut out = Wide::new();
    append(&mut out, low);
    append(&mut out, high);
    out
}

#[cube]
pub fn with_top(a: &Wide, word: u32) -> Wide {
    joined(&slice(a, 0usize, comptime!(a.len() - 1)), &filled(word, 1usize))
}

#[cube]
pub fn sign_extended(a: &Wide, #[comptime] len: usize) -> Wide {
    slice(&joined(a, &filled(sign_fill(top(a)), len)), 0usize, len)
}

/// Returns `a × 2^shift` in `len` words, where `a` is in two's complement.
#[cube]
pub fn signed_at(a: &Wide, #[comptime] shift: usize, #[comptime] len: usize) -> Wide {
    let extended = sign_extended(a, comptime!(len - shift / 32));
    joined(&zero(comptime!(shift / 32)), &shift_in(&extended, comptime!(shift as u32 % 32), 0u32))
}

/// Writes `words` into a variable, from word `start` on.
#[cube]
pub fn assign_at(variable: &mut Wide, #[comptime] start: usize, words: &Wide) {
    #[unroll]
    for i in 0..comptime!(words.len()) {
        variable[comptime!(start + i)] = words[i];
    }
}

#[cube]
pub fn assign(variable: &mut Wide, words: &Wide) {
    assign_at(variable, 0usize, words);
}

#[cube]
pub fn choose(condition: bool, a: &Wide, b: &Wide) -> Wide {
    let mut out = Wide::new();
    #[unroll]
    for i in 0..comptime!(a.len()) {
        out.push(select(condition, a[i], b[i]));
    }
    out
}

#[cube]
pub fn xor(a: &Wide, mask: u32) -> Wide {
    let mut out = Wide::new();
    #[unroll]
    for i in 0..comptime!(a.len()) {
        out.push(a[i] ^ mask);
    }
    out
}

/// Returns the bitwise or of all the words.
#[cube]
pub fn ored(a: &Wide) -> u32 {
    let mut any = 0u32;
    #[unroll]
    for i in 0..comptime!(a.len()) {
        any |= a[i];
    }
    any
}

#[cube]
pub fn is_zero(a: &Wide) -> bool {
    ored(a) == 0
}

#[cube]
pub fn equal(a: &Wide, b: &Wide) -> bool {
    let mut differing = 0u32;
    #[unroll]
    for i in 0..comptime!(a.len()) {
        differing |= a[i] ^ b[i];
    }
    differing == 0
}

#[cube]
pub fn less(a: &Wide, b: &Wide) -> bool {
    let mut below = a[0] < b[0];
    #[unroll]
    for i in 1..comptime!(a.len()) {
        below = select(a[i] == b[i], below, a[i] < b[i]);
    }
    below
}

#[cube]
pub fn larger(a: &Wide, b: &Wide) -> Wide {
    if comptime!(a.len() == 1) { filled(max(a[0], b[0]), 1usize) } else { choose(less(a, b), b, a) }
}

#[cube]
pub fn add_with_carry(a: &Wide, b: &Wide, first_carry: u32) -> Wide {
    let mut out = Wide::new();
    let mut carry = first_carry;
    #[unroll]
    for i in 0..comptime!(a.len()) {
        let partial = a[i] + b[i];
        let sum = partial + carry;
        carry = bit(partial < b[i]) | bit(sum < partial);
        out.push(sum);
    }
    out
}

#[cube]
pub fn add(a: &Wide, b: &Wide) -> Wide {
    add_with_carry(a, b, 0u32)
}

/// Returns `a - b` if `subtracts` is set, and otherwise `a + b`.
#[cube]
pub fn add_signed(a: &Wide, b: &Wide, subtracts: bool) -> Wide {
    add_with_carry(a, &xor(b, select(subtracts, 0xffff_ffffu32, 0u32)), bit(subtracts))
}

#[cube]
pub fn subtract(a: &Wide, b: &Wide) -> Wide {
    add_with_carry(a, &xor(b, 0xffff_ffffu32), 1u32)
}

#[cube]
pub fn negated_if(condition: bool, a: &Wide) -> Wide {
    add_signed(&zero(comptime!(a.len())), a, condition)
}

/// Returns the upper word of a product. WGSL has no widening multiply.
#[cube]
fn multiply_high(a: u32, b: u32) -> u32 {
    let first = (a >> 16) * (b & 0xffff) + (((a & 0xffff) * (b & 0xffff)) >> 16);
    let second = (a & 0xffff) * (b >> 16) + (first & 0xffff);
    (a >> 16) * (b >> 16) + (first >> 16) + (second >> 16)
}

/// Returns the whole product, which is as long as both operands together.
#[cube]
pub fn multiply(a: &Wide, b: &Wide) -> Wide {
    let mut out = zero(comptime!(a.len() + b.len()));
    #[unroll]
    for i in 0..comptime!(a.len()) {
        let mut carry = 0u32;
        #[unroll]
        for j in 0..comptime!(b.len()) {
            let low = a[i] * b[j];
            let partial = low + carry;
            let sum = partial + out[comptime!(i + j)];
            carry = multiply_high(a[i], b[j]) + bit(partial < low) + bit(sum < partial);
            out[comptime!(i + j)] = sum;
        }
        out[comptime!(i + b.len())] = carry;
    }
    out
}

/// Shifts left by fewer than 32 bits, taking the new low bits from the top of `below`.
#[cube]
pub fn shift_in(a: &Wide, bits: u32, below: u32) -> Wide {
    let words = joined(&filled(below, 1usize), a);
    let mut out = Wide::new();
    #[unroll]
    for i in 0..comptime!(a.len()) {
        out.push((a[i] << bits) | ((words[i] >> 1) >> (31 - bits)));
    }
    out
}

/// Shifts right by fewer than 32 bits.
#[cube]
pub fn shift_out(a: &Wide, bits: u32) -> Wide {
    let above = slice(a, 1usize, comptime!(a.len()));
    let mut out = Wide::new();
    #[unroll]
    for i in 0..comptime!(a.len()) {
        out.push((a[i] >> bits) | ((above[i] << 1) << (31 - bits)));
    }
    out
}

/// Returns the 32 bits from `bit` on, with zeros past the end.
#[cube]
pub fn word_at(a: &Wide, bit: u32) -> u32 {
    let shifted = shift_out(a, bit & 31);
    let mut word = 0u32;
    #[unroll]
    for i in 0..comptime!(a.len()) {
        word = select(bit >> 5 == comptime!(i as u32), shifted[i], word);
    }
    word
}

/// Shifts left by fewer than `most_words` words.
#[cube]
pub fn shift_left(a: &Wide, bits: u32, #[comptime] most_words: usize) -> Wide {
    let mut out = shift_in(a, bits & 31, 0u32);
    #[unroll]
    for stage in 0..comptime!(most_words.next_power_of_two().ilog2() as usize) {
        let moved = slice(&joined(&zero(comptime!(1usize << stage)), &out), 0usize, comptime!(a.len()));
        let next = choose(bits & comptime!(32u32 << stage) != 0, &moved, &out);
        assign(&mut out, &next);
    }
    out
}

/// Sets the last bit if anything was `lost` below it, so that a later rounding still sees an inexact value.
#[cube]
pub fn jammed(a: &Wide, lost: u32) -> Wide {
    joined(&filled(a[0] | min(lost, 1u32), 1usize), &slice(a, 1usize, comptime!(a.len() - 1)))
}

/// Shifts right by any distance, and jams what falls off.
#[cube]
pub fn shift_right_jammed(a: &Wide, distance: u32) -> Wide {
    let len = comptime!(a.len());
    // A shift of one bit less than the length leaves only the last bit, which a longer shift would jam anyway.
    let bits = min(distance, comptime!(32 * len as u32 - 1));
    let mut lost = (a[0] << 1) << (31 - (bits & 31));
    let mut out = shift_out(a, bits & 31);
    #[unroll]
    for stage in 0..comptime!(len.next_power_of_two().ilog2() as usize) {
        let moves = bits & comptime!(32u32 << stage) != 0;
        lost |= select(moves, ored(&slice(&out, 0usize, comptime!(1usize << stage))), 0u32);
        let next = choose(moves, &slice(&out, comptime!(1usize << stage), len), &out);
        assign(&mut out, &next);
    }
    jammed(&out, lost)
}

/// Returns the top `len` words, with the lower words jammed. If `a` is shorter than that, it is padded with zeros
/// below.
#[cube]
pub fn leading(a: &Wide, #[comptime] len: usize) -> Wide {
    if comptime!(len >= a.len()) {
        joined(&zero(comptime!(len - a.len())), a)
    } else {
        let dropped = comptime!(a.len() - len);
        jammed(&slice(a, dropped, len), ored(&slice(a, 0usize, dropped)))
    }
}

/// Returns the value of one word or two, on the host.
pub fn to_u64(words: &[u32]) -> u64 {
    words.iter().rev().fold(0, |value, &word| value << 32 | u64::from(word))
}

/// Stores a value in one word or two, as [`to_u64`] reads it.
pub fn set_u64(words: &mut [u32], value: u64) {
    words.iter_mut().zip([value, value >> 32]).for_each(|(word, bits)| *word = bits as u32);
}

/// Counts the zeros above the highest bit that is set. The result is meaningless for zero.
#[cube]
pub fn leading_zeros(a: &Wide) -> u32 {
    let mut word = a[0];
    let mut above = comptime!(32 * (a.len() as u32 - 1)).runtime();
    #[unroll]
    for i in 1..comptime!(a.len()) {
        above = select(a[i] != 0, comptime!(32 * (a.len() - 1 - i) as u32), above);
        word = select(a[i] != 0, a[i], word);
    }
    above + u32::leading_zeros(word)
}

/// Counts the zeros below the lowest bit that is set. The result is meaningless for zero.
#[cube]
pub fn trailing_zeros(a: &Wide) -> u32 {
    let len = comptime!(a.len());
    let mut word = top(a);
    let mut below = comptime!(32 * (len as u32 - 1)).runtime();
    #[unroll]
    for from_top in 1..len {
        let i = comptime!(len - 1 - from_top);
        below = select(a[i] != 0, comptime!(32 * i as u32), below);
        word = select(a[i] != 0, a[i], word);
    }
    below + u32::trailing_zeros(word)
}
