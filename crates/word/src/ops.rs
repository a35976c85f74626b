//! The crate's arithmetic as named operations, for [`Batch::map`](crate::Batch::map) and the header.
//!
//! `N` counts limbs. Operands go in a tuple, in the order given.

use residuum_lanes::{Number, Scalar};

use crate::operation::{Recipe, operations};
use crate::{
    Barrett, Division, Divisor, Double, Limbs24, Montgomery, Montgomery24, Pair, Precision, Shoup,
    Single, Wide,
};

type Word<const N: usize> = Wide<Scalar, N>;
type Narrow<const N: usize> = Limbs24<Scalar, N>;
type Ring<const N: usize> = Montgomery<Scalar, N>;
type Ring24<const N: usize> = Montgomery24<Scalar, N>;
type Floats<P> = Pair<Scalar, P>;

/// Every family at every width that the header has, with a title for each.
pub fn recipes() -> Vec<(String, Vec<Recipe>)> {
    macro_rules! families {
        ($($title:literal $family:ident: $($argument:tt $width:literal),+;)+) => {
            vec![$($({
                let mut recipes = Vec::new();
                $family::<$argument>(&mut recipes);
                (format!($title, $width), recipes)
            }),+),+]
        };
    }
    families! {
        "Words of {} bits" words: 2 64, 3 96, 4 128, 6 192, 8 256;
        "Division by {} bits" divisions: 1 32, 2 64, 3 96, 4 128;
        "Moduli of {} bits" moduli: 1 32, 2 64, 3 96, 4 128;
        "Numbers of {} bits on 24-bit limbs" narrow: 2 48, 3 72, 4 96;
        "Pairs of {}" pairs: Single "floats", Double "doubles";
    }
}

operations! {
    /// Visits the operations on plain words.
    pub fn words [const N: usize] N [(); N], 32 * N, |lanes|;

    /// a + b + carry mod R, and the next carry. Each carry is 0 or 1.
    Add "u{}_add" (a: Word<N>, b: Word<N>, carry: u32) -> (sum: Word<N>, carry_out: u32)
        where [carry < 2] => a.carrying_add(b, carry);
    /// a - b - borrow mod R, and the next borrow. Each borrow is 0 or 1.
    Sub "u{}_sub" (a: Word<N>, b: Word<N>, borrow: u32) -> (difference: Word<N>, borrow_out: u32)
        where [borrow < 2] => a.borrowing_sub(b, borrow);
    /// a * 2^count mod R, for any count.
    ShiftLeft "u{}_shift_left" (a: Word<N>, count: u32) -> (shifted: Word<N>) => a.shift_left(count);
    /// a / 2^count rounded down, for any count.
    ShiftRight "u{}_shift_right" (a: Word<N>, count: u32) -> (shifted: Word<N>)
        => a.shift_right(count);
    /// 1 if a < b, and otherwise 0.
    Less "u{}_less" (a: Word<N>, b: Word<N>) -> (is_less: u32)
        => lanes.u32(1).when(a.less(b), lanes.u32(0));
    /// 1 if a = b, and otherwise 0.
    Equal "u{}_equal" (a: Word<N>, b: Word<N>) -> (is_equal: u32)
        => lanes.u32(1).when(a.equals(b), lanes.u32(0));
    /// The zero bits above the highest one; the whole width for 0.
    LeadingZeros "u{}_leading_zeros" (a: Word<N>) -> (zeros: u32) => a.leading_zeros();
    /// a * b mod R.
    MulLow "u{}_mul_low" (a: Word<N>, b: Word<N>) -> (low: Word<N>) => a.times(b);
    /// a * b / R, rounded down.
    MulHigh "u{}_mul_high" (a: Word<N>, b: Word<N>) -> (high: Word<N>) => a.mul_high(b);
    /// a * b, as low + high * R.
    MulFull "u{}_mul_full" (a: Word<N>, b: Word<N>) -> (low: Word<N>, high: Word<N>)
        => a.mul_full(b).into();
    /// a^2, as low + high * R.
    SquareFull "u{}_square_full" (a: Word<N>) -> (low: Word<N>, high: Word<N>)
        => a.square_full().into();
    /// The square root, rounded down.
    Isqrt "u{}_isqrt" (a: Word<N>) -> (root: Word<N>) => a.isqrt();
}

