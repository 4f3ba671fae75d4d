//! Finds the leading digits of an integer that is too long for registers, and so comes a word at a time.

use crate::kernels::number::real::{self, Real};
use crate::kernels::number::wide::{self, Wide};
use cubecl::prelude::*;

/// Keeps the leading words of a long integer that is fed to it from the least significant word up.
#[derive(CubeType)]
pub struct Leading {
    /// The words that were fed last.
    recent: Wide,
    /// The bitwise or of all the words before those.
    below_recent: u32,
    /// `top` and `below_top` are `recent` and `below_recent` as they were at the last word that was not zero.
    top: Wide,
    below_top: u32,
    /// Every word that is not zero lies in `low..high`.
    pub low: u32,
    pub high: u32,
}

#[cube]
pub fn new(#[comptime] digits: usize) -> Leading {
    let len = comptime!(digits + 1);
    let none = 0u32.runtime();
    Leading {
        recent: wide::zero(len),
        below_recent: none,
        top: wide::zero(len),
        below_top: none,
        low: none,
        high: none,
    }
}

#[cube]
pub fn feed(leading: &mut Leading, index: u32, word: u32) {
    leading.below_recent |= leading.recent[0];
    let recent = wide::with_top(&wide::slice(&leading.recent, 1usize, comptime!(leading.recent.len())), word);
    wide::assign(&mut leading.recent, &recent);
    if word != 0 {
        wide::assign(&mut leading.top, &leading.recent);
        leading.below_top = leading.below_recent;
        leading.low = select(leading.high == 0, index, leading.low);
        leading.high = index + 1;
    }
}

#[cube]
pub fn to_real(leading: &Leading, negative: bool, kind: u32, #[comptime] least: i32) -> Real {
    let len = comptime!(leading.top.len());
    let scale = 32 * i32::reinterpret(leading.high) + comptime!(least - 32 * len as i32);
    real::new(negative, &wide::jammed(&leading.top, leading.below_top), scale, kind, comptime!(len - 1))
}
