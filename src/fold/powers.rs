//! Sums the powers of a strip of floats exactly.
//!
//! Each power is the one before it times the elements. Where a product has more bits than a `float64`, it is kept as
//! two parts: the rounded product, and its error. This is the error-free transformation TwoProduct. Both parts are
//! exact, and both go on to the next power.

use super::grids::{self, BitRange, FRACTION_BITS, exponent, floats};
use super::partial::Partials;
use super::strip::{Row, Strip};
use super::widening::Magnitudes;
use crate::exact::{MAX_DEGREE, Monomial, Monomials};
use crate::shape::FloatFormat;
use fearless_simd::prelude::*;

const PRECISION: i32 = FRACTION_BITS + 1;

/// The number of scratch strips that hold parts. At most one part waits for each power between the first and the last,
/// and one part is being multiplied into two more.
pub const SPARE_STRIPS: usize = MAX_DEGREE + 1;

/// Bounds on a strip of floats that is one part of a power of the elements.
#[derive(Clone, Copy)]
pub struct Part {
    power: usize,
    pub bits: BitRange,
    /// No float of the part has a magnitude between 0 and 2 to this power.
    least: i32,
    /// The most significant bits that any one float of the part has, counted from its first to its last.
    precision: i32,
}

impl Part {
    /// Describes the finite elements themselves, as the first power. Returns `None` if they are all zeros.
    pub fn of(magnitudes: Magnitudes, format: FloatFormat) -> Option<Self> {
        let (least, precision) = (exponent(magnitudes.smallest.to_bits()), format.precision() as i32);
        BitRange::of(magnitudes, format).map(|bits| Self { power: 1, bits, least, precision })
    }

    /// Whether this power of the elements suits the grids. All lower powers then do too.
    pub fn suits_grids(self, power: usize) -> bool {
        BitRange { lowest: power as i32 * self.bits.lowest, top: power as i32 * self.bits.top }.suits_grids()
    }

    /// Describes the product of two parts, and also its error if the product may be rounded.
    fn times(self, other: Self) -> (Self, Option<Self>) {
        let (lowest, top) = (self.bits.lowest + other.bits.lowest, self.bits.top + other.bits.top);
        let (least, precision) = (self.least + other.least, self.precision + other.precision);
        let exact = Self { power: self.power + other.power, bits: BitRange { lowest, top }, least, precision };
        if precision <= PRECISION {
            return (exact, None);
        }
        let of_rounded = BitRange { lowest: lowest.max(least - FRACTION_BITS), top };
        let of_errors = BitRange { lowest, top: top - PRECISION };
        (
            Self { bits: of_rounded, precision: PRECISION, ..exact },
            Some(Self { bits: of_errors, least: lowest, precision: precision - PRECISION, ..exact }),
        )
    }
}

/// Multiplies a part by the elements. Writes the parts of the product to the start of `strips` and of `parts`, and
/// returns their number, which is 1 or 2.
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
    partials: &mut Partials,
) {
    // The parts that wait form a stack, and the floats of `parts[i]` lie in `strips[i]`.
    let (highest, mut parts) = (sums.degree(), [elements.1; SPARE_STRIPS]);
    let mut waiting = multiply(simd, [elements; 2], strips, &mut parts);
    while let Some(last) = waiting.checked_sub(1) {
        let (part, (own, above)) = (parts[last], strips[last..].split_first_mut().expect("it has a strip"));
        let made =
            if part.power < highest { multiply(simd, [(own, part), elements], above, &mut parts[last..]) } else { 0 };
        let sum = Monomial::new(part.power, 0);
        if sums.has(sum) {
            grids::add(simd, own, part.bits, strip, sum, partials);
        }
        (last..last + made).for_each(|place| strips.swap(place, place + 1));
        waiting = last + made;
    }
}