operations! {
    /// Visits the divisions of twice the width by the width.
    pub fn divisions [const N: usize] N [(); N], 32 * N, |lanes|;

    /// Divides low + high * R. If the divisor is 0 or the quotient would reach R, the quotient and
    /// the remainder are both R - 1.
    Divide "u{}_divide" (low: Word<N>, high: Word<N>, divisor: Word<N>)
        -> (division: Division<Scalar, N>) => Wide::divide([low, high], divisor);
    /// Prepares any divisor, for the price of one division.
    DivisorNew "divisor{}_new" (divisor: Word<N>) -> (prepared: Divisor<Scalar, N>)
        => Divisor::new(divisor);
    /// Divides low + high * R by a prepared divisor, with the outcomes of the plain division.
    DivisorDivide "divisor{}_divide" (low: Word<N>, high: Word<N>, divisor: Divisor<Scalar, N>)
        -> (division: Division<Scalar, N>) => divisor.divide([low, high]);
}

operations! {
    /// Visits the modular operations on 32-bit limbs.
    pub fn moduli [const N: usize] N [(); N], 32 * N, |lanes|;

    /// a + b mod n. Takes and returns [0, n), plain or in Montgomery's form.
    AddMod "u{}_add_mod" (a: Word<N>, b: Word<N>, n: Word<N>) -> (sum: Word<N>)
        where [a.less(n) && b.less(n)] => a.add_mod(b, n);
    /// a - b mod n. Takes and returns [0, n), plain or in Montgomery's form.
    SubMod "u{}_sub_mod" (a: Word<N>, b: Word<N>, n: Word<N>) -> (difference: Word<N>)
        where [a.less(n) && b.less(n)] => a.sub_mod(b, n);
    /// 1/a mod n, or 0 if there is none. Takes and returns [0, n); n may be even.
    InverseMod "u{}_inverse_mod" (a: Word<N>, n: Word<N>) -> (inverse: Word<N>)
        where [a.less(n)] => a.inverse_mod(n);

    /// Prepares an odd modulus n.
    MontgomeryNew "montgomery{}_new" (n: Word<N>) -> (ring: Ring<N>)
        where [n.is_odd()] => Montgomery::new(n);
    /// The form a * R mod n. Takes and returns [0, n).
    MontgomeryToForm "montgomery{}_to_form" (a: Word<N>, ring: Ring<N>) -> (form: Word<N>)
        where [a.less(ring.modulus)] => ring.to_form(a);
    /// The number a / R mod n that has this form. Takes any a, and returns [0, n).
    MontgomeryToPlain "montgomery{}_to_plain" (a: Word<N>, ring: Ring<N>) -> (plain: Word<N>)
        => ring.to_plain(a);
    /// a * b / R mod n. Takes a in [0, n) and any b, and returns [0, n).
    MontgomeryMul "montgomery{}_mul" (a: Word<N>, b: Word<N>, ring: Ring<N>) -> (product: Word<N>)
        where [a.less(ring.modulus)] => ring.mul(a, b);
    /// a * b / R mod n, for n < R/4. Takes and returns [0, 2n).
    MontgomeryMulLazy "montgomery{}_mul_lazy" (a: Word<N>, b: Word<N>, ring: Ring<N>)
        -> (product: Word<N>)
        where [ring.modulus.leading_zeros() >= 2
            && a.halved().less(ring.modulus) && b.halved().less(ring.modulus)]
        => ring.mul_lazy(a, b);
    /// a^2 / R mod n. Takes and returns [0, n).
    MontgomerySquare "montgomery{}_square" (a: Word<N>, ring: Ring<N>) -> (square: Word<N>)
        where [a.less(ring.modulus)] => ring.square(a);
    /// The form a to a plain power. Takes and returns [0, n); 0^0 is 1.
    MontgomeryPow "montgomery{}_pow" (a: Word<N>, exponent: Word<N>, ring: Ring<N>)
        -> (power: Word<N>) where [a.less(ring.modulus)] => ring.pow(a, exponent);
    /// The inverse of the form a, or 0 if there is none. Takes and returns [0, n).
    MontgomeryInverse "montgomery{}_inverse" (a: Word<N>, ring: Ring<N>) -> (inverse: Word<N>)
        where [a.less(ring.modulus)] => ring.inverse(a);

    /// Prepares any modulus n but 0.
    BarrettNew "barrett{}_new" (n: Word<N>) -> (ring: Barrett<Scalar, N>)
        where [!n.is_zero()] => Barrett::new(n);
    /// low + high * R mod n. Takes high in [0, n), and returns [0, n).
    BarrettReduce "barrett{}_reduce" (low: Word<N>, high: Word<N>, ring: Barrett<Scalar, N>)
        -> (remainder: Word<N>)
        where [high.less(ring.divisor.value())] => ring.reduce([low, high]);
    /// a * b mod n. Takes a in [0, n) and any b, and returns [0, n).
    BarrettMul "barrett{}_mul" (a: Word<N>, b: Word<N>, ring: Barrett<Scalar, N>)
        -> (product: Word<N>) where [a.less(ring.divisor.value())] => ring.mul(a, b);
    /// a^exponent mod n. Takes and returns [0, n); 0^0 is 1.
    BarrettPow "barrett{}_pow" (a: Word<N>, exponent: Word<N>, ring: Barrett<Scalar, N>)
        -> (power: Word<N>) where [a.less(ring.divisor.value())] => ring.pow(a, exponent);

    /// Prepares a factor w in [0, n), for any modulus n.
    ShoupNew "shoup{}_new" (w: Word<N>, n: Word<N>) -> (factor: Shoup<Scalar, N>)
        where [w.less(n)] => Shoup::new(w, n);
    /// a * w mod n. Takes any a, and returns [0, n).
    ShoupMul "shoup{}_mul" (a: Word<N>, w: Shoup<Scalar, N>) -> (product: Word<N>) => w.apply(a);
    /// a * w mod n, for n < R/2. Takes any a, and returns [0, 2n).
    ShoupMulLazy "shoup{}_mul_lazy" (a: Word<N>, w: Shoup<Scalar, N>) -> (product: Word<N>)
        where [w.modulus.leading_zeros() >= 1] => w.apply_lazy(a);
}

