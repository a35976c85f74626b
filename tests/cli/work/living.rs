//! What users and AutoPrimeNet do while `work` runs.
#![cfg(unix)]

use std::fs;

use serde_json::Value;

use super::oracle::cert_start;
use super::scene::{AID, Scene};

/// Takes hours at 10% load, and little of the machine.
const LONG_JOB: &str = "PRP=1,2,1257827,-1\n";
const SLOWLY: &str = "work --load 10";

fn first_job(scene: &Scene) -> Value {
    scene.run("status --json", 0).json()["jobs"][0].clone()
}

fn wait_for_progress(scene: &Scene) {
    scene.wait_until("progress", || {
        scene.names_in("progress-1257827").iter().any(|name| name.starts_with("1257827-"))
    });
}

#[test]
fn an_idle_worker_takes_new_lines_add_files_and_late_start_values() {
    let scene = Scene::new("Cert=1,2,1009,-1,500\n");
    let running = scene.start("work");
    scene.wait_for_log("waiting for work");
    assert!(scene.run("work --once", 1).err.contains("already working"));
    let news = [
        ("M1009.cert", cert_start()),
        ("worktodo.add", "Test=521".into()),
        ("worktodo.txt", "Test=607".into()),
    ];
    for (earlier, (file, bytes)) in news.into_iter().enumerate() {
        scene.write(file, bytes);
        scene.wait_until(file, || {
            scene.read("residuum.log").matches("waiting for work").count() >= earlier + 2
        });
    }
    assert_eq!((running.terminate(), scene.exponents()), (Some(75), vec![1009, 521, 607]));
    assert!(!scene.read("residuum.log").contains("already working"));
}

#[test]
fn another_programs_lock_is_waited_for_and_never_removed() {
    let scene = Scene::new("Test=521\n");
    scene.write("results.txt.lck", "");
    let running = scene.start("work --once");
    scene.wait_for_log("waiting for ./results.txt.lck");
    assert_eq!(running.terminate(), Some(75));
    assert!(!scene.has("results.txt") && scene.read("worktodo.txt") == "Test=521\n");
    fs::remove_file(scene.path("results.txt.lck")).unwrap();
    assert!(!scene.run("work --once", 0).err.contains("running on"));
    assert_eq!(scene.exponents(), [521]);
}

#[test]
fn status_follows_a_job_from_start_to_stop() {
    let scene = Scene::new(&format!("{LONG_JOB}Test=521\n"));
    assert_eq!(first_job(&scene)["state"], "queued");
    let running = scene.start(SLOWLY);
    wait_for_progress(&scene);
    scene.wait_until("a speed", || first_job(&scene)["us_per_iteration"].is_f64());
    let job = first_job(&scene);
    assert_eq!((&job["state"], &job["errors"]), (&"running".into(), &0.into()));
    let [done, pace, left] =
        ["iteration", "us_per_iteration", "seconds_left"].map(|key| job[key].as_f64().unwrap());
    assert!(done > 0.0 && (left / ((1257827.0 - done) * pace / 1e6) - 1.0).abs() < 1e-6, "{job}");

    assert_eq!(running.terminate(), Some(75));
    let job = first_job(&scene);
    assert_eq!(job["state"], "paused");
    assert_eq!(scene.names_in("progress-1257827"), [format!("1257827-{}.prp", job["iteration"])]);
    // The state goes with the line, to any worker.
    fs::rename(scene.path("worktodo.txt"), scene.path("worktodo-0.txt")).unwrap();
    let resumed = scene.run("work --worker 0 --time-limit 0", 75).err;
    assert!(resumed.contains(&format!("resuming at iteration {} ", job["iteration"])), "{resumed}");
}

