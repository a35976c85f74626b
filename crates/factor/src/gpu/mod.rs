//! CUDA and OpenCL devices.

mod geometry;
mod kernel;
mod sieve;

use std::slice;
use std::sync::Arc;

use residuum_device::{Arg, Buffer, Fp64, GpuInfo, Launch, Program, Queue};
use residuum_lanes::record::Kernel;

pub use self::geometry::Geometry;
pub(crate) use self::kernel::Recipe;
use self::kernel::{LEDGER, REPORT_COUNT, REPORTS, WINDOW};
pub(crate) use self::sieve::anchor_kernel;
use self::sieve::{ANCHOR_THREADS, QUAD};
use crate::level::{Batch, Level};
use crate::machine::{Findings, Loaded, Machine, Probe, Sifter};
use crate::member::side_by_side;
use crate::method::Ladder;
use crate::sieve::Sieve;
use crate::{Method, Result, Settings};

/// A team takes the primes that strike a segment at least this often for each of its threads.
const TEAM_STRIKES: u32 = 2;

pub(crate) struct GpuMachine {
    geometry: Geometry,
    queues: Arc<[Queue]>,
    anchor_program: Program,
    sieve: Option<Arc<Sieve>>,
    /// Kernels that serve every level, so that a short one compiles nothing.
    looped: Vec<(Kernel, Program)>,
}

impl GpuMachine {
    pub fn open(gpu: &GpuInfo, settings: &Settings) -> Result<Self> {
        let geometry = settings.geometry.unwrap_or_else(|| Geometry::of(gpu)).check()?;
        // Another queue would work while this one rests.
        let count = if settings.rests() { 1 } else { geometry.queues };
        let queues = (0..count).map(|_| Queue::open(gpu)).collect::<Result<Arc<[_]>, _>>()?;
        let anchor_program = queues[0].compile(&[anchor_kernel()])?.remove(0);
        Ok(Self { geometry, queues, anchor_program, sieve: None, looped: Vec::new() })
    }

    /// Compiles side by side, and one at a time, so that a refusal costs only its own kernel.
    fn compile(&self, kernels: &[Kernel]) -> Vec<Result<Program>> {
        let compile = |kernel| match self.looped.iter().find(|(known, _)| known == kernel) {
            Some((_, program)) => Ok(program.clone()),
            None => Ok(self.queues[0].compile(slice::from_ref(kernel))?.remove(0)),
        };
        side_by_side(kernels, compile)
    }
}

impl Machine for GpuMachine {
    fn workers(&self) -> usize {
        self.queues.len()
    }

    fn methods(&self) -> Vec<Method> {
        match self.queues[0].info().fp64 {
            Fp64::Fast => vec![Method::Mixed, Method::Fp64, Method::Int32, Method::Int24],
            Fp64::Slow => vec![Method::Int32, Method::Int24, Method::Mixed, Method::Fp64],
            Fp64::Absent => vec![Method::Int32, Method::Int24],
        }
    }

    fn load(&mut self, level: &Level, methods: &[Method], is_long: bool) -> Result<Vec<Loaded>> {
        let geometry = self.geometry;
        let words = geometry.words_for(level.class_length(), self.queues[0].info().compute_units);
        let sieve =
            Sieve::for_level(level, geometry.depth.saturating_mul(32 * words), &mut self.sieve);
        let stage = Arc::new(Stage::new(self, level, sieve, words)?);

        let patterned = stage.sieve.patterned();
        let record = |&method: &Method| {
            let ladder = method.ladder(level);
            Recipe { method, ladder, is_straight: is_long, geometry, patterned }.record()
        };
        let kernels: Vec<_> = methods.iter().map(record).collect();
        let programs = self.compile(&kernels);
        let load = |((method, kernel), program): ((&Method, _), Result<Program>)| -> Loaded {
            let program = program?;
            if !is_long && self.looped.iter().all(|(known, _)| *known != kernel) {
                self.looped.push((kernel, program.clone()));
            }
            Ok(Box::new(GpuSifter { stage: stage.clone(), program, ladder: method.ladder(level) }))
        };
        Ok(methods.iter().zip(kernels).zip(programs).map(load).collect())
    }
}

