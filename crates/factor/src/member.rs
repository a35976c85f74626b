//! One device's part in a search: its kernels, which of them have not failed, and which is fastest.

use std::collections::HashMap;
use std::fmt;
use std::time::{Duration, Instant};

use fastrand::Rng;
use residuum_device::{Classify, Device, ErrorClass};
use residuum_lanes::simd;

use crate::backend::{Backend, Build, LevelKernel, in_parallel};
use crate::gpu::BlockShape;
use crate::level::{Batch, Level};
use crate::sieve::Sieve;
use crate::timing::{Record, Turns};
use crate::{Error, Method, Result, SIEVE_BITS, Settings, cpu, distrust, gpu};

pub(crate) struct Member<'a> {
    pub device: &'a Device,
    /// The open device. Its methods are those still in use.
    pub backend: Backend,
    /// The bound on the sieving primes, if the settings give one.
    sieve_bound: Option<u32>,
    /// Why the last method was dropped.
    last_failure: Option<Error>,
    /// What this search has chosen, by the topic of the device's note.
    choices: HashMap<String, Variant>,
}

/// A method, and the bound of its sieve if that is not the usual one.
#[derive(Clone, Copy, PartialEq)]
struct Variant {
    method: Method,
    sieve_bound: Option<u32>,
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.method)?;
        self.sieve_bound.iter().try_for_each(|it| write!(f, " with a sieve to 2^{}", it.ilog2()))
    }
}

/// How a device's kernels fared when they were tried on a level.
#[derive(Default)]
pub(crate) struct Trial {
    /// The kernel to use. With none, something has failed, and another trial goes on without it.
    pub kernel: Option<LevelKernel>,
    /// The methods that are to be dropped.
    pub failed: Vec<(Method, Error)>,
    /// What the timings showed, for the log.
    pub notes: Vec<String>,
    loaded: Vec<(Variant, LevelKernel)>,
}

/// A device that `rests` gets one queue, since a second would work meanwhile.
pub(crate) fn open(device: &Device, rests: bool) -> Result<Backend> {
    match device {
        Device::Cpu(processor) => Ok(cpu::open(processor.threads, simd::Level::chosen()?)),
        Device::Gpu(card) => {
            let shape = BlockShape::of(card)?;
            gpu::open(card, BlockShape { queues: if rests { 1 } else { shape.queues }, ..shape })
        }
    }
}

impl<'a> Member<'a> {
    pub fn new(device: &'a Device, mut backend: Backend, settings: &Settings) -> Result<Self> {
        backend.methods.retain(|&method| settings.method.is_none_or(|only| method == only));
        if let Some(method) = settings.method.filter(|_| backend.methods.is_empty()) {
            return Err(Error::NeedsFp64 { method, device: device.to_string() });
        }
        let sieve_bound =
            settings.sieve_bits.map(|bits| 1 << bits.clamp(*SIEVE_BITS.start(), *SIEVE_BITS.end()));
        backend.deep_bounds.take_if(|_| sieve_bound.is_some());
        Ok(Self { device, backend, sieve_bound, last_failure: None, choices: HashMap::new() })
    }

    /// The deep sieve goes too, since the fault may lie there and would cost every method in turn.
    pub fn drop_method(&mut self, method: Method, error: Error) {
        distrust::note(self.device, &error);
        self.backend.methods.retain(|&kept| kept != method);
        self.backend.deep_bounds.take_if(|_| matches!(error, Error::Audit { .. }));
        self.last_failure = Some(error);
    }

    /// Finds the fastest kernel for a level by timing if that `is_long`, and otherwise takes the
    /// likely one.
    pub fn try_kernels(&mut self, level: &Level, is_long: bool) -> Result<Trial> {
        let methods = self.backend.methods.iter().filter(|it| it.bits().contains(&level.bits));
        let variant = |&method| Variant { method, sieve_bound: self.sieve_bound };
        let mut rivals = Vec::from_iter(methods.map(variant));
        if rivals.is_empty() {
            let last = self.last_failure.take().expect("integers reach every level until dropped");
            let (device, bits) = (self.device.to_string(), level.bits);
            return Err(Error::NoKernel { device, bits, last: Box::new(last) });
        }
        rivals.truncate(if is_long { rivals.len() } else { 1 });
        let is_processor = matches!(self.device, Device::Cpu(_));
        let turns = if is_processor { Turns::PROCESSOR } else { Turns::STEADY };

        let mut trial = Trial::default();
        let Some(mut chosen) = self.fastest(&mut trial, level, &rivals, (turns, 1))? else {
            return Ok(trial);
        };
        if let Some(bound) = self.deep_bound(level).filter(|_| is_long) {
            // A deep sieve has many launches, and other queues fill the gaps between them.
            let rivals = [chosen, Variant { sieve_bound: Some(bound), ..chosen }];
            let timing = (Turns::DEEP_SIEVE, self.backend.workers);
            let Some(faster) = self.fastest(&mut trial, level, &rivals, timing)? else {
                return Ok(trial);
            };
            chosen = faster;
        }
        self.load(&mut trial, level, &[chosen], is_long)?;
        trial.kernel = trial.loaded.drain(..).find(|it| it.0 == chosen).map(|it| it.1);
        Ok(trial)
    }

    fn deep_bound(&self, level: &Level) -> Option<u32> {
        let bounds = self.backend.deep_bounds.as_ref()?;
        Some(Sieve::bound_for(level, *bounds.end())).filter(|bound| bounds.contains(bound))
    }

