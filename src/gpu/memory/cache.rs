//! A least-recently-used cache of what is on a device only to save time, and can be made again: a file's elements, or a
//! table that a kernel reads.

use crate::gpu::health::{Health, Mark};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// A counter that puts all uses of all entries in order.
static CLOCK: AtomicU64 = AtomicU64::new(0);

/// A handle to a cached value. The value is freed when the handle is dropped, or earlier if its memory is needed while
/// nobody is using it.
pub struct Cached<T>(Arc<Entry<T>>);

struct Entry<T> {
    value: Mutex<Option<Arc<T>>>,
    bytes: usize,
    last_use: AtomicU64,
    /// The faults that there had been before the value was made. A later fault may have cost it a write.
    made_after: (Arc<Health>, Mark),
}

impl<T> Entry<T> {
    fn value(&self) -> MutexGuard<'_, Option<Arc<T>>> {
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Cached<T> {
    /// Returns the value, unless it has been evicted or a fault may have spoilt it. It cannot be evicted while the
    /// result lives.
    pub fn get(&self) -> Option<Arc<T>> {
        self.0.last_use.store(CLOCK.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
        let (health, mark) = &self.0.made_after;
        self.0.value().clone().filter(|_| health.mark() == *mark)
    }

    /// Returns the value's size, or 0 once it has been evicted. This does not count as a use.
    pub fn bytes(&self) -> usize {
        if self.0.value().is_some() { self.0.bytes } else { 0 }
    }
}

trait Evict: Send + Sync {
    fn last_use(&self) -> u64;
    /// Returns the bytes that [`Self::evict`] would free.
    fn spare_bytes(&self) -> usize;
    /// Drops the value unless it is in use, and returns the bytes that were freed.
    fn evict(&self) -> usize;
}

impl<T: Send + Sync> Evict for Entry<T> {
    fn last_use(&self) -> u64 {
        self.last_use.load(Ordering::Relaxed)
    }

    fn spare_bytes(&self) -> usize {
        if self.value().as_ref().is_some_and(|value| Arc::strong_count(value) == 1) { self.bytes } else { 0 }
    }

    fn evict(&self) -> usize {
        let evicted = self.value().take_if(|value| Arc::strong_count(value) == 1);
        evicted.map_or(0, |_| self.bytes)
    }
}

/// All that is cached on one device.
#[derive(Default)]
pub struct Cache {
    entries: Mutex<Vec<Weak<dyn Evict>>>,
}

impl Cache {
    pub fn keep<T: Send + Sync + 'static>(
        &self,
        value: Arc<T>,
        bytes: usize,
        made_after: (Arc<Health>, Mark),
    ) -> Cached<T> {
        let last_use = CLOCK.fetch_add(1, Ordering::Relaxed).into();
        let entry = Arc::new(Entry { value: Mutex::new(Some(value)), bytes, last_use, made_after });
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        // Sweeping only when the list would grow keeps the cost for each entry constant.
        if entries.len() == entries.capacity() {
            entries.retain(|entry| entry.strong_count() > 0);
            let live = entries.len();
            entries.reserve(live);
        }
        entries.push(Arc::downgrade(&entry) as _);
        Cached(entry)
    }

    fn live(&self) -> Vec<Arc<dyn Evict>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner).iter().filter_map(Weak::upgrade).collect()
    }

    pub fn spare_bytes(&self) -> usize {
        self.live().iter().map(|entry| entry.spare_bytes()).sum()
    }

    /// Evicts what has gone unused for longest, until `wanted` bytes are free or nothing is left. Returns the bytes
    /// freed.
    pub fn evict(&self, wanted: usize) -> usize {
        let (mut entries, mut freed) = (self.live(), 0);
        entries.sort_by_cached_key(|entry| entry.last_use());
        for entry in entries {
            if freed >= wanted {
                break;
            }
            freed += entry.evict();
        }
        freed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_unused_goes_first_and_nothing_in_use_goes() {
        let cache = Cache::default();
        let cached = ["in use", "used lately", "unused", "newest"]
            .map(|name| cache.keep(Arc::new(name), 10, Default::default()));
        let in_use = cached[0].get();
        cached[1].get();
        assert_eq!((cache.spare_bytes(), cache.evict(1)), (30, 10));
        assert_eq!(cached.each_ref().map(Cached::bytes), [10, 10, 0, 10]);
        assert_eq!(cache.evict(usize::MAX), 20);
        assert_eq!(cached[0].get(), in_use);
    }

    #[test]
    fn what_was_in_use_during_a_fault_is_not_given_out_again() {
        let health = Arc::<Health>::default();
        let cached = Cache::default().keep(Arc::new("table"), 10, (health.clone(), health.mark()));
        let in_use = cached.get();
        health.note_fault("a write was lost");
        assert_eq!((in_use.is_some(), cached.get()), (true, None));
    }
}
