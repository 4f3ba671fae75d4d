//! Holds a statistic of one column of a table, for each group, while the threads that decode the column add it up.

use super::folded_groups::FoldedGroups;
use super::options::{InputTypes, Options};
use super::results::Results;
use super::shard::Shard;
use super::state::{State, is_empty_axis};
use super::statistic::Statistic;
use crate::error::Result;
use crate::fold::GroupFold;
use crate::gpu::{Array, Gpu, Job};
use crate::kernels::state::{StateLayout, folded};
use crate::shape::DType;

pub struct FoldedColumn {
    /// A state without lanes, which holds the statistic and the options.
    settings: State,
    groups: FoldedGroups,
}

impl FoldedColumn {
    /// Returns `None` unless the fold covers the statistic. The fold takes elements of these types, widened to 64 bits.
    pub fn new(statistic: Statistic, types: InputTypes, options: &Options) -> Result<Option<Self>> {
        let settings = State::new(statistic, options);
        let state_layout = settings.task(types, true, false)?.state_layout;
        Ok(folded::fold_spec(state_layout).map(|_| Self { settings, groups: FoldedGroups::new(state_layout) }))
    }

    /// Returns a column with the same settings and no cells.
    pub fn fresh(&self) -> Self {
        Self { settings: self.settings.clone(), groups: FoldedGroups::new(self.state_layout()) }
    }

    fn state_layout(&self) -> StateLayout {
        self.groups.state_layout
    }

    /// Returns the bytes of memory that one group takes.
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
            InputTypes::of(self.state_layout().elements)
        }
    }

    /// Returns the statistic's results. `shape` has an element for each group, and `rows` is the length of the column.
    pub fn results(&self, gpu: &Gpu, shape: &[usize], rows: usize) -> Result<Vec<Array>> {
        let task = self.settings.task(self.types(), true, is_empty_axis((&None, shape), rows as u64))?;
        let mut job = Job::new(gpu, 0)?;
        self.groups.results(&mut job, &task, shape.iter().product())?.finish(job, &task, shape)
    }

    /// Returns the unrounded state of what [`Self::results`] gives. The column's type has a say in the type of a merged
    /// result if the column is `typed`, or has a value.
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
