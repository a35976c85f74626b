//! CUDA and OpenCL devices.

mod kernel;
mod shape;
mod sieve;

use std::slice;
use std::sync::Arc;

use residuum_device::{Arg, Buffer, GpuInfo, Launch, Program, Queue};
use residuum_lanes::record::Kernel;

pub(crate) use self::kernel::KernelSpec;
use self::kernel::{COUNTS, REPORT_COUNT, REPORTS, WINDOW};
pub(crate) use self::shape::BlockShape;
pub(crate) use self::sieve::anchor_kernel;
use self::sieve::{ANCHOR_THREADS, QUAD};
use crate::backend::{Backend, Findings, LevelKernel, Probe, in_parallel};
use crate::level::{Batch, Level};
use crate::method::Ladder;
use crate::sieve::Sieve;
use crate::{Method, Result};

/// A team takes the primes that strike a segment at least this often for each of its threads.
const TEAM_STRIKES: u32 = 2;

pub(crate) fn open(gpu: &GpuInfo, shape: BlockShape) -> Result<Backend> {
    use Method::*;
    let methods = match gpu.fp64 {
        residuum_device::Fp64::Fast => vec![Mixed, Fp64, Mixed32, Int32, Int24],
        residuum_device::Fp64::Slow => vec![Mixed32, Int32, Int24, Mixed, Fp64],
        residuum_device::Fp64::Absent => vec![Mixed32, Int32, Int24],
    };
    let queues = (0..shape.queues).map(|_| Queue::open(gpu)).collect::<Result<Arc<[_]>, _>>()?;
    let anchor_program = queues[0].compile(&[anchor_kernel()])?.remove(0);
    // Looped kernels serve every level, so they are kept, and a short level compiles nothing.
    let (mut looped, mut last_sieve) = (Vec::<(Kernel, Program)>::new(), None);

    let load = move |level: &Level, methods: &[Method], is_straight| {
        let words = shape.words_for(level.class_length(), queues[0].info().compute_units);
        let sieve = Sieve::for_level(level, shape.depth * 32 * words, &mut last_sieve);
        let buffers = Arc::new(LevelBuffers::new(&queues, &anchor_program, level, &sieve, words)?);
        // Each kernel is compiled apart, so that a refusal costs only that kernel.
        let compiled = in_parallel(methods, |&method| {
            let (ladder, patterned) = (method.ladder(level), sieve.patterned());
            let kernel = KernelSpec { method, ladder, is_straight, shape, patterned }.record();
            let known = looped.iter().find(|known| known.0 == kernel).map(|it| vec![it.1.clone()]);
            let program = known.map_or_else(|| queues[0].compile(slice::from_ref(&kernel)), Ok);
            (method, ladder, kernel, program)
        });
        let load = |(method, ladder, kernel, program): (_, _, _, Result<Vec<Program>, _>)| {
            let (program, buffers) = (program?.remove(0), buffers.clone());
            if !is_straight && looped.iter().all(|known| known.0 != kernel) {
                looped.push((kernel, program.clone()));
            }
            let sift = Box::new(move |worker, batch: &_, probe: &_| {
                buffers.sift((&program, &ladder), worker, batch, probe)
            });
            Ok(LevelKernel { exponent: level.exponent, method, ladder, sieve: sieve.clone(), sift })
        };
        Ok(compiled.into_iter().map(load).collect())
    };
    Ok(Backend { workers: shape.queues, methods, load: Box::new(load) })
}

/// The tables and buffers that serve all the kernels of one level.
struct LevelBuffers {
    queues: Arc<[Queue]>,
    anchor_program: Program,
    segment_words: u32,
    primes: Buffer<u32>,
    multipliers: Buffer<u32>,
    reciprocals: Buffer<u32>,
    ends: [u32; 3],
    /// The anchors and the output of each queue.
    buffers: Vec<[Buffer<u32>; 2]>,
}

impl LevelBuffers {
    fn new(
        queues: &Arc<[Queue]>,
        anchor_program: &Program,
        level: &Level,
        sieve: &Sieve,
        segment_words: u32,
    ) -> Result<Self> {
        let queue = &queues[0];
        // The last prime fills out the tables: striking twice does no harm.
        let count = sieve.primes.len().next_multiple_of(ANCHOR_THREADS as usize);
        let padded =
            |table: &[u32]| Vec::from_iter((0..count).map(|at| table[at.min(table.len() - 1)]));
        let primes = padded(&sieve.primes);
        let reciprocals = Vec::from_iter(primes.iter().map(|prime| u32::MAX / prime));
        let end_below = |bound| sieve.count_below(bound).next_multiple_of(QUAD) as u32;
        let segment_length = 32 * segment_words;
        let longest_batch = level.class_length().min(Batch::MAX_LEN.into()) as u32;
        let output_words = COUNTS + 2 * longest_batch.div_ceil(segment_length);
        let buffers = |queue: &Queue| -> Result<_> {
            Ok([queue.allocate(count)?, queue.allocate(output_words as usize)?])
        };
        let made = Self {
            queues: queues.clone(),
            anchor_program: anchor_program.clone(),
            segment_words,
            primes: queue.upload(&primes)?,
            multipliers: queue.upload(&padded(&sieve.multipliers))?,
            reciprocals: queue.upload(&reciprocals)?,
            ends: [
                end_below(segment_words / TEAM_STRIKES),
                end_below(segment_length),
                count as u32,
            ],
            buffers: queues.iter().map(buffers).collect::<Result<_>>()?,
        };
        // The other queues read these tables too.
        queue.finish()?;
        Ok(made)
    }

    fn sift(
        &self,
        (program, ladder): (&Program, &Ladder),
        worker: usize,
        batch: &Batch,
        probe: &Probe,
    ) -> Result<Findings> {
        let (queue, [anchors, output]) = (&self.queues[worker], &self.buffers[worker]);
        let segment_length = 32 * self.segment_words;
        let segments = batch.len.div_ceil(segment_length);
        let used = (COUNTS + 2 * segments) as usize;
        assert!(used <= output.len(), "a batch is longer than its level's classes");

        let mut args = [&self.primes, &self.multipliers, anchors].map(Arg::from).to_vec();
        args.extend([0, 32, 64].map(|at| Arg::from((batch.first >> at) as u32)));
        let anchoring = Launch::new(&self.anchor_program, self.ends[2] / ANCHOR_THREADS, &args);

        let mut args = [&self.primes, &self.reciprocals, anchors].map(Arg::from).to_vec();
        args.extend(self.ends.map(Arg::from));
        args.push(output.into());
        args.extend([self.segment_words, batch.len, probe.mask, probe.window].map(Arg::from));
        args.extend([probe.targets[0], probe.targets[1], batch.first as u32].map(Arg::from));
        args.extend([(batch.first >> 32) as i64, batch.step as i64].map(Arg::from));
        args.extend(kernel::ladder_arguments(ladder).map(Arg::from));

        queue.clear(output)?;
        queue.run(&[anchoring, Launch::new(program, segments, &args)])?;
        let mut words = vec![0; used];
        queue.read(output, 0, &mut words)?;
        let pairs = |from: u32| words[from as usize..].as_chunks().0;
        let reports = Findings::MAX_REPORTS.min(words[REPORT_COUNT as usize] as usize);
        Ok(Findings {
            reports: pairs(REPORTS)[..reports].to_vec(),
            segment_length,
            counts: pairs(COUNTS).to_vec(),
            window: words[WINDOW as usize],
        })
    }
}
