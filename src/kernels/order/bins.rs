//! Counts the elements in the bins of a histogram.
//!
//! The device's floats only guess at a bin. Keys decide whether the guess is right, and a binary search finds the bin
//! if it is not.

use super::counters::{self, Counters, Counts};
use super::keys::{self, Keys};
use crate::kernels::launch::{Buffer, Launch, bind, workgroup};
use crate::kernels::number::element;
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::sheet::{self, Loading, Sheet, Walk};
use crate::kernels::status;
use crate::plan::tuning::REGISTER_BINS;
use crate::shape::DType;
use cubecl::prelude::*;

/// The float 2^23. From there up to its double, the last bit of a `float32` is worth 1.
const WHOLE_FLOATS: f32 = 8_388_608.0;

/// The edges of a histogram's bins, as keys.
pub struct Thresholds {
    /// The highest key that is in any bin, and then the lowest key of each bin.
    pub keys: Buffer,
    /// The number of bins that have a lowest key. Any other bins lie beyond the type's range.
    pub count: usize,
    /// The number of bins, which is the number of counters for each lane.
    pub bins: usize,
    /// The origin of the guess. The bin of `x` is likely to be `(x - origin) × density`, where an int counts from the
    /// lowest int in any bin.
    pub origin: f32,
    pub density: f32,
}

#[derive(CubeLaunch, CubeType)]
struct Bins {
    keys: Box<[u32]>,
    count: u32,
    bins: u32,
    origin: f32,
    density: f32,
}

#[cube]
fn lowest_of(bins: &Bins, bin: u32, #[comptime] words: usize) -> Wide {
    wide::load(&bins.keys, (bin as usize + 1) * words, words)
}

#[cube]
fn guess(bins: &Bins, value: &Wide, offset: &Wide, #[comptime] dtype: DType) -> u32 {
    let roughly = if comptime!(dtype.is_integer()) {
        let padded = wide::slice(offset, 0usize, 2usize);
        f32::cast_from(padded[0]) + f32::cast_from(padded[1]) * 4_294_967_296.0f32
    } else {
        let single = element::convert(value, dtype, comptime!(DType::Float32));
        f32::reinterpret(single.words[0])
    };
    // Mesa 26's lavapipe converts floats to ints one at a time, so an addition does the rounding.
    let place = max((roughly - bins.origin) * bins.density - 0.5f32, 0.0f32) + WHOLE_FLOATS;
    min(u32::reinterpret(place) & 0x7f_ffff, bins.count - 1)
}

#[cube(launch_unchecked)]
fn count_bins(
    walk: &Walk,
    bins: &Bins,
    counts: &mut Counts,
    status: &mut [Atomic<u32>],
    #[comptime] loading: Loading,
    #[comptime] keys: Keys,
) {
    let words = comptime!(keys.words());
    let segment = sheet::own_segment(walk);
    let lowest = lowest_of(bins, 0u32, words);
    let span = wide::subtract(&wide::load(&bins.keys, 0usize, words), &lowest);
    let mut streak = counters::start(&*counts);
    for number in 0..sheet::batches(segment.len, loading) {
        let batch = sheet::load(walk, &segment, number, 0usize, loading);
        #[unroll]
        for index in 0..loading.vector {
            let keyed = keys::keyed(walk, &batch, index, loading, keys);
            let offset = wide::subtract(&keyed.key, &lowest);
            let is_inside = select(keyed.has_rank, !wide::less(&span, &offset), false);
            let likely = guess(bins, &sheet::element(&batch, index, loading), &offset, keys.dtype);
            let next = min(likely + 1, bins.count - 1);
            let is_earlier = wide::less(&keyed.key, &lowest_of(bins, likely, words));
            let is_later = !wide::less(&keyed.key, &lowest_of(bins, next, words));
            let mut low = select(is_earlier, 0u32, select(is_later, next, likely));
            let mut high = select(is_earlier, likely, select(is_later, bins.count, next));
            // A software driver takes a loop's first turn even if no thread needs it.
            if select(is_inside, high - low > 1, false) {
                while high - low > 1 {
                    let middle = (low + high) / 2;
                    let is_below = wide::less(&keyed.key, &lowest_of(bins, middle, words));
                    low = select(is_below, low, middle);
                    high = select(is_below, middle, high);
                }
            }
            if is_inside {
                counters::add(&*counts, &mut streak, segment.lane * bins.bins + low);
            }
        }
    }
    counters::end(&*counts, &streak);
    status::report_end(&*status);
}

