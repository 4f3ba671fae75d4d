//! Computes exact totals of the products of many lanes with many others, by cutting their elements into digits as in
//! the Ozaki scheme. The kernels are in `kernels/digits`.

use super::sheets::Sheets;
use crate::error::Result;
use crate::gpu::{Array, Job};
use crate::kernels::digits::multiply::{Leg, Multiplying, ProductTotals};
use crate::kernels::digits::split::{Digits, SliceOrigin, Splitting, Term};
use crate::plan::tuning::{
    FEWEST_PRODUCT_THREADS, MAX_WORKGROUPS, PANEL_LANES, PRODUCTS_FOR_AN_ELEMENT, WORK_OF_PRODUCTS,
};
use crate::plan::{Radix, runs_of};
use crate::shape::Span;
use std::ops::Range;

/// A lane of digits: some bits of one term of each element of a row.
#[derive(Clone, Copy)]
pub struct Slice {
    pub matrix: usize,
    pub row: usize,
    pub term: Term,
    /// The slice's lowest bit, counted from the last bit of the term of the type's least value.
    pub lowest_bit: usize,
}

/// One side of a product.
pub struct Factor<'a> {
    /// The matrices that the slices are cut from. Their rows are all equally long.
    pub matrices: &'a [Array],
    pub slices: Vec<Slice>,
    /// The number of digits in one element of a slice.
    pub digits: usize,
    pub skips_nan: bool,
}

/// The totals of some slices of each factor, over some parts of their positions.
pub struct Subproduct {
    pub parts: Range<usize>,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub totals: ProductTotals,
}

fn room_for(slices: &Range<usize>) -> usize {
    slices.len().next_multiple_of(PANEL_LANES)
}

impl Factor<'_> {
    fn position_bytes(&self, slices: &Range<usize>) -> usize {
        4 * room_for(slices) * Digits::words(self.digits)
    }

    fn split(&self, job: &mut Job, slices: &Range<usize>, positions: &Range<usize>) -> Result<Digits> {
        let (gpu, own) = (job.gpu, &self.slices[slices.clone()]);
        let (radix, run) = (Radix::new(gpu.tuning().has_64_bits), gpu.tuning().repeats);
        let buffer = gpu.scratch(self.position_bytes(slices) * positions.len())?;
        let digits = Digits { buffer, positions: positions.len(), count: self.digits };
        let mut order: Vec<usize> = (0..own.len()).collect();
        order.sort_by_key(|&place| (own[place].matrix, own[place].term));
        let mut splitting = Job::new(gpu, 0)?;
        for of_matrix in order.chunk_by(|&a, &b| own[a].matrix == own[b].matrix) {
            let matrix = &self.matrices[own[of_matrix[0]].matrix];
            let rows = of_matrix.iter().map(|&place| own[place].row);
            let rows = rows.clone().min().unwrap_or(0)..rows.max().map_or(0, |last| last + 1);
            let part = matrix.viewed(matrix.layout.sliced(1, Span::run(positions.start, positions.len())));
            let sheets = Sheets::of_rows(&[&part]);
            sheets.for_each(&mut splitting, rows, sheets.cutting(gpu, 1), |job, sheet| {
                let lanes = &sheet.rectangle.lanes;
                for of_term in of_matrix.chunk_by(|&a, &b| own[a].term == own[b].term) {
                    let source = |&to: &usize| SliceOrigin {
                        from: own[to].row - lanes.start,
                        to,
                        lowest_bit: own[to].lowest_bit,
                    };
                    let sources =
                        Vec::from_iter(of_term.iter().filter(|&&to| lanes.contains(&own[to].row)).map(source));
                    let (term, skips_nan) = (own[of_term[0]].term, self.skips_nan);
                    if !sources.is_empty() {
                        let what = Splitting { term, skips_nan, radix, sources: &sources, run };
                        job.dispatch(|launch| launch.split(sheet, what, &digits))?;
                    }
                }
                Ok(())
            })?;
        }
        splitting.finish().map(|_| digits)
    }
}

