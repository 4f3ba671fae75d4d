//! Decodes the parts of a file on several threads, and takes what they give in order.

use super::cores::cores;
use crate::error::{Error, Result};
use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Mutex, PoisonError};

/// One thread takes all that these give, so more would only hold more memory.
const MOST_THREADS: usize = 8;
/// What a part may give before its turn comes: a usual row group of Parquet, in batches.
const ITEMS_AHEAD: usize = 16;

/// Work that gives some items.
pub type Part<'a, T> = Box<dyn FnOnce(&mut dyn FnMut(T) -> Result<()>) -> Result<()> + Send + 'a>;

/// Only one thread at a time asks for the next part, so that should be quick.
pub type Parts<'a, T> = Box<dyn Iterator<Item = Result<Part<'a, T>>> + Send + 'a>;

/// Shows `take` the items of each part in turn, on the calling thread, until it breaks. An error counts where it lies in
/// that order, so it does not depend on which thread was quickest.
pub fn in_order<'a, T: Send + 'a>(
    parts: Parts<'a, T>,
    mut take: impl FnMut(T) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let (parts, threads) = (&Mutex::new(parts), cores().min(MOST_THREADS));
    std::thread::scope(|scope| {
        let (announce, announced) = sync_channel(threads);
        for number in 0..threads {
            let announce = announce.clone();
            let started = std::thread::Builder::new().spawn_scoped(scope, move || decode(parts, &announce));
            if let (0, Err(error)) = (number, started) {
                return Err(Error::TooLarge(format!("the system refused a thread to read with: {error}")));
            }
        }
        drop(announce);
        // Leaving drops the receivers, which ends the threads.
        for item in announced.into_iter().flatten() {
            if take(item?)?.is_break() {
                break;
            }
        }
        Ok(())
    })
}

/// Each part has a channel of its own, which is announced while the lock keeps the parts in order.
fn decode<'a, T: 'a>(parts: &Mutex<Parts<'a, T>>, announce: &SyncSender<Receiver<Result<T>>>) {
    loop {
        let (items, receiver) = sync_channel(ITEMS_AHEAD);
        let mut turn = parts.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(part) = turn.next() else { return };
        if announce.send(receiver).is_err() {
            return;
        }
        if part.is_err() {
            *turn = Box::new(std::iter::empty());
        }
        drop(turn);
        let mut give = |item| items.send(Ok(item)).map_err(|_| Error::Interrupted);
        if let Err(error) = part.and_then(|part| part(&mut give)) {
            // Nobody listens if the error is that nobody listens.
            _ = items.send(Err(error));
            return;
        }
    }
}
