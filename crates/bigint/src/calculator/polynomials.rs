//! The public products of polynomials.

use std::num::NonZeroU64;

use dashu_int::{IBig, UBig};
use residuum_ntt::Coefficients;

use super::{Calculator, bits};
use crate::polynomial::{Multiply, Size};
use crate::{Error, Result, Task, from_limbs, polynomial};

/// Coefficients run from the constant term up. A product of m and n terms has m + n − 1, or none if
/// either has none, and keeps any zeros on top. The same array as both operands is squared, which is faster.
impl Calculator<'_> {
    /// The product of two polynomials over the integers.
    ///
    /// ```
    /// # use residuum_bigint::{Calculator, IBig};
    /// let (a, b) = ([1, 1].map(IBig::from), [-1, 1].map(IBig::from));
    /// assert_eq!(Calculator::default().poly_multiply(&a, &b)?, [-1, 0, 1].map(IBig::from));
    /// # Ok::<(), residuum_bigint::Error>(())
    /// ```
    pub fn poly_multiply(&mut self, a: &[IBig], b: &[IBig]) -> Result<Vec<IBig>> {
        let widths = [a, b].map(polynomial::width);
        self.check_terms(a.len() + b.len(), 64 * (widths[0] + widths[1]) as u64)?;
        let first = polynomial::to_limbs(a, widths[0]);
        let second = (!std::ptr::eq(a, b)).then(|| polynomial::to_limbs(b, widths[1]));
        let a = Coefficients::signed(&first, widths[0])?;
        let b = Coefficients::signed(second.as_ref().unwrap_or(&first), widths[1])?;
        let (mut product, width) = self.poly_limbs(a, b)?;
        Ok(product.chunks_mut(width).map(polynomial::number).collect())
    }

    /// The product of two polynomials modulo any number but 0, with its coefficients reduced.
    pub fn poly_multiply_mod(
        &mut self,
        a: &[IBig],
        b: &[IBig],
        modulus: &UBig,
    ) -> Result<Vec<UBig>> {
        let limbs = modulus.as_words();
        if limbs.is_empty() {
            return Err(Error::DivisionByZero);
        } else if a.is_empty() || b.is_empty() {
            return Ok(Vec::new());
        }
        self.check_terms(a.len() + b.len(), 128 * limbs.len() as u64)?;
        let longest = 64 * polynomial::width(a).max(polynomial::width(b)) as u64;
        let task = Task::Division { dividend: longest, divisor: bits(modulus) };
        let mut residues =
            |it| self.run(task, |worker| polynomial::to_residues(worker, it, modulus));
        let (first, second) =
            (residues(a)?, (!std::ptr::eq(a, b)).then(|| residues(b)).transpose()?);
        let mut product = vec![0; (a.len() + b.len() - 1) * limbs.len()];
        self.poly_multiply_mod_into(
            &mut product,
            &first,
            second.as_ref().unwrap_or(&first),
            limbs,
        )?;
        Ok(product.chunks(limbs.len()).map(from_limbs).collect())
    }

    /// Writes a·b in two's complement. `product` has the same number of limbs for each of its
    /// terms, and they must hold [`Coefficients::product_bits`].
    pub fn poly_multiply_into(
        &mut self,
        product: &mut [u64],
        a: Coefficients,
        b: Coefficients,
    ) -> Result<()> {
        let (terms, bits) = (a.product_terms(&b), a.product_bits(&b));
        let width = (product.len() / terms.max(1)).max(bits.div_ceil(64) as usize);
        check_length(product, terms, width)?;
        let task = self.check_terms(terms, bits)?;
        let limbs = a.limbs().len() + b.limbs().len() + product.len();
        let size = Size { terms: [a.terms(), b.terms()], bits, limbs };
        if terms == 0 || self.transform(size, product, &|it, to| it.multiply(to, a, b))? {
            return Ok(());
        }
        self.run(task, |worker| polynomial::multiply(worker, product, a, b))
    }

    /// Writes a·b modulo any number but 0. Every coefficient has as many limbs as `modulus`, and
    /// those of `a` and `b` need not be reduced.
    ///
    /// ```
    /// let mut product = [0; 3];
    /// let calculator = &mut residuum_bigint::Calculator::default();
    /// calculator.poly_multiply_mod_into(&mut product, &[1, 2], &[3, 1 << 40], &[1_000_000_007])?;
    /// assert_eq!(product, [3, 511_620_089, 23_240_159]);
    /// # Ok::<(), residuum_bigint::Error>(())
    /// ```
    pub fn poly_multiply_mod_into(
        &mut self,
        product: &mut [u64],
        a: &[u64],
        b: &[u64],
        modulus: &[u64],
    ) -> Result<()> {
        if modulus.iter().all(|&limb| limb == 0) {
            return Err(Error::DivisionByZero);
        }
        if let (&[word], [_, ..], [_, ..]) = (modulus, a, b) {
            let (word, terms) =
                (NonZeroU64::new(word).expect("it is not zero"), a.len() + b.len() - 1);
            let bits = u64::from(2 * word.ilog2() + terms.ilog2() + 2);
            check_length(product, terms, 1)?;
            self.check_terms(terms, bits)?;
            let size = Size { terms: [a.len(), b.len()], bits, limbs: 2 * terms + 1 };
            if self.transform(size, product, &|it, to| it.multiply_mod(to, a, b, word))? {
                return Ok(());
            }
        }
        let width = modulus.len();
        let (a, b) = (Coefficients::unsigned(a, width)?, Coefficients::unsigned(b, width)?);
        let (terms, modulus) = (a.product_terms(&b), UBig::from_words(modulus));
        check_length(product, terms, width)?;
        if terms == 0 {
            return Ok(());
        }
        let whole = self.poly_limbs(a, b)?.0;
        let task = Task::Division { dividend: a.product_bits(&b), divisor: bits(&modulus) };
        self.run(task, |worker| polynomial::reduce(worker, product, &whole, terms, &modulus))
    }

    fn transform(&mut self, size: Size, to: &mut [u64], multiply: Multiply) -> Result<bool> {
        let named = self.context.gpu.as_ref().filter(|gpu| gpu.is_named).map(|gpu| &gpu.device);
        self.context.polynomials.run(size, named, self.reporter.watcher.as_ref(), to, multiply)
    }

    /// The limbs of a·b, and how many each coefficient has.
    fn poly_limbs(&mut self, a: Coefficients, b: Coefficients) -> Result<(Vec<u64>, usize)> {
        let (terms, width) = (a.product_terms(&b), a.product_bits(&b).div_ceil(64));
        self.check_terms(terms, 64 * width)?;
        let mut product = vec![0; terms * width as usize];
        self.poly_multiply_into(&mut product, a, b)?;
        Ok((product, width as usize))
    }

    fn check_terms(&mut self, terms: usize, bits: u64) -> Result<Task> {
        let task = Task::Polynomial { terms: terms as u64, bits };
        self.check(task).map(|()| task)
    }
}

fn check_length(product: &[u64], terms: usize, width: usize) -> Result<()> {
    match terms.checked_mul(width) == Some(product.len()) {
        true => Ok(()),
        false => Err(Error::PolynomialBuffer { terms, width, available: product.len() }),
    }
}
