//! The elements of one lane that a thread takes at a time, and which of them take part.

use super::elements::{Elements, NanPolicy};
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
    /// Whether its kernel may use 64-bit numbers.
    #[cube(comptime)]
    pub wide: bool,
}

/// A bit for each element of a batch, after the NaN policy.
#[derive(CubeType)]
pub struct Screened {
    /// Those that take part.
    pub used: u32,
    /// NaN and infinities that do not.
    pub nan: u32,
    pub infinite: u32,
}

/// The words of every input at one place in a batch.
#[cube]
pub fn element_at(words: &Wide, #[comptime] index: usize, #[comptime] elements: Elements) -> Wide {
    let len = comptime!(elements.words());
    wide::slice(words, comptime!(index * len), len)
}

/// One real part of one input.
#[cube]
pub fn channel(
    words: &Wide,
    #[comptime] index: usize,
    #[comptime] channel: usize,
    #[comptime] elements: Elements,
) -> Wide {
    let len = comptime!(elements.dtype().part_words());
    wide::slice(words, comptime!(index * elements.words() + channel * len), len)
}

/// The worst kind among the inputs at one place in a batch.
#[cube]
fn kind_at(words: &Wide, #[comptime] index: usize, #[comptime] elements: Elements) -> u32 {
    let all = element_at(words, index, elements);
    let len = comptime!(elements.dtype().words());
    // Of two inputs that differ in type, only one has floats.
    if comptime!(elements.dtype_of(0) == elements.dtype_of(1)) {
        element::classify(&all, comptime!(elements.dtype()))
    } else {
        let input = comptime!(usize::from(elements.dtype().is_integer()));
        element::classify(&wide::slice(&all, comptime!(input * len), len), comptime!(elements.dtype_of(input)))
    }
}

#[cube]
pub fn screen(batch: &Batch, #[comptime] elements: Elements) -> Screened {
    let mut nan = 0u32;
    let mut infinite = 0u32;
    if comptime!(elements.nan != NanPolicy::Propagate) {
        #[unroll]
        for i in 0..comptime!(batch.words.len() / elements.words()) {
            let kind = kind_at(&batch.words, i, elements);
            let flag = comptime!(1u32 << i);
            nan |= select(kind == NAN, flag, 0u32);
            if comptime!(elements.nan == NanPolicy::FiniteOnly) {
                infinite |= select(kind == INFINITE, flag, 0u32);
            }
        }
    }
    let used = batch.present & ((nan | infinite) ^ 0xffff_ffffu32);
    Screened { used, nan: batch.present & nan, infinite: batch.present & infinite }
}

/// The words of a batch, with zeros for the elements that do not take part.
#[cube]
pub fn addends(batch: &Batch, screened: &Screened, #[comptime] elements: Elements) -> Wide {
    let mut words = Wide::new();
    #[unroll]
    for i in 0..comptime!(batch.words.len()) {
        let flag = comptime!(1u32 << (i / elements.words()));
        words.push(select(screened.used & flag != 0, batch.words[i], 0u32));
    }
    words
}
