//! Computes exact quantiles and medians, by selecting the keys at the ranks that they lie between.

use super::fractions::{Fractions, Method, Place};
use super::long;
use super::passes::Passes;
use super::picker::{Pick, Picker, with_lane_shape};
use super::select::select;
use super::selected::find;
use super::selection::Wanted;
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu, Job};
use crate::kernels::order::keys::Keys;
use crate::kernels::order::pick::Picking;
use crate::layout;
use crate::reduction::{Nan, Options, Sheets, WithoutChunks};
use crate::remedy::Remedy;
use crate::shape::DType;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

const NAME: &str = "quantile";

struct Quantiles<'a> {
    fractions: &'a Fractions,
    skips_nan: bool,
    /// A cache of the quantiles' places, by the number of values in a lane. Finding them takes big integers, and most
    /// lanes share their number of values with others.
    places: RefCell<HashMap<u64, Rc<[Place<'a>]>>>,
}

impl<'a> Quantiles<'a> {
    fn places(&self, values: u64) -> Rc<[Place<'a>]> {
        self.places.borrow_mut().entry(values).or_insert_with(|| self.fractions.places(values).into()).clone()
    }
}

impl Wanted for Quantiles<'_> {
    fn keys(&self, dtype: DType) -> Keys {
        Keys::rising(dtype, self.skips_nan)
    }

    fn most(&self) -> usize {
        2 * self.fractions.count()
    }

    fn ranks(&self, values: u64, ranks: &mut Vec<u64>) {
        ranks.clear();
        ranks.extend(self.places(values).iter().flat_map(Place::ranks));
        ranks.sort_unstable();
    }
}

pub fn result_type(dtype: DType, method: Method, options: &Options) -> Result<DType> {
    dtype.check_ordered(NAME)?;
    match options.out_dtype {
        Some(_) if options.has_unit => {
            Err(Error::Type(Remedy::KeepResultType.after(format!("a {NAME} that has a unit is a whole number"))))
        }
        None if options.has_unit => Ok(DType::Int64),
        None if method == Method::Linear => Ok(dtype.fractional()),
        None => Ok(dtype),
        Some(out) if out.is_integer() => {
            Err(Error::Options(Remedy::RoundToFloat.after(format!("a {NAME} cannot be rounded to {out}"))))
        }
        Some(out) => Ok(out),
    }
}

/// Returns a matrix for each input, with a row for each lane and a column for each quantile. Each input has its own
/// options, which must agree about NaN. Only the linear method takes decimals, and long decimals must be the only
/// input.
pub fn quantiles_of(
    gpu: &Gpu,
    passes: &mut dyn Passes,
    fractions: &Fractions,
    options: &[Options],
) -> Result<Vec<Array>> {
    let (extents, is_linear) = (passes.extents(), fractions.method == Method::Linear);
    if let [own @ Options { dictionaries: [Some(dictionary), _], .. }] = options {
        let out = result_type(DType::Float64, fractions.method, own)?;
        return Ok(vec![long::quantiles(gpu, passes, dictionary, own.scale(), fractions, out)?]);
    }
    let (job, mut pickers) = (Job::around_steps(gpu)?, Vec::new());
    for (extent, options) in extents.iter().zip(options) {
        let out = result_type(extent.dtype, fractions.method, options)?;
        let shape = [extent.lanes, fractions.count()];
        pickers.push(match is_linear {
            true => Picker::between(gpu, out, shape, fractions.denominator_bits(), options.scale())?,
            false => Picker::new(gpu, Picking::Value, out, shape)?,
        });
    }
    let skips_nan = options.iter().any(|options| options.nan == Some(Nan::Skip));
    let wanted = Quantiles { fractions, skips_nan, places: RefCell::default() };
    select(gpu, passes, &extents, &wanted, &mut |input, selected| {
        pickers[input].add(gpu, &selected, &|runs, values, index, take| {
            let place = &wanted.places(values)[index];
            take(Pick { found: place.ranks().map(|rank| find(runs, rank)), weight: &place.weight, whole: place.whole });
        })
    })?;
    job.finish()?;
    Ok(pickers.into_iter().zip(&extents).map(|(picker, extent)| picker.finish(gpu, extent.lanes)).collect())
}

/// Returns some quantiles of each lane, along a new first axis. Each quantile lies between 0 and 1, and stands for the
/// simplest fraction that rounds to it, so 0.29 is exactly 29/100 and `1.0 / 3.0` a third.
///
/// NaN propagates unless it is skipped. Between a number and an infinity lies that infinity, and between the two
/// infinities NaN. A lane of only NaN gives NaN, one of only missing cells is missing, and an empty axis is an error.
/// If the options have groups, they divide the places along axis 0.
pub fn quantiles<Lanes: WithoutChunks>(
    gpu: &Gpu,
    array: &Array,
    quantiles: &[f64],
    method: Method,
    options: &Options<Lanes>,
) -> Result<Array> {
    let options = &options.unmarked();
    array.check_device(gpu)?;
    let (fractions, (sheets, of_lanes)) = (Fractions::new(quantiles, method)?, Sheets::new(array, options)?);
    if sheets.length() == 0 && options.groups.is_none() {
        return Err(Error::Empty(NAME));
    }
    let results = quantiles_of(gpu, &mut vec![(array.dtype(), sheets)], &fractions, std::slice::from_ref(options))?;
    with_lane_shape(&results[0], &of_lanes, 0)
}

/// Returns one of the [`quantiles`] of each lane, without a new axis.
pub fn quantile<Lanes: WithoutChunks>(
    gpu: &Gpu,
    array: &Array,
    quantile: f64,
    method: Method,
    options: &Options<Lanes>,
) -> Result<Array> {
    layout::index(&quantiles(gpu, array, &[quantile], method, &options.unmarked())?, 0, 0)
}

/// Returns the [`quantile`] 0.5: the middle value, or the exact mean of the middle two.
pub fn median<Lanes: WithoutChunks>(gpu: &Gpu, array: &Array, options: &Options<Lanes>) -> Result<Array> {
    quantile(gpu, array, 0.5, Method::Linear, &options.unmarked())
}
