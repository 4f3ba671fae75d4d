//! What one thread does with the parts that it takes.

use super::plan::{Plan, Tally};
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

    /// `groups` has that of each row, among `count`. It is empty if there are no keys.
    fn update(&mut self, rows: Evaluated, groups: Vec<u32>, count: usize);

    /// `group_of` says which of its own groups, of which there are now `count`, each of the other's is.
    fn merge(&mut self, other: Self, group_of: &[u32], count: usize);
}

/// What a thread has found since its last report.
pub struct Report<S> {
    pub worker: usize,
    pub progress: usize,
    pub new_groups: Option<NewGroups>,
    pub state: Option<S>,
    /// Whether it now forgets its groups, and gives their ids anew.
    pub starts_again: bool,
    /// It is there at the end of a part.
    pub tally: Option<Tally>,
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
        part(&mut |morsel| self.take(morsel, &mut tally, give))?;
        give(self.report(false, Some(tally)))
    }

    fn take(&mut self, Morsel { rows, mut chunks, progress }: Morsel, tally: &mut Tally, give: Give<S>) -> Result<()> {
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
            let evaluated = self.evaluator.evaluate(run.len(), &Vec::from_iter(some))?;
            let groups = self.ids.as_mut().map(|ids| ids.of_rows(&evaluated.keys)).transpose()?;
            tally.rows_passed += evaluated.rows;
            self.state.update(evaluated, groups.unwrap_or_default(), self.ids.as_ref().map_or(1, GroupIds::count));
            if S::IS_ORDERED || self.is_full() {
                give(self.report(true, None))?;
            }
        }
        Ok(())
    }

    /// Each thread may meet every group, so its memory has a limit that does not depend on them.
    fn is_full(&self) -> bool {
        let bytes = |ids: &GroupIds| ids.bytes() + ids.count() * self.state.group_bytes();
        self.ids.as_ref().is_some_and(|ids| bytes(ids) > self.most_bytes)
    }

    fn report(&mut self, has_state: bool, tally: Option<Tally>) -> Report<S> {
        let (starts_again, new_groups) = (has_state && self.is_full(), self.ids.as_mut().map(GroupIds::take_new));
        if starts_again {
            self.ids = self.plan.new_group_ids();
        }
        let state = has_state.then(|| {
            let fresh = self.state.fresh();
            std::mem::replace(&mut self.state, fresh)
        });
        Report { worker: self.number, progress: self.progress, new_groups, state, starts_again, tally }
    }
}
