//! The `ring` suite: start-up and each operation modulo 2^P − 1, at one exponent.

use residuum::transform::{Register, reduce};
use residuum::{MersenneRing, UBig};
use serde_json::json;

use super::report::{self, mebibytes, microseconds, table};
use super::squaring::{Squarings, accept};
use super::stopwatch::Timing;
use super::{RECORD_EXPONENT, Setup, SetupOptions};
use crate::cli::console::Console;
use crate::cli::failure::Result;
use crate::cli::numbers;

#[derive(clap::Args)]
pub struct Args {
    /// The exponent
    #[arg(long, value_name = "P", value_parser = numbers::exponent)]
    #[arg(default_value_t = RECORD_EXPONENT)]
    exponent: u64,

    #[command(flatten)]
    setup: SetupOptions,
}

pub fn run(args: &Args, console: &Console) -> Result {
    let setup = args.setup.open(args.exponent, console)?;
    let mut squarings = Squarings::open(&setup, args.exponent)?;
    squarings.take_turn(1)?;
    let first = squarings.check()?;

    let plan = first.plan.clone();
    let (ring, restart) = setup.stopwatch.time(|| Ok(MersenneRing::with_plan(plan)?))?;
    let mut operations = Operations::new(&setup, ring)?;
    let once = |seconds| Timing { seconds, batch: 1, repeats: 1 };
    let timings = [
        ("planning", once(first.planning.as_secs_f64())),
        ("start-up", once(first.start_up.as_secs_f64())),
        ("second start-up", once(restart.as_secs_f64())),
        ("squaring", first.timing),
        ("LL step", operations.lucas()?),
        ("product", operations.product()?),
        ("write", operations.write()?),
        ("read", operations.read()?),
    ];

    let rows = timings.map(|(name, Timing { seconds, batch, repeats })| {
        [microseconds(seconds), format!("{repeats} × {batch}"), name.to_owned()]
    });
    let text = format!(
        "M{}: {}; {} MiB; a squaring is estimated at {} µs\n{}",
        args.exponent,
        first.plan,
        mebibytes(first.memory_bytes()),
        microseconds(first.plan.estimated_seconds()),
        table(["µs", "best of", "operation"], rows)
    );
    let rows = timings.map(|(name, Timing { seconds, batch, repeats })| {
        json!({ "operation": name, "us": seconds * 1e6, "batch": batch, "repeats": repeats })
    });
    let fields = json!({
        "exponent": args.exponent,
        "plan": first.plan.to_string(),
        "estimated_us": first.plan.estimated_seconds() * 1e6,
        "memory_bytes": first.memory_bytes(),
        "rows": rows,
    });
    report::print(console, "ring", &setup.device, &text, fields)
}

/// Each method times an operation on a random value, and checks the result by another route.
struct Operations<'a> {
    setup: &'a Setup<'a>,
    ring: MersenneRing,
    value: UBig,
    /// Holds `value`.
    operand: Register,
    result: Register,
}

impl<'a> Operations<'a> {
    fn new(setup: &'a Setup, mut ring: MersenneRing) -> Result<Self> {
        let mut bytes = vec![0; ring.exponent().div_ceil(8) as usize];
        fastrand::Rng::with_seed(ring.exponent()).fill(&mut bytes);
        let value = reduce(&UBig::from_le_bytes(&bytes), ring.exponent());
        let (operand, result) = (ring.register()?, ring.register()?);
        ring.write(operand, &value)?;
        Ok(Self { setup, ring, value, operand, result })
    }

    /// Checked as GIMPS checks a test: by repeating it with another shift.
    fn lucas(&mut self) -> Result<Timing> {
        let Self { setup, ring, value, operand, result } = self;
        let exponent = ring.exponent();
        let shifted = |value: &UBig, shift: u64| reduce(&(value << shift as usize), exponent);
        let mut batches = Vec::new();
        ring.copy(*result, *operand)?;
        let timing = setup.stopwatch.measure(|count| {
            batches.push(count);
            Ok(ring.lucas(*result, count, 0).map(drop)?)
        })?;
        let unshifted = ring.read(*result)?;

        let mut shift = exponent / 3;
        ring.write(*result, &shifted(value, shift))?;
        for count in batches {
            setup.stopwatch.go_on()?;
            shift = ring.lucas(*result, count, shift)?;
        }
        let is_right = ring.read(*result)? == shifted(&unshifted, shift);
        accept(setup, ring, "LL steps", is_right).map(|()| timing)
    }

    /// The products build a power of the value, which is checked by squaring and multiplying.
    fn product(&mut self) -> Result<Timing> {
        let Self { setup, ring, operand, result, .. } = self;
        let mut power = 1u64;
        ring.copy(*result, *operand)?;
        let timing = setup.stopwatch.measure(|count| {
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
        accept(setup, ring, "products", is_right).map(|()| timing)
    }

    fn write(&mut self) -> Result<Timing> {
        let Self { setup, ring, value, result, .. } = self;
        let write = |count| (0..count).try_for_each(|_| Ok(ring.write(*result, value)?));
        let timing = setup.stopwatch.measure(write)?;
        let is_right = ring.read(*result)? == *value;
        accept(setup, ring, "writes", is_right).map(|()| timing)
    }

    fn read(&mut self) -> Result<Timing> {
        let Self { setup, ring, value, operand, .. } = self;
        let mut last = UBig::ZERO;
        let read =
            |count| (0..count).try_for_each(|_| Ok(ring.read(*operand).map(|it| last = it)?));
        let timing = setup.stopwatch.measure(read)?;
        accept(setup, ring, "reads", last == *value).map(|()| timing)
    }
}
