//! Adds the products of lanes of digits to their totals.
//!
//! A thread takes one column and a few rows. All the threads of a workgroup take the same rows, so loading those costs
//! little. Products of digits whose places have the same sum share one int.

use super::split::{Digits, element_at};
use crate::error::Result;
use crate::kernels::launch::{Buffer, Launch, bind, grid};
use crate::kernels::memory::{self, Input, Piece};
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::state::carry::add_and_carry;
use crate::kernels::status;
use crate::plan::Radix;
use crate::shape::DType;
use cubecl::prelude::*;
use std::ops::Range;

/// Matrices of long ints, one after another, each in row-major order.
pub struct ProductTotals {
    pub buffer: Buffer,
    pub rows: usize,
    pub columns: usize,
    /// The number of words in one total.
    pub words: usize,
}

/// A range of positions in the lanes of digits, and the matrix that their products are added to.
pub struct Leg {
    pub positions: Range<usize>,
    pub matrix: usize,
}

pub struct Multiplying<'a> {
    pub radix: Radix,
    pub legs: &'a [Leg],
    /// The number of threads in a workgroup.
    pub threads: usize,
    /// Whether the cells below the diagonal may be left out.
    pub is_symmetric: bool,
}

/// What the kernel knows when it is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Key {
    radix: Radix,
    /// The number of digits in a row's element, and in a column's.
    counts: [usize; 2],
    total_words: usize,
}

impl Key {
    fn places(self) -> usize {
        self.counts[0] + self.counts[1] - 1
    }

    fn rows(self) -> usize {
        self.radix.thread_rows(self.counts)
    }
}

#[derive(CubeLaunch, CubeType)]
struct Extents {
    /// The start, the end and the matrix of each [`Leg`].
    legs: Box<[u32]>,
    rows: u32,
    columns: u32,
    positions: u32,
    is_symmetric: u32,
}

/// Returns `sum × 2^shift` in the words of a total.
#[cube]
fn placed<Sum: Int>(sum: Sum, #[comptime] shift: usize, #[comptime] key: Key) -> Wide {
    let low = u32::cast_from(sum);
    let high =
        if comptime!(key.radix.is_wide) { u32::cast_from(sum >> Sum::from_int(32)) } else { wide::sign_fill(low) };
    wide::signed_at(&wide::pair(low, high), shift, key.total_words)
}

#[cube]
fn zeros<Sum: Int>(#[comptime] len: usize) -> Sequence<Sum> {
    let mut sums = Sequence::<Sum>::new();
    #[unroll]
    for _ in 0..len {
        sums.push(Sum::from_int(0));
    }
    sums
}

/// Adds the products at a few positions to each row's total.
#[cube]
fn add_positions<Sum: Int>(
    totals: &mut Wide,
    digits: &Sequence<Input>,
    extents: &Extents,
    column: u32,
    start: u32,
    end: u32,
    #[comptime] key: Key,
) {
    let rows = comptime!(key.rows());
    let places = comptime!(key.places());
    let row_words = comptime!(Digits::words(key.counts[0]));
    let column_words = comptime!(Digits::words(key.counts[1]));
    let mut sums = zeros::<Sum>(comptime!(rows * places));
    for position in start..end {
        let vector =
            element_at(CUBE_POS_Y * comptime!(rows as u32), position, extents.positions) / comptime!(rows as u32);
        let of_rows = memory::read(digits.index(0usize), vector, comptime!(rows * row_words), comptime!(DType::Int32));
        let own = element_at(column, position, extents.positions);
        let of_column = memory::read(digits.index(1usize), own, column_words, comptime!(DType::Int32));
        #[unroll]
        for row in 0..rows {
            #[unroll]
            for a in 0..comptime!(key.counts[0]) {
                let left = Sum::cast_from(i32::reinterpret(of_rows[comptime!(row * row_words + a)]));
                #[unroll]
                for b in 0..comptime!(key.counts[1]) {
                    sums[comptime!(row * places + a + b)] += left * Sum::cast_from(i32::reinterpret(of_column[b]));
                }
            }
        }
    }
    #[unroll]
    for row in 0..rows {
        let at = comptime!(row * key.total_words);
        #[unroll]
        for place in 0..places {
            let term = placed::<Sum>(sums[comptime!(row * places + place)], comptime!(place * key.radix.bits), key);
            let next = wide::add(&wide::slice(&*totals, at, key.total_words), &term);
            wide::assign_at(totals, at, &next);
        }
    }
}

#[cube(launch_unchecked)]
fn multiply<Sum: Int>(
    digits: &Sequence<Input>,
    extents: &Extents,
    stored: &mut [Atomic<u32>],
    status: &mut [Atomic<u32>],
    #[comptime] key: Key,
) {
    let rows = comptime!(key.rows());
    let words = comptime!(key.total_words);
    let at_a_time = comptime!(key.radix.terms(key.counts) as u32);
    let first_row = CUBE_POS_Y * comptime!(rows as u32);
    let column = CUBE_POS_X * CUBE_DIM_X + UNIT_POS;
    if select(extents.is_symmetric != 0, first_row < (CUBE_POS_X + 1) * CUBE_DIM_X, true) {
        let leg = wide::load(&extents.legs, 3 * CUBE_POS_Z as usize, 3usize);
        let mut totals = wide::zero(comptime!(rows * words));
        let mut start = leg[0];
        while start < leg[1] {
            let end = min(start + at_a_time, leg[1]);
            add_positions::<Sum>(&mut totals, digits, extents, min(column, extents.columns - 1), start, end, key);
            start = end;
        }
        #[unroll]
        for own in 0..rows {
            let row = first_row + comptime!(own as u32);
            if select(row < extents.rows, column < extents.columns, false) {
                let at = ((leg[2] * extents.rows + row) * extents.columns + column) as usize * words;
                let mut carry = 0u32;
                #[unroll]
                for word in 0..words {
                    let addend = totals[comptime!(own * words + word)] + carry;
                    carry = wide::bit(addend < carry) | add_and_carry(&*stored, at + word, addend);
                }
            }
        }
    }
    status::report_end(&*status);
}

impl Launch<'_> {
    pub fn multiply(
        &self,
        [rows, columns]: [&Digits; 2],
        multiplying: Multiplying,
        totals: &ProductTotals,
    ) -> Result<()> {
        let Multiplying { radix, legs, threads, is_symmetric } = multiplying;
        let key = Key { radix, counts: [rows.count, columns.count], total_words: totals.words };
        let listed = legs.iter().flat_map(|Leg { positions, matrix }| [positions.start, positions.end, *matrix]);
        let extents = ExtentsLaunch::new(
            self.table(listed.map(|word| word as u32).collect())?,
            totals.rows as u32,
            totals.columns as u32,
            rows.positions as u32,
            is_symmetric.into(),
        );
        let inputs = self.inputs(&[rows, columns].map(|side| Piece { buffer: side.buffer.clone(), start: 0, mask: 0 }));
        let workgroups = grid(totals.columns.div_ceil(threads), totals.rows.div_ceil(key.rows()), legs.len());
        let launch = if radix.is_wide { multiply::launch_unchecked::<i64> } else { multiply::launch_unchecked::<i32> };
        let (size, stored, status) = (CubeDim::new_1d(threads as u32), bind(&totals.buffer), bind(self.status));
        // SAFETY: the digits have room for whole panels at every position, and each leg has its matrix.
        unsafe { launch(self.client, workgroups, size, inputs, extents, stored, status, key) }
        Ok(())
    }
}
