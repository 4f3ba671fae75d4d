//! The exact state of a lane, as mathematical numbers rather than the words of a slot.

use super::monomial::Monomial;
use super::power_sums::PowerSums;
use super::real::Real;
use super::total::Dyadic;
use num_bigint::BigInt;
use num_integer::binomial;

/// The kind of an extreme.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum End {
    Lowest,
    Highest,
    /// The magnitude of the element that is furthest from zero.
    LargestMagnitude,
}

/// The counts, sums and other components of one lane. The components that a reduction does not have stay empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LaneState {
    /// The number of elements that take part.
    pub count: u64,
    pub nonzero: u64,
    pub missing: u64,
    pub nan: u64,
    pub infinite: u64,
    pub sums: PowerSums,
    /// For each input, the power of ten that its elements were multiplied by before they went into the sums. It is 0
    /// unless they are decimals.
    pub scales: [u32; 2],
    pub extremes: Vec<(End, Real)>,
    pub position: u64,
    /// The real part of the product, and then its imaginary part if there is one.
    pub product: Vec<Real>,
}

impl LaneState {
    /// Adds another state's counts, sums and extremes. Nothing is rounded, so the order does not matter.
    pub fn merge(&mut self, other: &Self) {
        self.rescale(other.scales);
        if other.scales != self.scales {
            let mut other = other.clone();
            other.rescale(self.scales);
            return self.merge(&other);
        }
        self.count += other.count;
        self.nonzero += other.nonzero;
        self.missing += other.missing;
        self.nan += other.nan;
        self.infinite += other.infinite;
        self.sums.add(&other.sums);
        // The extremes of no elements are the ends of their own type, which another type may not hold.
        for (end, candidate) in other.extremes.iter().filter(|_| other.count > 0) {
            self.merge_extreme(*end, candidate);
        }
    }

    /// Makes the candidate the state's extreme if it beats the current one, or if there is none, and returns whether it
    /// did. A candidate that only equals the current extreme does not replace it.
    pub fn merge_extreme(&mut self, end: End, candidate: &Real) -> bool {
        match self.extremes.iter_mut().find(|(held_end, _)| *held_end == end) {
            Some((_, held)) if beats(candidate, held, end) => *held = candidate.clone(),
            Some(_) => return false,
            None => self.extremes.push((end, candidate.clone())),
        }
        true
    }

    /// Raises each input's scale to at least the given one, and multiplies the sums to match.
    fn rescale(&mut self, scales: [u32; 2]) {
        let rises = [0, 1].map(|input| scales[input].saturating_sub(self.scales[input]));
        if rises != [0; 2] {
            for (monomial, total) in self.sums.iter_mut() {
                total.finite = total.finite.times_whole(BigInt::from(10).pow(monomial.scale(rises)));
            }
            self.scales = [0, 1].map(|input| self.scales[input] + rises[input]);
        }
    }

    /// Turns the state of the digits of some decimals into the state of the decimals themselves.
    pub fn of_decimals(mut self, scales @ [scale, _]: [u32; 2]) -> Self {
        self.scales = scales;
        self.extremes.retain(|_| self.count > 0);
        self.extremes.iter_mut().for_each(|(_, extreme)| *extreme = extreme.divided_by_power_of_ten(scale));
        self
    }

    /// Returns the sum of a monomial: its real part, and then its imaginary part if there is one.
    pub fn sum(&self, monomial: Monomial) -> Vec<Real> {
        let parts = 0..self.sums.parts(monomial).count().max(1);
        parts.map(|part| self.unscaled(self.sums.part(monomial, part).value(), monomial)).collect()
    }

    /// Converts a number from the scale of a monomial's sum to the scale of the elements.
    pub fn unscaled(&self, number: Real, monomial: Monomial) -> Real {
        match monomial.scale(self.scales) {
            0 => number,
            scale => number.divided_by_power_of_ten(scale),
        }
    }

    /// Returns the sum of a monomial of the elements' distances from their means, times `count^(degree - 1)`. That
    /// takes no division, and so is exact. The result has the scale of the monomial's own sum, and is `None` if an
    /// element is not finite.
    ///
    /// It reads the sums of all the monomials that divide this one, which must be of real elements.
    pub fn central(&self, monomial: Monomial) -> Option<Dyadic> {
        if !self.sums.iter().all(|(_, total)| total.is_finite()) {
            return None;
        }
        let ([p, q], degree) = (monomial.powers(), monomial.degree());
        let firsts = [Monomial::A, Monomial::B].map(|first| &self.sums.get(first).finite);
        // By the binomial theorem, each term takes `a` and `b` some times, and minus their means the other times.
        let term = |start: Dyadic, i: usize, j: usize| {
            let means = std::iter::repeat_n(firsts[0], p - i).chain(std::iter::repeat_n(firsts[1], q - j));
            means.fold(start, |product, first| product.times(first).negated())
        };
        // The terms with one factor of an element, or none, are all multiples of the same product of means.
        let mut central = term(Dyadic::whole(1 - degree as i64), 0, 0);
        for (i, j) in (0..=p).flat_map(|i| (0..=q).map(move |j| (i, j))).filter(|(i, j)| i + j >= 2) {
            let weight = BigInt::from(self.count).pow((i + j - 1) as u32) * (binomial(p, i) * binomial(q, j));
            central.add(&term(self.sums.get(Monomial::new(i, j)).finite.times_whole(weight), i, j));
        }
        Some(central)
    }

    /// Returns `count × Σ|a|² - |Σa|²`, or NaN if an element is not finite. Unlike [`Self::central`], it takes complex
    /// elements.
    pub fn spread(&self) -> Real {
        match self.sums.get(Monomial::A2).is_finite() {
            true => self.unscaled(self.finite_spread().value(), Monomial::A2),
            false => Real::Nan,
        }
    }

    /// Returns the spread of the finite terms alone. Only a damaged state has one below zero.
    pub fn finite_spread(&self) -> Dyadic {
        let mut spread = self.sums.get(Monomial::A2).finite.times_whole(self.count);
        for part in self.sums.parts(Monomial::A) {
            spread.add(&part.finite.times(&part.finite).negated());
        }
        spread
    }

    /// Returns one of the extremes. A state without elements gives the value that no element could lose to.
    pub fn extreme(&self, end: End) -> Real {
        match (self.extremes.iter().find(|(held_end, _)| *held_end == end), end) {
            (Some((_, extreme)), _) => extreme.clone(),
            (None, End::Lowest | End::Highest) => Real::Infinite { negative: end == End::Highest },
            (None, End::LargestMagnitude) => Real::whole(0),
        }
    }
}

/// Returns whether a candidate is more extreme than the value that is held. A NaN that was not skipped beats
/// everything.
fn beats(candidate: &Real, held: &Real, end: End) -> bool {
    match (candidate.order(held), end) {
        (None, _) => *candidate == Real::Nan,
        (Some(order), End::Lowest) => order.is_lt(),
        (Some(order), End::Highest | End::LargestMagnitude) => order.is_gt(),
    }
}
