//! Runs that end by themselves.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::oracle::{assert_right, cert_start};
use super::scene::{AID, Scene};

#[test]
fn every_kind_of_job_runs_and_every_other_line_stays() {
    let others = "; mine\r\nTest=2\r\nTest=4294967311\r\nFactor=521,1,97\r\nPminus1=1,2,521,-1,1,70\r\n\
                  Cert=1,2,607,-1,9\r\nCert=1,2,13,-1,9\r\nCert=3,2,521,-1,9\r\nTest=15\r\n";
    let jobs = format!(
        "DoubleCheck={AID},523,60,1\r\nPRP=1009\r\nPRP=1,2,2699,-1,\"307687,5399\"\r\nCert=1,2,1009,-1,500"
    );
    let scene = Scene::new(&format!("{others}{jobs}"));
    scene.write("M1009.cert", cert_start());
    scene.write("M13.cert", [0, 0]);
    let printed = scene.run("work --once --proof-power 4 --json", 0);

    let results = scene.results_in("results.txt");
    results.iter().for_each(assert_right);
    assert_eq!(scene.exponents(), [1009, 523, 1009, 2699]);
    assert_eq!((&results[1]["aid"], results[2].get("aid")), (&AID.into(), None));
    assert_eq!(results[2]["proof"]["md5"], "7c27fa1faf187b97c4a1e9d0f9e04ac2");
    assert_eq!(
        scene.run("verify proof/1009-4.proof --json", 0).json()["res64"],
        results[2]["res64"]
    );
    assert_eq!(scene.read("worktodo.txt"), others);
    assert_eq!(printed.err.matches("stays, and is not run").count(), 8, "{}", printed.err);
    assert_eq!(
        printed.out,
        format!("{}{}\n", scene.read("results.txt"), json!({"results": 4, "lines_left": 8}))
    );
    assert_eq!(
        scene.names_in("."),
        ["M13.cert", "proof", "residuum-work", "residuum.log", "results.txt", "worktodo.txt"]
    );
    assert_eq!(scene.names_in("residuum-work/jobs"), [""; 0]);
}

#[test]
fn numbered_workers_keep_to_their_own_files_even_with_one_test_in_common() {
    let scene = Scene::new("Test=127\n");
    scene.write("worktodo-0.txt", "PRP=4423\nTest=521\n");
    scene.write("worktodo-1.add", "PRP=4423\n");
    let mut first = scene.start("work --once --worker 0");
    scene.run("work --once --worker 1", 0);
    assert!(first.0.wait().unwrap().success());
    let results = ["results-0.txt", "results-1.txt"].map(|name| scene.results_in(name));
    assert_eq!(results.each_ref().map(Vec::len), [2, 1]);
    results.iter().flatten().for_each(assert_right);
    assert_eq!(
        ["worktodo.txt", "worktodo-0.txt", "worktodo-1.txt"].map(|name| scene.read(name)),
        ["Test=127\n", "", ""]
    );
}

