//! Devices, and arrays on them.

mod array;
mod blank;
mod connection;
mod context;
mod copy;
mod deferred;
mod device;
mod download;
mod downloads;
mod driver;
mod element;
mod health;
mod job;
mod listing;
mod map;
mod memory;
mod reader;
mod rectangles;
mod resident;
mod settings;
mod storage;
mod take;
mod upload;
mod vulkan;

pub use array::Array;
pub use context::{Gpu, open_device, open_named};
pub use cubecl::wgpu::WgpuDeviceKind;
pub use download::{download_array, download_nullable};
pub use element::Element;
pub use listing::{DeviceInfo, devices};
pub use settings::Progress;
pub use upload::{upload_array, upload_nullable, upload_view};

pub(crate) use blank::Blank;
pub(crate) use copy::{cast, contiguous, joined_on_demand, packed_on_demand, widened_on_demand};
pub(crate) use download::{download_runs, download_values, value_at};
pub(crate) use downloads::Downloads;
pub(crate) use job::{Job, Report};
pub(crate) use listing::choose_device;
pub(crate) use map::{map, map_or_defer};
pub(crate) use memory::{Cached, Claim};
pub(crate) use reader::{Reader, fetch, input_cut};
pub(crate) use rectangles::{Target, read_rectangle};
pub(crate) use settings::Timing;
pub(crate) use take::{compress, take};
