//! The first or the last cell of each group, even if that is missing.

use crate::columnar::{Cell, Cells, Chunk, Column};
use crate::error::Result;
use crate::table::evaluate::{Evaluated, is_true};
use crate::table::program::Output;
use crate::table::scheduler::GroupState;
use arrow_array::cast::AsArray;
use arrow_array::{StringViewArray, UInt64Array};

/// The cells that have been displaced are dropped once there are this many, and more of them than of groups.
const SPARE_CELLS: usize = 1 << 12;

pub struct Ends {
    is_last: bool,
    /// Whether it has a second input, and takes only the rows where that is true.
    is_narrowed: bool,
    /// For each group, how near its cell is to the wanted end, and the place of that among the kept ones. Any row is nearer than 0.
    best: Vec<(u64, usize)>,
    kept: Cells,
}

/// A copy of some rows that does not keep the whole of any dictionary.
fn copied(chunk: &Chunk, rows: &[usize]) -> Chunk {
    let some = chunk.take(&UInt64Array::from_iter_values(rows.iter().map(|&row| row as u64)));
    if some.array.as_any_dictionary_opt().is_none() {
        return some;
    }
    let texts =
        some.iter().map(|cell| if let Cell::Text(text) | Cell::Spelled(text, _) = cell { Some(text) } else { None });
    Chunk::new(StringViewArray::from_iter(texts), some.meaning.clone())
}

impl Ends {
    pub fn new(is_last: bool, is_narrowed: bool) -> Self {
        Self { is_last, is_narrowed, best: Vec::new(), kept: Cells::default() }
    }

    fn drop_displaced(&mut self) {
        if self.kept.len() < 2 * self.best.len() + SPARE_CELLS {
            return;
        }
        let mut places = Vec::new();
        for (_, place) in self.best.iter_mut().filter(|(nearness, _)| *nearness > 0) {
            places.push(std::mem::replace(place, places.len()));
        }
        self.kept = self.kept.take(&places).into_chunk().into();
    }

    pub fn finish(mut self, input: &Output, count: usize) -> Column {
        self.best.resize(count, (0, 0));
        let missing = self.kept.len();
        let places =
            Vec::from_iter(self.best.iter().map(|&(nearness, place)| if nearness > 0 { place } else { missing }));
        self.kept.pad(missing + usize::from(places.contains(&missing)));
        let cells = self.kept.take(&places).into();
        Column { name: String::new(), is_index: false, column_type: input.column_type.clone(), cells }
            .retyped_if_mixed()
    }
}

impl GroupState for Ends {
    fn fresh(&self) -> Self {
        Self::new(self.is_last, self.is_narrowed)
    }

    fn group_bytes(&self) -> usize {
        // A cell is taken to be a short text, and each may be there twice.
        size_of::<(u64, usize)>() + 2 * 32
    }

    fn update(&mut self, rows: Evaluated, groups: &[u32], count: usize) -> Result<()> {
        self.best.resize(count, (0, 0));
        let counts = rows.output(1).map(is_true);
        let mut winners = Vec::new();
        // The rows are visited from the wanted end, so at most one of each group wins.
        for step in 0..rows.rows {
            let row = if self.is_last { rows.rows - 1 - step } else { step };
            let position = rows.position + row as u64;
            let nearness = if self.is_last { position + 1 } else { !position };
            let best = &mut self.best[groups.get(row).map_or(0, |&group| group as usize)];
            if nearness > best.0 && counts.as_ref().map_or(!self.is_narrowed, |counts| counts.value(row)) {
                *best = (nearness, self.kept.len() + winners.len());
                winners.push(row);
            }
        }
        if !winners.is_empty() {
            self.kept
                .push(rows.output(0).map_or_else(|| Chunk::missing(winners.len()), |chunk| copied(chunk, &winners)));
            self.drop_displaced();
        }
        Ok(())
    }

    fn merge(&mut self, other: Self, group_of: &[u32], count: usize) {
        self.best.resize(count, (0, 0));
        for ((nearness, place), &group) in other.best.into_iter().zip(group_of) {
            let best = &mut self.best[group as usize];
            *best = if nearness > best.0 { (nearness, self.kept.len() + place) } else { *best };
        }
        other.kept.chunks().iter().for_each(|chunk| self.kept.push(chunk.clone()));
        self.drop_displaced();
    }
}
