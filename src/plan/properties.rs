//! Property tests of what must hold of the plans for any view, any reduction and any tuning.

use super::*;
use crate::shape::{DType, Layout, Span};
use proptest::prelude::*;

/// The most boxes that are checked for each view. A huge view has too many to check them all.
const BOXES: usize = 40;

/// Generates views of a few long axes or very many short ones, with gaps, reversals and broadcasts.
fn view() -> impl Strategy<Value = Layout> {
    let len = prop_oneof![1..5usize, 1..70usize, 250..5000usize, 60_000..3_000_000usize];
    let step = || prop::sample::select(&[1i64, 1, 1, 1, -1, 2, 0]);
    let axes =
        prop_oneof![prop::collection::vec((len, step()), 1..4), prop::collection::vec((2..4usize, step()), 8..26)];
    let in_any_order = axes.prop_flat_map(|axes| (Just(Vec::from_iter(0..axes.len())).prop_shuffle(), Just(axes)));
    let within_limit = in_any_order
        .prop_filter("too many elements", |(_, axes)| axes.iter().map(|axis| axis.0 as f64).product::<f64>() < 1e12);
    within_limit.prop_map(|(order, axes)| {
        let stored: Vec<usize> = axes.iter().map(|&(len, step)| len * step.abs().max(1) as usize).collect();
        let take = |layout: Layout, (axis, &(len, step)): (usize, &(usize, i64))| {
            layout.sliced(axis, Span { start: if step < 0 { len - 1 } else { 0 }, len, step })
        };
        axes.iter().enumerate().fold(Layout::packed(&stored), take).permuted(&order)
    })
}

/// Generates the loads of reductions, from a sum of bytes to a dot product of `complex128`.
fn workload() -> impl Strategy<Value = Workload> {
    let workload = |element_bytes, inputs, batch, light, spills| Workload {
        element_bytes,
        inputs,
        batch,
        light,
        work: if light { 1 } else { 64 },
        tally_words: 28 * spills,
        digest_words: if spills == 0 { 3 } else { 0 },
        spills,
        deposits: spills + 4,
    };
    prop::sample::select(vec![
        workload(1, 1, 16, true, 0),
        workload(2, 1, 16, true, 1),
        workload(4, 1, 16, true, 1),
        workload(4, 1, 1, false, 0),
        workload(8, 1, 8, true, 1),
        workload(8, 1, 4, false, 2),
        workload(16, 1, 2, false, 4),
        workload(16, 2, 2, false, 4),
    ])
}

fn tuning() -> impl Strategy<Value = Tuning> {
    prop::sample::select(&[Tuning::HARDWARE, Tuning::INTEGRATED, Tuning::SOFTWARE])
}

