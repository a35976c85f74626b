//! Sharing a folder with AutoPrimeNet, a user's editor and other workers.

use std::cell::{Cell, RefCell};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use residuum_gimps::{
    Answer, CertFileError, Claim, Error, ErrorCounts, Folder, Notice, Observer, Outcome, Progress,
    Proof, Task, Worker,
};
use serde_json::Value;

const AID: &str = "0123456789ABCDEF0123456789ABCDEF";

/// A folder, and an observer that gives up on a lock at once unless told to be patient.
struct Scene {
    dir: tempfile::TempDir,
    notices: RefCell<String>,
    is_patient: Cell<bool>,
}

impl Observer for Scene {
    fn notice(&self, notice: Notice<'_>) {
        *self.notices.borrow_mut() += &format!("{notice}\n");
        if let Notice::WaitingForLock(lock) = notice {
            fs::remove_file(lock).unwrap();
        }
    }

    fn should_stop(&self) -> bool {
        !self.is_patient.get()
    }
}

impl Scene {
    fn new(work: impl AsRef<[u8]>) -> Self {
        let scene = Self {
            dir: tempfile::tempdir().unwrap(),
            notices: RefCell::default(),
            is_patient: false.into(),
        };
        scene.write("worktodo.txt", work);
        scene
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn worker(&self, number: Option<u32>) -> Worker<'_> {
        Worker::open(Folder::new(self.dir.path(), number), self).unwrap()
    }

    fn result(&self) -> Value {
        serde_json::from_str(&self.read("results.txt")).unwrap()
    }

    fn was_told(&self, words: &str) -> bool {
        self.notices.borrow().contains(words)
    }
}

fn claim_first(worker: &Worker) -> Claim {
    worker.claim(worker.refresh().unwrap().queue()[0].1).unwrap().unwrap()
}

fn commit(worker: &Worker, claim: Claim) -> String {
    let answer = match claim.job().task {
        Task::Ll => Answer::Ll { is_prime: true, res64: 0 },
        Task::Cert { .. } => Answer::Cert { sha3_hash: "07".into() },
        _ => {
            fs::write(claim.dir().join("607-2.proof"), "ours").unwrap();
            let proof = Some(Proof { file: "607-2.proof".into(), power: 2, md5: "01".into() });
            Answer::Prp { is_probable_prime: true, res64: 1, res2048: "01".into(), proof }
        }
    };
    worker
        .commit(
            &claim,
            &Outcome { answer, fft_length: 32, shift: 0, errors: ErrorCounts::default() },
        )
        .unwrap()
}

fn finish(worker: &Worker, claim: Claim) {
    commit(worker, claim);
    worker.settle().unwrap();
}

#[test]
fn every_other_line_survives_byte_for_byte() {
    let (before, after) =
        (&b"\xef\xbb\xbf; caf\xe9 \r\n\r\nnonsense\n"[..], &b"  Test=521 # again\r\nECM=x"[..]);
    let scene = Scene::new([before, b"Test=521\r\n", after].concat());
    let worker = scene.worker(None);
    finish(&worker, claim_first(&worker));
    assert_eq!(fs::read(scene.path("worktodo.txt")).unwrap(), [before, after, b"\r\n"].concat());
}

#[test]
fn a_line_respelled_during_the_run_is_found_and_gives_its_new_aid() {
    let scene = Scene::new("prp = 607");
    let worker = scene.worker(None);
    let claim = claim_first(&worker);
    assert_eq!(
        scene.read("worktodo.txt"),
        "prp = 607\n",
        "the next append needs a line of its own"
    );
    scene.write("worktodo.txt", format!("Test=607\nPRP={AID},1,2,607,-1\nPRP=521\n"));
    finish(&worker, claim);
    assert_eq!(scene.read("worktodo.txt"), "Test=607\nPRP=521\n");
    assert_eq!(scene.result()["aid"], AID);
}

#[test]
fn of_two_assignments_for_one_test_the_claimed_one_goes() {
    let (other, ours) = (format!("Test={},521\n", "F".repeat(32)), format!("Test={AID},521\n"));
    let scene = Scene::new(&ours);
    let worker = scene.worker(None);
    let claim = claim_first(&worker);
    scene.write("worktodo.txt", format!("{other}{ours}"));
    finish(&worker, claim);
    assert_eq!((scene.read("worktodo.txt"), &scene.result()["aid"]), (other, &AID.into()));
}

#[test]
fn a_result_outlives_its_deleted_line() {
    let scene = Scene::new("Test=521\n");
    let worker = scene.worker(None);
    let claim = claim_first(&worker);
    scene.write("worktodo.txt", "Test=607");
    finish(&worker, claim);
    assert_eq!(
        (scene.read("worktodo.txt").as_str(), &scene.result()["exponent"]),
        ("Test=607", &521.into())
    );
}

