//! Computes exact matrix products: from digits where that pays, and otherwise as dot products.
//!
//! `kernels/digits` explains the digits, and `plan/radix.rs` picks their size. A lane that is not finite, or spans more
//! than `SPLIT_BITS` bits, is redone as dot products. Small and complex products are dot products from the start.

use super::digits::{Factor, Product, Slice, Subproduct};
use super::dot::{broadcast_together, in_common_type};
use super::options::Options;
use super::sheets::{Sheets, sheet_type};
use super::statistic::Statistic;
use super::task::{Request, Task};
use super::whole;
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu, Job, OutputBuffer, Target};
use crate::kernels::bits::UsedBits;
use crate::kernels::digits::split::Term;
use crate::layout;
use crate::plan::Radix;
use crate::plan::tuning::{SPLIT_BITS, SPLIT_SIDE};
use crate::shape::{Layout, Rectangle, broadcast_shapes, element_count, unravel};

const NAME: &str = "matrix product";

/// Returns the shape of a [`matmul`], or fails if the two shapes do not fit together.
pub fn matmul_shape(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let unfit = || Error::Shape(message!("cannot multiply matrices of shapes {a:?} and {b:?}"));
    let ((a_batches, a_matrix), (b_batches, b_matrix)) =
        (a.split_at(a.len().saturating_sub(2)), b.split_at(b.len().saturating_sub(2)));
    let ((inner, rows), (other_inner, columns)) =
        a_matrix.split_last().zip(b_matrix.split_first()).ok_or_else(unfit)?;
    let batches = broadcast_shapes(a_batches, b_batches).ok().filter(|_| inner == other_inner).ok_or_else(unfit)?;
    let shape = [&batches, rows, columns].concat();
    // The products before they are added up form a view, which has the same limits as any other view.
    element_count(&[&shape[..], &[*inner]].concat())?;
    Ok(shape)
}

/// Returns the matrix product, batched over leading axes, in which each element is an exact [`dot`](super::dot()). As
/// in NumPy, a vector on the left is a row and one on the right a column.
pub fn matmul(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    let shape = matmul_shape(a.shape(), b.shape())?;
    let (left, right) = (a.shape().len(), b.shape().len());
    let mut order: Vec<usize> = (0..right).collect();
    order.swap(right - 1, right.saturating_sub(2));
    let sides = in_common_type(gpu, a, &b.viewed(b.layout.permuted(&order)))?;
    if left == 1 || right == 1 {
        return dot_products(gpu, sides);
    }
    let (m, n, length) = (shape[shape.len() - 2], shape[shape.len() - 1], a.shape()[left - 1]);
    let pays = m.min(n) >= SPLIT_SIDE && m * n * length >= gpu.tuning().split_products.max(1);
    if pays && !sides[0].dtype().is_complex() {
        return by_digits(gpu, &sides, &shape);
    }
    by_dot_products(gpu, sides, a.dtype() != b.dtype())
}

fn dot_products(gpu: &Gpu, sides: [Array; 2]) -> Result<Array> {
    let task = |request: &Request| Ok(Task { name: NAME, ..Statistic::Dot.task(request)? });
    Ok(whole::reduce(gpu, &broadcast_together(&sides)?.each_ref(), &Options::new().axes([-1]), task)?.remove(0))
}

/// Takes the dot product of each row of one side with each row of the other. `is_converted` says that a side is
/// converted each time it is read.
fn by_dot_products(gpu: &Gpu, mut sides: [Array; 2], is_converted: bool) -> Result<Array> {
    for (matrix, from_end) in sides.iter_mut().zip([1, 2]) {
        // Every row is read many times, so it pays to lay each out as one run.
        let strides = &matrix.layout.strides;
        if !strides.contains(&0) && (strides.last() != Some(&1) || is_converted) {
            *matrix = layout::contiguous(gpu, matrix)?;
        }
        *matrix = matrix.viewed(matrix.layout.with_axis(matrix.shape().len() - from_end, 1, 0));
    }
    dot_products(gpu, sides)
}

