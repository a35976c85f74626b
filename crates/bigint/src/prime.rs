//! The Baillie-PSW test, with the same parts as `residuum_word::is_prime`, and the search for a prime.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use dashu_int::UBig;
use dashu_int::monty::{Montgomery, MontgomeryRepr};
use dashu_int::ops::BitTest;
use residuum_primes::Primes;
use residuum_word::is_prime;

use crate::divide::Divisor;
use crate::power::{is_for_montgomery, pow_mod};
use crate::root::sqrt_rem;
use crate::worker::Worker;
use crate::{Result, gcd};

const LAST_LISTED: u64 = 1 << 16;
/// Trial division and the sieve stop here, where a tenth more would remove one number in 200.
const LAST_TRIAL_DIVISOR: u64 = 1 << 28;

/// The odd primes up to `last`. The small ones come from a list, since a sieve takes microseconds to start.
pub(crate) fn odd_primes_to(last: u64) -> impl Iterator<Item = u64> {
    static LISTED: LazyLock<Vec<u16>> =
        LazyLock::new(|| Primes::new(3..=LAST_LISTED).map(|p| p as u16).collect());
    let sieved = (last > LAST_LISTED).then(|| Primes::new(LAST_LISTED..=last));
    let listed = LISTED.iter().map(|&p| u64::from(p)).take_while(move |&p| p <= last);
    listed.chain(sieved.into_iter().flatten())
}

