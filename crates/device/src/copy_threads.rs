//! Threads for the host's copies and checksums of long arrays, where one core is slower than the bus.
//!
//! A transfer is a run of 2 MiB copies, each over in the time that a sleeping thread takes to wake,
//! so these threads are a [`Team`] and not a general pool.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::Team;

/// A chunk takes about as long as waking a thread does, or longer.
const LEAST_CHUNK_BYTES: usize = 256 << 10;
/// More threads than this only wait for the memory.
const MAX_THREADS: usize = 8;

/// Threads for passes over long arrays. Clones have the same threads, and the default is the
/// calling thread alone.
#[derive(Clone)]
pub struct CopyThreads {
    threads: usize,
    team: Arc<Mutex<Team>>,
}

impl Default for CopyThreads {
    fn default() -> Self {
        Self::new(1)
    }
}

impl CopyThreads {
    /// At most `threads`, counting the caller.
    pub fn new(threads: usize) -> Self {
        let threads = threads.min(MAX_THREADS);
        Self { threads, team: Arc::new(Mutex::new(Team::new(threads))) }
    }

    /// Copies a slice to another.
    ///
    /// # Panics
    ///
    /// If their lengths differ.
    pub fn copy<T: Copy + Send + Sync>(&self, to: &mut [T], from: &[T]) {
        assert_eq!(to.len(), from.len());
        let Some(len) = self.chunk_len(from) else { return to.copy_from_slice(from) };
        let mut chunks: Vec<_> = to.chunks_mut(len).zip(from.chunks(len)).collect();
        self.team.lock().run(&mut chunks, |(to, from)| to.copy_from_slice(from));
    }

    /// Takes the `value` of each chunk of `items`, and joins the values from the last down. `join`
    /// gets a chunk's length, its value, and the value of all that follows it.
    pub fn fold<T: Sync, V: Default + Send>(
        &self,
        items: &[T],
        value: impl Fn(&[T]) -> V + Sync,
        join: impl Fn(usize, V, V) -> V,
    ) -> V {
        let Some(len) = self.chunk_len(items) else { return value(items) };
        let mut chunks: Vec<_> = items.chunks(len).map(|chunk| (chunk, V::default())).collect();
        self.team.lock().run(&mut chunks, |(chunk, found)| *found = value(chunk));
        let values = chunks.into_iter().rev().map(|(_, found)| found);
        values.reduce(|rest, found| join(len, found, rest)).unwrap_or_default()
    }

    /// The `value` of each row, of `row` items each.
    pub fn map_rows<T: Sync, V: Send>(
        &self,
        items: &[T],
        row: usize,
        value: impl Fn(&[T]) -> V + Sync,
    ) -> Vec<V> {
        let len = self.chunk_len(items).unwrap_or(items.len()).max(1).next_multiple_of(row);
        let mut chunks: Vec<_> = items.chunks(len).map(|chunk| (chunk, Vec::new())).collect();
        self.team
            .lock()
            .run(&mut chunks, |(chunk, found)| found.extend(chunk.chunks(row).map(&value)));
        chunks.into_iter().flat_map(|(_, found)| found).collect()
    }

    fn chunk_len<T>(&self, items: &[T]) -> Option<usize> {
        let chunks = self.threads.min(size_of_val(items) / LEAST_CHUNK_BYTES);
        (chunks > 1).then(|| items.len().div_ceil(chunks))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_taken_once_and_in_its_place() {
        for (count, len) in [(0, 200_001), (3, 0), (3, 70_001), (3, 200_001), (99, 400_003)] {
            let (threads, items) = (CopyThreads::new(count), Vec::from_iter(0..len as u64));
            let mut copy = vec![1; len];
            threads.copy(&mut copy, &items);
            assert!(copy == items);
            assert!(
                threads
                    .map_rows(&items, 7, |row| row[0])
                    .into_iter()
                    .eq((0..len as u64).step_by(7))
            );
            let join = |len, part: Vec<u64>, rest| [&part[..len], &Vec::from_iter(rest)].concat();
            assert!(threads.fold(&items, <[u64]>::to_vec, join) == items);
        }
    }
}
