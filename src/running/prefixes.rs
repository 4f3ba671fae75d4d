//! The prefix scan: it runs a state along lanes, a sheet at a time, and writes a result at each position. Each thread
//! totals its segment, and the doubling steps of Hillis and Steele turn those totals into prefixes. The kernels are in
//! `kernels/running`.
//!
//! A sum is kept in fixed point, with as many words as the input's exponents need, which a first pass finds. A window
//! also subtracts the element that leaves it, which loses nothing. Results come from the reduction's own formula. A
//! cumulative minimum or maximum and a forward fill are the same scan, with the key of one element as its state.

use crate::error::{Error, Result};
use crate::exact::End;
use crate::gpu::{self, Array, Gpu, Job, OutputBuffer, Target};
use crate::kernels::launch::{Buffer, Launch};
use crate::kernels::running::{Contents, Differences, Running, RunningLayout};
use crate::kernels::sheet::{Packed, Sheet};
use crate::kernels::state::ResultSpec;
use crate::layout::with_axis_last;
use crate::plan::tuning::SUM_WORDS;
use crate::plan::{Cutting, runs_of};
use crate::reduction::{Groups, Options, Reduction, Request, Sheets, Task, sheet_type};
use crate::shape::{DType, Layout, Rectangle, Span, unravel};
use std::ops::Range;

/// A state counts its elements in one word.
const MOST_ELEMENTS: usize = u32::MAX as usize;

/// A reduction that is to run along an axis.
pub struct Prefixes {
    reduction: Reduction,
    running: Running,
}

/// Returns the one axis that the options name, by default the first. Fails if they ask for chunks or to keep axes.
pub fn axis_of(shape: &[usize], options: &Options) -> Result<usize> {
    if options.chunks.is_some() || options.keep_dims {
        return Err(Error::Options("a running statistic takes no chunks, and keeps its axis anyway".into()));
    }
    options.one_axis(0, shape, "running statistic")
}

/// Returns the spec of a running reduction whose states hold at most `elements` elements.
pub fn spec_of(array: &Array, reduction: Reduction, elements: usize, options: &Options) -> Result<ResultSpec> {
    let dtype = array.dtype();
    dtype.check_real(&format!("running {}", reduction.name()))?;
    if elements > MOST_ELEMENTS {
        return Err(Error::TooLarge(message!("a run of {elements} elements, and the limit is 2^32 - 1")));
    }
    let request = Request { types: dtype.into(), masked: array.is_masked(), empty: false, uneven: true, options };
    let (_, mut spec) = Task::single(reduction.descriptor(), &request)?.results.remove(0);
    spec.state_layout.elements.stored = sheet_type(dtype);
    Ok(spec)
}

pub fn end_of(reduction: Reduction) -> End {
    if reduction == Reduction::Min { End::Lowest } else { End::Highest }
}

impl Prefixes {
    /// Prepares running sums or a running count along an array's last axis, over a `window` or else from the start.
    /// This reads the array, to find how many words a sum needs.
    pub fn of_totals(
        gpu: &Gpu,
        array: &Array,
        reduction: Reduction,
        spec: ResultSpec,
        window: Option<usize>,
        options: &Options,
    ) -> Result<Self> {
        let sheets = Sheets::of_rows(&[array]);
        sheets.cache(gpu)?;
        let bits = sheets.used_bits(gpu, false)?.pop().unwrap_or_default();
        let sign_bits = 1;
        let needed = bits.len + window.unwrap_or(sheets.length()).next_power_of_two().ilog2() as usize + sign_bits;
        let sum_words = SUM_WORDS.into_iter().find(|words| 32 * words >= needed).expect("the last holds any sum");
        let contents = Contents::Totals {
            sum_words: if spec.digits > 0 { sum_words } else { 0 },
            has_squares: spec.spread,
            has_counts: !bits.is_finite() || bits.has_missing && window.is_some() || spec.digits == 0,
        };
        let running = Running {
            layout: RunningLayout { elements: spec.state_layout.elements, contents },
            spec,
            lowest_bit: bits.lowest,
            window,
            keeps_gaps: window.is_none(),
            scale: options.decimals,
        };
        Ok(Self { reduction, running })
    }

