//! Allocating device memory, and refusing in time what cannot fit.

use super::device::{Device, Fault, Gpu};
use crate::error::{Error, Result};
use crate::host::memory_to_spare;
use crate::shape::DType;
use cubecl::future::block_on;
use cubecl::server::Handle;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Smaller arrays are not worth a look at the machine's free memory, or a call to return theirs.
const NOTABLE_BYTES: usize = 4 << 20;

/// An array's claim on the device's memory.
pub struct Lease {
    device: Arc<Device>,
    pub bytes: usize,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.device.used.fetch_sub(self.bytes, Ordering::SeqCst);
        if self.bytes >= NOTABLE_BYTES {
            // This fails only on a lost device, which the next use reports.
            let _ = self.device.client.memory_cleanup();
        }
    }
}

impl Gpu {
    pub(super) fn lease(&self, bytes: usize) -> Result<Lease> {
        let used = self.device.used.fetch_add(bytes, Ordering::SeqCst);
        let lease = Lease { device: self.device.clone(), bytes };
        let mut room = self.memory_limit.saturating_sub(used);
        // Memory shared with the host is promised freely, and the system kills the process that then uses it.
        if bytes >= NOTABLE_BYTES && self.info().kind != "discrete" {
            room = room.min(memory_to_spare());
        }
        if bytes > room {
            return Err(Error::OutOfMemory(format!("an array needs {bytes} bytes, and {} has {room}", self.info().id)));
        }
        Ok(lease)
    }

    /// A buffer of its own, which starts as zeros and goes back to the driver when it is dropped.
    pub(crate) fn zeroed(&self, bytes: usize) -> Result<Handle> {
        let (client, raw) = (self.client(), &self.device.raw);
        let refused = self.fault == Some(Fault::RefusedAllocation);
        let bytes = if refused { 1 << 50 } else { bytes.max(1).next_multiple_of(16) };
        // On the device's thread: the mode of allocation and the error scope must catch no other thread's work.
        let allocated = client.exclusive(|| {
            let outer = raw.push_error_scope(wgpu::ErrorFilter::Validation);
            let inner = raw.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
            let handle = client.memory_dedicated_allocation(bytes, |bytes| client.empty(bytes));
            let checked = client.check([&handle]);
            (handle, checked, block_on(inner.pop()).or(block_on(outer.pop())).is_none())
        });
        match allocated.map_err(|error| self.device.explain(&error))? {
            (handle, Ok(()), true) => Ok(handle),
            _ => Err(self.device.lost_or(Error::OutOfMemory(format!("the driver refused a buffer of {bytes} bytes")))),
        }
    }

    /// The most bytes in one buffer.
    pub(crate) fn buffer_limit(&self) -> usize {
        (self.client().properties().memory.max_page_size as usize).min(1 << 31)
    }

    /// The elements in each piece of an array: a power of two, with room for the bits of missing cells.
    pub(crate) fn piece_len(&self, dtype: DType, masked: bool) -> usize {
        let room = if masked { self.buffer_limit() / 9 * 8 } else { self.buffer_limit() };
        (1 << room.min(self.tuning.piece_bytes).ilog2()) / dtype.bytes()
    }

    /// The elements that go to or from the device at a time.
    pub(crate) fn window_len(&self, dtype: DType) -> usize {
        (self.tuning.window_bytes / dtype.bytes()).min(self.piece_len(dtype, true))
    }
}
