//! The words in which kernels report to the host, and prove that they ran to their end.
//!
//! Every workgroup counts itself for the ledger. Each kernel with loops also ends with a loop of two turns, and reports
//! if the driver cut that short.

use cubecl::prelude::*;

/// The highest index at which a refused value is reported exactly. A value that lies further on is reported at some
/// other index beyond this one.
pub const LAST_REPORTED_INDEX: usize = (1 << 31) - 1;

/// The index of each word in the status buffer.
pub struct Status;

impl Status {
    /// The complement of the first index whose value its type refused, or 0.
    pub const REFUSED: usize = 0;
    /// Whether a missing cell was written.
    pub const NULLS: usize = 1;
    /// The number of lanes that did not fit a band.
    pub const MISSED: usize = 2;
    /// Whether the driver cut a thread's loops short.
    pub const STOPPED: usize = 3;
    /// The number of the words above, which start as zeros for each job.
    pub const FLAGS: usize = 4;
    /// The number of workgroups that have run to their end. Nothing clears it.
    pub const WORKGROUPS: usize = 4;
}

/// Counts the workgroup as finished. This is the last step of every kernel, and all its threads must reach it.
#[cube]
pub fn report_workgroup(status: &[Atomic<u32>]) {
    // A card's watchdog may stop one slow thread, so the count waits for them all. A software driver runs a workgroup
    // whole, and a barrier slows it by a tenth.
    let device = cubecl::frontend::comptime::device_properties();
    if comptime!(device.identity.physical.is_some()) {
        sync_cube();
    }
    if UNIT_POS == 0 {
        status[comptime!(Status::WORKGROUPS)].fetch_add(1u32);
    }
}

/// Returns zero in a way that no compiler can fold: no dispatch has 2^20 workgroups along its second axis.
#[cube]
pub fn opaque_zero() -> u32 {
    CUBE_COUNT_Y >> 20
}

/// Ends a kernel that has loops: reports whether the driver cut them short, and then calls [`report_workgroup`].
///
/// Mesa 22's lavapipe gives a thread 65,535 turns in all, and after those ends every loop at its first. So if one more
/// loop takes its two turns, every loop before it took all of its own.
#[cube]
pub fn report_end(status: &[Atomic<u32>]) {
    // The loop must not be unrolled.
    let wanted = 2 + opaque_zero();
    let mut turns = 0u32;
    while turns < wanted {
        turns += 1;
    }
    if turns != wanted {
        status[comptime!(Status::STOPPED)].store(1u32);
    }
    report_workgroup(status);
}
