//! Which device transforms a product of polynomials.
//!
//! A GPU's time is mostly that of the bus and of the host's copies, which no driver reports. So
//! `auto` times each class of product on the CPU, and tries a GPU once that could have paid for its start.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::time::Instant;

use residuum_device::{CopyThreads, Cpu, Device, fastest};
use residuum_ntt::PolynomialMultiplier;

use crate::{Options, Result, Watcher};

/// An H100's time for a product, and for each byte that crosses its bus.
const CALL_SECONDS: f64 = 1e-4;
const BYTE_SECONDS: f64 = 4e-11;
/// Its first product under CUDA, with the driver's start and the kernels' compilation.
const START_SECONDS: f64 = 0.6;
/// A device is judged by the best of so many products, of which the first makes its plans.
const TRIALS: u32 = 3;

/// One product by the multiplier that it is given, which may decline.
pub(crate) type Multiply<'a> =
    &'a dyn Fn(&mut PolynomialMultiplier, &mut [u64]) -> Result<bool, residuum_ntt::Error>;

/// The terms of each operand, the bits of the product's coefficients, and the limbs of all three.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub terms: [usize; 2],
    pub bits: u64,
    pub limbs: usize,
}

pub(crate) struct Devices {
    host: Cpu,
    device_memory: Option<u64>,
    least_gpu_bits: u64,
    /// Each is made at its first product.
    cpu: Option<PolynomialMultiplier>,
    gpu: Option<PolynomialMultiplier>,
    /// What the last class took to start on the GPU. OpenCL compiles for seconds.
    start_seconds: f64,
    /// While `auto` may take a GPU, the race of each class of products.
    races: Option<HashMap<[u64; 3], Race>>,
}

/// The best time of each device for a limb, and how many products it has done.
#[derive(Default)]
struct Race {
    cpu: Record,
    gpu: Record,
    /// The seconds that a GPU should have saved so far.
    saving: f64,
}

#[derive(Clone, Copy, Default)]
struct Record {
    best: Option<f64>,
    products: u32,
}

impl Size {
    /// Products of a class take about the same time for a limb, and mostly the same kernels.
    fn class(self) -> [u64; 3] {
        let [a, b] = self.terms.map(|terms| terms as u64);
        let shift = (a + b - 1).ilog2().saturating_sub(2);
        [(a + b - 2) >> shift << shift, a.min(b).ilog2().into(), self.bits.div_ceil(30)]
    }
}

impl Record {
    fn add(&mut self, seconds: f64, limbs: usize) {
        self.best = Some(self.best.unwrap_or(f64::INFINITY).min(seconds / limbs as f64));
        self.products = self.products.saturating_add(1);
    }
}

impl Race {
    fn add_on_cpu(&mut self, seconds: f64, limbs: usize) {
        self.cpu.add(seconds, limbs);
        if let (Some(best), 2..) = (self.cpu.best, self.cpu.products) {
            self.saving += (limbs as f64 * (best - 8.0 * BYTE_SECONDS) - CALL_SECONDS).max(0.0);
        }
    }

    fn is_gpu_next(&self, start_seconds: f64) -> bool {
        match self.gpu.products {
            0 => self.saving >= start_seconds,
            1..TRIALS => true,
            _ => self.gpu.best < self.cpu.best,
        }
    }

    fn leave_gpu(&mut self) {
        self.gpu = Record { best: Some(f64::INFINITY), products: TRIALS };
    }
}

impl Devices {
    pub fn new(options: &Options, host: &Cpu) -> Self {
        Self {
            host: host.clone(),
            device_memory: options.device_memory,
            least_gpu_bits: options.crossovers.gpu as u64,
            cpu: None,
            gpu: None,
            start_seconds: START_SECONDS,
            races: options.device.is_none().then(HashMap::new),
        }
    }

    pub fn free_host_buffers(&mut self) {
        self.cpu = None;
    }

    /// Returns `false` if the transforms decline the product. A GPU that was `named` takes any large one.
    pub fn run(
        &mut self,
        size: Size,
        named: Option<&Device>,
        watcher: &dyn Watcher,
        to: &mut [u64],
        multiply: Multiply,
    ) -> Result<bool> {
        let bits = (size.terms[0] + size.terms[1] - 1) as u64 * size.bits;
        if bits < self.least_gpu_bits {
            return Ok(multiply(self.on_cpu()?, to)?);
        } else if let Some(device) = named {
            return Ok(multiply(self.on_gpu(device)?, to)?);
        }
        let Some(races) = &mut self.races else { return Ok(multiply(self.on_cpu()?, to)?) };
        let mut race = races.remove(&size.class()).unwrap_or_default();
        let ended = self.race(&mut race, size.limbs, watcher, to, multiply);
        self.races.as_mut().map(|races| races.insert(size.class(), race));
        ended
    }

