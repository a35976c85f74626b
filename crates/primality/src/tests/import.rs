//! Tests begun by other programs, whose saves are written here with `num-bigint`.

use std::fs;
use std::path::Path;

use md5::{Digest, Md5};
use num_bigint::BigUint;
use residuum_device::Device;
use residuum_job::Silent;
use tempfile::TempDir;

use super::rig::{Rig, clean_answer};
use crate::import::{self, Taken};
use crate::ring::Slot;
use crate::{Answer, Chains, Job, ProofPower};

const P: u64 = 1009;
/// The iterations that a proof of power 3 needs.
const POINTS: [u64; 7] = [127, 253, 380, 505, 632, 758, 885];
/// Prime95's first shift, its block length, and the iterations of its last check and its next.
const SHIFT: u64 = 77;
const L: u64 = 12;
const START: u64 = 400;
const END: u64 = START + L * L;

fn modulus() -> BigUint {
    (BigUint::from(1u8) << P) - 1u8
}

fn squared(x: &BigUint, count: u64) -> BigUint {
    x.modpow(&(BigUint::from(1u8) << count), &modulus())
}

fn term(iteration: u64) -> BigUint {
    squared(&3u8.into(), iteration)
}

fn shift_at(iteration: u64) -> u64 {
    (0..iteration).fold(SHIFT, |shift, _| 2 * shift % P)
}

fn shifted(iteration: u64) -> BigUint {
    (term(iteration) << shift_at(iteration)) % modulus()
}

fn lucas(iteration: u64) -> BigUint {
    (0..iteration).fold(4u8.into(), |s: BigUint, _| (&s * &s + modulus() - 2u8) % modulus())
}

fn product(terms: impl Iterator<Item = BigUint>) -> BigUint {
    terms.product::<BigUint>() % modulus()
}

fn padded(value: &BigUint, length: u64) -> Vec<u8> {
    let mut bytes = value.to_bytes_le();
    bytes.resize(length as usize, 0);
    bytes
}

fn with_crc(value: &BigUint) -> Vec<u8> {
    let words = padded(value, 4 * P.div_ceil(32));
    [&crc32fast::hash(&words).to_le_bytes()[..], &words].concat()
}

fn prpll_prp(iteration: u64, error: u8) -> Vec<u8> {
    let res64 = term(iteration).iter_u64_digits().next().unwrap();
    let line = format!(
        "OWL PRP 13 N=1*2^{P}-1 k={iteration} block=100 res64={res64:016x} err=2 time=1.5\n"
    );
    [line.into_bytes(), with_crc(&(product((0..iteration).step_by(100).map(term)) + error))]
        .concat()
}

fn prpll_ll(iteration: u64, term: &BigUint) -> Vec<u8> {
    [format!("OWL LL 13 N=1*2^{P}-1 k={iteration} time=0.1\n").into_bytes(), with_crc(term)]
        .concat()
}

fn prpll_folder() -> TempDir {
    let dir = TempDir::new().unwrap();
    fs::create_dir_all(dir.path().join("1009/proof")).unwrap();
    write(&dir, "1009/1009-000000600.prp", prpll_prp(600, 0));
    POINTS[..4]
        .iter()
        .for_each(|at| write(&dir, &format!("1009/proof/{at}"), with_crc(&term(*at))));
    dir
}

fn prime95(magic: u32, version: u32, fields: &[u64], residues: &[BigUint]) -> Vec<u8> {
    let mut words = Vec::from_iter(fields.iter().map(|&field| field as u32));
    let mut lengths = 0;
    for digits in residues.iter().map(BigUint::to_u32_digits) {
        lengths += digits.len() as u32;
        words.extend([digits.len() as u32].into_iter().chain(digits));
    }
    let sum = words.iter().fold(lengths, |sum, &word| sum.wrapping_add(word));
    let head = [magic, version, 0, 0x3ff0_0000, 2, P as u32, u32::MAX, 0, 0, 0, 0, 0, sum];
    head.iter().chain(&words).flat_map(|word| word.to_le_bytes()).collect()
}

