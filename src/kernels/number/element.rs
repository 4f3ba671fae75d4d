//! Converts between the words of an element and the number that they stand for. This is the one place where a kernel
//! rounds a number to a type.

use super::complex::Number;
use super::real::{self, FINITE, INFINITE, NAN, Real};
use super::wide::{self, Wide};
use crate::shape::{DType, Kind};
use cubecl::prelude::*;

/// The fields of a float's top word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fields {
    pub fraction_bits: u32,
    /// The biased exponent of infinities and NaN.
    pub special: u32,
    /// The mask of the sign bit.
    pub sign: u32,
    /// The first magnitude that is not finite.
    pub first_special: u32,
    /// The first magnitude that is NaN. It equals `first_special` if the type has no infinity.
    pub first_nan: u32,
    pub quiet_nan: u32,
}

impl Fields {
    /// Returns the fields of a type. They are all zero for an int.
    pub fn of(dtype: DType) -> Self {
        let Some(format) = dtype.float_format() else { return Self::default() };
        let top_word = |bits: u64| (bits >> (32 * (dtype.part_words() - 1))) as u32;
        Self {
            fraction_bits: format.fraction_bits % 32,
            special: format.special(),
            sign: top_word(format.sign()),
            first_special: top_word(format.first_special()),
            first_nan: top_word(format.first_special()) + u32::from(format.has_infinity),
            quiet_nan: top_word(format.quiet_nan()),
        }
    }
}

/// One real part of an element, which is worth `magnitude × 2^(exponent - 1)` in units of the type's least value.
#[derive(CubeType)]
pub struct Unpacked {
    pub negative: bool,
    pub magnitude: Wide,
    pub exponent: u32,
    /// [`FINITE`], [`INFINITE`] or [`NAN`].
    pub kind: u32,
}

/// An element, and whether its type could not hold the number.
#[derive(CubeType)]
pub struct Encoded {
    pub words: Wide,
    pub refused: bool,
}

/// Returns the top word of a float without its sign, and with the lower word jammed into its last bit. Such keys order
/// magnitudes by class: zero, finite, infinite and NaN.
#[cube]
pub fn magnitude_key(part: &Wide, #[comptime] dtype: DType) -> u32 {
    let top = wide::top(part) & comptime!(Fields::of(dtype).sign - 1);
    if comptime!(part.len() == 2) { top | min(part[0], 1u32) } else { top }
}

/// Returns the kind of the float that has this [`magnitude_key`].
#[cube]
fn kind_of(key: u32, #[comptime] fields: Fields) -> u32 {
    select(key >= fields.first_nan, NAN, select(key == fields.first_special, INFINITE, FINITE))
}

#[cube]
pub fn unpack(part: &Wide, #[comptime] dtype: DType) -> Unpacked {
    let top = wide::top(part);
    if comptime!(dtype.is_integer()) {
        let signed = comptime!(dtype.kind() == Kind::Signed);
        let spare = comptime!((32 * part.len() - 8 * dtype.bytes()) as i32);
        let filled = if comptime!(signed) { u32::reinterpret((i32::reinterpret(top) << spare) >> spare) } else { top };
        let negative = if comptime!(signed) { filled >> 31 != 0 } else { false.runtime() };
        let magnitude = wide::negated_if(negative, &wide::with_top(part, filled));
        Unpacked { negative, magnitude, exponent: 1u32.runtime(), kind: FINITE.runtime() }
    } else {
        let fields = comptime!(Fields::of(dtype));
        let exponent = (top >> fields.fraction_bits) & fields.special;
        let fraction = top & comptime!((1u32 << fields.fraction_bits) - 1);
        let key = magnitude_key(part, dtype);
        Unpacked {
            negative: top & fields.sign != 0,
            magnitude: wide::with_top(part, fraction | (min(exponent, 1u32) << fields.fraction_bits)),
            exponent: max(exponent, 1u32),
            kind: kind_of(key, fields),
        }
    }
}

