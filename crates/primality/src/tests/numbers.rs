//! The test of any number against num-bigint, and under faults.

use std::ops::ControlFlow;
use std::path::Path;

use num_bigint::BigUint;
use residuum_device::Device;
use residuum_job::{Progress, Watcher};
use tempfile::TempDir;

use super::faults::flip;
use super::rig::{Call, Rig, under_fault};
use super::trials;
use crate::number::{Evidence, Number, Options, Residue, Test, Verdict};
use crate::{Finished, Form, FormPrp, Job, ProofPower, Res64, Result, Settings, Silent};

fn test_of(text: &str, residue: Residue) -> Test {
    Test::new(text.parse().unwrap(), Options { residue, ..Options::default() }).unwrap()
}

fn run_in(dir: &Path, test: &Test, watcher: &dyn Watcher) -> Result<Finished<Verdict>> {
    let settings = Settings { dir: dir.to_owned(), threads: Some(1), ..Settings::default() };
    residuum_job::run(test, &[Device::cpu(Some(1))], &settings, watcher)
}

fn verdict_of(test: &Test) -> Verdict {
    run_in(TempDir::new().unwrap().path(), test, &Silent).unwrap().outcome().clone()
}

fn big(text: &str) -> BigUint {
    BigUint::from_bytes_le(&text.parse::<Number>().unwrap().value().to_le_bytes())
}

fn low_bits(value: BigUint) -> Option<Res64> {
    Some(Res64(value.iter_u64_digits().next().unwrap_or(0)))
}

fn fermat(n: &BigUint, base: u32) -> BigUint {
    BigUint::from(base).modpow(&(n - 1u8), n)
}

/// Miller and Rabin's test, to bases that no test here is built to fool.
fn is_prime(n: &BigUint) -> bool {
    let (minus_one, twos) = (n - 1u8, (n - 1u8).trailing_zeros().unwrap());
    (1_000_003..1_000_013u32).filter(|&base| base % n != BigUint::ZERO).all(|base| {
        let power = BigUint::from(base).modpow(&(&minus_one >> twos), n);
        let mut squares = std::iter::successors(Some(power.clone()), |x| Some(x * x % n));
        power == 1u8.into() || squares.by_ref().take(twos as usize).any(|x| x == minus_one)
    })
}

/// The verdict, which must agree with the oracle.
#[track_caller]
fn checked(text: &str) -> Verdict {
    let (verdict, n) = (verdict_of(&test_of(text, Residue::Auto)), big(text));
    assert_eq!(
        (verdict.is_prime, verdict.res64),
        (is_prime(&n), low_bits(fermat(&n, 3))),
        "{text}"
    );
    assert_eq!(verdict.errors.total(), 0, "{text}");
    verdict
}

#[test]
fn a_factored_part_just_short_of_a_proof_is_not_tried_forty_times() {
    let last_step = parking_lot::Mutex::new(None);
    let watcher = |progress: residuum_job::Progress| {
        *last_step.lock() = progress.stage;
        std::ops::ControlFlow::Continue(())
    };
    let (test, dir) = (test_of("(2^198+1090)*3^63+1", Residue::Auto), tempfile::tempdir().unwrap());
    let settings = residuum_job::Settings { dir: dir.path().into(), ..Default::default() };
    let finished = residuum_job::run(&test, &[Device::cpu(Some(1))], &settings, &watcher).unwrap();
    assert_eq!(finished.outcome().evidence, Evidence::FermatAndLucas);
    assert!(last_step.into_inner().unwrap().starts_with("step 2,"));
}

#[test]
fn a_prime_is_proved_where_its_form_allows() {
    for (evidence, texts) in [
        (Evidence::MillerRabin, &["5", "F4", "2^64-59"][..]),
        (Evidence::Proth, &["3*2^534+1", "5*2^127+1"]),
        (Evidence::LucasLehmerRiesel, &["3*2^827-1", "M521", "5*2^148-1"]),
        (Evidence::NMinusOne, &["1999999530^64+1", "154!+1", "379#+1", "2*3^180+1"]),
        (Evidence::NPlusOne, &["166!-1", "317#-1", "2*3^131-1"]),
        (Evidence::FermatAndLucas, &["(2^701+1)/3", "(10^317-1)/9", "(3^541-1)/2", "10^100+267"]),
    ] {
        for text in texts {
            let verdict = checked(text);
            assert_eq!((verdict.is_prime, verdict.evidence), (true, evidence), "{text}");
            assert_eq!(verdict.is_proved(), evidence != Evidence::FermatAndLucas);
        }
    }
}

