//! Replaces missing cells, and optionally NaN, by the cells of another array.

use super::prelude::*;

struct Fill<const NAN_TOO: bool>;

#[cube]
impl<const NAN_TOO: bool> MapCells for Fill<NAN_TOO> {
    fn of_cells(a: &Cell, b: &Cell, _list: &[u32], #[comptime] types: Types) -> Mapped {
        let dtype = comptime!(types.inputs[0]);
        let is_gap = if comptime!(NAN_TOO && !dtype.is_integer()) {
            select(a.missing, true, element::classify(&a.words, dtype) == NAN)
        } else {
            a.missing
        };
        let own = element::convert(&a.words, dtype, types.out);
        let filler = element::convert(&b.words, comptime!(types.inputs[1]), types.out);
        let value = element::accepted(wide::choose(is_gap, &filler.words, &own.words));
        Mapped { value, missing: select(is_gap, b.missing, false) }
    }
}

fn fill_with<M: MapCells>(gpu: &Gpu, array: &Array, filler: &Array) -> Result<Array> {
    let mapping = Mapping::within(array.dtype().common(filler.dtype()));
    binary::<M>(gpu, array, filler, Mapping { masked: Some(filler.is_masked()), ..mapping })
}

/// Replaces each missing cell by the filler's cell. The result has the common type of the two arrays.
pub fn fill(gpu: &Gpu, array: &Array, filler: &Array) -> Result<Array> {
    fill_with::<Fill<false>>(gpu, array, filler)
}

/// Works as [`fill`] does, but replaces NaN too.
pub fn fill_nan(gpu: &Gpu, array: &Array, filler: &Array) -> Result<Array> {
    fill_with::<Fill<true>>(gpu, array, filler)
}