/// Returns the number that an element stands for, with `len` words of digits in each part.
#[cube]
pub fn decode(element: &Wide, #[comptime] dtype: DType, #[comptime] len: usize) -> Number {
    let words = comptime!(dtype.part_words());
    let mut number = Number::new();
    #[unroll]
    for part in 0..comptime!(dtype.parts()) {
        let x = unpack(&wide::slice(element, comptime!(part * words), words), dtype);
        let scale = i32::reinterpret(x.exponent) + comptime!(dtype.least_exponent() - 1);
        number.push(real::new(x.negative, &x.magnitude, scale, x.kind, len));
    }
    number
}

/// Shifts right by at least two bits, and rounds to nearest with ties to even.
#[cube]
pub fn shift_right_rounded(a: &Wide, distance: u32) -> Wide {
    let guarded = wide::shift_right_jammed(a, distance - 2);
    let up = (guarded[0] >> 1) & (guarded[0] | (guarded[0] >> 2)) & 1;
    wide::add_with_carry(&wide::shift_out(&guarded, 2u32), &wide::zero(comptime!(a.len())), up)
}

#[cube]
fn encode_float(x: &Real, #[comptime] dtype: DType) -> Wide {
    let fields = comptime!(Fields::of(dtype));
    let len = comptime!(dtype.part_words());
    // One past the highest exponent is beyond the range of every type.
    let biased = min(x.exponent + comptime!(fields.special as i32 / 2 - 1), comptime!(fields.special as i32 + 1));
    let subnormal_shift = u32::reinterpret(max(1 - biased, 0i32));
    let dropped = comptime!(32 * len as u32 - dtype.precision()) + subnormal_shift;
    let mantissa = shift_right_rounded(&wide::leading(&x.digits, len), dropped);
    // The hidden bit, and a carry out of the mantissa, each add 1 to the exponent field.
    let top = wide::top(&mantissa) + (u32::reinterpret(max(biased, 1i32) - 1) << fields.fraction_bits);
    let finite = max(x.kind, wide::bit(top >= fields.first_special)) == FINITE;
    let unsigned = select(finite, top, fields.first_special);
    let is_nan = if comptime!(fields.first_nan == fields.first_special) { !finite } else { x.kind == NAN };
    let signed = select(is_nan, fields.quiet_nan, unsigned | select(x.negative, fields.sign, 0u32));
    wide::with_top(&wide::choose(finite, &mantissa, &wide::zero(len)), signed)
}

/// Encodes a number as an int. It refuses a number that is out of range, and one with a fraction unless `truncates` is
/// set.
#[cube]
fn encode_integer(x: &Real, #[comptime] dtype: DType, #[comptime] truncates: bool) -> Encoded {
    let fixed = wide::shift_right_jammed(&wide::leading(&x.digits, 3usize), u32::reinterpret(64 - x.exponent));
    let whole = wide::slice(&fixed, 1usize, 2usize);
    let bits = comptime!(8 * dtype.bytes() as u32);
    let signed = comptime!(dtype.kind() == Kind::Signed);
    let highest = comptime!(u64::MAX >> (64 - bits + u32::from(signed)));
    let lowest = comptime!(if signed { highest + 1 } else { 0 });
    let limit = wide::pair(
        select(x.negative, comptime!(lowest as u32), comptime!(highest as u32)),
        select(x.negative, comptime!((lowest >> 32) as u32), comptime!((highest >> 32) as u32)),
    );
    let mut faults = wide::bit(x.exponent > 64) | wide::bit(wide::less(&limit, &whole));
    if comptime!(!truncates) {
        faults |= fixed[0];
    }
    let words = wide::slice(&wide::negated_if(x.negative, &whole), 0usize, comptime!(dtype.part_words()));
    let top = wide::top(&words) & comptime!(u32::MAX >> 32u32.saturating_sub(bits));
    Encoded { words: wide::with_top(&words, top), refused: faults != 0 }
}

/// Rounds a number to an element of a type. A real type refuses an imaginary part that is not zero, and an int refuses
/// what [`encode_integer`] says.
#[cube]
pub fn encode(number: &Number, #[comptime] dtype: DType, #[comptime] truncates: bool) -> Encoded {
    let re = number.index(0usize);
    let imaginary = if comptime!(number.len() == 2) { !real::is_zero(number.index(1usize)) } else { false.runtime() };
    if comptime!(dtype == DType::Bool) {
        truth(select(imaginary, true, !real::is_zero(re)))
    } else if comptime!(dtype.is_integer()) {
        let whole = encode_integer(re, dtype, truncates);
        Encoded { words: whole.words, refused: select(imaginary, true, whole.refused) }
    } else if comptime!(!dtype.is_complex()) {
        Encoded { words: encode_float(re, dtype), refused: imaginary }
    } else if comptime!(number.len() == 2) {
        accepted(wide::joined(&encode_float(re, dtype), &encode_float(number.index(1usize), dtype)))
    } else {
        accepted(wide::slice(&encode_float(re, dtype), 0usize, comptime!(dtype.words())))
    }
}

