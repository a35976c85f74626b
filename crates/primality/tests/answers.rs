//! Answers, against an independent library and against published examples.

use std::path::Path;
use std::{fs, io};

use dashu_int::UBig;
use num_bigint::BigUint;
use residuum_device::{Classify, Device};
use residuum_primality::{
    Answer, Chains, Error, Flaw, Job, Load, Options, Outcome, Probe, Proof, ProofPower, Res64,
    Settings, Silent, TestError, run,
};
use tempfile::TempDir;

fn cpu() -> Device {
    Device::cpu(Some(1))
}

/// Runs a job in `dir`, and leaves only its proof there.
fn finish(job: &Job, dir: &Path, options: Options) -> Outcome {
    let settings = Settings { dir: dir.to_owned(), ..Settings::default() };
    let finished = run(&job.clone().with(options), &cpu(), &settings, &Silent).unwrap();
    finished.release_proof(dir).unwrap();
    let outcome = finished.outcome().clone();
    finished.discard().unwrap();
    outcome
}

fn answer(job: Result<Job, TestError>) -> Answer {
    finish(&job.unwrap(), TempDir::new().unwrap().path(), Options::default()).answer
}

fn mersenne(exponent: u64) -> BigUint {
    (BigUint::from(1u8) << exponent) - 1u8
}

fn low_bits(value: &BigUint) -> Option<Res64> {
    Some(Res64(value.iter_u64_digits().next().unwrap_or(0)))
}

fn lucas_term(exponent: u64, iterations: u64) -> BigUint {
    let m = mersenne(exponent);
    (0..iterations).fold(BigUint::from(4u8), |term, _| (&term * &term + &m - 2u8) % &m)
}

fn odd_primes(below: u64) -> impl Iterator<Item = u64> {
    (3..below).filter(|n| (2..*n).all(|divisor| n % divisor != 0))
}

#[test]
fn ll_agrees_with_the_oracle_whatever_the_shift() {
    let dir = TempDir::new().unwrap();
    for exponent in odd_primes(140) {
        let term = lucas_term(exponent, exponent - 2);
        let shifts = [0, 1, exponent / 2, exponent - 1].into_iter();
        for (first_shift, chains) in shifts.flat_map(|it| [(it, Chains::One), (it, Chains::Two)]) {
            let options =
                Options { shift: Some(first_shift), chains: Some(chains), ..Options::default() };
            let outcome = finish(&Job::ll(exponent).unwrap(), dir.path(), options);
            let shift = (2..exponent).fold(first_shift, |shift, _| 2 * shift % exponent);
            let (prime, res64) = (term == BigUint::ZERO, low_bits(&term).unwrap());
            assert_eq!(outcome.answer, Answer::Ll { prime, res64, shift }, "M{exponent}");
            assert_eq!(outcome.errors.total(), 0);
        }
    }
}

#[test]
fn ll_takes_a_random_shift() {
    let shift = |_| match answer(Job::ll(521)) {
        Answer::Ll { shift, .. } => shift,
        other => panic!("{other:?}"),
    };
    let shifts: Vec<_> = (0..6).map(shift).collect();
    assert!(!shifts.contains(&0) && shifts.iter().any(|&shift| shift != shifts[0]), "{shifts:?}");
}

#[test]
fn prp_agrees_with_the_oracle() {
    for exponent in odd_primes(140).chain([2203, 2207]) {
        let m = mersenne(exponent);
        let fermat = BigUint::from(3u8).modpow(&(&m - 1u8), &m);
        let expected = Answer::Prp {
            probable_prime: fermat == 1u8.into(),
            res64: low_bits(&fermat).unwrap(),
            res2048: format!("{:0512x}", fermat & mersenne(2048)),
            factors: vec![],
        };
        assert_eq!(answer(Job::prp(exponent, vec![])), expected, "M{exponent}");
    }
}

