//! The public operations.

use dashu_int::ops::BitTest;
use dashu_int::{IBig, Sign, UBig};
use residuum_device::Device;

use crate::context::Context;
use crate::progress::{Meter, Reporter};
use crate::task::LEAST_COUNTED_BITS;
use crate::worker::Worker;
use crate::{Error, Numeral, Options, Result, Silent, Task, Watcher};
use crate::{divide, gcd, pi, power, radix, root};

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
        self.run(Task::Product(bits(a) + bits(b)), |worker| worker.multiply(a, b))
    }

    /// a·b, with signs.
    pub fn multiply_signed(&mut self, a: &IBig, b: &IBig) -> Result<IBig> {
        let ((a_sign, a), (b_sign, b)) = (a.as_sign_words(), b.as_sign_words());
        Ok(IBig::from_parts(a_sign * b_sign, self.multiply_limbs(a, b, UBig::from_words)?))
    }

    /// Writes a·b to `product`, with zeros above it. Limbs run from the least significant, as
    /// GMP's do. `product` needs as many as `a` and `b` together, and an error leaves it as it was.
    pub fn multiply_into(&mut self, product: &mut [u64], a: &[u64], b: &[u64]) -> Result<()> {
        let (needed, available) = (a.len() + b.len(), product.len());
        if available < needed {
            return Err(Error::ShortBuffer { needed, available });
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
        let task = Task::Division { dividend: bits(dividend), divisor: bits(divisor) };
        self.run(task, |worker| divide::div_rem(worker, dividend, divisor))
    }

    /// The square root, rounded down, and what `a` has more than its square.
    pub fn sqrt_rem(&mut self, a: &UBig) -> Result<(UBig, UBig)> {
        self.run(Task::SquareRoot(bits(a)), |worker| root::sqrt_rem(worker, a))
    }

    /// `base`^`exponent` modulo `modulus`, with 0^0 = 1. The time taken shows the exponent's
    /// bits, so this is not for secrets.
    pub fn pow_mod(&mut self, base: &UBig, exponent: &UBig, modulus: &UBig) -> Result<UBig> {
        if modulus.is_zero() {
            return Err(Error::DivisionByZero);
        }
        self.check(Task::Division { dividend: bits(base), divisor: bits(modulus) })?;
        let task = Task::Power { modulus: bits(modulus), exponent: bits(exponent) };
        self.run(task, |worker| power::pow_mod(worker, base, exponent, modulus))
    }

    /// The greatest common divisor; 0 if both are.
    pub fn gcd(&mut self, a: &UBig, b: &UBig) -> Result<UBig> {
        Ok(self.euclid(a, b)?.0)
    }

    /// The gcd g of `a` and `modulus`, and an s below the modulus with s·a ≡ g.
    pub fn gcd_with_cofactor(&mut self, a: &UBig, modulus: &UBig) -> Result<(UBig, UBig)> {
        if modulus.is_zero() {
            return Err(Error::DivisionByZero);
        }
        self.check(Task::Division { dividend: bits(a), divisor: bits(modulus) })?;
        self.run(Task::Gcd(bits(modulus)), |worker| gcd::extended(worker, a, modulus))
    }

    /// The inverse of `a` modulo `modulus`, or `None` if they have a common factor.
    pub fn inverse(&mut self, a: &UBig, modulus: &UBig) -> Result<Option<UBig>> {
        let (gcd, cofactor) = self.gcd_with_cofactor(a, modulus)?;
        Ok(gcd.is_one().then_some(cofactor))
    }

    /// The Jacobi symbol (a | n) for an odd n: −1, 0 or 1.
    pub fn jacobi(&mut self, a: &IBig, n: &UBig) -> Result<i8> {
        if !n.bit(0) {
            return Err(Error::EvenModulus);
        }
        self.check(Task::Copy(a.bit_len() as u64))?;
        let (sign, size) = a.clone().into_parts();
        let (_, symbol) = self.euclid(&size, n)?;
        // (−1 | n) is −1 when n ≡ 3 modulo 4.
        Ok(if sign == Sign::Negative && n.bit(1) { -symbol } else { symbol })
    }

    /// `a` in decimal. [`hex`](crate::hex) needs no calculator.
    pub fn decimal(&mut self, a: &UBig) -> Result<String> {
        self.run(Task::Print(bits(a)), |worker| radix::decimal(worker, a))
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
        self.run(task, |worker| radix::value(worker, numeral))
    }

    /// `3.` and the first `decimals` of π, cut and not rounded.
    pub fn pi(&mut self, decimals: u64) -> Result<String> {
        self.run(Task::Pi(decimals), |worker| pi::text(worker, decimals as usize))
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

    fn euclid(&mut self, a: &UBig, b: &UBig) -> Result<(UBig, i8)> {
        let (longer, shorter) = (bits(a).max(bits(b)), bits(a).min(bits(b)));
        self.check(Task::Division { dividend: longer, divisor: shorter })?;
        self.run(Task::Gcd(shorter), |worker| gcd::euclid(worker, a, b))
    }

    fn run<T>(&mut self, task: Task, work: impl FnOnce(&mut Worker) -> Result<T>) -> Result<T> {
        let cost = task.cost();
        self.context.admit(&cost, self.reporter.watcher.as_ref())?;
        let meter = Meter::new(cost.work_from(LEAST_COUNTED_BITS));
        self.reporter.began = None;
        let mut worker = Worker::new(&mut self.context, &meter, &mut self.reporter);
        let ended = work(&mut worker);
        if worker.gpu.is_none() {
            self.context.release_gpu();
        }
        ended
    }
}

fn bits(a: &UBig) -> u64 {
    a.bit_len() as u64
}