operations! {
    /// Visits the operations on 24-bit limbs.
    pub fn narrow [const N: usize] N [(); N], 24 * N, |lanes|;

    /// a mod R, on 24-bit limbs.
    NarrowFromWide "n{}_from_u96" (a: Word<3>) -> (narrow: Narrow<N>) => Limbs24::from_wide(a);
    /// The number on 32-bit limbs.
    NarrowToWide "n{}_to_u96" (a: Narrow<N>) -> (wide: Word<3>) => a.to_wide();
    /// a + b mod R, and the carry: 0 or 1.
    NarrowAdd "n{}_add" (a: Narrow<N>, b: Narrow<N>) -> (sum: Narrow<N>, carry: u32)
        => Limbs24::sum([a, b]);
    /// a - b mod R, and the borrow: 0 or 1.
    NarrowSub "n{}_sub" (a: Narrow<N>, b: Narrow<N>) -> (difference: Narrow<N>, borrow: u32)
        => a.overflowing_sub(b);
    /// a * b, as low + high * R, in 4, 9 or 16 limb products.
    NarrowMulFull "n{}_mul_full" (a: Narrow<N>, b: Narrow<N>) -> (low: Narrow<N>, high: Narrow<N>)
        => a.schoolbook(b).carried().into();
    /// a * b, as low + high * R, in 3, 6 or 9 limb products.
    NarrowKaratsuba "n{}_mul_full_karatsuba" (a: Narrow<N>, b: Narrow<N>)
        -> (low: Narrow<N>, high: Narrow<N>) => a.karatsuba(b).carried().into();
    /// a^2, as low + high * R.
    NarrowSquareFull "n{}_square_full" (a: Narrow<N>) -> (low: Narrow<N>, high: Narrow<N>)
        => a.square().carried().into();

    /// Prepares an odd modulus n.
    Montgomery24New "montgomery_n{}_new" (n: Narrow<N>) -> (ring: Ring24<N>)
        where [n.limbs[0] % 2 == 1] => Montgomery24::new(n);
    /// The form a * R mod n. Takes and returns [0, n).
    Montgomery24ToForm "montgomery_n{}_to_form" (a: Narrow<N>, ring: Ring24<N>) -> (form: Narrow<N>)
        where [a.less(ring.modulus)] => ring.to_form(a);
    /// The number a / R mod n that has this form. Takes any a, and returns [0, n).
    Montgomery24ToPlain "montgomery_n{}_to_plain" (a: Narrow<N>, ring: Ring24<N>)
        -> (plain: Narrow<N>) => ring.to_plain(a);
    /// a * b / R mod n. Takes a in [0, n) and any b, and returns [0, n).
    Montgomery24Mul "montgomery_n{}_mul" (a: Narrow<N>, b: Narrow<N>, ring: Ring24<N>)
        -> (product: Narrow<N>) where [a.less(ring.modulus)] => ring.mul(a, b);
    /// a * b / R mod n by Karatsuba's product. Takes a in [0, n) and any b, and returns [0, n).
    Montgomery24Karatsuba "montgomery_n{}_mul_karatsuba"
        (a: Narrow<N>, b: Narrow<N>, ring: Ring24<N>) -> (product: Narrow<N>)
        where [a.less(ring.modulus)] => ring.reduce(a.karatsuba(b));
    /// a * b / R mod n, for n < R/4. Takes and returns [0, 2n).
    Montgomery24MulLazy "montgomery_n{}_mul_lazy" (a: Narrow<N>, b: Narrow<N>, ring: Ring24<N>)
        -> (product: Narrow<N>)
        where [ring.modulus.limbs[N - 1] < 1 << 22
            && [a, b].iter().all(|x| x.less(ring.modulus.plus(ring.modulus)))]
        => ring.reduce_lazy(a.schoolbook(b));
    /// a^2 / R mod n. Takes and returns [0, n).
    Montgomery24Square "montgomery_n{}_square" (a: Narrow<N>, ring: Ring24<N>) -> (square: Narrow<N>)
        where [a.less(ring.modulus)] => ring.square(a);
    /// The form a to a plain power. Takes and returns [0, n); 0^0 is 1.
    Montgomery24Pow "montgomery_n{}_pow" (a: Narrow<N>, exponent: Narrow<N>, ring: Ring24<N>)
        -> (power: Narrow<N>) where [a.less(ring.modulus)] => ring.pow(a, exponent);
    /// The inverse of the form a, or 0 if there is none. Takes and returns [0, n).
    Montgomery24Inverse "montgomery_n{}_inverse" (a: Narrow<N>, ring: Ring24<N>)
        -> (inverse: Narrow<N>) where [a.less(ring.modulus)] => ring.inverse(a);
}

