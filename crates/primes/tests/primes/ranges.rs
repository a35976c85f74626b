//! The sieve.

use std::io::{self, ErrorKind, Write};
use std::ops::RangeInclusive;

use residuum_device::{Cpu, Device};
use residuum_primes::{Crew, Error, Primes, count_between, write_between};

use crate::{cpu, devices};

fn listed(range: &RangeInclusive<u64>, device: &Device) -> String {
    let mut text = Vec::new();
    let count = write_between(range.clone(), device, &mut text).unwrap();
    assert_eq!(count as usize, text.iter().filter(|&&byte| byte == b'\n').count());
    String::from_utf8(text).unwrap()
}

fn lines(primes: impl Iterator<Item = u64>) -> String {
    primes.map(|prime| format!("{prime}\n")).collect()
}

/// Compares the list, the count and the iterator with a primality test.
fn check(range: RangeInclusive<u64>, devices: &[Device]) {
    let expected: Vec<_> = range.clone().filter(|&n| primal::is_prime(n)).collect();
    assert!(Primes::new(range.clone()).eq(expected.iter().copied()), "{range:?}");
    for device in devices {
        assert!(listed(&range, device) == lines(expected.iter().copied()), "{range:?} on {device}");
        let count = count_between(range.clone(), device).unwrap();
        assert_eq!(count, expected.len() as u64, "{range:?} on {device}");
    }
}

#[test]
fn every_short_range_near_zero() {
    let cpu = [cpu()];
    for start in (0..12).chain(238..244) {
        for end in (0..12).chain(238..244).chain([961, 10_007]) {
            check(start..=end, &cpu);
        }
    }
}

#[test]
fn seeded_windows_of_every_height() {
    let (devices, mut random) = (devices(), fastrand::Rng::with_seed(7));
    for (bits, on) in
        (8..=54).step_by(2).zip([&devices[..], &devices[..1], &devices[..1]].iter().cycle())
    {
        let start = random.u64(1 << (bits - 1)..1 << bits);
        check(start..=start + random.u64(..60_000), on);
    }
    // The square of the first large prime is the first number that needs one.
    check(2_097_169u64.pow(2) - 1000..=2_097_169u64.pow(2), &devices);
}

#[test]
fn the_iterator_tests_the_first_numbers_and_sieves_the_rest() {
    for start in (0..240).step_by(7).map(|offset| (1 << 44) + offset) {
        let range = start..=start + 9000;
        assert!(Primes::new(range.clone()).eq(range.filter(|&n| primal::is_prime(n))));
    }
    assert_eq!(Primes::new(1 << 63..=u64::MAX).next(), Some((1 << 63) + 29));
    assert!(Primes::new(u64::MAX - 90..=u64::MAX).eq([u64::MAX - 82, u64::MAX - 58]));
}

#[test]
fn the_last_window_below_2_to_the_64() {
    let range = u64::MAX - 100_000..=u64::MAX;
    assert!(listed(&range, &cpu()) == lines(range.filter(|&n| primal::is_prime(n))));
}

#[test]
fn a_host_with_no_room_for_the_large_primes_does_without_them() {
    let with = |memory_bytes| Device::Cpu(Cpu { memory_bytes, ..Cpu::detect(Some(2)) });
    for range in [u64::MAX - 100_000..=u64::MAX, 1 << 60..=(1 << 60) + 1000] {
        let expected = lines(range.clone().filter(|&n| primal::is_prime(n)));
        assert!(listed(&range, &with(70 << 20)) == expected);
        let count = count_between(range.clone(), &with(30 << 20)).unwrap();
        assert_eq!(count as usize, expected.lines().count());
        assert!(matches!(count_between(range, &with(1 << 20)), Err(Error::Memory { .. })));
    }
}

#[test]
fn long_ranges_cross_segments_and_windows() {
    let sieve = primal::Sieve::new(70_000_000);
    let expected = || sieve.primes_from(0).map(|p| p as u64).take_while(|&p| p <= 70_000_000);
    assert!(Primes::new(0..=u64::MAX).take_while(|&p| p <= 70_000_000).eq(expected()));
    let start = 1 << 46;
    let high = start..=start + 300_000_000;
    let by_formula = |x: u64| residuum_primes::count(x.into(), &cpu()).unwrap() as u64;
    let between = by_formula(*high.end()) - by_formula(start);
    for device in devices() {
        assert!(listed(&(0..=70_000_000), &device) == lines(expected()), "{device}");
        assert_eq!(count_between(0..=1_000_000_000, &device).unwrap(), 50_847_534, "{device}");
        assert_eq!(count_between(high.clone(), &device).unwrap(), between, "{device}");
    }
}

#[test]
fn a_reader_that_leaves_ends_the_list() {
    struct Leaves(usize);
    impl Write for Leaves {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 = self.0.checked_sub(bytes.len()).ok_or(ErrorKind::BrokenPipe)?;
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let ended = write_between(0..=1 << 56, &cpu(), &mut Leaves(5 << 20));
    assert!(matches!(ended, Err(Error::Write(error)) if error.kind() == ErrorKind::BrokenPipe));
}

#[test]
fn devices_share_a_sieve() {
    let mut done = 0.0;
    let crew = Crew { devices: &devices(), threads: None };
    let count = residuum_primes::count_between_by(3..=2_000_000_000, crew, |fraction| {
        assert!(std::mem::replace(&mut done, fraction) < fraction);
        std::ops::ControlFlow::Continue(())
    });
    assert_eq!((count.unwrap(), done), (98_222_287 - 1, 1.0));
}
