//! `residuum factor`, and `Factor=` lines in `work`.

use std::fs;

use serde_json::{Value, json};

use crate::common::Sandbox;

/// One thread at 1% of its time cannot finish this before it is first asked to stop.
const SEARCH: &str = "factor 67 --bits 1..40 --dir d";
const SLOWLY: &str = "--threads 1 --load 1 --time-limit 0";
const FOLDER: &str = "d/factor-67-7-40";

fn both_factors() -> Value {
    json!(["193707721", "761838257287"])
}

#[test]
fn a_short_search_answers_and_leaves_no_files() {
    let sandbox = Sandbox::new();
    for (arguments, factors) in [
        ("M11 --bits 1..96", json!(["23", "89"])),
        ("2 --bits 0..96", json!([])),
        ("29 --bits 17..18", json!(["233", "1103"])),
        ("67 --k 1,445,580..1445580", json!(["193707721"])),
        ("67 --k 0..1445579", json!([])),
        (
            "86776913 --k 217241804462714e6..217241804462716e6 --kernel int24",
            json!(["37703146331648091398500317049"]),
        ),
        ("2^34-41 --bits 1..50", json!([])),
    ] {
        let result = sandbox.json(&format!("factor {arguments}"));
        assert_eq!(result["factors"], factors, "{arguments}");
        assert!(result["ghz_days_per_day"].is_f64(), "{result}");
    }
    assert_eq!(
        sandbox.run("factor 13 --bits 1..20").stdout,
        "M13 has no factor from 2^1 to 2^20\n"
    );
    assert_eq!(sandbox.files(), [""; 0]);
}

#[test]
fn bad_requests_get_status_2_and_the_cause() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("file"), "").unwrap();
    for (arguments, cause) in [
        ("101 --bits 70..69", "reversed"),
        ("101 --k 9..8", "reversed"),
        ("101 --bits 70..70", "above its start"),
        ("101 --bits 70..97", "limit of 96"),
        ("101 --bits 1..1e30", "limit of 96"),
        ("101 --k 1..2^90", "more than 96 bits"),
        ("101 --k 1..2^200", "limit of 96"),
        ("101 --bits 70", "A..B"),
        ("101", "--bits"),
        ("101 --bits 1..9 --k 1..9", "cannot be used with"),
        ("91 --bits 1..9", "not prime"),
        ("2^34+25 --bits 1..9", "below 2^34"),
        ("101 --bits 1..9 --shard 2/2", "count from 0"),
        ("101 --bits 1..9 --shard 0/0", "count from 0"),
        ("101 --bits 1..9 --kernel fast", "there are mixed"),
        ("101 --bits 90..91 --kernel fp64", "34 to 90 bits"),
        ("101 --bits 1..9 --device cuda:99", "no device cuda:99"),
        ("101 --bits 70..71 --device cpu --dir file", "cannot keep state"),
        ("101 --bits 1..9 --merge --dir .", "no share"),
    ] {
        let ended = sandbox.run(&format!("factor {arguments}"));
        let is_refused = ended.status == Some(2) && ended.stdout.is_empty();
        assert!(is_refused && ended.stderr.contains(cause), "{arguments}: {ended:?}");
    }
    assert_eq!(sandbox.files(), ["file"]);
}

fn stop(sandbox: &Sandbox, arguments: &str) {
    let ended = sandbox.run(&format!("{arguments} {SLOWLY}"));
    assert_eq!((ended.status, &*ended.stdout), (Some(75), ""), "{ended:?}");
}

#[test]
fn a_stopped_search_resumes_and_keeps_its_answer() {
    let sandbox = Sandbox::new();
    stop(&sandbox, SEARCH);
    let status = sandbox.json("status --dir d");
    assert_eq!(status["jobs"][0]["kind"], "factor", "{status}");
    // The copy makes up for a damaged file.
    fs::write(sandbox.path(&format!("{FOLDER}/state")), "residuum").unwrap();
    for words in [&["is damaged", "resuming at"][..], &["finished earlier"]] {
        let ended = sandbox.run(&format!("{SEARCH} --json"));
        assert!(words.iter().all(|words| ended.stderr.contains(words)), "{ended:?}");
        assert_eq!(ended.json()["factors"], both_factors());
    }
}

#[test]
fn a_false_factor_in_a_checkpoint_is_not_reported() {
    let sandbox = Sandbox::new();
    let search = "factor 67 --bits 1..30 --dir d --shard 0/1";
    sandbox.json(search);
    for file in sandbox.files() {
        let text = fs::read_to_string(sandbox.path(&file)).unwrap();
        // The next candidate, under a checksum that fits.
        let content = text.rsplit_once("\ncrc32").unwrap().0.replace("193707721", "193707855");
        let sealed = format!("{content}\ncrc32 {:08x}\n", crc32fast::hash(content.as_bytes()));
        assert_ne!(sealed, text);
        fs::write(sandbox.path(&file), sealed).unwrap();
    }
    assert_eq!(sandbox.run("factor 67 --bits 1..30 --dir d --merge").status, Some(2));
    let ended = sandbox.run(&format!("{search} --json"));
    assert!(ended.stderr.contains("does not hold"), "{ended:?}");
    assert_eq!(ended.json()["factors"], json!(["193707721"]));
}

