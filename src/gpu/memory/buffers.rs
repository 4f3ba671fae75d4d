//! Makes the buffers of a claim, from memory that has been used before where that pays, and moves their contents.

use super::allocation::{Allocation, Memory};
use super::allocator::{Allocator, Claim};
use super::budget::Purpose;
use crate::error::{Error, Result};
use crate::kernels::launch::Buffer;
use crate::plan::tuning::{IDLE_BUFFERS, IDLE_BYTES, NOTABLE_BYTES, SMALL_BYTES, VECTOR_BYTES};
use cubecl::bytes::Bytes;
use cubecl::server::Handle;
use std::sync::Arc;

/// One buffer's hold on its memory.
struct Lease {
    allocation: Option<Allocation>,
    claim: Arc<Claim>,
}

/// Sizes are rounded up to one of four steps in each doubling, so that a later buffer is likely to fit exactly.
fn reusable_size(bytes: usize) -> usize {
    const SMALLEST: usize = 256;
    bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 8).max(SMALLEST))
}

/// Kernels load whole vectors, and something must be bound even where there is nothing to read.
fn padded(bytes: usize) -> usize {
    bytes.max(1).next_multiple_of(VECTOR_BYTES)
}

impl Allocator {
    /// New memory. A driver may refuse what the budget allows, and is asked again for as long as something gives way.
    fn create(&self, bytes: usize, create: impl Fn(usize) -> Result<Memory>) -> Result<Memory> {
        let mut may_have_room = true;
        loop {
            match create(bytes) {
                Err(Error::OutOfMemory(_)) if may_have_room => may_have_room = self.give_way(bytes)?,
                created => return created,
            }
        }
    }

    fn take_idle(&self, bytes: usize, readback: bool) -> Option<Allocation> {
        let (era, mut accounts) = (Some(self.connection.health.era()), self.accounts());
        let suits = |idle: &Allocation| {
            (idle.bytes, idle.reusable_in) == (bytes, era) && matches!(idle.memory, Memory::Readback(_)) == readback
        };
        let place = accounts.idle.iter().rposition(suits)?;
        accounts.usage.idle -= bytes;
        accounts.idle.remove(place)
    }

    fn idle_limit(&self) -> usize {
        IDLE_BYTES.min(self.budget.scratch())
    }

    /// Whether a buffer of this size may wait to be used again.
    fn may_idle(&self, bytes: usize) -> bool {
        bytes <= self.idle_limit() / 2
    }

    /// What to claim for [`Claim::filled_for_reuse`].
    pub fn size_for_reuse(&self, bytes: usize) -> usize {
        if self.may_idle(bytes) { reusable_size(bytes) } else { bytes }
    }

    /// Memory that was used before if there is any, and which may be used again.
    fn reusable(&self, bytes: usize, readback: bool) -> Result<Allocation> {
        let (bytes, era) = (reusable_size(bytes), self.connection.health.era());
        if let Some(idle) = self.take_idle(bytes, readback) {
            return Ok(idle);
        }
        let memory = self.create(bytes, |bytes| match readback {
            true => self.connection.driver()?.create_readback(bytes).map(Memory::Readback),
            false => self.connection.driver()?.create_storage(bytes).map(Memory::Storage),
        })?;
        Ok(Allocation { memory, bytes, reusable_in: self.may_idle(bytes).then_some(era) })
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
        // CubeCL frees the others when it next allocates.
        if unwanted.into_iter().map(|allocation| allocation.bytes).sum::<usize>() >= NOTABLE_BYTES {
            self.release();
        }
    }

    /// Fills a buffer, or a slice of one, with contents of its own length.
    pub fn write<T: bytemuck::Pod + Send + Sync>(&self, buffer: &Buffer, contents: Vec<T>) -> Result<()> {
        self.writes.queue(&*self.connection.driver()?, buffer, Bytes::from_elems(contents))
    }

    /// The writes that all threads have queued so far.
    pub fn write_count(&self) -> usize {
        self.writes.count()
    }

    /// Waits for all that is queued, and gives the bytes of each buffer.
    pub fn read(self: &Arc<Self>, buffers: &[&Buffer]) -> Result<Vec<Vec<u8>>> {
        let bytes = buffers.iter().map(|buffer| buffer.bytes()).sum();
        let claim = self.claim(bytes, Purpose::Scratch)?;
        let allocation = self.reusable(bytes, true)?;
        let Memory::Readback(readback) = &allocation.memory else { unreachable!("a readback buffer was asked for") };
        let handles: Vec<&Handle> = buffers.iter().map(|buffer| &buffer.handle).collect();
        let driver = self.connection.driver()?;
        let copy = driver.copy_out(&handles, readback)?;
        let contents = driver.read(readback, bytes, &copy, |mut all| {
            let mut next = |buffer: &Buffer| all.split_off(..buffer.bytes()).expect("each was copied").to_vec();
            buffers.iter().map(|buffer| next(buffer)).collect()
        })?;
        // After a failure it may still be mapped, so only now is it fit to be used again.
        drop(claim);
        self.retire(allocation);
        Ok(contents)
    }
}

/// The buffers that are made from a claim must add up to no more than it.
impl Claim {
    fn buffer(self: &Arc<Self>, allocation: Allocation, bytes: usize) -> Buffer {
        let Memory::Storage(handle) = allocation.memory.clone() else { unreachable!("storage was asked for") };
        Buffer { handle, lease: Arc::new(Lease { allocation: Some(allocation), claim: self.clone() }) }.slice(0..bytes)
    }

    fn fresh(self: &Arc<Self>, bytes: usize) -> Result<Buffer> {
        let allocator = &self.allocator;
        let memory = allocator
            .create(bytes, |bytes| allocator.connection.driver()?.create_storage(bytes).map(Memory::Storage))?;
        Ok(self.buffer(Allocation { memory, bytes, reusable_in: None }, bytes))
    }

    /// Rounding a size up for reuse is worth its waste only if the buffer is small, or soon `comes_back`.
    fn allocate(self: &Arc<Self>, bytes: usize, comes_back: bool) -> Result<Buffer> {
        let bytes = padded(bytes);
        if bytes <= SMALL_BYTES || comes_back && self.allocator.may_idle(bytes) {
            Ok(self.buffer(self.allocator.reusable(bytes, false)?, bytes))
        } else {
            self.fresh(bytes)
        }
    }

    /// A buffer with anything in it.
    pub fn uninitialized(self: &Arc<Self>, bytes: usize) -> Result<Buffer> {
        self.allocate(bytes, self.purpose == Purpose::Scratch)
    }

    pub fn zeroed(self: &Arc<Self>, bytes: usize) -> Result<Buffer> {
        if bytes <= SMALL_BYTES { self.filled(vec![0u8; bytes]) } else { self.fresh(padded(bytes)) }
    }

    pub fn filled<T: bytemuck::Pod + Send + Sync>(self: &Arc<Self>, contents: Vec<T>) -> Result<Buffer> {
        self.fill(self.uninitialized(size_of_val(&contents[..]))?, contents)
    }

    /// For contents that outlive the call, but that others of about their size are likely to follow.
    pub fn filled_for_reuse<T: bytemuck::Pod + Send + Sync>(self: &Arc<Self>, contents: Vec<T>) -> Result<Buffer> {
        self.fill(self.allocate(size_of_val(&contents[..]), true)?, contents)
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
            self.claim.allocator.retire(allocation);
        }
    }
}
