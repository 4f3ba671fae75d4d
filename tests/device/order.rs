//! Quantiles and rankings, beside a sorted copy and big integers.

use crate::arrays::{Twin, assert_cells, devices};
use crate::cases::{Case, is_nan, rank, settings};
use crate::data::{Cell, Kind, REAL_TYPES, Random};
use crate::exact::{Exact, Format};
use crate::histograms::check_histogram;
use crate::oracle;
use nu_plugin_gpu::DType::{self, *};
use nu_plugin_gpu::order::{self, Bins, Method, Ranking};
use nu_plugin_gpu::reduction::{Nan, Options, Reduction};
use nu_plugin_gpu::{Error, layout};
use num_bigint::BigInt;

/// Each as a float, and as the simplest fraction that rounds to that.
pub const FRACTIONS: [(f64, [u128; 2]); 8] = [
    (0.5, [1, 2]),
    (0.0, [0, 1]),
    (1.0, [1, 1]),
    (0.29, [29, 100]),
    (0.999, [999, 1000]),
    (6.0 / 7.0, [6, 7]),
    (1.0 / 3.0, [1, 3]),
    // Its denominator is too long for a kernel. The next float up lies 2^-152 away.
    (1.0 / (1u128 << 100) as f64, [1, (1 << 100) - (1 << 47) + 1]),
];

/// The elements are numbers times `10^scale`.
pub fn quantile_of(
    dtype: DType,
    scale: u32,
    lane: &[Cell],
    [above, whole]: [u128; 2],
    method: Method,
    skips_nan: bool,
) -> Cell {
    let out = if method == Method::Linear { oracle::result_type(Reduction::Mean, dtype) } else { dtype };
    let (format, whole) = (Format::of(dtype), BigInt::from(whole));
    let mut sorted: Vec<u64> =
        lane.iter().flatten().map(|bits| bits[0]).filter(|&bits| !(skips_nan && is_nan(dtype, bits))).collect();
    if sorted.iter().any(|&bits| is_nan(dtype, bits)) || sorted.is_empty() && lane.iter().any(Option::is_some) {
        return oracle::nan_of(out);
    }
    sorted.sort_by_cached_key(|&bits| rank(dtype, bits));
    let place = BigInt::from(above) * sorted.len().checked_sub(1)?;
    let (low, weight) = (usize::try_from(&place / &whole).unwrap(), place % &whole);
    let high = low + usize::from(weight != BigInt::ZERO);
    let bits = match method {
        Method::Lower => sorted[low],
        Method::Higher => sorted[high],
        Method::Nearest if &weight * 2 > whole || &weight * 2 == whole && low % 2 == 1 => sorted[high],
        Method::Nearest => sorted[low],
        _ => {
            let terms =
                [(low, &whole - &weight), (high, weight)].into_iter().filter(|(_, weight)| *weight != BigInt::ZERO);
            let total = Exact::total(terms.map(|(at, weight)| format.decode(sorted[at]).times(&Exact::Finite(weight))));
            Format::of(out).encode(&total, &(whole * format.one() * BigInt::from(10).pow(scale)))?
        }
    };
    Some([bits, 0])
}

pub fn check_quantiles(case: &Case, fractions: &[(f64, [u128; 2])], method: Method) {
    let (gpu, dtype, lanes) = (&case.twin.gpu, case.twin.device.dtype(), case.lanes());
    let asked = Vec::from_iter(fractions.iter().map(|fraction| fraction.0));
    let expected = fractions.iter().flat_map(|&(_, fraction)| {
        lanes.iter().map(move |lane| {
            let cells = Vec::from_iter(lane.iter().map(|(_, cell)| *cell));
            Ok(quantile_of(dtype, 0, &cells, fraction, method, case.nan == Some(Nan::Skip)))
        })
    });
    let found = order::quantiles(gpu, &case.twin.device, &asked, method, &case.options());
    assert_cells(gpu, found, &[&[asked.len()], &case.shape()[..]].concat(), expected, &case.describe((asked, method)));
}

/// Mostly those that kernels read, and each of the others now and then.
pub fn some_type(random: &mut Random, round: usize) -> DType {
    if round % 5 == 4 {
        REAL_TYPES[round / 5 % REAL_TYPES.len()]
    } else {
        random.pick(&[Float32, Float64, Float64, Int64])
    }
}

#[test]
fn quantiles_are_exact() {
    let mut random = Random(1);
    for round in 0..195 {
        let dtype = some_type(&mut random, round);
        let method = random.pick(&[
            Method::Linear,
            Method::Linear,
            Method::Linear,
            Method::Lower,
            Method::Higher,
            Method::Nearest,
        ]);
        let count = random.pick(&[1, 2, 7, 8]);
        check_quantiles(&Case::new(&mut random, dtype), &FRACTIONS[..count], method);
    }
}

