//! The carry step on a tile, at the top of the tree.
//!
//! Digits, when they are stored, take the place of the first channel's words, as integers.

use std::ops::Range;

use residuum_lanes::simd::Simd;
use residuum_lanes::{I64Lanes, Number, U32Lanes};

use super::codelets::align_frame;
use super::prefetch::{CARRY_WORK, Prefetcher};
use super::tables::gather;
use super::tiling::{RUN, Tiling, Unit};
use crate::arithmetic::carry::{BitOffset, Carrier, Values, Weight};
use crate::arithmetic::channel::Pair;
use crate::arithmetic::channel::prime::Factor;
use crate::arithmetic::encoding::{Encoding, MAX_PRIMES};
use crate::arithmetic::weights::{Direction, WeightFactor, Weights};

/// One stretch of every channel: the float first, if there is one. The rest are empty.
pub(super) type Channels<'a, S> = [&'a mut [Unit<S>]; MAX_PRIMES];

/// What a thread takes from one tile to the next.
pub(super) struct CarryState<'a, S: Simd> {
    /// For the first half of every row and then the second: so the lanes are in the words' order.
    pub carries: &'a mut [S::Slots],
    pub roundoff: S::U32,
    /// What [`CarryStep::carry_out`] multiplies the digits by.
    pub multiplier: u32,
}

/// One tile of every channel.
pub(super) struct Tile<'a, S: Simd> {
    pub index: usize,
    pub channels: Channels<'a, S>,
    /// As in its [task](super::passes::ColumnTask::crossing).
    pub crossing: Option<Channels<'a, S>>,
    pub prefetcher: &'a mut Prefetcher<S>,
}

/// An engine's carry step. `rows` counts within each top node.
pub(super) trait CarryStep<S: Simd>: Send + Sync {
    /// From a product's words to digits.
    fn carry_out(&self, tile: &mut Tile<S>, rows: Range<usize>, state: &mut CarryState<S>);
    /// From digits to weighted words.
    fn apply_weights(&self, tile: &mut Tile<S>, rows: Range<usize>, state: &mut CarryState<S>);
    /// From a product's words to weighted words, with no multiplier and no digits stored.
    fn carry_out_and_apply_weights(
        &self,
        tile: &mut Tile<S>,
        rows: Range<usize>,
        state: &mut CarryState<S>,
    );
    /// Ripples carries into digits, and either `through` the tile or only as far as each row's last
    /// digit, which keeps what is left.
    fn carry_in(&self, tile: &mut Tile<S>, carries: &mut [S::Slots], through: bool);
}

pub(super) struct Carries<S: Simd, K> {
    pub carrier: K,
    pub tables: WeightTables<S>,
}

/// The weights and bit offsets of every word.
pub(super) struct WeightTables<S: Simd> {
    simd: S,
    tiling: Tiling,
    /// Each row's phase, and its inverse and forward factors.
    rows: Vec<(u32, [WeightFactor; 2])>,
    tiles: Vec<Columns<S>>,
}

/// The weight factors and bit offsets of a tile's columns, in both halves.
struct Columns<S: Simd> {
    /// Inverse, then forward.
    factors: [Pair<[Weight<S>; 2]>; RUN],
    offsets: [Pair<[S::U32; 2]>; RUN + 1],
    ceilings: [Pair<S::I64>; RUN + 1],
}

impl<S: Simd> Columns<S> {
    #[inline(always)]
    fn bit_offset(&self, simd: S, phase: u32, j: usize, half: usize) -> BitOffset<S> {
        BitOffset::under(simd, simd.u32(phase), self.offsets[j][half], self.ceilings[j][half])
    }
}

