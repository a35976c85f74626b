//! Volunteers' PCs as their drivers describe them, through the real program. PoCL does the work.
#![cfg(target_os = "linux")]

use std::process::Command;

use num_bigint::BigUint;
use residuum::device::testing;

use crate::common::{Ended, Sandbox};

// The fields are those of `MOCK_CARDS` in `mock_cards.c`.
const IRIS_XE: &str = "Intel(R) OpenCL Graphics|8086|Iris Xe|96|1250|13000|3840|64|3000000|1";
const UHD_770: &str = "Intel(R) OpenCL Graphics|8086|UHD 770|32|1600|13000|1920|64|3008000|1";
const RX_7600: &str = "AMD APP|1002|gfx1102|16|2655|8176|16|64|0|0";
const RX_7900_XTX: &str = "AMD APP|1002|gfx1100|48|2500|24560|32|64|0|0";
const RADEON_VII: &str = "AMD APP|1002|gfx906|60|1801|16368|16|64|0|0";
const ON_12: &str = "OpenCLOn12|1002|AMD Radeon RX 7600|1|12|8176|0|32|0|0";

struct Pc {
    sandbox: Sandbox,
    cards: String,
}

impl Pc {
    /// `None` without PoCL, or beside a real card, which `auto` would take.
    fn with(cards: &[&str]) -> Option<Self> {
        let gpus = testing::gpus();
        let has_pocl = gpus.iter().any(|gpu| gpu.driver.starts_with("Portable"));
        (has_pocl && gpus.iter().all(|gpu| gpu.is_processor)).then_some(())?;
        let sandbox = Sandbox::new();
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/mock_cards.c");
        let mut compiler = Command::new("cc");
        compiler
            .args(["-std=gnu17", "-shared", "-fPIC", source, "-o"])
            .arg(sandbox.path("driver.so"));
        compiler.args(["-Wl,--no-as-needed", "-l:libOpenCL.so.1", "-ldl"]);
        assert!(compiler.status().unwrap().success());
        Some(Self { sandbox, cards: cards.join("\n") })
    }

    fn run(&self, arguments: &str, faults: &[(&str, &str)]) -> Ended {
        let mut command = self.sandbox.command(arguments);
        command.env("OPENCL_DYLIB_PATH", self.sandbox.path("driver.so"));
        command
            .env("RESIDUUM_CACHE_DIR", self.sandbox.path("cache"))
            .env("RESIDUUM_KERNEL_CACHE", "0");
        command.env("POCL_DEVICES", vec!["pthread"; self.cards.lines().count()].join(" "));
        command.env("MOCK_CARDS", &self.cards).envs(faults.iter().copied());
        command.output().unwrap().into()
    }

    /// Standard error of 24 squarings on the first card, which must give the right residue.
    #[track_caller]
    fn square(&self, exponent: u32, fault: (&str, &str)) -> String {
        let ended =
            self.run(&format!("prp {exponent} --iterations 24 --device opencl:0"), &[fault]);
        let modulus = (BigUint::from(1_u8) << exponent) - 1_u8;
        let fold = |x: BigUint| (&x & &modulus) + (x >> exponent);
        let residue = (0..24).fold(BigUint::from(3_u8), |x, _| fold(fold(&x * &x))) % &modulus;
        let res64 = format!("{:016x}", residue.iter_u64_digits().next().unwrap());
        assert!(ended.stdout.to_lowercase().contains(&res64), "{res64}: {ended:?}");
        ended.stderr
    }
}

#[track_caller]
fn assert_has(text: &str, phrases: &[&str]) {
    assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{phrases:?}: {text}");
}

