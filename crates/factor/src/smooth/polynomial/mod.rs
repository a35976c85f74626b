//! Stage 2 by polynomials whose coefficients are residues.
//!
//! All of them are symmetric: p(0) + Σ p(k)·(X^k + X^−k), which is a polynomial in X + 1/X. So the
//! ring's convolution with a symmetric kernel multiplies them.
//!
//! | Module | Holds |
//! |---|---|
//! | `layout` | The sizes of a stage, with their time and memory |
//! | `tree` | The product of many linear factors |
//! | `chirp`, `kernel` | P−1, whose steps form a geometric progression |
//! | `resultant`, `division` | ECM, whose steps do not |

mod chirp;
mod division;
mod kernel;
mod layout;
mod resultant;
mod tree;

use residuum_dwt::{Plan, Register};

pub(super) use self::layout::{Layout, Room};
use super::context::{Checked, Context, require};
use super::machine::Machine;
use super::state::Member;
use super::{Method, Stage2Shape};

/// A stop waits for the next check if that is so near, and otherwise gives up the work since the last.
const STOP_SECONDS: f64 = 5.0;

/// Takes the first member through some or all of a `range` that starts at D/2 or above. P−1 ends
/// early, with no error, once it `is_needless`.
pub(super) fn run(
    context: &mut Context,
    (plan, layout): (Plan, Layout),
    range: [u64; 2],
    is_needless: &dyn Fn() -> bool,
) -> Checked {
    let (Layout { step, degree, terms }, method) = (layout, context.job.method);
    let seconds = layout.parts(method, &plan);
    let details = format!("; polynomials of degree {degree}, D = {step}, {terms} terms a block");
    let machine = &mut Machine::open(context, "stage 2", plan, layout::spares(method), &details)?;
    machine.open_table(layout.entries(method))?;
    let polynomials = Some([degree, layout.window()].map(|it| it as u64));
    let words = machine.ring.plan().words();
    machine.context.state.stage2 = Some(Stage2Shape { step, polynomials, words });
    match method {
        Method::Pm1 => chirp::run(machine, layout, seconds, range, is_needless),
        Method::Ecm { .. } => resultant::run(machine, layout, seconds, range),
    }
}

/// The `member` at `covered`, if the two `products` of its terms agree.
fn checked_product(
    machine: &mut Machine,
    member: &Member,
    covered: u64,
    products: [Register; 2],
) -> Checked<Member> {
    let next = member.with_product(covered, machine.read(products[0])?);
    require(*next.product() == machine.read(products[1])?, "the check of stage 2's product")?;
    if !member.product().is_zero() {
        machine.context.require_nonzero(next.product().is_zero())?;
    }
    Ok(next)
}
