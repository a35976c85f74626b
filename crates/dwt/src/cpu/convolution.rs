//! One channel's convolution along the entries of a [table](super::table), a piece at a time.
//!
//! The values of a unit are gathered from every entry into *lines*, whose unit j pairs eight of them
//! at the positions j and L/2 + j. A line is then transformed just as a tile's columns are.

use residuum_lanes::simd::{Line, Simd};
use residuum_passes::walk::{Codelets, Nodes, Way, walk};

use super::codelets;
use super::prefetch::Prefetcher;
use super::stages::blend;
use super::table::ConvolutionTask;
use super::tables::{Tables, Twiddle};
use super::tiling::{RUN, Tiling, Unit};
use super::twiddles::cyclic_lanes;
use crate::arithmetic::channel::Channel;
use crate::table::Convolution;

/// The values of an entry's unit, a line's share at a time.
type Shares<S> = [[<S as Simd>::Slots; RUN]; 2];

/// The lines that hold whole leaves.
const fn lines<S: Simd, T: Tables<S>>() -> usize {
    (2 * T::LEAF).div_ceil(RUN)
}

pub(super) fn convolve<S: Simd, T: Tables<S>>(
    simd: S,
    tables: &T,
    tiling: &Tiling,
    is_cyclic: bool,
    task: &mut ConvolutionTask,
) {
    let (convolution, pairs, count) = (task.convolution, task.length / 2, lines::<S, T>());
    let (along, scratch) = (tables.along_entries(pairs), task.scratch.view_mut::<Unit<S>>());
    let (window, kernel) = scratch[..2 * count * (pairs + 1)].split_at_mut(count * (pairs + 1));
    let units: &mut [Shares<S>] = bytemuck::cast_slice_mut(task.words);
    let pitch = units.len() / task.pieces.len();
    let prefetcher = Prefetcher::of_run(pitch);
    let mut lines = Lines {
        simd,
        tables,
        along,
        pairs,
        window,
        kernel,
        prefetcher,
        is_cyclic,
        group: 0,
        leaf: [0; 2],
    };
    for (number, piece) in task.pieces.clone().zip(units.chunks_mut(pitch)) {
        let (tile, row) = (number / tiling.rows(), number % tiling.rows());
        let depth = (tiling.columns() / T::LEAF).ilog2() as usize;
        lines.prefetcher.aim(piece.as_ptr_range().end.cast());
        for first in (0..2).step_by(count) {
            let value = (row % S::WIDTH * tiling.tiles + tile) * 2 * RUN + first * RUN;
            (lines.group, lines.leaf) = (row / S::WIDTH, [depth, value / (2 * T::LEAF)]);
            lines.gather(piece, first, convolution);
            // Node 1 of depth 1 is x^L + 1.
            let root = Nodes { group: 0, depth: 1, first: 1, count: 1, start: 0, units: pairs };
            walk(&mut lines, Way::RoundTrip, root);
            lines.scatter(piece, first, convolution);
        }
    }
}

struct Lines<'a, S: Simd, T> {
    simd: S,
    tables: &'a T,
    /// The twiddles along the entries.
    along: T,
    /// The units of a line, which a gap follows.
    pairs: usize,
    window: &'a mut [Unit<S>],
    kernel: &'a mut [Unit<S>],
    prefetcher: Prefetcher<S>,
    /// Whether the words' own tree has a cyclic branch.
    is_cyclic: bool,
    /// The group of rows, and the depth and number within those of the first leaf that is held.
    group: usize,
    leaf: [usize; 2],
}

