//! The three passes of one product, or of one block of it: which thread takes which tiles and rows.

use std::ops::Range;

use residuum_lanes::simd::{Grid, Simd};
use residuum_passes::walk::{Nodes, Way, walk};

use super::butterflies::Vector;
use super::check::{Check, Partial};
use super::columns::Columns;
use super::join::{Join, Window};
use super::layout::Layout;
use super::plan::{MOST_DIGITS, Plan, Request, limit_bits};
use super::rows::Rows;
use super::split::Digit;
use super::twiddles::Twiddles;
use crate::cpu::Threads;
use crate::polynomial::Coefficients;
use crate::polynomial::crt::Finish;

pub(super) struct Convolution<'a, S> {
    pub simd: S,
    pub request: &'a Request,
    pub operands: [Coefficients<'a>; 2],
    pub plan: &'a Plan,
    pub layout: Layout,
    pub twiddles: &'a Twiddles,
    pub join: &'a Join,
    /// The limbs of each of the product's terms.
    pub width: usize,
}

/// One thread's columns of some lines.
struct Part<'a, S: Simd> {
    columns: Range<usize>,
    grids: Vec<Grid<'a, Vector<S>>>,
    /// One for each line, if there is a check.
    partials: Vec<Partial<S>>,
}

/// The lines of each operand's digits, and the number of all lines. The product's sums take the
/// first lines, and must leave the short operand's for the next block.
pub(super) fn lines(request: &Request, plan: &Plan) -> ([Range<usize>; 2], usize) {
    let start = match plan.overlap {
        Some(_) => plan.sums(),
        None if request.is_square => 0,
        None => plan.digits[0],
    };
    let end = start + plan.digits[1];
    ([0..plan.digits[0], start..end], end.max(plan.sums()))
}

