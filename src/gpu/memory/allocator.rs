//! Keeps the accounts of a device's memory. Memory is reserved first, so what cannot fit is refused before any buffer
//! is made.

use super::allocation::Allocation;
use super::backlog::Backlog;
use super::budget::{Budget, Purpose, Usage};
use super::cache::{Cache, Cached};
use super::ring::Ring;
use super::writes::Writes;
use crate::error::{Error, Result};
use crate::gpu::connection::Connection;
use crate::gpu::health::Mark;
use crate::gpu::listing::DeviceInfo;
use crate::gpu::vulkan;
use crate::host::memory_to_spare;
use crate::plan::tuning::{IDLE_BYTES, NOTABLE_BYTES, SCRATCH_PATIENCE};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub struct Allocator {
    pub(super) connection: Arc<Connection>,
    /// The device's adapter. A machine without a driver has none.
    adapter: Option<wgpu::Adapter>,
    info: DeviceInfo,
    pub budget: Budget,
    pub backlog: Backlog,
    cache: Cache,
    pub(super) writes: Writes,
    pub(super) ring: Ring,
    accounts: Mutex<Accounts>,
    /// One thread makes room at a time, so that none judges by what another has half freed.
    making_room: Mutex<()>,
    /// The faults that have been cleared up after.
    recovered: Mutex<Mark>,
}

#[derive(Default)]
pub(super) struct Accounts {
    pub usage: Usage,
    /// The allocations that wait to be used again, the oldest first.
    pub idle: VecDeque<Allocation>,
}

/// A reservation of bytes for some buffers, which lasts until the last of them is dropped.
pub struct Reservation {
    pub(super) allocator: Arc<Allocator>,
    pub bytes: usize,
    pub(super) purpose: Purpose,
    /// The size of the largest of the reservation's buffers that may be used again.
    pub(super) reused_bytes: usize,
    made_after: Mark,
}

impl Allocator {
    pub fn new(
        connection: Arc<Connection>,
        adapter: Option<wgpu::Adapter>,
        info: DeviceInfo,
        budget: Budget,
    ) -> Arc<Self> {
        let (backlog, cache, ring, accounts, making_room, recovered) = Default::default();
        let writes = Writes::within(budget.margin_share());
        Arc::new(Self {
            connection,
            adapter,
            info,
            budget,
            backlog,
            cache,
            writes,
            ring,
            accounts,
            making_room,
            recovered,
        })
    }

    pub(super) fn accounts(&self) -> MutexGuard<'_, Accounts> {
        self.accounts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn usage(&self) -> Usage {
        self.accounts().usage
    }

    /// Returns the room that other programs and the driver's pages have left, which the accounts cannot know. For a
    /// reservation that is too small to be worth the look, it returns `usize::MAX`.
    fn room_outside_accounts(&self, bytes: usize, purpose: Purpose) -> usize {
        // The headroom is there for ordinary scratch.
        let notable = if purpose == Purpose::Scratch { self.budget.scratch().min(IDLE_BYTES) } else { NOTABLE_BYTES };
        if bytes < notable {
            return usize::MAX;
        }
        // Memory that is shared with the host is promised freely, and the system kills the process that then uses it.
        let on_host = if self.info.kind == "discrete" { usize::MAX } else { memory_to_spare() };
        if self.info.is_software() {
            return on_host;
        }
        let reserved = self.connection.driver().map_or(0, |driver| driver.reserved_bytes());
        let beside_ours = self.budget.capacity.saturating_sub(reserved);
        let beside_others = self.adapter.as_ref().and_then(|adapter| vulkan::heap(adapter)?.free).unwrap_or(usize::MAX);
        on_host.min(beside_ours.min(beside_others).saturating_sub(self.budget.margin()))
    }

