//! Stage 1 of ECM: E times the start point, on a batch of curves.
//!
//! The formulas never use the curve's d, so an error moves the point to another curve for good,
//! and the curve's equation checks all the work before it.

use std::sync::Arc;

use dashu_int::UBig;
use residuum_dwt::{Plan, Register, Sign};

use super::context::{Checked, Context, require};
use super::exponent::Exponent;
use super::group::{CURVE_SCRATCH, Edwards, Group, Point, curves, write_signed};
use super::machine::{Machine, RING_SLOTS};
use super::state::{Member, Phase};

/// The bits in each signed digit of E (Booth, 1951). A checkpoint lies between two digits.
const WINDOW: u64 = 5;
/// The odd multiples of the start point that the digits need.
const MULTIPLES: usize = 1 << (WINDOW - 2);
/// As timed on an H100. A doubling has 8 products and a sum, and each digit 11 products more.
pub(super) const SQUARINGS_PER_BIT: f64 = 20.0;
const SPARES: usize = CURVE_SCRATCH + 4;

/// Each register may have a transform: a kept one on a CPU, and on a GPU one that is half done.
pub(super) fn memory_bytes(plan: &Plan) -> u64 {
    let registers = 4 * (MULTIPLES + 1) + CURVE_SCRATCH + 1;
    plan.memory_bytes(registers + SPARES + RING_SLOTS) + registers as u64 * plan.transform_bytes()
}

/// The member for a curve that has not begun: its point is the identity.
pub(super) fn start(sigma: u64, b1: u64) -> Member {
    let identity = [UBig::ZERO, UBig::ONE, UBig::ONE].map(Arc::new);
    Member::new(sigma, Phase::Stage1 { from: 0, b1, bits: 0 }, identity.into())
}

/// The digit, from −16 to 16, whose lowest bit is `low`. It lends its top bit to the next digit up.
fn digit(exponent: &Exponent, low: u64) -> i32 {
    let bit = |index: u64| i32::from(exponent.bit(index));
    let plain: i32 = (0..WINDOW).map(|index| bit(low + index) << index).sum();
    plain + low.checked_sub(1).map_or(0, bit) - (bit(low + WINDOW - 1) << WINDOW)
}

/// Takes the first members, as many as the plan's batch, to the end of stage 1.
pub(super) fn run(context: &mut Context, plan: Plan, b1: u64, mut bits: u64) -> Checked {
    let exponent = Exponent::new(1, 0, b1, context)?;
    let length = (exponent.len() / WINDOW + 1) * WINDOW;
    require(bits < length && bits.is_multiple_of(WINDOW), "the check of stage 1's exponent")?;

    let members = context.state.members[..plan.batch()].to_vec();
    let machine = &mut Machine::open(context, "stage 1", plan, SPARES, "")?;
    let (group, curves) = (Group::open(machine, &members, None)?, curves(&members));
    let point = group.point(machine)?;
    let multiples = (0..MULTIPLES).map(|_| group.point(machine)).collect::<Checked<Vec<_>>>()?;
    for (index, &register) in multiples[0].iter().enumerate() {
        write_signed(machine, register, curves.iter().map(|curve| &curve.start[index]))?;
    }
    group.multiple(machine, &point, &multiples[0], 2)?;
    for pair in multiples.windows(2) {
        group.copy(machine, &pair[1], &pair[0]);
        group.add(machine, &pair[1], Sign::Plus, &point, true);
    }
    group.load(machine, &point, &members)?;

    while bits < length {
        bits += WINDOW;
        // An even digit is an odd one that is added before the last doublings.
        let digit = digit(&exponent, length - bits);
        for left in (0..WINDOW as u32).rev() {
            let adds = digit.trailing_zeros() == left;
            group.double(machine, &point, adds);
            if adds {
                let sign = if digit > 0 { Sign::Plus } else { Sign::Minus };
                let multiple = &multiples[(digit.unsigned_abs() >> (left + 1)) as usize];
                group.add(machine, &point, sign, multiple, false);
            }
        }
        let phase =
            if bits < length { Phase::Stage1 { from: 0, b1, bits } } else { Phase::Powered { b1 } };
        if machine.pump()? {
            machine.context.advance(members.len(), phase);
        }
        if bits == length || machine.is_check_due() {
            let began = machine.begin_check()?;
            let checked = check(machine, group, &point, &members, &curves, phase)?;
            machine.end_check(began);
            exponent.check()?;
            machine.context.advance(members.len(), phase);
            machine.context.accept(checked)?;
        }
    }
    Ok(())
}

/// Reads the points, and checks the host's copies against the curve's equation.
fn check(
    machine: &mut Machine,
    group: Group,
    point: &Point,
    members: &[Member],
    curves: &[Edwards],
    phase: Phase,
) -> Checked<Vec<Member>> {
    let mut read =
        |register: Register| machine.read_all(register).map(|it| it.into_iter().map(Arc::new));
    let coordinates = read(point[0])?.zip(read(point[1])?).zip(read(point[2])?);
    let members = members.iter().zip(coordinates);
    let members = Vec::from_iter(
        members.map(|(it, ((x, y), z))| Member::new(it.sigma, phase, vec![x, y, z])),
    );
    group.load(machine, point, &members)?;
    group.check(machine, point, curves).map(|()| members)
}
