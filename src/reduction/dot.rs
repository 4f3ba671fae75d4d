use super::options::Options;
use super::statistic::Statistic;
use super::task::{Request, Task};
use super::whole;
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::layout;
use crate::shape::{broadcast_shapes, element_count};

/// Both arrays in their common type. No int is rounded on the way.
fn in_common_type(gpu: &Gpu, a: &Array, b: &Array) -> Result<[Array; 2]> {
    let dtype = a.dtype().common(b.dtype());
    let convert = |array: &Array| {
        if array.dtype() == dtype { Ok(array.clone()) } else { gpu::widened_on_demand(gpu, array, dtype) }
    };
    Ok([convert(a)?, convert(b)?])
}

fn broadcast_together([a, b]: &[Array; 2]) -> Result<[Array; 2]> {
    let shape = broadcast_shapes(a.shape(), b.shape())?;
    Ok([layout::broadcast(a, &shape)?, layout::broadcast(b, &shape)?])
}

/// The two sides of a dot product, of one type and shape.
pub fn factors(gpu: &Gpu, a: &Array, b: &Array) -> Result<[Array; 2]> {
    broadcast_together(&in_common_type(gpu, a, b)?)
}

/// The exact sum of the products of two arrays, broadcast together, rounded once. Nothing is conjugated.
pub fn dot(gpu: &Gpu, a: &Array, b: &Array, options: &Options) -> Result<Array> {
    Ok(Statistic::Dot.of(gpu, &factors(gpu, a, b)?.each_ref(), options)?.remove(0))
}

/// The shape of a [`matmul`].
pub fn matmul_shape(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let unfit = || Error::Shape(format!("cannot multiply matrices of shapes {a:?} and {b:?}"));
    let ((a_batches, a_matrix), (b_batches, b_matrix)) =
        (a.split_at(a.len().saturating_sub(2)), b.split_at(b.len().saturating_sub(2)));
    let ((inner, rows), (other_inner, columns)) =
        a_matrix.split_last().zip(b_matrix.split_first()).ok_or_else(unfit)?;
    let batches = broadcast_shapes(a_batches, b_batches).ok().filter(|_| inner == other_inner).ok_or_else(unfit)?;
    let shape = [&batches, rows, columns].concat();
    // The products are a view, which has the limits of any other.
    element_count(&[&shape[..], &[*inner]].concat())?;
    Ok(shape)
}

/// The matrix product, batched over leading axes, each element an exact [`dot`]. As in NumPy, a vector on the left is
/// a row and one on the right a column.
pub fn matmul(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    matmul_shape(a.shape(), b.shape())?;
    let (left, right) = (a.shape().len(), b.shape().len());
    let mut order: Vec<usize> = (0..right).collect();
    order.swap(right - 1, right.saturating_sub(2));
    let [mut rows, mut columns] = in_common_type(gpu, a, &b.viewed(b.layout.permuted(&order)))?;
    if left > 1 && right > 1 {
        // Every row and column is read many times, so it pays to lay each out as one run.
        for matrix in [&mut rows, &mut columns] {
            if !matrix.layout.strides.contains(&0)
                && (matrix.layout.strides.last() != Some(&1) || a.dtype() != b.dtype())
            {
                *matrix = layout::contiguous(gpu, matrix)?;
            }
        }
        rows = rows.viewed(rows.layout.with_axis(left - 1, 1, 0));
        columns = columns.viewed(columns.layout.with_axis(right - 2, 1, 0));
    }
    let task = |request: &Request| Ok(Task { name: "matrix product", ..Statistic::Dot.task(request)? });
    let factors = broadcast_together(&[rows, columns])?;
    Ok(whole::reduce(gpu, &factors.each_ref(), &Options::new().axes([-1]), task)?.remove(0))
}