/// Gives `visit` each odd prime p that is worth trying on so many numbers like `n`, with n mod p.
///
/// A division costs about as much as bits/32 steps of a test that has bits³/1024, and spares 1/p tests.
fn divide_by_primes(
    worker: &mut Worker,
    n: &UBig,
    numbers: usize,
    mut visit: impl FnMut(u64, u64) -> ControlFlow<()>,
) -> Result<ControlFlow<()>> {
    let bits = n.bit_len() as u64;
    let last = bits.saturating_mul(bits).saturating_mul(numbers as u64) / 64;
    let mut primes = odd_primes_to(last.min(LAST_TRIAL_DIVISOR)).peekable();
    let mut group = Vec::new();
    while primes.peek().is_some() {
        let mut product = 1u64;
        while let Some(p) = primes.next_if(|&p| product.checked_mul(p).is_some()) {
            product *= p;
            group.push(p);
        }
        worker.count(n.bit_len() / 16)?;
        let remainder = n % product;
        if group.drain(..).try_for_each(|p| visit(p, remainder % p)).is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    Ok(ControlFlow::Continue(()))
}

pub(crate) fn is_probable_prime(worker: &mut Worker, n: &UBig) -> Result<bool> {
    if let Ok(n) = u128::try_from(n) {
        return Ok(is_prime(n));
    }
    let stop_at_factor = |_, remainder| {
        if remainder == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    Ok(n.bit(0)
        && divide_by_primes(worker, n, 1, stop_at_factor)?.is_continue()
        && passes_baillie_psw(worker, n)?)
}

/// The least probable prime above `n`.
pub(crate) fn next_prime(worker: &mut Worker, n: &UBig) -> Result<UBig> {
    let small = u128::try_from(n).ok().and_then(|n| (n..u128::MAX).find(|it| is_prime(it + 1)));
    if let Some(before) = small {
        return Ok((before + 1).into());
    }
    // A window of these odd numbers holds about six primes.
    let (mut first, count) = ((n + 1u8) | 1u8, 2 * n.bit_len());
    loop {
        let mut is_left = vec![true; count];
        let _ = divide_by_primes(worker, &first, count / 32, |p, remainder| {
            // Of first + 2i, this is the least i that p divides.
            let gap = (p - remainder) % p;
            let start = (gap + gap % 2 * p) / 2;
            is_left.iter_mut().skip(start as usize).step_by(p as usize).for_each(|it| *it = false);
            ControlFlow::Continue(())
        })?;
        for index in (0..count).filter(|&index| is_left[index]) {
            let candidate = &first + 2 * index;
            if passes_baillie_psw(worker, &candidate)? {
                return Ok(candidate);
            }
        }
        first += 2 * count;
    }
}

/// For an odd `n` of more than a limb.
fn passes_baillie_psw(worker: &mut Worker, n: &UBig) -> Result<bool> {
    let even = n - 1u8;
    let twos = even.trailing_zeros().unwrap_or(0);
    let power = pow_mod(worker, &2u8.into(), &(&even >> twos), n)?;
    if is_for_montgomery(worker.crossovers, n) {
        return finish(worker, &MontgomeryRepr::new(n.clone()), n, (power, twos));
    }
    let divisor = Divisor::new(worker, n, n.bit_len())?;
    finish(worker, &Barrett { n, divisor }, n, (power, twos))
}

/// The rest of the strong test to base 2, from the `power` for the odd part of n − 1. Then Grantham's
/// extra strong Lucas test, with Q = 1 and the least P > 2 for which P² − 4 has the Jacobi symbol −1.
fn finish<R: Ring>(
    worker: &mut Worker,
    ring: R,
    n: &UBig,
    (power, twos): (UBig, usize),
) -> Result<bool> {
    let [zero, two, minus_one] = [UBig::ZERO, 2u8.into(), n - 1u8].map(|it| ring.residue(it));
    if !power.is_one() && !meets(worker, ring, ring.residue(power), &zero, twos, &minus_one)? {
        return Ok(false);
    }
    // Only a square has no such P.
    if sqrt_rem(worker, &n.into())?.1.is_zero()? {
        return Ok(false);
    }
    let mut p = 3u64;
    while gcd::euclid(worker, [UBig::from(p * p - 4).into(), n.into()])?.1 != -1 {
        p += 1;
    }
    let (p, even) = (ring.residue(p.into()), n + 1u8);
    let twos = even.trailing_zeros().unwrap_or(0);
    // With s the odd part of n + 1, the ladder ends at V(s) and V(s + 1).
    let mut pair = [two.clone(), p.clone()];
    for side in (twos..even.bit_len()).rev().map(|place| usize::from(even.bit(place))) {
        // Montgomery's products do not count themselves.
        worker.count(n.bit_len())?;
        pair[1 - side] = ring.product_less(worker, &pair[0], &pair[1], &p)?;
        pair[side] = ring.product_less(worker, &pair[side], &pair[side], &two)?;
    }
    let [v, next] = pair;
    // V(s) = ±2, and U(s) = 0, which is 2·V(s + 1) = P·V(s).
    let twice_next = ring.product_less(worker, &next, &two, &zero)?;
    let is_u_zero = ring.product_less(worker, &p, &v, &twice_next)? == zero;
    let is_two = v == two || v == ring.residue(n - 2u8);
    Ok(is_u_zero && is_two || meets(worker, ring, v, &two, twos - 1, &zero)?)
}

/// Whether any of the first `count` of x, x² − c, … is `wanted`.
fn meets<R: Ring>(
    worker: &mut Worker,
    ring: R,
    mut x: R::Residue,
    c: &R::Residue,
    count: usize,
    wanted: &R::Residue,
) -> Result<bool> {
    for _ in 1..count {
        if x == *wanted {
            break;
        }
        x = ring.product_less(worker, &x, &x, c)?;
    }
    Ok(count > 0 && x == *wanted)
}

/// Residues modulo the number under test.
trait Ring: Copy {
    type Residue: Clone + PartialEq;

    /// Takes a reduced number.
    fn residue(self, number: UBig) -> Self::Residue;
    /// a·b − c.
    fn product_less(
        self,
        worker: &mut Worker,
        a: &Self::Residue,
        b: &Self::Residue,
        c: &Self::Residue,
    ) -> Result<Self::Residue>;
}

impl<'n> Ring for &'n MontgomeryRepr {
    type Residue = Montgomery<'n>;

    fn residue(self, number: UBig) -> Self::Residue {
        self.reduce(number)
    }

    fn product_less(
        self,
        _: &mut Worker,
        a: &Self::Residue,
        b: &Self::Residue,
        c: &Self::Residue,
    ) -> Result<Self::Residue> {
        Ok(a * b - c)
    }
}

struct Barrett<'n> {
    n: &'n UBig,
    divisor: Divisor<'n>,
}

impl Ring for &Barrett<'_> {
    type Residue = UBig;

    fn residue(self, number: UBig) -> UBig {
        number
    }

    fn product_less(self, worker: &mut Worker, a: &UBig, b: &UBig, c: &UBig) -> Result<UBig> {
        let product = worker.multiply(a, b)?;
        self.divisor.remainder(worker, (product + self.n - c).into())
    }
}
