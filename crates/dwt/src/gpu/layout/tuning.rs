//! The choices that a GPU plan leaves open, and the first guess at each.
//!
//! The guesses were fitted to timings on an H100, and scale with a card's compute units
//! and shared memory.

use residuum_device::{Api, Architecture, Fp64, GpuInfo, Vendor};
use residuum_passes::occupancy::Occupancy;
pub use residuum_passes::occupancy::WARP;
use serde::{Deserialize, Serialize};

use super::matrix::{GpuLayout, Kind};
use crate::arithmetic::channel::format::{Format, Paired};
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::engine::{Engine, Precision};
use crate::backend::MAX_LIST;

/// The least leaf of the prime channels. Larger ones have smaller tables but more products.
pub const LEAF: usize = 4;

const MAX_BLOCKS_PER_UNIT: u32 = 16;
/// The shared memory that a block takes beside its pairs and the least gaps between them.
const SPARE_BYTES: u32 = 1536;

/// A batch has work for every unit but small blocks, which need two warps to gain by radix 16.
const WIDE_STAGE_PAIRS: u32 = 2 * WARP * 16;
/// A batch of transforms up to this length takes tiles of eight columns, which are still small.
const WIDE_TILE_WORDS: u32 = 1 << 18;

/// A look for a carry takes about a microsecond, so a block gives up well within 50 ms.
const SPIN_LIMIT: u32 = 1 << 14;

/// The shape of one kernel's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockShape {
    /// The most pairs that a thread takes through a stage.
    pub radix: u32,
    pub threads: u32,
    /// The blocks that must fit a compute unit together, which bounds their registers.
    pub resident: u32,
    /// Whether a block makes do with less shared memory. Rows then pass through it in
    /// [halves](crate::gpu::kernels::halves), and the channels of a column tile
    /// [take turns](crate::gpu::kernels::column_channels) in it.
    #[serde(default, rename = "lean")]
    pub low_shared: bool,
}

/// Everything about a GPU plan that changes its speed but not its results. Users' tuning files hold
/// these fields by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tuning {
    /// The residues that each launch works on. Only the choices for one residue are stored.
    #[serde(skip, default = "one")]
    pub batch: u32,
    /// The pairs in a block of the row pass.
    pub row_length: u32,
    /// The pieces that a middle pass cuts a row into; 1 for none.
    pub middle_length: u32,
    /// The columns in a tile. Wider ones read longer runs and trade fewer carries.
    pub width: u32,
    /// The rows stored together before the row pass, and before the column pass. Where they differ,
    /// each pass reads long runs and scatters only its writes, but the data take twice the cache.
    pub bands: [u32; 2],
    pub columns: BlockShape,
    pub float_rows: BlockShape,
    pub prime_rows: BlockShape,
    /// How often a block looks for its carries before it gives up; 0 never fuses the column pass.
    #[serde(rename = "patience")]
    pub spin_limit: u32,
    /// Whether a kernel's blocks may start while the kernel before it ends (programmatic dependent
    /// launch). That hides a launch, but spreads the early blocks unevenly over the units.
    #[serde(rename = "releases")]
    pub dependent_launch: bool,
}

fn one() -> u32 {
    1
}

impl BlockShape {
    /// One group of a stage for each thread, and as many blocks as leave each thread `registers`.
    /// The bytes are those of a pair in shared memory. A block is low-shared if it would not fit
    /// otherwise, or if that gives a starved block company.
    pub fn fitting(
        gpu: &GpuInfo,
        pairs: u32,
        [whole_bytes, low_bytes]: [u32; 2],
        radix: u32,
        registers: u32,
    ) -> Self {
        let [whole, low] =
            [whole_bytes, low_bytes].map(|bytes| Self::taking(gpu, pairs, bytes, radix, registers));
        let fits = pairs * whole_bytes / 16 * 17 + SPARE_BYTES <= gpu.shared_bytes;
        let gains = whole.is_starved(gpu) && low.resident > 1;
        if low_bytes < whole_bytes && (!fits || gains) {
            Self { low_shared: true, ..low }
        } else {
            whole
        }
    }

    /// Whether a block is known to be alone on its compute unit, with too few threads to keep that busy.
    pub fn is_starved(self, gpu: &GpuInfo) -> bool {
        let Architecture { busy_threads, is_guess, .. } = gpu.architecture;
        // A low-shared block waits more often, and needs on any card what an H100 does.
        let needed = if self.low_shared { Architecture::H100.busy_threads } else { busy_threads };
        !gpu.is_processor && !is_guess && self.resident == 1 && self.threads < needed / 4 * 3
    }

