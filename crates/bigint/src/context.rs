//! A calculator's devices and threads, each opened when an operation first needs it.

use residuum_device::{
    Classify, CopyThreads, Cpu, Device, ErrorClass, GPU_START_SECONDS, Team, fastest,
};
use residuum_dwt::{Multiplier, ProductOptions, Shape};

use crate::task::{Cost, OnCard};
use crate::{Crossovers, Error, Options, Result, Watcher, pi, polynomial};

/// A product on the CPU has two buffers of 8 bytes for about 16 bits, and its limbs.
const CPU_BYTES_PER_BIT: f64 = 1.125;
/// Work on products shorter than this fits the reserve that resource limits leave.
const LEAST_MAPPED_BITS: f64 = (1 << 19) as f64;
/// The address space that a multiplier takes beyond its data, to align its buffers to huge pages.
const ALIGNMENT_BYTES: u64 = 16 << 20;
/// Much of a product takes one thread, so this many side by side keep a large CPU busier than one does.
const GROUPS: usize = 4;
/// That takes up to half as much memory again. It is done if the host has this many times the need.
const SPARE_MEMORY_RATIO: u64 = 3;
/// For each bit of its products, a computation takes the CPU this much longer in sums, shifts, fresh pages
/// and tables, which a card that keeps the numbers saves. Measured on 16 cores of Sapphire Rapids.
const BETWEEN_PRODUCTS_SECONDS: f64 = 2.5e-10;
/// What an H100 takes to start on such a computation, with its kernels in the cache.
const KEPT_START_SECONDS: f64 = 0.62;
/// Threads share short products better than long ones, so work in batches takes the CPU this part of
/// that estimate. With it, 16 cores and an H200 are level at 10^7 decimals of π, as measured.
const BATCHED_SHARE: f64 = 0.45;

pub(crate) struct Context {
    pub(crate) crossovers: Crossovers,
    /// Takes one product at a time, on all the threads.
    pub(crate) cpu: Multiplier,
    pub(crate) gpu: Option<Gpu>,
    pub(crate) threads: Threads,
    pub(crate) polynomials: polynomial::Devices,
    host: Cpu,
    /// Only beside a GPU do copies take more than the calling thread.
    pub(crate) copy_threads: CopyThreads,
    /// The host's memory, apart from resource limits, whose room changes as the process maps more.
    memory_cap: u64,
    product_options: ProductOptions,
    /// Until a device has been chosen: the work so far that a GPU could have taken.
    work_for_gpu: Option<f64>,
}

/// The host's threads, for products side by side.
pub(crate) struct Threads {
    pub(crate) team: Team,
    /// A multiplier for each thread.
    pub(crate) singles: Vec<Multiplier>,
    /// Multipliers that each have a part of the threads, if there are many.
    pub(crate) groups: Vec<Multiplier>,
    /// Whether the operation under way may hold the transforms of several long products at once.
    pub(crate) has_spare_memory: bool,
}

pub(crate) struct Gpu {
    pub(crate) device: Device,
    pub(crate) multiplier: Multiplier,
    /// A GPU that was asked for takes every large product, even where the CPU should be faster.
    pub(crate) is_named: bool,
    /// Whether numbers may stay on it: it is one card, and they have not gone wrong there.
    pub(crate) keeps_numbers: bool,
    /// Whether it was dropped for something other than a lack of room.
    pub(crate) has_failed: bool,
    is_announced: bool,
}

impl Gpu {
    /// Gives up the card's numbers after an `error`: for good, unless it only lacked room.
    pub(crate) fn leave_numbers(&mut self, error: &residuum_dwt::Error, watcher: &dyn Watcher) {
        self.multiplier.release();
        if lacks_room(error) {
            watcher.message(
                &format_args!("the numbers do not fit {}; they stay on the host", self.device),
                false,
            );
        } else {
            self.keeps_numbers = false;
            watcher.message(&format_args!("{error}; numbers stay on the host from now on"), true);
        }
    }
}

