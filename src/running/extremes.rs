//! Computes the minima and maxima of windows. Short windows have a kernel of their own, and the others take the method
//! of van Herk, Gil and Werman.
//!
//! An element cannot be subtracted from an extreme. But if a lane is cut into chunks as long as a window, each window
//! is the end of one chunk and the start of the next. So extremes run forward and backward through each chunk, and a
//! result is the better of two. Windows of different lengths allow such a cutting too, as long as none starts before
//! the window before it.

use super::lengths::Lengths;
use super::prefixes::{Prefixes, end_of};
use crate::elementwise;
use crate::error::{Error, Result};
use crate::exact::End;
use crate::gpu::{self, Array, Gpu, Job, OutputBuffer, Reader, Target, read_rectangle};
use crate::host::{MemoryGuard, Values};
use crate::kernels::map::{Cell, MapCells, Mapped, Mapping, Types};
use crate::kernels::number::element;
use crate::kernels::number::real::NAN;
use crate::kernels::number::wide::{self, Wide};
use crate::kernels::running::ShortExtremes;
use crate::kernels::state::{Elements, NanPolicy, ResultSpec, extreme};
use crate::plan::tuning::SHORT_WINDOW;
use crate::plan::{Cutting, Region, runs_of};
use crate::reduction::{Groups, Reduction, Sheets};
use crate::shape::{DType, Layout, Rectangle, Span};
use cubecl::prelude::*;

/// The map that picks the better of two extremes. A NaN that has propagated wins. With `NAN_LOSES`, a NaN is the
/// extreme of a run of only NaN, and loses.
struct Better<const IS_LOWEST: bool, const NAN_LOSES: bool>;

fn propagating(stored: DType) -> Elements {
    Elements { stored, second: None, masked: false, nan: NanPolicy::Propagate }
}

#[cube]
fn key(value: &Wide, #[comptime] end: End, #[comptime] nan_loses: bool, #[comptime] dtype: DType) -> Wide {
    let key = extreme::key(value, end, comptime!(propagating(dtype)));
    if comptime!(nan_loses) {
        wide::choose(element::classify(value, dtype) == NAN, &wide::zero(comptime!(key.len())), &key)
    } else {
        key
    }
}

#[cube]
impl<const IS_LOWEST: bool, const NAN_LOSES: bool> MapCells for Better<IS_LOWEST, NAN_LOSES> {
    fn of_cells(a: &Cell, b: &Cell, _list: &[u32], #[comptime] types: Types) -> Mapped {
        let end = comptime!(if IS_LOWEST { End::Lowest } else { End::Highest });
        let is_beaten =
            wide::less(&key(&a.words, end, NAN_LOSES, types.common), &key(&b.words, end, NAN_LOSES, types.common));
        let better = wide::choose(select(a.missing, true, select(b.missing, false, is_beaten)), &b.words, &a.words);
        Mapped {
            value: element::convert(&better, types.common, types.out),
            missing: select(a.missing, b.missing, false),
        }
    }
}

/// Writes the extreme of each window of `len` elements along an array's last axis.
pub fn write_runs(
    job: &mut Job,
    array: &Array,
    reduction: Reduction,
    spec: ResultSpec,
    len: usize,
    target: &Target,
) -> Result<()> {
    array.cache(job.gpu)?;
    let most_elements = job.gpu.portion_len(spec.state_layout.elements.stored).min(job.gpu.portion_len(spec.out));
    if len <= SHORT_WINDOW.min(most_elements / 4) {
        write_short(job, array, end_of(reduction), spec, len, most_elements, target)
    } else {
        write_by_chunks(job.gpu, array, reduction, spec, len, target)
    }
}

/// Writes the extremes with the kernel for short windows, which reads at most `most_elements` at a time.
fn write_short(
    job: &mut Job,
    array: &Array,
    end: End,
    spec: ResultSpec,
    len: usize,
    most_elements: usize,
    target: &Target,
) -> Result<()> {
    let (kind, sheets) = (ShortExtremes::new(end, spec), Sheets::of_rows(&[array]));
    // Half of the room is left for the elements that the last window of a lane reaches on to.
    let cutting = Cutting::new(job.gpu.tuning(), most_elements / 2, 1, 0);
    for some in cutting.rectangles(0..sheets.lanes(), target.layout.shape[target.kept], sheets.lie_side_by_side()) {
        let covered = some.positions.start..some.positions.end + len - 1;
        for lanes in runs_of(some.lanes, most_elements / covered.len().next_multiple_of(Rectangle::ALIGNMENT)) {
            let elements = Rectangle { lanes: lanes.clone(), positions: covered.clone() };
            let windows = Rectangle { lanes, positions: some.positions.clone() };
            let input = read_rectangle(job, array, target.kept, &elements, spec.state_layout.elements.stored)?;
            target.write(job, &windows, kind.vector(), |job, output| {
                job.run(|launch| launch.short_extremes(kind, len, (&elements, &input), (&windows, output)))
            })?;
            job.advance(windows.elements())?;
        }
    }
    Ok(())
}

