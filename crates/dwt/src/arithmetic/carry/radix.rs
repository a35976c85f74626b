//! The carry step for digits in a base other than 2, where a carry is a quotient.
//!
//! An engine's binary carrier still does the weights, for a word that starts at bit 0 and is not
//! early. So digits are plain integers, and an early word is scaled here, by the radix.

use residuum_lanes::{F64Lanes, I64Lanes, Lanes, Number};

use super::{BitOffset, Carrier, Fft, Hybrid, Ntt, Values, Weight};
use crate::arithmetic::channel::prime::{Factor, Prime};
use crate::arithmetic::constants::Constants;
use crate::arithmetic::divisor::Divisor;
use crate::arithmetic::encoding::{Encoding, MAX_PRIMES};
use crate::arithmetic::engine::Engine;

#[derive(Clone, Copy)]
pub struct InRadix<L: Lanes, K: Divides<L>> {
    lanes: L,
    binary: K,
    short: K::Base,
    /// Absent if all words have equally many digits, and so none starts early.
    uneven: Option<Uneven<L, K>>,
}

#[derive(Clone, Copy)]
struct Uneven<L: Lanes, K: Divides<L>> {
    short_digits: L::U32,
    long: K::Base,
    primes: [Prime<L>; MAX_PRIMES],
    /// The radix and its inverse, in every channel.
    radix: [Weight<L>; 2],
}

/// How an engine divides by a word's base. Each function returns the balanced digit, and leaves the
/// carry out.
pub trait Divides<L: Lanes>: Carrier<L> {
    type Base: Copy;

    fn base(constants: &mut Constants<L>, base: u64) -> Self::Base;
    fn either(mask: L::Mask, chosen: Self::Base, other: Self::Base) -> Self::Base;
    fn divide_coefficient(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        base: Self::Base,
        carry: &mut Self::Digit,
        roundoff: &mut L::U32,
    ) -> Self::Digit;
    fn divide_digit(
        self,
        digit: Self::Digit,
        base: Self::Base,
        carry: &mut Self::Digit,
    ) -> Self::Digit;
}

impl<L: Lanes, K: Divides<L>> InRadix<L, K> {
    #[inline(always)]
    fn base(self, [start, end]: [BitOffset<L>; 2]) -> K::Base {
        let Some(Uneven { short_digits, long, .. }) = self.uneven else { return self.short };
        K::either(end.bit.minus(start.bit).equals(short_digits), self.short, long)
    }

    /// The values of a word that starts early, times the radix or over it.
    #[inline(always)]
    fn scaled<const OVER: bool>(self, mut values: Values<L>, start: BitOffset<L>) -> Values<L> {
        let Some(Uneven { primes, radix, .. }) = self.uneven else { return values };
        let (is_early, by) = (start.delay.equals(self.lanes.u32(0)), radix[usize::from(OVER)]);
        if K::ENGINE.has_float() {
            let scaled = values.float.as_float_bits().times(by.float.as_float_bits());
            values.float = scaled.bits().when(is_early, values.float);
        }
        for (index, residue) in values.residues[..K::ENGINE.primes()].iter_mut().enumerate() {
            *residue = primes[index].scale(*residue, by.primes[index]).when(is_early, *residue);
        }
        values
    }
}

impl<L: Lanes, K: Divides<L>> Uneven<L, K> {
    fn new(constants: &mut Constants<L>, encoding: &Encoding) -> Self {
        let (lanes, radix, [short, _]) =
            (constants.lanes, encoding.modulus.radix, encoding.widths());
        let blank = Factor { value: lanes.u32(0), quotient: lanes.u32(0) };
        let mut primes = [Prime::new(lanes, 1); MAX_PRIMES];
        let mut both = [radix as f64, 1.0 / radix as f64]
            .map(|it| Weight { float: constants.float(it), primes: [blank; MAX_PRIMES] });
        for (index, field) in encoding.fields.iter().enumerate() {
            primes[index] = Prime::new(lanes, field.prime);
            let residue = field.reduce(radix);
            for (weight, value) in both.iter_mut().zip([residue, field.inverse(residue)]) {
                let [value, quotient] = [value, field.quotient(value)].map(|it| constants.u32(it));
                weight.primes[index] = Factor { value, quotient };
            }
        }
        let long = K::base(constants, radix.pow(short + 1));
        Self { short_digits: constants.u32(short), long, primes, radix: both }
    }
}

impl<L: Lanes, K: Divides<L>> Carrier<L> for InRadix<L, K> {
    const ENGINE: Engine = K::ENGINE;
    type Digit = K::Digit;

    fn new(constants: &mut Constants<L>, encoding: &Encoding) -> Self {
        let [short, long_words] = encoding.widths();
        Self {
            lanes: constants.lanes,
            binary: K::new(constants, encoding),
            short: K::base(constants, encoding.modulus.radix.pow(short)),
            uneven: (long_words > 0).then(|| Uneven::new(constants, encoding)),
        }
    }

    #[inline(always)]
    fn no_carry(self) -> K::Digit {
        self.binary.no_carry()
    }

