//! `test`, and `PRP=` lines about other numbers than Mersenne's.

use std::fs;
use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::common::Sandbox;

const RESULTS: &str = "residuum-work/list-sieve.txt/results.txt";

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
}

fn field(objects: &[Value], name: &str) -> Vec<String> {
    objects.iter().filter_map(|it| it[name].as_str()).map(str::to_owned).collect()
}

/// A sandbox whose sieve file has 3·2^n + 1 for these n, and those numbers.
fn with_sieve(exponents: std::ops::Range<u32>) -> (Sandbox, Vec<String>) {
    let (sandbox, rows) = (Sandbox::new(), exponents.clone().map(|n| format!("3 {n}\n")));
    fs::write(sandbox.path("sieve.txt"), format!("2:P:1:2:257\n{}", String::from_iter(rows)))
        .unwrap();
    (sandbox, exponents.map(|n| format!("3*2^{n}+1")).collect())
}

#[test]
fn a_number_gets_its_verdict_and_leaves_no_files() {
    let sandbox = Sandbox::new();
    for (arguments, status, proved, res64) in [
        ("3*2^534+1", "P", true, "0000000000000001"),
        ("(2^701+1)/3", "P", false, "0000000000000001"),
        ("5*2^600-1", "C", false, "f011889394b992a9"),
        ("5*2^600-1 --residue llr", "C", false, "4ff45435f001aab6"),
    ] {
        let json = sandbox.json(&format!("test {arguments}"));
        assert_eq!(json["number"], arguments.split(' ').next().unwrap());
        assert_eq!(
            json!([json["status"], json["proved"], json["res64"]]),
            json!([status, proved, res64])
        );
    }
    let sentence = "3*2^534+1 is prime, proved by Proth's theorem (res64 0000000000000001)\n";
    assert_eq!(sandbox.run("test 3*2^534+1").stdout, sentence);
    // 3^32 is below the number.
    let probe = sandbox.json("test (2^701+1)/3 --iterations 5");
    assert_eq!(probe["res64"], format!("{:016x}", 3u64.pow(32)));
    assert!(probe["us_per_iteration"].as_f64().unwrap() > 0.0);
    assert_eq!(sandbox.files(), [""; 0]);
}

#[test]
fn a_bad_number_gets_status_2_and_its_cause() {
    for (arguments, cause) in [
        ("3*2^+", "malformed at character 6"),
        ("(2^1008+1)/3", "not whole"),
        ("9^9^9^9", "too large"),
        ("-5", "below 2"),
        ("digits.txt", "there is no file digits.txt"),
        ("--file sieve.txt", "cannot read sieve.txt"),
        ("10^50 --iterations 9", "even"),
        ("7 --residue 1", "no residue"),
    ] {
        let ended = Sandbox::new().run(&format!("test {arguments}"));
        assert_eq!((ended.status, &*ended.stdout), (Some(2), ""), "{arguments}: {ended:?}");
        assert!(ended.stderr.contains(cause), "{arguments}: {ended:?}");
    }
}

#[test]
fn a_file_of_digits_is_one_number_however_it_is_saved() {
    let (sandbox, digits) = (Sandbox::new(), (num_bigint::BigUint::from(3u8) << 534u32) + 1u8);
    let digits = digits.to_string();
    let wrapped = format!("\u{feff}{}\r\n{}\r\n", &digits[..90], &digits[90..]);
    let wide = Vec::from_iter(wrapped.encode_utf16().flat_map(u16::to_le_bytes));
    for (bytes, option) in [(digits.as_bytes(), "--file"), (wrapped.as_bytes(), ""), (&wide, "")] {
        fs::write(sandbox.path("digits.txt"), bytes).unwrap();
        let json = sandbox.json(&format!("test {option} digits.txt"));
        assert_eq!(json!([json["number"], json["evidence"]]), json!([digits, "proth"]));
    }
}

