//! Planted factors against an independent oracle, with flipped bits, kills and stops.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use dashu_int::UBig;
use dashu_int::ops::Gcd;
use fastrand::Rng;
use num_modular::{ModularCoreOps, ModularPow};
use parking_lot::Mutex;
use residuum_device::Device;
use residuum_dwt::Operation;
use residuum_job::{Disk, ErrorClass, Progress, Result, Settings, Silent, Status, run};
use residuum_word::{is_prime, prime_factors};

use super::machine::Machine;
use super::{Answer, Form, Job, Method, Options, expected_curves, pm1_probability};

#[derive(Clone, Copy)]
enum Mishap {
    /// Flips a bit of a register or of the table, as chosen by the seed.
    Flip(u64),
    /// Zeroes every register.
    Zero,
    Kill,
    /// Spoils every product of stage 2 in the same way, as a damaged table would.
    Lasting,
}

thread_local! {
    /// The operations run so far, and what is to happen after how many.
    static OPERATIONS: Cell<usize> = const { Cell::new(0) };
    static MISHAP: Cell<Option<(usize, Mishap)>> = const { Cell::new(None) };
    /// What the time of a polynomial stage 2 is multiplied by, to force or avoid it. NaN forbids it.
    static POLYNOMIAL_PRICE: Cell<f64> = const { Cell::new(1e9) };
}

pub(super) fn reprice_polynomials(seconds: f64) -> Option<f64> {
    Some(seconds * POLYNOMIAL_PRICE.get()).filter(|seconds| !seconds.is_nan())
}

/// Runs a list up to the mishap, if that falls in it, and gives the rest.
pub(super) fn tamper<'o>(machine: &mut Machine, list: &'o [Operation]) -> &'o [Operation] {
    let before = OPERATIONS.replace(OPERATIONS.get() + list.len());
    let Some((at, mishap)) = MISHAP.get().filter(|&(at, _)| at < OPERATIONS.get()) else {
        return list;
    };
    if matches!(mishap, Mishap::Lasting) {
        let is_stage2 = machine.context.run.reporter.progress.stage.as_deref() == Some("stage 2");
        for operation in list {
            machine.ring.run(&[*operation]).unwrap();
            if is_stage2 && let Operation::Multiply { to, .. } = *operation {
                let spoilt = machine.ring.read(to).unwrap() ^ UBig::from(4u8);
                machine.ring.write(to, &spoilt).unwrap();
            }
        }
        return &[];
    }
    MISHAP.set(None);
    let ((first, rest), ring) = (list.split_at(at - before), &mut machine.ring);
    ring.run(first).unwrap();
    match mishap {
        Mishap::Flip(seed) if seed % 4 == 2 && ring.damage_table(Rng::with_seed(seed).u64(..)) => {}
        Mishap::Kill | Mishap::Lasting => resume_unwind(Box::new(())),
        Mishap::Zero => {
            machine.allocated.iter().for_each(|&it| ring.write(it, &UBig::ZERO).unwrap())
        }
        Mishap::Flip(seed) => {
            let mut random = Rng::with_seed(seed);
            // Half the flips hit what was just computed, which is sure to matter.
            let latest = first.last().and_then(|it| it.target()).filter(|_| random.bool());
            let register = latest.unwrap_or_else(|| *random.choice(&machine.allocated).unwrap());
            let (member, bit) =
                (random.usize(..ring.plan().batch()), random.u64(..ring.exponent()));
            let flipped = ring.read_member(register, member).unwrap() ^ (UBig::ONE << bit as usize);
            ring.write_member(register, member, &flipped).unwrap();
        }
    }
    rest
}

#[derive(Debug)]
struct UnsyncedDisk;

impl Disk for UnsyncedDisk {
    fn write(&self, path: &Path, parts: &[&[u8]]) -> std::io::Result<()> {
        std::fs::write(path, parts.concat())
    }
}

fn settings(dir: &Path) -> Settings {
    Settings { dir: dir.into(), disk: Arc::new(UnsyncedDisk), ..Settings::default() }
}

fn bounds(b1: u64, b2: u64) -> Options {
    Options { b1: Some(b1), b2: Some(b2), ..Options::default() }
}

fn curves(p: u64, sigma: u64, curves: u64, options: Options) -> Job {
    Job::new(p, Method::Ecm { curves, sigma: Some(sigma) }, options).unwrap()
}

fn run_in(job: &Job, settings: &Settings) -> Result<Answer> {
    run(job, &[Device::cpu(Some(1))], settings, &Silent)
}

fn answer(job: &Job) -> Answer {
    let answer = run_in(job, &settings(tempfile::tempdir().unwrap().path())).unwrap();
    assert_eq!(answer.errors, 0, "{job:?}");
    answer
}

fn factors(answer: &Answer) -> Vec<u128> {
    answer.factors.iter().map(|factor| factor.try_into().unwrap()).collect()
}

