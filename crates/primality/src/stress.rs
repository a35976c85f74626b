//! A torture test: checked squarings at full power, over most of a device's memory.
//!
//! A *lap* leaves the residue after each block of L squarings in a register of its own. The Gerbicz
//! product is only then made from those registers, so its check sees a wrong squaring and also any bit
//! that changed while it lay in memory.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use dashu_int::UBig;
use residuum_device::{Cpu, Device, GpuInfo, Vendor};
use residuum_dwt::{Engine, MersenneRing, Operands, Plan, Register, RingOptions};
use residuum_job::{Classify, ErrorClass, Progress, RoughTime, Watcher};

use crate::{Error, Result, residue};

/// From today's first tests down to a size that fits any cache.
const EXPONENTS: [u64; 6] = [136_279_841, 30_402_457, 6_972_593, 1_257_787, 216_091, 19_937];
/// A phase has one plan. It takes a third of the time, within these bounds.
const PHASE: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(300)];
/// A phase takes the greatest exponent of which it can do this many squarings.
const LEAST_SQUARINGS: f64 = 2000.0;
/// A lap is checked about this often, unless filling the memory takes longer.
const LAP_SECONDS: f64 = 5.0;
/// No call to the ring takes much longer than this, so a stop is prompt.
const SLICE_SECONDS: f64 = 0.1;
/// The registers beside a lap's own: its start, and the two sides of its check.
const SPARE_REGISTERS: usize = 3;
/// Finding a free register takes longer as they grow in number. This many fill any card.
const MOST_BLOCKS: u64 = 20_000;
/// More errors than this say nothing new.
const MOST_ERRORS: usize = 10;

/// What a torture test is to do.
#[derive(Clone, Copy, Debug)]
pub struct Stress {
    /// How long it runs.
    pub time: Duration,
    /// The bytes to use on each device. By default, three quarters of a card's or of the host's free memory.
    pub memory: Option<u64>,
    /// The only engine to use. By default the fastest takes turns with another.
    pub engine: Option<Engine>,
}

/// How one device fared.
#[derive(Clone, Debug)]
pub struct Stressed {
    /// The device.
    pub device: Device,
    /// What went wrong, in order. A stable device has none.
    pub errors: Vec<String>,
    /// The checks that passed.
    pub checks: u64,
    /// The squarings that those checks covered.
    pub squarings: u64,
    /// The most memory that those checks covered at one time.
    pub memory_bytes: u64,
}

enum Event {
    Passed {
        squarings: u64,
        bytes: u64,
    },
    Failed(String),
    /// The test could not begin, which says nothing of the hardware.
    Refused(Error),
}

