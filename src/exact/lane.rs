//! The exact state of a lane, as mathematics.

use super::real::Real;
use super::total::{Dyadic, Total};
use num_bigint::BigInt;

/// Which element an extreme is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum End {
    Lowest,
    Highest,
    /// The magnitude of the element that is furthest from zero.
    LargestMagnitude,
}

/// A field for each component. Those that a reduction does not have stay empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LaneState {
    /// The elements that take part.
    pub count: u64,
    pub nonzero: u64,
    pub missing: u64,
    pub nan: u64,
    pub infinite: u64,
    /// The real part, and then the imaginary part if there is one.
    pub sum: Vec<Total>,
    pub squares: Option<Total>,
    /// The sum is of the elements times `10^scale`, and the squares are of those. It is 0 but for decimals.
    pub scale: u32,
    pub extremes: Vec<(End, Real)>,
    pub position: u64,
    /// Its parts, as for the sum.
    pub product: Vec<Real>,
}

impl LaneState {
    /// Adds another state's counts, sums and extremes. Nothing is rounded, so the order does not matter.
    pub fn merge(&mut self, other: &Self) {
        if other.scale < self.scale {
            let mut other = other.clone();
            other.rescale(self.scale);
            return self.merge(&other);
        }
        self.rescale(other.scale);
        self.count += other.count;
        self.nonzero += other.nonzero;
        self.missing += other.missing;
        self.nan += other.nan;
        self.infinite += other.infinite;
        self.sum.resize(self.sum.len().max(other.sum.len()), Total::default());
        self.sum.iter_mut().zip(&other.sum).for_each(|(total, part)| total.add(part));
        if let Some(squares) = &other.squares {
            self.squares.get_or_insert_default().add(squares);
        }
        // The extremes of no elements are the ends of their own type, which another type may not hold.
        for (end, candidate) in other.extremes.iter().filter(|_| other.count > 0) {
            self.merge_extreme(*end, candidate);
        }
    }

    /// Says whether the candidate is its extreme now. One that only equals that is not.
    pub fn merge_extreme(&mut self, end: End, candidate: &Real) -> bool {
        match self.extremes.iter_mut().find(|(held_end, _)| *held_end == end) {
            Some((_, held)) if beats(candidate, held, end) => *held = candidate.clone(),
            Some(_) => return false,
            None => self.extremes.push((end, candidate.clone())),
        }
        true
    }

    /// The scale must not fall.
    fn rescale(&mut self, scale: u32) {
        if scale > self.scale {
            let factor = Dyadic::new(BigInt::from(10).pow(scale - self.scale), 0);
            self.sum.iter_mut().for_each(|total| total.finite = total.finite.times(&factor));
            self.squares.iter_mut().for_each(|total| total.finite = total.finite.times(&factor).times(&factor));
            self.scale = scale;
        }
    }

    /// The state of decimals, from that of their digits.
    pub fn of_decimals(mut self, scale: u32) -> Self {
        self.scale = scale;
        self.extremes.retain(|_| self.count > 0);
        self.extremes.iter_mut().for_each(|(_, extreme)| *extreme = extreme.divided_by_power_of_ten(scale));
        self
    }

    /// The parts of the sum.
    pub fn sum(&self) -> Vec<Real> {
        self.sum.iter().map(|total| total.value().divided_by_power_of_ten(self.scale)).collect()
    }

    pub fn squares(&self) -> Real {
        self.squares.as_ref().map_or(Real::whole(0), Total::value).divided_by_power_of_ten(2 * self.scale)
    }

    /// `count × squares - |sum|²`, or NaN if an element is not finite.
    pub fn spread(&self) -> Real {
        if self.squares.as_ref().is_some_and(|squares| !squares.is_finite()) {
            return Real::Nan;
        }
        self.finite_spread().value().divided_by_power_of_ten(2 * self.scale)
    }

    /// The spread of the finite terms, which no true state has below zero.
    pub fn finite_spread(&self) -> Dyadic {
        let squares = self.squares.as_ref().map(|squares| &squares.finite);
        let mut spread = squares.map_or_else(Dyadic::default, |squares| squares.times_whole(self.count));
        for part in &self.sum {
            spread.add(&part.finite.times(&part.finite).negated());
        }
        spread
    }

    /// Without elements, it is what every element would beat.
    pub fn extreme(&self, end: End) -> Real {
        match (self.extremes.iter().find(|(held_end, _)| *held_end == end), end) {
            (Some((_, extreme)), _) => extreme.clone(),
            (None, End::Lowest | End::Highest) => Real::Infinite { negative: end == End::Highest },
            (None, End::LargestMagnitude) => Real::whole(0),
        }
    }
}

/// A NaN that was not skipped beats everything.
fn beats(candidate: &Real, held: &Real, end: End) -> bool {
    match (candidate.order(held), end) {
        (None, _) => *candidate == Real::Nan,
        (Some(order), End::Lowest) => order.is_lt(),
        (Some(order), End::Highest | End::LargestMagnitude) => order.is_gt(),
    }
}
