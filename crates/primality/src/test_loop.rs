//! The loop of a test: advance, check, and roll back when a check fails.

use std::sync::Arc;
use std::time::Duration;

use residuum_dwt::Error::{Faulty, NoSaferPlan};

use crate::chain::{self, Chain, Failure, RESIDUE, State};
use crate::checkpoint::Checkpoint;
use crate::executor::{ATTEMPTS, Executor};
use crate::jacobi::{JacobiThread, Verdict};
use crate::saver::Saver;
use crate::{Error, Fault, Job, Kind, Res64, Result};

/// The first check comes after this many blocks, to find a bad device early.
const FIRST_GAP: u64 = 2;
/// The gap between checks grows by this factor with each pass, and shrinks with each failure.
const GAP_FACTOR: u64 = 8;
/// A wait for the Jacobi check is broken this often, to report and to stop.
const JACOBI_WAIT: Duration = Duration::from_millis(200);
/// A test that is over sooner than this tells only of its last check.
const QUIET_TIME: Duration = Duration::from_secs(1);

/// `J` is the job that is saved: `job` itself, or a test of which `job` is one chain.
pub(crate) struct TestLoop<'l, 'e, 'r, 'a, J: residuum_job::Job> {
    job: &'l Job,
    chain: Box<dyn Chain>,
    executor: &'l mut Executor<'e, 'a>,
    saver: &'l mut Saver<'r, 'a, J>,
    iteration: u64,
    next_check: u64,
    /// Blocks between checks.
    gap: u64,
    /// Failed checks since the last pass.
    failures: u32,
    /// Where the last failure was. A single LL chain must pass beyond that: it is checked seldom,
    /// and would creep up to a lasting fault for days.
    failed_at: u64,
    jacobi: JacobiThread,
    /// A state that cannot be left or accepted until the Jacobi check has passed it.
    awaiting_jacobi: Option<Arc<State>>,
    /// The Jacobi checks in a row that the host could not make.
    missed_jacobi_checks: u32,
}

impl<'l, 'e, 'r, 'a, J: residuum_job::Job<State = Checkpoint>> TestLoop<'l, 'e, 'r, 'a, J> {
    /// Takes the chain from the `newest` state to its last iteration, where it is `saver.verified()`.
    /// If it is stopped, it leaves the state reached with the saver.
    pub(crate) fn run(
        job: &'l Job,
        newest: Arc<State>,
        executor: &'l mut Executor<'e, 'a>,
        saver: &'l mut Saver<'r, 'a, J>,
    ) -> Result<()> {
        let verified = saver.verified();
        let mut this = Self {
            job,
            chain: chain::of(job)?,
            executor,
            saver,
            iteration: 0,
            next_check: 0,
            gap: FIRST_GAP,
            failures: 0,
            failed_at: 0,
            jacobi: JacobiThread::new(job.exponent()),
            awaiting_jacobi: None,
            missed_jacobi_checks: 0,
        };
        this.show_res64(&verified);
        this.go_to(if newest.iteration > verified.iteration { newest } else { verified })?;
        let ended = this.iterate();
        if ended.as_ref().is_err_and(Error::is_stop) {
            this.hold_state()?;
        }
        ended
    }

    fn iterate(&mut self) -> Result<()> {
        while self.saver.verified().iteration < self.job.iterations()
            || self.saver.checkpointer.is_on_trust()
        {
            match self.step() {
                Err(error) if is_out_of_range(&error) => {
                    self.fail(Fault::Roundoff { iteration: self.iteration })?;
                }
                stepped => stepped?,
            }
        }
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        if let Some(state) = &self.awaiting_jacobi {
            // A check that is still under way ends first, since a second error can hide the first.
            if !self.jacobi.is_running() {
                self.jacobi.start(Arc::clone(state));
            }
            return if self.hear_jacobi(JACOBI_WAIT)? { Ok(()) } else { self.executor.pause() };
        } else if self.iteration == self.next_check {
            return self.check();
        }
        self.advance()?;
        self.hear_jacobi(Duration::ZERO)?;
        if self.saver.is_due() {
            self.hold_state()?;
            self.saver.update(self.executor);
            self.saver.checkpointer.save();
        }
        if self.iteration < self.job.iterations() { self.executor.pause() } else { Ok(()) }
    }

    fn advance(&mut self) -> Result<()> {
        let proof_point = self.saver.proof.next_point(self.iteration);
        let milestone = (self.iteration + 1).next_multiple_of(self.milestone_gap());
        let limit = proof_point.unwrap_or(u64::MAX).min(milestone).min(self.next_check);
        let count = self.chain.advance(self.executor, self.iteration, limit)?;
        // A safer plan also accepts a damaged residue, which a single chain would never notice again.
        if std::mem::take(&mut self.executor.has_replanned) && !self.chain.has_full_check() {
            return self.roll_back(Fault::Roundoff { iteration: self.iteration });
        }
        self.iteration += count;
        self.executor.advance_to(self.iteration, self.job.iterations());
        if proof_point == Some(self.iteration) {
            let residue = self.executor.ring.read(RESIDUE)?;
            self.saver.save_proof_residue(self.iteration, residue);
        }
        if milestone == self.iteration {
            let state = self.chain.read(self.executor.ring.as_mut(), self.iteration)?;
            let res64 = Res64::of(&state.unshifted(self.job.exponent()));
            let progress = &self.executor.reporter.progress;
            self.executor.note(format_args!("iteration {milestone}, res64 {res64}; {progress}"));
        }
        Ok(())
    }