#[test]
fn shares_merge_only_when_they_make_the_whole() {
    let sandbox = Sandbox::new();
    let share = |name: &str| sandbox.path(&format!("{FOLDER}-shard-{name}"));
    let assert_refused = |cause: &str| {
        let ended = sandbox.run(&format!("{SEARCH} --merge"));
        assert!(ended.status == Some(2) && ended.stderr.contains(cause), "{cause}: {ended:?}");
    };
    assert_eq!(sandbox.json(&format!("{SEARCH} --shard 0/3"))["factors"], json!(["193707721"]));
    sandbox.json(&format!("{SEARCH} --shard 1/3 --threads 1"));
    assert_refused("shard 2/3 is missing");
    stop(&sandbox, &format!("{SEARCH} --shard 2/3"));
    assert_refused("not finished");
    sandbox.json(&format!("{SEARCH} --shard 2/3"));
    assert_eq!(sandbox.json(&format!("{SEARCH} --merge"))["factors"], both_factors());

    fs::create_dir(share("copy")).unwrap();
    assert_refused("no sound state");
    fs::copy(share("1-of-3").join("state"), share("copy").join("state")).unwrap();
    assert_refused("shard 1/3 is repeated");
    fs::remove_dir_all(share("copy")).unwrap();
    sandbox.json(&format!("{SEARCH} --shard 0/1000"));
    assert_refused("mismatched");
    fs::remove_dir_all(share("0-of-1000")).unwrap();
    fs::remove_dir_all(share("0-of-3")).unwrap();
    sandbox.json("factor 67 --bits 1..20 --dir d --shard 0/3");
    fs::rename(sandbox.path("d/factor-67-7-20-shard-0-of-3"), share("0-of-3")).unwrap();
    assert_refused("mismatched");
}

/// The text that a result's checksum covers.
fn checked_text(result: &Value) -> String {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let field = |path: &str| result.pointer(path).map(text).unwrap_or_default();
    let factors = result["factors"].as_array().into_iter().flatten().map(text);
    let mut fields = ["/exponent", "/worktype"].map(field).to_vec();
    fields.extend([Vec::from_iter(factors).join(","), field("/known-factors")]);
    fields.extend([
        field("/bitlo"),
        field("/bithi"),
        u8::from(result["rangecomplete"] == true).to_string(),
    ]);
    fields.extend(["/fft-length", "/errors"].map(field));
    fields.extend(
        ["name", "version", "kernel", "details"].map(|it| field(&format!("/program/{it}"))),
    );
    fields.extend(["/os/os", "/os/architecture", "/timestamp"].map(field));
    fields.join(";")
}

#[test]
fn work_runs_factor_lines() {
    let crc = |text: &str| format!("{:08X}", crc32fast::hash(text.as_bytes()));
    let example = json!({
        "exponent": 100003, "worktype": "TF", "factors": ["6400193"], "bitlo": 22, "bithi": 23,
        "rangecomplete": true, "timestamp": "2026-01-02 03:04:05",
        "program": { "name": "example", "version": "1.0.0", "kernel": "k96", "details": "cpu" },
        "os": { "os": "Linux", "architecture": "x86_64" },
    });
    assert_eq!(crc(&checked_text(&example)), "24DD640F");

    let sandbox = Sandbox::new();
    let read = |name| fs::read_to_string(sandbox.path(name)).unwrap();
    let aid = "0123456789ABCDEF0123456789ABCDEF";
    let (first, kept) = (format!("Factor={aid},67,1,40\n"), "Factor=101,90,97\n");
    fs::write(sandbox.path("worktodo.txt"), format!("{first}{kept}Factor=100003,23,30\n")).unwrap();
    // Progress is published for AutoPrimeNet once the first of 10,000 steps is done.
    while !sandbox.path("M67_1-40_10000.ckp").exists() {
        stop(&sandbox, "work --once");
    }
    let line = read("M67_1-40_10000.ckp");
    let (text, checksum) = line.rsplit_once(' ').unwrap();
    assert!(text.starts_with("M67 1 40 10000 Residuum: ") && checksum == crc(text), "{line}");
    assert_eq!(sandbox.json("status")["jobs"][0]["state"], "paused");

    assert_eq!(sandbox.json("work --once"), json!({ "results": 2, "lines_left": 1 }));
    let results = read("results.txt");
    let results = Vec::from_iter(results.lines().map(|line| line.parse::<Value>().unwrap()));
    let summary = |result: &Value| {
        assert_eq!(
            result["checksum"],
            json!({ "version": 1, "checksum": crc(&checked_text(result)) })
        );
        Value::from(["status", "factors", "bitlo", "bithi", "aid"].map(|name| result[name].clone()))
    };
    assert_eq!(
        Vec::from_iter(results.iter().map(summary)),
        [json!(["F", both_factors(), 1, 40, aid]), json!(["NF", null, 23, 30, null])]
    );
    assert!(read("worktodo.txt") == kept && !sandbox.path("M67_1-40_10000.ckp").exists());

    // An assignment that comes back is not answered twice.
    fs::write(sandbox.path("worktodo.txt"), first).unwrap();
    assert_eq!(sandbox.json("work --once")["results"], 0);
}
