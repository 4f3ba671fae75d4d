//! Comparisons, against an oracle of big integers and the host's own `float64`.

use crate::arrays::{Twin, cramped, devices, finishes, tuned};
use crate::data::{Cell, KINDS, Kind, Random};
use crate::exact::{Exact, Format};
use nu_plugin_gpu::DType::{self, *};
use nu_plugin_gpu::Error;
use nu_plugin_gpu::comparison::{self, Tolerance};
use nu_plugin_gpu::gpu::{self, Gpu};
use num_bigint::BigInt;
use num_complex::Complex64 as Complex;
use num_traits::{Signed, Zero};

const DOUBLE: Format = Format::Float { exponent: 11, fraction: 52 };

#[derive(Clone, Copy, Debug)]
struct Limits {
    atol: f64,
    rtol: f64,
    ulps: Option<u64>,
}

/// The fields of a comparison, with floats as their bits.
#[derive(Debug, Default, PartialEq)]
struct Found {
    mismatches: usize,
    max_abs: Option<u64>,
    max_rel: Option<u64>,
    max_ulps: Option<u64>,
    cosine: Option<u64>,
    worst: Option<usize>,
}

/// In units of the least `float64`.
fn value(dtype: DType, bits: u64) -> Exact {
    Format::of(dtype).decode(bits).times(&Exact::Finite(DOUBLE.one() / Format::of(dtype).one()))
}

fn quotient(above: &BigInt, below: &BigInt) -> f64 {
    f64::from_bits(DOUBLE.encode(&Exact::Finite(above.clone()), below).unwrap())
}

fn nearest(units: &BigInt) -> f64 {
    quotient(units, &DOUBLE.one())
}

fn in_units(float: f64) -> Option<BigInt> {
    if let Exact::Finite(units) = DOUBLE.decode(float.to_bits()) { Some(units) } else { None }
}

/// The signed count of a float type's values from zero to the nearest, as if its exponent had no upper bound.
fn rank(units: &BigInt, format: Format) -> BigInt {
    let Format::Float { fraction, .. } = format else { unreachable!() };
    let (magnitude, least) = (units.abs(), DOUBLE.one() / format.one());
    let binade = (&magnitude / &least).bits().saturating_sub(u64::from(fraction) + 1);
    let step = least << binade;
    let (floor, twice_the_rest): (BigInt, BigInt) = (&magnitude / &step, &magnitude % &step * 2);
    let up = twice_the_rest > step || twice_the_rest == step && floor.bit(0);
    ((BigInt::from(binade) << fraction) + floor + u8::from(up)) * units.signum()
}

fn oracle(dtypes: [DType; 2], pairs: impl Iterator<Item = (Cell, Cell)>, limits: Limits) -> Found {
    let fraction = |format: &Format| if let Format::Float { fraction, .. } = format { Some(*fraction) } else { None };
    let floats = Vec::from_iter(dtypes.map(Format::of).into_iter().filter(|format| fraction(format).is_some()));
    let narrower = floats.iter().copied().min_by_key(fraction);
    let rounded = |units: &BigInt| in_units(nearest(units)).unwrap();
    let (mut found, mut furthest, mut sums) = (Found::default(), None, [BigInt::ZERO; 3]);
    for (index, (a, b)) in pairs.enumerate() {
        let values = [(a, dtypes[0]), (b, dtypes[1])].map(|(cell, dtype)| cell.map(|bits| value(dtype, bits[0])));
        let (agree, off) = if let [Some(Exact::Finite(a)), Some(Exact::Finite(b))] = &values {
            let (exact, size) = ((a - b).abs(), nearest(&b.abs()));
            let (distance, allowed) = (nearest(&exact), limits.atol + limits.rtol * size);
            let ratio =
                (size != 0.0).then(|| if floats.is_empty() { quotient(&exact, &b.abs()) } else { distance / size });
            let ulps = narrower.map(|format| {
                let apart = u64::try_from((rank(&rounded(a), format) - rank(&rounded(b), format)).abs()).unwrap();
                apart.max((floats.len() == 1 && a != b).into())
            });
            found.max_abs = found.max_abs.max(Some(distance.to_bits()));
            found.max_rel = found.max_rel.max(ratio.map(f64::to_bits));
            found.max_ulps = found.max_ulps.max(ulps);

            // Only a pair of 64-bit types that differ is rounded for its cosine.
            let stays_exact = floats.is_empty() && dtypes.iter().filter(|&&dtype| dtype == Uint64).count() != 1;
            let [a, b] = [a, b].map(|units| if stays_exact { units.clone() } else { rounded(units) });
            sums.iter_mut().zip([&a * &b, &a * &a, &b * &b]).for_each(|(sum, term)| *sum += term);
            match ulps {
                None => (in_units(allowed).is_none_or(|allowed| exact <= allowed), (false, exact)),
                Some(ulps) => (distance <= allowed || Some(ulps) <= limits.ulps, (false, distance.to_bits().into())),
            }
        } else {
            (values[0] == values[1], (true, BigInt::ZERO))
        };
        found.mismatches += usize::from(!agree);
        if !agree && Some(&off) > furthest.as_ref() {
            (found.worst, furthest) = (Some(index), Some(off));
        }
    }
    let ([products, a_squares, b_squares], sign) = (&sums, if sums[0].is_negative() { DOUBLE.sign_bit() } else { 0 });
    let below = Some(a_squares * b_squares).filter(|below| !below.is_zero());
    found.cosine = below.map(|below| DOUBLE.encode_root(&Exact::Finite(products * products), &below).unwrap() | sign);
    found
}

