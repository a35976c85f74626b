//! The levels above the rows, on a tile: a few adjacent columns of one line.

use residuum_lanes::simd::{Grid, Line, Simd, prefetch};
use residuum_passes::walk::{Codelets, Nodes, Way, walk};

use super::butterflies::{self, Complex, Vector, load, stored};
use super::layout::{Layout, RUN_BYTES};
use super::plan::MOST_ODD;
use super::twiddles::Twiddles;

pub(super) struct Columns<'a, 'g, S: Simd> {
    pub simd: S,
    pub twiddles: &'a Twiddles,
    pub tile: &'a mut Grid<'g, Vector<S>>,
    pub layout: Layout,
    /// The rows of the next tile that are yet to be prefetched: the first, and how many.
    pub coming: (*const Vector<S>, usize),
}

impl<S: Simd> Columns<'_, '_, S> {
    pub fn transform<const FORWARD: bool>(&mut self) {
        let depth = self.layout.depth;
        let count = self.twiddles.length.odd;
        let odd_stage = match count {
            1 => |_: &mut Self, _| {},
            3 => Self::odd_stage::<FORWARD, 3>,
            5 => Self::odd_stage::<FORWARD, 5>,
            7 => Self::odd_stage::<FORWARD, 7>,
            _ => Self::odd_stage::<FORWARD, MOST_ODD>,
        };
        let top = Nodes { group: 0, depth: 0, first: 0, count, start: 0, units: 1 << depth };
        if FORWARD {
            odd_stage(self, top.units);
            walk(self, Way::Forward, top);
        } else {
            walk(self, Way::Inverse, top);
            odd_stage(self, top.units);
        }
    }

    #[inline(never)]
    fn odd_stage<const FORWARD: bool, const ODD: usize>(&mut self, step: usize) {
        let (simd, run, tile) = (self.simd, self.layout.run, &mut *self.tile);
        let roots = self.twiddles.odd.first_chunk().expect("the length has this odd factor");
        simd.vectorize(
            #[inline(always)]
            || {
                for row in 0..step {
                    for column in 0..run {
                        let mut line = tile.line(column);
                        let mut line = line.spaced(row, step, ODD);
                        let mut points = [[simd.f64(0.0); 2]; ODD];
                        for at in 0..ODD {
                            points[at] = load(simd, line.item(at));
                        }
                        butterflies::odd_stage::<S, FORWARD, ODD>(simd, &mut points, roots);
                        for at in 0..ODD {
                            *line.item(at) = stored(simd, points[at]);
                        }
                    }
                }
            },
        );
    }

    #[inline(never)]
    fn radix<const FORWARD: bool, const RADIX: usize>(&mut self, nodes: Nodes) {
        let (simd, Layout { run, pitch, .. }, step) = (self.simd, self.layout, nodes.units / RADIX);
        let twiddles = self.twiddles.stages(nodes.depth, nodes.first, nodes.count);
        // A grid of its own stays in registers, where stores cannot change it.
        let (tile, coming) = (self.tile.reborrow(), self.coming);
        self.coming = simd.vectorize(
            #[inline(always)]
            move || {
                let (mut tile, (mut coming, mut left)) = (tile, coming);
                for (node, twiddles) in twiddles.iter().enumerate() {
                    let (by, start) =
                        (spread::<S, RADIX>(simd, twiddles), nodes.start + node * nodes.units);
                    for row in start..start + step {
                        for column in 0..run {
                            if left > 0 {
                                prefetch(coming.wrapping_add(column));
                                prefetch(coming.wrapping_add(column + pitch));
                            }
                            stage::<S, FORWARD, RADIX>(
                                simd,
                                tile.line(column).spaced(row, step, RADIX),
                                &by,
                            );
                        }
                        (coming, left) = (coming.wrapping_add(2 * pitch), left.saturating_sub(2));
                    }
                }
                (coming, left)
            },
        );
    }
}

impl<S: Simd> Codelets for Columns<'_, '_, S> {
    const UNIT_BYTES: usize = *RUN_BYTES.end();
    const LEVELS: u32 = 2;

    fn stage<const FORWARD: bool>(&mut self, nodes: Nodes, levels: u32) {
        if levels == 2 { self.radix::<FORWARD, 4>(nodes) } else { self.radix::<FORWARD, 2>(nodes) }
    }

    fn has_bottom(&self) -> bool {
        false
    }

    fn bottom(&mut self, _: Nodes) {}
}

/// A node's twiddles for a stage of radix 2 or 4, in every lane.
#[inline(always)]
pub(super) fn spread<S: Simd, const RADIX: usize>(
    simd: S,
    twiddles: &[[f64; 2]; 3],
) -> [Complex<S>; 3] {
    let mut by = [[simd.f64(0.0); 2]; 3];
    for at in 0..RADIX - 1 {
        let [cos, sin] = twiddles[if RADIX == 2 { 1 } else { at }];
        by[at] = [simd.f64(cos), simd.f64(sin)];
    }
    by
}

/// One stage on the `RADIX` vectors of a line.
#[inline(always)]
pub(super) fn stage<S: Simd, const FORWARD: bool, const RADIX: usize>(
    simd: S,
    mut line: Line<Vector<S>>,
    by: &[Complex<S>],
) {
    let mut points = [by[0]; RADIX];
    for at in 0..RADIX {
        points[at] = load(simd, line.item(at));
    }
    butterflies::stage::<S, FORWARD>(&mut points, by);
    for at in 0..RADIX {
        *line.item(at) = stored(simd, points[at]);
    }
}