#[test]
fn each_result_of_a_file_is_written_once_through_kills_and_edits() {
    let (sandbox, mut numbers) = with_sieve(500..560);
    let command = "test --file sieve.txt --side-by-side 3 --json";
    for _ in 0..3 {
        let mut child = sandbox.command(command).spawn().unwrap();
        let notes = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        notes.filter(|line| line.contains("res64")).nth(4);
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    let torn = fs::read_to_string(sandbox.path(RESULTS)).unwrap() + r#"{"number":"3*2^559+1","sta"#;
    fs::write(sandbox.path(RESULTS), torn).unwrap();
    let edited = fs::read_to_string(sandbox.path("sieve.txt")).unwrap() + "5 127\n";
    fs::write(sandbox.path("sieve.txt"), edited).unwrap();
    numbers.push("5*2^127+1".into());

    for _ in 0..2 {
        let printed = lines(&sandbox.run(command).stdout);
        assert_eq!(field(&printed, "number"), numbers);
        assert_eq!(printed.last().unwrap()["primes"], json!(["3*2^534+1", "5*2^127+1"]));
        let mut written =
            field(&lines(&fs::read_to_string(sandbox.path(RESULTS)).unwrap()), "number");
        written.sort();
        assert_eq!(written, numbers);
    }
}

#[test]
fn a_time_limit_stops_a_file_and_every_rerun_gets_further() {
    let (sandbox, numbers) = with_sieve(533..536);
    let run = || sandbox.run("test --file sieve.txt --time-limit 0 --side-by-side 2 --json");
    let first = run();
    assert_eq!((first.status, &*first.stdout), (Some(75), ""), "{first:?}");
    assert!(sandbox.run("status --dir residuum-work").stdout.contains("test sieve.txt"));
    let last = std::iter::repeat_with(run).take(2000).find(|it| it.status != Some(75)).unwrap();
    assert_eq!(field(&lines(&last.stdout), "number"), numbers, "{last:?}");
    assert!(sandbox.files().iter().all(|file| !file.contains("checkpoint")));
}

#[test]
fn shards_divide_a_file_and_merge_only_when_whole() {
    let (sandbox, numbers) = with_sieve(530..537);
    for (shard, count) in [(0, 3), (2, 2), (1, 2)] {
        assert_eq!(sandbox.run("test --file sieve.txt --merge").status, Some(2));
        assert_eq!(
            sandbox.json(&format!("test --file sieve.txt --shard {shard}/3"))["tested"],
            count
        );
    }
    assert_eq!(
        field(&lines(&sandbox.run("test --file sieve.txt --merge --json").stdout), "number"),
        numbers
    );
    fs::write(sandbox.path("sieve.txt"), "3*2^530+1").unwrap();
    assert_eq!(sandbox.run("test --file sieve.txt --merge").status, Some(2));
}

#[test]
fn the_second_of_twins_is_tested_only_after_a_prime() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("twins"), "ABC $a*2^6+1 & $a*2^6-1\n3\n5\n").unwrap();
    let printed = lines(&sandbox.run("test --file twins --json").stdout);
    assert_eq!(field(&printed, "number"), ["3*2^6+1", "3*2^6-1", "5*2^6+1"]);
}

/// The residues are Prime95's.
#[test]
fn work_gives_prime95s_results_and_proofs_for_other_forms() {
    let sandbox = Sandbox::new();
    let work = r#"PRP=0123456789ABCDEF0123456789ABCDEF,3,2,1030,1
        PRP=N/A,1,2,1009,1,"3"
        PRP=N/A,1,2,1009,1,99,0,3,1,"3"
        PRP=N/A,3,2,1030,1,99,0,5,2
        PRP=N/A,1,2,2048,1,"319489,974849"
        PRP=N/A,1,3,541,-1,"2"
    "#;
    fs::write(sandbox.path("worktodo.txt"), work).unwrap();
    let ended = sandbox.run("work --once --device cpu --proof-power 3");
    assert!(ended.stderr.contains("passes base 3; ask for another"), "{ended:?}");
    let results = || lines(&fs::read_to_string(sandbox.path("results.txt")).unwrap());
    let summary = |it: &Value| {
        json!([it["k"], it["b"], it["n"], it["c"], it["worktype"], it["residue-type"], it["res64"]])
    };
    assert_eq!(
        Vec::from_iter(results().iter().take(4).map(summary)),
        [
            json!([3, 2, 1030, 1, "PRP-3", 1, "d6e91ddb883b709a"]),
            json!([1, 2, 1009, 1, "PRP-3", 5, "3fb457dc27aa8bb1"]),
            json!([1, 2, 1009, 1, "PRP-3", 1, "e8ed380c4b8bce2f"]),
            json!([3, 2, 1030, 1, "PRP-5", 2, "a4f0078e1dba5ab2"]),
        ]
    );

    let verified = sandbox.json("verify proof/3x2_1030+1-3.proof");
    assert_eq!(
        json!([verified["number"], verified["res64"]]),
        json!(["3*2^1030+1", "d6e91ddb883b709a"])
    );
    let head = "PRP PROOF\nVERSION=2\nHASHSIZE=64\nPOWER=3\nNUMBER=(F11)/319489/974849\n";
    let proof = fs::read(sandbox.path("proof/F11-3.proof")).unwrap();
    assert_eq!(proof.strip_prefix(head.as_bytes()).unwrap().len(), 4 * 256);
    let rest = "--factors 167988556341760475137,3560841906445833920513";
    assert_eq!(sandbox.json(&format!("verify proof/F11-3.proof {rest}"))["status"], "P");

    // An editor brings back a line that has its result.
    fs::write(sandbox.path("worktodo.txt"), work.lines().next().unwrap()).unwrap();
    sandbox.run("work --once --device cpu");
    assert_eq!(results().len(), 5);
}
