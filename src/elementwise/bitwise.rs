//! Operations on the bits of ints, which count as `int64`.

use super::Operator;
use super::prelude::*;

/// Bitwise `and`, `or` or `xor`, given by its truth table. `ONE` is the result where just one side's bit is set, and
/// `BOTH` the result where both are.
struct BitByBit<const ONE: bool, const BOTH: bool>;

#[cube]
impl<const ONE: bool, const BOTH: bool> Map for BitByBit<ONE, BOTH> {
    fn apply(a: &Wide, b: &Wide, #[comptime] _types: Types) -> Encoded {
        let where_one = comptime!(if ONE { u32::MAX } else { 0 });
        let where_both = comptime!(if BOTH { u32::MAX } else { 0 });
        element::accepted(wide::pair(
            ((a[0] ^ b[0]) & where_one) | (a[0] & b[0] & where_both),
            ((a[1] ^ b[1]) & where_one) | (a[1] & b[1] & where_both),
        ))
    }
}

struct Shift<const LEFT: bool>;

#[cube]
impl<const LEFT: bool> Map for Shift<LEFT> {
    fn apply(a: &Wide, b: &Wide, #[comptime] _types: Types) -> Encoded {
        let places = b[0] & 63;
        let words = if comptime!(LEFT) {
            wide::shift_left(a, places, 2usize)
        } else {
            let extended = wide::sign_extended(a, 4usize);
            wide::pair(wide::word_at(&extended, places), wide::word_at(&extended, places + 32))
        };
        Encoded { words, refused: (b[1] | (b[0] >> 6)) != 0 }
    }
}

pub fn check_has_bits(dtype: DType) -> Result<()> {
    if dtype.is_integer() && dtype != DType::Bool {
        return Ok(());
    }
    Err(Error::Type(message!("operations on bits take ints, not {dtype}")))
}

pub fn too_far_a_shift() -> Error {
    Error::Value("an int can be shifted by 0 to 63 bits".into())
}

pub(super) fn as_int64(gpu: &Gpu, ints: &Array) -> Result<Array> {
    if ints.dtype() == DType::Int64 { Ok(ints.clone()) } else { super::cast(gpu, ints, DType::Int64) }
}

pub fn of_bits(gpu: &Gpu, a: &Array, operator: Operator, b: &Array) -> Result<Array> {
    check_has_bits(a.dtype()).and(check_has_bits(b.dtype()))?;
    let map = match operator {
        Operator::BitAnd => gpu::map::<BitByBit<false, true>>,
        Operator::BitOr => gpu::map::<BitByBit<true, true>>,
        Operator::BitXor => gpu::map::<BitByBit<true, false>>,
        Operator::ShiftLeft => gpu::map::<Shift<true>>,
        _ => gpu::map::<Shift<false>>,
    };
    let mapping = &Mapping::within(DType::Int64);
    let (result, refused) = broadcasting(&as_int64(gpu, a)?, &as_int64(gpu, b)?, |inputs| map(gpu, inputs, mapping))?;
    refused.map_or(Ok(result), |_| Err(too_far_a_shift()))
}
