//! The modulus of a ring.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use dashu_int::ops::{BitTest, EstimatedLog2};
use dashu_int::{IBig, UBig};

use crate::arithmetic::form::Form;
use crate::error::Error;
use crate::method::host::OpenArithmetic;
use crate::method::montgomery::Reduction;

/// The greatest exponent that a ring takes, and the most bits of any modulus.
pub const MAX_EXPONENT: u64 = u32::MAX as u64;

/// What a ring's residues are taken modulo: an odd number from 3 up. Clones share their digits.
///
/// A ring is fastest modulo k·b^n + c with small k and c, so say so if the number has that form.
///
/// ```
/// use residuum_dwt::{Modulus, UBig};
///
/// let proth = Modulus::of_form(3_u8.into(), 2_u8.into(), 20909, 1.into())?;
/// assert_eq!(proth, Modulus::new((UBig::from(3_u8) << 20909) + 1_u8)?);
/// assert_eq!((proth.bits(), proth.to_string().as_str()), (20911, "3·2^20909 + 1"));
/// # Ok::<(), residuum_dwt::Error>(())
/// ```
#[derive(Clone)]
pub struct Modulus(Kind);

#[derive(Clone)]
enum Kind {
    Mersenne(u64),
    Other(Arc<Number>, Option<OpenArithmetic>),
}

struct Number {
    value: UBig,
    form: Option<Form>,
    reduction: OnceLock<Arc<Reduction>>,
}

impl Modulus {
    /// 2^`exponent` − 1.
    pub const fn mersenne(exponent: u64) -> Self {
        Self(Kind::Mersenne(exponent))
    }

    /// Any odd number. It sees for itself whether that is k·2^n + c with small k and c.
    ///
    /// # Errors
    /// If the number is even, is below 3, or has more than [`MAX_EXPONENT`] bits.
    pub fn new(value: UBig) -> Result<Self, Error> {
        Self::checked(value, None)
    }

    /// `k`·`b`^`n` + `c`, for numbers of any size.
    ///
    /// # Errors
    /// As for [`new`](Self::new), or if the process may not have the memory. A number that is too
    /// large is not computed.
    pub fn of_form(k: UBig, b: UBig, n: u64, c: IBig) -> Result<Self, Error> {
        let is_constant = k.is_zero() || b < UBig::from(2_u8);
        let n = if is_constant { n.min(1) } else { n };
        let least_bits = f64::from(k.log2_bounds().0) + n as f64 * f64::from(b.log2_bounds().0);
        if !is_constant && least_bits >= MAX_EXPONENT as f64 + 1.0 {
            return Err(Error::LargeModulus);
        }
        match Form::new(k.clone(), &b, n, &c).filter(|form| form.n > 1) {
            Some(form) if form.is_mersenne() && form.n <= MAX_EXPONENT => {
                Ok(Self::mersenne(form.n))
            }
            form => {
                // The power, and the scratch of its last squaring.
                residuum_device::check_room(least_bits.max(0.0) as usize / 2)?;
                let value = IBig::from(b.pow(n as usize) * k) + c;
                Self::checked(value.try_into().unwrap_or_default(), form)
            }
        }
    }

    fn checked(value: UBig, form: Option<Form>) -> Result<Self, Error> {
        if value.bit_len() as u64 > MAX_EXPONENT {
            Err(Error::LargeModulus)
        } else if value < UBig::from(3_u8) {
            Err(Error::SmallModulus)
        } else if !value.bit(0) {
            Err(Error::EvenModulus)
        } else {
            let form = binary_form(&value).filter(|it| form.is_none() || it.is_mersenne()).or(form);
            Ok(Self::unchecked(value, form))
        }
    }

    pub(crate) fn unchecked(value: UBig, form: Option<Form>) -> Self {
        Self(match form {
            Some(form) if form.is_mersenne() => Kind::Mersenne(form.n),
            _ => Kind::Other(Arc::new(Number { value, form, reduction: OnceLock::new() }), None),
        })
    }

    /// Gives its rings faster arithmetic on the host, such as `residuum_bigint::arithmetic_for_rings`.
    /// Past a million bits that speeds up reading and writing outside base 2, and the one inverse
    /// that a number of no special form needs, which otherwise takes quadratic time.
    #[must_use]
    pub fn with_arithmetic(self, open: OpenArithmetic) -> Self {
        match self.0 {
            Kind::Other(number, _) => Self(Kind::Other(number, Some(open))),
            Kind::Mersenne(_) => self,
        }
    }

