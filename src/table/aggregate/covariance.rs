//! Covariances and correlations of the columns of a matrix or a table.

use super::results::{Columns, Reduced, keys_of, repeated};
use super::route::prefers_host;
use super::scope::{Direction, Scope};
use super::totals::with_portions;
use crate::columnar::{self, Cell, Chunk, Column, GroupIds, NumberType};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::reduction::{self, FoldedPairs, Nan, Pairs, Relation};
use crate::shape::DType;
use crate::table::batch::{Batch, Block};
use crate::table::bind::Form;
use crate::table::dataset::Dataset;
use crate::table::evaluate::Evaluated;
use crate::table::quantity::{Quantity, described};
use crate::table::scheduler::{Batches, GroupState, Plan, changed, fold, run};
use std::borrow::Cow;
use std::sync::Arc;

/// The host multiplies each pair by itself. Beyond this many columns, the kernels' matrix product is quicker even on a processor.
const MOST_FOLDED_COLUMNS: usize = 32;

impl GroupState for FoldedPairs {
    fn fresh(&self) -> Self {
        self.fresh()
    }

    fn group_bytes(&self) -> usize {
        self.group_bytes()
    }

    fn update(&mut self, Evaluated { rows, outputs, .. }: Evaluated, mut groups: Vec<u32>, count: usize) {
        let mut chunks = Vec::from_iter(self.dtypes().iter().map(|_| None));
        outputs.into_iter().for_each(|(place, chunk)| chunks[place] = Some(chunk));
        let or_missing = |(chunk, &dtype): (Option<Chunk>, &DType)| {
            (chunk.unwrap_or_else(|| columnar::numbers(&Chunk::missing(rows), dtype.into())), dtype)
        };
        let chunks = Vec::from_iter(chunks.into_iter().zip(self.dtypes()).map(or_missing));
        groups.resize(rows, 0);
        self.grow(count);
        with_portions(&Vec::from_iter(chunks.iter().map(|(chunk, dtype)| (chunk, *dtype))), |columns| {
            self.add(columns, &groups)
        });
    }

    fn merge(&mut self, other: Self, group_of: &[u32], count: usize) {
        self.grow(count);
        self.merge(other, group_of);
    }
}

/// A matrix for each group, the keys, and the number of rows.
fn matrices(plan: &Arc<Plan>, scope: &Scope, relation: Relation) -> Result<(Array, Batch, usize)> {
    let (gpu, outputs) = (&plan.gpu, &plan.program.outputs);
    let types = outputs
        .iter()
        .map(|output| output.column_type.number_type(&output.name))
        .collect::<Result<Vec<NumberType>>>()?;
    let dtype = DType::common_of(types.iter().map(|own| own.dtype)).unwrap_or(DType::Float64);
    let is_long = plan.has_long_decimals(false)?;
    let elements = Vec::from_iter(types.iter().map(|own| own.element().widened()));
    let is_worth_it = types.len() <= MOST_FOLDED_COLUMNS || scope.by.is_some() || gpu.tuning().folds_everything;
    let can_be_folded = !is_long && elements.iter().all(|own| matches!(own, DType::Int64 | DType::Float64));
    if prefers_host(plan) && is_worth_it && can_be_folded {
        let columns = Vec::from_iter(types.iter().map(|&own| described(own, &scope.options)));
        let mut pairs = Pairs::new(relation, dtype, &columns, &scope.options)?;
        pairs.check_room(1, true)?;
        let mut folded =
            fold(plan, (0..types.len()).collect(), FoldedPairs::new(elements, scope.options.nan == Some(Nan::Skip)))?;
        let count = folded.ids.as_ref().map_or(1, GroupIds::count);
        folded.state.grow(count);
        let matrices = pairs.finish_from(gpu, &Vec::from_iter(0..types.len()), count, |group| {
            Cow::Owned(folded.state.moments(group))
        })?;
        return Ok((matrices, keys_of(folded.ids.as_ref()), folded.rows));
    }
    let (mut batches, mut pairs, mut places) = (Batches::new(plan)?, None, Vec::new());
    loop {
        let (gpu, batch) = (&batches.gpu(), if is_long { batches.rest() } else { batches.portion(usize::MAX) }?);
        let blocks = batch.blocks(gpu, &batch.places(), true)?;
        if !is_long && blocks.iter().any(|block| block.numbers.is_long()) {
            return Err(changed());
        }
        let pairs = match &mut pairs {
            Some(pairs) => pairs,
            None => {
                places = Vec::from_iter(blocks.iter().flat_map(|block| block.columns.clone()));
                let columns = blocks
                    .iter()
                    .flat_map(|block| vec![block.numbers.described_in(&scope.options); block.columns.len()]);
                pairs.insert(Pairs::new(relation, dtype, &Vec::from_iter(columns), &scope.options)?)
            }
        };
        let matrix =
            |Block { numbers, .. }: Block| if numbers.shape().len() == 1 { numbers.as_column() } else { numbers }.array;
        pairs.push(gpu, &Vec::from_iter(blocks.into_iter().map(matrix)), batch.groups.as_ref())?;
        if !batches.has_more()? {
            let mut order = Vec::from_iter(0..places.len());
            order.sort_by_key(|&column| places[column]);
            return Ok((pairs.finish(gpu, &order)?, keys_of(batches.ids()), batches.given));
        }
    }
}

/// The result for a table's columns is a table that has their names in `column`, after any keys.
pub fn relate(gpu: &Gpu, dataset: &Dataset, scope: &Scope, relation: Relation) -> Result<Reduced> {
    let of_matrix = |numbers: Quantity| {
        let matrices = reduction::relate(gpu, &numbers.array, relation, &numbers.described_in(&scope.options))?;
        Ok(Reduced::Array(matrices.into()))
    };
    let Dataset::Table(table) = dataset else { return of_matrix(scope.numbers_of(gpu, dataset, Form::Numbers)?) };
    let direction = scope.direction(table)?;
    run(gpu, table, &scope.request(table, Form::Numbers)?, |plan| {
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