#[test]
fn an_answered_assignment_that_comes_back_is_removed() {
    let lines = format!("Test={AID},521\nTest=521\nPRP={AID},521\nTest={AID},607\n");
    let scene = Scene::new(&lines);
    let worker = scene.worker(None);
    finish(&worker, claim_first(&worker));
    for place in ["results.txt", "results_sent.txt"] {
        fs::rename(scene.path("results.txt"), scene.path(place)).unwrap();
        scene.write("worktodo.txt", &lines);
        let work = worker.refresh().unwrap();
        let removed: Vec<_> =
            work.queue().iter().map(|(_, job)| worker.remove_if_answered(job).unwrap()).collect();
        assert_eq!(removed, [true, false, false, false]);
        assert_eq!(scene.read("worktodo.txt"), lines.split_once('\n').unwrap().1);
    }
}

#[test]
fn other_programs_locks_are_waited_for_and_keep_the_order_of_writes() {
    let scene = Scene::new("PRP=607\n");
    let worker = scene.worker(None);
    let claim = claim_first(&worker);
    scene.write("results.txt.lck", "");
    scene.write("worktodo.txt.lck", "someone 123");
    commit(&worker, claim);
    drop(worker);

    let worker = scene.worker(None);
    assert!(
        matches!(worker.settle(), Err(Error::Stopped(lock)) if lock == scene.path("results.txt.lck"))
    );
    assert!(!scene.path("results.txt").exists());
    fs::remove_file(scene.path("results.txt.lck")).unwrap();
    assert!(matches!(worker.settle(), Err(Error::Stopped(_))));
    assert_eq!(scene.result()["exponent"], 607);
    assert_eq!(
        [scene.read("worktodo.txt"), scene.read("worktodo.txt.lck")],
        ["PRP=607\n", "someone 123"]
    );
    assert!(!scene.path("proof").exists());

    scene.is_patient.set(true);
    worker.settle().unwrap();
    assert!(scene.was_told("waiting for"));
    assert_eq!([scene.read("worktodo.txt"), scene.read("proof/607-2.proof")], ["", "ours"]);
}

#[test]
fn a_dead_runs_locks_are_cleared_at_once_but_not_another_workers() {
    let scene = Scene::new("");
    let locks = ["worktodo.txt.lck", "results.txt.lck", "worktodo.add.lck", "results-1.txt.lck"];
    locks.iter().for_each(|lock| scene.write(lock, "Locked by residuum, process 1\n"));
    scene.worker(None);
    assert_eq!(locks.map(|lock| scene.path(lock).exists()), [false, false, false, true]);
}

#[test]
fn add_files_move_to_the_end_under_their_locks() {
    let scene = Scene::new("");
    scene.write("worktodo-3.txt", "# no line end");
    scene.write("worktodo-3.add", "\u{feff}Test=521");
    scene.write("worktodo-3.add.txt", "Test=607\r\n");
    scene.write("worktodo-3.add.lck", "");
    let worker = scene.worker(Some(3));
    assert!(
        matches!(worker.refresh(), Err(Error::Stopped(_))) && worker.has_lines_to_add().unwrap()
    );
    fs::remove_file(scene.path("worktodo-3.add.lck")).unwrap();
    assert_eq!(worker.refresh().unwrap().queue().len(), 2);
    assert_eq!(scene.read("worktodo-3.txt"), "# no line end\nTest=521\nTest=607\r\n");

    scene.write("worktodo-3.add", b"\xff\xfeT\0e\0");
    assert!(!worker.has_lines_to_add().unwrap() && scene.was_told("save the file as UTF-8"));
}

#[test]
fn a_half_written_line_is_completed_if_ours_and_otherwise_kept() {
    for tail in [None, Some("{\"status\":\"C\",\"exp"), Some("\0\0\0")] {
        let scene = Scene::new("Test=521\n");
        let worker = scene.worker(None);
        let result = commit(&worker, claim_first(&worker));
        scene.write("results.txt", format!("old\n{}", tail.unwrap_or(&result[..40])));
        worker.settle().unwrap();
        let kept = tail.map(|tail| format!("{tail}\n")).unwrap_or_default();
        assert_eq!(scene.read("results.txt"), format!("old\n{kept}{result}\n"));
        assert_eq!(scene.was_told("half-written"), tail.is_some());
    }
}

#[test]
fn a_damaged_journal_gives_no_result_and_keeps_the_state() {
    let scene = Scene::new("PRP=607\n");
    let worker = scene.worker(None);
    commit(&worker, claim_first(&worker));
    let journal = "residuum-work/finishing/prp-607/journal";
    scene.write(journal, scene.read(journal).replacen("00001", "00003", 1));
    let claim = claim_first(&worker);
    assert!(scene.was_told("is damaged") && !scene.path("results.txt").exists());
    assert!(claim.dir().join("607-2.proof").exists());
}

