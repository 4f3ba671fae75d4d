//! Histograms, beside fractions of big integers.

use crate::arrays::{Twin, assert_cells, devices};
use crate::cases::Case;
use crate::data::{KINDS, REAL_TYPES, Random};
use crate::exact::{Exact, Format};
use nu_plugin_gpu::DType::{self, *};
use nu_plugin_gpu::internals::{self, Tuning};
use nu_plugin_gpu::order::{self, Bins};
use num_bigint::BigInt;
use num_rational::BigRational;

/// Infinities are beyond every finite number of any type.
fn ratio(dtype: DType, bits: u64) -> Option<BigRational> {
    match Format::of(dtype).decode(bits) {
        Exact::Finite(units) => Some(BigRational::new(units, Format::of(dtype).one())),
        Exact::Infinite { negative } => Some((BigInt::from(if negative { -1 } else { 1 }) << 2000u32).into()),
        Exact::Nan => None,
    }
}

fn is_finite(value: &BigRational) -> bool {
    value.to_integer().bits() < 2000
}

fn is_int(dtype: DType) -> bool {
    matches!(Format::of(dtype), Format::Int { .. })
}

fn of_float(float: f64) -> BigRational {
    ratio(Float64, float.to_bits()).unwrap()
}

fn nearest_bits(dtype: DType, value: &BigRational) -> u64 {
    Format::of(dtype).encode(&Exact::Finite(value.numer().clone()), value.denom()).unwrap()
}

fn nearest(dtype: DType, value: &BigRational) -> BigRational {
    ratio(dtype, nearest_bits(dtype, value)).unwrap()
}

/// The decimal with the fewest digits that rounds to a value of a type. Those of 16 bits keep their whole part.
fn shortest(dtype: DType, value: BigRational) -> BigRational {
    if is_int(dtype) || !is_finite(&value) {
        return value;
    }
    let read = |text: String| {
        let (digits, exponent) = text.split_once('e').unwrap();
        let places = digits.split_once('.').map_or(0, |(_, places)| places.len() as i32);
        let power = BigRational::from_integer(10.into()).pow(exponent.parse::<i32>().unwrap() - places);
        power * digits.replace('.', "").parse::<BigInt>().unwrap()
    };
    let float = f64::from_bits(nearest_bits(Float64, &value));
    match dtype {
        Float64 => read(format!("{float:e}")),
        Float32 => read(format!("{:e}", float as f32)),
        _ => (0..).map(|more| read(format!("{float:.more$}e0"))).find(|near| nearest(dtype, near) == value).unwrap(),
    }
}

/// What an edge stands for, beside values of a type.
fn as_written(dtype: DType, edge: f64) -> BigRational {
    if is_int(dtype) && edge.fract() == 0.0 { of_float(edge) } else { shortest(Float64, of_float(edge)) }
}

/// What the values of a type are compared with.
fn thresholds(dtype: DType, edges: &[f64]) -> Vec<BigRational> {
    if is_int(dtype) {
        return edges.iter().map(|&edge| as_written(dtype, edge)).collect();
    }
    let rounded = Vec::from_iter(edges.iter().map(|&edge| nearest(dtype, &of_float(edge))));
    let threshold = |(own, &edge): (&BigRational, &f64)| {
        let is_told_apart = rounded.iter().filter(|&other| other == own).count() == 1 && *own != of_float(0.0);
        if is_told_apart && is_finite(own) { own.clone() } else { of_float(edge) }
    };
    rounded.iter().zip(edges).map(threshold).collect()
}

