//! Which primes multiply integers fastest: one on 24-bit limbs, or several small ones.
//!
//! Each set convolves the widest digits that it can hold, and joins its residues by Garner's method.
//! Cutting the factors into digits and carrying the product, which all sets need, are left out.

use residuum_ntt::{self as ntt, Capacity, Ntt, NttOptions, Resident};
use serde_json::json;

use super::{by_width, check_memory, factored, greatest_primes, is_on_limbs};
use crate::report::{Table, microseconds};
use crate::{Bench, Result, require_right};

/// Each width, with the numbers of its primes that make a set.
const SETS: [(u32, &[usize]); 7] = [
    (24, &[1]),
    (48, &[1]),
    (72, &[1]),
    (96, &[1]),
    (24, &[3]),
    (30, &[2, 3, 4]),
    (62, &[1, 2, 3]),
];
/// The host's memory for each value: two digits, and three copies of each residue.
const VALUE_BYTES: u128 = 2 * 16 + 3 * 24;

pub fn table(bench: &Bench, lengths: &[usize]) -> Result<Table> {
    let mut table = Table::default();
    for &length in lengths {
        check_memory(VALUE_BYTES * length as u128)?;
        for (bits, &count) in SETS.iter().flat_map(|set| set.1.iter().map(|count| (set.0, count))) {
            let limbs24 = is_on_limbs(bits);
            let name =
                format!("{count} × {bits} bits{}", if limbs24 { ", 24-bit limbs" } else { "" });
            let title = format!("{name}, {}", factored(length));
            let mut primes = greatest_primes(bits, length, count)?;
            let capacity =
                primes.iter().copied().fold(Capacity::new(length as u64), Capacity::with);
            let digit_bits = capacity.digit_bits();
            if digit_bits == 0 {
                bench.note(format_args!("passed over {title}: too few primes have the root"));
                continue;
            }
            primes.reverse();
            let seconds =
                by_width!(primes[0], measure(bench, &primes, length, digit_bits, limbs24))?;
            let picoseconds = seconds * 1e12 / capacity.product_bits() as f64;
            bench.note(format_args!(
                "{title}: {} µs, {picoseconds:.2} ps a bit",
                microseconds(seconds)
            ));
            let cells = [
                ("length", factored(length)),
                ("digit bits", digit_bits.to_string()),
                ("product, µs", microseconds(seconds)),
                ("ps a bit", format!("{picoseconds:.2}")),
                ("primes", name),
            ];
            let json = json!({
                "primes": Vec::from_iter(primes.iter().map(u128::to_string)),
                "bits": bits,
                "limbs24": limbs24,
                "length": length,
                "digit_bits": digit_bits,
                "product_us": seconds * 1e6,
                "ps_per_bit": picoseconds,
            });
            table.push(&cells, json);
        }
    }
    Ok(table)
}

/// The time of one product, given its primes in ascending order.
fn measure<T: ntt::Value>(
    bench: &Bench,
    primes: &[u128],
    length: usize,
    digit_bits: u64,
    limbs24: bool,
) -> Result<f64> {
    let mut random = fastrand::Rng::with_seed(1);
    let [a, b] = [(); 2].map(|()| {
        let mut digits = vec![0; length];
        digits[..length.div_ceil(2)].fill_with(|| random.u128(..1 << digit_bits));
        digits
    });
    let (mut plans, mut values, mut others) = (Vec::new(), Vec::new(), Vec::new());
    for &q in primes {
        let options = NttOptions { limbs24, ..NttOptions::default() };
        let plan = Ntt::new(&bench.device, T::truncated(q), length, &options)?;
        let residues = |digits: &[u128]| {
            digits.iter().map(|digit| T::truncated(digit % q)).collect::<Vec<_>>()
        };
        values.push(plan.upload(&residues(&a))?);
        others.push(plan.upload(&residues(&b))?);
        plans.push(plan);
    }
    let multiply = |values: &mut [Resident<T>]| {
        for (index, (plan, other)) in plans.iter().zip(&others).enumerate() {
            let (lower, own) = values.split_at_mut(index);
            plan.convolve_resident(&mut own[0], other)?;
            lower.iter().try_for_each(|digits| plan.lift_resident(&mut own[0], digits))?;
        }
        Ok::<_, ntt::Error>(())
    };

    multiply(&mut values)?;
    let digits = values.iter().map(Resident::to_vec).collect::<Result<Vec<_>, _>>()?;
    // The middle coefficient is the greatest. Both sides are taken modulo 2^128.
    for at in [(length - 1) / 2, random.usize(..length), random.usize(..length)] {
        let terms = (0..=at).map(|index| a[index].wrapping_mul(b[at - index]));
        let joined = digits.iter().zip(primes).rfold(0_u128, |upper, (digits, &q)| {
            upper.wrapping_mul(q).wrapping_add(digits[at].into())
        });
        let is_right = joined == terms.fold(0, u128::wrapping_add);
        require_right(is_right, format_args!("a product by {}", plans[0]))?;
    }
    let timing = bench.stopwatch.measure(&mut |count| {
        (0..count).try_for_each(|_| multiply(&mut values))?;
        Ok(values[0].wait()?)
    });
    Ok(timing?.seconds)
}
