//! Start-up and each operation modulo 2^p − 1, at one exponent.

use dashu_int::UBig;
use residuum_device::Device;
use residuum_dwt::{
    Engine, MersenneRing, Operands, Operation, Plan, Register, RingOptions, reduce,
};
use serde_json::json;

use super::Setup;
use super::squaring::{Measured, Squarings, accept};
use crate::report::{Table, mebibytes, microseconds};
use crate::stopwatch::Timing;
use crate::{Bench, Report, Result, Settings};

/// The batch that is timed unless another is asked for, and the greatest exponent that gets it.
const DEFAULT_BATCH: usize = 64;
const MOST_BATCHED_BITS: u64 = 1 << 22;

/// Times the start-up and the operations of the ring modulo 2^`exponent` − 1, and its squarings in
/// a `batch` of more than one residue.
pub fn ring(
    settings: &Settings,
    engine: Option<Engine>,
    exponent: u64,
    batch: Option<usize>,
) -> Result<Report> {
    let setup = Setup::new(settings, engine, exponent)?;
    let is_joined = matches!(&setup.bench.device, Device::Gpu(gpu) if !gpu.partners.is_empty());
    let usual = if exponent <= MOST_BATCHED_BITS && !is_joined { DEFAULT_BATCH } else { 1 };
    let options = RingOptions { engine, batch: batch.unwrap_or(usual), ..Operands::Random.into() };
    let batch_plan = Plan::choose(&setup.bench.device, exponent, &options)?;
    let (bench, mut squarings) = (&setup.bench, Squarings::open(&setup, exponent)?);
    squarings.take_turn(1)?;
    let Measured { plan, planning, start_up, timing, memory_bytes } = squarings.check()?;

    let (ring, restart) = bench.stopwatch.time(|| Ok(MersenneRing::open(plan.clone())?))?;
    let mut operations = Operations::new(bench, ring)?;
    let once = |seconds| Timing { seconds, batch: 1, repeats: 1 };
    let mut table = Table::default();
    let mut rows = vec![
        ("planning", once(planning)),
        ("start-up", once(start_up)),
        ("second start-up", once(restart)),
        ("squaring", timing),
        ("LL step", operations.lucas()?),
        ("product", operations.product()?),
        ("product in a chain", operations.chain()?),
        ("product by a plain register", operations.products_by_one(false)?),
        ("product by a kept transform", operations.products_by_one(true)?),
        ("squaring times 3", operations.tripled_squarings()?),
        ("(a + b)·c", operations.products_of_sums()?),
        ("write", operations.write()?),
        ("read", operations.read()?),
    ];
    let batch_line =
        (options.batch > 1).then(|| format!("A batch of {}: {batch_plan}", options.batch));
    if batch_line.is_some() {
        rows.push(("squaring in a batch, for each residue", operations.batch(batch_plan)?));
    }
    for (name, Timing { seconds, batch, repeats }) in rows {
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
    batch_line.inspect(|line| report.add_line(line));
    report.json["batch"] = options.batch.into();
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
    other: Register,
}

impl<'a> Operations<'a> {
    fn new(bench: &'a Bench, mut ring: MersenneRing) -> Result<Self> {
        let mut bytes = vec![0; ring.exponent().div_ceil(8) as usize];
        fastrand::Rng::with_seed(ring.exponent()).fill(&mut bytes);
        let value = reduce(&UBig::from_le_bytes(&bytes), ring.exponent());
        let (operand, result, other) = (ring.register()?, ring.register()?, ring.register()?);
        ring.write(operand, &value)?;
        Ok(Self { bench, ring, value, operand, result, other })
    }

    /// LL steps are checked as GIMPS checks a test: by repeating them with another shift.
    fn lucas(&mut self) -> Result<Timing> {
        let Self { bench, ring, value, operand, result, .. } = self;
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
        let is_right = self.ring.read(self.result)? == self.power(power)?;
        accept(self.bench, &mut self.ring, "products", is_right).map(|()| timing)
    }

    /// Both factors are new each time: x ← x·y and y ← x·y in turn. They are checked one at a time.
    fn chain(&mut self) -> Result<Timing> {
        let (x, y) = (self.result, self.other);
        [x, y].into_iter().try_for_each(|it| self.ring.copy(it, self.operand))?;
        let (timing, count) =
            self.repeat(&[Operation::multiply(x, x, y), Operation::multiply(y, x, y)])?;
        let in_lists = [self.ring.read(x)?, self.ring.read(y)?];

        [x, y].into_iter().try_for_each(|it| self.ring.copy(it, self.operand))?;
        for [to, by] in [[x, y], [y, x]].into_iter().cycle().take(count as usize) {
            self.bench.stopwatch.go_on()?;
            self.ring.multiply(to, by)?;
        }
        let is_right = in_lists == [self.ring.read(x)?, self.ring.read(y)?];
        accept(self.bench, &mut self.ring, "products in a chain", is_right).map(|()| timing)
    }

    fn products_by_one(&mut self, is_kept: bool) -> Result<Timing> {
        let (x, y) = (self.result, self.other);
        [x, y].into_iter().try_for_each(|it| self.ring.copy(it, self.operand))?;
        self.ring.run(is_kept.then_some(Operation::Transform(y)).as_slice())?;
        let (timing, count) = self.repeat(&[Operation::multiply(x, x, y)])?;
        let is_right = self.ring.read(x)? == self.power(count + 1)?;
        accept(self.bench, &mut self.ring, "products in a list", is_right).map(|()| timing)
    }

    /// x ← 3x² squares 3x.
    fn tripled_squarings(&mut self) -> Result<Timing> {
        let x = self.result;
        self.ring.copy(x, self.operand)?;
        let (timing, count) = self.repeat(&[Operation::square(x, x, 3)])?;
        let tripled = reduce(&(self.ring.read(x)? * 3_u8), self.ring.exponent());
        let is_right = tripled == self.squared(&(&self.value * 3_u8), count)?;
        accept(self.bench, &mut self.ring, "squarings times 3", is_right).map(|()| timing)
    }

    /// With y = v² − v³, the step x ← (x + y)·v multiplies x − v³ by v.
    fn products_of_sums(&mut self) -> Result<Timing> {
        let (square, cube, modulus) =
            (self.power(2)?, self.power(3)?, self.ring.plan().modulus().clone());
        let (x, y, v) = (self.result, self.other, self.operand);
        self.ring.write(x, &(&self.value + &cube))?;
        self.ring.write(y, &(square + modulus.value() - &cube))?;
        let (timing, count) = self.repeat(&[Operation::multiply(x, x + y, v)])?;
        let is_right = self.ring.read(x)? == modulus.reduce(self.power(count + 1)? + cube);
        accept(self.bench, &mut self.ring, "products of sums", is_right).map(|()| timing)
    }

    /// Member i holds the value shifted by i bits, and is checked against the ring of one residue.
    fn batch(&mut self, plan: Plan) -> Result<Timing> {
        let (members, exponent) = (plan.batch(), plan.modulus().bits());
        let mut ring = MersenneRing::open(plan)?;
        let (x, mut total, mut shift) = (ring.register()?, 0, 1);
        (0..members)
            .try_for_each(|member| ring.write_member(x, member, &(&self.value << member)))?;
        let timing = self.bench.stopwatch.measure(&mut |count| {
            total += count;
            Ok(ring.square(x, count)?)
        })?;
        (0..total).for_each(|_| shift = 2 * shift % exponent);
        let (mut expected, mut is_right) = (self.squared(&self.value.clone(), total)?, true);
        for member in 0..members {
            is_right &= ring.read_member(x, member)? == expected;
            expected = reduce(&(expected << shift as usize), exponent);
        }
        accept(self.bench, &mut ring, "squarings in a batch", is_right)?;
        Ok(Timing { seconds: timing.seconds / members as f64, ..timing })
    }

    /// Times one operation of lists that repeat `pattern`, and counts all that were done.
    fn repeat(&mut self, pattern: &[Operation]) -> Result<(Timing, u64)> {
        let (mut operations, mut total) = (pattern.iter().copied().cycle(), 0);
        // A ring's first list is checked against a known answer, which must not be timed.
        self.ring.run(&[Operation::set(self.result, self.result)])?;
        let timing = self.bench.stopwatch.measure(&mut |count| {
            total += count;
            Ok(self.ring.run(&operations.by_ref().take(count as usize).collect::<Vec<_>>())?)
        })?;
        Ok((timing, total))
    }

    /// The value to a positive `power`, by squaring and multiplying in `result`.
    fn power(&mut self, power: u64) -> Result<UBig> {
        let Self { ring, operand, result, .. } = self;
        ring.copy(*result, *operand)?;
        for bit in (0..power.ilog2()).rev() {
            ring.square(*result, 1)?;
            if power >> bit & 1 == 1 {
                ring.multiply(*result, *operand)?;
            }
        }
        Ok(ring.read(*result)?)
    }

    /// `start` after `count` plain squarings in `result`.
    fn squared(&mut self, start: &UBig, count: u64) -> Result<UBig> {
        self.ring.write(self.result, start)?;
        self.ring.square(self.result, count)?;
        Ok(self.ring.read(self.result)?)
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
