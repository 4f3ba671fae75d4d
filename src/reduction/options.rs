//! The options of a reduction: its axes, chunks or groups, what it does with NaN, and what its elements stand for.

use super::groups::Groups;
use crate::error::{Error, Result};
use crate::gpu::Array;
use crate::kernels::state::Elements;
use crate::shape::{Axis, DType, resolve_axes};
use num_bigint::BigInt;
use std::marker::PhantomData;
use std::sync::Arc;

/// The digits of each distinct decimal of an array, in rising order. The array's elements are places among them.
pub type DecimalDictionary = Arc<[BigInt]>;

/// The type of the elements, and that of any input that is read beside them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputTypes {
    pub first: DType,
    pub second: Option<DType>,
}

impl InputTypes {
    pub fn of(elements: Elements) -> Self {
        Self { first: elements.stored, second: elements.second }
    }

    pub fn common(self) -> DType {
        self.second.map_or(self.first, |second| self.first.common(second))
    }
}

impl From<DType> for InputTypes {
    fn from(first: DType) -> Self {
        Self { first, second: None }
    }
}

/// What a reduction does with NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Nan {
    /// NaN is left out.
    Skip,
    /// NaN decides the result.
    Propagate,
}

/// The options that say how to reduce. By default every axis is reduced, unless a function names another default.
///
/// The parameter says how the elements form lanes: [`AlongAxes`], [`InChunks`] or [`ByGroups`]. So options cannot have
/// both chunks and groups, and a function that takes no chunks cannot be given any.
///
/// ```compile_fail,E0599
/// use nu_plugin_gpu::reduction::{Groups, Options};
///
/// Options::new().chunks(4).groups(Groups::new(vec![0, 1], 2).unwrap());
/// ```
///
/// ```compile_fail,E0277
/// use nu_plugin_gpu::{gpu, order, reduction::Options};
///
/// fn medians(gpu: &gpu::Gpu, x: &gpu::Array) {
///     order::median(gpu, x, &Options::new().chunks(4));
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Options<Lanes = AlongAxes> {
    pub(crate) axes: Option<Vec<Axis>>,
    pub(crate) keep_dims: bool,
    pub(crate) nan: Option<Nan>,
    pub(crate) out_dtype: Option<DType>,
    pub(crate) chunks: Option<usize>,
    pub(crate) groups: Option<Groups>,
    /// Whether the input has a unit. A result that keeps it is cut to an `int64`.
    pub(crate) has_unit: bool,
    /// The scale, if the elements are the digits of decimals. The results are then typed as those of `float64`.
    pub(crate) decimals: Option<u32>,
    /// The scale of a second input. If it is not 0, the first input counts as decimals too.
    pub(crate) second_scale: u32,
    /// The distinct decimals of each input whose decimals are too long for a device.
    pub(crate) dictionaries: [Option<DecimalDictionary>; 2],
    /// Only the public functions heed the parameter. Within the crate it is always the default, whatever the fields say,
    /// because the flags of a command are known only at run time.
    pub(crate) lanes: PhantomData<Lanes>,
}

/// Marks [`Options`] whose lanes run along whole axes.
#[derive(Clone, Debug)]
pub enum AlongAxes {}

/// Marks [`Options`] that have [chunks](Options::chunks).
#[derive(Clone, Debug)]
pub enum InChunks {}

/// Marks [`Options`] that have [groups](Options::groups).
#[derive(Clone, Debug)]
pub enum ByGroups {}

/// The lanes that order, running and paired statistics take.
pub trait WithoutChunks {}

impl WithoutChunks for AlongAxes {}
impl WithoutChunks for ByGroups {}

/// The lanes that a table takes. It is grouped by its key columns instead.
pub trait WithoutGroups {}

impl WithoutGroups for AlongAxes {}
impl WithoutGroups for InChunks {}

impl Default for Options {
    fn default() -> Self {
        Self {
            axes: None,
            keep_dims: false,
            nan: None,
            out_dtype: None,
            chunks: None,
            groups: None,
            has_unit: false,
            decimals: None,
            second_scale: 0,
            dictionaries: [None, None],
            lanes: PhantomData,
        }
    }
}

impl<Lanes> Options<Lanes> {
    /// Reduces these axes. An empty list reduces nothing.
    pub fn axes(self, axes: impl IntoIterator<Item = Axis>) -> Self {
        Self { axes: Some(axes.into_iter().collect()), ..self }
    }

