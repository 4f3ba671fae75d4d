/// The bytes that one allocation may take of the memory that the machine, or this container, has free.
pub fn memory_to_spare() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let in_container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(in_container) as usize / 4 * 3
}
