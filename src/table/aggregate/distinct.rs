//! Counts the distinct values in each group exactly, with a hash set of the pairs of a group and a value.
//!
//! A set that outgrows the memory is given up, and the count falls back on hash partitioning. Each further pass takes
//! one partition of the values, and the counts of the partitions add up.

use super::elements::for_each_key;
use crate::columnar::{
    self, Cell, Chunk, ColumnType, Combination, GroupIds, Identity, NumberType, SharedClocks, Translation, Width,
};
use crate::error::{Error, Result};
use crate::host::MemoryGuard;
use crate::order::{NAN_KEY, key_of};
use crate::reduction::{Nan, Options};
use crate::shape::DType;
use crate::table::evaluate::Evaluated;
use crate::table::program::Output;
use crate::table::scheduler::GroupState;
use arrow_array::UInt64Array;
use foldhash::quality::FixedState;
use std::hash::{BuildHasher, Hash};

/// A partition that does not fit the memory is split into this many.
const FAN_OUT: u64 = 4;
/// No partition has less than one in this many of the hashes.
const MOST_PARTITIONS: u64 = 1024;

/// The values whose hash leaves `remainder` when it is divided by `divisor`.
#[derive(Clone, Copy)]
pub struct HashPartition {
    remainder: u64,
    divisor: u64,
}

impl HashPartition {
    pub const ALL: Self = Self { remainder: 0, divisor: 1 };

    pub fn split(self) -> Result<impl Iterator<Item = Self>> {
        if self.divisor >= MOST_PARTITIONS {
            return Err(Error::TooLarge(message!(
                "not even one in {MOST_PARTITIONS} of the distinct values fit the host's memory"
            )));
        }
        Ok((0..FAN_OUT)
            .map(move |part| Self { remainder: self.remainder + part * self.divisor, divisor: FAN_OUT * self.divisor }))
    }

    fn has(self, value: impl Hash) -> bool {
        self.divisor == 1 || FixedState::default().hash_one(value) % self.divisor == self.remainder
    }

    /// Returns whether a cell is in the partition. Cells of one value are in one partition, however they are written.
    fn has_cell(self, cell: Cell) -> bool {
        self.divisor == 1
            || match cell.resolved() {
                // A whole number may be an int, a float or a decimal.
                Cell::Float(float) if float.fract() == 0.0 && float.abs() < i128::MAX as f64 => self.has(float as i128),
                Cell::Int(int) => self.has(i128::from(int)),
                Cell::Large(int) => self.has(i128::from(int)),
                Cell::Decimal(..) if let Some(int) = columnar::digits(cell, 0).and_then(|digits| digits.to_i128()) => {
                    self.has(int)
                }
                other => self.has(Identity::of(other)),
            }
    }
}

pub struct Distinct {
    name: String,
    column_type: ColumnType,
    skips_nan: bool,
    partition: HashPartition,
    most_bytes: usize,
    /// The pairs that have been seen, or `None` once the set has been given up.
    set: Option<Set>,
    memory_guard: MemoryGuard,
    clocks: SharedClocks,
}

struct Set {
    /// The distinct pairs. Each is a group followed by the two 32-bit halves of a number, or by the id of any other
    /// value.
    pairs: Combination,
    /// The ids of the values, unless they are numbers of 64 bits.
    ids: Option<GroupIds>,
}

/// Returns the type of a column's numbers, if each of its cells is a number of at most 64 bits and none is text.
fn short_numbers(column_type: &ColumnType) -> Option<NumberType> {
    let is_short = |numbers: &NumberType| {
        !numbers.dtype.is_complex() && numbers.decimals.is_none_or(|own| own.width == Width::Int64)
    };
    column_type.numbers.as_ref().ok().copied().filter(|numbers| is_short(numbers) && !column_type.has_text())
}

impl Set {
    fn new(name: &str, column_type: &ColumnType) -> Self {
        let ids = short_numbers(column_type).is_none().then(|| GroupIds::new(&[name.into()], true));
        Self { pairs: Combination::new(if ids.is_some() { 2 } else { 3 }), ids }
    }
}

impl Distinct {
    pub fn new(input: &Output, options: &Options, partition: HashPartition, most_bytes: usize) -> Self {
        let (name, column_type) = (input.name.clone(), input.column_type.clone());
        let (set, skips_nan) = (Some(Set::new(&name, &column_type)), options.nan == Some(Nan::Skip));
        Self {
            name,
            column_type,
            skips_nan,
            partition,
            most_bytes,
            set,
            memory_guard: MemoryGuard::default(),
            clocks: SharedClocks::default(),
        }
    }

    fn give_up_if_full(&mut self) {
        let bytes = self.value_bytes();
        let has_ids_left = self.set.as_ref().is_none_or(|set| set.pairs.count() < u32::MAX as usize / 2);
        // The set needs room for three times its size: growing copies it, and a thread may hand over as much again.
        if bytes > self.most_bytes || !has_ids_left || !self.memory_guard.fits(3 * bytes, bytes) {
            self.set = None;
        }
    }

    /// Returns the rows that count, and the low and the high half of the key of each one's number.
    fn halves(&self, chunk: &Chunk, numbers: NumberType) -> (Vec<usize>, Vec<Vec<u32>>) {
        let has_floats = numbers.element().widened() == DType::Float64;
        let minus_zero = key_of((-0f64).to_bits(), DType::Float64);
        let (mut rows, mut halves) = (Vec::new(), vec![Vec::new(); 2]);
        for_each_key(chunk, numbers, |row, key| {
            let key = if has_floats && key == minus_zero { 0 } else { key };
            if !(has_floats && self.skips_nan && key == NAN_KEY) && self.partition.has(key) {
                rows.push(row);
                halves[0].push(key as u32);
                halves[1].push((key >> u32::BITS) as u32);
            }
        });
        (rows, halves)
    }

