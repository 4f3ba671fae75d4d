//! Makes the buffers of a reservation, from memory that has been used before where that pays, and moves their contents.

use super::allocation::{Allocation, Contents, Memory};
use super::allocator::{Allocator, Reservation};
use super::budget::Purpose;
use crate::error::{Error, Result};
use crate::gpu::driver::Readout;
use crate::kernels::launch::Buffer;
use crate::plan::tuning::{IDLE_BUFFERS, IDLE_BYTES, NOTABLE_BYTES, SMALL_BYTES, VECTOR_BYTES};
use std::sync::Arc;
use std::time::Duration;
use wgpu::MapMode;

/// One buffer's hold on its memory, which goes back to the allocator when the lease is dropped.
struct Lease {
    allocation: Option<Allocation>,
    reservation: Arc<Reservation>,
}

/// Rounds a size up to one of four steps in each doubling, so that a later buffer is likely to fit exactly.
fn reusable_size(bytes: usize) -> usize {
    const SMALLEST: usize = 256;
    bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 8).max(SMALLEST))
}

/// Rounds a size up to whole vectors, and to at least one. Kernels load whole vectors, and something must be bound even
/// where there is nothing to read.
fn padded(bytes: usize) -> usize {
    bytes.max(1).next_multiple_of(VECTOR_BYTES)
}

impl Allocator {
    /// Allocates new memory with `create`. A driver may refuse what the budget allows, and is asked again for as long
    /// as something can be freed.
    fn create<T>(&self, bytes: usize, create: impl Fn(usize) -> Result<T>) -> Result<T> {
        let mut may_have_room = true;
        loop {
            match create(bytes) {
                Err(Error::OutOfMemory(_)) if may_have_room => may_have_room = self.reclaim(bytes)?,
                created => return created,
            }
        }
    }

    /// Takes the newest idle allocation that has this size and this kind of contents.
    fn take_idle(&self, bytes: usize, contents: Contents) -> Option<Allocation> {
        let (era, mut accounts) = (Some(self.connection.health.era()), self.accounts());
        let suits = |idle: &Allocation| (idle.bytes, idle.contents, idle.reusable_in) == (bytes, contents, era);
        let place = accounts.idle.iter().rposition(suits)?;
        accounts.usage.idle -= bytes;
        accounts.idle.remove(place)
    }

    fn idle_limit(&self) -> usize {
        IDLE_BYTES.min(self.budget.scratch())
    }

    /// Returns whether a buffer of this size may wait to be used again.
    fn may_idle(&self, bytes: usize) -> bool {
        bytes <= self.idle_limit() / 2
    }

    /// Returns whether a buffer of this size is used again even though it may have to be cleared. `reused_bytes` is the
    /// tuning's bound on that.
    pub fn reuses(&self, bytes: usize, reused_bytes: usize) -> bool {
        bytes <= SMALL_BYTES || bytes <= reused_bytes && self.may_idle(bytes)
    }

    /// Returns the size to reserve for a buffer that [`Reservation::filled_for_reuse`] will make.
    pub fn size_for_reuse(&self, bytes: usize) -> usize {
        if self.may_idle(bytes) { reusable_size(bytes) } else { bytes }
    }

    /// Returns an allocation of exactly this size: an idle one if there is any, and otherwise a new one. It may be used
    /// again afterwards, unless it is too large to idle.
    fn reusable(&self, bytes: usize, contents: Contents) -> Result<Allocation> {
        let era = self.connection.health.era();
        if let Some(idle) = self.take_idle(bytes, contents) {
            return Ok(idle);
        }
        let memory = self.create(bytes, |bytes| match contents {
            Contents::Readback => self.connection.driver()?.create_mappable(bytes, MapMode::Read).map(Memory::Readback),
            Contents::FromHost => self.connection.driver()?.create_cleared_storage(bytes).map(Memory::Storage),
            Contents::Anything => self.connection.driver()?.create_storage(bytes).map(Memory::Storage),
        })?;
        Ok(Allocation { memory, bytes, contents, reusable_in: self.may_idle(bytes).then_some(era) })
    }

    /// Takes back memory that nothing will use from now on.
    fn retire(&self, allocation: Allocation) {
        let mut unwanted = Vec::new();
        if allocation.reusable_in == Some(self.connection.health.era()) && self.connection.health.check_alive().is_ok()
        {
            let mut accounts = self.accounts();
            accounts.usage.idle += allocation.bytes;
            accounts.idle.push_back(allocation);
            while accounts.usage.idle > self.idle_limit() || accounts.idle.len() > IDLE_BUFFERS {
                let oldest = accounts.idle.pop_front().expect("something is idle");
                accounts.usage.idle -= oldest.bytes;
                unwanted.push(oldest);
            }
        } else {
            unwanted.push(allocation);
        }
        // Smaller amounts are left for CubeCL to free when it next allocates.
        if unwanted.into_iter().map(|allocation| allocation.bytes).sum::<usize>() >= NOTABLE_BYTES {
            self.release();
        }
    }

    /// Fills a buffer, or a slice of one, with contents of its own length.
    pub fn write<T: bytemuck::Pod + Send + Sync>(&self, buffer: &Buffer, contents: Vec<T>) -> Result<()> {
        self.writes.queue(&*self.connection.driver()?, buffer, contents)
    }

