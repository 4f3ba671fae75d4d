//! Element types, shapes, strides and axes. All of it is pure arithmetic, which needs no device.

mod axes;
mod dates;
mod dims;
mod dtype;
mod layout;
mod rectangle;
mod runs;
#[cfg(feature = "files")]
mod ticks;
mod unit;

pub use axes::{Axis, resolve_axes, resolve_axis, resolve_index, unravel};
pub use dims::{MAX_ELEMENTS, broadcast_shapes, element_count, infer_shape};
pub use dtype::{DType, FloatFormat, Kind};
pub use layout::{Layout, Span};
pub use rectangle::Rectangle;
pub use runs::Runs;
pub use unit::Unit;

#[cfg(feature = "files")]
pub use {
    dates::{DateKind, DateType, Tick, Zone},
    dims::MAX_RANK,
    ticks::SECONDS_IN_A_DAY,
    unit::mixed_units,
};
