//! The carry step on a tile, at the top of the tree.
//!
//! Digits, when they are stored, take the place of the first channel's words, as integers.

use std::ops::Range;
use std::sync::OnceLock;

use residuum_lanes::simd::Simd;
use residuum_lanes::{I64Lanes, Number, U32Lanes};

use super::layout::{Ahead, Layout, RUN, Unit};
use super::scaled::ScaledCarries;
use super::tables::gather;
use crate::carry::{Carrier, Values, Weight, Widths};
use crate::channel::Pair;
use crate::channel::prime::Factor;
use crate::encoding::{Encoding, MAX_PRIMES};
use crate::engine::Engine;
use crate::weights::{Direction, Share, Weights};

/// The same stretch of every channel: the float first, if there is one. The rest are empty.
pub(super) type Channels<'a, S> = [&'a mut [Unit<S>]; MAX_PRIMES];

/// What a thread takes from one tile to the next.
pub(super) struct Sweep<'a, S: Simd> {
    /// For the first half of every row and then the second: so the lanes are in the words' order.
    pub carries: &'a mut [S::Slots],
    pub risk: S::U32,
}

/// One tile of every channel.
pub(super) struct Tile<'a, S: Simd> {
    pub index: usize,
    pub channels: Channels<'a, S>,
    pub ahead: Ahead<S>,
}

/// An engine's carry step. `rows` counts within each top node.
pub(super) trait CarryStep<S: Simd>: Send + Sync {
    /// From a product's words to digits.
    fn emit(&self, tile: &mut Tile<S>, rows: Range<usize>, sweep: &mut Sweep<S>);
    /// From digits to weighted words.
    fn weigh(&self, tile: &mut Tile<S>, rows: Range<usize>, sweep: &mut Sweep<S>);
    /// Both, without storing the digits.
    fn emit_and_weigh(&self, tile: &mut Tile<S>, rows: Range<usize>, sweep: &mut Sweep<S>);
    /// Ripples carries into digits. The last of each row keeps what is left.
    fn absorb(&self, tile: &mut Tile<S>, carries: &[S::Slots]);
}

pub(super) struct Carries<S: Simd, K> {
    simd: S,
    layout: Layout,
    carrier: K,
    /// Inverse, then forward.
    rows: Vec<[Share; 2]>,
    columns: Vec<[Pair<[Weight<S>; 2]>; RUN]>,
    /// Made when the `fft` engine first squares twice in a row, which an integer product never does.
    scaled: OnceLock<ScaledCarries<S>>,
    encoding: Encoding,
}

impl<S: Simd, K: Carrier<S>> Carries<S, K> {
    pub fn new(simd: S, layout: Layout, encoding: &Encoding) -> Self {
        let (weights, directions) =
            (Weights::new(encoding), [Direction::Inverse, Direction::Forward]);
        let row = |row| {
            directions.map(|direction| weights.row((row * layout.columns()) as u32, direction))
        };
        let column = |j, half| {
            directions.map(|direction| {
                let offsets = (0..S::WIDTH).map(|lane| layout.offset(j, half, lane) as u32);
                across(
                    simd,
                    &offsets.map(|offset| weights.column(offset, direction)).collect::<Vec<_>>(),
                )
            })
        };
        let tile = |tile| std::array::from_fn(|j| [0, 1].map(|half| column(tile * RUN + j, half)));

        Self {
            simd,
            layout,
            carrier: K::new(simd, encoding, Widths::of(simd, encoding)),
            rows: (0..layout.rows()).map(row).collect(),
            columns: (0..layout.tiles).map(tile).collect(),
            scaled: OnceLock::new(),
            encoding: encoding.clone(),
        }
    }

