//! Bits flipped on purpose: in sums, tables and pieces.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use residuum_device::testing::gpus;
use residuum_lanes::simd::Level;

use super::audit::Auditor;
use super::run::{prepare, retrying};
use super::sweep::Sweeper;
use super::*;
use crate::cpu::CpuWorker;
use crate::gourdon::{Leaves, Limits, Piece, Tally, Worker};
use crate::gpu::{GpuWorker, Kernels};

const X: u128 = 10u128.pow(11);
const PI_X: u128 = 4_118_054_813;

fn fresh() -> Count {
    Count::new(Parameters::for_shares(X).unwrap())
}

fn flip<T: bytemuck::Pod>(table: &mut [T], random: &mut Rng) {
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(table);
    bytes[random.usize(..bytes.len())] ^= 1 << random.u8(..8);
}

/// Runs `count` on the worker that each attempt makes, after `spoil` has had that attempt's tables.
fn run(
    count: &mut Count,
    mut spoil: impl FnMut(&mut Leaves),
    mut worker: impl for<'a> FnMut(&'a Leaves, &Host) -> Auditor<'a>,
) -> Result<u128, Error> {
    let host = &Host::new(1, Level::widest());
    retrying(count, &mut |_, _| Continue(()), &mut |count, observe| {
        let mut leaves = Leaves::new(count.parameters(), host);
        let profiles = &prepare(count, &leaves, host)?;
        spoil(&mut leaves);
        let sweeper = Sweeper { leaves: &leaves, profiles, host, rest: 0.0 };
        sweeper.run(count, &mut [worker(&leaves, host)], observe)
    })?;
    Count::merge(std::slice::from_ref(count))
}

fn sound<'a>(leaves: &'a Leaves, _: &Host) -> Auditor<'a> {
    Auditor::on_host(CpuWorker(leaves))
}

#[test]
fn a_flip_in_a_sum_is_repaired() {
    let (mut random, device) = (Rng::with_seed(1), Device::cpu(Some(1)));
    let mut count = fresh();
    for term in Term::ALL {
        let _ = count.run(&device, |_, _| Break(()));
        for _ in 0..100 {
            let (mut copy, chosen, bit) = (0, random.u32(1..=3), 1 << random.u32(..64));
            count.0.update(|state| {
                copy += 1;
                let started = state.started.as_mut().unwrap();
                started.sweeps[term as usize].tally.sum ^= if copy == chosen { bit } else { 0 };
            });
        }
    }
    assert_eq!(Count::merge(&[count]).unwrap(), PI_X);
}

#[test]
fn no_flip_in_a_saved_count_changes_the_answer() {
    let mut count = Count::new(Parameters::for_shares(1 << 24).unwrap());
    count.run(&Device::cpu(Some(1)), |_, _| Continue(())).unwrap();
    let (saved, mut refused) = (serde_json::to_vec(&count).unwrap(), 0);
    for bit in 0..8 * saved.len() {
        let mut flipped = saved.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        match serde_json::from_slice(&flipped).map(|count| Count::merge(&[count])) {
            Ok(Ok(answer)) => assert_eq!(answer, 1_077_871),
            Ok(Err(error)) => refused += usize::from(matches!(error, Error::Damaged)),
            Err(_) => {}
        }
    }
    assert!(refused > 100);
}

#[test]
fn a_flip_in_a_table_of_the_host_is_recomputed() {
    let mut random = Rng::with_seed(2);
    for table in 0..7 {
        let (mut count, mut attempts) = (fresh(), 0);
        let spoil = |leaves: &mut Leaves| {
            attempts += 1;
            match table {
                _ if attempts > 1 => {}
                0 => flip(&mut leaves.primes.list, &mut random),
                1 => flip(&mut leaves.composites.numbers, &mut random),
                2 => flip(&mut leaves.composites.keys, &mut random),
                3 => flip(&mut leaves.runs, &mut random),
                4 => flip(&mut leaves.sieving.table, &mut random),
                5 => flip(&mut leaves.stages, &mut random),
                // This one sends a look-up out of bounds.
                _ => leaves.primes.list[1000] ^= 1 << 20,
            }
        };
        assert_eq!(run(&mut count, spoil, sound).unwrap(), PI_X);
        assert_eq!(count.faults(), [Fault::Memory { place: "the host".to_owned() }]);
    }
}

