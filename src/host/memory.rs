/// The bytes that one allocation may take of the memory that the machine, this container or this process has free.
pub fn memory_to_spare() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let in_container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(in_container).min(below_own_limits().unwrap_or(u64::MAX)) as usize / 4 * 3
}

/// What `ulimit` leaves, on Linux. Batch schedulers set such limits.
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
const TRIFLE: usize = 32 << 20;

/// Guards something that grows. It asks the system only when the last answer has been outgrown.
#[derive(Clone, Debug, Default)]
pub struct Room {
    allowed: usize,
}

impl Room {
    /// Whether there is memory for `needed` bytes in all, of which `held` have been allocated.
    pub fn fits(&mut self, needed: usize, held: usize) -> bool {
        if needed > self.allowed.max(TRIFLE) {
            self.allowed = held.saturating_add(memory_to_spare());
        }
        needed <= self.allowed.max(TRIFLE)
    }
}
