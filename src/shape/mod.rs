//! Element types, shapes, strides and axes. All of it is pure arithmetic, which needs no device.

mod axes;
mod dates;
mod dims;
mod dtype;
mod layout;
mod rectangle;
mod runs;
mod unit;

pub use axes::{Axis, resolve_axes, resolve_axis, resolve_index, unravel};
pub use dates::{DateKind, DateType, SECONDS_IN_A_DAY, Tick, Zone};
pub use dims::{MAX_ELEMENTS, MAX_RANK, broadcast_shapes, element_count, infer_shape};
pub use dtype::{DType, FloatFormat, Kind};
pub use layout::{Layout, Span};
pub use rectangle::Rectangle;
pub use runs::Runs;
pub use unit::{Unit, mixed_units};
