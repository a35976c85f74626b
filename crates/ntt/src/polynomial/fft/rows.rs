//! The levels within a row of every line, the product of the digits, and the way back.
//!
//! Adjacent points lie across the lanes. A *unit* is a square of them: after a stage across its
//! vectors it is transposed for the last stage, and stays so until the inverse.

use std::ops::Range;

use residuum_lanes::simd::{Line, MAX_WIDTH, Simd, prefetch};
use residuum_lanes::{F64Lanes, I64Lanes};
use residuum_passes::walk::{Codelets, Nodes};

use super::butterflies::{self, Complex, Vector, load, mul_add, stored, times};
use super::columns::{spread, stage};
use super::plan::{MOST_DIGITS, Plan};
use super::twiddles::Twiddles;

pub(super) struct Rows<'a, S: Simd> {
    pub simd: S,
    pub twiddles: &'a Twiddles,
    pub plan: &'a Plan,
    /// Some whole rows of each line.
    pub lines: Vec<&'a mut [Vector<S>]>,
    /// Where the row at hand starts in them.
    pub start: usize,
    /// How many vectors ahead the units prefetch.
    pub ahead: usize,
    /// The lines to transform. The others already are.
    pub forward: [Range<usize>; 2],
    /// The lines of each operand's digits. The product's take the first lines.
    pub operands: [Range<usize>; 2],
}

impl<S: Simd> Rows<'_, S> {
    fn lines_of<const FORWARD: bool>(&self) -> impl Iterator<Item = usize> + use<S, FORWARD> {
        let [first, second] =
            if FORWARD { self.forward.clone() } else { [0..self.plan.sums(), 0..0] };
        first.chain(second)
    }

    fn vectors(&self, nodes: Nodes) -> Range<usize> {
        let start = self.start + nodes.start * S::WIDTH;
        start..start + nodes.count * nodes.units * S::WIDTH
    }

    #[inline(never)]
    fn radix<const FORWARD: bool, const RADIX: usize>(
        simd: S,
        line: &mut [Vector<S>],
        twiddles: &[[[f64; 2]; 3]],
    ) {
        let step = line.len() / twiddles.len() / RADIX;
        simd.vectorize(
            #[inline(always)]
            move || {
                for (node, twiddles) in line.chunks_mut(step * RADIX).zip(twiddles) {
                    let (by, mut node) =
                        (spread::<S, RADIX>(simd, twiddles), Line::from(&mut node[..step * RADIX]));
                    for offset in 0..step {
                        stage::<S, FORWARD, RADIX>(simd, node.spaced(offset, step, RADIX), &by);
                    }
                }
            },
        );
    }

    /// Prefetches as much as it transforms, from `coming` on.
    #[inline(never)]
    fn units<const FORWARD: bool>(
        simd: S,
        line: &mut [Vector<S>],
        twiddles: &[Vector<S>],
        coming: Option<*const Vector<S>>,
    ) {
        simd.vectorize(
            #[inline(always)]
            move || {
                let mut coming = coming;
                for (unit, twiddles) in
                    line.chunks_exact_mut(S::WIDTH).zip(twiddles.chunks_exact(S::WIDTH))
                {
                    if let Some(coming) = &mut coming {
                        for at in 0..S::WIDTH {
                            prefetch(coming.wrapping_add(at));
                        }
                        *coming = coming.wrapping_add(S::WIDTH);
                    }
                    let [mut points, mut across, mut within] = [[[simd.f64(0.0); 2]; MAX_WIDTH]; 3];
                    for at in 0..S::WIDTH {
                        points[at] = load(simd, &unit[at]);
                        within[at] = load(simd, &twiddles[at]);
                        for part in 0..2 {
                            across[at][part] =
                                simd.i64(twiddles[0][part].as_ref()[at]).as_float_bits();
                        }
                    }
                    let (across, within) = (&across[..S::WIDTH - 1], &within[1..S::WIDTH]);
                    let points = &mut points[..S::WIDTH];
                    butterflies::stage::<S, FORWARD>(points, if FORWARD { across } else { within });
                    transpose(simd, points);
                    butterflies::stage::<S, FORWARD>(points, if FORWARD { within } else { across });
                    for at in 0..S::WIDTH {
                        unit[at] = stored(simd, points[at]);
                    }
                }
            },
        );
    }

    /// Multiplies the operands at each point, as polynomials in their base. `A` and `B` are their
    /// digits, or both [`MOST_DIGITS`] for any.
    #[inline(never)]
    fn multiply<const A: usize, const B: usize>(&mut self, vectors: Range<usize>) {
        let (simd, [first, second]) = (self.simd, self.operands.clone());
        let (lines, fold) = (&mut self.lines[..], self.plan.fold);
        simd.vectorize(
            #[inline(always)]
            move || {
                let digits = if A == MOST_DIGITS { [first.len(), second.len()] } else { [A, B] };
                let (mut a, mut b) = ([[simd.f64(0.0); 2]; A], [[simd.f64(0.0); 2]; B]);
                let (a, b) = (&mut a[..digits[0]], &mut b[..digits[1]]);
                for at in vectors {
                    for i in 0..a.len() {
                        a[i] = load(simd, &lines[i][at]);
                    }
                    for j in 0..b.len() {
                        b[j] = load(simd, &lines[second.start + j][at]);
                    }
                    let low_sums = a.len().max(b.len());
                    for k in 0..low_sums {
                        let mut low = sum_of_products::<S>(a, b, k);
                        if k + 1 < a.len().min(b.len()) {
                            let high = sum_of_products::<S>(a, b, low_sums + k);
                            if let Some(fold) = fold {
                                for part in 0..2 {
                                    low[part] =
                                        high[part].mul_add(simd.f64(fold.into()), low[part]);
                                }
                            } else {
                                lines[low_sums + k][at] = stored(simd, high);
                            }
                        }
                        lines[k][at] = stored(simd, low);
                    }
                }
            },
        );
    }
}

