//! Reads and folds a source on all cores. Each thread takes the next lot as soon as it is free.
//!
//! `plan/lots.rs` cuts lots so small that they stay in the cache between the read and the sums. A table's batches are
//! in memory already, so a lot of one column ends where its batch does, and is folded there without a copy.

use super::buffer::Buffer;
use super::matrix::Matrix;
use super::strip::ElementSlice;
use crate::error::Result;
use crate::host::{Source, with_helpers};
use crate::shape::Runs;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

/// What one thread reads at a time, and the matrices that lie in it.
pub struct Lot {
    pub runs: Runs,
    pub matrices: Vec<Matrix>,
}

/// One fold over a source: what to read, and on how many threads.
pub struct Fold<'a> {
    pub source: &'a dyn Source,
    /// Whether any cell may be missing.
    pub masked: bool,
    pub element_bytes: usize,
    /// The number of threads, including the calling thread.
    pub threads: usize,
}

/// What the threads of a fold share.
struct Shared<'a> {
    lots: Mutex<&'a mut (dyn Iterator<Item = Lot> + Send)>,
    /// The number of cells that have been folded, and not yet reported.
    done: AtomicUsize,
    failed: AtomicBool,
}

impl Fold<'_> {
    /// Each thread gets a function from `start`, and calls it with each lot that it has read. `advance` is called on the
    /// calling thread with the number of cells done since its last call. An error from it or from a read stops the work.
    pub fn run<Add: FnMut(ElementSlice, &[Matrix])>(
        &self,
        mut lots: impl Iterator<Item = Lot> + Send,
        start: impl Fn() -> Add + Sync,
        mut advance: impl FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let shared = &Shared { lots: Mutex::new(&mut lots), done: 0.into(), failed: false.into() };
        let work = |after_each: &mut dyn FnMut() -> Result<()>| {
            self.work(shared, &mut start(), after_each).inspect_err(|_| shared.failed.store(true, Ordering::Relaxed))
        };
        let mut report = || advance(shared.done.swap(0, Ordering::Relaxed));
        with_helpers(self.threads - 1, || work(&mut report), || work(&mut || Ok(())))?;
        report()
    }

    fn work(
        &self,
        shared: &Shared,
        add: &mut dyn FnMut(ElementSlice, &[Matrix]),
        after_each: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let mut buffer = Buffer::take();
        loop {
            let mut lots = shared.lots.lock().unwrap_or_else(PoisonError::into_inner);
            let Some(Lot { runs, matrices }) = lots.next().filter(|_| !shared.failed.load(Ordering::Relaxed)) else {
                return Ok(());
            };
            // Holding the lock during the read keeps the reads in order.
            let turn = self.source.is_sequential().then_some(lots);
            let bytes = buffer.read(self.source, &runs, self.element_bytes)?;
            drop(turn);

            let missing = if self.masked { self.source.missing_in(&runs) } else { Vec::new() };
            add(ElementSlice { bytes, missing: &missing }, &matrices);
            shared.done.fetch_add(matrices.iter().map(|matrix| matrix.rows * matrix.columns).sum(), Ordering::Relaxed);
            after_each()?;
        }
    }
}
