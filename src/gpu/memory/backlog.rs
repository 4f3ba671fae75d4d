//! Deferred results hold their inputs, which their owners may have dropped. So when memory runs out their work is done, and
//! deferring never costs a later array its room.

use crate::error::Result;
use std::sync::{Mutex, MutexGuard, PoisonError, Weak};

/// A result that already has the memory that it will fill.
pub trait Unsettled: Send + Sync {
    fn settle_now(&self) -> Result<()>;
}

#[derive(Default)]
pub struct Backlog(Mutex<Vec<Weak<dyn Unsettled>>>);

impl Backlog {
    fn results(&self) -> MutexGuard<'_, Vec<Weak<dyn Unsettled>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, result: Weak<dyn Unsettled>) {
        let mut results = self.results();
        results.retain(|result| result.strong_count() > 0);
        results.push(result);
    }

    /// Says whether there was anything to do.
    pub fn clear(&self) -> Result<bool> {
        let had_any = !self.results().is_empty();
        // One at a time, so that the others are still listed if one fails. Settling may ask for the list again.
        let next = || Some(self.results()).filter(|results| !results.is_empty()).map(|mut results| results.remove(0));
        std::iter::from_fn(next).filter_map(|result| result.upgrade()).try_for_each(|result| result.settle_now())?;
        Ok(had_any)
    }
}
