//! Whole runs in which one line keeps failing its checks, on devices that pass their device check, or
//! in which jobs overlap.

use std::fs;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use residuum_device::Device;
use residuum_device::testing::cards;
use residuum_job::{Progress, Silent, Watcher};

use super::*;
use crate::{Answer, Outcome};

fn miscompute(claim: &Claim, context: &Context, watcher: &dyn Watcher) -> Result<Computed> {
    match claim.job().exponent {
        44497 => Err(Error::new(ErrorClass::WrongResult, "the device is not computing reliably")),
        _ => tasks::compute(claim, context, watcher),
    }
}

/// The end of the last of several runs over that line and a good one, with the log, the results and
/// the lines left.
fn run_on(devices: &str, runs: usize) -> (Result, [String; 3]) {
    run_lines("PRP=44497\nTest=521\n", miscompute, devices, runs)
}

fn run_lines(lines: &str, compute: Compute, devices: &str, runs: usize) -> (Result, [String; 3]) {
    run_within(lines, compute, devices, runs, (1, None))
}

fn run_within(
    lines: &str,
    compute: Compute,
    devices: &str,
    runs: usize,
    (threads, side_by_side): (usize, Option<usize>),
) -> (Result, [String; 3]) {
    let dir = tempfile::tempdir().unwrap();
    let folder = Folder::new(dir.path(), None);
    fs::write(folder.work_file(), lines).unwrap();
    let work = || {
        let (settings, options) =
            (Settings { threads: Some(threads), ..Settings::default() }, Options::default());
        let request = Request {
            folder: folder.clone(),
            devices: devices.parse().unwrap(),
            once: true,
            settings,
            options,
            volunteer: Volunteer::default(),
            memory: None,
            side_by_side,
        };
        let front_end = FrontEnd {
            watcher: &Silent,
            job_watcher: &|_, _| Box::new(Silent),
            result: &|_, _| Ok(()),
            is_stopping: &|| false,
        };
        serve(&request, compute, &Messages::new(&front_end, Log::new(folder.log_file()), None))
    };
    (1..runs).for_each(|_| assert!(work().is_err()));
    let ended = work().and_then(|summary| summary.verdict);
    let files = [folder.log_file(), folder.results_file(), folder.work_file()];
    (ended, files.map(|file| fs::read_to_string(file).unwrap_or_default()))
}

#[test]
fn wrong_results_stop_a_lone_device() {
    let (ended, [_, results, _]) = run_on("cpu", 1);
    assert!(ended.unwrap_err().to_string().contains("is not computing reliably"));
    assert_eq!(results, "");
}

#[test]
fn a_line_that_has_ended_three_runs_is_passed_over() {
    let (ended, [log, results, lines]) = run_on("cpu", 4);
    assert_eq!(ended.unwrap_err().to_string(), "PRP M44497 failed, and its line stays");
    assert!(log.contains("it ended the last 3 runs"), "{log}");
    assert!(results.starts_with("{\"exponent\":521,") && lines == "PRP=44497\n", "{results}");
}

#[test]
fn a_line_that_goes_wrong_on_two_devices_is_held_back_and_they_go_on() {
    let (ended, [log, results, lines]) = run_on("cpu,cpu", 1);
    assert_eq!(ended.unwrap_err().to_string(), "PRP M44497 failed, and its line stays");
    assert!(log.contains("two devices failed on it"), "{log}");
    assert_eq!(log.matches("cpu goes on with other work").count(), 2, "{log}");
    assert!(results.starts_with("{\"exponent\":521,") && lines == "PRP=44497\n", "{results}");
}

#[test]
fn the_last_gcd_runs_beside_the_next_job() {
    /// P−1's gcd lasts until the next line has its result.
    fn compute(claim: &Claim, context: &Context, watcher: &dyn Watcher) -> Result<Computed> {
        let computed = tasks::compute(claim, context, watcher);
        let has_result = || fs::metadata(claim.folder.results_file()).is_ok_and(|it| it.len() > 0);
        while !claim.job().is_test() && !has_result() {
            let stage = Some(residuum_factor::smooth::GCD_ON_HOST.to_owned());
            assert!(watcher.progress(Progress { stage, ..Progress::default() }).is_continue());
            thread::sleep(Duration::from_millis(20));
        }
        computed
    }
    let (ended, [_, results, lines]) =
        run_lines("Pminus1=1,2,3203,-1,61,977\nTest=521\n", compute, "cpu", 1);
    let is_test = Vec::from_iter(results.lines().map(|it| it.starts_with("{\"exponent\":521,")));
    assert!(ended.is_ok() && is_test == [true, false] && lines.is_empty(), "{results}");
}

