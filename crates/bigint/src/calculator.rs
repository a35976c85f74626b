//! The public operations.

use std::borrow::Cow;

use dashu_int::ops::{BitTest, DivRem, SquareRootRem, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};
use residuum_device::Device;

use crate::context::Context;
use crate::product::copy_padded;
use crate::progress::{Meter, Reporter};
use crate::task::{Cost, LEAST_COUNTED_BITS};
use crate::worker::Worker;
use crate::{Error, LIMB_BITS, Natural, Numeral, Options, Result, Silent, Task, Watcher};
use crate::{divide, from_limbs, gcd, pi, power, radix, root, short};

mod number_theory;
mod polynomials;
mod resident;
#[cfg(test)]
mod tests;

/// Does arithmetic on huge integers, choosing the method and the device by size.
///
/// It keeps its threads, plans and GPU between operations, so reuse one. Every operation may end
/// in [`Error::TooLarge`] before it begins, or in [`Error::Stopped`] if the watcher asks.
pub struct Calculator<'o> {
    context: Context,
    reporter: Reporter<'o>,
}

impl Default for Calculator<'_> {
    fn default() -> Self {
        Self::new(&Options::default())
    }
}

impl<'o> Calculator<'o> {
    /// Makes a calculator. This starts no thread and opens no device.
    pub fn new(options: &Options) -> Self {
        Self { context: Context::new(options), reporter: Reporter::new(Silent) }
    }

    /// Has `watcher` follow all later operations. It is called on the calling thread, between
    /// products, and the fraction that it sees never falls and stays below 1.
    pub fn set_observer(&mut self, watcher: impl Watcher + 'o) {
        self.reporter = Reporter::new(watcher);
    }

    /// The GPU that takes the large products, if one was named or has been chosen.
    pub fn gpu(&self) -> Option<&Device> {
        self.context.gpu.as_ref().map(|gpu| &gpu.device)
    }

    /// The bytes of the host's memory that operations may take.
    pub fn host_memory(&self) -> u64 {
        self.context.host_memory()
    }

    /// Refuses a task that is too large for the host, as the operation would, so that a caller
    /// can know before it makes the operands.
    pub fn check(&mut self, task: Task) -> Result<()> {
        self.context.check(&task.cost())
    }

    /// a·b.
    pub fn multiply(&mut self, a: &UBig, b: &UBig) -> Result<UBig> {
        if self.is_short_product(a.as_words(), b.as_words()) {
            return Ok(a * b);
        }
        self.run(Task::Product(bits(a) + bits(b)), |worker| worker.multiply(a, b))
    }

    /// a·b, with signs.
    pub fn multiply_signed(&mut self, a: &IBig, b: &IBig) -> Result<IBig> {
        let ((a_sign, a), (b_sign, b)) = (a.as_sign_words(), b.as_sign_words());
        Ok(IBig::from_parts(a_sign * b_sign, self.multiply_limbs(a, b, UBig::from_words)?))
    }

    /// Writes a·b to `product`, with zeros above it. Limbs run from the least significant, as
    /// GMP's do. `product` needs as many as `a` and `b` together, and an error leaves it as it was.
    #[inline]
    pub fn multiply_into(&mut self, product: &mut [u64], a: &[u64], b: &[u64]) -> Result<()> {
        let (needed, available) = (a.len() + b.len(), product.len());
        if available < needed {
            return Err(Error::ShortBuffer { needed, available });
        }
        if a.len().saturating_mul(b.len()) <= short::MOST_PRODUCTS && self.is_short_product(a, b) {
            let (used, above) = product.split_at_mut(needed);
            short::multiply(used, a, b);
            above.fill(0);
            return Ok(());
        }
        self.multiply_long_into(product, a, b)
    }

    fn multiply_long_into(&mut self, product: &mut [u64], a: &[u64], b: &[u64]) -> Result<()> {
        if self.is_short_product(a, b) {
            let first = UBig::from_words(a);
            let found = if std::ptr::eq(a, b) { first.sqr() } else { first * UBig::from_words(b) };
            copy_padded(product, found.as_words());
            return Ok(());
        }
        let copy_threads = self.context.copy_threads.clone();
        self.multiply_limbs(a, b, |limbs| {
            let (used, above) = product.split_at_mut(limbs.len());
            copy_threads.copy(used, limbs);
            above.fill(0);
        })
    }

