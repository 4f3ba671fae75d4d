//! Cumulative statistics, moves and windows give what the oracle gives for each run by itself.

use crate::arrays::{Twin, assert_cells, devices};
use crate::cases::{Case, is_nan, rank};
use crate::data::{Cell, Kind, Random};
use crate::exact::{Exact, Format};
use crate::oracle::{self, Overflow};
use crate::order::{FRACTIONS, quantile_of, some_type};
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::gpu::Array;
use nu_plugin_gpu::order::Method;
use nu_plugin_gpu::reduction::{Nan, Reduction, Reduction::*};
use nu_plugin_gpu::running::{Rolling, Window};
use nu_plugin_gpu::{Error, Result, layout, running};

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
    Reach::Runs(len).check(case, reduction.into());
}

/// Where each window ends, and how far it reaches back.
#[derive(Debug)]
enum Reach {
    Runs(usize),
    Padded(usize),
    Time(u64, Vec<Option<i64>>),
}

impl Reach {
    /// Times rise within each group, with ties, jumps and gaps.
    fn random(random: &mut Random, case: &Case) -> Self {
        let len = random.pick(&[1, 2, 3, 5, 16, 41, 200]);
        let (mut times, has_gaps) = (vec![None; case.twin.host.shape()[case.axis]], random.below(3) == 0);
        for rows in case.members() {
            let mut now = random.pick(&[i64::MIN, -50, 0]);
            for row in rows {
                now += random.pick(&[0, 0, 1, 1, 2, 7]) * if random.below(50) == 0 { 100 } else { 1 };
                times[row] = Some(now).filter(|_| !has_gaps || random.below(6) > 0);
            }
        }
        match random.below(4) {
            0 => Self::Runs(len),
            1 => Self::Padded(len),
            _ => Self::Time(random.pick(&[1, 2, 9, 60, u64::MAX]), times),
        }
    }

    /// The places in the window of each result, if it has one.
    fn windows(&self, case: &Case) -> Vec<Option<Vec<usize>>> {
        let (members, mut windows) = (case.members(), vec![None; case.twin.host.shape()[case.axis]]);
        let runs = |len| members.iter().flat_map(move |rows| rows.windows(len));
        match self {
            Self::Runs(len) => return runs(*len).map(|run| Some(run.to_vec())).collect(),
            Self::Padded(len) => runs(*len).for_each(|run| windows[run[len - 1]] = Some(run.to_vec())),
            Self::Time(span, times) => {
                for (rows, end) in members.iter().flat_map(|rows| (0..rows.len()).map(move |end| (rows, end))) {
                    let is_near = |now: i64, row: usize| times[row].is_some_and(|then| now.abs_diff(then) < *span);
                    let near = |now| rows[..=end].iter().copied().filter(|&row| is_near(now, row)).collect();
                    windows[rows[end]] = times[rows[end]].map(near);
                }
            }
        }
        windows
    }

    fn check(&self, case: &Case, statistic: Rolling) {
        let (dtype, windows) = (case.twin.device.dtype(), self.windows(case));
        let of_cells = |cells: Vec<Cell>| match statistic {
            Rolling::Reduction(own) => oracle::reduce(own, dtype, oracle::result_type(own, dtype), case.nan, &cells),
            Rolling::Quantile(asked, method) => {
                let (_, fraction) = FRACTIONS.into_iter().find(|fraction| fraction.0 == asked).unwrap();
                Ok(quantile_of(dtype, 0, &cells, fraction, method, case.nan == Some(Nan::Skip)))
            }
            _ => unreachable!(),
        };
        let of_lane = |lane: &Vec<Cell>| {
            let of_window = |rows: &Vec<usize>| of_cells(rows.iter().map(|&row| lane[row]).collect());
            windows.iter().map(|window| window.as_ref().map_or(Ok(None), of_window)).collect()
        };
        let window = match self {
            Self::Runs(len) => Window::from(*len),
            Self::Padded(len) => Window::padded(*len),
            Self::Time(span, times) => Window::of_time(*span, times.clone()).unwrap(),
        };
        let found = running::window(&case.twin.gpu, &case.twin.device, statistic, window, &case.options());
        let expected = case.twin.lanes(&[case.axis]).iter().map(of_lane).collect();
        check(case, found, expected, case.describe((statistic, self)));
    }
}

/// Checks what gives a result for each place, from the cells of its group and its own position among those.
fn check_places(
    case: &Case,
    what: &str,
    found: Result<Array>,
    result: impl Fn(&[Cell], usize) -> Result<Cell, Overflow>,
) {
    let of_lane = |lane: &Vec<Cell>| {
        let mut results = vec![Ok(None); lane.len()];
        for rows in case.members() {
            let cells = Vec::from_iter(rows.iter().map(|&row| lane[row]));
            rows.iter().enumerate().for_each(|(position, &row)| results[row] = result(&cells, position));
        }
        results
    };
    check(case, found, case.twin.lanes(&[case.axis]).iter().map(of_lane).collect(), case.describe(what));
}

const WINDOWED: [Reduction; 7] = [Sum, Mean, Min, Max, Variance { sample: true }, Stddev { sample: false }, Count];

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
    let mut random = Random(2);
    for round in 0..140 {
        let dtype = some_type(&mut random, round);
        let case = Case::new(&mut random, dtype);
        Reach::random(&mut random, &case).check(&case, WINDOWED[round % WINDOWED.len()].into());
    }
}

