//! Spread, norms, products, positions, summaries and groups.

use crate::arrays::{Twin, along, assert_cells, cells_of, cramped, devices, tuned};
use crate::data::{Cell, KINDS, Kind, Random, is_finite};
use crate::exact::{Exact, Format};
use crate::oracle;
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::internals;
use nu_plugin_gpu::reduction::{self, Nan, Options, Order, Reduction::*};

type CellTest = fn(Option<Exact>) -> bool;

#[test]
fn spread_and_norm_are_exact_on_every_kind_of_data() {
    for gpu in devices() {
        for dtype in [Float32, Float64, Int64, Complex64] {
            for kind in KINDS {
                let (short, long) =
                    (Twin::random(&gpu, dtype, &[200, 3], kind), Twin::random(&gpu, dtype, &[5, 1001], kind));
                for reduction in [Variance { sample: true }, Stddev { sample: false }, Norm(Order::Two)] {
                    short.check(reduction, &[1]);
                    long.check(reduction, &[1]);
                }
            }
        }
    }
}

#[test]
fn spread_of_other_types_and_of_lanes_with_gaps() {
    for gpu in devices() {
        for dtype in [Uint8, Int32, Float16, Complex128] {
            Twin::random(&gpu, dtype, &[3, 700], Kind::WholeRange).check(Stddev { sample: true }, &[1]);
        }
        Twin::gappy(&gpu, Float32, &[500, 2], Kind::Special).check_with(
            Variance { sample: true },
            &[1],
            Some(Nan::Skip),
            None,
        );
    }
}

#[test]
fn other_norms_counts_and_truths() {
    for gpu in devices() {
        for dtype in [Float32, Int64] {
            for kind in [Kind::Special, Kind::Repeating, Kind::WholeRange] {
                for reduction in [Norm(Order::One), Norm(Order::Infinity), Count, Any, All] {
                    Twin::gappy(&gpu, dtype, &[300, 2], kind).check(reduction, &[1]);
                    Twin::gappy(&gpu, dtype, &[2, 300], kind).check_with(reduction, &[1], Some(Nan::Skip), None);
                }
            }
        }
    }
}

#[test]
fn quick_positions_are_the_first_in_logical_order() {
    for gpu in tuned() {
        for kind in [Kind::Repeating, Kind::Special] {
            let twin = Twin::random(&gpu, Float64, &[4, 5003], kind);
            for view in [twin.sliced(1, 0, -1), twin] {
                view.check(ArgMin, &[1]);
                view.check_with(ArgMax, &[1], Some(Nan::Propagate), None);
            }
        }
    }
}

