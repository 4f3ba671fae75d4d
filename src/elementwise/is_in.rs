//! Tests whether each element is in a list, by a binary search for its bits. The list holds the number of members, and
//! then the bits of each member in rising order.

use super::prelude::*;
use crate::exact::Real;
use crate::host::Scalar;
use crate::plan::tuning::GUARANTEED_BUFFER_BYTES;
use crate::shape::Kind;
use std::sync::Arc;

/// The most members of a list. So many members of 64 bits take half of the smallest buffer.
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

/// A list of numbers in the form that the kernel searches, made for elements of one type.
pub type MemberList = Arc<Vec<u32>>;

/// Fails if a list of `count` numbers is too long to search.
pub fn check_member_count(count: usize) -> Result<()> {
    if count > MOST_MEMBERS {
        return Err(Error::TooLarge(message!(
            "a list of {count} numbers to look for, and the limit is {MOST_MEMBERS}"
        )));
    }
    Ok(())
}

/// Returns the bits of the element that is equal to a number, if there is one. As with an operator, a float is rounded
/// to the nearest value of a float type, and an int is never rounded.
fn bits_in(dtype: DType, number: Scalar) -> Option<u64> {
    let bits_of_int = |int: i128| {
        let bits = if dtype == DType::Bool { 1 } else { 8 * dtype.bytes() };
        let least = if dtype.kind() == Kind::Signed { -1 << (bits - 1) } else { 0 };
        (least..least + (1 << bits)).contains(&int).then_some(int as u64 & u64::MAX >> (64 - bits))
    };
    // The common cases avoid big integers, which would take seconds over the longest list.
    match (number, dtype) {
        (Scalar::Missing | Scalar::Complex(..), _) => None,
        (Scalar::Bool(value), _) => bits_in(dtype, Scalar::Int(value.into())),
        (Scalar::Int(int), _) if dtype.is_integer() => bits_of_int(int),
        (Scalar::Int(int), _) => {
            let magnitude = int.unsigned_abs();
            let significant = magnitude.checked_shr(magnitude.trailing_zeros()).unwrap_or(0);
            let is_in_range = dtype.bytes() >= 4 || magnitude == 0;
            let is_exact =
                significant >> dtype.precision() == 0 && (is_in_range || Real::whole(int).is_exact_in(dtype));
            is_exact.then(|| bits_in(dtype, Scalar::Float(int as f64)))?
        }
        (Scalar::Float(float), _) if float.is_nan() => None,
        (Scalar::Float(float), _) if dtype.is_integer() => {
            (float.fract() == 0.0).then(|| bits_of_int(float as i128))?
        }
        (Scalar::Float(float), DType::Float64) => Some(float.to_bits()),
        (Scalar::Float(float), DType::Float32) => Some((float as f32).to_bits().into()),
        (Scalar::Float(float), _) => {
            Real::from_f64(float).rounded_to(dtype).filter(|nearest| *nearest != Real::Nan)?.to_bits(dtype)
        }
    }
}

/// Makes the list in which elements of a real type are looked up. An error from `check_stop` ends the work.
pub fn member_list(
    dtype: DType,
    numbers: impl Iterator<Item = Scalar>,
    check_stop: &dyn Fn() -> Result<()>,
) -> Result<MemberList> {
    /// The count of numbers between two calls of `check_stop`.
    const NUMBERS_BETWEEN_CHECKS: usize = 1 << 16;
    let (dtype, mut members) = (ordered(dtype)?, Vec::with_capacity(numbers.size_hint().0));
    for (index, number) in numbers.enumerate() {
        if index % NUMBERS_BETWEEN_CHECKS == 0 {
            check_stop()?;
        }
        members.extend(bits_in(dtype, number));
    }
    if let Some(sign) = dtype.float_format().map(|format| format.sign())
        && members.iter().any(|bits| bits & !sign == 0)
    {
        members.extend([0, sign]);
    }
    // The numbers come as a few runs that are in order already, which this sort makes use of.
    members.sort();
    members.dedup();
    check_member_count(members.len())?;
    let mut list = Vec::with_capacity(1 + members.len() * dtype.words());
    list.push(members.len() as u32);
    match dtype.words() {
        1 => list.extend(members.iter().map(|&bits| bits as u32)),
        _ => list.extend_from_slice(bytemuck::cast_slice(&members)),
    }
    Ok(list.into())
}

/// Returns whether each element is in the list, which must have been made for the array's type.
pub fn is_in(gpu: &Gpu, array: &Array, list: MemberList) -> Result<Array> {
    gpu::map_or_defer::<IsIn>(gpu, &[array], &Mapping { list, ..Mapping::new(array.dtype(), DType::Bool) })
}

/// Returns whether the element with these bytes is in the list, computed on the host.
pub fn is_in_on_host(element: &[u8], list: &[u32]) -> bool {
    let mut bytes = [0; size_of::<u64>()];
    bytes[..element.len()].copy_from_slice(element);
    let bits = u64::from_le_bytes(bytes);
    if element.len() < size_of::<u64>() {
        return list[1..].binary_search(&(bits as u32)).is_ok();
    }
    list[1..].as_chunks::<2>().0.binary_search_by_key(&bits, |words| wide::to_u64(words)).is_ok()
}
