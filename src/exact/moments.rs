//! The exact totals of the columns of some rows, from which their covariances and correlations follow.

use super::lane::LaneState;
use super::monomial::{Monomial, Monomials};
use super::power_sums::PowerSums;
use super::real::Real;
use super::total::{Dyadic, Total};
use std::collections::HashMap;

/// The totals of one column over some rows. A cell that is absent or not finite adds nothing to the sums.
#[derive(Clone, Debug, Default)]
pub struct ColumnTotals {
    /// The sums of the column's powers, with the column as input `a`.
    pub sums: PowerSums,
    /// The number of cells that are missing, or are a NaN that is skipped.
    pub absent: u64,
    /// The number of other cells that are not finite.
    pub special: u64,
}

/// The totals of each column, and of each pair of columns.
#[derive(Clone, Debug)]
pub struct Moments {
    pub rows: u64,
    /// The sum of `ab` for each pair of different columns. Pairs are so many that nothing else is held for each one.
    products: Vec<Dyadic>,
    /// The totals of each column over all the rows.
    pub columns: Vec<ColumnTotals>,
    /// For each pair `[a, b]`, the totals of column `a` over the rows in which column `b` is absent.
    pub beside_gaps: HashMap<[usize; 2], ColumnTotals>,
    /// For each pair of columns, the number of rows in which both are missing. These rows are counted only where NaN is
    /// absent too.
    pub both_missing: HashMap<[usize; 2], u64>,
}

/// The totals of two columns over the rows in which neither is absent.
pub struct Pair<'a> {
    moments: &'a Moments,
    columns: [usize; 2],
    pub count: u64,
}

/// Returns the index of a pair of different columns in a packed lower triangle.
fn pair_index(a: usize, b: usize) -> usize {
    a.max(b) * a.max(b).saturating_sub(1) / 2 + a.min(b)
}

impl ColumnTotals {
    fn add(&mut self, other: &Self) {
        self.sums.add(&other.sums);
        (self.absent, self.special) = (self.absent + other.absent, self.special + other.special);
    }
}

impl Moments {
    /// Estimates the bytes that the moments of so many columns take, if each total has a few words.
    pub fn bytes(columns: usize, has_gaps: bool) -> usize {
        let with_sums = size_of::<ColumnTotals>() + 2 * size_of::<Total>();
        let for_a_pair = if has_gaps { 4 * with_sums } else { size_of::<Dyadic>() };
        columns.saturating_mul(columns + 3).saturating_mul(for_a_pair).saturating_add(size_of::<Self>())
    }

    pub fn new(columns: usize) -> Self {
        let products = vec![Dyadic::default(); pair_index(0, columns)];
        let columns = vec![ColumnTotals::default(); columns];
        Self { rows: 0, products, columns, beside_gaps: HashMap::new(), both_missing: HashMap::new() }
    }

    /// Adds to the sum of the products of two columns, which may be the same.
    pub fn add_products(&mut self, a: usize, b: usize, total: &Dyadic) {
        if a == b {
            &mut self.columns[a].sums.get_mut(Monomial::A2).finite
        } else {
            &mut self.products[pair_index(a, b)]
        }
        .add(total);
    }

    /// Adds one row, in which `None` stands for a missing cell.
    pub fn add_row(&mut self, cells: &[Option<Real>], skips_nan: bool) {
        let totals_of = |cell: &Option<Real>| match cell {
            Some(finite @ Real::Finite { .. }) => {
                let sums = [Monomial::A, Monomial::A2].map(|sum| (sum, 0, sum.of([finite; 2])));
                ColumnTotals { sums: sums.into_iter().collect(), ..Default::default() }
            }
            Some(special) if !(skips_nan && *special == Real::Nan) => ColumnTotals { special: 1, ..Default::default() },
            _ => ColumnTotals { absent: 1, ..Default::default() },
        };
        let row = Vec::from_iter(cells.iter().map(totals_of));
        let value = |column: usize| &row[column].sums.get(Monomial::A).finite;
        self.rows += 1;
        for (a, own) in row.iter().enumerate() {
            self.columns[a].add(own);
            (0..a).for_each(|b| self.add_products(a, b, &value(a).times(value(b))));
            for b in (0..row.len()).filter(|&b| row[b].absent > 0) {
                self.beside_gaps.entry([a, b]).or_default().add(own);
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
    /// Returns the number of rows in which neither column is missing, by [`Moments::both_missing`]. Unlike `count`,
    /// this includes rows with a skipped NaN.
    pub fn count_with_nan(&self) -> u64 {
        let missing = |a: usize, b: usize| self.moments.both_missing.get(&[a, b]).copied().unwrap_or(0);
        let [a, b] = self.columns;
        self.moments.rows + missing(a, b) - missing(a, a) - missing(b, b)
    }

    /// Returns the totals of one side over the rows in which the other side is absent.
    fn left_out(&self, side: usize) -> Option<&ColumnTotals> {
        self.moments.beside_gaps.get(&[self.columns[side], self.columns[1 - side]])
    }

    fn is_finite(&self) -> bool {
        let left_out = |side| self.left_out(side).map_or(0, |totals| totals.special);
        (0..2).all(|side| self.moments.columns[self.columns[side]].special == left_out(side))
    }

    /// Returns the sum of a power of one side, over the rows that the pair shares.
    fn power(&self, side: usize, power: usize) -> Dyadic {
        let sum = Monomial::new(power, 0);
        let whole = &self.moments.columns[self.columns[side]].sums.get(sum).finite;
        self.left_out(side).map_or_else(|| whole.clone(), |left_out| whole.minus(&left_out.sums.get(sum).finite))
    }

    /// Returns the pair's state with the given sums, which must be of degree 1 or 2. The columns hold decimals times 10
    /// to the power of their `scales`.
    pub fn state(&self, sums: Monomials, scales: [u32; 2]) -> LaneState {
        let ([a, b], nan) = (self.columns, !self.is_finite());
        let total = |sum: Monomial| match sum.powers() {
            [power, 0] => self.power(0, power),
            [0, power] => self.power(1, power),
            [1, 1] if a == b => self.power(0, 2),
            [1, 1] => self.moments.products[pair_index(a, b)].clone(),
            _ => unreachable!("no pair has the sum of {sum}"),
        };
        let sums = sums.iter().map(|sum| (sum, 0, Total { finite: total(sum), nan, ..Total::default() }));
        LaneState { count: self.count, sums: sums.collect(), scales, ..LaneState::default() }
    }
}
