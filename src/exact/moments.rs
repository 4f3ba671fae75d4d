//! The exact totals of the columns of some rows, from which their covariances and correlations follow.

use super::real::Real;
use super::total::{Dyadic, Total};
use std::collections::HashMap;

/// Totals over some rows of one column. A cell that is absent or not finite adds nothing to the sums.
#[derive(Clone, Debug, Default)]
pub struct ColumnTotals {
    pub sum: Dyadic,
    pub squares: Dyadic,
    /// The cells that are absent, and the others that are not finite.
    pub absent: u64,
    pub special: u64,
}

#[derive(Clone, Debug)]
pub struct Moments {
    pub rows: u64,
    /// For each pair of columns, with the first no later than the second.
    products: Vec<Dyadic>,
    /// Over all the rows. Their squares are among the products.
    pub columns: Vec<ColumnTotals>,
    /// The totals of one column over the rows in which another is absent.
    pub beside_gaps: HashMap<[usize; 2], ColumnTotals>,
    /// The rows in which both of two columns are missing. They are counted only where NaN is absent too.
    pub both_missing: HashMap<[usize; 2], u64>,
}

/// The totals of two columns over the rows in which neither is absent.
pub struct Pair<'a> {
    moments: &'a Moments,
    columns: [usize; 2],
    pub count: u64,
}

fn place(a: usize, b: usize) -> usize {
    a.max(b) * (a.max(b) + 1) / 2 + a.min(b)
}

impl ColumnTotals {
    fn add(&mut self, other: &Self) {
        self.sum.add(&other.sum);
        self.squares.add(&other.squares);
        (self.absent, self.special) = (self.absent + other.absent, self.special + other.special);
    }
}

impl Moments {
    /// About the bytes that they take, with totals of a few words.
    pub fn bytes(columns: usize, has_gaps: bool) -> usize {
        let for_a_pair = if has_gaps { 4 * size_of::<ColumnTotals>() } else { size_of::<Dyadic>() };
        columns.saturating_mul(columns + 3).saturating_mul(for_a_pair).saturating_add(size_of::<Self>())
    }

    pub fn new(columns: usize) -> Self {
        let products = vec![Dyadic::default(); place(0, columns)];
        let columns = vec![ColumnTotals::default(); columns];
        Self { rows: 0, products, columns, beside_gaps: HashMap::new(), both_missing: HashMap::new() }
    }

    pub fn product_mut(&mut self, a: usize, b: usize) -> &mut Dyadic {
        &mut self.products[place(a, b)]
    }

    /// Adds one row, in which nothing stands for a missing cell.
    pub fn add_row(&mut self, cells: &[Option<Real>], skips_nan: bool) {
        let totals_of = |cell: &Option<Real>| match cell {
            Some(finite @ Real::Finite { .. }) => ColumnTotals { sum: Total::of(finite).finite, ..Default::default() },
            Some(special) if !(skips_nan && *special == Real::Nan) => ColumnTotals { special: 1, ..Default::default() },
            _ => ColumnTotals { absent: 1, ..Default::default() },
        };
        let row = Vec::from_iter(cells.iter().map(totals_of));
        self.rows += 1;
        for (a, own) in row.iter().enumerate() {
            self.columns[a].add(own);
            row[..=a].iter().enumerate().for_each(|(b, other)| self.product_mut(a, b).add(&own.sum.times(&other.sum)));
            for b in (0..row.len()).filter(|&b| row[b].absent > 0) {
                let beside = self.beside_gaps.entry([a, b]).or_default();
                beside.add(&ColumnTotals { squares: own.sum.times(&own.sum), ..own.clone() });
                *self.both_missing.entry([a, b]).or_default() += u64::from(cells[a].is_none() && cells[b].is_none());
            }
        }
    }

    pub fn pair(&self, a: usize, b: usize) -> Pair<'_> {
        let both_absent = self.beside_gaps.get(&[a, b]).map_or(0, |totals| totals.absent);
        let count = self.rows + both_absent - self.columns[a].absent - self.columns[b].absent;
        Pair { moments: self, columns: [a, b], count }
    }
}

impl Pair<'_> {
    /// The rows in which neither is missing, by [`Moments::both_missing`].
    pub fn count_with_nan(&self) -> u64 {
        let missing = |a: usize, b: usize| self.moments.both_missing.get(&[a, b]).copied().unwrap_or(0);
        let [a, b] = self.columns;
        self.moments.rows + missing(a, b) - missing(a, a) - missing(b, b)
    }

    /// What one side has in the rows that the other lacks.
    fn left_out(&self, side: usize) -> Option<&ColumnTotals> {
        self.moments.beside_gaps.get(&[self.columns[side], self.columns[1 - side]])
    }

    fn is_finite(&self) -> bool {
        let left_out = |side| self.left_out(side).map_or(0, |totals| totals.special);
        (0..2).all(|side| self.moments.columns[self.columns[side]].special == left_out(side))
    }

    fn sum(&self, side: usize) -> Dyadic {
        let whole = &self.moments.columns[self.columns[side]].sum;
        self.left_out(side).map_or_else(|| whole.clone(), |left_out| whole.minus(&left_out.sum))
    }

    /// `count × products - Σa × Σb`
    fn centred(&self, products: &Dyadic, a: &Dyadic, b: &Dyadic) -> Dyadic {
        products.times_whole(self.count).minus(&a.times(b))
    }

    fn spread(&self, side: usize) -> Dyadic {
        let (sum, whole) = (self.sum(side), &self.moments.products[place(self.columns[side], self.columns[side])]);
        let squares = self.left_out(side).map_or_else(|| whole.clone(), |left_out| whole.minus(&left_out.squares));
        self.centred(&squares, &sum, &sum)
    }

    fn joint_spread(&self) -> Dyadic {
        self.centred(&self.moments.products[place(self.columns[0], self.columns[1])], &self.sum(0), &self.sum(1))
    }

    /// The columns are decimals times powers of ten whose exponents add up to `scale`.
    pub fn covariance(&self, sample: bool, scale: u32) -> Real {
        let freedom = self.count.saturating_sub(sample.into());
        let spread = if self.is_finite() { self.joint_spread().value() } else { Real::Nan };
        spread.divided_by_power_of_ten(scale).divided_by(u128::from(self.count) * u128::from(freedom))
    }

    pub fn correlation(&self) -> Real {
        if !self.is_finite() {
            return Real::Nan;
        }
        if self.columns[0] == self.columns[1] {
            return if self.spread(0).value().is_zero() { Real::Nan } else { Real::whole(1) };
        }
        self.joint_spread().over_root_of(&self.spread(0).times(&self.spread(1)))
    }
}
