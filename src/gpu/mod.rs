//! Devices, and arrays on them.

mod array;
mod blank;
mod copy;
mod device;
mod element;
mod job;
mod listing;
mod memory;
mod storage;
mod transfer;

pub use array::Array;
pub use cubecl::wgpu::WgpuDeviceKind;
pub use device::{Gpu, open_device, open_named};
pub use element::Element;
pub use listing::{DeviceInfo, devices};
pub use transfer::{download_array, download_nullable, upload_array, upload_view};

pub(crate) use blank::Blank;
pub(crate) use copy::{cast, cast_on_demand, contiguous, map, packed_on_demand};
pub(crate) use device::{Fault, Watcher};
pub(crate) use job::Job;
pub(crate) use listing::choose_device;
pub(crate) use storage::{Reader, fetch, input_cut};
pub(crate) use transfer::{download_values, download_windows, value_at};
