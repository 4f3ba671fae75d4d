//! Sums the products of two columns by groups. It works as [`GroupFold`](super::GroupFold) does, with 256 bits for each
//! total.

use super::spill::{Spill, terms};
use super::strip::ElementSlice;
use crate::exact::Monomial;
use crate::shape::DType;
use num_traits::Float;

/// A product is shifted by less than this, which leaves the total room for carries.
const SHIFTS: u32 = 112;
/// The shift of a group's first product. Normal data strays further below its first value than above it.
const FIRST_SHIFT: i32 = 72;
/// The `step` of a group that has had nothing but zeros. Every product lies below it.
const NO_STEP: i32 = 1 << 20;

/// One factor of a product, with the value `mantissa × 2^exponent`.
#[derive(Clone, Copy, Default)]
pub struct Factor {
    mantissa: i64,
    exponent: i32,
}

/// Converts elements of `float64` or `int64` to factors. An element that is missing or not finite becomes zero.
pub fn factors(slice: ElementSlice, dtype: DType) -> Vec<Factor> {
    let factor = |(index, bytes): (usize, &[u8; 8])| match f64::from_le_bytes(*bytes) {
        _ if slice.is_missing(index) => Factor::default(),
        _ if dtype == DType::Int64 => Factor { mantissa: i64::from_le_bytes(*bytes), exponent: 0 },
        float if float.is_finite() => {
            let (mantissa, exponent, sign) = float.integer_decode();
            Factor { mantissa: mantissa as i64 * i64::from(sign), exponent: exponent.into() }
        }
        _ => Factor::default(),
    };
    slice.bytes.as_chunks().0.iter().enumerate().map(factor).collect()
}

/// One group's total, with the value `(high × 2^128 + low) × 2^step`.
#[derive(Clone, Copy)]
struct Lane {
    low: u128,
    high: i128,
    step: i32,
}

impl Lane {
    const EMPTY: Self = Self { low: 0, high: 0, step: NO_STEP };

    /// Returns the total with one more product, or `None` if the product lies outside the shifts or the total
    /// overflows.
    #[inline(always)]
    fn plus(self, product: i128, exponent: i32) -> Option<Self> {
        let shift = if product == 0 { 0 } else { (exponent - self.step) as u32 };
        if shift >= SHIFTS {
            return None;
        }
        let (low, carry) = self.low.overflowing_add((product as u128) << shift);
        let high = self.high.checked_add((product >> 1 >> (127 - shift)) + i128::from(carry))?;
        Some(Self { low, high, ..self })
    }

    fn terms(self) -> impl Iterator<Item = (i64, i32)> {
        terms(false, self.low, self.step).chain(terms(self.high < 0, self.high.unsigned_abs(), self.step + 128))
    }
}

#[derive(Default)]
pub struct ProductFold {
    lanes: Vec<Lane>,
    /// Each group's total of the products of short ints, which need no shifts.
    of_short_ints: Vec<i128>,
    spill: Spill,
}

impl ProductFold {
    pub const GROUP_BYTES: usize = size_of::<Lane>() + size_of::<i128>();

    /// Makes room for at least this many groups.
    pub fn grow(&mut self, groups: usize) {
        self.lanes.resize(groups.max(self.lanes.len()), Lane::EMPTY);
        self.of_short_ints.resize(self.lanes.len(), 0);
    }

    /// Adds the product of each row to its group. Both columns must have [short ints](ElementSlice::has_short_ints). No
    /// table has enough rows to overflow their totals.
    pub fn add_short_ints(&mut self, left: ElementSlice, right: ElementSlice, groups: &[u32]) {
        let [left, right] =
            [left, right].map(|column| column.bytes.as_chunks().0.iter().map(|bytes| i64::from_le_bytes(*bytes)));
        left.zip(right)
            .zip(groups)
            .for_each(|((a, b), &group)| self.of_short_ints[group as usize] += i128::from(a * b));
    }

    pub fn add(&mut self, left: &[Factor], right: &[Factor], groups: &[u32]) {
        for ((a, b), &group) in left.iter().zip(right).zip(groups) {
            let (product, exponent) = (i128::from(a.mantissa) * i128::from(b.mantissa), a.exponent + b.exponent);
            let lane = &mut self.lanes[group as usize];
            match lane.plus(product, exponent) {
                Some(sum) => *lane = sum,
                None => self.add_outlier(product, exponent, group as usize),
            }
        }
    }

    /// Adds a product that does not fit its group's total. A product below the group's step is spilled. Any other
    /// starts a new total, and the old total is spilled.
    #[cold]
    fn add_outlier(&mut self, product: i128, exponent: i32, group: usize) {
        let lane = &mut self.lanes[group];
        if lane.step != NO_STEP && exponent < lane.step {
            return self.spill.add(group, Monomial::AB, terms(product < 0, product.unsigned_abs(), exponent));
        }
        self.spill.add(group, Monomial::AB, lane.terms());
        *lane = Lane { step: exponent - FIRST_SHIFT, ..Lane::EMPTY }.plus(product, exponent).expect("it has room");
    }

    /// Adds the totals of `other`. `group_of` maps each group of `other` to a group of `self`.
    pub fn merge(&mut self, other: Self, group_of: &[u32]) {
        for (theirs, &group) in other.lanes.into_iter().zip(group_of) {
            match &mut self.lanes[group as usize] {
                lane if lane.step == NO_STEP => *lane = theirs,
                _ => self.spill.add(group as usize, Monomial::AB, theirs.terms()),
            }
        }
        other
            .of_short_ints
            .into_iter()
            .zip(group_of)
            .for_each(|(theirs, &group)| self.of_short_ints[group as usize] += theirs);
        self.spill.merge(other.spill, group_of);
    }

    /// Returns the terms of a group's total, each a multiple and its exponent.
    pub fn terms(&self, group: usize) -> impl Iterator<Item = (i64, i32)> {
        let whole = self.of_short_ints[group];
        self.lanes[group]
            .terms()
            .chain(terms(whole < 0, whole.unsigned_abs(), 0))
            .chain(self.spill.of(group..group + 1).map(|(.., term)| term))
    }
}
