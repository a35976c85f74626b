//! Whole searches.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use fastrand::Rng;
use residuum_device::{Classify, Device};

use super::{KNOWN, devices, open};
use crate::{Error, Method, Search, Settings, Silent, Tally, run};

fn finish(search: &Search, device: &Device, method: Option<Method>) -> Tally {
    let mut tally = Tally::default();
    run(search, &mut tally, device, &Settings { method, ..Settings::default() }, &Silent).unwrap();
    tally
}

/// Tries every k, with no classes and no sieve.
fn brute_force(exponent: u64, multipliers: std::ops::RangeInclusive<u64>) -> BTreeSet<u128> {
    let divides = |&q: &u128| {
        let step = |x: u128, bit: u32| ((x * x) << (exponent >> bit & 1)) % q;
        (0..=exponent.ilog2()).rev().fold(1, step) == 1 && (exponent > 96 || q + 1 < 1 << exponent)
    };
    multipliers.map(|k| u128::from(2 * k * exponent + 1)).filter(divides).collect()
}

#[test]
fn small_exponents_match_brute_force() {
    for exponent in (2..300_u64).filter(|&p| residuum_word::is_prime(p.into())) {
        let tally = finish(&Search::bits(exponent, 0, 22).unwrap(), &devices()[0], None);
        let expected = brute_force(exponent, 1..=(1 << 21) / exponent);
        assert_eq!(tally.0.get().divisors, expected, "M{exponent}");
    }
}

#[test]
fn kernels_match_brute_force_and_keep_composite_divisors() {
    // These divisors have prime factors that would be sieving primes.
    for (exponent, k) in [(79, 2687 * 202_029_703 / 158), (113, 3391 * 23279 * 65993 / 226)] {
        let (first, last) = (k - 700_000, k + 700_000);
        let expected = brute_force(exponent, first..=last);
        assert!(!expected.is_empty());
        let search = Search::multipliers(exponent, first.into(), last.into()).unwrap();
        for device in devices() {
            let methods = open(device).methods;
            for method in methods.into_iter().filter(|method| method.bits().contains(&40)) {
                let tally = finish(&search, device, Some(method));
                assert_eq!(tally.0.get().divisors, expected, "M{exponent} by {method} on {device}");
                assert_eq!(tally.kernels(), [method.to_string()]);
            }
        }
    }
}

#[test]
fn composite_divisors_are_split() {
    let factors = |search: Search| finish(&search, &devices()[0], None).factors(&search).unwrap();
    assert_eq!(factors(Search::bits(29, 17, 18).unwrap()), [233, 1103]);
    assert_eq!(factors(Search::bits(11, 1, 96).unwrap()), [23, 89]);
    assert_eq!(factors(Search::bits(13, 0, 96).unwrap()), []);
    let k = 3391 * 23279 * 65993 * 1_868_569 / 226;
    assert_eq!(factors(Search::multipliers(113, k, k).unwrap()), [3391, 23279, 65993, 1_868_569]);
}

#[test]
fn batches_cover_each_candidate_once_from_any_place() {
    let mut random = Rng::with_seed(2);
    for exponent in [5, 11, 101, 140_000_041, (1 << 34) - 41] {
        let first = random.u128(1..1 << 40) >> random.u32(..40);
        let search = Search::multipliers(exponent, first, first + random.u128(..40_000)).unwrap();
        let is_open = |q: &u128| {
            matches!(q % 8, 1 | 7) && [3, 5, 7, 11].iter().all(|&r| !q.is_multiple_of(r))
        };
        let all = search.multiplier_range().map(|k| 2 * k * u128::from(exponent) + 1);
        let expected = Vec::from_iter(all.filter(is_open));
        assert_eq!(search.candidates(), expected.len() as u128);

        let mut found = Vec::new();
        for level in search.levels() {
            let mut done = 0;
            while done < level.candidates() {
                let mut cursor = level.cursor(done);
                for (place, batch) in std::iter::from_fn(|| cursor.take(random.u32(1..9))).take(500)
                {
                    assert_eq!(place, done);
                    found.extend((0..batch.len).map(|index| batch.candidate(index)));
                    assert_eq!(found[found.len() - 1].ilog2() + 1, level.bits);
                    done += u128::from(batch.len);
                }
            }
            assert!(level.cursor(done).take(1).is_none());
        }
        found.sort();
        assert_eq!(found, expected);
    }
}

#[test]
fn shares_tile_the_search() {
    for (search, count) in [(Search::bits(97, 0, 96), 1000), (Search::multipliers(101, 5, 7), 5)] {
        let search = search.unwrap();
        let mut next = search.multiplier_range().start;
        for index in 0..count {
            let share = search.share(index, count).unwrap().multiplier_range();
            assert_eq!(std::mem::replace(&mut next, share.end), share.start);
        }
        assert_eq!(next, search.multiplier_range().end);
        assert!(search.share(count, count).is_err());
    }
}

