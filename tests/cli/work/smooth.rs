//! P−1 and ECM, as commands and as work lines.

use serde_json::{Value, json};

use super::scene::{AID, Scene};

fn assert_has(found: &Value, fields: &Value) {
    for (name, value) in fields.as_object().unwrap() {
        assert_eq!(&found[name], value, "{name} in {found}");
    }
}

#[test]
fn the_commands_find_published_factors() {
    let scene = Scene::new("");
    let json = |arguments: &str| scene.run(&format!("{arguments} --device cpu --json"), 0).json();
    let found = json("pm1 M3203 --b1 61 --b2 1e3 --memory 1G");
    assert_has(&found, &json!({"factors": ["24815594831"], "b1": 61, "b2": 1000, "stage": 2}));
    assert!(found["probability"].as_f64().unwrap() > 0.0);
    assert_eq!(json("pm1 3203 --b1 61 --b2 977 --factors 24815594831")["factors"], json!([]));
    assert_eq!(json("pm1 3203 --tests-saved 100")["factors"], json!(["24815594831"]));
    assert_has(
        &json("ecm 2729 --b1 431 --sigma 955433894828"),
        &json!({"factors": ["209927680956001"], "curves": 1, "b2": 43100, "sigma": "955433894828"}),
    );
    for (arguments, cause) in [
        ("pm1 3203 --b1 100 --b2 99", "B2 must be"),
        ("pm1 1000003 --b1 100 --b2 999 --memory 1M", "memory"),
        ("ecm 3203 --b1 100 --sigma 5", "sigma"),
    ] {
        assert!(scene.run(arguments, 2).err.contains(cause), "{arguments}");
    }
}

#[test]
fn lines_get_prime95_s_fields() {
    let scene = Scene::new(&format!(
        "Pminus1={AID},1,2,3203,-1,61,977\nPminus1=1,2,3203,-1,61,1,\"24815594831\"\nPfactor=1,2,1277,-1,60,1\n\
         ECM2=1,2,2729,-1,431,24919,2,955433894828\nECM=1,2,2729,-1,431,24919,2,955433894827\nECM=1,2,1277,-1,20,0,3\n"
    ));
    scene.run("work --once --memory 100M", 0);
    let expected = [
        json!({"worktype": "P-1", "status": "F", "factors": ["24815594831"], "b1": 61, "b2": 977, "aid": AID}),
        json!({"worktype": "P-1", "status": "NF", "b2": null, "known-factors": ["24815594831"]}),
        json!({"worktype": "P-1", "status": "NF", "exponent": 1277, "factors": null}),
        json!({"worktype": "ECM", "factors": ["209927680956001"], "curves": 1, "stage": 2, "sigma": 955_433_894_828_u64}),
        json!({"worktype": "ECM", "status": "NF", "exponent": 2729, "curves": 1}),
        json!({"worktype": "ECM", "status": "NF", "b1": 20, "b2": 2000, "curves": 3, "sigma": null}),
    ];
    let results = scene.results_in("results.txt");
    assert_eq!((results.len(), scene.read("worktodo.txt").as_str()), (expected.len(), ""));
    results.iter().zip(&expected).for_each(|(result, fields)| assert_has(result, fields));
}

#[test]
fn other_numbers_are_factored_and_settle_no_mersenne_test() {
    let scene = Scene::new(
        "Pminus1=1,2,4096,1,7,7\nPminus1=1,2,521,1,3,3\nTest=521\nECM=1,2,1001,-1,50,50,1,6\n",
    );
    scene.run("work --once --device cpu", 0);
    let expected = [
        json!({"k": 1, "b": 2, "n": 4096, "c": 1, "exponent": null, "factors": ["114689"]}),
        json!({"n": 521, "worktype": "P-1", "status": "F"}),
        json!({"exponent": 521, "worktype": "LL", "status": "P"}),
        json!({"exponent": 1001, "worktype": "ECM", "status": "F"}),
    ];
    let results = scene.results_in("results.txt");
    assert_eq!(results.len(), expected.len());
    results.iter().zip(&expected).for_each(|(result, fields)| assert_has(result, fields));
    let found =
        scene.run("pm1 F12 --b1 397 --b2 397 --factors 114689 --device cpu --json", 0).json();
    assert_has(&found, &json!({"number": "F12", "factors": ["26017793", "63766529"]}));
}

