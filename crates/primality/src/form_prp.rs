//! Prime95's PRP test of k·b^n + c, with its five residue types.

use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::Gcd;
use num_modular::ModularUnaryOps;
use residuum_bigint::Form;

use crate::executor::Executor;
use crate::number::{divides_a_power, host_calculator};
use crate::power::{Base, Power};
use crate::ring::Slot;
use crate::{Result, TestError};

/// What a `PRP=` line says of a number M = k·b^n + c that is no Mersenne number. The number tested
/// is N = M/K, where K is the product of any known factors.
///
/// | `residue_type` | Residue, for the `base` a |
/// |---|---|
/// | 1 | a^(N − 1) mod N |
/// | 2 | a^((N − 1)/2) mod N |
/// | 3 | a^(N − c) mod N |
/// | 4 | a^((N − c)/2) mod N |
/// | 5 | a^(M − 1) mod M |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FormPrp {
    /// M.
    pub number: Form,
    /// a, from 2 up.
    pub base: u32,
    /// From 1 to 5.
    pub residue_type: u8,
}

impl FormPrp {
    /// The test with Prime95's defaults: base 3 and type 5.
    pub fn new(number: Form) -> Self {
        Self { number, base: 3, residue_type: 5 }
    }

    /// Says why the number with these known `factors` cannot be tested, without computing it.
    pub fn check(&self, factors: &[UBig]) -> Result<(), TestError> {
        let Self { number, base, residue_type } = *self;
        let reason = if let Some(objection) = number.objection(factors) {
            objection
        } else if base < 2 || !(1..=5).contains(&residue_type) {
            "the base must be at least 2, and the residue type from 1 to 5".to_owned()
        } else if number.has_divisor(&(factors.iter().product::<UBig>() << 1)) {
            "it is even; list its twos among the known factors".to_owned()
        } else if number.c.unsigned_abs() == 1 && share_a_root(&[number.k, number.b, base.into()]) {
            format!(
                "every such number without algebraic factors passes base {base}; ask for another"
            )
        } else {
            return Ok(());
        };
        Err(self.refusal(reason))
    }

    /// The type of the residue that the test gives. As in Prime95, type 5 is type 1 if there are no
    /// `factors`, and types 3 and 4 are types 1 and 2 unless the chain ends in n plain squarings.
    pub fn residue_type_with(&self, factors: &[UBig]) -> u8 {
        match self.residue_type {
            5 if factors.is_empty() => 1,
            variant @ (3 | 4) if !self.ends_in_squarings(factors) => variant - 2,
            other => other,
        }
    }

    /// Names the test in a folder's name.
    pub fn file_name(&self, factors: &[UBig]) -> String {
        let (number, base) = (self.number.file_name(), self.base);
        format!("{number}-base{base}-type{}", self.residue_type_with(factors))
    }

    /// Whether the test can have a proof.
    pub fn has_proof(&self, factors: &[UBig]) -> bool {
        self.ends_in_squarings(factors) && !self.is_halved()
    }

    /// Prime95 sizes a residue by log₂(k·2^n), rounded up.
    pub(crate) fn proof_bits(&self) -> u64 {
        self.number.n + u64::from(u64::BITS - (self.number.k - 1).leading_zeros())
    }

    /// Whether the chain raises to k·2^n, and leaves a^(c − 1) to the end.
    fn ends_in_squarings(&self, factors: &[UBig]) -> bool {
        let twice_base = UBig::from(self.base) << 1;
        let is_coprime = || self.number.remainder(&twice_base).gcd(&twice_base).is_one();
        self.number.b == 2 && (factors.is_empty() || self.residue_type == 5) && is_coprime()
    }

    fn is_halved(&self) -> bool {
        matches!(self.residue_type, 2 | 4)
    }

    pub(crate) fn refusal(&self, reason: impl ToString) -> TestError {
        TestError::BadForm { number: self.number.to_string(), reason: reason.to_string() }
    }
}

/// Whether positive `numbers` are all powers of one, by Euclid's algorithm on their logarithms.
fn share_a_root(numbers: &[u64]) -> bool {
    let common_root = |mut a: u64, &(mut b): &u64| {
        while a.min(b) > 1 {
            (a, b) = (a.min(b), a.max(b));
            b = b.is_multiple_of(a).then_some(b / a)?;
        }
        Some(a.max(b))
    };
    numbers.iter().try_fold(1, common_root).is_some()
}

