//! Numbers the groups of a table's rows, in order of first appearance, however many portions it comes in.

use super::cells::{Cell, Cells, Chunk, Mixed};
use super::column::Column;
use super::keys::Keys;
use super::word_table::{FETCHED_KEYS, UNNUMBERED, WordTable};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::host::Room;
use crate::reduction::Groups;
use crate::remedy::Remedy;
use crate::shape::Span;
use foldhash::HashSet;
use std::sync::Arc;

/// Rows between looks at the memory, and at whether to stop.
const PACE: usize = 1 << 16;
/// Fewer groups and keys than this, a power of two, are paired without hashing.
const FEW: usize = 32;
/// What a group takes on the host for each column, at most: a key's entries in its tables, or the fold's sums.
const GROUP_BYTES: usize = 128;

pub struct Grouping {
    pub groups: Groups,
    /// Each with a row for each group.
    pub keys: Vec<Column>,
}

pub struct Numbering {
    names: Vec<String>,
    keys: Vec<Keys>,
    /// One for each key column after the first.
    refinements: Vec<Refinement>,
    columns: usize,
    /// Whether the keys are those of files, whose columns each have one type.
    pub in_file: bool,
    room: Room,
}

/// The groups that one more key makes of those of the keys before it.
#[derive(Default)]
struct Refinement {
    /// For each, that earlier group and the number of its key.
    pairs: Vec<(u32, u32)>,
    numbers: WordTable,
}

impl Refinement {
    /// Replaces each row's earlier group by its own.
    fn refine(&mut self, groups: &mut [u32], keys: &[u32]) {
        let any_bits = groups.iter().zip(keys).fold(0, |any, (group, key)| any | group | key);
        if any_bits as usize >= FEW {
            return self.look_up(groups, keys);
        }
        // With few of each, a square of all their pairs is quicker than a hash table.
        let mut square = [[UNNUMBERED; FEW]; FEW];
        for (group, &key) in groups.iter_mut().zip(keys) {
            let known = &mut square[*group as usize % FEW][key as usize % FEW];
            if *known == UNNUMBERED {
                self.look_up(std::slice::from_mut(group), &[key]);
                *known = *group;
            }
            *group = *known;
        }
    }

    fn look_up(&mut self, groups: &mut [u32], keys: &[u32]) {
        let (mut words, mut found) = (Vec::new(), Vec::new());
        for (groups, keys) in groups.chunks_mut(FETCHED_KEYS).zip(keys.chunks(FETCHED_KEYS)) {
            words
                .extend(groups.iter().zip(keys).map(|(&group, &key)| u128::from(group) << u64::BITS | u128::from(key)));
            self.numbers.get_all(&words, &mut found);
            for ((group, &key), (word, found)) in groups.iter_mut().zip(keys).zip(words.drain(..).zip(found.drain(..)))
            {
                let found = if found == UNNUMBERED { self.numbers.get(word) } else { Some(found) };
                *group = found.unwrap_or_else(|| {
                    self.numbers.insert(word, self.pairs.len() as u32);
                    self.pairs.push((*group, key));
                    self.pairs.len() as u32 - 1
                });
            }
        }
    }
}

pub fn check_key_names(names: &[String]) -> Result<()> {
    if names.is_empty() || HashSet::from_iter(names).len() < names.len() {
        return Err(Error::Options(Remedy::NameKeysOnce.after("the keys are absent or repeated")));
    }
    Ok(())
}

impl Numbering {
    /// `columns` counts the keys and what is reduced by them.
    pub fn new(names: &[String], columns: usize, in_file: bool) -> Result<Self> {
        check_key_names(names)?;
        Ok(Self {
            names: names.into(),
            keys: names.iter().map(|_| Keys::new(in_file)).collect(),
            refinements: names[1..].iter().map(|_| Refinement::default()).collect(),
            columns,
            in_file,
            room: Room::default(),
        })
    }

