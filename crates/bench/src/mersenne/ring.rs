//! Start-up and each operation modulo 2^p − 1, at one exponent.

use dashu_int::UBig;
use residuum_dwt::{Engine, MersenneRing, Register, reduce};
use serde_json::json;

use super::Setup;
use super::squaring::{Measured, Squarings, accept};
use crate::report::{Table, mebibytes, microseconds};
use crate::stopwatch::Timing;
use crate::{Bench, Report, Result, Settings};

/// Times the start-up and the operations of the ring modulo 2^`exponent` − 1.
pub fn ring(settings: &Settings, engine: Option<Engine>, exponent: u64) -> Result<Report> {
    let setup = Setup::new(settings, engine, exponent)?;
    let (bench, mut squarings) = (&setup.bench, Squarings::open(&setup, exponent)?);
    squarings.take_turn(1)?;
    let Measured { plan, planning, start_up, timing, memory_bytes } = squarings.check()?;

    let (ring, restart) = bench.stopwatch.time(|| Ok(MersenneRing::with_plan(plan.clone())?))?;
    let mut operations = Operations::new(bench, ring)?;
    let once = |seconds| Timing { seconds, batch: 1, repeats: 1 };
    let mut table = Table::default();
    for (name, Timing { seconds, batch, repeats }) in [
        ("planning", once(planning)),
        ("start-up", once(start_up)),
        ("second start-up", once(restart)),
        ("squaring", timing),
        ("LL step", operations.lucas()?),
        ("product", operations.product()?),
        ("write", operations.write()?),
        ("read", operations.read()?),
    ] {
        let best_of = format!("{repeats} × {batch}");
        table.push(
            &[("µs", microseconds(seconds)), ("best of", best_of), ("operation", name.to_owned())],
            json!({ "operation": name, "us": seconds * 1e6, "batch": batch, "repeats": repeats }),
        );
    }

    let (mut report, estimate) = (Report::new("ring", &bench.device), plan.estimated_seconds());
    report.add_line(&format!(
        "M{exponent}: {plan}; {} MiB; a squaring is estimated at {} µs",
        mebibytes(memory_bytes),
        microseconds(estimate),
    ));
    report.json["exponent"] = exponent.into();
    report.json["plan"] = plan.to_string().into();
    report.json["estimated_us"] = (estimate * 1e6).into();
    report.json["memory_bytes"] = memory_bytes.into();
    report.add_table("rows", table);
    Ok(report)
}

/// Each method times an operation on a random value, and checks the result by another route.
struct Operations<'a> {
    bench: &'a Bench<'a>,
    ring: MersenneRing,
    value: UBig,
    /// Holds `value`.
    operand: Register,
    result: Register,
}

impl<'a> Operations<'a> {
    fn new(bench: &'a Bench, mut ring: MersenneRing) -> Result<Self> {
        let mut bytes = vec![0; ring.exponent().div_ceil(8) as usize];
        fastrand::Rng::with_seed(ring.exponent()).fill(&mut bytes);
        let value = reduce(&UBig::from_le_bytes(&bytes), ring.exponent());
        let (operand, result) = (ring.register()?, ring.register()?);
        ring.write(operand, &value)?;
        Ok(Self { bench, ring, value, operand, result })
    }

    /// LL steps are checked as GIMPS checks a test: by repeating them with another shift.
    fn lucas(&mut self) -> Result<Timing> {
        let Self { bench, ring, value, operand, result } = self;
        let exponent = ring.exponent();
        let shifted = |value: &UBig, shift: u64| reduce(&(value << shift as usize), exponent);
        let mut batches = Vec::new();
        ring.copy(*result, *operand)?;
        let timing = bench.stopwatch.measure(&mut |count| {
            batches.push(count);
            Ok(ring.lucas(*result, count, 0).map(drop)?)
        })?;
        let unshifted = ring.read(*result)?;

        let mut shift = exponent / 3;
        ring.write(*result, &shifted(value, shift))?;
        for count in batches {
            bench.stopwatch.go_on()?;
            shift = ring.lucas(*result, count, shift)?;
        }
        let is_right = ring.read(*result)? == shifted(&unshifted, shift);
        accept(bench, ring, "LL steps", is_right).map(|()| timing)
    }

    /// The products build a power of the value, which is checked by squaring and multiplying.
    fn product(&mut self) -> Result<Timing> {
        let Self { bench, ring, operand, result, .. } = self;
        let mut power = 1u64;
        ring.copy(*result, *operand)?;
        let timing = bench.stopwatch.measure(&mut |count| {
            power += count;
            (0..count).try_for_each(|_| Ok(ring.multiply(*result, *operand)?))
        })?;
        let by_products = ring.read(*result)?;

        ring.copy(*result, *operand)?;
        for bit in (0..power.ilog2()).rev() {
            ring.square(*result, 1)?;
            if power >> bit & 1 == 1 {
                ring.multiply(*result, *operand)?;
            }
        }
        let is_right = ring.read(*result)? == by_products;
        accept(bench, ring, "products", is_right).map(|()| timing)
    }

    fn write(&mut self) -> Result<Timing> {
        let Self { bench, ring, value, result, .. } = self;
        let write = &mut |count| (0..count).try_for_each(|_| Ok(ring.write(*result, value)?));
        let timing = bench.stopwatch.measure(write)?;
        let is_right = ring.read(*result)? == *value;
        accept(bench, ring, "writes", is_right).map(|()| timing)
    }

    fn read(&mut self) -> Result<Timing> {
        let Self { bench, ring, value, operand, .. } = self;
        let mut last = UBig::ZERO;
        let read = &mut |count| {
            (0..count).try_for_each(|_| Ok(ring.read(*operand).map(|it| last = it)?))
        };
        let timing = bench.stopwatch.measure(read)?;
        accept(bench, ring, "reads", last == *value).map(|()| timing)
    }
}
