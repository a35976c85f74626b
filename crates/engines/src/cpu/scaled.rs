//! The `fft` engine's carry step on a tile, where digits need not be stored.

use std::ops::Range;

use residuum_lanes::simd::Simd;
use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number, U32Lanes};

use super::carries::{Sweep, Tile};
use super::layout::{Layout, RUN};
use super::tables::gather;
use crate::carry::Weight;
use crate::carry::scaled::{Column, Risk, Row, Run};
use crate::channel::Pair;
use crate::encoding::Encoding;
use crate::weights::Share;

pub(super) struct ScaledCarries<S: Simd> {
    simd: S,
    layout: Layout,

    tiles: Vec<Columns<S>>,
}

/// The room that a tile's first column leaves, and its columns.
type Columns<S> = (Pair<<S as Lanes>::U32>, [Pair<Column<S>>; RUN]);

impl<S: Simd> ScaledCarries<S> {
    /// `shares` has the columns' inverse and forward shares, by tile.
    pub fn new(
        simd: S,
        layout: Layout,
        encoding: &Encoding,
        shares: &[[Pair<[Weight<S>; 2]>; RUN]],
    ) -> Self {
        let by_lane = |j, half, value: &dyn Fn(u32) -> i64| {
            gather(simd, |lane| value(layout.offset(j, half, lane) as u32))
        };
        let room = |j, half| {
            by_lane(j, half, &|word| (encoding.words - encoding.phase(word)).into()).low()
        };
        let column = |j, half, [inverse, forward]: [Weight<S>; 2]| {
            let bits = |word| (encoding.start(word + 1) - encoding.start(word)) as i64;
            let power = |sign: i64| {
                by_lane(j, half, &|word| (1023 + sign * bits(word)) << 52).as_float_bits()
            };
            let forward = forward.float.as_float_bits();
            Column {
                shares: [inverse.float.as_float_bits(), forward.plus(forward)],
                base: [power(1), power(-1)],
                room: room(j + 1, half),
            }
        };
        let tile = |(tile, shares): (usize, &[Pair<_>; RUN])| {
            let columns = std::array::from_fn(|j| {
                [0, 1].map(|half| column(tile * RUN + j, half, shares[j][half]))
            });
            ([0, 1].map(|half| room(tile * RUN, half)), columns)
        };

        Self { simd, layout, tiles: shares.iter().enumerate().map(tile).collect() }
    }

    /// `shares` has every row's, and `rows` counts within each top node.
    #[inline(never)]
    pub fn run(
        &self,
        tile: &mut Tile<S>,
        rows: Range<usize>,
        shares: &[[Share; 2]],
        sweep: &mut Sweep<S>,
    ) {
        self.simd.vectorize(
            #[inline(always)]
            move || {
                let Self { simd, layout, .. } = *self;
                let ((rooms, columns), mut risk) = (&self.tiles[tile.index], Risk::none(simd));
                let mut ahead = tile.ahead;
                let (low, high) = sweep.carries.split_at_mut(layout.rows());
                for top in 0..layout.odd {
                    let rows =
                        top * layout.node_rows + rows.start..top * layout.node_rows + rows.end;
                    let units = &mut tile.channels[0][rows.start + top..rows.end + top];
                    let carries = low[rows.clone()].iter_mut().zip(&mut high[rows.clone()]);
                    for ((unit, [inverse, forward]), (low, high)) in
                        units.iter_mut().zip(&shares[rows]).zip(carries)
                    {
                        ahead.owe(3);
                        let shares = [
                            simd.i64(inverse.float).as_float_bits(),
                            simd.i64(forward.float).as_float_bits(),
                        ];
                        let row = Row { shares, phase: simd.u32(inverse.phase) };
                        let mut first = Run::new(simd, &row, rooms[0], simd.load(low));
                        let mut second = Run::new(simd, &row, rooms[1], simd.load(high));
                        for (pair, columns) in unit.iter_mut().zip(columns) {
                            let low =
                                first.step(simd.load(&pair[0]).as_float_bits(), &row, &columns[0]);
                            let high =
                                second.step(simd.load(&pair[1]).as_float_bits(), &row, &columns[1]);
                            *pair = [simd.slots(low.0.bits()), simd.slots(high.0.bits())];
                            risk = risk.max(low.1.max(high.1));
                        }
                        *low = simd.slots(first.carry_out());
                        *high = simd.slots(second.carry_out());
                    }
                }
                tile.ahead = ahead;
                sweep.risk = sweep.risk.max(risk.word(simd));
            },
        );
    }
}