impl<S: Simd> WeightTables<S> {
    pub fn new(simd: S, tiling: Tiling, encoding: &Encoding) -> Self {
        let (weights, directions) =
            (Weights::new(encoding), [Direction::Inverse, Direction::Forward]);
        let row = |row| {
            let word = (row * tiling.columns()) as u32;
            (encoding.phase(word), directions.map(|direction| weights.row(word, direction)))
        };
        let tile = |tile: usize| {
            let firsts =
                |half| (0..S::WIDTH).map(move |lane| tiling.offset(tile * RUN, half, lane) as u32);
            let factors = |j: u32, half| {
                directions.map(|direction| {
                    let factor = |first| weights.column(first, first + j, direction);
                    across(simd, &firsts(half).map(factor).collect::<Vec<_>>())
                })
            };
            let bit_offset = |j: u32, half| {
                let offsets: Vec<_> =
                    firsts(half).map(|first| weights.bit_offset(first, first + j)).collect();
                [0, 1].map(|part| gather(simd, |lane| offsets[lane][part].into()).low())
            };
            let offsets = std::array::from_fn(|j| [0, 1].map(|half| bit_offset(j as u32, half)));
            Columns {
                factors: std::array::from_fn(|j| [0, 1].map(|half| factors(j as u32, half))),
                offsets,
                ceilings: offsets
                    .map(|pair| pair.map(|bit_offset| BitOffset::ceiling(simd, bit_offset))),
            }
        };
        Self {
            simd,
            tiling,
            rows: (0..tiling.rows()).map(row).collect(),
            tiles: (0..tiling.tiles).map(tile).collect(),
        }
    }
}

impl<S: Simd, K: Carrier<S>> Carries<S, K> {
    #[inline(never)]
    fn run<const CARRIES: bool, const WEIGHTS: bool>(
        &self,
        tile: &mut Tile<S>,
        rows: Range<usize>,
        state: &mut CarryState<S>,
    ) {
        self.tables.simd.vectorize(#[inline(always)] move || {
            align_frame();
            let (&WeightTables { simd, tiling, .. }, carrier) = (&self.tables, self.carrier);
            let (columns, mut roundoff, mut prefetcher) = (&self.tables.tiles[tile.index], state.roundoff, *tile.prefetcher);
            let multiplier = state.multiplier;
            let (low, high) = state.carries.split_at_mut(tiling.rows());
            let [first, second, third] = &mut tile.channels;
            let mut channels = [&mut **first, &mut **second, &mut **third];
            for top in 0..tiling.odd {
                for row in top * tiling.node_rows + rows.start..top * tiling.node_rows + rows.end {
                    let pending = prefetcher.advance(CARRY_WORK);
                    let (position, (phase, factors)) = (row + top, &self.tables.rows[row]);
                    let [inverse, forward] = [splat(simd, &factors[0]), splat(simd, &factors[1])];
                    let mut starts = [columns.bit_offset(simd, *phase, 0, 0), columns.bit_offset(simd, *phase, 0, 1)];
                    let mut carries = [
                        carrier.digit_of(simd.load(&low[row]), starts[0]),
                        carrier.digit_of(simd.load(&high[row]), starts[1]),
                    ];
                    for (j, factors) in columns.factors.iter().enumerate() {
                        pending.fetch(j);
                        // Written out, since the compiler finds the loop too long to unroll.
                        macro_rules! halves {
                            ($($half:literal)*) => {$(
                                let (start, end) = (starts[$half], columns.bit_offset(simd, *phase, j + 1, $half));
                                let digit = if CARRIES {
                                    let values = self.load(&channels, position, j, $half);
                                    let weights = [&inverse, &factors[$half][0]];
                                    let (ends, carry) = ([start, end], &mut carries[$half]);
                                    if WEIGHTS || multiplier == 1 {
                                        carrier.carry_out(values, weights, ends, carry, &mut roundoff)
                                    } else {
                                        // The whole coefficient times the multiplier might not fit.
                                        let (mut high, by) = (carrier.no_carry(), simd.u32(multiplier));
                                        let low = carrier.carry_out(values, weights, ends, &mut high, &mut roundoff);
                                        let digit = carrier.carry_in(carrier.times(low, by), ends, carry);
                                        *carry = carry.plus(carrier.times(high, by));
                                        digit
                                    }
                                } else {
                                    carrier.digit_of(simd.load(&channels[0][position][j][$half]), start)
                                };
                                if WEIGHTS {
                                    let values = carrier.apply_weights(digit, [&forward, &factors[$half][1]], start);
                                    self.store(&mut channels, position, j, $half, values);
                                } else {
                                    channels[0][position][j][$half] = simd.slots(carrier.integer_of(digit, start));
                                }
                                starts[$half] = end;
                            )*};
                        }
                        halves!(0 1);
                    }
                    if CARRIES {
                        low[row] = simd.slots(carrier.integer_of(carries[0], starts[0]));
                        high[row] = simd.slots(carrier.integer_of(carries[1], starts[1]));
                    }
                }
            }
            (state.roundoff, *tile.prefetcher) = (roundoff, prefetcher);
        });
    }

    #[inline(always)]
    fn load(&self, channels: &Channels<S>, position: usize, j: usize, half: usize) -> Values<S> {
        let (mut values, floats) =
            (Values::zero(self.tables.simd), usize::from(K::ENGINE.has_float()));
        if K::ENGINE.has_float() {
            values.float = self.tables.simd.load(&channels[0][position][j][half]);
        }
        for prime in 0..K::ENGINE.primes() {
            values.residues[prime] =
                self.tables.simd.load(&channels[floats + prime][position][j][half]).low();
        }
        values
    }

    #[inline(always)]
    fn store(
        &self,
        channels: &mut Channels<S>,
        position: usize,
        j: usize,
        half: usize,
        values: Values<S>,
    ) {
        let floats = usize::from(K::ENGINE.has_float());
        if K::ENGINE.has_float() {
            channels[0][position][j][half] = self.tables.simd.slots(values.float);
        }
        for prime in 0..K::ENGINE.primes() {
            channels[floats + prime][position][j][half] =
                self.tables.simd.slots(values.residues[prime].widen());
        }
    }
}

