//! What one thread holds of one lane.

use super::batch::{self, Batch};
use super::recipe::{Recipe, Record};
use super::record;
use super::walk::{self, Cursor, Lane, Walk};
use super::window::{self, HEADROOM, Window};
use crate::kernels::memory::Input;
use crate::kernels::number::wide::{self, Wide};
use crate::plan::Pattern;
use cubecl::prelude::*;

#[derive(CubeType)]
pub struct Accumulator {
    pub window: Window,
    pub counts: Wide,
    pub record: Wide,
}

/// One for each of a thread's lanes.
#[cube]
pub fn empty(#[comptime] pattern: Pattern, #[comptime] recipe: Recipe) -> Sequence<Accumulator> {
    let mut states = Sequence::<Accumulator>::new();
    #[unroll]
    for _ in 0..comptime!(pattern.width()) {
        let counts = wide::zero(comptime!(recipe.counter_count()));
        states.push(Accumulator {
            window: window::empty(recipe),
            counts,
            record: wide::zero(comptime!(recipe.record_words())),
        });
    }
    states
}

/// Takes in a batch for each lane. Gives a bit for each whose sums missed its window, and are still to be added.
#[cube]
pub fn take(
    states: &mut Sequence<Accumulator>,
    inputs: &Sequence<Input>,
    walk: &Walk,
    lane: &Lane,
    cursor: &Cursor,
    #[comptime] pattern: Pattern,
    #[comptime] recipe: Recipe,
) -> u32 {
    #[allow(unused_assignments)]
    let mut missed = 0u32;
    // Most batches of a long run lie wholly inside it, and have code of their own that needs no bounds.
    if comptime!(pattern.long && !recipe.may_skip() && recipe.load().light) {
        if walk::is_interior(walk, lane, cursor, pattern) {
            missed = push_all(
                states,
                &walk::load(inputs, walk, lane, cursor, true, pattern, recipe),
                walk,
                lane,
                cursor,
                pattern,
                recipe,
            );
        } else {
            missed = push_all(
                states,
                &walk::load(inputs, walk, lane, cursor, false, pattern, recipe),
                walk,
                lane,
                cursor,
                pattern,
                recipe,
            );
        }
    } else {
        missed = push_all(
            states,
            &walk::load(inputs, walk, lane, cursor, false, pattern, recipe),
            walk,
            lane,
            cursor,
            pattern,
            recipe,
        );
    }
    missed
}

#[cube]
fn push_all(
    states: &mut Sequence<Accumulator>,
    batches: &Sequence<Batch>,
    walk: &Walk,
    lane: &Lane,
    cursor: &Cursor,
    #[comptime] pattern: Pattern,
    #[comptime] recipe: Recipe,
) -> u32 {
    let mut missed = 0u32;
    #[unroll]
    for column in 0..comptime!(pattern.width()) {
        let fits = push(states.index_mut(column), batches.index(column), walk, lane, cursor, pattern, recipe);
        missed |= select(fits, 0u32, comptime!(1u32 << column));
    }
    missed
}

#[cube]
fn push(
    state: &mut Accumulator,
    batch: &Batch,
    walk: &Walk,
    lane: &Lane,
    cursor: &Cursor,
    #[comptime] pattern: Pattern,
    #[comptime] recipe: Recipe,
) -> bool {
    let screened = batch::screen(batch, recipe);
    #[unroll]
    for index in 0..comptime!(recipe.counter_count()) {
        state.counts[index] += screened.counts[index];
    }
    if comptime!(recipe.has_position()) {
        let key = record::best_key(&screened, recipe.record, recipe);
        let leads = !wide::less(&key, &wide::slice(&state.record, 2usize, comptime!(key.len())));
        if select(screened.used != 0, leads, false) {
            let position = walk::first_position(walk, lane, cursor, record::ties(&screened, &key, recipe), pattern);
            record::merge(&mut state.record, &record::positioned(&key, &position), recipe);
        }
    } else if comptime!(recipe.record != Record::None) {
        record::merge(&mut state.record, &record::of_batch(&screened, recipe), recipe);
    }
    window::push(&mut state.window, &screened.words, select(lane.batches == 1, 0u32, HEADROOM), recipe)
}
