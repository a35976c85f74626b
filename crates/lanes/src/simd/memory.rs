//! Large buffers, and hints to the cache.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, Weak};
use std::{io, slice};

use bytemuck::Pod;
use memmap2::{MmapMut, MmapRaw};

const CACHE_LINE: usize = 64;
const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;
/// Buffers of these sizes share huge pages, or a ring's registers would take up to eight times their size.
const SHARING: Range<usize> = HUGE_PAGE / 8..HUGE_PAGE / 2 + 1;

thread_local! {
    /// The latest huge page that buffers share, and the part of its map that none has had.
    static UNUSED: RefCell<(Weak<MmapRaw>, Range<usize>)> = const { RefCell::new((Weak::new(), 0..0)) };
}

/// Zeroed memory straight from the system, aligned to a page.
///
/// All but small buffers ask for huge pages. These spare the translation buffers, and spread
/// strided data evenly over caches that are indexed by physical address.
pub struct Pages {
    map: Arc<MmapRaw>,
    /// No other buffer has any of the map's `bytes` from here on.
    start: usize,
    bytes: usize,
}

impl Pages {
    /// Fails if the system has not this much to give.
    pub fn new(bytes: usize) -> io::Result<Self> {
        if !SHARING.contains(&bytes) {
            return Self::mapped(bytes);
        }
        UNUSED.with_borrow_mut(|(latest, unused)| {
            let map = match latest.upgrade().filter(|_| unused.len() >= bytes) {
                Some(map) => map,
                None => {
                    let Self { map, start, .. } = Self::mapped(HUGE_PAGE)?;
                    (*latest, *unused) = (Arc::downgrade(&map), start..start + HUGE_PAGE);
                    map
                }
            };
            let start = unused.start;
            unused.start += bytes.next_multiple_of(PAGE);
            Ok(Self { map, start, bytes })
        })
    }

    fn mapped(bytes: usize) -> io::Result<Self> {
        let page = Self::page(bytes);
        // Pages that are never touched cost nothing, so the slack is free.
        let map = MmapMut::map_anon(bytes.saturating_add(2 * page))?;
        #[cfg(target_os = "linux")]
        if page == HUGE_PAGE {
            // Only a hint: a kernel without huge pages refuses it.
            map.advise(memmap2::Advice::HugePage).ok();
        }
        let address = map.as_ptr().addr();
        Ok(Self {
            start: address.next_multiple_of(page) - address,
            bytes,
            map: Arc::new(map.into()),
        })
    }

    /// The memory that each of many buffers of this size takes.
    pub fn footprint(bytes: usize) -> usize {
        match SHARING.contains(&bytes) {
            true => HUGE_PAGE / (HUGE_PAGE / bytes.next_multiple_of(PAGE)),
            false => bytes.next_multiple_of(Self::page(bytes)),
        }
    }

    fn page(bytes: usize) -> usize {
        if bytes < SHARING.start { PAGE } else { HUGE_PAGE }
    }

    /// The contents. Panics unless they are a whole number of `T`.
    pub fn view<T: Pod>(&self) -> &[T] {
        // SAFETY: these bytes lie in the map, and only `view_mut` of this buffer can write them.
        bytemuck::cast_slice(unsafe { slice::from_raw_parts(self.first(), self.bytes) })
    }

    /// The contents, for writing. Panics as [`view`](Self::view) does.
    pub fn view_mut<T: Pod>(&mut self) -> &mut [T] {
        // SAFETY: these bytes lie in the map, and no other buffer has them.
        bytemuck::cast_slice_mut(unsafe { slice::from_raw_parts_mut(self.first(), self.bytes) })
    }

    fn first(&self) -> *mut u8 {
        self.map.as_mut_ptr().wrapping_add(self.start)
    }
}

/// Starts bringing a `T` into the second-level cache. Any address will do: nothing is read.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    prefetch_lines::<T, false>(address);
}

/// As [`prefetch`], but into the first-level cache.
#[inline(always)]
pub fn prefetch_near<T>(address: *const T) {
    prefetch_lines::<T, true>(address);
}

#[inline(always)]
fn prefetch_lines<T, const NEAR: bool>(address: *const T) {
    for line in 0..size_of::<T>().div_ceil(CACHE_LINE) {
        prefetch_line::<NEAR>(address.cast::<i8>().wrapping_add(line * CACHE_LINE));
    }
}

#[inline(always)]
#[allow(unused_variables, reason = "other processors get no hint")]
fn prefetch_line<const NEAR: bool>(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has this instruction, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if NEAR {
            _mm_prefetch::<_MM_HINT_T0>(address)
        } else {
            _mm_prefetch::<_MM_HINT_T1>(address)
        }
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: every AArch64 processor has this instruction, and it never faults.
    unsafe {
        if NEAR {
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
        } else {
            std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_that_share_huge_pages_start_as_zeros_and_never_overlap() {
        let mut kept = Vec::new();
        for (mark, bytes) in
            (1..40).zip([458_752, 262_144, 1 << 20, 300_001, 9].into_iter().cycle())
        {
            let mut pages = Pages::new(bytes).unwrap();
            assert!(
                pages.view::<u8>() == vec![0; bytes] && pages.first().addr().is_multiple_of(PAGE)
            );
            pages.view_mut::<u8>().fill(mark);
            kept.extend((mark % 3 > 0).then_some((mark, pages)));
        }
        assert!(kept.iter().all(|(mark, pages)| pages.view::<u8>().iter().all(|it| it == mark)));
    }

    #[test]
    fn buffers_take_no_more_than_their_footprint() {
        let buffers = Vec::from_iter((0..12).map(|_| Pages::new(458_752).unwrap()));
        let maps = buffers.chunk_by(|a, b| Arc::ptr_eq(&a.map, &b.map)).count();
        assert_eq!((maps, 12 * Pages::footprint(458_752)), (3, 3 * HUGE_PAGE));
    }
}
