//! The smallest whole job: it adds up the numbers below a bound.

use std::fmt;
use std::time::Instant;

use residuum_device::Device;
use residuum_job::{Format, Job, Progress, Result, Retention, Run, Settings, Silent, Status, run};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone)]
struct Sum(u64);

#[derive(Clone, Serialize, Deserialize)]
struct State {
    bound: u64,
    next: u64,
    sum: u64,
}

impl fmt::Display for Sum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the sum below {}", self.0)
    }
}

impl Job for Sum {
    type State = State;
    type Header = State;
    type Answer = u64;

    const FORMAT: Format = Format { name: "sum", version: 1 };
    const RETENTION: Retention = Retention::TwoCopies;

    fn name(&self) -> String {
        format!("sum-{}", self.0)
    }

    fn subject(&self) -> Value {
        json!({ "kind": "sum", "bound": self.0 })
    }

    fn estimate(&self, _: &[Device]) -> Result<f64> {
        Ok(self.0 as f64 * 1e-7)
    }

    fn start(&self, _: &[Device]) -> Result<State> {
        Ok(State { bound: self.0, next: 0, sum: 0 })
    }

    fn compute(&self, mut run: Run<'_, '_, Self>) -> Result<u64> {
        let mut state = run.checkpointer.verified().clone();
        while state.next < self.0 {
            (state.sum, state.next) = (state.sum + state.next, state.next + 1);
            run.update(self.progress(&state), || state.clone())?;
        }
        run.checkpointer.accept(state.clone());
        Ok(state.sum)
    }

    fn progress(&self, state: &State) -> Progress {
        Progress { fraction: state.next as f64 / self.0 as f64, ..Progress::default() }
    }

    fn encode(&self, state: &State, _: bool) -> (State, Vec<u8>) {
        (state.clone(), Vec::new())
    }

    fn decode(&self, state: State, _: &[u8], _: bool) -> Result<State, &'static str> {
        (state.bound == self.0).then_some(state).ok_or("it belongs to another job")
    }

    fn describe(state: State) -> Option<Status> {
        let job = Self(state.bound);
        Some(Status::new(&job, job.progress(&state)))
    }
}

#[test]
fn a_short_run_leaves_no_files() {
    let dir = tempfile::tempdir().unwrap();
    let settings = Settings { dir: dir.path().join("work"), ..Settings::default() };
    assert_eq!(run(&Sum(100), &[Device::cpu(None)], &settings, &Silent).unwrap(), 4950);
    assert!(!settings.dir.exists());
}

#[test]
fn each_limited_run_gets_further_and_the_last_keeps_its_answer() {
    let dir = tempfile::tempdir().unwrap();
    let settings =
        Settings { dir: dir.path().into(), deadline: Some(Instant::now()), ..Settings::default() };
    let once = || run(&Sum(4), &[Device::cpu(None)], &settings, &Silent);
    for fraction in [0.25, 0.5, 0.75, 1.0] {
        assert!(once().unwrap_err().is_stop());
        let status = Status::of_saved::<Sum>(&dir.path().join("sum-4")).unwrap();
        assert_eq!(
            (status.title.as_str(), status.progress.fraction),
            ("the sum below 4", fraction)
        );
    }
    assert_eq!([once().unwrap(), once().unwrap()], [6, 6]);
}

#[test]
#[cfg(unix)]
fn a_pipe_in_a_checkpoint_s_place_is_set_aside() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::create_dir(dir.path().join("sum-9")).unwrap();
    let made = std::process::Command::new("mkfifo").arg(dir.path().join("sum-9/state")).status();
    assert!(made.unwrap().success());
    let settings = Settings { dir: dir.path().into(), ..Settings::default() };
    assert_eq!(run(&Sum(9), &[Device::cpu(None)], &settings, &Silent).unwrap(), 36);
    assert!(dir.path().join("sum-9/state.damaged").exists());
}
