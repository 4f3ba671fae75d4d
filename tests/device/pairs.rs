//! Covariances, correlations, weighted means, and matrix products from digits.

use crate::arrays::{Twin, along, assert_cells, devices};
use crate::cases::{Case, GROUPS, settings};
use crate::data::{Cell, KINDS, Kind, Random};
use crate::exact::{Exact, Format};
use crate::oracle;
use nu_plugin_gpu::DType::{self, *};
use nu_plugin_gpu::Error;
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::reduction::{self, Nan, Reduction};
use num_bigint::BigInt;

/// Those in which neither is missing, nor a NaN that is skipped.
fn usable(dtype: DType, a: &[Cell], b: &[Cell], nan: Option<Nan>) -> Vec<[Exact; 2]> {
    let pairs = a.iter().zip(b).filter_map(|(a, b)| Some([(*a)?, (*b)?].map(|bits| Format::of(dtype).decode(bits[0]))));
    pairs.filter(|pair| nan != Some(Nan::Skip) || !pair.contains(&Exact::Nan)).collect()
}

/// The result without usable pairs, which is NaN if some were skipped.
fn without_pairs(dtype: DType, a: &[Cell], b: &[Cell]) -> Cell {
    oracle::nan_of(oracle::result_type(Reduction::Mean, dtype)).filter(|_| !usable(dtype, a, b, None).is_empty())
}

fn total(pairs: &[[Exact; 2]], term: impl Fn(&[Exact; 2]) -> Exact) -> Exact {
    Exact::total(pairs.iter().map(term))
}

/// The covariance of a `sample` or not, or else the correlation. The elements are numbers times `10^scale`.
pub fn relation_of(dtype: DType, scale: u32, [a, b]: [&[Cell]; 2], sample: Option<bool>, nan: Option<Nan>) -> Cell {
    let (pairs, out) = (usable(dtype, a, b, nan), Format::of(oracle::result_type(Reduction::Mean, dtype)));
    if pairs.is_empty() {
        return without_pairs(dtype, a, b);
    }
    let freedom = pairs.len() - 1 + usize::from(sample != Some(true));
    let spread = |x: usize, y: usize| match [
        total(&pairs, |pair| pair[x].times(&pair[y])),
        total(&pairs, |pair| pair[x].clone()),
        total(&pairs, |pair| pair[y].clone()),
    ] {
        [Exact::Finite(products), Exact::Finite(xs), Exact::Finite(ys)] => Some(products * pairs.len() - xs * ys),
        _ => None,
    };
    let bits = match (spread(0, 1), sample) {
        (Some(joint), Some(_)) if freedom > 0 => {
            let one = Format::of(dtype).one() * BigInt::from(10).pow(scale);
            out.encode(&Exact::Finite(joint), &(one.pow(2) * pairs.len() * freedom))?
        }
        (Some(joint), None)
            if let Some(below) = Some(spread(0, 0)? * spread(1, 1)?).filter(|below| *below != BigInt::ZERO) =>
        {
            out.encode_root(&Exact::Finite(joint.pow(2)), &below)?
                | if joint < BigInt::ZERO { out.sign_bit() } else { 0 }
        }
        _ => out.encode(&Exact::Nan, &1.into())?,
    };
    Some([bits, 0])
}

pub fn check_relation(case: &Case, sample: Option<bool>) {
    let (Twin { gpu, device, .. }, options) = (&case.twin, case.options());
    let lanes =
        Vec::from_iter(case.lanes().into_iter().map(|lane| Vec::from_iter(lane.into_iter().map(|(_, cell)| cell))));
    let width = device.shape()[1 - case.axis];
    let expected = lanes.chunks(width).flat_map(|columns| {
        columns.iter().flat_map(move |a| {
            columns.iter().map(move |b| Ok(relation_of(device.dtype(), 0, [a, b], sample, case.nan)))
        })
    });
    let found = match sample {
        Some(sample) => reduction::covariance(gpu, device, sample, &options),
        None => reduction::correlation(gpu, device, &options),
    };
    assert_cells(gpu, found, &[case.shape(), vec![width]].concat(), expected, &case.describe(sample));
}

