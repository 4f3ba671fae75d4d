//! The few rows of each group that rank first by a column, as the threads that decode it find them.

use super::totals::for_each_key;
use crate::columnar::NumberType;
use crate::error::Result;
use crate::order::{NAN_KEY, Ranking};
use crate::shape::DType;
use crate::table::evaluate::Evaluated;
use crate::table::scheduler::{GroupState, changed};

/// A row takes its place by moving the others up, so the host keeps only a few. Kernels rank more.
const MOST_LEADERS: usize = 64;

/// A row's key, and its position with every bit flipped. So the greater ranks first, and ties go to the earlier row.
type Entry = (i64, u64);
const NOBODY: Entry = (i64::MIN, 0);

pub struct Leaders {
    numbers: NumberType,
    /// The places that each group has.
    places: usize,
    /// The bits by which a key is flipped, so that the greatest ranks first.
    flip: i64,
    /// Those of one group after another, with the best first.
    entries: Vec<Entry>,
    /// The key of each group's last entry. Most rows fall below it, and these take far less of the cache.
    bars: Vec<i64>,
}

impl Leaders {
    /// An empty state, if the host covers the ranking.
    pub fn new(numbers: NumberType, ranking: Ranking) -> Option<Self> {
        let (places, flip) = match ranking {
            Ranking::Largest(places) => (places, 0),
            Ranking::Smallest(places) => (places, -1),
        };
        let is_covered = (1..=MOST_LEADERS).contains(&places) && !numbers.dtype.is_complex();
        is_covered.then_some(Self { numbers, places, flip, entries: Vec::new(), bars: Vec::new() })
    }

    fn grow(&mut self, count: usize) {
        self.entries.resize(count * self.places, NOBODY);
        self.bars.resize(count, NOBODY.0);
    }

    #[inline(always)]
    fn offer(&mut self, group: usize, entry: Entry) {
        if entry.0 < self.bars[group] {
            return;
        }
        let entries = &mut self.entries[group * self.places..][..self.places];
        let moved_down = entries
            .iter_mut()
            .fold(entry, |moving, held| if moving > *held { std::mem::replace(held, moving) } else { moving });
        if moved_down != entry {
            self.bars[group] = entries[self.places - 1].0;
        }
    }

    /// The position of each leader, with its group, in order.
    pub fn positions(&self) -> impl Iterator<Item = (usize, u64)> {
        let entries = self.entries.iter().enumerate().filter(|(_, entry)| **entry != NOBODY);
        entries.map(|(place, entry)| (place / self.places, !entry.1))
    }
}

impl GroupState for Leaders {
    fn fresh(&self) -> Self {
        Self { entries: Vec::new(), bars: Vec::new(), ..*self }
    }

    fn group_bytes(&self) -> usize {
        self.places * size_of::<Entry>() + size_of::<i64>()
    }

    fn update(&mut self, rows: Evaluated, groups: &[u32], count: usize) -> Result<()> {
        self.grow(count);
        let Some(chunk) = rows.output(0) else { return Ok(()) };
        let has_floats = self.numbers.element().widened() == DType::Float64;
        let is_short = for_each_key(chunk, self.numbers, |row, key| {
            // NaN never ranks.
            if !(has_floats && key == NAN_KEY) {
                let group = groups.get(row).map_or(0, |&group| group as usize);
                self.offer(group, (key ^ self.flip, !(rows.position + row as u64)));
            }
        });
        if is_short { Ok(()) } else { Err(changed()) }
    }

    fn merge(&mut self, other: Self, group_of: &[u32], count: usize) {
        self.grow(count);
        for (entries, &group) in other.entries.chunks(self.places).zip(group_of) {
            entries.iter().take_while(|&&entry| entry != NOBODY).for_each(|&entry| self.offer(group as usize, entry));
        }
    }
}
