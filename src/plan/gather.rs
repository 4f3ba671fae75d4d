//! Plans how a box of a source is read a run at a time, so that what lies between its rows costs nothing.

use super::region::{Cut, Region};
use super::tuning::{GAP_BYTES, MOST_SPARSE_PORTIONS, VECTOR_BYTES};
use crate::shape::{DType, Runs};

/// The bounds on how a source is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gather {
    /// The most elements in a portion.
    pub len: usize,
    /// A gap of up to this many elements is read through, which is cheaper than a second read.
    pub gap: usize,
}

impl Gather {
    pub fn new(len: usize, dtype: DType) -> Self {
        Self { len, gap: (GAP_BYTES / dtype.bytes()).min(len / MOST_SPARSE_PORTIONS) }
    }
}

impl Region {
    /// Returns the axes along which an index moves, the fastest first.
    pub(super) fn moving_axes(&self, index: usize) -> Vec<usize> {
        let moves = |&axis: &usize| self.dims[axis].len > 1 && self.dims[axis].strides[index] != 0;
        let mut axes: Vec<usize> = (0..self.dims.len()).filter(moves).collect();
        axes.sort_by_key(|&axis| self.dims[axis].strides[index].abs());
        axes
    }

    /// Returns the runs that hold all that an index reaches, and the same region with that index counting in the
    /// portion of those runs.
    pub fn gathered(&self, index: usize, gap: usize) -> (Runs, Self) {
        let (lowest, _) = self.bounds(index);
        let (mut runs, mut packed) = (Runs::one(lowest..lowest + 1), self.clone());
        packed.offsets[index] = 0;
        for axis in self.moving_axes(index) {
            let (len, stride) = (self.dims[axis].len, self.dims[axis].strides[index]);
            let mut step = stride.unsigned_abs() as usize;
            if runs.count() == 1 && step <= runs.len + gap {
                runs.len += (len - 1) * step;
                runs.pitch = runs.len;
            } else {
                // Each run then starts a vector, even of bytes.
                runs.pitch = runs.len.next_multiple_of(VECTOR_BYTES);
                step = runs.pitch * runs.count();
                runs.starts = runs.starts.with_axis(0, len, stride.abs());
            }
            packed.dims[axis].strides[index] = step as i64 * stride.signum();
            if stride < 0 {
                packed.offsets[index] += ((len - 1) * step) as i64;
            }
        }
        (runs, packed)
    }
}

/// Cuts a region in which two indices run across each other, as those of a matrix and its transpose do, into boxes that
/// have long runs of both. Cutting the slowest axis of one would leave the other only scraps of each of its rows.
pub fn crossed_cut(region: &Region, sides: [(usize, Gather); 2]) -> Option<Cut> {
    let [first, second] = sides.map(|(index, _)| region.moving_axes(index));
    let runs = |region: &Region| sides.map(|(index, gather)| (region.gathered(index, gather.gap).0, gather));
    // A broadcast is read many times over in any case.
    let is_crossed =
        first.len() == second.len() && first.iter().all(|axis| second.contains(axis)) && first.last() != second.last();
    if !is_crossed || runs(region).iter().all(|(runs, gather)| runs.packed_len() <= gather.len) {
        return None;
    }
    let halve = |axis: usize| Cut { axis, at: region.dims[axis].len.next_power_of_two() / 2 };
    let cost_of_an_element = |cut: &Cut| {
        let half = region.narrowed(cut.axis, 0, cut.at);
        // A run costs as much as the widest gap that is worth reading through.
        let cost_of_a_run = sides[0].1.gap.max(sides[1].1.gap);
        let cost: usize = runs(&half).iter().map(|(runs, _)| runs.count() * (runs.len + cost_of_a_run)).sum();
        cost as f64 / half.elements() as f64
    };
    first.into_iter().rev().map(halve).min_by(|a, b| cost_of_an_element(a).total_cmp(&cost_of_an_element(b)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shape::Layout;

    #[test]
    fn a_matrix_and_its_transpose_are_read_about_once_and_in_long_runs() {
        let gather = Gather::new(1 << 20, DType::Float32);
        for shape in [[40_000, 40_000], [1000, 3_000_000], [3, 500_000_000]] {
            let region = Region::new(
                &[&Layout::packed(&shape), &Layout::column_major(&shape)],
                &Layout::packed(&[]),
                &[0, 1],
                false,
            );
            let (elements, mut read, mut reads) = (region.elements(), 0, 0);
            for part in region.split(|part| crossed_cut(part, [(0, gather), (1, gather)])) {
                for runs in [0, 1].map(|index| part.gathered(index, gather.gap).0) {
                    (read, reads) = (read + runs.count() * runs.len, reads + runs.count());
                }
            }
            assert!(read <= 3 * elements && read / reads >= 512, "{shape:?}: {read} elements in {reads} reads");
        }
    }
}