/// Multiplies each row of one side with each row of the other by their digits, one batch after another.
fn by_digits(gpu: &Gpu, sides: &[Array; 2], shape: &[usize]) -> Result<Array> {
    sides.iter().try_for_each(|side| side.check_device(gpu))?;
    let (batches, out) = (&shape[..shape.len() - 2], sides[0].dtype().total());
    let job = Job::new(gpu, 0)?;
    let output = OutputBuffer::new(gpu, out, element_count(shape)?, false)?;
    sides.iter().try_for_each(|side| side.cache(gpu))?;
    for batch in 0..batches.iter().product() {
        let own = |layout: &Layout| {
            let whole = layout.broadcast(&[batches, &layout.shape[layout.shape.len() - 2..]].concat())?;
            Ok::<_, Error>(whole.at(&unravel(batch, batches)))
        };
        let matrices = [sides[0].viewed(own(&sides[0].layout)?), sides[1].viewed(own(&sides[1].layout)?)];
        multiply(gpu, &matrices, &Target::new(&output, own(&Layout::packed(shape))?))?;
    }
    Ok(Array::written(gpu, output, shape, job.finish()?))
}

/// The rows of one side of a product.
struct Side<'a> {
    factor: Factor<'a>,
    /// The rows that are not finite, or that span too many exponents. Their digits mean nothing, so they are redone as
    /// dot products.
    outliers: Vec<usize>,
}

impl<'a> Side<'a> {
    fn new(gpu: &Gpu, matrix: &'a Array) -> Result<Self> {
        let used = Sheets::of_rows(&[matrix]).used_bits(gpu, true)?;
        let fits = |bits: &UsedBits| bits.is_finite() && bits.len <= SPLIT_BITS;
        let longest = used.iter().filter(|bits| fits(bits)).map(|bits| bits.len).max().unwrap_or(0);
        let slice =
            |(row, bits): (usize, &UsedBits)| Slice { matrix: 0, row, term: Term::Value, lowest_bit: bits.lowest };
        let factor = Factor {
            matrices: std::slice::from_ref(matrix),
            slices: used.iter().enumerate().map(slice).collect(),
            digits: Radix::new(gpu.tuning().has_64_bits).digits(longest),
            skips_nan: false,
        };
        Ok(Self { factor, outliers: (0..used.len()).filter(|&row| !fits(&used[row])).collect() })
    }
}

fn multiply(gpu: &Gpu, matrices: &[Array; 2], target: &Target) -> Result<()> {
    let sides = [Side::new(gpu, &matrices[0])?, Side::new(gpu, &matrices[1])?];
    let is_converted = matrices.iter().any(Array::is_computed);
    let copy = |job: &mut Job, from: &Array, from_layout: &Layout, to: &Layout| {
        target.output.convert(job, &from.reader(gpu)?, from_layout, to)
    };
    if sides.iter().any(|side| 2 * side.outliers.len() > side.factor.slices.len()) {
        let (whole, mut job) = (by_dot_products(gpu, matrices.clone(), is_converted)?, Job::new(gpu, 0)?);
        return copy(&mut job, &whole, &whole.layout, &target.layout).and_then(|()| job.finish()).map(drop);
    }
    round_digits(gpu, sides.each_ref().map(|side| &side.factor), target)?;
    for (axis, side) in sides.iter().enumerate().filter(|(_, side)| !side.outliers.is_empty()) {
        let mut some = matrices.clone();
        some[axis] = gpu::take(gpu, &some[axis], &side.outliers)?;
        let (redone, mut job) = (by_dot_products(gpu, some, is_converted)?, Job::new(gpu, 0)?);
        for (place, &index) in side.outliers.iter().enumerate() {
            copy(&mut job, &redone, &redone.layout.indexed(axis, place), &target.layout.indexed(axis, index))?;
        }
        job.finish()?;
    }
    Ok(())
}

fn round_digits(gpu: &Gpu, [left, right]: [&Factor; 2], target: &Target) -> Result<()> {
    let (matrix, out) = (&left.matrices[0], target.output.dtype);
    let product = Product { rows: left, columns: Some(right), bounds: &[0, matrix.shape()[1]] };
    let mut job = Job::new(gpu, product.work())?;
    product.for_each_subproduct(&mut job, |job, Subproduct { rows, columns, totals, .. }| {
        let slices = left.slices[rows.clone()].iter().chain(&right.slices[columns.clone()]);
        let scales =
            slices.map(|slice| slice.lowest_bit as i32 + sheet_type(matrix.dtype()).least_exponent()).collect();
        let rectangle = Rectangle { lanes: rows, positions: columns };
        target.write(job, &rectangle, 1, |job, output| {
            job.dispatch(|launch| launch.round_totals(&totals, scales, output, rectangle.pitch(), out))
        })
    })?;
    job.finish()?.unless_overflow(NAME, out).map(drop)
}