#[track_caller]
fn check(actual: &Twin, expected: &Twin, limits: Limits) {
    let tolerance = Tolerance::new().atol(limits.atol).rtol(limits.rtol);
    let tolerance = limits.ulps.map_or(tolerance, |ulps| tolerance.ulps(ulps));
    let found = comparison::compare(&actual.gpu, &actual.device, &expected.device, tolerance).unwrap();
    assert_eq!((found.count, &found.problem), (actual.host.len(), &None));
    let flat =
        |index: Vec<usize>| index.iter().zip(actual.host.shape()).fold(0, |flat, (place, len)| flat * len + place);
    let found = Found {
        mismatches: found.mismatches,
        max_abs: found.max_abs.map(f64::to_bits),
        max_rel: found.max_rel.map(f64::to_bits),
        max_ulps: found.max_ulps,
        cosine: found.cosine.map(f64::to_bits),
        worst: found.worst.map(flat),
    };
    let pairs = actual.host.iter().copied().zip(expected.host.iter().copied());
    let wanted = oracle([actual, expected].map(|side| side.device.dtype()), pairs, limits);
    assert_eq!(found, wanted, "{:?} against {:?}, {limits:?}", actual.device, expected.device);
}

/// Expected cells of a kind, and actual ones that are mostly the same or a few ulps away.
fn near_pair(random: &mut Random, gpu: &Gpu, [from, to]: [DType; 2], kind: Kind, has_gaps: bool) -> [Twin; 2] {
    let (rows, columns) = (1 + random.index(40), 1 + random.index(30));
    let (mut expected, strangers) = (random.cells(to, kind, rows * columns), random.cells(from, kind, rows * columns));
    let (format, rarity) = (Format::of(from), random.pick(&[3, 50, 100_000]));
    let near = |(cell, stranger): (&Cell, Cell)| {
        let own = format.encode(&value(to, cell.unwrap()[0]), &DOUBLE.one()).filter(|_| random.below(rarity) > 0);
        let is_steady = from == Bool || !matches!(own.map(|bits| format.decode(bits)), Some(Exact::Finite(_)));
        own.map(|bits| [bits ^ if is_steady { 0 } else { random.below(8) / 3 }, 0]).or(stranger)
    };
    let mut actual: Vec<Cell> = expected.iter().zip(strangers).map(near).collect();
    if has_gaps {
        random.punch(&mut expected, 5);
        actual.iter_mut().zip(&expected).filter(|(_, cell)| cell.is_none()).for_each(|(own, _)| *own = None);
        random.punch(&mut actual, rarity);
    }
    // The expected side lies in the other order.
    let by_columns = (0..rows * columns).map(|at| expected[at % rows * columns + at / rows]).collect();
    [Twin::new(gpu, from, &[rows, columns], actual), Twin::new(gpu, to, &[columns, rows], by_columns).permuted(&[1, 0])]
}

fn check_every_kind(gpu: &Gpu, dtypes: [DType; 2], has_gaps: bool) {
    let mut random = Random(dtypes[0] as u64 * 100 + dtypes[1] as u64);
    for kind in KINDS.repeat(2) {
        let [actual, expected] = near_pair(&mut random, gpu, dtypes, kind, has_gaps);
        let (atol, rtol) =
            (random.pick(&[0.0, 0.0, 1.0, 1e-7, 5e-324]), random.pick(&[0.0, 0.0, 1e-7, 3e-16, 0.01, 1e300]));
        check(&actual, &expected, Limits { atol, rtol, ulps: random.pick(&[None, None, Some(0), Some(1), Some(2)]) });
    }
}

