//! `residuum bench`, with scripts in place of its peers. No test here depends on a time of ours.

use std::fs;

use serde_json::Value;

use crate::common::Sandbox;

const QUICK: &str = "--device cpu --threads 1 --seconds 0.01";

fn column(report: &Value, field: &str) -> Vec<u64> {
    report["rows"].as_array().unwrap().iter().map(|row| row[field].as_u64().unwrap()).collect()
}

#[test]
fn each_exponent_gets_the_plan_of_a_test() {
    let sandbox = Sandbox::new();
    for (suite, engine) in [("", "fft"), ("mersenne", "ntt")] {
        let options = format!("--exponents M9941,3,1e3 --engine {engine} {QUICK}");
        let report = sandbox.json(&format!("bench {suite} {options}"));
        assert_eq!(column(&report, "exponent"), [9941, 3, 1000]);
        assert!(column(&report, "repeats").iter().all(|&repeats| repeats >= 2));
        assert_eq!(report["machine"]["threads"], 1);
        let probe = format!("prp 9941 --iterations 1 --engine {engine} --device cpu --threads 1");
        assert_eq!(report["rows"][0]["words"], sandbox.json(&probe)["words"]);
        assert_eq!(report["rows"][0]["engine"], engine);
    }
    assert_eq!(sandbox.files(), [""; 0]);
}

#[test]
fn a_sweep_finds_both_sides_of_a_change_of_length() {
    let sandbox = Sandbox::new();
    let options =
        format!("--range 8000..8e4 --points 2 --edges --engine fft --chart c.svg {QUICK}");
    let report = sandbox.json(&format!("bench sweep {options}"));
    let (exponents, words) = (column(&report, "exponent"), column(&report, "words"));
    let is_prime = |n: &u64| (2..*n).all(|divisor| !n.is_multiple_of(divisor));
    assert!(exponents.iter().all(|p| is_prime(p) && (8000..=80_000).contains(p)));
    let changes: Vec<_> = (1..words.len()).filter(|&i| words[i - 1] != words[i]).collect();
    assert!(!changes.is_empty());
    for i in changes {
        assert_eq!((exponents[i - 1] + 1..).find(is_prime), Some(exponents[i]));
    }
    assert!(exponents.contains(&report["largest_step"]["to"].as_u64().unwrap()));
    let chart = fs::read_to_string(sandbox.path("c.svg")).unwrap();
    assert_eq!(chart.matches("<circle").count(), exponents.len());
}

#[test]
fn every_operation_of_a_ring_passes_its_check() {
    let ended = Sandbox::new().run(&format!("bench ring --exponent 9941 {QUICK}"));
    assert_eq!(ended.status, Some(0), "{ended:?}");
    let listed =
        ["chain", "plain register", "kept transform", "times 3", "(a + b)·c", "each residue"];
    for operation in
        ["start-up", "squaring", "LL step", "product", "write", "read"].iter().chain(&listed)
    {
        assert!(ended.stdout.lines().any(|line| line.ends_with(operation)), "{ended:?}");
    }
}

#[test]
fn throughput_times_each_equal_split_and_marks_one() {
    let command = "bench throughput --exponents 9941 --threads 4 --seconds 0.01 --json";
    let ended = Sandbox::new().run(command);
    assert_eq!(ended.status, Some(0), "{ended:?}");
    let report: serde_json::Value = serde_json::from_str(&ended.stdout).unwrap();
    let rows = report["rows"].as_array().unwrap();
    let splits = rows.iter().map(|row| ["tests", "threads"].map(|it| row[it].as_u64().unwrap()));
    assert_eq!(Vec::from_iter(splits), [[1, 4], [2, 2], [4, 1]]);
    assert_eq!(rows.iter().filter(|row| row["best"] == true).count(), 1);
}

#[test]
fn bad_input_is_refused_before_anything_is_timed() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("file"), "").unwrap();
    for (arguments, cause) in [
        ("--exponents 1009,2", "M2 = 3"),
        ("--exponents 1009,2^32", "limit"),
        ("--seconds 0", "above zero"),
        ("--chart chart.png", ".svg"),
        ("--chart absent/chart.svg", "folder"),
        ("--peer prime95=file", "prpll, mlucas"),
        ("--peer prpll", "NAME=PATH"),
        ("--peer prpll=absent", "no file 'absent'"),
        ("--peer prpll=file --peer prpll=file", "twice"),
        ("--peer prpll=file --exponents 1009,1000", "1000 is not one"),
        ("--peer-args mlucas=-v", "needs --peer mlucas"),
        ("--peer prpll=file --peer-args prpll@7=-v", "7, which is not being timed"),
        ("--peer prpll=file --peer-args prpll='", "quote"),
        ("factor --levels 96", "96"),
        ("factor --levels 72,3", "no candidates"),
        ("factor --exponent 1000", "not prime"),
        ("factor --peer prpll=file", "are mfaktc"),
        ("primes --counts 1e28", "limit"),
        ("primes --peer mlucas=file", "primecount, primesieve, cudasieve"),
        ("sweep --range 9..5", "less than"),
        ("sweep --range 24..30", "too few"),
    ] {
        let ended = sandbox.run(&format!("bench {arguments} --device cpu"));
        assert_eq!((ended.status, ended.stdout.as_str()), (Some(2), ""), "{arguments}");
        assert!(ended.stderr.contains(cause) && !ended.stderr.contains("/iteration"), "{ended:?}");
    }
}