#[test]
fn each_pair_covers_the_rows_that_both_have() {
    let mut random = Random(1);
    for round in 0..42 {
        let (gpu, dtype) = (settings(&mut random), random.pick(&[Float32, Float64, Float64, Int64, Uint8]));
        let kind = if round % 3 == 0 { Kind::Special } else { random.pick(&KINDS) };
        let is_long = matches!(kind, Kind::WholeRange | Kind::Cancelling | Kind::BandEdges);
        let shape = if is_long { [9, 2] } else { [1 + random.index(60), random.pick(&[1, 3, 10])] };
        let twin = random.pick(&[Twin::random, Twin::gappy])(&gpu, dtype, &shape, kind);
        let groups = (round % 4 == 1).then(|| random.skewed_groups(shape[0]));
        let (twin, axis) = if round % 4 == 2 { (twin.permuted(&[1, 0]), 1) } else { (twin, 0) };
        let case = Case { twin, axis, groups, nan: random.pick(&[None, Some(Nan::Skip)]) };
        check_relation(&case, random.pick(&[None, None, Some(false), Some(true)]));
    }
}

pub fn weighted_mean_of(dtype: DType, scale: u32, values: &[Cell], weights: &[Cell], nan: Option<Nan>) -> Cell {
    let (pairs, out) = (usable(dtype, values, weights, nan), Format::of(oracle::result_type(Reduction::Mean, dtype)));
    if pairs.is_empty() {
        return without_pairs(dtype, values, weights);
    }
    let products = total(&pairs, |[value, weight]| value.times(weight));
    let bits = match total(&pairs, |[_, weight]| weight.clone()) {
        Exact::Finite(weight) if weight != BigInt::ZERO => {
            let below =
                BigInt::from(weight.magnitude().clone()) * Format::of(dtype).one() * BigInt::from(10).pow(scale);
            out.encode(&if weight < BigInt::ZERO { products.negated() } else { products }, &below)
        }
        _ => out.encode(&Exact::Nan, &1.into()),
    };
    Some([bits?, 0])
}

#[test]
fn a_weighted_mean_is_the_exact_quotient() {
    let mut random = Random(2);
    for round in 0..24 {
        let (gpu, dtype, kinds) =
            (settings(&mut random), [Float32, Float64, Int64][round % 3], [random.pick(&KINDS), random.pick(&KINDS)]);
        let (shape, nan) = (random.pick(&[[3, 500], [90, 2]]), random.pick(&[None, Some(Nan::Skip)]));
        let (values, weights) =
            (Twin::gappy(&gpu, dtype, &shape, kinds[0]), Twin::random(&gpu, dtype, &shape[1..], kinds[1]));
        let expected = values
            .lanes(&[1])
            .into_iter()
            .map(|lane| Ok(weighted_mean_of(dtype, 0, &lane, &weights.lanes(&[0])[0], nan)));
        let options = nan.map_or(along(&[1]), |nan| along(&[1]).nan(nan));
        let found = reduction::weighted_mean(&gpu, &values.device, &weights.device, &options);
        assert_cells(&gpu, found, &shape[..1], expected, &format!("{kinds:?} of {dtype}"));
    }
    let gpu = &devices()[0];
    let [values, weights] = [Kind::Ordinary, Kind::Ties].map(|kind| Twin::random(gpu, Float64, &[900], kind));
    let case = Case { twin: values, axis: 0, groups: Some(random.skewed_groups(900)), nan: None };
    let of_group = |lane: Vec<(usize, Cell)>| {
        let (values, weights): (Vec<Cell>, Vec<Cell>) =
            lane.into_iter().map(|(row, cell)| (cell, weights.host[row])).unzip();
        Ok(weighted_mean_of(Float64, 0, &values, &weights, None))
    };
    let found = reduction::weighted_mean(gpu, &case.twin.device, &weights.device, &case.options());
    assert_cells(gpu, found, &[GROUPS], case.lanes().into_iter().map(of_group), "groups");
}