    #[inline(always)]
    fn carry_out(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        offsets: [BitOffset<L>; 2],
        carry: &mut K::Digit,
        roundoff: &mut L::U32,
    ) -> K::Digit {
        let values = self.scaled::<false>(values, offsets[0]);
        self.binary.divide_coefficient(values, weights, self.base(offsets), carry, roundoff)
    }

    #[inline(always)]
    fn carry_in(self, digit: K::Digit, ends: [BitOffset<L>; 2], carry: &mut K::Digit) -> K::Digit {
        self.binary.divide_digit(digit, self.base(ends), carry)
    }

    #[inline(always)]
    fn times(self, digit: K::Digit, multiplier: L::U32) -> K::Digit {
        self.binary.times(digit, multiplier)
    }

    #[inline(always)]
    fn apply_weights(
        self,
        digit: K::Digit,
        weights: [&Weight<L>; 2],
        start: BitOffset<L>,
    ) -> Values<L> {
        let values = self.binary.apply_weights(digit, weights, BitOffset::zero(self.lanes));
        self.scaled::<true>(values, start)
    }

    #[inline(always)]
    fn integer_of(self, digit: K::Digit, _: BitOffset<L>) -> L::I64 {
        self.binary.integer_of(digit, BitOffset::zero(self.lanes))
    }

    #[inline(always)]
    fn digit_of(self, integer: L::I64, _: BitOffset<L>) -> K::Digit {
        self.binary.digit_of(integer, BitOffset::zero(self.lanes))
    }
}

/// The items of [`Divides`] that depend only on its digits being floats. The base is kept as its
/// negative and its reciprocal.
macro_rules! float_bases {
    () => {
        type Base = [L::F64; 2];

        fn base(constants: &mut Constants<L>, base: u64) -> [L::F64; 2] {
            [-(base as f64), 1.0 / base as f64].map(|it| constants.float(it).as_float_bits())
        }

        #[inline(always)]
        fn either(mask: L::Mask, chosen: [L::F64; 2], other: [L::F64; 2]) -> [L::F64; 2] {
            [chosen[0].when(mask, other[0]), chosen[1].when(mask, other[1])]
        }

        #[inline(always)]
        fn divide_digit(self, digit: L::F64, base: [L::F64; 2], carry: &mut L::F64) -> L::F64 {
            let sum = digit.plus(*carry);
            *carry = BitOffset::zero(self.lanes).rounder.nearest_product(sum, base[1]);
            carry.mul_add(base[0], sum)
        }
    };
}

impl<L: Lanes> Divides<L> for Fft<L> {
    float_bases!();

    #[inline(always)]
    fn divide_coefficient(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        base: [L::F64; 2],
        carry: &mut L::F64,
        roundoff: &mut L::U32,
    ) -> L::F64 {
        let coefficient = Self::coefficient(values, weights, BitOffset::zero(self.lanes), roundoff);
        self.divide_digit(coefficient, base, carry)
    }
}

impl<L: Lanes> Divides<L> for Hybrid<L> {
    float_bases!();

    /// n·q is a rounded product and its error. The first less the carry's multiple of the base is
    /// small, so exact.
    #[inline(always)]
    fn divide_coefficient(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        [negated, reciprocal]: [L::F64; 2],
        carry: &mut L::F64,
        roundoff: &mut L::U32,
    ) -> L::F64 {
        let (start, q) = (BitOffset::zero(self.lanes), self.lanes.f64(self.q));
        let [y, n] = self.coefficient(values, weights, start, roundoff);
        let (rounded, small) = (n.times(q), y.plus(*carry));
        *carry = start.rounder.nearest_product(rounded.plus(small), reciprocal);
        carry.mul_add(negated, rounded).plus(n.mul_add(q, -rounded).plus(small))
    }
}

impl<L: Lanes> Divides<L> for Ntt<L> {
    type Base = Divisor<L>;

    fn base(constants: &mut Constants<L>, base: u64) -> Divisor<L> {
        Divisor::new(constants, base)
    }

    #[inline(always)]
    fn either(mask: L::Mask, chosen: Divisor<L>, other: Divisor<L>) -> Divisor<L> {
        chosen.when(mask, other)
    }

    #[inline(always)]
    fn divide_coefficient(
        self,
        values: Values<L>,
        weights: [&Weight<L>; 2],
        base: Divisor<L>,
        carry: &mut L::I64,
        roundoff: &mut L::U32,
    ) -> L::I64 {
        let (lanes, cut) = (self.lanes, self.lanes.u32(super::crt::LIMB_BITS));
        let [low, high] = self.coefficient(values, weights, BitOffset::zero(lanes), roundoff);
        let top = high.plus(low.shift_right(cut)).shift_right(lanes.u32(59).minus(cut)).low();
        let [quotient, rest] = base.divide_wide(lanes, top, low.plus(high.shift_left(cut)));
        let [quotient, digit] = base.divide(lanes, [quotient, rest.plus(*carry)]);
        *carry = quotient;
        digit
    }

    #[inline(always)]
    fn divide_digit(self, digit: L::I64, base: Divisor<L>, carry: &mut L::I64) -> L::I64 {
        let [quotient, digit] = base.divide(self.lanes, [self.lanes.i64(0), digit.plus(*carry)]);
        *carry = quotient;
        digit
    }
}
