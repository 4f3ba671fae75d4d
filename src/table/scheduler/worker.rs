//! Takes one thread's parts through the program, and reports their groups and states to the calling thread.
//!
//! A thread hands its states over at the end, or sooner if its groups outgrow its share of the memory. Where nearly
//! every row is a new group of several keys, a thread gains nothing by looking them up. It then hands its rows over as
//! groups of their own, and tries again now and then.

use super::group_state::GroupState;
use super::plan::{Observed, Plan, position};
use crate::columnar::{GroupIds, Inference, Morsel, NewGroups};
use crate::error::Result;
use crate::host::Part;
use crate::plan::runs_of;
use crate::shape::Span;
use crate::table::evaluate::Evaluator;

/// The groups, the state and the counts that a thread has gathered since its last report.
pub struct Report<S> {
    pub worker: usize,
    pub progress: usize,
    pub new_groups: Option<NewGroups>,
    pub state: Option<S>,
    pub forgets: Forgets,
    /// What was observed in a whole part. Only the report that ends a part has this.
    pub observed: Option<Observed>,
}

/// The ids that a thread forgets after a report, and so gives anew to the rows that follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Forgets {
    Nothing,
    Groups,
    GroupsAndKeys,
}

/// If more than this percentage of a thread's rows start a new group, it gains nothing by looking groups up.
const FUTILE_PERCENT: usize = 98;
/// A thread that has given up looking groups up tries again in one of this many runs of rows, in case the groups have
/// begun to repeat.
const RUNS_FOR_A_TRIAL: usize = 64;
/// The values that a state keeps may take a thread's memory divided by this number. The limit is low because values are
/// cheap to hand over.
const VALUE_SHARE: usize = 4;

/// The counts by which a thread judges whether looking groups up is worth its cost.
#[derive(Default)]
pub struct Trial {
    /// The number of rows since the thread last forgot its groups.
    rows: usize,
    futile_runs: usize,
}

type Give<'a, S> = &'a mut dyn FnMut(Report<S>) -> Result<()>;

pub struct Worker<'a, S> {
    pub number: usize,
    pub plan: &'a Plan,
    /// For each wanted field of the scan, its place among the program's inputs.
    pub inputs: &'a [usize],
    pub evaluator: Evaluator<'a>,
    pub ids: Option<GroupIds>,
    pub state: S,
    pub progress: usize,
    pub trial: Trial,
    /// The number of bytes that this thread's groups may take.
    pub most_bytes: usize,
    pub check_wanted: &'a dyn Fn() -> Result<()>,
}

impl<S: GroupState> Worker<'_, S> {
    /// Reads one numbered part, and passes its reports to `give`. Without a part, the worker hands over its state.
    pub fn work(&mut self, part: Option<(usize, Part<Morsel>)>, give: Give<S>) -> Result<()> {
        let Some((number, part)) = part else { return give(self.report(true, None)) };
        let mut observed = Observed::default();
        self.evaluator.start_part(number);
        part(&mut |morsel| self.take(number, morsel, &mut observed, give))?;
        give(self.report(false, Some(observed)))
    }

    fn take(
        &mut self,
        part: usize,
        Morsel { rows, mut chunks, progress }: Morsel,
        observed: &mut Observed,
        give: Give<S>,
    ) -> Result<()> {
        for (place, chunk) in &mut chunks {
            *place = self.inputs[*place];
            if self.plan.guesses.contains_key(place) {
                observed.inferences.entry(*place).or_default().merge_at(observed.rows_read, &Inference::of(chunk));
            }
        }
        (observed.rows_read, self.progress) = (observed.rows_read + rows, progress);
        // An empty morsel is evaluated too, because its chunks still say what their columns hold.
        for run in runs_of(0..rows, self.plan.gpu.tuning().morsel_rows).chain((rows == 0).then_some(0..0)) {
            (self.check_wanted)()?;
            let some = chunks.iter().map(|(input, chunk)| (*input, chunk.select(Span::run(run.start, run.len()))));
            let mut evaluated = self.evaluator.evaluate(run.len(), &Vec::from_iter(some))?;
            evaluated.position = position(part, observed.rows_passed);
            let groups = self.ids.as_mut().map(|ids| ids.of_rows(&evaluated.keys)).transpose()?;
            observed.rows_passed += evaluated.rows;
            self.trial.rows += evaluated.rows;
            self.state.update(evaluated, &groups.unwrap_or_default(), self.ids.as_ref().map_or(1, GroupIds::count))?;
            if S::IS_ORDERED
                || self.forgets() != Forgets::Nothing
                || self.state.value_bytes() > self.most_bytes / VALUE_SHARE
            {
                give(self.report(true, None))?;
            }
        }
        Ok(())
    }

    /// Returns the ids that the worker should forget at this point. Each thread may meet every group, so its memory has
    /// a limit that does not depend on the number of groups.
    fn forgets(&self) -> Forgets {
        let Some(ids) = &self.ids else { return Forgets::Nothing };
        let is_futile =
            ids.count() >= self.plan.gpu.tuning().trial_groups && 100 * ids.count() > FUTILE_PERCENT * self.trial.rows;
        if ids.bytes() + ids.count() * self.state.group_bytes() > self.most_bytes {
            Forgets::GroupsAndKeys
        } else if is_futile && ids.has_several_keys() {
            Forgets::Groups
        } else {
            Forgets::Nothing
        }
    }

    /// Makes a report. If it `has_state`, the worker goes on with an empty state, and forgets any ids that it should.
    fn report(&mut self, has_state: bool, observed: Option<Observed>) -> Report<S> {
        let forgets = if has_state { self.forgets() } else { Forgets::Nothing };
        let new_groups = self.ids.as_mut().map(GroupIds::take_new);
        match (forgets, &mut self.ids) {
            (Forgets::Groups, Some(ids)) => {
                self.trial = Trial { rows: 0, futile_runs: self.trial.futile_runs + 1 };
                ids.forget_groups(!self.trial.futile_runs.is_multiple_of(RUNS_FOR_A_TRIAL));
            }
            (Forgets::GroupsAndKeys, ids) => (*ids, self.trial) = (self.plan.new_group_ids(), Trial::default()),
            _ => {}
        }
        let state = has_state.then(|| {
            let fresh = self.state.fresh();
            std::mem::replace(&mut self.state, fresh)
        });
        Report { worker: self.number, progress: self.progress, new_groups, state, forgets, observed }
    }
}
