//! What a caller chooses about a transform.

use std::fmt::{Debug, Display};

use bytemuck::Pod;

/// The greatest length of a transform.
pub const MAX_LENGTH: usize = 1 << 30;
/// The greatest odd factor of a length.
pub(crate) const MAX_ODD: usize = 15;

/// The polynomial that products are reduced by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wrap {
    /// x^N − 1. Frequency f is the value at ω^f, for a root ω of order N.
    #[default]
    Cyclic,
    /// x^N + 1. Frequency f is the value at ψ^(2f+1), for a root ψ of order 2N.
    Negacyclic,
}

/// Where a transform puts each frequency. Coefficients are always in natural order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// Frequency f is at f. This takes one more pass, through a scratch copy.
    #[default]
    Natural,
    /// With N = m·2^k for an odd m, frequency t + m·r is at t·2^k plus r's k bits reversed.
    BitReversed,
}

/// The choices of an [`Ntt`](crate::Ntt) besides its prime and length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NttOptions {
    /// Cyclic or negacyclic.
    pub wrap: Wrap,
    /// The order of the frequencies.
    pub order: Order,
    /// The root of unity, to match another library's. See [`Ntt::root`](crate::Ntt::root).
    pub root: Option<u128>,
    /// Multiply on 24-bit limbs: for primes below 2^24 in `u32`, and below 2^48 in `u64`. Values
    /// of `u128` always use such limbs.
    pub limbs24: bool,
}

/// What holds a residue: `u32`, `u64`, or `u128` for a prime below 2^96.
pub trait Value:
    sealed::Sealed + Pod + Ord + Debug + Display + Send + Sync + Into<u128> + TryFrom<u128>
{
    /// The low bits of `number`.
    fn truncated(number: u128) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! values {
    ($($type:ty),*) => {$(
        impl sealed::Sealed for $type {}
        impl Value for $type {
            fn truncated(number: u128) -> Self {
                number as Self
            }
        }
    )*};
}

values!(u32, u64, u128);
