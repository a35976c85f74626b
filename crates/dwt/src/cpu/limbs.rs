//! Between a residue's limbs and its stored digits, a row at a time.
//!
//! Each lane takes the stretch of each half of a row that it holds in the passes.

use std::ops::Range;

use residuum_lanes::simd::{Grid, Line, Simd, prefetch};
use residuum_lanes::{I64Lanes, Number, U32Lanes};

use super::tables::gather;
use super::tiling::{RUN, Tiling, Unit};
use crate::arithmetic::digits::{Packer, Widths, digit, ripple, spill};
use crate::arithmetic::encoding::Encoding;

/// An unaligned load has 57 useful bits, of which the lowest belongs to the word before.
const WINDOW_BITS: u32 = 56;

/// The units by which fetching runs ahead. A row's lie too far apart for the processor to guess.
const UNITS_AHEAD: usize = 4;

pub(super) struct Converter<S: Simd> {
    simd: S,
    tiling: Tiling,
    pub encoding: Encoding,
    widths: Widths<S>,
    /// The start and the phase of each lane's first word in row 0.
    lanes: [S::U32; 2],
}

/// A thread's rows, with the positions from the first of them on.
pub(super) struct Rows<'a, S: Simd> {
    pub rows: Range<usize>,
    pub grid: Grid<'a, Unit<S>>,
}

/// The limbs that some rows' halves fill, and the carry out of those packed so far.
pub(super) struct Output<'a> {
    pub limbs: &'a mut [u64],
    pub carry: i128,
}

/// Where the lanes stand in one half of a row.
#[derive(Clone, Copy)]
struct Cursor<S: Simd> {
    /// The limb in which the half starts.
    origin: usize,
    /// Counted from the start of that limb.
    bit: S::U32,
    phase: S::U32,
}

impl<S: Simd> Converter<S> {
    pub fn new(simd: S, tiling: Tiling, encoding: &Encoding) -> Self {
        let word = |lane| tiling.offset(0, 0, lane) as u32;
        Self {
            simd,
            tiling,
            encoding: encoding.clone(),
            widths: Widths::of(simd, encoding),
            lanes: [
                gather(simd, |lane| encoding.start(word(lane)) as i64).low(),
                gather(simd, |lane| encoding.phase(word(lane)).into()).low(),
            ],
        }
    }

    /// The limb in which a half of `row` starts. A half ends where one row more would start.
    pub fn first_limb(&self, row: usize, half: usize) -> usize {
        (self.encoding.start(self.first_word(row, half)) / 64) as usize
    }

    /// Fills rows with the digits of `limbs`.
    pub fn unpack(&self, task: &mut Rows<S>, limbs: &[u64]) {
        let unpack = if self.in_pairs() { Self::unpack_half::<2> } else { Self::unpack_half::<1> };
        let (first, mut padded) = (self.tiling.position(task.rows.start), Vec::new());
        let span = self.first_limb(1, 0) + 4;
        for row in task.rows.clone() {
            let mut line = task.grid.line(self.tiling.position(row) - first);
            for half in 0..2 {
                // The source starts a limb early, for the bit below the first word.
                let cursor = self.cursor(row, half);
                let rest = limbs.get(cursor.origin.saturating_sub(1)..).unwrap_or_default();
                let source = if cursor.origin > 0 && (rest.len() >= span || rest.is_empty()) {
                    rest
                } else {
                    padded.clear();
                    padded.extend(
                        (cursor.origin == 0).then(|| self.encoding.modulus.limb_before(limbs)),
                    );
                    padded.extend(rest.iter().take(span));
                    padded.resize(span, 0);
                    &padded
                };
                unpack(self, &mut line, half, cursor, bytemuck::cast_slice(source));
            }
        }
    }

    /// Packs the digits of rows into the `outputs` of their two halves.
    pub fn pack(&self, task: &mut Rows<S>, outputs: &mut [Output; 2]) {
        let pack = if self.in_pairs() { Self::pack_half::<2> } else { Self::pack_half::<1> };
        let first = self.tiling.position(task.rows.start);
        let origins = [0, 1].map(|half| self.first_limb(task.rows.start, half));
        for row in task.rows.clone() {
            let mut line = task.grid.line(self.tiling.position(row) - first);
            for (half, output) in outputs.iter_mut().enumerate() {
                let cursor = self.cursor(row, half);
                let limbs = &mut output.limbs[cursor.origin - origins[half]..];
                output.carry = pack(self, &mut line, half, cursor, limbs, output.carry);
            }
        }
    }

    /// Whether two words fit one access, which is the costly part.
    fn in_pairs(&self) -> bool {
        2 * (self.encoding.widths()[0] + 1) <= WINDOW_BITS
    }

    fn first_word(&self, row: usize, half: usize) -> u32 {
        (row * self.tiling.columns() + self.tiling.offset(0, half, 0)) as u32
    }

