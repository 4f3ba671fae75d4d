//! Computes order statistics of decimals that are too long for a device. The processor sorts their places among the
//! distinct decimals.

use super::fractions::{Fractions, Place};
use super::passes::Passes;
use crate::error::Result;
use crate::exact::{self, Real};
use crate::gpu::{self, Array, Gpu};
use crate::host::{Scalar, Values};
use crate::reduction::DecimalDictionary;
use crate::shape::DType;
use num_bigint::BigInt;

/// Returns the elements of each lane of the only input, in rising order. Each is a place among the distinct decimals.
fn sorted_lanes(gpu: &Gpu, passes: &mut dyn Passes) -> Result<Vec<Vec<usize>>> {
    let mut lanes = vec![Vec::new(); passes.extents()[0].lanes];
    passes.pass(gpu, &mut |gpu, _, sheets| {
        for (index, element) in gpu::download_values(gpu, sheets.array())?.iter().enumerate() {
            let (row, position) = (index / sheets.length(), index % sheets.length());
            let lane = sheets.groups().map_or(row, |groups| row * groups.count() + groups.of_rows()[position] as usize);
            if let Scalar::Int(place) = element {
                lanes[lane].push(place as usize);
            }
        }
        Ok(())
    })?;
    lanes.iter_mut().for_each(|lane| lane.sort_unstable());
    Ok(lanes)
}

/// Returns the bytes of the float that is nearest to a place between two decimals.
pub fn between_decimals([low, high]: [&BigInt; 2], place: &Place, scale: u32, out: DType) -> Vec<u8> {
    let (weight, whole) = (BigInt::from(place.weight.clone()), BigInt::from(place.whole.clone()));
    let between = Real::whole(low * &whole + (high - low) * weight).over(&Real::whole(whole).times_power_of_ten(scale));
    exact::encode(&[between], out).expect("a float holds any number")
}

/// Returns a matrix with a row for each lane, and a column for each linear quantile.
pub fn quantiles(
    gpu: &Gpu,
    passes: &mut dyn Passes,
    dictionary: &DecimalDictionary,
    scale: u32,
    fractions: &Fractions,
    out: DType,
) -> Result<Array> {
    let lanes = sorted_lanes(gpu, passes)?;
    let mut results = Values::try_zeroed(out, lanes.len().saturating_mul(fractions.count()))?;
    for (number, lane) in lanes.iter().enumerate() {
        gpu.report_progress(number, lanes.len())?;
        for (index, place) in (number * fractions.count()..).zip(fractions.places(lane.len() as u64)) {
            let [low, high] =
                place.ranks().map(|rank| lane.get(rank as usize).map_or(&BigInt::ZERO, |&own| &dictionary[own]));
            results.set(index, &between_decimals([low, high], &place, scale, out), lane.is_empty());
        }
    }
    Ok(Array::lazy(gpu, results.into_unread(&[lanes.len(), fractions.count()])))
}

/// Returns the counts of a histogram, one lane after another. Each bin has the decimals from one of `first_digits` up
/// to just below the next.
pub fn counts(
    gpu: &Gpu,
    passes: &mut dyn Passes,
    dictionary: &DecimalDictionary,
    first_digits: &[BigInt],
) -> Result<Vec<u64>> {
    let firsts = Vec::from_iter(first_digits.iter().map(|first| dictionary.partition_point(|digits| digits < first)));
    let of_lane = |lane: Vec<usize>| {
        let below = move |first: usize| lane.partition_point(|&place| place < first) as u64;
        firsts.windows(2).map(move |bin| below(bin[1]).saturating_sub(below(bin[0])))
    };
    Ok(sorted_lanes(gpu, passes)?.into_iter().flat_map(of_lane).collect())
}