    /// Sets bytes aside if there is room for them. Otherwise the error is the room that there is.
    fn try_reserve(&self, bytes: usize, purpose: Purpose) -> Result<(), usize> {
        let (outside, mut accounts) = (self.room_outside_accounts(bytes, purpose), self.accounts());
        let room = self.budget.room(accounts.usage, purpose).min(outside);
        if bytes > room {
            return Err(room);
        }
        *accounts.usage.of(purpose) += bytes;
        Ok(())
    }

    /// Sets bytes aside. It evicts what it must, and waits a while for other calls to give back their scratch.
    pub fn reserve(self: &Arc<Self>, bytes: usize, purpose: Purpose, reused_bytes: usize) -> Result<Arc<Reservation>> {
        if self.connection.is_absent {
            return Err(Error::NoVulkan);
        }
        let made_after = self.connection.health.mark();
        let granted =
            || Ok(Arc::new(Reservation { allocator: self.clone(), bytes, purpose, reused_bytes, made_after }));
        if self.try_reserve(bytes, purpose).is_ok() {
            return granted();
        }
        let started = Instant::now();
        loop {
            let room = match self.make_room(bytes, purpose)? {
                Ok(()) => return granted(),
                Err(room) => room,
            };
            // Arrays always leave room for this much scratch, so only that of other calls is in the way.
            if purpose != Purpose::Scratch || bytes > self.budget.scratch() || started.elapsed() > SCRATCH_PATIENCE {
                return Err(Error::OutOfMemory(format!("{bytes} bytes are needed, and {} has {room}", self.info.id)));
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Repeats [`Self::try_reserve`] for as long as anything can be freed to make room.
    fn make_room(&self, bytes: usize, purpose: Purpose) -> Result<Result<(), usize>> {
        let _alone = self.making_room.lock().unwrap_or_else(PoisonError::into_inner);
        // Nothing is evicted for a reservation that the accounts would refuse even then.
        let unevictable = self.usage().held.saturating_sub(self.cache.spare_bytes());
        let utmost = self.budget.room(Usage { held: unevictable, ..Usage::default() }, purpose);
        if bytes > utmost {
            return Ok(Err(utmost));
        }
        let mut may_have_room = true;
        loop {
            match self.try_reserve(bytes, purpose) {
                Err(room) if may_have_room => may_have_room = self.reclaim(bytes - room)?,
                outcome => return Ok(outcome),
            }
        }
    }

    /// Frees the idle buffers, or `wanted` bytes of what is cached if none is idle. Returns whether anything was freed.
    pub(super) fn reclaim(&self, wanted: usize) -> Result<bool> {
        let freed = self.drop_idle() || self.cache.evict(wanted) > 0;
        // Memory goes back to the driver only when the work that used it is done.
        self.release();
        self.connection.driver()?.drain()?;
        Ok(freed)
    }

    pub(super) fn release(&self) {
        // A lost device is emptied when it is closed.
        if let Ok(driver) = self.connection.driver() {
            driver.release();
        }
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
        self.ring.empty();
        self.release();
    }

    /// Clears up after any fault, and returns the mark from which new faults count.
    pub fn recover(&self) -> Mark {
        let mut recovered = self.recovered.lock().unwrap_or_else(PoisonError::into_inner);
        if self.connection.health.mark() != *recovered {
            // The jobs that are under way report the fault, and a lost device fails at its next use.
            let _ = self.connection.driver().and_then(|driver| driver.start_afresh());
            *recovered = self.connection.health.mark();
            self.connection.health.begin_era();
            self.empty_caches();
        }
        *recovered
    }
}

impl Reservation {
    /// Caches a value that holds this reservation's buffers, unless they are only scratch.
    pub fn cache<T: Send + Sync + 'static>(&self, value: &Arc<T>) -> Option<Cached<T>> {
        let made_after = (self.allocator.connection.health.clone(), self.made_after);
        (self.purpose != Purpose::Scratch).then(|| self.allocator.cache.keep(value.clone(), self.bytes, made_after))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        *self.allocator.accounts().usage.of(self.purpose) -= self.bytes;
    }
}
