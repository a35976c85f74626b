//! `count-primes` and `primes`, as a user runs them.

mod common;

use std::fs;
use std::io::{BufRead, BufReader};

use common::{Ended, Sandbox};
use residuum::device::testing::gpus;

const FOLDER: &str = "residuum-work/count-primes-10000000000000";
const PI_OF_1E13: &str = "346065536839";

#[track_caller]
fn assert_refused(sandbox: &Sandbox, arguments: &str, cause: &str) {
    let Ended { status, stdout, stderr } = sandbox.run(arguments);
    assert!(
        status == Some(2) && stdout.is_empty() && stderr.contains(cause),
        "{arguments}: {stderr}"
    );
}

#[test]
fn short_counts_print_a_number_and_leave_no_files() {
    let sandbox = Sandbox::new();
    for (x, count) in [("0", "0\n"), ("2", "1\n"), ("1,000", "168\n"), ("2^32", "203280221\n")] {
        assert_eq!(sandbox.run(&format!("count-primes {x}")).stdout, count);
    }
    let json = sandbox.json("count-primes 1e12 --check --alpha 3,2 --threads 2");
    assert_eq!([&json["x"], &json["count"]], ["1000000000000", "37607912018"]);
    assert!(json["checked"] == true && json["y"] == 30_000 && json["z"] == 60_000);
    assert!(sandbox.files().is_empty());
}

#[test]
fn bad_bounds_are_refused_with_the_cause() {
    let sandbox = Sandbox::new();
    for (arguments, cause) in [
        ("count-primes -5", "negative"),
        ("count-primes -1e9", "negative"),
        ("count-primes 10.5", "whole number"),
        ("count-primes 10^27+1", "limit of 10^27"),
        ("count-primes 2^128", "limit of 10^27"),
        ("count-primes 1e9 --shard 2/2", "no share 2 of 2"),
        ("count-primes 1e9 --alpha 0,nan", "two factors"),
        ("count-primes 1e9 --merge", "cannot merge"),
        ("primes -3..5", "negative"),
        ("primes 1..2.5", "whole number"),
        ("primes 9..8", "reversed"),
        ("primes 0..2^64+1", "limit of 2^64"),
        ("primes 100", "A..B"),
    ] {
        assert_refused(&sandbox, arguments, cause);
    }
    assert!(sandbox.files().is_empty());
}

#[test]
fn primes_are_listed_and_counted() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("primes 2..13").stdout, "2\n3\n5\n7\n11\n13\n");
    assert_eq!(sandbox.run("primes 24..28").stdout, "");
    assert_eq!(sandbox.run("primes 0..1e9 --count").stdout, "50847534\n");
    let listed = sandbox.run("primes 2^32-5..2^32+15 --json");
    assert!(
        listed.stdout.starts_with("4294967291\n4294967311\n{") && listed.json()["count"] == "2"
    );
}

#[test]
fn a_closed_pipe_ends_a_list_quietly() {
    let mut child = Sandbox::new().command("primes 0..1e17").current_dir(".").spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(lines.nth(9999).unwrap().unwrap(), "104729");
    drop(lines);
    let ended = Ended::from(child.wait_with_output().unwrap());
    assert!(ended.status == Some(0) && ended.stderr.is_empty(), "{ended:?}");
}

#[test]
fn a_stopped_count_goes_on_and_keeps_its_answer() {
    let sandbox = Sandbox::new();
    let stopped = sandbox.run("count-primes 1e13 --check --time-limit 0");
    assert!(stopped.status == Some(75) && stopped.stdout.is_empty(), "{stopped:?}");
    assert!(sandbox.run("status --dir residuum-work").stdout.contains("pi(10000000000000)"));
    // One damaged copy costs nothing.
    fs::write(sandbox.path(FOLDER).join("state"), "damaged").unwrap();
    for note in ["resuming at", "finished earlier"] {
        let ended = sandbox.run("count-primes 1e13 --check");
        assert!(ended.stdout.trim() == PI_OF_1E13 && ended.stderr.contains(note), "{ended:?}");
    }
}

#[test]
fn a_killed_count_resumes() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("count-primes 1e15 --threads 1 --save-every 0 --load 2");
    let mut child = command.spawn().unwrap();
    while !sandbox.path("residuum-work/count-primes-1000000000000000/state").exists() {
        assert!(child.try_wait().unwrap().is_none(), "it ended without saving");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let ended = sandbox.run("count-primes 1e15");
    assert!(
        ended.stdout == "29844570422669\n" && ended.stderr.contains("resuming at"),
        "{ended:?}"
    );
}

#[test]
fn shards_from_different_devices_merge_and_wrong_sets_do_not() {
    let sandbox = Sandbox::new();
    let gpu = gpus().first().map_or("cpu".to_owned(), |gpu| gpu.label());
    let shard = |which: &str| sandbox.json(&format!("count-primes 1e13 --shard {which}"));
    let folder = |which: &str| sandbox.path(&format!("{FOLDER}-shard-{which}"));
    let merge = "count-primes 1e13 --merge";

    assert!(shard("0/3 --check")["count"].is_null());
    shard("2/3");
    assert_refused(&sandbox, merge, "1/3 is missing");
    shard("1/3 --alpha 2,2");
    assert_refused(&sandbox, merge, "another count");
    fs::remove_dir_all(folder("1-of-3")).unwrap();
    shard(&format!("1/3 --check --device {gpu}"));
    let json = sandbox.json(merge);
    assert!(json["count"] == PI_OF_1E13 && json["checked"] == false);

    assert_refused(&sandbox, &format!("{merge} --check"), "2/3 has not finished a checking count");
    shard("2/3 --check");
    assert_eq!(sandbox.json(&format!("{merge} --check"))["checked"], true);

    fs::create_dir(folder("copy")).unwrap();
    fs::copy(folder("2-of-3").join("state"), folder("copy").join("state")).unwrap();
    assert_refused(&sandbox, merge, "2/3 is repeated");
    fs::remove_dir_all(folder("copy")).unwrap();
    shard("0/2");
    assert_refused(&sandbox, merge, "mismatched");
}

/// Saves a state as the program does, so that a test can tamper with one.
#[derive(serde::Serialize, serde::Deserialize)]
struct State(serde_json::Value);

impl residuum::mersenne::Record for State {
    const KIND: &'static str = "prime-count";
    const VERSION: u32 = 1;
}

#[test]
fn a_check_catches_a_count_that_is_wrong_by_one() {
    use residuum::mersenne::{Record, RecordFolder};

    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("count-primes 1e13 --time-limit 0").status, Some(75));
    let (mut state, _) = State::peek(&sandbox.path(FOLDER)).unwrap();
    let sum = state.0.pointer_mut("/counts/0/started/sweeps/0/tally/sum").unwrap();
    *sum = (sum.as_str().unwrap().parse::<i128>().unwrap() + 1).to_string().into();
    RecordFolder::new(sandbox.path(FOLDER)).save(&state).unwrap();
    let Ended { status, stdout, stderr } = sandbox.run("count-primes 1e13 --check");
    assert!(status == Some(1) && stdout.is_empty(), "{stderr}");
    assert!(stderr.contains("346065536840 and 346065536839"), "{stderr}");
}
