//! Strided layouts, which say where an array's elements lie in a flat storage, and the views that they allow.

use super::dims::{broadcast_shapes, element_count};
use crate::error::{Error, Result};
use std::ops::Range;

/// The indices `start`, `start + step`, ... along one axis, `len` in all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub len: usize,
    pub step: i64,
}

impl Span {
    pub fn run(start: usize, len: usize) -> Self {
        Self { start, len, step: 1 }
    }

    pub fn reversed(len: usize) -> Self {
        Self { start: len.saturating_sub(1), len, step: -1 }
    }
}

#[cfg(feature = "files")]
impl Span {
    /// Returns the span's indices that lie in `range`, counted from the start of the range, if there are any.
    pub fn within(self, range: Range<usize>) -> Option<Self> {
        let (start, stride) = (self.start as i64, self.step.abs().max(1));
        // These are the distances, in the span's direction, at which it would enter the range and leave it.
        let (enters, leaves) = match self.step < 0 {
            true => (start + 1 - range.end as i64, start + 1 - range.start as i64),
            false => (range.start as i64 - start, range.end as i64 - start),
        };
        let [first, end] =
            [enters, leaves].map(|distance| (distance.max(0) as usize).div_ceil(stride as usize).min(self.len));
        (first < end).then(|| Self {
            start: (start + first as i64 * self.step) as usize - range.start,
            len: end - first,
            ..self
        })
    }

    pub fn indices(self) -> impl Iterator<Item = usize> {
        (0..self.len as i64).map(move |i| (self.start as i64 + i * self.step) as usize)
    }
}

/// Where the elements of an array lie in a flat run. Offset and strides count elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub offset: i64,
    pub shape: Vec<usize>,
    pub strides: Vec<i64>,
}

