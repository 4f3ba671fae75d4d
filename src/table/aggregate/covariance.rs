//! Takes the covariances and correlations of the columns of a matrix or a table.

use super::elements::with_slices;
use super::results::{Columns, Reduced, keys_of, repeated};
use super::route::prefers_host;
use super::scope::{Direction, Scope};
use crate::columnar::{self, Cell, Chunk, Column, GroupIds, NumberType};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::reduction::{self, Covariances, FoldedPairs, Nan, Options, Relation};
use crate::shape::DType;
use crate::table::batch::{Batch, Block};
use crate::table::bind::OutputForm;
use crate::table::dataset::Dataset;
use crate::table::evaluate::Evaluated;
use crate::table::program::Output;
use crate::table::quantity::{Quantity, described};
use crate::table::scheduler::{Batches, Folded, GroupState, Plan, changed, fold, run};
use std::borrow::Cow;
use std::sync::Arc;

/// The most columns that the host relates, which it does a pair at a time. Beyond this, the kernels' matrix product is
/// quicker even on a processor.
const MOST_FOLDED_COLUMNS: usize = 32;

impl GroupState for FoldedPairs {
    fn fresh(&self) -> Self {
        self.fresh()
    }

    fn group_bytes(&self) -> usize {
        self.group_bytes()
    }

    fn update(&mut self, Evaluated { rows, outputs, .. }: Evaluated, groups: &[u32], count: usize) -> Result<()> {
        let mut chunks = Vec::from_iter(self.dtypes().iter().map(|_| None));
        outputs.into_iter().for_each(|(place, chunk)| chunks[place] = Some(chunk));
        let or_missing = |(chunk, &dtype): (Option<Chunk>, &DType)| {
            (chunk.unwrap_or_else(|| columnar::numbers(&Chunk::missing(rows), dtype.into())), dtype)
        };
        let chunks = Vec::from_iter(chunks.into_iter().zip(self.dtypes()).map(or_missing));
        let groups = if groups.is_empty() { &vec![0; rows] } else { groups };
        self.grow(count);
        with_slices(&Vec::from_iter(chunks.iter().map(|(chunk, dtype)| (chunk, *dtype))), |columns| {
            self.add(columns, groups)
        });
        Ok(())
    }

    fn merge(&mut self, other: Self, group_of: &[u32], count: usize) {
        self.grow(count);
        self.merge(other, group_of);
    }
}

fn number_types(outputs: &[&Output]) -> Result<Vec<NumberType>> {
    outputs.iter().map(|output| output.column_type.number_type(&output.name)).collect()
}

fn common_dtype(types: &[NumberType]) -> DType {
    DType::common_of(types.iter().map(|own| own.dtype)).unwrap_or(DType::Float64)
}

/// Returns empty moments, if the fold covers the types of the outputs. The outputs must not have long decimals.
pub fn folded_pairs(outputs: &[&Output], options: &Options) -> Result<Option<FoldedPairs>> {
    let elements = Vec::from_iter(number_types(outputs)?.iter().map(|own| own.element().widened()));
    let is_covered = elements.iter().all(|own| matches!(own, DType::Int64 | DType::Float64));
    Ok(is_covered.then(|| FoldedPairs::new(elements, options.nan == Some(Nan::Skip))))
}

fn covariances_of(outputs: &[&Output], relation: Relation, options: &Options) -> Result<Covariances> {
    let types = number_types(outputs)?;
    Covariances::new(
        relation,
        common_dtype(&types),
        &Vec::from_iter(types.iter().map(|&own| described(own, options))),
        options,
    )
}

/// Finishes the moments that the host has added up, and returns a matrix for each of the `count` groups.
pub fn of_folded_pairs(
    gpu: &Gpu,
    mut folded: FoldedPairs,
    outputs: &[&Output],
    relation: Relation,
    options: &Options,
    count: usize,
) -> Result<Array> {
    folded.grow(count);
    covariances_of(outputs, relation, options)?
        .finish_from(gpu, &Vec::from_iter(0..outputs.len()), count, |group| Cow::Owned(folded.moments(group)))
}

/// The moments of a table's columns, which kernels add up from one batch after another.
pub struct Relating {
    relation: Relation,
    options: Options,
    /// Whether the rows come as one batch, which may then have long decimals.
    is_long: bool,
    /// The moments, once there has been a batch, and the place in the batch of each of their columns.
    covariances: Option<(Covariances, Vec<usize>)>,
}

impl Relating {
    pub fn new(relation: Relation, options: &Options, is_long: bool) -> Self {
        Self { relation, options: options.clone(), is_long, covariances: None }
    }

