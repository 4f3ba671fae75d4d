//! Computes the value of a monomial for one row, in machine words. This serves where vectors cannot.

use super::grids::{BIAS, FRACTION_BITS};
use super::spill::terms;
use crate::exact::{MAX_DEGREE, Monomial};
use crate::shape::DType;

/// A finite element, with the value `±magnitude × 2^exponent`.
#[derive(Clone, Copy, Default)]
pub struct Number {
    negative: bool,
    magnitude: u64,
    exponent: i32,
}

impl Number {
    /// Decodes an element of a 64-bit type. Returns `None` if it is not finite.
    #[inline(always)]
    pub fn of(bits: u64, dtype: DType) -> Option<Self> {
        let negative = dtype != DType::Uint64 && (bits as i64) < 0;
        if dtype != DType::Float64 {
            return Some(Self { negative, magnitude: if negative { bits.wrapping_neg() } else { bits }, exponent: 0 });
        }
        let field = (bits << 1 >> (FRACTION_BITS + 1)) as i32;
        let magnitude = bits & ((1 << FRACTION_BITS) - 1) | u64::from(field > 0) << FRACTION_BITS;
        f64::from_bits(bits).is_finite().then_some(Self {
            negative,
            magnitude,
            exponent: field.max(1) - BIAS - FRACTION_BITS,
        })
    }
}

/// The exact value of a monomial, which is `±words × 2^exponent`, with the lowest word first.
pub struct Term {
    pub negative: bool,
    pub words: [u64; MAX_DEGREE],
    pub exponent: i32,
}

impl Term {
    #[inline(always)]
    pub fn of(monomial: Monomial, inputs: [Number; 2]) -> Self {
        let mut term = Self { negative: false, words: [0; MAX_DEGREE], exponent: 0 };
        term.words[0] = 1;
        for factor in monomial.factors().map(|input| inputs[input]) {
            let mut carry = 0;
            for word in &mut term.words {
                (*word, carry) = word.carrying_mul(factor.magnitude, carry);
            }
            term.negative ^= factor.negative && monomial.is_signed();
            term.exponent += factor.exponent;
        }
        term
    }

    /// Splits the term into multiples that fit an `i64`, each with its exponent.
    pub fn pieces(&self) -> impl Iterator<Item = (i64, i32)> {
        let words = self.words.into_iter().zip((self.exponent..).step_by(u64::BITS as usize));
        words.flat_map(|(word, exponent)| terms(self.negative, word.into(), exponent))
    }
}
