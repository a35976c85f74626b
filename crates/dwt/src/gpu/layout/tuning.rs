//! The choices that a GPU plan leaves open, and the first guess at each.
//!
//! The guesses were fitted to timings on an H100, and scale with a card's compute units
//! and shared memory.

use residuum_device::{Api, Fp64, GpuInfo};
use residuum_passes::occupancy::Occupancy;
pub use residuum_passes::occupancy::WARP;
use serde::{Deserialize, Serialize};

use super::matrix::{GpuLayout, Kind};
use crate::arithmetic::channel::format::{Format, Paired};
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::engine::Engine;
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
    /// The bytes are those of a pair in shared memory.
    pub fn fitting(
        gpu: &GpuInfo,
        pairs: u32,
        [whole_bytes, low_bytes]: [u32; 2],
        radix: u32,
        registers: u32,
    ) -> Self {
        let low_shared = low_bytes < whole_bytes
            && pairs * whole_bytes / 16 * 17 + SPARE_BYTES > gpu.shared_bytes;
        let pair_bytes = if low_shared { low_bytes } else { whole_bytes };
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
        Self { radix, threads, resident, low_shared }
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
        // Each choice is a radix, and the registers that a thread then needs.
        let floats = |block: u32| match load {
            _ if engine == Engine::FftDs => (Paired::MAX_RADIX as u32, 96),
            ..500 => (4, 96),
            4800.. if batch == 1 || block >= WIDE_STAGE_PAIRS => (16, 128),
            _ => (8, 96),
        };
        // An OpenCL compiler needs more registers for a prime. Only `ntt` gains by spilling them.
        let least = if gpu.api == Api::OpenCl && engine == Engine::Hybrid { 128 } else { 0 };
        let primes = match load.saturating_mul(engine.primes() as u32) {
            12000.. if batch == 1 || row_length >= WIDE_STAGE_PAIRS => {
                (16, least.max(if row_length > 4096 { 64 } else { 80 }))
            }
            _ => (8, least.max(64)),
        };
        let (radix, registers) = match engine {
            Engine::Fft | Engine::FftDs => floats(rows * width),
            _ if load < 1100 => (4, least.max(80)),
            _ => (8, least.max(72)),
        };
        let row_blocks = |kind: Kind, (radix, registers)| {
            let bytes = [kind.pair_bytes(), kind.pair_bytes() / 2];
            BlockShape::fitting(gpu, row_length, bytes, radix, registers)
        };
        let largest = Kind::all_of(engine).map(Kind::pair_bytes).max().unwrap_or(0);
        let column_blocks = |radix, registers| {
            let bytes = [2 * engine.word_bytes(), largest];
            BlockShape::fitting(gpu, rows * width, bytes, radix, registers)
        };
        // With a unit to spare, a thread for each row carries the tile in one round.
        let has_room = engine == Engine::Fft && radix == 8 && tiles <= 2 * gpu.compute_units;
        let wide = has_room.then(|| column_blocks(width, 80)).filter(|it| it.threads >= rows);
        let columns =
            wide.map_or_else(|| column_blocks(radix, registers), |it| BlockShape { radix, ..it });
        // Processors take blocks in chunks, so a fused pass would run one thread at a time. And the
        // tickets of a list's tiles must fit 32 bits.
        let fuses = !gpu.is_processor && tiles <= u32::MAX / 2 / MAX_LIST as u32;
        let cached = u64::from(encoding.words) * u64::from(batch * engine.word_bytes())
            <= gpu.l2_bytes / 3 * 2;
        Self {
            batch,
            row_length,
            middle_length,
            width,
            bands: match (middle_length, cached) {
                (1, true) => [8, 8],
                (1, false) => [1, 8],
                _ => [1, 1],
            },
            columns,
            float_rows: row_blocks(Kind::Float, floats(row_length)),
            prime_rows: row_blocks(Kind::Primes, primes),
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
        let balanced = |layout: &Self| {
            let tile_bytes = layout.rows * layout.width() * 2 * encoding.engine.word_bytes();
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
        if two_passes.is_some_and(|layout| !layout.tuning.columns.low_shared) {
            return two_passes.cloned();
        }
        let both = two_passes.cloned().into_iter().chain(Self::with_middle(encoding, gpu, batch));
        both.min_by(|a, b| a.seconds().total_cmp(&b.seconds()))
    }

    /// Slower layouts that take less memory, the smaller last: this layout in place, and then one
    /// with wide tiles, which keep fewer carries.
    pub fn smaller(&self, encoding: &Encoding, gpu: &GpuInfo) -> impl Iterator<Item = Self> {
        let in_place = Tuning { bands: [self.tuning.bands[1]; 2], ..self.tuning };
        Self::with(encoding, gpu, in_place).into_iter().chain(Self::with_middle(
            encoding,
            gpu,
            self.tuning.batch,
        ))
    }

    /// With a middle pass there is room for wide tiles, and for several to a unit.
    fn with_middle(encoding: &Encoding, gpu: &GpuInfo, batch: u32) -> Option<Self> {
        let shapes =
            [4096, 2048, 1024].into_iter().flat_map(|row| (2..=9).map(move |log| (row, 1 << log)));
        let guesses = || {
            shapes
                .clone()
                .filter_map(|(row, middle)| Self::guess(encoding, gpu, batch, [row, middle, 8]))
        };
        guesses().find(|layout| layout.fits_three(gpu)).or_else(|| guesses().next_back())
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
