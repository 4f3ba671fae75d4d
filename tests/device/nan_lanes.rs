//! A lane that skipping NaN leaves without values gives NaN, and only one whose cells are all missing gives a missing cell.

use crate::accumulator::check_merged;
use crate::arrays::{Twin, assert_cells, assert_reduces, devices};
use crate::cases::{Case, settings};
use crate::data::{Cell, Kind, Random};
use crate::exact::{Exact, Format, parts};
use crate::order::{FRACTIONS, check_quantiles};
use crate::pairs::{check_relation, weighted_mean_of};
use crate::running::check_window;
use crate::{oracle, summaries};
use nu_plugin_gpu::DType::{self, *};
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::internals;
use nu_plugin_gpu::order::Method;
use nu_plugin_gpu::reduction::{self, Nan, Order, Reduction::*};

/// The columns have, in turn: only NaN, NaN and gaps, only gaps, a rare number among NaN, and one among both.
fn barren(random: &mut Random, gpu: &Gpu, dtype: DType, [rows, columns]: [usize; 2], has_gaps: bool) -> Twin {
    let (format, mut cells) = (Format::of(dtype), random.cells(dtype, Kind::Special, rows * columns));
    for (index, cell) in cells.iter_mut().enumerate() {
        let sort = index % columns % 5;
        if has_gaps && (sort == 2 || matches!(sort, 1 | 4) && random.below(2) == 0) {
            *cell = None;
        } else if sort < 3 || random.index(rows.min(100)) > 0 {
            let nan = format.encode(&Exact::Nan, &1.into()).unwrap() | random.next() & format.sign_bit();
            cell.as_mut().unwrap()[random.index(parts(dtype))] = nan;
        }
    }
    Twin::new(gpu, dtype, &[rows, columns], cells)
}

/// Under any tuning, with or without gaps and groups.
fn some_case(random: &mut Random, shape: [usize; 2]) -> Case {
    let (gpu, dtype, has_gaps) = (settings(random), random.pick(&[Float32, Float64]), random.below(3) > 0);
    let groups = (random.below(3) == 0).then(|| random.skewed_groups(shape[0]));
    Case { twin: barren(random, &gpu, dtype, shape, has_gaps), axis: 0, groups, nan: Some(Nan::Skip) }
}

fn cells_of_lanes(case: &Case) -> Vec<Vec<Cell>> {
    case.lanes().into_iter().map(|lane| lane.into_iter().map(|(_, cell)| cell).collect()).collect()
}

#[test]
fn reductions_on_a_device_and_in_the_fold() {
    let mut random = Random(1);
    let reductions = [Min, Max, Mean, Stddev { sample: true }, Sum, Norm(Order::Two), Count, ArgMax];
    for reduction in reductions.repeat(4) {
        let shape = random.pick(&[[3, 70], [200, 10]]);
        let case = some_case(&mut random, shape);
        let case = match case.groups {
            // These groups are of a list, and an index within one counts all the rows.
            Some(_) if reduction != ArgMax => {
                let Twin { gpu, device, .. } = &case.twin;
                let column = random.pick(&case.twin.lanes(&[0]));
                Case { twin: Twin::new(gpu, device.dtype(), &shape[..1], column), ..case }
            }
            _ => Case { groups: None, ..case },
        };
        let (array, dtype) = (&case.twin.device, case.twin.device.dtype());
        let out = oracle::result_type(reduction, dtype);
        // A group without rows is as one whose cells are missing.
        let of_lane =
            |lane: &Vec<Cell>| oracle::reduce(reduction, dtype, out, case.nan, &[&lane[..], &[None]].concat());
        for gpu in [internals::folding(&case.twin.gpu), case.twin.gpu.clone()] {
            let reduce = |gpu: &Gpu| reduction::reduce(gpu, array, reduction, &case.options());
            let expected = cells_of_lanes(&case);
            assert_reduces(&gpu, reduce, &case.shape(), expected.iter().map(of_lane), &case.describe(reduction));
        }
    }
}

#[test]
fn quick_extremes_are_nan() {
    for gpu in devices() {
        let twin = barren(&mut Random(2), &gpu, Float32, [40, 5], true);
        twin.check(Max, &[0]);
        for (extreme, function) in [(Min, reduction::min as fn(_, _, _) -> _), (Max, reduction::max)] {
            let expected =
                twin.lanes(&[0]).into_iter().map(|lane| oracle::reduce(extreme, Float32, Float32, None, &lane));
            assert_cells(&gpu, function(&gpu, &twin.device, Some(0)), &[5], expected, &format!("{extreme:?}"));
        }
    }
}

#[test]
fn summaries_and_merged_states() {
    let mut random = Random(3);
    for gpu in devices() {
        for has_gaps in [false, true] {
            let twin = barren(&mut random, &gpu, Float32, [9, 10], has_gaps);
            summaries::check(&twin, &[0]);
            for reduction in [Min, Mean, Variance { sample: true }, Sum] {
                check_merged(&twin, reduction, Some(Nan::Skip));
            }
        }
        check_merged(&barren(&mut random, &gpu, Complex64, [9, 10], true), Mean, Some(Nan::Skip));
    }
}

#[test]
fn quantiles_windows_and_pairs() {
    let mut random = Random(4);
    for round in 0..12 {
        let case = some_case(&mut random, [150, 5]);
        check_quantiles(&case, &FRACTIONS[..3], random.pick(&[Method::Linear, Method::Lower]));
        check_window(&case, [Max, Mean, Min, Stddev { sample: false }][round % 4], [3, 130, 20][round % 3]);
        check_relation(&case, random.pick(&[None, Some(true)]));

        let Twin { gpu, device, .. } = &case.twin;
        let case = Case { groups: None, twin: case.twin.clone(), ..case };
        let weights = Twin::gappy(gpu, device.dtype(), &[150], Kind::Ordinary);
        let of_lane =
            |lane: Vec<Cell>| Ok(weighted_mean_of(device.dtype(), 0, &lane, &weights.lanes(&[0])[0], case.nan));
        let found = reduction::weighted_mean(gpu, device, &weights.device, &case.options());
        assert_cells(gpu, found, &[5], cells_of_lanes(&case).into_iter().map(of_lane), "a weighted mean");
    }
}
