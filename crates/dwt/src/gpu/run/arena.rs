//! A card's memory for numbers that come and go. The driver's own allocations wait for the card.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use range_alloc::RangeAllocator;
use residuum_device::Error::OutOfMemory;
use residuum_device::{Buffer, Queue};

use crate::error::Error;

/// Kernels find the 32-bit words of a chunk by 32-bit offsets.
pub const MOST_CHUNK_LIMBS: usize = 1 << 31;
/// The first chunk is this part of the arena, and each later one doubles the whole.
const FIRST_CHUNK_SHARE: usize = 256;
/// Blocks start on cache lines.
const ALIGNMENT_LIMBS: usize = 16;

/// Hands out blocks of a few large buffers. All their uses must be on one queue, whose order lets a
/// block serve again while work on it is still to run.
pub struct Arena {
    most_limbs: usize,
    chunks: Mutex<Vec<Arc<Chunk>>>,
}

struct Chunk {
    buffer: Buffer<i64>,
    free: Mutex<RangeAllocator<usize>>,
}

/// Limbs of an [`Arena`], until it is dropped.
pub struct Block {
    chunk: Arc<Chunk>,
    range: Range<usize>,
}

impl Arena {
    pub fn new(most_bytes: u64) -> Self {
        Self { most_limbs: (most_bytes / 8) as usize, chunks: Mutex::default() }
    }

    /// A block whose limbs are not set.
    pub fn allocate(&self, queue: &Queue, limbs: usize) -> Result<Block, Error> {
        let (limbs, mut chunks) = (limbs.next_multiple_of(ALIGNMENT_LIMBS), self.chunks.lock());
        let from = |chunk: &Arc<Chunk>| {
            let range = chunk.free.lock().allocate_range(limbs).ok()?;
            Some(Block { chunk: Arc::clone(chunk), range })
        };
        if let Some(block) = chunks.iter().find_map(from) {
            return Ok(block);
        }
        chunks.retain(|chunk| !chunk.free.lock().is_empty());
        let held: usize = chunks.iter().map(|chunk| chunk.buffer.len()).sum();
        let largest = MOST_CHUNK_LIMBS.min((queue.info().max_buffer_bytes / 8) as usize);
        let room = largest.min(self.most_limbs - held);
        if limbs > room {
            let reason = format!("its numbers may take {} bytes", 8 * self.most_limbs);
            return Err(OutOfMemory { device: queue.info().to_string(), reason }.into());
        }
        let len = held.max(4 * limbs).max(self.most_limbs / FIRST_CHUNK_SHARE).min(room);
        let chunk =
            Chunk { buffer: queue.allocate(len)?, free: RangeAllocator::new(0..len).into() };
        chunks.push(Arc::new(chunk));
        Ok(chunks.last().and_then(from).expect("the new chunk is long enough"))
    }
}

impl Block {
    pub fn buffer(&self) -> &Buffer<i64> {
        &self.chunk.buffer
    }

    pub fn start(&self) -> usize {
        self.range.start
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.chunk.free.lock().free_range(self.range.clone());
    }
}
