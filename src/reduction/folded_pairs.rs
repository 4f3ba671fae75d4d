//! Adds up covariances on the processor, as the [`Moments`] of some columns, for each group of their rows.

use crate::exact::{ColumnTotals, Dyadic, Moments, Monomial};
use crate::fold::{ElementSlice, FoldSpec, GroupFold, Partial, Partials, ProductFold, factors};
use crate::shape::DType;
use std::cell::LazyCell;
use std::collections::HashMap;

pub struct FoldedPairs {
    /// The type of each column, which is `float64` or `int64`.
    dtypes: Vec<DType>,
    skips_nan: bool,
    groups: usize,
    columns: Vec<GroupFold>,
    /// The sums of products, for each of the [`pairs`].
    products: Vec<ProductFold>,
    /// For each `[a, b]`, the sums of column `a` over the rows in which column `b` is absent.
    beside_gaps: HashMap<[usize; 2], GroupFold>,
    /// For each `[a, b]`, the census of column `a` over the rows in which column `b` is missing. These folds are kept
    /// only where NaN counts as absent too.
    beside_missing: HashMap<[usize; 2], GroupFold>,
}

/// Returns each pair of different columns, once.
fn pairs(width: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..width).flat_map(|b| (0..b).map(move |a| [a, b]))
}

const COLUMN_SUMS: [Monomial; 2] = [Monomial::A, Monomial::A2];

fn column_fold(dtype: DType) -> GroupFold {
    GroupFold::new(FoldSpec { dtype, second: None, sums: COLUMN_SUMS.into_iter().collect(), extremes: false })
}

impl FoldedPairs {
    pub fn new(dtypes: Vec<DType>, skips_nan: bool) -> Self {
        let columns = dtypes.iter().copied().map(column_fold).collect();
        let products = pairs(dtypes.len()).map(|_| ProductFold::default()).collect();
        Self {
            dtypes,
            skips_nan,
            groups: 0,
            columns,
            products,
            beside_gaps: HashMap::new(),
            beside_missing: HashMap::new(),
        }
    }

    /// Returns a fold with the same settings and no rows.
    pub fn fresh(&self) -> Self {
        Self::new(self.dtypes.clone(), self.skips_nan)
    }

    pub fn dtypes(&self) -> &[DType] {
        &self.dtypes
    }

    /// Returns the bytes of memory that one group takes.
    pub fn group_bytes(&self) -> usize {
        let folds = self.columns.iter().chain(self.beside_gaps.values()).chain(self.beside_missing.values());
        folds.map(GroupFold::group_bytes).sum::<usize>() + self.products.len() * ProductFold::GROUP_BYTES
    }

    /// Makes room for at least this many groups.
    pub fn grow(&mut self, groups: usize) {
        self.groups = self.groups.max(groups);
        let folds =
            self.columns.iter_mut().chain(self.beside_gaps.values_mut()).chain(self.beside_missing.values_mut());
        folds.for_each(|fold| fold.grow(groups));
        self.products.iter_mut().for_each(|fold| fold.grow(groups));
    }

    /// Adds some rows of every column.
    pub fn add(&mut self, columns: &[ElementSlice], groups: &[u32]) {
        for (fold, &column) in self.columns.iter_mut().zip(columns) {
            if self.groups == 1 { fold.add_to_first(column) } else { fold.add(column, groups) }
        }
        let are_short = Vec::from_iter(
            columns.iter().zip(&self.dtypes).map(|(&column, &dtype)| dtype == DType::Int64 && column.has_short_ints()),
        );
        let all = Vec::from_iter(
            columns.iter().zip(&self.dtypes).map(|(&column, &dtype)| LazyCell::new(move || factors(column, dtype))),
        );
        for (fold, [a, b]) in self.products.iter_mut().zip(pairs(all.len())) {
            if are_short[a] && are_short[b] {
                fold.add_short_ints(columns[a], columns[b], groups)
            } else {
                fold.add(&all[a], &all[b], groups)
            }
        }
        for (b, column) in columns.iter().enumerate() {
            let skips_nan = self.skips_nan && self.dtypes[b] == DType::Float64;
            if column.missing.is_empty() && !skips_nan {
                continue;
            }
            let is_nan = |row: usize| f64::from_le_bytes(column.bytes.as_chunks().0[row]).is_nan();
            let mut rows =
                Vec::from_iter((0..groups.len()).filter(|&row| column.is_missing(row) || skips_nan && is_nan(row)));
            add_beside(&mut self.beside_gaps, b, &rows, columns, groups, &self.dtypes, self.groups);
            rows.retain(|&row| self.skips_nan && column.is_missing(row));
            add_beside(&mut self.beside_missing, b, &rows, columns, groups, &self.dtypes, self.groups);
        }
    }