#[test]
fn a_proof_that_changes_while_it_waits_is_not_released() {
    let scene = Scene::new("PRP=607\n");
    let worker = scene.worker(None);
    commit(&worker, claim_first(&worker));
    scene.write("residuum-work/finishing/prp-607/607-2.proof", "ourr");
    worker.settle().unwrap();
    assert!(scene.was_told("not released") && !scene.path("proof").exists());
    assert_eq!(scene.read("residuum-work/607-2.proof.damaged"), "ourr");
}

#[test]
fn an_earlier_proof_of_the_same_name_stays() {
    let scene = Scene::new("PRP=607\n");
    scene.write("proof/607-2.proof", "theirs");
    let worker = scene.worker(None);
    finish(&worker, claim_first(&worker));
    assert_eq!(
        [scene.read("proof/607-2.proof"), scene.read("proof/607-2.2.proof")],
        ["theirs", "ours"]
    );
}

#[test]
fn a_certs_start_value_is_checked_and_deleted_but_not_the_next_one() {
    let scene = Scene::new("Cert=1,2,17,-1,5\nCert=1,2,17,-1,6\n");
    let worker = scene.worker(None);
    let check = || worker.folder().check_cert_file(17);
    scene.write("M17.cert", [3, 0]);
    assert!(matches!(check(), Err(CertFileError::WrongLength { found: 2, expected: 3, .. })));
    scene.write("M17.cert", [3, 0, 0]);
    finish(&worker, claim_first(&worker));
    assert!(matches!(check(), Err(CertFileError::Unreadable { .. })));

    scene.write("M17.cert", [3, 0, 0]);
    commit(&worker, claim_first(&worker));
    let next = fs::File::options().write(true).open(scene.path("M17.cert")).unwrap();
    next.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    worker.settle().unwrap();
    assert_eq!(check(), Ok(()));
}

#[test]
fn workers_share_a_jobs_state_but_never_at_once() {
    let scene = Scene::new("Test=521\n");
    scene.write("worktodo-0.txt", "DoubleCheck=521\n");
    let (first, second) = (scene.worker(None), scene.worker(Some(0)));
    assert!(matches!(Worker::open(first.folder().clone(), &scene), Err(Error::InUse(_))));
    assert_eq!(
        Folder::all_in(scene.dir.path()).unwrap(),
        [first.folder().clone(), second.folder().clone()]
    );

    let claim = claim_first(&first);
    let job = claim.job().clone();
    fs::write(claim.dir().join("checkpoint"), "").unwrap();
    assert!(second.folder().is_claimed(&job) && second.claim(&job).unwrap().is_none());
    drop(claim);
    assert!(claim_first(&second).dir().join("checkpoint").exists());
}

#[test]
fn progress_is_one_file_that_follows_a_rollback_and_is_never_at_zero() {
    let scene = Scene::new("PRP=607\n");
    let worker = scene.worker(None);
    let claim = claim_first(&worker);
    let publish = |iteration| {
        let errors = ErrorCounts { gerbicz: 1, ..Default::default() };
        let (plan, time) = ("cpu".into(), SystemTime::now());
        let progress = Progress {
            iteration,
            is_proving: false,
            factoring: None,
            seconds_per_iteration: Some(0.25),
            res64: 0xab,
            block: 20,
            errors,
            plan,
            time,
        };
        claim.publish(&progress).unwrap();
        assert_eq!(worker.folder().progress(claim.job()), Some(progress));
        fs::read_dir(scene.path("progress-607")).map_or(0, Iterator::count)
    };
    assert_eq!([0, 400, 0, 400, 200].map(publish), [0, 1, 0, 1, 1]);
    assert_eq!(
        scene.read("progress-607/607-200.prp"),
        "OWL PRP 13 N=1*2^607-1 k=200 block=20 res64=00000000000000ab err=1 time=50.000000\n"
    );
    finish(&worker, claim);
    assert!(!scene.path("progress-607").exists());
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let scene = Scene::new("PRP=607\n# stays\n");
    fs::rename(scene.path("worktodo.txt"), scene.path("real.txt")).unwrap();
    fs::set_permissions(scene.path("real.txt"), fs::Permissions::from_mode(0o660)).unwrap();
    symlink("real.txt", scene.path("worktodo.txt")).unwrap();
    // Another file system, where there is one.
    let elsewhere = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    symlink(elsewhere.path(), scene.path("proof")).unwrap();
    let worker = scene.worker(None);
    finish(&worker, claim_first(&worker));
    assert_eq!([scene.read("real.txt"), scene.read("proof/607-2.proof")], ["# stays\n", "ours"]);
    assert_eq!(fs::metadata(scene.path("real.txt")).unwrap().permissions().mode() & 0o777, 0o660);
}