    /// Starts add as phases do, less a bit where the phases pass the length.
    fn cursor(&self, row: usize, half: usize) -> Cursor<S> {
        let (simd, word) = (self.simd, self.first_word(row, half));
        let (start, phase) = (self.encoding.start(word), self.encoding.phase(word));
        simd.vectorize(
            #[inline(always)]
            || {
                let bit = self.lanes[0].plus(simd.u32(start as u32 % 64));
                let phase = self.lanes[1].plus(simd.u32(phase));
                Cursor {
                    origin: (start / 64) as usize,
                    bit: bit.when(phase.less(self.widths.words), bit.minus(simd.u32(1))),
                    phase: phase.min(phase.minus(self.widths.words)),
                }
            },
        )
    }

    /// An empty `source` stands for zeros.
    #[inline(never)]
    fn unpack_half<const WORDS: usize>(
        &self,
        line: &mut Line<Unit<S>>,
        half: usize,
        cursor: Cursor<S>,
        source: &[u8],
    ) {
        self.simd.vectorize(
            #[inline(always)]
            move || {
                let Self { simd, widths, .. } = *self;
                let (mut bit, mut phase) = (cursor.bit.plus(simd.u32(63)), cursor.phase);
                for tile in 0..self.tiling.tiles {
                    let unit = self.unit(line, tile, half);
                    if source.is_empty() {
                        unit.iter_mut().for_each(|pair| pair[half] = simd.slots(simd.i64(0)));
                        continue;
                    }
                    for pairs in unit.chunks_exact_mut(WORDS) {
                        let mut lanes = simd.slots(bit.shift_right(simd.u32(3)).widen());
                        for lane in lanes.as_mut() {
                            let at = *lane as u32 as usize;
                            *lane = bytemuck::pod_read_unaligned(&source[at..at + 8]);
                        }
                        let mut window = simd.load(&lanes).shift_right_unsigned(bit & simd.u32(7));
                        for pair in pairs {
                            let width = widths.advance(simd, &mut phase);
                            pair[half] = simd.slots(digit(simd, window, width));
                            (window, bit) = (window.shift_right_unsigned(width), bit.plus(width));
                        }
                    }
                }
            },
        );
    }

    /// Takes the carry into the half, and gives the carry out.
    #[inline(never)]
    fn pack_half<const WORDS: usize>(
        &self,
        line: &mut Line<Unit<S>>,
        half: usize,
        cursor: Cursor<S>,
        limbs: &mut [u64],
        mut carry: i128,
    ) -> i128 {
        self.simd.vectorize(
            #[inline(always)]
            move || {
                let (simd, widths, zero) = (self.simd, self.widths, self.simd.i64(0));
                let (start, filled) =
                    (cursor.bit.shift_right(simd.u32(6)), cursor.bit & simd.u32(63));
                let mut packer = Packer::<S> { index: start, limb: zero, filled, carry: zero };
                let (mut phase, mut first) = (cursor.phase, zero);
                for tile in 0..self.tiling.tiles {
                    let unit = self.unit(line, tile, half);
                    for pairs in unit.chunks_exact(WORDS) {
                        let (mut merged, mut width) = (zero, simd.u32(0));
                        for pair in pairs {
                            merged = merged.plus(simd.load(&pair[half]).shift_left(width));
                            width = width.plus(widths.advance(simd, &mut phase));
                        }
                        let index = packer.index;
                        let limb = packer.push(simd, merged, width);
                        // Storing a limb before it is whole saves a branch. A lane's last one is the
                        // next lane's first, which is therefore kept and stored again.
                        first = limb.when(index.equals(start), first);
                        let (indices, values) = (simd.slots(index.widen()), simd.slots(limb));
                        for (&index, &value) in indices.as_ref().iter().zip(values.as_ref()) {
                            if let Some(limb) = limbs.get_mut(index as usize) {
                                *limb = value.cast_unsigned();
                            }
                        }
                    }
                }
                let [starts, ends] = [simd.slots(start.widen()), simd.slots(packer.index.widen())];
                let [firsts, lasts] = [simd.slots(first), simd.slots(packer.limb)];
                let [fills, carries] =
                    [simd.slots(packer.filled.widen()), simd.slots(packer.carry)];
                for lane in 0..S::WIDTH {
                    let at = |slots: &S::Slots| slots.as_ref()[lane];
                    let own = &mut limbs[at(&starts) as usize..at(&ends) as usize];
                    if let Some(limb) = own.first_mut() {
                        *limb = at(&firsts).cast_unsigned();
                    }
                    carry = ripple(own, carry) + spill(at(&lasts), at(&fills) as u32, at(&carries));
                }
                carry
            },
        )
    }

    /// A row's unit in `tile`. The first half to come by fetches ahead for both.
    #[inline(always)]
    fn unit<'a>(&self, line: &'a mut Line<Unit<S>>, tile: usize, half: usize) -> &'a mut Unit<S> {
        let unit = line.item(tile);
        if half == 0 {
            let ahead = tile + UNITS_AHEAD;
            let (tile_ahead, rows_ahead) =
                (ahead & (self.tiling.tiles - 1), ahead >> self.tiling.tiles.ilog2());
            let distance = (tile_ahead.wrapping_sub(tile))
                .wrapping_mul(self.tiling.pitch())
                .wrapping_add(rows_ahead);
            prefetch::<Unit<S>>(std::ptr::from_ref(unit).wrapping_add(distance));
        }
        unit
    }
}

const _: () = assert!(RUN.is_multiple_of(2));
