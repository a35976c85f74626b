//! Every arithmetic on every instruction set that this processor has.

use residuum_device::Device;
use residuum_lanes::simd::Level;
use residuum_ntt::{Ntt, NttOptions};

use super::oracle::{By, Case, GOLDILOCKS, WIDTHS};

#[test]
fn short_transforms_are_the_naive_ones() {
    let device = Device::cpu(Some(1));
    for (number, width) in WIDTHS.into_iter().enumerate() {
        for length in (1..=16).chain([24, 32, 64, 128, 256]) {
            for variant in 0..if length <= 16 { 4 } else { 1 } {
                let case = Case::new(width, length, number + length.ilog2() as usize + variant);
                Level::all()
                    .into_iter()
                    .for_each(|level| case.check(&device, level, By::Definition));
            }
        }
    }
}

#[test]
fn every_odd_factor_and_stage_keeps_the_laws() {
    let device = Device::cpu(Some(1));
    let lengths = [3 << 8, 5 << 8, 7 << 8, 9 << 7, 11 << 6, 13 << 5, 15 << 9, 1 << 10, 1 << 11];
    for (number, width) in WIDTHS.into_iter().enumerate() {
        for (variant, length) in (number..).zip(lengths) {
            let case = Case::new(width, length, variant);
            Level::all().into_iter().for_each(|level| case.check(&device, level, By::Laws));
        }
    }
}

/// Just past the size from which rows are twisted, alone and on an odd number of threads.
#[test]
fn twisted_rows_keep_the_laws() {
    for (number, width) in WIDTHS.into_iter().enumerate() {
        let length = (5 << 16) / width.0.next_power_of_two() as usize * 32;
        let levels = Level::all();
        let (device, level) =
            (Device::cpu(Some(1 + number % 2 * 2)), levels[number % levels.len()]);
        Case::new(width, length, number & 2).check(&device, level, By::Laws);
    }
}

#[test]
fn threads_and_tiles_keep_the_laws() {
    for (threads, bits, length, variant) in
        [(2, 30, 1 << 15, 3), (16, 62, 1 << 17, 1), (1, 62, 9 << 18, 1)]
    {
        let case = Case::new((bits, false), length, variant);
        case.check(&Device::cpu(Some(threads)), Level::widest(), By::Laws);
    }
}

#[test]
fn small_primes_work_in_wide_types() {
    let (device, level) = (Device::cpu(Some(1)), Level::widest());
    for (q, length, limbs24) in [(3, 2, false), (7681, 64, false), (7681, 64, true)] {
        let case = Case {
            q,
            length,
            options: NttOptions { limbs24, ..NttOptions::default() },
            products: true,
        };
        case.check_in::<u32>(&device, level, By::Definition);
        case.check_in::<u64>(&device, level, By::Definition);
        case.check_in::<u128>(&device, level, By::Definition);
    }
}

#[test]
fn the_root_is_the_usual_one_or_the_callers() {
    let (device, usual) = (Device::cpu(Some(1)), NttOptions::default());
    // 3^119 and 7^(2^32 − 1), to the power that leaves the order 2^10, as Python's `pow` gives them.
    assert_eq!(Ntt::new(&device, 998_244_353_u32, 1024, &usual).unwrap().root(), 258_648_936);
    let goldilocks = Ntt::new(&device, GOLDILOCKS as u64, 1024, &usual).unwrap();
    assert_eq!(goldilocks.root(), 11_353_340_290_879_379_826);
    let options = NttOptions { root: Some(4), ..usual };
    let mut values = [0, 1, 0, 0];
    Ntt::new(&device, 17_u32, 4, &options).unwrap().forward(&mut values).unwrap();
    assert_eq!(values, [1, 4, 16, 13]);
}

#[test]
fn a_batch_on_threads_is_its_transforms_one_by_one() {
    let case = Case::new((30, false), 1 << 10, 3);
    let plan =
        |threads| Ntt::new(&Device::cpu(Some(threads)), case.q as u32, 1 << 10, &case.options);
    let (alone, shared) = (plan(1).unwrap(), plan(3).unwrap());
    let [a, b] = [1, 2].map(|seed| case.random::<u32>(67 << 10, seed));
    let mut expected = a.clone();
    for (a, b) in expected.chunks_mut(1 << 10).zip(b.chunks(1 << 10)) {
        alone.convolve(a, b).unwrap();
        alone.forward(a).unwrap();
        alone.multiply(a, b).unwrap();
    }
    std::thread::scope(|scope| {
        for offset in 0..3 {
            // Several callers at once, each with its values aligned differently.
            let (shared, a, b, expected) = (&shared, &a, &b, &expected);
            scope.spawn(move || {
                let values = &mut [&a[..offset], a].concat()[offset..];
                shared.convolve(values, b).unwrap();
                shared.forward(values).unwrap();
                shared.multiply(values, b).unwrap();
                assert!(values == expected);
            });
        }
    });
}

#[test]
fn the_self_test_passes() {
    let mut count = 0;
    residuum_ntt::selftest(&Device::cpu(Some(2)), |plan, verdict| {
        verdict.unwrap_or_else(|error| panic!("{plan}: {error}"));
        count += 1;
    });
    assert!(count >= WIDTHS.len());
}

#[test]
fn the_check_notices_another_root() {
    let mut ntt = Ntt::new(&Device::cpu(Some(1)), 7681_u32, 64, &NttOptions::default()).unwrap();
    residuum_ntt::testing::misstate_root(&mut ntt);
    assert!(
        residuum_ntt::check(&ntt).unwrap_err().to_string().ends_with("a wrong forward transform")
    );
}