/// The power of the base is from a third of the number to nearly all of it.
#[test]
fn random_forms_agree_with_the_oracle() {
    let mut random = fastrand::Rng::with_seed(17);
    for round in 0..24 {
        let b = [2, 3, 6, 10, 15, 4_294_967_311u64][round % 6];
        let n = random.u32(100..200) / b.ilog2() + 1;
        let k_bits = random.u32(4..n * b.ilog2() * 18 / 10);
        let (sign, start) = (["+", "-"][round / 6 % 2], random.u32(..));
        let form = |k: u64| format!("(2^{k_bits}+{k})*{b}^{n}{sign}1");
        let (power, mut k) = (BigUint::from(b).pow(n), u64::from(start % 8));
        let value = |k: u64| {
            ((BigUint::from(1u8) << k_bits) + k) * &power + 2 * u8::from(sign == "+") - 1u8
        };
        checked(&form(k + 2));
        while !value(k).bit(0) || !is_prime(&value(k)) {
            k += 1;
        }
        assert!(checked(&form(k)).is_proved(), "{}", form(k));
    }
}

#[test]
fn a_pseudoprime_is_never_called_prime() {
    // Every such number passes base 3.
    let mut texts = Vec::from(["(3^97-1)/2", "(3^79+1)/4", "(3^128+1)/2"].map(String::from));
    // Chernick's Carmichael numbers pass every base. For most of these, k makes nearly a third of N − 1.
    for k in
        ["1099511628756", "1099511629960", "11830*2^60", "47680*2^60", "14754*3^38", "25474*3^38"]
    {
        texts.push(format!("(6*{k}+1)*(12*{k}+1)*(18*{k}+1)"));
    }
    for text in texts {
        let verdict = checked(&text);
        assert_eq!((verdict.is_prime, verdict.res64), (false, Some(Res64(1))), "{text}");
    }
    // The prime is one of Wieferich's to base 5.
    let square = verdict_of(&test_of("6692367337^2", Residue::Fermat(5)));
    assert_eq!((square.is_prime, square.evidence), (false, Evidence::Square));
    assert!(!verdict_of(&test_of("F8", Residue::Fermat(2))).is_prime);
}

#[test]
fn a_small_divisor_leaves_the_residue_of_a_short_test() {
    for (text, divisor) in
        [("5*7^300-2", 3), ("10^100", 2), ("3^500", 3), ("561", 3), ("65521*M89", 65521)]
    {
        assert_eq!(checked(text).divisor, Some(divisor), "{text}");
    }
    assert!(verdict_of(&test_of("2", Residue::Auto)).is_proved());
    for (text, residue) in [("2^300001+1", Residue::Auto), ("5*7^300-2", Residue::UnlessDivisible)]
    {
        let verdict = verdict_of(&test_of(text, residue));
        assert_eq!((verdict.divisor, verdict.res64, verdict.arithmetic), (Some(3), None, None));
    }
}

/// The residues are those that the programs print, but for Morrison's, which is from its definition.
#[test]
fn other_programs_residues_are_given_on_request() {
    for (text, residue, res64) in [
        ("3*2^1030+1", Residue::Llr, 0xA4F0_078E_1DBA_5AB3),
        ("3*2^1030+1", Residue::Prst, 0xA4F0_078E_1DBA_5AB3),
        ("5*2^600-1", Residue::Llr, 0x4FF4_5435_F001_AAB6),
        ("5*2^600-1", Residue::Prst, 0xD1D6_D4C2_78D0_C1AB),
        ("(2^1009+1)/3", Residue::Llr, 0xE8ED_380C_4B8B_CE2F),
        ("M523", Residue::Llr, 0x4215_4E4A_B2F7_6FAF),
    ] {
        let verdict = verdict_of(&test_of(text, residue));
        assert_eq!((verdict.is_prime, verdict.res64), (false, Some(Res64(res64))), "{text}");
    }
    let genefer = verdict_of(&test_of("1536^64+1", "genefer".parse().unwrap()));
    assert_eq!(genefer.res64, low_bits(fermat(&big("1536^64+1"), 2)));
    for residue in [Residue::Llr, Residue::Prst] {
        for text in ["3*2^534+1", "3*2^827-1", "2*3^131-1", "2*3^180+1", "4*3^215-1"] {
            assert_eq!(
                verdict_of(&test_of(text, residue)).is_proved(),
                is_prime(&big(text)),
                "{text}"
            );
        }
    }
}