pub(crate) fn lacks_room(error: &residuum_dwt::Error) -> bool {
    matches!(error.class(), ErrorClass::OutOfMemory | ErrorClass::TooLarge)
}

impl Context {
    pub(crate) fn new(options: &Options) -> Self {
        let mut host = match &options.device {
            Some(Device::Cpu(cpu)) => cpu.clone(),
            _ => Cpu::detect(options.threads),
        };
        host.threads = host.threads.max(1);
        // Under a resource limit, the stacks of further threads could take what an operation needs.
        let checkers = if host.threads >= 2 * GROUPS && host.mappable_bytes().is_none() {
            host.threads
        } else {
            1
        };
        let checked =
            |threads| on_cpu(&host, threads).copying_on(CopyThreads::new(checkers.min(threads)));
        let mut context = Self {
            crossovers: options.crossovers,
            cpu: checked(host.threads),
            gpu: None,
            copy_threads: CopyThreads::default(),
            memory_cap: options.host_memory.unwrap_or_else(|| match host.mappable_bytes() {
                Some(_) => Cpu::total_memory_bytes(),
                None => host.memory_bytes,
            }),
            threads: Threads {
                team: Team::new(host.threads),
                singles: (0..host.threads).map(|_| on_cpu(&host, 1)).collect(),
                groups: match host.threads / GROUPS {
                    0 | 1 => Vec::new(),
                    threads => (0..GROUPS).map(|_| checked(threads)).collect(),
                },
                has_spare_memory: false,
            },
            polynomials: polynomial::Devices::new(options, &host),
            host,
            product_options: ProductOptions { device_memory: options.device_memory },
            work_for_gpu: options.device.is_none().then_some(0.0),
        };
        if let Some(device) = &options.device {
            context.adopt(device.clone(), true);
        }
        context
    }

    /// Refuses an operation that is too large, and takes a GPU if it has become worth it.
    pub(crate) fn admit(&mut self, cost: &Cost, watcher: &dyn Watcher) -> Result<()> {
        self.check(cost)?;
        let large_work = cost.work_from(self.crossovers.gpu);
        if large_work > 0.0 {
            self.consider_gpus(large_work, cost, watcher)?;
            if let Some(gpu) = self.gpu.as_mut().filter(|gpu| !gpu.is_announced) {
                gpu.is_announced = true;
                watcher.message(&format_args!("large products run on {}", gpu.device), false);
            }
        }
        Ok(())
    }

    /// Whether an operation's large numbers should stay on the GPU. If so, that begins to get ready.
    pub(crate) fn expect(&mut self, cost: &Cost) -> bool {
        let (longest, least) = (cost.longest as u64, self.crossovers.gpu);
        let batched = self.least_batched_bits(cost).map(|bits| bits as u64);
        let Some(gpu) =
            self.gpu.as_mut().filter(|gpu| gpu.keeps_numbers && cost.work_from(least) > 0.0)
        else {
            return false;
        };
        let seconds = |it: &mut Multiplier| it.shape(longest).map_or(f64::INFINITY, Shape::seconds);
        (gpu.is_named || seconds(&mut gpu.multiplier) < seconds(&mut self.cpu))
            && gpu.multiplier.expect(cost.held as u64, cost.shortest as u64..=longest, batched)
    }

    fn least_batched_bits(&self, cost: &Cost) -> Option<usize> {
        (cost.on_card == OnCard::Batches).then(|| pi::least_batched_bits(self.crossovers))
    }

    pub(crate) fn host_memory(&self) -> u64 {
        self.memory_cap.min(self.host.mappable_bytes().unwrap_or(u64::MAX))
    }

