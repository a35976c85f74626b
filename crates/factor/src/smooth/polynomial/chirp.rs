//! Stage 2 of P−1 by polynomials, after Montgomery and Kruppa (2008).
//!
//! Let f(X) = ∏ (1 − uX)(X − u)/X, over u = x^j for the n numbers j < D/2 that are prime to an even
//! step D. Then f(x^(iD)) covers every number iD ± j. Its coefficients f(−n) … f(n) are symmetric.
//! With r = x^(D/2), h(j) = f(j)·r^(n² − j²) and g(k) = r^(k²), that value times a unit is the *term*
//!
//! ```text
//! t(i) = Σ h(j)·g(i + j) = g(i − n)·∏ (1 − uX)(X − u), where X = x^(iD)
//! ```
//!
//! So a convolution in the ring's table gives a block of terms, at a cost for each that hardly grows
//! with D. The table holds h, and a window of g that moves round it. Nothing needs 1/x.
//!
//! The terms cover composite numbers too. So if m is the least prime that does not divide D, they can
//! start at B2/m: each smaller prime has a multiple among them.
//!
//! # The checks
//!
//! | A fault in | Is caught because |
//! |---|---|
//! | h, or the making of any g | It lasts into the latest term, which is compared with the right side above |
//! | The table, or the convolution | The terms fail the ring's round-off check |
//! | The carry of a term, or the product | Each term is carried twice, into two products that must agree |

use std::ops::Range;

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_dwt::{Access, Convolution, Operation, Register};

use super::super::context::{Checked, require};
use super::super::machine::Machine;
use super::super::pairing::giant_of;
use super::super::pm1::raise;
use super::super::state::{Member, Phase};
use super::{Layout, STOP_SECONDS, checked_product};

pub(super) const REGISTERS: usize = 6;

pub(super) struct Stage<'m, 'c, 'r, 'a> {
    pub machine: &'m mut Machine<'c, 'r, 'a>,
    pub layout: Layout,
    /// The last verified member.
    member: Member,
    /// The next g(k), g(k + 1)/g(k), and r².
    pub chirp: [Register; 3],
    pub products: [Register; 2],
    pub spare: Register,
}

/// Takes the member from `covered` to `b2`, or until that `is_needless`.
pub(super) fn run(
    machine: &mut Machine,
    layout: Layout,
    [start_up, block, check]: [f64; 3],
    [covered, b2]: [u64; 2],
    is_needless: &dyn Fn() -> bool,
) -> Checked {
    let Layout { step, degree, terms } = layout;
    let member = machine.context.state.members[0].clone();
    let [g, ratio, second_ratio, first, second, spare] = machine.registers::<REGISTERS>()?;
    let (chirp, products) = ([g, ratio, second_ratio], [first, second]);
    let start = member.phase;
    let mut stage = Stage { machine, layout, member, chirp, products, spare };

    stage.machine.may_stop = start_up + block + check > STOP_SECONDS;
    stage.make_kernel()?;
    stage.machine.may_stop = block + check > STOP_SECONDS;
    stage.machine.expect_checks_of(check);

    let (mut next, end) = (giant_of(covered + 1, step), giant_of(b2, step) + 1);
    let window = Window { origin: next as i64 - degree as i64, cycle: layout.window() };
    let mut made = next.saturating_sub(degree as u64);
    stage.resume(made)?;
    while next < end && !is_needless() {
        let outputs = terms.min((end - next) as usize);
        let (first, wanted) = (next as i64 - degree as i64, next + (outputs + degree) as u64);
        stage.extend(window, made..wanted)?;
        let convolution = Convolution {
            first: window.entry(first),
            cycle: window.cycle,
            inputs: outputs + 2 * degree,
            outputs,
            kernel: layout.kernel(),
        };
        stage.machine.convolve(&convolution)?;
        (0..outputs).try_for_each(|output| stage.take_term(convolution.entry(output)))?;
        stage.machine.flush()?;

        (next, made) = (next + outputs as u64, wanted);
        let covered = b2.min(next * step - step / 2);
        // The first block is checked at once, so that a run with a short time limit gets somewhere.
        let is_first = stage.member.phase == start;
        let is_due = next == end || is_first || stage.machine.is_check_due();
        if is_due {
            let began = stage.machine.begin_check()?;
            stage.member = stage.check(covered, next - 1, convolution.entry(outputs - 1))?;
            stage.machine.end_check(began);
        }
        stage
            .machine
            .context
            .advance(1, Phase::Stage2 { b1: stage.member.phase.bounds()[0], covered });
        if is_due {
            stage.machine.context.accept(vec![stage.member.clone()])?;
        }
        if is_due && next < end {
            stage.resume(made)?;
        }
    }
    Ok(())
}