#[test]
fn small_tests_share_a_card_and_a_large_one_waits_for_them() {
    static RUNNING: Mutex<Vec<u64>> = Mutex::new(Vec::new());
    static MET: Mutex<Vec<Vec<u64>>> = Mutex::new(Vec::new());
    /// Stands in for a test on an H100. The first three wait for each other.
    fn compute(claim: &Claim, context: &Context, _: &dyn Watcher) -> Result<Computed> {
        context.device.get_or_init(|| Device::Gpu(cards::data_centre()));
        let exponent = claim.job().exponent;
        RUNNING.lock().push(exponent);
        MET.lock().push(RUNNING.lock().clone());
        while MET.lock().len() < 3 {
            thread::sleep(Duration::from_millis(10));
        }
        thread::sleep(Duration::from_millis(50));
        RUNNING.lock().retain(|&it| it != exponent);
        Ok(any_answer())
    }
    let lines = "Test=1257787\nTest=6972593\nTest=2976221\nTest=57885161\nTest=859433\n";
    let (ended, [_, results, lines]) = run_lines(lines, compute, "auto", 1);
    assert!(ended.is_ok() && results.lines().count() == 5 && lines.is_empty(), "{results}");
    let met = MET.lock();
    assert_eq!((met[2].len(), &met[3..]), (3, &[vec![57_885_161], vec![859_433]][..]));
}

fn any_answer() -> Computed {
    let answer = Answer::Ll { is_prime: true, res64: 0 };
    let outcome = Outcome { answer, fft_length: 0, shift: 0, errors: Default::default() };
    Computed { outcome, sentence: String::new() }
}

/// Two Mersenne primes that may share a processor.
const ALIKE_LINES: &str = "PRP=110503\nPRP=132049\n";

