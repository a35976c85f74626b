//! The loop of a job: advance, check, and roll back when a check fails.

use std::sync::Arc;
use std::time::Duration;

use residuum_dwt::Error::{Faulty, NoSaferPlan};

use crate::chain::{self, Chain, RESIDUE, State};
use crate::jacobi::{Auditor, Check, Verdict};
use crate::machine::{ATTEMPTS, Machine};
use crate::saver::Saver;
use crate::{Error, Event, Fault, Job, Res64, Result, Stage};

/// The first check comes after this many blocks, to find a bad device early.
const FIRST_GAP: u64 = 2;
/// The gap between checks grows by this factor with each pass, and shrinks with each failure.
const GAP_FACTOR: u64 = 8;
/// The wait for the last Jacobi check is broken this often, to report and to stop.
const AUDIT_PATIENCE: Duration = Duration::from_millis(200);

pub(crate) struct Runner<'a, 'o> {
    job: &'a Job,
    chain: Box<dyn Chain>,
    machine: &'a mut Machine<'o>,
    saver: &'a mut Saver,
    iteration: u64,
    next_check: u64,
    /// Blocks between checks.
    gap: u64,
    /// Failed checks since the last pass.
    failures: u32,
    /// Where the last failure was. A chain with no full check must pass beyond that: it checks
    /// seldom, and would creep up to a lasting fault for days.
    failed_at: u64,
    /// For a chain with no full check.
    auditor: Option<Auditor>,
    /// The Jacobi checks in a row that the host could not make.
    missed_audits: u32,
    /// Whether the verified state is only known from a file, which may be from a release with no
    /// Jacobi check.
    is_on_trust: bool,
}

impl<'a, 'o> Runner<'a, 'o> {
    /// Takes the chain from `from` to its last iteration, where it is `saver.verified()`.
    /// If stopped, it saves first.
    pub(crate) fn run(
        job: &'a Job,
        chain: Box<dyn Chain>,
        jacobi: Check,
        from: Arc<State>,
        machine: &'a mut Machine<'o>,
        saver: &'a mut Saver,
    ) -> Result<()> {
        let (iteration, next_check, gap, failures) = (0, 0, FIRST_GAP, 0);
        let auditor = (!chain.has_full_check()).then(|| Auditor::new(job.exponent(), jacobi));
        let is_on_trust = auditor.is_some() && saver.verified().iteration > 0;
        let mut runner = Self {
            job,
            chain,
            machine,
            saver,
            iteration,
            next_check,
            gap,
            failures,
            failed_at: 0,
            auditor,
            missed_audits: 0,
            is_on_trust,
        };
        runner.go_to(from)?;
        match runner.iterate() {
            Err(Error::Stopped) => {
                let pending = runner.pending_state()?;
                Err(runner.saver.stop(pending, &mut runner.machine.reporter))
            }
            ended => ended,
        }
    }

    fn iterate(&mut self) -> Result<()> {
        while self.saver.verified().iteration < self.job.iterations() || self.is_on_trust {
            match self.step() {
                // No plan can square digits that a fault has thrown out of their range.
                Err(Error::Arithmetic(Faulty { .. } | NoSaferPlan { .. })) => {
                    self.fail(Fault::Roundoff { iteration: self.iteration })?;
                }
                stepped => stepped?,
            }
        }
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        if self.iteration == self.next_check {
            return self.check();
        }
        self.advance()?;
        self.hear_auditor(Duration::ZERO)?;
        if self.saver.is_due(&mut self.machine.reporter) {
            let pending = self.pending_state()?;
            if let (Some(auditor), Some(state)) = (&mut self.auditor, &pending)
                && auditor.is_due()
            {
                auditor.start(Arc::new(state.clone()));
            }
            self.saver.save(pending, &mut self.machine.reporter);
        }
        if self.iteration < self.job.iterations() { self.machine.pause() } else { Ok(()) }
    }

    fn advance(&mut self) -> Result<()> {
        let proof_point = self.saver.next_proof_point(self.iteration);
        let limit = proof_point.map_or(self.next_check, |point| point.min(self.next_check));
        let count = self.chain.advance(self.machine, self.iteration, limit)?;
        // A safer plan also accepts a damaged residue, which LL would never notice again.
        if std::mem::take(&mut self.machine.has_replanned) && !self.chain.has_full_check() {
            return self.roll_back(Fault::Roundoff { iteration: self.iteration });
        }
        self.iteration += count;
        self.machine.reporter.advance(count);
        if proof_point == Some(self.iteration) {
            let residue = self.machine.ring.read(RESIDUE)?;
            self.saver.save_proof_residue(self.iteration, residue, &mut self.machine.reporter);
        }
        Ok(())
    }

    /// The state to save beside the verified one, if the chain has gone beyond that.
    fn pending_state(&mut self) -> Result<Option<State>> {
        if self.iteration == self.saver.verified().iteration {
            return Ok(None);
        }
        if self.chain.has_full_check() {
            return self.chain.read(self.machine.ring.as_mut(), self.iteration).map(Some);
        }
        self.inspect()
    }

    /// The current state, unless it fails the chain's own check.
    fn inspect(&mut self) -> Result<Option<State>> {
        let state = self.chain.read(self.machine.ring.as_mut(), self.iteration)?;
        match self.chain.check(self.machine, &state)? {
            Some(fault) => self.fail(fault).map(|()| None),
            None => Ok(Some(state)),
        }
    }

