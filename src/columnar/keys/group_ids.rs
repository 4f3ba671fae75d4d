//! Gives each row the id of its group, in order of first appearance, however many morsels the rows come in.
//!
//! Each thread of a scan has ids of its own. It sends the keys of its new groups along with each part, and the parts arrive in
//! order, so the ids of the whole table come out as if one thread had seen every row.

use super::combination::{Combination, MOST_IDS};
use super::distinct::DistinctKeys;
use crate::columnar::cell::Cell;
use crate::columnar::chunk::Chunk;
use crate::columnar::mixed::Mixed;
use crate::error::{Error, Result};
use crate::host::Room;
use crate::remedy::Remedy;
use foldhash::HashSet;

/// What a key takes on the host, at most, beside its text: its entry, and its places in tables.
const KEY_BYTES: usize = 96;

pub struct GroupIds {
    names: Vec<String>,
    /// Whether the keys are those of files, whose columns each have one type.
    pub in_file: bool,
    keys: Vec<DistinctKeys>,
    /// The first combines the first few key columns. Each other combines the one before it with the next few.
    combinations: Vec<Combination>,
    /// The groups, and the keys of each column, that [`Self::take_new`] has given.
    given: (usize, Vec<usize>),
    room: Room,
}

/// The groups that one thread has met since it last said.
pub struct NewGroups {
    /// For each key column, its new keys, and whether it has had a float.
    keys: Vec<(Chunk, bool)>,
    /// For each key column, the thread's id of each new group's key.
    members: Vec<Vec<u32>>,
}

/// From one thread's ids to those of the whole table.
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
            combinations: names[1..].chunks(MOST_IDS - 1).map(|_| Combination::default()).collect(),
            given: (0, vec![0; names.len()]),
            room: Room::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.combinations.last().map_or(self.keys[0].entries().len(), |last| last.members.len())
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        // A long key is held as an entry, and in a table or two.
        let of_keys = |keys: &DistinctKeys| keys.entries().len() * KEY_BYTES + 3 * keys.entries().extra_bytes();
        self.keys.iter().map(of_keys).sum::<usize>() + self.combinations.len() * self.count() * KEY_BYTES
    }

    /// Fails unless there is room for its groups, with states of so many bytes each.
    pub fn check_room(&mut self, state_bytes: usize) -> Result<()> {
        let (count, held) = (self.count(), self.bytes());
        let needed = count.saturating_mul(state_bytes).saturating_add(held);
        // Growing may copy it all once.
        if count >= u32::MAX as usize / 2 || !self.room.fits(needed.saturating_mul(2), held) {
            return Err(Error::TooLarge(message!("{count} groups do not fit the host's memory")));
        }
        Ok(())
    }

    /// The group of each of some more rows, given their cells in each key column.
    pub fn of_rows(&mut self, columns: &[Chunk]) -> Result<Vec<u32>> {
        let ids =
            columns.iter().enumerate().map(|(column, chunk)| self.of_keys(column, chunk)).collect::<Result<_>>()?;
        Ok(self.combined(ids))
    }

    fn of_keys(&mut self, column: usize, chunk: &Chunk) -> Result<Vec<u32>> {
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
        let (mut groups, mut count) = (std::mem::take(&mut ids[0]), self.keys[0].entries().len());
        let later =
            Vec::from_iter(ids.iter().zip(&self.keys).skip(1).map(|(ids, keys)| (&ids[..], keys.entries().len())));
        for (combination, columns) in self.combinations.iter_mut().zip(later.chunks(MOST_IDS - 1)) {
            groups = combination.number(&[&[(&groups[..], count)], columns].concat());
            count = combination.members.len();
        }
        groups
    }

    /// The id of a group's key in one column.
    fn key_of(&self, group: usize, column: usize) -> u32 {
        let own = column.saturating_sub(1) / (MOST_IDS - 1);
        let earlier = |id: u32, combination: &Combination| combination.members[id as usize][0];
        let id = self.combinations.iter().skip(own + 1).rev().fold(group as u32, earlier);
        self.combinations
            .get(own)
            .map_or(id, |combination| combination.members[id as usize][column - own * (MOST_IDS - 1)])
    }

    pub fn take_new(&mut self) -> NewGroups {
        let counts = (self.count(), self.keys.iter().map(|keys| keys.entries().len()).collect());
        let (groups, given_keys) = std::mem::replace(&mut self.given, counts);
        let new_keys = |(keys, given): (&DistinctKeys, usize)| {
            let entries = keys.entries();
            (Chunk::of_mixed((given..entries.len()).map(|entry| entries.get(entry)).collect()), keys.has_floats)
        };
        let members = |column: usize| (groups..self.count()).map(|group| self.key_of(group, column)).collect();
        NewGroups {
            keys: self.keys.iter().zip(given_keys).map(new_keys).collect(),
            members: (0..self.keys.len()).map(members).collect(),
        }
    }

    /// Takes in the new groups of a thread, and extends its translation by them.
    pub fn add_new(&mut self, new: NewGroups, translation: &mut Translation) -> Result<()> {
        translation.of_key.resize(self.keys.len(), Vec::new());
        let mut ids = new.members;
        for (column, (keys, has_floats)) in new.keys.iter().enumerate() {
            self.keys[column].has_floats |= has_floats;
            let of_key = &mut translation.of_key[column];
            of_key.extend(self.of_keys(column, keys)?);
            ids[column].iter_mut().for_each(|id| *id = of_key[*id as usize]);
        }
        translation.of_group.extend(self.combined(ids));
        Ok(())
    }

    /// Each key column with a cell for each group. `cells` gives one for each distinct key.
    fn columns(&self, cells: impl Fn(&DistinctKeys) -> Mixed) -> impl Iterator<Item = (&str, Mixed)> {
        let column = move |(column, keys): (usize, &DistinctKeys)| {
            let distinct = cells(keys);
            if self.combinations.is_empty() {
                return distinct;
            }
            (0..self.count()).map(|group| distinct.get(self.key_of(group, column) as usize)).collect()
        };
        self.names.iter().map(String::as_str).zip(self.keys.iter().enumerate().map(column))
    }

    /// The key columns, as a result shows them.
    pub fn shown(&self) -> impl Iterator<Item = (&str, Chunk)> {
        self.columns(DistinctKeys::shown).map(|(name, cells)| (name, Chunk::of_mixed(cells)))
    }

    /// The key columns, with the first cell of each key as it came.
    pub fn as_they_came(&self) -> impl Iterator<Item = (&str, Mixed)> {
        self.columns(|keys| keys.cells().collect())
    }
}
