//! Whether time rises smoothly over exponents that nobody has tuned to.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use residuum_dwt::Engine;
use residuum_job::Error;
use residuum_primality::smallest_divisor;
use serde_json::json;

use super::{Setup, curve};
use crate::{Report, Result, Settings};

/// Times that differ by less than this fraction are taken to be equal.
const NOISE: f64 = 0.03;

/// Which exponents a sweep times.
pub struct Sweep {
    /// The least and the greatest exponent.
    pub range: RangeInclusive<u64>,
    /// How many primes to draw, spread evenly on a logarithmic scale.
    pub points: u32,
    /// The seed of the draw.
    pub seed: u64,
    /// Whether to add both sides of every change of length.
    pub edges: bool,
}

/// Times a PRP iteration at random prime exponents, and finds where the time jumps or falls.
pub fn sweep(settings: &Settings, engine: Option<Engine>, sweep: &Sweep) -> Result<Report> {
    let mut exponents = draw(&sweep.range, sweep.points, sweep.seed);
    if exponents.len() < 2 {
        return Err(Error::invalid("the range has too few odd primes to compare"));
    }
    let setup = Setup::new(settings, engine, *sweep.range.end())?;
    if sweep.edges {
        add_edges(&setup, sweep.range.clone(), &mut exponents)?;
    }
    let (mut report, times) = curve::measure("sweep", &setup, &Vec::from_iter(exponents))?;

    let (Change { from, to, percent }, inversions) = (largest_step(&times), inversions(&times));
    report.add_line(&format!(
        "\nlargest step: {percent:+.1}% beyond the growth of the exponent, from {from} to {to}"
    ));
    report.json["seed"] = sweep.seed.to_string().into();
    report.json["largest_step"] = json!({ "from": from, "to": to, "percent": percent });
    if inversions.is_empty() {
        report.add_line(&format!(
            "no exponent is over {:.0}% slower than a larger one",
            NOISE * 100.0
        ));
    }
    let inversions = inversions.iter().map(|Change { from, to, percent }| {
        report.add_line(&format!("{from} is {percent:.1}% slower than the larger {to}"));
        json!({ "exponent": from, "slower_than": to, "percent": percent })
    });
    report.json["inversions"] = inversions.collect();
    Ok(report)
}

fn is_odd_prime(exponent: &u64) -> bool {
    *exponent > 2 && matches!(smallest_divisor(*exponent), Ok(None))
}

/// A prime from each of `points` parts of the range, or fewer where primes are scarce.
fn draw(range: &RangeInclusive<u64>, points: u32, seed: u64) -> BTreeSet<u64> {
    let (least, greatest) = (*range.start(), *range.end());
    let mut random = fastrand::Rng::with_seed(seed);
    let prime_in = |part: u32| {
        let position = (f64::from(part) + random.f64()) / f64::from(points);
        let near = (least as f64 * (greatest as f64 / least as f64).powf(position)) as u64;
        (near..=greatest).chain((least..near).rev()).find(is_odd_prime)
    };
    (0..points).filter_map(prime_in).collect()
}

/// Adds the primes next to each change of engine or length, which it finds by bisection.
fn add_edges(setup: &Setup, range: RangeInclusive<u64>, exponents: &mut BTreeSet<u64>) -> Result {
    let length = |exponent| setup.plan(exponent).map(|plan| (plan.engine(), plan.words()));
    let (least, greatest) = (*range.start().max(&3), *range.end());
    let mut spans = vec![(least, greatest)];
    while let Some((low, high)) = spans.pop() {
        setup.bench.stopwatch.go_on()?;
        if length(low)? == length(high)? {
            continue;
        }
        if high - low == 1 {
            exponents.extend((least..=low).rev().find(is_odd_prime));
            exponents.extend((high..=greatest).find(is_odd_prime));
        } else {
            spans.extend([(low, low.midpoint(high)), (low.midpoint(high), high)]);
        }
    }
    Ok(())
}

/// A difference in time between a smaller and a larger exponent.
#[derive(Debug, PartialEq)]
struct Change {
    from: u64,
    to: u64,
    percent: f64,
}

/// The greatest rise in the time for a bit between neighbours, of which there must be two. Taking
/// the time for a bit keeps a wide gap between them from passing for a step.
fn largest_step(times: &[(u64, f64)]) -> Change {
    let steps = times.iter().zip(&times[1..]).map(|(&(from, before), &(to, after))| {
        let percent = 100.0 * ((after / to as f64) / (before / from as f64) - 1.0);
        Change { from, to, percent }
    });
    steps.max_by(|a, b| a.percent.total_cmp(&b.percent)).expect("there are two exponents")
}

/// Each exponent that is slower than a larger one, with the fastest of those.
fn inversions(times: &[(u64, f64)]) -> Vec<Change> {
    let inversion = |(index, &(from, time)): (usize, &(u64, f64))| {
        let &(to, least) = times[index + 1..].iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
        let excess = time / least - 1.0;
        (excess > NOISE).then_some(Change { from, to, percent: 100.0 * excess })
    };
    times.iter().enumerate().filter_map(inversion).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMES: [(u64, f64); 5] = [(128, 1.0), (512, 4.0), (512, 6.0), (1024, 4.04), (2048, 4.0)];

    #[test]
    fn a_wide_gap_is_no_step() {
        assert_eq!(largest_step(&TIMES), Change { from: 512, to: 512, percent: 50.0 });
    }

    #[test]
    fn noise_is_no_inversion() {
        assert_eq!(inversions(&TIMES), [Change { from: 512, to: 2048, percent: 50.0 }]);
    }

    #[test]
    fn the_seed_decides_the_primes() {
        let drawn = |seed| draw(&(1000..=1_000_000), 3, seed);
        assert_eq!(drawn(1), drawn(1));
        assert_ne!(drawn(1), drawn(2));
        assert_eq!(drawn(1).iter().map(|prime| prime.ilog10()).collect::<Vec<_>>(), [3, 4, 5]);
        assert_eq!(Vec::from_iter(draw(&(2..=12), 100, 1)), [3, 5, 7, 11]);
    }
}