/// A PRP save in one of Prime95's states, with `error` added to its residue, and that one's iteration.
fn prime95_prp(state: u64, error: u8) -> (Vec<u8>, u64) {
    let d = |end: u64| product((START..end).step_by(L as usize).map(shifted));
    let (u0, block_end) = (shifted(START), START + 3 * L);
    let expected = squared(&d(END), L) * &u0 % modulus();
    let (counter, at, other, rest) = match state {
        10 => (START + 9, START + 9, START, vec![u0]),
        11 => (END - 9, END, END - 9, vec![shifted(END - 9)]),
        22 => (START, START, START, vec![u0]),
        23 => (block_end - 5, block_end - 5, START, vec![u0, d(block_end)]),
        24 => (block_end - 1, block_end, START, vec![u0, d(block_end)]),
        25 => (END - L + 3, END, START + 3, vec![squared(&d(END), 3), u0, d(END)]),
        26 => (END - 1, END, START + L, vec![squared(&d(END), L), u0, d(END)]),
        _ => (END - 1, END, START + L, vec![expected, d(END)]),
    };
    let mut fields = vec![0x0030_0000, counter, 3, shift_at(at), 1, 1, 1, state, shift_at(other)];
    fields.extend([L, START, block_end, END, 3, 64, 0, 0]);
    fields.extend([0; (512 + 16) / 4].into_iter().chain([1, 1, 2]));
    (prime95(0x87f2_a91b, 7, &fields, &[vec![shifted(at) + error], rest].concat()), at)
}

fn prime95_folder(save: Vec<u8>) -> TempDir {
    let dir = TempDir::new().unwrap();
    let residues = POINTS.map(|at| padded(&term(at), P.div_ceil(8)));
    let records = residues.map(|bytes| [&Md5::digest(&bytes)[..], &bytes].concat());
    write(&dir, "p0001009.residues", records.concat());
    write(&dir, "p0001009", save);
    dir
}

fn write(dir: &TempDir, name: &str, bytes: Vec<u8>) {
    fs::write(dir.path().join(name), bytes).unwrap();
}

fn prp_rig() -> Rig {
    Rig::new(&Job::prp(P, vec![]).unwrap(), ProofPower::AsBegun)
}

/// The iteration and the proof's power of the save that is imported from `dir`, if any is.
fn take(rig: &Rig, dir: &Path) -> Option<(u64, u32)> {
    let (saves, cpu) = (import::find(dir).saves, [Device::cpu(Some(1))]);
    match import::take(&rig.job, &saves, &cpu, &rig.settings, &Silent).unwrap() {
        Taken::Imported { save, proof_power } => Some((save.iteration, proof_power)),
        _ => None,
    }
}

#[test]
fn every_state_of_prime95s_check_is_imported_if_it_holds_and_refused_if_not() {
    let answer = clean_answer(&prp_rig().job);
    for state in [10, 11, 22, 23, 24, 25, 26, 27] {
        let (mut rig, (save, iteration)) = (prp_rig(), prime95_prp(state, 0));
        assert_eq!(take(&rig, prime95_folder(prime95_prp(state, 1).0).path()), None, "{state}");
        assert_eq!(take(&rig, prime95_folder(save).path()), Some((iteration, 3)), "{state}");
        let outcome = rig.finish();
        assert_eq!((&outcome.answer, outcome.proof.unwrap().power), (&answer, 3), "{state}");
        assert_eq!((outcome.errors.gerbicz, rig.warnings.len()), (3, 0), "{state}");
    }
}

#[test]
fn a_wrong_save_of_prpll_gives_way_to_an_older_one_and_the_proof_still_comes_out() {
    let (mut rig, dir) = (prp_rig(), prpll_folder());
    rig.job.options.proof = ProofPower::Exactly(4);
    write(&dir, "1009/1009-000000700.prp", prpll_prp(700, 1));
    write(&dir, "1009/1009-unverified.prp", prpll_prp(800, 0));
    assert_eq!(take(&rig, dir.path()), Some((600, 3)));
    assert_eq!(take(&rig, dir.path()), None);
    rig.stop_at(800);
    let outcome = rig.finish();
    assert_eq!(outcome.answer, clean_answer(&rig.job));
    assert_eq!((outcome.proof.unwrap().power, outcome.errors.gerbicz), (3, 2));
}

