//! D: a piece is cut into segments, which one *pass* of launches takes through all the stages.

use std::ops::Range;

use residuum_device::{Arg, Buffer, Launch, Program, Queue};

use super::GpuWorker;
use super::block::{THREADS, blocks_for};
use super::geometry::Geometry;
use super::hard_kernels::{BATCH, FAN, MOST_SEGMENTS};
use crate::Error;
use crate::gourdon::{Leaves, PATTERN_PRIMES, Piece, Stage, Tally, Term};
use crate::pattern::Pattern;

pub struct Hard {
    start: Program,
    stages: Program,
    join: Program,
    pass_words: u64,
    pattern: Buffer<u8>,
    descriptions: Buffer<Stage>,
    composites: Buffer<u32>,
    keys: Buffer<i16>,
    segments: Buffer<u32>,
    /// A count and a weight for each stage of a batch and each segment.
    rows: Buffer<[u32; 2]>,
    /// The same for each stage and the whole pass.
    results: Buffer<[u32; 2]>,
}

impl Hard {
    pub fn new(
        queue: &Queue,
        geometry: &Geometry,
        [start, stages, join]: [Program; 3],
        leaves: &Leaves,
    ) -> Result<Self, Error> {
        let pass_words = u64::from(geometry.hard_segments() * geometry.hard_halves / 2);
        let pass_words = pass_words.min(leaves.end(Term::D));
        // The last segment may stick out, and so may the last block that fills it.
        let halves = 2 * pass_words as usize + (geometry.hard_halves + THREADS) as usize;
        // Kernels read keys in pairs.
        let keys = queue.allocate(leaves.composites.keys.len() + 1)?;
        queue.write(&keys, 0, &leaves.composites.keys)?;
        Ok(Self {
            pattern: queue.upload(&Pattern::new(&PATTERN_PRIMES, |period| 4 * period).bytes)?,
            descriptions: queue.upload(&leaves.stages)?,
            composites: queue.upload(&leaves.composites.numbers)?,
            segments: queue.allocate(halves)?,
            rows: queue.allocate((BATCH * MOST_SEGMENTS) as usize)?,
            results: queue.allocate(leaves.stages.len())?,
            keys,
            start,
            stages,
            join,
            pass_words,
        })
    }

    pub fn pass_words(&self) -> u64 {
        self.pass_words
    }
}

impl GpuWorker<'_> {
    /// Leaves thin out as 1/n², and a launch lasts as long as its fullest segment. So a piece with
    /// many leaves is taken in passes that each reach only half as far again.
    pub(super) fn hard(&self, piece: &Piece) -> Result<Tally, Error> {
        let is_crowded = piece.leaves > self.geometry.leaves_per_launch / 256;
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
        let (hard, queue, geometry) = (&self.hard, &self.sieve.queue, &self.geometry);
        let stages = self.leaves.stages_from(words.start).len() as u32;
        let halves = 2 * (words.end - words.start) as u32;
        // Whole waves of blocks, with segments shorter than a block can hold if need be.
        let waves = halves.div_ceil(geometry.hard_resident * geometry.hard_halves);
        let segments = (waves * geometry.hard_resident).min(geometry.hard_segments());
        let len = halves.div_ceil(segments).next_multiple_of(FAN);
        let segments = halves.div_ceil(len);

        let phase = 2 * words.start % u64::from(PATTERN_PRIMES.iter().product::<u32>());
        let mut args = vec![(&hard.segments).into(), (&hard.pattern).into()];
        args.extend([phase as u32, halves].map(Arg::from));
        let mut launches =
            vec![Launch::new(&hard.start, blocks_for((segments * len).into()), &args)];
        for first in (0..stages).step_by(BATCH as usize) {
            let batch = BATCH.min(stages - first);
            let mut args = self.prime_args();
            args.extend([self.totals.arg(), (&hard.composites).into(), (&hard.keys).into()]);
            args.extend([
                (&hard.descriptions).into(),
                (&hard.segments).into(),
                (&hard.rows).into(),
            ]);
            args.extend([words.start, words.end].map(|word| Arg::from(2 * word as i64)));
            args.extend([len, first, batch].map(Arg::from));
            launches.push(Launch::new(&hard.stages, segments, &args));
            let mut args = vec![(&hard.rows).into(), (&hard.results).into(), self.totals.arg()];
            args.extend([segments, first].map(Arg::from));
            launches.push(Launch::new(&hard.join, batch, &args));
        }
        queue.clear(&hard.results)?;
        queue.run(&launches)?;

        let mut results = vec![[0; 2]; stages as usize];
        queue.read(&hard.results, 0, &mut results)?;
        let mut tally = Tally::zeros(results.len());
        tally.sum = self.totals.take(queue)?.sum;
        for (stage, [count, weight]) in results.into_iter().enumerate() {
            tally.add(stage, 0, count.into(), weight.cast_signed().into());
        }
        Ok(tally)
    }
}