    fn taking(gpu: &GpuInfo, pairs: u32, pair_bytes: u32, radix: u32, registers: u32) -> Self {
        let groups = (pairs / radix).max(WARP);
        let whole = groups.next_power_of_two();
        let wanted = match groups {
            // The odd stage has a power of two of groups, and a few threads short costs it a round.
            _ if whole <= 8 * WARP && 4 * whole <= 5 * groups => whole,
            // With the widest stages a unit holds few warps, which should fill its four banks evenly.
            _ if radix == 16 => (groups / (4 * WARP) * (4 * WARP)).max(whole.min(4 * WARP)),
            _ => groups.next_multiple_of(WARP),
        };
        let occupancy = Occupancy {
            shared_bytes: pairs * pair_bytes / 8 * 9,
            registers,
            unit_shared_bytes: gpu.shared_bytes_per_unit,
            max_threads: gpu.max_threads.max(WARP),
            max_blocks: MAX_BLOCKS_PER_UNIT,
        };
        let (threads, resident) = occupancy.fit(wanted);
        Self { radix, threads, resident, low_shared: false }
    }
}

impl Tuning {
    pub fn rows(&self, kind: Kind) -> BlockShape {
        match kind {
            Kind::Float => self.float_rows,
            Kind::Primes => self.prime_rows,
        }
    }

    /// The guess at everything else, given the shape of the matrix.
    pub fn first_guess(
        encoding: &Encoding,
        gpu: &GpuInfo,
        batch: u32,
        [row_length, middle_length, width]: [u32; 3],
    ) -> Self {
        let (engine, pairs) = (encoding.engine, encoding.words / 2);
        // A short transform is bound by latency, and wants more threads with less to do. A processor's
        // compiler is slow on long kernels, so it always gets those.
        let load =
            if gpu.is_processor { 0 } else { pairs.saturating_mul(batch) / gpu.compute_units };
        let rows = pairs / row_length / middle_length;
        let tiles = (row_length * middle_length / width).saturating_mul(batch);
        // Wider stages of floats take over the 128 registers that leave AMD's GCN two waves.
        let is_amds = gpu.vendor == Vendor::Amd;
        // Each choice is a radix, and the registers that a thread then needs.
        let floats = |block: u32| match load {
            _ if engine == Engine::FftDs => (Paired::MAX_RADIX as u32, 96),
            ..500 => (4, 96),
            4800.. if !is_amds && (batch == 1 || block >= WIDE_STAGE_PAIRS) => (16, 128),
            _ => (8, 96),
        };
        // An OpenCL compiler needs more registers for a prime. Only `ntt` gains by spilling them.
        let least = if gpu.api == Api::OpenCl && engine == Engine::Hybrid { 128 } else { 0 };
        let primes = match load.saturating_mul(engine.primes() as u32) {
            12000.. if batch == 1 || row_length >= WIDE_STAGE_PAIRS => {
                (16, least.max(if row_length > 4096 { 64 } else { 80 }))
            }
            // The compilers for gaming cards spill in short rows with fewer.
            _ if gpu.api == Api::Cuda && gpu.fp64 == Fp64::Slow && row_length < 4096 => (8, 80),
            _ => (8, least.max(64)),
        };
        let (radix, registers) = match engine {
            Engine::Fft | Engine::FftDs => floats(rows * width),
            _ if load < 1100 => (4, least.max(80)),
            _ => (8, least.max(72)),
        };
        let row_blocks = |kind: Kind, (radix, registers)| {
            let bytes = [kind.pair_bytes(engine), kind.pair_bytes(engine) / 2];
            BlockShape::fitting(gpu, row_length, bytes, radix, registers)
        };
        // Where shared memory leaves radix 16 few threads, radix 8 has more. With a middle pass,
        // NVIDIA's cards keep radix 16.
        let [wide_rows, narrow_rows] =
            [primes, (8, if primes.0 == 8 { primes.1 } else { least.max(64) })]
                .map(|it| row_blocks(Kind::Primes, it));
        let on_unit = |blocks: BlockShape| blocks.threads * blocks.resident;
        let is_sparse = (middle_length == 1 || gpu.vendor != Vendor::Nvidia)
            && on_unit(wide_rows) <= gpu.architecture.busy_threads
            && on_unit(wide_rows) < on_unit(narrow_rows);
        let prime_rows = if is_sparse { narrow_rows } else { wide_rows };
        // Single floats take a prime's room, and no more registers.
        let is_single = engine.precision() == Some(Precision::Single);
        let float_rows = if is_single { (prime_rows.radix, 64) } else { floats(row_length) };
        let largest = Kind::all_of(engine).map(|it| it.pair_bytes(engine)).max().unwrap_or(0);
        let column_blocks = |radix, registers| {
            let bytes = [2 * engine.word_bytes(), largest];
            BlockShape::fitting(gpu, rows * width, bytes, radix, registers)
        };
        // With a unit to spare, a thread for each row carries the tile in one round.
        let has_room = engine == Engine::Fft && radix == 8 && tiles <= 2 * gpu.compute_units;
        let wide = has_room.then(|| column_blocks(width, 80)).filter(|it| it.threads >= rows);
        // GCN's waves have 64 threads, so a unit needs that thread for each row to have two on a SIMD.
        let is_gcn = is_amds && gpu.architecture.busy_threads > gpu.max_threads;
        let wide = if is_gcn { Some(column_blocks(radix.min(4), registers)) } else { wide };
        let columns =
            wide.map_or_else(|| column_blocks(radix, registers), |it| BlockShape { radix, ..it });
        // Processors take blocks in chunks, so a fused pass would run one thread at a time. And the
        // tickets of a list's tiles must fit 32 bits.
        let fuses = !gpu.is_processor && tiles <= u32::MAX / 2 / MAX_LIST as u32;
        let cached = u64::from(encoding.words) * u64::from(batch * engine.word_bytes())
            <= gpu.cached_bytes();
        Self {
            batch,
            row_length,
            middle_length,
            width,
            bands: match (middle_length > 1 && width >= 8, cached) {
                (false, true) => [8, 8],
                (false, false) => [1, 8],
                (true, _) => [1, 1],
            },
            columns,
            float_rows: row_blocks(Kind::Float, float_rows),
            prime_rows,
            spin_limit: if fuses { SPIN_LIMIT } else { 0 },
            dependent_launch: middle_length == 1,
        }
    }
}

