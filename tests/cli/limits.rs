//! The real program under `ulimit`: a job runs, or is refused with the size that it needs.
#![cfg(target_os = "linux")]

use std::process::Command;

use crate::common::{Ended, Sandbox};

/// Runs a shell command in which `residuum` is the program, under `ulimit` with `flag`.
fn limited(flag: &str, megabytes: u64, script: &str) -> Ended {
    let sandbox = Sandbox::new();
    let script = format!(
        "residuum() {{ ulimit {flag} {}; exec \"$0\" \"$@\"; }}; {script}",
        megabytes << 10
    );
    let mut command = Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_residuum")]).current_dir(sandbox.path(""));
    command.output().unwrap().into()
}

#[track_caller]
fn assert_refused(ended: &Ended, script: &str) {
    let has_size = ended.stderr.contains(" need") && ended.stderr.contains(" MiB");
    assert!(ended.status == Some(2) && has_size && ended.stdout.is_empty(), "{script}: {ended:?}");
}

#[test]
fn a_job_past_a_limit_is_refused_with_its_size() {
    for (megabytes, script) in [
        (1000, "residuum pi 1e9"),
        (300, "residuum digits 4e8"),
        (70, "residuum ll 43112609"),
        (280, "residuum prp 136279841"),
        (100, "yes 1234567890123456789012345678901234567890 | residuum mul - -"),
    ] {
        for flag in ["-v", "-d"] {
            assert_refused(&limited(flag, megabytes, script), script);
        }
    }
}

#[test]
fn no_driver_is_loaded_without_room_for_it() {
    for megabytes in (200..400).step_by(20) {
        let ended = limited("-v", megabytes, "residuum devices");
        let is_explained = ended.stdout.contains("the OpenCL driver was not loaded: this needs");
        assert!(ended.status == Some(0) && is_explained, "{megabytes}: {ended:?}");
    }
}

/// The first limit that admits a job leaves it the least room, and so would show an estimate that
/// is too low.
#[test]
fn a_job_runs_under_the_least_limit_that_admits_it() {
    for (script, ending) in [
        ("residuum digits 1257787 --device cpu --threads 1", "366527\n"),
        ("residuum pi 1e5 --device cpu --threads 64", "5493624646\n"),
        ("residuum ll 13466917 --device cpu --threads 3 --time-limit 0", ""),
    ] {
        for flag in ["-v", "-d"] {
            let mut runs = (64..400).step_by(4).map(|megabytes| limited(flag, megabytes, script));
            let is_refusal =
                |ended: &Ended| ended.status == Some(2) && ended.stderr.contains(" MiB");
            let ended = runs.find(|ended| !is_refusal(ended)).unwrap();
            let status = if ending.is_empty() { 75 } else { 0 };
            let is_right = ended.status == Some(status) && ended.stdout.ends_with(ending);
            assert!(is_right, "{flag} {script}: {:?} {}", ended.status, ended.stderr);
        }
    }
}
