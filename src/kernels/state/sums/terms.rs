//! Which sums a reduction has, and the terms that an element gives to each.

use crate::kernels::number::element::{self, Unpacked};
use crate::kernels::number::real;
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::state::batch::channel;
use crate::kernels::state::elements::Elements;
use cubecl::prelude::*;

/// A total with a part for each part of its terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Linear {
    Values,
    Magnitudes,
    /// Of the two inputs.
    Products,
    /// The same of real inputs, with a second part for the values of the second.
    Weighted,
    /// The products of real inputs, with two more parts for the squares of each.
    Cosine,
}

impl Linear {
    pub fn inputs(self) -> usize {
        if matches!(self, Self::Products | Self::Weighted | Self::Cosine) { 2 } else { 1 }
    }
}

/// One channel, or two multiplied. An element's channels are the parts of each input in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub left: usize,
    pub right: Option<usize>,
    pub negated: bool,
}

impl Term {
    fn value(channel: usize) -> Self {
        Self { left: channel, right: None, negated: false }
    }

    fn product(left: usize, right: usize) -> Self {
        Self { left, right: Some(right), negated: false }
    }

    fn negated(self) -> Self {
        Self { negated: true, ..self }
    }
}

/// One real sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sum {
    pub elements: Elements,
    pub first: Term,
    /// Complex numbers give some sums two terms for each element.
    second: Option<Term>,
    /// Whether it can be negative.
    pub signed: bool,
}

impl Sum {
    pub fn term_count(self) -> usize {
        1 + usize::from(self.second.is_some())
    }

    fn term(self, index: usize) -> Term {
        self.second.filter(|_| index == 1).unwrap_or(self.first)
    }

    /// The input that the first factor of its terms comes from.
    pub fn input(self) -> usize {
        self.first.left / self.elements.dtype().parts()
    }

    /// The same for the second factor, if there is one.
    pub fn second_input(self) -> usize {
        self.first.right.unwrap_or(self.first.left) / self.elements.dtype().parts()
    }

    /// Factors in a term: 1 or 2.
    pub fn degree(self) -> usize {
        1 + usize::from(self.first.right.is_some())
    }

    /// The power of two of its least term.
    pub fn least_exponent(self) -> i32 {
        self.degree() as i32 * self.elements.dtype().least_exponent()
    }

    /// The bits of the total of `count` elements, a power of two, whose channels have `channel_bits` each.
    pub fn total_bits(self, channel_bits: u32, count: usize) -> usize {
        self.degree() * channel_bits as usize + (self.term_count() * count).ilog2() as usize
    }
}

/// All the sums of a state: the parts of the linear total, and then the squares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sums {
    pub elements: Elements,
    pub linear: Option<Linear>,
    /// The sum of squared magnitudes.
    pub squares: bool,
}

impl Sums {
    /// The parts of the linear total.
    pub fn parts(self) -> usize {
        self.linear.map_or(0, |linear| match linear {
            Linear::Values | Linear::Magnitudes | Linear::Products => self.elements.dtype().parts(),
            Linear::Weighted => 2,
            Linear::Cosine => 3,
        })
    }

    pub fn count(self) -> usize {
        self.parts() + usize::from(self.squares)
    }

    pub fn get(self, index: usize) -> Sum {
        let (elements, complex) = (self.elements, self.elements.dtype().is_complex());
        let single = |first: Term, signed: bool| Sum { elements, first, second: None, signed };
        let double = |first: Term, second: Term, signed: bool| Sum { second: Some(second), ..single(first, signed) };
        // The channels of (a + bi) and (c + di).
        let (a, b, c, d) = (0, 1, 2, 3);
        match self.linear.filter(|_| index < self.parts()) {
            Some(Linear::Values) => single(Term::value(index), true),
            Some(Linear::Magnitudes) => single(Term::value(index), false),
            Some(Linear::Products) if !complex => single(Term::product(0, 1), true),
            Some(Linear::Products) if index == 0 => double(Term::product(a, c), Term::product(b, d).negated(), true),
            Some(Linear::Products) => double(Term::product(a, d), Term::product(b, c), true),
            Some(Linear::Weighted | Linear::Cosine) if index == 0 => single(Term::product(0, 1), true),
            Some(Linear::Weighted) => single(Term::value(1), true),
            Some(Linear::Cosine) => single(Term::product(index - 1, index - 1), false),
            None if complex => double(Term::product(a, a), Term::product(b, b), false),
            None => single(Term::product(a, a), false),
        }
    }

    pub fn iter(self) -> impl Iterator<Item = Sum> {
        (0..self.count()).map(move |index| self.get(index))
    }
}

/// One term of one element of a batch: `magnitude × 2^exponent` in units of the least term.
#[cube]
pub fn term(words: &Wide, #[comptime] index: usize, #[comptime] sum: Sum, #[comptime] which: usize) -> Unpacked {
    let factors = comptime!(sum.term(which));
    let dtype = comptime!(sum.elements.dtype());
    let a = element::unpack(&channel(words, index, factors.left, sum.elements), dtype);
    if comptime!(sum.degree() == 1) {
        let negative = if comptime!(sum.signed) { a.negative } else { false.runtime() };
        Unpacked { negative, magnitude: a.magnitude, exponent: a.exponent - 1, kind: a.kind }
    } else {
        let right = comptime!(factors.right.expect("the term is a product"));
        let b = element::unpack(&channel(words, index, right, sum.elements), dtype);
        let has_zero = min(wide::ored(&a.magnitude), wide::ored(&b.magnitude)) == 0;
        Unpacked {
            negative: if comptime!(sum.signed) {
                (a.negative != b.negative) != factors.negated
            } else {
                false.runtime()
            },
            magnitude: wide::multiply(&a.magnitude, &b.magnitude),
            exponent: a.exponent + b.exponent - 2,
            kind: real::kind_of_product(a.kind, b.kind, has_zero),
        }
    }
}