    /// Fills a buffer, or a slice of one, of at most a portion. The memory that `fill` is given may hold anything.
    pub fn write_with(&self, buffer: &Buffer, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
        let driver = self.connection.driver()?;
        let create = |bytes| self.create(reusable_size(bytes), |bytes| driver.create_mappable(bytes, MapMode::Write));
        self.ring.write(&driver, buffer, create, fill)
    }

    /// Waits for all that is queued, proves that it ran, and returns the bytes of each buffer.
    pub fn read(self: &Arc<Self>, buffers: &[Buffer], polls_for: Duration) -> Result<Readout> {
        let (driver, bytes) = (self.connection.driver()?, buffers.iter().map(Buffer::bytes).sum::<usize>());
        // The ledger grows if more jobs start meanwhile than have ever run at once.
        loop {
            let with_ledger = bytes + driver.ledger.bytes_in_use();
            let reservation = self.reserve(with_ledger, Purpose::Scratch, 0)?;
            let allocation = self.reusable(reusable_size(with_ledger), Contents::Readback)?;
            let Memory::Readback(readback) = &allocation.memory else {
                unreachable!("a readback buffer was asked for")
            };
            let readout = driver.read(readback, buffers, polls_for)?;
            // After a failure the readback buffer may still be mapped, so it is fit to be used again only from here on.
            drop(reservation);
            self.retire(allocation);
            if let Some(readout) = readout {
                return Ok(readout);
            }
        }
    }
}

/// The buffers that are made from a reservation must add up to no more than its bytes.
impl Reservation {
    fn buffer(self: &Arc<Self>, allocation: Allocation, bytes: usize) -> Buffer {
        let handle = allocation.storage().clone();
        Buffer { handle, lease: Arc::new(Lease { allocation: Some(allocation), reservation: self.clone() }) }
            .slice(0..bytes)
    }

    /// Makes a buffer in new memory, which is freed when the buffer is dropped.
    fn fresh(self: &Arc<Self>, bytes: usize) -> Result<Buffer> {
        let allocator = &self.allocator;
        let memory = allocator
            .create(bytes, |bytes| allocator.connection.driver()?.create_storage(bytes).map(Memory::Storage))?;
        Ok(self.buffer(Allocation { memory, bytes, contents: Contents::Anything, reusable_in: None }, bytes))
    }

    /// Makes a buffer, in used memory where that pays. Rounding its size up for reuse is worth the waste only if the
    /// buffer is small, or soon `comes_back`.
    fn allocate(self: &Arc<Self>, bytes: usize, comes_back: bool) -> Result<Buffer> {
        let bytes = padded(bytes);
        let size = if bytes <= SMALL_BYTES || comes_back && self.allocator.may_idle(bytes) {
            reusable_size(bytes)
        } else if self.allocator.reuses(bytes, self.reused_bytes) {
            bytes
        } else {
            return self.fresh(bytes);
        };
        Ok(self.buffer(self.allocator.reusable(size, Contents::Anything)?, bytes))
    }

    /// Makes a buffer that may hold anything.
    pub fn uninitialized(self: &Arc<Self>, bytes: usize) -> Result<Buffer> {
        self.allocate(bytes, self.purpose == Purpose::Scratch)
    }

    /// Makes a buffer that may hold anything, where others of about its size are likely to follow.
    pub fn for_reuse(self: &Arc<Self>, bytes: usize) -> Result<Buffer> {
        self.allocate(bytes, true)
    }

    /// Makes a buffer of zeros. Call this within a job, which proves that the buffer was cleared.
    pub fn zeroed(self: &Arc<Self>, bytes: usize) -> Result<Buffer> {
        let is_reused = self.allocator.reuses(padded(bytes), self.reused_bytes);
        let buffer = if is_reused { self.uninitialized(bytes)? } else { self.fresh(padded(bytes))? };
        // wgpu would clear a new buffer by itself, but in a command buffer that leaves no trace in the ledger.
        self.allocator.connection.driver()?.clear(&buffer.handle);
        Ok(buffer)
    }

    pub fn filled<T: bytemuck::Pod + Send + Sync>(self: &Arc<Self>, contents: Vec<T>) -> Result<Buffer> {
        self.fill(self.uninitialized(size_of_val(&contents[..]))?, contents)
    }

    /// Makes a buffer, waits for all that is queued, and lets `fill` write the buffer where kernels will read it.
    pub fn filled_in_place(
        self: &Arc<Self>,
        bytes: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Buffer> {
        let buffer = self.buffer(self.allocator.reusable(reusable_size(bytes), Contents::FromHost)?, padded(bytes));
        // SAFETY: such memory is made cleared, and nothing else holds this buffer yet.
        unsafe { self.allocator.connection.driver()?.write_in_place(&buffer.handle, fill)? };
        Ok(buffer)
    }

    /// Makes a buffer for contents that outlive the call, but that others of about their size are likely to follow.
    pub fn filled_for_reuse<T: bytemuck::Pod + Send + Sync>(self: &Arc<Self>, contents: Vec<T>) -> Result<Buffer> {
        self.fill(self.for_reuse(size_of_val(&contents[..]))?, contents)
    }

    fn fill<T: bytemuck::Pod + Send + Sync>(&self, buffer: Buffer, mut contents: Vec<T>) -> Result<Buffer> {
        contents.resize(buffer.bytes() / size_of::<T>(), T::zeroed());
        self.allocator.write(&buffer, contents)?;
        Ok(buffer)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(allocation) = self.allocation.take() {
            self.reservation.allocator.retire(allocation);
        }
    }
}
