//! Arithmetic on numbers that may be real or complex. Exponents have room to spare, so the textbook formulas cannot
//! overflow on the way.

use super::real::{self, INFINITE, Real};
use cubecl::prelude::*;

/// A real part, followed by an imaginary part if the number is complex.
pub type Number = Sequence<Real>;

#[cube]
pub fn from_real(re: Real) -> Number {
    let mut number = Number::new();
    number.push(re);
    number
}

#[cube]
fn from_parts(re: Real, im: Real) -> Number {
    let mut number = Number::new();
    number.push(re);
    number.push(im);
    number
}

#[cube]
pub fn add(a: &Number, b: &Number, #[comptime] subtracts: bool) -> Number {
    let mut sum = Number::new();
    #[unroll]
    for part in 0..comptime!(a.len()) {
        let other = b.index(part);
        sum.push(real::add(a.index(part), &real::with_sign(other, other.negative != subtracts)));
    }
    sum
}

#[cube]
pub fn multiply(a: &Number, b: &Number) -> Number {
    let straight = real::multiply(a.index(0usize), b.index(0usize));
    if comptime!(a.len() == 1) {
        from_real(straight)
    } else {
        let re = real::add(&straight, &real::negated(&real::multiply(a.index(1usize), b.index(1usize))));
        let crossed = real::multiply(a.index(0usize), b.index(1usize));
        from_parts(re, real::add(&crossed, &real::multiply(a.index(1usize), b.index(0usize))))
    }
}

#[cube]
fn squared_magnitude(z: &Number) -> Real {
    real::add(&real::multiply(z.index(0usize), z.index(0usize)), &real::multiply(z.index(1usize), z.index(1usize)))
}

#[cube]
pub fn divide(a: &Number, b: &Number, #[comptime] precision: u32) -> Number {
    if comptime!(a.len() == 1) {
        from_real(real::divide(a.index(0usize), b.index(0usize), precision))
    } else {
        let conjugate = from_parts(real::copied(b.index(0usize)), real::negated(b.index(1usize)));
        let above = multiply(a, &conjugate);
        let below = squared_magnitude(b);
        // As in NumPy, a zero or infinite divisor divides each part.
        let by_parts = select(real::is_zero(&below), true, below.kind == INFINITE);
        let mut quotient = Number::new();
        #[unroll]
        for part in 0..2usize {
            quotient.push(real::divide(&real::choose(by_parts, a.index(part), above.index(part)), &below, precision));
        }
        quotient
    }
}

#[cube]
pub fn magnitude(z: &Number, #[comptime] precision: u32) -> Real {
    if comptime!(z.len() == 1) {
        real::with_sign(z.index(0usize), false)
    } else {
        let root = real::sqrt(&squared_magnitude(z), precision);
        // An infinite part outweighs a NaN.
        let infinite = ((z.index(0usize).kind | z.index(1usize).kind) & INFINITE) != 0;
        Real {
            negative: root.negative,
            digits: root.digits,
            exponent: root.exponent,
            kind: select(infinite, INFINITE, root.kind),
        }
    }
}

/// Returns the principal square root.
#[cube]
pub fn sqrt(z: &Number, #[comptime] precision: u32) -> Number {
    let re = z.index(0usize);
    if comptime!(z.len() == 1) {
        from_real(real::sqrt(re, precision))
    } else {
        let im = z.index(1usize);
        let len = comptime!(re.digits.len());
        let bits = comptime!(precision + 8);
        let doubled = real::add(&real::resized(&magnitude(z, bits), len), &real::with_sign(re, false));
        let large = real::resized(&real::sqrt(&real::scaled(&doubled, -1i32), bits), len);
        let ratio = real::resized(&real::divide(im, &real::scaled(&large, 1i32), bits), len);
        let small = real::choose(real::is_zero(&large), &large, &ratio);
        let infinity = real::special(false, INFINITE, len);
        let unbounded = im.kind == INFINITE;
        let first = real::choose(unbounded, &infinity, &real::choose(re.negative, &small, &large));
        let second = real::choose(unbounded, &infinity, &real::choose(re.negative, &large, &small));
        from_parts(real::with_sign(&first, false), real::with_sign(&second, im.negative))
    }
}
