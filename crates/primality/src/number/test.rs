//! The test of one number, as a job: from its checkpoints, step by step, to its verdict.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_bigint::Calculator;
use residuum_device::Device;
use residuum_dwt::Operands;
use residuum_job::{Folder, Format, Progress, Reporter, Retention, Run, Status, Trial, Watcher};
use serde_json::{Value, json};

use super::checkpoint::Header;
use super::divisors::{divides_a_power, primes_of, small_divisor};
use super::step::{Exponents, Step, is_lucas, is_square};
use super::witness::{Ending, Finding, failure};
use super::{Evidence, Number, Options, Residue, Verdict, file_name, host_calculator, short_name};
use crate::checkpoint::Checkpoint;
use crate::executor::Executor;
use crate::job::fingerprint;
use crate::power::Base;
use crate::proof::ProofResidues;
use crate::saver::Saver;
use crate::test_loop::TestLoop;
use crate::{Error, Finished, Job, Res64, Result, Workload, chain, ring};

/// Up to so many bits a test takes seconds, and is run for its residue despite a small divisor.
const SHORT_BITS: u64 = 1 << 18;

/// The test of one number.
#[derive(Clone)]
pub struct Test {
    number: Arc<Number>,
    options: Options,
    divisor: Option<u64>,
    /// The first step, unless the host's arithmetic is enough or no ring would do.
    first: Option<Arc<Chain>>,
}

/// A step's exponents, and the job that computes its chain.
struct Chain {
    exponents: Exponents,
    job: Job,
}

impl Chain {
    fn new(test: &Test, exponents: Exponents, calculator: &mut Calculator) -> Result<Self> {
        let mut job = Job::of_power(exponents.power(&test.number, calculator)?);
        job.options.engine = test.options.engine;
        Ok(Self { exponents, job })
    }

    /// The `step` with this chain's base and length, and its start.
    fn start(&self, step: Step) -> Result<(Step, chain::State)> {
        let step = Step { base: self.exponents.base, iterations: self.job.iterations(), ..step };
        Ok((step, chain::of(&self.job)?.start()))
    }
}

impl Test {
    /// Looks for a small divisor, and prepares the first step.
    pub fn new(number: Number, options: Options) -> Result<Self> {
        let (calculator, base) = (&mut host_calculator(Some(1)), options.residue.base());
        if base < 2 {
            return Err(Error::invalid(format!("the base must be at least 2, not {base}")));
        }
        let word = u64::try_from(&number.value).ok();
        let divisor = match word {
            Some(word) => primes_of(word).next().filter(|&prime| prime < word),
            None => small_divisor(&number).or_else(|| shared_prime(&number, base)),
        };
        let mut test = Self { number: number.into(), options, divisor, first: None };
        let number = &*test.number;
        if word.is_none()
            && test.has_residue()
            && number.value.bit(0)
            && !divides_a_power(&number.value, base, calculator)?
        {
            let exponents = Exponents::first(number, options.residue, calculator)?;
            test.first = Some(Chain::new(&test, exponents, calculator)?.into());
        }
        Ok(test)
    }

    /// The number.
    pub fn number(&self) -> &Number {
        &self.number
    }

    fn has_residue(&self) -> bool {
        match (self.divisor, self.options.residue) {
            (Some(_), Residue::UnlessDivisible) => false,
            (Some(_), Residue::Auto) => self.number.bits() <= SHORT_BITS,
            _ => true,
        }
    }

    /// A verdict with none of the figures of its run.
    fn verdict(&self, is_prime: bool, evidence: Evidence, res64: Option<Res64>) -> Verdict {
        Verdict {
            number: self.number.text.clone(),
            bits: self.number.bits(),
            is_prime,
            evidence: if self.divisor.is_some() { Evidence::Divisor } else { evidence },
            divisor: self.divisor,
            res64,
            arithmetic: None,
            errors: Default::default(),
            elapsed: Duration::ZERO,
        }
    }

