//! Each method against the oracle, and each device's sieve against trial division.

use std::io::Write;
use std::path::Path;
use std::{fs, io};

use fastrand::Rng;
use residuum_device::Device;
use residuum_lanes::simd;

use super::{KNOWN, around, audit, devices, load, open, oracle};
use crate::audit::is_word_of;
use crate::backend::{Findings, Probe};
use crate::cpu::Powers;
use crate::gpu::{self, BlockShape};
use crate::level::Batch;
use crate::method::{Ladder, MIN_KERNEL_BITS};
use crate::{EXPONENT_BITS, Method, Search, Settings, Silent, Tally, run, selftest};

#[test]
fn every_method_matches_the_oracle_at_every_length() {
    let mut random = Rng::with_seed(1);
    for method in Method::ALL {
        for bits in method.bits() {
            let (least, step) = (1u128 << (bits - 1), 2 * random.u64(1..1 << (bits - 10).min(47)));
            let span = 128 * u128::from(step);
            let anywhere = random.u128(least..2 * least - span) | 1;
            for first in [least + 1, anywhere, 2 * least - 1 - span] {
                let exponent = match random.u32(..4) {
                    0 => u64::from(bits) | 1,
                    1 => (1 << EXPONENT_BITS) - 1,
                    _ => random.u64(97..1 << EXPONENT_BITS) | 1,
                };
                let ladder = Ladder::new(exponent, bits, method.radix(bits).0);
                let (batch, indices) = (&Batch { first, step, len: 129 }, Vec::from_iter(0..129));
                let candidates = (0..batch.len).map(|index| batch.candidate(index));
                let expected = Vec::from_iter(candidates.map(|q| (q, oracle(ladder.power, q))));
                for simd in simd::Level::all() {
                    let words = &mut Vec::new();
                    simd.dispatch(Powers { method, ladder, batch, indices: &indices, words });
                    assert_eq!(words.len(), expected.len());
                    for (&word, &(q, residue)) in words.iter().zip(&expected) {
                        assert!(
                            is_word_of(word as u32, residue, q),
                            "{method} {simd} {ladder:?} {q}"
                        );
                    }
                }
            }
        }
    }
}

/// Each of `rows`, by every kernel that reaches it.
fn find_each(rows: &[(u64, u128)], is_long: bool) {
    for device in devices() {
        let mut backend = open(device);
        for &(exponent, q) in rows {
            let (level, batch) = around(exponent, q, 400);
            let mut methods = backend.methods.clone();
            methods.retain(|method| method.bits().contains(&level.bits));
            for (&method, kernel) in
                methods.iter().zip((backend.load)(&level, &methods, is_long).unwrap())
            {
                let kernel = kernel.unwrap();
                // Asked directly, since the audit leaves a short batch to the host.
                let target = kernel.ladder.target;
                let probe = Probe { targets: [!target, target], mask: u32::MAX, window: 0 };
                let index = ((q - batch.first) / u128::from(batch.step)) as u32;
                let reports = (kernel.sift)(0, &batch, &probe).unwrap().reports;
                assert_eq!(reports, [[index, target]], "{q} by {method} on {device}");
                assert_eq!(audit(&kernel, &batch).unwrap(), [q]);
            }
        }
    }
}

#[test]
fn every_device_passes_its_selftest() {
    for device in devices() {
        let mut passed = Vec::new();
        selftest(device, |method, _, outcome| passed.push(outcome.map(|()| method).unwrap()))
            .unwrap();
        assert!(open(device).methods.iter().all(|method| passed.contains(method)));
    }
}

#[test]
fn straight_kernels_find_a_known_divisor() {
    find_each(&KNOWN[3..4], true);
}