    /// The res64 is logged at multiples of this, for comparing with another program's log. Reading a
    /// large residue takes a fast card as long as hundreds of iterations.
    fn milestone_gap(&self) -> u64 {
        let is_fast = self.executor.ring.estimated_seconds() < 1e-3;
        if self.job.exponent() > 10_000_000 && is_fast { 1_000_000 } else { 100_000 }
    }

    /// Gives the saver the current state, if the chain has gone beyond the verified one. LL's
    /// checks take no squarings, so they are made first.
    fn hold_state(&mut self) -> Result<()> {
        if self.iteration == self.saver.verified().iteration {
            return Ok(());
        }
        let pending = match self.awaiting_jacobi.clone() {
            Some(state) => Some(state),
            None if self.job.kind() == Kind::Ll => self.inspect()?,
            None => Some(Arc::new(self.chain.read(self.executor.ring.as_mut(), self.iteration)?)),
        };
        self.saver.set_pending(pending);
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        let unverified = self.inspect()?;
        if self.iteration == self.job.iterations() && unverified.is_some() {
            self.awaiting_jacobi = unverified;
        } else if self.iteration == self.next_check {
            // A check costs one block, so at L blocks apart the checks cost 1/L of the time.
            self.gap = (self.gap * GAP_FACTOR).min(self.block_length());
            self.schedule_check();
        }
        Ok(())
    }

    /// Makes the chain's own check of the current state, and accepts it or rolls back. A single LL
    /// chain's check proves nothing, so that state goes to the Jacobi check and is returned.
    fn inspect(&mut self) -> Result<Option<Arc<State>>> {
        let state = Arc::new(self.chain.read(self.executor.ring.as_mut(), self.iteration)?);
        match self.chain.check(self.executor, &state)? {
            Some(failure) => self.fail(failure.fault)?,
            None if self.chain.has_full_check() => self.accept(state),
            None => {
                if self.jacobi.is_due() {
                    self.jacobi.start(Arc::clone(&state));
                }
                return Ok(Some(state));
            }
        }
        Ok(None)
    }

    /// Acts on the end of a Jacobi check, if that comes within `wait`, and says whether it did.
    fn hear_jacobi(&mut self, wait: Duration) -> Result<bool> {
        let Some((state, verdict)) = self.jacobi.verdict(wait) else { return Ok(false) };
        let is_missed = matches!(verdict, Verdict::Missed(_));
        self.missed_jacobi_checks =
            if is_missed { self.missed_jacobi_checks.saturating_add(1) } else { 0 };
        let fault = Fault::Jacobi { iteration: state.iteration };
        match verdict {
            Verdict::Passed => self.accept_single_chain(state)?,
            Verdict::Failed => {
                if state.iteration == self.saver.verified().iteration {
                    self.discard_verified("it fails the Jacobi check")?;
                }
                self.fail(fault)?;
            }
            Verdict::Spoiled => self.fail(fault)?,
            Verdict::Missed(_) if self.missed_jacobi_checks < ATTEMPTS => {}
            // With no state accepted, any later fault would undo the whole test.
            Verdict::Missed(error) => {
                if self.missed_jacobi_checks == ATTEMPTS {
                    self.executor.warn(format_args!("going on without the Jacobi check: {error}"));
                }
                self.accept_single_chain(state)?;
            }
        }
        Ok(true)
    }

    /// Accepts a state of one LL chain. A test with two takes up its second chain from there.
    fn accept_single_chain(&mut self, state: Arc<State>) -> Result<()> {
        let Some(state) = self.chain.with_second_chain(&state) else {
            self.awaiting_jacobi.take_if(|awaited| awaited.iteration == state.iteration);
            self.accept(state);
            return Ok(());
        };
        self.executor.note(format_args!(
            "going on with two chains; the first {} iterations had only the Jacobi check",
            state.iteration
        ));
        self.accept(Arc::new(state));
        self.go_to(self.saver.verified())
    }

    fn accept(&mut self, state: Arc<State>) {
        let res64 = self.show_res64(&state);
        let is_last = state.iteration == self.job.iterations();
        if is_last || self.executor.reporter.progress.elapsed >= QUIET_TIME {
            let iteration = state.iteration;
            // The last term of a PRP test is 9 times the residue that the answer shows.
            let is_last = iteration == self.job.iterations();
            let more = if is_last { "the last".into() } else { format!("res64 {res64}") };
            self.executor.note(format_args!("check passed at iteration {iteration}, {more}"));
        }
        if self.chain.has_full_check() || state.iteration >= self.failed_at {
            self.failures = 0;
        }
        self.saver.accept(state);
    }

