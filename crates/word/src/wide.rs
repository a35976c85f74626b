//! Unsigned words of any number of 32-bit limbs.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use residuum_lanes::{I64Lanes, Lanes, Number, Scalar, U32Lanes};

/// One number below R = 2^(32·`N`) in each lane: `N` is 2, 3, 4, 6 or 8 for 64 to 256 bits.
///
/// Sums, differences and products wrap, as those of [`Number`] do. A number of twice the width is
/// the pair `[low, high]`.
#[derive(Clone, Copy)]
pub struct Wide<L: Lanes, const N: usize> {
    /// The limbs, lowest first.
    pub limbs: [L::U32; N],
    pub(crate) lanes: L,
}

impl<L: Lanes, const N: usize> Wide<L, N> {
    /// The width.
    pub const BITS: u32 = 32 * N as u32;

    /// The number with these limbs, lowest first.
    #[inline(always)]
    pub fn new(lanes: L, limbs: [L::U32; N]) -> Self {
        Self { limbs, lanes }
    }

    /// The number with the first `N` of these limbs, and zeros for any that are missing.
    #[inline(always)]
    pub fn from_limbs(lanes: L, source: &[L::U32]) -> Self {
        let mut limbs = [lanes.u32(0); N];
        let len = N.min(source.len());
        limbs[..len].copy_from_slice(&source[..len]);
        Self { limbs, lanes }
    }

    /// `value` mod R in every lane.
    #[inline(always)]
    pub fn constant(lanes: L, value: u128) -> Self {
        let mut limbs = [lanes.u32(0); N];
        for place in 0..N.min(4) {
            limbs[place] = lanes.u32((value >> (32 * place)) as u32);
        }
        Self { limbs, lanes }
    }

    /// The bits of `value`, read as unsigned, mod R.
    #[inline(always)]
    pub fn from_i64(lanes: L, value: L::I64) -> Self {
        Self::from_limbs(lanes, &[value.low(), value.high()])
    }

    /// The low 64 bits.
    #[inline(always)]
    pub fn to_i64(self) -> L::I64 {
        let [low, high] = self.resize().limbs;
        low.widen() | high.widen().shift_left(self.lanes.u32(32))
    }

    /// This number in `M` limbs, or its lowest `M`.
    #[inline(always)]
    pub fn resize<const M: usize>(self) -> Wide<L, M> {
        Wide::from_limbs(self.lanes, &self.limbs)
    }

    /// `value` mod R, on the same lanes.
    #[inline(always)]
    pub(crate) fn like(self, value: u128) -> Self {
        Self::constant(self.lanes, value)
    }

    /// `limb` in every place: with 0 or all ones, a mask.
    #[inline(always)]
    pub(crate) fn filled(self, limb: L::U32) -> Self {
        Self::new(self.lanes, [limb; N])
    }

    /// The number in twice the limbs.
    #[inline(always)]
    pub(crate) fn doubled_width(self) -> [[L::U32; N]; 2] {
        [self.limbs, self.like(0).limbs]
    }

    #[inline(always)]
    pub(crate) fn pair(self, [low, high]: [[L::U32; N]; 2]) -> [Self; 2] {
        [Self::new(self.lanes, low), Self::new(self.lanes, high)]
    }

    /// `self + other` mod R, and the carry: 0 or 1.
    #[inline(always)]
    pub fn overflowing_add(self, other: Self) -> (Self, L::U32) {
        let mut sum = self.doubled_width();
        self.lanes.add_limbs(&mut sum.as_flattened_mut()[..N + 1], &other.limbs);
        (Self::new(self.lanes, sum[0]), sum[1][0])
    }

    /// `self + other + carry` mod R, and the next carry. Each carry is 0 or 1.
    #[inline(always)]
    pub fn carrying_add(self, other: Self, carry: L::U32) -> (Self, L::U32) {
        self.lanes.require("a carry of 0 or 1", || carry.less(self.lanes.u32(2)));
        let (sum, first) = self.overflowing_add(other);
        let (sum, second) = sum.overflowing_add(Self::from_limbs(self.lanes, &[carry]));
        (sum, first | second)
    }

    /// `self − other` mod R, and the limb above it: all ones after a borrow, and otherwise 0.
    #[inline(always)]
    pub fn overflowing_sub(self, other: Self) -> (Self, L::U32) {
        let mut difference = self.doubled_width();
        self.lanes.subtract_limbs(&mut difference.as_flattened_mut()[..N + 1], &other.limbs);
        (Self::new(self.lanes, difference[0]), difference[1][0])
    }

    /// `self − other − borrow` mod R, and the next borrow. Each borrow is 0 or 1.
    #[inline(always)]
    pub fn borrowing_sub(self, other: Self, borrow: L::U32) -> (Self, L::U32) {
        self.lanes.require("a borrow of 0 or 1", || borrow.less(self.lanes.u32(2)));
        let (difference, first) = self.overflowing_sub(other);
        let (difference, second) =
            difference.overflowing_sub(Self::from_limbs(self.lanes, &[borrow]));
        (difference, (first | second) & self.lanes.u32(1))
    }

