//! Computes the sums and counts of windows of any lengths. Each is the difference of two exact prefix sums, which loses
//! nothing.
//!
//! The prefixes are kept for two stretches of elements at a time: the stretch that the windows end in, and the stretch
//! that they start in.

use super::lengths::Lengths;
use super::prefixes::Prefixes;
use crate::error::Result;
use crate::gpu::{Array, Gpu, Job, OutputBuffer, Target};
use crate::kernels::launch::Buffer;
use crate::kernels::running::Differences;
use crate::kernels::state::ResultSpec;
use crate::plan::runs_of;
use crate::reduction::{Options, Reduction};
use crate::shape::{Layout, Rectangle, Span};
use std::ops::Range;

/// The state before each element of a stretch, and after its last.
#[derive(Clone)]
struct Stretch {
    indices: Range<usize>,
    prefixes: Buffer,
    last_state: Buffer,
}

struct PrefixReader<'a> {
    elements: &'a Array,
    prefixes: &'a Prefixes,
    stretch_len: usize,
}

impl PrefixReader<'_> {
    /// Computes the prefixes of the stretch that follows `before`, or of the first stretch if `before` is `None`.
    fn next(&self, job: &mut Job, before: Option<&Stretch>) -> Result<Stretch> {
        let (first, state_bytes) = (before.map_or(0, |before| before.indices.end), self.prefixes.state_bytes());
        let indices = first..self.elements.len().min(first + self.stretch_len);
        let (prefixes, last_state) =
            (job.gpu.scratch((indices.len() + 1) * state_bytes)?, job.gpu.scratch_zeroed(state_bytes)?);
        before.map_or(Ok(()), |before| job.copy(&before.last_state, &last_state))?;
        let own = self.elements.viewed(self.elements.layout.sliced(0, Span::run(first, indices.len())));
        self.prefixes.store(job, &own, &last_state, &prefixes)?;
        Ok(Stretch { indices, prefixes, last_state })
    }
}

/// Returns the reduction of the window that ends at each element. The array must have one axis.
pub fn of_windows(
    gpu: &Gpu,
    elements: &Array,
    reduction: Reduction,
    spec: ResultSpec,
    lengths: &Lengths,
    options: &Options,
) -> Result<Array> {
    let mut job = Job::new(gpu, elements.len())?;
    let output = OutputBuffer::new(gpu, spec.out, elements.len(), spec.fewest > 0)?;
    let target = Target::new(&output, Layout::packed(&[elements.len()]));
    let prefixes = Prefixes::of_totals(gpu, elements, reduction, spec, Some(lengths.longest), options)?;
    let reader = PrefixReader { elements, prefixes: &prefixes, stretch_len: prefixes.most_stored(gpu) };
    let mut ends = reader.next(&mut job, None)?;
    let mut starts = ends.clone();
    for indices in runs_of(0..elements.len(), reader.stretch_len) {
        if ends.indices != indices {
            ends = reader.next(&mut job, Some(&ends))?;
        }
        let (table, mut done) = (lengths.table(indices.clone()), 0);
        while done < indices.len() {
            let starts_before = |place: usize| indices.start + place + 1 - (table[place] as usize) < starts.indices.end;
            let count = (done..indices.len()).take_while(|&place| starts_before(place)).count();
            if count == 0 {
                let is_next = starts.indices.end == ends.indices.start;
                starts = if is_next { ends.clone() } else { reader.next(&mut job, Some(&starts))? };
                continue;
            }
            let positions = indices.start + done..indices.start + done + count;
            let differences = Differences {
                ends: (&ends.prefixes, positions.start + 1 - ends.indices.start),
                starts: (&starts.prefixes, positions.start + 1 - starts.indices.start),
                lengths: &table[done..done + count],
            };
            target.write(&mut job, &Rectangle { lanes: 0..1, positions }, 1, |job, output| {
                job.dispatch(|launch| prefixes.finish_differences(launch, &differences, output))
            })?;
            done += count;
        }
    }
    let report = job.finish()?.unless_overflow(reduction.name(), spec.out)?;
    Ok(Array::written(gpu, output, elements.shape(), report))
}
