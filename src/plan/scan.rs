//! Picks the traversal of a box that lies in one buffer, and shares it among threads.

use super::region::{Dim, Region, TARGET};
use super::{MAX_THREAD_ELEMENTS, STAGE_WORDS, THREADS, Tuning};

/// Runs up to this length get a batch of this length.
const SHORT_RUN: usize = 4;
/// From this length a run gets batches of twice the usual length, which halves the work between them.
const LONG_RUN: usize = 256;

/// How a thread walks memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Traversal {
    /// The fastest axis is reduced: a vector holds neighbours in one lane.
    Rows,
    /// The fastest axis is kept: a vector holds one element of each of several lanes.
    Columns,
    /// Any strides, one element per load.
    Strided,
    /// The rows of a group, through a table of row numbers.
    Gathered,
}

/// What a kernel knows of its traversal when it is compiled. Shapes and strides are not part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub traversal: Traversal,
    /// Elements per load.
    pub vector: usize,
    /// Loads per batch.
    pub loads: usize,
    /// Whether indices need division: there are several kept axes, or several runs in a lane.
    pub nested: bool,
    /// Whether a workgroup gathers its tallies in shared memory before it adds them to the totals.
    pub staged: bool,
    /// Whether a run is a single batch.
    pub short: bool,
    /// Whether a run is many batches long.
    pub long: bool,
}

impl Pattern {
    pub fn batch(self) -> usize {
        self.vector * self.loads
    }

    pub fn is_single_batch(self) -> bool {
        self.short && !self.nested
    }

    /// Lanes per thread.
    pub fn width(self) -> usize {
        if self.traversal == Traversal::Columns { self.vector } else { 1 }
    }
}

/// What the planner needs to know of a reduction.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub element_bytes: usize,
    pub inputs: usize,
    /// Elements that a thread should take at a time.
    pub batch: usize,
    /// Whether a thread has the registers for several lanes.
    pub light: bool,
    pub tally_words: usize,
}

/// One dispatch of a reduction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScanPlan {
    pub pattern: Pattern,
    pub offsets: [i64; 4],
    /// The kept axes. For columns, a step along the last one is a whole vector.
    pub kept: Vec<Dim>,
    /// Lanes, counting each of a folded row's repeats.
    pub lanes: usize,
    /// Where rows are folded side by side, their true length; otherwise 0.
    pub period: usize,
    /// The reduced axes but the innermost.
    pub runs: Vec<Dim>,
    pub run: Dim,
    pub batches_per_run: usize,
    /// Batches per thread.
    pub turns: usize,
    /// Threads of a workgroup that share a lane, a power of two.
    pub members: usize,
    /// Those of them whose loads interleave, a power of two.
    pub team: usize,
    /// Whether neighbouring threads take neighbouring lanes, rather than neighbouring parts of one.
    pub lanes_fastest: bool,
    /// Lanes that a thread takes one after another.
    pub repeats: usize,
    pub workgroups: (usize, usize),
}

impl ScanPlan {
    pub fn batches(&self) -> usize {
        self.runs.iter().map(|dim| dim.len).product::<usize>() * self.batches_per_run
    }

    /// Threads that have work in each lane.
    pub fn threads_per_lane(&self) -> usize {
        self.batches().div_ceil(self.turns) * self.team
    }

    /// The threads' records that each lane of the region gets, counting the repeats of a folded row.
    pub fn records_per_lane(&self) -> usize {
        self.threads_per_lane() * if self.period > 0 { self.pattern.vector } else { 1 }
    }

    /// Loads that cover a run, wherever it starts.
    fn steps(&self) -> usize {
        if self.pattern.traversal != Traversal::Rows {
            return self.run.len;
        }
        let vector = self.pattern.vector;
        let aligned = is_aligned(self.offsets, self.kept.iter().chain(&self.runs), vector, |at| at[0]);
        (self.run.len + if aligned { 0 } else { vector - 1 }).div_ceil(vector)
    }

    /// One thread per lane, by rows where vector loads suit and by strides otherwise.
    fn unshared(region: &Region, load: Load) -> Self {
        let (kept, mut runs) = (region.kept(), region.reduced());
        // A batch never spans two runs, so a very short run would leave most of it empty.
        let longest = (0..runs.len()).max_by_key(|&axis| runs[axis].len.min(16));
        let run = longest.map_or(Dim::SINGLE, |axis| runs.remove(axis));
        let (short, long) = (run.len <= SHORT_RUN.min(load.batch), run.len >= LONG_RUN);
        let batch = if short { load.batch.min(SHORT_RUN) } else { load.batch << usize::from(long && load.light) };
        let vector = (16 / load.element_bytes).min(batch);
        let others = || kept.iter().chain(&runs);
        let by_rows = run.strides[..load.inputs].iter().all(|&stride| stride == 1)
            && vector * load.element_bytes >= 4
            && is_aligned(region.offsets, others(), vector, |at| at[0] - at[load.inputs - 1])
            && (run.len >= 4 * vector || is_aligned(region.offsets, others(), vector, |at| at[0]));
        let (traversal, vector) = if by_rows { (Traversal::Rows, vector) } else { (Traversal::Strided, 1) };
        let nested = kept.len() > 1 || !runs.is_empty();
        let lane_stride = kept.last().map_or(0, |dim| dim.strides[0]);
        let mut plan = Self {
            pattern: Pattern { traversal, vector, loads: batch / vector, nested, staged: false, short, long },
            offsets: region.offsets,
            lanes: region.lanes(),
            period: 0,
            lanes_fastest: lane_stride != 0 && lane_stride < run.strides[0],
            kept,
            runs,
            run,
            batches_per_run: 0,
            turns: 0,
            members: 1,
            team: 1,
            repeats: 1,
            workgroups: (region.lanes().div_ceil(THREADS), 1),
        };
        plan.batches_per_run = plan.steps().div_ceil(plan.pattern.loads);
        plan.turns = plan.batches();
        plan
    }

