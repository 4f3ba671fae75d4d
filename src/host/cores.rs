//! Spreads work over all the cores of the processor.
//!
//! Threads are started for each call, rather than taken from a pool, so that a long call never holds up a short one.

use super::source::Source;
use crate::error::Result;
use crate::shape::Runs;
use std::panic::resume_unwind;
use std::sync::{LazyLock, Mutex, PoisonError};

/// The number of bytes that make a thread worth starting. A thread also reads about this many at a time.
const BYTES_FOR_A_THREAD: usize = 1 << 20;

/// Returns the number of threads that can run at once. Asking the system reads files, so the answer is cached.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Runs `own` on this thread and `help` on some new threads. They must all take their work from one queue, so that a
/// helper that the system refuses only leaves more for the others.
pub fn with_helpers(
    helpers: usize,
    own: impl FnOnce() -> Result<()>,
    help: impl Fn() -> Result<()> + Sync,
) -> Result<()> {
    std::thread::scope(|scope| {
        let start = |_| std::thread::Builder::new().spawn_scoped(scope, &help).ok();
        let helpers: Vec<_> = (0..helpers).map_while(start).collect();
        let own = own();
        let theirs = helpers.into_iter().map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
        theirs.fold(own, Result::and)
    })
}

/// Does what [`Source::read_runs`] does, on several threads. One thread copies far less than a card's bus carries.
pub fn read_on_all_cores(source: &(impl Source + ?Sized), runs: &Runs, size: usize, into: &mut [u8]) -> Result<()> {
    let threads = cores().min(into.len() / BYTES_FOR_A_THREAD);
    if threads < 2 || source.is_sequential() {
        return source.read_runs(runs, size, into);
    }
    let mut rest = into;
    let parts = Mutex::new(runs.parts(BYTES_FOR_A_THREAD / size).map(|(part, room)| {
        (part, rest.split_off_mut(..rest.len().min(room * size)).expect("no more is taken than is left"))
    }));
    let next = || parts.lock().unwrap_or_else(PoisonError::into_inner).next();
    let read = || std::iter::from_fn(next).try_for_each(|(part, into)| source.read_runs(&part, size, into));
    with_helpers(threads - 1, read, read)
}
