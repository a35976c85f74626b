//! The time of each operation, on values that stay on the device.

use residuum_ntt::{self as ntt, Ntt, NttOptions, Resident, Wrap};
use serde_json::json;

use super::{Prime, Request, by_width, check_memory, factored, greatest_primes, is_on_limbs};
use crate::report::{Table, microseconds};
use crate::{Bench, Result};

/// The most transforms' worth of values that the check holds at once.
const CHECK_COPIES: u128 = 8;

pub fn table(bench: &Bench, request: &Request, lengths: &[usize]) -> Result<Table> {
    let mut table = Table::default();
    for &prime in request.primes {
        for &length in lengths {
            let order = length << u32::from(request.options.wrap == Wrap::Negacyclic);
            let (name, q, limbs24) = match prime {
                Prime::Named(name, q) => (name.to_owned(), Some(q), false),
                Prime::Width(bits) => (
                    format!("{bits} bits"),
                    greatest_primes(bits, order, 1)?.pop(),
                    is_on_limbs(bits),
                ),
            };
            let title = format!("{name}, {}", factored(length));
            let Some(q) = q.filter(|q| (q - 1).is_multiple_of(order as u128)) else {
                bench.note(format_args!("passed over {title}: no prime has the root"));
                continue;
            };
            let options = NttOptions { limbs24, ..request.options };
            let (plan, seconds) = by_width!(q, measure(bench, q, length, request.batch, &options))?;
            let [forward, inverse, convolution] = seconds.map(microseconds);
            bench.note(format_args!(
                "{title}: forward {forward} µs, inverse {inverse} µs, convolution {convolution} µs"
            ));
            let cells = [
                ("length", factored(length)),
                ("forward, µs", forward),
                ("inverse, µs", inverse),
                ("convolution, µs", convolution),
                ("prime", name),
            ];
            let json = json!({
                "q": q.to_string(),
                "length": length,
                "batch": request.batch,
                "plan": plan,
                "forward_us": seconds[0] * 1e6,
                "inverse_us": seconds[1] * 1e6,
                "convolution_us": seconds[2] * 1e6,
            });
            table.push(&cells, json);
        }
    }
    Ok(table)
}

/// The plan, and the times of a forward transform, an inverse and a convolution.
fn measure<T: ntt::Value>(
    bench: &Bench,
    q: u128,
    length: usize,
    batch: u32,
    options: &NttOptions,
) -> Result<(String, [f64; 3])> {
    check_memory(CHECK_COPIES.max(4 * u128::from(batch)) * (length * size_of::<T>()) as u128)?;
    let plan = Ntt::new(&bench.device, T::truncated(q), length, options)?;
    ntt::check(&plan)?;

    // The first operation spreads these values over all the residues of a wider prime.
    let (mut random, end) = (fastrand::Rng::with_seed(1), u64::try_from(q).unwrap_or(u64::MAX));
    let values: Vec<_> =
        (0..length * batch as usize).map(|_| T::truncated(random.u64(..end).into())).collect();
    let (mut values, other) = (plan.upload(&values)?, plan.upload(&values)?);
    let mut time = |operation: &dyn Fn(&mut Resident<T>) -> Result<(), ntt::Error>| -> Result<f64> {
        let timing = bench.stopwatch.measure(&mut |count| {
            (0..count).try_for_each(|_| operation(&mut values))?;
            Ok(values.wait()?)
        });
        Ok(timing?.seconds)
    };
    let seconds = [
        time(&|values| plan.forward_resident(values))?,
        time(&|values| plan.inverse_resident(values))?,
        time(&|values| plan.convolve_resident(values, &other))?,
    ];
    Ok((plan.to_string(), seconds))
}
