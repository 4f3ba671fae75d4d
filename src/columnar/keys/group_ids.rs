//! Gives each row the id of its group, in order of first appearance, however many morsels the rows come in.
//!
//! Each thread of a scan has ids of its own. It sends the keys of its new groups along with each part, and the parts
//! arrive in order, so the ids of the whole table come out as if one thread had seen every row.

use super::combination::Combination;
use super::distinct::DistinctKeys;
use crate::columnar::cell::Cell;
use crate::columnar::chunk::{Chunk, Meaning};
use crate::columnar::clocks::Clocks;
use crate::columnar::column::Column;
use crate::columnar::mixed::Mixed;
use crate::error::{Error, Result};
use crate::host::MemoryGuard;
use crate::remedy::Remedy;
use arrow_array::{UInt32Array, UInt64Array};
use foldhash::HashSet;

/// The most bytes that a key takes on the host, apart from its text. They are for its entry, and its places in tables.
const KEY_BYTES: usize = 96;

pub struct GroupIds {
    names: Vec<String>,
    /// Whether the keys are those of files, whose columns each have one type.
    pub in_file: bool,
    keys: Vec<DistinctKeys>,
    /// The clocks of each key column's dates. A key is a count of seconds, which only means one time on one clock.
    clocks: Vec<Clocks>,
    /// The numbering of the combinations of keys, if there are several key columns.
    combination: Option<Combination>,
    /// Whether each row is taken for a new group. Whoever receives the groups must then find those that are the same.
    takes_rows_for_groups: bool,
    /// The number of groups that [`Self::take_new`] has given.
    given_groups: usize,
    /// The number of keys of each column that [`Self::take_new`] has given.
    given_keys: Vec<usize>,
    memory_guard: MemoryGuard,
}

/// The groups that one thread has met since its last report.
pub struct NewGroups {
    /// For each key column, its new keys, and whether it has had a float.
    keys: Vec<(Chunk, bool)>,
    /// The clocks of each key column. The new keys do not tell them, since a date on another clock may have passed for
    /// a key that was known.
    clocks: Vec<Clocks>,
    /// For each key column, the thread's id of each new group's key.
    members: Vec<Vec<u32>>,
}

/// A map from one thread's ids to those of the whole table.
#[derive(Default)]
pub struct Translation {
    of_key: Vec<Vec<u32>>,
    pub of_group: Vec<u32>,
}

pub fn check_key_names(names: &[String]) -> Result<()> {
    if names.is_empty() || HashSet::from_iter(names).len() < names.len() {
        return Err(Error::Options(Remedy::NameKeysOnce.after("the keys are absent or repeated")));
    }
    Ok(())
}

