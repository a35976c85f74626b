//! Stage 2 of ECM by polynomials: the FFT continuation (Montgomery, 1992).
//!
//! A point's Edwards y = Y/Z gives the factor Y + Z·(X + 1/X). Let F be the product of the factors of
//! the n *babies* j < D/2 that are prime to the step D, and G that of the *giants* iD. Their resultant
//! is the product of all that pairing would multiply, and of the terms of composite numbers too.
//!
//! Each block of giants is multiplied into H = G mod F. Then a remainder tree finds H at each baby.
//! Only the product of those values is saved, so a long stage has several *rounds* of both steps.
//!
//! # The checks
//!
//! | A fault in | Is caught because |
//! |---|---|
//! | The walk to a baby or a giant | It moves the walk's point off the curve for good |
//! | A stored baby | The babies' product at X = 1 is taken from the walk, and again at the end |
//! | Any polynomial, or the product | The [values at X = 1](super::division) go into a second product, which must agree |

use std::time::{Duration, Instant};

use residuum_dwt::{Register, Sign};

use super::super::context::{Checked, require};
use super::super::group::{Group, curves};
use super::super::machine::Machine;
use super::super::pairing::giant_of;
use super::super::state::Phase;
use super::division::{Algebra, Factor, Polynomial, multiply_by};
use super::{Layout, STOP_SECONDS, checked_product};

/// A round lasts this long, or the time between saves if that is less.
pub(super) const ROUND: Duration = Duration::from_secs(600);
/// A round goes on until its blocks have taken this many times as long as the rest of it will.
pub(super) const BLOCKS_PER_OVERHEAD: f64 = 4.0;

/// Does one round, from `covered` towards `b2`.
pub(super) fn run(
    machine: &mut Machine,
    layout: Layout,
    [start_up, block, ending]: [f64; 3],
    [mut covered, b2]: [u64; 2],
) -> Checked {
    let (began, members) = (Instant::now(), machine.context.state.members[..1].to_vec());
    let (member, curves) = (&members[0], curves(&members));
    let (group, step) = (Group::open(machine, &members, None)?, layout.step);
    let [start, point, stride] =
        [group.point(machine)?, group.point(machine)?, group.point(machine)?];
    let ([product, second_product, walked, scratch], factor) =
        (machine.registers()?, [point[1], point[2]]);
    machine.may_stop = start_up + block + ending > STOP_SECONDS;
    let algebra = &mut Algebra::new(machine)?;

    group.load(algebra.machine, &start, &members)?;
    group.copy(algebra.machine, &point, &start);
    group.multiple(algebra.machine, &stride, &start, 2)?;
    algebra.machine.fill(walked, &1u8.into())?;
    let mut babies = Vec::new();
    for gap in layout.gaps() {
        (0..gap).for_each(|_| group.add(algebra.machine, &point, Sign::Plus, &stride, true));
        babies.push([algebra.copy(factor[0])?, algebra.copy(factor[1])?]);
        multiply_by(algebra.machine, walked, factor, scratch);
        algebra.machine.pump()?;
    }
    group.check(algebra.machine, &point, &curves)?;
    let divisor = algebra.divisor(&babies, layout.terms)?;

    let first = giant_of(covered + 1, step);
    group.multiple(algebra.machine, &stride, &start, step)?;
    group.multiple(algebra.machine, &point, &stride, first)?;
    let (mut next, end, mut remainder) = (first, giant_of(b2, step) + 1, algebra.one()?);
    let mut estimated = start_up;
    loop {
        let count = layout.terms.min((end - next) as usize);
        let multiple = algebra.multiply(remainder, count, |machine| {
            match next {
                _ if next == first => {}
                // An addition cannot take equal points.
                2 => group.double(machine, &point, true),
                _ => group.add(machine, &point, Sign::Plus, &stride, true),
            }
            next += 1;
            factor
        })?;
        remainder = algebra.remainder(multiple, &divisor)?;
        algebra.machine.flush()?;
        algebra.machine.put_off_stops(block + ending > STOP_SECONDS);

        (covered, estimated) = (b2.min(next * step - step / 2), estimated + block);
        let (context, spent) = (&mut *algebra.machine.context, began.elapsed());
        let settings = context.run.settings;
        // Twice the time that another block and the ending should take, at the pace so far.
        let reserve = spent.mul_f64(2.0 * (block + ending) / estimated);
        let is_late = settings.deadline.is_some_and(|it| Instant::now() + reserve >= it);
        let is_long = estimated >= BLOCKS_PER_OVERHEAD * (start_up + ending)
            && spent >= settings.save_every.min(ROUND);
        if next == end || is_late || is_long || context.is_stopping {
            break;
        }
        context.advance(1, Phase::Stage2 { b1: member.phase.bounds()[0], covered });
    }
    group.check(algebra.machine, &point, &curves)?;
    algebra.release_divisor(divisor);

    let products = [product, second_product];
    products.into_iter().try_for_each(|it| algebra.machine.fill(it, member.product()))?;
    evaluate(algebra, remainder, &babies, products)?;
    let stored = algebra.value_of(&babies)?;
    require(machine.read(stored)? == machine.read(walked)?, "the check of stage 2's babies")?;
    let next = checked_product(machine, member, covered, products)?;
    machine.context.advance(1, next.phase);
    machine.context.accept(vec![next])
}

/// Multiplies the `products` by a polynomial's value at each of the `babies`, of which it has no
/// fewer than coefficients. The tree of divisors would not fit the memory, so each is made afresh.
fn evaluate(
    algebra: &mut Algebra,
    polynomial: Polynomial,
    babies: &[Factor],
    products: [Register; 2],
) -> Checked {
    if babies.len() == 1 {
        for (to, by) in products.into_iter().zip([polynomial.coefficients[0], polynomial.value]) {
            algebra.machine.multiply(to, to, by);
        }
        algebra.release(polynomial);
        return Ok(());
    }
    let (left, right) = babies.split_at(babies.len() / 2);
    for (half, mut polynomial) in [(left, algebra.duplicate(&polynomial)?), (right, polynomial)] {
        if let terms @ 1.. = polynomial.coefficients.len().saturating_sub(half.len()) {
            let divisor = algebra.divisor(half, terms)?;
            polynomial = algebra.remainder(polynomial, &divisor)?;
            algebra.release_divisor(divisor);
        }
        evaluate(algebra, polynomial, half, products)?;
    }
    Ok(())
}
