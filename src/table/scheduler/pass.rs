//! Reads a table once from end to end on several threads, and merges their reports in the order of the parts.

use super::group_state::GroupState;
use super::plan::{Observed, Plan};
use super::worker::{Forgets, Report, Trial, Worker};
use crate::columnar::{Chunk, GroupIds, ScanRequest, Statistics, Translation};
use crate::error::{Error, Result};
use crate::host::{Crew, InOrder, cores};
use crate::table::evaluate::{Evaluator, may_pass};
use foldhash::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// Rows that must come in order all go to the calling thread, and this many workers keep it busy.
const MOST_THREADS_IN_ORDER: usize = 8;
/// The memory for the threads' groups is cut into at most this many shares. With a smaller share, a thread would hand
/// its groups over too often.
const MOST_SHARES: usize = 8;
/// The number of a part's cells that may wait for their turn to be merged. With fewer than a row group has, the threads
/// would have to take turns at decoding too.
const WAITING_CELLS: usize = 4 << 20;

/// A reading of a table that is under way.
pub struct Pass<S> {
    plan: Arc<Plan>,
    reports: InOrder<Report<S>>,
    has_skipped: Arc<AtomicBool>,
    /// The groups so far, in order of first appearance.
    pub ids: Option<GroupIds>,
    /// The translation from each worker's group ids to those of the pass, by the worker's number.
    translations: HashMap<usize, Translation>,
    observed: Observed,
    part_rows: Vec<usize>,
    progress: usize,
}

/// A state that has had all the rows, with the ids of its groups and the number of those rows.
pub struct Folded<S> {
    pub state: S,
    pub ids: Option<GroupIds>,
    pub rows: usize,
}

/// Makes a whole pass. Each thread updates a state of its own with the program's outputs at the places `outputs`, and
/// those states are merged into `state`. If the program has buckets, the empty ones become groups too.
pub fn fold<S: GroupState>(plan: &Arc<Plan>, outputs: Vec<usize>, mut state: S) -> Result<Folded<S>> {
    let mut pass = Pass::start(plan, outputs, state.fresh())?;
    while pass.advance(&mut state)? {}
    let rows = pass.observed.rows_passed;
    let Some((buckets, present)) = plan.unknown_buckets().zip(pass.ids.as_ref()) else {
        return Ok(Folded { state, ids: pass.ids, rows });
    };
    _ = plan.buckets.set(buckets.all(present)?);
    let (mut ids, mut all) = (first_groups(plan)?.expect("it has keys"), state.fresh());
    let group_of = ids.of_rows(&Vec::from_iter(present.as_they_came().map(|(_, cells)| Chunk::of_mixed(cells))))?;
    ids.check_room(state.group_bytes())?;
    all.merge(state, &group_of, ids.count());
    Ok(Folded { state: all, ids: Some(ids), rows })
}

/// Returns the groups that a pass starts with, which are the buckets if those are known. Without keys, it returns
/// `None`.
fn first_groups(plan: &Plan) -> Result<Option<GroupIds>> {
    let mut ids = plan.new_group_ids();
    ids.as_mut().zip(plan.buckets.get()).map(|(ids, buckets)| ids.of_rows(buckets)).transpose()?;
    Ok(ids)
}

/// Returns the error for rows that do not suit the types that the program was bound for. If those types were guesses,
/// the work is done again and the user never sees this error.
pub fn changed() -> Error {
    Error::Value("the table changed while it was being read".into())
}

/// Returns the inputs that must be read: those that the steps, the keys or the `outputs` use, and those whose types are
/// guesses.
fn inputs_to_read(Plan { program, guesses, .. }: &Plan, outputs: &[usize]) -> Vec<usize> {
    let of_steps = program.steps.iter().flat_map(|step| &step.inputs).map(|input| input.value);
    let of_results =
        outputs.iter().map(|&place| program.outputs[place].value).chain(program.keys.iter().map(|key| key.1));
    let used: HashSet<usize> = of_steps.chain(of_results).chain(guesses.keys().copied()).collect();
    (0..program.inputs.len()).filter(|input| used.contains(input)).collect()
}

