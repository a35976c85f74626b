//! How the elements of a batch lie in memory: in tiles, limb by limb, so that neighbouring lanes read
//! neighbouring words.

use residuum_lanes::record::{Global, Gpu, Val};
use residuum_lanes::simd::Simd;
use residuum_lanes::{I64Lanes, U32Lanes};

/// The elements of a tile. A GPU's block takes one tile.
pub const TILE: usize = 128;
/// The most limbs that an operation may take, or return.
pub const MOST_LIMBS: usize = 32;

/// Where an element's first limb is, in tiles of elements that have this many limbs.
fn position(element: usize, limbs: usize) -> usize {
    element / TILE * TILE * limbs + element % TILE
}

/// Writes an element's `limbs` to their places in `tiles`.
pub fn scatter(limbs: &[u32], tiles: &mut [u32], element: usize) {
    let places = tiles[position(element, limbs.len())..].iter_mut().step_by(TILE);
    places.zip(limbs).for_each(|(place, &limb)| *place = limb);
}

/// Reads an element's `limbs` from their places in `tiles`.
pub fn gather(limbs: &mut [u32], tiles: &[u32], element: usize) {
    let places = tiles[position(element, limbs.len())..].iter().step_by(TILE);
    limbs.iter_mut().zip(places).for_each(|(limb, &place)| *limb = place);
}

/// Fills `limbs` from a tile, starting at the element `first`.
#[inline(always)]
pub fn load<S: Simd>(simd: S, limbs: &mut [S::U32], tile: &[u32], first: usize) {
    for place in 0..limbs.len() {
        let (mut slots, row) = (simd.slots(simd.i64(0)), &tile[place * TILE + first..][..S::WIDTH]);
        for lane in 0..S::WIDTH {
            slots.as_mut()[lane] = row[lane].into();
        }
        limbs[place] = simd.load(&slots).low();
    }
}

/// Writes `limbs` to a tile, starting at the element `first`.
#[inline(always)]
pub fn store<S: Simd>(simd: S, limbs: &[S::U32], tile: &mut [u32], first: usize) {
    for place in 0..limbs.len() {
        let (slots, row) =
            (simd.slots(limbs[place].widen()), &mut tile[place * TILE + first..][..S::WIDTH]);
        for lane in 0..S::WIDTH {
            row[lane] = slots.as_ref()[lane] as u32;
        }
    }
}

/// This thread's element of a tile.
pub fn read_tile(tiles: Global<u32>, tile: Val<u32>, limbs: usize) -> Vec<Val<u32>> {
    let element = tiles.offset(tile * (limbs * TILE) as u32 + Gpu.thread());
    (0..limbs).map(|place| element.load::<1>((place * TILE) as u32)[0]).collect()
}

/// Writes this thread's element of this block's tile.
pub fn write_tile(tiles: Global<u32>, limbs: &[Val<u32>]) {
    let element = tiles.offset(Gpu.block() * (limbs.len() * TILE) as u32 + Gpu.thread());
    (0..).step_by(TILE).zip(limbs).for_each(|(at, &limb)| element.store(at, [limb]));
}
