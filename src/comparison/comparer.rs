//! Compares two sides a part at a time.
//!
//! Each portion of the two sides is read once, into one of a few pairs of types, and two kernels take it. One judges
//! each pair of cells (`kernels/comparison`). The other is a reduction whose state has `Σab`, `Σa²` and `Σb²`, for the
//! cosine.

use super::report::Comparison;
use super::tolerance::Tolerance;
use crate::error::Result;
use crate::gpu::{self, Array, Gpu, Job, Timing};
use crate::kernels::comparison::{Limits, PartialComparison, Sides, partial_bytes};
use crate::kernels::sheet::{Cut, Sheet};
use crate::plan::tuning::FORMULA_TURNS;
use crate::plan::{Cutting, runs_of};
use crate::reduction::Cosine;
use crate::shape::{Rectangle, unravel};

/// A comparison under way, with what it has found so far.
pub struct Comparer {
    limits: Limits,
    /// The types of the two sides, which are known once numbers have been pushed. `is_native` is cleared for good when
    /// the driver's own floats first refuse a portion.
    sides: Option<Sides>,
    found: PartialComparison,
    cosine: Cosine,
}

impl Comparer {
    /// The tolerance must have been checked.
    pub fn new(Tolerance(limits): Tolerance) -> Self {
        Self { limits, sides: None, found: PartialComparison::default(), cosine: Cosine::default() }
    }

    /// Compares actual and expected values of one shape, whose cells are numbered from `first`. Every part must have
    /// the same two types.
    pub fn push(&mut self, gpu: &Gpu, arrays: [&Array; 2], first: usize) -> Result<()> {
        // An input that is read only once is not worth caching.
        let steps = gpu.for_steps().timed(Timing::InPassing);
        arrays.iter().try_for_each(|array| array.cache(&steps))?;
        let is_native = gpu.tuning().has_64_bits && self.limits.are_trusted();
        let mut sides = self.sides.unwrap_or(Sides::new(arrays[0].dtype(), arrays[1].dtype(), is_native));
        let mut job = Job::new(gpu, arrays[0].len())?;
        for positions in runs_of(0..arrays[0].len(), gpu.portion_len(sides.dtypes[0])) {
            let (start, len) = (first + positions.start, positions.len());
            let rectangle = Rectangle { lanes: 0..1, positions };
            let read = |side: usize| gpu::read_rectangle(&mut job, arrays[side], 0, &rectangle, sides.dtypes[side]);
            let inputs = (0..2).map(read).collect::<Result<_>>()?;
            let (dtype, cut) = (sides.dtypes[0], cut(gpu, sides));
            let mut sheet = Sheet { dtype, inputs, rectangle, cut, first_lane: 0, first_position: 0 };

            let mut words = self.partials(&mut job, &sheet, sides)?;
            if job.take_refusal()? {
                sides.is_native = false;
                sheet.cut = self::cut(gpu, sides);
                words = self.partials(&mut job, &sheet, sides)?;
            }
            self.found.merge(PartialComparison::of_sheet(&words, sides, start));
            if !dtype.is_complex() {
                let portions = [0, 1].map(|side| gpu::packed_lane(gpu, &sheet.inputs[side], sides.dtypes[side], len));
                self.cosine.push(&steps, portions.each_ref())?;
            }
            job.advance(len)?;
        }
        self.sides = Some(sides);
        job.finish().map(drop)
    }

    fn partials(&self, job: &mut Job, sheet: &Sheet, sides: Sides) -> Result<Vec<u32>> {
        let partials = job.gpu.scratch(partial_bytes(sheet, sides))?;
        job.dispatch(|launch| launch.compare(sheet, sides, self.limits, &partials))?;
        job.read_words(partials)
    }

    /// Records a pair that disagrees though no number shows it, such as two texts.
    #[cfg(feature = "files")]
    pub fn push_mismatch(&mut self, position: usize) {
        self.found.merge(PartialComparison::of_mismatch(position));
    }

    /// Returns the position of the pair that is furthest off so far.
    pub fn worst(&self) -> Option<usize> {
        self.found.worst()
    }

    /// Returns the report. `shape` is the shape of all the parts together.
    pub fn finish(&self, shape: &[usize]) -> Comparison {
        let PartialComparison { mismatches, distance, ratio, ulps, .. } = self.found;
        let are_ints = self.sides.is_some_and(Sides::are_ints);
        Comparison {
            count: shape.iter().product(),
            mismatches,
            max_abs: distance.map(|distance| if are_ints { distance as f64 } else { f64::from_bits(distance as u64) }),
            max_abs_of_ints: distance.filter(|_| are_ints),
            max_rel: ratio.map(f64::from_bits),
            max_ulps: (distance.is_some() && !are_ints).then_some(ulps),
            cosine: self.cosine.value(),
            worst: self.worst().map(|position| unravel(position, shape)),
            problem: None,
            message: None,
        }
    }
}

/// Returns how a sheet is cut into segments. Without the driver's floats each pair takes a long division, so a segment
/// holds fewer pairs.
fn cut(gpu: &Gpu, sides: Sides) -> Cut {
    let turns = if sides.is_native { 1 } else { FORMULA_TURNS };
    Cut::Evenly(Cutting::new(gpu.tuning(), gpu.portion_len(sides.dtypes[0]), turns, 0).segment_len)
}
