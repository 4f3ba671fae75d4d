//! The loops that operations on numbers share. Each runs over every row, missing or not, so that it can be vectorized.
//! The right side may be a single value.

use crate::columnar::Chunk;
use crate::elementwise::Operator;
use crate::table::operation::Binary;
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use fearless_simd::{Level, dispatch};
use std::cmp::Ordering;

/// Returns the validity bitmap of the rows that are present on both sides.
pub fn both_valid(left: &Chunk, right: &Chunk) -> Option<NullBuffer> {
    match right.array.nulls() {
        Some(nulls) if nulls.len() == left.len() => NullBuffer::union(left.array.nulls(), Some(nulls)),
        Some(single) if single.null_count() > 0 => Some(NullBuffer::new_null(left.len())),
        _ => left.array.nulls().cloned(),
    }
}

#[inline(always)]
pub fn zip<A: Clone, R>(left: &[A], right: &[A], mut operation: impl FnMut(A, A) -> R) -> Vec<R> {
    match right {
        [single] => left.iter().map(|a| operation(a.clone(), single.clone())).collect(),
        _ => left.iter().zip(right).map(|(a, b)| operation(a.clone(), b.clone())).collect(),
    }
}

/// Like [`zip`], for an operation that has no result for some cells. The error is the first such row that is not
/// missing.
#[inline(always)]
pub fn try_zip<A: Clone, R: Default>(
    left: &[A],
    right: &[A],
    validity: Option<&NullBuffer>,
    operation: impl Fn(A, A) -> Option<R>,
) -> Result<Vec<R>, usize> {
    let mut any_failed = false;
    let results = zip(left, right, |a, b| {
        let result = operation(a, b);
        any_failed |= result.is_none();
        result.unwrap_or_default()
    });
    let fails = |&row: &usize| {
        validity.is_none_or(|validity| validity.is_valid(row))
            && operation(left[row].clone(), right[row % right.len()].clone()).is_none()
    };
    (0..if any_failed { left.len() } else { 0 }).find(fails).map_or(Ok(results), Err)
}

/// Compares each pair. A pair that has no order, such as one with NaN, passes only `!=`.
pub fn compare<A: PartialOrd>(left: &[A], comparison: Binary, right: &[A]) -> BooleanBuffer {
    if comparison == Operator::NotEqual.into() {
        return !&compare(left, Operator::Equal.into(), right);
    }
    let [below, at, above] =
        [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|order| comparison.holds_for(order));
    let holds = |a: &A, b: &A| u64::from((a < b) & below | (a == b) & at | (a > b) & above);
    let mut words = vec![0u64; left.len().div_ceil(64)];
    dispatch!(Level::new(), _ => {
        for (index, (word, left)) in words.iter_mut().zip(left.chunks(64)).enumerate() {
            *word = match right {
                [b] => left.iter().enumerate().fold(0, |word, (bit, a)| word | holds(a, b) << bit),
                _ => left
                    .iter()
                    .zip(&right[64 * index..])
                    .enumerate()
                    .fold(0, |word, (bit, (a, b))| word | holds(a, b) << bit),
            }
            .to_le();
        }
    });
    BooleanBuffer::new(Buffer::from_vec(words), 0, left.len())
}
