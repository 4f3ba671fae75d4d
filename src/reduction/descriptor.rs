//! All that there is to say of one reduction. `docs/architecture.md` shows how to add one.

use crate::error::Result;
use crate::exact::{self, LaneState, Monomials, Real};
use crate::fold::ShortTotals;
use crate::kernels::reduce::{Finish, Finisher};
use crate::kernels::running::{Runner, Subtracter};
use crate::kernels::state::{Component, NanPolicy};
use crate::shape::DType;

/// Those of a formula.
pub trait Kernels: Finisher + Runner + Subtracter {}

impl<F: Finish> Kernels for F {}

/// Anything that has a [`Finish`] has this too. Any other reduction takes the default.
pub trait OnDevice {
    /// Without them, every lane is finished on the host. A kernel keeps only the leading digits of each sum, which do not
    /// decide how a difference of sums rounds, or a quotient by one.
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
    /// For a task that is known to finish on the device.
    pub fn on_device(&self) -> &dyn Kernels {
        self.kernels().expect("it has a formula on the device")
    }
}

/// A reduction with its parameters.
pub trait Descriptor: OnDevice {
    fn facts(&self) -> Facts;

    /// The type of the result for an input type, unless it has none for that.
    fn result_type(&self, input: DType) -> Result<ResultType>;

    /// The words of digits that its formula on the device needs of the sums, or 0 if it reads none.
    fn digits(&self, _out: DType) -> usize {
        0
    }

    /// The parts of the result, unrounded. It must be the same number as on the device.
    fn finish_on_host(&self, lane: &LaneState) -> Vec<Real>;

    /// The bits of the same result, if machine words give them. That takes a hundredth of the time, for each of many groups.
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
    /// The elements are decimals times this.
    pub power_of_ten: u128,
    pub out: DType,
}

impl ShortLane {
    /// The bits of a `float64` result that is a number of steps over a count.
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
    /// Its name in a stored state, if it has one. That cannot change once it is released.
    pub stored_as: Option<&'static str>,
    /// All that its formulas read.
    pub components: Vec<Component>,
    /// What it does with NaN unless it is told otherwise.
    pub nan: NanPolicy,
    pub units: Units,
    pub without_values: WithoutValues,
}

impl Facts {
    /// Whether it reads a second input beside the elements.
    pub fn takes_pairs(&self) -> bool {
        Monomials::from_iter(self.components.iter().filter_map(|component| component.monomial())).has_second_input()
    }
}

pub enum ResultType {
    /// The caller may have it rounded to another type instead.
    Rounded(DType),
    Exact(DType),
}

/// What becomes of an input's unit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Units {
    /// The result has it too, and so is cut to a whole number.
    Preserved,
    Dropped,
    /// The result would have a unit that is not known.
    Refused,
}

/// The result of a lane with no values. Where this says missing, a float result is NaN instead if a NaN was skipped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WithoutValues {
    /// Whatever the formula gives.
    Identity,
    /// The same for an empty axis, but missing for a lane that skipping has emptied.
    IdentityOrMissing,
    /// As the last for floats, whose identity is an infinity. Ints have none.
    InfinityOrMissing,
    /// An error for an empty axis, and missing for a lane that skipping has emptied.
    Undefined,
    /// As the last, and one value gives NaN. An int has no NaN, so it is missing.
    UndefinedBelowTwo,
}