#[test]
fn dot_products_are_exact() {
    for gpu in devices() {
        for dtype in [Float32, Float64, Int32, Complex64] {
            for kind in KINDS {
                for shape in [[200, 3], [3, 1002]] {
                    let a = Twin::random(&gpu, dtype, &shape, kind);
                    let row = Twin::random(&gpu, dtype, &shape[1..], Kind::Ordinary).broadcast(&shape);
                    for b in [a.sliced(0, 0, -1), row] {
                        let lanes = a.lanes(&[1]).into_iter().zip(b.lanes(&[1]));
                        let expected = lanes.map(|(a, b)| oracle::dot(dtype, a.into_iter().zip(b)));
                        assert_cells(
                            &gpu,
                            reduction::dot(&gpu, &a.device, &b.device, &along(&[1])),
                            expected,
                            &format!("dot of {kind:?} {dtype}"),
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn matrix_products_are_dot_products() {
    for gpu in devices().into_iter().chain(cramped()) {
        for (m, k, n) in [(35, 20, 18), (3, 300, 2), (2, 0, 3)] {
            let (a, b) = (
                Twin::random(&gpu, Float32, &[2, m, k], Kind::WindowEdges),
                Twin::gappy(&gpu, Float32, &[k, n], Kind::Ordinary),
            );
            let columns = b.lanes(&[0]);
            let rows = a.lanes(&[2]);
            let expected = rows.iter().flat_map(|row| {
                columns.iter().map(|column| oracle::dot(Float32, row.iter().copied().zip(column.iter().copied())))
            });
            assert_cells(&gpu, reduction::matmul(&gpu, &a.device, &b.device), expected, "a matrix product");
        }
    }
}

#[test]
fn int_products_are_exact_or_an_error() {
    for gpu in devices() {
        for dtype in [Int64, Uint64, Int8] {
            for (shape, kind) in [([300, 5], Kind::Repeating), ([3, 400], Kind::Repeating), ([1, 5], Kind::WholeRange)]
            {
                Twin::random(&gpu, dtype, &shape, kind).check(Product, &[1]);
            }
        }
    }
}

#[test]
fn float_products_are_within_an_ulp_and_never_overflow_on_the_way() {
    for gpu in tuned() {
        for dtype in [Float32, Float64] {
            let (format, mut random) = (Format::of(dtype), Random(5));
            let Format::Float { fraction, exponent } = format else { unreachable!() };
            // A hundred huge factors, and then a hundred tiny ones.
            let factor = |index: usize| {
                Some([
                    (if index % 200 < 100 { (1 << exponent) - 3 } else { 1 }) << fraction
                        | random.below(1 << (fraction - 3)),
                    0,
                ])
            };
            let twin = Twin::new(&gpu, dtype, &[3, 200], (0..600).map(factor).collect());
            let found = cells_of(&gpu, &reduction::reduce(&gpu, &twin.device, Product, &along(&[1])).unwrap());
            for (found, lane) in found.into_iter().zip(twin.lanes(&[1])) {
                let expected = oracle::reduce(Product, dtype, dtype, None, &lane).unwrap();
                assert!(
                    is_finite(dtype, expected) && found.unwrap()[0].abs_diff(expected.unwrap()[0]) <= 1,
                    "{found:x?} {expected:x?}"
                );
            }
        }
    }
}

#[test]
fn quick_a_summary_covers_the_finite_values() {
    for gpu in devices() {
        for shape in [[300, 2], [3, 2001]] {
            let twin = Twin::gappy(&gpu, Float32, &shape, Kind::Special);
            let (summary, lanes) = (reduction::summary(&gpu, &twin.device, &along(&[1])).unwrap(), twin.lanes(&[1]));
            let kinds: [(_, CellTest); 4] = [
                (summary.count, |cell| cell.is_some()),
                (summary.missing, |cell| cell.is_none()),
                (summary.nan, |cell| cell == Some(Exact::Nan)),
                (summary.inf, |cell| matches!(cell, Some(Exact::Infinite { .. }))),
            ];
            for (found, counts) in kinds {
                let count = |lane: &Vec<Cell>| {
                    lane.iter().filter(|cell| counts(cell.map(|bits| Format::of(Float32).decode(bits[0])))).count()
                };
                assert_cells(&gpu, Ok(found), lanes.iter().map(|lane| Ok(Some([count(lane) as u64, 0]))), "a count");
            }
            let statistics = [(summary.min.unwrap(), Min), (summary.max.unwrap(), Max), (summary.mean, Mean)];
            for (found, reduction) in statistics
                .into_iter()
                .chain([(summary.stddev, Stddev { sample: false }), (summary.norm, Norm(Order::Two))])
            {
                let expected = lanes.iter().map(|lane| {
                    let finite: Vec<Cell> = lane.iter().copied().filter(|&cell| is_finite(Float32, cell)).collect();
                    if finite.is_empty() {
                        Ok(None)
                    } else {
                        oracle::reduce(reduction, Float32, Float32, None, &finite)
                    }
                });
                assert_cells(&gpu, Ok(found), expected, &format!("the {reduction:?} of a summary"));
            }
        }
    }
}

#[test]
fn groups_even_or_skewed() {
    for gpu in tuned().into_iter().chain(cramped()) {
        for (rows, count, skewed) in [(5000, 2, false), (2500, 60, true), (300, 300, false)] {
            let mut random = Random(9);
            let group = |row: u32| {
                if row < count {
                    row
                } else {
                    random.below(if skewed && !row.is_multiple_of(8) { 1 } else { count.into() }) as u32
                }
            };
            let of_row: Vec<u32> = (0..rows as u32).map(group).collect();
            let twin = Twin::gappy(&gpu, Float64, &[rows], Kind::Ties);
            let options = internals::grouped(Options::new(), of_row.clone(), count as usize);
            for reduction in [Mean, ArgMax] {
                // With the other groups' cells missing, a position is still a row of the whole.
                let lane = |group: u32| {
                    twin.host.iter().zip(&of_row).map(|(cell, &of)| cell.filter(|_| of == group)).collect::<Vec<_>>()
                };
                let expected = (0..count).map(|group| {
                    oracle::reduce(reduction, Float64, oracle::result_type(reduction, Float64), None, &lane(group))
                });
                assert_cells(
                    &gpu,
                    reduction::reduce(&gpu, &twin.device, reduction, &options),
                    expected,
                    &format!("{reduction:?} of {count} groups"),
                );
            }
        }
    }
}

#[test]
fn chunks_keep_a_short_tail() {
    for gpu in devices() {
        let twin = Twin::random(&gpu, Float32, &[4, 10], Kind::Ordinary);
        for len in [1, 3, 10, 11] {
            let rows = twin.lanes(&[1]);
            let expected = rows
                .iter()
                .flat_map(|row| row.chunks(len))
                .map(|chunk| oracle::reduce(Mean, Float32, Float32, None, chunk));
            assert_cells(
                &gpu,
                reduction::reduce(&gpu, &twin.device, Mean, &along(&[1]).chunks(len)),
                expected,
                "chunks",
            );
        }
    }
}