    /// Prepares a running extreme. Its result is missing until the first element that is not missing. With
    /// `keeps_gaps`, it is also missing wherever the element is.
    pub fn of_extreme(reduction: Reduction, spec: ResultSpec, keeps_gaps: bool) -> Self {
        Self::of_one_element(reduction, Contents::Extreme(end_of(reduction)), spec, keeps_gaps)
    }

    /// Prepares a scan that gives the last element that has taken part. The spec must be that of a maximum, whose
    /// formula turns a key back into its element.
    pub fn of_latest(spec: ResultSpec) -> Self {
        Self::of_one_element(Reduction::Max, Contents::Latest, spec, false)
    }

    fn of_one_element(reduction: Reduction, contents: Contents, spec: ResultSpec, keeps_gaps: bool) -> Self {
        let layout = RunningLayout { elements: spec.state_layout.elements, contents };
        Self { reduction, running: Running { layout, spec, lowest_bit: 0, window: None, keeps_gaps, scale: None } }
    }

    /// Returns the result at each element along an array's last axis, or within the groups of that axis. `of` prepares
    /// the scan for the lanes that it is given.
    pub fn along(
        gpu: &Gpu,
        lanes: &Array,
        groups: Option<&Groups>,
        spec: ResultSpec,
        may_be_missing: bool,
        of: &dyn Fn(&Array) -> Result<Self>,
    ) -> Result<Array> {
        let of_lanes = |lanes: &Array| {
            let mut job = Job::new(gpu, lanes.len())?;
            let output = OutputBuffer::new(gpu, spec.out, lanes.len(), may_be_missing)?;
            if lanes.len() > 0 {
                lanes.cache(gpu)?;
                of(lanes)?.write(&mut job, lanes, groups, &Target::new(&output, Layout::packed(lanes.shape())))?;
            }
            let report = job.finish()?.unless_overflow("cumulative sum", spec.out)?;
            Ok(Array::written(gpu, output, lanes.shape(), report))
        };
        if groups.is_none() || lanes.len() == 0 {
            return of_lanes(lanes);
        }
        // Slabs of groups take turns to write a sheet's results, which must therefore lie in one piece, as those of one
        // column do.
        let kept = &lanes.shape()[..lanes.shape().len() - 1];
        let of_column = |column: usize| of_lanes(&lanes.viewed(lanes.layout.at(&unravel(column, kept))));
        let joined = gpu::joined(gpu, (0..kept.iter().product()).map(of_column).collect::<Result<_>>()?)?;
        Ok(joined.viewed(Layout::packed(lanes.shape())))
    }

    pub fn state_bytes(&self) -> usize {
        4 * self.running.layout.words()
    }

    /// Returns the most elements whose prefixes are stored at a time, which is a power of two.
    pub fn most_stored(&self, gpu: &Gpu) -> usize {
        let fitting = (gpu.tuning().scratch_bytes / self.state_bytes()).saturating_sub(1).max(Rectangle::ALIGNMENT);
        self.cutting(gpu).most_elements.min(1 << fitting.ilog2())
    }

    /// Stores in `prefixes` the state before each element and the state after the last. The scan starts from the state
    /// in `carried`, and leaves its last state there.
    pub fn store(&self, job: &mut Job, elements: &Array, carried: &Buffer, prefixes: &Buffer) -> Result<()> {
        let cutting = Cutting::new(
            job.gpu.tuning(),
            self.most_stored(job.gpu),
            1 + self.running.layout.turns(),
            self.state_bytes(),
        );
        Sheets::of_rows(&[elements]).for_each(job, 0..1, cutting, |job, sheet| {
            let slots = self.starting_states(job, sheet, carried, false)?;
            job.run(|launch| launch.store_prefixes(sheet, &self.running, &slots, carried, prefixes))
        })
    }