/// Opens the scan and shares its parts among the workers. This runs on the first thread of the crew.
fn lead<S: GroupState>(crew: &Crew<Report<S>>, plan: &Plan, outputs: &[usize], empty: &S, has_skipped: &AtomicBool) {
    let (Plan { gpu, program, guesses, .. }, inputs) = (plan, &inputs_to_read(plan, outputs));
    let skips = |statistics: &Statistics| {
        let bounds: HashMap<usize, _> = statistics.iter().map(|(place, bounds)| (inputs[*place], bounds)).collect();
        let is_skipped = program.tests.iter().any(|test| !may_pass(gpu, test, &|input| bounds.get(&input).copied()))
            && bounds
                .iter()
                .all(|(input, bounds)| guesses.get(input).is_none_or(|guess| guess.allows_skipping(bounds)));
        has_skipped.fetch_or(is_skipped, Ordering::Relaxed);
        is_skipped
    };
    let wanted = &Vec::from_iter(inputs.iter().map(|&input| program.inputs[input].clone()));
    let check_wanted = &|| crew.check_wanted();
    let skips = (!program.tests.is_empty()).then_some(&skips as _);
    let parts = plan.table.source.scan.parts(ScanRequest { wanted, tuning: gpu.tuning(), skips, check_wanted });
    let workers = AtomicUsize::new(0);
    let most_bytes = gpu.tuning().local_group_bytes / crew.threads.min(MOST_SHARES);
    let worker = || {
        let (number, evaluator) = (workers.fetch_add(1, Ordering::Relaxed), Evaluator::new(gpu, program, outputs));
        Worker {
            number,
            plan,
            inputs,
            evaluator,
            ids: plan.new_group_ids(),
            state: empty.fresh(),
            progress: 0,
            trial: Trial::default(),
            most_bytes,
            check_wanted,
        }
    };
    crew.run(parts, worker, |worker, part, give| worker.work(part, give));
}

impl<S: GroupState> Pass<S> {
    pub fn start(plan: &Arc<Plan>, outputs: Vec<usize>, empty: S) -> Result<Self> {
        let (tuning, has_skipped) = (plan.gpu.tuning(), Arc::<AtomicBool>::default());
        let most_threads = if S::IS_ORDERED { cores().min(MOST_THREADS_IN_ORDER) } else { cores() };
        let worth_starting = plan.table.source.scan.size() / tuning.morsel_rows + 1;
        let threads = tuning.scan_threads.unwrap_or(worth_starting.min(most_threads));
        let waiting = if S::IS_ORDERED { WAITING_CELLS / (tuning.morsel_rows * (outputs.len() + 1)) } else { 0 };
        let shared = (plan.clone(), has_skipped.clone());
        let reports = InOrder::start(threads, waiting.clamp(2, 256), move |crew| {
            lead(crew, &shared.0, &outputs, &empty, &shared.1)
        })?;
        let (translations, observed, part_rows) = Default::default();
        let ids = first_groups(plan)?;
        Ok(Self { plan: plan.clone(), reports, has_skipped, ids, translations, observed, part_rows, progress: 0 })
    }

    /// Merges the next report into `merged`, and returns whether there was one. At the end it fails if a guess has not
    /// held, so that no work is wasted on the results.
    pub fn advance(&mut self, merged: &mut S) -> Result<bool> {
        let Plan { gpu, table, .. } = &*self.plan;
        let Some(report) = self.reports.next(&|| gpu.report_progress(self.progress, table.source.scan.size()))? else {
            let holds = self.plan.conclude(&self.observed, self.has_skipped.load(Ordering::Relaxed));
            self.plan.part_rows.get_or_init(|| self.part_rows.clone());
            return if holds { Ok(false) } else { Err(changed()) };
        };
        let translation = self.translations.entry(report.worker).or_default();
        if let Some((ids, new_groups)) = self.ids.as_mut().zip(report.new_groups) {
            ids.add_new(new_groups, translation)?;
            ids.check_room(merged.group_bytes())?;
        }
        let (group_of, count) = self.ids.as_ref().map_or((&[0][..], 1), |ids| (&translation.of_group, ids.count()));
        report.state.into_iter().for_each(|state| merged.merge(state, group_of, count));
        match report.forgets {
            Forgets::Nothing => {}
            Forgets::Groups => translation.of_group.clear(),
            Forgets::GroupsAndKeys => *translation = Translation::default(),
        }
        if let Some(observed) = report.observed {
            self.observed.add(&observed);
            self.part_rows.push(observed.rows_passed);
        }
        self.progress = self.progress.max(report.progress);
        Ok(true)
    }
}