    /// Adds all the rows of another fold. `group_of` gives the group of this fold that each group of `other` belongs
    /// to.
    pub fn merge(&mut self, other: Self, group_of: &[u32]) {
        self.columns.iter_mut().zip(other.columns).for_each(|(own, other)| own.merge(other, group_of));
        self.products.iter_mut().zip(other.products).for_each(|(own, other)| own.merge(other, group_of));
        for (own, other) in
            [(&mut self.beside_gaps, other.beside_gaps), (&mut self.beside_missing, other.beside_missing)]
        {
            for (pair, fold) in other {
                let own = own.entry(pair).or_insert_with(|| column_fold(self.dtypes[pair[0]]));
                own.grow(self.groups);
                own.merge(fold, group_of);
            }
        }
    }

    /// Returns a fold's totals for a group, with the numbers of the group's cells and of its missing cells.
    fn totals(&self, fold: &GroupFold, group: usize) -> (ColumnTotals, [u64; 2]) {
        let (mut partials, mut totals, mut counts) = (Partials::default(), ColumnTotals::default(), [0; 2]);
        let mut terms = COLUMN_SUMS.map(|sum| (sum, Vec::new()));
        fold.report(group..group + 1, &mut partials);
        for (_, partial) in partials.0 {
            match partial {
                Partial::Cells(cells) => counts[0] = cells,
                Partial::Census(census) => {
                    let skipped = if self.skips_nan { census.nan } else { 0 };
                    (totals.absent, counts[1]) = (census.missing + skipped, census.missing);
                    totals.special = census.inf + census.minus_inf + census.nan - skipped;
                }
                Partial::Term { sum, multiple, exponent } => {
                    terms
                        .iter_mut()
                        .filter(|(own, _)| *own == sum)
                        .for_each(|(_, terms)| terms.push((multiple, exponent)));
                }
                Partial::Extremes(_) | Partial::Special { .. } => unreachable!("the sums of one column give neither"),
            }
        }
        terms.into_iter().for_each(|(sum, terms)| totals.sums.get_mut(sum).finite = Dyadic::of_terms(&terms));
        (totals, counts)
    }

    pub fn moments(&self, group: usize) -> Moments {
        let mut moments = Moments::new(self.dtypes.len());
        for (column, fold) in self.columns.iter().enumerate() {
            let (totals, [rows, _]) = self.totals(fold, group);
            (moments.rows, moments.columns[column]) = (rows, totals);
        }
        for (fold, [a, b]) in self.products.iter().zip(pairs(self.dtypes.len())) {
            moments.add_products(a, b, &Dyadic::of_terms(&Vec::from_iter(fold.terms(group))));
        }
        moments.beside_gaps.extend(self.beside_gaps.iter().map(|(&pair, fold)| (pair, self.totals(fold, group).0)));
        moments
            .both_missing
            .extend(self.beside_missing.iter().map(|(&pair, fold)| (pair, self.totals(fold, group).1[1])));
        moments
    }
}

/// Adds the `rows` at which column `b` has gaps, from each column `a`, to the fold of the pair `[a, b]`.
fn add_beside(
    folds: &mut HashMap<[usize; 2], GroupFold>,
    b: usize,
    rows: &[usize],
    columns: &[ElementSlice],
    groups: &[u32],
    dtypes: &[DType],
    group_count: usize,
) {
    let groups = Vec::from_iter(rows.iter().map(|&row| groups[row]));
    for (a, column) in columns.iter().enumerate().filter(|_| !rows.is_empty()) {
        let elements = Vec::from_iter(rows.iter().map(|&row| column.bytes.as_chunks::<8>().0[row]));
        let flags =
            |rows: &[usize]| rows.iter().rev().fold(0, |bits, &row| bits << 1 | u8::from(column.is_missing(row)));
        let missing = Vec::from_iter(rows.chunks(8).map(flags));
        let fold = folds.entry([a, b]).or_insert_with(|| column_fold(dtypes[a]));
        fold.grow(group_count);
        fold.add(ElementSlice { bytes: elements.as_flattened(), missing: &missing }, &groups);
    }
}
