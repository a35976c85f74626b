//! The threads and the buffer of a processor's products, which floats and primes both use.

use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::{Pod, cast_slice_mut};
use parking_lot::Mutex;
use residuum_device::Team;
use residuum_lanes::simd::Pages;

use crate::Error;
use crate::cpu::Threads;
use crate::resident::pages;

/// A thread reads this many limbs in about the time that it takes to wake.
const LEAST_PART_LIMBS: usize = 1 << 14;

pub(super) struct Workspace {
    pub threads: usize,
    team: Mutex<Team>,
    buffer: Option<Pages>,
}

impl Workspace {
    pub fn new(threads: usize) -> Self {
        Self { threads, team: Team::new(threads).into(), buffer: None }
    }

    /// The greatest `value` of the threads' parts of `limbs`.
    pub fn greatest_of_parts(&self, limbs: &[u64], value: impl Fn(&[u64]) -> u64 + Sync) -> u64 {
        let mut threads = Threads::of(&self.team, self.threads.min(limbs.len() / LEAST_PART_LIMBS));
        let (greatest, parts) = (AtomicU64::new(0), limbs.chunks(threads.part(limbs.len(), 1)));
        threads.run(parts, |part| _ = greatest.fetch_max(value(part), Ordering::Relaxed));
        greatest.into_inner()
    }

    /// So many `items` of the buffer, with any contents, and so many `threads`.
    pub fn take<T: Pod>(
        &mut self,
        items: usize,
        threads: usize,
    ) -> Result<(&mut [T], Threads<'_>), Error> {
        let bytes = items * size_of::<T>();
        let kept = self.buffer.take().filter(|buffer| buffer.view::<u8>().len() >= bytes);
        let buffer = self.buffer.insert(kept.map_or_else(|| pages(bytes), Ok)?);
        let items = cast_slice_mut(&mut buffer.view_mut::<u8>()[..bytes]);
        Ok((items, Threads::of(&self.team, threads)))
    }
}
