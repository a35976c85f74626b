//! Several devices at one work file.
#![cfg(unix)]

use residuum::device::testing::gpus;

use crate::oracle::{assert_right, cert_start};
use crate::scene::Scene;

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

#[test]
fn a_device_that_fails_leaves_its_job_to_the_others() {
    let Some(pocl) = gpus().into_iter().find(|gpu| gpu.is_processor) else { return };
    let scene = Scene::new("PRP=4423\nTest=521\nTest=607\n");
    let mut command = scene.command(&format!("work --once --device {},cpu", pocl.label()));
    // No kernel compiles with this.
    command.env("POCL_EXTRA_BUILD_FLAGS", "-Duint=?").env("RESIDUUM_KERNEL_CACHE", "0");
    let ended = command.output().unwrap();
    let log = scene.read("residuum.log");
    assert_eq!(ended.status.code(), Some(1), "{log}");
    assert!(log.contains(&format!("{} gets no more work", pocl.label())), "{log}");
    scene.results_in("results.txt").iter().for_each(assert_right);
    assert_eq!((scene.exponents().len(), scene.read("worktodo.txt").as_str()), (3, ""));
}
