//! Upload and download.

use super::array::Array;
use super::blank::Blank;
use super::copy::copy_range;
use super::device::Gpu;
use super::element::Element;
use super::job::{Job, Report};
use crate::error::{Error, Result};
use crate::host::{Scalar, Values};
use crate::plan::Reach;
use crate::shape::{DType, Layout, element_count};
use ndarray::{ArrayD, ArrayView, Dimension};

/// Copies an `ndarray` view, with any strides, to a device.
pub fn upload_view<T: Element, D: Dimension>(gpu: &Gpu, view: ArrayView<'_, T, D>) -> Result<Array> {
    let blank = Blank::new(gpu, T::DTYPE, element_count(view.shape())?, false)?;
    let packed = view.as_standard_layout();
    let bytes: &[u8] = bytemuck::cast_slice(packed.as_slice().expect("the layout is standard"));
    Ok(Array::written(gpu, blank.filled_from(gpu, &(bytes, 0))?, view.shape(), Report::default()))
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
    download_windows(gpu, array, |window| {
        elements.extend(window.bytes.chunks_exact(size_of::<T>()).map(bytemuck::checked::pod_read_unaligned::<T>));
        missing.extend(window.missing);
        Ok(())
    })?;
    Ok((ArrayD::from_shape_vec(array.shape(), elements).expect("there is a value for each index"), missing))
}

pub fn download_values(gpu: &Gpu, array: &Array) -> Result<Values> {
    let mut values =
        Values { dtype: array.dtype(), bytes: reserved(array.len() * array.dtype().bytes())?, missing: Vec::new() };
    download_windows(gpu, array, |window| {
        values.bytes.extend(window.bytes);
        values.missing.extend(window.missing);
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
pub fn download_windows(gpu: &Gpu, array: &Array, mut sink: impl FnMut(Values) -> Result<()>) -> Result<()> {
    let (dtype, len, reader) = (array.dtype(), array.len(), array.reader(gpu)?);
    let mut job = Job::new(gpu, len)?;
    let mut done = 0;
    while done < len {
        let mut count = gpu.window_len(dtype).min(len - done);
        let (piece, first) = if array.layout.is_packed() {
            let at = array.layout.offset as usize + done;
            if let Reach::Piece(piece_len) = reader.reach {
                count = count.min(piece_len - at % piece_len);
            }
            let piece = reader.piece(gpu, at..at + count)?;
            (piece.clone(), at - piece.start)
        } else {
            (copy_range(gpu, array, &reader, done..done + count, dtype)?.0.into_piece(0), 0)
        };
        // Copies between buffers must start and end on a word.
        let read = |start: usize, end: usize| {
            let after = piece.handle.size_in_used() - end.next_multiple_of(4) as u64;
            let words = job.read(&piece.handle.clone().offset_start(start as u64 & !3).offset_end(after))?;
            Ok::<_, Error>(words[start % 4..][..end - start].to_vec())
        };
        let mut window =
            Values { dtype, bytes: read(first * dtype.bytes(), (first + count) * dtype.bytes())?, missing: Vec::new() };
        if dtype == DType::Bool {
            window.bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        if piece.mask != 0 {
            let bits = read(piece.mask * 4 + first / 8, piece.mask * 4 + (first + count).div_ceil(8))?;
            window.missing = (first % 8..first % 8 + count).map(|bit| bits[bit / 8] >> (bit % 8) & 1 == 1).collect();
        }
        sink(window)?;
        done += count;
        job.advance(count)?;
    }
    Ok(())
}
