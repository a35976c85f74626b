//! The processor: each thread sieves a segment in its first-level cache, and tests it in SIMD lanes.

mod powers;
mod segments;

use std::sync::Arc;

use residuum_lanes::{Scalar, simd};

pub(crate) use self::powers::Powers;
use self::segments::{SEGMENT_LENGTH, Segments};
use crate::level::{Batch, Level};
use crate::machine::{Findings, Loaded, Machine, Probe, Sifter};
use crate::method::Ladder;
use crate::sieve::Sieve;
use crate::{Method, Result};

/// A prime costs a mispredicted branch in each segment, and above this it saves less than that.
const SIEVE_BOUND: u32 = SEGMENT_LENGTH / 2;

pub(crate) struct CpuMachine {
    threads: usize,
    simd: simd::Level,
    sieve: Option<Arc<Sieve>>,
}

impl CpuMachine {
    pub fn new(threads: usize, simd: simd::Level) -> Self {
        Self { threads, simd, sieve: None }
    }
}

impl Machine for CpuMachine {
    fn workers(&self) -> usize {
        self.threads
    }

    fn methods(&self) -> Vec<Method> {
        match self.simd.width() {
            // Without SIMD there may be no fused product either.
            1 => vec![Method::Int32, Method::Int24, Method::Mixed, Method::Fp64],
            _ => vec![Method::Fp64, Method::Mixed, Method::Int32, Method::Int24],
        }
    }

    fn load(&mut self, level: &Level, methods: &[Method], _: bool) -> Result<Vec<Loaded>> {
        let sieve = Sieve::for_level(level, SIEVE_BOUND, &mut self.sieve);
        let load = |&method: &Method| -> Loaded {
            let ladder = method.ladder(level);
            Ok(Box::new(CpuSifter { simd: self.simd, sieve: sieve.clone(), method, ladder }))
        };
        Ok(methods.iter().map(load).collect())
    }
}

struct CpuSifter {
    simd: simd::Level,
    sieve: Arc<Sieve>,
    method: Method,
    ladder: Ladder,
}

impl Sifter for CpuSifter {
    fn sieve(&self) -> &Sieve {
        &self.sieve
    }

    fn ladder(&self) -> &Ladder {
        &self.ladder
    }

    fn sift(&self, _: usize, batch: &Batch, probe: &Probe) -> Result<Findings> {
        let mut findings = Findings { segment_length: SEGMENT_LENGTH, ..Findings::default() };
        let mut segments = Segments::new(&self.sieve, batch);
        let (mut indices, mut words) = (Vec::new(), Vec::new());
        for start in (0..batch.len).step_by(SEGMENT_LENGTH as usize) {
            let length = SEGMENT_LENGTH.min(batch.len - start);
            let survivors = segments.next(self.simd, start, length, &mut indices);
            if let Some(at) = probe.window.checked_sub(start).filter(|&at| at < length) {
                findings.window = segments.window(at);
            }

            let (method, ladder) = (self.method, self.ladder);
            self.simd.dispatch(Powers {
                method,
                ladder,
                batch,
                indices: &indices,
                words: &mut words,
            });
            for (&index, &word) in indices.iter().zip(&words) {
                if Probe::matches(Scalar, word as u32, probe.targets, probe.mask)
                    && findings.reports.len() < Findings::MAX_REPORTS
                {
                    findings.reports.push([index as u32, word as u32]);
                }
            }
            findings.ledger.push([survivors, words.len() as u32]);
        }
        Ok(findings)
    }
}
