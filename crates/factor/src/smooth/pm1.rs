//! Stage 1 of P−1: a power of a base a, under the Gerbicz-Li check.
//!
//! Block i takes the next L bits e(i) of the exponent, and u(i+1) = u(i)^(2^L)·a^e(i). With
//! D = u(0)···u(t−1) and S = e(0) + … + e(t−1),
//!
//! ```text
//! D · u(t) = u(0) · D^(2^L) · a^S
//! ```
//!
//! Each check starts D afresh from a verified u(0), so every saved state is verified, and L can
//! suit the device.

use std::sync::Arc;

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_dwt::{Operation, Plan, Register};

use super::context::{Checked, Context, require};
use super::exponent::Exponent;
use super::machine::Machine;
use super::state::{Member, Phase};

/// A kept stage 1 is a large base, which takes a product for each window of so many bits.
const WINDOW: usize = 4;
/// The squarings that a bit is worth with a large base.
pub(super) const EXTENSION_COST: f64 = 1.3;
/// A stop waits for up to two blocks.
const BLOCK_SECONDS: f64 = 0.5;
/// The squarings that a check's reads and writes are worth.
const CHECK_TRANSFERS: u64 = 100;

/// The member that is about to take stage 1 `from` the bound of `base` to `b1`.
pub(super) fn start(base: Arc<UBig>, from: u64, b1: u64) -> Member {
    Member::new(0, Phase::Stage1 { from, b1, bits: 0 }, vec![UBig::ONE.into(), base])
}

/// Queues `x` ← `x`^(2^`length`)·a^`bits`. `odd_powers` holds a, a³, a⁵…, or nothing if a is the
/// number's own small base, by which the ring multiplies at no cost.
pub(super) fn raise(
    machine: &mut Machine,
    x: Register,
    odd_powers: &[Register],
    bits: &UBig,
    mut length: usize,
) {
    let base = machine.context.job.number.base();
    while length > 0 {
        length -= 1;
        let multiplier = if odd_powers.is_empty() && bits.bit(length) { base } else { 1 };
        machine.push(Operation::square(x, x, multiplier.into()));
        if odd_powers.is_empty() || !bits.bit(length) {
            continue;
        }
        let lowest = length.saturating_sub(odd_powers.len().ilog2() as usize);
        let mut window = 1;
        for bit in ((lowest..length).find(|&bit| bits.bit(bit)).unwrap_or(length)..length).rev() {
            machine.push(Operation::square(x, x, 1));
            (window, length) = (2 * window + usize::from(bits.bit(bit)), bit);
        }
        machine.multiply(x, x, odd_powers[window / 2]);
    }
}

/// Takes the member to the end of stage 1.
pub(super) fn run(context: &mut Context, plan: Plan, [from, b1, mut bits]: [u64; 3]) -> Checked {
    let lead = if from == 0 { context.job.number.known_order() } else { 1 };
    let exponent = Exponent::new(lead, from, b1, context)?;
    require(bits < exponent.len(), "the check of stage 1's exponent")?;
    let block_length = (BLOCK_SECONDS / plan.estimated_seconds()) as u64;
    let block_length = block_length.min(4 * exponent.len().isqrt()).clamp(16, 1000);

    let mut member = context.state.members[0].clone();
    let check_seconds = (block_length + CHECK_TRANSFERS) as f64 * plan.estimated_seconds();
    let machine = &mut Machine::open(context, "stage 1", plan, 2, "")?;
    machine.expect_checks_of(check_seconds);
    let ([x, product, right], base) = (machine.registers()?, member.residues[1].clone());
    let odd_powers = machine.table(if from == 0 { 0 } else { 1 << (WINDOW - 1) })?;
    if let Some(&first) = odd_powers.first() {
        machine.fill(first, &base)?;
        machine.multiply(x, first, first);
        odd_powers.windows(2).for_each(|pair| machine.multiply(pair[1], pair[0], x));
        odd_powers.iter().for_each(|&power| machine.push(Operation::Transform(power)));
    }
    machine.fill(x, &member.residues[0])?;

    while bits < exponent.len() {
        let (length, mut sum) = (block_length.min(exponent.len() - bits), UBig::ZERO);
        machine.set(product, x);
        loop {
            let block = exponent.len() - bits - length..exponent.len() - bits;
            raise(machine, x, &odd_powers, &exponent.bits(block.clone()), length as usize);
            sum += exponent.bits(block);
            bits += length;
            if machine.pump()? {
                machine.context.advance(1, Phase::Stage1 { from, b1, bits });
            }
            if exponent.len() - bits < length || machine.is_check_due() {
                break;
            }
            machine.multiply(product, product, x);
        }
        let began = machine.begin_check()?;
        let power = Arc::new(machine.read(x)?);
        let next = match bits == exponent.len() {
            true => Member::new(0, Phase::Powered { b1 }, vec![power]),
            false => Member::new(0, Phase::Stage1 { from, b1, bits }, vec![power, base.clone()]),
        };
        // The base comes from the host again, so that a damaged table cannot agree with itself.
        let check_base = if from == 0 { &[][..] } else { &[x] };
        check_base.iter().try_for_each(|&register| machine.fill(register, &base))?;
        let high = &sum >> length as usize;
        machine.fill(right, &UBig::ONE)?;
        raise(machine, right, check_base, &high, high.bit_len());
        machine.multiply(right, right, product);
        raise(machine, right, check_base, &sum, length as usize);
        machine.fill(x, &member.residues[0])?;
        machine.multiply(right, right, x);
        // The host's copy is the one that gets saved, so it is the one to check.
        machine.fill(x, &next.residues[0])?;
        machine.multiply(product, product, x);
        let left = machine.read(product)?;
        // Zeroed memory satisfies the equation.
        require(!left.is_zero() && left == machine.read(right)?, "the Gerbicz-Li check")?;
        exponent.check()?;
        machine.end_check(began);
        member = next;
        machine.context.advance(1, member.phase);
        machine.context.accept(vec![member.clone()])?;
    }
    Ok(())
}