fn pm1(p: u64, options: Options) -> Vec<u128> {
    factors(&answer(&Job::pm1(p, options).unwrap()))
}

fn trials(quick: u64) -> u64 {
    std::env::var("RESIDUUM_FAULT_TRIALS").map_or(quick, |trials| trials.parse().unwrap())
}

/// The least bounds at which a group element of this order is found.
fn least_bounds(order: u64) -> (u64, u64) {
    let power_of = |q: u64| {
        let e = (1..=order.ilog(q)).take_while(|&e| order.is_multiple_of(q.pow(e))).count();
        (q.pow(e as u32), e)
    };
    let mut powers =
        Vec::from_iter(prime_factors(order.into()).iter().map(|&q| power_of(q as u64)));
    powers.sort_unstable();
    match powers[..] {
        [.., (b1, _), (b2, 1)] => (b1, b2),
        [(b2, 1)] => (2, b2),
        [.., (b1, _)] => (b1, b1),
        [] => (2, 2),
    }
}

/// Exponents with a prime factor 2kp + 1 for a k in the range, found by trial.
fn planted(ks: std::ops::Range<u64>) -> impl Iterator<Item = (u64, u64, u64)> {
    (1201..2400_u64).filter(|&p| is_prime(p.into())).filter_map(move |p| {
        let q = (1..ks.end).map(|k| 2 * k * p + 1).find(|q| 2u64.powm(p, q) == 1)?;
        Some((p, q, q / (2 * p))).filter(|it| ks.contains(&it.2))
    })
}

#[test]
fn pm1_finds_planted_factors_at_their_least_bounds() {
    let mut cases = 0;
    for (p, q, k) in planted(2..3000) {
        let (b1, b2) = least_bounds(k);
        // The greatest prime lies at B2, just under it, and just above B1.
        for (price, b1, b2) in [
            (1e9, b1, b2),
            (1e-9, b1, b2),
            (1e9, b1.max(b2 - 1), b2 + 1),
            (1e-9, b1.max(b2 - 1), b2 + 99),
        ] {
            POLYNOMIAL_PRICE.set(price);
            let mut options = bounds(b1, b2);
            while !options.known_factors.contains(&q.into()) {
                let found = pm1(p, options.clone());
                assert!(!found.is_empty(), "M{p} at {b1}, {b2} misses {q}");
                options.known_factors.extend(found.into_iter().map(UBig::from));
            }
        }
        cases += 1;
    }
    assert!(cases > 30);
}

#[test]
fn published_factors_are_found_at_their_bounds_and_not_below() {
    for price in [1e9, 1e-9] {
        POLYNOMIAL_PRICE.set(price);
        for (p, q, b1, b2) in [(3203, 24_815_594_831, 61, 977), (4201, 103_434_022_487, 6889, 6889)]
        {
            let found = answer(&Job::pm1(p, bounds(b1, b2)).unwrap());
            assert_eq!((factors(&found), found.b1, found.b2), (vec![q], b1, b2));
            assert_eq!(
                found.stage2.map(|it| it.polynomials.is_some()),
                (b2 > b1).then_some(price < 1.0)
            );
            assert_eq!(pm1(p, bounds(b1 - 1, b1 - 1)), []);
        }
    }
    assert_eq!(pm1(8081, bounds(281, 1619)), [56_994_371_767, 272_050_792_367]);
    let found = answer(&curves(2729, 955_433_894_828, 1, bounds(431, 24_919)));
    assert_eq!((factors(&found), found.stage()), (vec![209_927_680_956_001], Some(2)));
}

/// Each method of the ring, with factors from a search by trial whose q − 1 is within reach.
#[test]
fn other_forms_give_up_their_smooth_factors() {
    let numbers = [
        ("2^5003+1", 10_006),
        ("3*2^5011+1", 2),
        ("1566^512+1", 1024),
        ("7*3^3302-2", 2),
        ("3^3303-1", 6606),
        ("M5005", 10_010),
        ("5*2^902+3", 2),
    ];
    for ((name, order), price) in numbers.into_iter().flat_map(|it| [(it, 1e9), (it, 1e-9)]) {
        POLYNOMIAL_PRICE.set(price);
        let form = Form::named(name).unwrap();
        let remainder = |q: u64| {
            let c = form.c.rem_euclid(q as i64) as u64;
            form.b.powm(form.n, &q).mulm(form.k, &q).addm(c, &q)
        };
        let small = residuum_primes::Primes::new(2..=300_000).filter(|&q| remainder(q) == 0);
        let expected = Vec::from_iter(small.filter(|&q| {
            q == 2 || matches!(least_bounds((q - 1) / (q - 1).gcd(order)), (..=64, ..=9000))
        }));
        assert!(expected.iter().any(|&q| q > 2), "{name}");
        let mut options = bounds(64, 9000);
        options.known_factors.extend(expected.contains(&2).then(|| 2u8.into()));
        loop {
            let found = answer(&Job::of_form(form, Method::Pm1, options.clone()).unwrap());
            if found.factors.is_empty() {
                assert_eq!(found.b2, 9000, "{name}");
                break;
            }
            options.known_factors.extend(found.factors);
        }
        assert!(expected.iter().all(|&q| options.known_factors.contains(&q.into())), "{name}");
    }
}