impl Stress {
    /// Loads all these devices at once until the time is up. If the watcher stops a test that has
    /// found no error, there is no verdict, and the error [is a stop](Error::is_stop).
    pub fn run(&self, devices: &[Device], watcher: &dyn Watcher) -> Result<Vec<Stressed>> {
        let (began, is_over) = (Instant::now(), &AtomicBool::new(false));
        let (sender, events) = mpsc::channel();
        let mut reports = Vec::from_iter(devices.iter().cloned().map(|device| Stressed {
            device,
            errors: Vec::new(),
            checks: 0,
            squarings: 0,
            memory_bytes: 0,
        }));
        // For each thread, its device's report and the most memory that it has covered.
        let mut covered = Vec::new();
        let mut cut_short = None;
        thread::scope(|scope| {
            for (report, device) in devices.iter().enumerate() {
                let (parts, bytes) = (parts_of(device), self.memory_on(device));
                watcher.note(format_args!("loading {device} for {}", RoughTime(self.time)));
                for device in &parts {
                    let (number, events) = (covered.len(), sender.clone());
                    let (device, bytes) = (device.clone(), bytes / parts.len() as u64);
                    let loader =
                        Loader { stress: self, device, bytes, began, is_over, number, events };
                    covered.push((report, 0));
                    // A driver compiles kernels on the thread that calls it.
                    let builder = thread::Builder::new().name("stress".into()).stack_size(8 << 20);
                    if let Err(error) = builder.spawn_scoped(scope, move || loader.run()) {
                        cut_short = Some(Error::failed(format!("cannot start a thread: {error}")));
                    }
                }
            }
            drop(sender);
            loop {
                match events.recv_timeout(Duration::from_millis(100)) {
                    Ok((number, Event::Passed { squarings, bytes })) => {
                        let (report, most) = &mut covered[number];
                        let report = &mut reports[*report];
                        report.memory_bytes += bytes.saturating_sub(*most);
                        *most = bytes.max(*most);
                        report.checks += 1;
                        report.squarings += squarings;
                    }
                    Ok((number, Event::Failed(error))) => {
                        let report = &mut reports[covered[number].0];
                        let error = format!("after {}, {error}", RoughTime(began.elapsed()));
                        watcher.warn(format_args!("{}: {error}", report.device));
                        report.errors.push(error);
                    }
                    Ok((_, Event::Refused(error))) => cut_short = Some(error),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                let fraction = began.elapsed().div_duration_f64(self.time).min(1.0);
                if watcher.progress(Progress::steady(fraction, began.elapsed())).is_break() {
                    let time = RoughTime(began.elapsed());
                    let message = format!("stopped after {time}, with no error so far");
                    cut_short.get_or_insert(Error::new(ErrorClass::Stopped, message));
                }
                let has_enough = reports.iter().all(|it| it.errors.len() >= MOST_ERRORS);
                is_over.store(has_enough || cut_short.is_some(), Ordering::Relaxed);
            }
        });
        cut_short.filter(|_| reports.iter().all(|it| it.errors.is_empty())).map_or(Ok(reports), Err)
    }

    fn memory_on(&self, device: &Device) -> u64 {
        // A processor's own graphics has the host's memory, and the name of its maker does not tell.
        let is_trusted = |gpu: &GpuInfo| gpu.vendor == Vendor::Nvidia || self.memory.is_some();
        let has_own_memory =
            matches!(device, Device::Gpu(gpu) if !gpu.is_processor && is_trusted(gpu));
        let host = if has_own_memory { u64::MAX } else { Cpu::spare_memory_bytes() };
        let free = device.memory_bytes().min(host);
        self.memory.map_or(free / 4 * 3, |bytes| bytes.min(free / 8 * 7))
    }
}

fn lacks_memory(class: ErrorClass) -> bool {
    matches!(class, ErrorClass::TooLarge | ErrorClass::OutOfMemory)
}

/// Each thread of a processor gets a ring of its own, since a small one cannot keep many busy.
fn parts_of(device: &Device) -> Vec<Device> {
    match device {
        Device::Cpu(cpu) => vec![Device::Cpu(Cpu { threads: 1, ..cpu.clone() }); cpu.threads],
        Device::Gpu(_) => vec![device.clone()],
    }
}

/// The thread that loads one card, or one thread of a processor.
struct Loader<'a> {
    stress: &'a Stress,
    device: Device,
    bytes: u64,
    /// The start of the test, put off by the time that compiling kernels has taken.
    began: Instant,
    is_over: &'a AtomicBool,
    number: usize,
    events: Sender<(usize, Event)>,
}

