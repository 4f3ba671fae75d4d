//! Accumulators and their states, against the oracle over all the data at once.

use crate::arrays::{Twin, along, assert_cells, assert_reduces, cramped, devices, finishes};
use crate::data::{Cell, Kind, Random};
use crate::oracle;
use ndarray::{arr1, array};
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::gpu::{self, Array, Gpu};
use nu_plugin_gpu::reduction::Reduction::{self, *};
use nu_plugin_gpu::reduction::{Accumulator, Groups, Nan, Options, Order, State};
use nu_plugin_gpu::{Error, Result, elementwise, layout};
use std::ops::ControlFlow;

const STORED: [Reduction; 10] = [
    Sum,
    Mean,
    Min,
    Max,
    Variance { sample: true },
    Stddev { sample: false },
    Norm(Order::One),
    Norm(Order::Two),
    Norm(Order::Infinity),
    Count,
];

/// The array in uneven parts along its first axis, one of them empty.
fn parts(twin: &Twin) -> Vec<Array> {
    let rows = twin.host.shape()[0];
    let ends = [0, 1, rows / 3, rows / 3, rows];
    ends.windows(2).map(|ends| layout::slice(&twin.device, 0, ends[0], ends[1] - ends[0], 1).unwrap()).collect()
}

fn pushed<'a>(
    gpu: &Gpu,
    reduction: Reduction,
    options: &Options,
    arrays: impl IntoIterator<Item = &'a Array>,
) -> Result<Accumulator> {
    let mut accumulator = Accumulator::new(gpu, reduction, options)?;
    arrays.into_iter().try_for_each(|array| accumulator.push(array))?;
    Ok(accumulator)
}

fn through_json(state: State) -> Result<State> {
    State::from_json(&state.to_json())
}

#[track_caller]
fn check(
    twin: &Twin,
    reduction: Reduction,
    axes: &[usize],
    nan: Option<Nan>,
    result: impl Fn(&Gpu, &Options) -> Result<Array>,
) {
    let (dtype, options) = (twin.device.dtype(), nan.map_or(along(axes), |nan| along(axes).nan(nan)));
    let out = oracle::result_type(reduction, dtype);
    let expected = twin.lanes(axes).into_iter().map(|lane| oracle::reduce(reduction, dtype, out, nan, &lane));
    let typed = |gpu: &Gpu| result(gpu, &options).inspect(|found| assert_eq!(found.dtype(), out));
    assert_reduces(&twin.gpu, typed, &twin.shape_without(axes), expected, &format!("{reduction:?} of {dtype}"));
}

#[test]
fn quick_parts_pushed_one_by_one_give_the_bits_of_the_whole() {
    for gpu in devices().into_iter().chain(cramped()) {
        let matrix = Twin::random(&gpu, Float32, &[90, 8, 12], Kind::BandEdges);
        // Lanes that run backwards through memory, and lanes in another order than that of memory.
        for twin in [matrix.sliced(1, 0, -1).sliced(2, 0, -1), matrix.permuted(&[0, 2, 1])] {
            for (reduction, axes) in [(Sum, &[0][..]), (ArgMax, &[0, 1])] {
                check(&twin, reduction, axes, None, |gpu, options| {
                    pushed(gpu, reduction, options, &parts(&twin))?.finish()
                });
            }
        }
    }
}

/// Each part is exported by itself, goes through JSON, and is merged in reverse.
pub fn check_merged(twin: &Twin, reduction: Reduction, nan: Option<Nan>) {
    check(twin, reduction, &[0], nan, |gpu, options| {
        let mut merged = Accumulator::new(gpu, reduction, options)?;
        for part in parts(twin).iter().rev() {
            merged.merge(&through_json(pushed(gpu, reduction, options, [part])?.export()?)?)?;
        }
        merged.finish()
    });
}

