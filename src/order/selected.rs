//! The keys that a selection has found, and the lookup of a key by its rank.

use crate::error::Result;
use crate::gpu::{Gpu, Job};
use crate::kernels::launch::Buffer;
use crate::kernels::order::keys::Keys;
use crate::kernels::order::pick::Found;
use std::ops::Range;

/// Some neighbouring ranks of a lane.
pub struct Run {
    pub lane: usize,
    pub ranks: Range<u64>,
    /// Where the key of the first rank is. If it is known rather than sorted, all the ranks have that key.
    pub first: Found,
}

pub struct Selected {
    pub keys: Keys,
    /// The lanes of the input that were selected from. The other fields number lanes from the first of these.
    pub lanes: Range<usize>,
    /// The number of values that have a rank, in each lane. Where only the first ranks were wanted, it may leave out
    /// later values.
    pub values: Vec<u64>,
    /// The runs, in order of lane and rank. A lane whose NaN propagates, or that has only NaN, has one run with the key
    /// of NaN.
    pub runs: Vec<Run>,
    pub sorted: Buffer,
}

impl Selected {
    /// Returns the runs of each lane in turn, and the number of its values.
    pub fn by_lane(&self) -> impl Iterator<Item = (&[Run], u64)> {
        let mut rest = &self.runs[..];
        self.values.iter().enumerate().map(move |(lane, &values)| {
            let own = rest.iter().take_while(|run| run.lane == lane).count();
            (rest.split_off(..own).expect("they were counted"), values)
        })
    }

    /// Downloads the sorted keys, and returns a function that gives the key at any place.
    pub fn downloaded(&self, gpu: &Gpu) -> Result<impl Fn(Found) -> Option<u128> + use<>> {
        let (sorted, words) = (Job::new(gpu, 0)?.read_words(self.sorted.clone())?, self.keys.words());
        Ok(move |found| match found {
            Found::Nowhere => None,
            Found::Known(key) => Some(key.into()),
            Found::Sorted(index) => Some(Keys::join(sorted[index * words..][..words].iter().copied())),
        })
    }
}

/// Finds where the key of a rank is, among the runs of its lane.
pub fn find(runs: &[Run], rank: u64) -> Found {
    match runs.get(runs.partition_point(|run| run.ranks.end <= rank)) {
        Some(&Run { first: Found::Sorted(first), ref ranks, .. }) => {
            Found::Sorted(first + (rank - ranks.start) as usize)
        }
        Some(run) => run.first,
        None => Found::Nowhere,
    }
}
