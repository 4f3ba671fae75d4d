//! Compares pairs of elements by `<` and `<=`. Swapping the sides gives `>` and `>=`.

use super::prelude::*;

struct Less<const OR_EQUAL: bool>;

#[cube]
impl<const OR_EQUAL: bool> Map for Less<OR_EQUAL> {
    fn apply(a: &Wide, b: &Wide, #[comptime] types: Types) -> Encoded {
        let left = exact_operand(a, 0usize, types);
        let right = exact_operand(b, 1usize, types);
        let x = left.index(0usize);
        let y = right.index(0usize);
        let holds = if comptime!(OR_EQUAL) { !real::less(y, x) } else { real::less(x, y) };
        element::truth(select(max(x.kind, y.kind) == NAN, false, holds))
    }
}

pub fn less<const OR_EQUAL: bool>(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    binary::<Less<OR_EQUAL>>(gpu, a, b, Mapping::new(ordered(numeric_type(a.dtype(), b.dtype()))?, DType::Bool))
}
