//! Cumulative sums and windows give what the oracle gives for each run by itself.

use crate::arrays::{Twin, assert_cells, devices};
use crate::cases::Case;
use crate::data::{Cell, Kind, Random};
use crate::exact::{Exact, Format};
use crate::oracle::{self, Overflow};
use crate::order::some_type;
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::gpu::Array;
use nu_plugin_gpu::reduction::{Nan, Reduction, Reduction::*};
use nu_plugin_gpu::{Result, layout, running};

/// Compares results, which have so many places along the axis, lane by lane.
fn check(case: &Case, found: Result<Array>, expected: Vec<Vec<Result<Cell, Overflow>>>, what: String) {
    let shape = [case.twin.shape_without(&[case.axis]), vec![expected[0].len()]].concat();
    let others = (0..shape.len() as i64).filter(|&other| other != case.axis as i64);
    let found = found.and_then(|found| layout::permute(&found, &Vec::from_iter(others.chain([case.axis as i64]))));
    assert_cells(&case.twin.gpu, found, &shape, expected.into_iter().flatten(), &what);
}

fn check_cumsum(case: &Case) {
    let dtype = case.twin.device.dtype();
    let (format, out) = (Format::of(dtype), Format::of(oracle::result_type(Sum, dtype)));
    let of_lane = |lane: &Vec<Cell>| {
        let mut sums = vec![Ok(None); lane.len()];
        for rows in case.members() {
            let mut total = Exact::Finite(0.into());
            for (row, value) in rows.into_iter().filter_map(|row| Some((row, format.decode(lane[row]?[0])))) {
                if value != Exact::Nan || case.nan != Some(Nan::Skip) {
                    total = total.plus(value);
                }
                sums[row] = out.encode(&total, &format.one()).map(|bits| Some([bits, 0])).ok_or(Overflow);
            }
        }
        sums
    };
    let found = running::cumsum(&case.twin.gpu, &case.twin.device, &case.options());
    check(case, found, case.twin.lanes(&[case.axis]).iter().map(of_lane).collect(), case.describe("cumsum"));
}

pub fn check_window(case: &Case, reduction: Reduction, len: usize) {
    let (dtype, members) = (case.twin.device.dtype(), case.members());
    let of_lane = |lane: &Vec<Cell>| {
        let runs = members
            .iter()
            .flat_map(|rows| rows.windows(len))
            .map(|rows| Vec::from_iter(rows.iter().map(|&row| lane[row])));
        runs.map(|run| oracle::reduce(reduction, dtype, oracle::result_type(reduction, dtype), case.nan, &run))
            .collect()
    };
    let found = running::window(&case.twin.gpu, &case.twin.device, reduction, len, &case.options());
    check(case, found, case.twin.lanes(&[case.axis]).iter().map(of_lane).collect(), case.describe((reduction, len)));
}

#[test]
fn each_prefix_is_exact() {
    let mut random = Random(1);
    for round in 0..65 {
        let dtype = some_type(&mut random, round);
        check_cumsum(&Case::new(&mut random, dtype));
    }
}

#[test]
fn each_window_is_its_own_reduction() {
    let (mut random, reductions) =
        (Random(2), [Sum, Mean, Min, Max, Variance { sample: true }, Stddev { sample: false }, Count]);
    for round in 0..84 {
        let (dtype, len) = (some_type(&mut random, round), random.pick(&[1, 2, 3, 5, 16, 41]));
        check_window(&Case::new(&mut random, dtype), reductions[round % reductions.len()], len);
    }
}

/// A thread takes eight windows, by vectors of two or four, and beyond 128 they take another method.
#[test]
fn extremes_of_windows_of_every_short_length() {
    let mut random = Random(4);
    for (dtype, reduction) in [(Float32, Max), (Float64, Min), (Uint8, Min), (Int64, Max), (Float16, Max)] {
        for _ in 0..2 {
            let case = Case { groups: None, ..Case::new(&mut random, dtype) };
            (1..=21).for_each(|len| check_window(&case, reduction, len));
        }
    }
    let twin = Twin::gappy(&devices()[0], Float32, &[3, 301], Kind::Special);
    let case = Case { twin, axis: 1, groups: None, nan: None };
    (126..=130).for_each(|len| check_window(&case, Max, len));
}

#[test]
fn a_window_that_crosses_groups_cannot_overflow() {
    let (gpu, large) = (&devices()[0], Some([i64::MAX as u64, 0]));
    let twin = Twin::new(gpu, Int64, &[4], vec![Some([0, 0]), large, large, Some([0, 0])]);
    check_window(&Case { twin, axis: 0, groups: Some(vec![0, 1, 0, 1]), nan: None }, Sum, 2);
}

/// With values of every size, a thread comes as near as it can to the most turns that a driver allows.
#[test]
fn quick_long_lanes_and_the_longest_sums() {
    for gpu in devices() {
        let case =
            |dtype, len, kind| Case { twin: Twin::random(&gpu, dtype, &[len], kind), axis: 0, groups: None, nan: None };
        check_cumsum(&case(Float32, 20_001, Kind::Ordinary));
        check_cumsum(&case(Float64, 2100, Kind::Cancelling));
        check_window(&case(Float64, 2100, Kind::WholeRange), Stddev { sample: true }, 30);
        check_window(&case(Float64, 5000, Kind::Ordinary), Mean, 3);
        check_window(&case(Float32, 5000, Kind::Special), Max, 4900);
        check_window(&case(Float32, 5000, Kind::Special), Max, 10);
    }
}
