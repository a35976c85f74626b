//! A ring modulo k·b^n + c, whose slots hold their residues divided by k.

use dashu_int::ops::RemEuclid;
use dashu_int::{IBig, UBig};
use num_modular::{ModularCoreOps, ModularUnaryOps};

use super::digits::{Converter, centred};
use super::host::OpenArithmetic;
use crate::arithmetic::encoding::Encoding;
use crate::arithmetic::form::Form;
use crate::backend::{Backend, DigitBackend, Instruction, Outcome};
use crate::error::Error;
use crate::table::Table;

pub struct Weighted {
    inner: Box<dyn DigitBackend>,
    converter: Converter,
    form: Form,
    modulus: UBig,
}

impl Weighted {
    /// `modulus` is the value of the encoding's form.
    pub fn new(
        inner: Box<dyn DigitBackend>,
        encoding: &Encoding,
        modulus: UBig,
        open: Option<OpenArithmetic>,
    ) -> Self {
        Self { inner, converter: Converter::new(encoding, open), form: encoding.modulus, modulus }
    }

    /// The j nearest zero for which k divides `value` + j·c.
    fn multiple_for(&self, value: &IBig) -> i64 {
        let k = u64::from(self.form.k);
        let residue = |x: &IBig| u64::try_from(x.rem_euclid(IBig::from(k))).expect("it is below k");
        let inverse = residue(&-IBig::from(self.form.c)).invm(&k).unwrap_or(0);
        let multiple = residue(value).mulm(inverse, &k);
        multiple.cast_signed() - if 2 * multiple > k { k.cast_signed() } else { 0 }
    }
}

impl Backend for Weighted {
    fn add_slot(&mut self) -> Result<(), Error> {
        self.inner.add_slot()
    }

    /// x/k is (x + j·c)/k + j·b^n, so a small x takes no long conversion.
    fn write(&mut self, slot: usize, member: usize, limbs: &[u64]) -> Result<(), Error> {
        let value = centred(UBig::from_words(limbs), &self.modulus);
        let multiple = self.multiple_for(&value);
        let low = (value + multiple * i64::from(self.form.c)) / self.form.k;
        self.inner.write_digits(slot, member, &self.converter.digits(low, multiple))
    }

    fn read(&mut self, slot: usize, member: usize, limbs: &mut Vec<u64>) -> Result<(), Error> {
        let held = self.converter.value(&self.inner.read_digits(slot, member)?);
        let value: UBig = (held * self.form.k).rem_euclid(self.modulus.as_ibig());
        value.as_words().clone_into(limbs);
        Ok(())
    }

    fn run(&mut self, list: &[Instruction], outputs: &[usize]) -> Result<Outcome, Error> {
        self.inner.run(list, outputs)
    }

    fn kernels(&self) -> [Vec<String>; 2] {
        self.inner.kernels()
    }

    fn table(&mut self) -> Option<&mut dyn Table> {
        self.inner.table()
    }
}