/// Counts in registers how many elements reach each bin, and takes the differences at the end. That spares each element its
/// search and its atomic addition, but compares it with the start of `registers` bins.
#[cube(launch_unchecked)]
fn count_few_bins(
    walk: &Walk,
    bins: &Bins,
    counts: &mut Counts,
    status: &mut [Atomic<u32>],
    #[comptime] loading: Loading,
    #[comptime] keys: Keys,
    #[comptime] registers: usize,
) {
    let words = comptime!(keys.words());
    let segment = sheet::own_segment(walk);
    let highest = wide::load(&bins.keys, 0usize, words);
    let mut starts = Sequence::<Wide>::new();
    let mut reaching = Array::<u32>::new(registers + 1);
    #[unroll]
    for bin in 0..registers {
        starts.push(lowest_of(bins, min(comptime!(bin as u32).runtime(), bins.count - 1), words));
        reaching[bin] = 0u32;
    }
    reaching[registers] = 0u32;
    for number in 0..sheet::batches(segment.len, loading) {
        let batch = sheet::load(walk, &segment, number, 0usize, loading);
        #[unroll]
        for index in 0..loading.vector {
            let keyed = keys::keyed(walk, &batch, index, loading, keys);
            let weight = u32::cast_from(select(keyed.has_rank, !wide::less(&highest, &keyed.key), false));
            #[unroll]
            for bin in 0..registers {
                reaching[bin] += select(wide::less(&keyed.key, &starts[bin]), 0u32, weight);
            }
        }
    }
    #[unroll]
    for bin in 0..registers {
        let own = comptime!(bin as u32).runtime();
        let beyond = select(own + 1 < bins.count, reaching[bin + 1], 0u32);
        counters::add_many(
            &*counts,
            segment.lane * bins.bins + own,
            select(own < bins.count, reaching[bin] - beyond, 0u32),
        );
    }
    status::report_end(&*status);
}

impl Launch<'_> {
    pub fn count_bins(&self, sheet: &Sheet, keys: Keys, thresholds: &Thresholds, counters: &Counters) {
        let Thresholds { count, bins, origin, density, .. } = *thresholds;
        let bins = BinsLaunch::new(bind(&thresholds.keys), count as u32, bins as u32, origin, density);
        let (workgroups, walk, status) = (sheet.workgroups(), self.walk_of(sheet), bind(self.status));
        let (counts, loading) = (counters.argument(), sheet.loading());
        // Registers pay only if a thread has more elements than it has counts to load and to store.
        let pays =
            |&registers: &usize| count <= registers && sheet.rectangle.elements() >= 2 * registers * sheet.segments();
        // SAFETY: each lane of the sheet has a counter for each bin, and the number of a bin is clamped to the thresholds.
        unsafe {
            match REGISTER_BINS.into_iter().find(pays) {
                Some(registers) => count_few_bins::launch_unchecked(
                    self.client,
                    workgroups,
                    workgroup(),
                    walk,
                    bins,
                    counts,
                    status,
                    loading,
                    keys,
                    registers,
                ),
                None => count_bins::launch_unchecked(
                    self.client,
                    workgroups,
                    workgroup(),
                    walk,
                    bins,
                    counts,
                    status,
                    loading,
                    keys,
                ),
            }
        }
    }
}
