//! Cuts matrices into strips, and folds those with the best vector instructions that the processor has.

use super::partial::{FoldSpec, Partials};
use super::powers::SPARE_STRIPS;
use super::strip::{ElementSlice, Lanes, Strip, TALL_ROWS, WIDTH, Words};
use super::{as_read, floats, ints};
use fearless_simd::{Level, dispatch};

/// A row of fewer cells than this spends more time on the partial results of its strip than on its cells.
pub const SHORT_ROW: usize = 512;

/// A rectangle of the cells that were read. The cells of each row are contiguous.
#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    /// The index of the matrix's first cell.
    pub first: usize,
    /// The distance from each row to the next, in cells.
    pub step: usize,
    pub rows: usize,
    pub columns: usize,
    /// Whether each column belongs to a lane, rather than each row.
    pub down_columns: bool,
    /// The lane of the first column or row.
    pub first_lane: usize,
    /// The distance from the lane of each column or row to the lane of the next.
    pub lane_step: usize,
}

/// Folds matrices on one thread, and owns the scratch memory for that.
pub struct MatrixFold {
    spec: FoldSpec,
    level: Level,
    scratch: Box<[Words; 1 + SPARE_STRIPS]>,
    /// The bytes of the short rows of one lane, end to end.
    joined: Vec<u8>,
}

impl MatrixFold {
    pub fn new(spec: FoldSpec, level: Level) -> Self {
        Self { spec, level, scratch: Box::default(), joined: Vec::new() }
    }

    pub fn add(&mut self, slice: ElementSlice, matrix: Matrix, partials: &mut Partials) {
        let lane = |index: usize| matrix.first_lane + index * matrix.lane_step;
        let Matrix { first, step, rows, columns, .. } = matrix;
        let is_one_lane = !matrix.down_columns && matrix.lane_step == 0;
        if is_one_lane && rows > 1 && columns < SHORT_ROW && slice.missing.is_empty() {
            let (size, mut joined) = (self.spec.dtype.bytes(), std::mem::take(&mut self.joined));
            joined.clear();
            (0..rows).for_each(|row| {
                joined.extend_from_slice(&slice.bytes[(first + row * step) * size..][..columns * size])
            });
            self.add_run(
                ElementSlice { bytes: &joined, missing: &[] },
                0,
                rows * columns,
                WIDTH,
                Lanes::One(lane(0)),
                partials,
            );
            self.joined = joined;
        } else if !matrix.down_columns {
            for row in 0..rows {
                self.add_run(slice, first + row * step, columns, WIDTH, Lanes::One(lane(row)), partials);
            }
        } else if step == columns && columns < WIDTH {
            // As many short rows as fit lie side by side in a vector.
            let lanes = Lanes::Each(std::array::from_fn(|column| lane(column % columns)));
            self.add_run(slice, first, rows * columns, WIDTH - WIDTH % columns, lanes, partials);
        } else {
            for top in (0..rows).step_by(TALL_ROWS) {
                for left in (0..columns).step_by(WIDTH) {
                    let (first, rows, width) =
                        (first + top * step + left, TALL_ROWS.min(rows - top), WIDTH.min(columns - left));
                    let lanes = Lanes::Each(std::array::from_fn(|column| lane(left + column)));
                    self.add_strip(slice, &Strip { first, step, rows, width, last_width: width, lanes }, partials);
                }
            }
        }
    }

    /// Adds `len` neighbouring cells as rows of `width`.
    fn add_run(
        &mut self,
        slice: ElementSlice,
        first: usize,
        len: usize,
        width: usize,
        lanes: Lanes,
        partials: &mut Partials,
    ) {
        for done in (0..len).step_by(TALL_ROWS * width) {
            let len = (TALL_ROWS * width).min(len - done);
            let rows = len.div_ceil(width);
            let strip =
                Strip { first: first + done, step: width, rows, width, last_width: len - (rows - 1) * width, lanes };
            self.add_strip(slice, &strip, partials);
        }
    }

    fn add_strip(&mut self, slice: ElementSlice, strip: &Strip, partials: &mut Partials) {
        let (spec, scratch) = (self.spec, &mut *self.scratch);
        let Some(format) = spec.dtype.float_format() else {
            for part in strip.short_parts() {
                dispatch!(self.level, simd => ints::fold(simd, slice, &part, spec, &mut scratch[0], partials));
            }
            return;
        };
        if spec.is_plain_sum()
            && strip.short_parts().all(|part| part.missing(slice).is_none())
            && dispatch!(self.level, simd => as_read::add(simd, slice, strip, spec.dtype, format, partials))
        {
            return;
        }
        for part in strip.short_parts() {
            dispatch!(self.level, simd => floats::fold(simd, slice, &part, spec, format, scratch, partials));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exact::Monomial;
    use crate::shape::DType;
    use proptest::prelude::*;

    /// Returns the lesser instruction sets, since the other tests compare only the best one with the oracle.
    fn lesser_levels() -> Vec<Level> {
        let mut levels = vec![Level::baseline()];
        #[cfg(target_arch = "x86_64")]
        levels.extend(
            [Level::new().as_sse4_2().map(Level::Sse4_2), Level::new().as_avx2().map(Level::Avx2)].iter().flatten(),
        );
        levels
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_instruction_set_finds_the_same(
            dtype in prop::sample::select(DType::ALL).prop_filter("it must be real", |dtype| !dtype.is_complex()),
            words in prop::collection::vec(any::<u64>(), 200),
            // Without the upper bits of their exponents, floats lie close enough for the grids, or to be added as read.
            kept_bits in prop::sample::select(&[u64::MAX, 0x87ff_ffff_87ff_ffff, 0x80ff_ffff_80ff_ffff]),
            missing in prop_oneof![Just(Vec::new()), prop::collection::vec(any::<u8>(), 25)],
            columns in 1..20usize,
            (down_columns, extremes) in any::<(bool, bool)>(),
            sums in prop::sample::subsequence(
                &[Monomial::A, Monomial::ABS_A, Monomial::A2, Monomial::A3, Monomial::A4],
                1..4,
            ),
        ) {
            let words: Vec<u64> =
                words.iter().map(|word| word & kept_bits | !kept_bits & 0x4000_0000_4000_0000).collect();
            let slice = ElementSlice { bytes: bytemuck::cast_slice(&words), missing: &missing };
            let rows = 200 / columns;
            let matrix = Matrix { first: 0, step: columns, rows, columns, down_columns, first_lane: 0, lane_step: 1 };
            let find = |level: Level| {
                let spec = FoldSpec { dtype, second: None, sums: sums.iter().copied().collect(), extremes };
                let mut partials = Partials::default();
                MatrixFold::new(spec, level).add(slice, matrix, &mut partials);
                partials
            };
            for level in lesser_levels() {
                prop_assert_eq!(find(level), find(Level::new()));
            }
        }
    }
}
