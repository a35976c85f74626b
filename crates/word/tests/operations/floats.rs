//! The oracle for float pairs: their stated error bounds, in exact fixed point.

use fastrand::Rng;
use num_bigint::{BigInt, BigUint};

use crate::sample::Sample;

/// Every double is a whole multiple of 2^−`POINT`.
const POINT: usize = 1074;

#[derive(Clone, Copy)]
struct Format {
    digits: i32,
    /// The exponents between which the bounds hold.
    exponents: [i32; 2],
    exp_domain: [f64; 2],
}

const SINGLE: Format = Format { digits: 24, exponents: [-75, 120], exp_domain: [-50.0, 88.0] };
const DOUBLE: Format = Format { digits: 53, exponents: [-910, 1000], exp_domain: [-630.0, 709.0] };

impl Format {
    fn round(self, x: f64) -> f64 {
        if self.digits == 24 { (x as f32).into() } else { x }
    }

    fn encode(self, x: f64) -> BigUint {
        if self.digits == 24 { (x as f32).to_bits().into() } else { x.to_bits().into() }
    }

    fn decode(self, bits: &BigUint) -> f64 {
        let bits = u64::try_from(bits).unwrap();
        if self.digits == 24 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// A pair near `high`, whose low part is often as large as it can be.
    fn pair(self, high: f64, random: &mut Rng) -> [f64; 2] {
        let high = self.round(high);
        let half_unit = f64::from_bits(high.to_bits() & 0x7ff << 52) * 0.5_f64.powi(self.digits);
        let size = [0.0, 1.0 - random.f64() / 64.0, random.f64(), random.f64() / 1024.0];
        let low = self.round(half_unit * size[random.usize(..4)] * sign(random));
        let is_valid = self.round(high + low) == high && self.round(low.abs() / 64.0) > self.tiny();
        [high, if is_valid { low } else { 0.0 }]
    }

    /// Whether the bounds hold for this product or quotient.
    fn is_in_range(self, operation: &str, a: f64, b: f64) -> bool {
        let exponent =
            a.abs().log2() + b.abs().log2() * if operation == "mul" { 1.0 } else { -1.0 };
        a == 0.0 || (self.exponents[0].into()..self.exponents[1].into()).contains(&exponent)
    }

    /// The least normal number.
    fn tiny(self) -> f64 {
        if self.digits == 24 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }
    }

    /// A number whose exponent is within the given share of the range.
    fn number(self, share: i32, random: &mut Rng) -> f64 {
        let [least, greatest] = self.exponents.map(|exponent| exponent / share);
        let near = random.f64() * 0.5_f64.powi(random.i32(1..self.digits));
        let significand = [1.0, 1.0 + near, 2.0 - near, 1.0 + random.f64()][random.usize(..4)];
        sign(random) * significand * 2.0_f64.powi(random.i32(least + 1..greatest - 1))
    }
}

fn sign(random: &mut Rng) -> f64 {
    if random.bool() { 1.0 } else { -1.0 }
}

fn fixed(pair: [f64; 2]) -> BigInt {
    let exact = |x: f64| {
        let (exponent, fraction) = (x.to_bits() >> 52 & 0x7ff, x.to_bits() % (1 << 52));
        let magnitude = BigInt::from(fraction + (exponent.min(1) << 52)) << (exponent.max(1) - 1);
        if x < 0.0 { -magnitude } else { magnitude }
    };
    exact(pair[0]) + exact(pair[1])
}

/// The series at x/2^16 to 200 bits, squared sixteen times.
fn exp(x: &BigInt) -> BigInt {
    const BITS: usize = 200;
    let (small, one) = (x >> (POINT - BITS + 16), BigInt::from(1) << BITS);
    let series = (1..24).rev().fold(one.clone(), |tail, n| &one + ((tail * &small) >> BITS) / n);
    (0..16).fold(series << (POINT - BITS), |power, _| (&power * &power) >> POINT)
}

pub fn sample(kind: &str, operation: &str, random: &mut Rng) -> Sample {
    let format = if kind == "ds" { SINGLE } else { DOUBLE };
    let share = if random.bool() { 1 } else { 8 };
    let (mut a, mut b) = (format.number(share, random), format.number(share, random));
    match random.u8(..16) {
        0 => a = 0.0,
        1..5 => b = a * sign(random),
        5..10 => b = a * sign(random) * (0.5 + 1.5 * random.f64()),
        _ => {}
    }
    if operation == "sqrt" {
        a = a.abs();
    } else if operation == "exp" {
        let end = format.exp_domain[random.usize(..2)];
        let half_way = (f64::from(random.i32(-60..60)) + 0.5) * std::f64::consts::LN_2;
        a = [end, end * random.f64(), half_way, a % 1.0][random.usize(..4)];
    }
    let (a, b) = (format.pair(a, random), format.pair(b, random));
    let (x, y) = (fixed(a), fixed(b));
    let (operands, exact, bound) = match operation {
        "add" => (vec![a, b], x + y, 3_u8),
        "sub" => (vec![a, b], x - y, 3),
        "mul" | "div" if !format.is_in_range(operation, a[0], b[0]) => {
            return sample(kind, operation, random);
        }
        "mul" => (vec![a, b], (x * y) >> POINT, 5),
        "div" => (vec![a, b], (x << POINT) / y, 15),
        "sqrt" => (vec![a], (x << POINT).sqrt(), 8),
        "exp" => (vec![a], exp(&x), 32),
        _ => panic!("no oracle for {operation}"),
    };
    let judge = move |results: &[BigUint]| {
        let [high, low] = [0, 1].map(|index| format.decode(&results[index]));
        let error = (fixed([high, low]) - &exact).magnitude() << (2 * format.digits);
        format.round(high + low) == high && error <= exact.magnitude() * bound
    };
    let operands = operands.as_flattened().iter().map(|&x| format.encode(x)).collect();
    Sample { operands, judge: Box::new(judge) }
}
