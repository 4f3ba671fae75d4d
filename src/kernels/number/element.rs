//! Elements as words: taking them apart, and the one place where a number is rounded to a type.

use super::complex::Number;
use super::real::{self, FINITE, INFINITE, NAN, Real};
use super::wide::{self, Wide};
use crate::shape::{DType, Kind};
use cubecl::prelude::*;

/// The fields of a float's top word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fields {
    pub fraction_bits: u32,
    /// The biased exponent of infinities and NaN.
    pub special: u32,
    pub sign: u32,
}

impl Fields {
    /// All zero for an int.
    pub fn of(dtype: DType) -> Self {
        dtype.float_format().map_or(Self { fraction_bits: 0, special: 0, sign: 0 }, |format| Self {
            fraction_bits: format.fraction_bits % 32,
            special: format.special(),
            sign: 1 << ((format.fraction_bits + format.exponent_bits) % 32),
        })
    }

    pub fn infinity(self) -> u32 {
        self.special << self.fraction_bits
    }

    pub fn quiet_nan(self) -> u32 {
        self.infinity() | 1 << (self.fraction_bits - 1)
    }
}

/// One real part: `magnitude × 2^(exponent - 1)` in units of the type's least value.
#[derive(CubeType)]
pub struct Unpacked {
    pub negative: bool,
    pub magnitude: Wide,
    pub exponent: u32,
    pub kind: u32,
}

/// An element, and whether its type could not hold the number.
#[derive(CubeType)]
pub struct Encoded {
    pub words: Wide,
    pub refused: bool,
}

/// The top word of a float without its sign, and with the lower word jammed: it orders magnitudes by class.
#[cube]
pub fn magnitude_key(part: &Wide, #[comptime] dtype: DType) -> u32 {
    let top = wide::top(part) & comptime!(Fields::of(dtype).sign - 1);
    if comptime!(part.len() == 2) { top | min(part[0], 1u32) } else { top }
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
            kind: select(key > comptime!(fields.infinity()), NAN, wide::bit(exponent == fields.special)),
        }
    }
}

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

/// Rounds to nearest, ties to even.
#[cube]
fn encode_float(x: &Real, #[comptime] dtype: DType) -> Wide {
    let fields = comptime!(Fields::of(dtype));
    let len = comptime!(dtype.part_words());
    let biased = min(x.exponent + comptime!(fields.special as i32 / 2 - 1), comptime!(fields.special as i32));
    let subnormal_shift = u32::reinterpret(max(1 - biased, 0i32));
    let dropped = comptime!(32 * len as u32 - dtype.precision() - 2) + subnormal_shift;
    let guarded = wide::shift_right_jammed(&wide::leading(&x.digits, len), dropped);
    let up = (guarded[0] >> 1) & (guarded[0] | (guarded[0] >> 2)) & 1;
    let mantissa = wide::add_with_carry(&wide::shift_out(&guarded, 2u32), &wide::zero(len), up);
    // The hidden bit, and a carry out of the mantissa, each add 1 to the exponent field.
    let top = wide::top(&mantissa) + (u32::reinterpret(max(biased, 1i32) - 1) << fields.fraction_bits);
    let infinity = comptime!(fields.infinity());
    let finite = max(x.kind, wide::bit(top >= infinity)) == FINITE;
    let signed = select(finite, top, infinity) | select(x.negative, fields.sign, 0u32);
    let quiet_nan = comptime!(fields.quiet_nan());
    wide::with_top(&wide::choose(finite, &mantissa, &wide::zero(len)), select(x.kind == NAN, quiet_nan, signed))
}

/// Refuses what is out of range, and a fraction unless it `truncates`.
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

/// A real type refuses an imaginary part that is not zero.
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
    Float16,
    Bfloat16,
}

impl Widening {
    fn of(dtype: DType) -> Self {
        use DType::*;
        match dtype {
            Int8 | Int16 => Self::SignExtension,
            Float16 => Self::Float16,
            Bfloat16 => Self::Bfloat16,
            Bool | Uint8 | Uint16 | Uint32 | Uint64 | Int32 | Int64 => Self::None,
            Float32 | Float64 | Complex64 | Complex128 => Self::None,
        }
    }
}

/// A narrow element as a whole word: an int keeps its value, and a 16-bit float becomes the same `float32`.
#[cube]
pub fn widen(word: u32, #[comptime] dtype: DType) -> u32 {
    let widening = comptime!(Widening::of(dtype));
    match widening {
        Widening::None => word,
        Widening::SignExtension => {
            let spare = comptime!(32 - 8 * dtype.bytes() as i32);
            u32::reinterpret((i32::reinterpret(word) << spare) >> spare)
        }
        Widening::Float16 => {
            let magnitude = word & 0x7fff;
            // Both factors and the product are normal or zero, so this is exact on every device.
            let subnormal = u32::reinterpret(f32::cast_from(magnitude) * comptime!(1.0f32 / 16_777_216.0));
            let rebiased = (magnitude << 13) + select(magnitude >= 0x7c00, 0x7000_0000u32, 0x3800_0000u32);
            select(magnitude < 0x400, subnormal, rebiased) | ((word >> 15) << 31)
        }
        Widening::Bfloat16 => word << 16,
    }
}

/// The worst kind among an element's parts.
#[cube]
pub fn classify(element: &Wide, #[comptime] dtype: DType) -> u32 {
    let words = comptime!(dtype.part_words());
    let mut key = 0u32;
    #[unroll]
    for part in 0..comptime!(element.len() / words) {
        key = max(key, magnitude_key(&wide::slice(element, comptime!(part * words), words), dtype));
    }
    let infinity = comptime!(Fields::of(dtype).infinity());
    select(key > infinity, NAN, select(key == infinity, INFINITE, FINITE))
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
