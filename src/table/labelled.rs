//! Reduces an array by groups of its places along axis 0.
//!
//! Kernels take groups of single elements. So each column of each group is a group of its own, and the array goes to an
//! accumulator a rectangle at a time, which bounds both the lanes and the numbers that say where each element belongs.

use super::answer::{Answer, Outline, Planned, Reduced};
use super::contents::Contents;
use super::frame::Frame;
use super::groups::Grouping;
use super::inputs::{Input, Sharing};
use super::lone::scoped_column;
use super::question::{Direction, Question, Scope};
use crate::elementwise::{self, Operator};
use crate::error::{Error, Result};
use crate::gpu::{self, Array, Gpu};
use crate::layout;
use crate::plan::tuning::SEGMENT_TABLE_ROWS;
use crate::reduction::rows_only;
use crate::reduction::{Accumulator, Groups, Options, Reduction, Statistic};
use crate::remedy::Remedy;
use crate::shape::{Layout, Span, element_count};
use std::sync::Arc;

/// The lanes of one accumulator, unless there are more groups. A push visits them all, so it has several elements for each.
const MOST_LANES: usize = SEGMENT_TABLE_ROWS / 16;

/// The groups of the places along axis 0 of an array of some shape.
pub fn grouped_by_labels(gpu: &Gpu, labels: &Frame, shape: &[usize]) -> Result<Arc<Grouping>> {
    if shape.first() != Some(&labels.rows) {
        let count = labels.rows;
        return Err(Error::Shape(
            Remedy::GroupTable.after(format!("there are {count} labels for an array of shape {shape:?}")),
        ));
    }
    labels.grouped_by(gpu, &Vec::from_iter(labels.columns.iter().map(|column| column.name.clone())))
}

/// The distinct rows of `labels`, and results that have a row for each.
pub fn reduce_by_labels(
    gpu: &Gpu,
    array: &Contents,
    labels: &Frame,
    question: Question,
    admit: &dyn Fn(Planned) -> Result<()>,
) -> Result<(Frame, Vec<Option<Reduced>>)> {
    let (input, shape) = input_of(gpu, array, question)?;
    let grouping = grouped_by_labels(gpu, labels, &shape)?;
    if question.scope.options.axes_or(0, &shape)? != [0] || input.options.chunks.is_some() {
        return Err(rows_only());
    }
    let result_shape = [&[grouping.groups.count()], &shape[1..]].concat();
    element_count(&result_shape)?;
    admit(Planned::Array(result_shape.clone()))?;

    let options = Options { axes: None, keep_dims: false, ..input.options.clone() };
    let keys = Frame::new(grouping.groups.count(), grouping.keys.clone());
    if shape.len() == 1 {
        let answer = Answer::of(gpu, question.statistic, Input { options, ..input }, Some(&grouping.groups))?;
        return Ok((keys, Outline::Array.fill(question.statistic, vec![answer])?));
    }
    let matrix_shape = [shape[0], shape[1..].iter().product()];
    let matrices = input.arrays.iter().map(|array| reshaped(gpu, array, &matrix_shape)).collect::<Result<Vec<_>>>()?;
    let results = Grouped { gpu, statistic: question.statistic, options, groups: &grouping.groups }.of(&matrices)?;
    let dims: Vec<i64> = result_shape.iter().map(|&len| len as i64).collect();
    let results = results.iter().map(|result| layout::reshape(gpu, result, &dims)).collect::<Result<_>>()?;
    Ok((keys, Outline::Array.fill(question.statistic, vec![Answer { place: input.place, results }])?))
}

/// A view, or else a copy that is made a portion at a time and so takes no memory.
fn reshaped(gpu: &Gpu, array: &Array, shape: &[usize]) -> Result<Array> {
    match array.layout.reshaped(shape) {
        Some(layout) => Ok(array.viewed(layout)),
        None => Ok(gpu::packed_on_demand(gpu, array)?.viewed(Layout::packed(shape))),
    }
}

/// What is reduced, and its shape. A column goes as it would in its table, with its decimals exact and its text counted.
fn input_of(gpu: &Gpu, array: &Contents, question: Question) -> Result<(Input, Vec<usize>)> {
    if let (Contents::Column(_), None) = (array, question.other) {
        let scope = &Scope::new().options(question.scope.options.clone());
        let question = Question { scope, ..question };
        let table = scoped_column(gpu, array, question)?;
        return Ok((question.inputs(gpu, &table, Direction::Down, Sharing::OneByOne)?.remove(0), vec![table.rows]));
    }
    let (numbers, other) =
        (array.clone().load(gpu)?.matrix(gpu)?, question.other.map(|other| other.matrix(gpu)).transpose()?);
    let mut options = question.scope.options.clone();
    options.axes.get_or_insert(vec![0]);
    let input = Input::new(gpu, question.statistic, &numbers, other.as_ref(), &options)?;
    let shape = input.arrays[0].shape().to_vec();
    Ok((input, shape))
}

/// A reduction of the rows of matrices by groups.
struct Grouped<'a> {
    gpu: &'a Gpu,
    statistic: Statistic,
    options: Options,
    groups: &'a Groups,
}

impl Grouped<'_> {
    /// Each result, with a row for each group and the columns of the matrices.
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

    /// Each result in one axis, which runs over the columns of one group after another.
    fn of_some_columns(&self, matrices: &[Array]) -> Result<Vec<Array>> {
        let Self { gpu, statistic, ref options, groups } = *self;
        let (rows, width) = (matrices[0].shape()[0], matrices[0].shape()[1]);
        let step = (SEGMENT_TABLE_ROWS / width.max(1)).max(1);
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
            statistic.of(gpu, &Vec::from_iter(&inputs), &options.clone().groups(lanes))?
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
            // Positions have counted elements, and are to count rows.
            let width = Array::scalar(gpu, width as i64);
            return Ok(vec![elementwise::apply(gpu, &results[0], Operator::FloorDivide, &width)?]);
        }
        Ok(results)
    }
}
