//! Tests pairs of elements for equality.

use super::prelude::*;

/// The map for `==`, or for `!=` if `IS_SO` is false. NaN equals nothing, and the two zeros equal each other.
struct Equal<const IS_SO: bool>;

#[cube]
impl<const IS_SO: bool> Map for Equal<IS_SO> {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        let left = exact_operand(a, 0usize, types);
        let right = exact_operand(b, 1usize, types);
        let mut differences = 0u32;
        #[unroll]
        for part in 0..comptime!(left.len()) {
            let x = left.index(part);
            let y = right.index(part);
            differences |=
                wide::bit(max(x.kind, y.kind) == NAN) | wide::bit(real::less(x, y)) | wide::bit(real::less(y, x));
        }
        element::truth(if comptime!(IS_SO) { differences == 0 } else { differences != 0 })
    }
}

pub fn equal<const IS_SO: bool>(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    binary::<Equal<IS_SO>>(gpu, a, b, Mapping::new(numeric_type(a.dtype(), b.dtype()), DType::Bool))
}
