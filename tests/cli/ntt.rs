//! `ntt-primes` and `bench ntt`, through the real program.

use std::io::Read;

use crate::common::Sandbox;

#[test]
fn primes_come_largest_first_with_their_roots() {
    let sandbox = Sandbox::new();
    let all = sandbox.json("ntt-primes --bits 32 --length 2^24 --all");
    let primes = all["primes"].as_array().unwrap();
    assert_eq!(primes.len(), 24);
    assert_eq!([&primes[0]["q"], &primes[23]["q"]], ["4194304001", "167772161"]);
    assert_eq!(primes[2]["digit_bits"], 36);
    let first = sandbox.json("ntt-primes --bits 32 --length 16,777,216");
    assert_eq!(first["primes"].as_array().unwrap()[..], primes[..10]);

    let weighted = "ntt-primes --bits 30 --length 2^22 --root-of-two --all";
    assert_eq!(sandbox.run(&format!("{weighted} --minus-one")).stdout.lines().count(), 1 + 25);
    let none = sandbox.run(weighted);
    assert!(
        none.status == Some(0) && none.stdout.is_empty() && none.stderr.contains("no odd prime")
    );
    assert_eq!(sandbox.json(weighted)["primes"].as_array().unwrap().len(), 0);
}

#[test]
fn an_endless_list_ends_quietly_with_its_reader() {
    let mut child = Sandbox::new()
        .command("ntt-primes --bits 31 --length 2 --all")
        .current_dir(".")
        .spawn()
        .unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let ended = child.wait_with_output().unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty());
}

#[test]
fn bad_requests_get_status_2() {
    let sandbox = Sandbox::new();
    for arguments in [
        "ntt-primes --bits 129 --length 4",
        "ntt-primes --bits 32 --length 0",
        "ntt-primes --bits 32 --length 2^64",
        "ntt-primes --bits 32 --length 4 --limit 3 --all",
        "bench ntt --lengths 17",
        "bench ntt --primes 97",
        "bench ntt --device cpu --lengths 2^20 --batch 4000000000",
    ] {
        let ended = sandbox.run(arguments);
        assert!(ended.status == Some(2) && ended.stdout.is_empty(), "{arguments}: {ended:?}");
    }
}

#[test]
fn the_benchmark_times_sizes_and_sets_of_primes() {
    let run =
        "bench ntt --device cpu --threads 1 --lengths 768 --primes babybear,96 --seconds 0.001";
    let ended = Sandbox::new().run(&format!("{run} --json"));
    let figures =
        ended.stderr.lines().filter(|line| line.contains("3·2^8: ") && line.contains(" µs"));
    assert_eq!((ended.status, figures.count()), (Some(0), 2 + 11), "{ended:?}");
    let report = ended.json();
    let [sizes, products] = ["sizes", "products"].map(|table| report[table].as_array().unwrap());
    assert_eq!((sizes.len(), products.len()), (2, 11));
    assert_eq!(sizes[0]["q"], "2013265921");
    assert!(sizes[1]["plan"].as_str().unwrap().contains("montgomery24"));
    assert!(products.iter().all(|row| row["ps_per_bit"].as_f64().unwrap() > 0.0));
}
