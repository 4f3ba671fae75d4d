//! Records which group each row belongs to, and caches the tables by which kernels find a group's rows.

use crate::error::{Error, Result};
use crate::gpu::{Cached, Gpu};
use crate::kernels::launch::Buffer;
use crate::plan::Segments;
use crate::shape::element_count;
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

/// The group of each row. Clones are cheap, and a second reduction by the same groups is quicker than the first.
#[derive(Clone)]
pub struct Groups(Arc<Shared>);

struct Shared {
    of_row: Vec<u32>,
    count: usize,
    tables: Mutex<Tables>,
}

#[derive(Default)]
struct Tables {
    cached: HashMap<TableKey, Cached<SegmentTable>>,
    /// The number of pairs of a row and a group that the tables made so far cover.
    covered: u128,
    /// For each range of rows, the group of each row and its place in the range, sorted. Without these lists, each slab
    /// of groups would have to look at every row.
    sorted: HashMap<Range<usize>, Vec<(u32, u32)>>,
}

#[derive(PartialEq, Eq, Hash)]
struct TableKey {
    device: usize,
    rows: Range<usize>,
    groups: Range<usize>,
    segment_rows: usize,
}

/// A table of [`Segments`] on a device.
pub(super) struct SegmentTable {
    pub buffer: Buffer,
    pub count: usize,
    pub longest: usize,
}

impl Groups {
    /// Makes groups from the group of each row. Groups are numbered from 0 to just below `count`. A group without rows
    /// is like a lane whose cells are all missing.
    pub fn new(of_row: Vec<u32>, count: usize) -> Result<Self> {
        element_count(&[count])?;
        // A search that cannot stop early is vectorized, so the row is sought only when there is one.
        let highest = of_row.iter().copied().fold(0, u32::max);
        if highest as usize >= count
            && let Some(row) = of_row.iter().position(|&group| group as usize >= count)
        {
            return Err(Error::Value(message!("row {row} is in group {}, and there are {count} groups", of_row[row])));
        }
        Ok(Self(Arc::new(Shared { of_row, count, tables: Mutex::default() })))
    }

    /// Returns the number of groups.
    pub fn count(&self) -> usize {
        self.0.count
    }

    pub(crate) fn of_rows(&self) -> &[u32] {
        &self.0.of_row
    }

    /// Returns the number of rows in each group.
    pub(crate) fn sizes(&self) -> Vec<u64> {
        let mut sizes = vec![0; self.count()];
        self.0.of_row.iter().for_each(|&group| sizes[group as usize] += 1);
        sizes
    }

    /// Returns the rows in order of group, by a stable counting sort.
    pub(crate) fn order(&self) -> Vec<usize> {
        let (mut next, mut before) = (self.sizes(), 0);
        next.iter_mut().for_each(|size| before += std::mem::replace(size, before));
        let mut order = vec![0; self.0.of_row.len()];
        for (row, &group) in self.0.of_row.iter().enumerate() {
            order[next[group as usize] as usize] = row;
            next[group as usize] += 1;
        }
        order
    }

    /// Fails unless there is a group for each element of an array of this shape.
    pub(super) fn check_shape(&self, shape: &[usize]) -> Result<()> {
        let rows = self.0.of_row.len();
        if shape != [rows] {
            return Err(Error::Shape(message!("the groups are for shape [{rows}], and the array has {shape:?}")));
        }
        Ok(())
    }

    /// Returns the table of the segments that some groups have among some rows. It numbers both from the start of their
    /// range.
    pub(super) fn table(
        &self,
        gpu: &Gpu,
        rows: Range<usize>,
        groups: Range<usize>,
        segment_rows: usize,
    ) -> Result<Arc<SegmentTable>> {
        let key = TableKey { device: gpu.device.serial, rows, groups, segment_rows };
        let mut tables = self.0.tables.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(table) = tables.cached.get(&key).and_then(Cached::get) {
            return Ok(table);
        }
        // The tables of one cutting cover each pair of a row and a group once. Two cuttings are worth keeping.
        if tables.covered > 2 * self.0.of_row.len() as u128 * self.count() as u128 {
            *tables = Tables::default();
        }
        tables.covered += key.rows.len() as u128 * key.groups.len() as u128;
        let members = self.0.of_row[key.rows.clone()].iter().copied().zip(0..);
        let Segments { table, count, longest } = if key.groups.len() == self.count() {
            Segments::new(members, key.groups.clone(), key.segment_rows)
        } else {
            let sorted = tables.sorted.entry(key.rows.clone()).or_insert_with(|| {
                let mut sorted: Vec<(u32, u32)> = members.collect();
                sorted.sort_unstable_by_key(|&(group, row)| u64::from(group) << 32 | u64::from(row));
                sorted
            });
            let before = |limit: usize| sorted.partition_point(|&(group, _)| (group as usize) < limit);
            let wanted = &sorted[before(key.groups.start)..before(key.groups.end)];
            Segments::new(wanted.iter().copied(), key.groups.clone(), key.segment_rows)
        };
        // Each batch of rows has groups of its own, and on a software driver a new buffer is slow to touch.
        let reservation = gpu.reserve_cacheable(gpu.device.allocator.size_for_reuse(size_of_val(&table[..])))?;
        let table = Arc::new(SegmentTable { buffer: reservation.filled_for_reuse(table)?, count, longest });
        tables.cached.extend(reservation.cache(&table).map(|cached| (key, cached)));
        Ok(table)
    }
}

impl fmt::Debug for Groups {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Groups({} of {} rows)", self.count(), self.0.of_row.len())
    }
}
