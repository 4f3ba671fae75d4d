//! Finds the bracket that a key lies in. A bracket is a range of keys, and the brackets of a lane do not overlap. Their
//! table is laid out as:
//!
//! ```text
//! ┌──────────────────────────────────────────┬─────┬──────┬────┬────────┬─────
//! │ each lane's first bracket, and their end │ low │ span │ at │ detail │ ...
//! └──────────────────────────────────────────┴─────┴──────┴────┴────────┴─────
//!                                            ├── in order of lane and key ──
//! ```

use super::keys::{Keyed, Keys};
use crate::kernels::launch::{Buffer, bind};
use crate::kernels::number::wide::{self, Wide};
use crate::plan::tuning::HELD_BRACKETS;
use cubecl::prelude::*;

/// One bracket of a table.
pub struct Entry {
    pub lane: usize,
    pub low: u128,
    pub high: u128,
    /// The index at which the bracket's counters, or its run of collected keys, start.
    pub at: usize,
    /// For counting, the number of low bits of a key that the counters do not tell apart. For collecting, the length of
    /// the run.
    pub detail: usize,
}

pub struct Table {
    pub buffer: Buffer,
    pub lanes: usize,
    /// The most brackets in a lane.
    pub most: usize,
}

impl Table {
    /// Returns the words of a table, and the most brackets that any lane has.
    pub fn words(lanes: usize, keys: Keys, entries: impl Iterator<Item = Entry>) -> (Vec<u32>, usize) {
        let mut words = vec![0; lanes + 1];
        for Entry { lane, low, high, at, detail } in entries {
            words[lane + 1] += 1;
            words.extend(keys.split(low).chain(keys.split(high - low)).chain([at as u32, detail as u32]));
        }
        let most = words[..=lanes].iter().max().map_or(0, |&most| most as usize);
        (1..=lanes).for_each(|lane| words[lane] += words[lane - 1]);
        (words, most)
    }

    /// Returns the number of brackets that a thread keeps in its registers. With none, the thread searches the table
    /// for each key.
    pub fn held(&self) -> usize {
        match self.most {
            0 | 1 => 1,
            2..=HELD_BRACKETS => HELD_BRACKETS,
            _ => 0,
        }
    }

    pub(super) fn argument(&self) -> BracketsLaunch {
        BracketsLaunch::new(bind(&self.buffer), self.lanes as u32)
    }
}

/// A [`Table`] as a kernel sees it.
#[derive(CubeLaunch, CubeType)]
pub struct Brackets {
    words: Box<[u32]>,
    lanes: u32,
}

#[derive(CubeType)]
struct Bracket {
    number: u32,
    low: Wide,
    span: Wide,
    at: u32,
    detail: u32,
}

/// The brackets of a thread's lane.
#[derive(CubeType)]
pub struct LaneBrackets {
    pub first: u32,
    pub end: u32,
    held: Sequence<Bracket>,
}

/// What is known of a key's bracket, if it is inside one.
#[derive(CubeType)]
pub struct Hit {
    pub is_inside: bool,
    pub number: u32,
    /// The key minus the bracket's lowest key.
    pub offset: Wide,
    pub at: u32,
    pub detail: u32,
}

#[cube]
fn start_of(brackets: &Brackets, number: u32, #[comptime] words: usize) -> usize {
    (brackets.lanes + 1 + number * comptime!(2 * words as u32 + 2)) as usize
}

#[cube]
fn load(brackets: &Brackets, number: u32, #[comptime] words: usize) -> Bracket {
    let loaded = wide::load(&brackets.words, start_of(brackets, number, words), comptime!(2 * words + 2));
    Bracket {
        number,
        low: wide::slice(&loaded, 0usize, words),
        span: wide::slice(&loaded, words, words),
        at: loaded[comptime!(2 * words)],
        detail: loaded[comptime!(2 * words + 1)],
    }
}

/// Returns the brackets of a lane, and loads `held` of them. If the lane has fewer, its last bracket is repeated. If it
/// has none, the loaded brackets mean nothing.
#[cube]
pub fn of_lane(brackets: &Brackets, lane: u32, #[comptime] held: usize, #[comptime] words: usize) -> LaneBrackets {
    let first = brackets.words[lane as usize];
    let end = brackets.words[lane as usize + 1];
    let mut loaded = Sequence::<Bracket>::new();
    #[unroll]
    for place in 0..held {
        loaded.push(load(brackets, min(first + comptime!(place as u32), max(end, 1u32) - 1), words));
    }
    LaneBrackets { first, end, held: loaded }
}

#[cube]
fn test(bracket: &Bracket, keyed: &Keyed) -> Hit {
    // A key below the bracket wraps round, to beyond its span.
    let offset = wide::subtract(&keyed.key, &bracket.low);
    let is_inside = select(keyed.has_rank, !wide::less(&bracket.span, &offset), false);
    Hit { is_inside, number: bracket.number, offset, at: bracket.at, detail: bracket.detail }
}

#[cube]
pub fn find(brackets: &Brackets, own: &LaneBrackets, keyed: &Keyed) -> Hit {
    let words = comptime!(keyed.key.len());
    let held = comptime!(own.held.len());
    if comptime!(held == 0) {
        let mut low = own.first;
        let mut high = own.end;
        while high - low > 1 {
            let middle = (low + high) / 2;
            let is_below =
                wide::less(&keyed.key, &wide::load(&brackets.words, start_of(brackets, middle, words), words));
            low = select(is_below, low, middle);
            high = select(is_below, middle, high);
        }
        test(&load(brackets, low, words), keyed)
    } else {
        let mut hit = test(own.held.index(0usize), keyed);
        #[unroll]
        for place in 1..held {
            let other = test(own.held.index(place), keyed);
            let offset = wide::choose(other.is_inside, &other.offset, &hit.offset);
            wide::assign(&mut hit.offset, &offset);
            hit.number = select(other.is_inside, other.number, hit.number);
            hit.at = select(other.is_inside, other.at, hit.at);
            hit.detail = select(other.is_inside, other.detail, hit.detail);
            hit.is_inside = select(other.is_inside, true, hit.is_inside);
        }
        hit
    }
}