    /// Returns the rows that count, and their cells as keys. Among numbers, a field of a CSV is the number that it
    /// spells.
    fn as_keys(&self, chunk: &Chunk) -> Result<(Vec<usize>, Chunk)> {
        let there = chunk
            .presence()
            .map_err(|what| Error::Type(message!("{} cannot be read", what.shown)).in_column(&self.name))?;
        let (chunk, are_words) =
            (chunk.as_it_came(), self.column_type.is_non_numeric && self.column_type.numbers.is_err());
        let counts = |&row: &usize| {
            let is_skipped = || {
                self.skips_nan
                    && !are_words
                    && matches!(chunk.get(row).resolved(), Cell::Float(float) if float.is_nan())
            };
            let is_in_partition = || self.partition.divisor == 1 || self.partition.has_cell(chunk.get(row));
            there.as_ref().is_none_or(|there| there.is_valid(row)) && !is_skipped() && is_in_partition()
        };
        let rows = Vec::from_iter((0..chunk.len()).filter(counts));
        let keys = match are_words {
            true if rows.len() == chunk.len() => chunk.clone(),
            true => chunk.take(&UInt64Array::from_iter_values(rows.iter().map(|&row| row as u64))),
            false => Chunk::of_mixed(rows.iter().map(|&row| as_value(chunk.get(row))).collect()),
        };
        Ok((rows, keys))
    }

    /// Returns the distinct count of each group, or `None` if the set has been given up.
    pub fn finish(self, count: usize) -> Option<Vec<u64>> {
        let mut counts = vec![0; count];
        self.set?.pairs.ids(0, 0).for_each(|group| counts[group as usize] += 1);
        Some(counts)
    }
}

/// Returns the value that a cell is counted as. A code such as `007` stays text, and any other field is what it spells.
fn as_value(cell: Cell) -> Cell {
    match (cell, cell.resolved()) {
        (Cell::Spelled(text, _), _) if columnar::has_leading_zero(text.as_bytes()) => Cell::Text(text),
        (Cell::Spelled(..), spelled) => spelled,
        _ => cell,
    }
}

impl GroupState for Distinct {
    fn fresh(&self) -> Self {
        let (name, column_type) = (self.name.clone(), self.column_type.clone());
        let (set, memory_guard, clocks) =
            (Some(Set::new(&name, &column_type)), self.memory_guard.clone(), self.clocks.clone());
        Self { set, name, column_type, memory_guard, clocks, ..*self }
    }

    fn value_bytes(&self) -> usize {
        self.set.as_ref().map_or(0, |set| set.pairs.bytes() + set.ids.as_ref().map_or(0, GroupIds::bytes))
    }

    fn update(&mut self, rows: Evaluated, groups: &[u32], _count: usize) -> Result<()> {
        let Some(chunk) = rows.output(0).filter(|_| self.set.is_some()) else { return Ok(()) };
        self.clocks.note(chunk).map_err(|error| error.in_column(&self.name))?;
        let (counted, values) = match short_numbers(&self.column_type) {
            Some(numbers) => self.halves(chunk, numbers),
            None => {
                let (counted, keys) = self.as_keys(chunk)?;
                let ids = self.set.as_mut().and_then(|set| set.ids.as_mut()).expect("such values have ids");
                (counted, vec![ids.of_rows(&[keys])?])
            }
        };
        let groups = Vec::from_iter(counted.iter().map(|&row| groups.get(row).copied().unwrap_or(0)));
        let columns = Vec::from_iter([&groups].into_iter().chain(&values).map(Vec::as_slice));
        self.set.iter_mut().for_each(|set| drop(set.pairs.number_by_hash(&columns)));
        self.give_up_if_full();
        Ok(())
    }

    fn merge(&mut self, other: Self, group_of: &[u32], _count: usize) {
        let (Some(own), Some(mut other)) = (&mut self.set, other.set) else { return self.set = None };
        let mut columns = vec![Vec::from_iter(other.pairs.ids(0, 0).map(|group| group_of[group as usize]))];
        if let Some((own_ids, ids)) = own.ids.as_mut().zip(other.ids.as_mut()) {
            let mut translation = Translation::default();
            own_ids.add_new(ids.take_new(), &mut translation).expect("they have been keys already");
            columns.push(other.pairs.ids(1, 0).map(|id| translation.of_group[id as usize]).collect());
        } else {
            columns.extend([1, 2].map(|half| Vec::from_iter(other.pairs.ids(half, 0))));
        }
        own.pairs.number_by_hash(&Vec::from_iter(columns.iter().map(Vec::as_slice)));
        self.give_up_if_full();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_of_one_value_lie_in_one_partition() {
        let of = |cell| (0..1024).find(|&remainder| HashPartition { remainder, divisor: 1024 }.has_cell(cell));
        let large = 1 << 63;
        assert_eq!(of(Cell::Float(f64::NAN)), of(Cell::Float(-f64::NAN)));
        assert_eq!(of(Cell::Float(f64::INFINITY)), of(Cell::Text("inf")));
        assert_eq!(of(Cell::Float(-0.0)), of(Cell::Int(0)));
        assert_eq!(of(Cell::Float(large as f64)), of(Cell::Large(large)));
    }
}
