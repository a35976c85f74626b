//! Between a residue as 64-bit limbs and as balanced digits.
//!
//! Neither way has a carry that runs the whole length, so both suit lanes and threads. A digit
//! depends only on its own bits and the one below them. Digits are packed a *stretch* of adjacent
//! words at a time, and what each stretch spills over its end is added afterwards.

use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use crate::arithmetic::encoding::Encoding;

/// How the modulus's bits are divided among the words. It is data, so that one compiled kernel
/// serves every modulus of its length.
#[derive(Clone, Copy)]
pub struct Widths<L: Lanes> {
    pub words: L::U32,
    /// The bits of a short word.
    pub bits: L::U32,
    /// The number of words with one bit more.
    pub long_words: L::U32,
}

impl<L: Lanes> Widths<L> {
    pub fn of(lanes: L, encoding: &Encoding) -> Self {
        let [bits, long_words] = encoding.widths().map(|width| lanes.u32(width));
        Self { words: lanes.u32(encoding.words), bits, long_words }
    }

    /// The bits of the word with this `phase`, which becomes the next word's.
    #[inline(always)]
    pub fn advance(self, lanes: L, phase: &mut L::U32) -> L::U32 {
        let (long, next) = (phase.less(self.long_words), phase.minus(self.long_words));
        *phase = next.min(next.plus(self.words));
        self.bits.plus(lanes.u32(1)).when(long, self.bits)
    }
}

/// The digit of a word of `width` bits, from a `window` that starts one bit below it.
///
/// A word's top bit counts as negative, and once more in the next word (Booth's recoding). So a
/// digit is at most half the base in size.
#[inline(always)]
pub fn digit<L: Lanes>(lanes: L, window: L::I64, width: L::U32) -> L::I64 {
    let above = lanes.u32(63).minus(width);
    window.shift_left(above).shift_right(above.plus(lanes.u32(1))).plus(window & lanes.i64(1))
}

/// Packs the digits of a stretch into limbs.
#[derive(Clone, Copy)]
pub struct Packer<L: Lanes> {
    /// The limb being filled.
    pub index: L::U32,
    pub limb: L::I64,
    /// The bits of it that are filled, or that belong to the stretch before.
    pub filled: L::U32,
    pub carry: L::I64,
}

impl<L: Lanes> Packer<L> {
    /// Takes a digit below 2^62 of a word of under 64 bits, and gives the limb that `index` named
    /// before. That limb is whole if `index` has moved on.
    #[inline(always)]
    pub fn push(&mut self, lanes: L, digit: L::I64, width: L::U32) -> L::I64 {
        let (sum, last) = (digit.plus(self.carry), lanes.u32(63));
        self.carry = sum.shift_right(width);
        let field = sum.minus(self.carry.shift_left(width));
        let (limb, total) = (self.limb | field.shift_left(self.filled), self.filled.plus(width));
        let rest = field.shift_right_unsigned(lanes.u32(0).minus(self.filled) & last);
        self.limb = rest.when(last.less(total), limb);
        self.index = self.index.plus(total.shift_right(lanes.u32(6)));
        self.filled = total & last;
        limb
    }
}

/// What a stretch owes to the limb in which it ends, from its [`Packer`]'s last state.
#[inline(always)]
pub fn spill(limb: i64, filled: u32, carry: i64) -> i128 {
    i128::from(limb.cast_unsigned()) + (i128::from(carry) << filled)
}

/// Adds `carry` to `limbs`, and gives the carry out.
#[inline(always)]
pub fn ripple(limbs: &mut [u64], mut carry: i128) -> i128 {
    for limb in limbs {
        carry += i128::from(*limb);
        (*limb, carry) = (carry as u64, carry >> 64);
        if carry == 0 {
            break;
        }
    }
    carry
}
