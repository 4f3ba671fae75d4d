//! Turns elements into keys, which are unsigned integers that order as the elements are to be ranked.

use crate::exact::{End, Real};
use crate::kernels::number::element;
use crate::kernels::number::real::NAN;
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::sheet::{self, Batch, Loading, Walk};
use crate::kernels::state::{Elements, NanPolicy, extreme};
use crate::shape::DType;
use cubecl::prelude::*;

/// The number of words in a position.
pub const POSITION_WORDS: usize = 2;

/// How the keys of some elements are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Keys {
    pub dtype: DType,
    /// The end whose values get the largest keys.
    pub last: End,
    /// Whether an element's position lies below the key of its value, which makes all of a lane's keys differ.
    pub has_position: bool,
    /// Whether NaN has no rank. Otherwise it has the largest key of all.
    pub skips_nan: bool,
}

impl Keys {
    /// Describes keys without positions, which rise as the values do.
    pub fn rising(dtype: DType, skips_nan: bool) -> Self {
        Self { dtype, last: End::Highest, has_position: false, skips_nan: skips_nan && !dtype.is_integer() }
    }

    pub fn position_words(self) -> usize {
        if self.has_position { POSITION_WORDS } else { 0 }
    }

    pub fn words(self) -> usize {
        self.position_words() + self.dtype.words()
    }

    pub fn largest(self) -> u128 {
        u128::MAX >> (128 - 32 * self.words())
    }

    pub fn elements(self) -> Elements {
        let nan = if self.skips_nan { NanPolicy::Skip } else { NanPolicy::Propagate };
        Elements { stored: self.dtype, second: None, masked: false, nan }
    }

    /// Returns the words of a key on the host, the least significant first.
    pub fn split(self, key: u128) -> impl Iterator<Item = u32> {
        (0..self.words()).map(move |word| (key >> (32 * word)) as u32)
    }

    /// Returns the key whose words [`Self::split`] gave.
    pub fn join(words: impl DoubleEndedIterator<Item = u32>) -> u128 {
        words.rev().fold(0, |key, word| key << 32 | u128::from(word))
    }

    /// Returns the key, without a position, of a value that the type holds.
    pub fn of_value(self, value: &Real) -> u128 {
        let mut words = vec![0; self.dtype.words()];
        extreme::write_on_host(&mut words, value, self.last, self.elements());
        Self::join(words.into_iter())
    }

    /// Returns the value that has a key.
    pub fn value(self, key: u128) -> Real {
        let words: Vec<u32> = self.split(key).skip(self.position_words()).collect();
        extreme::read_on_host(&words, self.last, self.elements())
    }
}

#[derive(CubeType)]
pub struct Keyed {
    pub key: Wide,
    /// Whether the element takes part: it is present, and not a NaN that is skipped.
    pub has_rank: bool,
}

/// Returns the key of one element of a batch.
#[cube]
pub fn keyed(
    walk: &Walk,
    batch: &Batch,
    #[comptime] index: usize,
    #[comptime] loading: Loading,
    #[comptime] keys: Keys,
) -> Keyed {
    let value = sheet::element(batch, index, loading);
    let is_present = sheet::has_bit(batch.present, index);
    let has_rank = if comptime!(keys.skips_nan) {
        select(is_present, element::classify(&value, keys.dtype) != NAN, false)
    } else {
        is_present
    };
    let of_value = extreme::key(&value, keys.last, comptime!(keys.elements()));
    if comptime!(keys.has_position) {
        let in_sheet = wide::from_word(batch.position + comptime!(index as u32), POSITION_WORDS);
        let position = wide::add(&wide::pair(walk.position_low, walk.position_high), &in_sheet);
        Keyed { key: wide::joined(&position, &of_value), has_rank }
    } else {
        Keyed { key: of_value, has_rank }
    }
}
