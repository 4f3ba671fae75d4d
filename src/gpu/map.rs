//! Runs element-wise operations over whole arrays: at once, at the result's first use, or a portion at a time at each
//! use.
//!
//! Where the call's timing allows it, a result of at least [`DEFERRED_ELEMENTS`] elements waits for its first use. A
//! smaller one is computed at once. So is one that would wait for more than [`DEFERRED_OPERATIONS`] operations, its own
//! included, so a long chain of operators is computed at every ninth and lets go of its inputs. A result that follows a
//! streamed file is streamed too, for up to [`STREAMED_OPERATIONS`] operations.

use super::array::Array;
use super::context::Gpu;
use super::deferred::{Deferred, Work};
use super::job::Job;
use super::memory::Reservation;
use super::output_buffer::OutputBuffer;
use super::reader::{Origin, Reader};
use super::resident::PieceBytes;
use super::settings::Timing;
use crate::error::{Error, Result};
use crate::kernels::map::{MapCells, Mapping};
use crate::plan::Region;
use crate::plan::tuning::{DEFERRED_ELEMENTS, DEFERRED_OPERATIONS, STREAMED_BYTES, STREAMED_OPERATIONS};
use crate::shape::Layout;
use std::cmp::Reverse;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

/// The deferred work of an element-wise operation on arrays of one shape.
struct MapWork<M> {
    inputs: Vec<Input>,
    mapping: Mapping,
    operation: PhantomData<M>,
}

struct Input {
    array: Array,
    /// A reader of the array's resident elements as they were when the operation was asked for, so that a later change
    /// to its file cannot affect the result.
    snapshot: Option<Reader>,
}

impl<M: MapCells> Work for MapWork<M> {
    fn prepare(&self, gpu: &Gpu) -> Result<()> {
        self.inputs.iter().filter(|input| input.snapshot.is_none()).try_for_each(|input| input.array.cache(gpu))
    }

    fn write(&self, job: &mut Job, output: &OutputBuffer, range: Range<usize>) -> Result<()> {
        let reader = |input: &Input| input.snapshot.clone().unwrap_or_else(|| input.array.reader_as_is(job.gpu));
        let readers: Vec<Reader> = self.inputs.iter().map(reader).collect();
        let parts: Vec<Vec<(Layout, Layout)>> =
            self.inputs.iter().map(|input| input.array.layout.packed_parts(&range).collect()).collect();
        for (index, (_, target)) in parts[0].iter().enumerate() {
            let views: Vec<&Layout> = parts.iter().map(|parts| &parts[index].0).collect();
            output.fill::<M>(job, &readers, Region::new(&views, target, &[], false), &self.mapping)?;
        }
        Ok(())
    }
}

fn is_masked(inputs: &[&Array], mapping: &Mapping) -> bool {
    mapping.masked.unwrap_or_else(|| inputs.iter().any(|input| input.is_masked()))
}

fn reserve_result(gpu: &Gpu, inputs: &[&Array], mapping: &Mapping) -> Result<Arc<Reservation>> {
    inputs.iter().try_for_each(|input| input.check_device(gpu))?;
    let bytes = PieceBytes::new(mapping.out, inputs[0].len(), is_masked(inputs, mapping)).total;
    if gpu.settings.timing == Timing::InPassing { gpu.reserve_cacheable(bytes) } else { gpu.reserve_held(bytes) }
}

/// Applies the operation `M` to each element of arrays of one shape. Returns the result, and the first index whose
/// value the result's type could not hold.
pub fn map<M: MapCells>(gpu: &Gpu, inputs: &[&Array], mapping: &Mapping) -> Result<(Array, Option<usize>)> {
    map_into::<M>(gpu, reserve_result(gpu, inputs, mapping)?, inputs, mapping)
}

fn map_into<M: MapCells>(
    gpu: &Gpu,
    reservation: Arc<Reservation>,
    inputs: &[&Array],
    mapping: &Mapping,
) -> Result<(Array, Option<usize>)> {
    let layouts: Vec<&Layout> = inputs.iter().map(|input| &input.layout).collect();
    let (shape, len) = (inputs[0].shape(), inputs[0].len());
    let mut job = Job::new(gpu, len)?;
    let (out, masked) = (mapping.out, is_masked(inputs, mapping));
    let output = match gpu.settings.timing == Timing::InPassing && len <= gpu.portion_len(out) {
        true => OutputBuffer::transient(reservation, out, len, masked)?,
        false => OutputBuffer::in_reservation(gpu, reservation, out, len, masked)?,
    };
    let readers = inputs.iter().map(|input| input.reader(gpu)).collect::<Result<Vec<_>>>()?;
    output.fill::<M>(&mut job, &readers, Region::new(&layouts, &Layout::packed(shape), &[], false), mapping)?;
    let report = job.finish()?;
    let mut result = Array::written(gpu, output, shape, report);
    result.is_declared = inputs.iter().all(|input| input.is_declared);
    Ok((result, report.refused))
}

