//! The elements of one lane that a thread takes at a time, and which of them count.

use super::recipe::{Counter, NanPolicy, Recipe};
use crate::kernels::number::element;
use crate::kernels::number::real::{INFINITE, NAN};
use crate::kernels::number::wide::{self, Wide};
use cubecl::prelude::*;

#[derive(CubeType)]
pub struct Batch {
    /// Each element of the first input, followed by that of the second.
    pub words: Wide,
    /// A bit for each element that lies in the lane and is not missing.
    pub present: u32,
    pub missing: u32,
}

/// A batch after the NaN policy. Elements that do not take part are zeros, as far as sums are concerned.
#[derive(CubeType)]
pub struct Screened {
    pub words: Wide,
    /// A bit for each element that takes part.
    pub used: u32,
    /// What each of the recipe's counters gains.
    pub counts: Wide,
}

/// The words of every input at one place in a batch.
#[cube]
pub fn element_at(words: &Wide, #[comptime] index: usize, #[comptime] recipe: Recipe) -> Wide {
    let len = comptime!(recipe.element_words());
    wide::slice(words, comptime!(index * len), len)
}

/// One real part of one input.
#[cube]
pub fn channel(words: &Wide, #[comptime] index: usize, #[comptime] channel: usize, #[comptime] recipe: Recipe) -> Wide {
    let len = comptime!(recipe.dtype().part_words());
    wide::slice(words, comptime!(index * recipe.element_words() + channel * len), len)
}

#[cube]
fn count(counts: &mut Wide, bits: u32, #[comptime] counter: Counter, #[comptime] recipe: Recipe) {
    if comptime!(recipe.counts(counter)) {
        counts.push(u32::count_ones(bits));
    }
}

#[cube]
pub fn screen(batch: &Batch, #[comptime] recipe: Recipe) -> Screened {
    let dtype = comptime!(recipe.dtype());
    let elements = comptime!(batch.words.len() / recipe.element_words());
    let mut nan = 0u32;
    let mut infinite = 0u32;
    let mut nonzero = 0u32;
    #[unroll]
    for i in 0..elements {
        let words = element_at(&batch.words, i, recipe);
        let flag = comptime!(1u32 << i);
        if comptime!(recipe.nan != NanPolicy::Propagate) {
            let kind = element::classify(&words, dtype);
            nan |= select(kind == NAN, flag, 0u32);
            if comptime!(recipe.nan == NanPolicy::FiniteOnly) {
                infinite |= select(kind == INFINITE, flag, 0u32);
            }
        }
        if comptime!(recipe.counts(Counter::Nonzero)) {
            nonzero |= select(element::is_zero(&words, dtype), 0u32, flag);
        }
    }
    let used = batch.present & ((nan | infinite) ^ 0xffff_ffffu32);
    let kept = if comptime!(recipe.nan == NanPolicy::Lose) { batch.present } else { used };
    let mut counts = Wide::new();
    count(&mut counts, kept, Counter::Kept, recipe);
    count(&mut counts, used & nonzero, Counter::Nonzero, recipe);
    count(&mut counts, batch.missing, Counter::Missing, recipe);
    count(&mut counts, batch.present & nan, Counter::Nan, recipe);
    count(&mut counts, batch.present & infinite, Counter::Infinite, recipe);

    let mut words = Wide::new();
    #[unroll]
    for i in 0..comptime!(batch.words.len()) {
        let flag = comptime!(1u32 << (i / recipe.element_words()));
        words.push(if comptime!(recipe.sum_count() > 0) {
            select(used & flag != 0, batch.words[i], 0u32)
        } else {
            batch.words[i]
        });
    }
    Screened { words, used, counts }
}
