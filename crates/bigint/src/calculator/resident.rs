//! The public operations on numbers that stay on the GPU.

use dashu_int::UBig;

use super::{Calculator, bits};
use crate::worker::Worker;
use crate::{Error, Natural, Result, Task, divide, gcd, radix, root};

impl Calculator<'_> {
    /// A copy of `value` on the calculator's [GPU](Self::gpu), or on the host if it has none that can take it.
    ///
    /// Such numbers may take a third of the card's memory together. Results of a few million bits or
    /// fewer, and those whose work the card cannot hold, come back to the host.
    pub fn keep(&mut self, value: &UBig) -> Result<Natural<'static>> {
        if let Some(gpu) = self.context.gpu.as_mut().filter(|gpu| gpu.keeps_numbers) {
            match gpu.multiplier.card().and_then(|card| card.upload(value.as_words())) {
                Ok(kept) => return Ok(kept.into()),
                Err(error) => gpu.leave_numbers(&error, self.reporter.watcher.as_ref()),
            }
        }
        self.check(Task::Copy(bits(value))).map(|()| value.clone().into())
    }
}

impl Natural<'_> {
    /// The product.
    pub fn multiply(
        &self,
        other: &Natural,
        calculator: &mut Calculator,
    ) -> Result<Natural<'static>> {
        let task = Task::Product((self.most_bits() + other.most_bits()) as u64);
        calculator.run_on_card(task, |worker| worker.mul(self, other))
    }

    /// The quotient, rounded down, and the remainder.
    pub fn div_rem(
        &self,
        divisor: &Natural,
        calculator: &mut Calculator,
    ) -> Result<(Natural<'static>, Natural<'static>)> {
        if divisor.is_zero()? {
            return Err(Error::DivisionByZero);
        }
        let [dividend, divisor_bits] = [self.bit_len()?, divisor.bit_len()?].map(|it| it as u64);
        calculator.run_on_card(Task::Division { dividend, divisor: divisor_bits }, |worker| {
            let (a, d) = (self.reachable(worker)?, divisor.reachable(worker)?);
            divide::divide(worker, &a, &d)
        })
    }

    /// The square root, rounded down, and what this number has more than its square.
    pub fn sqrt_rem(
        &self,
        calculator: &mut Calculator,
    ) -> Result<(Natural<'static>, Natural<'static>)> {
        calculator.run_on_card(Task::SquareRoot(self.bit_len()? as u64), |worker| {
            let a = self.reachable(worker)?;
            root::sqrt_rem(worker, &a)
        })
    }

    /// The greatest common divisor; 0 if both are.
    pub fn gcd(&self, other: &Natural, calculator: &mut Calculator) -> Result<Natural<'static>> {
        let task = calculator.gcd_task([self.bit_len()?, other.bit_len()?].map(|it| it as u64))?;
        calculator.run_on_card(task, |worker| {
            let pair = [self.reachable(worker)?, other.reachable(worker)?];
            Ok(gcd::euclid(worker, pair)?.0)
        })
    }

    /// The number in decimal.
    pub fn decimal(&self, calculator: &mut Calculator) -> Result<String> {
        calculator.run_on_card(Task::Print(self.bit_len()? as u64), |worker| {
            let value = self.reachable(worker)?;
            radix::decimal(worker, &value)
        })
    }

    /// The number where the worker can compute with it.
    fn reachable(&self, worker: &mut Worker) -> Result<Natural<'_>> {
        if worker.keeps_numbers { Ok(self.view()) } else { worker.place(self, 0) }
    }
}