#[test]
fn auto_takes_the_card_beside_integrated_graphics() {
    for cards in [[IRIS_XE, RX_7900_XTX], [UHD_770, RX_7600]] {
        let Some(pc) = Pc::with(&cards) else { return };
        for work in ["prp 6972593 --iterations 1", "factor 140000041 --bits 72..73"] {
            let ended = pc.run(&format!("{work} --threads 1"), &[("MOCK_CLOSED", "1")]);
            assert_has(&ended.stderr, &["passed over opencl:0 (", "error: opencl:1 (gfx110"]);
        }
    }
}

#[test]
fn all_counts_no_card_again_through_direct3d() {
    let Some(pc) = Pc::with(&[ON_12, RX_7600, UHD_770]) else { return };
    let ended = pc.run("pi 10 --device all", &[]);
    assert_has(&ended.stderr, &["cannot use opencl:0,opencl:1 together"]);
    assert_has(&pc.run("devices", &[]).stdout, &["opencl:0  gfx1102", "32 compute units"]);
}

#[test]
fn a_card_of_unknown_speed_is_timed_once() {
    let Some(pc) = Pc::with(&[ON_12]) else { return };
    let run = || pc.run("prp 2976221 --iterations 1 --threads 1 --engine fft", &[]).stderr;
    assert_has(&run(), &["2^21 on opencl:0", "2^21 on cpu", "it was timed at"]);
    let again = run();
    assert!(again.contains("it was timed at") && !again.contains("2^21 on opencl:0"), "{again}");
}

#[test]
fn a_miscompiled_fused_kernel_is_left_out_and_remembered() {
    let Some(pc) = Pc::with(&[RADEON_VII]) else { return };
    let fault = ("MOCK_IDLE", "void columns_fused");
    let first = pc.square(4423, fault);
    assert_has(
        &first,
        &["warning: ", "opencl:0 gives a wrong answer", "going on with fft", "unfused"],
    );
    // Were the fused kernel compiled now, its refusal would be the warning.
    let second = pc.square(4423, ("MOCK_REFUSE", fault.1));
    assert_has(&second, &["in an earlier run opencl:0 gives a wrong answer", "unfused"]);
}

#[test]
fn a_ring_in_use_moves_when_one_of_its_further_kernels_is_wrong() {
    let Some(pc) = Pc::with(&[RADEON_VII]) else { return };
    let bench = "bench ring --exponent 4423 --batch 1 --seconds 0.001 --device opencl:0";
    let ended = pc.run(bench, &[("MOCK_IDLE", "void columns_fused_scaled")]);
    assert_eq!(ended.status, Some(0), "{ended:?}");
    assert_has(&ended.stderr, &["unfused, because opencl:0 gives a wrong answer"]);
}

#[test]
fn a_compiler_that_refuses_an_engine_gets_another() {
    let Some(pc) = Pc::with(&[RADEON_VII]) else { return };
    let fault = ("MOCK_REFUSE", "cl_khr_fp64");
    assert_has(&pc.square(4423, fault), &["could not compile", "going on with ntt"]);
    let asked = pc.run("prp 4423 --device opencl:0 --engine fft", &[fault]);
    assert!(asked.status == Some(1) && asked.stderr.contains("could not compile"), "{asked:?}");
}

#[test]
fn a_kernel_that_cannot_have_its_threads_gets_smaller_blocks() {
    let Some(pc) = Pc::with(&[RADEON_VII]) else { return };
    let warned = pc.square(756_839, ("MOCK_GROUP", "64"));
    assert_has(&warned, &["it can have 64 threads a block", "going on with"]);
}

#[test]
fn the_report_tells_of_failures_without_paths() {
    let Some(pc) = Pc::with(&[&RX_7600.replace("8176", "4")]) else { return };
    let ended = pc.run("report 4423 --engine ntt", &[("MOCK_REFUSE", "__kernel")]);
    let parts =
        ["```text", "== opencl:0 (gfx1102)", "cache 32768 KiB", "self-test: 0 of", "<path> here"];
    assert_has(&ended.stdout, &parts);
    assert!(ended.status == Some(1) && !ended.stdout.contains("/home"), "{ended:?}");
}
