//! What one thread holds of one lane.

use super::batch::{self, Batch};
use super::recipe::{Recipe, Record};
use super::record;
use super::walk::{self, Cursor, Lane, Walk};
use super::window::{self, HEADROOM, Window};
use crate::kernels::number::wide::{self, Wide};
use crate::plan::Pattern;
use cubecl::prelude::*;

#[derive(CubeType)]
pub struct Accumulator {
    pub window: Window,
    pub counts: Wide,
    pub record: Wide,
}

#[cube]
pub fn empty(#[comptime] recipe: Recipe) -> Accumulator {
    Accumulator {
        window: window::empty(recipe),
        counts: wide::zero(comptime!(recipe.counter_count())),
        record: wide::zero(comptime!(recipe.record_words())),
    }
}

/// Takes in a batch. Gives false if its sums missed the window, and are still to be added.
#[cube]
pub fn push(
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