    fn check(&mut self) -> Result<()> {
        let Some(state) = self.inspect()? else { return Ok(()) };
        match &mut self.auditor {
            None => self.accept(Arc::new(state)),
            // A check that is still under way ends first, since a second error can hide the first.
            Some(auditor) if self.iteration == self.job.iterations() => {
                if !auditor.is_running() {
                    auditor.start(Arc::new(state));
                }
                while !self.hear_auditor(AUDIT_PATIENCE)? {
                    self.machine.pause()?;
                }
                return Ok(());
            }
            Some(auditor) if auditor.is_due() => auditor.start(Arc::new(state)),
            Some(_) => {}
        }
        // A check costs one block, so at L blocks apart the checks cost 1/L of the time.
        self.gap = (self.gap * GAP_FACTOR).min(self.block_length());
        self.schedule_check();
        Ok(())
    }

    /// Acts on the end of a Jacobi check, if there is one within `patience`.
    fn hear_auditor(&mut self, patience: Duration) -> Result<bool> {
        let verdict = self.auditor.as_mut().and_then(|auditor| auditor.verdict(patience));
        let Some((state, verdict)) = verdict else { return Ok(false) };
        let is_missed = matches!(verdict, Verdict::Missed(_));
        self.missed_audits = if is_missed { self.missed_audits.saturating_add(1) } else { 0 };
        match verdict {
            Verdict::Passed => self.accept(state),
            Verdict::Failed => {
                if self.is_on_trust && state.iteration == self.saver.verified().iteration {
                    self.saver.disown_verified(self.chain.start(), &mut self.machine.reporter)?;
                    self.is_on_trust = self.saver.verified().iteration > 0;
                    // The file is at fault, and not this run's device.
                    self.failures = 0;
                }
                self.fail(Fault::Jacobi { iteration: state.iteration })?;
            }
            Verdict::Spoiled => self.fail(Fault::Jacobi { iteration: state.iteration })?,
            Verdict::Missed(_) if self.missed_audits < ATTEMPTS => {}
            // With no state accepted, any later fault would undo the whole test.
            Verdict::Missed(error) => {
                if self.missed_audits == ATTEMPTS {
                    self.machine.reporter.event(Event::NoJacobiCheck(error.to_string()));
                }
                self.accept(state);
            }
        }
        Ok(true)
    }

    fn accept(&mut self, state: Arc<State>) {
        let res64 = Res64::of(&state.unshifted(self.job.exponent()));
        self.machine.reporter.progress.checked_res64 = res64;
        self.machine.reporter.event(Event::Checked { iteration: state.iteration, res64 });
        if self.chain.has_full_check() || state.iteration >= self.failed_at {
            self.failures = 0;
        }
        self.saver.set_verified(state);
        self.is_on_trust = false;
    }

    fn fail(&mut self, fault: Fault) -> Result<()> {
        let errors = &mut self.machine.reporter.progress.errors;
        let count = match fault {
            Fault::Gerbicz { .. } | Fault::Inconsistent => &mut errors.gerbicz,
            Fault::Jacobi { .. } => &mut errors.jacobi,
            Fault::Zeroed { .. } => &mut errors.zeroed,
            Fault::Roundoff { .. } => &mut errors.roundoff,
        };
        *count = count.saturating_add(1);
        self.roll_back(fault)
    }

    /// Retries once as before, then on a safer plan, and then gives up.
    fn roll_back(&mut self, fault: Fault) -> Result<()> {
        // A copy of a state that may yet fail must not push the checkpoint before it off the disk.
        if !self.is_on_trust {
            self.saver.supersede_pending(&mut self.machine.reporter);
        }
        self.failures += 1;
        self.failed_at = self.iteration;
        if self.failures == ATTEMPTS {
            return Err(self.machine.unreliable(fault));
        }

        let verified = Arc::clone(self.saver.verified());
        self.machine.reporter.event(Event::RolledBack { fault, to: verified.iteration });
        if self.failures > 1 && self.machine.ring.make_safer()? {
            self.machine.reporter.event(Event::SaferPlan(self.machine.ring.describe()));
        }
        self.gap = (self.gap / GAP_FACTOR).max(FIRST_GAP);
        self.go_to(verified)
    }

    fn go_to(&mut self, state: Arc<State>) -> Result<()> {
        self.chain.load(self.machine.ring.as_mut(), &state)?;
        self.iteration = state.iteration;
        if let Some(auditor) = &mut self.auditor {
            let is_from_file =
                self.is_on_trust || state.iteration > self.saver.verified().iteration;
            if is_from_file { auditor.start(Arc::clone(&state)) } else { auditor.cancel() }
        }
        self.schedule_check();
        let reporter = &mut self.machine.reporter;
        reporter.progress.block_length = state.block_length;
        reporter.begin(Stage::Testing, self.iteration, self.job.iterations());
        Ok(())
    }

    fn schedule_check(&mut self) {
        let wished = self.iteration.saturating_add(self.gap * self.block_length());
        self.next_check = self.chain.next_check(self.iteration, wished.min(self.job.iterations()));
    }

    /// The unit of `gap`. LL has no blocks, but is watched as often as a PRP test is checked.
    fn block_length(&self) -> u64 {
        chain::block_length(self.job.iterations())
    }
}