    #[inline(never)]
    fn run<const EMIT: bool, const WEIGH: bool>(
        &self,
        tile: &mut Tile<S>,
        rows: Range<usize>,
        sweep: &mut Sweep<S>,
    ) {
        self.simd.vectorize(#[inline(always)] move || {
            let Self { simd, layout, carrier, .. } = *self;
            let (columns, mut risk) = (&self.columns[tile.index], sweep.risk);
            let (low, high) = sweep.carries.split_at_mut(layout.rows());
            let [first, second, third] = &mut tile.channels;
            let mut channels = [&mut **first, &mut **second, &mut **third];
            for top in 0..layout.odd {
                for row in top * layout.node_rows + rows.start..top * layout.node_rows + rows.end {
                    tile.ahead.owe(if EMIT { 3 } else { 1 });
let (position, shares) = (row + top, &self.rows[row]);
                    let inverse = splat(simd, &shares[0]);
                    // One phase for both directions lets them share the work on it.
                    let forward = Weight { phase: inverse.phase, ..splat(simd, &shares[1]) };
                    let mut carries = [carrier.digit_of(simd.load(&low[row])), carrier.digit_of(simd.load(&high[row]))];
                    for (j, column) in columns.iter().enumerate() {
                        // Written out, since the compiler finds the loop too long to unroll.
                        macro_rules! halves {
                            ($($half:literal)*) => {$(
                                let weights = [column[$half][0], Weight { phase: column[$half][0].phase, ..column[$half][1] }];
                                let digit = if EMIT {
                                    let values = self.load(&channels, position, j, $half);
                                    carrier.emit(values, [&inverse, &weights[0]], &mut carries[$half], &mut risk)
                                } else {
                                    carrier.digit_of(simd.load(&channels[0][position][j][$half]))
                                };
                                if WEIGH {
                                    self.store(&mut channels, position, j, $half, carrier.weigh(digit, [&forward, &weights[1]]));
                                } else {
                                    channels[0][position][j][$half] = simd.slots(carrier.integer_of(digit));
                                }
                            )*};
                        }
                        halves!(0 1);
                    }
                    if EMIT {
                        low[row] = simd.slots(carrier.integer_of(carries[0]));
                        high[row] = simd.slots(carrier.integer_of(carries[1]));
                    }
                }
            }
            sweep.risk = risk;
        });
    }

    #[inline(always)]
    fn load(&self, channels: &Channels<S>, position: usize, j: usize, half: usize) -> Values<S> {
        let (mut values, floats) = (Values::zero(self.simd), usize::from(K::ENGINE.has_float()));
        if K::ENGINE.has_float() {
            values.float = self.simd.load(&channels[0][position][j][half]);
        }
        for prime in 0..K::ENGINE.primes() {
            values.residues[prime] =
                self.simd.load(&channels[floats + prime][position][j][half]).low();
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
            channels[0][position][j][half] = self.simd.slots(values.float);
        }
        for prime in 0..K::ENGINE.primes() {
            channels[floats + prime][position][j][half] =
                self.simd.slots(values.residues[prime].widen());
        }
    }
}

impl<S: Simd, K: Carrier<S> + Send + Sync> CarryStep<S> for Carries<S, K> {
    fn emit(&self, tile: &mut Tile<S>, rows: Range<usize>, sweep: &mut Sweep<S>) {
        self.run::<true, false>(tile, rows, sweep);
    }

    fn weigh(&self, tile: &mut Tile<S>, rows: Range<usize>, sweep: &mut Sweep<S>) {
        self.run::<false, true>(tile, rows, sweep);
    }

    fn emit_and_weigh(&self, tile: &mut Tile<S>, rows: Range<usize>, sweep: &mut Sweep<S>) {
        if const { matches!(K::ENGINE, Engine::Fft) } {
            let make = || ScaledCarries::new(self.simd, self.layout, &self.encoding, &self.columns);
            self.scaled.get_or_init(make).run(tile, rows, &self.rows, sweep);
        } else {
            self.run::<true, true>(tile, rows, sweep);
        }
    }

    fn absorb(&self, tile: &mut Tile<S>, carries: &[S::Slots]) {
        self.simd.vectorize(
            #[inline(always)]
            move || {
                let Self { simd, layout, carrier, .. } = *self;
                for (row, shares) in self.rows.iter().enumerate() {
                    let (unit, weight) =
                        (&mut tile.channels[0][layout.position(row)], splat(simd, &shares[0]));
                    for half in 0..2 {
                        let mut carry =
                            carrier.digit_of(simd.load(&carries[half * layout.rows() + row]));
                        for (j, column) in self.columns[tile.index].iter().enumerate() {
                            let digit = carrier.digit_of(simd.load(&unit[j][half]));
                            let digit = if j == RUN - 1 {
                                digit.plus(carry)
                            } else {
                                carrier.absorb(digit, [&weight, &column[half][0]], &mut carry)
                            };
                            unit[j][half] = simd.slots(carrier.integer_of(digit));
                        }
                    }
                }
            },
        );
    }
}

/// One share in every lane.
#[inline(always)]
fn splat<S: Simd>(simd: S, share: &Share) -> Weight<S> {
    let mut primes = [Factor { value: simd.u32(0), quotient: simd.u32(0) }; MAX_PRIMES];
    for (factor, &[value, quotient]) in primes.iter_mut().zip(&share.primes) {
        *factor = Factor { value: simd.u32(value), quotient: simd.u32(quotient) };
    }
    Weight { phase: simd.u32(share.phase), float: simd.i64(share.float), primes }
}

/// One share a lane.
fn across<S: Simd>(simd: S, shares: &[Share]) -> Weight<S> {
    let words =
        |word: &dyn Fn(&Share) -> u32| gather(simd, |lane| word(&shares[lane]).into()).low();
    Weight {
        phase: words(&|share| share.phase),
        float: gather(simd, |lane| shares[lane].float),
        primes: std::array::from_fn(|prime| Factor {
            value: words(&|share| share.primes[prime][0]),
            quotient: words(&|share| share.primes[prime][1]),
        }),
    }
}
