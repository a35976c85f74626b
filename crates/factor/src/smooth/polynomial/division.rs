//! Products and remainders of symmetric polynomials that are held in registers.
//!
//! A divisor need not be monic. A remainder is scaled by a power of its leading coefficient instead,
//! so nothing is inverted, and every equation holds modulo a known factor too.
//!
//! A polynomial carries the value that it should have at X = 1, which is computed from its operands'
//! values. A wrong coefficient anywhere leaves the two apart in every result that depends on it.

use residuum_dwt::{Convolution, Register};

use super::super::context::Checked;
use super::super::machine::Machine;
use super::tree::Tree;

pub(super) struct Polynomial {
    /// From coefficient 0 up.
    pub coefficients: Vec<Register>,
    pub value: Register,
}

/// The linear factor y + z·(X + 1/X), as [y, z].
pub(super) type Factor = [Register; 2];

/// A polynomial F with its reciprocal I. The leading coefficients of F·I are −`scale` and then zeros.
pub(super) struct Divisor {
    polynomial: Polynomial,
    reciprocal: Vec<Register>,
    scale: Register,
}

pub(super) struct Algebra<'m, 'c, 'r, 'a> {
    pub machine: &'m mut Machine<'c, 'r, 'a>,
    zero: Register,
    one: Register,
    scratch: Register,
    /// The registers that are out of use.
    free: Vec<Register>,
}

/// Multiplies `value` by a factor's value at X = 1.
pub(super) fn multiply_by(
    machine: &mut Machine,
    value: Register,
    [y, z]: Factor,
    scratch: Register,
) {
    machine.set(scratch, y + z);
    machine.multiply(value, value, scratch + z);
}

impl<'m, 'c, 'r, 'a> Algebra<'m, 'c, 'r, 'a> {
    pub fn new(machine: &'m mut Machine<'c, 'r, 'a>) -> Checked<Self> {
        let [zero, one, scratch] = machine.registers()?;
        machine.fill(one, &1u8.into())?;
        Ok(Self { machine, zero, one, scratch, free: Vec::new() })
    }

    fn register(&mut self) -> Checked<Register> {
        self.free.pop().map_or_else(|| self.machine.register(), Ok)
    }

    pub fn copy(&mut self, from: Register) -> Checked<Register> {
        self.register().inspect(|&to| self.machine.set(to, from))
    }

    pub fn one(&mut self) -> Checked<Polynomial> {
        Ok(Polynomial { coefficients: vec![self.copy(self.one)?], value: self.copy(self.one)? })
    }

    pub fn duplicate(&mut self, from: &Polynomial) -> Checked<Polynomial> {
        let coefficients = from.coefficients.iter().map(|&it| self.copy(it));
        let coefficients = coefficients.collect::<Checked<_>>()?;
        Ok(Polynomial { coefficients, value: self.copy(from.value)? })
    }

    pub fn release(&mut self, Polynomial { coefficients, value }: Polynomial) {
        self.free.extend(coefficients.into_iter().chain([value]));
    }

    pub fn release_divisor(&mut self, Divisor { polynomial, reciprocal, scale }: Divisor) {
        self.free.extend(reciprocal.into_iter().chain([scale]));
        self.release(polynomial);
    }

    /// The value at X = 1 of the product of some `factors`.
    pub fn value_of(&mut self, factors: &[Factor]) -> Checked<Register> {
        let value = self.copy(self.one)?;
        for &factor in factors {
            multiply_by(self.machine, value, factor, self.scratch);
            self.machine.pump()?;
        }
        Ok(value)
    }

    /// `by` times `count` linear factors, each of which `next` gives in turn.
    pub fn multiply(
        &mut self,
        by: Polynomial,
        count: usize,
        mut next: impl FnMut(&mut Machine) -> Factor,
    ) -> Checked<Polynomial> {
        let (scratch, value, mut last) = (self.scratch, by.value, [self.zero; 2]);
        let factor = |machine: &mut Machine, j: usize| {
            if j == 0 {
                last = next(machine);
                multiply_by(machine, value, last, scratch);
            }
            last[j]
        };
        Tree { machine: self.machine, coefficient: scratch, factor }.store(count, 0, 0)?;
        let outputs = by.coefficients.len() + count;
        let window = self.mirrored(&by.coefficients, count);
        // The window is stored before any output is loaded.
        self.free.extend(by.coefficients);
        Ok(Polynomial { coefficients: self.convolve(count, &window, outputs)?, value })
    }