/// Every axis has one length, so that only the rule can say which of them the weights lie along.
#[test]
fn weights_lie_along_the_reduced_axes() {
    let gpu = &devices()[0];
    let values = Twin::gappy(gpu, Float64, &[4, 4, 4], Kind::Ordinary);
    for axes in [&[0][..], &[1], &[2], &[0, 1], &[0, 2], &[2, 0], &[2, 1]] {
        let weights = Twin::random(gpu, Float64, &vec![4; axes.len()], Kind::Ordinary).sliced(0, 0, -1);
        let in_order = if axes.is_sorted() { weights.clone() } else { weights.permuted(&[1, 0]) };
        let flat = Vec::from_iter(in_order.host.iter().copied());
        let expected = values.lanes(axes).into_iter().map(|lane| Ok(weighted_mean_of(Float64, 0, &lane, &flat, None)));
        let found = reduction::weighted_mean(gpu, &values.device, &weights.device, &along(axes));
        assert_cells(gpu, found, &values.shape_without(axes), expected, &format!("weights along {axes:?}"));
    }
    for (shape, axes) in [(&[4, 4][..], &[0][..]), (&[4], &[0, 1]), (&[4, 1, 1], &[1]), (&[], &[2]), (&[3], &[2])] {
        let weights = Twin::random(gpu, Float64, shape, Kind::Ordinary);
        let found = reduction::weighted_mean(gpu, &values.device, &weights.device, &along(axes));
        assert!(matches!(found, Err(Error::Shape(_))), "{shape:?} along {axes:?}: {found:?}");
    }
}

fn check_product(gpu: &Gpu, a: &Twin, b: &Twin) {
    let (rank, dtype) = (a.host.ndim(), a.device.dtype());
    let (rows, columns) = (a.lanes(&[rank - 1]), b.lanes(&[0]));
    let expected = rows.iter().flat_map(|row| {
        columns.iter().map(|column| oracle::dot(dtype, row.iter().copied().zip(column.iter().copied())))
    });
    let shape = [a.shape_without(&[rank - 1]), vec![columns.len()]].concat();
    assert_cells(
        gpu,
        reduction::matmul(gpu, &a.device, &b.device),
        &shape,
        expected,
        &format!("a product of {:?}", a.device),
    );
}

#[test]
fn products_of_digits_are_dot_products() {
    let mut random = Random(3);
    for round in 0..30 {
        let (gpu, dtype) = (&settings(&mut random), [Float32, Float64, Int32, Float64, Bfloat16, Int64][round % 6]);
        let (m, k, n) = (8 + random.index(4), random.pick(&[1, 7, 40]), 8 + random.index(12));
        let kind = if round % 2 == 0 { Kind::Ordinary } else { random.pick(&KINDS) };
        let mut cells = random.cells(dtype, Kind::Ordinary, k * n);
        // These columns keep to dot products, if they are floats.
        for odd in [Kind::WholeRange, Kind::Special].into_iter().filter(|_| round % 4 < 2) {
            let column = random.index(n);
            cells
                .iter_mut()
                .skip(column)
                .step_by(n)
                .zip(random.cells(dtype, odd, k))
                .for_each(|(cell, other)| *cell = other);
        }
        let (a, b) = (Twin::gappy(gpu, dtype, &[2, m, k], kind), Twin::new(gpu, dtype, &[k, n], cells));
        check_product(gpu, &a, &b);
        check_product(gpu, &b.permuted(&[1, 0]), &Twin::random(gpu, dtype, &[k, 8], Kind::Repeating));
    }
}

/// Every digit is as large as it can be, and all have one sign.
#[test]
fn quick_sums_of_digits_do_not_overflow() {
    for gpu in devices() {
        let almost_two = 2.0 - f64::EPSILON;
        let value = |index: usize| if index < 24 { almost_two / 2f64.powi(25) } else { almost_two };
        let tall = Twin::of_values(&gpu, Float64, &[8000, 12], (0..96_000).map(value));
        let expected = oracle::dot(Float64, tall.lanes(&[0])[0].iter().map(|&cell| (cell, cell)));
        let found = reduction::matmul(&gpu, &tall.permuted(&[1, 0]).device, &tall.device);
        assert_cells(&gpu, found, &[12, 12], vec![expected; 144], "a product of full digits");
        let twin = Twin::gappy(&gpu, Float32, &[3000, 2], Kind::Ordinary);
        check_relation(&Case { twin, axis: 0, groups: None, nan: None }, None);
    }
}
