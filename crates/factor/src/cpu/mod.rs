//! The processor: each thread sieves a segment in its first-level cache, and tests it in SIMD lanes.

mod powers;
mod segments;

use residuum_lanes::{Scalar, simd};

pub(crate) use self::powers::Powers;
use self::segments::{Next, SEGMENT_LENGTH, Segments};
use crate::Method;
use crate::backend::{Backend, Findings, LevelKernel, Probe};
use crate::level::{Batch, Level};
use crate::method::Ladder;
use crate::sieve::Sieve;

/// A prime costs a mispredicted branch in each segment, and above this it saves less than that.
const SIEVE_BOUND: u32 = SEGMENT_LENGTH / 2;

pub(crate) fn open(threads: usize, simd: simd::Level) -> Backend {
    use Method::*;
    let methods = match simd.width() {
        // Without SIMD there may be no fused product either.
        1 => vec![Int32, Int24, Mixed, Fp64, Mixed32],
        _ => vec![Fp64, Mixed, Int32, Mixed32, Int24],
    };
    let mut last_sieve = None;
    let load = move |level: &Level, methods: &[Method], _| {
        let sieve = Sieve::for_level(level, SIEVE_BOUND, &mut last_sieve);
        let load = |&method: &Method| {
            let (ladder, own) = (method.ladder(level), sieve.clone());
            let sift = Box::new(move |_, batch: &_, probe: &_| {
                Ok(sift(simd, (method, ladder), &own, batch, probe))
            });
            Ok(LevelKernel { exponent: level.exponent, method, ladder, sieve: sieve.clone(), sift })
        };
        Ok(methods.iter().map(load).collect())
    };
    Backend { workers: threads, methods, load: Box::new(load) }
}

fn sift(
    simd: simd::Level,
    (method, ladder): (Method, Ladder),
    sieve: &Sieve,
    batch: &Batch,
    probe: &Probe,
) -> Findings {
    let mut findings = Findings { segment_length: SEGMENT_LENGTH, ..Findings::default() };
    let mut segments = Segments::new(sieve, batch);
    let (mut indices, mut words) = (Vec::new(), Vec::new());
    for start in (0..batch.len).step_by(SEGMENT_LENGTH as usize) {
        let length = SEGMENT_LENGTH.min(batch.len - start);
        let survivors =
            simd.dispatch(Next { segments: &mut segments, start, length, indices: &mut indices });
        if let Some(at) = probe.window.checked_sub(start).filter(|&at| at < length) {
            findings.window = segments.window(at);
        }

        simd.dispatch(Powers { method, ladder, batch, indices: &indices, words: &mut words });
        for (&index, &word) in indices.iter().zip(&words) {
            if Probe::matches(Scalar, word as u32, probe.targets, probe.mask)
                && findings.reports.len() < Findings::MAX_REPORTS
            {
                findings.reports.push([index as u32, word as u32]);
            }
        }
        findings.counts.push([survivors, words.len() as u32]);
    }
    findings
}
