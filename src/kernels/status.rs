//! The words in which kernels report to the host, and prove that they ran to their end.

use cubecl::prelude::*;

/// A refused value that lies further on is reported at some other index beyond this one.
pub const LAST_REPORTED_INDEX: usize = (1 << 31) - 1;

pub struct Status;

impl Status {
    /// The complement of the first index whose value its type refused, or 0.
    pub const REFUSED: usize = 0;
    /// Whether a missing cell was written.
    pub const NULLS: usize = 1;
    /// How many lanes did not fit a band.
    pub const MISSED: usize = 2;
    /// Whether the driver cut a thread's loops short.
    pub const STOPPED: usize = 3;
    /// The words above, which start as zeros for each job.
    pub const FLAGS: usize = 4;
    /// Every workgroup adds one, and nothing clears it.
    pub const WORKGROUPS: usize = 4;
}

/// The last step of every kernel, which all its threads must come to.
#[cube]
pub fn report_workgroup(status: &[Atomic<u32>]) {
    // A card's watchdog may stop one slow thread. A software driver runs a workgroup whole, and a barrier slows it by a
    // tenth.
    let device = cubecl::frontend::comptime::device_properties();
    if comptime!(device.identity.physical.is_some()) {
        sync_cube();
    }
    if UNIT_POS == 0 {
        status[comptime!(Status::WORKGROUPS)].fetch_add(1u32);
    }
}

/// Zero, which no compiler can know: no dispatch has this many workgroups.
#[cube]
pub fn hidden_zero() -> u32 {
    CUBE_COUNT_Y >> 20
}

/// [`report_workgroup`] for a kernel that has loops.
///
/// Mesa 22's lavapipe gives a thread 65,535 turns in all, and after those ends every loop at its first. So if one more
/// loop takes its two turns, every loop before it took all of its own.
#[cube]
pub fn report_end(status: &[Atomic<u32>]) {
    // The loop must not be unrolled.
    let wanted = 2 + hidden_zero();
    let mut turns = 0u32;
    while turns < wanted {
        turns += 1;
    }
    if turns != wanted {
        status[comptime!(Status::STOPPED)].store(1u32);
    }
    report_workgroup(status);
}
