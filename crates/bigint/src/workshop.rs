//! A calculator's devices and threads, each opened when an operation first needs it.

use residuum_device::{CopyThreads, Cpu, Device, GPU_START_SECONDS, Team, fastest};
use residuum_dwt::{Multiplier, ProductOptions};

use crate::task::Cost;

use crate::{Crossovers, Error, Event, Observer, Options, Result};

/// A product on the CPU has two buffers of 8 bytes for about 16 bits, and its limbs.
const CPU_BYTES_PER_BIT: f64 = 1.125;

pub(crate) struct Workshop {
    pub(crate) crossovers: Crossovers,
    /// On every thread.
    pub(crate) cpu: Multiplier,
    pub(crate) gpu: Option<Gpu>,
    pub(crate) crew: Crew,
    /// For copies. There is more than the calling thread only beside a GPU.
    pub(crate) copy_threads: CopyThreads,
    pub(crate) host_memory: u64,
    product_options: ProductOptions,
    /// Until a device has been chosen: the work so far that a GPU could have taken.
    work_for_gpu: Option<f64>,
}

pub(crate) struct Gpu {
    pub(crate) device: Device,
    pub(crate) multiplier: Multiplier,
    /// One that was asked for takes every large product, even where the CPU should be faster.
    pub(crate) is_named: bool,
    is_announced: bool,
}

/// Threads for small products side by side, each with a multiplier of its own.
pub(crate) struct Crew {
    pub(crate) host: Cpu,
    team: Option<Team>,
    multipliers: Vec<Multiplier>,
}

impl Crew {
    pub(crate) fn muster(&mut self) -> Result<(&mut Team, &mut [Multiplier])> {
        let team = match &mut self.team {
            Some(team) => team,
            none => none.insert(Team::new(self.host.threads)),
        };
        self.multipliers.resize_with(self.host.threads, || {
            let one_thread = Device::Cpu(Cpu { threads: 1, ..self.host.clone() });
            Multiplier::new(&one_thread, &ProductOptions::default())
        });
        Ok((team, &mut self.multipliers))
    }
}

impl Workshop {
    pub(crate) fn new(options: &Options) -> Self {
        let mut host = match &options.device {
            Some(Device::Cpu(cpu)) => cpu.clone(),
            _ => Cpu::detect(options.threads),
        };
        host.threads = host.threads.max(1);

        let mut workshop = Self {
            crossovers: options.crossovers,
            cpu: Multiplier::new(&Device::Cpu(host.clone()), &ProductOptions::default()),
            gpu: None,
            copy_threads: CopyThreads::default(),
            host_memory: options.host_memory.unwrap_or(host.memory_bytes),
            crew: Crew { host, team: None, multipliers: Vec::new() },
            product_options: ProductOptions { device_memory: options.device_memory },
            work_for_gpu: options.device.is_none().then_some(0.0),
        };
        if let Some(device) = &options.device {
            workshop.adopt(device.clone(), true);
        }
        workshop
    }

    /// Refuses an operation that is too large, and takes a GPU if it has become worth it.
    pub(crate) fn admit(&mut self, cost: &Cost, observer: &mut dyn Observer) -> Result<()> {
        self.check(cost)?;
        let large_work = cost.work_from(self.crossovers.gpu);
        if large_work > 0.0 {
            self.consider_gpus(large_work, cost.longest as u64, observer);
            if let Some(gpu) = self.gpu.as_mut().filter(|gpu| !gpu.is_announced) {
                gpu.is_announced = true;
                observer.event(&Event::UsingGpu { device: gpu.device.to_string() });
            }
        }
        Ok(())
    }

    pub(crate) fn check(&mut self, cost: &Cost) -> Result<()> {
        let (needed, available) = (self.host_bytes(cost)?, self.host_memory);
        if needed > available { Err(Error::TooLarge { needed, available }) } else { Ok(()) }
    }

    fn host_bytes(&mut self, cost: &Cost) -> Result<u64> {
        let gpu = self.gpu.as_mut().filter(|gpu| gpu.is_named);
        let transforms = match gpu.filter(|_| cost.work_from(self.crossovers.gpu) > 0.0) {
            Some(gpu) => gpu.multiplier.shape(cost.longest as u64)?.host_bytes() as f64,
            None => cost.transforms * CPU_BYTES_PER_BIT * cost.longest,
        };
        Ok((cost.held / 8.0 + transforms) as u64)
    }

    /// Looks for a GPU once the CPU has been given as much large work as opening one would cost.
    fn consider_gpus(&mut self, work: f64, longest: u64, observer: &mut dyn Observer) {
        let Some(earlier) = self.work_for_gpu else { return };
        let (work, options) = (earlier + work, &self.product_options);
        let seconds_by = |multiplier: &mut Multiplier| {
            multiplier.shape(longest).map(|shape| work * shape.seconds() / longest as f64)
        };
        if seconds_by(&mut self.cpu).is_ok_and(|seconds| seconds < GPU_START_SECONDS) {
            self.work_for_gpu = Some(work);
            return;
        }
        self.work_for_gpu = None;
        let seconds_on = |device: &Device| seconds_by(&mut Multiplier::new(device, options));
        let pass_over = |device, reason| observer.event(&Event::PassedOver { device, reason });
        if let Ok(device) = fastest(seconds_on, Some(self.crew.host.threads), pass_over) {
            self.adopt(device, false);
        }
    }

    /// Its memory may be back by the time that the CPU has had enough work for another look.
    pub(crate) fn release_gpu(&mut self) {
        if self.gpu.take().is_some() {
            (self.work_for_gpu, self.copy_threads) = (Some(0.0), CopyThreads::default());
        }
    }

    pub(crate) fn adopt(&mut self, device: Device, is_named: bool) {
        if matches!(device, Device::Gpu(_)) {
            self.copy_threads = CopyThreads::new(self.crew.host.threads);
            let multiplier = Multiplier::new(&device, &self.product_options)
                .copying_on(self.copy_threads.clone());
            self.gpu = Some(Gpu { device, multiplier, is_named, is_announced: false });
        }
    }
}
