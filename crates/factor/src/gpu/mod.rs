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
use self::sieve::{ANCHOR_THREADS, QUAD, ROW};
pub(crate) use self::sieve::{anchor_kernel, span_kernel};
use crate::backend::{Backend, Build, Findings, LevelKernel, Probe, in_parallel};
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

    let load = move |level: &Level, methods: &[Method], build: Build| {
        let words = shape.words_for(level.class_length(), queues[0].info().compute_units);
        let bound = build.sieve_bound.unwrap_or(shape.depth * 32 * words);
        let sieve = Sieve::for_level(level, bound, &mut last_sieve);
        let buffers = LevelBuffers::new(&queues, &anchor_program, level, &sieve, shape, words)?;
        let (is_straight, is_deep) = (build.is_long, buffers.deep.is_some());
        let buffers = Arc::new(buffers);
        // Each kernel is compiled apart, so that a refusal costs only that kernel.
        let compiled = in_parallel(methods, |&method| {
            let (ladder, patterned) = (method.ladder(level), sieve.patterned());
            let kernel =
                KernelSpec { method, ladder, is_straight, is_deep, shape, patterned }.record();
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
    Ok(Backend {
        workers: shape.queues,
        methods,
        deep_bounds: shape.deep_bounds(gpu),
        load: Box::new(load),
    })
}

/// The tables and buffers that serve all the kernels of one level.
struct LevelBuffers {
    queues: Arc<[Queue]>,
    anchor_program: Program,
    segment_words: u32,
    primes: Buffer<u32>,
    multipliers: Buffer<u32>,
    reciprocals: Buffer<u32>,
    ends: [u32; 4],
    deep: Option<DeepSieve>,
    /// For each queue: the anchors, the output, and the bitmaps of the even and the odd spans.
    buffers: Vec<[Buffer<u32>; 4]>,
}

struct DeepSieve {
    span_program: Program,
    region_segments: u32,
    span_segments: u32,
}

impl LevelBuffers {
    fn new(
        queues: &Arc<[Queue]>,
        anchor_program: &Program,
        level: &Level,
        sieve: &Sieve,
        shape: BlockShape,
        segment_words: u32,
    ) -> Result<Self> {
        let queue = &queues[0];
        // The last prime fills out the tables: striking twice does no harm.
        let count = sieve.primes.len().next_multiple_of(ROW);
        let padded =
            |table: &[u32]| Vec::from_iter((0..count).map(|at| table[at.min(table.len() - 1)]));
        let primes = padded(&sieve.primes);
        let reciprocals = Vec::from_iter(primes.iter().map(|prime| u32::MAX / prime));
        let end_below = |bound| sieve.count_below(bound).next_multiple_of(QUAD) as u32;
        let segment_length = 32 * segment_words;
        let is_deep = sieve.count_below(2 * shape.depth * segment_length) < sieve.primes.len();
        let shared_end = match is_deep {
            true => {
                sieve.count_below(shape.depth.div_ceil(2) * segment_length).next_multiple_of(ROW)
            }
            false => count,
        };
        let deep = || -> Result<_> {
            Ok(DeepSieve {
                span_program: queue.compile(&[span_kernel(shape)])?.remove(0),
                region_segments: shape.region_segments,
                span_segments: shape.region_segments * shape.span_regions,
            })
        };
        let deep = is_deep.then(deep).transpose()?;

        let longest_batch = level.class_length().min(Batch::MAX_LEN.into()) as u32;
        let output_words = COUNTS + 2 * longest_batch.div_ceil(segment_length);
        let span_words = deep.as_ref().map_or(1, |deep| deep.span_segments * segment_words);
        let buffers = |queue: &Queue| -> Result<_> {
            let allocate = |words: u32| queue.allocate(words as usize);
            let (anchors, output) = (queue.allocate(count)?, allocate(output_words)?);
            Ok([anchors, output, allocate(span_words)?, allocate(span_words)?])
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
                shared_end as u32,
                count as u32,
            ],
            deep,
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
        let (queue, [anchors, output, bitmaps @ ..]) =
            (&self.queues[worker], &self.buffers[worker]);
        let segment_length = 32 * self.segment_words;
        let segments = batch.len.div_ceil(segment_length);
        let used = (COUNTS + 2 * segments) as usize;
        assert!(used <= output.len(), "a batch is longer than its level's classes");

        let mut args = [&self.primes, &self.multipliers, anchors].map(Arg::from).to_vec();
        args.extend([0, 32, 64].map(|at| Arg::from((batch.first >> at) as u32)));
        let mut launches =
            vec![Launch::new(&self.anchor_program, self.ends[3] / ANCHOR_THREADS, &args)];

        // A sieve that is not deep takes the whole batch as one span.
        let span = self.deep.as_ref().map_or(segments, |deep| deep.span_segments.min(segments));
        let start_of = |turn: u32| (turn * span).saturating_mul(segment_length).min(batch.len);
        let striking = |turn: u32| {
            let (start, end) = (start_of(turn), start_of(turn + 1));
            let mut args = [&self.primes, &self.reciprocals, anchors].map(Arg::from).to_vec();
            args.extend(self.ends.map(Arg::from));
            args.push((&bitmaps[turn as usize % 2]).into());
            args.extend([start, end - start, self.segment_words].map(Arg::from));
            args
        };
        if let Some(deep) = &self.deep {
            // The kernel leaves them clear, but one stray bit could hide a factor.
            bitmaps.iter().try_for_each(|bitmap| queue.clear(bitmap))?;
            let blocks = span.next_multiple_of(deep.region_segments);
            launches.push(Launch::new(&deep.span_program, blocks, &striking(0)));
        }
        for turn in 0..segments.div_ceil(span) {
            let (mut args, first) = (striking(turn + 1), turn * span);
            args.extend([&bitmaps[turn as usize % 2], output].map(Arg::from));
            args.extend([first, batch.len, probe.mask, probe.window].map(Arg::from));
            args.extend([probe.targets[0], probe.targets[1], batch.first as u32].map(Arg::from));
            args.extend([(batch.first >> 32) as i64, batch.step as i64].map(Arg::from));
            args.extend(kernel::ladder_arguments(ladder).map(Arg::from));
            launches.push(Launch::new(program, span.min(segments - first), &args));
        }

        queue.clear(output)?;
        queue.run(&launches)?;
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