pub fn check_histogram(case: &Case, bins: &Bins) {
    let (gpu, dtype) = (&case.twin.gpu, case.twin.device.dtype());
    let finite = Vec::from_iter(case.twin.host.iter().filter_map(|cell| ratio(dtype, (*cell)?[0])).filter(is_finite));
    let extremes = finite.iter().min().zip(finite.iter().max()).map(|(low, high)| [low.clone(), high.clone()]);
    let between = |count: usize, [low, high]: [BigRational; 2]| {
        let widening = BigRational::new(u8::from(low == high).into(), 2.into());
        let (low, high) = (low - &widening, high + &widening);
        let edge = |place: usize| &low + (&high - &low) * BigRational::new(place.into(), count.into());
        Vec::from_iter((0..=count).map(|place| f64::from_bits(nearest_bits(Float64, &edge(place)))))
    };
    let edges = match bins {
        Bins::Count(count) => {
            let ends = extremes.clone().map(|ends| ends.map(|end| shortest(dtype, end)));
            between(*count, ends.unwrap_or([0.0, 1.0].map(of_float)))
        }
        Bins::Within(count, ends) => between(*count, ends.map(|end| as_written(dtype, end))),
        Bins::Edges(edges) => edges.clone(),
        _ => unreachable!(),
    };
    let (count, thresholds) = (edges.len() - 1, thresholds(dtype, &edges));
    let ends = [thresholds[0].clone(), thresholds[count].clone()];
    let [low, high] = extremes.filter(|_| matches!(bins, Bins::Count(_))).unwrap_or(ends);
    let expected = case.lanes().into_iter().flat_map(|lane| {
        let (mut counts, values) = (vec![0; count], lane.iter().filter_map(|(_, cell)| ratio(dtype, (*cell)?[0])));
        for value in values.filter(|value| (&low..=&high).contains(&value)) {
            counts[thresholds[1..count].partition_point(|edge| *edge <= value)] += 1;
        }
        counts.into_iter().map(|count| Ok(Some([count, 0])))
    });
    let found = order::histogram(gpu, &case.twin.device, bins, &case.options()).unwrap();
    assert!(
        found.edges.iter().map(|edge| edge.to_bits()).eq(edges.iter().map(|edge| edge.to_bits())),
        "{found:?} {edges:?}"
    );
    assert_cells(gpu, Ok(found.counts), &[&case.shape()[..], &[count]].concat(), expected, &case.describe(bins));
}

fn some_bins() -> [Bins; 10] {
    [
        Bins::Count(24),
        Bins::Count(7),
        Bins::Count(100),
        Bins::Within(10, [-1.0, 1.0]),
        Bins::Within(3, [0.0, 0.0]),
        Bins::Within(4, [-2.0, 0.0]),
        Bins::Within(9, [-0.3, 0.6]),
        Bins::Within(9, [-f64::MAX, f64::MAX]),
        Bins::Within(2, [1e30, 1e40]),
        Bins::Edges(vec![f64::NEG_INFINITY, -1e300, -0.1, 0.0, 1e-320, 1.0, 1.5, 9.3e18, f64::INFINITY]),
    ]
}

#[test]
fn a_bin_is_decided_by_the_edges_as_they_are_written() {
    let mut random = Random(3);
    for dtype in REAL_TYPES.into_iter().chain([Float32, Float64, Float64, Int64].repeat(13)) {
        let bins = random.pick(&some_bins());
        check_histogram(&Case { nan: None, ..Case::new(&mut random, dtype) }, &bins);
    }
}

/// A long lane of a file is folded, and on a device a few bins are counted in registers.
#[test]
fn one_long_lane_has_the_same_bins_by_either_route() {
    let (mut random, folding) = (Random(31), internals::folding(&devices()[0]));
    let folding = internals::with_tuning(&folding, Tuning { lot_bytes: 8 << 10, ..internals::tuning(&folding) });
    for (dtype, kind) in REAL_TYPES.into_iter().flat_map(|dtype| KINDS.map(|kind| (dtype, kind))) {
        let mut cells = random.cells(dtype, kind, 2500);
        if random.below(2) == 0 {
            random.punch(&mut cells, 5);
        }
        let case = |gpu| Case { twin: Twin::new(gpu, dtype, &[2500], cells.clone()), axis: 0, groups: None, nan: None };
        let (folded, bins) = (case(&folding), random.pick(&some_bins()));
        check_histogram(&folded, &bins);
        assert!(!internals::is_cached(&folded.twin.device), "{:?} went to the kernels", folded.twin.device);
        if [Float32, Float64, Int64, Uint8].contains(&dtype) {
            check_histogram(&case(&random.pick(&devices())), &bins);
        }
    }
}

#[test]
fn each_tenth_of_any_float_type_lies_in_its_own_bin() {
    for gpu in devices() {
        for dtype in [Float16, Bfloat16, Float32, Float64] {
            let tenths = Twin::of_values(&gpu, dtype, &[9], (0..9).map(|tenths| f64::from(tenths) / 10.0));
            for bins in [Bins::Count(8), Bins::Within(8, [0.0, 0.8])] {
                let found = order::histogram(&gpu, &tenths.device, &bins, &Default::default()).unwrap();
                assert_eq!(found.edges, [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]);
                let expected = [1, 1, 1, 1, 1, 1, 1, 2].map(|count| Ok(Some([count, 0])));
                assert_cells(&gpu, Ok(found.counts), &[8], expected, &format!("{bins:?} of {dtype}"));
            }
        }
    }
}
