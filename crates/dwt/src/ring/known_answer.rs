//! Known answers for any modulus, checked in linear time.
//!
//! With M the modulus and d a 64-bit prime, x = ⌊c·M/d⌋ has digits that look random, and d·x ≡ −r
//! for the remainder r. So any polynomial in such numbers is a fraction with a power of d below,
//! which the host can compute; and since d is prime to M, only one residue equals that fraction.

use std::collections::HashMap;

use dashu_int::ops::{DivRem, UnsignedAbs};
use dashu_int::{IBig, UBig};

use crate::arithmetic::encoding::Encoding;
use crate::backend::{Backend, Instruction, Operand, Outcome, Product, Sign, Subtrahend};
use crate::error::Error;
use crate::plan::Plan;

/// The greatest prime below 2^64. The order of 2 modulo it is above 2^32, so it divides no
/// Mersenne number in reach. If it divides another modulus, the check holds for the other factors.
const DIVISOR: u64 = u64::MAX - 58;

/// 2^64 over the golden ratio. Its powers give the inputs unrelated digits.
const SCRAMBLER: u64 = 0x9e37_79b9_7f4a_7c15;

/// The slots that [`check_plain`] and [`check_all`] overwrite.
pub const SLOTS: usize = 3;
pub const ALL_SLOTS: usize = 4;

/// Opens a plan with [`SLOTS`] slots, if it gives the known answer of [`check_plain`].
pub(crate) fn open_checked(plan: &Plan) -> Result<Box<dyn Backend>, Error> {
    let mut backend = plan.open_with_slots(SLOTS)?;
    check_plain(backend.as_mut(), plan)?;
    Ok(backend)
}

/// Computes ((x² − 2^a)⁴ − 2^b)·x, which takes every kernel of a primality test. One squaring
/// subtracts nothing, as in PRP, and both one in the middle of a list and its last subtract, as in
/// LL.
pub fn check_plain(backend: &mut dyn Backend, plan: &Plan) -> Result<(), Error> {
    let (encoding, third) = (&plan.encoding, plan.encoding.modulus.digits() / 3);
    // The host raises 2^a to a power, so a is small.
    let small = third.min((4099.0 / encoding.modulus.digit_bits()) as u64);
    let squarings = [(0, Some(small)), (1, None), (1, Some(2 * third))].map(|(from, bit)| {
        let subtrahend = plan.subtracting(bit.map(|bit| Subtrahend::of_bit(encoding, bit)));
        Instruction::Product(Product { subtrahend, ..Product::square(1, from) })
    });
    let product =
        [Instruction::Product(Product { right: Some(0.into()), ..Product::square(2, 1) })];
    if agrees(backend, plan, &[0], &[&squarings, &product])? {
        return Ok(());
    }
    let squares_agree = agrees(backend, plan, &[0], &[&squarings])?;
    let [squaring, others] = backend.kernels();
    Err(plan.wrong_answer(if squares_agree { others } else { squaring }))
}

/// Computes one value by every kind of instruction that the plan takes, with its inputs plain and
/// then kept transformed. It overwrites the first [`ALL_SLOTS`] of `slots`.
pub fn check_all(backend: &mut dyn Backend, plan: &Plan, slots: &[usize]) -> Result<(), Error> {
    let [a, b, x, y] = std::array::from_fn(|index| slots[index]);
    let product = |to, left: Operand, right: Option<Operand>, multiplier| {
        let product = Product { to, left, right, multiplier, subtrahend: None };
        plan.takes(product.growth()).then_some(Instruction::Product(product))
    };
    let sum = |a, sign, b| Some(Instruction::Sum { to: x, a, sign, b });
    let (plus, minus) = (Operand::sum, Operand::difference);
    let round = [
        product(x, x.into(), Some(a.into()), 1),
        product(x, b.into(), Some(x.into()), 2),
        product(y, a.into(), Some(b.into()), 1),
        product(x, x.into(), Some(minus(a, b)), 1),
        product(x, plus(x, y), Some(a.into()), 1),
        product(x, minus(y, x), Some(plus(b, a)), 1),
        product(y, minus(a, b), None, 1),
        sum(x, Sign::Plus, y),
        product(y, a.into(), None, 1),
        sum(y, Sign::Minus, x),
    ];
    let start = [
        Some(Instruction::Copy { to: x, from: b }),
        product(x, x.into(), None, 3),
        product(x, x.into(), None, 2),
    ];
    let transforms = [a, b].map(|slot| Some(Instruction::Transform { slot }));
    let list: Vec<_> =
        [&start[..], &round, &transforms, &round].concat().into_iter().flatten().collect();
    if agrees(backend, plan, &[a, b], &[&list])? {
        return Ok(());
    }
    Err(plan.wrong_answer(backend.kernels().concat()))
}

