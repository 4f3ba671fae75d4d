//! Plans the dispatches of a reduction. Threads may share lanes, take whole lanes each, or take segments of groups.

use super::region::{Dim, Region, TARGET};
use super::tuning::{
    BARE_THREAD_ELEMENTS, FAR_ROW_BYTES, FEW_COLUMNS, LONG_RUN, MAX_THREAD_ELEMENTS, MOST_COLUMNS, ROWS_IN_STEP,
    SEGMENT_BATCH, STAGE_WORDS, STAGED_MEMBERS, THREADS, Tuning, WORKGROUP_WORDS,
};
use super::walk::{Pattern, Traversal, WalkPlan, Workload};

/// Plans the dispatches that add a box to its lanes' slots.
pub fn plan_shared(region: &Region, workload: Workload, tuning: &Tuning) -> Vec<WalkPlan> {
    if region.elements() <= tuning.bare_elements {
        return vec![plan_bare(region, workload, tuning)];
    }
    let plan = WalkPlan::unshared(region, workload, tuning);
    // In a later piece of an array, the first row that starts a vector may be a few rows in.
    let after = |rows: usize| {
        let axis = region.dims.iter().position(|dim| dim.reduced && *dim == plan.run && dim.len >= LONG_RUN)?;
        let rest = WalkPlan::unshared(&region.narrowed(axis, rows, plan.run.len - rows), workload, tuning)
            .by_columns(workload)?;
        Some([vec![WalkPlan::unshared(&region.narrowed(axis, 0, rows), workload, tuning)], rest].concat())
    };
    let plans = plan.by_columns(workload).or_else(|| (1..MOST_COLUMNS).find_map(after)).unwrap_or_else(|| vec![plan]);
    plans.into_iter().map(|plan| plan.shared(1, workload, tuning)).collect()
}

/// Plans the dispatch for so few elements that only the time to compile its kernel matters.
fn plan_bare(region: &Region, workload: Workload, tuning: &Tuning) -> WalkPlan {
    let workload = Workload { batch: 1, light: false, ..workload };
    let tuning = Tuning { least_per_thread: BARE_THREAD_ELEMENTS, least_team: 1, ..*tuning };
    let mut plan = WalkPlan::unshared(region, workload, &tuning).shared(1, workload, &tuning);
    // One kernel then serves every length and every stride.
    let pattern = Pattern { traversal: Traversal::Strided, staged: false, short: false, long: false, ..plan.pattern };
    plan.pattern = Pattern { bare: true, ladder: false, pooled: false, in_float64: false, ..pattern };
    plan
}

/// Plans the dispatch in which a workgroup adds whole lanes and finishes them, if the lanes are many and each suits one
/// workgroup.
pub fn plan_rows(region: &Region, workload: Workload, tuning: &Tuning) -> Option<WalkPlan> {
    let stage_words = if workload.tally_words > 0 { STAGE_WORDS } else { 0 };
    let has_room = tuning.stages && (1..=WORKGROUP_WORDS).contains(&(stage_words + THREADS * workload.digest_words));
    if !has_room || region.lanes() < tuning.finished_rows || region.elements() <= tuning.bare_elements {
        return None;
    }
    let unshared = Some(WalkPlan::unshared(region, workload, tuning)).filter(|plan| !plan.lanes_fastest)?;
    let least_members = (THREADS * workload.tally_words).div_ceil(STAGE_WORDS);
    let mut plan = unshared.shared(least_members, workload, tuning);
    plan.pattern.staged = true;
    (plan.workgroups.1 == 1).then_some(plan)
}

impl WalkPlan {
    /// Splits each lane over threads and workgroups. A workgroup is a tile of lanes by members:
    ///
    /// ```text
    ///              members          the next workgroup, on the same lanes
    ///          ┌─────────────┐ ┌─────────────┐
    ///  lane 0  │ t0 t1 t2 t3 │ │ t4 t5 t6 t7 │     each thread takes
    ///  lane 1  │ t0 t1 t2 t3 │ │ t4 t5 t6 t7 │     `batches_per_thread` of its lane
    ///          └─────────────┘ └─────────────┘
    /// ```
    fn shared(mut self, least_members: usize, workload: Workload, tuning: &Tuning) -> Self {
        let rows_are_far_apart = self.run.strides[0] as usize * workload.element_bytes >= FAR_ROW_BYTES;
        if tuning.in_step && self.pattern.traversal == Traversal::Columns && self.pattern.long && rows_are_far_apart {
            self.pattern = Pattern { in_step: true, loads: ROWS_IN_STEP, ..self.pattern };
        }
        // A few elements are added sooner than the rungs of a ladder.
        self.pattern.ladder = tuning.ladders && self.pattern.long;
        let wanted = self.threads_wanted_per_lane(tuning).max(least_members);

        // Columns are read a row at a time, so the tile first spans lanes. The threads that are left over share those
        // lanes.
        let lanes_side_by_side =
            if self.lanes_fastest { self.lane_vectors().next_power_of_two().min(tuning.column_tile) } else { 1 };
        self.members = (THREADS / lanes_side_by_side).min(wanted.next_power_of_two());

        // A team's loads interleave within one run, so it has no more threads than a run has whole batches.
        if tuning.interleave {
            let whole_batches = (self.steps() / self.pattern.loads).max(1);
            self.team = self.members.min(1 << whole_batches.ilog2());
        }
        self.batches_per_run = self.steps().div_ceil(self.pattern.loads * self.team);

        // Every member of a workgroup gets work, and the batches are dealt evenly to their teams.
        let teams_per_lane = wanted.next_multiple_of(self.members) / self.team;
        self.batches_per_thread = self.batches().div_ceil(teams_per_lane).min(self.most_batches(workload, tuning));

        let vectors_per_workgroup = THREADS / self.members;
        self.workgroups =
            (self.lane_vectors().div_ceil(vectors_per_workgroup), self.threads_per_lane().div_ceil(self.members));

        let stage_words = vectors_per_workgroup * self.pattern.width() * workload.tally_words;
        self.pattern.staged =
            tuning.stages && self.members >= STAGED_MEMBERS && (1..=STAGE_WORDS).contains(&stage_words);
        self.pattern.pooled = tuning.pools && self.pattern.staged && !self.lanes_fastest;
        self
    }

