//! Stage 2 of P−1 by polynomials, after Montgomery and Silverman (1990).
//!
//! Let f(X) = ∏ (X − x^−j) over the j below D that are prime to it, and r = x^D. The term f(r^i)
//! covers every number iD + j. With C(k) = k(k − 1)/2 we have ik = C(i + k) − C(i) − C(k), so up to
//! a unit the term is Σ h(k)·g(i + k), where h(k) = f(k)·r^−C(k) and g(k) = r^C(k) (Bluestein). One
//! product of polynomials thus gives a block of terms, at a cost for each that hardly grows with D.
//!
//! A product of polynomials is one product of integers, with a coefficient in each slot of a little
//! over 2p bits (Kronecker). That limits the method to exponents of a few million.
//!
//! The check is that h and each block are computed twice, from the host's residues, and agree. A
//! lasting fault of the ring would repeat, so the last power of each chirp is also found by squarings.

use dashu_int::UBig;
use dashu_int::ops::BitTest;
use residuum_bigint::Calculator;
use residuum_device::Device;
use residuum_dwt::{Modulus, Plan, Register};

use super::Stage2Shape;
use super::context::{Checked, Context, require};
use super::costs::squaring_seconds;
use super::machine::{Machine, RING_SLOTS};
use super::pairing::{STEPS, is_baby};
use super::pm1::raise;
use super::state::{Member, checksum};

/// The longest product that one transform holds.
const MOST_PRODUCT_BITS: u64 = 1 << 31;
/// The memory that a product takes, with its coefficients and operands, in its own size.
const MEMORY_PER_PRODUCT: u64 = 15;
const REGISTERS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Layout {
    step: u64,
    /// φ(D), the degree of f.
    degree: u64,
    /// The terms in a block.
    terms: u64,
}

/// The limbs of a slot, which holds a sum of up to 2^16 products of residues.
fn slot_limbs(exponent: u64) -> u64 {
    (2 * exponent + 16).div_ceil(64)
}

impl Layout {
    /// The layouts, roughly from the smallest.
    pub fn all() -> impl Iterator<Item = Self> {
        let layouts =
            |(step, degree)| [1, 2, 4].map(|times| Self { step, degree, terms: times * degree });
        STEPS.into_iter().filter(|&(step, _)| step >= 30).flat_map(layouts)
    }

    pub fn fits(self, plan: &Plan, memory: u64, host_memory: u64) -> bool {
        let bytes = 8 * slot_limbs(plan.modulus().bits()) * (2 * self.degree + self.terms + 8);
        let ring = plan.memory_bytes(2 * REGISTERS + RING_SLOTS);
        8 * bytes <= MOST_PRODUCT_BITS
            && ring + MEMORY_PER_PRODUCT * bytes <= memory.min(host_memory)
    }

    /// The time for the primes in a range.
    pub fn seconds(self, plan: &Plan, [from, to]: [u64; 2]) -> f64 {
        let (bits, degree) = (plan.modulus().bits() as f64, self.degree as f64);
        // One slot's part of a product of integers, and moving a residue to or from the ring.
        let (slot, transfer) = match &plan.device {
            Device::Cpu(cpu) => {
                (bits * (6e-10 + 2.1e-9 / (cpu.threads as f64).sqrt()), 1e-6 + bits * 5e-11)
            }
            Device::Gpu(_) => (bits * 7e-10, 1e-4 + bits * 3e-11),
        };
        let product = 1.5 * squaring_seconds(plan);
        let terms = ((to - from) as f64 / self.step as f64).ceil();
        let blocks = (terms / self.terms as f64).ceil();
        let slots = degree * degree.log2() + 2.0 * degree * blocks + terms;
        let products =
            self.step as f64 / 2.0 + 3.0 * (degree + terms) + blocks * (2.0 * degree + 100.0);
        let transfers = degree * (3.0 + blocks) + 2.0 * terms;
        2.0 * (slots * slot + products * product + transfers * transfer)
    }
}

/// Coefficients modulo M, from the lowest.
type Polynomial = Vec<UBig>;

struct Stage<'m, 'c, 'r, 'a> {
    machine: &'m mut Machine<'c, 'r, 'a>,
    calculator: Calculator<'a>,
    modulus: Modulus,
    step: u64,
    registers: [Register; REGISTERS],
}

/// Takes the member from `covered` to `b2`.
pub(super) fn run(
    context: &mut Context,
    plan: Plan,
    layout: Layout,
    [mut covered, b2]: [u64; 2],
) -> Checked {
    let (Layout { step, degree, terms }, modulus) = (layout, plan.modulus().clone());
    let mut member = context.state.members[0].clone();
    context.state.stage2 = Some(Stage2Shape { step, polynomials: Some([degree, degree + terms]) });
    let machine = &mut Machine::open(context, "stage 2", plan, REGISTERS)?;
    let (registers, calculator) = (machine.registers()?, machine.context.calculator());
    let mut stage = Stage { machine, calculator, modulus, step, registers };

    let seal = |h: &Polynomial| checksum(h.iter().map(UBig::as_words));
    let witness = seal(&stage.reversed_h(&member, covered)?);
    let h = stage.reversed_h(&member, covered)?;
    while covered < b2 {
        let first = (covered + 1) / step;
        let count = terms.min(b2 / step + 1 - first);
        stage.calculator = stage.machine.context.calculator();
        covered = b2.min((first + count) * step - 1);
        let next = member.with_product(covered, stage.block(&member, &h, first, count)?);
        let agrees = *next.product() == stage.block(&member, &h, first, count)?;
        require(agrees && seal(&h) == witness, "the repetition of stage 2's block")?;
        member = next;
        stage.machine.context.advance(1, member.phase);
        stage.machine.context.accept(vec![member.clone()])?;
    }
    Ok(())
}

