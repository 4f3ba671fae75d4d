//! Fills in the empty buckets of groups whose last key is a bucket of dates or numbers.
//!
//! A pass finds the buckets that have rows, like any other groups. All buckets from the first to the last then get new
//! group ids, and the states are merged into those. So every statistic has a result for each bucket, in order, without
//! knowing about buckets.

use super::interval::{Interval, Width};
use crate::columnar::{self, Cell, Chunk, Column, GroupIds, Mixed, Period};
use crate::error::{Error, Result};
use crate::host::MemoryGuard;
use crate::remedy::Remedy;
use crate::shape::{DateKind, DateType, Zone};
use arrow_array::{Int32Array, Int64Array, UInt32Array};
use arrow_buffer::i256;

/// The greatest number of buckets in all groups together, unless a caller has a lower limit.
pub const MOST_BUCKETS: usize = 1 << 25;
/// The approximate memory that one bucket takes, as a key and in the result.
const BUCKET_BYTES: usize = 320;

/// How the last key of some groups has been floored.
#[derive(Clone, Copy)]
pub struct Buckets {
    pub interval: Interval,
    /// The greatest number of buckets in all groups together.
    pub most: usize,
}

/// A check that fails unless there is room for a number of buckets. It takes the first and the last bucket for its
/// message.
type Admit<'a> = &'a dyn Fn(u128, [Cell; 2]) -> Result<()>;

/// Returns the whole number at which a bucket of numbers starts. NaN and floats beyond 10^38 have none.
fn whole(cell: Cell) -> Option<i128> {
    match cell {
        Cell::Float(float) => (float.abs() < i128::MAX as f64).then_some(float as i128),
        _ => columnar::digits(cell, 0)?.to_i128(),
    }
}

/// Returns whether a bucket has a place in the sequence of buckets. A missing cell, NaN and floats beyond 10^38 have
/// none.
fn is_in_sequence(cell: Cell) -> bool {
    matches!(cell, Cell::Date(_)) || whole(cell).is_some()
}

/// Returns every bucket of numbers from the least that is `present` to the greatest, in their type.
fn all_of_numbers(present: &Mixed, step: i64, admit: Admit) -> Result<Mixed> {
    let in_sequence = || present.iter().filter_map(|cell| Some((whole(cell)?, cell)));
    let ends = in_sequence().min_by_key(|found| found.0).zip(in_sequence().max_by_key(|found| found.0));
    let Some(((first, like), (last, last_cell))) = ends else { return Ok(Mixed::default()) };
    admit(first.abs_diff(last) / step as u128 + 1, [like, last_cell])?;
    let cell = |start: i128| match like {
        Cell::Float(_) => Cell::Float(start as f64),
        Cell::Measure(_, unit) => Cell::Measure(start as i64, unit),
        Cell::Decimal(_, scale) => {
            let digits = columnar::digits(Cell::Decimal(i256::from_i128(start), 0), scale);
            Cell::Decimal(digits.expect("it lies between two that fit"), scale)
        }
        _ => i64::try_from(start).map_or(Cell::Large(start as u64), Cell::Int),
    };
    let starts = std::iter::successors(Some(first), |start| start.checked_add(step.into()));
    Ok(starts.take_while(|&start| start <= last).map(cell).collect())
}

/// Returns every bucket of dates from the earliest that is `present` to the latest.
fn all_of_dates(present: &Column, dates: DateType, interval: Interval, admit: Admit) -> Result<Mixed> {
    let (DateType { tick, kind }, period) = (dates, interval.period(dates.tick)?);
    let present = columnar::numbers(&present.cells.chunks()[0], present.number_type()?);
    let offsets = present.offsets_of_dates().expect("they are dates");
    let found = columnar::ticks_of(&present).iter().zip(&offsets).enumerate();
    let mut found = Vec::from_iter(found.filter_map(|(row, (ticks, offset))| Some((ticks?, offset, row))));
    found.sort_unstable();
    let Some((&(first, _, first_row), &(last, _, last_row))) = found.first().zip(found.last()) else {
        return Ok(Mixed::default());
    };
    admit(period.count(first, last, tick), [first_row, last_row].map(|row| present.get(row)))?;
    let mut starts: Vec<i64> = match (kind, period) {
        (DateKind::Zoned(zone @ Zone::Named(_)), _) => period.starts_in(zone, first, last, tick),
        (DateKind::Offsets, Period::Ticks(step)) => {
            let ahead = |offset: Option<i32>| i64::from(offset.unwrap_or(0)) * tick.in_a_second();
            let between = |&[(from, offset, _), (to, later_offset, _)]: &[(i64, Option<i32>, usize); 2]| {
                // Where a change of offset has moved the buckets, the next bucket with rows must not come a second time
                // at the old offset.
                let moved = if from.abs_diff(to) % step as u64 == 0 { 0 } else { ahead(offset) - ahead(later_offset) };
                period.starts(from, to.saturating_sub(moved.max(0) + 1), tick)
            };
            found.array_windows().flat_map(between).collect()
        }
        _ => period.starts(first, last, tick).collect(),
    };
    starts.extend(found.iter().map(|own| own.0));
    starts.sort();
    starts.dedup();
    // An empty bucket has the offset of the last bucket before it that has rows.
    let offset = |&start: &i64| found[found.partition_point(|own| own.0 <= start).saturating_sub(1)].1;
    let offsets = (kind == DateKind::Offsets).then(|| starts.iter().map(offset).collect::<Int32Array>());
    Ok(Chunk::of_ticks(Int64Array::from(starts), offsets, dates).iter().collect())
}

