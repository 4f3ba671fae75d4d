//! What a selection has found.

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
    /// The first of their keys, or the one that they all have.
    pub first: Found,
}

pub struct Selected {
    pub keys: Keys,
    /// Those of its input that it is about. Its own count from the first of them.
    pub lanes: Range<usize>,
    /// For each lane, the values that have a rank. Where only the first ranks were wanted, it may leave later ones out.
    pub values: Vec<u64>,
    /// In order of lane and rank. A lane whose NaN propagates, or is all that it has, has one run of that.
    pub runs: Vec<Run>,
    pub sorted: Buffer,
}

impl Selected {
    /// The runs of each lane in turn, and the number of its values.
    pub fn by_lane(&self) -> impl Iterator<Item = (&[Run], u64)> {
        let mut rest = &self.runs[..];
        self.values.iter().enumerate().map(move |(lane, &values)| {
            let own = rest.iter().take_while(|run| run.lane == lane).count();
            (rest.split_off(..own).expect("they were counted"), values)
        })
    }

    /// Gives the key at any place, on the host.
    pub fn downloaded(&self, gpu: &Gpu) -> Result<impl Fn(Found) -> Option<u128> + use<>> {
        let (sorted, words) = (Job::new(gpu, 0)?.read_words(self.sorted.clone())?, self.keys.words());
        Ok(move |found| match found {
            Found::Nowhere => None,
            Found::Known(key) => Some(key.into()),
            Found::Sorted(index) => Some(Keys::join(sorted[index * words..][..words].iter().copied())),
        })
    }
}

/// Where the key of a rank is, among the runs of its lane.
pub fn find(runs: &[Run], rank: u64) -> Found {
    match runs.get(runs.partition_point(|run| run.ranks.end <= rank)) {
        Some(&Run { first: Found::Sorted(first), ref ranks, .. }) => {
            Found::Sorted(first + (rank - ranks.start) as usize)
        }
        Some(run) => run.first,
        None => Found::Nowhere,
    }
}