/// Returns whether the threads reach every lane, and every element of each.
fn covers(plan: &WalkPlan) -> bool {
    let lanes = plan.workgroups.0 * (THREADS / plan.members) * plan.pattern.width() * plan.repeats;
    let teams = plan.workgroups.1 * plan.members / plan.team;
    let run = plan.batches_per_run * plan.team * plan.pattern.batch() / plan.pattern.width();
    lanes >= plan.lanes && teams * plan.batches_per_thread >= plan.batches() && run >= plan.run.len
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_reduction_is_covered_within_the_bounds(
        view in view(), reduced: u32, workload in workload(), tuning in tuning()
    ) {
        let (axes, kept): (Vec<usize>, Vec<usize>) = (0..view.shape.len()).partition(|axis| reduced >> axis & 1 == 1);
        let target = Layout::packed(&kept.iter().map(|&axis| view.shape[axis]).collect::<Vec<_>>());
        let other = Layout::packed(&view.shape);
        let region = Region::new(&[&view, &other][..workload.inputs], &target, &axes, false).simplified(0);

        // The smallest slot that a slab counts on has 16 bytes.
        let slab = region.clone().split(|part| lane_cut(part, tuning.scratch_bytes / 16)).next().unwrap();
        for part in slab.numbered().split(|part| work_cut(part, tuning.most_elements(workload.work))).take(BOXES) {
            let plans = plan_shared(&part.clone().simplified(0), workload, &tuning);
            for plan in &plans {
                prop_assert!(plan.check(workload, &tuning).is_ok() && covers(plan), "{plan:?}");
            }
            let elements: usize = plans.iter().map(|plan| plan.lanes * plan.runs_per_lane() * plan.run.len).sum();
            prop_assert_eq!(elements, part.elements());
        }

        if let Some(plan) = plan_rows(&region, workload, &tuning).filter(|plan| plan.workgroups.0 <= MAX_WORKGROUPS) {
            prop_assert!(plan.check(workload, &tuning).is_ok() && covers(&plan), "{plan:?}");
            prop_assert!(THREADS / plan.members * workload.tally_words <= STAGE_WORDS, "{plan:?}");
        }

        if suits_direct(&region, workload, &tuning) {
            for part in region.split(|part| lane_cut(part, tuning::DIRECT_LANES)).take(BOXES) {
                let Some(plan) = plan_direct(&part, workload, &tuning) else { continue };
                prop_assert!(plan.check(workload, &tuning).is_ok() && covers(&plan), "{plan:?}");
                prop_assert!(plan.for_listed(plan.lanes).check(workload, &tuning).is_ok(), "{plan:?}");
            }
        }
    }

    #[test]
    fn a_copy_is_covered_within_the_bounds(view in view(), tuning in tuning()) {
        let region = Region::new(&[&view], &Layout::packed(&view.shape), &[], false).simplified(TARGET);
        for part in region.split(|part| map_cut(part, MapCost::USUAL, &tuning)).take(BOXES) {
            let plan = plan_map(&part, 1, MapCost::USUAL, &tuning);
            prop_assert!(plan.check(&tuning).is_ok(), "{plan:?}");
            let (x, y, z) = plan.workgroups;
            prop_assert!(x * plan.tile_width * plan.repeats >= plan.across.len);
            prop_assert!(y * (THREADS / plan.tile_width) >= plan.down.len);
            let patch = plan.pattern.vector * plan.pattern.rows();
            prop_assert_eq!(plan.across.len * plan.down.len * z * patch, part.elements());
        }
    }
}

#[test]
fn heavy_work_gets_short_dispatches_on_an_integrated_gpu() {
    let view = Layout::packed(&[1 << 28]);
    let largest = |cost: MapCost, tuning: Tuning| {
        let parts = Region::new(&[&view], &view, &[], false).split(|part| map_cut(part, cost, &tuning));
        parts.map(|part| part.elements()).max().unwrap()
    };
    assert_eq!(largest(MapCost::DIVISION, Tuning::INTEGRATED), 1 << 22);
    assert_eq!(largest(MapCost::of_remainder(DType::Float64), Tuning::INTEGRATED), 1 << 16);
    assert_eq!(largest(MapCost::of_remainder(DType::Float64), Tuning::HARDWARE), 1 << 20);
}

#[test]
fn a_plan_with_too_many_turns_is_refused() {
    let workload = Workload {
        element_bytes: 16,
        inputs: 2,
        batch: 2,
        light: false,
        work: 4,
        tally_words: 540,
        digest_words: 0,
        spills: 4,
        deposits: 2,
    };
    let view = Layout::packed(&[2; 12]);
    let region = Region::new(&[&view, &view.transposed()], &Layout::packed(&[]), &Vec::from_iter(0..12), false);
    let careless = plan_direct(&region, workload, &Tuning { loop_turns: usize::MAX, ..Tuning::SOFTWARE }).unwrap();
    assert!(careless.check(workload, &Tuning::SOFTWARE).is_err());
    assert_eq!(plan_direct(&region, workload, &Tuning::SOFTWARE), None);
}
