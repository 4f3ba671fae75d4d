//! Makes every buffer of a device. Memory is claimed first, so what cannot fit is refused before any of it is made.

use super::budget::{Budget, Purpose, Usage};
use super::cache::{Cache, Cached};
use crate::error::{Error, Result};
use crate::gpu::driver::Driver;
use crate::gpu::health::Mark;
use crate::gpu::listing::DeviceInfo;
use crate::gpu::vulkan;
use crate::host::memory_to_spare;
use crate::kernels::launch::Buffer;
use crate::plan::tuning::{IDLE_BUFFERS, IDLE_BYTES, NOTABLE_BYTES, SMALL_BYTES, VECTOR_BYTES};
use cubecl::bytes::Bytes;
use cubecl::server::Handle;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub struct Allocator {
    driver: Arc<Driver>,
    adapter: wgpu::Adapter,
    info: DeviceInfo,
    pub budget: Budget,
    cache: Cache,
    accounts: Mutex<Accounts>,
    /// The faults that have been cleared up after.
    recovered: Mutex<Mark>,
}

#[derive(Default)]
struct Accounts {
    usage: Usage,
    /// The oldest first.
    idle: VecDeque<Allocation>,
}

#[derive(Clone)]
enum Memory {
    Storage(Handle),
    Readback(wgpu::Buffer),
}

#[derive(Clone)]
struct Allocation {
    memory: Memory,
    bytes: usize,
    /// The era of the device's health in which it may be used again, if at all.
    reusable_in: Option<usize>,
}

