//! What one thread does with the parts that it takes.

use super::plan::{Plan, Tally, position};
use crate::columnar::{GroupIds, Inference, Morsel, NewGroups};
use crate::error::Result;
use crate::host::Part;
use crate::plan::runs_of;
use crate::shape::Span;
use crate::table::evaluate::{Evaluated, Evaluator};

/// What is kept for each group of a table's rows. Without keys, there is one group.
pub trait GroupState: Send + Sync + Sized + 'static {
    /// Whether it must be merged after each morsel, and so in the order of the rows.
    const IS_ORDERED: bool = false;

    /// Another like it, without any rows.
    fn fresh(&self) -> Self;

    /// The memory that it takes for each group.
    fn group_bytes(&self) -> usize {
        0
    }

    /// The memory that it takes beside that, for the values that it keeps.
    fn value_bytes(&self) -> usize {
        0
    }

    /// `groups` has that of each row, among `count`. It is empty if there are no keys.
    fn update(&mut self, rows: Evaluated, groups: &[u32], count: usize) -> Result<()>;

    /// `group_of` says which of its own groups, of which there are now `count`, each of the other's is.
    fn merge(&mut self, other: Self, group_of: &[u32], count: usize);
}

/// What a thread has found since its last report.
pub struct Report<S> {
    pub worker: usize,
    pub progress: usize,
    pub new_groups: Option<NewGroups>,
    pub state: Option<S>,
    pub forgets: Forgets,
    /// It is there at the end of a part.
    pub tally: Option<Tally>,
}

/// The ids that a thread gives anew after a report.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Forgets {
    Nothing,
    Groups,
    GroupsAndKeys,
}

/// A thread that has met a new group in more than so many of each 100 rows gains nothing by looking them up.
const FUTILE_PERCENT: usize = 98;
/// It tries again in one of this many runs of rows, in case they have begun to repeat.
const RUNS_FOR_A_TRIAL: usize = 64;
/// The values that a state keeps may take one in so many of a thread's bytes. They are cheap to hand over.
const VALUE_SHARE: usize = 4;

/// How well a thread's own groups have served it.
#[derive(Default)]
pub struct Trial {
    /// The rows since it last forgot its groups.
    rows: usize,
    futile_runs: usize,
}

type Give<'a, S> = &'a mut dyn FnMut(Report<S>) -> Result<()>;

pub struct Worker<'a, S> {
    pub number: usize,
    pub plan: &'a Plan,
    /// The input of the program that each wanted field is.
    pub inputs: &'a [usize],
    pub evaluator: Evaluator<'a>,
    pub ids: Option<GroupIds>,
    pub state: S,
    pub progress: usize,
    pub trial: Trial,
    /// The memory that its groups may take.
    pub most_bytes: usize,
    pub check_wanted: &'a dyn Fn() -> Result<()>,
}

impl<S: GroupState> Worker<'_, S> {
    /// Without a part, it gives up what it has kept.
    pub fn work(&mut self, part: Option<(usize, Part<Morsel>)>, give: Give<S>) -> Result<()> {
        let Some((number, part)) = part else { return give(self.report(true, None)) };
        let mut tally = Tally::default();
        self.evaluator.start_part(number);
        part(&mut |morsel| self.take(number, morsel, &mut tally, give))?;
        give(self.report(false, Some(tally)))
    }

    fn take(
        &mut self,
        part: usize,
        Morsel { rows, mut chunks, progress }: Morsel,
        tally: &mut Tally,
        give: Give<S>,
    ) -> Result<()> {
        for (place, chunk) in &mut chunks {
            *place = self.inputs[*place];
            if self.plan.guesses.contains_key(place) {
                tally.inferences.entry(*place).or_default().merge_at(tally.rows_read, &Inference::of(chunk));
            }
        }
        (tally.rows_read, self.progress) = (tally.rows_read + rows, progress);
        // Even without rows, chunks say what their columns hold.
        for run in runs_of(0..rows, self.plan.gpu.tuning().morsel_rows).chain((rows == 0).then_some(0..0)) {
            (self.check_wanted)()?;
            let some = chunks.iter().map(|(input, chunk)| (*input, chunk.select(Span::run(run.start, run.len()))));
            let mut evaluated = self.evaluator.evaluate(run.len(), &Vec::from_iter(some))?;
            evaluated.position = position(part, tally.rows_passed);
            let groups = self.ids.as_mut().map(|ids| ids.of_rows(&evaluated.keys)).transpose()?;
            tally.rows_passed += evaluated.rows;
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

    /// Each thread may meet every group, so its memory has a limit that does not depend on them.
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

    fn report(&mut self, has_state: bool, tally: Option<Tally>) -> Report<S> {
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
        Report { worker: self.number, progress: self.progress, new_groups, state, forgets, tally }
    }
}
