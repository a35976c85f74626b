//! From a divisor to its primes, in the host's own arithmetic.
//!
//! A gcd holds several primes if one stage found them all. The curve that found them is run again
//! modulo the divisor with a gcd at every step, which parts them unless they come at the same one.
//! Random curves take turns with it, and the bounds of both grow until one succeeds.

use dashu_int::fast_div::ConstDivisor;
use dashu_int::modular::Reduced;
use dashu_int::ops::{Gcd, SquareRoot};
use dashu_int::{IBig, UBig};
use residuum_job::Result;
use residuum_primes::Primes;

use super::exponent::greatest_power;
use super::group::Suyama;
use super::number::Number;
use super::pairing::is_baby;
use super::request::LEAST_SIGMA;

const MILLER_RABIN_BASES: usize = 32;
const RANDOM_CURVES_PER_ROUND: u64 = 6;
const STEP: u64 = 210;

/// The distinct primes of a `divisor` of the `whole`, which the curve of `sigma` found, or P−1 if that is 0.
/// `carry_on` is called often, and its error ends the work.
pub(super) fn primes_of(
    divisor: UBig,
    whole: &Number,
    sigma: u64,
    carry_on: &mut dyn FnMut() -> Result<()>,
) -> Result<Vec<UBig>> {
    // The singular curve with A = −2 is the group of units. The unit a has x = (a + 1)²/(a − 1)².
    let (order, x) = (whole.known_order(), [1, -1].map(|it| (i32::from(whole.base()) + it).pow(2)));
    let pm1 = || Suyama { a24: [IBig::ZERO, IBig::ONE], x: x.map(IBig::from) };
    let own = if sigma == 0 { pm1() } else { Suyama::new(sigma) };
    let (mut primes, mut left) = (Vec::new(), vec![divisor]);
    while let Some(number) = left.pop() {
        if number.is_one() || primes.contains(&number) {
            continue;
        } else if is_probable_prime(&number) {
            primes.push(number);
            continue;
        }
        // Curves find a tiny number's factors all at once, and likewise those of a prime's square.
        let candidates =
            [2, order].into_iter().flat_map(|step| (1..5000).map(move |k| k * step + 1));
        let candidates = candidates.map(UBig::from).chain([number.sqrt()]);
        let mut part = candidates.filter(|q| *q < number).find(|q| (&number % q).is_zero());
        let ring = ConstDivisor::new(number.clone());
        for attempt in 0.. {
            let (round, is_own) = (
                attempt / (RANDOM_CURVES_PER_ROUND + 1),
                attempt % (RANDOM_CURVES_PER_ROUND + 1) == 0,
            );
            if part.is_some() {
                break;
            }
            let other = Suyama::new(LEAST_SIGMA + attempt);
            let curve = Curve::new(if is_own { &own } else { &other }, &ring, &number);
            part = curve.search(order, 50 << round.min(30), carry_on)?.filter(|it| *it != number);
        }
        left.extend(part.into_iter().flat_map(|part| [&number / &part, part]));
    }
    Ok(primes)
}

/// The Miller-Rabin test, to odd prime bases: every divisor of 2^p − 1 passes it to base 2.
fn is_probable_prime(number: &UBig) -> bool {
    let (ring, even) = (ConstDivisor::new(number.clone()), number - 1u8);
    let twos = even.trailing_zeros().unwrap_or(0);
    Primes::new(3..=1000).take(MILLER_RABIN_BASES).filter(|&base| UBig::from(base) < *number).all(
        |base| {
            let first = ring.reduce(base).pow(&(&even >> twos));
            let mut squares =
                std::iter::successors(Some(first.clone()), |it| Some(it.sqr())).take(twos);
            first.residue().is_one() || squares.any(|it| it.residue() == even)
        },
    )
}

/// X and Z of a point on a Montgomery curve.
type Point<'a> = [Reduced<'a>; 2];

struct Curve<'a> {
    a24: [Reduced<'a>; 2],
    start: Point<'a>,
    modulus: &'a UBig,
}

impl<'a> Curve<'a> {
    fn new(Suyama { a24, x }: &Suyama, ring: &'a ConstDivisor, modulus: &'a UBig) -> Self {
        let reduce = |pair: &[IBig; 2]| pair.clone().map(|it| ring.reduce(it));
        Self { a24: reduce(a24), start: reduce(x), modulus }
    }

    fn double(&self, [x, z]: &Point<'a>) -> Point<'a> {
        let (plus, minus) = ((x + z).sqr(), (x - z).sqr());
        let (gap, scaled) = (&plus - &minus, minus * &self.a24[1]);
        [plus * &scaled, (scaled + &gap * &self.a24[0]) * gap]
    }

    fn add([x, z]: &Point<'a>, [x2, z2]: &Point<'a>, difference: &Point<'a>) -> Point<'a> {
        let (u, v) = ((x - z) * (x2 + z2), (x + z) * (x2 - z2));
        [(&u + &v).sqr() * &difference[1], (u - v).sqr() * &difference[0]]
    }

    /// Montgomery's ladder, for a positive `count`.
    fn multiple(&self, point: &Point<'a>, count: u64) -> Point<'a> {
        let mut pair = [point.clone(), self.double(point)];
        for bit in (0..count.ilog2()).rev().map(|bit| (count >> bit & 1) as usize) {
            pair[1 - bit] = Self::add(&pair[0], &pair[1], point);
            pair[bit] = self.double(&pair[bit]);
        }
        pair[0].clone()
    }

    fn divisor(&self, value: &Reduced) -> Option<UBig> {
        Some(value.residue().gcd(self.modulus)).filter(|gcd| !gcd.is_one())
    }

    /// The first divisor that shows in stage 1 to `b1`, after the factor `lead`, or in stage 2 to
    /// 100 times that.
    fn search(
        &self,
        lead: u64,
        b1: u64,
        carry_on: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<UBig>> {
        let mut point = self.start.clone();
        let repeated =
            |prime: u64| std::iter::repeat_n(prime, greatest_power(prime, b1).ilog(prime) as usize);
        for factor in [lead].into_iter().chain(Primes::new(2..=b1).flat_map(repeated)) {
            point = self.multiple(&point, factor);
            if let Some(divisor) = self.divisor(&point[1]) {
                return Ok(Some(divisor));
            }
            carry_on()?;
        }
        let offsets = (1..STEP / 2).step_by(2).filter(|&offset| is_baby(offset, STEP, b1));
        let babies = Vec::from_iter(offsets.map(|offset| self.multiple(&point, offset)));
        let stride = self.multiple(&point, STEP);
        let mut giants = [stride.clone(), self.double(&stride)];
        for _ in 0..100 * b1 / STEP {
            let [x, z] = &giants[0];
            let terms = || babies.iter().map(|[x2, z2]| x * z2 - x2 * z);
            if terms().reduce(|a, b| a * b).is_some_and(|product| self.divisor(&product).is_some())
            {
                return Ok(terms().find_map(|term| self.divisor(&term)));
            }
            giants = [giants[1].clone(), Self::add(&giants[1], &stride, &giants[0])];
            carry_on()?;
        }
        Ok(None)
    }
}
