//! Floor division and its remainder, against big integers.

use crate::arrays::{Twin, assert_cells, devices};
use crate::data::{Kind, Random};
use crate::elementwise::operands;
use crate::exact::{Exact, Format};
use crate::oracle::Overflow;
use ndarray::arr1;
use nu_plugin_gpu::DType::{self, *};
use nu_plugin_gpu::elementwise::{self, Operator};
use nu_plugin_gpu::gpu::{self, Gpu};
use num_integer::Integer;

/// The bits of the quotient and of the remainder, with NumPy's rules for zeros and for what is not finite.
fn divided(format: Format, a: u64, b: u64) -> [u64; 2] {
    let (x, y, sign) = (format.decode(a), format.decode(b), format.sign_bit());
    let nan = format.encode(&Exact::Nan, &1.into()).unwrap();
    let minus_one = format.encode(&Exact::Finite((-1).into()), &1.into()).unwrap();
    let (sign_of_quotient, sign_of_divisor) = ((a ^ b) & sign, b & sign);
    match (&x, &y) {
        (Exact::Nan, _) | (_, Exact::Nan) => [nan; 2],
        _ if y.is_zero() => [if x.is_zero() { nan } else { format.infinity() | sign_of_quotient }, nan],
        (Exact::Infinite { .. }, _) => [nan; 2],
        (_, Exact::Infinite { .. }) if sign_of_quotient != 0 && !x.is_zero() => [minus_one, b],
        (_, Exact::Infinite { .. }) => [sign_of_quotient, a & !sign | sign_of_divisor],
        (Exact::Finite(x), Exact::Finite(y)) => {
            let (quotient, remainder) = x.div_mod_floor(y);
            [
                format.encode(&Exact::Finite(quotient), &1.into()).unwrap() | sign_of_quotient,
                format.encode(&Exact::Finite(remainder), &format.one()).unwrap() | sign_of_divisor,
            ]
        }
    }
}

fn check_floats(gpu: &Gpu, dtype: DType) {
    let [a, b] = operands(gpu, dtype);
    let pairs = a.host.iter().zip(&b.host);
    let expected: Vec<_> = pairs.map(|(x, y)| divided(Format::of(dtype), x.unwrap()[0], y.unwrap()[0])).collect();
    for (index, operator) in [Operator::FloorDivide, Operator::Modulo].into_iter().enumerate() {
        let found = elementwise::apply(gpu, &a.device, operator, &b.device);
        let expected = expected.iter().map(|both| Ok(Some([both[index], 0])));
        assert_cells(gpu, found, a.host.shape(), expected, &format!("{operator:?} of {dtype}"));
    }
}

#[test]
fn quick_floats_divide_exactly_however_far_apart_they_are() {
    devices().iter().for_each(|gpu| check_floats(gpu, Float64));
}

#[test]
fn narrow_floats_divide_exactly() {
    for gpu in devices() {
        [Float32, Float16, Bfloat16].into_iter().for_each(|dtype| check_floats(&gpu, dtype));
    }
}

#[test]
fn ints_divide_toward_the_floor() {
    for gpu in devices() {
        for dtype in [Int64, Uint64, Int32, Uint8] {
            let (format, mut random) = (Format::of(dtype), Random(dtype.bytes() as u64));
            let a = Twin::gappy(&gpu, dtype, &[4000], Kind::WholeRange);
            // Of any size and either sign, but neither 0 nor -1.
            let mut divisor = |_| {
                let magnitude = (random.next()
                    >> (65 - 8 * dtype.bytes() as u64 + random.below(8 * dtype.bytes() as u64 - 1)))
                .max(2);
                Some([
                    if random.below(2) == 0 { magnitude } else { magnitude.wrapping_neg() }
                        & u64::MAX >> (64 - 8 * dtype.bytes()),
                    0,
                ])
            };
            let b = Twin::new(&gpu, dtype, &[4000], (0..4000).map(&mut divisor).collect());
            for operator in [Operator::FloorDivide, Operator::Modulo] {
                let cell = |(x, y): ([u64; 2], [u64; 2])| {
                    let (Exact::Finite(x), Exact::Finite(y)) = (format.decode(x[0]), format.decode(y[0])) else {
                        unreachable!()
                    };
                    let exact = if operator == Operator::Modulo { x.mod_floor(&y) } else { x.div_floor(&y) };
                    [format.encode(&Exact::Finite(exact), &1.into()).unwrap(), 0]
                };
                let expected = a.host.iter().zip(&b.host).map(|(x, y)| Ok(x.zip(*y).map(cell)));
                let found = elementwise::apply(&gpu, &a.device, operator, &b.device);
                assert_cells(&gpu, found, &[4000], expected, &format!("{operator:?} of {dtype}"));
            }
        }
    }
}

#[test]
fn ints_that_cannot_be_divided_are_an_error() {
    for gpu in devices() {
        let divide = |a: i64, operator, b: i64| {
            let [a, b] = [a, b].map(|last| gpu::upload_array(&gpu, arr1(&[1, last])).unwrap());
            elementwise::apply(&gpu, &a, operator, &b)
        };
        for (a, operator) in [(7, Operator::FloorDivide), (0, Operator::FloorDivide), (7, Operator::Modulo)] {
            assert!(divide(a, operator, 0).unwrap_err().to_string().contains("division by zero"));
        }
        assert_cells(&gpu, divide(i64::MIN, Operator::FloorDivide, -1), &[2], [Err(Overflow)], "the least int over -1");
        assert_cells(&gpu, divide(i64::MIN, Operator::Modulo, -1), &[2], [Ok(Some([0; 2])); 2], "its remainder");
    }
}