    /// Returns the number of lanes, counting those that one thread walks together as one.
    fn lane_vectors(&self) -> usize {
        self.lanes.div_ceil(self.pattern.width())
    }

    /// Returns enough threads for each lane to fill the device, unless that would leave a thread too little work to be
    /// worth its start and its deposit.
    fn threads_wanted_per_lane(&self, tuning: &Tuning) -> usize {
        // A batch that a run only partly fills costs as much as a full one.
        let lane_elements = self.batches_unshared() * self.pattern.batch();
        let walks_down_columns = self.lanes_fastest && self.lanes > FEW_COLUMNS;
        let most =
            if walks_down_columns { tuning.most_per_column * self.pattern.width() } else { tuning.most_per_thread };
        let even_share = lane_elements * self.lane_vectors() / tuning.threads;
        let team =
            if self.lanes_fastest || !tuning.interleave { 1 } else { tuning.least_team.min(self.batches_unshared()) };
        lane_elements.div_ceil(even_share.max(tuning.least_per_thread).min(most)).max(team)
    }

    /// Returns the number of batches in a lane, if one thread takes them all.
    fn batches_unshared(&self) -> usize {
        self.runs_per_lane() * self.steps().div_ceil(self.pattern.loads)
    }
}

/// Returns whether the lanes are so short, or so many, that each thread should reduce whole lanes.
pub fn suits_direct(region: &Region, workload: Workload, tuning: &Tuning) -> bool {
    let length = region.lane_length();
    if length == 0 || length > MAX_THREAD_ELEMENTS {
        return false;
    }
    let Some(plan) = plan_direct(region, workload, tuning) else { return false };
    // Only a product's lanes share their elements, through the cache, so that threads need not load side by side.
    let plentiful = plan.lanes >= tuning.plentiful_lanes && !plan.lanes_fastest || region.product_axes().is_some();
    length <= tuning.direct_length || plentiful
}

/// Plans the dispatch in which each thread reduces whole lanes, if one thread may take so much.
pub fn plan_direct(region: &Region, workload: Workload, tuning: &Tuning) -> Option<WalkPlan> {
    let mut plan = WalkPlan::unshared(region, workload, tuning);
    // A lane that misses its band is added again, whole, by one thread of the other kernel.
    if plan.batches_per_thread > plan.most_batches(workload, tuning) {
        return None;
    }
    let lanes_per_busy_thread = (plan.lanes / tuning.threads).max(1);
    plan.repeats = tuning.repeats.min(lanes_per_busy_thread).min(plan.most_repeats(tuning));
    (plan.repeats > 0).then(|| WalkPlan { workgroups: (plan.lanes.div_ceil(THREADS * plan.repeats), 1), ..plan })
}

/// Plans the dispatch over a column in which each thread takes one segment of a group.
pub fn plan_segments(column: &Region, segments: usize, workload: Workload, tuning: &Tuning) -> WalkPlan {
    let across = Dim { len: segments, ..Dim::SINGLE };
    let down = Dim { len: workload.batch.min(SEGMENT_BATCH), ..column.dims[0] };
    let mut plan = WalkPlan::unshared(&Region { offsets: column.offsets, dims: vec![across, down] }, workload, tuning);
    plan.pattern = Pattern {
        traversal: Traversal::Segments,
        vector: 1,
        loads: down.len,
        short: false,
        long: false,
        ..plan.pattern
    };
    plan.kept[0].strides[TARGET] = 1;
    plan.batches_per_thread = tuning.segment_rows.div_ceil(down.len);
    plan
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shape::{Layout, Span};

    const FLOAT32_SUM: Workload = Workload {
        element_bytes: 4,
        inputs: 1,
        batch: 16,
        light: true,
        work: 1,
        tally_words: 28,
        digest_words: 0,
        spills: 1,
        deposits: 1,
    };

    fn plan(view: &Layout, axes: &[usize]) -> Vec<WalkPlan> {
        let kept: Vec<usize> = (0..view.shape.len()).filter(|a| !axes.contains(a)).map(|a| view.shape[a]).collect();
        plan_shared(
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
    fn a_small_matrix_is_spread_over_a_card_and_staged() {
        for axis in [0, 1] {
            let plan = plan(&Layout::packed(&[1024, 512]), &[axis]).remove(0);
            assert!(plan.workgroups.0 * plan.workgroups.1 >= 64 && plan.pattern.staged, "{plan:?}");
        }
    }

    #[test]
    fn odd_rows_lie_abreast_and_the_rest_follow() {
        let plans = plan(&Layout::packed(&[1001, 3]), &[0]);
        let shapes: Vec<_> =
            plans.iter().map(|plan| (plan.offsets[0], plan.run.len, plan.lanes, plan.period)).collect();
        assert_eq!(shapes, [(0, 250, 12, 3), (3000, 1, 3, 3)]);
    }
}
