//! Numbers on 24-bit limbs, for GPUs whose 24-bit multiplier is faster than their 32-bit one.

use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

use crate::Wide;

pub(crate) const LIMB_BITS: u32 = 24;
pub(crate) const LIMB_MASK: u32 = (1 << LIMB_BITS) - 1;

/// One number below R = 2^(24·`N`) in each lane: `N` is 1 to 4, for 24 to 96 bits.
///
/// Every limb is below 2^24, so that any two may be multiplied. Within a sum the eight spare bits
/// of each limb take its carries.
#[derive(Clone, Copy)]
pub struct Limbs24<L: Lanes, const N: usize> {
    pub(crate) limbs: [L::U32; N],
    pub(crate) lanes: L,
}

impl<L: Lanes, const N: usize> Limbs24<L, N> {
    /// The number with these limbs, lowest first, each below 2^24.
    #[inline(always)]
    pub fn new(lanes: L, limbs: [L::U32; N]) -> Self {
        const { assert!(matches!(N, 1..=4), "numbers have 1 to 4 limbs of 24 bits") };
        for limb in limbs {
            lanes.require("limbs below 2^24", || limb.less(lanes.u32(1 << LIMB_BITS)));
        }
        Self { limbs, lanes }
    }

    /// The limbs, lowest first.
    #[inline(always)]
    pub fn limbs(self) -> [L::U32; N] {
        self.limbs
    }

    /// `value` mod R.
    #[inline(always)]
    pub fn from_wide<const M: usize>(value: Wide<L, M>) -> Self {
        let (lanes, source) = (value.lanes, value.resize::<4>().limbs);
        let mut limbs = [source[0]; N];
        for place in 0..N {
            let (index, bit) = (24 * place / 32, lanes.u32(24 * place as u32 % 32));
            limbs[place] =
                source[index].funnel_right(source[index + 1], bit) & lanes.u32(LIMB_MASK);
        }
        Self::new(lanes, limbs)
    }

    /// The number mod 2^(32·`M`).
    #[inline(always)]
    pub fn to_wide<const M: usize>(self) -> Wide<L, M> {
        let (lanes, source) = (self.lanes, Wide::new(self.lanes, self.limbs).resize::<4>().limbs);
        let mut limbs = [source[0]; 3];
        for place in 0..3 {
            let used = 8 * place as u32;
            limbs[place] = source[place].shift_right(lanes.u32(used))
                | source[place + 1].shift_left(lanes.u32(LIMB_BITS - used));
        }
        Wide::from_limbs(lanes, &limbs)
    }

    /// The sum of up to 256 terms mod R, and how often it wrapped. It carries once, at the end.
    #[inline(always)]
    pub fn sum<const TERMS: usize>(terms: [Self; TERMS]) -> (Self, L::U32) {
        const { assert!(matches!(TERMS, 1..=256), "eight spare bits hold 256 terms") };
        let Self { mut limbs, lanes } = terms[0];
        let mut carry = lanes.u32(0);
        for place in 0..N {
            let mut total = carry;
            for term in terms {
                total = total.plus(term.limbs[place]);
            }
            limbs[place] = total & lanes.u32(LIMB_MASK);
            carry = total.shift_right(lanes.u32(LIMB_BITS));
        }
        (Self { limbs, lanes }, carry)
    }

    /// `self − other` mod R, and the borrow: 0 or 1.
    #[inline(always)]
    pub fn overflowing_sub(mut self, other: Self) -> (Self, L::U32) {
        let mut borrow = self.lanes.u32(0);
        for place in 0..N {
            let total = self.limbs[place].minus(other.limbs[place]).minus(borrow);
            self.limbs[place] = total & self.lanes.u32(LIMB_MASK);
            borrow = total.shift_right(self.lanes.u32(31));
        }
        (self, borrow)
    }

    /// The product, in N² limb products.
    #[inline(always)]
    pub fn schoolbook(self, other: Self) -> Product24<L, N> {
        let mut product = Product24::zero(self.lanes);
        for i in 0..N {
            for j in 0..N {
                product.add(i + j, self.limbs[i].mul24_wide(other.limbs[j]));
            }
        }
        product
    }

    /// The square, in N·(N + 1)/2 limb products.
    #[inline(always)]
    pub fn square(self) -> Product24<L, N> {
        let mut product = Product24::zero(self.lanes);
        for i in 0..N {
            product.add(2 * i, self.limbs[i].mul24_wide(self.limbs[i]));
            for j in 0..i {
                // A doubled limb would not fit the multiplier, so the product is doubled.
                let cross = self.limbs[i].mul24_wide(self.limbs[j]);
                product.add(i + j, cross.plus(cross));
            }
        }
        product
    }

