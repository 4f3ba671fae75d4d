//! A kernel that cannot be compiled, for tests of what follows when one is not.

use super::memory::report_launch;
use super::{Launch, bind, grid, workgroup};
use cubecl::prelude::*;

#[cube(launch_unchecked)]
fn broken(status: &mut [Atomic<u32>]) {
    // More workgroup memory than any device has.
    let excessive = Shared::<[Atomic<u32>]>::new_slice(comptime!(1usize << 24));
    status[UNIT_POS as usize % 2].fetch_and(excessive[UNIT_POS as usize].fetch_add(1u32));
    report_launch(&*status);
}

impl Launch<'_> {
    pub fn broken(&self) {
        // SAFETY: it touches only the first words of the status.
        unsafe { broken::launch_unchecked(self.client, grid(1, 1, 1), workgroup(), bind(self.status)) }
    }
}
