//! Exact products of polynomials, by transforms modulo several primes and the Chinese remainder theorem,
//! or on a processor by transforms in FP64.

mod coefficients;
mod cpu;
mod crt;
mod fft;
mod gpu;
mod shape;
mod workspace;

use std::borrow::Cow;
use std::collections::HashMap;
use std::num::NonZeroU64;

use residuum_device::{CopyThreads, Device, check_room};
use residuum_lanes::simd::Level;

pub use self::coefficients::Coefficients;
use self::crt::{Finish, Table};
use self::shape::{Primes, Shape};
use crate::cpu::Greatest;
use crate::problem::Problem;
use crate::{Error, NttOptions, Order};

/// Past so many plans, those of other lengths are dropped. A plan's tables take up to 4 MiB.
const MOST_PLANS: usize = 48;

/// Multiplies polynomials on one device, and keeps its plans and buffers from call to call.
///
/// It takes products of up to about 2^24 terms whose coefficients have up to about 470 bits, more
/// terms of fewer bits, and on a processor somewhat wider ones. Beyond that it declines. `Calculator` takes any.
pub struct PolynomialMultiplier {
    backend: Backend,
    level: Level,
    primes: Primes,
    /// The constants of the last product.
    table: Option<Table>,
    /// The one method that a test allows.
    only: Option<Transform>,
}

/// The arithmetic of a product's transforms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    /// FP64, on a processor with SIMD.
    Floats,
    /// Several primes.
    Primes,
}

enum Backend {
    Cpu(Box<cpu::Multiplier>),
    Gpu(Box<gpu::Multiplier>),
}

/// One product, with its longer operand first.
struct Product<'a> {
    operands: [Coefficients<'a>; 2],
    shape: Shape,
    table: &'a Table,
}

impl PolynomialMultiplier {
    /// Opens nothing yet. On a GPU it declines products that need more than `device_memory` bytes.
    pub fn new(device: &Device, device_memory: Option<u64>) -> Result<Self, Error> {
        let level = Level::chosen()?;
        let backend = match device {
            Device::Cpu(cpu) => Backend::Cpu(cpu::Multiplier::new(cpu.threads, level).into()),
            Device::Gpu(gpu) => Backend::Gpu(gpu::Multiplier::new(gpu, device_memory).into()),
        };
        Ok(Self { backend, level, primes: Primes::default(), table: None, only: None })
    }

    /// Spreads the host's part of a GPU's transfers over these threads.
    pub fn copying_on(mut self, copy_threads: CopyThreads) -> Self {
        if let Backend::Gpu(gpu) = &mut self.backend {
            gpu.copy_threads = copy_threads;
        }
        self
    }

    pub(crate) fn on_level(threads: usize, level: Level, only: Option<Transform>) -> Self {
        let backend = Backend::Cpu(cpu::Multiplier::new(threads, level).into());
        Self { backend, level, primes: Primes::default(), table: None, only }
    }

    pub(crate) fn has_proved_floats(&self) -> bool {
        matches!(&self.backend, Backend::Cpu(cpu) if cpu.floats.is_proved())
    }

    /// Writes a·b in two's complement, or declines and returns `false`. `product` has the same
    /// number of limbs for each of its terms, and higher bits are lost.
    pub fn multiply(
        &mut self,
        product: &mut [u64],
        a: Coefficients,
        b: Coefficients,
    ) -> Result<bool, Error> {
        self.run(product, [a, b], Finish::Signed)
    }

