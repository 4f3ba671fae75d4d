//! Numbers the combinations of some ids, in order of first appearance.

use super::word_table::{FETCHED_KEYS, UNNUMBERED, look_up_by_index, unnumbered};
use fearless_simd::{Level, dispatch};
use foldhash::fast::RandomState;
use std::hash::BuildHasher;
use std::hint::black_box;

/// Ids that have at most this many bits between them index a table, without hashing.
const DIRECT_BITS: u32 = 16;
const FEWEST_SLOTS: usize = 1024;

pub struct Combination {
    /// The number of ids in each combination.
    width: usize,
    /// The ids of one combination after another.
    members: Vec<u32>,
    /// A hash table with linear probing. A slot has a hash in its high half, and one more than the number in its low
    /// half, so that an empty one is zero. The top bits of a hash choose its place, so the table grows without reading
    /// the members.
    slots: Vec<u64>,
    /// An odd number that keeps a file from being made of combinations that collide.
    seed: u64,
    /// The bits of each column's id in an index of `direct_numbers`. That cache holds only while these stay the same.
    direct_bits: Vec<u32>,
    /// A cache of the hash table, indexed by the ids of a combination side by side.
    direct_numbers: Vec<u32>,
}

impl Combination {
    pub fn new(width: usize) -> Self {
        let seed = RandomState::default().hash_one(width) | 1;
        let slots = vec![0; FEWEST_SLOTS];
        Self { width, members: Vec::new(), slots, seed, direct_bits: Vec::new(), direct_numbers: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.members.len() / self.width
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.members[..]) + size_of_val(&self.slots[..])
    }

    /// Returns one column's id of each combination, from the combination `first` on.
    pub fn ids(&self, column: usize, first: usize) -> impl ExactSizeIterator<Item = u32> {
        self.members[first * self.width..].chunks_exact(self.width).map(move |ids| ids[column])
    }

    /// Returns the number of each row's combination, given the ids of each column and a bound above each column's ids.
    pub fn number(&mut self, columns: &[&[u32]], bounds: &[usize]) -> Vec<u32> {
        let bits = Vec::from_iter(bounds.iter().map(|bound| bound.next_power_of_two().ilog2()));
        if bits.iter().sum::<u32>() > DIRECT_BITS {
            return self.number_by_hash(columns);
        }
        if self.direct_bits != bits {
            self.direct_bits = bits.clone();
            self.direct_numbers = vec![UNNUMBERED; 1 << bits.iter().sum::<u32>()];
        }
        let mut indices = columns[0].to_vec();
        for (ids, bits) in columns.iter().zip(bits).skip(1) {
            dispatch!(Level::new(), _ => {
                indices.iter_mut().zip(*ids).for_each(|(index, id)| *index = *index << bits | id)
            });
        }
        let mut numbers = Vec::new();
        look_up_by_index(&self.direct_numbers, indices.iter().copied(), &mut numbers);
        for (row, number) in unnumbered(&mut numbers) {
            let index = indices[row] as usize;
            if self.direct_numbers[index] == UNNUMBERED {
                self.direct_numbers[index] =
                    self.number_by_hash(&Vec::from_iter(columns.iter().map(|ids| &ids[row..=row])))[0];
            }
            *number = self.direct_numbers[index];
        }
        numbers
    }

    /// Gives each row a new number, even if its combination has one. None of these rows can be looked up afterwards.
    pub fn number_each_anew(&mut self, columns: &[&[u32]]) -> Vec<u32> {
        let first = self.count();
        interleave(columns, &mut self.members);
        (first as u32..self.count() as u32).collect()
    }

    pub fn number_by_hash(&mut self, columns: &[&[u32]]) -> Vec<u32> {
        let (rows, mut hashes) = (columns[0].len(), Vec::new());
        let (mut numbers, mut combinations) = (Vec::with_capacity(rows), Vec::new());
        for first in (0..rows).step_by(FETCHED_KEYS) {
            let some = Vec::from_iter(columns.iter().map(|ids| &ids[first..rows.min(first + FETCHED_KEYS)]));
            self.hash(&some, &mut hashes);
            combinations.clear();
            interleave(&some, &mut combinations);
            self.reserve(hashes.len());
            // A loop that only reads waits for many places in memory at once.
            black_box(hashes.iter().fold(0, |any, &hash| any ^ self.slots[self.place(hash)]));
            for (&hash, ids) in hashes.iter().zip(combinations.chunks_exact(self.width)) {
                numbers.push(self.number_of(hash, ids));
            }
        }
        numbers
    }

    /// Fills `hashes` with the hash of each row, in the high half of a word.
    fn hash(&self, columns: &[&[u32]], hashes: &mut Vec<u64>) {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let mixed = |word: u64, factor: u64| (word ^ word >> u32::BITS).wrapping_mul(factor);
        hashes.clear();
        hashes.resize(columns[0].len(), self.seed);
        dispatch!(Level::new(), _ => {
            for ids in columns {
                hashes.iter_mut().zip(*ids).for_each(|(hash, &id)| *hash = mixed(hash.wrapping_add(id.into()), ODD));
            }
            hashes.iter_mut().for_each(|hash| *hash = mixed(*hash, self.seed) >> u32::BITS << u32::BITS);
        });
    }

    #[inline(always)]
    fn place(&self, hash: u64) -> usize {
        (hash >> (self.slots.len() as u64 - 1).leading_zeros()) as usize
    }

    #[inline(always)]
    fn number_of(&mut self, hash: u64, ids: &[u32]) -> u32 {
        let mut place = self.place(hash);
        while self.slots[place] != 0 {
            let (slot, number) = (self.slots[place], self.slots[place] as u32 - 1);
            if (slot ^ hash) >> u32::BITS == 0
                && self.members[number as usize * self.width..].iter().zip(ids).all(|(a, b)| a == b)
            {
                return number;
            }
            place = (place + 1) & (self.slots.len() - 1);
        }
        let number = self.count() as u32;
        self.slots[place] = hash | u64::from(number + 1);
        self.members.extend_from_slice(ids);
        number
    }

    /// Makes room for some more combinations, so that at most two thirds of the slots are taken.
    fn reserve(&mut self, more: usize) {
        if 3 * (self.count() + more) <= 2 * self.slots.len() {
            return;
        }
        let larger = vec![0; 2 * self.slots.len()];
        for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|&slot| slot != 0) {
            let mut place = self.place(slot);
            while self.slots[place] != 0 {
                place = (place + 1) & (self.slots.len() - 1);
            }
            self.slots[place] = slot;
        }
    }
}

/// Appends the ids of the columns to `rows`, one row after another.
fn interleave(columns: &[&[u32]], rows: &mut Vec<u32>) {
    let first = rows.len();
    rows.resize(first + columns.len() * columns[0].len(), 0);
    for (column, ids) in columns.iter().enumerate() {
        rows[first..].chunks_exact_mut(columns.len()).zip(*ids).for_each(|(row, &id)| row[column] = id);
    }
}