#[cube]
pub fn accepted(words: Wide) -> Encoded {
    Encoded { words, refused: false.runtime() }
}

/// Returns a condition as a `bool` element.
#[cube]
pub fn truth(condition: bool) -> Encoded {
    accepted(wide::filled(wide::bit(condition), 1usize))
}

#[cube]
pub fn convert(element: &Wide, #[comptime] from: DType, #[comptime] to: DType) -> Encoded {
    if comptime!(from == to) {
        accepted(element.clone())
    } else {
        encode(&decode(element, from, comptime!(from.part_words())), to, false)
    }
}

/// How an element that is narrower than a word becomes one of its loaded type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Widening {
    None,
    SignExtension,
    /// The exponent gets the bias of `float32`. This suits a float whose subnormals are normal as `float32`.
    Rebiasing,
    Bfloat16,
}

impl Widening {
    fn of(dtype: DType) -> Self {
        use DType::*;
        match dtype {
            Int8 | Int16 => Self::SignExtension,
            Float8E4m3fn | Float8E5m2 | Float16 => Self::Rebiasing,
            Bfloat16 => Self::Bfloat16,
            Bool | Uint8 | Uint16 | Uint32 | Uint64 | Int32 | Int64 => Self::None,
            Float32 | Float64 | Complex64 | Complex128 => Self::None,
        }
    }
}

/// Widens a narrow element to a whole word: an int keeps its value, and a float becomes the equal `float32`.
#[cube]
pub fn widen(word: u32, #[comptime] dtype: DType) -> u32 {
    let widening = comptime!(Widening::of(dtype));
    match widening {
        Widening::None => word,
        Widening::SignExtension => {
            let spare = comptime!(32 - 8 * dtype.bytes() as i32);
            u32::reinterpret((i32::reinterpret(word) << spare) >> spare)
        }
        Widening::Rebiasing => {
            let fields = comptime!(Fields::of(dtype));
            let magnitude = word & comptime!(fields.sign - 1);
            // Both factors and the product are normal or zero, so this is exact on every device.
            let subnormal = u32::reinterpret(f32::cast_from(magnitude) * comptime!(2f32.powi(dtype.least_exponent())));
            // The exponent's bias becomes 127, and the highest exponent 255 if it marks an infinity or a NaN.
            let gain = select(
                magnitude >= fields.first_special,
                comptime!((255 - fields.special) << 23),
                comptime!((127 - fields.special / 2) << 23),
            );
            let rebiased = (magnitude << comptime!(23 - fields.fraction_bits)) + gain;
            let sign = (word & fields.sign) << comptime!(fields.sign.leading_zeros());
            select(magnitude < comptime!(1u32 << fields.fraction_bits), subnormal, rebiased) | sign
        }
        Widening::Bfloat16 => word << 16,
    }
}

/// Returns the worst kind among an element's parts. NaN is worse than an infinity.
#[cube]
pub fn classify(element: &Wide, #[comptime] dtype: DType) -> u32 {
    let words = comptime!(dtype.part_words());
    let mut key = 0u32;
    #[unroll]
    for part in 0..comptime!(element.len() / words) {
        key = max(key, magnitude_key(&wide::slice(element, comptime!(part * words), words), dtype));
    }
    kind_of(key, comptime!(Fields::of(dtype)))
}

#[cube]
pub fn is_zero(element: &Wide, #[comptime] dtype: DType) -> bool {
    let words = comptime!(dtype.part_words());
    let mut any = 0u32;
    #[unroll]
    for i in 0..comptime!(element.len()) {
        any |= element[i] & comptime!(if i % words == words - 1 { !Fields::of(dtype).sign } else { u32::MAX });
    }
    any == 0
}
