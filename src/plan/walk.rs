//! Describes how the threads of a reduction walk a box that lies in one buffer.

use super::region::{Dim, Region};
use super::tuning::{
    ABREAST_ROWS, FULL_RUN, LONG_RUN, MOST_COLUMNS, SHORT_RUN, THREADS, Tuning, UNALIGNED_RUN_LOADS, VECTOR_BYTES,
};

/// How a thread walks memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Traversal {
    /// The fastest axis is reduced: a vector holds neighbours in one lane.
    Rows,
    /// The fastest axis is kept: a vector holds one element of each of several lanes.
    Columns,
    /// The strides may be anything, and each load takes one element.
    Strided,
    /// A thread takes the rows of a group, through a table of row numbers.
    Segments,
}

/// What a kernel knows of its traversal when it is compiled. Shapes and strides are not part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub traversal: Traversal,
    /// The number of elements in each load.
    pub vector: usize,
    /// The number of loads in each batch.
    pub loads: usize,
    /// Whether indices need division: there are several kept axes, or several runs in a lane.
    pub nested: bool,
    /// Whether a workgroup adds up its tallies in shared memory before it adds them to the totals.
    pub staged: bool,
    /// Whether a subgroup adds up its threads' registers before those go to the stage.
    pub pooled: bool,
    /// Whether a batch of `float32` is added in a `float64`.
    pub in_float64: bool,
    /// Whether a run is a single batch.
    pub short: bool,
    /// Whether a run is many batches long.
    pub long: bool,
    /// Whether floats go straight to their tallies, with no band. That is slow to run, and quick to compile.
    pub bare: bool,
    /// Whether a workgroup's threads wait for each other after each batch.
    pub in_step: bool,
    /// Whether batches that miss their band go into a ladder, if their sums suit one.
    pub ladder: bool,
}

impl Pattern {
    pub fn batch(self) -> usize {
        self.vector * self.loads
    }

    pub fn is_single_batch(self) -> bool {
        self.short && !self.nested
    }

    /// Returns the number of lanes that a thread walks together.
    pub fn width(self) -> usize {
        if self.traversal == Traversal::Columns { self.vector } else { 1 }
    }

    /// Returns the number of batches that a thread takes before it sees to those that missed. One word has a bit for
    /// each lane of each of those batches.
    pub fn stretch(self) -> usize {
        32 / self.width()
    }
}

/// What the planner needs to know of a reduction.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    pub element_bytes: usize,
    pub inputs: usize,
    /// The number of elements that a thread should take at a time.
    pub batch: usize,
    /// Whether a thread has the registers for several lanes.
    pub light: bool,
    /// The steps of work for an element.
    pub work: usize,
    pub tally_words: usize,
    pub digest_words: usize,
    /// The number of terms that go into a tally for an element that misses its band, or 0 if no element can miss.
    pub spills: usize,
    /// The number of sums and counts that go into a tally when a thread empties its registers.
    pub deposits: usize,
}

/// One dispatch of a reduction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WalkPlan {
    pub pattern: Pattern,
    pub offsets: [i64; 4],
    /// The kept axes. For columns, a step along the last one is a whole vector.
    pub kept: Vec<Dim>,
    /// The number of lanes. Where rows lie abreast, the columns of each of those rows count separately.
    pub lanes: usize,
    /// The true length of a row where rows lie abreast, and otherwise 0. See [`Self::by_columns`].
    pub period: usize,
    /// The reduced axes other than `run`.
    pub runs: Vec<Dim>,
    /// The reduced axis along which a batch lies.
    pub run: Dim,
    pub batches_per_run: usize,
    pub batches_per_thread: usize,
    /// The number of a workgroup's threads that share a lane, which is a power of two.
    pub members: usize,
    /// The number of those members whose loads interleave, which is a power of two.
    pub team: usize,
    /// Whether neighbouring threads take neighbouring lanes, rather than neighbouring parts of one.
    pub lanes_fastest: bool,
    /// The number of lanes that a thread takes one after another.
    pub repeats: usize,
    pub workgroups: (usize, usize),
}

impl WalkPlan {
    pub fn runs_per_lane(&self) -> usize {
        self.runs.iter().map(|dim| dim.len).product()
    }

    /// Returns the number of batches in a lane. What a team takes together counts as one batch.
    pub fn batches(&self) -> usize {
        self.runs_per_lane() * self.batches_per_run
    }

    /// Returns the dispatch that adds `count` lanes of this direct dispatch again, picking them from a list.
    pub fn for_listed(&self, count: usize) -> Self {
        Self { lanes: count, repeats: 1, workgroups: (count.div_ceil(THREADS), 1), ..self.clone() }
    }