impl<S: Simd, K: Carrier<S> + Send + Sync> CarryStep<S> for Carries<S, K> {
    fn carry_out(&self, tile: &mut Tile<S>, rows: Range<usize>, state: &mut CarryState<S>) {
        self.run::<true, false>(tile, rows, state);
    }

    fn apply_weights(&self, tile: &mut Tile<S>, rows: Range<usize>, state: &mut CarryState<S>) {
        self.run::<false, true>(tile, rows, state);
    }

    fn carry_out_and_apply_weights(
        &self,
        tile: &mut Tile<S>,
        rows: Range<usize>,
        state: &mut CarryState<S>,
    ) {
        self.run::<true, true>(tile, rows, state);
    }

    fn carry_in(&self, tile: &mut Tile<S>, carries: &mut [S::Slots], through: bool) {
        self.tables.simd.vectorize(
            #[inline(always)]
            move || {
                let (&WeightTables { simd, tiling, .. }, carrier) = (&self.tables, self.carrier);
                let columns = &self.tables.tiles[tile.index];
                for (row, &(phase, _)) in self.tables.rows.iter().enumerate() {
                    let unit = &mut tile.channels[0][tiling.position(row)];
                    for half in 0..2 {
                        let mut start = columns.bit_offset(simd, phase, 0, half);
                        let mut carry = carrier
                            .digit_of(simd.load(&carries[half * tiling.rows() + row]), start);
                        for (j, pair) in unit.iter_mut().enumerate() {
                            let end = columns.bit_offset(simd, phase, j + 1, half);
                            let digit = carrier.digit_of(simd.load(&pair[half]), start);
                            let digit = if j == RUN - 1 && !through {
                                digit.plus(carry)
                            } else {
                                carrier.carry_in(digit, [start, end], &mut carry)
                            };
                            pair[half] = simd.slots(carrier.integer_of(digit, start));
                            start = end;
                        }
                        carries[half * tiling.rows() + row] =
                            simd.slots(carrier.integer_of(carry, start));
                    }
                }
            },
        );
    }
}

/// One factor in every lane.
#[inline(always)]
fn splat<S: Simd>(simd: S, factor: &WeightFactor) -> Weight<S> {
    let mut primes = [Factor { value: simd.u32(0), quotient: simd.u32(0) }; MAX_PRIMES];
    for (prime, &[value, quotient]) in primes.iter_mut().zip(&factor.primes) {
        *prime = Factor { value: simd.u32(value), quotient: simd.u32(quotient) };
    }
    Weight { float: simd.i64(factor.float), primes }
}

/// One factor a lane.
fn across<S: Simd>(simd: S, factors: &[WeightFactor]) -> Weight<S> {
    let words = |word: &dyn Fn(&WeightFactor) -> u32| {
        gather(simd, |lane| word(&factors[lane]).into()).low()
    };
    Weight {
        float: gather(simd, |lane| factors[lane].float),
        primes: std::array::from_fn(|prime| Factor {
            value: words(&|factor| factor.primes[prime][0]),
            quotient: words(&|factor| factor.primes[prime][1]),
        }),
    }
}
