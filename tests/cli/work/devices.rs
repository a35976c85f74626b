//! Several devices at one work file.
#![cfg(unix)]

use std::fs;

use residuum::device::testing::gpus;

use super::oracle::{assert_right, cert_start};
use super::scene::Scene;

fn states(scene: &Scene) -> Vec<String> {
    let status = scene.run("status --json", 0).json();
    let jobs = status["jobs"].as_array().unwrap().iter();
    jobs.map(|job| job["state"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_line_is_answered_once() {
    let scene = Scene::new("PRP=4423\nPRP=4423\nTest=521\nFactor=67,1,30\nTest=523\nPRP=1009\n");
    scene.run("work --once --device cpu,cpu,cpu --threads 1", 0);
    let mut exponents = scene.exponents();
    exponents.sort_unstable();
    assert_eq!(exponents, [67, 521, 523, 1009, 4423, 4423]);
    let results = scene.results_in("results.txt");
    results.iter().filter(|result| result["worktype"] != "TF").for_each(assert_right);
    assert_eq!(scene.read("worktodo.txt"), "");
}

#[test]
fn jobs_run_side_by_side_and_only_the_last_gives_way() {
    let scene = Scene::new("PRP=1257827\nTest=1257827\nPRP=1257787\n");
    let running = scene.start("work --device cpu,cpu --threads 1 --load 5");
    scene.wait_until("two jobs", || states(&scene) == ["running", "running", "queued"]);
    scene.write("M1009.cert", cert_start());
    scene.write("worktodo.add", "Cert=1,2,1009,-1,500\n");
    scene.wait_for_log("LL M1257827: resuming at iteration");
    assert_eq!(scene.read("residuum.log").matches("set aside").count(), 1);

    assert_eq!(running.terminate(), Some(75));
    assert_eq!(scene.read("residuum.log").matches("stopped and saved").count(), 2);
    assert_eq!(states(&scene), ["paused", "paused", "queued"]);
    assert_eq!(scene.exponents(), [1009]);
}

/// Runs `work --once` on PoCL's device, written as `gpu`, with words that break the kernels that
/// have them. Gives the log.
fn fail_with_broken(words: &str, scene: &Scene, devices: &str) -> Option<String> {
    let pocl = gpus().into_iter().find(|gpu| gpu.is_processor)?.label();
    let mut command =
        scene.command(&format!("work --once --device {}", devices.replace("gpu", &pocl)));
    let flags = Vec::from_iter(words.split(' ').map(|word| format!("-D{word}=?"))).join(" ");
    command.env("POCL_EXTRA_BUILD_FLAGS", flags).env("RESIDUUM_KERNEL_CACHE", "0");
    let ended = command.output().unwrap();
    let log = scene.read("residuum.log");
    assert_eq!(ended.status.code(), Some(1), "{log}");
    scene.results_in("results.txt").iter().for_each(assert_right);
    Some(log.replace(&pocl, "gpu"))
}

#[test]
fn devices_that_fail_leave_their_jobs_to_the_others() {
    for (work, devices) in
        [("PRP=4423\nTest=521\nTest=607\n", "gpu,cpu"), ("PRP=4423\n", "gpu,gpu,cpu")]
    {
        let scene = Scene::new(work);
        let Some(log) = fail_with_broken("uint", &scene, devices) else { return };
        assert_eq!(
            log.matches("gpu gets no more work").count(),
            devices.matches("gpu").count(),
            "{log}"
        );
        assert_eq!(
            (scene.exponents().len(), scene.read("worktodo.txt").as_str()),
            (work.lines().count(), "")
        );
    }
}

#[test]
fn a_lone_device_that_fails_ends_the_run_at_its_first_line() {
    // Only the kernels of a search have anchors.
    for (word, work) in
        [("uint", "Test=521\nTest=607\n"), ("anchors", "Factor=140000041,60,61\nFactor=607,1,20\n")]
    {
        let Some(log) = fail_with_broken(word, &Scene::new(work), "gpu") else { return };
        assert!(log.contains("could not compile") && !log.contains("M607"), "{log}");
    }
}

#[test]
fn lines_that_no_device_can_run_block_no_others() {
    // Only the integer kernels reach so far, and the device check does without them.
    let bad = "Factor=140000041,94,95\nFactor=140000041,95,96\n";
    for devices in ["gpu", "gpu,gpu"] {
        let scene = Scene::new(&format!("{bad}Test=521\n"));
        let Some(log) = fail_with_broken("sift_int32 sift_int24", &scene, devices) else { return };
        assert_eq!(
            log.matches("is not run on gpu").count(),
            2 * devices.matches("gpu").count(),
            "{log}"
        );
        assert_eq!((scene.exponents(), scene.read("worktodo.txt").as_str()), (vec![521], bad));
    }
}

/// A folder whose first line has a saved state that is wrong, but sealed and marked as verified.
fn with_a_wrong_state(others: &str) -> Scene {
    let scene = Scene::new(&format!("PRP=44497\n{others}"));
    scene.run("work --once --proof-power 0 --time-limit 0", 75);
    let folder = "residuum-work/jobs/prp-44497/M44497-prp";
    for name in scene.names_in(folder).iter().filter(|name| name.ends_with(".checkpoint")) {
        let path = scene.path(folder).join(name);
        let mut bytes = fs::read(&path).unwrap();
        fs::remove_file(path).unwrap();
        bytes.truncate(bytes.len() - "\ncrc32 89abcdef\n".len());
        let mut body = bytes.split_off(bytes.len() - 2 * 44497_usize.div_ceil(8));
        body[0] ^= 1;
        let header =
            String::from_utf8(bytes).unwrap().replace("\"verified\":false", "\"verified\":true");
        let mut bytes = [header.into_bytes(), body].concat();
        bytes.extend(format!("\ncrc32 {:08x}\n", crc32fast::hash(&bytes)).bytes());
        scene.write(&format!("{folder}/{}", name.replace("pending", "verified")), bytes);
    }
    scene
}

#[test]
fn a_wrong_verified_state_is_set_aside_and_blames_no_device() {
    let scene = with_a_wrong_state("Test=521\n");
    let said = scene.run("work --once --proof-power 0", 0).err;
    assert!(said.contains("it fails its check, while the device passes"), "{said}");
    scene.results_in("results.txt").iter().for_each(|it| assert_eq!(it["status"], "P"));
    assert_eq!(scene.exponents(), [44497, 521]);
}