/// The entries that hold g(k), from k = `origin` on.
#[derive(Clone, Copy)]
struct Window {
    origin: i64,
    cycle: usize,
}

impl Window {
    fn entry(self, k: i64) -> usize {
        (k - self.origin) as usize % self.cycle
    }
}

impl Stage<'_, '_, '_, '_> {
    /// Sets the chirp to `k`, and both products to the verified one.
    fn resume(&mut self, k: u64) -> Checked {
        let (k, half) = (UBig::from(k), self.layout.step / 2);
        self.load_base(self.spare)?;
        for (to, exponent) in self.chirp.into_iter().zip([k.sqr(), k * 2u8 + 1u8, 2u8.into()]) {
            self.power(to, self.spare, exponent * half)?;
        }
        self.machine.push(Operation::Transform(self.chirp[2]));
        self.products.into_iter().try_for_each(|it| self.machine.fill(it, self.member.product()))
    }

    /// Stores g(k) for the next `range` of k, and as g(−k) too if the window has that.
    fn extend(&mut self, window: Window, range: Range<u64>) -> Checked {
        let [g, ratio, second_ratio] = self.chirp;
        for k in range.map(|k| k as i64) {
            // The next g comes from the entry that is stored last, so a fault in either lasts.
            if k > 0 && -k >= window.origin {
                self.machine.store(window.entry(-k), g);
            }
            let entry = window.entry(k);
            self.machine.store(entry, g);
            self.machine.share([ratio]);
            self.machine.push(Operation::Table(Access::Multiply { to: g, from: ratio, entry }));
            self.machine.multiply(ratio, ratio, second_ratio);
            self.machine.pump()?;
        }
        Ok(())
    }

    /// Multiplies each product by the term in an `entry`.
    fn take_term(&mut self, entry: usize) -> Checked {
        for product in &mut self.products {
            // A product that replaces the term takes it straight from its carry.
            self.machine.load(self.spare, entry);
            self.machine.multiply(self.spare, self.spare, *product);
            std::mem::swap(product, &mut self.spare);
        }
        self.machine.pump().map(drop)
    }

    /// The member at `covered`, if its products agree and the term `index` in an `entry` is right.
    /// It overwrites every register.
    fn check(&mut self, covered: u64, index: u64, entry: usize) -> Checked<Member> {
        let ([value, point, stride], [scratch, term], u) = (self.chirp, self.products, self.spare);
        let next = checked_product(self.machine, &self.member, covered, self.products)?;

        let Layout { step, degree, .. } = self.layout;
        self.load_base(u)?;
        self.power(value, u, UBig::from(index.abs_diff(degree as u64)).sqr() * (step / 2))?;
        self.power(point, u, UBig::from(index) * step)?;
        self.machine.multiply(stride, u, u);
        self.machine.push(Operation::Transform(stride));
        for gap in self.layout.gaps() {
            (0..gap).for_each(|_| self.machine.multiply(u, u, stride));
            self.machine.multiply(scratch, u, point);
            self.machine.multiply(scratch, scratch, value);
            self.machine.multiply(value, value - scratch, point - u);
            self.machine.pump()?;
        }
        self.machine.load(term, entry);
        self.machine.set(term, term - value);
        let holds = self.machine.read(term)?.is_zero();
        require(holds, "the check of stage 2's terms")?;
        // Zeroed registers would agree too.
        let is_alive = !self.machine.read(u)?.is_zero();
        require(is_alive, "the check for a power of zero").map(|()| next)
    }

    /// Sets a register to x, from the host.
    pub fn load_base(&mut self, to: Register) -> Checked {
        self.machine.fill(to, &self.member.residues[0])
    }

    /// Sets `to` to a power of another register.
    pub fn power(&mut self, to: Register, base: Register, exponent: UBig) -> Checked {
        let Some(top) = exponent.bit_len().checked_sub(1) else {
            return self.machine.fill(to, &UBig::ONE);
        };
        self.machine.set(to, base);
        raise(self.machine, to, &[base], &exponent, top);
        Ok(())
    }
}