/// Fills the `inputs`, which no list writes, and runs the `lists`. Tells whether the result of the
/// last instruction is right in every member of the batch.
fn agrees(
    backend: &mut dyn Backend,
    plan: &Plan,
    inputs: &[usize],
    lists: &[&[Instruction]],
) -> Result<bool, Error> {
    plan.check_host_room(5)?;
    let (modulus, mut scale) = (plan.working_modulus(), 1_u64);
    let mut members = vec![HashMap::new(); plan.batch()];
    for (member, values) in members.iter_mut().enumerate() {
        for &slot in inputs {
            let (x, remainder) = (modulus.value() * (scale % DIVISOR)).div_rem(DIVISOR);
            backend.write(slot, member, x.as_words())?;
            values.insert(slot, Fraction { numerator: -IBig::from(remainder), power: 1 });
            scale = scale.wrapping_mul(SCRAMBLER);
        }
    }
    let mut output = 0;
    for list in lists {
        output = list.iter().rev().find_map(|it| it.target()).unwrap_or(output);
        let mut outcome = backend.run(list, &[output])?;
        if outcome == Outcome::Stalled {
            outcome = backend.run(list, &[output])?;
        }
        if !outcome.passed() {
            return Ok(false);
        }
    }
    for (member, mut values) in members.into_iter().enumerate() {
        for &instruction in lists.iter().copied().flatten() {
            values.extend(instruction.target().zip(evaluate(instruction, &values, &plan.encoding)));
        }
        let found = Fraction { numerator: backend.value(output, member)?.into(), power: 0 };
        let error = found.plus(Sign::Minus, &values[&output]).numerator;
        if !modulus.reduce(error.unsigned_abs()).is_zero() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// `numerator` / [`DIVISOR`]^`power`.
#[derive(Clone)]
struct Fraction {
    numerator: IBig,
    power: usize,
}

impl Fraction {
    fn plus(&self, sign: Sign, other: &Self) -> Self {
        let power = self.power.max(other.power);
        let [a, b] =
            [self, other].map(|it| &it.numerator * UBig::from(DIVISOR).pow(power - it.power));
        Self { numerator: if sign == Sign::Plus { a + b } else { a - b }, power }
    }
}

/// What an instruction writes, given the `values` of the slots.
fn evaluate(
    instruction: Instruction,
    values: &HashMap<usize, Fraction>,
    encoding: &Encoding,
) -> Option<Fraction> {
    let value = |Operand { slot, other }: Operand| match other {
        Some((sign, other)) => values[&slot].plus(sign, &values[&other]),
        None => values[&slot].clone(),
    };
    Some(match instruction {
        Instruction::Product(Product { left, right, multiplier, subtrahend, .. }) => {
            let [a, b] = [left, right.unwrap_or(left)].map(value);
            let (mut numerator, power) =
                (a.numerator * b.numerator * multiplier, a.power + b.power);
            if let Some(subtrahend) = subtrahend {
                numerator -= UBig::from(DIVISOR).pow(power) * subtrahend.worth(encoding);
            }
            Fraction { numerator, power }
        }
        Instruction::Sum { a, sign, b, .. } => value(Operand { slot: a, other: Some((sign, b)) }),
        Instruction::Copy { from, .. } => value(from.into()),
        Instruction::Transform { .. } | Instruction::Table(_) => return None,
    })
}

#[cfg(test)]
mod tests {
    use num_modular::ModularPow;
    use residuum_word::{is_prime, prime_factors};

    use super::*;

    #[test]
    fn the_divisor_divides_no_modulus() {
        assert!(is_prime(DIVISOR.into()));
        let mut order = DIVISOR - 1;
        for factor in prime_factors((DIVISOR - 1).into()).into_iter().map(|p| p as u64) {
            while order.is_multiple_of(factor) && 2_u64.powm(order / factor, &DIVISOR) == 1 {
                order /= factor;
            }
        }
        assert!(order > 1 << 40);
    }
}