    fn fail(&mut self, fault: Fault) -> Result<()> {
        self.executor.errors.count(fault);
        self.roll_back(fault)
    }

    /// Retries once as before, then on a safer plan, and then gives up.
    fn roll_back(&mut self, fault: Fault) -> Result<()> {
        self.failed_at = self.iteration;
        // From here on the ring holds nothing that a stop should save.
        (self.iteration, self.awaiting_jacobi) = (self.saver.verified().iteration, None);
        self.withdraw_pending();
        while self.is_verified_state_wrong()? {
            self.discard_verified("it fails its check, while the device passes")?;
            self.iteration = self.saver.verified().iteration;
            self.withdraw_pending();
        }
        self.failures += 1;
        if self.failures == ATTEMPTS {
            return Err(self.executor.unreliable(fault));
        }

        self.executor.warn(format_args!("{fault}; going back to iteration {}", self.iteration));
        if self.failures > 1 {
            self.executor.make_safer()?;
        }
        self.gap = (self.gap / GAP_FACTOR).max(FIRST_GAP);
        self.go_to(self.saver.verified())
    }

    fn withdraw_pending(&mut self) {
        self.saver.update(self.executor);
        self.saver.checkpointer.withdraw_pending();
    }

    /// Whether the verified state has itself been damaged, in memory or before its file's checksum
    /// was taken. That needs it to fail twice in the very same way, which hardware errors do not,
    /// on a device that passes the check from the start. So a bad device never costs a good state.
    fn is_verified_state_wrong(&mut self) -> Result<bool> {
        let verified = self.saver.verified();
        let is_start = verified.iteration == 0 && !self.saver.checkpointer.is_on_trust();
        if is_start || !self.chain.has_full_check() || self.lacks_second_chain(&verified) {
            return Ok(false);
        }
        let mut judge = || -> Result<bool> {
            let failure = self.try_from(&verified, 0)?;
            Ok(failure.is_some()
                && failure == self.try_from(&verified, 0)?
                && self.try_from(&self.chain.start(), FIRST_GAP * self.block_length())?.is_none())
        };
        judge().or_else(|error| if is_out_of_range(&error) { Ok(false) } else { Err(error) })
    }

    /// The outcome of the first check at least `count` iterations after `state`. Nothing is kept.
    fn try_from(&mut self, state: &State, count: u64) -> Result<Option<Failure>> {
        let mut iteration = state.iteration;
        self.chain.load(self.executor.ring.as_mut(), state)?;
        let end = self.chain.next_check(iteration, (iteration + count).min(self.job.iterations()));
        while iteration < end {
            iteration += self.chain.advance(self.executor, iteration, end)?;
            self.executor.pause()?;
        }
        let state = self.chain.read(self.executor.ring.as_mut(), end)?;
        self.chain.check(self.executor, &state)
    }

    /// Falls back on the verified state before the present one. The device is not at fault.
    fn discard_verified(&mut self, reason: &str) -> Result<()> {
        self.failures = 0;
        self.saver.fall_back(reason, self.chain.start())
    }

    fn go_to(&mut self, state: Arc<State>) -> Result<()> {
        self.iteration = state.iteration;
        self.jacobi.cancel();
        self.awaiting_jacobi = self.lacks_second_chain(&state).then(|| Arc::clone(&state));
        if self.awaiting_jacobi.is_none() {
            self.chain.load(self.executor.ring.as_mut(), &state)?;
        }
        let is_from_file = self.saver.checkpointer.is_on_trust()
            || state.iteration > self.saver.verified().iteration;
        if is_from_file && !self.chain.has_full_check() {
            self.jacobi.start(state);
        }
        self.schedule_check();
        self.executor.restart_at(self.iteration, self.job.iterations());
        Ok(())
    }

    /// Whether this is a test with two LL chains, and `state` was saved with one.
    fn lacks_second_chain(&self, state: &State) -> bool {
        self.job.has_two_chains() && state.second_chain.is_none()
    }

    fn show_res64(&mut self, checked: &State) -> Res64 {
        let res64 = Res64::of(&checked.unshifted(self.job.exponent()));
        self.executor.reporter.progress.iterations.iter_mut().for_each(|it| it.res64 = res64.0);
        res64
    }

    fn schedule_check(&mut self) {
        let wished = self.iteration.saturating_add(self.gap * self.block_length());
        self.next_check = self.chain.next_check(self.iteration, wished.min(self.job.iterations()));
    }

    /// The unit of `gap`. LL has no blocks, but is checked as often as a PRP test.
    fn block_length(&self) -> u64 {
        chain::block_length(self.job.iterations())
    }
}

/// Whether a product failed on every plan, as it does when a fault throws digits out of their range.
fn is_out_of_range(error: &Error) -> bool {
    matches!(error.downcast_ref(), Some(Faulty { .. } | NoSaferPlan { .. }))
}