impl GpuLayout {
    /// The first guess for this length, if any layout fits the device.
    pub fn new(encoding: &Encoding, gpu: &GpuInfo, batch: u32) -> Option<Self> {
        if encoding.engine.needs_fp64() && gpu.fp64 == Fp64::Absent {
            return None;
        }
        // Rows gain more from being short than tiles do, until a tile is twice a row of floats or
        // too large for three to share a unit.
        let width = if batch > 1 && encoding.words <= WIDE_TILE_WORDS { 8 } else { 4 };
        let guess = |log: u32| Self::guess(encoding, gpu, batch, [1 << log, 1, width]);
        let fitting: Vec<_> = (6..=14).filter_map(guess).collect();
        // A tile with a prime is slow for its bytes, and counts as no smaller than one of `ntt`.
        let word_bytes = encoding.engine.word_bytes().max(12 * encoding.fields.len().min(1) as u32);
        let balanced = |layout: &Self| {
            let tile_bytes = layout.rows * layout.width() * 2 * word_bytes;
            tile_bytes <= 36 * layout.columns && (layout.columns >= 4096 || layout.fits_three(gpu))
        };
        // Shorter rows still win if two of them share a unit and the longer ones cannot.
        let two_passes = match fitting.iter().position(balanced) {
            Some(at) => fitting[at.saturating_sub(1)..=at]
                .iter()
                .rev()
                .min_by(|a, b| a.seconds().total_cmp(&b.seconds())),
            None => fitting.last(),
        };
        let is_roomy = |it: &Self| !it.tuning.columns.low_shared && it.starved_passes(gpu) == 0;
        if two_passes.is_some_and(is_roomy) {
            return two_passes.cloned();
        }
        // On AMD's chips a tile of eight columns takes some 200 registers.
        let width = if gpu.vendor == Vendor::Amd { 4 } else { 8 };
        let both =
            two_passes.cloned().into_iter().chain(Self::with_middle(encoding, gpu, batch, width));
        let is_starved = |layout: &Self| layout.starved_passes(gpu) > 0;
        both.min_by(|a, b| {
            is_starved(a).cmp(&is_starved(b)).then(a.seconds().total_cmp(&b.seconds()))
        })
    }

    /// Slower layouts that take less memory, the smaller last: this layout in place, and then one
    /// with wide tiles, which keep fewer carries.
    pub fn smaller(&self, encoding: &Encoding, gpu: &GpuInfo) -> impl Iterator<Item = Self> {
        let in_place = Tuning { bands: [self.tuning.bands[1]; 2], ..self.tuning };
        Self::with(encoding, gpu, in_place).into_iter().chain(Self::with_middle(
            encoding,
            gpu,
            self.tuning.batch,
            8,
        ))
    }

    /// With a middle pass there is room for wide tiles, and for several to a unit.
    pub(super) fn with_middle(
        encoding: &Encoding,
        gpu: &GpuInfo,
        batch: u32,
        width: u32,
    ) -> Option<Self> {
        let shapes =
            [4096, 2048, 1024].into_iter().flat_map(|row| (2..=9).map(move |log| (row, 1 << log)));
        let guesses = || {
            shapes
                .clone()
                .filter_map(|(row, middle)| Self::guess(encoding, gpu, batch, [row, middle, width]))
        };
        let roomy = || guesses().filter(|layout| layout.fits_three(gpu));
        let fed = roomy().find(|layout| layout.starved_passes(gpu) == 0);
        fed.or_else(|| roomy().next()).or_else(|| guesses().next_back())
    }

    fn guess(
        encoding: &Encoding,
        gpu: &GpuInfo,
        batch: u32,
        [row, middle, least_width]: [u32; 3],
    ) -> Option<Self> {
        let width = encoding.carry_run().next_power_of_two().max(least_width);
        Self::with(encoding, gpu, Tuning::first_guess(encoding, gpu, batch, [row, middle, width]))
    }

    /// Whether three whole column tiles share a unit, or each is small anyway.
    fn fits_three(&self, gpu: &GpuInfo) -> bool {
        let room = (gpu.shared_bytes_per_unit / 3).max(24 << 10);
        !self.tuning.columns.low_shared && self.column_bytes() <= room
    }
}
