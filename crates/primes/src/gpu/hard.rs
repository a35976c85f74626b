//! D: a piece is cut into segments, which one *pass* of launches takes through all the stages.

use std::ops::Range;

use residuum_device::{Buffer, Queue};

use super::GpuWorker;
use super::block::{THREADS, blocks_for};
use super::hard_kernels::{BATCH, FAN, MOST_SEGMENTS};
use super::kernels::{Kernels, Name};
use super::sizes::BlockSizes;
use super::uploads::Uploads;
use crate::Error;
use crate::gourdon::{Leaves, PATTERN_PRIMES, Piece, SieveStage, Tally, Term};
use crate::host::Host;
use crate::pattern::Pattern;

pub struct Hard {
    pub pass_words: u64,
    pattern: Buffer<u8>,
    descriptions: Buffer<SieveStage>,
    composites: Buffer<u32>,
    keys: Buffer<i16>,
    segments: Buffer<u32>,
    /// A count and a weight for each stage of a batch and each segment.
    rows: Buffer<[u32; 2]>,
    /// A count and a weight for each stage, over the whole pass.
    results: Buffer<[u32; 2]>,
}

impl Hard {
    pub fn new(
        to @ (queue, _): (&Queue, &Host),
        sizes: &BlockSizes,
        leaves: &Leaves,
        uploads: &mut Uploads,
    ) -> Result<Self, Error> {
        let pass_words = u64::from(sizes.hard_segments() * sizes.hard_halves / 2);
        let pass_words = pass_words.min(leaves.end(Term::D));
        // The last segment may stick out, and so may the last block that fills it.
        let halves = 2 * pass_words as usize + (sizes.hard_halves + THREADS) as usize;
        Ok(Self {
            pattern: uploads.add(
                to,
                &Pattern::new(&PATTERN_PRIMES, |period| 4 * period).bytes,
                1,
            )?,
            descriptions: uploads.add(to, &leaves.stages, 1)?,
            composites: uploads.add(to, &leaves.composites.numbers, 1)?,
            keys: uploads.add(to, &leaves.composites.keys, 1)?,
            segments: queue.allocate(halves)?,
            rows: queue.allocate((BATCH * MOST_SEGMENTS) as usize)?,
            results: queue.allocate(leaves.stages.len())?,
            pass_words,
        })
    }
}

impl GpuWorker<'_> {
    /// Leaves thin out as 1/n², and a launch lasts as long as its fullest segment. So a piece with
    /// many leaves is taken in passes that each reach only half as far again.
    pub(super) fn hard(&self, piece: &Piece) -> Result<Tally, Error> {
        let is_crowded = piece.leaves > self.kernels.sizes.leaves_per_launch / 256;
        let (mut tally, mut left) = (Tally::default(), piece.words.clone());
        while !left.is_empty() {
            let reach = left.start + (left.start / 2).max(left.end / 8) + 1;
            let end = if is_crowded { left.end.min(reach) } else { left.end };
            tally.append(&self.pass(&(left.start..end))?);
            left.start = end;
        }
        Ok(tally)
    }

    fn pass(&self, words: &Range<u64>) -> Result<Tally, Error> {
        let (hard, kernels @ Kernels { queue, sizes, .. }) = (&self.hard, &self.kernels);
        let stages = self.leaves.stages_from(words.start).len() as u32;
        let halves = 2 * (words.end - words.start) as u32;
        // Whole waves of blocks, with segments shorter than a block can hold if need be.
        let waves = halves.div_ceil(sizes.hard_resident * sizes.hard_halves);
        let segments = (waves * sizes.hard_resident).min(sizes.hard_segments());
        let len = halves.div_ceil(segments).next_multiple_of(FAN);
        let segments = halves.div_ceil(len);

        let phase = 2 * words.start % u64::from(PATTERN_PRIMES.iter().product::<u32>());
        let args = args![&hard.segments, &hard.pattern, phase as u32, halves];
        let blocks = blocks_for((segments * len).into());
        let mut launches = vec![kernels.launch(Name::HardStart, blocks, &args)];
        let buffers =
            args![&hard.composites, &hard.keys, &hard.descriptions, &hard.segments, &hard.rows];
        for first in (0..stages).step_by(BATCH as usize) {
            let batch = BATCH.min(stages - first);
            let numbers = args![2 * words.start as i64, 2 * words.end as i64, len, first, batch];
            let args = [&self.leaf_args()[..], &buffers, &numbers].concat();
            launches.push(kernels.launch(Name::HardLeaves, segments, &args));
            let args = args![&hard.rows, &hard.results, self.sieve.totals.arg(), segments, first];
            launches.push(kernels.launch(Name::HardJoin, batch, &args));
        }
        queue.clear(&hard.results)?;
        queue.run(&launches)?;

        let mut results = vec![[0; 2]; stages as usize];
        queue.read(&hard.results, 0, &mut results)?;
        let mut tally = Tally::zeros(results.len());
        tally.sum = self.take_totals()?.sum;
        for (stage, [count, weight]) in results.into_iter().enumerate() {
            tally.add(stage, 0, count.into(), weight.cast_signed().into());
        }
        Ok(tally)
    }
}
