//! Tests which cells are missing.

use super::prelude::*;

struct IsMissing<const IS_SO: bool>;

#[cube]
impl<const IS_SO: bool> MapCells for IsMissing<IS_SO> {
    fn of_cells(a: &Cell, _b: &Cell, _list: &[u32], #[comptime] _types: Types) -> Mapped {
        Mapped {
            value: element::truth(if comptime!(IS_SO) { a.missing } else { !a.missing }),
            missing: false.runtime(),
        }
    }
}

/// Returns whether each cell is missing or, if `is_so` is false, whether it is not.
pub fn is_missing(gpu: &Gpu, array: &Array, is_so: bool) -> Result<Array> {
    let mapping = Mapping { masked: Some(false), ..Mapping::new(array.dtype(), DType::Bool) };
    match is_so {
        true => gpu::map_or_defer::<IsMissing<true>>(gpu, &[array], &mapping),
        false => gpu::map_or_defer::<IsMissing<false>>(gpu, &[array], &mapping),
    }
}
