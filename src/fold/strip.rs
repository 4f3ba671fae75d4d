//! A strip is what the inner loops take at a time: a vector's width of columns, and as many rows as the L1 cache holds.

use super::partial::{Partial, Partials};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i64x8, mask64x8, u16x8, u32x8, u64x8};
use std::ops::Range;

/// The number of elements in a vector. One byte holds a flag for each of them.
pub const WIDTH: usize = 8;
/// The most rows of a strip whose widened words are stored. The three strips of 64-bit words that a variance needs then
/// take 24 KiB.
pub const ROWS: usize = 128;
/// The most rows of a strip that is added as it is read.
pub const TALL_ROWS: usize = 4 * ROWS;

/// Some elements as they were read, with the flags of those that are missing.
#[derive(Clone, Copy)]
pub struct ElementSlice<'a> {
    /// The bytes of the elements, little-endian and at any alignment.
    pub bytes: &'a [u8],
    /// A bit for each element, which is set if it is missing. The slice may be empty if no element is missing.
    pub missing: &'a [u8],
}

impl ElementSlice<'_> {
    #[inline(always)]
    pub fn is_missing(self, index: usize) -> bool {
        self.missing.get(index / 8).is_some_and(|flags| flags >> (index % 8) & 1 == 1)
    }

    /// Whether no element is missing, and all are *short ints*: `int64` values so small that the product of any two
    /// fits an `int64` too.
    pub fn has_short_ints(self) -> bool {
        let ints = self.bytes.as_chunks().0.iter().map(|bytes| i64::from_le_bytes(*bytes));
        self.missing.is_empty()
            && dispatch!(Level::new(), _ => ints.fold(0, |any, int| any | int.unsigned_abs())) <= i32::MAX as u64
    }
}

/// The lanes that a strip's columns belong to.
#[derive(Clone, Copy)]
pub enum Lanes {
    /// All the columns belong to this lane.
    One(usize),
    /// Each column belongs to the lane at its index. Several columns may share a lane.
    Each([usize; WIDTH]),
}

/// The place of a strip among the cells of an [`ElementSlice`], and the lanes of its columns.
#[derive(Clone, Copy)]
pub struct Strip {
    /// The index of the strip's first cell.
    pub first: usize,
    /// The distance from each row to the next, in cells.
    pub step: usize,
    pub rows: usize,
    /// The number of cells in each row but the last.
    pub width: usize,
    /// The number of cells in the last row, which may be less than `width`.
    pub last_width: usize,
    pub lanes: Lanes,
}

/// A strip's elements, each widened to a 64-bit word.
#[repr(align(64))]
pub struct Words(pub [Row; ROWS]);

pub type Row = [u64; WIDTH];

impl Default for Words {
    fn default() -> Self {
        Self([[0; WIDTH]; ROWS])
    }
}

/// A flag for each cell of a strip, a byte to a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Flags(pub [u8; ROWS]);

impl Flags {
    pub const NONE: Self = Self([0; ROWS]);

    pub fn without(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(flags, others)| *flags &= !others);
        self
    }

    /// Counts the flags that are set in some columns.
    #[inline(always)]
    pub fn count(&self, columns: &Range<usize>) -> u32 {
        let in_each_row = u64::from_ne_bytes([first_bits(columns.end) & !first_bits(columns.start); 8]);
        self.0.as_chunks().0.iter().map(|&rows| (u64::from_ne_bytes(rows) & in_each_row).count_ones()).sum()
    }

    #[inline(always)]
    pub fn mask<S: Simd>(&self, simd: S, row: usize) -> mask64x8<S> {
        mask64x8::from_bitmask(simd, self.0[row].into())
    }
}

fn first_bits(count: usize) -> u8 {
    ((1u32 << count) - 1) as u8
}

impl Strip {
    /// Returns the strip that consists of some of this strip's rows.
    pub fn part(&self, rows: Range<usize>) -> Self {
        let last_width = if rows.end == self.rows { self.last_width } else { self.width };
        Self { first: self.first + rows.start * self.step, rows: rows.len(), last_width, ..*self }
    }

    /// Cuts the strip into strips of at most [`ROWS`] rows, which fit [`Words`] and [`Flags`].
    pub fn short_parts(&self) -> impl Iterator<Item = Self> {
        (0..self.rows).step_by(ROWS).map(|top| self.part(top..self.rows.min(top + ROWS)))
    }

    /// Returns flags that are set for every cell of the strip.
    pub fn cells(&self) -> Flags {
        let mut flags = Flags::NONE;
        flags.0[..self.rows].fill(first_bits(self.width));
        flags.0[self.rows - 1] = first_bits(self.last_width);
        flags
    }

