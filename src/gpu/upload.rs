//! Uploads `ndarray` arrays to a device.

use super::array::Array;
use super::context::Gpu;
use super::element::Element;
use super::resident::Resident;
use crate::error::Result;
use crate::host::Source;
use crate::shape::element_count;
use ndarray::{ArrayView, CowArray, Dimension};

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
    let resident = Resident::upload(gpu, T::DTYPE, len, false, || Box::new(Packed(view.as_standard_layout())))?;
    Ok(Array::resident(gpu, T::DTYPE, view.shape(), resident).declared())
}

/// Copies to a device a view in which `None` is a missing cell. Reductions skip missing cells, and element-wise
/// operations keep them.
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
    let resident = Resident::upload(gpu, T::DTYPE, len, true, || Box::new(Packed(view.as_standard_layout())))?;
    Ok(Array::resident(gpu, T::DTYPE, view.shape(), resident).declared())
}

/// Moves an `ndarray` array to a device.
pub fn upload_array<T: Element, D: Dimension>(gpu: &Gpu, array: ndarray::Array<T, D>) -> Result<Array> {
    upload_view(gpu, array.view())
}
