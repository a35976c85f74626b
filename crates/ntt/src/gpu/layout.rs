//! How a transform is cut into passes, and each pass into the tiles of its blocks.
//!
//! The values are a matrix, in the caller's order. A column pass takes a few adjacent columns
//! through the top levels of the tree, and the row pass takes each row through the rest. A *point*
//! is one value, or two adjacent `u32`: no access is then narrower than 8 bytes.

use std::fmt;

use residuum_device::GpuInfo;
use residuum_passes::occupancy::{Occupancy, WARP};
use residuum_passes::tile::Tile;

use crate::method::Method;
use crate::problem::Problem;
use crate::tables::Twist;

/// Three tiles of this size fit a compute unit of the largest cards, so that one can compute
/// while the others wait for memory.
const MOST_TILE_BYTES: u32 = 64 << 10;
/// Smaller tiles overlap better, and are taken while they leave long enough runs.
const USUAL_TILE_BYTES: u32 = 32 << 10;
const LEAST_TILE_POINTS: u32 = 512;
/// A column pass wants to read this much of each row, and needs one sector.
const GOOD_RUN_BYTES: u32 = 64;
const LEAST_RUN_BYTES: u32 = 32;
/// Several short transforms fill one block, up to this size.
pub(super) const PACKED_BYTES: u32 = 16 << 10;
/// With fewer points than this for each unit, more threads with less to do hide latency better.
const BUSY_POINTS: u32 = 12_000;

#[derive(Clone, Debug)]
pub(crate) struct Pass {
    pub tile: Tile,
    /// The points from one of a sequence to the next: 1 in the row pass.
    pub span: u32,
    /// The transforms that lie end to end in a sequence.
    pub packed: u32,
    pub shared_bytes: u32,
    /// The blocks that must fit a compute unit together, which bounds their registers.
    pub resident: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct PassLayout {
    /// The values in a point.
    pub members: u32,
    pub point_bytes: u32,
    /// The passes from the top of the tree. A transform of one value has none.
    pub passes: Vec<Pass>,
    pub twist: Option<Twist>,
    /// Whether the values stay in L2. Then it pays to start a kernel while the one before it ends
    /// (programmatic dependent launch), and otherwise to keep the values out of L1.
    pub is_cached: bool,
}

impl PassLayout {
    pub fn new(problem: &Problem, gpu: &GpuInfo) -> Self {
        let members = if problem.modulus.size == 1 && problem.levels >= 2 { 2 } else { 1 };
        let point_bytes = 4 * members * problem.modulus.size as u32;
        let is_cached = 4 * problem.words() as u64 <= gpu.l2_bytes / 2;
        let mut layout = Self { members, point_bytes, passes: Vec::new(), twist: None, is_cached };
        let points = problem.length() as u32 / members;
        if points == 1 {
            return layout;
        }
        // The gaps in shared memory add an eighth, or a little more.
        let most = floor_power(MOST_TILE_BYTES.min(gpu.shared_bytes / 4 * 3) / point_bytes);
        // Goldilocks has so much arithmetic that a third pass costs it less than long tiles do.
        let is_goldilocks = problem.modulus.method == Method::Goldilocks;
        let shapes = match points <= most {
            true => vec![[points, 1]],
            false if is_goldilocks => {
                layout.shapes(points, most.min(USUAL_TILE_BYTES / point_bytes), gpu)
            }
            false => layout.shapes(points, most, gpu),
        };
        let is_busy = shapes.len() == 1 || points / gpu.compute_units >= BUSY_POINTS;
        // Sixteen points with 8-byte twiddles fill 80 registers. A processor compiles long kernels
        // slowly.
        let twiddle_words = problem.modulus.size * problem.modulus.method.parts();
        let is_light = twiddle_words <= 2
            && !matches!(problem.modulus.method, Method::Limbs24(_) | Method::Goldilocks);
        let radix = match (gpu.is_processor, is_busy && is_light) {
            (true, _) => 4,
            (_, true) => 16,
            _ => 8,
        };
        let mut roots = 1;
        for &[length, width] in &shapes {
            let room = (PACKED_BYTES / point_bytes).min(most);
            let packed = if shapes.len() == 1 { floor_power(room / length) } else { 1 };
            let mut tile = Tile::new(length, width, roots, 0, [radix, 2]);
            tile.length *= packed;
            tile.stages.iter_mut().for_each(|stage| stage.nodes *= packed);
            roots *= length;
            let span = points / roots;
            let is_direct = span > 1 && tile.stages.len() == 1;
            let shared_bytes = if is_direct { 0 } else { tile.shared_bytes(point_bytes) };
            let registers = match radix {
                _ if point_bytes > 8 || tile.stages[0].radix > radix => 128,
                16 => 80,
                _ => 64,
            };
            let occupancy = Occupancy {
                shared_bytes,
                registers,
                unit_shared_bytes: gpu.shared_bytes_per_unit,
                max_threads: gpu.max_threads,
                max_blocks: 8,
            };
            let resident;
            (tile.threads, resident) =
                occupancy.fit((tile.length * width / radix).next_power_of_two().max(WARP));
            layout.passes.push(Pass { tile, span, packed, shared_bytes, resident });
        }
        if let [_, .., Pass { tile, .. }] = &layout.passes[..] {
            let (depth, levels) = (tile.roots.trailing_zeros(), tile.stages[0].radix.ilog2());
            layout.twist = Some(Twist { depth, levels });
        }
        layout
    }

    /// The length and width of each pass's tile, which has at most `most` points.
    fn shapes(&self, points: u32, most: u32, gpu: &GpuInfo) -> Vec<[u32; 2]> {
        let even = 1 << points.trailing_zeros();
        let run_bytes = |size: u32| size / (points / size.min(even)) * self.point_bytes;
        // About two blocks for each unit, if the transform is that short.
        let usual = (USUAL_TILE_BYTES / self.point_bytes).min(most);
        let mut size = (points / gpu.compute_units / 2).max(LEAST_TILE_POINTS).next_power_of_two();
        size = size.min(usual);
        while size < most && run_bytes(size) < GOOD_RUN_BYTES {
            size *= 2;
        }
        let (size, run) = match run_bytes(size) >= LEAST_RUN_BYTES {
            true => (size, LEAST_RUN_BYTES),
            false => (usual, GOOD_RUN_BYTES),
        };
        let (row, longest) = (size.min(even), size * self.point_bytes / run);
        let (mut rows, mut shapes) = (points / row, vec![[row, 1]]);
        let passes = (1..).find(|&passes| u64::from(longest).pow(passes) >= rows.into());
        for left in (1..=passes.unwrap_or(1)).rev() {
            // The top pass has the odd factor, and takes what the others leave.
            let levels = rows.next_power_of_two().ilog2().div_ceil(left).min(rows.trailing_zeros());
            let length = if left == 1 { rows } else { 1 << levels };
            shapes.insert(0, [length, floor_power(size / length).min(row)]);
            rows /= length;
        }
        shapes
    }
}

/// The greatest power of two up to `number`, or 1.
fn floor_power(number: u32) -> u32 {
    1 << number.max(1).ilog2()
}

impl fmt::Display for PassLayout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for pass in self.passes.iter().filter(|pass| pass.span > 1) {
            write!(formatter, "{} × ", pass.tile.length)?;
        }
        let row = self.passes.last().map_or(1, |pass| pass.tile.length / pass.packed);
        write!(formatter, "{}", row * self.members)
    }
}