/// What the kernels of one level share.
struct Stage {
    queues: Arc<[Queue]>,
    anchor_program: Program,
    sieve: Arc<Sieve>,
    segment_words: u32,
    primes: Buffer<u32>,
    multipliers: Buffer<u32>,
    reciprocals: Buffer<u32>,
    ends: [u32; 3],
    /// The anchors and the output of each queue.
    buffers: Vec<[Buffer<u32>; 2]>,
}

impl Stage {
    fn new(
        machine: &GpuMachine,
        level: &Level,
        sieve: Arc<Sieve>,
        segment_words: u32,
    ) -> Result<Self> {
        let queue = &machine.queues[0];
        // The last prime fills out the tables: striking twice does no harm.
        let count = sieve.primes.len().next_multiple_of(ANCHOR_THREADS as usize);
        let padded =
            |table: &[u32]| Vec::from_iter((0..count).map(|at| table[at.min(table.len() - 1)]));
        let primes = padded(&sieve.primes);
        let reciprocals = Vec::from_iter(primes.iter().map(|prime| u32::MAX / prime));
        let end_below = |bound| sieve.count_below(bound).next_multiple_of(QUAD) as u32;
        let segment_length = 32 * segment_words;
        let longest_batch = level.class_length().min(Batch::MAX_LEN.into()) as u32;
        let output_words = LEDGER + 2 * longest_batch.div_ceil(segment_length);
        let buffers = |queue: &Queue| -> Result<_> {
            Ok([queue.allocate(count)?, queue.allocate(output_words as usize)?])
        };
        let stage = Self {
            queues: machine.queues.clone(),
            anchor_program: machine.anchor_program.clone(),
            segment_words,
            primes: queue.upload(&primes)?,
            multipliers: queue.upload(&padded(&sieve.multipliers))?,
            reciprocals: queue.upload(&reciprocals)?,
            ends: [
                end_below(segment_words / TEAM_STRIKES),
                end_below(segment_length),
                count as u32,
            ],
            buffers: machine.queues.iter().map(buffers).collect::<Result<_>>()?,
            sieve,
        };
        // The other queues read these tables too.
        queue.finish()?;
        Ok(stage)
    }
}

struct GpuSifter {
    stage: Arc<Stage>,
    program: Program,
    ladder: Ladder,
}

impl Sifter for GpuSifter {
    fn sieve(&self) -> &Sieve {
        &self.stage.sieve
    }

    fn ladder(&self) -> &Ladder {
        &self.ladder
    }

    fn sift(&self, worker: usize, batch: &Batch, probe: &Probe) -> Result<Findings> {
        let stage = &*self.stage;
        let (queue, [anchors, output]) = (&stage.queues[worker], &stage.buffers[worker]);
        let segment_length = 32 * stage.segment_words;
        let segments = batch.len.div_ceil(segment_length);
        let used = (LEDGER + 2 * segments) as usize;
        assert!(used <= output.len(), "a batch is longer than its level's classes");

        let mut args = [&stage.primes, &stage.multipliers, anchors].map(Arg::from).to_vec();
        args.extend([0, 32, 64].map(|at| Arg::from((batch.first >> at) as u32)));
        let anchoring = Launch::new(&stage.anchor_program, stage.ends[2] / ANCHOR_THREADS, &args);

        let mut args = [&stage.primes, &stage.reciprocals, anchors].map(Arg::from).to_vec();
        args.extend(stage.ends.map(Arg::from));
        args.push(output.into());
        args.extend([stage.segment_words, batch.len, probe.mask, probe.window].map(Arg::from));
        args.extend([probe.targets[0], probe.targets[1], batch.first as u32].map(Arg::from));
        args.extend([(batch.first >> 32) as i64, batch.step as i64].map(Arg::from));
        args.extend(kernel::ladder_arguments(&self.ladder).map(Arg::from));

        queue.clear(output)?;
        queue.run(&[anchoring, Launch::new(&self.program, segments, &args)])?;
        let mut words = vec![0; used];
        queue.read(output, 0, &mut words)?;
        let pairs = |from: u32| words[from as usize..].as_chunks().0;
        let reports = Findings::MAX_REPORTS.min(words[REPORT_COUNT as usize] as usize);
        Ok(Findings {
            reports: pairs(REPORTS)[..reports].to_vec(),
            segment_length,
            ledger: pairs(LEDGER).to_vec(),
            window: words[WINDOW as usize],
        })
    }
}
