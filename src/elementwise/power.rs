//! Computes `x^n` for a whole `n`, by repeated squaring with 128 bits of digits.
//!
//! A result that a type holds, or that lies halfway between two of its values, is found exactly. Any other result is
//! off by less than `n / 2^126` of itself before its one rounding.

use super::prelude::*;
use crate::host::Scalar;
use crate::kernels::status::LAST_REPORTED_INDEX;
use crate::remedy::Remedy;

const DIGITS: usize = 4;
/// Every type overflows or vanishes long before this exponent, and further factors cannot bring a power back.
pub const LARGEST_EXPONENT: i32 = 1 << 20;

struct Power;

/// Returns `0.digits × 2^exponent`, with the exponent clamped to [`LARGEST_EXPONENT`] either way.
#[cube]
fn number(digits: &Wide, exponent: i32, kind: u32) -> Real {
    let held = min(max(exponent, comptime!(-LARGEST_EXPONENT)), LARGEST_EXPONENT);
    real::new(false, digits, held - comptime!(32 * DIGITS as i32), kind, DIGITS)
}

#[cube]
impl Map for Power {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        let decoded = element::decode(a, comptime!(types.inputs[0]), DIGITS);
        let x = decoded.index(0usize);
        let is_reciprocal = wide::top(b) >> 31 != 0;
        let times = wide::negated_if(is_reciprocal, b);

        let one = real::one(DIGITS);
        let (mut digits, mut exponent, mut kind) = (wide::zero(DIGITS), 1i32, 0u32);
        wide::assign(&mut digits, &one.digits);
        let mut bit = 64 - wide::leading_zeros(&times);
        while bit > 0 {
            bit -= 1;
            let so_far = number(&digits, exponent, kind);
            let factor = real::choose(wide::word_at(&times, bit) & 1 != 0, x, &one);
            let next = real::multiply(&real::multiply(&so_far, &so_far), &factor);
            wide::assign(&mut digits, &next.digits);
            exponent = next.exponent;
            kind = next.kind;
        }
        let power = real::with_sign(&number(&digits, exponent, kind), select(times[0] & 1 != 0, x.negative, false));

        if comptime!(types.out.is_integer()) {
            let whole = encode_real(power, types);
            Encoded { words: whole.words, refused: select(is_reciprocal, true, whole.refused) }
        } else {
            let reciprocal = real::resized(&real::divide(&one, &power, comptime!(types.out.precision())), DIGITS);
            encode_real(real::choose(is_reciprocal, &reciprocal, &power), types)
        }
    }
}

/// Returns the type of a power. Floats keep their type, and ints get the type of their sum.
pub fn power_type(base: DType, exponent: DType) -> Result<DType> {
    base.check_real("power")?;
    if !exponent.is_integer() {
        return Err(Error::Type(Remedy::TakeRoot.after(format!("an exponent must be an int, not a {exponent}"))));
    }
    Ok(if base.is_integer() { base.total() } else { base })
}

pub fn negative_exponent() -> Error {
    Error::Value("an int has no negative power; make it a float first".into())
}

pub fn power(gpu: &Gpu, base: &Array, exponent: &Array) -> Result<Array> {
    let dtype = power_type(base.dtype(), exponent.dtype())?;
    let mapping = Mapping { cost: MapCost::OF_FOUR_DIVISIONS, ..Mapping::within(dtype) };
    let exponent = &super::bitwise::as_int64(gpu, exponent)?;
    if !dtype.is_integer() {
        return binary::<Power>(gpu, base, exponent, mapping);
    }
    broadcasting(base, exponent, |inputs| match gpu::map::<Power>(gpu, inputs, &mapping)? {
        (powers, None) => Ok(powers),
        (_, Some(index @ ..=LAST_REPORTED_INDEX))
            if matches!(gpu::value_at(gpu, inputs[1], index)?, Scalar::Int(..0)) =>
        {
            Err(negative_exponent())
        }
        _ => Err(Error::overflow("power", dtype.name())),
    })
}