#[test]
fn a_cofactor_changes_the_status_and_not_the_residue() {
    // M29 = 233 · 1103 · 2089.
    let whole = answer(Job::prp(29, vec![]));
    for (factors, is_prime) in [(&[233u32][..], false), (&[2089, 233], true), (&[233 * 1103], true)]
    {
        let cofactor = answer(Job::prp(29, factors.iter().map(|&it| it.into()).collect()));
        assert_eq!((cofactor.is_prime(), cofactor.res64()), (Some(is_prime), whole.res64()));
    }
}

#[test]
fn a_probe_takes_any_exponent_and_may_pass_the_end_of_the_test() {
    for (exponent, iterations) in [(3, 9), (4, 5), (100, 1), (127, 125), (127, 200), (1001, 37)] {
        let res64 = |probe: Result<Probe, TestError>| {
            Some(probe.unwrap().run(&cpu(), &Settings::default(), &Silent).unwrap().res64)
        };
        let power = BigUint::from(1u8) << iterations;
        let squared = BigUint::from(3u8).modpow(&power, &mersenne(exponent));
        assert_eq!(res64(Probe::prp(exponent, iterations)), low_bits(&squared));
        let term = lucas_term(exponent, iterations);
        let mut probe = Probe::ll(exponent, iterations).unwrap();
        assert_eq!(res64(Ok(probe)), low_bits(&term));
        probe.options.chains = Some(Chains::Two);
        assert_eq!(res64(Ok(probe)), low_bits(&term));
    }
}

#[test]
fn the_cert_example() {
    let mut start = [0; 127];
    start[0] = 3;
    let sha3_hash = "990b145557c1ba225644139f8bac38ee157ca1eece93967a68e7433b702c17bf".to_owned();
    assert_eq!(answer(Job::cert(1009, &start, 500)), Answer::Cert { sha3_hash, squarings: 500 });
}

#[test]
fn jobs_that_make_no_sense_are_refused() {
    let factors = |list: &[u32]| Job::prp(29, list.iter().map(|&it| UBig::from(it)).collect());
    let refused = [
        Job::ll(1),
        Job::ll(2),
        Job::ll(65521 * 65521),
        Job::ll(1 << 32),
        factors(&[0]),
        factors(&[1]),
        factors(&[59]),
        factors(&[233, 233]),
        factors(&[233, 1103, 2089]),
        Job::cert(13, &[3], 5),
        Job::cert(13, &[3, 0], 0),
        Job::cert(13, &[0, 0], 5),
        Job::cert(13, &[0xff, 0x1f], 5),
        Job::cert(13, &[3, 0x20], 5),
    ];
    for job in refused {
        assert!(job.unwrap_err().is_bad_request());
    }
}

/// The bytes of a job's proof, and its outcome.
fn prove(job: Result<Job, TestError>, power: u32) -> (Vec<u8>, Outcome) {
    let (job, dir) = (job.unwrap(), TempDir::new().unwrap());
    let options = Options { proof: ProofPower::Exactly(power), ..Options::default() };
    let outcome = finish(&job, dir.path(), options);
    (fs::read(dir.path().join(format!("{}-{power}.proof", job.exponent()))).unwrap(), outcome)
}

fn verify(bytes: &[u8]) -> Result<Answer, Error> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    io::Write::write_all(&mut file, bytes).unwrap();
    Proof::read(file.path())?.verify(&cpu(), None, Load::FULL, &Silent)
}

#[test]
fn the_proof_examples() {
    for (exponent, power, length, md5) in [
        (9941, 3, 5025, "0855fb05e8cd23471f199dbe92b11c44"),
        (1009, 4, 688, "7c27fa1faf187b97c4a1e9d0f9e04ac2"),
    ] {
        let (bytes, outcome) = prove(Job::prp(exponent, vec![]), power);
        assert_eq!(bytes.len(), length);
        assert_eq!(hex::encode(<md5::Md5 as md5::Digest>::digest(&bytes)), md5);
        assert_eq!(outcome.proof.unwrap().md5, md5);
        assert_eq!(verify(&bytes).unwrap(), outcome.answer);
    }
}

