//! The JSON of each kind of result.

use std::time::{Duration, SystemTime};

use residuum_gimps::{Answer, ErrorCounts, Outcome, Proof, Reading, read_line};
use serde_json::{Value, json};

/// The result without the fields that all kinds share, which are checked here.
fn result(line: &str, answer: Answer, errors: ErrorCounts) -> Value {
    let Reading::Job(job) = read_line(line) else { panic!("{line} is no job") };
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_323_045);
    let text = Outcome { answer, fft_length: 64, shift: 7, errors }.result_line(
        &job,
        &Default::default(),
        time,
    );
    let mut result: Value = serde_json::from_str(&text).unwrap();
    let mut take = |key| result.as_object_mut().unwrap().remove(key).unwrap();
    assert_eq!(take("timestamp"), "2026-01-02 03:04:05");
    assert_eq!([take("exponent"), take("fft-length"), take("shift-count")], [job.exponent, 64, 7]);
    let program = take("program");
    assert_eq!([&program["name"], &program["version"]], ["Residuum", env!("CARGO_PKG_VERSION")]);
    assert_eq!(take("os")["architecture"], std::env::consts::ARCH);
    result
}

#[test]
fn lucas_lehmer() {
    let errors = ErrorCounts { jacobi: 2, roundoff: 3, zeroed: 1, gerbicz: 0, mismatch: 0 };
    let line = "DoubleCheck=0123456789abcdef0123456789abcdef,11";
    assert_eq!(
        result(line, Answer::Ll { is_prime: false, res64: 0x6c8 }, errors),
        json!({
            "worktype": "LL", "status": "C", "res64": "00000000000006c8", "aid": "0123456789ABCDEF0123456789ABCDEF",
            "errors": {"Roundoff": 3, "Jacobi": 2}, "error-code": "00004320",
        })
    );
}

#[test]
fn a_cofactor_with_a_proof() {
    let proof = Some(Proof { file: "29-2.proof".into(), power: 2, md5: "0a".repeat(16) });
    let answer = Answer::Prp {
        is_probable_prime: true,
        res64: 0xf201,
        res2048: format!("{:0512x}", 0xf201),
        proof,
    };
    assert_eq!(
        result(r#"PRP=1,2,29,-1,"1103,233""#, answer, ErrorCounts::default()),
        json!({
            "worktype": "PRP-3", "status": "P", "known-factors": ["1103", "233"], "residue-type": 5,
            "res64": "000000000000f201", "res2048": format!("{:0512x}", 0xf201),
            "errors": {"gerbicz": 0}, "error-code": "00000000",
            "proof": {"version": 2, "power": 2, "hashsize": 64, "md5": "0a".repeat(16)},
        })
    );
}

#[test]
fn a_composite_whose_error_counts_saturate() {
    let (res64, res2048) = (0x1111_1111_1111_1111, format!("22{}", "11".repeat(255)));
    let errors = ErrorCounts { gerbicz: 99, jacobi: 99, roundoff: 99, zeroed: 99, mismatch: 0 };
    assert_eq!(
        result(
            "PRP=N/A,2207",
            Answer::Prp { is_probable_prime: false, res64, res2048, proof: None },
            errors
        ),
        json!({
            "worktype": "PRP-3", "status": "C", "residue-type": 1,
            "res64": "11".repeat(8), "res2048": format!("22{}", "11".repeat(255)),
            "errors": {"gerbicz": 99}, "error-code": "00F07FF0",
        })
    );
}

#[test]
fn a_cert_has_no_status() {
    let sha3_hash = "1f".repeat(32);
    assert_eq!(
        result("Cert=1,2,1009,-1,500", Answer::Cert { sha3_hash }, ErrorCounts::default()),
        json!({
            "worktype": "Cert", "squarings": 500, "errors": {"gerbicz": 0}, "error-code": "00000000",
            "sha3-hash": "1f".repeat(32),
        })
    );
}
