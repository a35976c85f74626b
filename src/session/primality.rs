//! Whole tests of Mersenne numbers, and their proofs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Error, Result, Session};
use crate::UBig;
use crate::primality::{
    Answer, Chains, Job, Options, Outcome, Probe, Probed, Proof, ProofPower, Stress, Stressed,
    TestError,
};

/// What a test or a proof says of 2^p − 1, or of its cofactor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// The p of 2^p − 1.
    pub exponent: u64,
    /// Whether it is prime, or after PRP a probable prime.
    pub is_prime: bool,
    /// The low bits of the last residue. There is none if p is 2 or composite, which needs no test.
    pub res64: Option<u64>,
    /// The proof that was written.
    pub proof: Option<PathBuf>,
}

impl Verdict {
    fn of(exponent: u64, answer: &Answer, proof: Option<PathBuf>) -> Self {
        let is_prime = answer.is_prime() == Some(true);
        Self { exponent, is_prime, res64: answer.res64().map(|res64| res64.0), proof }
    }
}

impl Session {
    /// Proves 2^`exponent` − 1 prime or composite by the Lucas-Lehmer test, with two chains that
    /// check each other.
    pub fn ll(&mut self, exponent: u64) -> Result<Verdict> {
        self.ll_chains(exponent, Chains::Two)
    }

    /// The Lucas-Lehmer test with this many chains. One takes half the time, and misses half of all
    /// hardware errors.
    pub fn ll_chains(&mut self, exponent: u64, chains: Chains) -> Result<Verdict> {
        let options = Options { chains: Some(chains), ..Options::default() };
        self.verdict(exponent, Job::ll(exponent).map(|job| job.with(options)))
    }

    /// The probable-prime test of 2^`exponent` − 1, with the Gerbicz check.
    pub fn prp(&mut self, exponent: u64) -> Result<Verdict> {
        self.prp_with(exponent, Vec::new(), ProofPower::default())
    }

    /// The probable-prime test of the cofactor that known `factors` leave, with a proof in the folder
    /// `proof` under the session's.
    pub fn prp_with(
        &mut self,
        exponent: u64,
        factors: Vec<UBig>,
        proof: ProofPower,
    ) -> Result<Verdict> {
        // What the exponent alone says of the number, it does not say of a cofactor.
        let is_cofactor = !factors.is_empty();
        let job = Job::prp(exponent, factors)
            .map(|job| job.with(Options { proof, ..Options::default() }));
        self.verdict(exponent, if is_cofactor { Ok(job?) } else { job })
    }

    /// Runs a Cert job from the bytes of its `.cert` file, and gives the hash that PrimeNet wants.
    pub fn cert(&mut self, exponent: u64, start: &[u8], squarings: u64) -> Result<String> {
        match self.test(Job::cert(exponent, start, squarings)?)?.0.answer {
            Answer::Cert { sha3_hash, .. } => Ok(sha3_hash),
            other => unreachable!("a Cert job ended in {other:?}"),
        }
    }

    /// Runs a test, moves any proof to the folder `proof` under the session's, and deletes the test's
    /// checkpoints. Gives all that is known of the run, and the proof's path.
    pub fn test(&mut self, mut job: Job) -> Result<(Outcome, Option<PathBuf>)> {
        job.options.engine = job.options.engine.or(self.options.engine);
        let finished = self.run(&job)?;
        let outcome = finished.outcome().clone();
        let proof = finished.release_proof(&self.settings.dir.join("proof")).map_err(|error| {
            Error::new(error.class(), format!("{}, but {error}", outcome.describe()))
        })?;
        finished.keep_answer().unwrap_or_else(|error| self.relay.tell(error, true));
        Ok((outcome, proof))
    }

    /// Times the first iterations of a test, and saves nothing.
    pub fn probe(&mut self, probe: &Probe) -> Result<Probed> {
        let mut probe = *probe;
        probe.options.engine = probe.options.engine.or(self.options.engine);
        let workload = probe.workload();
        let devices = self.timed_devices_for(|it| workload.estimate(it), Some(workload.trial()))?;
        let device = crate::Device::joined(devices)?.expect("there is a device");
        probe.run(&device, &self.settings, &self.relay)
    }

    /// The torture test, for this `time` and with about this much `memory` of each device. It loads the
    /// devices that were named all at once, or else the one that a first PRP test would take.
    pub fn stress(&mut self, time: Duration, memory: Option<u64>) -> Result<Vec<Stressed>> {
        let (engine, mut typical) = (self.options.engine, Probe::prp(136_279_841, 1)?);
        typical.options.engine = engine;
        let workload = typical.workload();
        let devices = self.timed_devices_for(|it| workload.estimate(it), Some(workload.trial()))?;
        Stress { time, memory, engine }.run(&devices, &self.relay)
    }

    /// What the proof in a file establishes.
    pub fn verify(&mut self, file: &Path) -> Result<Verdict> {
        self.verify_cofactor(file, &[])
    }

    /// What the proof in a file establishes of the cofactor that further known `factors` leave.
    pub fn verify_cofactor(&mut self, file: &Path, factors: &[UBig]) -> Result<Verdict> {
        let proof = Proof::read(file)?.with_factors(factors)?;
        let exponent = proof.job().form().map_or(proof.job().exponent(), |form| form.number.n);
        Ok(Verdict::of(exponent, &self.verify_proof(&proof)?, None))
    }

    /// The answer that a proof establishes.
    pub fn verify_proof(&mut self, proof: &Proof) -> Result<Answer> {
        let engine = self.options.engine;
        let device = self.joined_device_for(|devices| proof.workload(engine).estimate(devices))?;
        proof.verify(&device, engine, self.settings.load, &self.relay)
    }

    fn verdict(&mut self, exponent: u64, job: Result<Job, TestError>) -> Result<Verdict> {
        if let Err(TestError::ExponentTwo | TestError::CompositeExponent { .. }) = job {
            return Ok(Verdict { exponent, is_prime: exponent == 2, res64: None, proof: None });
        }
        let (outcome, proof) = self.test(job?)?;
        Ok(Verdict::of(exponent, &outcome.answer, proof))
    }
}
