//! What `prp`, `ll`, `verify`, `devices` and `selftest` print, and their exit statuses.

use std::fs;

use residuum::device::testing::gpus;
use serde_json::{Value, json};

use crate::common::Sandbox;

fn fields<const N: usize>(object: &Value, names: [&str; N]) -> Value {
    names.map(|name| object.get(name).unwrap_or_else(|| panic!("no {name}")).clone()).into()
}

fn verdict(object: &Value) -> Value {
    fields(object, ["exponent", "status", "res64"])
}

#[test]
fn a_short_test_answers_and_leaves_no_files() {
    let sandbox = Sandbox::new();
    for (arguments, expected) in [
        ("ll M521", json!([521, "P", "0000000000000000"])),
        ("ll 11", json!([11, "C", "00000000000006c8"])),
        ("prp 1,279", json!([1279, "P", "0000000000000001"])),
        ("prp 1009 --engine ntt --threads 2 --load 90", json!([1009, "C", "17e68fd77e2cee81"])),
        ("prp 179 --factors 1433,359", json!([179, "P", "a64d0b7ed714ff71"])),
    ] {
        let result = sandbox.json(arguments);
        assert_eq!(verdict(&result), expected);
        assert!(
            result["device"] == "cpu" && result["engine"].is_string() && result["words"].is_u64()
        );
    }
    assert_eq!(sandbox.run("ll 2^7-1").stdout, "M127 is prime (res64 0000000000000000)\n");
    assert_eq!(sandbox.files(), [""; 0]);
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_short_test_looks_for_no_driver() {
    let looks_for_drivers = |arguments| {
        let output = Sandbox::new().command(arguments).env("LD_DEBUG", "files").output().unwrap();
        let loader_log = String::from_utf8_lossy(&output.stderr);
        ["libcuda", "libOpenCL"].map(|library| loader_log.contains(library))
    };
    assert_eq!(looks_for_drivers("devices"), [true, true]);
    assert_eq!(looks_for_drivers("ll 521"), [false, false]);
}

#[test]
fn an_exponent_that_is_no_odd_prime_needs_no_test() {
    let sandbox = Sandbox::new();
    for test in ["ll", "prp"] {
        assert_eq!(verdict(&sandbox.json(&format!("{test} 2"))), json!([2, "P", null]));
        let result = sandbox.json(&format!("{test} 4292870399"));
        assert_eq!(verdict(&result), json!([4292870399u32, "C", null]));
        assert_eq!(result["divisor"], "2^65519 - 1");
    }
}

#[test]
fn a_probe_gives_the_plain_residue_and_a_speed() {
    let sandbox = Sandbox::new();
    let result = sandbox.json("prp 1009 --iterations 1009 --engine fft --save-every 0");
    assert_eq!(
        fields(&result, ["res64", "engine", "device"]),
        json!(["d71b0e936f946289", "fft", "cpu"])
    );
    assert!(result["us_per_iteration"].as_f64().unwrap() > 0.0 && result["words"].is_u64());
    // S(3) = 37634.
    assert_eq!(sandbox.json("ll 1009 --iterations 3")["res64"], "0000000000009302");
    assert_eq!(sandbox.files(), [""; 0]);
}

#[test]
fn bad_input_gets_status_2_and_its_cause() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("file"), "text\n").unwrap();
    for (arguments, cause) in [
        ("prp", "<P>"),
        ("prp twelve", "whole number"),
        ("ll -7", "whole number"),
        ("ll 1", "from 2 to"),
        ("ll 4294967311", "4294967295"),
        ("ll 1e400", "4294967295"),
        ("prp 521 --device abacus", "names no device"),
        ("prp 521 --device cuda:99", "no device cuda:99"),
        ("prp 1000 --device opencl:99", "no device opencl:99"),
        ("prp 521 --device cpu,cpu", "only GPUs can share"),
        ("primes 1..9 --device cpu,cpu", "runs on one device"),
        ("prp 521 --engine steam", "no engine"),
        ("prp 521 --threads 0", "--threads"),
        ("prp 521 --load 0", "from 1 to 100"),
        ("prp 521 --time-limit soon", "seconds"),
        ("prp 521 --iterations 0", "at least 1"),
        ("prp 521 --iterations 9 --proof-power 2", "cannot be used with"),
        ("prp 521 --proof-power 12", "at most"),
        ("prp 521 --dir file", "cannot keep state"),
        ("prp 11 --factors 29", "29 is not a factor"),
        ("prp 11 --factors 23,89", "no cofactor"),
        ("prp 12 --factors 3", "not prime"),
        ("ll 521 --shift 521", "below the exponent"),
        ("verify file", "PRP PROOF"),
        ("verify absent", "absent"),
        ("selftest --device cuda:99", "no device cuda:99"),
    ] {
        let ended = sandbox.run(arguments);
        let is_refused = ended.status == Some(2) && ended.stdout.is_empty();
        assert!(is_refused && ended.stderr.contains(cause), "{arguments}: {ended:?}");
    }
    assert_eq!(sandbox.files(), ["file"]);
}