    /// Whether the number is 0.
    #[inline(always)]
    pub fn is_zero(self) -> L::Mask {
        let mut any = self.limbs[0];
        for place in 1..N {
            any = any | self.limbs[place];
        }
        any.equals(self.lanes.u32(0))
    }

    /// Whether the number is odd.
    #[inline(always)]
    pub fn is_odd(self) -> L::Mask {
        (self.limbs[0] & self.lanes.u32(1)).equals(self.lanes.u32(1))
    }

    /// The zero bits above the highest one: [`BITS`](Self::BITS) for zero.
    #[inline(always)]
    pub fn leading_zeros(self) -> L::U32 {
        let lanes = self.lanes;
        let (mut top, mut skipped) = (self.limbs[0], lanes.u32(Self::BITS - 32));
        for place in 1..N {
            let is_empty = self.limbs[place].equals(lanes.u32(0));
            top = top.when(is_empty, self.limbs[place]);
            skipped = skipped.when(is_empty, lanes.u32(32 * (N - 1 - place) as u32));
        }
        skipped.plus(top.leading_zeros())
    }

    /// The whole product, as `[low, high]`.
    #[inline(always)]
    pub fn mul_full(self, other: Self) -> [Self; 2] {
        let mut product = self.like(0).doubled_width();
        self.lanes.add_limb_product(product.as_flattened_mut(), &self.limbs, &other.limbs);
        self.pair(product)
    }

    /// ⌊`self · other` / R⌋.
    #[inline(always)]
    pub fn mul_high(self, other: Self) -> Self {
        self.mul_full(other)[1]
    }

    /// The whole square, as `[low, high]`, in N·(N + 1)/2 limb products.
    #[inline(always)]
    pub fn square_full(self) -> [Self; 2] {
        let Self { limbs, lanes } = self;
        let (mut cross, mut square) = (self.like(0).doubled_width(), self.like(0).doubled_width());
        let (cross, diagonal) = (cross.as_flattened_mut(), square.as_flattened_mut());
        for place in 0..N {
            let product = limbs[place].mul_wide(limbs[place]);
            (diagonal[2 * place], diagonal[2 * place + 1]) = (product.low(), product.high());
            // The row ends on a limb that is still zero, so nothing carries out of it.
            let row = &mut cross[2 * place + 1..place + N + 1];
            lanes.add_limb_product(row, &limbs[place + 1..], &[limbs[place]]);
        }
        for place in (1..2 * N).rev() {
            cross[place] = cross[place].funnel_left(cross[place - 1], lanes.u32(1));
        }
        lanes.add_limbs(diagonal, cross);
        self.pair(square)
    }
}

impl<const N: usize> Wide<Scalar, N> {
    /// The low 128 bits.
    #[inline(always)]
    pub fn to_u128(self) -> u128 {
        self.limbs.iter().take(4).rfold(0, |high, &limb| high << 32 | u128::from(limb))
    }
}

macro_rules! conversions {
    ($($integer:ty: $limbs:literal),*) => {$(
        impl From<$integer> for Wide<Scalar, $limbs> {
            fn from(value: $integer) -> Self {
                Self::constant(Scalar, value.into())
            }
        }
        impl From<Wide<Scalar, $limbs>> for $integer {
            fn from(value: Wide<Scalar, $limbs>) -> Self {
                value.to_u128() as Self
            }
        }
    )*};
}

conversions!(u32: 1, u64: 2, u128: 4);

impl<L: Lanes<U32: std::fmt::Debug>, const N: usize> std::fmt::Debug for Wide<L, N> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Wide").field(&self.limbs).finish()
    }
}

impl<L: Lanes, const N: usize> Number<L> for Wide<L, N> {
    #[inline(always)]
    fn plus(mut self, other: Self) -> Self {
        self.lanes.add_limbs(&mut self.limbs, &other.limbs);
        self
    }
    #[inline(always)]
    fn minus(mut self, other: Self) -> Self {
        self.lanes.subtract_limbs(&mut self.limbs, &other.limbs);
        self
    }
    #[inline(always)]
    fn times(self, other: Self) -> Self {
        let mut product = self.like(0);
        self.lanes.add_limb_product(&mut product.limbs, &self.limbs, &other.limbs);
        product
    }
    #[inline(always)]
    fn less(self, other: Self) -> L::Mask {
        !self.overflowing_sub(other).1.equals(self.lanes.u32(0))
    }
    #[inline(always)]
    fn equals(self, other: Self) -> L::Mask {
        (self ^ other).is_zero()
    }
    #[inline(always)]
    fn when(mut self, mask: L::Mask, other: Self) -> Self {
        for place in 0..N {
            self.limbs[place] = self.limbs[place].when(mask, other.limbs[place]);
        }
        self
    }
}

macro_rules! bitwise {
    ($($trait:ident $name:ident),*) => {$(
        impl<L: Lanes, const N: usize> $trait for Wide<L, N> {
            type Output = Self;
            #[inline(always)]
            fn $name(mut self, other: Self) -> Self {
                for place in 0..N {
                    self.limbs[place] = self.limbs[place].$name(other.limbs[place]);
                }
                self
            }
        }
    )*};
}

bitwise!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl<L: Lanes, const N: usize> Not for Wide<L, N> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        self ^ self.filled(self.lanes.u32(u32::MAX))
    }
}
