//! Upload and download.

use super::array::Array;
use super::context::Gpu;
use super::copy::copy_range;
use super::element::Element;
use super::job::Job;
use super::reader::Origin;
use super::resident::Resident;
use crate::error::{Error, Result};
use crate::host::{Scalar, Source, Values};
use crate::kernels::memory::Piece;
use crate::plan::Reach;
use crate::shape::{DType, Layout, element_count};
use ndarray::{ArrayD, ArrayView, CowArray, Dimension};
use std::ops::Range;

/// An `ndarray` in row-major order, of elements or of optional ones.
struct Packed<'a, T, D>(CowArray<'a, T, D>);

impl<T, D: Dimension> Packed<'_, T, D> {
    fn cells(&self) -> &[T] {
        self.0.as_slice().expect("the layout is standard")
    }
}

impl<T: Element, D: Dimension> Source for Packed<'_, T, D> {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        (bytemuck::cast_slice::<T, u8>(self.cells()), 0).read(start, into)
    }
}

impl<T: Element, D: Dimension> Source for Packed<'_, Option<T>, D> {
    fn read(&self, start: usize, into: &mut [u8]) -> Result<()> {
        for (cell, bytes) in self.cells()[start / size_of::<T>()..].iter().zip(into.chunks_exact_mut(size_of::<T>())) {
            match cell {
                Some(element) => bytes.copy_from_slice(bytemuck::bytes_of(element)),
                None => bytes.fill(0),
            }
        }
        Ok(())
    }

    fn mark_missing(&self, start: usize, count: usize, bits: &mut [u8]) {
        for (index, cell) in self.cells()[start..][..count].iter().enumerate() {
            bits[index / 8] |= u8::from(cell.is_none()) << (index % 8);
        }
    }
}

/// Copies an `ndarray` view, with any strides, to a device.
pub fn upload_view<T: Element, D: Dimension>(gpu: &Gpu, view: ArrayView<'_, T, D>) -> Result<Array> {
    let len = element_count(view.shape())?;
    let resident = Resident::upload(gpu, T::DTYPE, len, false, || Packed(view.as_standard_layout()))?;
    Ok(Array::resident(gpu, T::DTYPE, view.shape(), resident).declared())
}

/// Copies a view in which `None` is a missing cell. Reductions skip those, and element-wise operations keep them.
///
/// ```
/// use nu_plugin_gpu::{gpu, reduction};
///
/// let gpu = gpu::open_named(None)?;
/// let readings = gpu::upload_nullable(&gpu, ndarray::array![Some(1.0), None, Some(4.0)].view())?;
/// let mean = reduction::mean(&gpu, &readings)?;
/// assert_eq!(gpu::download_array::<f64>(&gpu, &mean)?.first(), Some(&2.5));
/// # Ok::<(), nu_plugin_gpu::Error>(())
/// ```
pub fn upload_nullable<T: Element, D: Dimension>(gpu: &Gpu, view: ArrayView<'_, Option<T>, D>) -> Result<Array> {
    let len = element_count(view.shape())?;
    let resident = Resident::upload(gpu, T::DTYPE, len, true, || Packed(view.as_standard_layout()))?;
    Ok(Array::resident(gpu, T::DTYPE, view.shape(), resident).declared())
}