impl Layout {
    /// Returns the row-major layout of a shape, without gaps.
    pub fn packed(shape: &[usize]) -> Self {
        let mut strides = vec![1; shape.len()];
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis] * shape[axis].max(1) as i64;
        }
        Self { offset: 0, shape: shape.to_vec(), strides }
    }

    #[cfg(any(feature = "files", test))]
    pub fn column_major(shape: &[usize]) -> Self {
        Self::packed(&shape.iter().rev().copied().collect::<Vec<_>>()).transposed()
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Returns the number of elements that a storage must have to hold this layout.
    pub fn extent(&self) -> usize {
        let reach = |(&len, &stride): (&usize, &i64)| (len as i64 - 1) * stride.max(0);
        if self.len() == 0 {
            0
        } else {
            (self.offset + self.shape.iter().zip(&self.strides).map(reach).sum::<i64>() + 1) as usize
        }
    }

    /// Returns whether the elements, in row-major order, are one unbroken run.
    pub fn is_packed(&self) -> bool {
        let packed = Self::packed(&self.shape).strides;
        (0..self.shape.len()).all(|axis| self.shape[axis] <= 1 || self.strides[axis] == packed[axis])
    }

    /// Returns the index in the storage of the element at a row-major index.
    pub fn locate(&self, mut index: usize) -> usize {
        let mut at = self.offset;
        for (&len, &stride) in self.shape.iter().zip(&self.strides).rev() {
            at += (index % len) as i64 * stride;
            index /= len;
        }
        at as usize
    }

    /// Returns the layout with `axes` moved to the end, in that order.
    pub fn with_axes_last(&self, axes: &[usize]) -> Self {
        let others = (0..self.shape.len()).filter(|axis| !axes.contains(axis));
        self.permuted(&Vec::from_iter(others.chain(axes.iter().copied())))
    }

    /// Returns the layout of the subarray at an index of the leading axes.
    pub fn at(&self, index: &[usize]) -> Self {
        index.iter().fold(self.clone(), |rest, &place| rest.indexed(0, place))
    }

    pub fn permuted(&self, axes: &[usize]) -> Self {
        Self {
            offset: self.offset,
            shape: axes.iter().map(|&axis| self.shape[axis]).collect(),
            strides: axes.iter().map(|&axis| self.strides[axis]).collect(),
        }
    }

    pub fn transposed(&self) -> Self {
        self.permuted(&(0..self.shape.len()).rev().collect::<Vec<_>>())
    }

    /// Returns the layout with one axis narrowed to a span. The caller must have checked that the span lies within the
    /// axis.
    pub fn sliced(&self, axis: usize, span: Span) -> Self {
        let mut layout = self.clone();
        layout.shape[axis] = span.len;
        if span.len > 0 {
            layout.offset += span.start as i64 * self.strides[axis];
        }
        if span.len > 1 {
            layout.strides[axis] *= span.step;
        }
        layout
    }

    /// Returns the layout at one index of an axis, without that axis.
    pub fn indexed(&self, axis: usize, index: usize) -> Self {
        let mut layout = self.clone();
        layout.shape.remove(axis);
        layout.offset += index as i64 * layout.strides.remove(axis);
        layout
    }

    pub fn with_axis(&self, axis: usize, len: usize, stride: i64) -> Self {
        let mut layout = self.clone();
        layout.shape.insert(axis, len);
        layout.strides.insert(axis, stride);
        layout
    }

    /// Replaces an axis with two, which hold `count` consecutive runs of `len` elements from `start` on.
    pub fn chunked(&self, axis: usize, start: usize, count: usize, len: usize) -> Self {
        self.sliced(axis, Span::run(start, len)).with_axis(axis, count, self.strides[axis] * len as i64)
    }

    pub fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        element_count(shape)?;
        if !broadcast_shapes(&self.shape, shape).is_ok_and(|common| common == shape) {
            return Err(Error::Shape(message!("shape {:?} does not broadcast to {shape:?}", self.shape)));
        }
        let mut strides = vec![0; shape.len() - self.shape.len()];
        strides.extend(self.shape.iter().zip(&self.strides).map(|(&len, &stride)| if len == 1 { 0 } else { stride }));
        Ok(Self { offset: self.offset, shape: shape.to_vec(), strides })
    }

    /// Returns a layout of the same elements in the same order under another shape, if strides can describe that.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        let mut layout = Self { offset: self.offset, ..Self::packed(shape) };
        if self.len() == 0 {
            return Some(layout);
        }
        let mut old = self.shape.iter().zip(&self.strides).rev().filter(|&(&len, _)| len > 1);
        // These describe the part of an evenly strided run that the new axes have not yet used.
        let (mut left, mut stride) = (1, 1);
        for axis in (0..shape.len()).rev() {
            while left % shape[axis] != 0 {
                let (&len, &next) = old.next()?;
                if left == 1 {
                    stride = next;
                } else if next != stride * left as i64 {
                    return None;
                }
                left *= len;
            }
            layout.strides[axis] = stride;
            left /= shape[axis];
            stride *= shape[axis] as i64;
        }
        Some(layout)
    }

    /// Returns layouts that cover a range of row-major indices. Each comes with its layout in a packed copy of that
    /// range.
    pub fn packed_parts(&self, range: &Range<usize>) -> impl Iterator<Item = (Self, Self)> {
        self.flat_range(range.start, range.end).into_iter().scan(0, |done, part| {
            let packed = Self { offset: *done, ..Self::packed(&part.shape) };
            *done += part.len() as i64;
            Some((part, packed))
        })
    }

    /// Returns layouts that cover the row-major indices `start..end`, in order.
    fn flat_range(&self, start: usize, end: usize) -> Vec<Self> {
        if start >= end {
            return Vec::new();
        }
        if end - start == self.len() {
            return vec![self.clone()];
        }
        let row = self.len() / self.shape[0];
        let (first_whole, last_whole) = (start.div_ceil(row), end / row);
        let partial = |index: usize| {
            self.indexed(0, index).flat_range(start.max(index * row) - index * row, (end - index * row).min(row))
        };
        let mut parts = if start.is_multiple_of(row) { Vec::new() } else { partial(start / row) };
        if first_whole < last_whole {
            parts.push(self.sliced(0, Span::run(first_whole, last_whole - first_whole)));
        }
        if first_whole <= last_whole && !end.is_multiple_of(row) {
            parts.extend(partial(last_whole));
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(layout: &Layout) -> Vec<usize> {
        (0..layout.len()).map(|index| layout.locate(index)).collect()
    }

    #[test]
    fn a_reshape_is_a_view_only_where_strides_allow() {
        let sliced = Layout::packed(&[4, 6, 10]).sliced(2, Span { start: 1, len: 4, step: 2 });
        for shape in [&[24, 4][..], &[2, 12, 2, 2], &[1, 8, 3, 1, 4]] {
            assert_eq!(places(&sliced.reshaped(shape).unwrap()), places(&sliced));
        }
        assert_eq!(sliced.reshaped(&[4, 24]), None);
        assert_eq!(Layout::packed(&[2, 3]).transposed().reshaped(&[6]), None);
    }

    #[test]
    fn a_flat_range_covers_its_elements_in_order() {
        let layout = Layout::packed(&[3, 2, 4]).permuted(&[2, 0, 1]);
        for start in 0..=24 {
            for end in start..=24 {
                let covered: Vec<usize> = layout.flat_range(start, end).iter().flat_map(places).collect();
                assert_eq!(covered, places(&layout)[start..end]);
            }
        }
    }
}