/// Published factors of F12: 7·2^14 + 1, 397·2^16 + 1, 973·2^16 + 1 and 11613415·2^14 + 1.
#[test]
fn both_methods_find_factors_of_a_fermat_number() {
    let (f12, known) = (Form::named("F12").unwrap(), [114_689u32, 26_017_793, 63_766_529]);
    let job = |method, options| Job::of_form(f12, method, options).unwrap();
    assert_eq!(factors(&answer(&job(Method::Pm1, bounds(7, 7)))), [114_689]);
    for price in [1e9, 1e-9] {
        POLYNOMIAL_PRICE.set(price);
        // 11613415 = 5·11·211153.
        let options =
            |b2| Options { known_factors: known.map(UBig::from).into(), ..bounds(11, b2) };
        assert_eq!(factors(&answer(&job(Method::Pm1, options(211_153)))), [190_274_191_361]);
        assert_eq!(factors(&answer(&job(Method::Pm1, options(2000)))), []);
    }
    let (sigma, q) = (6, known[0].into());
    let (b1, b2) = least_bounds(suyama_order(sigma, q).unwrap());
    for price in [1e9, 1e-9] {
        POLYNOMIAL_PRICE.set(price);
        let found = answer(&job(Method::Ecm { curves: 1, sigma: Some(sigma) }, bounds(b1, b2)));
        assert!(factors(&found).contains(&q.into()));
    }
}

#[test]
fn an_even_number_needs_its_twos_as_known_factors() {
    let job = |twos: u8| {
        let options = Options { known_factors: vec![twos.into()], ..bounds(10, 10) };
        Job::of_form(Form::named("3^1001+1").unwrap(), Method::Pm1, options)
    };
    assert!(job(2).unwrap_err().to_string().contains("it is even"));
    assert!(job(4).is_ok());
}

/// A prime is at each place in a tile, a block and a resumed run in turn, as the start moves.
#[test]
fn stage_2_loses_no_prime_at_an_edge() {
    for (price, memory) in [(1e9, None), (1e9, Some(LITTLE_MEMORY)), (1e-9, None)] {
        POLYNOMIAL_PRICE.set(price);
        for b1 in (61..977).step_by(37).chain(968..977) {
            for b2 in [977, 977 + b1] {
                assert_eq!(
                    pm1(3203, Options { memory, ..bounds(b1, b2) }),
                    [24_815_594_831],
                    "{b1}, {b2}"
                );
            }
        }
    }
}

/// M3203 has a factor for B1 = 61 and the prime 977, whatever the blocks are.
#[test]
fn polynomials_lose_no_prime_in_any_place_of_any_block() {
    POLYNOMIAL_PRICE.set(1e-9);
    let mut shapes = Vec::new();
    for (memory, b2) in [(LITTLE_MEMORY, 3000), (2 * LITTLE_MEMORY, 20_000), (1 << 24, 70_000)] {
        for start in (61..977).step_by(if b2 > 3000 { 457 } else { 29 }) {
            let options = Options { memory: Some(memory), b2_start: Some(start), ..bounds(61, b2) };
            let found = answer(&Job::pm1(3203, options).unwrap());
            assert!(factors(&found).contains(&24_815_594_831), "{start}, {b2}");
            shapes.extend(found.stage2.unwrap().polynomials);
        }
    }
    shapes.dedup_by_key(|[degree, _]| *degree);
    assert!(shapes.len() >= 3, "{shapes:?}");
}

/// The prime 977 is skipped for its multiples, which the later runs never reach by polynomials.
#[test]
fn skipped_primes_are_made_up_for_by_pairing_or_a_lower_b2() {
    for (price, b2) in [(f64::NAN, 60_000), (1e-9, 1500)] {
        let dir = tempfile::tempdir().unwrap();
        let settings = Settings { save_every: Duration::ZERO, ..settings(dir.path()) };
        let job = |b2| Job::pm1(3203, Options { b2_start: Some(900), ..bounds(61, b2) }).unwrap();
        POLYNOMIAL_PRICE.set(1e-9);
        let stop = |progress: Progress| match progress.stage.as_deref() {
            Some("stage 2") => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        };
        let small = Job {
            options: Options { memory: Some(LITTLE_MEMORY), ..job(60_000).options },
            ..job(60_000)
        };
        assert!(run(&small, &[Device::cpu(Some(1))], &settings, &stop).unwrap_err().is_stop());
        POLYNOMIAL_PRICE.set(price);
        let found = run_in(&job(b2), &settings).unwrap();
        assert_eq!((factors(&found), found.b2), (vec![24_815_594_831], b2));
        assert_eq!(found.stage2.unwrap().polynomials.is_none(), price.is_nan());
    }
}

