//! A hash table with linear probing from words of 128 bits to numbers, made for looking up many at a time. Small
//! indices are looked up in a plain slice instead.
//!
//! When the keys are too many for the cache, a general table waits for memory at each lookup in turn. This one knows
//! where a key lies from its hash alone, so it can prefetch the places of many keys before it looks at any.

use fearless_simd::{Level, dispatch};
use foldhash::fast::RandomState;
use std::hash::BuildHasher;
use std::hint::black_box;

/// The number that stands for a key which has not been numbered.
pub const UNNUMBERED: u32 = u32::MAX;
/// The number of keys whose places are prefetched at a time.
pub const FETCHED_KEYS: usize = 256;
const FEWEST_SLOTS: usize = 1024;

/// An entry of the table. It is packed, because without its padding the table is over a third smaller.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
struct Slot {
    word: u128,
    number: u32,
}

const EMPTY: Slot = Slot { word: 0, number: UNNUMBERED };

pub struct WordTable {
    /// The slots, whose count is a power of two. At most half are taken. A key lies in the first slot that was free
    /// from its place on.
    slots: Vec<Slot>,
    len: usize,
    hasher: RandomState,
}

impl Default for WordTable {
    fn default() -> Self {
        Self { slots: vec![EMPTY; FEWEST_SLOTS], len: 0, hasher: RandomState::default() }
    }
}

impl WordTable {
    #[inline(always)]
    fn place(&self, word: u128) -> usize {
        self.hasher.hash_one(word) as usize & (self.slots.len() - 1)
    }

    /// Probes from `place`, and returns the slot that has the word, or else the slot that the word would get.
    #[inline(always)]
    fn slot_from(&self, mut place: usize, word: u128) -> usize {
        while { self.slots[place].word } != word && self.slots[place].number != UNNUMBERED {
            place = (place + 1) & (self.slots.len() - 1);
        }
        place
    }

    #[inline(always)]
    pub fn get(&self, word: u128) -> Option<u32> {
        Some(self.slots[self.slot_from(self.place(word), word)].number).filter(|&number| number != UNNUMBERED)
    }

    /// Appends the number of each word to `numbers`, or [`UNNUMBERED`] if it has none. It takes up to [`FETCHED_KEYS`]
    /// words.
    pub fn get_all(&self, words: &[u128], numbers: &mut Vec<u32>) {
        let mut places = [0; FETCHED_KEYS];
        let places = &mut places[..words.len()];
        places.iter_mut().zip(words).for_each(|(place, &word)| *place = self.place(word));
        // A loop that only reads waits for many places in memory at once.
        black_box(places.iter().fold(0, |any, &place| any ^ self.slots[place].number ^ self.slots[place].word as u32));
        numbers.extend(places.iter().zip(words).map(|(&place, &word)| self.slots[self.slot_from(place, word)].number));
    }

    pub fn insert(&mut self, word: u128, number: u32) {
        if 2 * self.len >= self.slots.len() {
            let larger = vec![EMPTY; 2 * self.slots.len()];
            let taken = std::mem::replace(&mut self.slots, larger).into_iter().filter(|slot| slot.number != UNNUMBERED);
            self.len = 0;
            taken.for_each(|slot| self.insert(slot.word, slot.number));
        }
        let slot = self.slot_from(self.place(word), word);
        self.len += usize::from(self.slots[slot].number == UNNUMBERED);
        self.slots[slot] = Slot { word, number };
    }
}

/// Appends the number at each index of a table to `numbers`. An index beyond the table's end gets an arbitrary number.
#[inline(always)]
pub fn look_up_by_index(table: &[u32], indices: impl ExactSizeIterator<Item = u32>, numbers: &mut Vec<u32>) {
    // Clamping needs no branch, as a check would.
    match table.len().checked_sub(1) {
        Some(last) => numbers.extend(indices.map(|index| table[last.min(index as usize)])),
        None => numbers.resize(numbers.len() + indices.len(), UNNUMBERED),
    }
}

/// Returns the rows that have no number yet. There are usually none, and a vectorized search that cannot stop early
/// shows that soonest.
pub fn unnumbered(numbers: &mut [u32]) -> impl Iterator<Item = (usize, &mut u32)> {
    let any = dispatch!(Level::new(), _ => numbers.iter().fold(0, |most, &number| number.max(most))) == UNNUMBERED;
    numbers.iter_mut().take(if any { usize::MAX } else { 0 }).enumerate().filter(|(_, number)| **number == UNNUMBERED)
}