#[test]
fn a_fault_after_an_import_goes_back_no_further_than_the_save() {
    let (mut rig, dir) = (prp_rig(), prpll_folder());
    take(&rig, dir.path()).unwrap();
    rig.set_fault(
        |mut call| if call.number == 3 { call.change(Slot::A, |x| x + 1u8) } else { Ok(()) },
    );
    assert_eq!(rig.finish().answer, clean_answer(&rig.job));
    rig.assert_warned("going back to iteration 600");
}

#[test]
fn a_damaged_proof_residue_lowers_the_power() {
    let (mut rig, dir) = (prp_rig(), prime95_folder(prime95_prp(23, 0).0));
    let mut residues = fs::read(dir.path().join("p0001009.residues")).unwrap();
    residues[2 * (16 + 127) + 50] ^= 1;
    write(&dir, "p0001009.residues", residues);
    assert_eq!(take(&rig, dir.path()), Some((431, 2)));
    assert_eq!(rig.finish().proof.unwrap().power, 2);
}

#[test]
fn ll_saves_keep_their_shift_and_must_pass_the_jacobi_check() {
    let job = Job::ll(P).unwrap();
    let res64 = lucas(P - 2).iter_u64_digits().next();
    let in_prime95 =
        |term: BigUint| prime95(0x2c73_30a8, 1, &[0x10, 502, 5], &[(term << 5) % modulus()]);
    let saves = [
        ("p0001009", in_prime95(lucas(500)), (0..507).fold(5, |shift, _| 2 * shift % P)),
        ("1009-000000500.ll", prpll_ll(500, &lucas(500)), 0),
    ];
    for ((name, save, last_shift), chains) in saves.into_iter().zip([Chains::Two, Chains::One]) {
        let (mut rig, dir) = (Rig::new(&job, ProofPower::AsBegun), TempDir::new().unwrap());
        rig.job.options.chains = Some(chains);
        write(&dir, name, save);
        assert_eq!(take(&rig, dir.path()), Some((500, 0)));
        let answer = rig.finish().answer;
        assert_eq!(answer.res64().map(|it| it.0), res64);
        assert!(matches!(answer, Answer::Ll { shift, .. } if shift == last_shift));
    }
    // 7² − 4 = 45 has the symbol of 5, which is 1 since M ≡ 1 (mod 5).
    for wrong in [7u8.into(), 2u8.into(), modulus() - 2u8] {
        let dir = prime95_folder(in_prime95(wrong));
        assert_eq!(take(&Rig::new(&job, ProofPower::AsBegun), dir.path()), None);
    }
}

#[test]
fn no_damaged_or_shortened_save_gives_a_wrong_answer() {
    let answer = clean_answer(&prp_rig().job);
    for (name, save) in
        [("p0001009", prime95_prp(23, 0).0), ("1009-000000600.prp", prpll_prp(600, 0))]
    {
        let dir = TempDir::new().unwrap();
        for at in (0..save.len()).filter(|at| at % 4 == 0 && (*at < 110 || at % 64 == 0)) {
            let (mut rig, mut changed) = (prp_rig(), save.clone());
            write(&dir, name, save[..at].to_vec());
            assert_eq!(take(&rig, dir.path()), None, "{name} cut at {at}");
            changed[at] ^= 1 << (at / 4 % 8);
            write(&dir, name, changed);
            if take(&rig, dir.path()).is_some() {
                assert_eq!(rig.finish().answer, answer, "{name} changed at {at}");
            }
        }
    }
}

#[test]
fn files_that_cannot_be_imported_are_named() {
    let dir = prpll_folder();
    for name in
        ["pA123457.bu2", "m0001009", "1009/1009.owl", "M1009.ckp", "prime.txt", "p0001009.stat"]
    {
        write(&dir, name, vec![1; 99]);
    }
    let found = import::find(dir.path());
    let names = found.unusable.iter().map(|it| it.path.file_name().unwrap().to_str().unwrap());
    assert_eq!(Vec::from_iter(names), ["1009.owl", "M1009.ckp", "m0001009", "pA123457.bu2"]);
    assert!(found.unusable[3].may_be_of(10_123_457) && found.saves.len() == 1);
}
