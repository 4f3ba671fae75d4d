//! The exact state of a lane, as mathematics.

use super::real::Real;
use super::total::{Dyadic, Total};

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
    pub extremes: Vec<(End, Real)>,
    pub position: u64,
    /// Its parts, as for the sum.
    pub product: Vec<Real>,
}

impl LaneState {
    /// Adds another state's counts, sums and extremes. Nothing is rounded, so the order does not matter.
    pub fn merge(&mut self, other: &Self) {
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
        for (end, candidate) in &other.extremes {
            match self.extremes.iter_mut().find(|(held_end, _)| held_end == end) {
                Some((_, held)) if beats(candidate, held, *end) => *held = candidate.clone(),
                Some(_) => {}
                None => self.extremes.push((*end, candidate.clone())),
            }
        }
    }

    /// The parts of the sum.
    pub fn sum(&self) -> Vec<Real> {
        self.sum.iter().map(Total::value).collect()
    }

    pub fn squares(&self) -> Real {
        self.squares.as_ref().map_or(Real::whole(0), Total::value)
    }

    /// `count × squares - |sum|²`, or NaN if an element is not finite.
    pub fn spread(&self) -> Real {
        if self.squares.as_ref().is_some_and(|squares| !squares.is_finite()) {
            return Real::Nan;
        }
        self.finite_spread().value()
    }

    /// The spread of the finite terms, which no true state has below zero.
    pub fn finite_spread(&self) -> Dyadic {
        let squares = self.squares.as_ref().map(|squares| &squares.finite);
        let mut spread =
            squares.map_or_else(Dyadic::default, |squares| squares.times(&Dyadic::new(self.count.into(), 0)));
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
