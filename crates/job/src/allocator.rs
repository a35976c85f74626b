//! The system's allocator, with huge pages for long blocks.
#![allow(unsafe_code, reason = "an allocator's interface")]

use std::alloc::{GlobalAlloc, Layout, System};

/// A block of this size holds a whole huge page wherever it begins.
pub const LEAST_ADVISED_BYTES: usize = 4 << 20;

/// A global allocator that asks Linux to back long blocks with huge pages.
///
/// Each huge number is a fresh mapping, and in small pages its faults take longer than a sum does.
pub struct HugePageAllocator;

// SAFETY: every call goes to the system's allocator as it came.
unsafe impl GlobalAlloc for HugePageAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        advised(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Asks for huge pages under a `block` of any allocator, if it is long, and gives it back.
#[inline]
pub fn advised(block: *mut u8, bytes: usize) -> *mut u8 {
    if bytes >= LEAST_ADVISED_BYTES && !block.is_null() {
        // Whole pages are named, so that the mapping stays in one piece and can still be moved.
        #[cfg(target_os = "linux")]
        // SAFETY: this advice changes no contents. A kernel without huge pages refuses it.
        unsafe {
            let before = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(block.wrapping_sub(before).cast(), before + bytes, libc::MADV_HUGEPAGE);
        }
    }
    block
}
