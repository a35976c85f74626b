//! Whole tests of Mersenne numbers, and their proofs.

use std::path::{Path, PathBuf};

use super::{Result, Session};
use crate::mersenne::{
    self, Answer, Error, Job, Outcome, Probe, Probed, Proof, ProofPower, Settings, Workload,
};
use crate::{Device, UBig};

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
    /// Proves 2^`exponent` − 1 prime or composite by the Lucas-Lehmer test.
    pub fn ll(&mut self, exponent: u64) -> Result<Verdict> {
        self.test(exponent, Job::ll(exponent), ProofPower::default())
    }

    /// The probable-prime test of 2^`exponent` − 1, with the Gerbicz check.
    pub fn prp(&mut self, exponent: u64) -> Result<Verdict> {
        self.prp_with(exponent, Vec::new(), ProofPower::default())
    }

    /// The same for the cofactor that known `factors` leave, and with a proof in the folder `proof`
    /// under the session's.
    pub fn prp_with(
        &mut self,
        exponent: u64,
        factors: Vec<UBig>,
        proof: ProofPower,
    ) -> Result<Verdict> {
        // What the exponent alone says of the number, it does not say of a cofactor.
        let is_cofactor = !factors.is_empty();
        let job = Job::prp(exponent, factors);
        self.test(exponent, if is_cofactor { Ok(job?) } else { job }, proof)
    }

    /// Times the first iterations of a test, and saves nothing.
    pub fn probe(&mut self, probe: &Probe) -> Result<Probed> {
        let device = self.device_for(&probe.workload())?;
        Ok(probe.run(&device, &self.settings, &mut self.relay)?)
    }

    /// What the proof in a file establishes.
    pub fn verify(&mut self, file: &Path) -> Result<Verdict> {
        let proof = Proof::read(file)?;
        let device = self.device_for(&proof.workload())?;
        let Settings { engine, load, .. } = self.settings;
        let answer = proof.verify(&device, engine, load, &mut self.relay)?;
        Ok(Verdict::of(proof.job().exponent(), &answer, None))
    }

    /// Runs a Cert job from the bytes of its `.cert` file, and gives the hash that PrimeNet wants.
    pub fn cert(&mut self, exponent: u64, start: &[u8], squarings: u64) -> Result<String> {
        match self.finish(&Job::cert(exponent, start, squarings)?, ProofPower::default())?.0.answer
        {
            Answer::Cert { sha3_hash, .. } => Ok(sha3_hash),
            other => unreachable!("a Cert job ended in {other:?}"),
        }
    }

    fn test(
        &mut self,
        exponent: u64,
        job: Result<Job, Error>,
        proof: ProofPower,
    ) -> Result<Verdict> {
        match job {
            Err(Error::ExponentTwo | Error::CompositeExponent { .. }) => {
                Ok(Verdict { exponent, is_prime: exponent == 2, res64: None, proof: None })
            }
            job => {
                let (outcome, proof) = self.finish(&job?, proof)?;
                Ok(Verdict::of(exponent, &outcome.answer, proof))
            }
        }
    }

    /// Runs a job, releases its proof and clears its state away.
    fn finish(&mut self, job: &Job, proof: ProofPower) -> Result<(Outcome, Option<PathBuf>)> {
        let device = self.device_for(&job.workload())?;
        let settings = Settings { proof, ..self.settings.clone() };
        let finished = mersenne::run(job, &device, &settings, &mut self.relay)?;
        let proof = finished.release_proof(&settings.dir.join("proof"))?;
        let outcome = finished.outcome().clone();
        finished.keep_answer().unwrap_or_else(|error| self.relay.tell(error, true));
        Ok((outcome, proof))
    }

    fn device_for(&mut self, workload: &Workload) -> Result<Device> {
        let (engine, threads) = (self.options.engine, self.options.threads);
        match Device::joined(self.named.clone())? {
            Some(device) => Ok(device),
            None => Ok(mersenne::fastest_device(workload, engine, threads, &mut self.relay)?),
        }
    }
}
