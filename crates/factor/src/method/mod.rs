//! Powers of two modulo a candidate, each method written once for every back end.

mod float;
mod integer;
mod ladder;
mod mixed;
mod mixed32;

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use residuum_lanes::{I64Lanes, Lanes, Number, U32Lanes};

pub(crate) use self::float::Float;
pub(crate) use self::integer::{Int24, Int32};
pub(crate) use self::ladder::Ladder;
pub(crate) use self::mixed::Mixed;
pub(crate) use self::mixed32::Mixed32;
use crate::level::Level;
use crate::{Error, MAX_BITS};

/// Shorter candidates are few, and the host tries them all.
pub(crate) const MIN_KERNEL_BITS: u32 = 34;

/// The arithmetic of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// Double precision for the high bits, and integers for the low 64.
    Mixed,
    /// Double precision alone.
    Fp64,
    /// Montgomery products on 32-bit multipliers.
    Int32,
    /// Montgomery products on 24-bit multipliers.
    Int24,
    /// Single precision for the high bits, and integers for the low 64.
    Mixed32,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 5] = [Self::Mixed, Self::Fp64, Self::Mixed32, Self::Int32, Self::Int24];

    /// The lengths of the factors that the method can find.
    pub fn bits(self) -> RangeInclusive<u32> {
        match self {
            Self::Mixed => mixed::BITS,
            Self::Mixed32 => mixed32::BITS,
            Self::Fp64 => MIN_KERNEL_BITS..=float::MAX_BITS,
            Self::Int32 | Self::Int24 => MIN_KERNEL_BITS..=MAX_BITS,
        }
    }

    /// The bits of Montgomery's radix for candidates of `bits` bits, or 0 if the method has none;
    /// and whether that leaves room to be lazy.
    pub(crate) fn radix(self, bits: u32) -> (u32, bool) {
        match self {
            Self::Mixed | Self::Fp64 => (0, true),
            Self::Mixed32 => (mixed32::RADIX_BITS, true),
            Self::Int32 => integer::radix(&[64, 96], bits),
            Self::Int24 => integer::radix(&[48, 72, 96], bits),
        }
    }

    pub(crate) fn ladder(self, level: &Level) -> Ladder {
        Ladder::new(level.exponent, level.bits, self.radix(level.bits).0)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Mixed => "mixed",
            Self::Mixed32 => "mixed32",
            Self::Fp64 => "fp64",
            Self::Int32 => "int32",
            Self::Int24 => "int24",
        })
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let named = Self::ALL.into_iter().find(|it| it.to_string().eq_ignore_ascii_case(name));
        named.ok_or_else(|| Error::UnknownMethod(name.to_owned()))
    }
}

/// Calls a function whose last type parameter is the [`Arithmetic`] of a method at a length.
macro_rules! with_arithmetic {
    ($method:expr, $bits:expr, $lanes:ty, $function:ident$(::<$type:ty>)?($($argument:expr),*)) => {{
        use $crate::method::{Float, Int24, Int32, Method, Mixed, Mixed32};
        let function = match ($method, $method.radix($bits)) {
            (Method::Mixed, _) => $function::<$($type,)? Mixed<$lanes>>,
            (Method::Mixed32, _) => $function::<$($type,)? Mixed32<$lanes>>,
            (Method::Fp64, _) => $function::<$($type,)? Float<$lanes>>,
            (Method::Int32, (64, _)) => $function::<$($type,)? Int32<$lanes, 2, true>>,
            (Method::Int32, (_, true)) => $function::<$($type,)? Int32<$lanes, 3, true>>,
            (Method::Int32, _) => $function::<$($type,)? Int32<$lanes, 3, false>>,
            (Method::Int24, (48, _)) => $function::<$($type,)? Int24<$lanes, 2, true>>,
            (Method::Int24, (72, _)) => $function::<$($type,)? Int24<$lanes, 3, true>>,
            (Method::Int24, (_, true)) => $function::<$($type,)? Int24<$lanes, 4, true>>,
            (Method::Int24, _) => $function::<$($type,)? Int24<$lanes, 4, false>>,
        };
        function($($argument),*)
    }};
}
pub(crate) use with_arithmetic;

/// The steps of a [`Ladder`], for candidates of one length.
pub(crate) trait Arithmetic<L: Lanes>: Copy {
    /// A candidate, prepared.
    type Modulus: Copy;
    /// A number modulo a candidate.
    type Residue: Copy;

    fn new(lanes: L, bits: L::U32) -> Self;

    fn modulus(self, q: Candidate<L>) -> Self::Modulus;

    /// 2 to the power of a ladder's `start`.
    fn start(self, exponent: L::U32) -> Self::Residue;

    /// x², divided by the radix, and doubled if so asked.
    fn square(self, q: &Self::Modulus, x: Self::Residue, doubles: bool) -> Self::Residue;

    /// After a step that did not double: the low 32 bits of the least residue r. If r ≥ q/4, they
    /// may be those of r − q.
    fn word(self, q: &Self::Modulus, x: Self::Residue) -> L::U32;
}

#[inline(always)]
fn join<L: Lanes>(lanes: L, high: L::U32, low: L::U32) -> L::I64 {
    high.widen().shift_left(lanes.u32(32)) | low.widen()
}

/// A number below 2^96.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<L: Lanes> {
    /// Bits 0 to 31.
    pub low: L::U32,
    /// Bits 32 to 95.
    pub high: L::I64,
}

impl<L: Lanes> Candidate<L> {
    #[inline(always)]
    pub fn new(lanes: L, value: u128) -> Self {
        Self { low: lanes.u32(value as u32), high: lanes.i64((value >> 32) as i64) }
    }

    /// The candidate `index` steps further on.
    #[inline(always)]
    pub fn after(self, index: L::U32, step: L::I64) -> Self {
        let low = index.mul_wide(step.low()).plus(self.low.widen());
        let high = index.mul_wide(step.high()).plus(self.high).plus(low.high().widen());
        Self { low: low.low(), high }
    }
}