#[test]
fn a_search_that_keeps_stopping_and_changing_device_ends_right() {
    let impatient = |_: residuum_job::Progress| ControlFlow::Break(());
    let (exponent, q) = KNOWN[2];
    let k = q / u128::from(2 * exponent);
    let search = Search::multipliers(exponent, k - 3_000_000, k + 3_000_000).unwrap();
    let mut tally = Tally::default();
    // So much rest that a run is asked to stop after its first batches.
    let resting = Settings { rest: 1e6, method: Some(Method::Int32) };
    for device in devices().iter().cycle().take(3) {
        let before = tally.done();
        let ended = run(&search, &mut tally, device, &resting, &impatient);
        assert!(matches!(ended, Err(Error::Stopped)) && tally.done() > before, "{ended:?}");
        assert!(tally.factors(&search).is_err());
    }
    run(&search, &mut tally, &devices()[0], &Settings::default(), &Silent).unwrap();
    assert_eq!(tally.factors(&search).unwrap(), [q]);
}

#[test]
fn a_tally_is_not_taken_on_trust() {
    let search = Search::bits(29, 8, 12).unwrap();
    let sound = finish(&search, &devices()[0], None);
    assert_eq!(sound.factors(&search).unwrap(), [1103, 2089]);
    // No divisor, a divisor outside the range, and numbers that are no candidates.
    for q in [1161, 233, 0, 1, 2, u128::MAX] {
        let mut tally = sound.clone();
        tally.advance(0, &[q]);
        assert!(matches!(tally.factors(&search), Err(Error::BadTally(_))), "{q}");
    }
    for done in [sound.done() - 1, sound.done() + 1] {
        let mut tally = sound.clone();
        tally.0.update(|state| state.done = done);
        assert!(tally.factors(&search).is_err());
    }
}

#[test]
fn a_flipped_bit_neither_skips_candidates_nor_loses_a_divisor() {
    let search = Search::bits(29, 8, 20).unwrap();
    let mut tally = finish(&Search::bits(29, 8, 12).unwrap(), &devices()[0], None);
    let saved = serde_json::to_vec(&tally).unwrap();
    for bit in 0..8 * saved.len() {
        let mut flipped = saved.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        let read = serde_json::from_slice::<Tally>(&flipped).ok();
        if let Some(read) = read.filter(|read| read.check(&search).is_ok()) {
            assert!(read.done() == tally.done() && read.divisors().eq(tally.divisors()));
        }
    }

    // In memory the flip hits one copy of three, and would skip 233 · 1103 and 233 · 2089.
    let mut flip = search.candidates() - tally.done();
    tally.0.update(|state| state.done += std::mem::take(&mut flip));
    run(&search, &mut tally, &devices()[0], &Settings::default(), &Silent).unwrap();
    assert_eq!(tally.factors(&search).unwrap(), [233, 1103, 2089]);
}

#[test]
fn credit_is_primenets() {
    let credit = Search::bits(50_000_017, 69, 70).unwrap().ghz_days();
    assert!((credit * 50_000_017.0 / 50e6 / 2.391_276_729_139_2 - 1.0).abs() < 1e-9, "{credit}");
}

#[test]
fn bad_requests_are_refused() {
    let refusals = [
        Search::bits(1 << 34, 1, 2),
        Search::bits(91, 1, 2),
        Search::bits(1, 1, 2),
        Search::bits(101, 70, 69),
        Search::bits(101, 70, 70),
        Search::bits(101, 70, 97),
        Search::multipliers(101, 2, 1),
        Search::multipliers(101, 1, (1 << 96) / 202 + 1),
        Search::multipliers(101, 1, u128::MAX),
    ];
    assert!(refusals.into_iter().all(|search| search.unwrap_err().is_bad_request()));
    assert!(Search::multipliers(101, 0, (1 << 96) / 202).is_ok());

    let settings = Settings { method: Some(Method::Mixed), ..Settings::default() };
    let search = Search::bits(101, 79, 81).unwrap();
    let ended = run(&search, &mut Tally::default(), &devices()[0], &settings, &Silent);
    assert!(matches!(ended, Err(Error::OutOfReach { bits: 81, .. })));
}

#[test]
fn devices_share_a_search() {
    let (exponent, k) = (113, 3391 * 23279 * 65993 / 226);
    let (first, last) = (k - 700_000, k + 700_000);
    let search = Search::multipliers(exponent, first.into(), last.into()).unwrap();
    let mut tally = Tally::default();
    let go_on = &mut |_: &Tally, _| ControlFlow::Continue(());
    crate::run::search_on(&search, &mut tally, devices(), &Settings::default(), &Silent, go_on)
        .unwrap();
    assert_eq!(
        (tally.done(), tally.divisors().collect()),
        (search.candidates(), brute_force(exponent, first..=last))
    );
}
