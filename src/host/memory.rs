//! The guard on the host's memory. Running out of it would end the process, and every array with it.

use sysinfo::{CGroupLimits, ProcessRefreshKind, ProcessesToUpdate, System};

/// Returns the bytes that one allocation may take: three quarters of the least that the machine, this cgroup or this
/// process has free.
pub fn memory_to_spare() -> usize {
    let mut system = System::new();
    system.refresh_memory();
    // On macOS, what sysinfo calls available includes the pages that programs are using.
    let in_machine = match cfg!(target_os = "macos") {
        true => system.total_memory().saturating_sub(system.used_memory()),
        false => system.available_memory(),
    };
    // The root cgroup has a container's limits. Slurm and systemd set theirs further down.
    let cgroups = [system.cgroup_limits(), own_cgroup(&mut system)].into_iter().flatten();
    let in_cgroups = cgroups.map(|limits| limits.total_memory.saturating_sub(limits.rss));
    in_cgroups.chain(below_own_limits()).fold(in_machine, u64::min) as usize / 4 * 3
}

fn own_cgroup(system: &mut System) -> Option<CGroupLimits> {
    let own = sysinfo::get_current_pid().ok().filter(|_| cfg!(target_os = "linux"))?;
    let nothing_more = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing_more);
    system.process(own)?.cgroup_limits()
}

/// Returns the bytes that the limits of `ulimit` leave to this process, on Linux. Batch schedulers set such limits.
fn below_own_limits() -> Option<u64> {
    let [limits, status] = ["limits", "status"].map(|file| std::fs::read_to_string(format!("/proc/self/{file}")).ok());
    let number_after = |text: &Option<String>, label: &str| {
        text.as_ref()?.split_once(label)?.1.split_whitespace().next()?.parse::<u64>().ok()
    };
    let left =
        |(limit, used_kib)| Some(number_after(&limits, limit)?.saturating_sub(1024 * number_after(&status, used_kib)?));
    [("Max data size", "VmData:"), ("Max address space", "VmSize:")].into_iter().filter_map(left).min()
}

/// Up to this many bytes are not worth asking the system about.
const UNCHECKED_BYTES: usize = 32 << 20;

/// A guard on the memory of something that grows. It asks the system again only when the last answer has been outgrown.
#[derive(Clone, Debug, Default)]
pub struct MemoryGuard {
    allowed: usize,
}

impl MemoryGuard {
    /// Returns whether there is memory for `needed` bytes in all, of which `held` have been allocated.
    pub fn fits(&mut self, needed: usize, held: usize) -> bool {
        if needed > self.allowed.max(UNCHECKED_BYTES) {
            self.allowed = held.saturating_add(memory_to_spare());
        }
        needed <= self.allowed.max(UNCHECKED_BYTES)
    }
}
