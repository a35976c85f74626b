//! A product tree in the ring's table.
//!
//! A product of two polynomials is a convolution whose kernel is one of them, and whose window is
//! the other with part of its mirror image. A tree for n factors takes under 3n entries.

use residuum_dwt::{Convolution, Register};

use super::super::context::Checked;
use super::super::machine::Machine;

pub(super) struct Tree<'m, 'c, 'r, 'a, F> {
    pub machine: &'m mut Machine<'c, 'r, 'a>,
    /// A register that the tree overwrites.
    pub coefficient: Register,
    /// Gives the register of a linear factor's coefficient 0 or 1. Asking for 0 begins a new factor.
    pub factor: F,
}

impl<F: FnMut(&mut Machine, usize) -> Register> Tree<'_, '_, '_, '_, F> {
    /// Multiplies the next `count` factors, at least two, in the entries from `start` on. Gives the
    /// first of the outputs that are its coefficients.
    pub fn multiply(&mut self, count: usize, start: usize) -> Checked<usize> {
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
    pub fn store(&mut self, count: usize, centre: usize, mirrored: usize) -> Checked {
        let outputs = if count > 1 { Some(self.multiply(count, centre)?) } else { None };
        for j in 0..=count {
            let coefficient = match outputs {
                Some(first) => {
                    self.machine.load(self.coefficient, first + j);
                    self.coefficient
                }
                None => (self.factor)(self.machine, j),
            };
            self.machine.store(centre + j, coefficient);
            if (1..=mirrored).contains(&j) {
                self.machine.store(centre - j, coefficient);
            }
            self.machine.pump()?;
        }
        Ok(())
    }
}
