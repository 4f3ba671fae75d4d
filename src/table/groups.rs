//! Numbers the distinct keys of a table, in order of first appearance.

use super::{Column, Table};
use crate::error::{Error, Result};
use crate::gpu::{self, Gpu};
use crate::host::{Cell, Cells, Scalar};
use crate::reduction::Groups;
use crate::remedy::Remedy;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, PoisonError};

pub struct Grouping {
    pub groups: Groups,
    /// Each key column, with a row for each group.
    pub keys: Vec<(String, Arc<Cells>)>,
}

/// The number of each item, and the first row of each number.
fn number<K: Hash + Eq>(items: impl Iterator<Item = K>) -> (Vec<u32>, Vec<usize>) {
    let (mut numbers, mut firsts) = (HashMap::new(), Vec::new());
    let mut first_seen = |row: usize| {
        firsts.push(row);
        firsts.len() as u32 - 1
    };
    let of_row = items.enumerate().map(|(row, item)| *numbers.entry(item).or_insert_with(|| first_seen(row))).collect();
    (of_row, firsts)
}

fn key_cells(gpu: &Gpu, column: &Column) -> Result<Arc<Cells>> {
    let unusable = |what: &str| Error::Type(format!("column `{}` cannot be a key: it holds {what}", column.name));
    if let Some(cells) = &column.cells {
        return cells.opaque().map_or(Ok(cells.clone()), |value| Err(unusable(&value.shown)));
    }
    let (numbers, mut cells) = (column.quantity()?, Cells::default());
    for value in gpu::download_values(gpu, &numbers.array)?.iter() {
        cells.push(match (value, numbers.unit) {
            (Scalar::Missing, _) => Cell::Null,
            (Scalar::Bool(value), _) => Cell::Bool(value),
            (Scalar::Int(value), Some(unit)) => Cell::Measure(value as i64, unit),
            (Scalar::Int(value), None) => value.try_into().map_or(Cell::Large(value as u64), Cell::Int),
            (Scalar::Float(value), _) => Cell::Float(value),
            (Scalar::Complex(..), _) => return Err(unusable("complex numbers")),
        });
    }
    Ok(Arc::new(cells))
}

impl Table {
    pub(super) fn grouped_by(&self, gpu: &Gpu, names: &[String]) -> Result<Arc<Grouping>> {
        let latest = || self.grouping.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(grouping) = latest().clone().filter(|grouping| grouping.keys.iter().map(|key| &key.0).eq(names)) {
            return Ok(grouping);
        }
        if names.is_empty() || number(names.iter()).1.len() < names.len() {
            return Err(Error::Options(Remedy::NameKeysOnce.after("the keys are absent or repeated")));
        }
        if self.rows > u32::MAX as usize {
            return Err(Error::TooLarge(format!("groups of {} rows, and the limit is 2^32", self.rows)));
        }
        let keys = names.iter().map(|name| key_cells(gpu, self.column(name)?)).collect::<Result<Vec<_>>>()?;
        let (mut of_row, mut firsts) = (vec![0; self.rows], Vec::new());
        for cells in &keys {
            let mut stop = Ok(());
            let rows = (0..self.rows).take_while(|&row| {
                stop = if row % (1 << 16) == 0 { gpu.report_progress(row, self.rows) } else { Ok(()) };
                stop.is_ok()
            });
            (of_row, firsts) = number(rows.map(|row| (of_row[row], cells.key(row))));
            stop?;
        }
        let keys = names
            .iter()
            .cloned()
            .zip(keys.iter().map(|cells| Arc::new(cells.select(firsts.iter().copied()))))
            .collect();
        let grouping = Arc::new(Grouping { groups: Groups::new(of_row, firsts.len())?, keys });
        *latest() = Some(grouping.clone());
        Ok(grouping)
    }
}