operations! {
    /// Visits the operations on float pairs.
    pub fn pairs [P: Precision] P P, P::PAIR_NAME, |lanes|;

    /// a + b, within 3u^2. Takes finite pairs.
    PairAdd "{}_add" (a: Floats<P>, b: Floats<P>) -> (sum: Floats<P>)
        where [a.is_valid() && b.is_valid()] => a.plus(b);
    /// a - b, within 3u^2. Takes finite pairs.
    PairSub "{}_sub" (a: Floats<P>, b: Floats<P>) -> (difference: Floats<P>)
        where [a.is_valid() && b.is_valid()] => a.minus(b);
    /// a * b, within 5u^2. Takes finite pairs.
    PairMul "{}_mul" (a: Floats<P>, b: Floats<P>) -> (product: Floats<P>)
        where [a.is_valid() && b.is_valid()] => a.times(b);
    /// a / b, within 15u^2. Takes finite pairs, and b other than 0.
    PairDiv "{}_div" (a: Floats<P>, b: Floats<P>) -> (quotient: Floats<P>)
        where [a.is_valid() && b.is_valid() && !b.equals(0.0.into())] => a.over(b);
    /// The square root, within 8u^2. Takes a finite a >= 0.
    PairSqrt "{}_sqrt" (a: Floats<P>) -> (root: Floats<P>)
        where [a.is_valid() && !a.less(0.0.into())] => a.sqrt();
    /// e^a, within 32u^2. Takes -50 to 88 in floats, and -630 to 709 in doubles.
    PairExp "{}_exp" (a: Floats<P>) -> (power: Floats<P>)
        where [a.is_valid() && a.has_exp()] => a.exp();
}
