//! The checks on every batch. A false "no factor" looks like any other, so a kernel must prove itself
//! on the real candidates each time:
//!
//! - The kernel is given the residue of a random prime candidate, and must find which one that is.
//! - The kernel matches only some bits, so it reports a sample of residues, which are recomputed.
//! - The kernel shows a random word of its sieve, where each candidate struck out must deserve it.
//! - The kernel counts each segment's survivors and tests apart. They must agree, and suit the sieve.

use fastrand::Rng;
use residuum_lanes::Scalar;

use crate::backend::{Findings, LevelKernel, Probe};
use crate::level::Batch;
use crate::{Error, Result, host};

/// A shorter batch costs the host less than its audit would.
pub(crate) const MIN_KERNEL_BATCH: u32 = 256;
/// Between this many residues and twice as many are reported by chance.
const SAMPLE: f64 = 16.0;

/// How a kernel failed its audit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Fault {
    #[error("it missed the answer planted at {q}")]
    MissedPlant { q: u128 },
    #[error("its residue modulo {q} is wrong")]
    WrongResidue { q: u128 },
    #[error("it reported a candidate that it was not asked for")]
    StrayReport,
    #[error("its sieve struck out {q}, which no sieving prime divides")]
    WronglyStruck { q: u128 },
    #[error("it accounted for {found} segments of {expected}")]
    MissingSegments { found: usize, expected: usize },
    #[error("it tested {tested} candidates of a segment that has {survivors}")]
    Untested { survivors: u32, tested: u32 },
    #[error("its sieve left {survivors} candidates in a segment, where about {expected} belong")]
    Density { survivors: u32, expected: u32 },
}

impl LevelKernel {
    /// The divisors in a batch, found under audit and each confirmed by the host.
    pub fn search(&self, worker: usize, batch: &Batch, random: &mut Rng) -> Result<Vec<u128>> {
        let Some((plant, planted_word)) = self.plant(batch, random) else {
            return Ok(host::search(batch, self.exponent));
        };
        let probe = self.probe(batch, planted_word, random);
        let findings = (self.sift)(worker, batch, &probe)?;
        let failed = |fault| Error::Audit { method: self.method, fault };

        self.check_counts(batch, &findings).map_err(failed)?;
        self.check_window(batch, &probe, &findings).map_err(failed)?;
        let mut divisors = self.check_reports(batch, &probe, &findings).map_err(failed)?;
        if findings.reports.len() >= Findings::MAX_REPORTS {
            // So many right residues match only where they follow a pattern, as 2^p − 2^j·q does.
            let [first, second] = batch.halves();
            divisors = self.search(worker, &first, random)?;
            divisors.extend(self.search(worker, &second, random)?);
        } else if !findings.reports.contains(&[plant, planted_word]) {
            let q = batch.candidate(plant);
            // A pseudoprime may have been struck out with good reason.
            if !self.sieve.strikes(q) {
                return Err(failed(Fault::MissedPlant { q }));
            }
        }
        Ok(divisors)
    }

    fn residue(&self, q: u128) -> u128 {
        host::power_of_two(self.ladder.power.into(), q)
    }

    /// A random candidate that survives the sieve, and the word that any sound kernel gives for it.
    fn plant(&self, batch: &Batch, random: &mut Rng) -> Option<(u32, u32)> {
        if batch.len < MIN_KERNEL_BATCH {
            return None;
        }
        let start = random.u32(..batch.len);
        (start..batch.len).chain(0..start).find_map(|index| {
            let q = batch.candidate(index);
            let residue = self.residue(q);
            (residue < q / 4 && host::passes_fermat(q)).then_some((index, residue as u32))
        })
    }

    fn probe(&self, batch: &Batch, planted_word: u32, random: &mut Rng) -> Probe {
        let mut targets = [self.ladder.target, planted_word];
        random.shuffle(&mut targets);
        let survivors = f64::from(batch.len) * self.sieve.density;
        let mask_bits = ((2.0 * survivors / SAMPLE) as u32).max(1).ilog2();
        let window = random.u32(..batch.len / 32) * 32;
        Probe { targets, mask: (1 << mask_bits) - 1, window }
    }

    fn check_counts(&self, batch: &Batch, findings: &Findings) -> Result<(), Fault> {
        let starts = (0..batch.len).step_by(findings.segment_length as usize);
        let (found, expected) = (findings.counts.len(), starts.len());
        if found != expected {
            return Err(Fault::MissingSegments { found, expected });
        }
        for (start, &[survivors, tested]) in starts.zip(&findings.counts) {
            let length = findings.segment_length.min(batch.len - start);
            let expected = f64::from(length) * self.sieve.density;
            // Ten deviations of a Poisson count, which varies more than a sieve's does.
            let slack = 10.0 * expected.sqrt() + 0.01 * expected + 16.0;
            if tested != survivors {
                return Err(Fault::Untested { survivors, tested });
            } else if (f64::from(survivors) - expected).abs() > slack {
                return Err(Fault::Density { survivors, expected: expected as u32 });
            }
        }
        Ok(())
    }

    fn check_window(&self, batch: &Batch, probe: &Probe, findings: &Findings) -> Result<(), Fault> {
        let struck = (0..32).filter(|bit| findings.window >> bit & 1 == 1);
        // A number that fails Fermat's test is no divisor, whatever struck it.
        let wrong = struck
            .map(|bit| batch.candidate(probe.window + bit))
            .find(|&q| host::passes_fermat(q) && !self.sieve.strikes(q));
        wrong.map_or(Ok(()), |q| Err(Fault::WronglyStruck { q }))
    }

    /// The divisors among the reports.
    fn check_reports(
        &self,
        batch: &Batch,
        probe: &Probe,
        findings: &Findings,
    ) -> Result<Vec<u128>, Fault> {
        let mut divisors = Vec::new();
        for &[index, word] in &findings.reports {
            if index >= batch.len || !Probe::matches(Scalar, word, probe.targets, probe.mask) {
                return Err(Fault::StrayReport);
            }
            let q = batch.candidate(index);
            let residue = self.residue(q);
            if !is_word_of(word, residue, q) {
                return Err(Fault::WrongResidue { q });
            }
            if residue == self.ladder.target.into() && host::divides(q, self.exponent) {
                divisors.push(q);
            }
        }
        Ok(divisors)
    }
}

/// Whether `word` keeps the promise of [`Arithmetic::word`](crate::method::Arithmetic::word).
pub(crate) fn is_word_of(word: u32, residue: u128, q: u128) -> bool {
    word == residue as u32 || residue >= q / 4 && word == residue.wrapping_sub(q) as u32
}
