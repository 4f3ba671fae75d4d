//! The proof that a device did all that it was given.
//!
//! A driver may report work as finished that it cut short or never ran, as Metal does for a command buffer that failed.
//! So the last step of every workgroup adds one to a counter on the device, and the commands between kernels leave
//! [traces](super::traces). The host counts all that it gives out. Each read brings the counters with it, and is
//! believed only if they add up. A read that never ran shows those of an earlier one, which are too low.
//!
//! ```text
//! page 0            page 1            page 2
//! ┌───────────────┐ ┌───────┬───────┐ ┌───────┬───────┐
//! │    traces     │ │ flags │ count │ │ flags │ count │  ...
//! └───────────────┘ └───────┴───────┘ └───────┴───────┘
//!                   lent to a job     lent to another
//! ```
//!
//! One ledger serves all threads, because a submission carries the work of them all. Each job's kernels count in the
//! page that holds its flags, because some have no binding to spare for a second.
//!
//! If the counters do not add up, every job that is under way fails. The next job starts the ledger anew, and drops all
//! that was cached.

use super::health::Health;
use crate::error::{Error, Result};
use crate::kernels::launch::BINDING_ALIGNMENT;
use crate::kernels::status::Status;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub const PAGE_BYTES: usize = BINDING_ALIGNMENT;
pub const PAGE_WORDS: usize = PAGE_BYTES / size_of::<u32>();
/// One more than the most jobs that can have kernels under way at once.
pub const PAGES: usize = 4096;

/// The host's side of the ledger.
pub struct Ledger(Mutex<Books>);

struct Books {
    /// The sum that the counters will add up to. It wraps, as they do.
    expected: u32,
    /// How often the counters have been set anew.
    opening: usize,
    /// The state of each page that has ever been lent.
    pages: Vec<PageState>,
    /// The number of transfers so far, which are writes, clears and copies. No job is known to have made them.
    transfers: usize,
    /// The number of those transfers that are known to have been done.
    proven: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum PageState {
    Lent,
    Clean,
    MayHaveFlags,
}

/// What a copy of the pages must show.
pub struct Audit {
    /// The size of the pages in use.
    pub bytes: usize,
    expected: u32,
    opening: usize,
}

/// A copy of the pages that has passed its audit.
pub struct Statement(Vec<u32>);

impl Statement {
    pub fn flags(&self, page: usize) -> &[u32] {
        &self.0[page * PAGE_WORDS..][..Status::FLAGS]
    }
}

impl Ledger {
    pub fn new() -> Self {
        Self(Mutex::new(Books { expected: 0, opening: 0, pages: vec![PageState::Lent], transfers: 0, proven: 0 }))
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Forgets what was expected, and returns the words to write to the pages. Any job that is under way must be
    /// failing.
    pub fn open(&self) -> Vec<u32> {
        let mut books = self.books();
        // The count starts at random, so that what a buffer holds from before does not add up by chance.
        (books.expected, books.opening) = (RandomState::new().hash_one(()) as u32, books.opening + 1);
        let mut words = vec![0; books.pages.len() * PAGE_WORDS];
        words[0] = books.expected;
        words
    }

    /// Lends a page to a job's kernels. Returns its number, and whether its flags must be cleared first.
    pub fn lend(&self) -> Result<(usize, bool)> {
        let pages = &mut self.books().pages;
        let page = pages.iter().position(|&state| state != PageState::Lent).unwrap_or(pages.len());
        if page == PAGES {
            return Err(Error::TooLarge(message!("a device takes at most {} calls at once", PAGES - 1)));
        }
        if page == pages.len() {
            pages.push(PageState::Clean);
        }
        Ok((page, std::mem::replace(&mut pages[page], PageState::Lent) == PageState::MayHaveFlags))
    }

    /// Takes a page back. The latest `statement`, if there is one, shows whether the page's flags are still clear.
    pub fn take_back(&self, page: usize, statement: Option<&Statement>) {
        let is_clean = statement.is_some_and(|statement| statement.flags(page).iter().all(|&flag| flag == 0));
        self.books().pages[page] = if is_clean { PageState::Clean } else { PageState::MayHaveFlags };
    }

    /// Counts workgroups or traces that have been recorded.
    pub fn expect(&self, count: u32) {
        let mut books = self.books();
        books.expected = books.expected.wrapping_add(count);
    }

    /// Returns the size of all the pages that have ever been lent.
    pub fn bytes_in_use(&self) -> usize {
        self.books().pages.len() * PAGE_BYTES
    }

    /// Returns what a copy of the first `bytes` of the pages must show, if it follows all the work so far.
    pub fn audit(&self, bytes: usize) -> Audit {
        let Books { expected, opening, .. } = *self.books();
        Audit { bytes, expected, opening }
    }

    /// Checks a copy of the pages against its audit. Work that is missing may be any thread's, so it is a fault of
    /// every job that is under way. `transfers` is what [`Self::transfers_so_far`] returned before the copy was queued.
    pub fn check(&self, audit: Audit, copy: &[u8], transfers: usize, health: &Health) -> Result<Statement> {
        let (words, mut books) = (bytemuck::pod_collect_to_vec::<u8, u32>(copy), self.books());
        let (traces, of_jobs) = words.split_at(PAGE_WORDS);
        let counters = traces.iter().chain(of_jobs.iter().skip(Status::WORKGROUPS).step_by(PAGE_WORDS));
        if counters.fold(0u32, |sum, &counter| sum.wrapping_add(counter)) == audit.expected {
            books.proven = books.proven.max(transfers);
            return Ok(Statement(words));
        }
        let fault = "the driver reported work as finished that it had not done";
        // If the ledger has been opened anew, the fault is known already, and the jobs that have started since have no
        // part in it.
        if books.opening == audit.opening {
            health.note_fault(fault);
        }
        Err(Error::Kernel(fault.into()))
    }

    /// Counts a write, a clear or a copy, once it is queued.
    pub fn note_transfer(&self) {
        self.books().transfers += 1;
    }

    pub fn transfers_so_far(&self) -> usize {
        self.books().transfers
    }

    /// Returns whether any thread has queued a transfer after the first `so_far`, and that transfer is not yet proven.
    pub fn has_unproven_transfers_since(&self, so_far: usize) -> bool {
        let books = self.books();
        books.transfers > so_far.max(books.proven)
    }
}
