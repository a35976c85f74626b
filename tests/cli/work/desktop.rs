//! What a volunteer meets on switching: imports, forecasts, settings, the log and `stress`.

use std::fs;
use std::path::Path;

use num_bigint::BigUint;
use serde_json::json;

use super::scene::Scene;

const REAL_SAVES: &str = "/work/shared/vectors/saves";

/// Writes an LL test of M521 as PRPLL saves it at iteration 300, with `error` added to the term.
fn write_prpll_save(scene: &Scene, folder: &str, error: u8) -> String {
    let modulus = (BigUint::from(1u8) << 521u32) - 1u8;
    let term = (0..300).fold(BigUint::from(4u8), |s, _| (&s * &s + &modulus - 2u8) % &modulus);
    let mut words = term.to_bytes_le();
    words.resize(68, 0);
    let crc = crc32fast::hash(&words).to_le_bytes();
    words[0] ^= error;
    fs::create_dir_all(scene.path(&format!("{folder}/ll-521"))).unwrap();
    let name = format!("{folder}/ll-521/521-000000300.ll");
    scene.write(&name, [&b"OWL LL 13 N=1*2^521-1 k=300 time=1.0\n"[..], &crc, &words].concat());
    name
}

#[test]
fn work_continues_a_save_in_its_folder_or_an_import_and_leaves_the_save_alone() {
    for folder in [".", "prpll"] {
        // The line asks for P−1 first, which is too late for a test that is under way.
        let scene = Scene::new("B1=1000;DoubleCheck=521,60,0\n");
        let name = write_prpll_save(&scene, folder, 0);
        let before = fs::read(scene.path(&name)).unwrap();
        if folder == "." {
            assert!(scene.run("status", 0).out.contains("from PRPLL's save at iteration 300"));
        } else {
            let imported = &scene.run("import prpll --json", 0).json()["imported"][0];
            let fields = ["kind", "exponent", "iteration"].map(|field| imported[field].clone());
            assert_eq!(fields, [json!("ll"), json!(521), json!(300)]);
            assert!(scene.run("import prpll", 0).out.contains("as far here already"));
        }
        assert!(scene.run("work --once", 0).err.contains("resuming at iteration 300"));
        let result = &scene.results_in("results.txt")[0];
        assert_eq!((&result["status"], &result["shift-count"]), (&json!("P"), &json!(0)));
        assert_eq!(fs::read(scene.path(&name)).unwrap(), before);
        assert!(!scene.has("residuum-work/M521-ll"));
        scene.write("worktodo.txt", "DoubleCheck=521\n");
        assert!(!scene.run("work --once", 0).err.contains("resuming"));
    }
}

#[test]
fn a_damaged_save_is_named_and_the_test_begins_again() {
    let scene = Scene::new("DoubleCheck=521\n");
    scene.run("import .", 2);
    write_prpll_save(&scene, ".", 1);
    let complaint = "521-000000300.ll: its checksum is wrong";
    assert!(scene.run("import .", 1).err.contains(complaint));
    assert!(scene.run("work --once", 0).out.contains("M521 is prime"));
    assert!(scene.read("residuum.log").contains(complaint));
}

#[test]
fn real_saves_of_both_programs_pass_their_checks() {
    if !Path::new(REAL_SAVES).exists() {
        return eprintln!("skipped: {REAL_SAVES} is not there");
    }
    let scene = Scene::new("");
    let tests = ["prpll", "prime95"].map(|peer| {
        let json = scene
            .run(&format!("import {REAL_SAVES}/{peer} --device cpu --threads 1 --json"), 0)
            .json();
        let tests = json["imported"].as_array().unwrap().iter();
        Vec::from_iter(tests.map(|it| json!([it["exponent"], it["iteration"], it["proof_power"]])))
    });
    let expected =
        [[[1257827, 330000, 3], [1257787, 100000, 0]], [[216091, 153979, 0], [216103, 157635, 5]]];
    assert_eq!(json!(tests), json!(expected));
}

