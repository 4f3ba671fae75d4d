//! Reduces an array by groups of its rows, which are its positions along axis 0.
//!
//! Kernels take groups of single elements, so each column of each group becomes a group of its own. The array goes to
//! an accumulator a rectangle at a time, which bounds both the number of lanes and the list of group ids.

use crate::elementwise::{self, Operator};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::layout;
use crate::plan::tuning::SEGMENT_TABLE_ROWS;
use crate::reduction::{Accumulator, Groups, Options, Reduction, Statistic};
use crate::shape::{Layout, Span};

/// The most lanes that one accumulator has, unless the groups alone are more. A push visits every lane, so this leaves
/// it several elements for each.
const MOST_LANES: usize = SEGMENT_TABLE_ROWS / 16;

/// Computes a statistic for each group of rows. Axis 0 of each result runs over the groups. The options must name no
/// axes.
pub fn of_row_groups(
    gpu: &Gpu,
    statistic: Statistic,
    inputs: &[Array],
    groups: &Groups,
    options: Options,
) -> Result<Vec<Array>> {
    let (&rows, inner) = inputs[0].shape().split_first().expect("it has axis 0");
    if inner.is_empty() {
        return statistic.of(gpu, &Vec::from_iter(inputs), &options.groups(groups.clone()).unmarked());
    }
    let matrices = inputs.iter().map(|array| reshaped(gpu, array, &[rows, inner.iter().product()]));
    let results = Grouped { gpu, statistic, options, groups }.of(&matrices.collect::<Result<Vec<_>>>()?)?;
    let dims = Vec::from_iter([groups.count()].iter().chain(inner).map(|&len| len as i64));
    results.iter().map(|result| layout::reshape(gpu, result, &dims)).collect()
}

/// Returns an array in another shape. The result is a view if possible, and otherwise a copy that is made a portion at
/// a time and so takes no memory.
fn reshaped(gpu: &Gpu, array: &Array, shape: &[usize]) -> Result<Array> {
    match array.layout.reshaped(shape) {
        Some(layout) => Ok(array.viewed(layout)),
        None => Ok(gpu::packed_on_demand(gpu, array)?.viewed(Layout::packed(shape))),
    }
}

/// A reduction of the rows of matrices by groups.
struct Grouped<'a> {
    gpu: &'a Gpu,
    statistic: Statistic,
    options: Options,
    groups: &'a Groups,
}

impl Grouped<'_> {
    /// Returns the statistic's results. Each has a row for each group, and the columns of the matrices.
    fn of(&self, matrices: &[Array]) -> Result<Vec<Array>> {
        let Self { gpu, groups, .. } = *self;
        let (width, step) = (matrices[0].shape()[1], (MOST_LANES / groups.count().max(1)).max(1));
        let mut parts: Vec<Vec<Array>> = Vec::new();
        for first in (0..width.max(1)).step_by(step) {
            let columns = Span::run(first, step.min(width - first));
            let some: Vec<Array> =
                matrices.iter().map(|matrix| matrix.viewed(matrix.layout.sliced(1, columns))).collect();
            let results = self.of_some_columns(&some)?;
            parts.resize(results.len(), Vec::new());
            for (parts, result) in parts.iter_mut().zip(results) {
                parts.push(result.viewed(Layout::packed(&[groups.count(), columns.len]).transposed()));
            }
        }
        let join = |parts: Vec<Array>| Ok(layout::transpose(&gpu::joined(gpu, parts)?));
        parts.into_iter().map(join).collect()
    }

    /// Returns the statistic's results for matrices that are narrow enough for one accumulator. Each result has one
    /// axis, which runs over the columns of one group after another.
    fn of_some_columns(&self, matrices: &[Array]) -> Result<Vec<Array>> {
        let Self { gpu, statistic, ref options, groups } = *self;
        let (rows, width) = (matrices[0].shape()[0], matrices[0].shape()[1]);
        // No accumulator takes long decimals.
        let needs_all_rows = options.has_long_decimals() || statistic.needs_all_elements(options.decimals.is_some());
        let step = if needs_all_rows { rows } else { (SEGMENT_TABLE_ROWS / width.max(1)).max(1) };
        let elements = |rows: Span| {
            let flat =
                |matrix: &Array| reshaped(gpu, &matrix.viewed(matrix.layout.sliced(0, rows)), &[rows.len * width]);
            let lanes = groups.of_rows()[rows.start..][..rows.len]
                .iter()
                .flat_map(|&group| group * width as u32..(group + 1) * width as u32);
            let lanes = Groups::new(lanes.collect(), groups.count() * width)?;
            Ok::<_, Error>((matrices.iter().map(flat).collect::<Result<Vec<_>>>()?, lanes))
        };
        let results = if rows <= step {
            let (inputs, lanes) = elements(Span::run(0, rows))?;
            statistic.of(gpu, &Vec::from_iter(&inputs), &options.clone().groups(lanes).unmarked())?
        } else {
            let mut accumulator = Accumulator::of(&gpu.for_steps(), statistic, options)?;
            for first in (0..rows).step_by(step) {
                gpu.report_progress(first, rows)?;
                let (inputs, lanes) = elements(Span::run(first, step.min(rows - first)))?;
                accumulator.push_inputs_by_groups(&Vec::from_iter(&inputs), &lanes)?;
            }
            accumulator.finish_all()?
        };
        if width > 1 && matches!(statistic, Statistic::One(Reduction::ArgMin | Reduction::ArgMax)) {
            // The positions count elements, and the caller wants them to count rows.
            let width = Array::scalar(gpu, width as i64);
            return Ok(vec![elementwise::apply(gpu, &results[0], Operator::FloorDivide, &width)?]);
        }
        Ok(results)
    }
}
