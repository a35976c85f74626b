//! One device's part in a search: its kernels, which of them have not failed, and which is fastest.

use std::time::{Duration, Instant};

use fastrand::Rng;
use residuum_device::Device;
use residuum_lanes::simd;

use crate::backend::{Backend, LevelKernel};
use crate::gpu::BlockShape;
use crate::level::{Batch, Level};
use crate::{Error, Method, Result, cpu, distrust, gpu};

/// A timing is long enough to fill a GPU, and to hide the launch and the audit.
const TIMING: Duration = Duration::from_millis(10);

pub(crate) struct Member<'a> {
    pub device: &'a Device,
    /// The open device. Its methods are those still in use, the fastest first.
    pub backend: Backend,
    /// Why the last method was dropped.
    last_failure: Option<Error>,
    /// The methods and radices that were last timed against each other.
    timed: Vec<(Method, (u32, bool))>,
}

/// How a device's kernels fared when they were tried on a level.
#[derive(Default)]
pub(crate) struct Trial {
    /// The kernels that work, the fastest first, with their candidates a second if they were timed.
    pub ranking: Vec<(LevelKernel, Option<f64>)>,
    /// The methods that are to be dropped.
    pub failed: Vec<(Method, Error)>,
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
    pub fn new(device: &'a Device, mut backend: Backend, only: Option<Method>) -> Result<Self> {
        backend.methods.retain(|&method| only.is_none_or(|only| method == only));
        match only.filter(|_| backend.methods.is_empty()) {
            Some(method) => Err(Error::NeedsFp64 { method, device: device.to_string() }),
            None => Ok(Self { device, backend, last_failure: None, timed: Vec::new() }),
        }
    }

    pub fn drop_method(&mut self, method: Method, error: Error) {
        distrust::note(self.device, &error);
        self.backend.methods.retain(|&kept| kept != method);
        self.last_failure = Some(error);
    }

    /// Ranks the kernels for a level by timing if that `is_long`, and otherwise takes the likely one.
    pub fn try_kernels(&mut self, level: &Level, is_long: bool) -> Result<Trial> {
        let mut rivals = self.backend.methods.clone();
        rivals.retain(|method| method.bits().contains(&level.bits));
        if rivals.is_empty() {
            let last = self.last_failure.take().expect("integers reach every level until dropped");
            let (device, bits) = (self.device.to_string(), level.bits);
            return Err(Error::NoKernel { device, bits, last: Box::new(last) });
        }
        let field: Vec<_> = rivals.iter().map(|&it| (it, it.radix(level.bits))).collect();
        let is_race =
            is_long && rivals.len() > 1 && !field.iter().all(|it| self.timed.contains(it));
        if is_race {
            self.timed = field;
        } else {
            rivals.truncate(1);
        }

        let mut trial = Trial::default();
        for (&method, loaded) in rivals.iter().zip((self.backend.load)(level, &rivals, is_long)?) {
            let time = |kernel| Ok((is_race.then(|| speed(&kernel, level)).transpose()?, kernel));
            match loaded.and_then(time) {
                Ok((speed, kernel)) => trial.ranking.push((kernel, speed)),
                Err(error) if is_kernels_own(&error) => trial.failed.push((method, error)),
                Err(error) => return Err(error),
            }
        }
        if is_race {
            trial.ranking.sort_by(|a, b| b.1.unwrap_or(0.0).total_cmp(&a.1.unwrap_or(0.0)));
            let rank = |method| trial.ranking.iter().position(|timed| timed.0.method == method);
            self.backend.methods.sort_by_key(|&method| rank(method).unwrap_or(usize::MAX));
        }
        Ok(trial)
    }
}

/// The candidates a second of a device's fastest kernel for a level.
pub(crate) fn measured_rate(device: &Device, level: &Level) -> Result<f64> {
    let mut member = Member::new(device, open(device, false)?, None)?;
    loop {
        let Trial { ranking, failed } = member.try_kernels(level, true)?;
        failed.into_iter().for_each(|(method, error)| member.drop_method(method, error));
        if let Some((kernel, _)) = ranking.first() {
            // A processor's threads would each do as much, but a card's queues share the card.
            let threads = if let Device::Cpu(cpu) = device { cpu.threads } else { 1 };
            return Ok(speed(kernel, level)?.max(speed(kernel, level)?) * threads as f64);
        }
    }
}

/// Whether another kernel may fare better.
fn is_kernels_own(error: &Error) -> bool {
    use residuum_device::Error::{Compile, Unsupported};
    matches!(error, Error::Audit { .. } | Error::Device(Compile { .. } | Unsupported { .. }))
}

/// A kernel's speed in candidates a second. The timings are audited, and count for nothing else.
fn speed(kernel: &LevelKernel, level: &Level) -> Result<f64> {
    let Some((_, class)) = level.cursor(0).take(Batch::MAX_LEN) else { return Ok(0.0) };
    let time = |len| {
        let started = Instant::now();
        kernel.search(0, &Batch { len, ..class }, &mut Rng::new()).map(|_| started.elapsed())
    };
    let mut len = Batch::FIRST_LEN.min(class.len);
    // The first launch may load or compile code.
    time(len)?;
    loop {
        let taken = time(len)?;
        if taken >= TIMING || len == class.len {
            return Ok(f64::from(len) / taken.min(time(len)?).as_secs_f64());
        }
        let growth = (1.5 * TIMING.div_duration_f64(taken)).min(64.0);
        len = ((f64::from(len) * growth) as u32).min(class.len);
    }
}
