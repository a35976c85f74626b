//! `mul`, `digits` and `pi`, through the real program.

use std::fs;
use std::io::Read;

use num_bigint::{BigInt, BigUint};

use crate::common::Sandbox;

#[track_caller]
fn printed(sandbox: &Sandbox, arguments: &str) -> String {
    let ended = sandbox.run(arguments);
    assert_eq!(ended.status, Some(0), "{arguments}: {}", ended.stderr);
    ended.stdout.strip_suffix('\n').unwrap().to_owned()
}

#[test]
fn mul_reads_saved_numbers_and_prints_either_base() {
    let sandbox = Sandbox::new();
    let (a, b) = (BigInt::from(3).pow(90_001), BigInt::from(7).pow(40_000));
    let digits = a.to_string();
    let lines: Vec<_> = digits.as_bytes().chunks(70).map(String::from_utf8_lossy).collect();
    fs::write(sandbox.path("a"), format!("\u{feff}-{}\r\n", lines.join("\r\n"))).unwrap();
    fs::write(sandbox.path("b"), format!("0x{b:X}")).unwrap();
    fs::write(sandbox.path("zero"), "0").unwrap();

    assert!(printed(&sandbox, "mul a b") == (-&a * &b).to_string());
    assert!(printed(&sandbox, "mul b a --hex --device-memory 1GiB") == format!("-0x{:x}", &a * &b));
    assert!(sandbox.json("mul a a")["value"] == a.pow(2).to_string());
    assert_eq!(printed(&sandbox, "mul a zero"), "0");

    let stdin = fs::File::open(sandbox.path("b")).unwrap();
    let squared = sandbox.command("mul - - --hex").stdin(stdin).output().unwrap().stdout;
    assert!(squared == format!("0x{:x}\n", b.pow(2)).into_bytes());
}

#[test]
fn digits_and_pi() {
    let sandbox = Sandbox::new();
    for exponent in [0u32, 1, 127, 216_091] {
        let expected = ((BigUint::from(1u8) << exponent) - 1u8).to_string();
        assert!(printed(&sandbox, &format!("digits M{exponent}")) == expected, "{exponent}");
    }
    assert_eq!(sandbox.json("digits 1,257,787")["digits"], 378_632);
    assert_eq!(["pi 0", "pi 4"].map(|arguments| printed(&sandbox, arguments)), ["3.", "3.1415"]);
    assert_eq!(printed(&sandbox, "pi 8 --hex"), "3.243f6a88");
    assert!(printed(&sandbox, "pi 1e6").ends_with("5779458151"));
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("good"), "12").unwrap();
    fs::write(sandbox.path("bad"), "12\n3O4").unwrap();
    for (arguments, cause) in [
        ("mul good bad", "bad: line 2, column 2: 'O'"),
        ("mul missing good", "cannot read missing"),
        ("mul . good", "cannot read ."),
        ("mul - good", "standard input: it has no digits"),
        ("mul good good --device-memory lots", "write a size"),
        ("mul good good --device cuda:99", "cuda:99"),
        ("digits 1e15", "MiB of memory"),
        ("pi 2^64-1", "MiB of memory"),
        ("pi -1", "whole number"),
    ] {
        let ended = sandbox.run(arguments);
        assert!(ended.status == Some(2) && ended.stderr.contains(cause), "{arguments}: {ended:?}");
        assert_eq!(ended.stdout, "");
    }
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command("digits 1e6").spawn().unwrap();
    let mut first = [0; 5];
    child.stdout.take().unwrap().read_exact(&mut first).unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!((&first, ended.status.code()), (b"99006", Some(0)));
    assert!(!String::from_utf8_lossy(&ended.stderr).contains("error"));
}