/// The positions of the values that rank first.
pub fn ranked(dtype: DType, lane: &[(usize, Cell)], ranking: Ranking) -> Vec<(usize, u64)> {
    let present = lane.iter().filter_map(|&(position, cell)| Some((position, cell?[0])));
    let mut values = Vec::from_iter(present.filter(|&(_, bits)| !is_nan(dtype, bits)));
    let (Ranking::Largest(count) | Ranking::Smallest(count)) = ranking else { unreachable!() };
    values.sort_by_cached_key(
        |&(_, bits)| if ranking == Ranking::Largest(count) { -rank(dtype, bits) } else { rank(dtype, bits) },
    );
    values.into_iter().take(count).collect()
}

fn check_top(case: &Case, ranking: Ranking) {
    let (gpu, dtype, lanes) = (&case.twin.gpu, case.twin.device.dtype(), case.lanes());
    let (Ranking::Largest(count) | Ranking::Smallest(count)) = ranking else { unreachable!() };
    let best = Vec::from_iter(lanes.iter().map(|lane| ranked(dtype, lane, ranking)));
    let width =
        if case.shape().is_empty() { best[0].len() } else { lanes.iter().map(Vec::len).max().unwrap().min(count) };
    let (shape, axis) = ([&case.shape()[..], &[width]].concat(), if case.groups.is_some() { 1 } else { case.axis });
    let order = Vec::from_iter((0..shape.len() as i64).filter(|&other| other != axis as i64).chain([axis as i64]));
    for gives_values in [true, false] {
        let cell = |&(position, bits): &(usize, u64)| [if gives_values { bits } else { position as u64 }, 0];
        let expected = best.iter().flat_map(|lane| (0..width).map(|place| Ok(lane.get(place).map(cell))));
        let found =
            if gives_values { order::top } else { order::arg_top }(gpu, &case.twin.device, ranking, &case.options());
        assert_cells(
            gpu,
            found.and_then(|found| layout::permute(&found, &order)),
            &shape,
            expected,
            &case.describe(ranking),
        );
    }
}

#[test]
fn rankings_break_ties_by_index_and_leave_gaps_out() {
    let mut random = Random(2);
    for round in 0..65 {
        let (dtype, count) = (some_type(&mut random, round), random.pick(&[0, 1, 2, 3, 10, 100, 1000]));
        let ranking = random.pick(&[Ranking::Largest(count), Ranking::Smallest(count)]);
        check_top(&Case { nan: None, ..Case::new(&mut random, dtype) }, ranking);
    }
}

#[test]
fn several_axes_make_one_lane() {
    let mut random = Random(4);
    for axes in [&[0, 2][..], &[0, 1, 2], &[1, 2], &[]] {
        let gpu = &settings(&mut random);
        let twin = Twin::gappy(gpu, Float64, &[5, 9, 11], Kind::Ordinary).permuted(&[2, 0, 1]);
        let expected =
            twin.lanes(axes).into_iter().map(|lane| Ok(quantile_of(Float64, 0, &lane, [1, 2], Method::Linear, false)));
        let found = order::median(gpu, &twin.device, &crate::arrays::along(axes));
        assert_cells(gpu, found, &twin.shape_without(axes), expected, "a median");
    }
}

#[test]
fn quick_long_lanes_under_the_devices_own_tuning() {
    for gpu in devices() {
        for (kind, len) in [(Kind::Ordinary, 1 << 20), (Kind::Repeating, 70_001)] {
            let case = Case { twin: Twin::random(&gpu, Float32, &[len], kind), axis: 0, groups: None, nan: None };
            check_top(&case, Ranking::Largest(10));
            let case = Case { twin: case.twin.sliced(0, len - 70_001, 1), ..case };
            check_quantiles(&case, &FRACTIONS[..3], Method::Linear);
            check_quantiles(&case, &FRACTIONS[..7], Method::Lower);
            check_histogram(&Case { twin: case.twin.sliced(0, 60_000, 1), ..case }, &Bins::Count(100));
        }
        // Enough lanes for a kernel to make the results.
        let twin = Twin::random(&gpu, Float32, &[80, 9], Kind::Ordinary);
        check_quantiles(&Case { twin, axis: 1, groups: None, nan: None }, &FRACTIONS[..3], Method::Linear);
    }
}

#[test]
fn bad_requests_are_refused_before_any_work() {
    let (gpu, options) = (&devices()[0], &Options::new());
    let endless = layout::broadcast(&Twin::of_values(gpu, Float32, &[], [1.0]).device, &[1 << 46]).unwrap();
    assert!(matches!(order::top(gpu, &endless, Ranking::Largest(1 << 23), options), Err(Error::TooLarge(_))));
    assert!(matches!(order::histogram(gpu, &endless, &Bins::Count(1 << 21), options), Err(Error::TooLarge(_))));
    assert!(matches!(order::quantile(gpu, &endless, f64::NAN, Method::Linear, options), Err(Error::Value(_))));
    let complex = Twin::random(gpu, Complex64, &[3], Kind::Ordinary).device;
    assert!(matches!(order::median(gpu, &complex, options), Err(Error::Type(_))));
}