impl GroupIds {
    pub fn new(names: &[String], in_file: bool) -> Self {
        Self {
            names: names.into(),
            in_file,
            keys: names.iter().map(|_| DistinctKeys::new(in_file)).collect(),
            clocks: vec![Clocks::default(); names.len()],
            combination: (names.len() > 1).then(|| Combination::new(names.len())),
            takes_rows_for_groups: false,
            given_groups: 0,
            given_keys: vec![0; names.len()],
            memory_guard: MemoryGuard::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.combination.as_ref().map_or(self.keys[0].entries().len(), Combination::count)
    }

    /// Estimates the bytes of memory that the keys and the groups take.
    pub fn bytes(&self) -> usize {
        // A long key is held as an entry, and in a table or two.
        let of_keys = |keys: &DistinctKeys| keys.entries().len() * KEY_BYTES + 3 * keys.entries().extra_bytes();
        self.keys.iter().map(of_keys).sum::<usize>() + self.combination.as_ref().map_or(0, Combination::bytes)
    }

    pub fn has_several_keys(&self) -> bool {
        self.combination.is_some()
    }

    /// Forgets the groups, but not the keys of each column. There must be several key columns.
    pub fn forget_groups(&mut self, takes_rows_for_groups: bool) {
        self.combination = Some(Combination::new(self.keys.len()));
        (self.given_groups, self.takes_rows_for_groups) = (0, takes_rows_for_groups);
    }

    /// Fails unless there is memory for the groups, with a state of so many bytes for each.
    pub fn check_room(&mut self, state_bytes: usize) -> Result<()> {
        let (count, held) = (self.count(), self.bytes());
        let needed = count.saturating_mul(state_bytes).saturating_add(held);
        // Growing may copy all of this memory once.
        if count >= u32::MAX as usize / 2 || !self.memory_guard.fits(needed.saturating_mul(2), held) {
            return Err(Error::TooLarge(message!("{count} groups do not fit the host's memory")));
        }
        Ok(())
    }

    /// Returns the group of each of some more rows, given their cells in each key column.
    pub fn of_rows(&mut self, columns: &[Chunk]) -> Result<Vec<u32>> {
        let ids =
            columns.iter().enumerate().map(|(column, chunk)| self.of_keys(column, chunk)).collect::<Result<_>>()?;
        Ok(self.combined(ids))
    }

    fn of_keys(&mut self, column: usize, chunk: &Chunk) -> Result<Vec<u32>> {
        self.clocks[column].note(Clocks::of(chunk)).map_err(|error| error.in_column(&self.names[column]))?;
        let (keys, mut ids) = (&mut self.keys[column], Vec::with_capacity(chunk.len()));
        let known = keys.entries().len();
        keys.number(chunk, &mut ids);
        let unfit = |entry: usize| match keys.entries().get(entry) {
            Cell::Foreign(foreign) if foreign.value.is_none() => Some(foreign.shown.as_str()),
            Cell::Complex(..) => Some("complex numbers"),
            _ => None,
        };
        match (known..keys.entries().len()).find_map(unfit) {
            Some(what) => {
                Err(Error::Type(message!("column `{}` cannot be a key: it holds {what}", self.names[column])))
            }
            None => Ok(ids),
        }
    }

    fn combined(&mut self, mut ids: Vec<Vec<u32>>) -> Vec<u32> {
        let Some(combination) = &mut self.combination else { return ids.remove(0) };
        let columns = Vec::from_iter(ids.iter().map(Vec::as_slice));
        if self.takes_rows_for_groups {
            return combination.number_each_anew(&columns);
        }
        combination.number(&columns, &Vec::from_iter(self.keys.iter().map(|keys| keys.entries().len())))
    }

    /// Returns the id of each group's key in one column, from the group `first` on.
    fn key_ids(&self, column: usize, first: usize) -> Vec<u32> {
        match &self.combination {
            Some(combination) => combination.ids(column, first).collect(),
            None => (first as u32..self.count() as u32).collect(),
        }
    }

    /// Returns the groups and the keys that have appeared since the last call.
    pub fn take_new(&mut self) -> NewGroups {
        let (group_count, key_counts) = (self.count(), self.keys.iter().map(|keys| keys.entries().len()).collect());
        let given_groups = std::mem::replace(&mut self.given_groups, group_count);
        let given_keys = std::mem::replace(&mut self.given_keys, key_counts);
        let new_keys = |(keys, given): (&DistinctKeys, usize)| {
            let entries = keys.entries();
            (Chunk::of_mixed((given..entries.len()).map(|entry| entries.get(entry)).collect()), keys.has_floats)
        };
        NewGroups {
            keys: self.keys.iter().zip(given_keys).map(new_keys).collect(),
            clocks: self.clocks.clone(),
            members: (0..self.keys.len()).map(|column| self.key_ids(column, given_groups)).collect(),
        }
    }

    /// Takes in the new groups of a thread, and extends its translation by them.
    pub fn add_new(&mut self, new: NewGroups, translation: &mut Translation) -> Result<()> {
        translation.of_key.resize(self.keys.len(), Vec::new());
        let mut ids = new.members;
        for (column, (keys, has_floats)) in new.keys.iter().enumerate() {
            self.keys[column].has_floats |= has_floats;
            self.clocks[column].note(new.clocks[column]).map_err(|error| error.in_column(&self.names[column]))?;
            let of_key = &mut translation.of_key[column];
            of_key.extend(self.of_keys(column, keys)?);
            ids[column].iter_mut().for_each(|id| *id = of_key[*id as usize]);
        }
        translation.of_group.extend(self.combined(ids));
        Ok(())
    }

    pub fn width(&self) -> usize {
        self.keys.len()
    }

    /// Returns a key column as a result shows it. Its type is inferred from each distinct key once.
    pub fn shown(&self, column: usize) -> Column {
        let distinct = Column::labels(&self.names[column], Chunk::of_mixed(self.keys[column].shown()));
        let Some(combination) = &self.combination else { return distinct };
        let keys = &distinct.cells.chunks()[0];
        let cells = if let Meaning::Mixed(_) = keys.meaning {
            // The array of mixed cells holds their indices, which the ids are already.
            Chunk::new(UInt64Array::from_iter_values(combination.ids(column, 0).map(u64::from)), keys.meaning.clone())
        } else {
            keys.take(&UInt32Array::from_iter_values(combination.ids(column, 0)))
        };
        distinct.with_cells(cells.into())
    }

    /// Returns the key columns, with the first cell of each key as it came.
    pub fn as_they_came(&self) -> impl Iterator<Item = (&str, Mixed)> {
        let column = |(column, keys): (usize, &DistinctKeys)| {
            let distinct = Mixed::from_iter(keys.cells());
            self.key_ids(column, 0).into_iter().map(|id| distinct.get(id as usize)).collect()
        };
        self.names.iter().map(String::as_str).zip(self.keys.iter().enumerate().map(column))
    }
}
