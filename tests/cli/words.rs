//! `residuum export` and `residuum bench modmul`. The arithmetic has its own tests.

use std::fs;

use residuum::word::export::{Dialect, OpenClTarget, header};

use crate::common::Sandbox;

#[test]
fn export_prints_each_header() {
    let sandbox = Sandbox::new();
    for (arguments, dialect) in [
        ("cuda", Dialect::Cuda),
        ("opencl", Dialect::OpenCl(OpenClTarget { nvidia: false })),
        ("opencl --nvidia", Dialect::OpenCl(OpenClTarget { nvidia: true })),
    ] {
        let ended = sandbox.run(&format!("export {arguments}"));
        assert!(ended.status == Some(0) && ended.stdout == header(dialect), "{arguments}");
        assert_eq!(ended.stdout.contains("__asm__"), arguments != "opencl");
    }
}

#[test]
fn the_benchmark_gives_json_and_a_chart() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("bench modmul --device cpu --bits 64,72 --steps 4 --chart m.svg");
    let rows = report["rows"].as_array().unwrap();
    let methods: Vec<_> = rows.iter().map(|row| row["method"].as_str().unwrap()).collect();
    let expected =
        "compiler montgomery barrett shoup montgomery24 karatsuba24 compiler plain prepared";
    assert_eq!(methods.join(" "), expected);
    for row in rows {
        assert_eq!(row["times_compiler"].is_null(), row["bits"] == 72, "{row}");
    }
    let chart = fs::read_to_string(sandbox.path("m.svg")).unwrap();
    assert_eq!(chart.matches("<rect").count(), 1 + 2 * rows.len());
    assert!(chart.contains("64-bit division, prepared"));
}

#[test]
fn bad_requests_name_their_cause() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("nvcc"), "").unwrap();
    for (arguments, cause) in [
        ("export metal", "cuda, opencl"),
        ("export cuda --nvidia", "only for `export opencl`"),
        ("bench modmul --bits 65", "the widths are"),
        ("bench modmul --steps 0", "1..="),
        ("bench modmul --peer gcc=nvcc", "write nvcc=PATH"),
        ("bench modmul --peer nvcc=missing", "there is no file"),
        ("bench modmul --peer nvcc=nvcc --device cpu", "needs a CUDA device"),
        ("bench modmul --chart m.png", ".svg"),
    ] {
        let ended = sandbox.run(arguments);
        assert!(ended.status == Some(2) && ended.stderr.contains(cause), "{arguments}: {ended:?}");
    }
}
