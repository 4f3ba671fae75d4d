//! Lists the deferred results whose work is still to be done.
//!
//! They hold their inputs, which the inputs' owners may have dropped. So when memory runs out their work is done, and
//! deferring never costs a later array its room.

use crate::error::Result;
use std::sync::{Mutex, MutexGuard, PoisonError, Weak};

/// A deferred result that has already reserved the memory that it will fill.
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

    /// Does the work of every listed result, and returns whether any was listed.
    pub fn clear(&self) -> Result<bool> {
        let had_any = !self.results().is_empty();
        // Results leave the list one at a time, so that the others are still listed if one fails. No lock is held
        // meanwhile, because settling may ask for the list again.
        let next = || Some(self.results()).filter(|results| !results.is_empty()).map(|mut results| results.remove(0));
        std::iter::from_fn(next).filter_map(|result| result.upgrade()).try_for_each(|result| result.settle_now())?;
        Ok(had_any)
    }
}