    /// a².
    pub fn square(&mut self, a: &UBig) -> Result<UBig> {
        self.run(Task::Product(2 * bits(a)), |worker| worker.square(a))
    }

    /// The quotient, rounded down, and the remainder.
    pub fn div_rem(&mut self, dividend: &UBig, divisor: &UBig) -> Result<(UBig, UBig)> {
        if divisor.is_zero() {
            return Err(Error::DivisionByZero);
        }
        let (a, d) = (dividend.as_words(), divisor.as_words());
        if self.is_short_product(a, d) {
            return Ok(short::div_rem(a, d, numbers).unwrap_or_else(|| dividend.div_rem(divisor)));
        }
        let task = Task::Division { dividend: bits(dividend), divisor: bits(divisor) };
        self.run_on_card(task, |worker| divide::div_rem(worker, dividend, divisor))
    }

    /// The square root, rounded down, and what `a` has more than its square.
    pub fn sqrt_rem(&mut self, a: &UBig) -> Result<(UBig, UBig)> {
        if self.is_short_product(a.as_words(), &[]) {
            return Ok(short::sqrt_rem(a.as_words(), numbers).unwrap_or_else(|| a.sqrt_rem()));
        }
        self.run_on_card(Task::SquareRoot(bits(a)), |worker| {
            let (root, remainder) = root::sqrt_rem(worker, &a.into())?;
            Ok((root.into_ubig()?, remainder.into_ubig()?))
        })
    }

    /// `base`^`exponent` modulo `modulus`, with 0^0 = 1. The time taken shows the exponent's
    /// bits, so this is not for secrets.
    pub fn pow_mod(&mut self, base: &UBig, exponent: &UBig, modulus: &UBig) -> Result<UBig> {
        if modulus.is_zero() {
            return Err(Error::DivisionByZero);
        }
        if let Some(power) = power::short_pow_mod(self.context.crossovers, base, exponent, modulus)
        {
            return Ok(power);
        }
        self.check(Task::Division { dividend: bits(base), divisor: bits(modulus) })?;
        let task = Task::Power { modulus: bits(modulus), exponent: bits(exponent) };
        self.run(task, |worker| power::pow_mod(worker, base, exponent, modulus))
    }

    /// As [`pow_mod`](Self::pow_mod), with signs. A negative power is that of the inverse, and
    /// [`Error::NoInverse`] if there is none. The result is not negative.
    pub fn pow_mod_signed(&mut self, base: &IBig, exponent: &IBig, modulus: &UBig) -> Result<UBig> {
        let is_negated = base.sign() == Sign::Negative && exponent.bit(0);
        let power = match (self.magnitude(base)?, self.magnitude(exponent)?) {
            (base, size) if exponent.sign() == Sign::Negative => {
                let inverse = self.inverse(&base, modulus)?.ok_or(Error::NoInverse)?;
                if size.is_one() { inverse } else { self.pow_mod(&inverse, &size, modulus)? }
            }
            (base, size) => self.pow_mod(&base, &size, modulus)?,
        };
        Ok(if is_negated && !power.is_zero() { modulus - power } else { power })
    }

    /// The greatest common divisor; 0 if both are.
    #[inline]
    pub fn gcd(&mut self, a: &UBig, b: &UBig) -> Result<UBig> {
        Ok(self.euclid(a, b)?.0)
    }

    /// The gcd g of `a` and `modulus`, and an s below the modulus with s·a ≡ g.
    pub fn gcd_with_cofactor(&mut self, a: &UBig, modulus: &UBig) -> Result<(UBig, UBig)> {
        if modulus.is_zero() {
            return Err(Error::DivisionByZero);
        }
        if let Some(found) = gcd::short_extended(self.context.crossovers, a, modulus) {
            return Ok(found);
        }
        self.check(Task::Division { dividend: bits(a), divisor: bits(modulus) })?;
        self.run_on_card(Task::Gcd(bits(modulus)), |worker| gcd::extended(worker, a, modulus))
    }

