//! The kernel of a comparison. Each thread compares a segment, and each workgroup merges what its threads have found.

use super::partial::{self, PartialComparison, Verdict};
use super::sides::Sides;
use super::{gap, ulps};
use crate::error::Result;
use crate::kernels::launch::{Buffer, Launch, bind, workgroup};
use crate::kernels::number::element;
use crate::kernels::number::real::{FINITE, NAN};
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::sheet::{self, Loading, Sheet, Walk};
use crate::kernels::status::{self, Status};
use crate::plan::THREADS;
use crate::shape::DType;
use cubecl::prelude::*;

/// How far apart two finite numbers may be. The floats are finite, and not negative.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    pub atol: f64,
    pub rtol: f64,
    pub ulps: Option<u64>,
}

impl Limits {
    /// Returns whether a driver's own floats may be used with these limits.
    pub fn are_trusted(self) -> bool {
        gap::is_trusted_tolerance(self.atol) && gap::is_trusted_tolerance(self.rtol)
    }

    fn words(self) -> Vec<u32> {
        // Numbers agree if they are fewer ulps apart than this limit, so a limit of 0 lets none agree.
        let too_many_ulps = self.ulps.map_or(0, |ulps| ulps.saturating_add(1));
        // A tolerance of -0.0 does not count as negative, so its sign bit must be cleared here.
        bytemuck::cast_slice(&[self.atol.abs().to_bits(), self.rtol.abs().to_bits(), too_many_ulps]).into()
    }
}

#[cube]
fn kind_of(x: &Wide, #[comptime] dtype: DType) -> u32 {
    if comptime!(dtype.is_integer()) { FINITE.runtime() } else { element::classify(x, dtype) }
}

/// Returns whether two floats of one type are equal, part for part.
#[cube]
fn are_equal(a: &Wide, b: &Wide, #[comptime] dtype: DType) -> bool {
    let len = comptime!(dtype.part_words());
    let mut differing = 0u32;
    #[unroll]
    for part in 0..comptime!(dtype.parts()) {
        let x = wide::slice(a, comptime!(part * len), len);
        let y = wide::slice(b, comptime!(part * len), len);
        let are_zeros = element::is_zero(&wide::joined(&x, &y), dtype);
        differing |= wide::bit(!select(are_zeros, true, wide::equal(&x, &y)));
    }
    differing == 0
}

/// Compares two cells. `present` is the number of them that are not missing, and `limits` has the words of [`Limits`].
#[cube]
fn judge(actual: &Wide, expected: &Wide, present: u32, limits: &Wide, #[comptime] sides: Sides) -> Verdict {
    let actual_type = comptime!(sides.dtypes[0]);
    let expected_type = comptime!(sides.dtypes[1]);
    let actual_kind = kind_of(actual, actual_type);
    let expected_kind = kind_of(expected, expected_type);
    let gap = gap::between(
        actual,
        expected,
        &wide::slice(limits, 0usize, 2usize),
        &wide::slice(limits, 2usize, 2usize),
        sides,
    );

    let mut ulps = wide::zero(comptime!(actual_type.part_words()));
    let mut is_close = gap.is_within;
    if comptime!(!sides.are_ints()) {
        let counted = ulps::between(actual, expected, comptime!(sides.narrower.expect("one side has floats")), sides);
        wide::assign(&mut ulps, &counted);
        if comptime!(sides.has_int) {
            // Ints are compared exactly, so an int that only rounds to the float is not equal to it.
            ulps[0usize] |= wide::bit(select(wide::is_zero(&counted), !wide::is_zero(&gap.distance), false));
        }
        let are_few_enough = wide::less(&wide::slice(&ulps, 0usize, 2usize), &wide::slice(limits, 4usize, 2usize));
        is_close = select(are_few_enough, true, is_close);
    }

    let are_finite = select(present == 2, (actual_kind | expected_kind) == FINITE, false);
    let are_alike = select(actual_kind == NAN, true, are_equal(actual, expected, actual_type));
    let special_ones_agree = select(present == 2, select(actual_kind == expected_kind, are_alike, false), present == 0);
    Verdict {
        disagree: !select(are_finite, is_close, special_ones_agree),
        are_finite,
        expects_zero: element::is_zero(expected, expected_type),
        gap,
        ulps,
    }
}

