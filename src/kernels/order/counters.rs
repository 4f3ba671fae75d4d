//! Counts in memory that many threads add to.

use crate::kernels::launch::{Buffer, bind};
use cubecl::prelude::*;

/// Several copies of a run of counts, which the host adds up. Workgroups that shared one copy would wait for each
/// other.
pub struct Counters {
    pub buffer: Buffer,
    pub len: usize,
    pub copies: usize,
}

/// [`Counters`] as a kernel sees them.
#[derive(CubeLaunch, CubeType)]
pub struct Counts {
    words: Box<[Atomic<u32>]>,
    len: u32,
    copies: u32,
}

impl Counters {
    pub(super) fn argument(&self) -> CountsLaunch {
        CountsLaunch::new(bind(&self.buffer), self.len as u32, self.copies as u32)
    }
}

/// A thread's latest elements, as far back as they have had the same counter. Together they take one atomic addition.
#[derive(CubeType)]
pub struct Streak {
    /// The word at which the workgroup's copy of the counts starts.
    copy: u32,
    counter: u32,
    count: u32,
}

#[cube]
pub fn start(counts: &Counts) -> Streak {
    Streak { copy: CUBE_POS_X % counts.copies * counts.len, counter: 0u32.runtime(), count: 0u32.runtime() }
}

#[cube]
pub fn add(counts: &Counts, streak: &mut Streak, counter: u32) {
    if counter != streak.counter {
        end(counts, &*streak);
        streak.count = 0u32;
        streak.counter = counter;
    }
    streak.count += 1;
}

/// Adds any number of elements to a counter.
#[cube]
pub fn add_many(counts: &Counts, counter: u32, count: u32) {
    end(counts, &Streak { copy: start(counts).copy, counter, count });
}

#[cube]
pub fn end(counts: &Counts, streak: &Streak) {
    if streak.count != 0 {
        counts.words[(streak.copy + streak.counter) as usize].fetch_add(streak.count);
    }
}
