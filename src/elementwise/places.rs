//! Rounds to a number of decimal places, with halves away from zero, in a kernel and on the host.
//!
//! The float that was written as 0.145 lies just below that half. So a float goes up if it is at least the float that
//! is nearest to the half, unless it is also the nearest to the number below, as where floats are coarser than the
//! places.

use super::prelude::*;
use crate::exact;
use num_traits::Float;

/// The most places whose power of ten fits an `int64`.
const MOST_PLACES: i32 = 18;
/// The words of digits that hold the product of a `float64` and such a power of ten.
const DIGITS: usize = 4;

/// A number of decimal places. A negative number rounds to tens, hundreds and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Places(i32);

impl Places {
    pub fn new(places: i64) -> Result<Self> {
        if places.unsigned_abs() > MOST_PLACES as u64 {
            return Err(Error::Options(message!(
                "a precision lies between -{MOST_PLACES} and {MOST_PLACES}, and {places} does not"
            )));
        }
        Ok(Self(places as i32))
    }

    pub fn get(self) -> i32 {
        self.0
    }

    fn power(self) -> i64 {
        10i64.pow(self.0.unsigned_abs())
    }
}

/// Divides by a power of ten, and keeps more bits of the quotient than any int has.
#[cube]
fn over(a: &Real, power: &Real) -> Real {
    real::resized(&real::divide(a, power, 70u32), DIGITS)
}

/// Returns the bits of the float that is nearest to a number of steps. A step is `power` if `are_tens` is set, and
/// otherwise `1 / power`.
#[cube]
fn of_steps(steps: &Real, power: &Real, #[comptime] are_tens: bool, #[comptime] types: Types) -> Wide {
    encode_real(if comptime!(are_tens) { real::multiply(steps, power) } else { over(steps, power) }, types).words
}

#[cube]
fn of_float(x: &Real, power: &Real, #[comptime] are_tens: bool, #[comptime] types: Types) -> Encoded {
    let magnitude = real::with_sign(x, false);
    let steps = if comptime!(are_tens) { over(&magnitude, power) } else { real::multiply(&magnitude, power) };
    let below = whole::rounded(&steps, Toward::Below);
    let one = real::one(DIGITS);
    let low = of_steps(&below, power, are_tens, types);
    let half = of_steps(&real::add(&below, &real::scaled(&one, -1i32)), power, are_tens, types);
    let high = of_steps(&real::add(&below, &one), power, are_tens, types);
    // The bits of floats that have no sign order as the floats do.
    let own = encode_real(magnitude, types).words;
    let goes_up = select(wide::less(&own, &half), false, !wide::equal(&own, &low));
    let rounded = element::decode(&wide::choose(goes_up, &high, &low), types.out, DIGITS);
    // With so many steps, a step is finer than the floats near `x`, which therefore stays. The test holds for NaN and
    // the infinities too.
    let stays = steps.exponent > comptime!(types.out.precision() as i32 + 2);
    encode_real(real::choose(stays, x, &real::with_sign(rounded.index(0usize), x.negative)), types)
}

struct ToPlaces<const TENS: bool>;

#[cube]
impl<const TENS: bool> Map for ToPlaces<TENS> {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        let number = element::decode(a, comptime!(types.inputs[0]), DIGITS);
        let powers = element::decode(b, comptime!(types.inputs[1]), DIGITS);
        let x = number.index(0usize);
        let power = powers.index(0usize);
        if comptime!(types.out.is_integer()) {
            encode_real(real::multiply(&whole::rounded(&over(x, power), Toward::Nearest), power), types)
        } else {
            of_float(x, power, TENS, types)
        }
    }
}

/// Rounds each real element to some decimal places, and keeps its type.
pub fn round_to_places(gpu: &Gpu, array: &Array, places: Places) -> Result<Array> {
    let dtype = array.dtype();
    dtype.check_real("decimal places")?;
    if dtype.is_integer() && places.0 >= 0 {
        return array.check_device(gpu).map(|()| array.clone());
    }
    let mapping = Mapping { cost: MapCost::OF_FOUR_DIVISIONS, ..Mapping::within(dtype) };
    broadcasting(array, &Array::scalar(gpu, places.power()), |inputs| match places.0 < 0 {
        true => checked::<ToPlaces<true>>(gpu, inputs, mapping, "rounded number"),
        false => checked::<ToPlaces<false>>(gpu, inputs, mapping, "rounded number"),
    })
}

/// Returns what [`round_to_places`] gives for one value of a float type, computed on the host.
pub fn round_to_places_on_host(x: f64, places: Places, dtype: DType) -> f64 {
    let power = places.power() as u128;
    let (per_unit, per_step) = if places.0 < 0 { (1, power) } else { (power, 1) };
    if !x.is_finite() || x.abs() * per_unit as f64 / per_step as f64 >= 2f64.powi(dtype.precision() as i32 + 2) {
        return x;
    }
    let (mantissa, exponent, _) = x.integer_decode();
    let scaled = u128::from(mantissa) * per_unit;
    let whole = if exponent < 0 { scaled.unbounded_shr(exponent.unsigned_abs().into()) } else { scaled << exponent };
    let below = if per_step == 1 { whole } else { whole / per_step };
    let of_halves = |halves: u128| exact::nearest_quotient(halves * per_step, 2 * per_unit, 0, dtype);
    let low = of_halves(2 * below);
    let goes_up = x.abs() >= of_halves(2 * below + 1) && x.abs() != low;
    exact::signed(if goes_up { of_halves(2 * below + 2) } else { low }, x.is_sign_negative())
}
