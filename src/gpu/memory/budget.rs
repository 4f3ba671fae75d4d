//! Decides how much of a device's memory may be used, and for what.
//!
//! Many drivers never refuse: they page to the host, or kill the process later. So the sizes decide, not the driver.
//!
//! ```text
//! ├─ arrays, cached files and tables ─┼─ scratch ─┼─ the driver's own ─┤
//!                                     ├─────────── headroom ───────────┤
//! ```

use crate::plan::tuning::{HEADROOM_BYTES, HEADROOM_SHARE, LARGEST_PAGE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The memory outlives the call, and so counts against this limit of the caller's.
    Held { limit: usize },
    /// The memory is for the call's own work, which can then go on when held memory has reached its limits.
    Scratch,
}

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub capacity: usize,
}

/// The bytes that have been reserved, by their use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub held: usize,
    pub scratch: usize,
    /// The bytes of the buffers that wait to be used again.
    pub idle: usize,
}

impl Usage {
    pub fn of(&mut self, purpose: Purpose) -> &mut usize {
        match purpose {
            Purpose::Held { .. } => &mut self.held,
            Purpose::Scratch => &mut self.scratch,
        }
    }
}

impl Budget {
    /// The budget of a driver that runs on the processor, whose heap says nothing of the host's free memory.
    pub const UNBOUNDED: Self = Self { capacity: usize::MAX };

    /// Returns the bytes that held memory must leave free.
    pub fn headroom(self) -> usize {
        let [least, most] = HEADROOM_BYTES;
        (self.capacity / HEADROOM_SHARE).clamp(least, most).min(self.capacity / 2)
    }

    /// Returns the part of the headroom that is left for scratch.
    pub fn scratch(self) -> usize {
        self.headroom() / 4
    }

    /// Returns the rest of the headroom, which is left for writes on their way and for the unused ends of the driver's
    /// pages.
    pub fn margin(self) -> usize {
        self.headroom() - self.scratch()
    }

    /// Returns the most bytes that one page, or all the writes together, may take. The margin holds several such
    /// shares.
    pub fn margin_share(self) -> usize {
        (self.headroom() / 8).min(LARGEST_PAGE)
    }

    /// Returns the largest reservation that can be granted.
    pub fn room(self, usage: Usage, purpose: Purpose) -> usize {
        let in_all = (self.capacity - self.margin()).saturating_sub(usage.held + usage.scratch + usage.idle);
        match purpose {
            Purpose::Held { limit } => {
                in_all.min(limit.min(self.capacity - self.headroom()).saturating_sub(usage.held))
            }
            Purpose::Scratch => in_all,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_leave_room_for_scratch_and_both_for_the_driver() {
        let (budget, unlimited) = (Budget { capacity: 256 << 20 }, Purpose::Held { limit: usize::MAX });
        assert_eq!(budget.room(Usage::default(), unlimited), 192 << 20);
        let full = Usage { held: 192 << 20, ..Usage::default() };
        assert_eq!((budget.room(full, unlimited), budget.room(full, Purpose::Scratch)), (0, 16 << 20));
        assert_eq!(budget.room(Usage { held: 10, scratch: 500, idle: 0 }, Purpose::Held { limit: 100 }), 90);
    }
}