    /// The product, in 3, 6 or 9 limb products.
    ///
    /// Karatsuba's sums of two limbs would reach 25 bits. This is his identity with differences,
    /// a₀b₁ + a₁b₀ = a₀b₀ + a₁b₁ − (a₀ − a₁)(b₀ − b₁), whose magnitudes stay within 24.
    #[inline(always)]
    pub fn karatsuba(self, other: Self) -> Product24<L, N> {
        if N < 4 {
            return self.pairwise(other);
        }
        let ([a0, a1], [b0, b1]) = (self.halves(), other.halves());
        let (low, high) = (a0.pairwise(b0), a1.pairwise(b1));
        let cross = a0.distance(a1).pairwise(b0.distance(b1));
        let mut product = Product24::zero(self.lanes);
        for place in 0..3 {
            let (low, high) = (low.column(place), high.column(place));
            let middle =
                cross_sum::<L>(low.plus(high), cross.column(place), a0.less(a1), b0.less(b1));
            product.add(place, low);
            product.add(place + 2, middle);
            product.add(place + 4, high);
        }
        product
    }

    /// Karatsuba's identity on every pair of limbs.
    #[inline(always)]
    fn pairwise(self, other: Self) -> Product24<L, N> {
        let (a, b) = (self.limbs, other.limbs);
        let mut product = Product24::zero(self.lanes);
        let mut diagonal = [self.lanes.i64(0); N];
        for i in 0..N {
            diagonal[i] = a[i].mul24_wide(b[i]);
            product.add(2 * i, diagonal[i]);
            for j in 0..i {
                let a_distance = a[i].max(a[j]).minus(a[i].min(a[j]));
                let cross = a_distance.mul24_wide(b[i].max(b[j]).minus(b[i].min(b[j])));
                let both = diagonal[i].plus(diagonal[j]);
                product.add(i + j, cross_sum::<L>(both, cross, a[i].less(a[j]), b[i].less(b[j])));
            }
        }
        product
    }

    #[inline(always)]
    fn halves(self) -> [Limbs24<L, 2>; 2] {
        let Self { limbs, lanes } = self;
        let (low, high) = ([limbs[0], limbs[1]], [limbs[N - 2], limbs[N - 1]]);
        [Limbs24 { limbs: low, lanes }, Limbs24 { limbs: high, lanes }]
    }

    /// |`self − other`|.
    #[inline(always)]
    fn distance(self, other: Self) -> Self {
        other.minus(self).when(self.less(other), self.minus(other))
    }
}

/// `diagonal` − x·y, from |x·y| and the signs of x and y.
#[inline(always)]
fn cross_sum<L: Lanes>(diagonal: L::I64, magnitude: L::I64, x: L::Mask, y: L::Mask) -> L::I64 {
    diagonal.plus(magnitude).when((x | y) & !(x & y), diagonal.minus(magnitude))
}

impl<L: Lanes, const N: usize> Number<L> for Limbs24<L, N> {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self::sum([self, other]).0
    }
    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self.overflowing_sub(other).0
    }
    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self.schoolbook(other).carried()[0]
    }
    #[inline(always)]
    fn less(self, other: Self) -> L::Mask {
        self.overflowing_sub(other).1.equals(self.lanes.u32(1))
    }
    #[inline(always)]
    fn equals(self, other: Self) -> L::Mask {
        Wide::new(self.lanes, self.limbs).equals(Wide::new(self.lanes, other.limbs))
    }
    #[inline(always)]
    fn when(self, mask: L::Mask, other: Self) -> Self {
        let chosen =
            Wide::new(self.lanes, self.limbs).when(mask, Wide::new(self.lanes, other.limbs));
        Self { limbs: chosen.limbs, ..self }
    }
}

/// A product whose carries have not moved yet: 2·`N` signed sums of limb products, each below 2^52.
#[derive(Clone, Copy)]
pub struct Product24<L: Lanes, const N: usize> {
    columns: [[L::I64; N]; 2],
    lanes: L,
}

impl<L: Lanes, const N: usize> Product24<L, N> {
    #[inline(always)]
    pub(crate) fn zero(lanes: L) -> Self {
        Self { columns: [[lanes.i64(0); N]; 2], lanes }
    }

    #[inline(always)]
    pub(crate) fn column(&self, place: usize) -> L::I64 {
        self.columns.as_flattened()[place]
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, place: usize, term: L::I64) {
        self.columns.as_flattened_mut()[place] = self.column(place).plus(term);
    }

    /// Moves a column's excess to the next, and gives the limb that is left.
    #[inline(always)]
    pub(crate) fn carry(&mut self, place: usize) -> L::U32 {
        let column = self.column(place);
        if place + 1 < 2 * N {
            self.add(place + 1, column.shift_right(self.lanes.u32(LIMB_BITS)));
        }
        column.low() & self.lanes.u32(LIMB_MASK)
    }

    /// The product as `[low, high]`.
    #[inline(always)]
    pub fn carried(mut self) -> [Limbs24<L, N>; 2] {
        let mut halves = [Limbs24 { limbs: [self.lanes.u32(0); N], lanes: self.lanes }; 2];
        for place in 0..2 * N {
            halves[place / N].limbs[place % N] = self.carry(place);
        }
        halves
    }
}