    /// The fastest of `rivals`, or `None` if one failed. Unless the device's note has settled that,
    /// they are timed in these turns, on so many workers at once.
    fn fastest(
        &mut self,
        trial: &mut Trial,
        level: &Level,
        rivals: &[Variant],
        (turns, workers): (Turns, usize),
    ) -> Result<Option<Variant>> {
        let names = rivals.iter().map(|it| format!("{it} {:?}", it.method.radix(level.bits)));
        let (names, size) = (Vec::from_iter(names), level.exponent.ilog2());
        let topic = format!("trial factoring, P above 2^{size}, {workers} at once: {names:?}");
        if let Some(&known) =
            self.choices.get(&topic).or(rivals.first().filter(|_| rivals.len() == 1))
        {
            return Ok(Some(known));
        }

        let mut record = Record::from_note(self.device.recall(&topic).as_deref(), rivals.len());
        if !record.is_settled() {
            if !self.load(trial, level, rivals, true)? {
                return Ok(None);
            }
            let kernel_of = |rival| trial.loaded.iter().find(|it| it.0 == rival).map(|it| &it.1);
            let kernels = Vec::from_iter(rivals.iter().filter_map(|&rival| kernel_of(rival)));
            match speeds(&kernels, level, turns, workers) {
                Ok(speeds) => record.add(&speeds),
                Err((index, error)) => {
                    return self.give_up(trial, rivals[index], error).map(|()| None);
                }
            }
            self.device.remember(&topic, &record.to_string());
        }

        let (chosen, best) = (rivals[record.choice()], record.speeds[record.choice()]);
        let others = rivals.iter().zip(&record.speeds).filter(|other| *other.0 != chosen);
        let line = format!("at {} bits, kernel {chosen} is chosen", level.bits);
        trial.notes.push(others.fold(line, |line, (other, speed)| {
            format!("{line}, {other} has {:.0}% of its speed", 100.0 * speed / best)
        }));
        self.choices.insert(topic, chosen);
        Ok(Some(chosen))
    }

    /// Loads those of `variants` that the trial lacks, and says whether it then has them all.
    fn load(
        &mut self,
        trial: &mut Trial,
        level: &Level,
        variants: &[Variant],
        is_long: bool,
    ) -> Result<bool> {
        let has = |trial: &Trial, variant: &Variant| trial.loaded.iter().any(|it| it.0 == *variant);
        let lacking = Vec::from_iter(variants.iter().copied().filter(|it| !has(trial, it)));
        for alike in lacking.chunk_by(|a, b| a.sieve_bound == b.sieve_bound) {
            let methods = Vec::from_iter(alike.iter().map(|it| it.method));
            let build = Build { is_long, sieve_bound: alike[0].sieve_bound };
            let kernels = match (self.backend.load)(level, &methods, build) {
                Err(error) if self.is_optional(alike[0]) => vec![Err(error)],
                kernels => kernels?,
            };
            for (&variant, kernel) in alike.iter().zip(kernels) {
                match kernel {
                    Ok(kernel) => trial.loaded.push((variant, kernel)),
                    Err(error) => self.give_up(trial, variant, error)?,
                }
            }
        }
        Ok(variants.iter().all(|variant| has(trial, variant)))
    }

    /// Whether this is a deep sieve that nobody asked for.
    fn is_optional(&self, variant: Variant) -> bool {
        variant.sieve_bound != self.sieve_bound
    }

    /// Sees that the next trial goes without a kernel, or gives the error back if no other kernel
    /// would fare better.
    fn give_up(&mut self, trial: &mut Trial, variant: Variant, error: Error) -> Result<()> {
        use residuum_device::Error::{Compile, Unsupported};
        let is_refusal = matches!(error, Error::Device(Compile { .. } | Unsupported { .. }));
        if self.is_optional(variant) && (is_refusal || error.class() == ErrorClass::OutOfMemory) {
            trial.notes.push(format!("kernel {variant} is not used: {error}"));
            self.backend.deep_bounds = None;
        } else if is_refusal || matches!(error, Error::Audit { .. }) {
            trial.failed.push((variant.method, error));
        } else {
            return Err(error);
        }
        Ok(())
    }
}

/// The candidates a second of a device's fastest method for a level.
pub(crate) fn measured_rate(device: &Device, level: &Level) -> Result<f64> {
    // A deep sieve gains too little to decide between devices, and needs longer turns.
    let backend = Backend { deep_bounds: None, ..open(device, false)? };
    let mut member = Member::new(device, backend, &Settings::default())?;
    loop {
        let Trial { kernel, failed, .. } = member.try_kernels(level, true)?;
        failed.into_iter().for_each(|(method, error)| member.drop_method(method, error));
        if let Some(kernel) = kernel {
            // A processor's threads would each do as much, but a card's queues share the card.
            let threads = if let Device::Cpu(cpu) = device { cpu.threads } else { 1 };
            let speeds =
                speeds(&[&kernel], level, Turns::STEADY, 1).map_err(|failure| failure.1)?;
            return Ok(speeds[0] * threads as f64);
        }
    }
}

/// Each kernel's candidates a second for each of `workers`, or the number of one that failed. The
/// timings are audited, and count for nothing else.
fn speeds(
    kernels: &[&LevelKernel],
    level: &Level,
    turns: Turns,
    workers: usize,
) -> Result<Vec<f64>, (usize, Error)> {
    let (_, class) = level.cursor(0).take(Batch::MAX_LEN).expect("a timed level has candidates");
    turns.speeds(kernels.len(), class.len, |index, len| -> Result<Duration, _> {
        let search =
            |worker| kernels[index].search(worker, &Batch { len, ..class }, &mut Rng::new());
        let started = Instant::now();
        // A new thread would have to wait its turn on a busy machine.
        let ended = if workers == 1 { vec![search(0)] } else { in_parallel(0..workers, search) };
        let failure = ended.into_iter().find_map(Result::err);
        failure.map_or(Ok(started.elapsed()), |error| Err((index, error)))
    })
}
