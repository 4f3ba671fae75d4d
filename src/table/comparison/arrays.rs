//! Compares two arrays with their units, or two columns that stand for arrays.

use super::{Compared, compare_columns};
use crate::comparison::{self, Comparison, Tolerance};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::shape::{mixed_units, unravel};
use crate::table::dataset::Dataset;
use crate::table::quantity::Quantity;

/// Compares an actual array with an expected one. Each side may be a column that stands for an array, and may be on any
/// device.
pub fn compare_arrays(gpu: &Gpu, sides: [&Dataset; 2], tolerance: Tolerance) -> Result<Compared> {
    tolerance.check()?;
    let sides = [&sides[0].with_array_on(gpu)?, &sides[1].with_array_on(gpu)?];
    if let [Dataset::Array(actual), Dataset::Array(expected)] = sides
        && ![actual, expected].iter().any(|side| side.number_type().is_date() || side.digits.is_some())
    {
        return compare_numbers(gpu, [actual, expected], tolerance);
    }
    // The rows of a streamed column are counted as they are compared.
    let shape = match sides.map(Dataset::rank) {
        [1, 1] => None,
        _ => match [sides[0].shape(gpu)?, sides[1].shape(gpu)?] {
            [actual, expected] if actual != expected => {
                return Ok(Comparison::of_other_shapes(&actual, &expected).into());
            }
            [shape, _] => Some(shape),
        },
    };
    let mut compared = compare_columns(gpu, [&sides[0].to_table(gpu)?, &sides[1].to_table(gpu)?], tolerance)?.remove(0);
    if let (Some(worst), Some(shape)) = (&mut compared.comparison.worst, shape) {
        *worst = unravel(worst[0], &shape);
    }
    Ok(compared)
}

fn compare_numbers(gpu: &Gpu, sides @ [actual, expected]: [&Quantity; 2], tolerance: Tolerance) -> Result<Compared> {
    if actual.unit != expected.unit {
        return Ok(Comparison::impossible(mixed_units(actual.unit, expected.unit)).into());
    }
    let comparison = comparison::compare(gpu, &actual.array, &expected.array, tolerance)?;
    let cell_at = |index: &[usize], side: &Quantity| side.viewed(side.array.layout.at(index)).to_column(gpu, "");
    let worst =
        comparison.worst.as_ref().map(|index| Ok::<_, Error>([cell_at(index, sides[0])?, cell_at(index, sides[1])?]));
    Ok(Compared { worst: worst.transpose()?, comparison, unit: actual.unit, keys: None })
}