#[test]
fn quick_float32_of_every_kind() {
    for gpu in devices() {
        // The sums of the cosine then take the path of long arrays.
        let [with_bands, _] = finishes(&gpu);
        check_every_kind(&with_bands, [Float32, Float32], false);
    }
}

#[test]
fn floats_of_two_types_with_gaps_and_in_tiny_portions() {
    let pairs = [[Float64, Float64], [Float32, Float64], [Float16, Bfloat16]];
    for (gpu, dtypes) in cramped().iter().cycle().zip(pairs) {
        check_every_kind(gpu, dtypes, true);
    }
    for gpu in devices() {
        check_every_kind(&gpu, [Float64, Float32], false);
    }
}

#[test]
fn ints_are_subtracted_exactly() {
    let pairs = [[Int64, Int64], [Int64, Uint64], [Uint8, Int16], [Int64, Float64], [Int32, Int64], [Float32, Int32]];
    for (gpu, dtypes) in tuned().iter().rev().cycle().zip(pairs) {
        check_every_kind(gpu, dtypes, false);
    }
}

/// A driver that fused the product with the sum, or divided by a reciprocal, would fail here.
#[test]
fn quick_a_difference_on_the_edge_of_the_tolerance_agrees() {
    let mut random = Random(7);
    let (atol, rtol) = (0.3, 0.1);
    // A difference has no bits below those of the larger side, so the expected values are far smaller than the edge.
    let expected = Vec::from_iter((0..2000).map(|_| random.unit() * 0.2));
    let on_edge = |(index, &wanted): (usize, &f64)| {
        let edge = wanted - wanted.signum() * (atol + rtol * wanted.abs());
        f64::from_bits(edge.to_bits() + index as u64 % 3 - 1)
    };
    for gpu in devices() {
        let twin = |values: Vec<f64>| Twin::of_values(&gpu, Float64, &[values.len()], values);
        let actual = twin(expected.iter().enumerate().map(on_edge).collect());
        check(&actual, &twin(expected.clone()), Limits { atol, rtol, ulps: None });
    }
}

#[test]
fn complex_numbers_differ_by_a_magnitude() {
    for gpu in devices() {
        let upload = |parts: [(f64, f64); 4]| {
            gpu::upload_array(&gpu, ndarray::arr1(&parts.map(|(re, im)| Complex::new(re, im)))).unwrap()
        };
        let actual = upload([(9.0, 12.0), (1.0, 1e-20), (f64::INFINITY, 0.0), (f64::NAN, 1.0)]);
        let expected = upload([(6.0, 8.0), (1.0, 0.0), (f64::INFINITY, -0.0), (2.0, f64::NAN)]);
        let compare = |rtol| comparison::compare(&gpu, &actual, &expected, Tolerance::new().rtol(rtol)).unwrap();
        let found = compare(1e-9);
        assert_eq!((found.max_abs, found.max_rel, found.cosine), (Some(5.0), Some(0.5), None));
        assert_eq!((found.mismatches, found.worst), (1, Some(vec![0])));
        assert_eq!((compare(0.0).mismatches, compare(0.5).is_ok()), (2, true));
    }
}

#[test]
fn other_shapes_are_a_problem_and_a_bad_tolerance_an_error() {
    let gpu = &devices()[0];
    let ones = |shape: &[usize]| gpu::upload_array(gpu, ndarray::ArrayD::from_elem(shape, 1f32)).unwrap();
    let found = comparison::compare(gpu, &ones(&[3]), &ones(&[1]), Tolerance::new()).unwrap();
    assert!(!found.is_ok() && found.problem.unwrap().contains("[3] where [1]"));
    let found = comparison::compare(gpu, &ones(&[0, 2]), &ones(&[0, 2]), Tolerance::new()).unwrap();
    assert_eq!((found.is_ok(), found.count, found.max_abs, found.cosine), (true, 0, None, None));
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        let refused = comparison::compare(gpu, &ones(&[1]), &ones(&[1]), Tolerance::new().rtol(bad));
        assert!(matches!(refused, Err(Error::Options(_))));
    }
}