    pub(crate) fn arithmetic(&self) -> Option<OpenArithmetic> {
        if let Kind::Other(_, open) = self.0 { open } else { None }
    }

    /// Its length in bits: the p of 2^p − 1.
    pub fn bits(&self) -> u64 {
        match &self.0 {
            Kind::Mersenne(exponent) => *exponent,
            Kind::Other(number, _) => number.value.bit_len() as u64,
        }
    }

    /// The p of 2^p − 1, if it is such a number.
    pub fn mersenne_exponent(&self) -> Option<u64> {
        if let Kind::Mersenne(exponent) = self.0 { Some(exponent) } else { None }
    }

    /// The modulus as a number.
    pub fn value(&self) -> UBig {
        self.number().map_or_else(|| UBig::ones(self.bits() as usize), UBig::clone)
    }

    /// The least residue of `value`: in linear time modulo 2^p − 1, and otherwise by a division.
    ///
    /// # Panics
    /// If the modulus is zero.
    pub fn reduce(&self, value: UBig) -> UBig {
        match self.number() {
            Some(number) => value % number,
            None => Form::mersenne(self.bits()).reduce(value),
        }
    }

    /// The form by which a weighted transform might reduce.
    #[doc(hidden)]
    pub fn form(&self) -> Option<Form> {
        match &self.0 {
            Kind::Mersenne(exponent) => Some(Form::mersenne(*exponent)),
            Kind::Other(number, _) => number.form,
        }
    }

    /// The constants of Montgomery's method, which are made once. A Mersenne number needs none.
    pub(crate) fn reduction(&self) -> Option<&Arc<Reduction>> {
        let Kind::Other(number, open) = &self.0 else { return None };
        Some(number.reduction.get_or_init(|| Arc::new(Reduction::new(&number.value, *open))))
    }

    /// The exponent of the [reduction](Self::reduction). Until that is made, it is the likely one.
    pub(crate) fn reduction_exponent(&self) -> Option<u64> {
        let Kind::Other(number, _) = &self.0 else { return None };
        let made = number.reduction.get().map(|reduction| reduction.exponent);
        made.or_else(|| Reduction::exponents(self.bits()).next())
    }

    /// How an error names it.
    pub(crate) fn subject(&self) -> String {
        match (self.mersenne_exponent(), self.form()) {
            (Some(exponent), _) => format!("the exponent {exponent}"),
            (None, Some(form)) => format!("the modulus {form}"),
            (None, None) => format!("a modulus of {} bits", self.bits()),
        }
    }

    fn number(&self) -> Option<&UBig> {
        if let Kind::Other(number, _) = &self.0 { Some(&number.value) } else { None }
    }
}

/// `value` as k·2^n + c, with k below 2^n.
fn binary_form(value: &UBig) -> Option<Form> {
    [-1, 1, value.as_words()[0] as i32].into_iter().find_map(|c| {
        let even = UBig::try_from(IBig::from(value.clone()) - c).ok()?;
        let n = even.trailing_zeros().filter(|&n| even.bit_len() <= 2 * n)?;
        Form::new(even >> n, &2_u8.into(), n as u64, &c.into())
    })
}

/// Moduli are equal if their values are.
impl PartialEq for Modulus {
    fn eq(&self, other: &Self) -> bool {
        (self.bits(), self.number()) == (other.bits(), other.number())
    }
}

impl Eq for Modulus {}

impl Hash for Modulus {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.bits(), self.number()).hash(state);
    }
}

/// Its form if it has one, and otherwise its digits or their count.
impl fmt::Display for Modulus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.form() {
            Some(form) => form.fmt(formatter),
            None if self.bits() <= 128 => self.value().fmt(formatter),
            None => write!(formatter, "a number of {} bits", self.bits()),
        }
    }
}

impl fmt::Debug for Modulus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Modulus({self})")
    }
}

/// `value` modulo 2^`exponent` − 1, in linear time.
pub fn reduce(value: &UBig, exponent: u64) -> UBig {
    Form::mersenne(exponent).reduce(value.clone())
}