#[test]
fn a_line_can_start_stage_2_late_and_polynomials_give_their_sizes() {
    let scene =
        Scene::new("Pminus1=1,2,3203,-1,61,1500,0,1300\nPminus1=1,2,3203,-1,61,3000000,0,900\n");
    scene.run("work --once --device cpu", 0);
    let results = scene.results_in("results.txt");
    assert_has(&results[0], &json!({"status": "NF", "b2": 1500}));
    assert_has(&results[1], &json!({"status": "F", "b2": 3_000_000}));
    let sizes = ["d", "poly1-size", "poly2-size", "stage2-fft-length"];
    assert!(sizes.iter().all(|name| results[1][name].as_u64() > Some(1)), "{}", results[1]);

    let scene = Scene::new("Pminus1=1,2,3203,-1,61,1000,0,2000\n");
    let ended = scene.run("work --once --device cpu", 0);
    assert!(ended.err.contains("start of stage 2"), "{}", ended.err);
    assert_eq!(scene.read("worktodo.txt").lines().count(), 1);
}

#[test]
fn a_test_gets_its_p_minus_1_once_through_restarts() {
    let scene = Scene::new(&format!("B1=3000,B2=9000;Test={AID},4423,20,0\n"));
    let mut runs = (0..200).map(|_| scene.command("work --once --time-limit 0").output().unwrap());
    assert!(runs.position(|run| run.status.success()).unwrap() > 1);
    let results = scene.results_in("results.txt");
    assert_has(&results[0], &json!({"worktype": "P-1", "status": "NF", "b2": 9000, "aid": AID}));
    assert_has(&results[1], &json!({"worktype": "LL", "status": "P", "aid": AID}));
    assert_eq!((results.len(), scene.names_in("residuum-work/jobs").len()), (2, 0));
}

#[test]
fn a_test_s_p_minus_1_outlasts_new_bounds_and_spares_a_line_like_it() {
    let scene = Scene::new("B1=30000,B2=30000;Test=4423,20,0\n");
    assert!(!scene.command("work --once --time-limit 0").output().unwrap().status.success());
    assert!(scene.run("status", 0).out.contains("LL M4423: P-1 first, paused"));
    let lines = format!("B1=300,B2=900;Test=4423,20,0\nPminus1={AID},1,2,4423,-1,300,900\n");
    scene.write("worktodo.txt", lines);
    scene.run("work --once", 0);
    let results = scene.results_in("results.txt");
    let kinds = Vec::from_iter(results.iter().map(|it| json!([it["worktype"], it["aid"]])));
    assert_eq!(kinds, [json!(["P-1", null]), json!(["LL", null]), json!(["P-1", AID])]);
}

#[test]
fn a_prime_cofactor_keeps_its_test_when_it_turns_up_as_a_factor() {
    let scene = Scene::new("Factor=11,6,7\nPRP=1,2,11,-1,\"23\"\n");
    scene.run("work --once", 0);
    let results = scene.results_in("results.txt");
    assert_has(&results[0], &json!({"factors": ["89"]}));
    assert_has(&results[1], &json!({"worktype": "PRP-3", "status": "P"}));
}

#[test]
fn a_factor_ends_the_need_for_a_test() {
    let own = format!("PRP={AID},1,2,3203,-1,20,100\n");
    let scene = Scene::new(&format!("{own}Factor=67,1,30\nTest=67\nPRP=1,2,67,-1,\"193707721\"\n"));
    assert_eq!(scene.run("work --once", 0).err.matches("needs no test").count(), 2);
    scene.write("worktodo.txt", own);
    assert!(scene.run("work --once", 0).err.contains("already has its result"));
    let results = scene.results_in("results.txt");
    let kinds = Vec::from_iter(results.iter().map(|it| [&it["worktype"], &it["status"]]));
    assert_eq!(kinds, [["P-1", "F"], ["TF", "F"], ["PRP-3", "P"]]);
    assert_eq!(scene.read("worktodo.txt"), "");
}

#[test]
fn an_old_proof_settles_a_new_cofactor() {
    let scene = Scene::new("");
    scene.run("prp 1063 --proof-power 3 --device cpu", 0);
    let verify = "verify residuum-work/proof/1063-3.proof --device cpu --json";
    assert_eq!(scene.run(verify, 0).json()["status"], "C");
    assert_eq!(scene.run(&format!("{verify} --factors 1485761479"), 0).json()["status"], "P");
    assert!(scene.run(&format!("{verify} --factors 7"), 2).err.contains("7 is not a factor"));
}
