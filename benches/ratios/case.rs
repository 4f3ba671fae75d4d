//! The shapes that are summed.

use ndarray::{ArrayView2, ArrayViewD, Axis, Slice};
use num_traits::Float;

#[derive(Clone, PartialEq)]
pub struct Case {
    pub shape: Vec<usize>,
    pub axes: Vec<usize>,
    /// Along the last axis.
    pub step: usize,
    /// Whether the view has its axes in the reverse of their order in memory.
    pub transposed: bool,
}

pub fn grid() -> Vec<Case> {
    let mut cases = vec![Case::new(&[1 << 24], &[0])];
    for step in [1, 2] {
        for shape in [[1024, 512], [1024, 1024], [8192, 512], [8192, 1024]] {
            cases.extend([0, 1].map(|axis| Case { step, ..Case::new(&shape, &[axis]) }));
        }
    }
    for shape in [[1 << 22, 4], [1 << 22, 3]] {
        cases.extend([0, 1].map(|axis| Case::new(&shape, &[axis])));
    }
    cases.extend([Case::new(&[2, 1 << 23], &[1]), Case::new(&[400, 326, 287], &[0, 1])]);
    cases.push(Case { transposed: true, ..Case::new(&[64; 4], &[0, 2]) });
    cases
}

impl Case {
    pub fn new(shape: &[usize], axes: &[usize]) -> Self {
        Self { shape: shape.to_vec(), axes: axes.to_vec(), step: 1, transposed: false }
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// With its first axis lengthened until this many elements are stored.
    pub fn scaled(&self, elements: usize) -> Self {
        let mut scaled = self.clone();
        scaled.shape[0] = elements / (self.step * self.len() / self.shape[0]);
        scaled
    }

    pub fn label(&self) -> String {
        let view = if self.transposed { ", transposed" } else { ["", ", stride 2"][self.step - 1] };
        format!("{:?} over {:?}{view}", self.shape, self.axes)
    }

    pub fn stored_shape(&self) -> Vec<usize> {
        let mut shape = self.shape.clone();
        shape[self.shape.len() - 1] *= self.step;
        if self.transposed {
            shape.reverse();
        }
        shape
    }

    /// As a matrix and an axis, if it is one.
    pub fn matrix(&self) -> Option<([usize; 2], usize)> {
        let last = *self.shape.last()?;
        let axis = usize::from(self.axes.contains(&(self.shape.len() - 1)));
        (!self.transposed).then_some(([self.len() / last, last], axis))
    }

    /// Its sums by `ndarray`, in row-major order. A matrix has its rank in its type, as a user's would.
    pub fn host_sums<T: Float>(&self, stored: &[T]) -> Vec<T> {
        let Some(([rows, columns], axis)) = self.matrix() else {
            let view = ArrayViewD::from_shape(self.stored_shape(), stored).expect("the shape fits").reversed_axes();
            let (&last, rest) = self.axes.split_last().expect("an axis is reduced");
            let sums = rest.iter().rev().fold(view.sum_axis(Axis(last)), |sums, &axis| sums.sum_axis(Axis(axis)));
            return sums.iter().copied().collect();
        };
        let matrix = ArrayView2::from_shape([rows, columns * self.step], stored).expect("the shape fits");
        matrix.slice_axis(Axis(1), Slice::new(0, None, self.step as isize)).sum_axis(Axis(axis)).to_vec()
    }
}