#[cfg(unix)]
mod peers {
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;
    use std::process::Command;

    use crate::common::Ended;
    use num_bigint::BigUint;
    use serde_json::json;

    use super::*;

    const EXPONENT: u32 = 4423;

    fn res64(iterations: u32) -> u64 {
        let modulus = (BigUint::from(1u8) << EXPONENT) - 1u8;
        let residue = (0..iterations).fold(BigUint::from(3u8), |x, _| &x * &x % &modulus);
        residue.iter_u64_digits().next().unwrap()
    }

    /// A log in the form that PRPLL's source gives it, where the best time is 170.5 µs.
    fn prpll_log(res64: u64) -> String {
        let lines = [
            " PRPLL v1<2 starting".to_owned(),
            format!("{EXPONENT} FFT: 4M 1:512:8:512:202 (32.49 bpw)"),
            format!("{EXPONENT} OK         0 on-load: blockSize 1000, 0000000000000003"),
            format!("{EXPONENT} OK      2000 {res64:016x} 1002 ETA 06:41; Z=90 (avg 90.0) "),
            format!("{EXPONENT}        20000 0123456789abcdef  170.5"),
            format!("{EXPONENT} Stopping, please wait.."),
            format!("{EXPONENT} OK     30000 fedcba9876543210  172.0 ETA 06:30; Z=88 (avg 89.0) "),
            " Exception \"stop requested\"".to_owned(),
        ];
        lines.map(|line| format!("20270101 12:00:00 {line}\n")).concat()
    }

    fn prints(output: &str) -> String {
        format!("cat <<'END'\n{output}END\n")
    }

    /// A benchmark beside a peer that runs `script`, which can keep notes in `$NOTES`.
    fn bench(sandbox: &Sandbox, name: &str, script: &str) -> Command {
        beside(sandbox, &format!("--exponents {EXPONENT}"), name, script)
    }

    fn beside(sandbox: &Sandbox, suite: &str, name: &str, script: &str) -> Command {
        // A script that this process had open could be busy in another test's child.
        fs::write(sandbox.path("text"), format!("#!/bin/sh\n{script}")).unwrap();
        fs::set_permissions(sandbox.path("text"), PermissionsExt::from_mode(0o755)).unwrap();
        let copy = Command::new("cp").args(["text", "a peer"].map(|it| sandbox.path(it))).status();
        assert!(copy.unwrap().success());

        let mut command = sandbox.command(&format!("bench {suite} {QUICK} --json"));
        command.args(["--peer", &format!("{name}=a peer")]).env("NOTES", sandbox.path("notes"));
        command
    }

    fn finish(command: &mut Command) -> Ended {
        command.output().unwrap().into()
    }

    #[test]
    fn prpll_gets_its_settings_and_a_fresh_folder_each_round() {
        let sandbox = Sandbox::new();
        let script = "{ pwd; ls -A; printf '%s|' \"$@\"; echo; } >> \"$NOTES\"; touch log\n";
        let script = script.to_owned() + &prints(&prpll_log(res64(2000)));
        let ended = finish(bench(&sandbox, "prpll", &script).args([
            "--rounds=2",
            "--chart=chart.svg",
            "--peer-args=prpll@4423=-fft 4M",
            "--peer-args=prpll=-use A=1,B=2 -user '$HOME; x'",
        ]));
        assert_eq!(ended.status, Some(0), "{ended:?}");

        let row = &ended.json()["rows"][0];
        let (ours, peer) = (row["us_per_iteration"].as_f64().unwrap(), &row["peers"][0]);
        assert!((peer["ratio"].as_f64().unwrap() * ours - 170.5).abs() < 1e-6, "{row}");
        assert_eq!([&peer["version"], &peer["agrees"]], [&json!("v1<2"), &json!(true)]);
        assert!(fs::read_to_string(sandbox.path("chart.svg")).unwrap().contains("prpll v1&lt;2"));

        let notes = fs::read_to_string(sandbox.path("notes")).unwrap();
        let [folder, arguments, other_folder, _] = notes.lines().collect::<Vec<_>>()[..] else {
            panic!("{notes}");
        };
        let ours = "-prp|4423|-iters|10000|-log|20000|-proof|1";
        assert_eq!(arguments, format!("{ours}|-use|A=1,B=2|-user|$HOME; x|-fft|4M|"));
        assert!(folder != other_folder && !Path::new(folder).exists());
    }

