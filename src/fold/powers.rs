//! Sums of the powers of a strip of floats.
//!
//! Each power is the one before it times the elements. Where a product has more bits than a `float64`, it is kept as two parts:
//! the rounded product, and its error. Both are exact, and both go on to the next power.

use super::finding::Findings;
use super::grids::{self, Bits, FRACTION_BITS, exponent, floats};
use super::strip::{Row, Strip};
use super::widening::Magnitudes;
use crate::exact::{MAX_DEGREE, Monomial, Monomials};
use crate::shape::FloatFormat;
use fearless_simd::prelude::*;

const PRECISION: i32 = FRACTION_BITS + 1;

/// The strips that hold parts: at most one waits for each power between the first and the last, and one is making two more.
pub const SPARE_STRIPS: usize = MAX_DEGREE + 1;

/// What is known of some floats that are a part of a power.
#[derive(Clone, Copy)]
pub struct Part {
    power: usize,
    pub bits: Bits,
    /// None lies between 0 and 2 to this power.
    least: i32,
    /// The most bits from the first to the last of one float.
    precision: i32,
}

impl Part {
    /// Of the finite elements themselves, unless they are all zeros.
    pub fn of(magnitudes: Magnitudes, format: FloatFormat) -> Option<Self> {
        let (least, precision) = (exponent(magnitudes.smallest.to_bits()), format.precision() as i32);
        Bits::of(magnitudes, format).map(|bits| Self { power: 1, bits, least, precision })
    }

    /// Whether this power of the elements suits the grids. All lower powers then do too.
    pub fn suits_grids(self, power: usize) -> bool {
        Bits { lowest: power as i32 * self.bits.lowest, top: power as i32 * self.bits.top }.suits_grids()
    }

    /// The product, and its error if it is rounded.
    fn times(self, other: Self) -> (Self, Option<Self>) {
        let (lowest, top) = (self.bits.lowest + other.bits.lowest, self.bits.top + other.bits.top);
        let (least, precision) = (self.least + other.least, self.precision + other.precision);
        let exact = Self { power: self.power + other.power, bits: Bits { lowest, top }, least, precision };
        if precision <= PRECISION {
            return (exact, None);
        }
        let of_rounded = Bits { lowest: lowest.max(least - FRACTION_BITS), top };
        let of_errors = Bits { lowest, top: top - PRECISION };
        (
            Self { bits: of_rounded, precision: PRECISION, ..exact },
            Some(Self { bits: of_errors, least: lowest, precision: precision - PRECISION, ..exact }),
        )
    }
}

/// Multiplies a part by the elements. The parts of the product go to the start of `strips` and of `parts`, and it gives their number.
#[inline(always)]
fn multiply<S: Simd>(
    simd: S,
    [(rows, part), (factors, elements)]: [(&[Row], Part); 2],
    strips: &mut [&mut [Row]],
    parts: &mut [Part],
) -> usize {
    let [products, errors, ..] = strips else { unreachable!("there are enough spare strips") };
    let (product, error) = part.times(elements);
    parts[0] = product;
    let pairs = rows.iter().zip(factors).zip(products.iter_mut());
    let Some(error) = error else {
        for ((a, b), product) in pairs {
            (floats(simd, a) * floats(simd, b)).to_bits().store_array(product);
        }
        return 1;
    };
    parts[1] = error;
    for (((a, b), product), error) in pairs.zip(errors.iter_mut()) {
        let (a, b) = (floats(simd, a), floats(simd, b));
        (a * b).to_bits().store_array(product);
        a.mul_sub_precise(b, a * b).to_bits().store_array(error);
    }
    2
}

/// Adds the sums of some powers from the second on, which must suit the grids.
#[inline(always)]
pub fn add<S: Simd>(
    simd: S,
    elements: (&[Row], Part),
    strip: &Strip,
    sums: Monomials,
    strips: &mut [&mut [Row]; SPARE_STRIPS],
    found: &mut Findings,
) {
    // The parts that wait are a stack, and each lies in the strip of its own place.
    let (highest, mut parts) = (sums.degree(), [elements.1; SPARE_STRIPS]);
    let mut waiting = multiply(simd, [elements; 2], strips, &mut parts);
    while let Some(last) = waiting.checked_sub(1) {
        let (part, (own, above)) = (parts[last], strips[last..].split_first_mut().expect("it has a strip"));
        let made =
            if part.power < highest { multiply(simd, [(own, part), elements], above, &mut parts[last..]) } else { 0 };
        let sum = Monomial::new(part.power, 0);
        if sums.has(sum) {
            grids::add(simd, own, part.bits, strip, sum, found);
        }
        (last..last + made).for_each(|place| strips.swap(place, place + 1));
        waiting = last + made;
    }
}