/// Moves an `ndarray` array to a device.
pub fn upload_array<T: Element, D: Dimension>(gpu: &Gpu, array: ndarray::Array<T, D>) -> Result<Array> {
    upload_view(gpu, array.view())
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

fn reserved<T>(len: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(len).map_err(|_| Error::TooLarge(format!("{len} values do not fit the host's memory")))?;
    Ok(vector)
}

fn download_elements<T: Element>(gpu: &Gpu, array: &Array) -> Result<(ArrayD<T>, Vec<bool>)> {
    if array.dtype() != T::DTYPE {
        return Err(Error::Type(format!("the array holds {}, not {}; cast it first", array.dtype(), T::DTYPE)));
    }
    let (mut elements, mut missing) = (reserved(array.len())?, Vec::new());
    download_portions(gpu, array, |portion| {
        elements.extend(portion.bytes.chunks_exact(size_of::<T>()).map(bytemuck::checked::pod_read_unaligned::<T>));
        missing.extend(portion.missing);
        Ok(())
    })?;
    Ok((ArrayD::from_shape_vec(array.shape(), elements).expect("there is a value for each index"), missing))
}

pub fn download_values(gpu: &Gpu, array: &Array) -> Result<Values> {
    let mut values =
        Values { dtype: array.dtype(), bytes: reserved(array.len() * array.dtype().bytes())?, missing: Vec::new() };
    download_portions(gpu, array, |portion| {
        values.bytes.extend(portion.bytes);
        values.missing.extend(portion.missing);
        Ok(())
    })?;
    Ok(values)
}

/// The element at a row-major index.
pub fn value_at(gpu: &Gpu, array: &Array, index: usize) -> Result<Scalar> {
    let layout = Layout { offset: array.layout.locate(index) as i64, ..Layout::packed(&[]) };
    Ok(download_values(gpu, &array.viewed(layout))?.get(0))
}

/// Gives the elements to `sink` in row-major order, a bounded number at a time.
pub fn download_portions(gpu: &Gpu, array: &Array, mut sink: impl FnMut(Values) -> Result<()>) -> Result<()> {
    array.check_device(gpu)?;
    let (dtype, len, packed) = (array.dtype(), array.len(), array.layout.is_packed());
    // Elements that are on the host, and in order, have no reason to visit the device.
    let reader = if packed { array.reader_as_is(gpu) } else { array.reader(gpu)? };
    let mut job = Job::new(gpu, len)?;
    let mut done = 0;
    while done < len {
        let (at, mut count) = (array.layout.offset as usize + done, gpu.portion_len(dtype).min(len - done));
        if let (true, Reach::Piece(piece_len)) = (packed, reader.reach) {
            count = count.min(piece_len - at % piece_len);
        }
        let mut portion = match &reader.origin {
            _ if !packed => {
                let (copy, _) = copy_range(gpu, array, &reader, done..done + count, dtype)?;
                read_piece(&mut job, &copy.into_piece(0), dtype, 0..count)?
            }
            Origin::Source(source) => read_source(source, array, at..at + count)?,
            Origin::Resident(_) | Origin::Computed(_) => {
                read_piece(&mut job, &reader.piece(gpu, at..at + count)?, dtype, at..at + count)?
            }
        };
        if dtype == DType::Bool {
            portion.bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        sink(portion)?;
        done += count;
        job.advance(count)?;
    }
    Ok(())
}

fn flags(bits: &[u8], range: Range<usize>) -> Vec<bool> {
    range.map(|bit| bits[bit / 8] >> (bit % 8) & 1 == 1).collect()
}

fn read_source(source: &dyn Source, array: &Array, range: Range<usize>) -> Result<Values> {
    let dtype = array.dtype();
    let mut values = Values { dtype, bytes: vec![0; range.len() * dtype.bytes()], missing: Vec::new() };
    source.read(range.start * dtype.bytes(), &mut values.bytes)?;
    if array.is_masked() {
        let mut bits = vec![0; range.len().div_ceil(8)];
        source.mark_missing(range.start, range.len(), &mut bits);
        values.missing = flags(&bits, 0..range.len());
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
    let mut contents = job.read(&wanted.iter().collect::<Vec<_>>())?.into_iter();
    let mut bytes = contents.next().expect("the elements were read");
    bytes.drain(..first_byte % 4);
    bytes.truncate(end_byte - first_byte);
    let missing = contents.next().map_or_else(Vec::new, |bits| flags(&bits, first % 32..first % 32 + range.len()));
    Ok(Values { dtype, bytes, missing })
}
