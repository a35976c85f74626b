//! State saved by release 0.1, which every later release must continue. Never remake these files.

use std::fs;
use std::path::Path;

use residuum_device::Device;
use residuum_mersenne::{Answer, Event, Job, Observer, Outcome, Res64, Settings, run};

#[derive(Default)]
struct Resumption(Option<u64>);

impl Observer for Resumption {
    fn event(&mut self, event: &Event) {
        assert!(!event.is_warning(), "{event}");
        if let Event::Resumed { iteration, .. } = event {
            self.0 = Some(*iteration);
        }
    }
}

/// The iteration at which a copy of the job's sample resumes, and how it ends.
fn continue_sample(job: &Job) -> (Option<u64>, Outcome) {
    let dir = tempfile::tempdir().unwrap();
    let sample = job.folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples"));
    fs::create_dir(job.folder(dir.path())).unwrap();
    for file in fs::read_dir(sample).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), job.folder(dir.path()).join(file.file_name())).unwrap();
    }
    let settings = Settings { dir: dir.path().to_owned(), ..Settings::default() };
    let mut resumption = Resumption::default();
    let finished = run(job, &Device::cpu(Some(1)), &settings, &mut resumption).unwrap();
    (resumption.0, finished.outcome().clone())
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
fn a_recorded_answer() {
    let (resumed, outcome) = continue_sample(&Job::ll(127).unwrap());
    assert_eq!((resumed, outcome.answer.is_prime()), (None, Some(true)));
    assert!(matches!(outcome.answer, Answer::Ll { shift: 7, .. }), "{outcome:?}");
}
