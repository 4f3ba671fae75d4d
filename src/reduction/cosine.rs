//! Computes the cosine of the angle between two arrays, from exact sums that can be added up part by part.

use super::options::Options;
use super::partition::Partition;
use super::task::Task;
use super::whole;
use crate::error::Result;
use crate::exact::{LaneState, Monomial};
use crate::gpu::{self, Array, Gpu};
use crate::kernels::state::{Component, Elements, NanPolicy, StateLayout};
use crate::shape::DType;

const SUMS: [Monomial; 3] = [Monomial::AB, Monomial::A2, Monomial::B2];

/// The sums `Σab`, `Σa²` and `Σb²` over the pairs whose elements are both finite.
#[derive(Default)]
pub struct Cosine(LaneState);

impl Cosine {
    /// Adds two real arrays of one shape. If their types differ, both are rounded to `float64`.
    pub fn push(&mut self, gpu: &Gpu, [a, b]: [&Array; 2]) -> Result<()> {
        let dtype = if a.dtype() == b.dtype() { a.dtype() } else { DType::Float64 };
        let convert = |array: &Array| match array.dtype() == dtype {
            true => Ok(array.clone()),
            false => gpu::cast(gpu, array, dtype).map(|(converted, _)| converted),
        };
        let masked = a.is_masked() || b.is_masked();
        let elements = Elements { stored: dtype, second: Some(dtype), masked, nan: NanPolicy::FiniteOnly };
        let state_layout = StateLayout::new(elements, SUMS.map(Component::Sum).into());
        let (task, options) =
            (Task { name: "cosine", state_layout, results: Vec::new(), decimals: None }, Options::new());
        let states = whole::states(gpu, &[&convert(a)?, &convert(b)?], &Partition::new(a.shape(), &options)?, &task)?;
        self.0.merge(&states[0]);
        Ok(())
    }

    /// Returns the cosine, rounded once, or `None` if either side is all zeros.
    pub fn value(&self) -> Option<f64> {
        let [products, a_squares, b_squares] = SUMS.map(|sum| &self.0.sums.get(sum).finite);
        let cosine = products.over_root_of(&a_squares.times(b_squares)).to_f64();
        (!cosine.is_nan()).then_some(cosine)
    }
}