    pub(crate) fn check(&mut self, cost: &Cost) -> Result<()> {
        let (mut needed, mut available) = (self.host_bytes(cost)?, self.memory_cap);
        self.threads.has_spare_memory = needed < available / SPARE_MEMORY_RATIO;
        if cost.longest.max(cost.held / 8.0) >= LEAST_MAPPED_BITS
            && let Some(room) = self.host.mappable_bytes()
        {
            self.threads.has_spare_memory = false;
            // A thread takes products of its own only from a part of the longest.
            let threads = self.host.threads as u64;
            let apart = ((cost.longest / LEAST_MAPPED_BITS / 2.0) as u64).min(threads);
            let multipliers = 1 + if threads > 1 { apart } else { 0 };
            needed = needed.saturating_add(multipliers * ALIGNMENT_BYTES);
            if needed > room {
                self.free_buffers();
            }
            available = self.host_memory();
        }
        if needed > available { Err(Error::TooLarge { needed, available }) } else { Ok(()) }
    }

    /// Gives back the memory that earlier operations left with the CPU's multipliers.
    fn free_buffers(&mut self) {
        let Threads { singles, groups, .. } = &mut self.threads;
        singles.iter_mut().chain(groups).chain([&mut self.cpu]).for_each(Multiplier::release);
        self.polynomials.free_host_buffers();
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
    fn consider_gpus(&mut self, work: f64, cost: &Cost, watcher: &dyn Watcher) -> Result<()> {
        let Some(earlier) = self.work_for_gpu else { return Ok(()) };
        let longest = cost.longest as u64;
        let work = match (cost.on_card, self.cpu.shape(longest)) {
            // Work that stays on the card counts for more, as it saves more and starts sooner.
            (OnCard::Numbers | OnCard::Batches, Ok(shape)) => {
                let least = self.least_batched_bits(cost).unwrap_or(self.crossovers.gpu);
                let gain = 1.0 + BETWEEN_PRODUCTS_SECONDS * cost.longest / shape.seconds();
                let share = if cost.on_card == OnCard::Batches { BATCHED_SHARE } else { 1.0 };
                cost.work_from(least) * gain * share * GPU_START_SECONDS / KEPT_START_SECONDS
            }
            _ => work,
        };
        let (work, options) = (earlier + work, &self.product_options);
        let seconds_by = |multiplier: &mut Multiplier| {
            multiplier.shape(longest).map(|shape| work * shape.seconds() / longest as f64)
        };
        if seconds_by(&mut self.cpu).is_ok_and(|seconds| seconds < GPU_START_SECONDS) {
            self.work_for_gpu = Some(work);
            return Ok(());
        }
        self.work_for_gpu = None;
        let seconds_on = |device: &Device| seconds_by(&mut Multiplier::new(device, options));
        let pass_over = |device, reason| {
            watcher.message(&format_args!("passed over {device}: {reason}"), false)
        };
        if let Ok(device) = fastest(seconds_on, Some(self.host.threads), pass_over) {
            self.adopt(device, false);
        }
        // The drivers have taken some of the room under any resource limit.
        self.check(cost)
    }

    /// Drops the GPU. If it was only full, its memory may be free again once the CPU has had enough work for another look.
    pub(crate) fn release_gpu(&mut self) {
        if let Some(gpu) = self.gpu.take() {
            self.work_for_gpu = (!gpu.has_failed).then_some(0.0);
            self.copy_threads = CopyThreads::default();
        }
    }

    pub(crate) fn adopt(&mut self, device: Device, is_named: bool) {
        if matches!(device, Device::Gpu(_)) {
            self.copy_threads = CopyThreads::new(self.host.threads);
            let multiplier = Multiplier::new(&device, &self.product_options)
                .copying_on(self.copy_threads.clone());
            let keeps_numbers = matches!(&device, Device::Gpu(gpu) if gpu.partners.is_empty());
            self.gpu = Some(Gpu {
                device,
                multiplier,
                is_named,
                keeps_numbers,
                has_failed: false,
                is_announced: false,
            });
        }
    }
}

fn on_cpu(host: &Cpu, threads: usize) -> Multiplier {
    Multiplier::new(&Device::Cpu(Cpu { threads, ..host.clone() }), &ProductOptions::default())
}
