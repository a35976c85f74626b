//! The loops that take a caller's values through registers, for one arithmetic and instruction set.
//!
//! Adjacent values lie across the lanes, so a stage gives all lanes one twiddle, until the nodes
//! are single vectors. Below that, `bottom` shuffles. A *unit* is the node that `bottom` takes, and
//! `WAYS` counts the stages or units that are [interleaved](super::interleaved).

use residuum_lanes::simd::{Line, Simd};
use residuum_passes::stage;

use super::interleaved::Interleaved;
use super::registers::Registers;
use super::twiddles::Twiddles;
use crate::Wrap;
use crate::arithmetic::Over;
use crate::method::Factor;
use crate::odd;
use crate::options::MAX_ODD;
use crate::tables::Powers;

#[derive(Clone, Copy)]
pub(super) struct Loops<R, A> {
    pub registers: R,
    pub arithmetic: A,
}

/// Runs a block compiled for the instruction set.
macro_rules! vectorized {
    ($loops:ident, $body:block) => {
        $loops.registers.lanes().vectorize(
            #[inline(always)]
            || {
                // A copy stays in registers.
                let $loops = *$loops;
                $body
            },
        )
    };
}

impl<R: Registers, A: Over<R>> Loops<R, A> {
    /// A forward or inverse stage on the `count` nodes of `size` vectors at the start of the line.
    /// The first node has the place `first`, and each child is a multiple of `WAYS`.
    #[inline(never)]
    pub fn stage<const FORWARD: bool, const RADIX: usize, const WAYS: usize>(
        loops: &Self,
        line: &mut [R::Vector],
        twiddles: &Twiddles,
        first: usize,
        count: usize,
        size: usize,
    ) {
        vectorized!(loops, {
            let (twiddles, size) = (*twiddles, size / WAYS);
            let mut line = Line::from(line.as_chunks_mut::<WAYS>().0);
            for index in 0..count {
                let own = loops.heap::<RADIX, 1>(twiddles, first + index);
                let mut heap = [[own[0][0]; WAYS]; RADIX];
                for at in 1..RADIX {
                    heap[at] = [own[at][0]; WAYS];
                }
                for offset in 0..size / RADIX {
                    let mut runs = line.spaced(index * size + offset, size / RADIX, RADIX);
                    let mut points = [[loops.arithmetic.zero(); WAYS]; RADIX];
                    for at in 0..RADIX * WAYS {
                        let (k, way) = (at / WAYS, at % WAYS);
                        points[k][way] = loops.registers.load(&runs.item(k)[way]);
                    }
                    loops.apply::<FORWARD, WAYS>(&mut points, &heap);
                    for at in 0..RADIX * WAYS {
                        let (k, way) = (at / WAYS, at % WAYS);
                        runs.item(k)[way] = loops.registers.stored(points[k][way]);
                    }
                }
            }
        });
    }

    /// Transforms a line of units to reduced values, or back. The units are a multiple of `WAYS`.
    #[inline(never)]
    pub fn bottom<const FORWARD: bool, const UNIT: usize, const WAYS: usize>(
        loops: &Self,
        line: &mut [R::Vector],
        twiddles: &Twiddles,
        first: usize,
    ) {
        vectorized!(loops, {
            let (twiddles, units) = (*twiddles, line.as_chunks_mut::<UNIT>().0);
            debug_assert!(units.len().is_multiple_of(WAYS));
            for (index, units) in units.as_chunks_mut::<WAYS>().0.iter_mut().enumerate() {
                let place = first + index * WAYS;
                let mut points = [[loops.arithmetic.zero(); WAYS]; UNIT];
                for at in 0..UNIT * WAYS {
                    let (k, way) = (at / WAYS, at % WAYS);
                    points[k][way] = loops.registers.load(&units[way][k]);
                }
                if FORWARD {
                    loops.apply::<FORWARD, WAYS>(
                        &mut points,
                        &loops.heap::<UNIT, _>(twiddles, place),
                    );
                    loops.within::<FORWARD, 2, WAYS>(&mut points, twiddles, place);
                    loops.within::<FORWARD, 4, WAYS>(&mut points, twiddles, place);
                    loops.within::<FORWARD, 8, WAYS>(&mut points, twiddles, place);
                    loops.within::<FORWARD, 16, WAYS>(&mut points, twiddles, place);
                    for point in points.as_flattened_mut() {
                        *point = loops.arithmetic.reduced(*point);
                    }
                    loops.shuffle::<FORWARD, WAYS>(&mut points);
                } else {
                    loops.shuffle::<FORWARD, WAYS>(&mut points);
                    loops.within::<FORWARD, 16, WAYS>(&mut points, twiddles, place);
                    loops.within::<FORWARD, 8, WAYS>(&mut points, twiddles, place);
                    loops.within::<FORWARD, 4, WAYS>(&mut points, twiddles, place);
                    loops.within::<FORWARD, 2, WAYS>(&mut points, twiddles, place);
                    loops.apply::<FORWARD, WAYS>(
                        &mut points,
                        &loops.heap::<UNIT, _>(twiddles, place),
                    );
                }
                for at in 0..UNIT * WAYS {
                    let (k, way) = (at / WAYS, at % WAYS);
                    units[way][k] = loops.registers.stored(points[k][way]);
                }
            }
        });
    }