impl Loader<'_> {
    fn run(mut self) {
        let phase_time = (self.stress.time / 3).clamp(PHASE[0], PHASE[1]);
        let mut failures = 0;
        for phase in 0.. {
            let now = self.began.elapsed();
            // A remnant too short for a phase of its own goes to the one before.
            let is_last = self.stress.time.saturating_sub(now) < phase_time * 3 / 2;
            let end = if is_last { self.stress.time } else { now + phase_time };
            match self.run_phase(phase, end, &mut failures) {
                Ok(()) if is_last || failures >= MOST_ERRORS || self.is_past(Duration::MAX) => {
                    return;
                }
                Ok(()) => {}
                Err(error) if error.is_bad_request() || lacks_memory(error.class()) => {
                    return self.send(Event::Refused(error));
                }
                Err(error) => return self.send(Event::Failed(error.to_string())),
            }
        }
    }

    fn send(&self, event: Event) {
        let _ = self.events.send((self.number, event));
    }

    fn is_past(&self, end: Duration) -> bool {
        self.is_over.load(Ordering::Relaxed) || self.began.elapsed() >= end
    }

    /// The phases take turns: the fastest engine over all the memory; another engine, which works
    /// other units; and on a processor a size that stays in the cache, which makes the most heat.
    fn plan(&self, phase: u64, seconds: f64) -> Result<(Plan, u64)> {
        let plan = |exponent, engine| {
            let options = RingOptions { engine, ..Operands::Random.into() };
            Plan::choose(&self.device, exponent, &options)
        };
        let greatest = |engine| {
            let suits = |plan: &Plan| {
                plan.estimated_seconds() * LEAST_SQUARINGS <= seconds
                    && plan.memory_bytes(2 * SPARE_REGISTERS) <= self.bytes
            };
            let mut plans = EXPONENTS.iter().filter_map(|&exponent| plan(exponent, engine).ok());
            plans.find(suits).map_or_else(|| plan(EXPONENTS[5], engine), Ok)
        };
        let (asked, fastest) = (self.stress.engine, greatest(self.stress.engine)?);
        let other = if fastest.engine() == Engine::Ntt { Engine::Fft } else { Engine::Ntt };
        Ok(match (phase % 3, &self.device) {
            (1, _) if asked.is_none() => (greatest(Some(other)).unwrap_or(fastest), self.bytes),
            (2, Device::Cpu(_)) => (plan(EXPONENTS[4], asked)?, 0),
            _ => (fastest, self.bytes),
        })
    }

    fn run_phase(&mut self, phase: u64, end: Duration, failures: &mut usize) -> Result<()> {
        let seconds = end.saturating_sub(self.began.elapsed()).as_secs_f64();
        let (plan, bytes) = self.plan(phase, seconds)?;
        let opening = Instant::now();
        let mut lap = Lap::open(plan, bytes)?;
        self.began += opening.elapsed();
        loop {
            let left = end.saturating_sub(self.began.elapsed()).as_secs_f64();
            let squarings = lap.fill(left, &|| self.is_past(Duration::MAX))?;
            let holds = lap.check()?;
            let recoveries = lap.ring.take_recoveries().into_iter().filter(|it| it.is_roundoff());
            let mut errors = Vec::from_iter(recoveries.map(|it| it.to_string()));
            let (plan, bytes) = (lap.ring.plan(), lap.bytes());
            match holds {
                true => self.send(Event::Passed { squarings, bytes }),
                false => errors.push(format!(
                    "a check failed at M{} with the engine {}",
                    lap.ring.exponent(),
                    plan.engine()
                )),
            }
            *failures += errors.len();
            errors.into_iter().for_each(|error| self.send(Event::Failed(error)));
            if self.is_past(end) || *failures >= MOST_ERRORS {
                return Ok(());
            }
        }
    }
}

/// A ring, and the registers in which a lap leaves its residues.
struct Lap {
    ring: MersenneRing,
    /// The start u(0), and two for the check.
    spare: [Register; SPARE_REGISTERS],
    /// u(1), u(2), …, which are allocated when first reached.
    ends: Vec<Register>,
    most_blocks: usize,
    blocks: usize,
    block_length: u64,
    seconds_per_squaring: f64,
}

impl Lap {
    /// A lap whose registers take about `bytes`, or are the least that a check needs.
    fn open(plan: Plan, bytes: u64) -> Result<Self> {
        let fixed = plan.memory_bytes(SPARE_REGISTERS);
        let each = (plan.memory_bytes(SPARE_REGISTERS + 1) - fixed).max(1);
        let most_blocks = (bytes.saturating_sub(fixed) / each).clamp(2, MOST_BLOCKS) as usize;
        let seconds_per_squaring = plan.estimated_seconds();
        let mut ring = MersenneRing::with_plan(plan)?;
        let spare = [ring.register()?, ring.register()?, ring.register()?];
        let ends = Vec::new();
        Ok(Self {
            ring,
            spare,
            ends,
            most_blocks,
            blocks: 0,
            block_length: 1,
            seconds_per_squaring,
        })
    }

