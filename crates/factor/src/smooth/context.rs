//! A run's verified state, and its dealings with the runner.

use std::collections::HashSet;
use std::ops::ControlFlow;

use residuum_bigint::{self as bigint, Calculator};
use residuum_device::Device;
use residuum_job::{Error, Progress, Run};

use super::Job;
use super::gcd::MOST_BITS_ALL_SMOOTH;
use super::state::{Member, Phase, Skipped, State};

/// Why a step ended early.
pub(super) enum Halt {
    /// The named check failed, so the work since the verified state is to be redone.
    Fault(&'static str),
    /// The device cannot run the kernels for polynomials, so stage 2 is to be done by pairing.
    NoTable(Error),
    Error(Error),
}

/// The failure that is no error if it comes again.
pub(super) const ZEROS: &str = "the check for residues of zero";

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

/// The result of a step that has a check.
pub(super) type Checked<T = ()> = Result<T, Halt>;

/// Fails the named `check` unless it `has_passed`.
pub(super) fn require(has_passed: bool, check: &'static str) -> Checked {
    if has_passed { Ok(()) } else { Err(Halt::Fault(check)) }
}

pub(super) struct Context<'r, 'a> {
    pub job: &'r Job,
    pub run: Run<'r, 'a, Job>,
    /// The last state that passed its check.
    pub state: State,
    /// The checks that have failed since one passed.
    pub failures: u32,
    /// Whether a stop has been asked for. Work first goes on to a check, if one is near.
    pub is_stopping: bool,
    /// The plans that have been named, since ECM goes back to the same few for every curve.
    pub described: HashSet<String>,
}

impl<'a> Context<'_, 'a> {
    /// Takes `members`, which have passed their check, as the first ones.
    pub fn accept(&mut self, members: Vec<Member>) -> Checked {
        // They were computed from the present members, which may have been damaged before that.
        let is_sound =
            self.state.members[..members.len()].iter().chain(&members).all(Member::is_sound);
        require(is_sound, "the checksum of the residues on the host")?;
        self.state.members.splice(..members.len(), members);
        let [_, covered] = self.state.members[0].phase.bounds();
        self.state.skipped.take_if(|skipped| skipped.due <= covered);
        self.failures = 0;
        self.commit()
    }

    /// Moves the first member on past `skipped` primes to `covered`, or back to before them.
    pub fn move_to(&mut self, covered: u64, skipped: Option<Skipped>) -> Checked {
        let member = &mut self.state.members[0];
        let moved = member.with_product(covered, member.product().clone());
        require(member.is_sound(), "the checksum of the residues on the host")?;
        (*member, self.state.skipped) = (moved, skipped);
        self.commit()
    }

    /// Takes the first member back to the `skipped` primes. The terms after those stay done.
    pub fn go_back(&mut self, skipped: Skipped) -> Checked {
        let [_, covered] = self.state.members[0].phase.bounds();
        self.state.ahead.get_or_insert([skipped.end(), covered]);
        self.move_to(skipped.from, None)
    }

    /// Hands the state to the checkpointer, and saves or stops if it is time to.
    pub fn commit(&mut self) -> Checked {
        self.state.elapsed = self.run.reporter.progress.elapsed;
        self.run.checkpointer.accept(self.state.clone());
        if self.run.checkpointer.is_due() {
            self.run.checkpointer.save();
        }
        self.stop_if_asked()
    }

    /// Fails if a result `is_zero`. Zeroed memory passes the other checks, but so does a member of
    /// a small number that has found every factor. So that is believed the second time.
    pub fn require_nonzero(&self, is_zero: bool) -> Checked {
        let may_be_right = self.job.number.bits() <= MOST_BITS_ALL_SMOOTH;
        require(!is_zero || may_be_right, "the check for a product of zero")?;
        require(!is_zero || self.failures > 0, ZEROS)
    }

    pub fn stop_if_asked(&self) -> Checked {
        if self.is_stopping { Err(Error::stopped().into()) } else { Ok(()) }
    }

    /// Names what is under way, which starts from the verified state.
    pub fn begin(&mut self, stage: &str) {
        self.run.reporter.progress.stage = Some(stage.to_owned());
        self.run.reporter.restart_at(self.state.fraction(0, None));
    }

    /// Counts the first `count` members as having reached `phase`, which is still to be checked.
    pub fn advance(&mut self, count: usize, phase: Phase) {
        self.run.reporter.advance_to(self.state.fraction(count, Some(phase)));
        self.report();
    }

    pub fn report(&mut self) {
        self.run.reporter.progress.errors = self.state.errors;
        self.is_stopping |= self.run.reporter.report().is_err();
    }

    /// A calculator on the run's first device, which the watcher can stop.
    pub fn calculator(&self) -> Calculator<'a> {
        self.calculator_on(&self.run.devices[0])
    }

    pub fn calculator_on(&self, device: &Device) -> Calculator<'a> {
        let threads = self.run.settings.threads;
        let device_memory = self.job.options.memory.filter(|_| matches!(device, Device::Gpu(_)));
        let options = bigint::Options {
            device: Some(device.clone()),
            threads,
            device_memory,
            ..Default::default()
        };
        let (watcher, progress) = (self.run.reporter.watcher, self.run.reporter.progress.clone());
        let mut calculator = Calculator::new(&options);
        calculator.set_observer(move |_: Progress| -> ControlFlow<()> {
            watcher.progress(progress.clone())
        });
        calculator
    }
}
