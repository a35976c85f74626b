//! `count-primes` and `primes`, as a user runs them.

use std::fs;
use std::io::{BufRead, BufReader};

use residuum::device::testing::gpus;

use crate::common::{Ended, Sandbox};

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

/// Adds to a count's first sum in these of its files, as a flipped bit would before the file's own
/// checksum is taken.
fn tamper(sandbox: &Sandbox, files: &[&str], change: i128) {
    for path in files.iter().map(|file| sandbox.path(FOLDER).join(file)) {
        let text = fs::read_to_string(&path).unwrap();
        let (before, rest) = text.split_once("\"sum\":\"").unwrap();
        let (sum, after) = rest[..rest.rfind("\ncrc32").unwrap()].split_once('"').unwrap();
        let text = format!("{before}\"sum\":\"{}\"{after}", sum.parse::<i128>().unwrap() + change);
        fs::write(path, format!("{text}\ncrc32 {:08x}\n", crc32fast::hash(text.as_bytes())))
            .unwrap();
    }
}

#[test]
fn a_flipped_bit_in_a_saved_sum_is_not_believed() {
    for (files, is_resumed) in [(&["state"][..], true), (&["state", "state-copy"], false)] {
        let sandbox = Sandbox::new();
        assert_eq!(sandbox.run("count-primes 1e13 --time-limit 0").status, Some(75));
        tamper(&sandbox, files, 1024);
        let Ended { stdout, stderr, .. } = sandbox.run("count-primes 1e13");
        assert!(stdout.trim() == PI_OF_1E13 && stderr.contains("warning"), "{stderr}");
        assert_eq!(stderr.contains("resuming at"), is_resumed, "{stderr}");
    }
}

/// A sandbox with the folders that release 0.1.0 stored.
fn with_old_states() -> Sandbox {
    let sandbox = Sandbox::new();
    for folder in
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/searches")).unwrap()
    {
        let folder = folder.unwrap();
        let copy = sandbox.path("residuum-work").join(folder.file_name());
        fs::create_dir_all(&copy).unwrap();
        fs::copy(folder.path().join("state"), copy.join("state")).unwrap();
    }
    sandbox
}

#[test]
fn states_and_shares_of_the_first_release_open() {
    let sandbox = with_old_states();
    assert_eq!(sandbox.json("count-primes 1e10 --merge")["count"], "455052511");
    assert_eq!(sandbox.json("factor 67 --bits 1..40 --merge")["factors"][1], "761838257287");
    for (command, answer) in [
        ("count-primes 1e13", PI_OF_1E13),
        ("factor 55016293 --k 617781000000..617790000000", "67976100931011032161"),
    ] {
        let Ended { stdout, stderr, .. } = sandbox.run(command);
        assert!(stdout.contains(answer) && stderr.contains("resuming at"), "{stdout}{stderr}");
    }
}

#[test]
fn a_check_catches_a_count_that_is_wrong_by_one() {
    // Such a state has no checksum inside it.
    let sandbox = with_old_states();
    tamper(&sandbox, &["state"], 1);
    let Ended { status, stdout, stderr } = sandbox.run("count-primes 1e13 --check");
    assert!(status == Some(1) && stdout.is_empty(), "{stderr}");
    assert!(stderr.contains("346065536840 and 346065536839"), "{stderr}");
}

#[cfg(target_os = "linux")]
#[test]
fn work_fits_a_limit_on_the_address_space_or_is_refused() {
    let limited = |kibibytes: u32, arguments: &str| {
        let (sandbox, mut shell) = (Sandbox::new(), std::process::Command::new("sh"));
        let script = format!("ulimit -v {kibibytes}; exec \"$0\" {arguments} --device cpu");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_residuum")]).current_dir(sandbox.path(""));
        Ended::from(shell.output().unwrap())
    };
    let ended = limited(150_000, "primes 2^64-100..2^64");
    assert_eq!(ended.stdout.lines().last(), Some("18446744073709551557"), "{ended:?}");
    let ended = limited(1_000_000, "count-primes 1e26");
    assert!(ended.status == Some(2) && ended.stderr.contains("MiB of memory"), "{ended:?}");
}
