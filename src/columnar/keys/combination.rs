//! Numbers the combinations of a few ids, in order of first appearance.

use super::word_table::{FETCHED_KEYS, UNNUMBERED, WordTable, look_up_by_index, unnumbered};
use fearless_simd::{Level, dispatch};

/// The ids that fit one word of the hash table.
pub const MOST_IDS: usize = 4;
/// Ids that have at most this many bits between them index a table, without hashing.
const DIRECT_BITS: u32 = 16;

#[derive(Default)]
pub struct Combination {
    /// The ids of each combination.
    pub members: Vec<[u32; MOST_IDS]>,
    hashed: WordTable,
    /// A cache of the hash table, which holds while each id has so many bits.
    direct: (Vec<u32>, Vec<u32>),
}

impl Combination {
    /// The number of each row, given the ids of each column and how many different ones it has had.
    pub fn number(&mut self, columns: &[(&[u32], usize)]) -> Vec<u32> {
        let (rows, ids_of) = (columns[0].0.len(), |row: usize| {
            std::array::from_fn(|column| columns.get(column).map_or(0, |(ids, _)| ids[row]))
        });
        let bits = Vec::from_iter(columns.iter().map(|(_, count)| count.next_power_of_two().ilog2()));
        if bits.iter().sum::<u32>() > DIRECT_BITS {
            return self.look_up(rows, ids_of);
        }
        if self.direct.0 != bits {
            self.direct = (bits.clone(), vec![UNNUMBERED; 1 << bits.iter().sum::<u32>()]);
        }
        let mut indices = columns[0].0.to_vec();
        for ((ids, _), bits) in columns.iter().zip(bits).skip(1) {
            dispatch!(Level::new(), _ => indices.iter_mut().zip(*ids).for_each(|(index, id)| *index = *index << bits | id));
        }
        let mut numbers = Vec::new();
        look_up_by_index(&self.direct.1, indices.iter().copied(), &mut numbers);
        for (row, number) in unnumbered(&mut numbers) {
            *number = self.number_of(ids_of(row));
            self.direct.1[indices[row] as usize] = *number;
        }
        numbers
    }

    fn look_up(&mut self, rows: usize, ids_of: impl Fn(usize) -> [u32; MOST_IDS]) -> Vec<u32> {
        let (mut numbers, mut words) = (Vec::with_capacity(rows), Vec::with_capacity(FETCHED_KEYS));
        for first in (0..rows).step_by(FETCHED_KEYS) {
            words.extend((first..rows.min(first + FETCHED_KEYS)).map(|row| bytemuck::cast::<_, u128>(ids_of(row))));
            self.hashed.get_all(&words, &mut numbers);
            for (number, word) in
                numbers[first..].iter_mut().zip(words.drain(..)).filter(|(number, _)| **number == UNNUMBERED)
            {
                *number = self.number_of(bytemuck::cast(word));
            }
        }
        numbers
    }

    fn number_of(&mut self, ids: [u32; MOST_IDS]) -> u32 {
        self.hashed.get(bytemuck::cast(ids)).unwrap_or_else(|| {
            self.hashed.insert(bytemuck::cast(ids), self.members.len() as u32);
            self.members.push(ids);
            self.members.len() as u32 - 1
        })
    }
}
