//! Sharing a folder with AutoPrimeNet, a user's editor and other workers.

use std::cell::RefCell;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use residuum_gimps::{
    Answer, CertFileError, Claim, Error, ErrorCounts, Folder, Notice, Outcome, Proof, Task, Worker,
};
use residuum_job::{Iterations, Progress};
use serde_json::Value;

const AID: &str = "0123456789ABCDEF0123456789ABCDEF";

/// A folder, and what its workers have told the user.
struct Scene {
    dir: tempfile::TempDir,
    notices: Rc<RefCell<String>>,
    notify: Box<dyn Fn(Notice)>,
}

impl Scene {
    fn new(work: impl AsRef<[u8]>) -> Self {
        let notices = Rc::<RefCell<String>>::default();
        let log = notices.clone();
        let notify = Box::new(move |notice: Notice| *log.borrow_mut() += &format!("{notice}\n"));
        let scene = Self { dir: tempfile::tempdir().unwrap(), notices, notify };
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

    /// Opens a file as `>>` does.
    fn appender(&self, name: &str) -> fs::File {
        fs::File::options().append(true).create(true).open(self.path(name)).unwrap()
    }

    /// The folder of the one finished job.
    fn finishing(&self) -> String {
        let entry = self.path("residuum-work/finishing").read_dir().unwrap().next().unwrap();
        format!("residuum-work/finishing/{}", entry.unwrap().file_name().display())
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn worker(&self, number: Option<u32>) -> Worker<'_> {
        Worker::open(Folder::new(self.dir.path(), number), &self.notify).unwrap()
    }

    fn result(&self) -> Value {
        serde_json::from_str(&self.read("results.txt")).unwrap()
    }

    fn was_told(&self, words: &str) -> bool {
        self.times_told(words) > 0
    }

    fn times_told(&self, words: &str) -> usize {
        self.notices.borrow().matches(words).count()
    }
}

fn settle_until(worker: &mut Worker, has_happened: impl Fn(&Worker) -> bool) {
    for _ in 0..3000 {
        worker.settle().unwrap();
        if has_happened(worker) {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    panic!("the worker is stuck");
}

/// Settles until no other program holds the worker up.
fn settle(worker: &mut Worker) {
    settle_until(worker, |worker| !worker.is_waiting());
}

fn exponents(worker: &Worker) -> Vec<u64> {
    worker.queue().map(|job| job.exponent).collect()
}

fn claim_first(worker: &mut Worker) -> Claim {
    worker.settle().unwrap();
    worker.claim(worker.queue().next().unwrap()).unwrap().unwrap()
}

fn commit_first(worker: &mut Worker) -> String {
    let claim = claim_first(worker);
    commit(worker, claim)
}

fn finish_first(worker: &mut Worker) {
    commit_first(worker);
    worker.settle().unwrap();
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

fn commit(worker: &mut Worker, claim: Claim) -> String {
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

fn finish(worker: &mut Worker, claim: Claim) {
    commit(worker, claim);
    worker.settle().unwrap();
}

#[test]
fn every_other_line_survives_byte_for_byte() {
    let (before, after) =
        (&b"\xef\xbb\xbf; caf\xe9 \r\n\r\nnonsense\n"[..], &b"  Test=521 # again\r\nECM=x"[..]);
    let scene = Scene::new([before, b"Test=521\r\n", after].concat());
    let mut worker = scene.worker(None);
    finish_first(&mut worker);
    assert_eq!(fs::read(scene.path("worktodo.txt")).unwrap(), [before, after, b"\r\n"].concat());
}

#[test]
fn a_line_respelled_during_the_run_is_found_and_gives_its_new_aid() {
    let scene = Scene::new("prp = 607");
    let mut worker = scene.worker(None);
    let claim = claim_first(&mut worker);
    assert_eq!(
        scene.read("worktodo.txt"),
        "prp = 607\n",
        "the next append needs a line of its own"
    );
    scene.write("worktodo.txt", format!("Test=607\nPRP={AID},1,2,607,-1\nPRP=521\n"));
    finish(&mut worker, claim);
    assert_eq!(scene.read("worktodo.txt"), "Test=607\nPRP=521\n");
    assert_eq!(scene.result()["aid"], AID);
}

#[test]
fn of_two_assignments_for_one_test_the_claimed_one_goes() {
    let (other, ours) = (format!("Test={},521\n", "F".repeat(32)), format!("Test={AID},521\n"));
    let scene = Scene::new(&ours);
    let mut worker = scene.worker(None);
    let claim = claim_first(&mut worker);
    scene.write("worktodo.txt", format!("{other}{ours}"));
    finish(&mut worker, claim);
    assert_eq!((scene.read("worktodo.txt"), &scene.result()["aid"]), (other, &AID.into()));
}

#[test]
fn a_result_outlives_its_deleted_line() {
    let scene = Scene::new("Test=521\n");
    let mut worker = scene.worker(None);
    let claim = claim_first(&mut worker);
    scene.write("worktodo.txt", "Test=607");
    finish(&mut worker, claim);
    assert_eq!(
        (scene.read("worktodo.txt").as_str(), &scene.result()["exponent"]),
        ("Test=607", &521.into())
    );
}

#[test]
fn an_answered_assignment_that_comes_back_is_removed() {
    let lines = format!("Test={AID},521\nTest=521\nPRP={AID},521\nTest={AID},607\n");
    let scene = Scene::new(&lines);
    let mut worker = scene.worker(None);
    finish_first(&mut worker);
    for place in ["results.txt", "results_sent.txt"] {
        fs::rename(scene.path("results.txt"), scene.path(place)).unwrap();
        scene.write("worktodo.txt", &lines);
        worker.settle().unwrap();
        let jobs = Vec::from_iter(worker.queue().cloned());
        let removed =
            Vec::from_iter(jobs.iter().map(|job| worker.remove_if_answered(job).unwrap()));
        assert_eq!(removed, [true, false, false, false]);
        worker.settle().unwrap();
        assert_eq!(scene.read("worktodo.txt"), lines.split_once('\n').unwrap().1);
    }
}

#[test]
fn other_programs_locks_are_waited_for_and_keep_the_order_of_writes() {
    let scene = Scene::new("PRP=607\n");
    let mut worker = scene.worker(None);
    let claim = claim_first(&mut worker);
    scene.write("results.txt.lck", "");
    scene.write("worktodo.txt.lck", "someone 123");
    commit(&mut worker, claim);
    drop(worker);

    let mut worker = scene.worker(None);
    worker.settle().unwrap();
    assert!(worker.is_waiting() && worker.queue().next().is_none());
    assert!(!scene.path("results.txt").exists());
    fs::remove_file(scene.path("results.txt.lck")).unwrap();
    worker.settle().unwrap();
    assert!(worker.is_waiting());
    assert_eq!(scene.result()["exponent"], 607);
    assert_eq!(
        [scene.read("worktodo.txt"), scene.read("worktodo.txt.lck")],
        ["PRP=607\n", "someone 123"]
    );
    assert!(!scene.path("proof").exists());

    settle_until(&mut worker, |_| scene.was_told("worktodo.txt.lck, another program's lock"));
    fs::remove_file(scene.path("worktodo.txt.lck")).unwrap();
    worker.settle().unwrap();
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
    let mut worker = scene.worker(Some(3));
    worker.settle().unwrap();
    assert!(worker.is_waiting() && worker.queue().next().is_none());
    fs::remove_file(scene.path("worktodo-3.add.lck")).unwrap();
    worker.settle().unwrap();
    assert_eq!(exponents(&worker), [521, 607]);
    assert_eq!(scene.read("worktodo-3.txt"), "# no line end\nTest=521\nTest=607\r\n");
}

#[test]
fn utf16_files_keep_one_encoding() {
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let scene = Scene::new(utf16("\u{feff}Test=521\r\n# 上 é\r\nTest=607", to_bytes));
        scene.write("worktodo.add", "Test=127\r\n");
        let mut worker = scene.worker(None);
        finish_first(&mut worker);
        let rest = utf16("\u{feff}# 上 é\r\nTest=607\r\nTest=127\r\n", to_bytes);
        assert_eq!(fs::read(scene.path("worktodo.txt")).unwrap(), rest);

        scene.write("worktodo.txt", "Test=607\n");
        scene.write("worktodo.add", utf16("\u{feff}Test=89\r\n", to_bytes));
        settle(&mut worker);
        assert_eq!(scene.read("worktodo.txt"), "Test=607\nTest=89\r\n");
    }
}

#[test]
fn a_file_of_mixed_encodings_has_one_fault_and_gets_no_new_lines() {
    let wide = |text| utf16(text, u16::to_le_bytes);
    for (head, tail) in [
        (b"Test=521\n".to_vec(), wide("Test=607\r\nTest=127\r\n")),
        (wide("\u{feff}Test=521\r\n"), b"Test=607\r\nTest=127\r\n".to_vec()),
        (wide("\u{feff}Test=521\r\n"), b"Test=607\n".to_vec()),
    ] {
        let mixed = [head, tail].concat();
        let scene = Scene::new(&mixed);
        scene.write("worktodo.add", "Test=89\n");
        let mut worker = scene.worker(None);
        settle(&mut worker);
        let readings = Vec::from_iter(worker.work().lines().map(|line| line.reading.name()));
        assert_eq!(readings, ["job", "bad"]);
        assert_eq!(fs::read(scene.path("worktodo.txt")).unwrap(), mixed);

        scene.write("worktodo.txt", "");
        scene.write("worktodo.add", &mixed);
        (0..3).for_each(|_| settle(&mut worker));
        assert_eq!(
            (scene.times_told("the text encoding changes"), exponents(&worker)),
            (1, vec![])
        );
    }
}

#[cfg(any(target_os = "linux", windows))]
#[test]
fn a_file_that_is_open_for_writing_loses_no_line_and_gives_no_half_line() {
    for name in ["worktodo.txt", "worktodo.add"] {
        let scene = Scene::new("Test=127\n");
        let mut writer = scene.appender(name);
        writer.write_all(b"Test=521\nTest=2").unwrap();
        let mut worker = scene.worker(None);
        finish_first(&mut worker);
        assert!(worker.is_waiting() && scene.result()["exponent"] == 127);
        assert_eq!(exponents(&worker), if name == "worktodo.txt" { vec![521] } else { vec![] });

        // The finished line stays finished through a restart.
        drop(worker);
        let mut worker = scene.worker(None);
        writer.write_all(b"203\n").unwrap();
        drop(writer);
        settle(&mut worker);
        assert_eq!(scene.read("worktodo.txt"), "Test=521\nTest=2203\n");
        assert_eq!(exponents(&worker), [521, 2203]);
    }
}

#[cfg(unix)]
#[test]
fn lines_written_to_an_add_file_after_it_was_merged_are_taken_too() {
    let scene = Scene::new("");
    scene.write("worktodo.add", "Test=521\n");
    // A second name stands in for a writer that the system does not reveal.
    fs::hard_link(scene.path("worktodo.add"), scene.path("hidden")).unwrap();
    let mut worker = scene.worker(None);
    settle(&mut worker);
    scene.appender("hidden").write_all(b"Test=607\n").unwrap();
    settle_until(&mut worker, |worker| worker.queue().count() > 1);
    worker.settle().unwrap();
    assert_eq!(scene.read("worktodo.txt"), "Test=521\nTest=607\n");
}

#[test]
fn a_last_line_without_a_line_end_runs_once_it_has_stopped_growing() {
    let scene = Scene::new("");
    let mut worker = scene.worker(None);
    for piece in ["Test=2", "203"] {
        for name in ["worktodo.txt", "worktodo.add"] {
            scene.appender(name).write_all(piece.as_bytes()).unwrap();
        }
        worker.settle().unwrap();
        assert!(worker.is_waiting() && worker.queue().next().is_none());
    }
    settle(&mut worker);
    assert_eq!(scene.read("worktodo.txt"), "Test=2203\nTest=2203\n");
}

#[cfg(target_os = "linux")]
#[test]
fn lines_appended_in_a_loop_all_get_one_result() {
    let scene = Scene::new("");
    let mut worker = scene.worker(None);
    let aids = Vec::from_iter((1..=600).map(|number| format!("{number:032X}")));
    std::thread::scope(|scope| {
        let (dir, aids) = (scene.dir.path(), &aids);
        let writer = scope.spawn(move || {
            for (aid, name) in aids.iter().zip(["worktodo.txt", "worktodo.add"].iter().cycle()) {
                let file = fs::File::options().append(true).create(true).open(dir.join(name));
                file.unwrap().write_all(format!("Test={aid},521\n").as_bytes()).unwrap();
                std::thread::sleep(Duration::from_millis(2));
            }
        });
        loop {
            let is_written = writer.is_finished();
            worker.settle().unwrap();
            let jobs = Vec::from_iter(worker.queue().cloned());
            for job in &jobs {
                let claim = worker.claim(job).unwrap().unwrap();
                commit(&mut worker, claim);
            }
            if jobs.is_empty() && is_written && !worker.is_waiting() {
                break;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    });
    let aid =
        |line| serde_json::from_str::<Value>(line).unwrap()["aid"].as_str().unwrap().to_owned();
    let results = scene.read("results.txt");
    let mut answered = Vec::from_iter(results.lines().map(aid));
    answered.sort();
    assert_eq!((answered, scene.read("worktodo.txt")), (aids, String::new()));
}

#[test]
fn a_proof_is_kept_until_its_result_has_been_sent() {
    for has_autoprimenet in [false, true] {
        let scene = Scene::new("PRP=607\n");
        if has_autoprimenet {
            scene.write("prime.ini", "");
        }
        let mut worker = scene.worker(None);
        finish_first(&mut worker);
        // AutoPrimeNet uploads and deletes what it finds, and skips the result.
        assert_eq!(fs::remove_file(scene.path("proof/607-2.proof")).is_err(), has_autoprimenet);
        scene.write("results_sent.txt", "another result\n");
        worker.settle().unwrap();
        let [(kept, 4)] = &worker.folder().unsent_proofs().unwrap()[..] else { panic!("not kept") };
        assert_eq!(fs::read(kept).unwrap(), b"ours");

        scene.write("results_sent.txt", scene.read("results.txt").replace('\n', "\r\n"));
        worker.settle().unwrap();
        assert_eq!(scene.read("proof/607-2.proof"), "ours");
        assert_eq!(worker.folder().unsent_proofs().unwrap(), []);
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_under_any_name_is_never_opened() {
    // Whether the queue is worked through in spite of the pipe.
    for (name, is_harmless) in [
        ("worktodo.add", true),
        ("worktodo.add.txt", true),
        ("results_sent.txt", true),
        ("proof/607-2.proof", true),
        ("worktodo.txt.lck.residuum-draft", true),
        ("worktodo.txt.residuum-taken", true),
        ("worktodo.txt.lck", false),
        ("worktodo.txt", false),
        ("results.txt", false),
        ("residuum-work/worker.lock", false),
        ("residuum-work/worktodo.redo", false),
        ("residuum-work/jobs/prp-607.lock", true),
    ] {
        let scene = Scene::new(format!("PRP={AID},607\n"));
        scene.write(name, "");
        fs::remove_file(scene.path(name)).unwrap();
        assert!(
            std::process::Command::new("mkfifo").arg(scene.path(name)).status().unwrap().success()
        );
        let work = || -> Result<bool, Error> {
            let folder = Folder::new(scene.dir.path(), None);
            assert!(!folder.is_running());
            let mut worker = Worker::open(folder, &scene.notify)?;
            worker.settle()?;
            let job = worker.queue().next().unwrap().clone();
            worker.remove_if_answered(&job)?;
            let claim = worker.claim(&job)?.unwrap();
            commit(&mut worker, claim);
            worker.settle().map(|()| !worker.is_waiting())
        };
        match work() {
            Ok(is_done) => assert_eq!(is_done, is_harmless, "{name}"),
            Err(error) => {
                let cause = format!("{name}: it is not a regular file");
                assert!(!is_harmless && error.to_string().ends_with(&cause), "{error}");
            }
        }
    }
}

#[test]
fn files_past_the_limits_are_refused() {
    let scene = Scene::new("\n".repeat(1_000_001));
    let refusal = || Folder::new(scene.dir.path(), None).read_work().unwrap_err().to_string();
    assert!(refusal().contains("at most 1000000 lines"));
    scene.appender("worktodo.txt").set_len(1 << 28).unwrap();
    assert!(refusal().contains("at most 128 MiB"));

    fs::rename(scene.path("worktodo.txt"), scene.path("worktodo.add")).unwrap();
    settle(&mut scene.worker(None));
    assert!(scene.was_told("worktodo.add is too large") && scene.path("worktodo.add").exists());
}

#[test]
fn another_jobs_journal_gives_no_result_and_deletes_no_checkpoint() {
    let scene = Scene::new("PRP=607\n");
    commit_first(&mut scene.worker(None));
    fs::rename(scene.path(&scene.finishing()), scene.path("residuum-work/finishing/prp-521"))
        .unwrap();
    scene.worker(None).settle().unwrap();
    assert!(scene.was_told("belongs to another job") && !scene.path("results.txt").exists());
    assert!(scene.path("residuum-work/jobs/prp-521/607-2.proof").exists());
}

#[test]
fn a_cert_neither_takes_the_next_ones_aid_nor_deletes_its_start_value() {
    let scene = Scene::new(format!("Cert={AID},1,2,17,-1,5\n"));
    scene.write("M17.cert", [3, 0, 0]);
    let mut worker = scene.worker(None);
    let claim = claim_first(&mut worker);
    let next = format!("Cert={},1,2,17,-1,5 # next\n", "F".repeat(32));
    scene.write("worktodo.txt", &next);
    scene.appender("M17.cert").set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    finish(&mut worker, claim);
    assert_eq!((&scene.result()["aid"], scene.read("worktodo.txt")), (&AID.into(), next));
    assert!(scene.path("M17.cert").exists());
}

#[test]
fn the_journals_of_version_0_1_0_are_completed() {
    const TWO: &str = "PRP=607\nPRP=607\n";
    let append = include_str!("stored/journal-append");
    let result: Value = serde_json::from_str(append.lines().next().unwrap()).unwrap();
    let result = format!("{}\n", result["result"].as_str().unwrap());
    for (journal, results, work) in [
        (append, "", TWO),
        (append, &result, TWO),
        (include_str!("stored/journal-remove"), &result, TWO),
        (include_str!("stored/journal-remove"), &result, "PRP=607\n"),
    ] {
        let scene = Scene::new(work);
        scene.write("results.txt", results);
        scene.write("residuum-work/finishing/prp-607/journal", journal);
        scene.write(
            "residuum-work/finishing/prp-607/607-1.proof",
            include_bytes!("stored/607-1.proof"),
        );
        scene.worker(None).settle().unwrap();
        assert_eq!([scene.read("results.txt"), scene.read("worktodo.txt")], [&result, "PRP=607\n"]);
        assert!(scene.path("proof/607-1.proof").exists());
    }
}

#[test]
fn a_taken_add_file_is_merged_only_while_its_marker_is_there() {
    for (has_marker, work) in [(true, "Test=521\nTest=607\n"), (false, "Test=521\n")] {
        let scene = Scene::new("Test=521\n");
        scene.write("worktodo.txt.residuum-taken", "Test=607\n");
        if has_marker {
            scene.write("worktodo.txt.residuum-merge", "Test=5");
        }
        scene.worker(None).settle().unwrap();
        assert_eq!(scene.read("worktodo.txt"), work);
        assert!(!scene.path("worktodo.txt.residuum-taken").exists());
    }
}

#[test]
fn a_half_written_line_is_completed_if_ours_and_otherwise_kept() {
    for tail in [None, Some("{\"status\":\"C\",\"exp"), Some("\0\0\0")] {
        let scene = Scene::new("Test=521\n");
        let mut worker = scene.worker(None);
        let result = commit_first(&mut worker);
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
    let mut worker = scene.worker(None);
    commit_first(&mut worker);
    drop(worker);
    let journal = &format!("{}/journal", scene.finishing());
    scene.write(journal, scene.read(journal).replacen("00001", "00003", 1));
    let claim = claim_first(&mut scene.worker(None));
    assert!(scene.was_told("is damaged") && !scene.path("results.txt").exists());
    assert!(claim.dir().join("607-2.proof").exists());
}

#[test]
fn a_proof_that_changes_while_it_waits_is_not_released() {
    let scene = Scene::new("PRP=607\n");
    let mut worker = scene.worker(None);
    commit_first(&mut worker);
    scene.write(&format!("{}/607-2.proof", scene.finishing()), "ourr");
    worker.settle().unwrap();
    assert!(scene.was_told("not released") && !scene.path("proof").exists());
    assert_eq!(scene.read("residuum-work/607-2.proof.damaged"), "ourr");
}

#[test]
fn an_earlier_proof_of_the_same_name_stays() {
    let scene = Scene::new("PRP=607\n");
    scene.write("proof/607-2.proof", "theirs");
    let mut worker = scene.worker(None);
    finish_first(&mut worker);
    assert_eq!(
        [scene.read("proof/607-2.proof"), scene.read("proof/607-2.2.proof")],
        ["theirs", "ours"]
    );
}

#[test]
fn a_certs_start_value_is_checked_and_deleted_but_not_the_next_one() {
    let scene = Scene::new("Cert=1,2,17,-1,5\nCert=1,2,17,-1,6\n");
    let mut worker = scene.worker(None);
    let folder = worker.folder().clone();
    let check = || folder.check_cert_file(17);
    scene.write("M17.cert", [3, 0]);
    assert!(matches!(check(), Err(CertFileError::WrongLength { found: 2, expected: 3, .. })));
    scene.write("M17.cert", [3, 0, 0]);
    finish_first(&mut worker);
    assert!(matches!(check(), Err(CertFileError::Missing { .. })));

    scene.write("M17.cert", [3, 0, 0]);
    commit_first(&mut worker);
    let next = fs::File::options().write(true).open(scene.path("M17.cert")).unwrap();
    next.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    worker.settle().unwrap();
    assert_eq!(check(), Ok(()));
}

#[test]
fn workers_share_a_jobs_state_but_never_at_once() {
    let scene = Scene::new("Test=521\n");
    scene.write("worktodo-0.txt", "DoubleCheck=521\n");
    let (mut first, mut second) = (scene.worker(None), scene.worker(Some(0)));
    assert!(matches!(Worker::open(first.folder().clone(), &|_| {}), Err(Error::InUse(_))));
    assert_eq!(
        Folder::all_in(scene.dir.path()).unwrap(),
        [first.folder().clone(), second.folder().clone()]
    );

    let claim = claim_first(&mut first);
    let job = claim.job().clone();
    fs::write(claim.dir().join("checkpoint"), "").unwrap();
    assert!(second.folder().is_claimed(&job) && second.claim(&job).unwrap().is_none());
    drop(claim);
    assert!(claim_first(&mut second).dir().join("checkpoint").exists());
}

#[test]
fn progress_is_one_file_that_follows_a_rollback_and_is_never_at_zero() {
    let scene = Scene::new("PRP=607\n");
    let mut worker = scene.worker(None);
    let claim = claim_first(&mut worker);
    let publish = |iteration| {
        let iterations =
            Some(Iterations { done: iteration, total: 607, res64: 0xab, block_length: 20 });
        claim
            .publish(&Progress {
                iterations,
                pace: Some(0.25 * 607.0),
                errors: 1,
                ..Progress::default()
            })
            .unwrap();
        fs::read_dir(scene.path("progress-607")).map_or(0, Iterator::count)
    };
    assert_eq!([0, 400, 0, 400, 200].map(publish), [0, 1, 0, 1, 1]);
    assert_eq!(
        scene.read("progress-607/607-200.prp"),
        "OWL PRP 13 N=1*2^607-1 k=200 block=20 res64=00000000000000ab err=1 time=50.000000\n"
    );
    finish(&mut worker, claim);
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
    let mut worker = scene.worker(None);
    finish_first(&mut worker);
    assert_eq!([scene.read("real.txt"), scene.read("proof/607-2.proof")], ["# stays\n", "ours"]);
    assert_eq!(fs::metadata(scene.path("real.txt")).unwrap().permissions().mode() & 0o777, 0o660);
}