/// Groups rows of keys by all keys but the last, in order of first appearance. Returns each group's first row, and its
/// rows whose last key has no place in the sequence of buckets.
fn by_other_keys(names: &[String], in_file: bool, others: &[Chunk], last: &Mixed) -> Result<Vec<(u32, Vec<usize>)>> {
    let of_rows =
        if others.is_empty() { vec![0; last.len()] } else { GroupIds::new(names, in_file).of_rows(others)? };
    let mut groups = Vec::new();
    for (row, group) in of_rows.into_iter().enumerate() {
        if group as usize == groups.len() {
            groups.push((row as u32, Vec::new()));
        }
        groups[group as usize].1.extend((!is_in_sequence(last.get(row))).then_some(row));
    }
    Ok(groups)
}

impl Buckets {
    /// Returns a column for each key, with a cell for every group, including the empty buckets. `ids` has the groups
    /// that have rows.
    pub fn all(self, ids: &GroupIds) -> Result<Vec<Chunk>> {
        let Self { interval, most } = self;
        let (mut names, mut columns): (Vec<String>, Vec<Mixed>) =
            ids.as_they_came().map(|(name, cells)| (name.into(), cells)).unzip();
        let (name, present) = &names.pop().zip(columns.pop()).expect("it has keys");
        let others = Vec::from_iter(columns.into_iter().map(Chunk::of_mixed));
        let groups = by_other_keys(&names, ids.in_file, &others, present)?;

        let admit = |count: u128, [first, last]: [Cell; 2]| {
            let total = count.saturating_mul(groups.len() as u128);
            if total <= most as u128 && MemoryGuard::default().fits(total as usize * BUCKET_BYTES, 0) {
                return Ok(());
            }
            let of_each =
                if groups.len() > 1 { format!(" for each of {} groups", groups.len()) } else { String::new() };
            let limit = if total > most as u128 {
                format!("the limit is {most}")
            } else {
                "they do not fit the host's memory".into()
            };
            let problem =
                format!("`{name}` runs from {first} to {last}, which is {count} buckets{of_each}, and {limit}");
            Err(Error::TooLarge(Remedy::LengthenStep.after(problem)))
        };
        let typed = Column::inferred(name, Chunk::of_mixed(present.clone()).into());
        let mut buckets = match (typed.column_type.date_type(), interval.width) {
            (Some(dates), _) => all_of_dates(&typed, dates, interval, &admit)?,
            (None, Width::Fixed(step, _)) => all_of_numbers(present, step, &admit)?,
            (None, Width::Months(_)) => Mixed::default(),
        };

        let (in_sequence, mut of_others, mut of_buckets) = (buckets.len() as u32, Vec::new(), Vec::new());
        for (first_row, out_of_sequence) in groups {
            let end = buckets.len() as u32;
            out_of_sequence.into_iter().for_each(|row| buckets.push(present.get(row)));
            of_buckets.extend((0..in_sequence).chain(end..buckets.len() as u32));
            of_others.resize(of_buckets.len(), first_row);
        }
        let (of_others, last) =
            (UInt32Array::from(of_others), Chunk::of_mixed(buckets).take(&UInt32Array::from(of_buckets)));
        Ok(others.iter().map(|cells| cells.take(&of_others)).chain([last]).collect())
    }
}
