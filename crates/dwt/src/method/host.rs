//! The host's products and quotients of huge numbers, which reading and writing a ring need.

use dashu_int::UBig;
use dashu_int::ops::{BitTest, DivRem, ExtendedGcd, RemEuclid};

/// Below this length of the shorter operand, dashu is as fast as opening anything else.
const LEAST_BITS: usize = 1 << 15;

/// Arithmetic that is faster than dashu's on huge numbers. It is built on this crate, so it comes
/// from the caller. Each method gives `None` if it fails, and dashu then does the work.
pub trait FastArithmetic {
    /// `a`·`b`.
    fn multiply(&mut self, a: &UBig, b: &UBig) -> Option<UBig>;
    /// The quotient and the remainder.
    fn div_rem(&mut self, a: &UBig, b: &UBig) -> Option<(UBig, UBig)>;
    /// The gcd g, and an s below the `modulus` with s·`a` ≡ g.
    fn gcd_with_cofactor(&mut self, a: &UBig, modulus: &UBig) -> Option<(UBig, UBig)>;
}

/// Opens a [`FastArithmetic`].
pub type OpenArithmetic = fn() -> Box<dyn FastArithmetic>;

/// The arithmetic of one conversion. It frees its memory when it is dropped.
pub struct Host {
    open: Option<OpenArithmetic>,
    fast: Option<Box<dyn FastArithmetic>>,
}

impl Host {
    pub fn new(open: Option<OpenArithmetic>) -> Self {
        Self { open, fast: None }
    }

    fn fast(&mut self, bits: usize) -> Option<&mut Box<dyn FastArithmetic>> {
        let open = self.open.filter(|_| bits >= LEAST_BITS)?;
        Some(self.fast.get_or_insert_with(open))
    }

    pub fn multiply(&mut self, a: &UBig, b: &UBig) -> UBig {
        let fast = self.fast(a.bit_len().min(b.bit_len()));
        fast.and_then(|it| it.multiply(a, b)).unwrap_or_else(|| a * b)
    }

    pub fn div_rem(&mut self, a: &UBig, b: &UBig) -> (UBig, UBig) {
        let fast = self.fast(a.bit_len().saturating_sub(b.bit_len()).min(b.bit_len()));
        fast.and_then(|it| it.div_rem(a, b)).unwrap_or_else(|| a.div_rem(b))
    }

    pub fn gcd_with_cofactor(&mut self, a: &UBig, modulus: &UBig) -> (UBig, UBig) {
        let fast = self.fast(modulus.bit_len());
        fast.and_then(|it| it.gcd_with_cofactor(a, modulus)).unwrap_or_else(|| {
            let (gcd, cofactor, _) = a.gcd_ext(modulus);
            (gcd, cofactor.rem_euclid(modulus.as_ibig()))
        })
    }
}
