//! Counts each column in bins of its own, as a picture of it needs.

use crate::error::Result;
use crate::gpu::{self, Gpu};
use crate::order::{self, Bins};
use crate::reduction::Options;
use crate::table::bind::{OutputForm, Request};
use crate::table::dataset::Dataset;
use crate::table::quantity::Quantity;
use crate::table::scheduler::{Batches, run};

/// Returns the counts of an array, or of each column of a table, each in its own bins. A table is read once for all.
pub fn counts_in_bins(gpu: &Gpu, dataset: &Dataset, bins: &[Bins]) -> Result<Vec<Vec<u64>>> {
    let add = |gpu: &Gpu, numbers: &Quantity, bins: &Bins, counts: &mut Vec<u64>| {
        let found = order::histogram(gpu, &numbers.array, bins, &numbers.described_in(&Options::new()))?;
        let more = gpu::download_array::<i64>(gpu, &found.counts)?;
        counts.resize(more.len(), 0);
        counts.iter_mut().zip(more).for_each(|(count, more)| *count += more as u64);
        Ok(())
    };
    let mut all = vec![Vec::new(); bins.len()];
    match dataset.table() {
        None => add(gpu, &dataset.matrix(gpu)?, &bins[0], &mut all[0])?,
        Some(_) if bins.is_empty() => {}
        Some(table) => run(gpu, table, &Request::of_all(table, OutputForm::Numbers), |plan| {
            all.fill(Vec::new());
            Batches::new(plan)?.for_each(|gpu, batch| {
                let mut columns = bins.iter().zip(&mut all).enumerate();
                columns.try_for_each(|(place, (bins, counts))| add(gpu, &batch.quantity(gpu, place)?, bins, counts))
            })
        })?,
    }
    Ok(all)
}
