//! The partial result of comparing some pairs of cells. Such results merge in any order, and zeros stand for no pairs.
//!
//! ```text
//! mismatches │ seen │ ratio (2) │ ulps (1 or 2) │ distance (2 or 3) │ worst: !position, distance
//! ```
//!
//! Every field but the first two holds the largest value so far. The position is complemented, so that the first of
//! several equally distant pairs is the worst.

use super::gap::Gap;
use super::sides::Sides;
use crate::kernels::number::wide::{self, Wide};
use cubecl::prelude::*;
use std::ops::Range;

const MISMATCHES: usize = 0;
const SEEN: usize = 1;
// These are the bits of `seen`.
const HAS_DISTANCE: u32 = 1;
const HAS_RATIO: u32 = 2;

/// Returns the ranges of words that hold the ratio, the ulps, the distance and the worst pair.
fn maxima(sides: Sides) -> [Range<usize>; 4] {
    let mut end = SEEN + 1;
    [2, sides.dtypes[0].part_words(), sides.distance_words(), 1 + sides.distance_words()].map(|len| {
        end += len;
        end - len..end
    })
}

pub fn words(sides: Sides) -> usize {
    maxima(sides)[3].end
}

/// How two cells compare.
#[derive(CubeType)]
pub struct Verdict {
    pub disagree: bool,
    /// Whether both cells are present and finite. The gap and the ulps mean nothing otherwise.
    pub are_finite: bool,
    pub expects_zero: bool,
    pub gap: Gap,
    pub ulps: Wide,
}

#[cube]
fn kept_if(condition: bool, a: &Wide) -> Wide {
    wide::choose(condition, a, &wide::zero(comptime!(a.len())))
}

#[cube]
pub fn of_pair(verdict: &Verdict, position: u32) -> Wide {
    let distance = &verdict.gap.distance;
    let has_ratio = select(verdict.expects_zero, false, verdict.are_finite);
    let seen = select(verdict.are_finite, HAS_DISTANCE, 0u32) | select(has_ratio, HAS_RATIO, 0u32);
    let off = wide::choose(verdict.are_finite, distance, &wide::filled(0xffff_ffffu32, comptime!(distance.len())));
    let mut words = wide::pair(wide::bit(verdict.disagree), seen);
    wide::append(&mut words, &kept_if(has_ratio, &verdict.gap.ratio));
    wide::append(&mut words, &kept_if(verdict.are_finite, &verdict.ulps));
    wide::append(&mut words, &kept_if(verdict.are_finite, distance));
    let worst = wide::joined(&wide::filled(position ^ 0xffff_ffffu32, 1usize), &off);
    wide::joined(&words, &kept_if(verdict.disagree, &worst))
}

#[cube]
pub fn merge(a: &Wide, b: &Wide, #[comptime] sides: Sides) -> Wide {
    let mut words = wide::pair(a[MISMATCHES] + b[MISMATCHES], a[SEEN] | b[SEEN]);
    #[unroll]
    for field in 0..4usize {
        let start = comptime!(maxima(sides)[field].start);
        let len = comptime!(maxima(sides)[field].len());
        wide::append(&mut words, &wide::larger(&wide::slice(a, start, len), &wide::slice(b, start, len)));
    }
    words
}

/// A partial result on the host. A distance is an int if both sides are ints, and otherwise the bits of a `float64`.
#[derive(Clone, Copy, Debug, Default)]
pub struct PartialComparison {
    pub mismatches: usize,
    pub distance: Option<u128>,
    /// The largest ratio, as the bits of a `float64`.
    pub ratio: Option<u64>,
    pub ulps: u64,
    /// The worst pair's distance, and the complement of its position.
    worst: Option<(u128, usize)>,
}

impl PartialComparison {
    /// Reads a partial result from its words on the device. The positions in them count from `first`.
    pub fn read(words: &[u32], sides: Sides, first: usize) -> Self {
        let [ratio, ulps, distance, worst] = maxima(sides).map(|field| &words[field]);
        let read_distance =
            |words: &[u32]| match words.iter().rev().fold(0, |high, &word| high << 32 | u128::from(word)) {
                _ if words.iter().all(|&word| word == u32::MAX) => u128::MAX,
                bits if sides.are_ints() && !sides.has_long_distance() => f64::from_bits(bits as u64) as u128,
                distance => distance,
            };
        Self {
            mismatches: words[MISMATCHES] as usize,
            distance: (words[SEEN] & HAS_DISTANCE != 0).then(|| read_distance(distance)),
            ratio: (words[SEEN] & HAS_RATIO != 0).then(|| wide::to_u64(ratio)),
            ulps: wide::to_u64(ulps),
            worst: (words[MISMATCHES] > 0).then(|| (read_distance(&worst[1..]), !(first + !worst[0] as usize))),
        }
    }

    /// Returns the partial result of one pair that disagrees, and has no distance to rank it by.
    #[cfg(feature = "files")]
    pub fn of_mismatch(position: usize) -> Self {
        Self { mismatches: 1, worst: Some((0, !position)), ..Self::default() }
    }

    pub fn merge(&mut self, other: Self) {
        *self = Self {
            mismatches: self.mismatches + other.mismatches,
            distance: self.distance.max(other.distance),
            ratio: self.ratio.max(other.ratio),
            ulps: self.ulps.max(other.ulps),
            worst: self.worst.max(other.worst),
        };
    }

    /// Returns the position of the pair that disagrees and is furthest off.
    pub fn worst(&self) -> Option<usize> {
        self.worst.map(|(_, complement)| !complement)
    }
}