/// Writes the extremes by the method of van Herk, Gil and Werman.
fn write_by_chunks(
    gpu: &Gpu,
    array: &Array,
    reduction: Reduction,
    spec: ResultSpec,
    len: usize,
    target: &Target,
) -> Result<()> {
    let dtype = spec.state_layout.elements.stored;
    let prefixes = Prefixes::of_extreme(reduction, ResultSpec { out: dtype, ..spec }, false);
    let (last, results) = (target.kept, target.layout.shape[target.kept]);
    let (lanes, along) =
        (target.layout.len() / results, |layout: &Layout, start, len| layout.sliced(last, Span::run(start, len)));
    // Making a stretch of results at a time bounds the memory for the forward and backward extremes.
    for some in runs_of(0..results, (gpu.portion_len(dtype) / lanes).max(len)) {
        gpu.report_progress(some.start, results)?;
        let part = along(&array.layout, some.start, some.len() + len - 1);
        let (packed, chunks, tail) = (Layout::packed(&part.shape), part.shape[last] / len, part.shape[last] % len);
        let (mut job, output) = (Job::new(gpu, 0)?, || OutputBuffer::new(gpu, dtype, packed.len(), array.is_masked()));
        let (forward, backward) = (output()?, output()?);
        let mut run = |output: &OutputBuffer, view: &dyn Fn(&Layout) -> Layout| {
            prefixes.write(&mut job, &array.viewed(view(&part)), None, &Target::new(output, view(&packed)))
        };
        run(&forward, &|layout| layout.chunked(last, 0, chunks, len))?;
        run(&forward, &|layout| along(layout, chunks * len, tail))?;
        run(&backward, &|layout| layout.chunked(last, 0, chunks, len).sliced(last + 1, Span::reversed(len)))?;
        let (firsts, lasts) = (along(&packed, 0, some.len()), along(&packed, len - 1, some.len()));
        let region = Region::new(&[&firsts, &lasts], &along(&target.layout, some.start, some.len()), &[], false);
        write_better(&mut job, target.output, &[backward.reader(gpu), forward.reader(gpu)], region, reduction, spec)?;
        job.finish()?;
    }
    Ok(())
}

fn write_better(
    job: &mut Job,
    output: &OutputBuffer,
    both: &[Reader],
    region: Region,
    reduction: Reduction,
    spec: ResultSpec,
) -> Result<()> {
    let fill = match (end_of(reduction) == End::Lowest, spec.state_layout.elements.nan == NanPolicy::Lose) {
        (true, true) => OutputBuffer::fill::<Better<true, true>>,
        (true, false) => OutputBuffer::fill::<Better<true, false>>,
        (false, true) => OutputBuffer::fill::<Better<false, true>>,
        (false, false) => OutputBuffer::fill::<Better<false, false>>,
    };
    fill(output, job, both, region, &Mapping::new(spec.state_layout.elements.stored, spec.out))
}

/// Returns the extreme of the window that ends at each element. The array must have one axis.
pub fn of_windows(
    gpu: &Gpu,
    elements: &Array,
    reduction: Reduction,
    spec: ResultSpec,
    lengths: &Lengths,
) -> Result<Array> {
    let len = elements.len();
    if len > u32::MAX as usize {
        return Err(Error::TooLarge(message!("{len} windows of time, and the limit for extremes is 2^32 - 1")));
    }
    // The host must hold the chunks, the starts of the windows, and the tables that treat the chunks as groups.
    if !MemoryGuard::default().fits(len * 6 * size_of::<usize>(), 0) {
        return Err(Error::TooLarge(message!("the extremes of {len} windows of time do not fit the host's memory")));
    }
    // A chunk ends just before the first window that would not reach back to the chunk's start.
    let (mut chunk_of, mut starts, mut reaches_back) = (Vec::new(), Vec::new(), Vec::new());
    let (mut chunk, mut chunk_start) = (0, 0);
    for index in 0..len {
        let start = lengths.start(index);
        if start > chunk_start {
            (chunk, chunk_start) = (chunk + 1, index);
        }
        chunk_of.push(chunk);
        starts.push(start);
        reaches_back.push(u8::from(start < chunk_start));
    }
    let reversed = |array: &Array| array.viewed(array.layout.sliced(0, Span::reversed(len)));
    let through_chunks = |elements: &Array, chunk_of: Vec<u32>| {
        let (chunks, spec) =
            (Groups::new(chunk_of, chunk as usize + 1)?, ResultSpec { out: spec.state_layout.elements.stored, ..spec });
        let prefixes = |_: &Array| Ok(Prefixes::of_extreme(reduction, spec, false));
        Prefixes::along(gpu, elements, Some(&chunks), spec, elements.is_masked(), &prefixes)
    };
    let backward = through_chunks(&reversed(elements), chunk_of.iter().rev().map(|own| chunk - own).collect())?;
    let reaches_back = Array::lazy(gpu, Values::whole(DType::Bool, reaches_back).into_unread(&[len]));
    let earlier_parts = elementwise::mask(gpu, &gpu::take(gpu, &reversed(&backward), &starts)?, &reaches_back)?;
    let forward = through_chunks(elements, chunk_of)?;

    let (mut job, packed) = (Job::new(gpu, len)?, Layout::packed(&[len]));
    let output = OutputBuffer::new(gpu, spec.out, len, true)?;
    let region = Region::new(&[&earlier_parts.layout, &forward.layout], &packed, &[], false);
    write_better(&mut job, &output, &[earlier_parts.reader(gpu)?, forward.reader(gpu)?], region, reduction, spec)?;
    Ok(Array::written(gpu, output, &[len], job.finish()?))
}
