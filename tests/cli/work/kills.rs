//! Kills `work` at random moments: every result must appear once, and be right.
//!
//! The jobs are so short, and save so often, that most of the time goes on saving and finishing.
//! `RESIDUUM_KILLS=1000 cargo test --test work kills -- --nocapture` runs the long form.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::oracle::{assert_right, cert_start};
use super::scene::{AID, Scene};

const WORK: &str = "work --once --proof-power 2 --save-every 2ms";
const KEPT: &str = "# stays\nFactor=521,1,97\n";
/// The Cert, the work file's jobs, and the add file's.
const EXPONENTS: [u64; 7] = [1009, 1279, 1009, 523, 523, 29, 2213];

/// Only one line has an AID, which by itself would stop a second result.
fn fresh_scene() -> Scene {
    let scene = Scene::new(&format!(
        "Test={AID},1279\n{KEPT}PRP=1009\nTest=523\nTest=523\nCert=1,2,1009,-1,500"
    ));
    scene.write("worktodo.add", "PRP=1,2,29,-1,\"233\"\nPRP=2213\n");
    scene.write("M1009.cert", cert_start());
    scene
}

/// What must not depend on the kills: each answer, and each proof's bytes.
fn answers(scene: &Scene) -> (Vec<Value>, Vec<Vec<u8>>) {
    let fields =
        ["worktype", "status", "res64", "res2048", "sha3-hash", "proof", "aid", "error-code"];
    let answer = |result: &Value| fields.iter().map(|&field| result[field].clone()).collect();
    let proof = |name| std::fs::read(scene.path("proof").join(name)).unwrap();
    (
        scene.results_in("results.txt").iter().map(answer).collect(),
        scene.names_in("proof").into_iter().map(proof).collect(),
    )
}

fn assert_tidy(scene: &Scene) {
    assert_eq!(scene.exponents(), EXPONENTS, "{}", scene.read("residuum.log"));
    assert_eq!(scene.read("worktodo.txt"), KEPT);
    assert_eq!(
        scene.names_in("."),
        ["proof", "residuum-work", "residuum.log", "results.txt", "worktodo.txt"]
    );
    assert_eq!(
        [scene.names_in("residuum-work/jobs"), scene.names_in("residuum-work/finishing")],
        [[""; 0]; 2]
    );
}

/// Where a kill fell, going by what it left.
fn moment(scene: &Scene) -> &'static str {
    if !scene.names_in("residuum-work/finishing").is_empty() {
        "while finishing"
    } else if scene.names_in(".").iter().any(|name| name.contains(".lck")) {
        "while taking or holding a lock"
    } else if !scene.names_in("residuum-work/jobs").is_empty() {
        "during a job or its saves"
    } else {
        "while starting, or between jobs"
    }
}

#[test]
fn every_result_appears_once_and_is_right() {
    let wanted = std::env::var("RESIDUUM_KILLS").map_or(40, |count| count.parse().unwrap());
    let (undisturbed, started) = (fresh_scene(), Instant::now());
    undisturbed.run(WORK, 0);
    let time_of_a_job = started.elapsed() / EXPONENTS.len() as u32;
    assert_tidy(&undisturbed);
    undisturbed.results_in("results.txt").iter().for_each(assert_right);
    for proof in undisturbed.names_in("proof") {
        undisturbed.run(&format!("verify proof/{proof} --device cpu"), 0);
    }

    let mut random = fastrand::Rng::with_seed(1);
    let (mut moments, mut queues) = (BTreeMap::<_, usize>::new(), 0);
    while moments.values().sum::<usize>() < wanted {
        let scene = fresh_scene();
        // The delays grow, so that a queue ends even on a machine that has since become busy.
        for attempt in 0.. {
            let mut running = scene.start(WORK);
            let delay: Duration =
                time_of_a_job.mul_f64(random.f64() * (1.5 + f64::from(attempt) / 20.0));
            std::thread::sleep(delay);
            running.0.kill().unwrap();
            let status = running.0.wait().unwrap();
            if status.success() {
                break;
            }
            assert!(cfg!(windows) || status.code().is_none(), "{}", scene.read("residuum.log"));
            *moments.entry(moment(&scene)).or_default() += 1;
        }
        assert_tidy(&scene);
        assert_eq!(answers(&scene), answers(&undisturbed), "{}", scene.read("residuum.log"));
        queues += 1;
    }
    eprintln!("{queues} queues of {} jobs came through these kills: {moments:#?}", EXPONENTS.len());
}