#[test]
fn tests_share_a_processor_and_the_last_gets_all_of_it() {
    static HAS_JOINED: AtomicBool = AtomicBool::new(false);
    /// Holds the second test up for as long as it has only a part of the threads.
    struct Held<'a>(&'a dyn Watcher);
    impl Watcher for Held<'_> {
        fn progress(&self, progress: Progress) -> ControlFlow<()> {
            loop {
                self.0.progress(progress.clone())?;
                thread::sleep(Duration::from_millis(10));
            }
        }
    }
    fn compute(claim: &Claim, context: &Context, watcher: &dyn Watcher) -> Result<Computed> {
        let is_held = claim.job().exponent == 132_049 && context.sharing.get().is_some();
        let held = Held(watcher);
        HAS_JOINED.fetch_or(is_held, Ordering::Relaxed);
        let computed = tasks::compute(claim, context, if is_held { &held } else { watcher });
        while context.sharing.get().is_some_and(|it| it.tests > 1)
            && !HAS_JOINED.load(Ordering::Relaxed)
        {
            thread::sleep(Duration::from_millis(10));
        }
        computed
    }
    let (ended, [log, results, lines]) = run_within(ALIKE_LINES, compute, "cpu", 1, (2, None));
    assert!(ended.is_ok() && lines.is_empty(), "{log}");
    assert_eq!(results.matches(r#""status":"P""#).count(), 2, "{results}");
    assert!(log.contains("M110503: running 2 tests at a time, on 1 thread each"), "{log}");
    let (_, end) = log.split_once("M132049: set aside, since the threads are divided").unwrap();
    assert!(end.contains("M132049: taking") && !end.contains("tests at a time"), "{log}");
}

#[test]
fn a_processor_runs_one_test_if_the_user_says_so_or_has_named_other_devices() {
    fn compute(_: &Claim, context: &Context, _: &dyn Watcher) -> Result<Computed> {
        assert_eq!((context.lines_alike, context.sharing.get()), (1, None));
        Ok(any_answer())
    }
    for (devices, most) in [("cpu", Some(1)), ("cpu,cpu", None)] {
        let (ended, [log, _, lines]) = run_within(ALIKE_LINES, compute, devices, 1, (2, most));
        assert!(ended.is_ok() && lines.is_empty(), "{log}");
    }
}

#[test]
fn only_the_next_lines_of_like_size_count_towards_a_division() {
    static COUNTS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    fn compute(_: &Claim, context: &Context, _: &dyn Watcher) -> Result<Computed> {
        COUNTS.lock().push(context.lines_alike);
        Ok(any_answer())
    }
    let lines = format!("{ALIKE_LINES}PRP=110527\nTest=216091\nTest=110503\nTest=521\n");
    assert!(run_within(&lines, compute, "cpu", 1, (8, None)).0.is_ok());
    assert_eq!(*COUNTS.lock(), [3, 2, 1, 1, 1, 0]);
}

#[test]
fn a_line_that_has_ended_a_run_joins_no_others() {
    static COUNTS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    fn compute(claim: &Claim, context: &Context, _: &dyn Watcher) -> Result<Computed> {
        COUNTS.lock().push(context.lines_alike);
        if claim.job().exponent == 521 {
            let work = crate::WorkFile::from_bytes(b"PRP=132049");
            let other = Claim::take(&claim.folder, work.queue().next().unwrap().1)?.unwrap();
            FailedRuns::load(&other).and_one_at(0.0).save(&other);
        }
        Ok(any_answer())
    }
    assert!(
        run_within(&format!("Test=521\n{ALIKE_LINES}"), compute, "cpu", 1, (2, None)).0.is_ok()
    );
    assert_eq!(*COUNTS.lock(), [0, 1, 0]);
}

#[test]
fn timing_is_no_progress_and_begun_lines_bring_their_disk() {
    static HELD: Mutex<Vec<u64>> = Mutex::new(Vec::new());
    fn compute(claim: &Claim, context: &Context, watcher: &dyn Watcher) -> Result<Computed> {
        HELD.lock().push(context.held_bytes.iter().sum());
        let work = crate::WorkFile::from_bytes(b"PRP=132049");
        let dir = claim.folder.job_dir(work.queue().next().unwrap().1).join("residues");
        fs::create_dir_all(&dir).and_then(|()| fs::write(dir.join("1"), [0; 70_000])).unwrap();
        context.is_timing.store(true, Ordering::Relaxed);
        assert!(watcher.progress(Progress::default()).is_continue());
        assert!(context.progress.lock().is_none());
        Ok(any_answer())
    }
    assert!(
        run_within(&format!("Test=521\n{ALIKE_LINES}"), compute, "cpu", 1, (2, None)).0.is_ok()
    );
    assert_eq!(HELD.lock()[1] / 1000, 70);
}

#[test]
fn only_the_lines_that_would_run_bring_their_disk() {
    let fits = |tests| sharing::fit_disk(tests, 100, 350, &[0, 50, 0, 0, 0, 0, 0, 1200]);
    assert_eq!([2, 4, 8].map(fits), [true, false, true]);
}

#[test]
fn timing_takes_a_tenth_of_a_limited_run_and_nothing_of_a_short_one() {
    let (now, seconds) = (std::time::Instant::now(), Duration::from_secs);
    let allowed = |limit| sharing::end_of_timing(now, now + seconds(limit)) - now;
    assert_eq!([0, 5, 600].map(allowed), [0, 0, 60].map(seconds));
}

#[test]
fn tests_that_may_share_a_processor_count_their_disk_together() {
    let lines = b"PRP=1257787\nPRP=110503\nPRP=110527\nPRP=110533\nTest=521\nPRP=110543";
    let work = crate::WorkFile::from_bytes(lines);
    let bytes = |(_, line)| test_cost(line, Options::default()).unwrap().disk_bytes();
    let each = Vec::from_iter(work.queue().map(bytes));
    let shared = |threads, side_by_side| {
        let request = Request {
            folder: Folder::new(std::path::Path::new("."), None),
            devices: Selector::Cpu,
            once: true,
            settings: Settings { threads: Some(threads), ..Settings::default() },
            options: Options::default(),
            volunteer: Volunteer::default(),
            memory: None,
            side_by_side,
        };
        shared_disk_bytes(&request, &work)
    };
    let expected = [each[1] + each[2] + each[3], each[1] + each[2], 0];
    assert_eq!([shared(8, None), shared(2, None), shared(8, Some(1))], expected);
}