    /// The gcd g, and the s and t with s·a + t·b = g that GMP gives: |s| ≤ |b|/2g and |t| ≤ |a|/2g,
    /// unless one number divides the other.
    pub fn extended_gcd(&mut self, a: &IBig, b: &IBig) -> Result<(UBig, IBig, IBig)> {
        let (x, y) = (self.magnitude(a)?, self.magnitude(b)?);
        if y.is_zero() {
            return Ok((x.into_owned(), a.signum(), IBig::ZERO));
        }
        if let Some((gcd, s, t)) = gcd::short_bezout(self.context.crossovers, &x, &y) {
            return Ok((gcd, s * a.sign(), t * b.sign()));
        }
        let (gcd, s) = self.gcd_with_cofactor(&x, &y)?;
        let period = self.div_rem(&y, &gcd)?.0;
        let s = self.div_rem(&s, &period)?.1;
        let s = if &s << 1 > period { IBig::from(s) - period } else { s.into() } * a.sign();
        let (sign, rest) = (gcd.as_ibig() - self.multiply_signed(&s, a)?).into_parts();
        let t = IBig::from_parts(sign * b.sign(), self.div_rem(&rest, &y)?.0);
        Ok((gcd, s, t))
    }

    /// The inverse of `a` modulo `modulus`, or `None` if they have a common factor.
    pub fn inverse(&mut self, a: &UBig, modulus: &UBig) -> Result<Option<UBig>> {
        let (gcd, cofactor) = self.gcd_with_cofactor(a, modulus)?;
        Ok(gcd.is_one().then_some(cofactor))
    }

    /// The Jacobi symbol (a | n) for an odd n: −1, 0 or 1.
    #[inline]
    pub fn jacobi(&mut self, a: &IBig, n: &UBig) -> Result<i8> {
        if !n.bit(0) {
            return Err(Error::EvenModulus);
        }
        let size = self.magnitude(a)?;
        let (sign, (_, symbol)) = (a.sign(), self.euclid(&size, n)?);
        // (−1 | n) is −1 when n ≡ 3 modulo 4.
        Ok(if sign == Sign::Negative && n.bit(1) { -symbol } else { symbol })
    }

    /// `a` in decimal. [`hex`](crate::hex) needs no calculator.
    pub fn decimal(&mut self, a: &UBig) -> Result<String> {
        self.run_on_card(Task::Print(bits(a)), |worker| radix::decimal(worker, &a.into()))
    }