/// Term `k` of the product of two polynomials.
#[inline(always)]
fn sum_of_products<S: Simd>(a: &[Complex<S>], b: &[Complex<S>], k: usize) -> Complex<S> {
    let least = (k + 1).saturating_sub(b.len());
    let mut sum = times::<S>(a[least], b[k - least]);
    for i in least + 1..a.len().min(k + 1) {
        sum = mul_add::<S>(a[i], b[k - i], sum);
    }
    sum
}

#[inline(always)]
fn transpose<S: Simd>(simd: S, points: &mut [Complex<S>]) {
    for part in 0..2 {
        let mut square = [simd.i64(0); MAX_WIDTH];
        for at in 0..S::WIDTH {
            square[at] = points[at][part].bits();
        }
        simd.transpose(&mut square);
        for at in 0..S::WIDTH {
            points[at][part] = square[at].as_float_bits();
        }
    }
}

impl<S: Simd> Codelets for Rows<'_, S> {
    /// A block holds this unit of several lines, and its twiddles.
    const UNIT_BYTES: usize = 8 * S::WIDTH * size_of::<Vector<S>>();
    const LEVELS: u32 = 2;

    fn stage<const FORWARD: bool>(&mut self, nodes: Nodes, levels: u32) {
        let codelet =
            if levels == 2 { Self::radix::<FORWARD, 4> } else { Self::radix::<FORWARD, 2> };
        let twiddles = self.twiddles.stages(nodes.depth, nodes.first, nodes.count);
        let vectors = self.vectors(nodes);
        for line in self.lines_of::<FORWARD>() {
            codelet(self.simd, &mut self.lines[line][vectors.clone()], twiddles);
        }
    }

    fn has_bottom(&self) -> bool {
        true
    }

    fn bottom(&mut self, nodes: Nodes) {
        let (vectors, twiddles) =
            (self.vectors(nodes), self.twiddles.units::<S>(nodes.first, nodes.count));
        for line in self.lines_of::<true>() {
            let line = &mut self.lines[line][vectors.clone()];
            let coming = (self.ahead > 0).then(|| line.as_ptr().wrapping_add(self.ahead));
            Self::units::<true>(self.simd, line, twiddles, coming);
        }
        let multiply = match self.operands.each_ref().map(Range::len) {
            [1, 1] => Self::multiply::<1, 1>,
            [1, 2] => Self::multiply::<1, 2>,
            [2, 2] => Self::multiply::<2, 2>,
            [3, 3] => Self::multiply::<3, 3>,
            [4, 4] => Self::multiply::<4, 4>,
            _ => Self::multiply::<MOST_DIGITS, MOST_DIGITS>,
        };
        multiply(self, vectors.clone());
        // The first inverse prefetches the next units' twiddles.
        let mut coming = (self.ahead > 0).then_some(twiddles.as_ptr_range().end);
        for line in self.lines_of::<false>() {
            Self::units::<false>(
                self.simd,
                &mut self.lines[line][vectors.clone()],
                twiddles,
                coming.take(),
            );
        }
    }
}
