use crate::kernels::map::{Map, Types};
use crate::kernels::number::complex::{self, Number};
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::number::wide::Wide;
use cubecl::prelude::*;

/// An input as a number of the common type. An int is rounded to a float type first, as NumPy does.
#[cube]
pub fn operand(element: &Wide, #[comptime] which: usize, #[comptime] types: Types) -> Number {
    let dtype = comptime!(types.inputs[which]);
    let common = comptime!(types.common);
    // A float's own words have bits to spare for rounding; ints and the formulas for complex numbers need more.
    let digits = comptime!(common.part_words() + usize::from(common.is_integer() || common.is_complex()));
    if comptime!(types.inputs[0].is_integer() && types.inputs[1].is_integer() && types.out.is_integer()) {
        element::decode(element, dtype, digits)
    } else {
        element::decode(&element::convert(element, dtype, common).words, common, digits)
    }
}

pub struct Add;

#[cube]
impl Map for Add {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        element::encode(&complex::add(&operand(a, 0usize, types), &operand(b, 1usize, types), false), types.out, false)
    }
}

pub struct Subtract;

#[cube]
impl Map for Subtract {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        element::encode(&complex::add(&operand(a, 0usize, types), &operand(b, 1usize, types), true), types.out, false)
    }
}

pub struct Multiply;

#[cube]
impl Map for Multiply {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        element::encode(&complex::multiply(&operand(a, 0usize, types), &operand(b, 1usize, types)), types.out, false)
    }
}

pub struct Divide;

#[cube]
impl Map for Divide {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        let quotient =
            complex::divide(&operand(a, 0usize, types), &operand(b, 1usize, types), comptime!(types.out.precision()));
        element::encode(&quotient, types.out, false)
    }
}
