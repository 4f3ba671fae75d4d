//! `logsumexp`: within its bound of a sum of Taylor series, and the same bits however its lanes lie.

use crate::arrays::{Twin, along, assert_cells, cells_of, cramped, devices, finishes};
use crate::data::{Cell, Kind, Random};
use crate::exact::Format;
use crate::transcendental::{digested, exp, fixed};
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::gpu::{self, Gpu};
use nu_plugin_gpu::reduction::{Groups, Nan, Options, logsumexp};
use num_bigint::BigInt;
use num_traits::Signed;

fn of_rows(twin: &Twin, gpu: &Gpu) -> Vec<Cell> {
    cells_of(gpu, &logsumexp(gpu, &twin.device, &along(&[1])).unwrap())
}

/// The result is within 2 ulps of the larger of itself and its distance from the greatest element.
fn is_near(format: Format, lane: &[Cell], result: u64) -> bool {
    let Format::Float { fraction, .. } = format else { unreachable!() };
    let elements = Vec::from_iter(lane.iter().map(|cell| fixed(format, cell.unwrap()[0])));
    let (greatest, result) = (elements.iter().max().unwrap(), fixed(format, result));
    let (total, distance): (BigInt, _) =
        (elements.iter().map(|element| exp(&(element - greatest))).sum(), &result - greatest);
    let ulp = (BigInt::from(1) << result.abs().max(distance.abs()).bits().saturating_sub(u64::from(fraction) + 1))
        .max(fixed(format, 1));
    (exp(&(&distance - &ulp * 2))..=exp(&(&distance + &ulp * 2))).contains(&total)
}

#[test]
fn quick_it_is_near_and_has_the_same_bits_on_every_device() {
    let (mut random, mut digest) = (Random(7), 0);
    for dtype in [Float32, Float64] {
        let mut cells = Vec::new();
        for kind in [Kind::Ordinary, Kind::WholeRange, Kind::Largest, Kind::Repeating, Kind::Subnormal] {
            cells.extend(random.cells(dtype, kind, 12 * 5));
        }
        // A greatest element of 0 leaves every digit of the others' small sum in the result.
        let far_below =
            (0..100).flat_map(|row| [0.0, 1.0, 1.3, 2.0, 7.0].map(|times| f64::from(-times * row as f32 * 1.1)));
        cells.extend(Twin::of_values(&devices()[0], dtype, &[500], far_below).lanes(&[0]).remove(0));
        let on_device = |gpu: Gpu| of_rows(&Twin::new(&gpu, dtype, &[cells.len() / 5, 5], cells.clone()), &gpu);
        let mut all = Vec::from_iter(devices().iter().flat_map(finishes).map(on_device));
        all.dedup();
        assert_eq!(all.len(), 1, "the devices disagree on {dtype}");
        let results = Vec::from_iter(all[0].iter().map(|cell| cell.unwrap()[0]));
        for (lane, &result) in cells.chunks(5).zip(&results) {
            assert!(is_near(Format::of(dtype), lane, result), "{lane:x?} of {dtype} gave {result:x}");
        }
        digest = digested(digest, &results);
    }
    assert_eq!(digest, 13878685138908882704, "these are not the bits that other drivers give");
}

#[test]
fn columns_chunks_and_groups_give_the_bits_of_rows() {
    for gpu in cramped() {
        let twin = Twin::gappy(&gpu, Float32, &[23, 40], Kind::Ordinary);
        let right = || of_rows(&twin, &devices().into_iter().find(|own| *own == gpu).unwrap()).into_iter().map(Ok);
        assert_cells(
            &gpu,
            logsumexp(&gpu, &twin.permuted(&[1, 0]).sliced(0, 0, -1).device, &along(&[0])),
            &[23],
            right(),
            "columns",
        );

        // The last chunk is short by a cell that is missing anyway.
        let mut cells = twin.lanes(&[0, 1]).remove(0);
        cells.remove(cells.iter().rposition(Option::is_none).unwrap());
        let flat = Twin::new(&gpu, Float32, &[cells.len()], cells).device;
        assert_cells(&gpu, logsumexp(&gpu, &flat, &Options::new().chunks(40)), &[23], right(), "chunks");
        let groups = Groups::new((0..23 * 40 - 1).map(|index| index / 40).collect(), 23).unwrap();
        assert_cells(&gpu, logsumexp(&gpu, &flat, &Options::new().groups(groups)), &[23], right(), "groups");
    }
}

#[test]
fn infinities_nan_and_gaps() {
    let (inf, nan) = (Some(f64::INFINITY), Some(f64::NAN));
    let (minus_inf, five) = (Some(f64::NEG_INFINITY), Some(5.0));
    let lanes = ndarray::array![
        [minus_inf, minus_inf],
        [inf, inf],
        [inf, minus_inf],
        [five, minus_inf],
        [five, nan],
        [nan, nan],
        [five, None],
        [None, None]
    ];
    for gpu in devices().iter().flat_map(finishes) {
        let array = gpu::upload_nullable(&gpu, lanes.view()).unwrap();
        for (policy, beside_nan) in [(Nan::Propagate, nan), (Nan::Skip, five)] {
            let right = [minus_inf, inf, inf, five, beside_nan, nan, five, None]
                .map(|value| Ok(value.map(|value| [value.to_bits(), 0])));
            assert_cells(&gpu, logsumexp(&gpu, &array, &along(&[1]).nan(policy)), &[8], right, &format!("{policy:?}"));
        }
    }
}