#[test]
fn every_shared_divisor_is_found() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/vectors/factors.csv");
    let Ok(text) = fs::read_to_string(&path) else {
        let _ = writeln!(io::stderr(), "skipped: there is no {}", path.display());
        return;
    };
    let rows = text.lines().skip(1).map(|line| line.split_once(',').unwrap());
    let rows = rows.map(|(p, q)| (p.parse::<u64>().unwrap(), q.parse::<u128>().unwrap()));
    let (long, short): (Vec<_>, Vec<_>) = rows.partition(|(_, q)| q.ilog2() + 1 >= MIN_KERNEL_BITS);
    assert!(!long.is_empty() && !short.is_empty());
    find_each(&long, false);
    for (exponent, q) in short {
        let search = Search::bits(exponent, q.ilog2(), q.ilog2() + 1).unwrap();
        let mut tally = Tally::default();
        run(&search, &mut tally, &devices()[0], &Settings::default(), &Silent).unwrap();
        assert!(tally.divisors().any(|found| found == q), "{q}");
    }
}

#[test]
fn sieves_leave_just_what_trial_division_leaves() {
    // 223 divides 2^37 − 1, so the sieve must spare it, and 37 itself.
    for (exponent, q, reach) in
        [(KNOWN[3].0, KNOWN[3].1, 1 << 20), (37, 616_318_177 + 74 * 4620 * 250_000, 40_000)]
    {
        let (level, batch) = around(exponent, q, reach);
        let batch = Batch { len: batch.len.min(300_001), ..batch };
        for device in devices() {
            // Segments so short that primes of every kind strike them.
            let mut backend = match device {
                Device::Gpu(card) => {
                    let usual = BlockShape::of(card).unwrap();
                    gpu::open(card, BlockShape { segment_words: 300, depth: 2, ..usual }).unwrap()
                }
                Device::Cpu(_) => open(device),
            };
            let kernel = load(&mut backend, &level, Method::Int32);
            let primes = &kernel.sieve.primes;
            assert_eq!([37, 223].map(|prime| primes.contains(&prime)), [exponent != 37; 2]);

            let mut survives = vec![true; batch.len as usize];
            for &prime in primes {
                let remainder = |x: u128| (x % u128::from(prime)) as u32;
                let step = remainder(batch.step.into());
                let next = |&rest: &u32| Some((rest + step).min((rest + step).wrapping_sub(prime)));
                let mut rests = std::iter::successors(Some(remainder(batch.first)), next);
                let struck = survives.iter_mut().skip(rests.position(|rest| rest == 0).unwrap());
                struck.step_by(prime as usize).for_each(|survives| *survives = false);
            }

            // With no mask every survivor is reported, as far as there is room.
            let probe = Probe { targets: [0; 2], mask: 0, window: 64 };
            let Findings { counts, segment_length, window, .. } =
                (kernel.sift)(0, &batch, &probe).unwrap();
            let count = |segment: &[bool]| [segment.iter().filter(|&&it| it).count() as u32; 2];
            assert_eq!(counts, Vec::from_iter(survives.chunks(segment_length as usize).map(count)));
            assert!((0..32).all(|bit| survives[64 + bit] == (window >> bit & 1 == 0)));
            let reports = (kernel.sift)(0, &Batch { len: 2001, ..batch }, &probe).unwrap().reports;
            let mut tested = Vec::from_iter(reports.iter().map(|report| report[0] as usize));
            tested.sort();
            assert_eq!(
                tested,
                Vec::from_iter((0..2001).filter(|&index| survives[index])),
                "{device}"
            );
        }
    }
}

#[test]
fn a_flood_of_equal_residues_is_no_fault() {
    // Just below 2^78, 2^107 mod q is 2^107 − 2^29·q, whose low word is the same all through a class.
    let exponent = 107;
    let k = (1 << 78) / (2 * u128::from(exponent));
    let level =
        Search::multipliers(exponent, k - 4620 * 20_000, k).unwrap().levels().next().unwrap();
    let batch = level.cursor(0).take(Batch::MAX_LEN).unwrap().1;
    for device in devices() {
        let mut backend = open(device);
        let method = if backend.methods.contains(&Method::Fp64) { Method::Fp64 } else { continue };
        let kernel = load(&mut backend, &level, method);
        let word = oracle(kernel.ladder.power, batch.first) as u32;
        let probe = Probe { targets: [word; 2], mask: u32::MAX, window: 0 };
        assert_eq!((kernel.sift)(0, &batch, &probe).unwrap().reports.len(), Findings::MAX_REPORTS);
        assert_eq!(audit(&kernel, &batch).unwrap(), []);
    }
}
