//! Works on the parts of a table on several threads, and gives what they make in order.

use super::cores::with_helpers;
use crate::error::{Error, Result};
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

/// How long the caller waits for an item before it checks whether to stop.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A piece of work, which passes each item that it makes to a callback.
pub type Part<'a, T> = Box<dyn FnOnce(&mut dyn FnMut(T) -> Result<()>) -> Result<()> + Send + 'a>;

/// The parts of some work, in order. Only one thread at a time asks for the next part, so making one should be quick.
pub type Parts<'a, T> = Box<dyn Iterator<Item = Result<Part<'a, T>>> + Send + 'a>;

/// The receiver of the items of one part.
type Channel<T> = Receiver<Result<T>>;

/// A stream of the items of each part in turn. An error counts where it lies in that order, so it does not depend on
/// which thread was quickest. Dropping the stream ends the threads.
pub struct InOrder<T> {
    /// The receiver of each part's channel. It and `current` are `None` once the stream has ended.
    announced: Option<Receiver<Channel<T>>>,
    current: Option<Channel<T>>,
    is_stopped: Arc<AtomicBool>,
    leader: Option<JoinHandle<()>>,
}

/// The threads' end of an [`InOrder`].
pub struct Crew<T> {
    pub threads: usize,
    items_ahead: usize,
    announce: SyncSender<Channel<T>>,
    is_stopped: Arc<AtomicBool>,
}

impl<T: Send + 'static> InOrder<T> {
    /// Starts a stream. `lead` runs on a thread of its own, so that it can own what the parts borrow. A part may give
    /// up to `items_ahead` items before its turn comes.
    pub fn start(threads: usize, items_ahead: usize, lead: impl FnOnce(&Crew<T>) + Send + 'static) -> Result<Self> {
        let ((announce, announced), is_stopped) = (sync_channel(2 * threads), Arc::<AtomicBool>::default());
        let crew = Crew { threads, items_ahead, announce, is_stopped: is_stopped.clone() };
        let refused = |error| Error::TooLarge(message!("the system refused a thread to read with: {error}"));
        let leader = std::thread::Builder::new().spawn(move || lead(&crew)).map_err(refused)?;
        Ok(Self { announced: Some(announced), current: None, is_stopped, leader: Some(leader) })
    }
}

impl<T> InOrder<T> {
    /// Returns the next item, or `None` after the last. `watch` is called before each wait, and an error from it ends
    /// the waiting.
    pub fn next(&mut self, watch: &dyn Fn() -> Result<()>) -> Result<Option<T>> {
        while let Some(announced) = &self.announced {
            watch()?;
            match &self.current {
                Some(current) => match current.recv_timeout(POLL_INTERVAL) {
                    Ok(item) => return item.map(Some),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => self.current = None,
                },
                None => match announced.recv_timeout(POLL_INTERVAL) {
                    Ok(part) => self.current = Some(part),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => self.end(),
                },
            }
        }
        Ok(None)
    }

    /// Stops the threads, waits for them, and passes on any panic. A part whose thread panicked looks like one that has
    /// ended, so the panic must not be lost.
    fn end(&mut self) {
        self.is_stopped.store(true, Ordering::Relaxed);
        (self.announced, self.current) = (None, None);
        if let Some(Err(panic)) = self.leader.take().map(JoinHandle::join)
            && !std::thread::panicking()
        {
            resume_unwind(panic);
        }
    }
}

impl<T> Drop for InOrder<T> {
    fn drop(&mut self) {
        self.end();
    }
}

impl<T: Send> Crew<T> {
    /// Fails once nobody wants any more items. Long work that gives none should ask.
    pub fn check_wanted(&self) -> Result<()> {
        if self.is_stopped.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Works through the parts on all the threads. Each thread makes a `worker`, and calls `work` with each part that
    /// it takes and that part's number. At the end it calls `work` with `None`, to flush whatever the worker has kept.
    /// Those items come after the items of the parts.
    pub fn run<P: Send, W>(
        &self,
        parts: Result<impl Iterator<Item = Result<P>> + Send>,
        worker: impl Fn() -> W + Sync,
        work: impl Fn(&mut W, Option<(usize, P)>, &mut dyn FnMut(T) -> Result<()>) -> Result<()> + Sync,
    ) {
        let (parts, failure) = match parts {
            Ok(parts) => (Some(parts), None),
            Err(error) => (None, Some(Err(error))),
        };
        let queue = Mutex::new(Some(failure.into_iter().chain(parts.into_iter().flatten()).enumerate()));
        let take_parts = || {
            let mut worker = worker();
            loop {
                // Each part has a channel of its own, which is announced while the lock keeps the parts in order.
                let (items, receiver) = sync_channel(self.items_ahead);
                let mut turn = queue.lock().unwrap_or_else(PoisonError::into_inner);
                let part = turn.as_mut().and_then(Iterator::next).map(|(number, part)| part.map(|part| (number, part)));
                let is_last = !matches!(part, Some(Ok(_)));
                turn.take_if(|_| is_last);
                self.announce.send(receiver).map_err(|_| Error::Interrupted)?;
                drop(turn);
                let mut give = |item| items.send(Ok(item)).map_err(|_| Error::Interrupted);
                if let Err(error) = part.transpose().and_then(|part| work(&mut worker, part, &mut give)) {
                    return items.send(Err(error)).map_err(|_| Error::Interrupted);
                }
                if is_last {
                    return Ok(());
                }
            }
        };
        // The only error is that nobody listens.
        _ = with_helpers(self.threads - 1, take_parts, take_parts);
    }
}
