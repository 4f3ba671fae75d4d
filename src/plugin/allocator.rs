//! Tunes how the plugin's process takes memory from the system.

use std::alloc::{GlobalAlloc, Layout, System};

/// From this size on, glibc gives each block a mapping of its own.
const LARGE_BYTES: usize = 32 << 20;

/// Tells glibc to keep freed memory for reuse.
///
/// A streamed table frees each portion just before it decodes the next. glibc would give those pages back to the system
/// each time, and taking them again costs a sixth of the time. The thresholds that are set here are the highest that
/// glibc would reach by itself.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, bytes) in [(libc::M_MMAP_THRESHOLD, LARGE_BYTES), (libc::M_TRIM_THRESHOLD, 2 * LARGE_BYTES)] {
        // SAFETY: `mallopt` takes no pointer, and no other thread has started.
        unsafe { libc::mallopt(setting, bytes as i32) };
    }
}

/// The system's allocator, which also asks Linux for huge pages for large blocks, as NumPy does. With millions of
/// groups, taking their memory a small page at a time is half of the work.
pub struct Allocator;

fn advise_huge_pages(block: *mut u8, bytes: usize) -> *mut u8 {
    if bytes >= LARGE_BYTES && !block.is_null() {
        #[cfg(target_os = "linux")]
        // SAFETY: this advice changes no contents, and a refusal changes nothing. The range starts with the block's
        // first page, so that its mapping stays one piece and can still grow without a copy.
        unsafe {
            let before = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(block.wrapping_sub(before).cast(), before + bytes, libc::MADV_HUGEPAGE);
        }
    }
    block
}

// SAFETY: each call goes to `System` with the caller's own guarantees, and its result comes back unchanged.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advise_huge_pages(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advise_huge_pages(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        advise_huge_pages(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
