//! Summaries.

use crate::arrays::{Twin, along, assert_cells, cramped, devices, finishes, tuned};
use crate::data::{Cell, Kind, is_finite};
use crate::exact::{Exact, Format};
use crate::oracle;
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::reduction::{self, Order, Reduction::*};

type CellTest = fn(Option<Exact>) -> bool;

pub fn check(twin: &Twin, axes: &[usize]) {
    let (dtype, lanes, shape) = (twin.device.dtype(), twin.lanes(axes), twin.shape_without(axes));
    for gpu in finishes(&twin.gpu) {
        let summary = reduction::summary(&gpu, &twin.device, &along(axes)).unwrap();
        let kinds: [(_, CellTest); 4] = [
            (summary.count, |cell| cell.is_some()),
            (summary.missing, |cell| cell.is_none()),
            (summary.nan, |cell| cell == Some(Exact::Nan)),
            (summary.inf, |cell| matches!(cell, Some(Exact::Infinite { .. }))),
        ];
        for (found, counts) in kinds {
            let count = |lane: &Vec<Cell>| {
                lane.iter().filter(|cell| counts(cell.map(|bits| Format::of(dtype).decode(bits[0])))).count()
            };
            assert_cells(
                &gpu,
                Ok(found),
                &shape,
                lanes.iter().map(|lane| Ok(Some([count(lane) as u64, 0]))),
                "a count",
            );
        }
        let statistics = [
            (summary.min.unwrap(), Min),
            (summary.max.unwrap(), Max),
            (summary.mean, Mean),
            (summary.stddev, Stddev { sample: false }),
            (summary.norm, Norm(Order::Two)),
        ];
        for (found, reduction) in statistics {
            let expected = lanes.iter().map(|lane| {
                let finite: Vec<Cell> = lane.iter().copied().filter(|&cell| is_finite(dtype, cell)).collect();
                let out = oracle::result_type(reduction, dtype);
                match finite.is_empty() {
                    true if lane.iter().all(Option::is_none) => Ok(None),
                    true if !matches!(reduction, Norm(_)) => Ok(oracle::nan_of(out)),
                    _ => oracle::reduce(reduction, dtype, out, None, &finite),
                }
            });
            assert_cells(&gpu, Ok(found), &shape, expected, &format!("the {reduction:?} of a summary"));
        }
    }
}

#[test]
fn quick_a_summary_covers_the_finite_values() {
    for gpu in devices() {
        for shape in [[300, 2], [3, 2001]] {
            check(&Twin::gappy(&gpu, Float32, &shape, Kind::Special), &[1]);
        }
    }
}

#[test]
fn a_summary_of_ints_without_gaps_counts_by_length() {
    for gpu in devices() {
        check(&Twin::random(&gpu, Int16, &[3, 301], Kind::WholeRange), &[1]);
        check(&Twin::random(&gpu, Int16, &[3, 0], Kind::WholeRange), &[1]);
    }
}

#[test]
fn summaries_across_pieces_and_under_each_tuning() {
    for gpu in tuned().into_iter().chain(cramped()) {
        let twin = Twin::gappy(&gpu, Float32, &[150, 40], Kind::Special);
        check(&twin, &[0]);
        check(&twin, &[0, 1]);
    }
}
