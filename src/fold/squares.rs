//! Arithmetic on 256-bit sums of squares, with checks for overflow.

/// A sum of squares, as its low and its high 128 bits.
pub type Squares = [u128; 2];

/// Adds the square of a number below 2^127, unless that overflows.
#[inline(always)]
pub fn plus_square(sum: Squares, magnitude: u128) -> Option<Squares> {
    let (low, high) = (magnitude & u128::from(u64::MAX), magnitude >> 64);
    let twice_cross = 2 * low * high;
    let (square_low, carry) = (low * low).overflowing_add(twice_cross << 64);
    let square_high = high * high + (twice_cross >> 64) + u128::from(carry);
    plus(sum, [square_low, square_high])
}

#[inline(always)]
pub fn plus([a_low, a_high]: Squares, [b_low, b_high]: Squares) -> Option<Squares> {
    let (low, carry) = a_low.overflowing_add(b_low);
    Some([low, a_high.checked_add(b_high)?.checked_add(carry.into())?])
}