    /// Writes a·b with its coefficients reduced, a limb each, or declines and returns `false`.
    pub fn multiply_mod(
        &mut self,
        product: &mut [u64],
        a: &[u64],
        b: &[u64],
        modulus: NonZeroU64,
    ) -> Result<bool, Error> {
        let reduced = |values| {
            let greatest = self.greatest(values);
            if greatest < modulus.get() {
                return Ok((Cow::Borrowed(values), greatest));
            }
            check_room(size_of_val(values))?;
            Ok::<_, Error>((values.iter().map(|&it| it % modulus).collect(), modulus.get() - 1))
        };
        let operands = [reduced(a)?, reduced(b)?];
        let operands = operands.each_ref().map(|(values, most)| Coefficients::up_to(values, *most));
        self.run(product, operands, Finish::Modulo(modulus.get()))
    }

    fn greatest(&self, values: &[u64]) -> u64 {
        let level = self.level;
        let of = move |part: &[u64]| level.dispatch(Greatest(part));
        match &self.backend {
            Backend::Cpu(cpu) => cpu.workspace.greatest_of_parts(values, of),
            Backend::Gpu(gpu) => gpu.copy_threads.fold(values, of, |_, a, b| a.max(b)),
        }
    }

    fn run(
        &mut self,
        to: &mut [u64],
        mut operands: [Coefficients; 2],
        finish: Finish,
    ) -> Result<bool, Error> {
        let terms = operands[0].product_terms(&operands[1]);
        let width = if finish == Finish::Signed { (to.len() / terms.max(1)).max(1) } else { 1 };
        if to.len() != terms * width {
            return Err(Error::Mismatch(to.len(), terms * width));
        } else if terms == 0 {
            return Ok(true);
        }
        if operands[0].terms() < operands[1].terms() {
            operands.reverse();
        }

        let takes_blocks = matches!(self.backend, Backend::Cpu(_));
        let shape = Shape::of(&operands, self.primes.modulus(finish), takes_blocks);
        if let Backend::Cpu(cpu) = &mut self.backend
            && self.only != Some(Transform::Primes)
        {
            let work = cpu.floats.plan(self.level, operands, finish, width);
            let prefers_primes = self.only.is_none()
                && work.is_none_or(|work| shape.work(&operands, self.level) < work)
                && self.primes.choose(shape, &operands, finish).is_some();
            let is_done =
                !prefers_primes && cpu.floats.run(self.level, &mut cpu.workspace, operands, to)?;
            if is_done || self.only.is_some() {
                return Ok(is_done);
            }
        }
        let Some(primes) = self.primes.choose(shape, &operands, finish) else {
            return Ok(false);
        };
        let forms = operands.map(|operand| operand.form());
        self.table.take_if(|table| !table.is_for(&primes, forms, finish));
        let table = self.table.get_or_insert_with(|| Table::new(primes, forms, finish));
        let product = Product { operands, shape, table };
        match &mut self.backend {
            Backend::Cpu(multiplier) => multiplier.run(&product, to).map(|()| true),
            Backend::Gpu(multiplier) => multiplier.run(&product, to),
        }
    }
}

impl Product<'_> {
    fn terms(&self) -> usize {
        self.operands[0].product_terms(&self.operands[1])
    }

    fn is_square(&self) -> bool {
        self.operands[0].is(&self.operands[1])
    }

    /// The plan for each prime, from those that are `kept` by length and prime, or else made.
    fn plans<'k, P>(
        &self,
        kept: &'k mut HashMap<(usize, u32), P>,
        on_gpu: bool,
        make: impl Fn(&Problem) -> Result<P, Error>,
    ) -> Result<Vec<&'k P>, Error> {
        let (length, primes) = (self.shape.length, &self.table.primes);
        if kept.len() > MOST_PLANS {
            kept.retain(|key, _| key.0 == length && primes.contains(&key.1));
        }
        let options = NttOptions { order: Order::BitReversed, ..NttOptions::default() };
        for &q in primes {
            if let std::collections::hash_map::Entry::Vacant(place) = kept.entry((length, q)) {
                place.insert(make(&Problem::new(q.into(), 1, length, &options, on_gpu)?)?);
            }
        }
        Ok(primes.iter().map(|&q| &kept[&(length, q)]).collect())
    }
}