/// Bytes that are set aside for some buffers, until the last of them is dropped.
pub struct Claim {
    allocator: Arc<Allocator>,
    pub bytes: usize,
    purpose: Purpose,
}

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
    pub fn new(driver: Arc<Driver>, adapter: wgpu::Adapter, info: DeviceInfo, budget: Budget) -> Arc<Self> {
        let (cache, accounts, recovered) = Default::default();
        Arc::new(Self { driver, adapter, info, budget, cache, accounts, recovered })
    }

    fn accounts(&self) -> MutexGuard<'_, Accounts> {
        self.accounts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn usage(&self) -> Usage {
        self.accounts().usage
    }

    /// The room that the accounts cannot know of: what other programs, and the driver's blocks, have left.
    fn free_outside(&self, bytes: usize, purpose: Purpose) -> usize {
        // The headroom is there for ordinary scratch.
        let notable = if purpose == Purpose::Scratch { self.budget.reserve().min(IDLE_BYTES) } else { NOTABLE_BYTES };
        if bytes < notable {
            return usize::MAX;
        }
        // Memory that is shared with the host is promised freely, and the system kills the process that then uses it.
        let on_host = if self.info.kind == "discrete" { usize::MAX } else { memory_to_spare() };
        if self.info.is_software() {
            return on_host;
        }
        let beside_ours = self.budget.capacity.saturating_sub(self.driver.reserved_bytes());
        let beside_others = vulkan::heap(&self.adapter).and_then(|heap| heap.free).unwrap_or(usize::MAX);
        on_host.min(beside_ours.min(beside_others).saturating_sub(self.budget.reserve()))
    }

    /// Sets bytes aside, evicting what it must.
    pub fn claim(self: &Arc<Self>, bytes: usize, purpose: Purpose) -> Result<Arc<Claim>> {
        loop {
            let outside = self.free_outside(bytes, purpose);
            let mut accounts = self.accounts();
            let usage = accounts.usage;
            let room = self.budget.room(usage, purpose).min(outside);
            if bytes <= room {
                *accounts.usage.of(purpose) += bytes;
                return Ok(Arc::new(Claim { allocator: self.clone(), bytes, purpose }));
            }
            drop(accounts);

            // Nothing is evicted for a claim that the accounts would refuse even then.
            let emptied = Usage { held: usage.held.saturating_sub(self.cache.spare_bytes()), idle: 0, ..usage };
            let utmost = self.budget.room(emptied, purpose);
            if bytes > utmost || !self.give_way(bytes - room)? {
                let (id, room) = (&self.info.id, if bytes > utmost { utmost } else { room });
                return Err(Error::OutOfMemory(format!("{bytes} bytes are needed, and {id} has {room}")));
            }
        }
    }

    /// Frees the idle buffers, or without any, `wanted` bytes of what is cached. Says whether there was anything.
    fn give_way(&self, wanted: usize) -> Result<bool> {
        let freed = self.drop_idle() || self.cache.evict(wanted) > 0;
        // Memory goes back to the driver only when the work that used it is done.
        self.driver.release();
        self.driver.wait(&self.driver.submit()?)?;
        Ok(freed)
    }

    fn drop_idle(&self) -> bool {
        let mut accounts = self.accounts();
        accounts.usage.idle = 0;
        !std::mem::take(&mut accounts.idle).is_empty()
    }

    /// Frees all that can be made again.
    pub fn empty_caches(&self) {
        self.cache.evict(usize::MAX);
        self.drop_idle();
        self.driver.release();
    }

    /// Clears up after any fault, and gives the mark from which new ones count.
    ///
    /// CubeCL keeps the scalars of its launches in buffers of its own. It would hand a refused one out for ever.
    pub fn recover(&self) -> Mark {
        let mut recovered = self.recovered.lock().unwrap_or_else(PoisonError::into_inner);
        if self.driver.health.mark() != *recovered {
            // The work that is still queued may use such a buffer. Its own job reports that.
            let _ = self.driver.submit();
            *recovered = self.driver.health.mark();
            self.driver.health.begin_era();
            self.empty_caches();
        }
        *recovered
    }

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
        let (era, mut accounts) = (Some(self.driver.health.era()), self.accounts());
        let suits = |idle: &Allocation| {
            (idle.bytes, idle.reusable_in) == (bytes, era) && matches!(idle.memory, Memory::Readback(_)) == readback
        };
        let place = accounts.idle.iter().rposition(suits)?;
        accounts.usage.idle -= bytes;
        accounts.idle.remove(place)
    }

    fn idle_limit(&self) -> usize {
        IDLE_BYTES.min(self.budget.reserve())
    }

    /// Memory that was used before if there is any, and which may be used again.
    fn reusable(&self, bytes: usize, readback: bool) -> Result<Allocation> {
        let (bytes, era) = (reusable_size(bytes), self.driver.health.era());
        if let Some(idle) = self.take_idle(bytes, readback) {
            return Ok(idle);
        }
        let memory = self.create(bytes, |bytes| match readback {
            true => self.driver.create_readback(bytes).map(Memory::Readback),
            false => self.driver.create_storage(bytes).map(Memory::Storage),
        })?;
        Ok(Allocation { memory, bytes, reusable_in: (bytes <= self.idle_limit() / 2).then_some(era) })
    }

    /// Takes back memory that nothing will use from now on.
    fn retire(&self, allocation: Allocation) {
        let mut unwanted = Vec::new();
        if allocation.reusable_in == Some(self.driver.health.era()) && self.driver.health.check_alive().is_ok() {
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
            self.driver.release();
        }
    }

    /// Waits for all that is queued, and gives the bytes of each buffer.
    pub fn read(self: &Arc<Self>, buffers: &[&Buffer]) -> Result<Vec<Vec<u8>>> {
        let bytes = buffers.iter().map(|buffer| buffer.bytes()).sum();
        let claim = self.claim(bytes, Purpose::Scratch)?;
        let allocation = self.reusable(bytes, true)?;
        let Memory::Readback(readback) = &allocation.memory else { unreachable!("a readback buffer was asked for") };
        let handles: Vec<&Handle> = buffers.iter().map(|buffer| &buffer.handle).collect();
        let copy = self.driver.copy_out(&handles, readback)?;
        let contents = self.driver.read(readback, bytes, &copy, |mut all| {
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
        let memory = allocator.create(bytes, |bytes| allocator.driver.create_storage(bytes).map(Memory::Storage))?;
        Ok(self.buffer(Allocation { memory, bytes, reusable_in: None }, bytes))
    }

    /// A buffer with anything in it.
    pub fn uninitialized(self: &Arc<Self>, bytes: usize) -> Result<Buffer> {
        let bytes = padded(bytes);
        // Rounding a size up is worth its waste only for memory that soon comes back.
        let comes_back = self.purpose == Purpose::Scratch && bytes <= self.allocator.idle_limit() / 2;
        if comes_back || bytes <= SMALL_BYTES {
            Ok(self.buffer(self.allocator.reusable(bytes, false)?, bytes))
        } else {
            self.fresh(bytes)
        }
    }

    pub fn zeroed(self: &Arc<Self>, bytes: usize) -> Result<Buffer> {
        if bytes <= SMALL_BYTES { self.filled(vec![0u8; bytes]) } else { self.fresh(padded(bytes)) }
    }

    pub fn filled<T: bytemuck::Pod + Send + Sync>(self: &Arc<Self>, mut contents: Vec<T>) -> Result<Buffer> {
        let buffer = self.uninitialized(size_of_val(&contents[..]))?;
        contents.resize(buffer.bytes() / size_of::<T>(), T::zeroed());
        self.allocator.driver.client.write(&buffer.handle, Bytes::from_elems(contents));
        Ok(buffer)
    }

    /// Caches a value that holds this claim's buffers, unless they are only scratch.
    pub fn cache<T: Send + Sync + 'static>(&self, value: &Arc<T>) -> Option<Cached<T>> {
        (self.purpose != Purpose::Scratch).then(|| self.allocator.cache.keep(value.clone(), self.bytes))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        *self.allocator.accounts().usage.of(self.purpose) -= self.bytes;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(allocation) = self.allocation.take() {
            self.claim.allocator.retire(allocation);
        }
    }
}
