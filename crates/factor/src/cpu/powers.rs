//! Ladders in SIMD lanes.

use residuum_lanes::simd::{Simd, WithSimd};
use residuum_lanes::{I64Lanes, U32Lanes};

use crate::Method;
use crate::level::Batch;
use crate::method::{Arithmetic, Candidate, Ladder, with_arithmetic};

/// A step is one long chain of operations, so it is taken in this many vectors before the next.
const GROUP: usize = 32;

/// Replaces `words` by the word of each candidate that `indices` names.
pub(crate) struct Powers<'a> {
    pub method: Method,
    pub ladder: Ladder,
    pub batch: &'a Batch,
    pub indices: &'a [i64],
    pub words: &'a mut Vec<i64>,
}

impl WithSimd for Powers<'_> {
    type Output = ();

    fn with<S: Simd>(self, simd: S) {
        with_arithmetic!(self.method, self.ladder.bits, S, powers_of_all::<S>(simd, self));
    }
}

fn powers_of_all<S: Simd, A: Arithmetic<S>>(simd: S, powers: Powers) {
    let Powers { ladder, batch, indices, words, .. } = powers;
    words.clear();
    words.extend_from_slice(indices);
    words.resize(indices.len().next_multiple_of(S::WIDTH), 0);
    let vectors: &mut [S::Slots] = bytemuck::cast_slice_mut(words);
    simd.vectorize(
        #[inline(always)]
        || {
            let arithmetic = A::new(simd, simd.u32(ladder.bits));
            let (first, step) = (Candidate::new(simd, batch.first), simd.i64(batch.step as i64));
            let start = arithmetic.start(simd.u32(ladder.start));
            let mut states = [(arithmetic.modulus(first), start); GROUP];
            for group in vectors.chunks_mut(GROUP) {
                let states = &mut states[..group.len()];
                for (state, indices) in states.iter_mut().zip(&*group) {
                    *state =
                        (arithmetic.modulus(first.after(simd.load(indices).low(), step)), start);
                }
                exponentiate(arithmetic, ladder, states);
                for ((q, x), words) in states.iter().zip(group) {
                    *words = simd.slots(arithmetic.word(q, *x).widen());
                }
            }
        },
    );
    words.truncate(indices.len());
}

#[inline(always)]
fn exponentiate<S: Simd, A: Arithmetic<S>>(
    arithmetic: A,
    ladder: Ladder,
    states: &mut [(A::Modulus, A::Residue)],
) {
    for doubles in ladder.doubles() {
        // Two loops, so that each is compiled for its own constant.
        if doubles {
            for (q, x) in &mut *states {
                *x = arithmetic.square(q, *x, true);
            }
        } else {
            for (q, x) in &mut *states {
                *x = arithmetic.square(q, *x, false);
            }
        }
    }
}
