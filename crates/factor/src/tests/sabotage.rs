//! Kernels broken on purpose.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use residuum_device::{Cpu, Device};
use residuum_job::{Progress, Watcher};

use super::{KNOWN, around, audit, devices, load, open};
use crate::backend::{Backend, Findings, LevelKernel, Probe, Sift};
use crate::level::{Batch, Level};
use crate::member::Member;
use crate::run::Runner;
use crate::{Error, Fault, Method, Result, Search, Settings, Tally};

const P: u64 = KNOWN[3].0;
const Q: u128 = KNOWN[3].1;

/// Runs a sound kernel in an unsound way.
type Flaw = Arc<dyn Fn(&Sift, &Batch, &Probe) -> Result<Findings> + Send + Sync>;

fn flawed(kernel: LevelKernel, flaw: &Flaw) -> LevelKernel {
    let (sift, flaw) = (kernel.sift, flaw.clone());
    LevelKernel { sift: Box::new(move |_, batch, probe| flaw(&*sift, batch, probe)), ..kernel }
}

fn spoil(change: impl Fn(&mut Findings) + Send + Sync + 'static) -> Flaw {
    Arc::new(move |sift, batch, probe| {
        let mut findings = sift(0, batch, probe)?;
        change(&mut findings);
        Ok(findings)
    })
}

/// The first fault in a few batches of a level.
fn first_fault(level: &Level, kernel: &LevelKernel) -> Fault {
    let mut cursor = level.cursor(0);
    for _ in 0..20 {
        match audit(kernel, &cursor.take(1 << 16).unwrap().1) {
            Err(Error::Audit { fault, .. }) => return fault,
            ended => drop(ended.unwrap()),
        }
    }
    panic!("the audit passed");
}

#[test]
fn each_check_catches_its_flaw() {
    let (level, _) = around(P, Q, 1 << 15);
    let blind_to_one_target = |lost: usize| -> Flaw {
        Arc::new(move |sift, batch, probe| {
            sift(0, batch, &Probe { targets: [probe.targets[1 - lost]; 2], ..*probe })
        })
    };
    let wrong_class: Flaw = Arc::new(|sift, batch, probe| {
        sift(0, &Batch { first: batch.candidate(1), ..*batch }, probe)
    });
    type Check = fn(&Fault) -> bool;
    let flaws: [(Flaw, Check); 10] = [
        (spoil(|found| found.reports.clear()), |it| matches!(it, Fault::MissedPlant { .. })),
        (blind_to_one_target(0), |it| matches!(it, Fault::MissedPlant { .. })),
        (blind_to_one_target(1), |it| matches!(it, Fault::MissedPlant { .. })),
        (spoil(|found| found.reports[0][1] ^= 1 << 31), |it| {
            matches!(it, Fault::WrongResidue { .. })
        }),
        (spoil(|found| found.reports[0][0] = u32::MAX), |it| matches!(it, Fault::StrayReport)),
        (spoil(|found| found.window |= 0x0101_0101), |it| {
            matches!(it, Fault::WronglyStruck { .. })
        }),
        (spoil(|found| found.counts.clear()), |it| matches!(it, Fault::MissingSegments { .. })),
        (spoil(|found| found.counts[0][1] -= 1), |it| matches!(it, Fault::Untested { .. })),
        (spoil(|found| found.counts[0] = [0, 0]), |it| matches!(it, Fault::Density { .. })),
        (wrong_class, |it| matches!(it, Fault::WrongResidue { .. } | Fault::WronglyStruck { .. })),
    ];
    for device in devices() {
        let mut backend = open(device);
        for (flaw, is_expected) in &flaws {
            let sound = load(&mut backend, &level, Method::Int32);
            let fault = first_fault(&level, &flawed(sound, flaw));
            assert!(is_expected(&fault), "{fault} on {device}");
        }
    }
}

#[test]
fn arithmetic_past_its_range_is_caught() {
    let (level, _) = around(KNOWN[6].0, KNOWN[6].1, 1 << 15);
    for device in devices() {
        let mut backend = open(device);
        for method in
            backend.methods.clone().into_iter().filter(|it| !it.bits().contains(&level.bits))
        {
            let kernel = load(&mut backend, &level, method);
            let fault = first_fault(&level, &kernel);
            assert!(
                matches!(fault, Fault::WrongResidue { .. } | Fault::MissedPlant { .. }),
                "{fault}"
            );
        }
    }
}

/// A device with two kernels, of which those for `methods` are flawed.
fn failing(device: &Device, methods: Vec<Method>, flaw: Flaw) -> Backend {
    let Backend { workers, mut load, .. } = open(device);
    let load = move |level: &Level, wanted: &[Method], is_long| {
        let spoil =
            |it: LevelKernel| if methods.contains(&it.method) { flawed(it, &flaw) } else { it };
        Ok(load(level, wanted, is_long)?.into_iter().map(|loaded| loaded.map(spoil)).collect())
    };
    Backend { workers, methods: vec![Method::Fp64, Method::Int32], load: Box::new(load) }
}