    /// Writes the results of some windows, as differences of the prefixes that [`Self::store`] has stored.
    pub fn finish_differences(&self, launch: &Launch, differences: &Differences, output: &Packed) -> Result<()> {
        self.reduction.descriptor().on_device().finish_differences(launch, &self.running, differences, output)
    }

    fn cutting(&self, gpu: &Gpu) -> Cutting {
        let types: [DType; 2] = [self.running.layout.elements.stored, self.running.spec.out];
        let most_elements = gpu.portion_len(types[0]).min(gpu.portion_len(types[1]));
        Cutting::new(gpu.tuning(), most_elements, self.running.turns(), self.state_bytes())
    }

    /// Writes the results along an array's last axis. With groups the array has one axis, and each group has its own
    /// scan.
    pub fn write(&self, job: &mut Job, array: &Array, groups: Option<&Groups>, target: &Target) -> Result<()> {
        let (last, cutting) = (array.shape().len() - 1, self.cutting(job.gpu));
        let part = |start: usize, len: usize| array.viewed(array.layout.sliced(last, Span::run(start, len)));
        let (filling, sheets) = match (self.running.window, groups) {
            (Some(len), _) => {
                let (head, results) = (part(0, len - 1), array.shape()[last] + 1 - len);
                (Some(Sheets::of_rows(&[&head, &head])), Sheets::of_rows(&[&part(len - 1, results), &part(0, results)]))
            }
            (None, Some(_)) => (None, Sheets::of_columns(array, groups, 0)),
            (None, None) => (None, Sheets::of_rows(&[array])),
        };
        for lanes in runs_of(0..sheets.lanes(), cutting.most_segments) {
            let carried = job.gpu.scratch_zeroed(lanes.len() * self.state_bytes())?;
            if let Some(filling) = &filling {
                self.run(job, filling, lanes.clone(), &carried, None)?;
            }
            self.run(job, &sheets, lanes, &carried, Some(target))?;
        }
        Ok(())
    }

    /// Runs the scan through some lanes of the sheets. Without a target it writes nothing, and only fills the first
    /// window of each lane.
    fn run(
        &self,
        job: &mut Job,
        sheets: &Sheets,
        lanes: Range<usize>,
        carried: &Buffer,
        target: Option<&Target>,
    ) -> Result<()> {
        let (running, formula) = (&self.running, self.reduction.descriptor());
        sheets.for_each(job, lanes, self.cutting(job.gpu), |job, sheet| {
            let slots = self.starting_states(job, sheet, carried, target.is_none())?;
            let run = |job: &mut Job, output: Option<&_>| {
                job.run(|launch| formula.on_device().run_segments(launch, sheet, running, &slots, carried, output))
            };
            let Some(target) = target else { return run(job, None) };
            target.write(job, &sheet.rectangle, running.loading(sheet).vector, |job, output| run(job, Some(output)))
        })
    }

    /// Returns a buffer with the state that each segment of a sheet starts from.
    fn starting_states(&self, job: &mut Job, sheet: &Sheet, carried: &Buffer, is_filling: bool) -> Result<Buffer> {
        let bytes = sheet.segments() * self.state_bytes();
        let mut slots = job.gpu.scratch(bytes)?;
        job.run(|launch| launch.total_segments(sheet, &self.running, carried, &slots, is_filling))?;
        for step in 0..sheet.longest().next_power_of_two().ilog2() {
            let doubled = job.gpu.scratch(bytes)?;
            job.run(|launch| launch.double_prefixes(sheet, self.running.layout, &slots, &doubled, 1 << step))?;
            slots = doubled;
        }
        Ok(slots)
    }
}

/// Returns a view with `axis` moved to the end, and the layout of a packed result that has `places` along that axis.
pub fn lanes_of(array: &Array, axis: usize, places: usize) -> (Array, Layout) {
    let lanes = with_axis_last(array, axis);
    let layout = Layout::packed(&[&lanes.shape()[..lanes.shape().len() - 1], &[places]].concat());
    (lanes, layout)
}
