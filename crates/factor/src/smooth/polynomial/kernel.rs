//! The making of h: a product tree for f, and then the chirp.

use dashu_int::UBig;
use residuum_dwt::{Access, Operation};

use super::super::context::Checked;
use super::super::machine::Machine;
use super::chirp::Stage;
use super::tree::Tree;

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
        let mut gaps = self.layout.gaps();
        // One factor is 1 + u² − u·(X + 1/X).
        let factor = |machine: &mut Machine, j: usize| {
            if j == 0 {
                let gap = gaps.next().expect("f has a factor for each gap");
                (0..gap).for_each(|_| machine.multiply(u, u, stride));
                machine.multiply(coefficient, u, u);
                machine.set(coefficient, coefficient + one);
            } else {
                machine.set(coefficient, zero - u);
            }
            coefficient
        };
        let f = Tree { machine: self.machine, coefficient, factor }.multiply(degree, 0)?;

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
