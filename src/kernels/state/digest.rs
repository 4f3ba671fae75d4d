//! The components that atomic additions cannot merge. Each thread writes its own, and they are merged as a tree.
//! Zeros stand for no elements.

use super::elements::{Elements, NanPolicy};
use super::{extreme, position, product};
use crate::exact::{End, LaneState};
use crate::kernels::number::wide::Wide;
use cubecl::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Digest {
    Extreme(End),
    Position(End),
    Product,
}

impl Digest {
    pub fn words(self, elements: Elements) -> usize {
        match self {
            Self::Extreme(_) => extreme::words(elements),
            Self::Position(_) => position::words(elements),
            Self::Product => product::words(elements),
        }
    }

    pub fn read_on_host(self, words: &[u32], lane: &mut LaneState, elements: Elements) {
        match self {
            // Without elements, an int's key would stand for one at the end of its range.
            Self::Extreme(_) if lane.count == 0 => {}
            // The key is still zero, so every element that was counted as taking part was a NaN.
            Self::Extreme(_) if elements.nan == NanPolicy::Lose && words.iter().all(|&word| word == 0) => {
                lane.nan = std::mem::take(&mut lane.count);
            }
            Self::Extreme(end) => lane.extremes.push((end, extreme::read_on_host(words, end, elements))),
            Self::Position(_) => lane.position = position::read_on_host(words),
            Self::Product => lane.product = product::read_on_host(words, elements),
        }
    }

    pub fn write_on_host(self, words: &mut [u32], lane: &LaneState, elements: Elements) {
        match self {
            Self::Extreme(_) if lane.count == 0 => {}
            Self::Extreme(end) => extreme::write_on_host(words, &lane.extreme(end), end, elements),
            Self::Position(_) | Self::Product => unreachable!("they have no stored state"),
        }
    }
}

#[cube]
pub fn merge(a: &Wide, b: &Wide, #[comptime] digest: Digest, #[comptime] elements: Elements) -> Wide {
    match digest {
        Digest::Extreme(_) => extreme::merge(a, b),
        Digest::Position(_) => position::merge(a, b),
        Digest::Product => product::merge(a, b, elements),
    }
}
