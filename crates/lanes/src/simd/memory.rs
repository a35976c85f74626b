//! Large buffers, and hints to the cache.

use std::io;

use bytemuck::Pod;
use memmap2::MmapMut;

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// Zeroed memory straight from the system, aligned to a page.
///
/// All but small buffers ask for huge pages. These spare the translation buffers, and spread
/// strided data evenly over caches that are indexed by physical address.
pub struct Pages {
    map: MmapMut,
    start: usize,
    bytes: usize,
}

impl Pages {
    /// Fails if the system has not this much to give.
    pub fn new(bytes: usize) -> io::Result<Self> {
        let page = Self::page(bytes);
        // Pages that are never touched cost nothing, so the slack is free.
        let map = MmapMut::map_anon(bytes.saturating_add(2 * page))?;
        #[cfg(target_os = "linux")]
        if page == HUGE_PAGE {
            // Only a hint: a kernel without huge pages refuses it.
            map.advise(memmap2::Advice::HugePage).ok();
        }
        let address = map.as_ptr().addr();
        Ok(Self { start: address.next_multiple_of(page) - address, bytes, map })
    }

    /// The most memory that a buffer of this size takes.
    pub fn footprint(bytes: usize) -> usize {
        bytes.next_multiple_of(Self::page(bytes))
    }

    fn page(bytes: usize) -> usize {
        if bytes < HUGE_PAGE / 8 { 4096 } else { HUGE_PAGE }
    }

    /// The contents. Panics unless they are a whole number of `T`.
    pub fn view<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[self.start..][..self.bytes])
    }

    /// The contents, for writing. Panics as [`view`](Self::view) does.
    pub fn view_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[self.start..][..self.bytes])
    }
}

/// Starts bringing a `T` into the second-level cache. Any address will do: nothing is read.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    for line in 0..size_of::<T>().div_ceil(CACHE_LINE) {
        prefetch_line(address.cast::<i8>().wrapping_add(line * CACHE_LINE));
    }
}

#[inline(always)]
#[allow(unused_variables, reason = "other processors get no hint")]
fn prefetch_line(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has this instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: every AArch64 processor has this instruction, and it never faults.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}