/// Applies an operation that refuses no value, and whose work can therefore wait as the call's [`Timing`] says.
pub fn map_or_defer<M: MapCells>(gpu: &Gpu, inputs: &[&Array], mapping: &Mapping) -> Result<Array> {
    inputs.iter().try_for_each(|input| input.check_device(gpu))?;
    let (timing, operations) = (gpu.settings.timing, pending_operations(inputs));
    let may_stream = timing >= Timing::NowOrStreamed && operations <= STREAMED_OPERATIONS;
    let file = inputs.iter().find(|input| may_stream && is_read_in_portions(input));
    if let Some(file) = file.filter(|file| is_streamed(gpu, file)) {
        return Ok(streamed::<M>(gpu, inputs, mapping, file));
    }
    let reservation = match (reserve_result(gpu, inputs, mapping), file) {
        (Err(Error::OutOfMemory(_)), Some(file)) => return Ok(streamed::<M>(gpu, inputs, mapping, file)),
        (reservation, _) => reservation?,
    };
    if timing == Timing::AtFirstUse
        && operations <= DEFERRED_OPERATIONS
        && inputs[0].len() >= DEFERRED_ELEMENTS
        && let Some(frozen) = inputs.iter().map(|input| frozen_input(gpu, input)).collect::<Result<Option<_>>>()?
    {
        return Ok(deferring::<M>(gpu, frozen, mapping, Some(reservation)));
    }
    Ok(map_into::<M>(gpu, reservation, inputs, mapping)?.0)
}

/// Applies an operation that refuses no value, a portion at a time at each use. The result takes no memory, and lies in
/// the order of the first input.
pub fn map_on_demand<M: MapCells>(gpu: &Gpu, inputs: &[&Array], mapping: &Mapping) -> Result<Array> {
    inputs.iter().try_for_each(|input| input.check_device(gpu))?;
    Ok(streamed::<M>(gpu, inputs, mapping, inputs[0]))
}

/// Returns the number of operations that a result of these inputs would wait for, its own included.
fn pending_operations(inputs: &[&Array]) -> usize {
    1 + inputs.iter().filter_map(|input| input.deferred()).map(|deferred| deferred.operations).sum::<usize>()
}

/// Returns whether an input has no memory of its own on the device, and is as large as the result rather than broadcast
/// to it.
fn is_read_in_portions(input: &Array) -> bool {
    let Layout { shape, strides, .. } = &input.layout;
    let is_broadcast = shape.iter().zip(strides).any(|(&len, &stride)| len > 1 && stride == 0);
    !is_broadcast && (input.has_source() || input.resident_bytes() == 0 && input.is_computed())
}

fn is_streamed(gpu: &Gpu, file: &Array) -> bool {
    let follows_a_stream = file.deferred().is_some() && file.len() == file.whole_storage().len();
    follows_a_stream || file.len() * file.dtype().bytes() > gpu.tuning().resident_file_bytes.max(STREAMED_BYTES)
}

/// Returns the array as an input that nothing can change from here on. It returns `None` if the elements stay off the
/// device, as those of a file that does not fit it do.
fn frozen_input(gpu: &Gpu, array: &Array) -> Result<Option<Input>> {
    if array.deferred().is_some_and(|deferred| deferred.reservation.is_some()) {
        return Ok(Some(Input { array: array.clone(), snapshot: None }));
    }
    let reader = array.reader(gpu)?;
    Ok(matches!(reader.origin, Origin::Resident(_)).then(|| Input { array: array.clone(), snapshot: Some(reader) }))
}

/// Returns a streamed result. It lies in the order of `file`, so that each of its portions is one run of the file.
fn streamed<M: MapCells>(gpu: &Gpu, inputs: &[&Array], mapping: &Mapping, file: &Array) -> Array {
    let mut order: Vec<usize> = (0..file.shape().len()).collect();
    order.sort_by_key(|&axis| Reverse(file.layout.strides[axis].abs()));
    let mut back: Vec<usize> = (0..order.len()).collect();
    back.sort_by_key(|&place| order[place]);
    let in_order = |input: &&Array| Input { array: input.viewed(input.layout.permuted(&order)), snapshot: None };
    let result = deferring::<M>(gpu, inputs.iter().map(in_order).collect(), mapping, None);
    result.viewed(result.layout.permuted(&back))
}

fn deferring<M: MapCells>(
    gpu: &Gpu,
    inputs: Vec<Input>,
    mapping: &Mapping,
    reservation: Option<Arc<Reservation>>,
) -> Array {
    let arrays: Vec<&Array> = inputs.iter().map(|input| &input.array).collect();
    let (shape, len) = (arrays[0].shape().to_vec(), arrays[0].len());
    let (masked, operations) = (is_masked(&arrays, mapping), pending_operations(&arrays));
    let is_declared = arrays.iter().all(|array| array.is_declared);
    let work = Arc::new(MapWork::<M> { inputs, mapping: mapping.clone(), operation: PhantomData });
    let mut result =
        Array::deferring(gpu, &shape, Deferred { work, dtype: mapping.out, len, masked, reservation, operations });
    result.is_declared = is_declared;
    result
}