    /// The number that a text stands for.
    ///
    /// ```
    /// # use residuum_bigint::{Calculator, IBig};
    /// let mut calculator = Calculator::default();
    /// assert_eq!(calculator.value(&"-1,048,576".parse()?)?, IBig::from(-1 << 20));
    /// assert_eq!(calculator.value(&"0xFFFF_ffff".parse()?)?, IBig::from(u32::MAX));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn value(&mut self, numeral: &Numeral) -> Result<IBig> {
        let task = if numeral.is_hex() { Task::Copy } else { Task::Read }(numeral.bits());
        self.run_on_card(task, |worker| radix::value(worker, numeral))
    }

    /// `3.` and the first `decimals` of π, cut and not rounded.
    pub fn pi(&mut self, decimals: u64) -> Result<String> {
        self.run_on_card(Task::Pi(decimals), |worker| pi::text(worker, decimals as usize))
    }

    /// `3.` and the first `digits` of π in lower-case hex, cut and not rounded.
    pub fn pi_hex(&mut self, digits: u64) -> Result<String> {
        // A hex digit is worth 1.204 decimals.
        let task = Task::Pi(digits.saturating_add(digits / 5));
        self.run_on_card(task, |worker| pi::hex(worker, digits as usize))
    }

    /// A product that takes microseconds, and needs no check of memory.
    #[inline]
    fn is_short_product(&self, a: &[u64], b: &[u64]) -> bool {
        let most_limbs = self.context.crossovers.transform.min(1 << 14) / LIMB_BITS;
        a.len().max(b.len()) < most_limbs
    }

    #[inline]
    fn magnitude<'a>(&mut self, a: &'a IBig) -> Result<Cow<'a, UBig>> {
        match a.as_ubig() {
            Some(natural) => Ok(Cow::Borrowed(natural)),
            None => {
                self.check(Task::Copy(a.bit_len() as u64)).map(|()| Cow::Owned(a.unsigned_abs()))
            }
        }
    }

    fn multiply_limbs<T>(
        &mut self,
        a: &[u64],
        b: &[u64],
        take: impl FnMut(&[u64]) -> T,
    ) -> Result<T> {
        let bits = u64::from(u64::BITS) * (a.len() + b.len()) as u64;
        self.run(Task::Product(bits), |worker| worker.multiply_limbs(a, b, take))
    }

    #[inline]
    fn euclid(&mut self, a: &UBig, b: &UBig) -> Result<(UBig, i8)> {
        gcd::short_euclid(self.context.crossovers, a, b).map_or_else(|| self.long_euclid(a, b), Ok)
    }

    fn long_euclid(&mut self, a: &UBig, b: &UBig) -> Result<(UBig, i8)> {
        let task = self.gcd_task([bits(a), bits(b)])?;
        self.run_on_card(task, |worker| {
            let (gcd, symbol) = gcd::euclid(worker, [a, b].map(Natural::from))?;
            Ok((gcd.into_ubig()?, symbol))
        })
    }

    /// The gcd of numbers of these lengths, unless its first division is too large.
    fn gcd_task(&mut self, [a, b]: [u64; 2]) -> Result<Task> {
        self.check(Task::Division { dividend: a.max(b), divisor: a.min(b) })?;
        Ok(Task::Gcd(a.min(b)))
    }

    fn run<T>(&mut self, task: Task, work: impl FnOnce(&mut Worker) -> Result<T>) -> Result<T> {
        let meter = self.begin(&task.cost())?;
        self.with_worker(&meter, false, work)
    }

    /// Keeps the large numbers of `work` on the GPU if it has room. If that runs out, or anything
    /// fails there, the work begins again with each product sent, checked and if need be redone by itself.
    fn run_on_card<T>(&mut self, task: Task, work: impl Fn(&mut Worker) -> Result<T>) -> Result<T> {
        let cost = task.cost();
        let meter = self.begin(&cost)?;
        if self.context.expect(&cost) {
            let ended = self.with_worker(&meter, true, &work);
            match (ended, self.context.gpu.as_mut()) {
                (Err(Error::Product(error)), Some(gpu)) => {
                    gpu.leave_numbers(&error, self.reporter.watcher.as_ref());
                }
                // No thread of ours is left in a driver, in case the caller forks. A stop does not wait for that.
                (Ok(found), Some(gpu)) => {
                    gpu.multiplier.finish_opening();
                    return Ok(found);
                }
                (ended, _) => return ended,
            }
        }
        self.with_worker(&meter, false, work)
    }

    fn begin(&mut self, cost: &Cost) -> Result<Meter> {
        self.context.admit(cost, self.reporter.watcher.as_ref())?;
        self.reporter.began = None;
        Ok(Meter::new(cost.work_from(LEAST_COUNTED_BITS)))
    }

    fn with_worker<T>(
        &mut self,
        meter: &Meter,
        keeps_numbers: bool,
        work: impl FnOnce(&mut Worker) -> Result<T>,
    ) -> Result<T> {
        let mut worker = Worker::new(&mut self.context, meter, &mut self.reporter, keeps_numbers);
        let ended = work(&mut worker);
        if worker.gpu.is_none() {
            self.context.release_gpu();
        }
        ended
    }
}

fn numbers(first: &[u64], second: &[u64]) -> (UBig, UBig) {
    (from_limbs(first), from_limbs(second))
}

fn bits(a: &UBig) -> u64 {
    a.bit_len() as u64
}
