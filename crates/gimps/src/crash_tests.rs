//! Fails each change to the disk in turn, through a whole queue, and checks what is left.
//!
//! A crash fails that change and every later one, clean-up included; a full disk fails only the one.

use std::cell::Cell;
use std::fs;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;

use crate::{Answer, Claim, Error, ErrorCounts, Folder, Outcome, Proof, Task, Worker};

thread_local! {
    static CHANGES: Cell<usize> = const { Cell::new(0) };
    static FAILING: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

/// Called before each change to the disk.
pub fn next_change() -> io::Result<()> {
    let (start, end) = FAILING.get();
    let change = CHANGES.replace(CHANGES.get() + 1);
    if (start..end).contains(&change) { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
}

fn fail(changes: Range<usize>) {
    CHANGES.set(0);
    FAILING.set((changes.start, changes.end));
}

const STATE: [&str; 5] = ["finishing", "jobs", "jobs.lock", "unsent", "worker.lock"];
const KEPT: &str = "# keep me\r\nPplus1=1,2,1024,1,250000\r\n";

/// Equal lines without AIDs are the hard case: only the journal can tell their results apart.
fn prepare(dir: &Path) {
    fs::write(dir.join("worktodo.txt"), format!("Test=521\r\n{KEPT}Test=521\r\nCert=1,2,13,-1,5"))
        .unwrap();
    fs::write(dir.join("worktodo.add"), "Test=521\nPRP=607\nTest=521\n").unwrap();
    // A worker gives a new add file time to grow.
    let add = fs::File::options().write(true).open(dir.join("worktodo.add")).unwrap();
    add.set_modified(std::time::UNIX_EPOCH).unwrap();
    fs::write(dir.join("M13.cert"), [3, 0]).unwrap();
}

fn compute(claim: &Claim) -> Outcome {
    let answer = match claim.job().task {
        Task::Ll => Answer::Ll { is_prime: true, res64: 0 },
        Task::Cert { .. } => Answer::Cert { sha3_hash: "07".into() },
        _ => {
            fs::write(claim.dir().join("607-2.proof"), "proof").unwrap();
            let proof = Proof { file: "607-2.proof".into(), power: 2, md5: "01".into() };
            Answer::Prp {
                is_probable_prime: true,
                res64: 1,
                res2048: "01".into(),
                proof: Some(proof),
            }
        }
    };
    Outcome { answer, fft_length: 32, shift: 0, errors: ErrorCounts::default() }
}

/// Works through the queue, giving each call `attempts` tries. Jobs are put away in twos.
fn work(dir: &Path, attempts: usize) -> Result<(), Error> {
    fn retry<T>(attempts: usize, mut call: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
        (1..attempts).fold(call(), |result, _| result.or_else(|_| call()))
    }
    let mut worker = retry(attempts, || Worker::open(Folder::new(dir, None), &|_| {}))?;
    loop {
        retry(attempts, || worker.settle())?;
        let jobs = Vec::from_iter(worker.queue().take(2).cloned());
        if jobs.is_empty() {
            return Ok(());
        }
        for job in jobs {
            let claim = retry(attempts, || worker.claim(&job))?.unwrap();
            let outcome = compute(&claim);
            retry(attempts, || worker.commit(&claim, &outcome))?;
        }
    }
}

fn names(dir: &Path) -> Vec<String> {
    crate::disk::list(dir)
        .unwrap()
        .iter()
        .map(|path| path.file_name().unwrap().to_str().unwrap().into())
        .collect()
}

fn assert_complete(dir: &Path, case: &str) {
    let results = fs::read_to_string(dir.join("results.txt")).unwrap();
    let exponent = |line| {
        serde_json::from_str::<serde_json::Value>(line).expect(case)["exponent"].as_u64().unwrap()
    };
    assert_eq!(
        results.lines().map(exponent).collect::<Vec<_>>(),
        [13, 521, 521, 521, 607, 521],
        "{case}"
    );
    assert!(results.ends_with('\n'), "{case}");
    assert_eq!(fs::read_to_string(dir.join("worktodo.txt")).unwrap(), KEPT, "{case}");
    assert_eq!(names(dir), ["proof", "residuum-work", "results.txt", "worktodo.txt"], "{case}");
    assert_eq!(names(&dir.join("proof")), ["607-2.proof"], "{case}");
    assert_eq!(Folder::new(dir, None).unsent_proofs().unwrap().len(), 1, "{case}");
    assert_eq!(names(&dir.join("residuum-work")), STATE, "{case}");
    for emptied in ["residuum-work/jobs", "residuum-work/finishing"] {
        assert_eq!(names(&dir.join(emptied)), [""; 0], "{case}");
    }
}

/// Runs `check` on a fresh folder for each change that an untroubled run makes.
fn for_each_change(check: impl Fn(&Path, usize)) {
    // Thousands of syncs are slow on a disk, and add nothing here.
    let scratch = || tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    let dir = scratch();
    prepare(dir.path());
    fail(0..0);
    work(dir.path(), 1).unwrap();
    let changes = CHANGES.get();
    assert!(changes > 100, "only {changes} changes were counted");
    for change in 0..changes {
        let dir = scratch();
        prepare(dir.path());
        check(dir.path(), change);
        fail(0..0);
        work(dir.path(), 1).unwrap();
        assert_complete(dir.path(), &format!("after failing change {change}"));
    }
}

#[test]
fn a_crash_at_any_change_loses_and_repeats_nothing() {
    for_each_change(|dir, change| {
        fail(change..usize::MAX);
        let _ = work(dir, 1);
    });
}

#[test]
fn a_second_crash_during_recovery_loses_and_repeats_nothing() {
    for_each_change(|dir, change| {
        for start in [change, 5 + change * 7 % 41] {
            fail(start..usize::MAX);
            let _ = work(dir, 1);
        }
    });
}

#[test]
fn every_call_can_be_repeated_after_a_full_disk() {
    for_each_change(|dir, change| {
        fail(change..change + 1);
        work(dir, 2).unwrap();
    });
}