    pub fn count(&self) -> usize {
        self.refinements.last().map_or(self.keys[0].entries().len(), |last| last.pairs.len())
    }

    /// The group of each of some more rows, given the cells of each key column.
    pub fn groups(&mut self, gpu: &Gpu, columns: &[Arc<Cells>]) -> Result<Groups> {
        let mut of_row = Vec::new();
        self.add_groups(gpu, columns, &mut of_row)?;
        Groups::new(of_row, self.count())
    }

    /// The same, added to those of earlier rows.
    pub fn add_groups(&mut self, gpu: &Gpu, columns: &[Arc<Cells>], of_row: &mut Vec<u32>) -> Result<()> {
        let rows = columns[0].len();
        if rows > u32::MAX as usize {
            return Err(Error::TooLarge(format!("groups of {rows} rows in memory, and the limit is 2^32")));
        }
        let (earlier, mut of_key) = (of_row.len(), Vec::new());
        of_row.reserve(rows);
        for first in (0..rows).step_by(PACE) {
            gpu.report_progress(first, rows)?;
            let some = Span::run(first, PACE.min(rows - first));
            self.number(0, &columns[0].select(some), of_row)?;
            for (index, cells) in columns.iter().enumerate().skip(1) {
                of_key.clear();
                self.number(index, &cells.select(some), &mut of_key)?;
                self.refinements[index - 1].refine(&mut of_row[earlier + first..], &of_key);
            }
            self.check_room()?;
        }
        Ok(())
    }

    fn number(&mut self, index: usize, cells: &Cells, numbers: &mut Vec<u32>) -> Result<()> {
        let keys = &mut self.keys[index];
        let known = keys.entries().len();
        cells.chunks().iter().for_each(|chunk| keys.number(chunk, numbers));
        for entry in known..keys.entries().len() {
            if let Cell::Foreign(foreign) = keys.entries().get(entry)
                && foreign.value.is_none()
            {
                return Err(Error::Type(format!(
                    "column `{}` cannot be a key: it holds {}",
                    self.names[index], foreign.shown
                )));
            }
        }
        Ok(())
    }

    fn check_room(&mut self) -> Result<()> {
        let (count, text) = (self.count(), self.keys.iter().map(|keys| keys.entries().extra_bytes()).sum::<usize>());
        // A long key is held as an entry, and in a table or two.
        let held = count * self.keys.len() * GROUP_BYTES / 2 + 2 * text;
        if count >= u32::MAX as usize - PACE || !self.room.fits(count * self.columns * GROUP_BYTES + 3 * text, held) {
            return Err(Error::TooLarge(format!("{count} groups do not fit the host's memory")));
        }
        Ok(())
    }

    /// Each key column with a cell for each group. `cells` gives one for each distinct key.
    fn columns(&self, cells: impl Fn(&Keys) -> Mixed) -> impl Iterator<Item = (&str, Mixed)> {
        let column = move |(index, keys): (usize, &Keys)| {
            let distinct = cells(keys);
            if self.refinements.is_empty() {
                return distinct;
            }
            let key_of = |group: u32| {
                let later = self.refinements[index..].iter().rev();
                let group = later.fold(group, |group, refinement| refinement.pairs[group as usize].0);
                index.checked_sub(1).map_or(group, |own| self.refinements[own].pairs[group as usize].1)
            };
            (0..self.count() as u32).map(|group| distinct.get(key_of(group) as usize)).collect()
        };
        self.names.iter().map(String::as_str).zip(self.keys.iter().enumerate().map(column))
    }

    /// The key columns, as a result shows them.
    pub fn shown(&self) -> impl Iterator<Item = (&str, Chunk)> {
        self.columns(Keys::shown).map(|(name, cells)| (name, Chunk::of_mixed(cells)))
    }

    /// The key columns, with the first cell of each key as it came.
    pub fn as_they_came(&self) -> impl Iterator<Item = (&str, Mixed)> {
        self.columns(|keys| keys.cells().collect())
    }
}
