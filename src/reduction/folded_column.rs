//! Holds a statistic of one column of a table, for each group, while the threads that decode the column add it up.

use super::descriptor::ShortLane;
use super::folded_groups::FoldedGroups;
use super::options::{InputTypes, Options};
use super::results::Results;
use super::shard::Shard;
use super::state::{State, is_empty_axis};
use super::statistic::Statistic;
use super::task::Task;
use crate::error::Result;
use crate::fold::{GroupFold, ShortTotals};
use crate::gpu::{Array, Gpu, Job};
use crate::kernels::state::{StateLayout, folded};
use crate::shape::DType;

/// Finishing this many groups takes a few hundredths of a second at most, after which the work may be stopped.
const GROUPS_BETWEEN_CHECKS: usize = 1 << 14;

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

impl FoldedGroups {
    /// Writes the bits of each of a task's results to `bits`. Returns `None` unless machine words give them all.
    fn finish_in_words(&self, task: &Task, totals: ShortTotals, bits: &mut [u64]) -> Option<()> {
        let (dtype, power_of_ten) =
            (self.state_layout.elements.stored.widened(), 10u128.checked_pow(task.decimals.unwrap_or_default()[0])?);
        for ((descriptor, spec), bits) in task.results.iter().zip(bits) {
            let lane = Some(ShortLane { totals, dtype, power_of_ten, out: spec.out }).filter(|_| totals.count > 0)?;
            *bits = descriptor.finish_in_words(lane)?;
        }
        Some(())
    }

    /// Returns the results of the first `lanes` groups. If the task can be finished in machine words, the host makes
    /// the results, and only the odd group that does not fit them goes through a slot.
    fn results(&self, job: &mut Job, task: &Task, lanes: usize) -> Result<Results> {
        let usual = ShortTotals { count: 2, total: 0, squares: [0; 2], step: 0, extremes: Some([0; 2]) };
        let mut bits = vec![0; task.results.len()];
        if self.finish_in_words(task, usual, &mut bits).is_none() {
            let mut results = Results::new(job.gpu, task, &[lanes])?;
            return self.give(job, task, lanes, &mut results).map(|()| results);
        }
        let mut results = Results::on_host(task, lanes)?;
        for group in 0..lanes {
            if group % GROUPS_BETWEEN_CHECKS == 0 {
                job.advance_on_host(0)?;
            }
            let finished =
                self.fold.short_totals(group).and_then(|totals| self.finish_in_words(task, totals, &mut bits));
            match (finished, &mut results) {
                (Some(()), Results::OnHost(all)) => {
                    all.iter_mut().zip(&bits).for_each(|(values, bits)| values.set(group, &bits.to_le_bytes(), false));
                }
                _ => self.give_some(job, task, group..group + 1, &mut results)?,
            }
        }
        Ok(results)
    }
}