/// Merges the partial results of a workgroup's threads into its first thread. At each turn, half of the remaining
/// threads hand their partial results over.
#[cube]
fn merge_workgroup(found: &mut Wide, #[comptime] sides: Sides) {
    let words = comptime!(found.len());
    let mut handed = Shared::<[u32]>::new_slice(comptime!(THREADS / 2 * words));
    let mut half = comptime!(THREADS as u32 / 2).runtime();
    while half > 0 {
        if UNIT_POS - half < half {
            #[unroll]
            for word in 0..words {
                handed[(UNIT_POS - half) as usize * words + word] = found[word];
            }
        }
        sync_cube();
        if UNIT_POS < half {
            let merged = partial::merge(&*found, &wide::load(&handed, UNIT_POS as usize * words, words), sides);
            wide::assign(found, &merged);
        }
        sync_cube();
        half /= 2;
    }
}

#[cube(launch_unchecked)]
fn compare_cells(
    walk: &Walk,
    table: &[u32],
    partials: &mut [u32],
    status: &mut [Atomic<u32>],
    #[comptime] loading: Loading,
    #[comptime] sides: Sides,
) {
    let words = comptime!(partial::words(sides));
    let limits = wide::load(table, 0usize, 6usize);
    let segment = sheet::own_segment(walk);
    let mut found = wide::zero(words);
    let mut refused = 0u32;
    for number in 0..sheet::batches(segment.len, loading) {
        // The two types are of one size, so they are loaded alike.
        let actual = sheet::load(walk, &segment, number, 0usize, loading);
        let expected = sheet::load(walk, &segment, number, 1usize, loading);
        #[unroll]
        for index in 0..loading.vector {
            // Past the end of the segment both cells count as missing, and so agree.
            let present =
                wide::bit(sheet::has_bit(actual.present, index)) + wide::bit(sheet::has_bit(expected.present, index));
            let left = sheet::element(&actual, index, loading);
            let verdict = judge(&left, &sheet::element(&expected, index, loading), present, &limits, sides);
            refused |= wide::bit(select(verdict.are_finite, verdict.gap.refused, false));
            let own = partial::of_pair(&verdict, actual.position + comptime!(index as u32));
            let merged = partial::merge(&found, &own, sides);
            wide::assign(&mut found, &merged);
        }
    }
    if refused != 0 {
        status[comptime!(Status::REFUSED)].store(1u32);
    }
    merge_workgroup(&mut found, sides);
    if UNIT_POS == 0 {
        #[unroll]
        for word in 0..words {
            partials[CUBE_POS_X as usize * words + word] = found[word];
        }
    }
    status::report_end(&*status);
}

/// Returns the number of bytes that [`Launch::compare`] writes.
pub fn partial_bytes(sheet: &Sheet, sides: Sides) -> usize {
    4 * partial::words(sides) * sheet.segments().div_ceil(THREADS)
}

impl PartialComparison {
    /// Merges all the partial results that [`Launch::compare`] has written, for a sheet whose positions count from
    /// `first`.
    pub fn of_sheet(words: &[u32], sides: Sides, first: usize) -> Self {
        let mut all = Self::default();
        words.chunks_exact(partial::words(sides)).for_each(|one| all.merge(Self::read(one, sides, first)));
        all
    }
}

impl Launch<'_> {
    /// Compares the two inputs of a sheet of one lane. It refuses what the driver's floats cannot be trusted with.
    pub fn compare(&self, sheet: &Sheet, sides: Sides, limits: Limits, partials: &Buffer) -> Result<()> {
        let table = self.table(limits.words())?;
        // SAFETY: each workgroup has the words of a partial result.
        unsafe {
            compare_cells::launch_unchecked(
                self.client,
                sheet.workgroups(),
                workgroup(),
                self.walk_of(sheet),
                table,
                bind(partials),
                bind(self.status),
                sheet.loading(),
                sides,
            );
        }
        Ok(())
    }
}
