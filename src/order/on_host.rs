//! Selects the quantiles of groups whose values are on the host. The results have the bits that the kernels give.

use super::fractions::{Fractions, Method, Place};
use super::quantile::result_type;
use crate::error::Result;
use crate::exact::{self, Real, Total};
use crate::fold;
use crate::gpu::Gpu;
use crate::host::{Values, cores, with_helpers};
use crate::reduction::{Nan, Options};
use crate::shape::DType;
use num_bigint::BigInt;
use num_traits::Zero;
use std::sync::{Mutex, PoisonError};

/// The key of every NaN, which lies above the keys of all other floats.
pub const NAN_KEY: i64 = i64::MAX;
/// A thread takes this many groups at a time.
const GROUPS_FOR_A_THREAD: usize = 64;

/// Returns an int that orders as the element with these bits does. The type must have 64 bits.
#[inline(always)]
pub fn key_of(bits: u64, dtype: DType) -> i64 {
    if dtype == DType::Float64 && f64::from_bits(bits).is_nan() { NAN_KEY } else { fold::key(bits, dtype) }
}

/// A request for one quantile of elements of one type.
#[derive(Clone, Copy)]
pub struct OfKeys<'a> {
    pub dtype: DType,
    pub fractions: &'a Fractions,
    pub options: &'a Options,
}

impl OfKeys<'_> {
    fn value(self, key: i64) -> Real {
        let wide = self.dtype.widened();
        Real::from_bits(fold::key(key as u64, wide) as u64, wide)
    }

    /// Returns the quantile of some keys, and reorders them. There must be at least one key.
    fn quantile(self, keys: &mut [i64]) -> Real {
        let nans = if self.dtype.is_integer() { 0 } else { keys.iter().filter(|&&key| key == NAN_KEY).count() };
        if nans == keys.len() || nans > 0 && self.options.nan != Some(Nan::Skip) {
            return Real::Nan;
        }
        let Place { rank, weight, whole } = self.fractions.places((keys.len() - nans) as u64).remove(0);
        let (_, &mut low, above) = keys.select_nth_unstable(rank as usize);
        let (scale, low) = (self.options.scale(), self.value(low));
        if self.fractions.method != Method::Linear {
            return if self.options.decimals.is_some() {
                Real::from_f64(low.divided_by_power_of_ten(scale).to_f64())
            } else {
                low
            };
        }
        let mut total = Total::of(&low);
        total.finite = total.finite.times_whole(BigInt::from(whole - &weight));
        if let Some(&high) = above.iter().min().filter(|_| !weight.is_zero()) {
            let mut more = Total::of(&self.value(high));
            more.finite = more.finite.times_whole(BigInt::from(weight));
            total.add(&more);
        }
        total.value().over(&Real::whole(whole.clone()).times_power_of_ten(scale))
    }
}

/// Returns the quantile of each group, given the [keys](key_of) of its values.
pub fn quantiles_of_keys(gpu: &Gpu, groups: &mut [Vec<i64>], asked: OfKeys) -> Result<Values> {
    let value_type = if asked.options.decimals.is_some() { DType::Float64 } else { asked.dtype };
    let (out, count) = (result_type(value_type, asked.fractions.method, asked.options)?, groups.len());
    let mut results = Values::try_zeroed(out, count)?;
    let places = results
        .bytes
        .chunks_mut(GROUPS_FOR_A_THREAD * out.bytes())
        .zip(results.missing.chunks_mut(GROUPS_FOR_A_THREAD));
    let parts = groups.chunks_mut(GROUPS_FOR_A_THREAD).zip(places).enumerate();
    let (threads, parts) = (cores().min(parts.len()), Mutex::new(parts));
    let next = || parts.lock().unwrap_or_else(PoisonError::into_inner).next();
    let finish_parts = || {
        while let Some((part, (groups, (bytes, missing)))) = next() {
            gpu.report_progress(part * GROUPS_FOR_A_THREAD, count)?;
            for ((keys, bytes), is_missing) in groups.iter_mut().zip(bytes.chunks_mut(out.bytes())).zip(missing) {
                *is_missing = keys.is_empty();
                if !keys.is_empty() {
                    bytes.copy_from_slice(
                        &exact::encode(&[asked.quantile(keys)], out).expect("it lies between two elements"),
                    );
                }
            }
        }
        Ok(())
    };
    with_helpers(threads.saturating_sub(1), finish_parts, finish_parts).map(|()| results)
}
