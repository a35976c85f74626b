//! One device's part in a search: its kernels, which of them have not failed, and which is fastest.

use std::collections::HashMap;
use std::time::Instant;

use fastrand::Rng;
use residuum_device::Device;
use residuum_lanes::simd;

use crate::backend::{Backend, LevelKernel};
use crate::gpu::BlockShape;
use crate::level::{Batch, Level};
use crate::timing::{Record, Turns};
use crate::{Error, Method, Result, cpu, distrust, gpu};

pub(crate) struct Member<'a> {
    pub device: &'a Device,
    /// The open device. Its methods are those still in use.
    pub backend: Backend,
    /// Why the last method was dropped.
    last_failure: Option<Error>,
    /// What this search has chosen, by the topic of the device's note.
    choices: HashMap<String, Method>,
}

/// A method, and why its kernel cannot be used.
type Failure = (Method, Error);

/// How a device's kernels fared when they were tried on a level.
#[derive(Default)]
pub(crate) struct Trial {
    /// The kernel to use. With none, some have failed, and another trial goes on without them.
    pub kernel: Option<LevelKernel>,
    /// The methods that are to be dropped.
    pub failed: Vec<Failure>,
    /// What the timings showed, for the log.
    pub note: Option<String>,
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
            None => Ok(Self { device, backend, last_failure: None, choices: HashMap::new() }),
        }
    }

    pub fn drop_method(&mut self, method: Method, error: Error) {
        distrust::note(self.device, &error);
        self.backend.methods.retain(|&kept| kept != method);
        self.last_failure = Some(error);
    }

    /// Finds the fastest kernel for a level if that `is_long`, and otherwise takes the likely one.
    /// The kernels are timed unless the device's note has settled the choice.
    pub fn try_kernels(&mut self, level: &Level, is_long: bool) -> Result<Trial> {
        let mut rivals = self.backend.methods.clone();
        rivals.retain(|method| method.bits().contains(&level.bits));
        if rivals.is_empty() {
            let last = self.last_failure.take().expect("integers reach every level until dropped");
            let (device, bits) = (self.device.to_string(), level.bits);
            return Err(Error::NoKernel { device, bits, last: Box::new(last) });
        }
        let names =
            Vec::from_iter(rivals.iter().map(|it| format!("{it} {:?}", it.radix(level.bits))));
        let topic = format!("trial factoring, P above 2^{}: {names:?}", level.exponent.ilog2());
        let known =
            if is_long && rivals.len() > 1 { self.choices.get(&topic) } else { rivals.first() };
        if let Some(&method) = known {
            let (mut kernels, failed) = self.load(level, &[method], is_long)?;
            return Ok(Trial { kernel: kernels.pop(), failed, note: None });
        }

        let mut record = Record::from_note(self.device.recall(&topic).as_deref(), rivals.len());
        let wanted = if record.is_settled() { &rivals[record.choice()..][..1] } else { &rivals };
        let (kernels, mut failed) = self.load(level, wanted, true)?;
        if failed.is_empty() && !record.is_settled() {
            let is_processor = matches!(self.device, Device::Cpu(_));
            match speeds(
                &kernels,
                level,
                if is_processor { Turns::PROCESSOR } else { Turns::STEADY },
            ) {
                Ok(speeds) => {
                    record.add(&speeds);
                    self.device.remember(&topic, &record.to_string());
                }
                Err((method, error)) => failed.push((method, kernels_own(error)?)),
            }
        }
        if !failed.is_empty() {
            return Ok(Trial { failed, ..Trial::default() });
        }

        let (chosen, best) = (rivals[record.choice()], record.speeds[record.choice()]);
        let others = rivals.iter().zip(&record.speeds).filter(|other| *other.0 != chosen);
        let line = format!("at {} bits, kernel {chosen} is chosen", level.bits);
        let note = others.fold(line, |line, (other, speed)| {
            format!("{line}, {other} has {:.0}% of its speed", 100.0 * speed / best)
        });
        self.choices.insert(topic, chosen);
        let kernel = kernels.into_iter().find(|kernel| kernel.method == chosen);
        Ok(Trial { kernel, failed, note: Some(note) })
    }

    /// The kernels of those `methods` that the device takes, and why it refused the others.
    fn load(
        &mut self,
        level: &Level,
        methods: &[Method],
        is_long: bool,
    ) -> Result<(Vec<LevelKernel>, Vec<Failure>)> {
        let (mut kernels, mut failed) = (Vec::new(), Vec::new());
        for (&method, loaded) in methods.iter().zip((self.backend.load)(level, methods, is_long)?) {
            match loaded {
                Ok(kernel) => kernels.push(kernel),
                Err(error) => failed.push((method, kernels_own(error)?)),
            }
        }
        Ok((kernels, failed))
    }
}

/// The candidates a second of a device's fastest kernel for a level.
pub(crate) fn measured_rate(device: &Device, level: &Level) -> Result<f64> {
    let mut member = Member::new(device, open(device, false)?, None)?;
    loop {
        let Trial { kernel, failed, .. } = member.try_kernels(level, true)?;
        failed.into_iter().for_each(|(method, error)| member.drop_method(method, error));
        if let Some(kernel) = kernel {
            // A processor's threads would each do as much, but a card's queues share the card.
            let threads = if let Device::Cpu(cpu) = device { cpu.threads } else { 1 };
            let speeds = speeds(&[kernel], level, Turns::STEADY).map_err(|failure| failure.1)?;
            return Ok(speeds[0] * threads as f64);
        }
    }
}

/// Gives an error as a value if another kernel may fare better, and otherwise passes it on.
fn kernels_own(error: Error) -> Result<Error> {
    use residuum_device::Error::{Compile, Unsupported};
    match error {
        Error::Audit { .. } | Error::Device(Compile { .. } | Unsupported { .. }) => Ok(error),
        _ => Err(error),
    }
}

/// Each kernel's candidates a second. The timings are audited, and count for nothing else.
fn speeds(kernels: &[LevelKernel], level: &Level, turns: Turns) -> Result<Vec<f64>, Failure> {
    let (_, class) = level.cursor(0).take(Batch::MAX_LEN).expect("a timed level has candidates");
    turns.speeds(kernels.len(), class.len, |index, len| {
        let (kernel, started) = (&kernels[index], Instant::now());
        let ended = kernel.search(0, &Batch { len, ..class }, &mut Rng::new());
        ended.map(|_| started.elapsed()).map_err(|error| (kernel.method, error))
    })
}