#[derive(Default)]
struct Log {
    warnings: parking_lot::Mutex<Vec<String>>,
    /// The candidates done at the first report after a kernel was dropped.
    done_after: Option<u128>,
}

impl Watcher for Log {
    fn progress(&self, _: Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    fn message(&self, line: &dyn std::fmt::Display, is_warning: bool) {
        self.warnings.lock().extend(is_warning.then(|| line.to_string()));
    }
}

/// A processor that no other test uses, since a failed kernel stays distrusted on it.
fn own_processor() -> Device {
    let name = format!("{:?} {:?}", std::thread::current().id(), std::thread::current().name());
    Device::Cpu(Cpu { name, ..Cpu::detect(Some(2)) })
}

/// Searches with kernels that silently miss the divisor, and fail the audit after `good_batches`. With
/// `has_partner`, a sound device works beside the flawed one.
fn run_failing(
    flawed: &[Method],
    good_batches: u32,
    has_partner: bool,
) -> (Result<()>, Search, Tally, Log) {
    let (device, settings) = (own_processor(), Settings::default());
    let batches = AtomicU32::new(0);
    let flaw: Flaw = Arc::new(move |sift, batch, probe| {
        let mut findings = sift(0, batch, probe)?;
        let has_failed = batches.fetch_add(1, Ordering::Relaxed) > good_batches;
        findings.reports.retain(|report| !has_failed && batch.candidate(report[0]) != Q);
        Ok(findings)
    });
    let failing = failing(&device, flawed.to_vec(), flaw);
    let mut members = vec![Member::new(&device, failing, None).unwrap()];
    if has_partner {
        members.insert(0, Member::new(&device, open(&device), Some(Method::Int24)).unwrap());
    }
    let k = Q / (2 * u128::from(P));
    let search = Search::multipliers(P, k - 1_000_000, k + 1_000_000).unwrap();
    let (mut tally, mut log, mut done_after) = (Tally::default(), Log::default(), None);
    let report = &mut |tally: &Tally, _| {
        done_after = done_after.or(log.warnings.lock().first().map(|_| tally.done()));
        ControlFlow::Continue(())
    };
    let ended = Runner::new(&search, &mut tally, &settings, &log, report).run(&mut members);
    log.done_after = done_after;
    (ended, search, tally, log)
}

#[test]
fn a_failed_kernel_is_dropped_on_its_own_device_and_the_shared_work_is_redone() {
    let (ended, search, tally, log) = run_failing(&[Method::Fp64], 0, true);
    ended.unwrap();
    assert_eq!(tally.factors(&search).unwrap(), [Q]);
    assert_eq!((tally.kernels(), tally.faults()), (vec!["int24", "int32"], 1));
    assert_eq!(log.done_after, Some(0));
}

#[test]
fn all_the_work_of_a_failed_kernel_is_redone() {
    let (ended, search, tally, log) = run_failing(&[Method::Fp64], 950, false);
    ended.unwrap();
    assert_eq!(tally.factors(&search).unwrap(), [Q]);
    assert_eq!((tally.kernels(), tally.faults()), (vec!["int32"], 1));
    assert!(matches!(&log.warnings.lock()[..], [it] if it.ends_with("candidates are redone")));
    assert_eq!(log.done_after, Some(0));
}

#[test]
fn with_no_sound_kernel_there_is_no_answer() {
    let (ended, search, tally, _) = run_failing(&[Method::Fp64, Method::Int32], 950, false);
    assert!(matches!(ended, Err(Error::NoKernel { .. })), "{ended:?}");
    assert_eq!(tally.done(), 0);
    assert!(tally.factors(&search).is_err());
}

#[test]
fn a_failed_kernel_stays_distrusted_in_later_searches() {
    let (device, k) = (own_processor(), Q / (2 * u128::from(P)));
    let search = Search::multipliers(P, k - 600_000, k + 600_000).unwrap();
    let by = |method, tally: &mut Tally, device| {
        let settings = Settings { method, ..Settings::default() };
        crate::run(&search, tally, device, &settings, &Log::default())
    };
    let mut saved = Tally::default();
    by(Some(Method::Fp64), &mut saved, &device).unwrap();
    run_failing(&[Method::Fp64], 0, false).0.unwrap();

    // Neither a new search nor a saved one keeps any work of that kernel.
    for mut tally in [Tally::default(), saved] {
        by(None, &mut tally, &device).unwrap();
        assert!(tally.factors(&search).unwrap() == [Q] && !tally.kernels().contains(&"fp64"));
    }
    let ended = by(Some(Method::Fp64), &mut Tally::default(), &device);
    assert!(matches!(ended, Err(Error::NoKernel { .. })), "{ended:?}");
    by(Some(Method::Fp64), &mut Tally::default(), &devices()[0]).unwrap();
}