#[test]
fn merged_states_give_the_bits_of_the_whole() {
    for gpu in devices() {
        for kind in [Kind::WholeRange, Kind::Cancelling, Kind::Subnormal, Kind::Ties, Kind::Repeating, Kind::Special] {
            let twin = Twin::gappy(&gpu, Float64, &[60, 5], kind);
            STORED.into_iter().for_each(|reduction| check_merged(&twin, reduction, None));
        }
        // Some lanes have only NaN, and some nothing at all.
        let mut cells = Random(2).cells(Float32, Kind::Special, 3 * 900);
        cells.iter_mut().step_by(2).for_each(|cell| *cell = Some([f32::NAN.to_bits().into(), 0]));
        Random(3).punch(&mut cells, 2);
        let sparse = Twin::new(&gpu, Float32, &[3, 900], cells);
        for reduction in [Mean, Min, Max] {
            [Nan::Skip, Nan::Propagate].into_iter().for_each(|nan| check_merged(&sparse, reduction, Some(nan)));
        }
        for dtype in [Bool, Int8, Int64, Uint64, Bfloat16] {
            let twin = Twin::gappy(&gpu, dtype, &[60, 5], Kind::WholeRange);
            [Mean, Min, Norm(Order::Infinity)].into_iter().for_each(|reduction| check_merged(&twin, reduction, None));
        }
        let complex = Twin::gappy(&gpu, Complex64, &[60, 5], Kind::WholeRange);
        [Sum, Variance { sample: true }].into_iter().for_each(|reduction| check_merged(&complex, reduction, None));
    }
}

#[test]
fn groups_gain_lanes_as_they_appear() {
    for gpu in devices().into_iter().chain(cramped()) {
        let (rows, mut random) = (900, Random(8));
        // The last group never has a row.
        let count_after = |row: usize| row / 6 + 2;
        let of_row: Vec<u32> = (0..rows).map(|row| random.below(count_after(row) as u64 - 1) as u32).collect();
        let twin = Twin::gappy(&gpu, Float64, &[rows], Kind::Ties);
        let lane = |group| {
            twin.host.iter().zip(&of_row).map(|(cell, &of)| cell.filter(|_| of == group)).collect::<Vec<Cell>>()
        };
        for reduction in [Mean, ArgMax] {
            let streamed = |gpu: &Gpu| {
                let mut accumulator = Accumulator::new(gpu, reduction, &Options::new())?;
                for first in (0..rows).step_by(100) {
                    let groups = Groups::new(of_row[first..first + 100].to_vec(), count_after(first + 99))?;
                    accumulator.push_groups(&layout::slice(&twin.device, 0, first, 100, 1)?, &groups)?;
                }
                accumulator.finish()
            };
            let (count, out) = (count_after(rows - 1), oracle::result_type(reduction, Float64));
            let expected = (0..count as u32).map(|group| oracle::reduce(reduction, Float64, out, None, &lane(group)));
            assert_reduces(&gpu, streamed, &[count], expected, &format!("{reduction:?} of growing groups"));
        }
    }
}

#[test]
fn types_meet_whatever_the_order_and_the_grouping_of_merges() -> Result<()> {
    for gpu in devices().iter().flat_map(finishes) {
        let arrays = [
            gpu::upload_array(&gpu, arr1(&[1u16]))?,
            gpu::upload_array(&gpu, arr1(&[1i16]))?,
            gpu::upload_array(&gpu, arr1(&[0.1f32]))?,
        ];
        let expected = [Ok(Some([2.1f32.to_bits().into(), 0]))];
        for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0]] {
            let [a, b, c] = order.map(|index| &arrays[index]);
            assert_cells(&gpu, pushed(&gpu, Sum, &Options::new(), [a, b, c])?.finish(), &[], expected, "pushes");
            let mut resumed = Accumulator::new(&gpu, Sum, &Options::new())?;
            resumed.merge(&through_json(pushed(&gpu, Sum, &Options::new(), [a, b])?.export()?)?)?;
            resumed.push(c)?;
            assert_cells(&gpu, resumed.finish(), &[], expected, "a merge of a merge");
        }

        // An array without values still has its type.
        for valueless in [gpu::upload_array(&gpu, arr1(&[f64::NAN]))?, gpu::upload_array(&gpu, arr1(&[0.0f64; 0]))?] {
            let options = Options::new().nan(Nan::Skip);
            let mut merged = pushed(&gpu, Sum, &options, [&arrays[2]])?;
            merged.merge(&through_json(pushed(&gpu, Sum, &options, [&valueless])?.export()?)?)?;
            assert_cells(&gpu, merged.finish(), &[], [Ok(Some([f64::from(0.1f32).to_bits(), 0]))], "an empty shard");
        }

        // A column of ints that turns to floats as a new group appears.
        let mut sums = Accumulator::new(&gpu, Sum, &Options::new())?;
        sums.push_groups(&gpu::upload_array(&gpu, arr1(&[3i64, 4]))?, &Groups::new(vec![0, 0], 1)?)?;
        sums.push_groups(&gpu::upload_array(&gpu, arr1(&[0.5, 0.25]))?, &Groups::new(vec![1, 0], 2)?)?;
        assert_eq!(gpu::download_array::<f64>(&gpu, &sums.finish()?)?, arr1(&[7.25, 0.5]).into_dyn());
    }
    Ok(())
}

