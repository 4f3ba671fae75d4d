//! A binary search for each element's bits. The list holds their number, and then those of each member in order.

use super::prelude::*;
use crate::exact::Real;
use crate::host::Scalar;
use crate::plan::tuning::GUARANTEED_BUFFER_BYTES;

/// Their list then takes half of the smallest buffer.
const MOST_MEMBERS: usize = GUARANTEED_BUFFER_BYTES / 16;

struct IsIn;

#[cube]
impl MapCells for IsIn {
    fn of_cells(a: &Cell, _b: &Cell, list: &[u32], #[comptime] _types: Types) -> Mapped {
        let words = comptime!(a.words.len());
        let mut low = 0u32;
        let mut high = list[0];
        let mut found = 0u32;
        while low < high {
            let middle = (low + high) / 2;
            let member = wide::load(list, 1 + middle as usize * words, words);
            let is_above = wide::less(&member, &a.words);
            found |= wide::bit(wide::equal(&member, &a.words));
            low = select(is_above, middle + 1, low);
            high = select(is_above, high, middle);
        }
        Mapped { value: element::truth(found != 0), missing: a.missing }
    }
}

/// The bits of the element that is equal to a number, if there is one. A float type takes its nearest, as with an operator.
fn bits_in(dtype: DType, number: Scalar) -> Option<u64> {
    let number = number.to_real()?;
    let has_equal = if dtype.is_integer() {
        number.is_zero() || number.is_exact_in(dtype)
    } else {
        number.rounded_to(dtype) != Some(Real::Nan)
    };
    number.to_bits(dtype).filter(|_| has_equal)
}

/// Whether each real element equals any of some numbers.
pub fn is_in(gpu: &Gpu, array: &Array, members: impl Iterator<Item = Scalar>) -> Result<Array> {
    let dtype = ordered(array.dtype())?;
    let mut members: Vec<u64> = members.filter_map(|member| bits_in(dtype, member)).collect();
    if let Some(sign) = dtype.float_format().map(|format| format.sign())
        && members.iter().any(|bits| bits & !sign == 0)
    {
        members.extend([0, sign]);
    }
    members.sort_unstable();
    members.dedup();
    if members.len() > MOST_MEMBERS {
        return Err(Error::TooLarge(format!(
            "a list of {} numbers to look for, and the limit is {MOST_MEMBERS}",
            members.len()
        )));
    }
    let words = members.iter().flat_map(|&bits| [bits as u32, (bits >> 32) as u32].into_iter().take(dtype.words()));
    let list = [members.len() as u32].into_iter().chain(words).collect();
    gpu::map_or_defer::<IsIn>(gpu, &[array], &Mapping { list, ..Mapping::new(dtype, DType::Bool) })
}