    /// The same work by vectors of columns, if they are aligned. Rows whose length is no multiple of a vector are
    /// folded side by side until it is, which leaves the last few rows for a second dispatch.
    fn by_columns(&self, load: Load) -> Option<Vec<Self>> {
        let vector = (16 / load.element_bytes).min(4);
        let (&across, outer) = self.kept.split_last()?;
        if !load.light || vector == 1 || across.strides[0] != 1 {
            return None;
        }
        let mut plan = self.clone();
        plan.pattern = Pattern {
            traversal: Traversal::Columns,
            vector,
            loads: (load.batch << usize::from(self.pattern.long)) / vector,
            short: false,
            ..self.pattern
        };
        plan.lanes_fastest = true;
        *plan.kept.last_mut()? =
            Dim { len: across.len.div_ceil(vector), strides: across.strides.map(|s| s * vector as i64), ..across };
        let aligned = |plan: &Self| {
            is_aligned(plan.offsets, outer.iter().chain(&plan.runs).chain([&plan.run]), vector, |at| at[0])
        };
        if aligned(&plan) && (outer.is_empty() || across.len % vector == 0) {
            return Some(vec![plan]);
        }
        let foldable = !plan.pattern.nested && self.run.strides == [across.len as i64, 0, 0, 0];
        if !foldable || self.run.len < 64 * vector {
            return None;
        }
        let (rows, left_over) = (self.run.len / vector, self.run.len % vector);
        plan.period = across.len;
        plan.lanes = across.len * vector;
        plan.run = Dim { len: rows, strides: [plan.lanes as i64, 0, 0, 0], ..self.run };
        let mut tail = Self { lanes: across.len * left_over, run: Dim { len: 1, ..plan.run }, ..plan.clone() };
        tail.offsets[0] += (rows * plan.lanes) as i64;
        aligned(&plan).then(|| [plan, tail].into_iter().filter(|plan| plan.lanes > 0).collect())
    }

    /// Splits each lane over threads and workgroups.
    fn shared(mut self, load: Load, tuning: &Tuning) -> Self {
        let (pattern, steps) = (self.pattern, self.steps());
        let lane_threads = self.lanes.div_ceil(pattern.width());
        let runs: usize = self.runs.iter().map(|dim| dim.len).product();
        let per_lane = runs * steps.div_ceil(pattern.loads) * pattern.batch();
        let most =
            if self.lanes_fastest && self.lanes > 16 { tuning.most_per_column_thread } else { tuning.most_per_thread };
        let per_thread = (per_lane * lane_threads / tuning.threads).max(tuning.least_per_thread).min(most);
        let wanted = per_lane.div_ceil(per_thread);
        let side_by_side =
            if self.lanes_fastest { lane_threads.next_power_of_two().min(tuning.column_tile) } else { 1 };
        self.members = (THREADS / side_by_side).min(wanted.next_power_of_two());
        if tuning.interleave {
            self.team = self.members.min(1 << (steps / pattern.loads).max(1).ilog2());
        }
        self.batches_per_run = steps.div_ceil(pattern.loads * self.team);
        let parts = wanted.next_multiple_of(self.members) / self.team;
        self.turns = self.batches().div_ceil(parts).min(MAX_THREAD_ELEMENTS / pattern.batch());
        let lanes_per_group = THREADS / self.members;
        self.workgroups = (lane_threads.div_ceil(lanes_per_group), self.threads_per_lane().div_ceil(self.members));
        let stage_words = lanes_per_group * pattern.width() * load.tally_words;
        self.pattern.staged = self.members >= 4 && (1..=STAGE_WORDS).contains(&stage_words);
        self
    }
}

/// Whether `address` of every index that the axes reach is a multiple of `vector`.
fn is_aligned<'a>(
    offsets: [i64; 4],
    dims: impl Iterator<Item = &'a Dim>,
    vector: usize,
    address: impl Fn([i64; 4]) -> i64,
) -> bool {
    dims.map(|dim| dim.strides).chain([offsets]).all(|at| address(at) % vector as i64 == 0)
}

