use super::arithmetic::operand;
use crate::kernels::map::{Map, Types};
use crate::kernels::number::element::{self, Encoded};
use crate::kernels::number::real::{self, NAN};
use crate::kernels::number::wide::Wide;
use cubecl::prelude::*;

#[cube]
fn compare(a: &Wide, b: &Wide, #[comptime] types: Types, #[comptime] or_equal: bool) -> Encoded {
    let left = operand(a, 0usize, types);
    let right = operand(b, 1usize, types);
    let x = left.index(0usize);
    let y = right.index(0usize);
    let holds = if comptime!(or_equal) { !real::less(y, x) } else { real::less(x, y) };
    element::truth(select(max(x.kind, y.kind) == NAN, false, holds))
}

pub struct Less;

#[cube]
impl Map for Less {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        compare(a, b, types, false)
    }
}

pub struct LessOrEqual;

#[cube]
impl Map for LessOrEqual {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        compare(a, b, types, true)
    }
}
