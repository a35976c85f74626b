//! Euclid's algorithm on numbers of up to a few thousand bits, where every allocation shows.

use std::borrow::Cow;
use std::hint::select_unpredictable;

use dashu_int::UBig;
use dashu_int::ops::{DivRem, ExtendedGcd, RemEuclid};

use super::lehmer;
use super::symbol::Symbol;

/// The gcd of `pair`, and the symbol that `symbol` stands for.
pub(super) fn euclid(pair: [&UBig; 2], mut symbol: Symbol) -> (UBig, i8) {
    let mut pair = pair.map(Cow::Borrowed);
    loop {
        if let [Ok(a), Ok(b)] = pair.each_ref().map(|number| u128::try_from(number.as_ref())) {
            let (gcd, sign) = if symbol.is_second_y() { binary(a, b) } else { binary(b, a) };
            return (gcd.into(), if gcd == 1 { sign * symbol.sign() } else { 0 });
        }
        let side = usize::from(pair[0] < pair[1]);
        if pair[1 - side].is_zero() {
            return (std::mem::take(&mut pair[side]).into_owned(), 0);
        } else if let Some(shorter) = lehmer::shorten([&pair[0], &pair[1]], &mut symbol) {
            pair = shorter.map(Cow::Owned);
        } else {
            let (quotient, remainder) = pair[side].as_ref().div_rem(pair[1 - side].as_ref());
            pair[side] = Cow::Owned(remainder);
            symbol.step(side, &quotient & 3u64);
        }
    }
}

/// The gcd g of `a` and a positive `modulus`, and an s below the modulus with s·a ≡ g.
pub(super) fn extended(a: &UBig, modulus: &UBig) -> (UBig, UBig) {
    if let [Ok(a), Ok(modulus)] = [a, modulus].map(u64::try_from) {
        let (gcd, cofactor) = extended_in_limb(a, modulus);
        return (gcd.into(), cofactor.into());
    }
    let (gcd, cofactor, _) = a.gcd_ext(modulus);
    (gcd, cofactor.rem_euclid(modulus.as_ibig()))
}

/// Throughout, x ≡ s·a and y ≡ −t·a, and x·t + y·s is the modulus, so nothing overflows.
fn extended_in_limb(a: u64, modulus: u64) -> (u64, u64) {
    let ([mut x, mut y], [mut s, mut t]) = ([a % modulus, modulus], [1, 0]);
    while x != 0 {
        (y, t) = (y % x, t + y / x * s);
        if y == 0 {
            return (x, s);
        }
        (x, s) = (x % y, s + x / y * t);
    }
    (y, if t == 0 { 0 } else { modulus - t })
}

/// Stein's steps on x and an odd y while `$goes_on`, with no branch that depends on their bits.
/// Bit 1 of `flips` follows the sign of (x | y).
macro_rules! binary_steps {
    ($x:ident, $y:ident, $flips:ident, $goes_on:expr) => {
        let mut twos = $x.trailing_zeros();
        while $x != 0 && $goes_on {
            let odd = $x >> twos;
            let (difference, swaps) = odd.overflowing_sub($y);
            // (2 | y) is −1 for y ≡ ±3 modulo 8, and reciprocity flips the sign if both are 3 modulo 4.
            $flips ^= (twos << 1) & ($y as u32 ^ $y as u32 >> 1);
            $flips ^= u32::from(swaps) << 1 & odd as u32 & $y as u32;
            twos = difference.trailing_zeros();
            $x = select_unpredictable(swaps, $y.wrapping_sub(odd), difference);
            $y = select_unpredictable(swaps, odd, $y);
            if $x >> 24 > $y {
                $x %= $y;
                twos = $x.trailing_zeros();
            }
        }
    };
}

/// The gcd, and (x | y) if y is odd and the gcd is 1.
#[inline]
fn binary(mut x: u128, y: u128) -> (u128, i8) {
    if y == 0 {
        return (x, 1);
    }
    let (common_twos, mut y, mut flips) = ((x | y).trailing_zeros(), y >> y.trailing_zeros(), 0);
    binary_steps!(x, y, flips, (x | y) >> 64 != 0);
    if x != 0 {
        let (mut low_x, mut low_y) = (x as u64, y as u64);
        binary_steps!(low_x, low_y, flips, true);
        y = low_y.into();
    }
    (y << common_twos, 1 - (flips & 2) as i8)
}