    fn bytes(&self) -> u64 {
        self.ring.plan().memory_bytes(SPARE_REGISTERS + self.blocks)
    }

    /// Squares from a random start, through all the registers or for as long as leaves time for the
    /// check within `seconds`. Gives the number of squarings.
    fn fill(&mut self, seconds: f64, is_stopped: &dyn Fn() -> bool) -> Result<u64> {
        let mut start = vec![0; residue::byte_length(self.ring.exponent()) - 1];
        fastrand::fill(&mut start);
        self.ring.write(self.spare[0], &UBig::from_le_bytes(&start))?;
        let block_seconds = (seconds.min(LAP_SECONDS) / self.most_blocks as f64).min(SLICE_SECONDS);
        self.block_length = ((block_seconds / self.seconds_per_squaring) as u64).max(2);

        let (began, mut last) = (Instant::now(), self.spare[0]);
        // The check's product of each register takes about as long as two squarings.
        let with_check = 1.0 + 2.0 / self.block_length as f64;
        let is_late = || is_stopped() || began.elapsed().as_secs_f64() * with_check >= seconds;
        self.blocks = 0;
        while self.blocks < self.most_blocks && (self.blocks < 2 || !is_late()) {
            if self.blocks == self.ends.len() {
                match self.ring.register() {
                    // A display or another program has the rest.
                    Err(error) if lacks_memory(error.class()) && self.blocks >= 2 => {
                        self.most_blocks = self.blocks;
                        break;
                    }
                    register => self.ends.push(register?),
                }
            }
            let next = self.ends[self.blocks];
            self.ring.copy(next, last)?;
            self.ring.square(next, self.block_length)?;
            (last, self.blocks) = (next, self.blocks + 1);
        }
        let squarings = self.blocks as u64 * self.block_length;
        self.seconds_per_squaring = began.elapsed().as_secs_f64().max(1e-6) / squarings as f64;
        Ok(squarings)
    }

    /// Whether D·u(t) = u(0)·D^(2^L), for D = u(0)···u(t−1), and that is not zero.
    fn check(&mut self) -> Result<bool> {
        let (ring, [start, left, right]) = (&mut self.ring, self.spare);
        let (last, earlier) = self.ends[..self.blocks].split_last().expect("a lap has two blocks");
        ring.copy(left, start)?;
        earlier.iter().try_for_each(|&end| ring.multiply(left, end))?;
        ring.copy(right, left)?;
        ring.square(right, self.block_length)?;
        ring.multiply(right, start)?;
        ring.multiply(left, *last)?;
        let left = ring.read(left)?;
        Ok(!left.is_zero() && left == ring.read(right)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lap_sees_one_changed_bit_in_any_register_and_zeroed_memory() {
        let plan = Plan::choose(&Device::cpu(Some(1)), 4423, &Operands::Random.into()).unwrap();
        let mut lap = Lap::open(plan.clone(), plan.memory_bytes(SPARE_REGISTERS + 5)).unwrap();
        lap.seconds_per_squaring = 1.0;
        assert_eq!(lap.fill(1e9, &|| false).unwrap(), 5 * 2);
        assert_eq!(lap.bytes(), plan.memory_bytes(SPARE_REGISTERS + 5));
        let registers = Vec::from_iter(lap.ends.iter().copied().chain([lap.spare[0]]));
        for &register in &registers {
            assert!(lap.check().unwrap());
            let value = lap.ring.read(register).unwrap();
            lap.ring.write(register, &(&value ^ UBig::ONE << 4000)).unwrap();
            assert!(!lap.check().unwrap());
            lap.ring.write(register, &value).unwrap();
        }
        registers.iter().for_each(|&register| lap.ring.write(register, &UBig::ZERO).unwrap());
        assert!(!lap.check().unwrap());
    }
}
