//! The arithmetic on plain lanes against `num-bigint`.

use num_bigint::BigUint;
use residuum_lanes::{Number, Scalar};
use residuum_word::*;

fn word<const N: usize>(seed: &mut u64) -> Wide<Scalar, N> {
    let mut next = || {
        *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (*seed >> 32) as u32
    };
    let limbs = [0; N].map(|_| [0, 1, u32::MAX, 1 << 31, next(), next()][next() as usize % 6]);
    Wide::new(Scalar, limbs).shift_right([0, next() % (32 * N as u32)][next() as usize % 2])
}

fn big<const N: usize>(x: Wide<Scalar, N>) -> BigUint {
    BigUint::from_slice(&x.limbs)
}

fn check<const N: usize, const M: usize>() {
    let seed = &mut 1;
    for _ in 0..3000 {
        let [a, b, n] = [0; 3].map(|_| word::<N>(seed));
        if n.is_zero() {
            assert!(a.div_rem(n).overflowed() && Divisor::new(n).divide([a, b]).overflowed());
            continue;
        }
        let b = b.div_rem(n).remainder;
        let whole = big(a) + (big(b) << (32 * N));
        for found in [Wide::divide([a, b], n), Divisor::new(n).divide([a, b])] {
            assert_eq!(big(found.quotient), &whole / big(n));
            assert_eq!(big(found.remainder), &whole % big(n));
        }
        assert_eq!(big(a.isqrt()), big(a).sqrt());
        assert!(a.square_full()[1].equals(a.mul_high(a)));
        assert_eq!(big(Barrett::new(n).mul(b, a)), big(a) * big(b) % big(n));
        assert_eq!(big(Shoup::new(b, n).apply(a)), big(a) * big(b) % big(n));
        assert_eq!(big(b.inverse_mod(n)), big(b).modinv(&big(n)).unwrap_or_default());
        if n.is_odd() {
            let ring = Montgomery::new(n);
            let power = ring.to_plain(ring.pow(ring.to_form(b), a));
            assert_eq!(big(power), big(b).modpow(&big(a), &big(n)));
            let [a, b, n] = [a, b, n].map(Limbs24::<_, M>::from_wide);
            let big = |x: Limbs24<_, M>| big(x.to_wide::<3>());
            let ring = Montgomery24::new(n);
            if b.less(n) {
                let product = ring.reduce(a.karatsuba(ring.to_form(b)));
                assert_eq!(big(product), big(a) * big(b) % big(n));
                let power = ring.to_plain(ring.square(ring.pow(ring.to_form(b), a)));
                assert_eq!(big(power), big(b).modpow(&(big(a) * 2_u8), &big(n)));
            }
        }
    }
}

#[test]
fn every_width_agrees_with_big_integers() {
    check::<1, 2>();
    check::<2, 2>();
    check::<3, 3>();
    check::<4, 4>();
}