/// What turns the last residue of a form's chain into its answer.
#[derive(Debug)]
pub(crate) struct FormTest {
    pub(crate) form: FormPrp,
    /// M, N and K.
    pub(crate) whole: UBig,
    cofactor: UBig,
    known: UBig,
    residue_type: u8,
    ends_in_squarings: bool,
}

impl FormTest {
    /// The test, and the power that it needs.
    pub(crate) fn new(form: FormPrp, factors: &[UBig]) -> Result<(Self, Power)> {
        form.check(factors)?;
        let (FormPrp { number, base, .. }, calculator) = (form, &mut host_calculator(Some(1)));
        let (whole, known) = (number.value(calculator)?, factors.iter().product());
        let (cofactor, _) = calculator.div_rem(&whole, &known)?;
        let odd_part = &whole >> whole.trailing_zeros().unwrap_or(0);
        if cofactor <= base.max(4).into() || divides_a_power(&odd_part, base, calculator)? {
            return Err(form.refusal(format!("it is too small, or a power of {base}")).into());
        }

        let residue_type = form.residue_type_with(factors);
        let ends_in_squarings = form.ends_in_squarings(factors);
        let exponent = match (ends_in_squarings, residue_type) {
            (true, _) => UBig::from(number.k) << number.n as usize,
            (false, 5) => &whole - 1u8,
            (false, _) => &cofactor - 1u8,
        } >> usize::from(form.is_halved());
        let modulus = number.modulus(calculator)?;
        let test = Self { form, whole, cofactor, known, residue_type, ends_in_squarings };
        Ok((test, Power { modulus, base: Base::Integer(base), exponent }))
    }

    /// The residue to report, and whether N is a probable prime.
    pub(crate) fn residue_and_verdict(
        &self,
        last: &UBig,
        executor: &mut Executor,
    ) -> Result<(UBig, bool)> {
        let (base, calculator) = (UBig::from(self.form.base), &mut host_calculator(Some(1)));
        let mut reduce = |value: &UBig| calculator.div_rem(value, &self.cofactor).map(|it| it.1);
        let mut times_power = |factor: &UBig, base: &UBig, exponent: UBig| {
            let compute = |executor: &mut Executor| {
                executor.ring.write(Slot::A, base)?;
                executor.power(Slot::A, &exponent, Slot::B)?;
                executor.ring.write(Slot::B, factor)?;
                executor.ring.multiply(Slot::A, Slot::B)?;
                executor.ring.read(Slot::A)
            };
            executor.confirmed(|_| false, compute)
        };

        let rest = (i128::from(self.form.number.c) - 1) >> u32::from(self.form.is_halved());
        let fermat = match rest {
            _ if !self.ends_in_squarings => last.clone(),
            0.. => times_power(last, &base, rest.unsigned_abs().into())?,
            _ => times_power(last, &self.inverse_of_base(), rest.unsigned_abs().into())?,
        };
        let reduced = reduce(&fermat)?;
        let passes = match self.residue_type {
            5 => reduced == reduce(&times_power(&UBig::ONE, &base, &self.known - 1u8)?)?,
            2 | 4 => reduced.is_one() || &reduced + 1u8 == self.cofactor,
            _ => reduced.is_one(),
        };
        let residue = match self.residue_type {
            5 => self.with_twos(fermat),
            3 | 4 => last.clone(),
            _ => reduced,
        };
        Ok((residue, passes && (&self.cofactor % &base).gcd(&base).is_one()))
    }

    /// 1/a modulo M, to which a is prime.
    fn inverse_of_base(&self) -> UBig {
        let base = u64::from(self.form.base);
        let inverse = (&self.whole % base).invm(&base).expect("the base is prime to the number");
        (&self.whole * (base - inverse) + 1u8) / base
    }

    /// a^(M − 1) mod M from its `residue` modulo the odd part of M, which is all that a ring holds.
    fn with_twos(&self, residue: UBig) -> UBig {
        let Some(twos @ 1..) = self.whole.trailing_zeros() else { return residue };
        let (odd_part, ring) = (&self.whole >> twos, ConstDivisor::new(UBig::ONE << twos));
        let wanted = ring.reduce(self.form.base).pow(&(&self.whole - 1u8));
        let multiple = (wanted - ring.reduce(residue.clone())) / ring.reduce(odd_part.clone());
        residue + odd_part * multiple.residue()
    }
}
