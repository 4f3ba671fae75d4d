//! The trait that describes one reduction: its components, its result type and its formula. `docs/architecture.md`
//! shows how to add a reduction.

use crate::error::Result;
use crate::exact::{self, LaneState, Monomials, Real};
use crate::fold::ShortTotals;
use crate::kernels::reduce::{Finish, Finisher};
use crate::kernels::running::{Runner, Subtracter};
use crate::kernels::state::{Component, NanPolicy};
use crate::shape::DType;

/// The kernels that are generated from a formula on the device.
pub trait Kernels: Finisher + Runner + Subtracter {}

impl<F: Finish> Kernels for F {}

/// A reduction's access to kernels. Every type that implements [`Finish`] has it already, and any other reduction takes
/// the default.
pub trait OnDevice {
    /// Returns the kernels that finish lanes, or `None` if every lane is finished on the host. A kernel keeps only the
    /// leading digits of each sum, which do not decide how a difference of sums rounds, or a quotient by a sum.
    fn kernels(&self) -> Option<&dyn Kernels> {
        None
    }
}

impl<F: Finish> OnDevice for F {
    fn kernels(&self) -> Option<&dyn Kernels> {
        Some(self)
    }
}

impl dyn Descriptor {
    /// Returns the kernels of a reduction that is known to finish on the device.
    pub fn on_device(&self) -> &dyn Kernels {
        self.kernels().expect("it has a formula on the device")
    }
}

/// A reduction with its parameters.
pub trait Descriptor: OnDevice {
    fn facts(&self) -> Facts;

    /// Returns the type of the result for an input type, or fails if the reduction does not take that type.
    fn result_type(&self, input: DType) -> Result<ResultType>;

    /// Returns how many words of each sum's digits the formula on the device needs, or 0 if it reads no sum.
    fn digits(&self, _out: DType) -> usize {
        0
    }

    /// Returns the parts of the result, unrounded. The result must be the same number as on the device.
    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real>;

    /// Returns the bits of the rounded result, if machine words can give them. That takes a hundredth of the time of
    /// [`Self::finish_on_host`], which matters for many groups.
    #[cfg_attr(not(feature = "files"), expect(dead_code, reason = "only tables call it"))]
    fn finish_in_words(&self, _lane: ShortLane) -> Option<u64> {
        None
    }
}

/// A lane that has values, all of them finite, and whose totals fit 128 bits.
#[derive(Clone, Copy)]
pub struct ShortLane {
    pub totals: ShortTotals,
    /// The type of the fold's elements.
    pub dtype: DType,
    /// The elements are decimals times this number.
    pub power_of_ten: u128,
    pub out: DType,
}

impl ShortLane {
    /// Returns the bits of `steps / count`, scaled as the lane's total is. Returns `None` if the result is not a
    /// `float64`, or if the divisor does not fit 128 bits.
    pub fn quotient(self, steps: i128, count: u64) -> Option<u64> {
        let divisor = self.power_of_ten.checked_mul(count.into()).filter(|_| self.out == DType::Float64)?;
        let magnitude = match divisor {
            1 => exact::nearest(steps.unsigned_abs(), self.totals.step, self.out),
            _ => exact::nearest_quotient(steps.unsigned_abs(), divisor, self.totals.step, self.out),
        };
        Some(exact::signed(magnitude, steps < 0).to_bits())
    }
}

pub struct Facts {
    pub name: &'static str,
    /// The reduction's name in a stored state, if it has one. That name cannot change once it is released.
    pub stored_as: Option<&'static str>,
    /// All the components that the reduction's formulas read.
    pub components: Vec<Component>,
    /// What the reduction does with NaN unless the options say otherwise.
    pub nan: NanPolicy,
    pub units: Units,
    pub without_values: WithoutValues,
}

impl Facts {
    /// Returns whether the reduction reads a second input beside the elements.
    pub fn takes_pairs(&self) -> bool {
        Monomials::from_iter(self.components.iter().filter_map(|component| component.monomial())).has_second_input()
    }
}

pub enum ResultType {
    /// The caller may have the result rounded to another type instead.
    Rounded(DType),
    Exact(DType),
}

/// What becomes of an input's unit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Units {
    /// The result has the unit too, and so is cut to a whole number.
    Preserved,
    Dropped,
    /// The result would have a unit that is not known.
    Refused,
}

/// The result of a lane with no values. Where this says missing, a float result is NaN instead if a NaN was skipped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WithoutValues {
    /// The result is whatever the formula gives.
    Identity,
    /// An empty axis gives what the formula gives, and a lane that skipping has emptied is missing.
    IdentityOrMissing,
    /// Floats behave as for `IdentityOrMissing`, since their identity is an infinity. Ints have no identity, and behave
    /// as for `Undefined`.
    InfinityOrMissing,
    /// An empty axis is an error, and a lane that skipping has emptied is missing.
    Undefined,
    /// A lane without values behaves as for `Undefined`, and a lane of one value gives NaN. An int result has no NaN,
    /// so it is missing instead.
    UndefinedBelowTwo,
}
