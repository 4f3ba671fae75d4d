//! A statistic of one column of a table, for each group, as the threads that decode the column add it up.

use super::folded_groups::FoldedGroups;
use super::options::{InputTypes, Options};
use super::results::Results;
use super::shard::Shard;
use super::state::{State, is_empty_axis};
use super::statistic::Statistic;
use crate::error::Result;
use crate::fold::GroupFold;
use crate::gpu::{Array, Gpu, Job};
use crate::kernels::state::{Recipe, folded};
use crate::shape::DType;

pub struct FoldedColumn {
    /// It has the statistic and the options, and no lanes.
    settings: State,
    groups: FoldedGroups,
}

impl FoldedColumn {
    /// Nothing unless the fold covers the statistic. It takes elements of these types, widened to 64 bits.
    pub fn new(statistic: Statistic, types: InputTypes, options: &Options) -> Result<Option<Self>> {
        let settings = State::new(statistic, options);
        let recipe = settings.task(types, true, false)?.recipe;
        Ok(folded::wanted(recipe).map(|_| Self { settings, groups: FoldedGroups::new(recipe) }))
    }

    /// Another like it, without any cells.
    pub fn fresh(&self) -> Self {
        Self { settings: self.settings.clone(), groups: FoldedGroups::new(self.recipe()) }
    }

    fn recipe(&self) -> Recipe {
        self.groups.recipe
    }

    /// The memory that a group takes.
    pub fn group_bytes(&self) -> usize {
        self.groups.fold.group_bytes()
    }

    pub fn fold(&mut self) -> &mut GroupFold {
        &mut self.groups.fold
    }

    pub fn into_fold(self) -> GroupFold {
        self.groups.fold
    }

    fn types(&self) -> InputTypes {
        if self.groups.fold.has_long_elements() {
            DType::Float64.into()
        } else {
            InputTypes::of(self.recipe().elements)
        }
    }

    /// The statistic's results, which have a shape with an element for each group. The column has so many `rows`.
    pub fn results(&self, gpu: &Gpu, shape: &[usize], rows: usize) -> Result<Vec<Array>> {
        let task = self.settings.task(self.types(), true, is_empty_axis((&None, shape), rows as u64))?;
        let mut job = Job::new(gpu, 0)?;
        self.groups.results(&mut job, &task, shape.iter().product())?.finish(job, &task, shape)
    }

    /// The same, unrounded. The column's type has a say in that of a merged result if it is `typed`, or has a value.
    pub fn state(&self, gpu: &Gpu, shape: &[usize], rows: usize, typed: bool) -> Result<State> {
        let (mut state, types, count) = (self.settings.clone(), self.types(), shape.iter().product());
        state.check_storable(shape)?;
        let mut results = Results::states(count);
        self.groups.give(&mut Job::new(gpu, 0)?, &state.task(types, true, false)?, count, &mut results)?;
        let lanes = results.into_states();
        let typed = typed
            || types.first != DType::Float64
            || lanes.iter().any(|lane| lane.count + lane.nan + lane.infinite > 0);
        state.add(
            None,
            Shard { types, typed, scales: state.scales(), shape: shape.into(), length: rows as u64, lanes },
        )?;
        Ok(state)
    }
}