    /// The verdict on a number that fits a word or has a small divisor.
    fn settle_on_host(&self, threads: Option<usize>, watcher: &dyn Watcher) -> Result<Verdict> {
        let (n, base) = (&self.number.value, self.options.residue.base().into());
        let power = || {
            let mut calculator = host_calculator(threads);
            calculator.set_observer(|progress| watcher.progress(progress));
            calculator.pow_mod(&base, &(n - 1u8), n)
        };
        let res64 = self.has_residue().then(power).transpose()?.map(|it| Res64::of(&it));
        Ok(self.verdict(self.divisor.is_none(), Evidence::MillerRabin, res64))
    }

    /// Runs the steps from the one that the checkpointer is at.
    fn take_steps(&self, first: &Arc<Chain>, run: Run<'_, '_, Self>) -> Result<Verdict> {
        let Run { devices, settings, checkpointer, reporter } = run;
        let (verified, pending) = (checkpointer.verified().clone(), checkpointer.pending().take());
        let newest = pending.filter(|it| it.step == verified.step).unwrap_or(verified);
        let Checkpoint { state, step, mut errors, .. } = newest;
        let (mut resumed, mut step) = (Some(state), step.expect("a test with chains has steps"));
        let saver = &mut Saver::new(checkpointer, ProofResidues::default(), reporter.watcher);
        let calculator = &mut host_calculator(settings.threads);
        loop {
            let chain = match step.index {
                0 => Arc::clone(first),
                _ => {
                    let exponents = Exponents::later(&self.number, step.base, calculator)?;
                    Chain::new(self, exponents, calculator)?.into()
                }
            };
            // A saved step is begun again if this release would give it another chain.
            let (planned, start) = chain.start(step)?;
            let newest = resumed.take().filter(|_| planned == step).unwrap_or_else(|| {
                saver.begin(planned, start);
                saver.verified()
            });
            step = planned;

            show_step(step, reporter);
            let ring = ring::open(devices, &chain.job.workload())?;
            let mut executor = Executor::new(ring, reporter, settings.load);
            executor.errors = errors;
            let ended = TestLoop::run(&chain.job, newest, &mut executor, saver);
            saver.update(&mut executor);
            ended?;
            saver.save_last();
            let arithmetic = Some(executor.ring.describe());
            errors = executor.errors;

            let (number, exponents) = (&*self.number, &chain.exponents);
            let ending = Ending { number, exponents, ring_bits: chain.job.exponent(), calculator };
            let finding = self.end_step(&mut step, ending, &saver.verified().residue, executor)?;
            let (is_prime, evidence) = match finding {
                Finding::Prime(evidence) => (true, evidence),
                Finding::Composite(evidence) => (false, evidence),
                Finding::Passed if is_square(number, calculator)? => (false, Evidence::Square),
                Finding::Passed => match step.next_base(number, calculator)? {
                    Some(base) => {
                        step = step_after(step, base, reporter.watcher);
                        continue;
                    }
                    None => (true, Evidence::FermatAndLucas),
                },
            };
            reporter.restart_at(1.0);
            let (verdict, elapsed) =
                (self.verdict(is_prime, evidence, step.res64), reporter.progress.elapsed);
            return Ok(Verdict { arithmetic, errors, elapsed, ..verdict });
        }
    }

    /// What a step shows whose chain has ended in `last`. The first step also gets its residue.
    fn end_step(
        &self,
        step: &mut Step,
        mut ending: Ending,
        last: &UBig,
        mut executor: Executor,
    ) -> Result<Finding> {
        executor.reporter.begin_finishing("the last powers");
        // Modulo a multiple of the number, its roots of unity are far from random.
        if ending.ring_bits > self.number.bits() {
            executor = executor.into_proved()?;
        }
        if let Some(shown) = ending.exponents.shown {
            let (res64, passes) = ending.residue(last, shown, &mut executor)?;
            step.res64 = Some(res64);
            if !passes || self.divisor.is_some() {
                return Ok(Finding::Composite(failure(step.base)));
            }
        }
        if ending.exponents.primes.len() > 1 {
            executor = executor.into_proved()?;
        }
        ending.finding(last, &mut executor)
    }
}

