//! Downloads arrays from a device to the host.

use super::array::Array;
use super::context::Gpu;
use super::element::Element;
use super::job::Job;
use super::output_buffer::OutputBuffer;
use super::reader::Origin;
use crate::error::{Error, Result};
use crate::host::{Scalar, Source, Values};
use crate::kernels::map::{Convert, Mapping};
use crate::kernels::memory::Piece;
use crate::plan::{Gather, Reach, Region, TARGET, crossed_cut, reach_cut};
use crate::shape::{DType, Layout, Runs};
use ndarray::ArrayD;
use std::ops::Range;

/// Downloaded elements that are consecutive in row-major order.
pub struct Run<'a> {
    /// The row-major index of the first element.
    pub start: usize,
    pub bytes: &'a [u8],
    /// Whether each element is missing. It is empty if none can be.
    pub missing: &'a [bool],
}

/// Copies an array from its device. `T` must be its element type, and no cell may be missing.
pub fn download_array<T: Element>(gpu: &Gpu, array: &Array) -> Result<ArrayD<T>> {
    let (elements, missing) = download_elements(gpu, array)?;
    if missing.contains(&true) {
        return Err(Error::Value("the array has missing cells; use `download_nullable`".into()));
    }
    Ok(elements)
}

/// Copies an array from its device, with `None` for a missing cell, such as the position of the maximum of only NaN.
pub fn download_nullable<T: Element>(gpu: &Gpu, array: &Array) -> Result<ArrayD<Option<T>>> {
    let (elements, missing) = download_elements(gpu, array)?;
    let mut cells = elements.mapv(Some);
    cells.iter_mut().zip(missing).filter(|(_, missing)| *missing).for_each(|(cell, _)| *cell = None);
    Ok(cells)
}

/// Returns `vec![value; len]`, or an error if the host cannot allocate that.
fn try_filled_vec<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    vector
        .try_reserve_exact(len)
        .map_err(|_| Error::TooLarge(message!("{len} values do not fit the host's memory")))?;
    vector.resize(len, value);
    Ok(vector)
}

/// Passes each run to `take`, and returns whether each cell is missing. The result is empty if none can be.
fn download_with_flags(gpu: &Gpu, array: &Array, mut take: impl FnMut(&Run)) -> Result<Vec<bool>> {
    let mut missing = try_filled_vec(if array.is_masked() { array.len() } else { 0 }, false)?;
    download_runs(gpu, array, |run| {
        take(&run);
        if !run.missing.is_empty() {
            missing[run.start..][..run.missing.len()].copy_from_slice(run.missing);
        }
        Ok(())
    })?;
    Ok(missing)
}

fn download_elements<T: Element>(gpu: &Gpu, array: &Array) -> Result<(ArrayD<T>, Vec<bool>)> {
    if array.dtype() != T::DTYPE {
        return Err(Error::Type(message!("the array holds {}, not {}; cast it first", array.dtype(), T::DTYPE)));
    }
    let element = bytemuck::checked::pod_read_unaligned::<T>;
    let mut elements = try_filled_vec(array.len(), element(&vec![0; size_of::<T>()]))?;
    let missing = download_with_flags(gpu, array, |run| {
        let places = elements[run.start..].iter_mut().zip(run.bytes.chunks_exact(size_of::<T>()));
        places.for_each(|(place, bytes)| *place = element(bytes));
    })?;
    Ok((ArrayD::from_shape_vec(array.shape(), elements).expect("there is a value for each index"), missing))
}

pub fn download_values(gpu: &Gpu, array: &Array) -> Result<Values> {
    let (dtype, mut bytes) = (array.dtype(), try_filled_vec(array.len() * array.dtype().bytes(), 0)?);
    let missing = download_with_flags(gpu, array, |run| {
        bytes[run.start * dtype.bytes()..][..run.bytes.len()].copy_from_slice(run.bytes);
    })?;
    Ok(Values { dtype, bytes, missing })
}

/// Returns the array on the device of `gpu`, where it arrives at its first use. A file is read anew, and anything else
/// passes through the host's memory.
#[cfg(feature = "plugin")]
pub fn moved(gpu: &Gpu, array: &Array) -> Result<Array> {
    let mut moved = match array.as_unread() {
        _ if array.gpu() == *gpu => return Ok(array.clone()),
        Some(unread) => Array::lazy(gpu, unread).viewed(array.layout.clone()),
        None => Array::lazy(gpu, download_values(&array.gpu().watched_like(gpu), array)?.into_unread(array.shape())),
    };
    moved.is_declared = array.is_declared;
    Ok(moved)
}

/// Downloads the element at a row-major index.
pub fn value_at(gpu: &Gpu, array: &Array, index: usize) -> Result<Scalar> {
    let layout = Layout { offset: array.layout.locate(index) as i64, ..Layout::packed(&[]) };
    Ok(download_values(gpu, &array.viewed(layout))?.get(0))
}