/// The product of two factors, for each of some parts of their positions.
pub struct Product<'a> {
    pub rows: &'a Factor<'a>,
    /// The second factor. If it is `None`, the rows are multiplied by themselves, and totals below the diagonal may be
    /// left out.
    pub columns: Option<&'a Factor<'a>>,
    /// The position at which each part starts, and then the end of the last part.
    pub bounds: &'a [usize],
}

impl Product<'_> {
    fn factors(&self) -> [&Factor<'_>; 2] {
        [self.rows, self.columns.unwrap_or(self.rows)]
    }

    /// Returns the number of multiplications, by which progress is measured.
    pub fn work(&self) -> usize {
        let [rows, columns] = self.factors().map(|factor| factor.slices.len());
        rows.saturating_mul(columns).saturating_mul(self.bounds[self.bounds.len() - 1])
    }

    pub fn for_each_subproduct(
        &self,
        job: &mut Job,
        mut take: impl FnMut(&mut Job, Subproduct) -> Result<()>,
    ) -> Result<()> {
        let (gpu, factors) = (job.gpu, self.factors());
        let words = Radix::new(gpu.tuning().has_64_bits).total_words(factors.map(|factor| factor.digits));
        // The result of a subproduct, at 8 bytes for each cell, must also fit a portion.
        let most_cells = (gpu.tuning().scratch_bytes / (4 * words)).min(gpu.tuning().portion_bytes / 8);
        let side = 1 << most_cells.isqrt().max(1).ilog2();
        for rows in runs_of(0..factors[0].slices.len(), side) {
            let first_column = if self.columns.is_none() { rows.start } else { 0 };
            for columns in runs_of(first_column..factors[1].slices.len(), side) {
                let cells = rows.len() * columns.len();
                for parts in runs_of(0..self.bounds.len() - 1, most_cells.div_ceil(cells)) {
                    let buffer = gpu.scratch_zeroed(4 * words * cells * parts.len())?;
                    let totals = ProductTotals { buffer, rows: rows.len(), columns: columns.len(), words };
                    let subproduct = Subproduct { parts, rows: rows.clone(), columns: columns.clone(), totals };
                    self.fill(job, &subproduct)?;
                    take(job, subproduct)?;
                }
            }
        }
        Ok(())
    }

    fn fill(&self, job: &mut Job, Subproduct { parts, rows, columns, totals }: &Subproduct) -> Result<()> {
        let (tuning, [left, right]) = (*job.gpu.tuning(), self.factors());
        let (radix, is_symmetric) = (Radix::new(tuning.has_64_bits), self.columns.is_none() && rows == columns);
        let threads =
            if columns.len() <= FEWEST_PRODUCT_THREADS { FEWEST_PRODUCT_THREADS } else { tuning.product_threads };
        let fitting = tuning.scratch_bytes / left.position_bytes(rows).max(right.position_bytes(columns));
        // Cancelling, and a desktop's watchdog, both need dispatches to be short.
        let brief = PRODUCTS_FOR_AN_ELEMENT * tuning.most_elements(WORK_OF_PRODUCTS) / (rows.len() * columns.len());
        let bounds = &self.bounds[parts.start..=parts.end];
        for positions in runs_of(bounds[0]..bounds[parts.len()], fitting.min(brief).max(1)) {
            let of_rows = left.split(job, rows, &positions)?;
            let of_columns = if is_symmetric { None } else { Some(right.split(job, columns, &positions)?) };
            let first = bounds.partition_point(|&bound| bound <= positions.start) - 1;
            let met = (first..parts.len()).take_while(|&part| bounds[part] < positions.end);
            let within = |bound: usize| bound.clamp(positions.start, positions.end) - positions.start;
            let legs = Vec::from_iter(met.flat_map(|matrix| {
                runs_of(within(bounds[matrix])..within(bounds[matrix + 1]), tuning.most_per_thread)
                    .map(move |positions| Leg { positions, matrix })
            }));
            for legs in legs.chunks(MAX_WORKGROUPS) {
                let (digits, how) = (
                    [&of_rows, of_columns.as_ref().unwrap_or(&of_rows)],
                    Multiplying { radix, legs, threads, is_symmetric },
                );
                job.dispatch(|launch| launch.multiply(digits, how, totals))?;
            }
            job.advance(rows.len() * columns.len() * positions.len())?;
        }
        Ok(())
    }
}
