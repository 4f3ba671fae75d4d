/// The bytes that one allocation may take of the memory that the machine, or this container, has free.
pub fn memory_to_spare() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let in_container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(in_container) as usize / 4 * 3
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
