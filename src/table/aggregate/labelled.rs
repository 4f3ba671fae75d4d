//! Groups the places along axis 0 of an array by labels that are given beside it.

use super::count_distinct::of_columns;
use super::operands::{Aggregate, Operands, form_for};
use super::reduction::{Admit, Results, of_array, with_own_offsets};
use super::results::{Grouping, Planned, counts_column, keys_of};
use super::scope::Scope;
use crate::columnar::check_key_names;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::reduction::{Options, rows_only};
use crate::remedy::Remedy;
use crate::row_groups::of_row_groups;
use crate::shape::element_count;
use crate::table::batch::Batch;
use crate::table::bind::Request;
use crate::table::dataset::Dataset;
use crate::table::quantity::Quantity;
use crate::table::scheduler::{Batches, run};

impl Grouping {
    /// Groups the rows of an array of some shape by all the columns of the labels.
    pub fn new(gpu: &Gpu, labels: &Dataset, shape: &[usize]) -> Result<Self> {
        let count = labels.shape(gpu)?[0];
        if shape.first() != Some(&count) {
            return Err(Error::Shape(
                Remedy::GroupTable.after(format!("there are {count} labels for an array of shape {shape:?}")),
            ));
        }
        let labels = &labels.to_table(gpu)?;
        check_key_names(&Vec::from_iter(labels.names().into_iter().map(String::from)))?;
        run(gpu, labels, &Request { keys: (0..labels.width()).collect(), ..Request::default() }, |plan| {
            let mut batches = Batches::new(plan)?;
            Ok(Self { groups: batches.rest()?.groups.expect("it has keys"), keys: keys_of(batches.ids()) })
        })
    }
}

/// Reduces the rows of an array by group. Returns the distinct rows of `labels`, and results with a row for each of
/// those.
pub fn reduce_by_labels(
    gpu: &Gpu,
    array: &Dataset,
    labels: &Dataset,
    aggregate: Aggregate,
    admit: Admit,
) -> Result<(Batch, Results)> {
    let Aggregate { statistic, other, scope } = aggregate;
    let numbers = scope.numbers_of(gpu, array, form_for(statistic))?;
    let other = other.map(|other| other.matrix(gpu)).transpose()?;
    let mut options = scope.options.clone();
    options.axes.get_or_insert(vec![0]);
    let Operands { arrays, options, unit, .. } = Operands::new(gpu, statistic, &numbers, other.as_ref(), &options)?;
    let (shape, Grouping { groups, keys }) = (arrays[0].shape(), Grouping::new(gpu, labels, arrays[0].shape())?);
    if options.axes_or(0, shape)? != [0] || options.chunks.is_some() {
        return Err(rows_only());
    }
    let result_shape = [&[groups.count()], &shape[1..]].concat();
    element_count(&result_shape).and_then(|_| admit(Planned::Array(result_shape)))?;
    let results = of_row_groups(gpu, statistic, &arrays, &groups, Options { axes: None, keep_dims: false, ..options })?;
    let scope = &scope.clone().options(Options { groups: Some(groups), ..scope.options.clone() });
    Ok((keys, with_own_offsets(gpu, array, Aggregate { scope, ..aggregate }, of_array(statistic, unit, results)?)?))
}

/// Returns the distinct rows of `labels`, and an array of rank 1 with the number of distinct `items` for each of them.
pub fn count_distinct_by_labels(
    gpu: &Gpu,
    items: &Dataset,
    labels: &Dataset,
    scope: &Scope,
) -> Result<(Batch, Quantity)> {
    items.check_has_rows().and(scope.check_names_nothing())?;
    let Grouping { groups, keys } = Grouping::new(gpu, labels, &items.shape(gpu)?)?;
    let mut columns = items.to_table(gpu)?.collect(gpu)?.columns;
    columns.push(counts_column(groups.of_rows().iter().map(|&group| group.into()).collect()));
    (columns[0].name, columns[1].name) = ("item".into(), "group".into());
    let table = Batch::new(groups.of_rows().len(), columns).into();
    Ok((keys, of_columns(gpu, &table, &["item"], &scope.clone().by(["group"]))?.quantity(gpu, 1)?))
}