/// A prime of the `base` that divides the `number`, though it may be past trial division.
fn shared_prime(number: &Number, base: u32) -> Option<u64> {
    primes_of(base.into()).find(|&prime| &number.value % prime == 0)
}

fn step_after(step: Step, base: Base, watcher: &dyn Watcher) -> Step {
    watcher.note(format_args!("passes with {}; going on with {base}", step.base));
    let is_confirming = step.is_confirming || is_lucas(base) != is_lucas(step.base);
    Step { index: step.index + 1, base, is_confirming, ..step }
}

fn show_step(step: Step, reporter: &mut Reporter) {
    (reporter.progress.stage, reporter.progress.is_finishing) = (step.stage(), false);
}

impl residuum_job::Job for Test {
    type State = Checkpoint;
    type Header = Header;
    type Answer = Finished<Verdict>;

    const FORMAT: Format = Format { name: "test-checkpoint", version: 1 };
    const RETENTION: Retention = Retention::History;

    fn name(&self) -> String {
        let text = &self.number.text;
        let (start, suffix) =
            (file_name(&text[..text.len().min(40)]), self.options.residue.suffix());
        format!("test-{start}-{}{suffix}", fingerprint(text.as_bytes()))
    }

    fn subject(&self) -> Value {
        subject(&short_name(&self.number.text))
    }

    fn estimate(&self, devices: &[Device]) -> Result<f64> {
        let Some(first) = &self.first else { return Ok(0.0) };
        let workload = first.job.workload();
        if first.job.exponent() > self.number.bits() || first.exponents.primes.len() > 1 {
            // The step ends on a proved plan: better to learn now that none fits.
            Workload { operands: Operands::Any, ..workload.clone() }.estimate(devices)?;
        }
        workload.estimate(devices)
    }

    fn trial(&self) -> Option<Trial<'_>> {
        self.first.as_ref().map(|first| first.job.workload().trial())
    }

    fn recall(&self, folder: &Arc<Folder>, watcher: &dyn Watcher) -> Result<Option<Self::Answer>> {
        Finished::recall_verdict(&self.number.text, folder, watcher)
    }

    fn start(&self, _: &[Device]) -> Result<Checkpoint> {
        let Some(first) = &self.first else { return Ok(Checkpoint::default()) };
        let base = first.exponents.base;
        let step = Step { index: 0, base, is_confirming: false, res64: None, iterations: 0 };
        let (step, start) = first.start(step)?;
        Ok(Checkpoint { state: start.into(), step: Some(step), ..Checkpoint::default() })
    }

    fn compute(&self, run: Run<'_, '_, Self>) -> Result<Self::Answer> {
        let Run { devices, settings, checkpointer, reporter } = run;
        let (folder, watcher) = (Arc::clone(checkpointer.folder()), reporter.watcher);
        let verdict = match &self.first {
            Some(first) => {
                self.take_steps(first, Run { devices, settings, checkpointer, reporter })
            }
            None => self.settle_on_host(settings.threads, watcher),
        }?;
        Ok(match checkpointer.has_saved() {
            true => Finished::record_verdict(verdict, folder, watcher),
            false => Finished::unrecorded(verdict, folder),
        })
    }

    fn progress(&self, checkpoint: &Checkpoint) -> Progress {
        Header::new(&self.number, checkpoint, false).progress()
    }

    fn encode(&self, checkpoint: &Checkpoint, is_verified: bool) -> (Header, Vec<u8>) {
        Header::encode(&self.number, checkpoint, is_verified)
    }

    fn decode(
        &self,
        header: Header,
        body: &[u8],
        is_verified: bool,
    ) -> Result<Checkpoint, &'static str> {
        header.decode(&self.number, body, is_verified)
    }

    fn describe(header: Header) -> Option<Status> {
        let (title, subject) = (format!("test {}", header.number), subject(&header.number));
        Some(Status { title, subject, progress: header.progress(), time: SystemTime::now() })
    }
}

fn subject(number: &str) -> Value {
    json!({ "kind": "test", "number": number })
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "test {}", self.number)
    }
}

impl fmt::Debug for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Test({}, {:?})", self.number, self.options)
    }
}
