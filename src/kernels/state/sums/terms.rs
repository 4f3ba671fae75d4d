//! The real sums that some monomials come down to, and the terms that an element gives to each.

use crate::exact::{Monomial, Monomials};
use crate::kernels::number::element::{self, Unpacked};
use crate::kernels::number::real;
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::state::batch::channel;
use crate::kernels::state::elements::Elements;
use crate::shape::DType;
use cubecl::prelude::*;

/// One real sum: the sum of a monomial, or the real or the imaginary part of that sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sum {
    pub elements: Elements,
    pub monomial: Monomial,
    pub part: usize,
}

impl Sum {
    /// Returns the number of factors in a term.
    pub fn degree(self) -> usize {
        self.monomial.degree()
    }

    pub fn is_signed(self) -> bool {
        self.monomial.is_signed()
    }

    /// Returns the input that a factor comes from.
    pub fn input(self, factor: usize) -> usize {
        self.monomial.factors().nth(factor).expect("the term has so many factors")
    }

    /// Returns the number of terms that an element adds. A product of two complex numbers gives each of its sums two
    /// terms.
    pub fn term_count(self) -> usize {
        if self.elements.dtype().is_complex() { self.degree() } else { 1 }
    }

    /// Returns the channel that a factor of one of the terms is read from. An element's channels are the parts of each
    /// input in turn.
    pub fn channel(self, term: usize, factor: usize) -> usize {
        if !self.elements.dtype().is_complex() {
            return self.input(factor);
        }
        assert!(self.degree() <= 2, "no statistic of complex numbers has a higher degree");
        // (p + qi)(r + si) = (pr - qs) + (ps + qr)i, and |p + qi|² = pp + qq.
        let is_last = factor + 1 == self.degree();
        2 * self.input(factor) + (term + if is_last { self.part } else { 0 }) % 2
    }

    fn is_negated(self, term: usize) -> bool {
        term == 1 && self.part == 0
    }

    /// Returns the type that each factor has in registers.
    fn dtypes(self) -> impl Iterator<Item = DType> {
        self.monomial.factors().map(move |input| self.elements.dtype_of(input))
    }

    pub fn has_floats(self) -> bool {
        self.dtypes().any(|dtype| !dtype.is_integer())
    }

    /// Returns the power of two of the least term that is not zero.
    pub fn least_exponent(self) -> i32 {
        self.dtypes().map(DType::least_exponent).sum()
    }

    /// Returns the number of bits in the total of `count` elements, given the bits of a factor of each type. `count` is
    /// a power of two.
    pub fn total_bits(self, factor_bits: impl Fn(DType) -> u32, count: usize) -> usize {
        self.dtypes().map(factor_bits).sum::<u32>() as usize + (self.term_count() * count).ilog2() as usize
    }
}

/// All the sums of a state, in order of their monomials and then of their parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sums {
    pub elements: Elements,
    pub monomials: Monomials,
}

impl Sums {
    /// Returns the number of parts in a monomial's total. A total of magnitudes is real, even for complex elements.
    pub fn parts(self, monomial: Monomial) -> usize {
        if monomial.is_signed() { self.elements.dtype().parts() } else { 1 }
    }

    pub fn iter(self) -> impl Iterator<Item = Sum> {
        let of =
            move |monomial| (0..self.parts(monomial)).map(move |part| Sum { elements: self.elements, monomial, part });
        self.monomials.iter().flat_map(of)
    }

    pub fn count(self) -> usize {
        self.iter().count()
    }

    pub fn get(self, index: usize) -> Sum {
        self.iter().nth(index).expect("there are so many sums")
    }

    /// Returns the index of the sum of a monomial's first part.
    pub fn index_of(self, monomial: Monomial) -> usize {
        let index = self.iter().position(|sum| sum.monomial == monomial);
        index.unwrap_or_else(|| panic!("the sum of {monomial} is read, but is not among the components"))
    }
}

/// Returns the product of the first `factors` factors of a term. Its exponent counts from that of their least product.
#[cube]
fn product(
    words: &Wide,
    #[comptime] index: usize,
    #[comptime] sum: Sum,
    #[comptime] which: usize,
    #[comptime] factors: usize,
) -> Unpacked {
    let last = comptime!(factors - 1);
    let dtype = comptime!(sum.elements.dtype_of(sum.input(last)));
    let b = element::unpack(&channel(words, index, comptime!(sum.channel(which, last)), sum.elements), dtype);
    if comptime!(last == 0) {
        Unpacked { negative: b.negative, magnitude: b.magnitude, exponent: b.exponent - 1, kind: b.kind }
    } else {
        let a = product(words, index, sum, which, last);
        let has_zero = min(wide::ored(&a.magnitude), wide::ored(&b.magnitude)) == 0;
        Unpacked {
            negative: a.negative != b.negative,
            magnitude: wide::multiply(&a.magnitude, &b.magnitude),
            exponent: a.exponent + b.exponent - 1,
            kind: real::kind_of_product(a.kind, b.kind, has_zero),
        }
    }
}

/// Returns one term of one element of a batch, as `magnitude × 2^exponent` in units of the least term.
#[cube]
pub fn term(words: &Wide, #[comptime] index: usize, #[comptime] sum: Sum, #[comptime] which: usize) -> Unpacked {
    let x = product(words, index, sum, which, comptime!(sum.degree()));
    let negative = if comptime!(!sum.is_signed()) {
        false.runtime()
    } else if comptime!(sum.is_negated(which)) {
        !x.negative
    } else {
        x.negative
    };
    Unpacked { negative, magnitude: x.magnitude, exponent: x.exponent, kind: x.kind }
}
