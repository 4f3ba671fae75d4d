//! Takes the processor's route for a histogram of one lane and few bins: a file is counted as it is read.

use super::edges::Crossings;
use crate::error::Result;
use crate::exact::Total;
use crate::fold::{ElementSlice, Matrix, Thresholds};
use crate::gpu::{Gpu, Job};
use crate::host::Scalar;
use crate::kernels::order::keys::Keys;
use crate::plan::Region;
use crate::plan::tuning::FOLDED_BINS;
use crate::reduction::{FoldedFile, Sheets};
use crate::shape::{DType, Layout};
use std::cmp::Ordering;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Returns the thresholds of the bins among the values of a type: where each starts, and then where the last has ended.
fn thresholds(dtype: DType, keys: Keys, Crossings { lowest, highest }: &Crossings) -> Thresholds {
    let value_of = |&key: &u128| match keys.dtype.is_integer() {
        true => Scalar::Int(Total::of(&keys.value(key)).finite.floor().try_into().expect("it has 64 bits")),
        false => Scalar::Float(keys.value(key).to_f64()),
    };
    let edges = Vec::from_iter(lowest.iter().chain([highest]).map(value_of));
    let order = |value: Scalar, edge: Scalar| match (value, edge) {
        (Scalar::Float(value), Scalar::Float(edge)) => value.total_cmp(&edge),
        (Scalar::Int(value), Scalar::Int(edge)) => value.cmp(&edge),
        (Scalar::Bool(value), Scalar::Int(edge)) => i128::from(value).cmp(&edge),
        _ => unreachable!("the keys are of the kind of the elements"),
    };
    let least_order = |place: usize| if place < lowest.len() { Ordering::Equal } else { Ordering::Greater };
    Thresholds::new(dtype, edges.len(), |place, value| order(value, edges[place]) >= least_order(place))
}

/// Adds the values of the sheets to the counts of their bins if they take this route, and returns whether they did.
pub fn count(gpu: &Gpu, sheets: &Sheets, keys: Keys, crossings: &Crossings, counts: &mut [u64]) -> Result<bool> {
    let array = sheets.array();
    if sheets.lanes() != 1 || sheets.groups().is_some() || counts.len() > FOLDED_BINS {
        return Ok(false);
    }
    let axes = Vec::from_iter(0..array.shape().len());
    let region = Region::new(&[&array.layout], &Layout::packed(&[]), &axes, false).simplified(0);
    let Some(file) = FoldedFile::of(gpu, array, &region, 1)? else { return Ok(false) };

    let thresholds = thresholds(array.dtype(), keys, crossings);
    let reaching = Vec::from_iter((0..=crossings.lowest.len()).map(|_| AtomicU64::new(0)));
    let add_lot = |slice: ElementSlice, matrices: &[Matrix]| {
        let mut own = vec![0; reaching.len()];
        matrices.iter().for_each(|&matrix| thresholds.count(slice, matrix, &mut own));
        reaching.iter().zip(own).for_each(|(all, own)| _ = all.fetch_add(own, Relaxed));
    };
    let mut job = Job::new(gpu, array.len())?;
    file.read(&mut job, region, || add_lot)?;
    job.finish()?;
    for (count, pair) in counts.iter_mut().zip(reaching.windows(2)) {
        *count += pair[0].load(Relaxed) - pair[1].load(Relaxed);
    }
    Ok(true)
}