    pub fn push(&mut self, gpu: &Gpu, batch: &Batch) -> Result<()> {
        let blocks = batch.blocks(gpu, &batch.places(), true)?;
        if !self.is_long && blocks.iter().any(|block| block.numbers.is_long()) {
            return Err(changed());
        }
        let (covariances, _) = match &mut self.covariances {
            Some(covariances) => covariances,
            None => {
                let dtype = common_dtype(&batch.columns.iter().map(Column::number_type).collect::<Result<Vec<_>>>()?);
                let columns = blocks
                    .iter()
                    .flat_map(|block| vec![block.numbers.described_in(&self.options); block.columns.len()]);
                let covariances = Covariances::new(self.relation, dtype, &Vec::from_iter(columns), &self.options)?;
                self.covariances.insert((covariances, blocks.iter().flat_map(|block| block.columns.clone()).collect()))
            }
        };
        let matrix =
            |Block { numbers, .. }: Block| if numbers.shape().len() == 1 { numbers.as_column() } else { numbers }.array;
        covariances.push(gpu, &Vec::from_iter(blocks.into_iter().map(matrix)), batch.groups.as_ref())
    }

    /// Returns a matrix for each group, with the columns in the order of the batch.
    pub fn finish(&self, gpu: &Gpu) -> Result<Array> {
        let (covariances, places) = self.covariances.as_ref().expect("there is at least one batch");
        let mut order = Vec::from_iter(0..places.len());
        order.sort_by_key(|&column| places[column]);
        covariances.finish(gpu, &order)
    }
}

/// Reads the table by either route. Returns a matrix for each group, the keys, and the number of rows.
fn matrices(plan: &Arc<Plan>, scope: &Scope, relation: Relation) -> Result<(Array, Batch, usize)> {
    let (gpu, outputs, options) = (&plan.gpu, &Vec::from_iter(&plan.program.outputs), &scope.options);
    let (folded, is_long) = (folded_pairs(outputs, options)?, plan.has_long_decimals(false)?);
    let is_worth_it = outputs.len() <= MOST_FOLDED_COLUMNS || scope.by.is_some() || gpu.tuning().folds_everything;
    if let Some(folded) = folded.filter(|_| prefers_host(plan) && is_worth_it && !is_long) {
        covariances_of(outputs, relation, options)?.check_room(1, true)?;
        let Folded { state, ids, rows } = fold(plan, (0..outputs.len()).collect(), folded)?;
        let matrices =
            of_folded_pairs(gpu, state, outputs, relation, options, ids.as_ref().map_or(1, GroupIds::count))?;
        return Ok((matrices, keys_of(ids.as_ref()), rows));
    }
    let (mut batches, mut relating) = (Batches::new(plan)?, Relating::new(relation, options, is_long));
    loop {
        let (gpu, batch) = (&batches.gpu(), if is_long { batches.rest() } else { batches.portion(usize::MAX) }?);
        relating.push(gpu, &batch)?;
        if !batches.has_more()? {
            return Ok((relating.finish(gpu)?, keys_of(batches.ids()), batches.given));
        }
    }
}

/// Returns the matrix of covariances or correlations. The result for a table's columns is a table that has their names
/// in `column`, after any keys.
pub fn relate(gpu: &Gpu, dataset: &Dataset, scope: &Scope, relation: Relation) -> Result<Reduced> {
    let of_matrix = |numbers: Quantity| {
        let matrices = reduction::relate(gpu, &numbers.array, relation, &numbers.described_in(&scope.options))?;
        Ok(Reduced::Array(matrices.into()))
    };
    let Dataset::Table(table) = dataset else { return of_matrix(scope.numbers_of(gpu, dataset, OutputForm::Numbers)?) };
    let direction = scope.direction(table)?;
    run(gpu, table, &scope.request(table, OutputForm::Numbers)?, |plan| {
        if direction != Direction::Down {
            return Batches::new(plan)?
                .rest()
                .and_then(|batch| of_matrix(batch.matrix(gpu, &batch.places(), false)?));
        }
        let ((matrices, keys, rows), names) = (matrices(plan, scope, relation)?, plan.program.names());
        if rows == 0 && scope.by.is_none() {
            return Err(Error::Empty(relation.name()));
        }
        let (mut leading, mut columns) = (repeated(&keys, |_| names.len()), Columns::default());
        let labels = names.iter().cycle().take(leading.rows).map(|name| Cell::Text(name));
        leading.columns.push(Column::labels("column", Chunk::of_mixed(labels.collect())));
        columns.add(gpu, &names, &Vec::from_iter(0..names.len()), &matrices.into())?;
        columns.after(leading.rows, leading.columns).map(Reduced::Table)
    })
}