    #[test]
    fn mlucas_is_credited_with_its_best_radices() {
        let run = |radices: &str, clocks: &str| {
            let res64 = res64(100);
            format!(
                "Using complex FFT radices   {radices}\n\
                 100 iterations of M{EXPONENT} with FFT length 1024 = 1 K\n\
                 PRP-3 Res64: {res64:016X}. AvgMaxErr = 0.01.\nClocks = {clocks}\n"
            )
        };
        let output = [
            "    Mlucas 21.0.2\nUsing complex FFT radices 512\nRoundoff warning\n".to_owned(),
            run("32    16", "00:02:00.000"),
            run("16    32", "00:01:02.500"),
        ];
        let ended = finish(&mut bench(&Sandbox::new(), "mlucas", &prints(&output.concat())));
        assert_eq!(ended.status, Some(0), "{ended:?}");
        let peer = &ended.json()["rows"][0]["peers"][0];
        assert_eq!(peer["us_per_iteration"], 625_000.0);
        assert_eq!([&peer["version"], &peer["plan"]], ["21.0.2", "1024 words, radices 16 32"]);
    }

    #[test]
    fn a_peer_that_goes_wrong_gives_no_figure_and_ours_is_kept() {
        let right = prpll_log(res64(2000));
        for (script, limit, cause) in [
            (prints(&prpll_log(5)), "5m", "res64 0000000000000005 at iteration 2000"),
            (prints(&right.replace("OK     30000", "EE     30000")), "5m", "no timing"),
            (prints(&right.replace("OK     30000", "       30000")), "5m", "no timing"),
            (prints(&right.replace(" 4423 ", " 4421 ")), "5m", "no timing"),
            ("echo No device >&2; exit 3".to_owned(), "5m", "exit status: 3)\n  | No device"),
            ("exec sleep 600".to_owned(), "50ms", "--peer-time-limit of 50ms"),
        ] {
            let sandbox = Sandbox::new();
            let ended =
                finish(bench(&sandbox, "prpll", &script).args(["--peer-time-limit", limit]));
            assert_eq!(ended.status, Some(1), "{ended:?}");
            assert!(ended.stderr.contains(cause), "{cause}: {ended:?}");
            let row = &ended.json()["rows"][0];
            assert!(row["us_per_iteration"].is_f64() && row["peers"][0]["ratio"].is_null());
        }
    }

    #[test]
    fn counters_are_timed_by_their_own_clocks_and_must_agree() {
        let cudasieve = "\t9% complete\t\t7 primes counted.\r\t100% complete\t\t78498 primes counted.\r\
                         kernel time: 1.5 seconds.\nkernel time: 500 ms.    \ntotal time : 9 seconds\n";
        for (name, row, arguments, output) in [
            ("primecount", 0, "1000000 --time --threads=1", "78498\nSeconds: 2.000\n"),
            ("primesieve", 1, "1000000 --time --quiet --threads=1", "Seconds: 2.000\n78498\n"),
            ("cudasieve", 1, "-t 1000000", cudasieve),
        ] {
            let (sandbox, suite) = (Sandbox::new(), "primes --counts 1e6 --sieves 1e6");
            let script = format!("echo \"$@\" >> \"$NOTES\"\n{}", prints(output));
            let rows = &finish(&mut beside(&sandbox, suite, name, &script)).json()["rows"];
            assert_eq!([&rows[0]["count"], &rows[1]["count"]], ["78498"; 2]);
            assert!(rows[0]["seconds_by_term"]["D"].is_f64());
            assert_eq!(
                (&rows[row]["peers"][0]["seconds"], &rows[1 - row]["peers"]),
                (&json!(2.0), &json!([]))
            );
            let notes = fs::read_to_string(sandbox.path("notes")).unwrap();
            assert_eq!(notes.lines().next(), Some(arguments));

            let ended = finish(&mut beside(&sandbox, suite, name, &script.replace("498", "497")));
            assert!(ended.status == Some(1) && ended.stderr.contains("counts 78497"), "{ended:?}");
        }
    }

    /// A line of CUDASieve's progress, without end.
    const REDRAWS: &str = "yes '\t9% complete\t\t7 primes counted.' | tr '\\n' '\\r'";