/// The prime 977 is among the skipped ones, or beyond where the polynomials stopped.
#[test]
fn pairing_repeats_no_range_that_polynomials_have_done() {
    for (b2, stop_at) in [(60_000, 0.8), (1000, 0.1)] {
        let dir = tempfile::tempdir().unwrap();
        let settings = Settings { save_every: Duration::ZERO, ..settings(dir.path()) };
        let job =
            Job::pm1(3203, Options { memory: Some(LITTLE_MEMORY), ..bounds(61, b2) }).unwrap();
        POLYNOMIAL_PRICE.set(f64::NAN);
        let afresh = count_operations(&job, &self::settings(tempfile::tempdir().unwrap().path()));
        POLYNOMIAL_PRICE.set(1e-9);
        // The part of stage 2 that is done, whatever share the estimates give to stage 1.
        let first = std::sync::OnceLock::new();
        let done = |fraction| 1.0 - (1.0 - fraction) / (1.0 - first.get_or_init(|| fraction));
        let stop = |progress: Progress| match progress.stage.as_deref() {
            Some("stage 2") if done(progress.fraction) > stop_at => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        };
        assert!(run(&job, &[Device::cpu(Some(1))], &settings, &stop).unwrap_err().is_stop());
        POLYNOMIAL_PRICE.set(f64::NAN);
        OPERATIONS.set(0);
        let found = run_in(&job, &settings).unwrap();
        assert!(factors(&found).contains(&24_815_594_831) && found.b2 == b2);
        assert!(b2 == 1000 || OPERATIONS.get() < afresh / 2, "{} of {afresh}", OPERATIONS.get());
    }
}

