//! The chance that a group's order is smooth enough, by Dickman's ρ.

use std::f64::consts::LN_10;
use std::sync::LazyLock;

const STEPS_PER_UNIT: usize = 128;
/// ρ is below 10^−50 from here on.
const UNITS: usize = 32;

/// Suyama's orders are as smooth as numbers that are e^3.134 times smaller (Montgomery, 1992).
const SUYAMA_GAIN: f64 = 3.134;

/// ρ at each step, from u·ρ(u) = ∫ ρ over [u − 1, u] by the trapezoid rule. Unlike the
/// differential equation, that keeps its relative accuracy as ρ falls.
static RHO: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let mut table = vec![1.0; STEPS_PER_UNIT + 1];
    for step in table.len()..=UNITS * STEPS_PER_UNIT {
        let window = &table[step - STEPS_PER_UNIT..];
        table.push((window.iter().sum::<f64>() - window[0] / 2.0) / (step as f64 - 0.5));
    }
    table
});

/// The chance that a number has no prime factor above its `u`th root.
fn rho(u: f64) -> f64 {
    let at = u.max(0.0) * STEPS_PER_UNIT as f64;
    let step = at as usize;
    RHO.get(step..step.saturating_add(2))
        .map_or(0.0, |it| it[0] + (it[1] - it[0]) * (at - step as f64))
}

/// The integral by the midpoint rule.
fn integral(from: f64, to: f64, steps: u32, function: impl Fn(f64) -> f64) -> f64 {
    let width = (to - from).max(0.0) / f64::from(steps);
    (0..steps).map(|step| function(from + (f64::from(step) + 0.5) * width)).sum::<f64>() * width
}

/// The chance that a number near e^`log` has one prime factor up to `b2` and the rest up to `b1`.
fn semismooth(log: f64, b1: u64, b2: u64) -> f64 {
    let [alpha, beta] = [log, (b2 as f64).ln()].map(|log| log / (b1 as f64).ln());
    (rho(alpha) + integral(1.0, beta.min(alpha), 12, |t| rho(alpha - t) / t)).min(1.0)
}

/// The chance that P−1 finds a factor of 2^`exponent` − 1, if there is none below 2^`bits_done`.
///
/// A Mersenne number has about 1/b factors 2kp + 1 of b bits, and only k need be smooth.
pub fn pm1_probability(exponent: u64, bits_done: f64, b1: u64, b2: u64) -> f64 {
    pm1_chance(exponent.saturating_mul(2), [bits_done, exponent as f64], b1, b2)
}

/// The same for a number of so many `bits`, whose factors are 1 modulo `known_order`.
pub(super) fn pm1_chance(known_order: u64, [bits_done, bits]: [f64; 2], b1: u64, b2: u64) -> f64 {
    let least = (known_order as f64).log2();
    let from = bits_done.max(least);
    let to = (from + (b2 as f64).log2() + 4.0 * (b1 as f64).log2()).min(bits);
    let found = |bits: f64| semismooth((bits - least) * 2f64.ln(), b1, b2) / bits;
    1.0 - (-integral(from, to, 80, found)).exp()
}

/// How many curves it takes on average to find a given factor of so many decimal `digits`. After
/// that many, the chance of having missed it is 1/e.
pub fn expected_curves(digits: u32, b1: u64, b2: u64) -> f64 {
    semismooth((f64::from(digits) - 0.5) * LN_10 - SUYAMA_GAIN, b1, b2).recip()
}