impl<S: Simd> Convolution<'_, S> {
    /// Writes the product's terms from `first` on. If `is_repeat`, the buffer has the short operand's
    /// transform from the last call. Returns `false` if the check fails.
    pub fn run(
        &self,
        threads: &mut Threads,
        buffer: &mut [Vector<S>],
        first: usize,
        is_repeat: bool,
        to: &mut [u64],
    ) -> bool {
        let Self { simd, plan, request, layout, .. } = *self;
        let limit_bits = limit_bits(request.finish, plan.sums());
        let check = (!plan.is_proved).then(|| Check::new(layout, S::WIDTH, limit_bits));
        let [long, short] = lines(request, plan).0;
        let fresh = if is_repeat || request.is_square { 0..0 } else { short.clone() };
        let forward = [long.clone(), fresh];

        let mut parts = self.parts(threads, buffer, short.end, check.as_ref());
        threads.run(parts.iter_mut(), |part| self.split(part, &forward, first, check.as_ref()));
        let values = |check: &Check, parts: &[Part<S>]| {
            let mut values = [0; 2 * MOST_DIGITS];
            let mut collect =
                |part: &Part<S>| check.collect(simd, &part.partials, part.columns.end, &mut values);
            parts.iter().all(&mut collect).then_some(values)
        };
        let digits = check.as_ref().and_then(|check| values(check, &parts));

        self.rows(threads, buffer, &forward);

        let mut parts = self.parts(threads, buffer, plan.sums(), check.as_ref());
        let windows = self.windows(&parts, to);
        threads.run(parts.iter_mut().zip(windows), |(part, windows)| {
            self.join(part, windows, check.as_ref())
        });
        check.is_none_or(|check| {
            let values = digits.zip(values(&check, &parts));
            values.is_some_and(|(it, sums)| {
                check.holds(&it[long], &it[short], plan.fold.unwrap_or(0), &sums[..plan.sums()])
            })
        })
    }

    fn parts<'b>(
        &self,
        threads: &Threads,
        buffer: &'b mut [Vector<S>],
        lines: usize,
        check: Option<&Check>,
    ) -> Vec<Part<'b, S>> {
        let Layout { rows, row, run, pitch, line, .. } = self.layout;
        let each = threads.part(row, run);
        let part = |start: usize| Part {
            columns: start..row.min(start + each),
            grids: Vec::with_capacity(lines),
            partials: check.map_or(Vec::new(), |check| vec![check.start(self.simd); lines]),
        };
        let mut parts = Vec::from_iter((0..row).step_by(each).map(part));
        for line in buffer.chunks_mut(line).take(lines) {
            let mut grid = Grid::new(&mut line[..rows * pitch], pitch);
            parts.iter_mut().for_each(|part| part.grids.push(grid.split_off(part.columns.len())));
        }
        parts
    }

    fn split(
        &self,
        part: &mut Part<S>,
        forward: &[Range<usize>; 2],
        first: usize,
        check: Option<&Check>,
    ) {
        let Self { simd, plan, layout, .. } = *self;
        let modulus = if let Finish::Modulo(modulus) = self.request.finish { modulus } else { 0 };
        let firsts = [first.wrapping_sub(plan.overlap.unwrap_or(0)), 0];
        for column in part.columns.clone().step_by(layout.run) {
            for (side, lines) in forward.iter().enumerate() {
                let (coefficients, operand) = (self.operands[side], self.request.operands[side]);
                for (low, line) in (0..).step_by(plan.base as usize).zip(lines.clone()) {
                    let top = if line + 1 == lines.end { operand.bits } else { low + plan.base };
                    let tile = &mut part.grids[line].split_off(layout.run);
                    Digit { coefficients, modulus, first: firsts[side], low, top }
                        .fill(simd, layout, column, tile);
                    match check {
                        Some(check) if operand.terms <= plan.length.points() => {
                            check.add::<S, false, 1>(simd, &mut part.partials[line], tile);
                        }
                        Some(check) => {
                            check.add::<S, false, 2>(simd, &mut part.partials[line], tile)
                        }
                        None => {}
                    }
                    let next =
                        if line + 1 < lines.end { line + 1 } else { forward[1 - side].start };
                    self.columns(tile, &mut part.grids[next]).transform::<true>();
                }
            }
        }
    }

    /// The transform of a `tile`, which prefetches the first tile of `next`.
    fn columns<'b, 'g>(
        &'b self,
        tile: &'b mut Grid<'g, Vector<S>>,
        next: &mut Grid<Vector<S>>,
    ) -> Columns<'b, 'g, S> {
        let Self { simd, twiddles, layout, .. } = *self;
        let coming = (next.tile(0).as_ptr(), if layout.ahead > 0 { layout.rows } else { 0 });
        Columns { simd, twiddles, tile, layout, coming }
    }

    fn rows(&self, threads: &mut Threads, buffer: &mut [Vector<S>], forward: &[Range<usize>; 2]) {
        let Self { simd, twiddles, layout: Layout { depth, rows, row, pitch, line, .. }, .. } =
            *self;
        let ((operands, count), each) = (lines(self.request, self.plan), threads.part(rows, 1));
        let part = |_| {
            let (lines, forward, operands) =
                (Vec::with_capacity(count), forward.clone(), operands.clone());
            Rows {
                simd,
                twiddles,
                lines,
                start: 0,
                ahead: self.layout.ahead,
                forward,
                operands,
                plan: self.plan,
            }
        };
        let mut parts = Vec::from_iter((0..rows).step_by(each).map(part));
        for line in buffer.chunks_mut(line).take(count) {
            parts
                .iter_mut()
                .zip(line.chunks_mut(each * pitch))
                .for_each(|(part, rows)| part.lines.push(rows));
        }
        threads.run(parts.into_iter().zip((0..rows).step_by(each)), |(part, start)| {
            for first in *start..rows.min(*start + each) {
                part.start = (first - *start) * pitch;
                let root =
                    Nodes { group: 0, depth, first, count: 1, start: 0, units: row / S::WIDTH };
                walk(part, Way::RoundTrip, root);
            }
        });
    }

    /// For each part, the terms of `to` that lie in its columns.
    fn windows<'b>(&self, parts: &[Part<S>], mut to: &'b mut [u64]) -> Vec<Vec<Window<'b>>> {
        let (Layout { rows, row, .. }, overlap) = (self.layout, self.plan.overlap.unwrap_or(0));
        if parts.len() == 1 {
            return vec![vec![Window { first: overlap, limbs: to }]];
        }
        let mut windows = Vec::from_iter(parts.iter().map(|_| Vec::with_capacity(2 * rows)));
        for start in (0..2 * rows * row).step_by(row) {
            for (windows, Part { columns, .. }) in windows.iter_mut().zip(parts) {
                let [first, end] =
                    [columns.start, columns.end].map(|it| ((start + it) * S::WIDTH).max(overlap));
                let limbs = to.split_off_mut(..to.len().min((end - first) * self.width));
                windows.push(Window { first, limbs: limbs.unwrap_or_default() });
            }
        }
        windows
    }

    fn join(&self, part: &mut Part<S>, windows: &mut [Window], check: Option<&Check>) {
        let Self { simd, layout, .. } = *self;
        let lines = part.grids.len();
        let mut tiles = Vec::with_capacity(lines);
        for column in part.columns.clone().step_by(layout.run) {
            tiles.clear();
            for line in 0..lines {
                tiles.push(part.grids[line].split_off(layout.run));
                let tile = &mut tiles[line];
                self.columns(tile, &mut part.grids[(line + 1) % lines]).transform::<false>();
                if let Some(check) = check {
                    check.add::<S, true, 2>(simd, &mut part.partials[line], tile);
                }
            }
            self.join.write(simd, layout, column, &mut tiles, windows);
        }
    }
}