#[test]
fn a_stop_keeps_the_blocks_of_ecms_round() {
    POLYNOMIAL_PRICE.set(1e-9);
    let (dir, reached) = (tempfile::tempdir().unwrap(), Mutex::new(Vec::new()));
    let job =
        curves(1277, 6, 1, Options { memory: Some(3 * LITTLE_MEMORY), ..bounds(200, 300_000) });
    let stop = |progress: Progress| {
        let mut reached = reached.lock();
        if progress.stage.as_deref() == Some("stage 2") && reached.len() < 5 {
            reached.push(progress.fraction);
            reached.dedup();
        }
        if reached.len() == 5 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    assert!(
        run(&job, &[Device::cpu(Some(1))], &settings(dir.path()), &stop).unwrap_err().is_stop()
    );
    let saved = Status::of_saved::<Job>(&dir.path().join(residuum_job::Job::name(&job))).unwrap();
    assert!((reached.lock()[4]..1.0).contains(&saved.progress.fraction));
}

#[test]
fn a_chosen_b2_is_lowered_when_polynomials_are_lost() {
    let dir = tempfile::tempdir().unwrap();
    let settings = Settings { save_every: Duration::ZERO, ..settings(dir.path()) };
    let job = Job::pm1(1277, Options { b1: Some(200), ..Options::default() }).unwrap();
    let (devices, chosen) = ([Device::cpu(Some(1))], |devices| job.forecast(devices).unwrap().b2);
    POLYNOMIAL_PRICE.set(1e-9);
    let far = chosen(&devices);
    let stop = |progress: Progress| match progress.stage.as_deref() {
        Some("stage 2") => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    assert!(run(&job, &devices, &settings, &stop).unwrap_err().is_stop());
    POLYNOMIAL_PRICE.set(f64::NAN);
    assert!(100 * chosen(&devices) < far);
    assert!(100 * run_in(&job, &settings).unwrap().b2 < far);
}

/// The rows of `shared/vectors` beside the checkout, if it is there, up to a limit on the exponent
/// times B1 and a part of B2. `RESIDUUM_VECTOR_WORK` overrides the limit.
#[test]
fn the_published_factors_are_found_at_their_least_bounds() {
    POLYNOMIAL_PRICE.set(1.0);
    let given = std::env::var("RESIDUUM_VECTOR_WORK").ok().map(|it| it.parse().unwrap());
    for file in ["pm1.csv", "ecm.csv"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/vectors").join(file);
        for row in std::fs::read_to_string(path).unwrap_or_default().lines().skip(1) {
            let fields = Vec::from_iter(row.split(','));
            let number = |at: usize| fields[at].parse::<u64>().unwrap();
            let (p, b1, b2, is_pm1) = (number(0), number(2), number(3), file == "pm1.csv");
            let squarings = if is_pm1 { b1 + b2 / 100 } else { 20 * b1 + b2 / 8 };
            if p as f64 * squarings as f64 <= given.unwrap_or(if p < 1 << 20 { 5e8 } else { 0.0 }) {
                let (job, factor) = match is_pm1 {
                    true => (Job::pm1(p, bounds(b1, b2)).unwrap(), fields[1]),
                    false => (curves(p, number(1), 1, bounds(b1, b2)), fields[4]),
                };
                assert!(answer(&job).factors.contains(&factor.parse().unwrap()), "{row}");
            }
        }
    }
}

#[test]
fn stage_2_begins_at_its_start() {
    let dir = tempfile::tempdir().unwrap();
    let settings = Settings { save_every: Duration::ZERO, ..settings(dir.path()) };
    let run = |b2_start| {
        let job = Job::pm1(3203, Options { b2_start, ..bounds(61, 1500) }).unwrap();
        factors(&run_in(&job, &settings).unwrap())
    };
    assert_eq!([Some(1200), Some(976), None].map(|start| run(start).len()), [0, 1, 1]);
}

/// The gcd of stage 1 runs beside the polynomials there.
#[test]
fn every_gpu_finds_factors_in_both_stages() {
    for gpu in residuum_device::testing::gpus() {
        POLYNOMIAL_PRICE.set(1e-12);
        let run = |job: Job| {
            let (dir, device) = (tempfile::tempdir().unwrap(), Device::Gpu(gpu.clone()));
            let found = run(&job, &[device], &settings(dir.path()), &Silent).unwrap();
            assert_eq!(found.errors, 0);
            (factors(&found), found.stage(), found.stage2.map(|it| it.polynomials.is_some()))
        };
        let (engine, q) = (Some(residuum_dwt::Engine::Fft), vec![24_815_594_831]);
        let pm1 = |b1, b2| Job::pm1(3203, Options { engine, ..bounds(b1, b2) }).unwrap();
        assert_eq!(run(pm1(61, 1000)), (q.clone(), Some(2), Some(true)));
        assert_eq!(run(pm1(977, 1900)), (q, Some(1), None));
        let ecm = curves(2729, 955_433_894_828, 1, Options { engine, ..bounds(431, 24_919) });
        for (price, by_polynomials) in [(1e-12, true), (1e9, false)] {
            POLYNOMIAL_PRICE.set(price);
            assert_eq!(
                run(ecm.clone()),
                (vec![209_927_680_956_001], Some(2), Some(by_polynomials))
            );
        }
    }
}

/// A little above the least that P−1 of these sizes runs in.
const LITTLE_MEMORY: u64 = 500_000;

/// The order of the start point of Suyama's curve modulo a prime, by adding it up. That is in affine
/// coordinates on the Montgomery curve, which shares no formula with the Edwards form.
fn suyama_order(sigma: u64, q: u64) -> Option<u64> {
    let over = |a: u64, b: u64| a.mulm(b.powm(q - 2, &q), &q);
    let (u, v) = ((sigma * sigma - 5) % q, 4 * sigma % q);
    let x0 = over(u, v).powm(3, &q);
    let a = (over((v + q - u).powm(3, &q) * ((3 * u + v) % q) % q, 4 * u.powm(3, &q) * v % q) + q
        - 2)
        % q;
    let b = x0 * ((x0 * ((x0 + a) % q) + 1) % q) % q;
    let (mut x, mut y) = (x0, 1);
    (b != 0 && a * a % q != 4).then_some(())?;
    (2..).find(|&count| {
        if x == x0 && count > 2 {
            return true;
        }
        let slope = if count == 2 {
            over(((3 * x + 2 * a) % q * x + 1) % q, 2 * b % q)
        } else {
            over((y + q - 1) % q, (x + q - x0) % q)
        };
        x = (b * slope % q * slope + 3 * q - a - x - x0) % q;
        y = (slope * ((x0 + q - x) % q) + q - 1) % q;
        false
    })
}

#[test]
fn ecm_finds_planted_factors_at_their_least_bounds() {
    let mut stages = [0; 3];
    for ((p, q, _), sigma) in
        planted(3..13).take(6).flat_map(|it| (6..12).map(move |sigma| (it, sigma)))
    {
        let Some((b1, b2)) = suyama_order(sigma, q).map(least_bounds) else { continue };
        for price in [1e9, 1e-9] {
            POLYNOMIAL_PRICE.set(price);
            let mut options = bounds(b1, b2);
            while !options.known_factors.contains(&q.into()) {
                let found = answer(&curves(p, sigma, 1, options.clone()));
                assert!(!found.factors.is_empty(), "M{p}, sigma {sigma} at {b1}, {b2} misses {q}");
                let stage2 = found.stage2.map(|it| 1 + usize::from(it.polynomials.is_some()));
                stages[stage2.unwrap_or(0)] += 1;
                options.known_factors.extend(found.factors);
            }
        }
    }
    assert!(stages.iter().all(|&count| count >= 3), "{stages:?}");
}

/// This curve's order modulo a factor of M2729 has the prime 24919, whatever the blocks are.
#[test]
fn the_resultant_loses_no_prime_in_any_place_of_any_block() {
    POLYNOMIAL_PRICE.set(1e-9);
    let run = |memory, start, b2| {
        let options = Options { memory: Some(memory), b2_start: Some(start), ..bounds(431, b2) };
        let found = answer(&curves(2729, 955_433_894_828, 1, options));
        (factors(&found), found.stage2.unwrap().polynomials.unwrap()[0])
    };
    let (mut random, mut degrees) = (Rng::with_seed(3), Vec::new());
    for trial in 0..12 {
        let mut margin =
            |is_wide| if is_wide { random.u64(..24_000) >> random.u32(..4) } else { 0 };
        let (start, b2) = (24_918 - margin(trial % 4 != 1), 24_919 + margin(trial % 4 != 2));
        let (found, degree) = run(random.u64(3..8) * LITTLE_MEMORY, start, b2);
        assert_eq!(found, [209_927_680_956_001], "{start}, {b2}");
        degrees.push(degree);
    }
    degrees.sort_unstable();
    degrees.dedup();
    assert!(degrees.len() >= 3, "{degrees:?}");
    assert_eq!(run(4 * LITTLE_MEMORY, 431, 24_000).0, []);
}

#[test]
fn a_batch_names_its_lucky_curve() {
    for price in [1e9, 1e-9] {
        POLYNOMIAL_PRICE.set(price);
        let (job, dir) =
            (curves(2729, 955_433_894_824, 7, bounds(431, 24_919)), tempfile::tempdir().unwrap());
        let found = run(&job, &[Device::cpu(Some(3))], &settings(dir.path()), &Silent).unwrap();
        assert_eq!((factors(&found), found.curves), (vec![209_927_680_956_001], 5));
        assert_eq!((found.sigma, found.errors), (Some(955_433_894_828), 0));
        let none = answer(&curves(1277, 6, 3, bounds(20, 300)));
        assert_eq!((factors(&none), none.curves, none.b2), (vec![], 3, 300));
    }
}

#[test]
fn a_gcd_that_is_the_whole_number_is_split() {
    assert_eq!(pm1(11, bounds(100, 100)), [23, 89]);
    assert_eq!(pm1(67, bounds(10_000, 10_000)), [193_707_721, 761_838_257_287]);
    assert_eq!(
        pm1(29, Options { known_factors: vec![233u8.into()], ..bounds(50, 50) }),
        [1103, 2089]
    );
    assert_eq!(factors(&answer(&curves(29, 7, 1, bounds(3000, 3000)))), [233, 1103, 2089]);
    assert_eq!(pm1(11, Options { known_factors: vec![23u8.into()], ..bounds(100, 100) }), []);
    for prime in [3, 31, 61] {
        assert_eq!(pm1(prime, bounds(2000, 3000)), []);
        assert_eq!(factors(&answer(&curves(prime, 9, 2, bounds(200, 300)))), []);
    }
}

/// Runs a test, on a thread each, for jobs whose stage 2 finds one factor. It gets the job, the price
/// of polynomials and the factor.
fn for_each_victim(test: impl Fn(Job, f64, u128) + Sync) {
    let pm1 = Job::pm1(3203, bounds(400, 3000)).unwrap();
    let ecm = curves(2729, 955_433_894_828, 1, bounds(431, 24_919));
    let (victims, test) = (
        [
            (pm1.clone(), 1e9, 24_815_594_831),
            (pm1, 1e-9, 24_815_594_831),
            (ecm.clone(), 1e9, 209_927_680_956_001),
            (ecm, 1e-9, 209_927_680_956_001),
        ],
        &test,
    );
    std::thread::scope(|scope| {
        for (job, price, factor) in victims {
            scope.spawn(move || test(job, price, factor));
        }
    });
}

fn count_operations(job: &Job, settings: &Settings) -> usize {
    OPERATIONS.set(0);
    run_in(job, settings).unwrap();
    OPERATIONS.replace(0)
}

#[test]
fn flipped_bits_lose_no_factor() {
    for_each_victim(|job, price, factor| {
        POLYNOMIAL_PRICE.set(price);
        let (dir, mut random, mut caught) = (tempfile::tempdir().unwrap(), Rng::with_seed(1), 0);
        let (settings, trials) = (settings(dir.path()), trials(12));
        let operations = count_operations(&job, &settings);
        for trial in 0..trials {
            let mishap = if trial % 8 == 7 { Mishap::Zero } else { Mishap::Flip(trial) };
            OPERATIONS.set(0);
            MISHAP.set(Some((random.usize(..operations), mishap)));
            let found = run_in(&job, &settings).unwrap();
            assert_eq!(factors(&found), [factor], "{job}, trial {trial}");
            caught += found.errors;
        }
        assert!(caught >= trials / 4, "{job}: {caught} of {trials}");
    });
}

#[test]
fn a_lasting_fault_in_stage_2_is_never_taken_for_no_factor() {
    for_each_victim(|job, price, _| {
        POLYNOMIAL_PRICE.set(price);
        MISHAP.set(Some((0, Mishap::Lasting)));
        let ended = run_in(&job, &settings(tempfile::tempdir().unwrap().path()));
        assert_eq!(ended.unwrap_err().class(), ErrorClass::WrongResult, "{job}");
    });
}

#[test]
fn a_run_past_stage_1_still_keeps_it_and_knows_what_it_found() {
    let (dir, q) = (tempfile::tempdir().unwrap(), 24_815_594_831);
    let settings = Settings { save_every: Duration::ZERO, ..settings(dir.path()) };
    let run = |options| run_in(&Job::pm1(3203, options).unwrap(), &settings).unwrap();
    let known = Options { known_factors: vec![q.into()], ..bounds(977, 5000) };
    assert_eq!(run(known).b2, 5000);
    let found = run(Options { keep_stage1: true, ..bounds(977, 5000) });
    assert_eq!((factors(&found), found.stage()), (vec![q], Some(1)));
    OPERATIONS.set(0);
    assert_eq!(factors(&run(bounds(978, 978))), [q]);
    assert!(OPERATIONS.get() < 977);
}

#[test]
fn a_stop_ends_the_making_of_a_long_exponent() {
    let dir = tempfile::tempdir().unwrap();
    let job = Job::pm1(1277, bounds(20_000_000, 20_000_000)).unwrap();
    OPERATIONS.set(0);
    // A time limit would wait for some work to be done.
    let stop = |_: Progress| ControlFlow::Break(());
    assert!(
        run(&job, &[Device::cpu(Some(1))], &settings(dir.path()), &stop).unwrap_err().is_stop()
    );
    assert_eq!(OPERATIONS.get(), 0);
}

#[test]
fn kills_lose_no_factor_when_the_memory_changes_too() {
    for_each_victim(|job, price, factor| {
        let (mut random, mut kills) = (Rng::with_seed(2), 0);
        let saving = |dir: &Path| Settings { save_every: Duration::ZERO, ..settings(dir) };
        POLYNOMIAL_PRICE.set(price);
        let operations = count_operations(&job, &saving(tempfile::tempdir().unwrap().path()));
        while kills < trials(8) {
            let dir = tempfile::tempdir().unwrap();
            let found = loop {
                let mut job = job.clone();
                job.options.memory = random.bool().then_some(5 * LITTLE_MEMORY);
                POLYNOMIAL_PRICE.set(if random.u8(..4) == 0 { f64::NAN } else { price });
                OPERATIONS.set(0);
                MISHAP.set(Some((random.usize(..operations * 2 / 3), Mishap::Kill)));
                match catch_unwind(AssertUnwindSafe(|| run_in(&job, &saving(dir.path())))) {
                    Ok(ended) => break ended.unwrap(),
                    Err(payload) => kills += u64::from(payload.downcast::<()>().is_ok()),
                }
            };
            MISHAP.set(None);
            assert_eq!((factors(&found), found.errors), (vec![factor], 0), "{job}");
        }
    });
}

#[test]
fn stopped_runs_get_further_and_the_last_keeps_its_answer() {
    for_each_victim(|job, price, factor| {
        POLYNOMIAL_PRICE.set(price);
        let dir = tempfile::tempdir().unwrap();
        let limited = Settings { deadline: Some(Instant::now()), ..settings(dir.path()) };
        let mut runs = (0..500).map(|_| run_in(&job, &limited));
        assert!(runs.next().unwrap().unwrap_err().is_stop());
        let saved =
            Status::of_saved::<Job>(&dir.path().join(residuum_job::Job::name(&job))).unwrap();
        assert!(saved.title == job.to_string() && saved.progress.fraction > 0.0);
        let found = runs.find(|ended| !ended.as_ref().is_err_and(|error| error.is_stop()));
        assert_eq!(factors(&found.unwrap().unwrap()), [factor]);
        OPERATIONS.set(0);
        assert_eq!(
            (factors(&run_in(&job, &limited).unwrap()), OPERATIONS.get()),
            (vec![factor], 0)
        );
    });
}

#[test]
fn a_batch_resumes_as_single_curves() {
    let (job, dir) =
        (curves(2729, 955_433_894_826, 3, bounds(431, 24_919)), tempfile::tempdir().unwrap());
    let reports = AtomicU64::new(0);
    let stop = |_: Progress| {
        if reports.fetch_add(1, Ordering::Relaxed) < 8 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    assert!(
        run(&job, &[Device::cpu(Some(3))], &settings(dir.path()), &stop).unwrap_err().is_stop()
    );
    let found = run_in(&job, &settings(dir.path())).unwrap();
    assert_eq!((factors(&found), found.curves), (vec![209_927_680_956_001], 3));
}

#[test]
fn a_kept_stage_1_is_extended() {
    let dir = tempfile::tempdir().unwrap();
    let settings = settings(dir.path());
    let job = |b1| Job::pm1(4201, Options { keep_stage1: true, ..bounds(b1, b1) }).unwrap();
    assert!(run_in(&job(6000), &settings).unwrap().factors.is_empty());
    // 6889 is 83², so the extension must raise an old prime's power. 6888 adds nothing to 6887.
    for (b1, expected) in [
        (6887, vec![]),
        (6888, vec![]),
        (6889, vec![103_434_022_487]),
        (6889, vec![103_434_022_487]),
    ] {
        OPERATIONS.set(0);
        MISHAP.set(Some((40, Mishap::Flip(b1))));
        assert_eq!(factors(&run_in(&job(b1), &settings).unwrap()), expected);
        assert!(OPERATIONS.get() < 4000);
    }
}

#[test]
fn impossible_requests_are_refused_with_their_cause() {
    let known = |factors: &[u32]| Options {
        known_factors: factors.iter().map(|&it| it.into()).collect(),
        ..bounds(9, 9)
    };
    let ecm = |curves, sigma| Method::Ecm { curves, sigma };
    for (p, method, options, cause) in [
        (15, Method::Pm1, bounds(9, 9), "not an odd prime"),
        (11, Method::Pm1, bounds(1, 9), "B1 must be from 2"),
        (11, Method::Pm1, bounds(9, 8), "B2 must be from B1"),
        (11, Method::Pm1, bounds(9, u64::MAX), "B2 must be from B1"),
        (11, Method::Pm1, known(&[7]), "7 is not a factor"),
        (11, Method::Pm1, known(&[23, 89]), "not a proper divisor"),
        (11, Method::Pm1, Options { bits_done: Some(f64::NAN), ..bounds(9, 9) }, "bits done"),
        (11, ecm(1, None), Options::default(), "needs a B1"),
        (11, ecm(0, None), bounds(9, 9), "one curve"),
        (11, ecm(1, Some(5)), bounds(9, 9), "sigma"),
    ] {
        let error = Job::new(p, method, options).unwrap_err();
        assert!(error.is_bad_request() && error.to_string().contains(cause), "{error}");
    }
    let cramped = Options { memory: Some(1 << 20), ..Options::default() };
    let forecast =
        |options| Job::pm1(1_000_003, options).unwrap().forecast(&[Device::cpu(Some(1))]);
    assert_eq!(forecast(Options { b2: Some(99), ..cramped.clone() }).map(|it| it.b1).unwrap(), 99);
    assert_eq!(
        forecast(Options { b1: Some(9), b2: Some(99), ..cramped.clone() }).unwrap_err().class(),
        ErrorClass::TooLarge
    );
    assert!(forecast(cramped).is_ok_and(|chosen| chosen.b1 == chosen.b2));
}

/// The chances are those that Prime95 prints.
#[test]
fn the_model_agrees_with_other_programs() {
    for (p, bits, b1, b2, percent) in [
        (140_000_041, 77.0, 1_000_000, 1_000_000, 1.61),
        (140_000_041, 77.0, 1_000_000, 30_000_000, 4.03),
        (140_000_041, 77.0, 1_000_000, 1_000_000_000, 6.80),
        (140_000_041, 81.0, 1_000_000, 1_000_000_000, 4.83),
        (332_220_523, 81.0, 2_000_000, 100_000_000, 4.17),
        (10_000_019, 70.0, 1_000_000, 10_000_000_000, 11.63),
    ] {
        let ours = 100.0 * pm1_probability(p, bits, b1, b2);
        assert!((ours / percent - 1.0).abs() < 0.02, "{ours} against {percent}");
    }
    assert!(expected_curves(25, 50_000, 5_000_000) < expected_curves(30, 50_000, 5_000_000) / 10.0);
    assert!((200.0..400.0).contains(&expected_curves(25, 50_000, 5_000_000)));
}

#[test]
fn chosen_bounds_grow_with_what_a_factor_saves() {
    let forecast = |bits_done, tests_saved| {
        let options = Options {
            bits_done: Some(bits_done),
            tests_saved: Some(tests_saved),
            memory: Some(1 << 30),
            ..Options::default()
        };
        Job::pm1(10_000_019, options).unwrap().forecast(&[Device::cpu(Some(1))]).unwrap()
    };
    let (one, ten) = (forecast(64.0, 1.0), forecast(64.0, 10.0));
    assert!(one.is_worthwhile && one.b2 > one.b1 && ten.b1 > 3 * one.b1, "{one:?} {ten:?}");
    assert!(!forecast(99.0, 1.0).is_worthwhile);
}
