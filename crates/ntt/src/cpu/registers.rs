//! How adjacent values of a caller's slice get into the lanes of a register.

use bytemuck::Pod;
use residuum_lanes::simd::Simd;
use residuum_lanes::{I64Lanes, Scalar, U32Lanes};
use residuum_word::Wide;

use crate::arithmetic::{Halves, Limbs, Slots, Words};

pub(super) trait Registers:
    Words<Lanes: Simd, Word: Send + Sync> + Send + Sync + 'static
{
    /// A word's values in memory.
    type Vector: Pod;
    /// The values in a word.
    const LANES: usize;
    /// The 32-bit words of a value in memory.
    const SIZE: usize = size_of::<Self::Vector>() / size_of::<u32>() / Self::LANES;

    /// `values`, repeated over the lanes. Their count is a power of two, and at most `LANES`.
    fn repeat(self, values: &[u32]) -> Self::Word;
    fn stored(self, word: Self::Word) -> Self::Vector;
    /// Takes values from `a` and `b` in turn, or if not `FORWARD` parts them again.
    fn shuffle<const FORWARD: bool>(self, a: Self::Word, b: Self::Word) -> [Self::Word; 2];

    #[inline(always)]
    fn load(self, vector: &Self::Vector) -> Self::Word {
        self.repeat(bytemuck::cast_slice(std::slice::from_ref(vector)))
    }
}

#[inline(always)]
fn shuffle<S: Simd, const FORWARD: bool>(simd: S, a: S::I64, b: S::I64, bits: u32) -> [S::I64; 2] {
    if FORWARD { simd.zip(a, b, bits) } else { simd.unzip(a, b, bits) }
}

macro_rules! packed {
    ($($words:ident: $bits:literal),*) => {$(
        impl<S: Simd> Registers for $words<S> {
            type Vector = S::Halves;
            const LANES: usize = S::WIDTH * 64 / $bits;

            #[inline(always)]
            fn repeat(self, values: &[u32]) -> S::I64 {
                self.0.repeat(values)
            }

            #[inline(always)]
            fn stored(self, word: S::I64) -> S::Halves {
                bytemuck::cast(self.0.slots(word))
            }

            #[inline(always)]
            fn shuffle<const FORWARD: bool>(self, a: S::I64, b: S::I64) -> [S::I64; 2] {
                shuffle::<S, FORWARD>(self.0, a, b, $bits)
            }
        }
    )*};
}

packed!(Halves: 32, Slots: 64);

/// One `u32`, for transforms too short to fill any register.
impl Registers for Limbs<Scalar, 1> {
    type Vector = u32;
    const LANES: usize = 1;

    #[inline(always)]
    fn repeat(self, values: &[u32]) -> Wide<Scalar, 1> {
        Wide::new(Scalar, [values[0]])
    }

    #[inline(always)]
    fn stored(self, word: Wide<Scalar, 1>) -> u32 {
        word.limbs[0]
    }

    #[inline(always)]
    fn shuffle<const FORWARD: bool>(self, a: Self::Word, b: Self::Word) -> [Self::Word; 2] {
        [a, b]
    }
}

/// Values of `u128` below 2^96.
impl<S: Simd> Registers for Limbs<S, 3> {
    type Vector = [S::Halves; 2];
    const LANES: usize = S::WIDTH;

    #[inline(always)]
    fn repeat(self, values: &[u32]) -> Wide<S, 3> {
        let (simd, held) = (self.0, values.len().min(2 * S::WIDTH));
        let (first, last) = (&values[..held], &values[values.len() - held..]);
        let [low, high] = simd.unzip(simd.repeat(first), simd.repeat(last), 64);
        Wide::new(simd, [low.low(), low.high(), high.low()])
    }

    #[inline(always)]
    fn stored(self, word: Wide<S, 3>) -> [S::Halves; 2] {
        let [first, last] = self.0.zip(word.to_i64(), word.limbs[2].widen(), 64);
        [Slots(self.0).stored(first), Slots(self.0).stored(last)]
    }

    #[inline(always)]
    fn shuffle<const FORWARD: bool>(self, a: Wide<S, 3>, b: Wide<S, 3>) -> [Wide<S, 3>; 2] {
        let mut words = [a, b];
        for place in 0..3 {
            let [first, last] =
                shuffle::<S, FORWARD>(self.0, a.limbs[place].widen(), b.limbs[place].widen(), 64);
            (words[0].limbs[place], words[1].limbs[place]) = (first.low(), last.low());
        }
        words
    }
}
