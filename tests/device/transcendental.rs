//! `exp` and `ln`, against a Taylor series in big integers.

use crate::arrays::{Twin, cells_of, devices};
use crate::data::{Kind, Random};
use crate::exact::{Exact, Format};
use nu_plugin_gpu::DType::{self, *};
use nu_plugin_gpu::Result;
use nu_plugin_gpu::elementwise;
use nu_plugin_gpu::gpu::{Array, Gpu};
use num_bigint::BigInt;
use num_traits::{One, Zero};

/// The reference has this many bits after the point, of which the least `float64` leaves 300.
const POINT: u32 = 1374;
/// The series is summed for an argument that has been halved so often.
const HALVINGS: u32 = 40;

pub fn fixed(format: Format, bits: u64) -> BigInt {
    match format.decode(bits) {
        Exact::Finite(units) => (units << POINT) / format.one(),
        // It stands for the next power of two.
        _ => fixed(format, bits - 1) * 2 - fixed(format, bits - 2),
    }
}

pub fn exp(x: &BigInt) -> BigInt {
    let (one, limit) = (BigInt::one() << POINT, BigInt::from(800) << POINT);
    let x = x.clamp(&-&limit, &limit).clone();
    // With more bits for what the squarings lose.
    let point = POINT + HALVINGS;
    let (mut sum, mut term, mut count) = (BigInt::zero(), one << HALVINGS, 0);
    while !term.is_zero() {
        sum += &term;
        count += 1;
        term = term * &x / (BigInt::from(count) << point);
    }
    (0..HALVINGS).fold(sum, |power, _| (&power * &power) >> point) >> HALVINGS
}

/// The points five eighths of the way to the floats on either side.
fn around(format: Format, bits: u64) -> [BigInt; 2] {
    let (sign, own) = (format.sign_bit(), fixed(format, bits));
    let neighbours = if bits & !sign == 0 {
        [sign | 1, 1]
    } else if bits & sign == 0 {
        [bits - 1, bits + 1]
    } else {
        [bits + 1, bits - 1]
    };
    neighbours.map(|neighbour| (fixed(format, neighbour) * 5 + &own * 3) / 8)
}

fn encoded(format: Format, value: f64) -> u64 {
    let double = Format::of(Float64);
    format.encode(&double.decode(value.to_bits()), &double.one()).unwrap()
}

/// The bits of a function of each input, which every device must agree on.
fn results(dtype: DType, inputs: &[u64], function: fn(&Gpu, &Array) -> Result<Array>) -> Vec<u64> {
    let on_device = |gpu: &Gpu| {
        let twin = Twin::new(gpu, dtype, &[inputs.len()], inputs.iter().map(|&bits| Some([bits, 0])).collect());
        Vec::from_iter(cells_of(gpu, &function(gpu, &twin.device).unwrap()).iter().map(|cell| cell.unwrap()[0]))
    };
    let mut all: Vec<Vec<u64>> = devices().iter().map(on_device).collect();
    all.dedup();
    assert_eq!(all.len(), 1, "the devices disagree on {dtype}");
    all.remove(0)
}

/// Two neighbouring floats may both be near enough. Pinning a digest holds the drivers of other runs to the same one.
pub fn digested(digest: u64, results: &[u64]) -> u64 {
    results.iter().fold(digest, |digest, bits| Random(digest ^ bits).next())
}

fn any_floats(random: &mut Random, dtype: DType) -> Vec<u64> {
    let kinds = [Kind::WholeRange, Kind::Ordinary, Kind::Subnormal, Kind::Largest];
    kinds.into_iter().flat_map(|kind| random.cells(dtype, kind, 250)).map(|cell| cell.unwrap()[0]).collect()
}

#[test]
fn quick_exp_is_within_an_ulp_subnormals_included() {
    let mut digest = 0;
    for (dtype, vanishes, normal, overflows) in [
        (Float64, -745.2, -708.3, 709.8),
        (Float32, -104.0, -87.3, 88.8),
        (Float16, -17.4, -9.7, 11.1),
        (Bfloat16, -92.9, -87.3, 88.8),
    ] {
        let (format, mut random) = (Format::of(dtype), Random(1));
        let mut inputs = any_floats(&mut random, dtype);
        for (low, high) in
            [(vanishes, normal), (normal, overflows), (overflows - 0.1, overflows), (vanishes, vanishes + 1.0)]
        {
            inputs.extend((0..250).map(|_| encoded(format, low + (high - low) * random.unit().abs())));
        }
        let found = results(dtype, &inputs, elementwise::exp);
        digest = digested(digest, &found);
        assert!(found.iter().filter(|&&bits| (1..encoded(format, normal.exp())).contains(&bits)).count() > 200);
        for (&x, &result) in inputs.iter().zip(&found) {
            let exact = exp(&fixed(format, x));
            let is_right = match result == format.infinity() {
                true => exact > fixed(format, result - 1),
                false => {
                    let [below, above] = around(format, result);
                    (below..=above).contains(&exact)
                }
            };
            assert!(is_right, "exp of the {dtype} {x:#x} is not {result:#x}");
        }
    }
    assert_eq!(digest, 0x759b92ab31e29d1f);
}

#[test]
fn quick_ln_is_within_an_ulp_near_one_too() {
    let mut digest = 0;
    for dtype in [Float64, Float32, Float16, Bfloat16] {
        let (format, mut random) = (Format::of(dtype), Random(2));
        let mut inputs: Vec<u64> =
            any_floats(&mut random, dtype).iter().map(|bits| (bits & !format.sign_bit()).max(1)).collect();
        for centre in [1.0, 0.5f64.sqrt(), 2f64.sqrt()] {
            inputs.extend((0..100).map(|step| encoded(format, centre) + step - 50));
        }
        inputs.extend((0..500).map(|_| encoded(format, 1.25 + 0.75 * random.unit())));
        let found = results(dtype, &inputs, elementwise::ln);
        digest = digested(digest, &found);
        for (&x, &result) in inputs.iter().zip(&found) {
            let [below, above] = around(format, result).map(|point| exp(&point));
            assert!((below..=above).contains(&fixed(format, x)), "ln of the {dtype} {x:#x} is not {result:#x}");
        }
    }
    assert_eq!(digest, 0x98a9c7d09da27c69);
}

#[test]
fn exp_and_ln_of_the_edges() {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    for gpu in devices() {
        for dtype in [Float64, Float32, Float16] {
            let of = |values: [f64; 6]| Twin::of_values(&gpu, dtype, &[6], values);
            of([1.0, 1.0, inf, 0.0, nan, inf])
                .check_copy(elementwise::exp(&gpu, &of([0.0, -0.0, inf, -inf, nan, 4096.0]).device), "exp");
            of([-inf, 0.0, inf, nan, nan, nan])
                .check_copy(elementwise::ln(&gpu, &of([0.0, 1.0, inf, -inf, nan, -1.0]).device), "ln");
        }
    }
}
