//! Operations on bools, in Kleene's three-valued logic. A missing cell is an unknown value, so it does not matter
//! beside a value that decides the result by itself.

use super::prelude::*;
use crate::reduction::has_type;

/// The map for `or` if `BY` is true, and for `and` if it is false. The value `BY` on either side decides the result.
struct Decided<const BY: bool>;

#[cube]
impl<const BY: bool> MapCells for Decided<BY> {
    fn of_cells(a: &Cell, b: &Cell, _list: &[u32], #[comptime] _types: Types) -> Mapped {
        let deciding = comptime!(u32::from(BY));
        let is_decided = select(
            select(a.missing, false, a.words[0] == deciding),
            true,
            select(b.missing, false, b.words[0] == deciding),
        );
        let is_unknown = select(is_decided, false, select(a.missing, true, b.missing));
        Mapped { value: element::truth(wide::bit(is_decided) == deciding), missing: is_unknown }
    }
}

struct Xor;

#[cube]
impl Map for Xor {
    fn apply(a: &Wide, b: &Wide, #[comptime] _types: Types) -> Encoded {
        element::truth(a[0] != b[0])
    }
}

struct Not;

#[cube]
impl Map for Not {
    fn apply(a: &Wide, _b: &Wide, #[comptime] _types: Types) -> Encoded {
        element::truth(a[0] == 0)
    }
}

/// Returns the array as bools. It must hold bools, or have only missing cells and no type. `taker` names the operation
/// for the error.
pub fn bools(gpu: &Gpu, array: &Array, taker: &str) -> Result<Array> {
    match array.dtype() {
        DType::Bool => Ok(array.clone()),
        _ if !has_type(gpu, array)? => Ok(gpu::cast(gpu, array, DType::Bool)?.0),
        other => Err(not_bools(taker, other)),
    }
}

pub fn not_bools(taker: &str, dtype: DType) -> Error {
    Error::Type(message!("{taker} needs bools, not {dtype}; compare the numbers with something"))
}

fn connect<M: MapCells>(gpu: &Gpu, a: &Array, b: &Array, name: &str) -> Result<Array> {
    binary::<M>(gpu, &bools(gpu, a, name)?, &bools(gpu, b, name)?, Mapping::within(DType::Bool))
}

pub fn and(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    connect::<Decided<false>>(gpu, a, b, "`and`")
}

pub fn or(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    connect::<Decided<true>>(gpu, a, b, "`or`")
}

pub fn xor(gpu: &Gpu, a: &Array, b: &Array) -> Result<Array> {
    connect::<Xor>(gpu, a, b, "`xor`")
}

/// Returns the opposite of each bool.
pub fn not(gpu: &Gpu, array: &Array) -> Result<Array> {
    gpu::map_or_defer::<Not>(gpu, &[&bools(gpu, array, "`not`")?], &Mapping::within(DType::Bool))
}
