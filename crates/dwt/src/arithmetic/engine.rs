//! The engines, by name.

use std::fmt;
use std::str::FromStr;

use crate::arithmetic::channel::format::{Format, Native, Paired};
use crate::arithmetic::channel::odd::MAX_ODD;
use crate::error::Error;

/// The set of channels that a product is computed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Engine {
    /// Double-precision floats, about 18 bits a word.
    Fft,
    /// Three 30-bit primes, with no rounding and no floats; 33 to 38 bits a word.
    Ntt,
    /// Floats for the high bits and one prime for the low, about 33 bits a word.
    Hybrid,
    /// Pairs of single-precision floats, about 15 bits a word, for a device without double
    /// precision. It is slower than `Ntt` and never chosen unasked. Its plans are statistical:
    /// where a proved one is needed, `Ntt` takes over.
    FftDs,
}

impl Engine {
    /// Every engine.
    pub const ALL: [Self; 4] = [Self::Fft, Self::Ntt, Self::Hybrid, Self::FftDs];

    /// The name that the command line takes.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Fft => "fft",
            Self::Ntt => "ntt",
            Self::Hybrid => "hybrid",
            Self::FftDs => "fft-ds",
        }
    }

    pub const fn has_float(self) -> bool {
        !matches!(self, Self::Ntt)
    }

    pub const fn needs_fp64(self) -> bool {
        matches!(self, Self::Fft | Self::Hybrid)
    }

    /// A float's bits in this engine's tables.
    pub fn encode(self, value: f64) -> i64 {
        if self == Self::FftDs { Paired::encode(value) } else { Native::encode(value) }
    }

    /// The greatest odd factor of a length.
    pub const fn max_odd(self) -> usize {
        if matches!(self, Self::FftDs) { Paired::MAX_ODD } else { MAX_ODD }
    }

    pub const fn primes(self) -> usize {
        match self {
            Self::Fft | Self::FftDs => 0,
            Self::Ntt => 3,
            Self::Hybrid => 1,
        }
    }

    /// The float channel, if there is one, and a channel for each prime.
    pub const fn channels(self) -> usize {
        self.has_float() as usize + self.primes()
    }

    /// The bytes that a word takes in all channels together.
    pub const fn word_bytes(self) -> u32 {
        8 * self.has_float() as u32 + 4 * self.primes() as u32
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Engine {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let engine = Self::ALL.into_iter().find(|engine| engine.name().eq_ignore_ascii_case(name));
        engine.ok_or_else(|| Error::UnknownEngine(name.to_owned()))
    }
}