    /// The level at which two vectors hold `NODES` nodes, if there is one.
    ///
    /// Each shuffle turns the bits of a value's index by one place. That puts the halves of every
    /// node in different vectors, and the nodes in turn along the lanes.
    #[inline(always)]
    fn within<const FORWARD: bool, const NODES: usize, const WAYS: usize>(
        self,
        points: &mut [[R::Word; WAYS]],
        twiddles: Twiddles,
        place: usize,
    ) {
        if const { NODES <= R::LANES } {
            if FORWARD {
                self.shuffle::<FORWARD, WAYS>(points);
            }
            let pairs = points.len() / 2;
            let twiddles = twiddles.part::<R>(place * pairs * NODES, WAYS * pairs * NODES);
            for pair in 0..pairs {
                let mut heap = [[[self.arithmetic.zero(); 2]; WAYS]; 2];
                for way in 0..WAYS {
                    heap[1][way] =
                        twiddles.read(self.registers, (way * pairs + pair) * NODES, NODES);
                }
                self.apply::<FORWARD, WAYS>(&mut points[2 * pair..][..2], &heap);
            }
            if !FORWARD {
                self.shuffle::<FORWARD, WAYS>(points);
            }
        }
    }

    #[inline(always)]
    fn shuffle<const FORWARD: bool, const WAYS: usize>(self, points: &mut [[R::Word; WAYS]]) {
        for at in 0..points.len() / 2 * WAYS {
            let (k, way) = (at / WAYS * 2, at % WAYS);
            [points[k][way], points[k + 1][way]] =
                self.registers.shuffle::<FORWARD>(points[k][way], points[k + 1][way]);
        }
    }

    /// The twiddles of a stage for each of the adjacent nodes from `place` on, as a heap.
    #[inline(always)]
    fn heap<const RADIX: usize, const WAYS: usize>(
        self,
        twiddles: Twiddles,
        place: usize,
    ) -> [[[R::Word; 2]; WAYS]; RADIX] {
        let mut heap = [[[self.arithmetic.zero(); 2]; WAYS]; RADIX];
        for at in 1..RADIX {
            let level = at.ilog2();
            let twiddles = twiddles.part::<R>(place << level, WAYS << level);
            for way in 0..WAYS {
                heap[at][way] =
                    twiddles.read(self.registers, (way << level) + at - (1 << level), 1);
            }
        }
        heap
    }

    #[inline(always)]
    fn apply<const FORWARD: bool, const WAYS: usize>(
        self,
        points: &mut [[R::Word; WAYS]],
        heap: &[[[R::Word; 2]; WAYS]],
    ) {
        if FORWARD {
            stage::forward(Interleaved(self.arithmetic), points, heap, 1, false);
        } else {
            stage::inverse(Interleaved(self.arithmetic), points, heap, 1, false);
        }
    }

    /// The odd-radix stage on a line of `ODD` nodes; if that is 0, of as many as there are constants.
    #[inline(never)]
    pub fn odd_stage<const ODD: usize>(
        loops: &Self,
        line: &mut [R::Vector],
        constants: &[[[R::Word; 2]; 2]],
        wrap: Wrap,
        is_forward: bool,
    ) {
        vectorized!(loops, {
            let odd = if ODD == 0 { constants.len() } else { ODD };
            let (step, mut line) = (line.len() / odd, Line::from(&mut *line));
            let points = &mut [loops.arithmetic.zero(); MAX_ODD][..odd];
            for offset in 0..step {
                let mut vectors = line.spaced(offset, step, odd);
                for at in 0..odd {
                    points[at] = loops.registers.load(vectors.item(at));
                }
                odd::stage(loops.arithmetic, points, &constants[..odd], wrap, is_forward);
                for at in 0..odd {
                    *vectors.item(at) = loops.registers.stored(points[at]);
                }
            }
        });
    }

    /// Multiplies the value b of each of a row's children by g^b, given the row's [`Powers`].
    #[inline(never)]
    pub fn twist(loops: &Self, row: &mut [R::Vector], forms: &[u32], powers: Powers) {
        vectorized!(loops, {
            let Loops { registers, arithmetic } = loops;
            let (lows, highs) = forms.split_at(powers.low * R::SIZE);
            let (lows, step): (&[R::Vector], _) =
                (bytemuck::cast_slice(lows), powers.low * powers.high / R::LANES);
            let (children, mut row) = (row.len() / step, Line::from(&mut *row));
            for run in 0..powers.high {
                let high = registers.repeat(&highs[run * R::SIZE..][..R::SIZE]);
                for (at, low) in lows.iter().enumerate() {
                    let by = arithmetic.twiddle(arithmetic.product(registers.load(low), high));
                    let mut vectors = row.spaced(run * lows.len() + at, step, children);
                    for child in 0..children {
                        let vector = vectors.item(child);
                        *vector = registers.stored(arithmetic.scale(registers.load(vector), by));
                    }
                }
            }
        });
    }

    /// a·b/R, for each reduced a of `line` and b of `other`.
    #[inline(never)]
    pub fn multiply(loops: &Self, line: &mut [R::Vector], other: &[R::Vector]) {
        vectorized!(loops, {
            let Loops { registers, arithmetic } = loops;
            for (a, b) in line.iter_mut().zip(other) {
                *a = registers.stored(arithmetic.product(registers.load(a), registers.load(b)));
            }
        });
    }

    /// Subtracts the values of `less`, if it has any, and multiplies by the factor.
    #[inline(never)]
    pub fn scale(loops: &Self, line: &mut [R::Vector], less: &[R::Vector], factor: Factor) {
        vectorized!(loops, {
            let Loops { registers, arithmetic } = loops;
            let by = [registers.constant(factor[0]), registers.constant(factor[1])];
            for (a, b) in line.iter_mut().zip(less) {
                *a = registers.stored(arithmetic.sub(registers.load(a), registers.load(b)));
            }
            for vector in line.iter_mut() {
                *vector = registers.stored(arithmetic.scale(registers.load(vector), by));
            }
        });
    }
}
