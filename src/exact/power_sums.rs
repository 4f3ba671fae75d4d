//! The totals of some monomials over one set of elements.

use super::monomial::Monomial;
use super::total::{Dyadic, Total};

static ZERO: Total = Total { finite: Dyadic::ZERO, nan: false, inf: false, minus_inf: false };

/// A list of totals, sorted by monomial and then by part. The part is 0 for a real part and 1 for an imaginary one. A
/// total that is absent counts as zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PowerSums(Vec<((Monomial, u8), Total)>);

impl PowerSums {
    pub fn iter(&self) -> impl Iterator<Item = (Monomial, &Total)> {
        self.0.iter().map(|((monomial, _), total)| (*monomial, total))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Monomial, &mut Total)> {
        self.0.iter_mut().map(|((monomial, _), total)| (*monomial, total))
    }

    /// Returns those parts of a monomial's total that are present.
    pub fn parts(&self, monomial: Monomial) -> impl Iterator<Item = &Total> {
        self.iter().filter(move |(own, _)| *own == monomial).map(|(_, total)| total)
    }

    pub fn part(&self, monomial: Monomial, part: usize) -> &Total {
        self.parts(monomial).nth(part).unwrap_or(&ZERO)
    }

    /// Returns one part of a monomial's total, and first inserts it as zero if it is absent.
    pub fn part_mut(&mut self, monomial: Monomial, part: usize) -> &mut Total {
        let key = (monomial, part as u8);
        let index = self.0.binary_search_by_key(&key, |(own, _)| *own).unwrap_or_else(|index| {
            // There may be a million lanes, and most have one total.
            self.0.reserve_exact(1);
            self.0.insert(index, (key, Total::default()));
            index
        });
        &mut self.0[index].1
    }

    /// Returns the total of a monomial of real elements.
    pub fn get(&self, monomial: Monomial) -> &Total {
        self.part(monomial, 0)
    }

    pub fn get_mut(&mut self, monomial: Monomial) -> &mut Total {
        self.part_mut(monomial, 0)
    }

    pub fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|((monomial, part), total)| self.part_mut(*monomial, (*part).into()).add(total));
    }
}

/// Collects totals, each with its monomial and its part. They must come in order.
impl FromIterator<(Monomial, usize, Total)> for PowerSums {
    fn from_iter<T: IntoIterator<Item = (Monomial, usize, Total)>>(totals: T) -> Self {
        let mut all = Vec::from_iter(totals.into_iter().map(|(monomial, part, total)| ((monomial, part as u8), total)));
        debug_assert!(all.is_sorted_by_key(|(key, _)| *key));
        all.shrink_to_fit();
        Self(all)
    }
}
