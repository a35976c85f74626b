//! The making of h: a product tree for f, and then the chirp.
//!
//! A symmetric polynomial of degree n is held as its coefficients 0 … n. A product of two is a
//! convolution whose kernel is one of them, and whose window is the other with part of its mirror
//! image. A tree for n factors takes under 3n entries.

use dashu_int::UBig;
use residuum_dwt::{Access, Convolution, Operation, Register};

use super::super::context::Checked;
use super::super::machine::Machine;
use super::Stage;

/// The factors of f that are still to come.
struct Factors<'m, 'c, 'r, 'a> {
    machine: &'m mut Machine<'c, 'r, 'a>,
    /// The [gaps](super::Layout::gaps) between them.
    gaps: std::vec::IntoIter<u64>,
    /// The last factor's u, and x².
    u: Register,
    stride: Register,
    zero: Register,
    one: Register,
    coefficient: Register,
}

impl Stage<'_, '_, '_, '_> {
    /// Stores h in its entries. It overwrites the window and every register.
    pub(super) fn make_kernel(&mut self) -> Checked {
        let ([u, stride, coefficient], [zero, one]) = (self.chirp, self.products);
        let (degree, kernel) = (self.layout.degree, self.layout.kernel().start);
        self.machine.fill(zero, &UBig::ZERO)?;
        self.machine.fill(one, &UBig::ONE)?;
        self.load_base(u)?;
        self.machine.multiply(stride, u, u);
        self.machine.push(Operation::Transform(stride));
        let gaps = Vec::from_iter(self.layout.gaps()).into_iter();
        let f = Factors { machine: self.machine, gaps, u, stride, zero, one, coefficient }
            .multiply(degree, 0)?;

        // The entry of h(j) first holds r^(2j − 1), which takes r^(n² − j²) to the next lower j.
        let (odd_power, scale) = (u, one);
        self.load_base(self.spare)?;
        self.power(odd_power, self.spare, (self.layout.step / 2).into())?;
        self.machine.multiply(stride, odd_power, odd_power);
        self.machine.push(Operation::Transform(stride));
        for j in 1..=degree {
            self.machine.store(kernel + j, odd_power);
            self.machine.multiply(odd_power, odd_power, stride);
            self.machine.pump()?;
        }
        for j in (0..=degree).rev() {
            let entry = kernel + j;
            self.machine.load(coefficient, f + j);
            self.machine.multiply(coefficient, coefficient, scale);
            if j > 0 {
                self.machine.push(Operation::Table(Access::Multiply {
                    to: scale,
                    from: scale,
                    entry,
                }));
            }
            self.machine.store(entry, coefficient);
            self.machine.pump()?;
        }
        Ok(())
    }
}

impl Factors<'_, '_, '_, '_> {
    /// Multiplies the next `count` factors, at least two, in the entries from `start` on. Gives the
    /// first of the outputs that are its coefficients.
    fn multiply(&mut self, count: usize, start: usize) -> Checked<usize> {
        let (degree, first) = (count / 2, start + count / 2 + 1);
        self.store(degree, start, 0)?;
        self.store(count - degree, first + degree, degree)?;
        let (inputs, outputs, cycle) = (count + 1, count + 1, first + count + 1);
        self.machine.convolve(&Convolution {
            first,
            cycle,
            inputs,
            outputs,
            kernel: start..first,
        })?;
        Ok(first)
    }

    /// Stores the product of the next `count` factors from the entry `centre` on, and so many
    /// `mirrored` coefficients before it.
    fn store(&mut self, count: usize, centre: usize, mirrored: usize) -> Checked {
        let Self { u, stride, zero, one, coefficient, .. } = *self;
        let outputs = if count > 1 { Some(self.multiply(count, centre)?) } else { None };
        for j in 0..=count {
            match (outputs, j) {
                (Some(first), _) => self.machine.load(coefficient, first + j),
                // One factor is 1 + u² − u·(X + 1/X).
                (None, 0) => {
                    let gap = self.gaps.next().expect("f has a factor for each gap");
                    (0..gap).for_each(|_| self.machine.multiply(u, u, stride));
                    self.machine.multiply(coefficient, u, u);
                    self.machine.set(coefficient, coefficient + one);
                }
                (None, _) => self.machine.set(coefficient, zero - u),
            }
            self.machine.store(centre + j, coefficient);
            if (1..=mirrored).contains(&j) {
                self.machine.store(centre - j, coefficient);
            }
            self.machine.pump()?;
        }
        Ok(())
    }
}