#[test]
fn an_assignment_is_answered_once_though_its_line_comes_back() {
    let line = format!("Test={AID},521\n");
    let scene = Scene::new(&line);
    scene.write("results.txt", r#"{"exponent":607,"workt"#);
    assert!(scene.run("work --once", 0).err.contains("half-written"));
    scene.write("worktodo.txt", &line);
    assert!(scene.run("work --once", 0).err.contains("already has its result"));
    let text = scene.read("results.txt");
    let (half, result) = text.split_once('\n').unwrap();
    assert_right(&serde_json::from_str(result).unwrap());
    assert_eq!((half, scene.read("worktodo.txt").as_str()), (r#"{"exponent":607,"workt"#, ""));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_loses_no_finished_work() {
    let scene = Scene::new("PRP=1009\n");
    std::os::unix::fs::symlink("/dev/full", scene.path("results.txt")).unwrap();
    assert!(scene.run("work --once", 1).err.contains("free 1 MB"));
    assert_eq!((scene.read("worktodo.txt").as_str(), scene.has("proof")), ("PRP=1009\n", false));
    assert!(scene.run("status", 0).out.contains("still being moved to the results file"));

    let _waiting = scene.start("work");
    scene.wait_for_log("waiting for room");
    fs::remove_file(scene.path("results.txt")).unwrap();
    scene.wait_for_log("waiting for work");
    assert_eq!((scene.exponents(), scene.names_in("proof").len()), (vec![1009], 1));
    assert_eq!(scene.read("residuum.log").matches("running on").count(), 1, "the test ran again");
}

#[cfg(unix)]
#[test]
fn closed_output_and_an_unwritable_log_stop_nothing() {
    let scene = Scene::new("nonsense\nTest=521\nTest=607\n");
    fs::create_dir(scene.path("residuum.log")).unwrap();
    let mut shell = std::process::Command::new("sh");
    shell.args([
        "-c",
        r#"exec "$0" work --once --device cpu >&- 2>&-"#,
        env!("CARGO_BIN_EXE_residuum"),
    ]);
    assert!(shell.current_dir(scene.path(".")).status().unwrap().success());
    assert_eq!(scene.exponents(), [521, 607]);
}

#[test]
fn bad_usage_is_named() {
    let scene = Scene::new("Test=521\n");
    assert!(scene.run("work --dir nowhere", 2).err.contains("nowhere") && !scene.has("nowhere"));
    assert!(scene.run("status --dir worktodo.txt", 2).err.contains("worktodo.txt"));
    assert!(scene.run("work --dry-run --worker 3", 2).err.contains("leave out --worker"));
    assert!(scene.run("work --once --device cuda:99", 2).err.contains("cuda:99"));
    assert_eq!(scene.read("worktodo.txt"), "Test=521\n");
}

#[test]
fn a_dry_run_changes_nothing_and_takes_no_lock() {
    let work = format!(
        "# x\nprpdc={},1,2,11,-1,70,1.5,\"23\"\nTest=9\nTest=18446744073709551557",
        AID.to_lowercase()
    );
    let scene = Scene::new(&work);
    scene.write("worktodo.add", "Test=521\n");
    scene.write("worktodo.txt.lck", "");
    let lines = &mut scene.run("work --dry-run --json", 0).json()["lines"];
    assert_eq!(lines[0], json!({"line": 1, "reading": "note"}));
    for field in ["estimated_seconds", "disk_bytes", "ghz_days"] {
        assert!(lines[1].as_object_mut().unwrap().remove(field).unwrap().as_f64() > Some(0.0));
    }
    assert_eq!(
        lines[1],
        json!({
            "line": 2, "reading": "job", "kind": "prpdc", "exponent": 11, "aid": AID, "bits_done": 70,
            "tests_saved": 1.5, "known_factors": ["23"], "base": 3, "residue_type": 5,
        })
    );
    assert_eq!(
        lines[2],
        json!({"line": 3, "reading": "bad", "reason": "the exponent 9 is not prime"})
    );
    assert_eq!(lines[3]["exponent"], "18446744073709551557");
    assert_eq!(scene.names_in("."), ["worktodo.add", "worktodo.txt", "worktodo.txt.lck"]);
    assert_eq!(scene.read("worktodo.txt"), work);
}

#[test]
fn a_dry_run_reads_volunteers_files_as_expected() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/vectors/worktodo");
    let Ok(expected) = fs::read_to_string(dir.join("expected.csv")) else {
        return eprintln!("skipped: {} is not there", dir.display());
    };
    // The vectors still have ECM and other numbers as another program's work.
    let expected = expected
        .replace("foreign,,,,,,,,,,,,,accepts,ECM", "job,ecm2,,1277,,,,,,,250000,25000000,")
        .replace("foreign,,,,,,,,,,,,,accepts,Fermat", "job,prp,,65536,,,,3,1,,,,,")
        .replace("foreign,,,,,,,,,,,,,accepts,k is", "job,prp,,1000003,,,,3,1,,,,,");
    fn cell(value: &Value) -> String {
        match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(";"),
            number => number.to_string(),
        }
    }
    let rows: Vec<Vec<_>> = expected.lines().map(|row| row.split(',').collect()).collect();
    for rows_of_file in rows[1..].chunk_by(|a, b| a[0] == b[0]) {
        let scene = Scene::new(&fs::read_to_string(dir.join(rows_of_file[0][0])).unwrap());
        let json = scene.run("work --dry-run --json", 0).json();
        let cells =
            |line: &Value| rows[0][1..15].iter().map(|&column| cell(&line[column])).collect();
        let read: Vec<Vec<_>> = json["lines"].as_array().unwrap().iter().map(cells).collect();
        assert_eq!(read, Vec::from_iter(rows_of_file.iter().map(|row| &row[1..15])));
    }
}

#[test]
fn lines_that_are_passed_over_hide_no_job_above_between_or_below_them() {
    let (foreign, too_deep) = ("Cert=3,2,521,-1,9\n", "Factor=101,90,97\n");
    let scene = Scene::new(&format!(
        "Test=107\n{foreign}{too_deep}Test=127\n{too_deep}Test=521\nTest=607\n"
    ));
    scene.run("work --once", 0);
    assert_eq!(scene.exponents(), [107, 127, 521, 607]);
    assert_eq!(scene.read("worktodo.txt"), format!("{foreign}{too_deep}{too_deep}"));
}