#[test]
fn proofs_of_every_depth_verify() {
    for (exponent, power) in [(3, 1), (19, 3), (607, 1), (607, 2), (607, 5), (1013, 7)] {
        let (bytes, outcome) = prove(Job::prp(exponent, vec![]), power);
        assert_eq!(verify(&bytes).unwrap(), outcome.answer);
    }
}

#[test]
fn a_cofactor_proof_differs_only_in_its_header() {
    let (whole, _) = prove(Job::prp(179, vec![]), 2);
    let (bytes, outcome) = prove(Job::prp(179, vec![1433u16.into(), 359u16.into()]), 2);
    let head = b"PRP PROOF\nVERSION=2\nHASHSIZE=64\nPOWER=2\nNUMBER=M179/359/1433\n";
    assert_eq!(bytes, [head, &whole[whole.len() - 3 * 23..]].concat());
    assert_eq!(verify(&bytes).unwrap(), outcome.answer);
    assert_eq!(outcome.answer.is_prime(), Some(true));
}

#[test]
fn a_proof_with_any_bit_changed_is_refused() {
    let (bytes, _) = prove(Job::prp(67, vec![]), 2);
    for bit in 0..8 * bytes.len() {
        let mut changed = bytes.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        let refusal = verify(&changed).unwrap_err();
        let is_refused = matches!(
            refusal.downcast_ref(),
            Some(TestError::InvalidProof { .. } | TestError::NotAProof { .. })
        );
        assert!(is_refused, "bit {bit}: {refusal:?}");
    }
}

#[test]
fn a_proof_with_a_zero_residue_or_a_wrong_length_is_refused() {
    let (bytes, _) = prove(Job::prp(67, vec![]), 2);
    let flaw = |bytes: &[u8]| match verify(bytes).unwrap_err().downcast_ref() {
        Some(TestError::InvalidProof { flaw, .. }) => flaw.clone(),
        other => panic!("{other:?}"),
    };
    let all_but_last = &bytes[..bytes.len() - 9];
    for zero in [[0; 9], [255, 255, 255, 255, 255, 255, 255, 255, 7]] {
        assert_eq!(flaw(&[all_but_last, &zero].concat()), Flaw::Residue { index: 2 });
    }
    assert_eq!(flaw(all_but_last), Flaw::Length { found: 18, expected: 27 });
    assert_eq!(flaw(&[&bytes[..], b"\n"].concat()), Flaw::Length { found: 28, expected: 27 });
}

#[test]
fn a_huge_file_is_refused_by_its_length() {
    let (file, bytes) = (tempfile::NamedTempFile::new().unwrap(), prove(Job::prp(67, vec![]), 2).0);
    fs::write(file.path(), &bytes).unwrap();
    // Reading this terabyte of holes would take an hour.
    file.as_file().set_len(bytes.len() as u64 + (1 << 40)).unwrap();
    let Err(TestError::InvalidProof { flaw, .. }) = Proof::read(file.path()) else { panic!() };
    assert_eq!(flaw, Flaw::Length { found: 27 + (1 << 40), expected: 27 });
}

#[test]
fn other_variants_of_the_format_are_refused_by_name() {
    let head = "PRP PROOF\nVERSION=2\nHASHSIZE=64\nPOWER=7\nNUMBER=M67\n";
    for (ours, theirs) in [
        ("VERSION=2", "VERSION=1"),
        ("HASHSIZE=64", "HASHSIZE=32"),
        ("POWER=7", "POWER=7x2"),
        ("NUMBER=M67", "BASE=5"),
    ] {
        let error = verify(head.replace(ours, theirs).as_bytes()).unwrap_err();
        assert!(error.is_bad_request() && error.to_string().contains(theirs), "{error}");
    }
}
