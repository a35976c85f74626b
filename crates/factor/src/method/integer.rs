//! Montgomery squaring on 32-bit and on 24-bit limbs, with `N` limbs and radix R.
//!
//! With four bits to spare, a square of x < 4q comes out below 16q²/R + q ≤ 2q. So a `LAZY` ladder
//! never compares, not even after doubling. Otherwise every step ends below q.

use residuum_lanes::{I64Lanes, Lanes, Number};
use residuum_word::{Limbs24, Montgomery, Montgomery24, Wide};

use super::{Arithmetic, Candidate};

const SPARE_BITS: u32 = 4;
const WIDEST: u32 = 96;

/// The shortest of `radices` that leaves bits to spare, or else the widest; and whether it does.
pub(super) fn radix(radices: &[u32], bits: u32) -> (u32, bool) {
    let roomy = radices.iter().find(|&&radix| bits + SPARE_BITS <= radix);
    roomy.map_or((WIDEST, false), |&radix| (radix, true))
}

#[inline(always)]
fn wide<L: Lanes>(lanes: L, q: Candidate<L>) -> Wide<L, 3> {
    Wide::new(lanes, [q.low, q.high.low(), q.high.high()])
}

/// A ladder starts below the square root of its radix.
#[inline(always)]
fn two_to<L: Lanes>(lanes: L, exponent: L::U32) -> Wide<L, 2> {
    Wide::from_i64(lanes, lanes.i64(1).shift_left(exponent))
}

/// Takes x from [0, 2q) to [0, q).
#[inline(always)]
fn reduced<L: Lanes, T: Number<L>>(x: T, q: T) -> T {
    x.when(x.less(q), x.minus(q))
}

/// 2x, for x < q or with bits to spare.
#[inline(always)]
fn doubled<L: Lanes, T: Number<L>>(x: T, q: T, is_lazy: bool) -> T {
    if is_lazy {
        return x.plus(x);
    }
    // 2x may not fit, but these do.
    let gap = q.minus(x);
    x.plus(x).when(x.less(gap), x.minus(gap))
}

#[derive(Clone, Copy)]
pub(crate) struct Int32<L, const N: usize, const LAZY: bool>(L);

impl<L: Lanes, const N: usize, const LAZY: bool> Arithmetic<L> for Int32<L, N, LAZY> {
    type Modulus = Montgomery<L, N>;
    type Residue = [L::U32; N];

    #[inline(always)]
    fn new(lanes: L, _: L::U32) -> Self {
        Self(lanes)
    }

    #[inline(always)]
    fn modulus(self, q: Candidate<L>) -> Self::Modulus {
        Montgomery::new(wide(self.0, q).resize())
    }

    #[inline(always)]
    fn start(self, exponent: L::U32) -> Self::Residue {
        two_to(self.0, exponent).resize().limbs
    }

    #[inline(always)]
    fn square(self, q: &Self::Modulus, x: Self::Residue, doubles: bool) -> Self::Residue {
        let x = Wide::new(self.0, x);
        let square = if LAZY { q.square_lazy(x) } else { q.square(x) };
        if doubles { doubled(square, q.modulus, LAZY).limbs } else { square.limbs }
    }

    #[inline(always)]
    fn word(self, q: &Self::Modulus, x: Self::Residue) -> L::U32 {
        reduced(Wide::new(self.0, x), q.modulus).limbs[0]
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Int24<L, const N: usize, const LAZY: bool>(L);

impl<L: Lanes, const N: usize, const LAZY: bool> Arithmetic<L> for Int24<L, N, LAZY> {
    type Modulus = Montgomery24<L, N>;
    type Residue = [L::U32; N];

    #[inline(always)]
    fn new(lanes: L, _: L::U32) -> Self {
        Self(lanes)
    }

    #[inline(always)]
    fn modulus(self, q: Candidate<L>) -> Self::Modulus {
        Montgomery24::new(Limbs24::from_wide(wide(self.0, q)))
    }

    #[inline(always)]
    fn start(self, exponent: L::U32) -> Self::Residue {
        Limbs24::from_wide(two_to(self.0, exponent)).limbs()
    }

    #[inline(always)]
    fn square(self, q: &Self::Modulus, x: Self::Residue, doubles: bool) -> Self::Residue {
        let product = Limbs24::new(self.0, x).square();
        let square = if LAZY { q.reduce_lazy(product) } else { q.reduce(product) };
        if doubles { doubled(square, q.modulus, LAZY).limbs() } else { square.limbs() }
    }

    #[inline(always)]
    fn word(self, q: &Self::Modulus, x: Self::Residue) -> L::U32 {
        reduced(Limbs24::new(self.0, x), q.modulus).to_wide::<1>().limbs[0]
    }
}
