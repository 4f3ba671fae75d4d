//! The types in which two arrays are compared.

use crate::shape::DType;

/// The types of a comparison's two sides, which are known when its kernel is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sides {
    /// The types in which the actual and the expected values are read. They are of one size.
    pub dtypes: [DType; 2],
    /// The float type whose ulps are counted, unless both sides are ints.
    pub narrower: Option<DType>,
    pub has_int: bool,
    /// Whether to try the driver's own `float64`.
    pub is_native: bool,
}

/// Returns the type in which the side `own` is read, which holds all of its values. There are few such types, so that
/// few kernels are compiled.
fn read_as(own: DType, other: DType) -> DType {
    let fits_float32 = |dtype: DType| dtype.bytes() < 4 || dtype == DType::Float32;
    let is_long_int = |dtype: DType| dtype.is_integer() && dtype.bytes() == 8;
    if own.is_complex() || other.is_complex() {
        DType::Complex128
    } else if fits_float32(own) && fits_float32(other) {
        DType::Float32
    } else if is_long_int(own) {
        own
    } else if own.is_integer() && is_long_int(other) {
        DType::Int64
    } else {
        DType::Float64
    }
}

impl Sides {
    pub fn new(actual: DType, expected: DType, is_native: bool) -> Self {
        let dtypes = [read_as(actual, expected), read_as(expected, actual)];
        let floats = [actual, expected].into_iter().filter(|dtype| !dtype.is_integer());
        Self {
            dtypes,
            narrower: floats.map(DType::part).min_by_key(|dtype| dtype.precision()),
            has_int: actual.is_integer() || expected.is_integer(),
            is_native: is_native && !dtypes[0].is_complex(),
        }
    }

    /// Returns whether both arrays are of ints, whatever they are read as.
    pub fn are_ints(self) -> bool {
        self.narrower.is_none()
    }

    /// Returns whether a distance is an int of three words. Otherwise it is a `float64`.
    pub fn has_long_distance(self) -> bool {
        !self.is_native && self.dtypes.iter().all(|dtype| dtype.is_integer())
    }

    pub fn distance_words(self) -> usize {
        2 + usize::from(self.has_long_distance())
    }
}