#[test]
fn input_that_does_not_suit_leaves_an_accumulator_as_it_was() -> Result<()> {
    for gpu in devices() {
        let rows = gpu::upload_array(&gpu, array![[1.0, 5.0], [3.0, 2.0]])?;
        let mut peaks = pushed(&gpu, Max, &along(&[0]), [&rows])?;
        assert!(matches!(peaks.push(&gpu::upload_array(&gpu, array![[1.0, 2.0, 3.0]])?), Err(Error::Shape(_))));
        assert!(matches!(peaks.push(&elementwise::cast(&gpu, &rows, Complex64)?), Err(Error::Type(_))));
        assert!(matches!(peaks.push_groups(&rows, &Groups::new(vec![0, 1], 2)?), Err(Error::Shape(_))));
        for (reduction, options) in [(Min, along(&[0])), (Max, along(&[1])), (Max, along(&[0]).nan(Nan::Propagate))] {
            assert!(matches!(
                peaks.merge(&pushed(&gpu, reduction, &options, [&rows])?.export()?),
                Err(Error::Value(_))
            ));
        }
        assert_eq!(gpu::download_array::<f64>(&gpu, &peaks.finish()?)?, arr1(&[3.0, 5.0]).into_dyn());

        let over_rows = pushed(&gpu, Max, &along(&[1]), [&rows])?.export()?;
        assert!(matches!(Accumulator::new(&gpu, Max, &along(&[0]))?.merge(&over_rows), Err(Error::Value(_))));
        Accumulator::new(&gpu, Max, &Options::new().axes([-1]))?.merge(&over_rows)?;

        let wide = layout::broadcast(&gpu::upload_array(&gpu, array![[7u8]])?, &[1, (1 << 20) + 1])?;
        let mut many = pushed(&gpu, Max, &along(&[0]), [&wide])?;
        assert!(matches!(many.merge(&Accumulator::new(&gpu, Max, &along(&[0]))?.export()?), Err(Error::TooLarge(_))));
        assert!(gpu::download_array::<u8>(&gpu, &many.finish()?)?.iter().all(|&peak| peak == 7));

        let mut positions = pushed(&gpu, ArgMax, &along(&[0]), [&rows])?;
        assert!(matches!(positions.export(), Err(Error::Options(_))));
        assert!(matches!(positions.push(&elementwise::cast(&gpu, &rows, Float32)?), Err(Error::Options(_))));
        assert_eq!(gpu::download_array::<i64>(&gpu, &positions.finish()?)?, arr1(&[1, 0]).into_dyn());

        assert!(matches!(Groups::new(vec![0, 2], 2), Err(Error::Value(_))));
        assert!(matches!(Accumulator::new(&gpu, Mean, &Options::new())?.finish(), Err(Error::Empty(_))));
        let vast = layout::broadcast(&layout::index(&rows, 0, 0)?, &[1 << 40, 2])?;
        assert!(matches!(pushed(&gpu, Sum, &along(&[1]), [&vast]), Err(Error::OutOfMemory(_))));
    }
    Ok(())
}

#[test]
fn a_push_that_is_cancelled_part_of_the_way_gives_no_result() -> Result<()> {
    for gpu in devices() {
        let endless = layout::broadcast(&gpu::upload_array(&gpu, arr1(&[1.0f32]))?, &[1 << 40])?;
        let impatient =
            gpu.with_watcher(
                |progress| if progress.done > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) },
            );
        let mut total = Accumulator::new(&impatient, Sum, &Options::new())?;
        assert!(matches!(total.push(&endless), Err(Error::Interrupted)));
        assert!(total.finish().unwrap_err().to_string().contains("an earlier push failed"));
    }
    Ok(())
}

#[test]
fn a_state_that_was_stored_by_the_first_release_is_read() -> Result<()> {
    let documents: Vec<serde_json::Value> =
        serde_json::from_str(include_str!("../plugin/samples/partial-v1.json")).unwrap();
    for gpu in devices() {
        let mut merged = Accumulator::new(&gpu, Stddev { sample: false }, &Options::new())?;
        for mut document in documents.clone() {
            assert!(matches!(State::from_json(&document.to_string()), Err(Error::Value(_))), "it is of a table");
            document["columns"] = false.into();
            document["parts"].as_array_mut().unwrap().retain(|part| part["name"] == "n");
            merged.merge(&State::from_json(&document.to_string())?)?;
        }
        assert_eq!(gpu::download_array::<f64>(&gpu, &merged.finish()?)?.first(), Some(&1.632993161855452));
    }
    Ok(())
}
