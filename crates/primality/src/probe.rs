//! A timed run of the first iterations of a test. It saves nothing.

use std::sync::Arc;

use dashu_int::UBig;
use residuum_device::Device;
use residuum_dwt::Operands;
use residuum_job::{Reporter, Watcher};

use crate::chain::{Chain, Gerbicz, Lucas, State};
use crate::executor::Executor;
use crate::ring::{self, Ring};
use crate::{
    Arithmetic, Chains, Cost, Fault, Kind, Options, ProofPower, Res64, Result, Settings, TestError,
    Workload, smallest_divisor,
};

/// The first iterations of a test, for any exponent from 3 up, prime or not.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    is_ll: bool,
    exponent: u64,
    exponent_is_prime: bool,
    iterations: u64,
    /// The engine, and LL's shift and chains.
    pub options: Options,
}

/// What a probe found.
#[derive(Clone, Debug)]
pub struct Probed {
    /// The low bits of the residue after the last iteration, unshifted and not divided by 9.
    pub res64: Res64,
    /// The time of one iteration, without start-up, rests or the closing check.
    pub seconds_per_iteration: f64,
    /// What computed it.
    pub arithmetic: Arithmetic,
}

impl Probe {
    /// S(`iterations`) of the Lucas-Lehmer sequence.
    pub fn ll(exponent: u64, iterations: u64) -> Result<Self, TestError> {
        Ok(Self { is_ll: true, ..Self::prp(exponent, iterations)? })
    }

    /// 3 after `iterations` squarings.
    pub fn prp(exponent: u64, iterations: u64) -> Result<Self, TestError> {
        let exponent_is_prime = smallest_divisor(exponent)?.is_none();
        match (exponent, iterations) {
            (2, _) => Err(TestError::ExponentTwo),
            (_, 0) => Err(TestError::NoIterations),
            _ => Ok(Self {
                is_ll: false,
                exponent,
                exponent_is_prime,
                iterations,
                options: Options::default(),
            }),
        }
    }

    /// How many iterations the probe does.
    pub fn iterations(&self) -> u64 {
        self.iterations
    }

    /// The arithmetic of the whole test, since that is what a probe is there to time.
    pub fn workload(&self) -> Workload {
        let iterations = self.iterations.max(self.exponent);
        Workload::mersenne(self.exponent, iterations, Operands::Random, self.options.engine)
    }

    /// The size of the whole test that the probe samples, with a proof if it is a PRP test.
    pub fn whole_test(&self) -> Cost {
        let (kind, iterations) = match self.is_ll {
            true => (Kind::Ll, self.exponent - 2),
            false => (Kind::Prp, self.exponent),
        };
        let options = Options { proof: ProofPower::Auto, ..self.options };
        Cost { kind, exponent: self.exponent, iterations, options }
    }

    /// The seconds that [the whole test](Self::whole_test) would take at the speed that was found.
    pub fn whole_seconds(&self, probed: &Probed) -> f64 {
        let has_two_chains = self.is_ll && self.options.chains == Some(Chains::Two);
        let seconds = probed.seconds_per_iteration / if has_two_chains { 2.0 } else { 1.0 };
        seconds * self.whole_test().squarings() as f64
    }

    /// Runs the probe with the load and deadline of `settings`.
    ///
    /// The residue passes the test's check. A probe is there to judge a device, so a failed check
    /// is an error and is not retried.
    pub fn run(
        &self,
        device: &Device,
        settings: &Settings,
        watcher: &dyn Watcher,
    ) -> Result<Probed> {
        let Self { exponent, iterations, options, .. } = *self;
        let chain: Box<dyn Chain> = match self.is_ll {
            true => Box::new(Lucas::new(
                exponent,
                options.shift,
                options.chains.unwrap_or(Chains::One),
            )?),
            false => Box::new(Gerbicz::new(Arc::new(UBig::from(3u8)), iterations)),
        };
        // Outside a real test, LL's sequence may rightly reach its fixed point.
        let is_within_test = self.exponent_is_prime && iterations <= exponent - 2;
        let is_fault = |fault: &Fault| is_within_test || !matches!(fault, Fault::Zeroed { .. });
        let res64 = |state: State| Ok(Res64::of(&state.unshifted(exponent)));
        let ring = ring::open(std::slice::from_ref(device), &self.workload())?;
        time_chain(chain, iterations, ring, settings, watcher, &is_fault, &res64)
    }
}

/// Takes a chain from its start to `iterations`, and checks it there.
pub(crate) fn time_chain(
    mut chain: Box<dyn Chain>,
    iterations: u64,
    ring: Box<dyn Ring>,
    settings: &Settings,
    watcher: &dyn Watcher,
    is_fault: &dyn Fn(&Fault) -> bool,
    res64: &dyn Fn(State) -> Result<Res64>,
) -> Result<Probed> {
    let reporter = &mut Reporter::new(watcher, settings.deadline);
    let executor = &mut Executor::new(ring, reporter, settings.load);

    chain.load(executor.ring.as_mut(), &chain.start())?;
    executor.restart_at(0, iterations);
    let mut iteration = 0;
    while iteration < iterations {
        executor.pause()?;
        iteration += chain.advance(executor, iteration, iterations)?;
        executor.advance_to(iteration, iterations);
    }
    let seconds_per_iteration = executor.busy.as_secs_f64() / iterations as f64;

    let state = chain.read(executor.ring.as_mut(), iterations)?;
    if let Some(fault) = chain.check(executor, &state)?.map(|it| it.fault).filter(is_fault) {
        return Err(executor.unreliable(fault));
    }
    Ok(Probed { res64: res64(state)?, seconds_per_iteration, arithmetic: executor.ring.describe() })
}
