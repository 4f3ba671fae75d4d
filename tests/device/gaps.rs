//! The operations that make, fill or look past missing cells, and copies of chosen rows.

use crate::arrays::{Twin, assert_cells, cramped, devices};
use crate::data::{Cell, Kind, Random, is_finite};
use crate::exact::{Exact, Format};
use ndarray::Axis;
use nu_plugin_gpu::DType::*;
use nu_plugin_gpu::elementwise::{self, Operator};
use nu_plugin_gpu::layout;

const TRUE: Cell = Some([1, 0]);
const FALSE: Cell = Some([0, 0]);

#[test]
fn quick_a_value_that_decides_outweighs_a_missing_cell() {
    for gpu in devices() {
        let a = Twin::new(&gpu, Bool, &[3, 1], vec![FALSE, TRUE, None]);
        let b = Twin::new(&gpu, Bool, &[3], vec![FALSE, TRUE, None]);
        for (operator, expected) in [
            (Operator::And, [FALSE, FALSE, FALSE, FALSE, TRUE, None, FALSE, None, None]),
            (Operator::Or, [FALSE, TRUE, None, TRUE, TRUE, TRUE, None, TRUE, None]),
            (Operator::Xor, [FALSE, TRUE, None, TRUE, FALSE, None, None, None, None]),
        ] {
            let found = elementwise::apply(&gpu, &a.device, operator, &b.device);
            assert_cells(&gpu, found, &[3, 3], expected.map(Ok), &format!("{operator:?}"));
        }
        assert_cells(&gpu, elementwise::not(&gpu, &b.device), &[3], [TRUE, FALSE, None].map(Ok), "not");
    }
}

#[test]
fn masks_and_fills_across_pieces() {
    for gpu in devices().into_iter().chain(cramped()) {
        for dtype in [Float32, Complex128, Int8] {
            let (shape, format) = ([37, 52], Format::of(dtype));
            let [gappy, full] = [Twin::gappy, Twin::random].map(|make| make(&gpu, dtype, &shape, Kind::Special));
            let keeps = Twin::gappy(&gpu, Bool, &[52, 37], Kind::WholeRange).permuted(&[1, 0]);
            for array in [&gappy, &full] {
                let expected =
                    array.host.iter().zip(&keeps.host).map(|(cell, keeps)| Ok(cell.filter(|_| *keeps == TRUE)));
                assert_cells(&gpu, elementwise::mask(&gpu, &array.device, &keeps.device), &shape, expected, "a mask");
            }
            let filler = Twin::gappy(&gpu, dtype, &[52], Kind::Ordinary).broadcast(&shape);
            let pairs = || gappy.host.iter().copied().zip(filler.host.iter().copied());
            let filled = pairs().map(|(cell, filler)| Ok(cell.or(filler)));
            assert_cells(&gpu, elementwise::fill(&gpu, &gappy.device, &filler.device), &shape, filled, "a fill");
            let is_nan = |cell: Cell| {
                !is_finite(dtype, cell) && cell.into_iter().flatten().any(|part| format.decode(part) == Exact::Nan)
            };
            let filled = pairs().map(|(cell, filler)| Ok(if is_nan(cell) { filler } else { cell.or(filler) }));
            assert_cells(
                &gpu,
                elementwise::fill_nan(&gpu, &gappy.device, &filler.device),
                &shape,
                filled,
                "a fill of NaN",
            );
        }
    }
}

#[test]
fn complex_numbers_have_parts() {
    for gpu in devices() {
        for dtype in [Complex64, Complex128, Int16] {
            let z = Twin::gappy(&gpu, dtype, &[301], Kind::Special);
            for (part, found) in
                [elementwise::real(&gpu, &z.device), elementwise::imag(&gpu, &z.device)].into_iter().enumerate()
            {
                let expected = z.host.iter().map(|cell| Ok(cell.map(|parts| [parts[part], 0])));
                assert_cells(&gpu, found, &[301], expected, &format!("part {part} of {dtype}"));
            }
        }
    }
}

#[test]
fn quick_places_are_taken_along_any_axis_in_any_order() {
    let mut random = Random(3);
    for gpu in devices().into_iter().chain(cramped()) {
        for (dtype, shape) in [(Uint8, &[3000][..]), (Float64, &[900]), (Float16, &[7, 90, 3]), (Complex128, &[5, 400])]
        {
            let whole = Twin::gappy(&gpu, dtype, shape, Kind::WholeRange);
            for array in [whole.sliced(0, 1, -2), whole] {
                for (axis, &len) in array.host.shape().iter().enumerate() {
                    for count in [0, 3, 2 * len] {
                        let places: Vec<usize> = (0..count).map(|_| random.below(len as u64) as usize).collect();
                        let indices: Vec<i64> =
                            places.iter().map(|&place| place as i64 - (len * (place % 2)) as i64).collect();
                        let expected = array.host.select(Axis(axis), &places);
                        let found = layout::take(&gpu, &array.device, axis as i64, &indices);
                        assert_cells(
                            &gpu,
                            found,
                            expected.shape(),
                            expected.iter().copied().map(Ok),
                            &format!("axis {axis} of {:?}", array.device),
                        );
                    }
                    assert!(layout::take(&gpu, &array.device, axis as i64, &[len as i64]).is_err());
                }
            }
        }
    }
}