#[test]
fn a_proof_is_written_and_verified() {
    let sandbox = Sandbox::new();
    let tested = sandbox.json("prp 1009 --proof-power 4 --dir d");
    assert_eq!(tested["proof"]["md5"], "7c27fa1faf187b97c4a1e9d0f9e04ac2");
    assert_eq!(sandbox.files(), ["d/proof/1009-4.proof"]);
    let verified = sandbox.json("verify d/proof/1009-4.proof");
    assert_eq!((&verified["valid"], verdict(&verified)), (&json!(true), verdict(&tested)));

    let mut bytes = fs::read(sandbox.path("d/proof/1009-4.proof")).unwrap();
    fs::write(sandbox.path("short"), &bytes[..bytes.len() - 1]).unwrap();
    bytes[300] ^= 4;
    fs::write(sandbox.path("changed"), bytes).unwrap();
    for file in ["short", "changed"] {
        let ended = sandbox.run(&format!("verify {file} --json"));
        assert_eq!((ended.status, &ended.json()["valid"]), (Some(1), &json!(false)));
        assert_eq!(verdict(&ended.json()), json!([1009, null, null]));
    }
}

#[test]
fn the_answer_of_another_test_is_not_believed() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.json("prp 1283 --save-every 0 --dir .")["status"], "C");
    fs::rename(sandbox.path("M1283-prp"), sandbox.path("M1279-prp")).unwrap();
    let ended = sandbox.run("prp 1279 --dir . --json");
    assert!(ended.json()["status"] == "P" && ended.stderr.contains("another job"), "{ended:?}");
}

#[test]
fn a_recalled_answer_says_if_it_came_from_one_chain() {
    for chains in [1, 2] {
        let sandbox = Sandbox::new();
        sandbox.json(&format!("ll 521 --chains {chains} --save-every 0"));
        assert_eq!(sandbox.run("ll 521").stderr.contains("came from one chain"), chains == 1);
    }
}

#[test]
fn ll_runs_two_chains_unless_it_is_a_double_check_or_is_told_otherwise() {
    for (command, line, has_two) in [
        ("ll 9689", "", true),
        ("ll 9689 --chains 1", "", false),
        ("work --once", "Test=9689", true),
        ("work --once --chains 1", "Test=9689", false),
        ("work --once", "DoubleCheck=9689", false),
        ("work --once --chains 2", "DoubleCheck=9689", true),
    ] {
        let sandbox = Sandbox::new();
        fs::write(sandbox.path("worktodo.txt"), format!("{line}\n")).unwrap();
        assert_eq!(sandbox.run(&format!("{command} --time-limit 0")).status, Some(75));
        let file = sandbox.files().into_iter().find(|file| file.ends_with(".checkpoint")).unwrap();
        let text = String::from_utf8_lossy(&fs::read(sandbox.path(&file)).unwrap()).into_owned();
        assert!(text.contains(&format!("\"two_chains\":{has_two}")), "{command}, {line}");
    }
}