impl Stage<'_, '_, '_, '_> {
    /// The coefficients of h, from the highest.
    fn reversed_h(&mut self, member: &Member, covered: u64) -> Checked<Polynomial> {
        let ([power, _, stride, coefficient, _], inverse) = (self.registers, &member.residues[1]);
        self.machine.fill(power, inverse)?;
        self.machine.multiply(stride, power, power);
        let mut factors = Vec::new();
        for offset in (1..self.step).step_by(2) {
            if is_baby(offset, self.step, covered) {
                factors.push(vec![self.modulus.value() - self.machine.read(power)?, UBig::ONE]);
                self.machine.context.stop_if_asked()?;
            }
            self.machine.multiply(power, power, stride);
        }
        while factors.len() > 1 {
            let product = |pair: &[Polynomial]| match pair {
                [a, b] => self.multiply(a, b, 0..a.len() + b.len() - 1),
                _ => Ok(pair[0].clone()),
            };
            factors = factors.chunks(2).map(product).collect::<Checked<_>>()?;
        }
        let mut h = factors.remove(0);
        self.start_chirp(inverse, 0)?;
        for value in &mut h {
            self.machine.fill(coefficient, value)?;
            self.machine.multiply(coefficient, coefficient, power);
            *value = self.machine.read(coefficient)?;
            self.advance_chirp()?;
        }
        self.check_chirp(inverse, h.len() as u64)?;
        h.reverse();
        Ok(h)
    }

    /// The member's product times the `count` terms from the `first`.
    fn block(&mut self, member: &Member, h: &Polynomial, first: u64, count: u64) -> Checked<UBig> {
        let ([power, _, _, term, product], degree) = (self.registers, h.len() - 1);
        self.start_chirp(&member.residues[0], first)?;
        let mut g = Vec::new();
        for _ in 0..degree + count as usize {
            g.push(self.machine.read(power)?);
            self.advance_chirp()?;
        }
        self.check_chirp(&member.residues[0], first + g.len() as u64)?;
        self.machine.fill(product, member.product())?;
        for value in self.multiply(h, &g, degree..g.len())? {
            self.machine.fill(term, &value)?;
            self.machine.multiply(product, product, term);
        }
        self.machine.read(product)
    }

    /// Sets the first three registers to r^C(`index`), r^`index` and r, for r = `base`^D.
    fn start_chirp(&mut self, base: &UBig, index: u64) -> Checked {
        let [power, ratio, r, scratch, _] = self.registers;
        self.machine.fill(scratch, base)?;
        let triangular = UBig::from(index) * index.saturating_sub(1) / 2u8;
        for (to, from, exponent) in
            [(r, scratch, self.step.into()), (ratio, r, index.into()), (power, r, triangular)]
        {
            self.machine.fill(to, &UBig::ONE)?;
            raise(self.machine, to, &[from], &exponent, exponent.bit_len());
        }
        Ok(())
    }

    fn advance_chirp(&mut self) -> Checked {
        let [power, ratio, r, ..] = self.registers;
        self.machine.multiply(power, power, ratio);
        self.machine.multiply(ratio, ratio, r);
        self.machine.context.stop_if_asked()
    }

    /// Checks that the chirp has reached the power that a start at `index` gives.
    fn check_chirp(&mut self, base: &UBig, index: u64) -> Checked {
        let reached = self.machine.read(self.registers[0])?;
        self.start_chirp(base, index)?;
        let agrees = !reached.is_zero() && reached == self.machine.read(self.registers[0])?;
        require(agrees, "the check of stage 2's powers")
    }

    /// The `wanted` coefficients of a product.
    fn multiply(
        &mut self,
        a: &[UBig],
        b: &[UBig],
        wanted: std::ops::Range<usize>,
    ) -> Checked<Polynomial> {
        let slot = slot_limbs(self.modulus.bits()) as usize;
        let [a, b] = [a, b].map(|coefficients| {
            let mut limbs = vec![0; slot * coefficients.len()];
            for (place, value) in limbs.chunks_mut(slot).zip(coefficients) {
                place[..value.as_words().len()].copy_from_slice(value.as_words());
            }
            limbs
        });
        let mut product = vec![0; a.len() + b.len()];
        self.calculator.multiply_into(&mut product, &a, &b)?;
        let slots = product[slot * wanted.start..slot * wanted.end].chunks(slot);
        Ok(slots.map(|limbs| self.modulus.reduce(UBig::from_words(limbs))).collect())
    }
}