#[test]
fn a_flipped_bit_never_gives_a_wrong_verdict() {
    let texts = [
        "3*2^189+1",
        "3*2^143-1",
        "5*2^150-1",
        "2*3^131-1",
        "41!+1",
        "(2^167+1)/3",
        "(2^163+1)/3",
        "(3^97-1)/2",
    ];
    let cases = texts.map(|text| {
        let (test, verdict) = (test_of(text, Residue::Auto), checked(text));
        (under_fault(|_| Ok(()), || verdict_of(&test)).1, test, verdict)
    });
    let mut caught = 0;
    for seed in trials() {
        let (calls, test, clean) = &cases[seed as usize % cases.len()];
        let mut random = fastrand::Rng::with_seed(seed);
        // An element of a Lucas sequence is twice as long as the number.
        let (at, bit) = (random.u64(..*calls), random.u64(..2 * clean.bits));
        let fault = move |call: Call| if call.number == at { flip(call, bit) } else { Ok(()) };
        let (verdict, _) = under_fault(fault, || verdict_of(test));
        let findings = |it: &Verdict| (it.is_prime, it.evidence, it.res64);
        assert_eq!(findings(&verdict), findings(clean), "{test}, seed {seed}");
        caught += u64::from(verdict.errors.gerbicz);
    }
    assert!(caught > trials().end / 3, "only {caught} flips were caught by the check");
}

#[test]
fn a_test_goes_on_from_a_stop_in_any_step() {
    for text in ["3*2^143-1", "2*3^131-1", "(2^163+1)/3"] {
        let (test, clean) = (test_of(text, Residue::Auto), checked(text));
        for stop_at in [1, 3, 9, 14, 20] {
            let (dir, reports) = (TempDir::new().unwrap(), parking_lot::Mutex::new(0));
            let stop = |_: Progress| {
                *reports.lock() += 1;
                if *reports.lock() == stop_at {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            };
            let ended = run_in(dir.path(), &test, &stop).map(drop);
            assert!(
                ended.as_ref().map_or_else(|error| error.is_stop(), |()| stop_at > 3),
                "{ended:?}"
            );
            // The second of these reads the answer of the first.
            for _ in 0..2 {
                let finished = run_in(dir.path(), &test, &Silent).unwrap();
                let Verdict { evidence, res64, errors, .. } = *finished.outcome();
                assert_eq!((evidence, res64, errors.total()), (clean.evidence, clean.res64, 0));
                finished.keep_answer().unwrap();
            }
        }
    }
}

#[test]
fn prime95s_residue_types_follow_their_definitions() {
    for (k, b, n, c, factor) in [
        (3, 2, 534, 1, 1u32),
        (5, 2, 600, -1, 1),
        (1, 2, 300, -153, 1),
        (1, 2, 301, 7, 3),
        (1, 2, 167, 1, 3),
        (4, 7, 90, -1, 3),
        (1, 3, 103, -1, 2),
    ] {
        let whole = big(&format!("{k}*{b}^{n}{c:+}"));
        let (number, factors) =
            (&whole / factor, Vec::from_iter((factor > 1).then(|| factor.into())));
        for (base, residue_type) in
            [3, 5].into_iter().flat_map(|base| (1..=5).map(move |it| (base, it)))
        {
            let form = FormPrp { number: Form { k, b, n, c }, base, residue_type };
            let Ok(job) = Job::prp_of_form(form, factors.clone()) else {
                assert_eq!(
                    b,
                    u64::from(base),
                    "only a base that every such number passes is refused"
                );
                continue;
            };
            let (a, power) = (BigUint::from(base), BigUint::from(k) << n);
            let expected = match form.residue_type_with(&factors) {
                1 => fermat(&number, base),
                2 => a.modpow(&(&number >> 1), &number),
                3 => a.modpow(&power, &number),
                4 => a.modpow(&(power >> 1), &number),
                _ => fermat(&whole, base),
            };
            // A proof does not name the type, so the rig would find another residue in that of type 3.
            let power = if residue_type == 3 { 0 } else { 3 };
            let outcome = Rig::new(&job, ProofPower::Exactly(power)).finish();
            let found = (outcome.answer.is_prime(), outcome.answer.res64());
            assert_eq!(found, (Some(is_prime(&number)), low_bits(expected)), "{form:?}");
            assert_eq!(outcome.proof.is_some(), power > 0 && form.has_proof(&factors), "{form:?}");
        }
    }
}
