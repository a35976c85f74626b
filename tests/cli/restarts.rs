//! Runs that are stopped, killed or cut off from their standard error.
//!
//! `RESIDUUM_TRIALS` sets the number of kills.
#![cfg(unix)]

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::Instant;
use std::{env, fs, io, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::common::{Ended, Sandbox};

/// Takes hours, so that only the test ends it.
const LONG_TEST: &str = "prp 6972593 --device cpu --threads 1";

/// Starts the program, and returns once it has written a line with `words` to standard error.
fn start_and_await(sandbox: &Sandbox, arguments: &str, words: &str) -> Child {
    await_words(&mut sandbox.command(arguments), words)
}

fn await_words(command: &mut Command, words: &str) -> Child {
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(words)), "it never said {words:?}");
    child
}

fn signal(child: Child, signal: Signal) -> Ended {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_signal_saves_and_the_same_command_continues() {
    let sandbox = Sandbox::new();
    for (sent, awaited) in [(Signal::SIGINT, "running on"), (Signal::SIGTERM, "resuming at")] {
        let stopped = signal(start_and_await(&sandbox, LONG_TEST, awaited), sent);
        assert_eq!((stopped.status, stopped.stdout.as_str()), (Some(75), ""), "{stopped:?}");
        assert!(stopped.stderr.contains("saved iteration"), "{stopped:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_closed_terminal_saves_although_standard_error_goes_elsewhere() {
    let (sandbox, terminal) = (Sandbox::new(), fs::File::create("/dev/ptmx").unwrap());
    let running = await_words(sandbox.command(LONG_TEST).stdout(terminal), "running on");
    assert_eq!(signal(running, Signal::SIGHUP).status, Some(75));
}

#[test]
fn progress_comes_as_plain_lines_off_a_terminal() {
    let sandbox = Sandbox::new();
    let running = start_and_await(&sandbox, LONG_TEST, "s/iteration, ");
    assert!(!signal(running, Signal::SIGTERM).stderr.contains(['\r', '\x1b']));
}

#[test]
fn a_second_run_of_a_test_is_refused_until_the_first_is_gone() {
    let sandbox = Sandbox::new();
    let first = start_and_await(&sandbox, LONG_TEST, "running on");
    let second = sandbox.run(&format!("{LONG_TEST} --time-limit 0"));
    let other = sandbox.run("prp 1009 --proof-power 1");
    signal(first, Signal::SIGKILL);
    assert!(second.status == Some(1) && second.stderr.contains("another run"), "{second:?}");
    assert_eq!(other.status, Some(0));
    assert_eq!(sandbox.run(&format!("{LONG_TEST} --time-limit 0")).status, Some(75));
}

#[test]
fn repeating_a_limited_run_ends_the_test_and_then_recalls_its_answer() {
    let sandbox = Sandbox::new();
    let command = "ll 1279 --time-limit 0 --json";
    let runs = std::iter::repeat_with(|| sandbox.run(command)).take(100);
    let (stops, last) = runs.enumerate().find(|(_, ended)| ended.status != Some(75)).unwrap();
    assert!(stops > 2 && last.json()["status"] == "P", "{last:?}");
    assert_eq!(sandbox.files(), ["residuum-work/M1279-ll/answer"]);
    assert_eq!(sandbox.run(command).stdout, last.stdout);
}

#[test]
fn standard_error_may_be_closed_or_blocked() {
    let (reader, closed) = io::pipe().unwrap();
    drop(reader);
    let (_never_read, mut blocked) = UnixStream::pair().unwrap();
    blocked.set_nonblocking(true).unwrap();
    while !blocked.write(b".").is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {}
    blocked.set_nonblocking(false).unwrap();

    for stderr in [OwnedFd::from(closed), blocked.into()] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command("prp 4423 --save-every 0 --json");
        let ended = Ended::from(command.stderr(stderr).output().unwrap());
        assert_eq!((ended.status, &ended.json()["status"]), (Some(0), &"P".into()));
    }
}

/// Each run saves without pause, so most kills land in a save, a proof or the last steps.
#[test]
fn kills_at_random_moments_change_no_answer_or_proof() {
    let wanted: u32 = env::var("RESIDUUM_TRIALS").map_or(60, |count| count.parse().unwrap());
    let tests = ["prp 4177 --proof-power 4", "ll 4813 --shift 7", "prp 3359 --factors 6719"];
    let essence = |result: &serde_json::Value| {
        [&result["status"], &result["res64"], &result["shift"], &result["proof"], &result["errors"]]
            .map(Clone::clone)
    };
    let cases = tests.map(|test| {
        let (command, started) = (format!("{test} --save-every 0 --json"), Instant::now());
        let sandbox = Sandbox::new();
        let result = sandbox.run(&command).json();
        let proof = result["proof"]["path"].as_str().map(|it| fs::read(sandbox.path(it)).unwrap());
        (command, started.elapsed(), essence(&result), proof, sandbox.files())
    });

    let mut random = fastrand::Rng::with_seed(1);
    let mut kills = 0;
    for (command, time, expected, proof, files) in cases.iter().cycle() {
        let sandbox = Sandbox::new();
        let mut longest = time.mul_f64(0.5);
        let ended = loop {
            let mut child = sandbox.command(command).spawn().unwrap();
            thread::sleep(longest.mul_f64(random.f64()));
            child.kill().unwrap();
            let ended = Ended::from(child.wait_with_output().unwrap());
            assert!(!ended.stderr.contains("warning"), "{ended:?}");
            if !ended.stdout.is_empty() {
                assert_eq!(essence(&ended.json()), *expected, "{command}");
            }
            if ended.status.is_some() {
                break ended;
            }
            kills += 1;
            // Even on a machine that has become slow, some run gets to the end.
            longest = longest.mul_f64(1.1);
        };
        assert_eq!(ended.status, Some(0), "{ended:?}");
        assert_eq!(sandbox.files(), *files, "{command}");
        let released = files.iter().find(|file| file.ends_with(".proof"));
        assert_eq!(released.map(|it| fs::read(sandbox.path(it)).unwrap()), *proof);
        if kills >= wanted {
            break;
        }
    }
}
