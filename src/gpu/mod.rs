//! Devices, and arrays on them.

mod array;
mod backend;
mod commands;
#[cfg(feature = "plugin")]
mod compress;
mod connection;
mod context;
mod copy;
mod deferred;
mod device;
mod download;
mod driver;
mod element;
mod health;
mod job;
mod ledger;
mod listing;
mod map;
mod memory;
mod output_buffer;
mod pipeline;
mod place;
mod reader;
mod recorder;
mod rectangles;
mod resident;
mod scalars;
mod settings;
mod storage;
mod take;
mod traces;
mod upload;
mod vulkan;
mod waiting;

pub use array::Array;
pub use backend::Backend;
pub use context::{Gpu, open_device, open_named};
pub use cubecl::wgpu::WgpuDeviceKind;
pub use download::{download_array, download_nullable};
pub use element::Element;
pub use listing::{DeviceInfo, devices};
pub use settings::Progress;
pub use upload::{upload_array, upload_nullable, upload_view};

pub(crate) use copy::{cast, contiguous, joined, packed_on_demand, padded, widened_on_demand};
pub(crate) use download::{download_values, value_at};
pub(crate) use job::{Job, Report};
pub(crate) use map::{map, map_on_demand, map_or_defer};
pub(crate) use memory::{Cached, Reservation};
pub(crate) use output_buffer::OutputBuffer;
pub(crate) use reader::{Reader, fetch, input_cut};
pub(crate) use rectangles::{Target, packed_lane, read_rectangle};
pub(crate) use settings::Timing;
pub(crate) use take::{scatter, take};

#[cfg(feature = "files")]
pub(crate) use {copy::joined_on_demand, download::download_runs};

#[cfg(feature = "plugin")]
pub(crate) use {compress::compress, download::moved, listing::Listing};
