//! Makes cells missing where a condition does not hold.

use super::logic::bools;
use super::prelude::*;
use crate::layout;

struct Mask;

#[cube]
impl MapCells for Mask {
    fn of_cells(a: &Cell, b: &Cell, _list: &[u32], #[comptime] _types: Types) -> Mapped {
        let is_kept = select(b.missing, false, b.words[0] != 0);
        Mapped { value: element::accepted(a.words.clone()), missing: select(is_kept, a.missing, true) }
    }
}

/// Returns the array with a missing cell wherever `keeps`, which is broadcast to its shape, is not true.
pub fn mask(gpu: &Gpu, array: &Array, keeps: &Array) -> Result<Array> {
    let keeps = layout::broadcast(&bools(gpu, keeps, "a mask")?, array.shape())?.declared();
    let mapping = Mapping { masked: Some(true), ..Mapping::copy(array.dtype()) };
    gpu::map_or_defer::<Mask>(gpu, &[array, &keeps], &mapping)
}
