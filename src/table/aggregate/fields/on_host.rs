//! Keeps the state of each job on the host, in the threads that decode the rows.

use super::jobs::{Job, Work};
use crate::error::Result;
use crate::host::memory_to_spare;
use crate::plan::tuning::tables::KEPT_TABLES;
use crate::reduction::FoldedPairs;
use crate::table::aggregate::covariance::folded_pairs;
use crate::table::aggregate::distinct::{Distinct, HashPartition};
use crate::table::aggregate::ends::Ends;
use crate::table::aggregate::kept_values::KeptValues;
use crate::table::aggregate::sizes::Sizes;
use crate::table::aggregate::totals::Totals;
use crate::table::evaluate::Evaluated;
use crate::table::scheduler::{GroupState, Plan};

macro_rules! states {
    ($($variant:ident($state:ty)),*) => {
        pub enum State {
            $($variant(Box<$state>),)*
        }

        impl GroupState for State {
            fn fresh(&self) -> Self {
                match self { $(Self::$variant(state) => Self::$variant(GroupState::fresh(&**state).into()),)* }
            }

            fn group_bytes(&self) -> usize {
                match self { $(Self::$variant(state) => GroupState::group_bytes(&**state),)* }
            }

            fn value_bytes(&self) -> usize {
                match self { $(Self::$variant(state) => state.value_bytes(),)* }
            }

            fn update(&mut self, rows: Evaluated, groups: &[u32], count: usize) -> Result<()> {
                match self { $(Self::$variant(state) => state.update(rows, groups, count),)* }
            }

            fn merge(&mut self, other: Self, group_of: &[u32], count: usize) {
                match (self, other) {
                    $((Self::$variant(own), Self::$variant(other)) => GroupState::merge(&mut **own, *other, group_of, count),)*
                    _ => unreachable!("both are states of one job"),
                }
            }
        }
    };
}

states!(Sizes(Sizes), Totals(Totals), Pairs(FoldedPairs), KeptValues(KeptValues), Distinct(Distinct), Ends(Ends));

impl State {
    /// Returns an empty state, if the host covers the job. The memory for the values of quantiles is divided among
    /// `quantile_jobs` jobs.
    pub fn new(plan: &Plan, job: &Job, quantile_jobs: usize, partition: HashPartition) -> Result<Option<Self>> {
        let inputs = Vec::from_iter(job.inputs.iter().map(|&place| &plan.program.outputs[place]));
        let tuning = plan.gpu.tuning();
        Ok(match job.work {
            Work::Rows => Some(Self::Sizes(Sizes::new(!inputs.is_empty()).into())),
            Work::Reduce(statistic) => Totals::new(statistic, &inputs, (inputs.len() == 2).then_some(1), &job.options)?
                .map(|totals| Self::Totals(totals.into())),
            Work::Relate(_) => folded_pairs(&inputs, &job.options)?.map(|pairs| Self::Pairs(pairs.into())),
            Work::Quantiles => {
                // Without kernels the values must be kept, so they get a third of the spare memory: growing may copy
                // them, and a thread may hand over as many again.
                let most_bytes =
                    if tuning.folds_everything { memory_to_spare() / 3 } else { KEPT_TABLES * tuning.held_table_bytes };
                Some(Self::KeptValues(
                    KeptValues::new(inputs[0], most_bytes / quantile_jobs, plan.table.rows_if_known())?.into(),
                ))
            }
            Work::Distinct => {
                Some(Self::Distinct(Distinct::new(inputs[0], &job.options, partition, tuning.distinct_bytes).into()))
            }
            Work::First | Work::Last => Some(Self::Ends(Ends::new(job.work == Work::Last, inputs.len() > 1).into())),
        })
    }
}

/// Several states, each with the places of its inputs among the outputs.
pub struct States(pub Vec<(State, Vec<usize>)>);

impl GroupState for States {
    fn fresh(&self) -> Self {
        Self(self.0.iter().map(|(state, inputs)| (state.fresh(), inputs.clone())).collect())
    }

    fn group_bytes(&self) -> usize {
        self.0.iter().map(|(state, _)| state.group_bytes()).sum()
    }

    fn value_bytes(&self) -> usize {
        self.0.iter().map(|(state, _)| state.value_bytes()).sum()
    }

    fn update(&mut self, rows: Evaluated, groups: &[u32], count: usize) -> Result<()> {
        self.0.iter_mut().try_for_each(|(state, inputs)| state.update(rows.only(inputs), groups, count))
    }

    fn merge(&mut self, other: Self, group_of: &[u32], count: usize) {
        self.0.iter_mut().zip(other.0).for_each(|((own, _), (other, _))| own.merge(other, group_of, count));
    }
}
