//! Operations element by element, with broadcasting.
//!
//! On real numbers, arithmetic gives IEEE 754's results on every device, subnormals included. A missing cell stays
//! missing, unless an operation says otherwise.
//!
//! ```
//! use nu_plugin_gpu::elementwise::{self, Operator};
//! use nu_plugin_gpu::{gpu, reduction};
//!
//! let gpu = gpu::open_named(None)?;
//! let x = gpu::upload_array(&gpu, ndarray::array![1.0, 5.0, 7.0])?;
//! let is_large = elementwise::apply(&gpu, &x, Operator::Greater, &elementwise::full(&gpu, 1.5, &[])?)?;
//! let mean = reduction::mean(&gpu, &elementwise::mask(&gpu, &x, &is_large)?)?;
//! assert_eq!(gpu::download_array::<f64>(&gpu, &mean)?.first(), Some(&6.0));
//! # Ok::<(), nu_plugin_gpu::Error>(())
//! ```

mod abs;
mod add;
mod bitwise;
mod cast;
mod clip;
mod constant;
mod divide;
mod division;
mod equal;
mod exp;
mod fill;
mod floor_divide;
#[cfg(feature = "files")]
mod is_in;
#[cfg(feature = "files")]
mod is_missing;
mod is_nan;
mod less;
mod ln;
mod logic;
mod mask;
mod modulo;
#[cfg(feature = "files")]
mod multiple;
mod multiply;
mod part;
#[cfg(feature = "files")]
mod places;
mod power;
mod prelude;
mod round;
mod sqrt;
#[cfg(feature = "files")]
mod twins;

pub use abs::abs;
pub use cast::cast;
pub use clip::{at_least, at_most};
pub use constant::{full, identity};
pub use exp::exp;
pub use fill::{fill, fill_nan};
pub use is_nan::is_nan;
pub use ln::ln;
pub use logic::not;
pub use mask::mask;
pub use part::{imag, real};
pub use round::{ceil, floor, round};
pub use sqrt::sqrt;

#[cfg(feature = "files")]
pub(crate) use {
    crate::kernels::number::twin::{exp_on_host, ln_on_host},
    bitwise::{check_has_bits, too_far_a_shift},
    division::by_zero,
    is_in::{MemberList, is_in, is_in_on_host, member_list},
    is_missing::is_missing,
    logic::{bools, not_bools},
    multiple::{multiple_below, multiple_below_on_host},
    places::{Places, round_to_places, round_to_places_on_host},
    power::{negative_exponent, power_type},
    prelude::{float_type, numeric_type},
    twins::{floor_divide_on_host, modulo_on_host, power_on_host},
};

#[cfg(feature = "plugin")]
pub(crate) use {cast::cast_on_demand, is_in::check_member_count};

use crate::error::Result;
use crate::gpu::{Array, Gpu};

/// An operation on two numbers, or on two bools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operator {
    /// `a + b`
    Add,
    /// `a - b`
    Subtract,
    /// `a * b`
    Multiply,
    /// `a / b`, which is a `float64` for ints.
    Divide,
    /// `a < b`
    Less,
    /// `a <= b`
    LessOrEqual,
    /// `a > b`
    Greater,
    /// `a >= b`
    GreaterOrEqual,
    /// `a == b`, which is false for NaN.
    Equal,
    /// `a != b`, which is true for NaN.
    NotEqual,
    /// The floor of the exact quotient. Dividing an int by zero is an error.
    FloorDivide,
    /// The remainder of [`Self::FloorDivide`], which has the sign of `b`.
    Modulo,
    /// The logical `and` of two bools. It is false if either is false, even if the other is missing.
    And,
    /// The logical `or` of two bools. It is true if either is true, even if the other is missing.
    Or,
    /// The exclusive `or` of two bools.
    Xor,
    /// `a` to the power of the int `b`, rounded once. Floats keep their type. Ints give `int64` (`uint64` stays), and
    /// have no negative power.
    Power,
    /// The bitwise `and` of two ints. This operator and the next four take their sides as `int64`.
    BitAnd,
    /// The bitwise `or` of two ints.
    BitOr,
    /// The bitwise exclusive `or` of two ints.
    BitXor,
    /// `a` with its bits moved up by `b` places, from 0 to 63. The bits that leave are lost.
    ShiftLeft,
    /// `a` with its bits moved down by `b` places, from 0 to 63. The sign is kept.
    ShiftRight,
}

#[cfg(feature = "files")]
impl Operator {
    pub(crate) fn compares(self) -> bool {
        use Operator::*;
        matches!(self, Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual)
    }

    pub(crate) fn is_bitwise(self) -> bool {
        use Operator::*;
        matches!(self, BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight)
    }
}

/// Applies an operator to each pair of elements. The types meet by NumPy's rules, except that in arithmetic bools count
/// as ints, and that an int and a float are compared exactly. An int result that does not fit its type is an error.
pub fn apply(gpu: &Gpu, a: &Array, operator: Operator, b: &Array) -> Result<Array> {
    match operator {
        Operator::Add => add::add(gpu, a, b),
        Operator::Subtract => add::subtract(gpu, a, b),
        Operator::Multiply => multiply::multiply(gpu, a, b),
        Operator::Divide => divide::divide(gpu, a, b),
        Operator::Less => less::less::<false>(gpu, a, b),
        Operator::LessOrEqual => less::less::<true>(gpu, a, b),
        Operator::Greater => less::less::<false>(gpu, b, a),
        Operator::GreaterOrEqual => less::less::<true>(gpu, b, a),
        Operator::Equal => equal::equal::<true>(gpu, a, b),
        Operator::NotEqual => equal::equal::<false>(gpu, a, b),
        Operator::FloorDivide => floor_divide::floor_divide(gpu, a, b),
        Operator::Modulo => modulo::modulo(gpu, a, b),
        Operator::And => logic::and(gpu, a, b),
        Operator::Or => logic::or(gpu, a, b),
        Operator::Xor => logic::xor(gpu, a, b),
        Operator::Power => power::power(gpu, a, b),
        Operator::BitAnd | Operator::BitOr | Operator::BitXor | Operator::ShiftLeft | Operator::ShiftRight => {
            bitwise::of_bits(gpu, a, operator, b)
        }
    }
}