impl<S: Simd, T: Tables<S>> Lines<'_, S, T> {
    /// Fills the lines from the shares that start at `first`. The kernel's centre is at L/2.
    #[inline(never)]
    fn gather(&mut self, piece: &[Shares<S>], first: usize, convolution: &Convolution) {
        let (pairs, zero) = (self.pairs, [self.simd.slots(self.simd.i64(0)); RUN]);
        let lines = self.window.chunks_mut(pairs + 1).zip(self.kernel.chunks_mut(pairs + 1));
        self.simd.vectorize(
            #[inline(always)]
            move || {
                let kernel_entries = &piece[convolution.kernel.clone()];
                for (share, (window, kernel)) in (first..).zip(lines) {
                    let input = |at| match at < convolution.inputs {
                        true => &piece[convolution.entry(at)][share],
                        false => &zero,
                    };
                    let tap = |at: usize| kernel_entries.get(at).map_or(&zero, |it| &it[share]);
                    for at in 0..pairs {
                        pair::<S>(&mut window[at], [input(at), input(pairs + at)]);
                        pair::<S>(&mut kernel[at], [tap(pairs - at), tap(at)]);
                    }
                }
            },
        );
    }

    #[inline(never)]
    fn scatter(&self, piece: &mut [Shares<S>], first: usize, convolution: &Convolution) {
        let pairs = self.pairs;
        self.simd.vectorize(
            #[inline(always)]
            move || {
                for (share, line) in (first..).zip(self.window.chunks(pairs + 1)) {
                    for output in 0..convolution.outputs {
                        let at = output + convolution.degree();
                        let (unit, part) = (&line[at & (pairs - 1)], usize::from(at >= pairs));
                        let values = &mut piece[convolution.entry(output)][share];
                        for column in 0..RUN {
                            values[column] = unit[column][part];
                        }
                    }
                }
            },
        );
    }

    /// The products at some frequencies, for the leaf that starts at the value `start` of the lines.
    #[inline(never)]
    fn multiply<const CYCLIC: bool>(&mut self, nodes: Nodes, start: usize, leaf: usize) {
        let (simd, pitch, levels) = (self.simd, self.pairs + 1, self.pairs.ilog2());
        simd.vectorize(
            #[inline(always)]
            move || {
                let (channel, depth) = (self.tables.channel(), self.leaf[0] as u32 - 1);
                let level = self.tables.row_level(self.group, depth, leaf / 2);
                let parent: Twiddle<S, T> = self.tables.row_twiddle(level, leaf / 2);
                for (node, unit) in (nodes.first..).zip(nodes.start..nodes.start + nodes.count) {
                    let place = |value: usize| {
                        ((start + value) / RUN * pitch + unit, (start + value) % RUN)
                    };
                    let own = self.along.column_twiddle(nodes.depth - 1, node / 2);
                    let mut y = [[T::value(simd, simd.i64(0)); 2]; RUN];
                    let mut parts = [y; 2];
                    for value in 0..2 * T::LEAF {
                        let (unit, column) = place(value);
                        let [a, b] = &self.window[unit][column];
                        let pair = [T::load(simd, a), T::load(simd, b)];
                        let [a, b] = channel.dual(pair, own, node % 2 == 1);
                        (parts[0][value / 2][value % 2], parts[1][value / 2][value % 2]) = (a, b);
                        let real = T::load(simd, &self.kernel[unit][column][1]);
                        y[value / 2][value % 2] = channel.over_gain(real, levels);
                    }
                    let y = Some(&y[..T::LEAF]);
                    for (part, mut x) in parts.into_iter().enumerate() {
                        let mut cyclic = x;
                        channel.multiply_leaf(&mut x[..T::LEAF], y, parent, leaf % 2 == 1);
                        if CYCLIC {
                            channel.multiply_cyclic_leaf(&mut cyclic[..T::LEAF], y);
                            for at in 0..T::LEAF {
                                let lanes = cyclic_lanes::<S, true>(simd);
                                x[at] = blend::<S, _>(lanes, cyclic[at], x[at]);
                            }
                        }
                        for value in 0..2 * T::LEAF {
                            let (unit, column) = place(value);
                            self.window[unit][column][part] =
                                T::stored(simd, x[value / 2][value % 2]);
                        }
                    }
                }
            },
        );
    }
}

/// Sets a unit to the pairs of two shares.
#[inline(always)]
fn pair<S: Simd>(unit: &mut Unit<S>, [first, second]: [&[S::Slots; RUN]; 2]) {
    for column in 0..RUN {
        unit[column] = [first[column], second[column]];
    }
}

impl<S: Simd, T: Tables<S>> Codelets for Lines<'_, S, T> {
    const UNIT_BYTES: usize = 2 * lines::<S, T>() * size_of::<Unit<S>>();
    const LEVELS: u32 = T::RADIX.ilog2();

    fn stage<const FORWARD: bool>(&mut self, nodes: Nodes, levels: u32) {
        let codelet = codelets::of_levels::<S, T, false, FORWARD, false>(levels);
        let kernel = if FORWARD { &mut *self.kernel } else { &mut [] };
        let pitch = self.pairs + 1;
        for line in self.window.chunks_mut(pitch).chain(kernel.chunks_mut(pitch)) {
            codelet(self.simd, &self.along, &mut Line::from(line), &nodes, &mut self.prefetcher);
        }
    }

    fn has_bottom(&self) -> bool {
        true
    }

    fn bottom(&mut self, nodes: Nodes) {
        let starts = (0..lines::<S, T>() * RUN).step_by(2 * T::LEAF);
        for (leaf, start) in (self.leaf[1]..).zip(starts) {
            match self.is_cyclic && self.group == 0 && leaf == 0 {
                true => self.multiply::<true>(nodes, start, leaf),
                false => self.multiply::<false>(nodes, start, leaf),
            }
        }
    }
}