    #[test]
    fn a_peer_may_redraw_its_progress_any_number_of_times() {
        let script = format!(
            "echo 'kernel time: 1.5 seconds.'\n{REDRAWS} | head -c 20000000\n{}",
            prints("\r\t100% complete\t\t78498 primes counted.\rkernel time: 500 ms.\n")
        );
        let sandbox = Sandbox::new();
        let ended = finish(&mut beside(&sandbox, "primes --sieves 1e6", "cudasieve", &script));
        assert_eq!(ended.json()["rows"][0]["peers"][0]["seconds"], 2.0, "{ended:?}");
    }

    #[test]
    fn a_peer_that_never_stops_writing_is_ended_and_quoted_briefly() {
        for (script, limit, cause) in [
            ("exec yes 'a line that is written again and again'", "5m", "it wrote too much"),
            ("yes é | tr -d '\\n'", "5m", "it wrote too much\n  | ééé"),
            ("while printf '9%% complete\\r'; do :; done", "200ms", "--peer-time-limit of 200ms"),
        ] {
            let sandbox = Sandbox::new();
            let mut command = beside(&sandbox, "primes --sieves 1e6", "cudasieve", script);
            let ended = finish(command.args(["--peer-time-limit", limit]));
            assert!(ended.stdout.len() + ended.stderr.len() < 5000, "{script}");
            assert!(ended.status == Some(1) && ended.stderr.contains(cause), "{ended:?}");
        }
    }

    #[test]
    fn a_library_is_timed_by_the_program_that_the_user_brings() {
        let (sandbox, suite) = (Sandbox::new(), "integers --operations mul,pi --sizes 5e4");
        let script = format!("echo \"$@\" >> \"$NOTES\"\n{}", prints("warming up\n0.25 6.3.0\n"));
        let rows = &finish(&mut beside(&sandbox, suite, "gmp", &script)).json()["rows"];
        let (ours, peer) = (rows[1]["seconds"].as_f64().unwrap(), &rows[1]["peers"][0]);
        assert!((peer["ratio"].as_f64().unwrap() * ours - 0.25).abs() < 1e-9, "{rows}");
        assert_eq!(peer["version"], "6.3.0");
        assert_eq!(fs::read_to_string(sandbox.path("notes")).unwrap(), "mul 50000 1\npi 50000 1\n");

        let ended = finish(&mut beside(&sandbox, suite, "gmp", &prints("soon\n")));
        assert!(ended.status == Some(1) && ended.stderr.contains("a time in seconds"), "{ended:?}");
    }

    #[test]
    fn mfaktc_gets_its_settings_in_a_file_and_is_ended_after_a_few_classes() {
        let output = "mfaktc v0.24.1 (64-bit build)\n\n\
                      Starting trial factoring M140000041 from 2^70 to 2^71 (3.42 GHz-days)\n\
                      class took  0.050 at  6148.80\nclass took  0.028 at 10980.00\n\
                      class took  0.027 at 11386.67\n";
        let notes = "{ echo \"$@\"; cat mfaktc.ini; } > \"$NOTES\"\n";
        let (sandbox, script) =
            (Sandbox::new(), format!("{notes}{}exec sleep 600", prints(output)));
        let mut command = beside(&sandbox, "factor --levels 70", "mfaktc", &script);
        let ended = finish(command.arg("--peer-args=mfaktc=GPUSieveSize=2047"));
        assert_eq!(ended.status, Some(0), "{ended:?}");
        let row = &ended.json()["rows"][0];
        let [ours, ratio] =
            [&row["ghz_days_per_day"], &row["peers"][0]["ratio"]].map(Value::as_f64);
        assert!((ours.unwrap() / ratio.unwrap() - 10980.0).abs() < 1e-6, "{row}");
        let notes = fs::read_to_string(sandbox.path("notes")).unwrap();
        assert!(notes.starts_with("-d 0 -tf 140000041 70 71\n"), "{notes}");
        assert!(notes.ends_with("\nGPUSieveSize=2047\n"), "{notes}");

        let ended = finish(&mut beside(&sandbox, "factor --levels 71", "mfaktc", &script));
        assert!(ended.status == Some(1) && ended.stderr.contains("no timing"), "{ended:?}");
    }

    #[test]
    fn a_signal_ends_the_peer_and_removes_its_folder() {
        let sandbox = Sandbox::new();
        let script = "pwd > \"$NOTES\"; kill -TERM $PPID; exec sleep 600";
        let ended = finish(&mut bench(&sandbox, "prpll", script));
        assert_eq!((ended.status, ended.stdout.as_str()), (Some(75), ""), "{ended:?}");
        assert!(!Path::new(fs::read_to_string(sandbox.path("notes")).unwrap().trim()).exists());
    }
}