#[test]
fn settings_name_the_volunteer_and_give_way_to_a_workers_own_and_to_the_command_line() {
    let scene = Scene::new("");
    scene.write("worktodo-1.txt", "PRP=1,2,607,-1\nFactor=67,1,30\n");
    let settings = "\u{feff}user = '0123'\r\ncomputer = 'den'\nproof_power = 1\n\
                    [worker.1]\nproof-power = 2\n[worker.2]\nuser = 'other'\n";
    scene.write("residuum.toml", settings);
    scene.run("work --worker 1 --once --computer attic", 0);
    let results = scene.results_in("results-1.txt");
    assert!(results.iter().all(|it| it["user"] == "0123" && it["computer"] == "attic"));
    assert_eq!((results.len(), &results[0]["proof"]["power"]), (2, &json!(2)));

    for (text, complaint) in [
        ("lode = 50", "`lode` is not one of the settings"),
        ("once = 1", "`once` is not one of the settings"),
        ("load = 500", "from 1 to 100"),
        ("device = cpu", "line 1"),
        ("worker = 1", "[worker.0]"),
    ] {
        scene.write("residuum.toml", text);
        let error = scene.run("work --once", 2).err;
        assert!(error.contains("residuum.toml") && error.contains(complaint), "{error}");
        assert!(scene.run("status", 0).out.contains(complaint));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn work_lowers_its_priority_unless_told_not_to() {
    let niceness = |process: &str| -> i32 {
        let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
        stat.rsplit_once(") ").unwrap().1.split(' ').nth(16).unwrap().parse().unwrap()
    };
    let ours = niceness("self");
    for (arguments, expected) in [("work", ours.max(10)), ("work --priority normal", ours)] {
        let scene = Scene::new("");
        let running = scene.start(arguments);
        scene.wait_for_log("waiting for work");
        assert_eq!(niceness(&running.0.id().to_string()), expected);
    }
}

#[test]
fn a_forecast_adds_up_time_and_credit_and_follows_the_settings() {
    let scene = Scene::new(
        "PRP=1,2,136279841,-1\nTest=57885161\nDoubleCheck=57885161\nFactor=50000017,69,70\n",
    );
    scene.write("residuum.toml", "device = 'cpu'\nthreads = 1");
    let forecast = |options: &str| scene.run(&format!("work --dry-run --json{options}"), 0).json();
    let full = forecast("");
    let of = |line: usize, field: &str| full["lines"][line][field].as_f64().unwrap();
    let is_near = |a: f64, b: f64| (a / b - 1.0).abs() < 1e-6;
    assert!(is_near(of(1, "estimated_seconds"), 2.0 * of(2, "estimated_seconds")));
    assert!(is_near(of(3, "ghz_days"), 0.016968 * 2f64.powi(22) * 1680.0 / 50_000_017.0));
    assert!((700.0..760.0).contains(&of(0, "ghz_days")));
    assert_eq!(full["queue"]["disk_bytes"], (1024 + 20) * 136_279_841u64.div_ceil(8));
    let total = |json: &serde_json::Value| json["queue"]["estimated_seconds"].as_f64().unwrap();
    assert!(is_near(total(&full), (0..4).map(|line| of(line, "estimated_seconds")).sum()));
    assert!(is_near(total(&forecast(" --load 25")), 4.0 * total(&full)));
    assert!(is_near(total(&forecast(" --device cpu,cpu")), of(0, "estimated_seconds")));
    assert!(is_near(total(&scene.run("status --json", 0).json()["workers"][0]), total(&full)));
    assert!(full["queue"]["ends"].as_str().unwrap().starts_with("20"));

    scene.write(
        "worktodo.txt",
        "Pminus1=1,2,1257787,-1,1000,1000\nPminus1=1,2,1257787,-1,9000,9000\n",
    );
    let [short, long] =
        [0, 1].map(|line| forecast("")["lines"][line]["estimated_seconds"].as_f64());
    assert!(short > Some(0.0) && long > short);

    let lines =
        "Pminus1=1,2,57885161,-1,1e6,1e9\nPRP=1,2,57885161,-1,70,1\nPRP=1,2,57885161,-1,70,0\n";
    scene.write("worktodo.txt", lines);
    let cramped = forecast(" --memory 100M");
    assert!(cramped["lines"][0]["reason"].as_str().unwrap().contains("of memory"));
    assert_eq!((&cramped["first"], &cramped["queue"]["jobs"]), (&2.into(), &2.into()));
    let [with_p_minus_1, without] =
        [1, 2].map(|line| cramped["lines"][line]["estimated_seconds"].as_f64().unwrap());
    assert!((1.001..1.1).contains(&(with_p_minus_1 / without)));

    scene.write("worktodo.txt", "Test=4294967291\n".repeat(200));
    assert!(scene.run("work --dry-run", 0).out.contains(" years, "));
}

#[test]
fn a_probe_tells_of_the_whole_test() {
    let json = Scene::new("").run("ll 86243 --iterations 50 --device cpu --json", 0).json();
    let [seconds, each] =
        ["estimated_seconds", "us_per_iteration"].map(|it| json[it].as_f64().unwrap());
    assert!((seconds / (2.0 * 86241.0 * each * 1e-6) - 1.0).abs() < 1e-3, "{json}");
}

#[test]
fn the_log_has_the_res64_of_round_iterations() {
    let scene = Scene::new("PRP=1,2,100003,-1\n");
    scene.run("work --once --proof-power 0", 0);
    let probe =
        scene.run("prp 100003 --iterations 100000 --device cpu --threads 1 --json", 0).json();
    let line = format!("iteration 100000, res64 {}; ", probe["res64"].as_str().unwrap());
    assert!(scene.read("residuum.log").contains(&line));
}

#[test]
fn stress_passes_a_sound_processor_within_the_memory_given() {
    let scene = Scene::new("");
    let json =
        scene.run("stress --time-limit 0.3 --memory 8MB --device cpu --threads 2 --json", 0).json();
    assert_eq!((&json["passed"], &json["errors"]), (&json!(true), &json!(0)));
    let device = &json["devices"][0];
    assert!(
        device["checks"].as_u64() >= Some(2) && device["memory_bytes"].as_u64() <= Some(8_000_000)
    );
    assert_eq!(scene.names_in("."), ["worktodo.txt"]);
}