    /// Returns the flags of the strip's missing cells, or `None` if it has none.
    pub fn missing(&self, slice: ElementSlice) -> Option<Flags> {
        if slice.missing.is_empty() {
            return None;
        }
        let mut flags = self.cells();
        for (row, flags) in flags.0[..self.rows].iter_mut().enumerate() {
            let bit = self.first + row * self.step;
            let pair = [slice.missing[bit / 8], slice.missing.get(bit / 8 + 1).copied().unwrap_or(0)];
            *flags &= (u16::from_le_bytes(pair) >> (bit % 8)) as u8;
        }
        (flags != Flags::NONE).then_some(flags)
    }

    /// Calls `take` with each lane and the columns that belong to it.
    #[inline(always)]
    pub fn for_each_lane(&self, mut take: impl FnMut(usize, Range<usize>)) {
        match self.lanes {
            Lanes::One(lane) => take(lane, 0..self.width),
            Lanes::Each(lanes) => (0..self.width).for_each(|column| take(lanes[column], column..column + 1)),
        }
    }

    /// Calls `take` with each lane and the total of its columns.
    #[inline(always)]
    pub fn for_each_total<S: Simd>(&self, by_column: i64x8<S>, mut take: impl FnMut(usize, i64)) {
        match self.lanes {
            Lanes::One(lane) => take(lane, by_column.reduce_sum()),
            Lanes::Each(lanes) => lanes[..self.width].iter().zip(by_column.to_array()).for_each(|(&l, t)| take(l, t)),
        }
    }

    /// Reports the extremes of each lane that has any, from the result of [`key_bounds`]. `word` turns a key back into
    /// the bits of its element.
    pub fn report_bounds(
        &self,
        [least, greatest]: [[i64; WIDTH]; 2],
        word: impl Fn(i64) -> u64,
        partials: &mut Partials,
    ) {
        self.for_each_lane(|lane, columns| {
            let least = least[columns.clone()].iter().fold(i64::MAX, |a, &b| a.min(b));
            let greatest = greatest[columns].iter().fold(i64::MIN, |a, &b| a.max(b));
            if least <= greatest {
                partials.0.push((lane, Partial::Extremes([least, greatest].map(&word))));
            }
        });
    }

    /// Widens the strip's cells into `rows`. A last row that is shorter than a vector is padded with zeros, and any
    /// other short row with the cells that follow it.
    #[inline(always)]
    pub fn read<T: bytemuck::Pod, R>(
        &self,
        slice: ElementSlice,
        rows: &mut [R],
        mut widen: impl FnMut([T; WIDTH]) -> R,
    ) {
        let (size, row_bytes) = (size_of::<T>(), size_of::<[T; WIDTH]>());
        let mut rest = &slice.bytes[self.first * size..];
        let (last, others) = rows[..self.rows].split_last_mut().expect("a strip has rows");
        if self.step == WIDTH {
            for (row, bytes) in others.iter_mut().zip(rest.chunks_exact(row_bytes)) {
                *row = widen(bytemuck::pod_read_unaligned(bytes));
            }
            rest = &rest[others.len() * row_bytes..];
        } else {
            for row in others {
                *row = widen(rest.get(..row_bytes).map_or_else(|| padded(rest), bytemuck::pod_read_unaligned));
                rest = &rest[self.step * size..];
            }
        }
        *last = widen(match self.last_width {
            WIDTH => bytemuck::pod_read_unaligned(&rest[..row_bytes]),
            fewer => padded(&rest[..fewer * size]),
        });
    }
}

#[cold]
fn padded<T: bytemuck::Pod>(bytes: &[u8]) -> [T; WIDTH] {
    let mut elements = [T::zeroed(); WIDTH];
    bytemuck::cast_slice_mut(&mut elements)[..bytes.len()].copy_from_slice(bytes);
    elements
}

/// Widens eight ints of 16 bits to 32 bits each.
#[inline(always)]
pub fn in_words<S: Simd>(halves: u16x8<S>) -> u32x8<S> {
    let (low, high) = halves.widen();
    low.combine(high)
}

/// Zeros every word whose flag is not set.
#[inline(always)]
pub fn keep_only<S: Simd>(simd: S, rows: &mut [Row], kept: &Flags) {
    for (index, row) in rows.iter_mut().enumerate() {
        let words = u64x8::load_array_ref(simd, row);
        kept.mask(simd, index).select(words, u64x8::splat(simd, 0)).store_array(row);
    }
}

/// Returns the least and the greatest key in each column, among the words whose flags are set.
#[inline(always)]
pub fn key_bounds<S: Simd>(
    simd: S,
    rows: &[Row],
    used: &Flags,
    key: impl Fn(i64x8<S>) -> i64x8<S>,
) -> [[i64; WIDTH]; 2] {
    let (mut least, mut greatest) = (i64x8::splat(simd, i64::MAX), i64x8::splat(simd, i64::MIN));
    for (index, row) in rows.iter().enumerate() {
        let (keys, used) = (key(u64x8::load_array_ref(simd, row).cast_signed()), used.mask(simd, index));
        least = used.select(least.min(keys), least);
        greatest = used.select(greatest.max(keys), greatest);
    }
    [least.to_array(), greatest.to_array()]
}
