//! Finds which bits a lane's values use, so that they can be added as ints that are no longer than they need to be.

use super::launch::{Buffer, Launch, bind, workgroup};
use super::number::element;
use super::number::real::{FINITE, INFINITE, NAN};
use super::number::wide;
use super::sheet::{self, Loading, Sheet, Walk};
use super::status;
use cubecl::prelude::*;

const HAS_MISSING: u32 = 1;
const HAS_INFINITY: u32 = 1 << INFINITE;
const HAS_NAN: u32 = 1 << NAN;

/// The range of bits that some finite magnitudes use, and whether any of the elements is missing or not finite. Bit 0
/// is worth the type's least positive value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UsedBits {
    pub lowest: usize,
    pub len: usize,
    pub has_missing: bool,
    pub has_infinity: bool,
    pub has_nan: bool,
}

impl UsedBits {
    /// The number of words on the device. They hold the end of the range, the complement of its start, and the flags.
    /// Words of zeros stand for no elements.
    pub const WORDS: usize = 3;

    pub fn read([end, start, flags]: [u32; Self::WORDS]) -> Self {
        let lowest = (!start).min(end) as usize;
        let [has_missing, has_infinity, has_nan] = [HAS_MISSING, HAS_INFINITY, HAS_NAN].map(|flag| flags & flag != 0);
        Self { lowest, len: end as usize - lowest, has_missing, has_infinity, has_nan }
    }

    pub fn is_finite(self) -> bool {
        !(self.has_infinity || self.has_nan)
    }
}

#[cube(launch_unchecked)]
fn find_bits(
    walk: &Walk,
    found: &mut [Atomic<u32>],
    status: &mut [Atomic<u32>],
    lane_step: u32,
    #[comptime] loading: Loading,
) {
    let dtype = comptime!(loading.dtype);
    let segment = sheet::own_segment(walk);
    let mut end = 0u32;
    let mut start = 0xffff_ffffu32;
    let mut flags = 0u32;
    for number in 0..sheet::batches(segment.len, loading) {
        let batch = sheet::load(walk, &segment, number, 0usize, loading);
        flags |= select(batch.present == batch.inside, 0u32, HAS_MISSING);
        #[unroll]
        for index in 0..loading.vector {
            let x = element::unpack(&sheet::element(&batch, index, loading), dtype);
            let is_present = sheet::has_bit(batch.present, index);
            let has_bits = select(select(is_present, x.kind == FINITE, false), !wide::is_zero(&x.magnitude), false);
            let len = if comptime!(dtype.is_integer()) {
                comptime!(32 * dtype.words() as u32) - wide::leading_zeros(&x.magnitude)
            } else {
                comptime!(dtype.precision()).runtime()
            };
            end = max(end, select(has_bits, x.exponent - 1 + len, 0u32));
            start = min(start, select(has_bits, x.exponent - 1 + wide::trailing_zeros(&x.magnitude), start));
            flags |= select(is_present, x.kind << 1, 0u32);
        }
    }
    if segment.len != 0 {
        let at = (segment.lane * lane_step) as usize;
        found[at].fetch_max(end);
        found[at + 1].fetch_max(start ^ 0xffff_ffffu32);
        found[at + 2].fetch_or(flags);
    }
    status::report_end(&*status);
}

impl Launch<'_> {
    /// Merges the bits that a sheet uses into `found`, which has a [`UsedBits`] for each lane if `is_by_lane`, and
    /// otherwise one for all lanes.
    pub fn find_bits(&self, sheet: &Sheet, found: &Buffer, is_by_lane: bool) {
        // SAFETY: `found` has words for each lane of the sheet, unless all lanes share the first words.
        unsafe {
            find_bits::launch_unchecked(
                self.client,
                sheet.workgroups(),
                workgroup(),
                self.walk_of(sheet),
                bind(found),
                bind(self.status),
                if is_by_lane { UsedBits::WORDS as u32 } else { 0 },
                sheet.loading(),
            )
        }
    }
}