#[test]
fn tables_that_keep_changing_give_no_answer() {
    let mut count = fresh();
    let ended = run(&mut count, |leaves| leaves.composites.keys[9] ^= 1, sound);
    assert!(matches!(ended, Err(Error::Faulty(Fault::Memory { .. }))), "{ended:?}");
    assert_eq!(run(&mut count, |_| (), sound).unwrap(), PI_X);
}

#[test]
fn a_flip_in_a_table_of_a_gpu_is_recomputed() {
    for gpu in gpus() {
        let (mut count, mut attempts) = (fresh(), 0);
        let kernels = Kernels::for_count(&gpu, &count.parameters()).unwrap();
        let answer = run(
            &mut count,
            |_| (),
            |leaves, host| {
                let worker = GpuWorker::new(kernels.clone(), leaves, host).unwrap();
                attempts += 1;
                if attempts == 1 {
                    kernels
                        .queue
                        .write(&worker.primes, 1000, &[leaves.primes.list[1000] ^ 2])
                        .unwrap();
                }
                Auditor::on_gpu(worker, &gpu)
            },
        );
        assert_eq!(answer.unwrap(), PI_X);
        assert_eq!(count.faults(), [Fault::Memory { place: gpu.to_string() }]);
    }
}

/// A thread that takes short pieces, and adds to each sum the error that the function gives.
struct Flaky<'a, F>(CpuWorker<'a>, F);

impl<F: Fn() -> i128 + Send> Worker for Flaky<'_, F> {
    fn limits(&self, _: Term) -> Limits {
        Limits { leaves: u64::MAX, words: 128, threads: 1 }
    }

    fn tally(&mut self, term: Term, piece: &Piece) -> Result<Tally, Error> {
        let mut tally = self.0.tally(term, piece)?;
        tally.sum += self.1();
        Ok(tally)
    }
}

fn run_flaky(
    count: &mut Count,
    name: &str,
    error: &'static (dyn Fn() -> i128 + Sync),
) -> Result<u128, Error> {
    run(
        count,
        |_| (),
        |leaves, _| Auditor::new(Flaky(CpuWorker(leaves), error), name.to_owned(), Duration::ZERO),
    )
}

#[test]
fn a_device_that_is_often_wrong_is_caught_and_still_gives_the_answer() {
    static PIECES: AtomicU32 = AtomicU32::new(0);
    // The sample starts with the second piece. The first is wrong too, and so is every tenth.
    let error = &|| match PIECES.fetch_add(1, Relaxed) {
        piece if piece == 1 || piece % 10 == 0 => 1 << (piece % 23),
        _ => 0,
    };
    let mut count = fresh();
    assert_eq!(run_flaky(&mut count, "flaky", error).unwrap(), PI_X);
    assert!(matches!(count.faults(), [Fault::Audit { .. }]));

    // The next count on that device has every piece audited from its start.
    let mut count = fresh();
    assert_eq!(run_flaky(&mut count, "flaky", error).unwrap(), PI_X);
    assert!(count.faults().is_empty());
}

#[test]
fn a_device_that_always_makes_one_mistake_gives_no_answer() {
    let mut count = fresh();
    let ended = run_flaky(&mut count, "broken", &|| 1024);
    assert!(matches!(ended, Err(Error::Faulty(Fault::Audit { .. }))), "{ended:?}");
    assert_eq!(run(&mut count, |_| (), sound).unwrap(), PI_X);
}