    /// The product of some `factors`, ready to divide with quotients of up to so many `terms`. Those
    /// are at most one more than the factors.
    pub fn divisor(&mut self, factors: &[Factor], terms: usize) -> Checked<Divisor> {
        let coefficients = if let [factor] = factors {
            vec![self.copy(factor[0])?, self.copy(factor[1])?]
        } else {
            let mut registers = factors.as_flattened().iter();
            let factor = |_: &mut Machine, _| *registers.next().expect("each factor has two");
            let mut tree = Tree { machine: self.machine, coefficient: self.scratch, factor };
            let first = tree.multiply(factors.len(), 0)?;
            self.load(first, factors.len() + 1)?
        };

        // Newton's iteration: if F·I = e + E·X^−d, then F·(e·I − I·E·X^−d) = e² + O(X^−2d).
        let (mut reciprocal, scale) = (vec![self.copy(self.one)?], self.register()?);
        self.machine.set(scale, self.zero - coefficients[factors.len()]);
        for level in (0..terms.next_power_of_two().ilog2()).rev() {
            let (known, length) = (reciprocal.len(), terms.div_ceil(1 << level));
            let padded = [&vec![self.zero; length - known][..], &reciprocal].concat();
            let error = self.leading_product(&coefficients, &padded, length - known)?;
            let lower = self.leading_product(&reciprocal, &error, error.len())?;
            self.free.extend(error);
            self.scale(&reciprocal, scale)?;
            self.machine.multiply(scale, scale, scale);
            reciprocal = [lower, reciprocal].concat();
        }
        let polynomial = Polynomial { coefficients, value: self.value_of(factors)? };
        Ok(Divisor { polynomial, reciprocal, scale })
    }

    /// A remainder, times the divisor's scale if there is anything to divide.
    pub fn remainder(&mut self, mut dividend: Polynomial, by: &Divisor) -> Checked<Polynomial> {
        let Divisor { polynomial: Polynomial { coefficients, value }, reciprocal, scale } = by;
        let degree = coefficients.len() - 1;
        if dividend.coefficients.len() <= degree {
            return Ok(dividend);
        }
        let top = dividend.coefficients.split_off(degree);
        self.free.extend(&top);
        let quotient = self.leading_product(reciprocal, &top, top.len())?;

        self.scale(&dividend.coefficients, *scale)?;
        let sum = self.scratch;
        self.machine.set(sum, quotient[0]);
        quotient[1..].iter().for_each(|&it| self.machine.set(sum, sum + it));
        self.machine.set(sum, sum + sum);
        self.machine.multiply(sum, sum - quotient[0], *value);
        self.machine.multiply(dividend.value, dividend.value, *scale);
        self.machine.set(dividend.value, dividend.value + sum);

        self.store(0, &quotient)?;
        let window = self.mirrored(coefficients, quotient.len() - 1);
        self.free.extend(&quotient);
        let multiple = self.convolve(quotient.len() - 1, &window, degree)?;
        for (&to, &term) in dividend.coefficients.iter().zip(&multiple) {
            self.machine.set(to, to + term);
        }
        self.free.extend(multiple);
        Ok(dividend)
    }

    fn scale(&mut self, coefficients: &[Register], by: Register) -> Checked {
        self.machine.share([by]);
        coefficients.iter().try_for_each(|&it| {
            self.machine.multiply(it, it, by);
            self.machine.pump().map(drop)
        })
    }

    /// The lowest `outputs` of the leading coefficients of a product, where there are as many of
    /// those as `right` has. The kernel's mirror image meets only the zeros past the window.
    fn leading_product(
        &mut self,
        left: &[Register],
        right: &[Register],
        outputs: usize,
    ) -> Checked<Vec<Register>> {
        self.store(0, &left[left.len() - right.len()..])?;
        self.convolve(right.len() - 1, right, outputs)
    }

    /// The coefficients from −`depth` up.
    fn mirrored(&self, coefficients: &[Register], depth: usize) -> Vec<Register> {
        let below = (1..=depth).rev().map(|k| coefficients.get(k).unwrap_or(&self.zero));
        below.chain(coefficients).copied().collect()
    }

    /// Convolves a `window` with the kernel of this `degree` that is in the first entries.
    fn convolve(
        &mut self,
        degree: usize,
        window: &[Register],
        outputs: usize,
    ) -> Checked<Vec<Register>> {
        let (first, inputs) = (degree + 1, window.len().min(outputs + 2 * degree));
        self.store(first, &window[..inputs])?;
        let cycle = first + inputs;
        self.machine.convolve(&Convolution { first, cycle, inputs, outputs, kernel: 0..first })?;
        self.load(first, outputs)
    }

    fn store(&mut self, first: usize, registers: &[Register]) -> Checked {
        (first..).zip(registers).try_for_each(|(entry, &from)| {
            self.machine.store(entry, from);
            self.machine.pump().map(drop)
        })
    }

    fn load(&mut self, first: usize, count: usize) -> Checked<Vec<Register>> {
        let load = |entry| {
            let to = self.register()?;
            self.machine.load(to, entry);
            self.machine.pump().map(|_| to)
        };
        (first..first + count).map(load).collect()
    }
}
