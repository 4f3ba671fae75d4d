//! The elements of one lane that a thread takes at a time, and which of them take part.

use super::elements::{Elements, NanPolicy};
use crate::kernels::number::element;
use crate::kernels::number::real::{INFINITE, NAN};
use crate::kernels::number::wide::{self, Wide};
use cubecl::prelude::*;

#[derive(CubeType)]
pub struct Batch {
    /// The words of the elements. Each element of the first input is followed by its partner in the second.
    pub words: Wide,
    /// A bit for each element that lies in the lane and is not missing.
    pub present: u32,
    /// A bit for each element that lies in the lane and is missing.
    pub missing: u32,
    /// Whether the kernel may use 64-bit numbers.
    #[cube(comptime)]
    pub wide: bool,
}

/// How the NaN policy sorts the elements of a batch. Each field has a bit for each element.
#[derive(CubeType)]
pub struct Screened {
    /// The elements that take part.
    pub used: u32,
    /// The NaN that are skipped.
    pub nan: u32,
    /// The infinities that are skipped.
    pub infinite: u32,
}

/// Returns the words of every input's element at one index of a batch.
#[cube]
pub fn element_at(words: &Wide, #[comptime] index: usize, #[comptime] elements: Elements) -> Wide {
    let len = comptime!(elements.words());
    wide::slice(words, comptime!(index * len), len)
}

/// Returns one channel of the elements at one index of a batch. The channels are the real parts of each input in turn.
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

/// Returns the worst kind among the inputs' elements at one index of a batch.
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

/// Applies the NaN policy to a batch.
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

/// Returns the words of a batch, with zeros for the elements that do not take part.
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