#[test]
fn devices_lists_the_processor_first_and_then_each_gpu() {
    let listed = Sandbox::new().json("devices");
    let devices = listed["devices"].as_array().unwrap().iter();
    let found: Vec<_> = devices.map(|device| device["identifier"].as_str().unwrap()).collect();
    let expected =
        ["cpu".to_owned()].into_iter().chain(gpus().into_iter().map(|gpu| gpu.identifier));
    assert_eq!(found, expected.collect::<Vec<_>>());
}

#[test]
fn the_processor_passes_its_selftest() {
    let result = Sandbox::new().json("selftest --device cpu --engine fft");
    let checks = result["checks"].as_array().unwrap();
    assert!(result["passed"] == true && checks.len() > 3, "{result}");
}

#[test]
fn a_test_begun_on_a_gpu_ends_on_the_processor() {
    for gpu in gpus() {
        let sandbox = Sandbox::new();
        let begun = sandbox.run(&format!("prp 509 --time-limit 0 --device {}", gpu.identifier));
        assert!(begun.status == Some(75) && begun.stderr.contains(&gpu.label()), "{begun:?}");
        let ended = sandbox.run("prp 509 --device cpu --engine ntt --json");
        assert!(
            ended.stderr.contains("resuming") && !ended.stderr.contains("warning"),
            "{ended:?}"
        );
        assert_eq!(verdict(&ended.json()), verdict(&Sandbox::new().json("prp 509")));
    }
}

#[test]
fn an_unreadable_add_file_holds_up_no_job() {
    let sandbox = Sandbox::new();
    std::fs::write(sandbox.path("worktodo.txt"), "Test=127\n").unwrap();
    // Even root cannot read a folder. Some file systems give an empty one no length.
    std::fs::create_dir_all(sandbox.path("worktodo.add/inside")).unwrap();
    let ended = sandbox.run("work --once --json");
    assert_eq!((ended.status, &ended.json()["results"]), (Some(0), &1.into()), "{ended:?}");
    assert!(ended.stderr.contains("the file is left alone"), "{ended:?}");
}

#[test]
fn the_manual_and_completions_cover_the_commands_and_their_options() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("generate manual man").status, Some(0));
    let page = |name| std::fs::read_to_string(sandbox.path("man").join(name)).unwrap();
    assert!(page("residuum.1").contains("residuum\\-work(1)"));
    assert!(page("residuum-work.1").contains("dry\\-run"));
    for shell in ["bash", "zsh", "fish"] {
        assert!(sandbox.run(&format!("generate completions {shell}")).stdout.contains("dry-run"));
    }
    assert_eq!(sandbox.run("generate manual man/residuum.1").status, Some(1));
}

#[test]
fn tuning_is_kept_and_used() {
    let sandbox = Sandbox::new();
    let run = |arguments: &str| -> crate::common::Ended {
        let mut command = sandbox.command(&format!("{arguments} --device cpu --threads 1 --json"));
        command.env("RESIDUUM_CACHE_DIR", sandbox.path("cache")).output().unwrap().into()
    };
    for bad in ["tune 1", "tune 86243 --engine x", "tune 86243 4294967296"] {
        assert_eq!(run(bad).status, Some(2), "{bad}");
    }
    let best = &run("tune 86243").json()["tuned"][0]["best"];
    assert_eq!(best["words"], run("prp 86243 --iterations 10").json()["words"]);

    // Every length that was timed is still there, so another can be made the fastest.
    let file = sandbox.path("cache/tuning.json");
    let mut stored: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    let timings = stored["timings"].as_array_mut().unwrap();
    let other = timings.iter_mut().find(|timing| timing["words"] != best["words"]).unwrap();
    other["seconds"] = json!(1e-9);
    let words = other["words"].clone();
    fs::write(&file, stored.to_string()).unwrap();
    assert_eq!(words, run("prp 86243 --iterations 10").json()["words"]);
}
