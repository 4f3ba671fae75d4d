//! Tracks the least and the greatest of some elements, which are compared by their keys.

use crate::shape::DType;

/// Extends a pair of extremes to include `key`.
#[inline(always)]
pub fn offer<T: Ord + Copy>(extremes: &mut [T; 2], key: T) {
    merge_extremes(extremes, [key; 2]);
}

/// Extends a pair of extremes to include another pair.
#[inline(always)]
pub fn merge_extremes<T: Ord + Copy>([least, greatest]: &mut [T; 2], [low, high]: [T; 2]) {
    (*least, *greatest) = (low.min(*least), high.max(*greatest));
}

/// Maps an element's bits to an int that orders as the elements do, with -0.0 below 0.0. The mapping is its own
/// inverse.
#[inline(always)]
pub fn key(bits: u64, dtype: DType) -> i64 {
    let signed = bits as i64;
    match dtype {
        DType::Float64 => signed ^ ((signed >> 63) & i64::MAX),
        DType::Uint64 => signed ^ i64::MIN,
        _ => signed,
    }
}