#[test]
fn a_job_gives_way_to_a_cert_and_stops_when_its_line_goes() {
    let scene = Scene::new(LONG_JOB);
    let _running = scene.start(SLOWLY);
    wait_for_progress(&scene);
    let respelled = format!("PRP={AID},1,2,1257827,-1,70,0");
    scene.write("worktodo.txt", &respelled);
    scene.wait_until("a last line end", || scene.read("worktodo.txt").ends_with('\n'));
    scene.write("M1009.cert", cert_start());
    scene.write("worktodo.add", "Cert=1,2,1009,-1,500\n");
    scene.wait_for_log("resuming at iteration");
    scene.wait_for_removal_of("Cert=");
    assert_eq!((scene.exponents(), scene.read("worktodo.txt")), (vec![1009], respelled + "\n"));
    assert_eq!(scene.read("residuum.log").matches("set aside").count(), 1);

    scene.write("worktodo.txt", "Test=521\n");
    scene.wait_for_log("waiting for work");
    assert_eq!(scene.exponents(), [1009, 521]);
    assert_eq!(
        scene.run("status --json", 0).json()["unqueued"][0],
        "./residuum-work/jobs/prp-1257827"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_job_is_not_set_aside_until_its_disk_has_room() {
    let scene = Scene::new(LONG_JOB);
    let keep_state_in = |folder: &std::path::Path| {
        std::os::unix::fs::symlink(folder, scene.path("link")).unwrap();
        fs::rename(scene.path("link"), scene.path("residuum-work/jobs/prp-1257827")).unwrap();
    };
    for folder in ["disk", "residuum-work/jobs"] {
        fs::create_dir_all(scene.path(folder)).unwrap();
    }
    keep_state_in(&scene.path("disk"));
    let running = scene.start(&format!("{SLOWLY} --proof-power 0"));
    wait_for_progress(&scene);
    // Like a full disk, the process's own folder has no free bytes and takes no new file.
    keep_state_in(format!("/proc/{}/fdinfo", running.0.id()).as_ref());
    scene.write("worktodo.txt", format!("Test=521\n{LONG_JOB}"));
    scene.wait_for_log("going on out of turn, until its disk has 1 MB free");
    assert!(!scene.read("residuum.log").contains("set aside") && !scene.has("results.txt"));

    keep_state_in(&scene.path("disk"));
    scene.wait_for_log("resuming at iteration");
    scene.wait_for_removal_of("Test=521");
    assert_eq!(scene.read("residuum.log").matches("set aside").count(), 1);
    assert_eq!(scene.exponents(), [521]);
}

#[test]
fn status_shows_a_single_test_as_of_its_checkpoint() {
    let scene = Scene::new("");
    scene.run("ll 1257827 --device cpu --threads 1 --time-limit 0", 75);
    for status in ["status --json", "status --json --dir residuum-work"] {
        let job = &scene.run(status, 0).json()["jobs"][0];
        assert_eq!((&job["kind"], &job["iterations"]), (&"ll".into(), &1257825.into()));
        assert!(job["iteration"].as_u64().unwrap() > 0);
    }
}

#[test]
fn status_shows_a_single_command_before_its_first_save_and_until_it_dies() {
    for (command, kind) in [
        ("prp 1257827", "prp"),
        ("factor 140000041 --bits 70..71", "factor"),
        ("count-primes 1e17", "count-primes"),
    ] {
        let scene = Scene::new("");
        let running = scene.start(&format!("{command} --device cpu --threads 1 --load 20"));
        scene.wait_until(command, || first_job(&scene)["percent"].is_f64());
        let job = first_job(&scene);
        assert_eq!([&job["kind"], &job["state"]], [kind, "running"]);
        drop(running);
        assert_eq!(first_job(&scene), Value::Null);
    }
}

#[test]
fn a_run_that_status_has_shown_still_leaves_no_files() {
    let scene = Scene::new("");
    let mut running = scene.start("ll 44497 --device cpu --threads 1 --load 10");
    scene.wait_until("the test", || first_job(&scene)["state"] == "running");
    assert!(running.0.wait().unwrap().success());
    assert_eq!(scene.names_in("."), ["worktodo.txt"]);
}