#[test]
fn each_window_has_its_own_quantile() {
    let mut random = Random(5);
    for round in 0..70 {
        let dtype = some_type(&mut random, round);
        let method = random.pick(&[Method::Linear, Method::Linear, Method::Lower, Method::Higher, Method::Nearest]);
        let (case, (fraction, _)) = (Case::new(&mut random, dtype), random.pick(&FRACTIONS[..7]));
        Reach::random(&mut random, &case).check(&case, Rolling::Quantile(fraction, method));
    }
}

#[test]
fn extremes_so_far_and_filled_gaps() {
    let mut random = Random(6);
    for round in 0..35 {
        let dtype = some_type(&mut random, round);
        let (case, reduction) = (&Case::new(&mut random, dtype), random.pick(&[Min, Max]));
        let (gpu, array, options) = (&case.twin.gpu, &case.twin.device, &case.options());
        let found = if reduction == Min { running::cummin } else { running::cummax }(gpu, array, options);
        check_places(case, "the extreme so far", found, |cells, at| match cells[at] {
            Some(_) => oracle::reduce(reduction, dtype, dtype, case.nan, &cells[..=at]),
            None => Ok(None),
        });
        // A NaN that a kernel passes on loses its payload.
        let plain =
            |cell: &Cell| if cell.is_some_and(|bits| is_nan(dtype, bits[0])) { oracle::nan_of(dtype) } else { *cell };
        let twin = Twin::new(gpu, dtype, case.twin.host.shape(), case.twin.host.iter().map(plain).collect());
        let case = &Case { twin, groups: case.groups.clone(), ..*case };
        let array = &case.twin.device;
        let is_value = |bits: &[u64; 2]| case.nan != Some(Nan::Skip) || !is_nan(dtype, bits[0]);
        check_places(case, "a forward fill", running::fill_forward(gpu, array, options), |cells, at| {
            Ok(cells[..=at].iter().flatten().copied().rfind(is_value).or(cells[at]))
        });
    }
}

#[test]
fn shifts_and_differences() {
    let mut random = Random(7);
    for round in 0..35 {
        let dtype = some_type(&mut random, round);
        let (case, by) = (&Case::new(&mut random, dtype), random.pick(&[0, 1, -1, 3, -40, i64::MAX, i64::MIN]));
        let (gpu, array, options) = (&case.twin.gpu, &case.twin.device, &case.options());
        check_places(case, "a shift", running::shift(gpu, array, by, options), |cells, at| {
            Ok(usize::try_from(at as i128 - i128::from(by)).ok().and_then(|source| *cells.get(source)?))
        });
        if ![Float32, Float64, Int64, Int8, Uint32, Uint64].contains(&dtype) {
            continue;
        }
        let difference = |[own, before]: [u64; 2]| match dtype {
            Float32 => Some((f32::from_bits(own as u32) - f32::from_bits(before as u32)).to_bits().into()),
            Float64 => Some((f64::from_bits(own) - f64::from_bits(before)).to_bits()),
            _ => i64::try_from(rank(dtype, own) - rank(dtype, before)).ok().map(|int| int as u64),
        };
        check_places(case, "differences", running::diff(gpu, array, options), |cells, at| {
            let Some((own, before)) = cells[at].zip(at.checked_sub(1).and_then(|at| cells[at])) else {
                return Ok(None);
            };
            let bits = difference([own[0], before[0]]).ok_or(Overflow)?;
            Ok(if matches!(dtype, Float32 | Float64) && is_nan(dtype, bits) {
                oracle::nan_of(dtype)
            } else {
                Some([bits, 0])
            })
        });
    }
}

#[test]
fn differences_of_ints_above_int64() {
    let gpu = &devices()[0];
    let counters = Twin::new(gpu, Uint64, &[3], [u64::MAX - 5, u64::MAX, 1 << 63].map(|int| Some([int, 0])).into());
    let expected = [None, Some(5), Some(-i64::MAX)].map(|int| Ok(int.map(|int| [int as u64, 0])));
    assert_cells(gpu, running::diff(gpu, &counters.device, &Default::default()), &[3], expected, "differences");
}

#[test]
fn a_time_that_goes_back_within_its_group_is_named() {
    let twin = Twin::random(&devices()[0], Float64, &[5], Kind::Ordinary);
    let case = Case { twin, axis: 0, groups: Some(vec![0, 1, 0, 1, 0]), nan: None };
    let sums = |times: [i64; 5]| {
        let window = Window::of_time(10, times.map(Some)).unwrap();
        running::window(&case.twin.gpu, &case.twin.device, Sum, window, &case.options())
    };
    assert!(sums([5, 1, 5, 2, 6]).is_ok());
    let Err(Error::Options(problem)) = sums([5, 2, 6, 1, 4]) else { panic!("it must fail") };
    assert!(problem.to_string().contains("row 3 is earlier than that of row 1"), "{problem}");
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
        let seconds = |len: i64| (0..len).map(|row| Some(row + row / 700 * 40)).collect();
        Reach::Time(30, seconds(2100)).check(&case(Float64, 2100, Kind::WholeRange), Stddev { sample: true }.into());
        Reach::Time(300, seconds(2100)).check(&case(Float32, 2100, Kind::Special), Min.into());
        Reach::Padded(101).check(&case(Float64, 2100, Kind::WholeRange), Rolling::Quantile(0.29, Method::Linear));
        Reach::Runs(8990).check(&case(Float32, 9000, Kind::Repeating), Rolling::Quantile(0.5, Method::Linear));
    }
}