/// Gives the elements to `sink` a bounded run at a time. The runs are in order, unless that would mean reading a
/// streamed file across the order in which it is stored.
pub fn download_runs(gpu: &Gpu, array: &Array, mut sink: impl FnMut(Run) -> Result<()>) -> Result<()> {
    array.check_device(gpu)?;
    let size = array.dtype().bytes();
    let give = |mut portion: Values, runs: &Runs| {
        if portion.dtype == DType::Bool {
            portion.bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        runs.places().try_for_each(|(start, at)| {
            let missing = portion.missing.get(at..at + runs.len).unwrap_or_default();
            sink(Run { start, bytes: &portion.bytes[at * size..][..runs.len * size], missing })
        })
    };
    if array.layout.is_packed() || array.len() == 0 {
        download_packed(gpu, array, give)
    } else {
        download_boxes(gpu, array, give)
    }
}

fn download_packed(gpu: &Gpu, array: &Array, mut give: impl FnMut(Values, &Runs) -> Result<()>) -> Result<()> {
    // Elements that are on the host, and in order, have no reason to visit the device.
    let (dtype, len, reader) = (array.dtype(), array.len(), array.reader_as_is(gpu));
    let mut job = Job::new(gpu, len)?;
    let mut done = 0;
    while done < len {
        let (at, mut count) = (array.layout.offset as usize + done, gpu.portion_len(dtype).min(len - done));
        if let Reach::Piece(piece_len) = reader.reach {
            count = count.min(piece_len - at % piece_len);
        }
        let portion = match &reader.origin {
            Origin::Source(source) => read_source(&**source, array, at..at + count)?,
            Origin::Resident(_) | Origin::Computed(_) | Origin::Widened(_) => {
                let piece = reader.piece(&mut job, at..at + count)?;
                read_piece(&mut job, &piece, dtype, at..at + count)?
            }
        };
        give(portion, &Runs::one(done..done + count))?;
        done += count;
        job.advance_on_host(count)?;
    }
    Ok(())
}

/// Downloads a view that is not packed, a box at a time. The device puts each box into row-major order.
fn download_boxes(gpu: &Gpu, array: &Array, mut give: impl FnMut(Values, &Runs) -> Result<()>) -> Result<()> {
    let (dtype, reader) = (array.dtype(), array.reader(gpu)?);
    // What lies between two runs of the output belongs to other boxes.
    let output = Gather { len: gpu.portion_len(dtype), gap: 0 };
    let rule = |part: &Region| {
        let Reach::Gathered(input) = reader.reach else { return None };
        crossed_cut(part, [(0, input), (TARGET, output)])
    };
    let whole = Region::new(&[&array.layout], &Layout::packed(array.shape()), &[], false).simplified(TARGET);
    let mut job = Job::new(gpu, array.len())?;
    for part in whole.split(|part| rule(part).or_else(|| reach_cut(part, TARGET, Reach::Gathered(output)))) {
        let (runs, part) = part.gathered(TARGET, output.gap);
        let portion = OutputBuffer::portion(gpu, dtype, runs.packed_len(), array.is_masked())?;
        portion.fill::<Convert>(&mut job, std::slice::from_ref(&reader), part, &Mapping::copy(dtype))?;
        give(read_piece(&mut job, &portion.into_piece(0), dtype, 0..runs.packed_len())?, &runs)?;
    }
    Ok(())
}

fn unpack_bits(bits: &[u8], range: Range<usize>) -> Vec<bool> {
    range.map(|bit| bits[bit / 8] >> (bit % 8) & 1 == 1).collect()
}

fn read_source(source: &dyn Source, array: &Array, range: Range<usize>) -> Result<Values> {
    let dtype = array.dtype();
    let mut values = Values::whole(dtype, vec![0; range.len() * dtype.bytes()]);
    source.read(range.start * dtype.bytes(), &mut values.bytes)?;
    if array.is_masked() {
        values.missing = unpack_bits(&source.missing_in(&Runs::one(range.clone())), 0..range.len());
    }
    Ok(values)
}

fn read_piece(job: &mut Job, piece: &Piece, dtype: DType, range: Range<usize>) -> Result<Values> {
    let (first, end) = (range.start - piece.start, range.end - piece.start);
    let (first_byte, end_byte) = (first * dtype.bytes(), end * dtype.bytes());
    // Copies between buffers must start and end on a word.
    let mut wanted = vec![piece.buffer.slice(first_byte & !3..end_byte.next_multiple_of(4))];
    if piece.mask != 0 {
        wanted.push(piece.buffer.slice(4 * (piece.mask + first / 32)..4 * (piece.mask + end.div_ceil(32))));
    }
    let mut contents = job.read(wanted)?.into_iter();
    let mut bytes = contents.next().expect("the elements were read");
    bytes.drain(..first_byte % 4);
    bytes.truncate(end_byte - first_byte);
    let missing =
        contents.next().map_or_else(Vec::new, |bits| unpack_bits(&bits, first % 32..first % 32 + range.len()));
    Ok(Values { dtype, bytes, missing })
}
