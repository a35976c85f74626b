//! The number M that a run searches, and what its form tells of its factors.

use std::sync::OnceLock;

use dashu_int::UBig;
use residuum_bigint::{Calculator, Form, Options};
use residuum_device::Device;
use residuum_dwt::Modulus;
use residuum_job::Result;

/// A sieve of k·b^n + c reaches about this many bits of a factor's unknown part.
const SIEVED_BITS: f64 = 49.0;

#[derive(Clone, Debug)]
pub(super) struct Number {
    pub form: Form,
    /// Made at its first use, so that a long queue of jobs is cheap to check.
    modulus: OnceLock<Modulus>,
}

impl Number {
    pub fn new(form: Form) -> Self {
        Self { form, modulus: OnceLock::new() }
    }

    pub fn bits(&self) -> u64 {
        self.form.mersenne_exponent().unwrap_or_else(|| self.form.bits())
    }

    /// M, or its odd part.
    pub fn modulus(&self) -> Result<&Modulus> {
        if let Some(modulus) = self.modulus.get() {
            return Ok(modulus);
        }
        let options = Options { device: Some(Device::cpu(None)), ..Options::default() };
        let modulus = self.form.modulus(&mut Calculator::new(&options))?;
        Ok(self.modulus.get_or_init(|| modulus))
    }

    /// What is known to divide q − 1 for each prime q of M, unless q divides a smaller number of
    /// the same form. P−1 multiplies its exponent by this.
    pub fn known_order(&self) -> u64 {
        match self.form {
            Form { k: 1, b: 2, n, c: 1 } if n.is_power_of_two() => 4 * n,
            Form { k: 1, n, c: 1 | -1, .. } => 2 * n,
            _ => 2,
        }
    }

    /// P−1's base. Modulo 3^n ± 1 the order of 3 divides 2n, so 3 would find all factors at once.
    pub fn base(&self) -> u8 {
        if 3u64.pow(self.form.b.ilog(3)) == self.form.b { 5 } else { 3 }
    }

    /// The bits up to which such a number has usually been searched. GIMPS goes to about 77 at
    /// p = 140 million, and 3 further for each doubling.
    pub fn usual_bits_done(&self) -> f64 {
        match self.form.mersenne_exponent() {
            Some(p) => (3.0 * (p as f64).log2() - 4.2).round(),
            None => (SIEVED_BITS + (self.known_order() as f64).log2()).round(),
        }
    }

    /// A `power` of the base, changed so that it has an inverse even if the base divides M. It
    /// becomes 1 modulo the base, and stays as it is modulo the other primes of M.
    pub fn as_unit(&self, power: &UBig) -> Result<UBig> {
        let (base, mut power) = (self.base(), power.clone());
        if self.form.has_divisor(&base.into()) {
            let modulus = self.modulus()?;
            let mut others = modulus.value();
            others.remove(&base.into());
            while &power % base != 1 {
                power += &others;
            }
            power = modulus.reduce(power);
        }
        Ok(power)
    }
}
