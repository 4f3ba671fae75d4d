//! Keeps the top k rows of each group by a column, in the threads that decode it. The method is insertion sort.

use super::elements::for_each_key;
use super::kept_rows::KeptRows;
use crate::columnar::{Column, NumberType};
use crate::error::Result;
use crate::order::{NAN_KEY, Ranking};
use crate::shape::DType;
use crate::table::evaluate::Evaluated;
use crate::table::program::Output;
use crate::table::scheduler::{GroupState, changed};

/// The largest k that the host takes, because inserting a row moves all those that rank after it. Kernels rank more.
const MOST_LEADERS: usize = 64;

#[derive(Clone, Copy)]
struct Entry {
    /// A row's key, and its position with every bit flipped. So the greater pair ranks first, and ties go to the
    /// earlier row.
    rank: (i64, u64),
    /// The row's place among the kept rows.
    copy: usize,
}

const VACANT: Entry = Entry { rank: (i64::MIN, 0), copy: 0 };

impl Entry {
    fn is_filled(&self) -> bool {
        self.rank != VACANT.rank
    }
}

/// The top rows of each group so far. The last output of the pass ranks the rows, and the state keeps their cells in
/// any other outputs.
pub struct Leaders {
    numbers: NumberType,
    /// The number of entries that each group has, which is the k of top-k.
    places: usize,
    /// The bits to flip in each key, so that the greatest key ranks first even if the smallest values are wanted.
    flip: i64,
    /// The entries of one group after another. Each group has its best entry first.
    entries: Vec<Entry>,
    /// The key of each group's last entry. Most rows fall below it, and these keys take far less of the cache than the
    /// entries do.
    thresholds: Vec<i64>,
    kept: KeptRows,
}

impl Leaders {
    /// Returns an empty state, if the host covers the ranking.
    pub fn new(numbers: NumberType, ranking: Ranking, kept_columns: usize) -> Option<Self> {
        let (places, flip) = match ranking {
            Ranking::Largest(places) => (places, 0),
            Ranking::Smallest(places) => (places, -1),
        };
        let is_covered = (1..=MOST_LEADERS).contains(&places) && !numbers.dtype.is_complex();
        let kept = KeptRows::new(kept_columns);
        is_covered.then_some(Self { numbers, places, flip, entries: Vec::new(), thresholds: Vec::new(), kept })
    }

    fn grow(&mut self, count: usize) {
        self.entries.resize(count * self.places, VACANT);
        self.thresholds.resize(count, VACANT.rank.0);
    }

    /// Inserts an entry if it ranks among the top ones of its group, and returns whether it does.
    #[inline(always)]
    fn offer(&mut self, group: usize, entry: Entry) -> bool {
        if entry.rank.0 < self.thresholds[group] {
            return false;
        }
        let entries = &mut self.entries[group * self.places..][..self.places];
        let dropped = entries
            .iter_mut()
            .fold(entry, |moving, held| if moving.rank > held.rank { std::mem::replace(held, moving) } else { moving });
        self.thresholds[group] = entries[self.places - 1].rank.0;
        dropped.rank != entry.rank
    }

    fn drop_displaced(&mut self) {
        let places = self.entries.len();
        let leaders = self.entries.iter_mut().filter(|entry| entry.is_filled());
        self.kept.drop_displaced(leaders.map(|entry| &mut entry.copy), places);
    }

    /// Returns the group and the position of each top row, group after group and with the best row first.
    pub fn positions(&self) -> impl Iterator<Item = (usize, u64)> {
        let entries = self.entries.iter().enumerate().filter(|(_, entry)| entry.is_filled());
        entries.map(|(place, entry)| (place / self.places, !entry.rank.1))
    }

    /// Returns the cells of the top rows, in the order of [`Self::positions`].
    pub fn into_columns(self, outputs: &[Output]) -> Vec<Column> {
        let copies = Vec::from_iter(self.entries.iter().filter(|entry| entry.is_filled()).map(|entry| entry.copy));
        self.kept.into_columns(outputs, &copies)
    }
}

impl GroupState for Leaders {
    fn fresh(&self) -> Self {
        Self { entries: Vec::new(), thresholds: Vec::new(), kept: self.kept.fresh(), ..*self }
    }

    fn group_bytes(&self) -> usize {
        self.places * (size_of::<Entry>() + self.kept.row_bytes()) + size_of::<i64>()
    }

    fn update(&mut self, rows: Evaluated, groups: &[u32], count: usize) -> Result<()> {
        self.grow(count);
        let Some(chunk) = rows.output(self.kept.width()) else { return Ok(()) };
        let has_floats = self.numbers.element().widened() == DType::Float64;
        let mut winners = Vec::new();
        let is_short = for_each_key(
            chunk,
            self.numbers,
            #[inline(always)]
            |row, key| {
                let group = groups.get(row).map_or(0, |&group| group as usize);
                let rank = (key ^ self.flip, !(rows.position + row as u64));
                // NaN never ranks.
                if !(has_floats && key == NAN_KEY)
                    && self.offer(group, Entry { rank, copy: self.kept.len() + winners.len() })
                {
                    winners.push(row);
                }
            },
        );
        self.kept.push(&rows, &winners);
        self.drop_displaced();
        if is_short { Ok(()) } else { Err(changed()) }
    }

    fn merge(&mut self, other: Self, group_of: &[u32], count: usize) {
        self.grow(count);
        for (entries, &group) in other.entries.chunks(self.places).zip(group_of) {
            for &entry in entries.iter().take_while(|entry| entry.is_filled()) {
                self.offer(group as usize, Entry { copy: self.kept.len() + entry.copy, ..entry });
            }
        }
        self.kept.append(other.kept);
        self.drop_displaced();
    }
}
