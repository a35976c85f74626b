//! State saved in each version of each format, which every later release must continue. Never remake these files.

use std::fmt::Display;
use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::OnceLock;

use residuum_device::Device;
use residuum_job::{Job as _, Progress, Watcher};
use residuum_primality::{Answer, Job, Outcome, Res64, Settings, run};

#[derive(Default)]
struct Resumption(OnceLock<u64>);

impl Watcher for Resumption {
    fn progress(&self, _: Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    fn message(&self, line: &dyn Display, is_warning: bool) {
        assert!(!is_warning, "{line}");
        if let Some(rest) = line.to_string().strip_prefix("resuming at iteration ") {
            self.0.set(rest.split(' ').next().unwrap().parse().unwrap()).unwrap();
        }
    }
}

/// The iteration at which a copy of the job's sample resumes, and how it ends.
fn continue_sample(job: &Job) -> (Option<u64>, Outcome) {
    let dir = tempfile::tempdir().unwrap();
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(job.name());
    fs::create_dir(dir.path().join(job.name())).unwrap();
    for file in fs::read_dir(sample).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), dir.path().join(job.name()).join(file.file_name())).unwrap();
    }
    let settings = Settings { dir: dir.path().to_owned(), ..Settings::default() };
    let resumption = Resumption::default();
    let finished = run(job, &Device::cpu(Some(1)), &settings, &resumption).unwrap();
    (resumption.0.into_inner(), finished.outcome().clone())
}

#[test]
fn a_pending_prp_checkpoint_and_its_proof_residues() {
    let (resumed, outcome) = continue_sample(&Job::prp(1009, vec![]).unwrap());
    assert_eq!((resumed, outcome.answer.res64()), (Some(127), Some(Res64(0x17e68fd77e2cee81))));
    assert_eq!(outcome.proof.unwrap().md5, "7c27fa1faf187b97c4a1e9d0f9e04ac2");
}

#[test]
fn a_shifted_ll_checkpoint() {
    let (resumed, outcome) = continue_sample(&Job::ll(1193).unwrap());
    // The test began with shift 100, which 1191 doublings halve modulo 1193.
    let expected = Answer::Ll { prime: false, res64: Res64(0x3932a534e7da56f2), shift: 50 };
    assert_eq!((resumed, outcome.answer), (Some(136), expected));
}

#[test]
fn a_checkpoint_of_version_2_with_two_chains() {
    let (resumed, outcome) = continue_sample(&Job::ll(1277).unwrap());
    let expected = Answer::Ll { prime: false, res64: Res64(0x5613a480590e78ba), shift: 50 };
    assert_eq!((resumed, outcome.answer), (Some(140), expected));
}

#[test]
fn a_recorded_answer() {
    let (resumed, outcome) = continue_sample(&Job::ll(127).unwrap());
    assert_eq!((resumed, outcome.answer.is_prime()), (None, Some(true)));
    assert!(matches!(outcome.answer, Answer::Ll { shift: 7, .. }), "{outcome:?}");
}