    fn race(
        &mut self,
        race: &mut Race,
        limbs: usize,
        watcher: &dyn Watcher,
        to: &mut [u64],
        multiply: Multiply,
    ) -> Result<bool> {
        let (mut gpu_digest, was_open) = (None, self.gpu.is_some());
        if race.is_gpu_next(self.start_seconds)
            && let Some(gpu) = self.find_gpu(watcher)
        {
            let start = Instant::now();
            let ended = multiply(gpu, to);
            let seconds = start.elapsed().as_secs_f64();
            race.gpu.add(seconds, limbs);
            match ended {
                // The first product of new kernels must be the CPU's.
                Ok(true) if race.gpu.products == 1 => {
                    gpu_digest = Some(digest(to));
                    // The driver's own start is paid only once.
                    self.start_seconds =
                        (if was_open { seconds } else { 0.0 }).max(START_SECONDS / 2.0);
                }
                Ok(true) => return Ok(true),
                Ok(false) => race.leave_gpu(),
                Err(error) => self.drop_gpu(&error, watcher),
            }
        }
        let start = Instant::now();
        let is_done = multiply(self.on_cpu()?, to)?;
        race.add_on_cpu(start.elapsed().as_secs_f64(), limbs);
        if gpu_digest.is_some_and(|it| !is_done || it != digest(to)) {
            self.drop_gpu(&"the GPU's product differs from the CPU's", watcher);
        }
        Ok(is_done)
    }

    fn on_cpu(&mut self) -> Result<&mut PolynomialMultiplier> {
        Ok(match &mut self.cpu {
            Some(multiplier) => multiplier,
            none => none.insert(PolynomialMultiplier::new(&Device::Cpu(self.host.clone()), None)?),
        })
    }

    fn on_gpu(&mut self, device: &Device) -> Result<&mut PolynomialMultiplier> {
        Ok(match &mut self.gpu {
            Some(multiplier) => multiplier,
            none => none.insert(
                PolynomialMultiplier::new(device, self.device_memory)?
                    .copying_on(CopyThreads::new(self.host.threads)),
            ),
        })
    }

    /// The card with the most memory. If there is none, the races end.
    fn find_gpu(&mut self, watcher: &dyn Watcher) -> Option<&mut PolynomialMultiplier> {
        // Under a resource limit, a driver could take the room that the product needs.
        if self.gpu.is_none() && self.host.mappable_bytes().is_none() {
            let rank = |device: &Device| match device {
                Device::Cpu(_) => Ok::<_, String>(f64::INFINITY),
                Device::Gpu(gpu) => Ok((gpu.memory_bytes as f64).recip()),
            };
            if let Ok(device @ Device::Gpu(_)) = fastest(rank, Some(self.host.threads), |_, _| ())
                && self.on_gpu(&device).is_ok()
            {
                watcher.message(
                    &format_args!("polynomials run on {device} where it is faster"),
                    false,
                );
            }
        }
        self.races.take_if(|_| self.gpu.is_none());
        self.gpu.as_mut()
    }

    fn drop_gpu(&mut self, reason: &dyn std::fmt::Display, watcher: &dyn Watcher) {
        (self.gpu, self.races) = (None, None);
        watcher.message(&format_args!("{reason}; polynomials stay on the CPU from now on"), true);
    }
}

fn digest(limbs: &[u64]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytemuck::cast_slice(limbs));
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use residuum_job::Silent;

    const LIMBS: usize = 1 << 22;

    /// The products that a GPU gets of a thousand, if each takes the devices these times.
    fn on_gpu(cpu_seconds: f64, gpu_seconds: f64) -> u32 {
        let mut race = Race::default();
        for product in 0..1000 {
            // A device's first product makes its plans.
            if race.is_gpu_next(2.0) {
                race.gpu.add(if race.gpu.products == 0 { 3.0 } else { gpu_seconds }, LIMBS);
            } else {
                race.add_on_cpu(if product == 0 { 3.0 } else { cpu_seconds }, LIMBS);
            }
        }
        race.gpu.products
    }

    #[test]
    fn a_gpu_is_tried_once_it_could_have_paid_and_kept_if_faster() {
        assert_eq!(on_gpu(0.001, 0.0001), 0);
        assert_eq!(on_gpu(0.05, 0.06), TRIALS);
        assert!((950..960).contains(&on_gpu(0.05, 0.04)));
    }

    /// Whatever a GPU does, the product is the CPU's. One that errs gets no other.
    #[test]
    fn a_gpu_that_fails_its_trial_is_dropped() {
        let size = Size { terms: [1 << 20; 2], bits: 80, limbs: LIMBS };
        let failure = || Err(residuum_ntt::Error::Mismatch(0, 1));
        let trials = [
            (Ok(true), 7, true),
            (Ok(true), 8, false),
            (Ok(false), 8, true),
            (failure(), 7, false),
        ];
        for (ended, limb, is_kept) in trials {
            let mut devices = Devices::new(&Options::default(), &Cpu::detect(Some(1)));
            devices.on_gpu(&Device::cpu(Some(1))).unwrap();
            let race = Race { saving: START_SECONDS, ..Race::default() };
            devices.races = Some(HashMap::from([(size.class(), race)]));
            let (first, mut to) = (std::cell::Cell::new(Some((ended, limb))), [0]);
            let multiply = |_: &mut PolynomialMultiplier, to: &mut [u64]| {
                let (ended, limb) = first.take().unwrap_or((Ok(true), 7));
                to[0] = limb;
                ended
            };
            assert!(devices.run(size, None, &Silent, &mut to, &multiply).unwrap());
            assert_eq!(
                (to, devices.gpu.is_some(), devices.races.is_some()),
                ([7], is_kept, is_kept)
            );
        }
    }
}