    /// Returns the number of threads that have work in each lane.
    pub fn threads_per_lane(&self) -> usize {
        self.batches().div_ceil(self.batches_per_thread) * self.team
    }

    /// Returns the number of digests that threads leave for each lane of the region, counting each of the rows that lie
    /// abreast.
    pub fn digests_per_lane(&self) -> usize {
        self.threads_per_lane() * if self.period > 0 { self.pattern.vector } else { 1 }
    }

    /// Returns the number of loads that cover a run, wherever it starts.
    pub(super) fn steps(&self) -> usize {
        if self.pattern.traversal != Traversal::Rows {
            return self.run.len;
        }
        let vector = self.pattern.vector;
        let aligned = is_aligned(self.offsets, self.kept.iter().chain(&self.runs), vector, |at| at[0]);
        (self.run.len + if aligned { 0 } else { vector - 1 }).div_ceil(vector)
    }

    /// Plans one thread for each lane. It goes by rows where vector loads suit, and by strides otherwise.
    pub(super) fn unshared(region: &Region, workload: Workload, tuning: &Tuning) -> Self {
        let (kept, mut runs) = (region.kept(), region.reduced());
        // A batch never spans two runs, so a very short run would leave most of it empty.
        let longest = (0..runs.len()).max_by_key(|&axis| runs[axis].len.min(FULL_RUN));
        let run = longest.map_or(Dim::SINGLE, |axis| runs.remove(axis));
        let (short, long) = (run.len <= SHORT_RUN.min(workload.batch), run.len >= LONG_RUN);
        let batch =
            if short { workload.batch.min(SHORT_RUN) } else { workload.batch << usize::from(long && workload.light) };
        let vector = (VECTOR_BYTES / workload.element_bytes).min(batch);
        let others = || kept.iter().chain(&runs);
        let by_rows = run.strides[..workload.inputs].iter().all(|&stride| stride == 1)
            && vector * workload.element_bytes >= size_of::<u32>()
            && is_aligned(region.offsets, others(), vector, |at| at[0] - at[workload.inputs - 1])
            && (run.len >= UNALIGNED_RUN_LOADS * vector || is_aligned(region.offsets, others(), vector, |at| at[0]));
        let (traversal, vector) = if by_rows { (Traversal::Rows, vector) } else { (Traversal::Strided, 1) };
        let nested = kept.len() > 1 || !runs.is_empty();
        let lane_stride = kept.last().map_or(0, |dim| dim.strides[0]);
        let mut plan = Self {
            pattern: Pattern {
                traversal,
                vector,
                loads: batch / vector,
                nested,
                staged: false,
                pooled: false,
                in_float64: tuning.adds_in_float64,
                short,
                long,
                bare: false,
                in_step: false,
                ladder: false,
            },
            offsets: region.offsets,
            lanes: region.lanes(),
            period: 0,
            lanes_fastest: lane_stride != 0 && lane_stride < run.strides[0],
            kept,
            runs,
            run,
            batches_per_run: 0,
            batches_per_thread: 0,
            members: 1,
            team: 1,
            repeats: 1,
            workgroups: (region.lanes().div_ceil(THREADS), 1),
        };
        plan.batches_per_run = plan.steps().div_ceil(plan.pattern.loads);
        plan.batches_per_thread = plan.batches();
        plan
    }

    /// Plans the same work by vectors of columns, if those are aligned.
    ///
    /// Rows whose length is no multiple of a vector are laid abreast: several consecutive rows count as one, whose
    /// length is such a multiple. That leaves the last few rows for a second dispatch.
    pub(super) fn by_columns(&self, workload: Workload) -> Option<Vec<Self>> {
        let vector = (VECTOR_BYTES / workload.element_bytes).min(MOST_COLUMNS);
        let (&across, outer) = self.kept.split_last()?;
        if !workload.light || vector == 1 || across.strides[0] != 1 {
            return None;
        }
        let mut plan = self.clone();
        plan.pattern = Pattern {
            traversal: Traversal::Columns,
            vector,
            loads: (workload.batch << usize::from(self.pattern.long)) / vector,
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
        let may_lie_abreast = !plan.pattern.nested && self.run.strides == [across.len as i64, 0, 0, 0];
        if !may_lie_abreast || self.run.len < ABREAST_ROWS * vector {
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
}

/// Returns whether `address` of every index that the axes reach is a multiple of `vector`.
fn is_aligned<'a>(
    offsets: [i64; 4],
    dims: impl Iterator<Item = &'a Dim>,
    vector: usize,
    address: impl Fn([i64; 4]) -> i64,
) -> bool {
    dims.map(|dim| dim.strides).chain([offsets]).all(|at| address(at) % vector as i64 == 0)
}