/// Dispatches that add a box to its lanes' totals.
pub fn plan_scan(region: &Region, load: Load, tuning: &Tuning) -> Vec<ScanPlan> {
    let plan = ScanPlan::unshared(region, load);
    // In a later piece of an array, the first row that starts a vector may be a few rows in.
    let after = |rows: usize| {
        let axis = region.dims.iter().position(|dim| dim.reduced && *dim == plan.run && dim.len >= LONG_RUN)?;
        let rest = ScanPlan::unshared(&region.narrowed(axis, rows, plan.run.len - rows), load).by_columns(load)?;
        Some([vec![ScanPlan::unshared(&region.narrowed(axis, 0, rows), load)], rest].concat())
    };
    let plans = plan.by_columns(load).or_else(|| (1..4).find_map(after)).unwrap_or_else(|| vec![plan]);
    plans.into_iter().map(|plan| plan.shared(load, tuning)).collect()
}

/// Whether lanes are so short, or so many, that a thread should reduce whole ones.
pub fn suits_direct(region: &Region, load: Load, tuning: &Tuning) -> bool {
    let length = region.lane_length();
    if length == 0 || length > MAX_THREAD_ELEMENTS {
        return false;
    }
    let plan = ScanPlan::unshared(region, load);
    // Only a product's lanes share their elements, through the cache, so that threads need not load side by side.
    let plentiful = plan.lanes >= tuning.plentiful_lanes && !plan.lanes_fastest || region.product_axes().is_some();
    plan.turns * plan.pattern.batch() <= MAX_THREAD_ELEMENTS && (length <= tuning.direct_length || plentiful)
}

/// The dispatch in which each thread reduces whole lanes.
pub fn plan_direct(region: &Region, load: Load, tuning: &Tuning) -> ScanPlan {
    let mut plan = ScanPlan::unshared(region, load);
    let room = MAX_THREAD_ELEMENTS / (plan.turns * plan.pattern.batch());
    plan.repeats = tuning.repeats.min(room).min(plan.lanes / tuning.threads).max(1);
    plan.workgroups.0 = plan.lanes.div_ceil(THREADS * plan.repeats);
    plan
}

/// The dispatch in which each thread gathers one of `segments` from a column.
pub fn plan_gathered(column: &Region, segments: usize, load: Load) -> ScanPlan {
    let across = Dim { len: segments, ..Dim::SINGLE };
    let down = Dim { len: load.batch.min(8), ..column.dims[0] };
    let mut plan = ScanPlan::unshared(&Region { offsets: column.offsets, dims: vec![across, down] }, load);
    plan.pattern = Pattern {
        traversal: Traversal::Gathered,
        vector: 1,
        loads: down.len,
        short: false,
        long: false,
        ..plan.pattern
    };
    plan.kept[0].strides[TARGET] = 1;
    plan
}

impl ScanPlan {
    /// The dispatch that adds `count` lanes of a direct one again, picked from a list.
    pub fn for_listed(&self, count: usize) -> Self {
        Self { lanes: count, repeats: 1, workgroups: (count.div_ceil(THREADS), 1), ..self.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shape::{Layout, Span};

    const FLOAT32_SUM: Load = Load { element_bytes: 4, inputs: 1, batch: 16, light: true, tally_words: 28 };

    fn plan(view: &Layout, axes: &[usize]) -> Vec<ScanPlan> {
        let kept: Vec<usize> = (0..view.shape.len()).filter(|a| !axes.contains(a)).map(|a| view.shape[a]).collect();
        plan_scan(
            &Region::new(&[view], &Layout::packed(&kept), axes, false).simplified(0),
            FLOAT32_SUM,
            &Tuning::HARDWARE,
        )
    }

    #[test]
    fn the_fastest_axis_picks_the_traversal() {
        let matrix = Layout::packed(&[4096, 1024]);
        let stepped = matrix.sliced(1, Span { start: 0, len: 512, step: 2 });
        for (view, axis, traversal) in [
            (&matrix, 1, Traversal::Rows),
            (&matrix, 0, Traversal::Columns),
            (&matrix.transposed(), 0, Traversal::Rows),
            (&matrix.sliced(1, Span::reversed(1024)), 1, Traversal::Rows),
            (&stepped, 1, Traversal::Strided),
        ] {
            assert_eq!(plan(view, &[axis])[0].pattern.traversal, traversal);
        }
    }

    #[test]
    fn a_permuted_whole_array_is_one_run_over_many_workgroups() {
        let plans = plan(&Layout::packed(&[512, 512, 1024]).permuted(&[2, 0, 1]), &[0, 1, 2]);
        assert_eq!((plans[0].run.len, plans[0].pattern.nested, plans[0].workgroups), (1 << 28, false, (1, 2048)));
    }

    #[test]
    fn odd_rows_are_folded_and_the_rest_follow() {
        let plans = plan(&Layout::packed(&[1001, 3]), &[0]);
        let shapes: Vec<_> =
            plans.iter().map(|plan| (plan.offsets[0], plan.run.len, plan.lanes, plan.period)).collect();
        assert_eq!(shapes, [(0, 250, 12, 3), (3000, 1, 3, 3)]);
    }
}