    /// Keeps the reduced axes, with length 1.
    pub fn keep_dims(self, keep_dims: bool) -> Self {
        Self { keep_dims, ..self }
    }

    /// Overrides the default, which is to skip NaN in extremes and their positions, and to propagate it otherwise.
    pub fn nan(self, nan: Nan) -> Self {
        Self { nan: Some(nan), ..self }
    }

    /// Rounds the exact result to this float or complex type.
    pub fn out_dtype(self, dtype: DType) -> Self {
        Self { out_dtype: Some(dtype), ..self }
    }

    fn marked<Other>(self) -> Options<Other> {
        let Self {
            axes,
            keep_dims,
            nan,
            out_dtype,
            chunks,
            groups,
            has_unit,
            decimals,
            second_scale,
            dictionaries,
            ..
        } = self;
        Options {
            axes,
            keep_dims,
            nan,
            out_dtype,
            chunks,
            groups,
            has_unit,
            decimals,
            second_scale,
            dictionaries,
            lanes: PhantomData,
        }
    }

    /// Returns the same options with the parameter that they have within the crate.
    pub(crate) fn unmarked(&self) -> Options {
        let (axes, groups, dictionaries) = (self.axes.clone(), self.groups.clone(), self.dictionaries.clone());
        Self { axes, groups, dictionaries, ..*self }.marked()
    }
}

impl Options {
    /// Returns the default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reduces each run of `len` elements along one axis, by default the first. The last run may be shorter.
    pub fn chunks(self, len: usize) -> Options<InChunks> {
        Self { chunks: Some(len), ..self }.marked()
    }

    /// Reduces each group of a one-dimensional array's elements. A position, as of the minimum, is an index into the
    /// whole array. Order, running and paired statistics also take groups of the places along axis 0 of any array.
    ///
    /// ```
    /// use nu_plugin_gpu::gpu;
    /// use nu_plugin_gpu::reduction::{self, Groups, Options, Reduction};
    ///
    /// let gpu = gpu::open_named(None)?;
    /// let delays = gpu::upload_array(&gpu, ndarray::array![1.0, 5.0, 2.0])?;
    /// let by_site = Options::new().groups(Groups::new(vec![0, 1, 0], 2)?);
    /// let means = reduction::reduce(&gpu, &delays, Reduction::Mean, &by_site)?;
    /// assert_eq!(gpu::download_array::<f64>(&gpu, &means)?, ndarray::array![1.5, 5.0].into_dyn());
    /// # Ok::<(), nu_plugin_gpu::Error>(())
    /// ```
    pub fn groups(self, groups: Groups) -> Options<ByGroups> {
        Self { groups: Some(groups), ..self }.marked()
    }

    /// Returns the axes of a shape that the options name, or else the `default` axis.
    pub(crate) fn axes_or(&self, default: Axis, shape: &[usize]) -> Result<Vec<usize>> {
        resolve_axes(self.axes.as_deref().unwrap_or(&[default]), shape)
    }

    /// Works as [`Self::axes_or`] does, but fails unless there is exactly one axis. `what` names the operation for the
    /// error.
    pub(crate) fn one_axis(&self, default: Axis, shape: &[usize], what: &str) -> Result<usize> {
        match self.axes_or(default, shape)?[..] {
            [axis] => Ok(axis),
            _ => Err(Error::Axis(message!("a {what} runs along exactly one axis"))),
        }
    }

    pub(crate) fn has_long_decimals(&self) -> bool {
        self.dictionaries.iter().any(Option::is_some)
    }

    /// Returns the types that a task is made for. The sums of long decimals fit the state of `float64`.
    pub(crate) fn input_types(&self, inputs: &[&Array]) -> InputTypes {
        let of = |array: &&Array| if self.has_long_decimals() { DType::Float64 } else { array.dtype() };
        InputTypes { first: of(&inputs[0]), second: inputs.get(1).map(of) }
    }

    /// Returns the scale of each input, if either has decimals.
    pub(crate) fn scales(&self) -> Option<[u32; 2]> {
        self.decimals.map(|scale| [scale, self.second_scale])
    }

    /// Returns the scale of the first input: its elements are decimals times ten to this power.
    pub(crate) fn scale(&self) -> u32 {
        self.decimals.unwrap_or(0)
    }
}
