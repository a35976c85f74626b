//! The engines, by name.

use std::fmt;
use std::str::FromStr;

use crate::arithmetic::channel::format::{Format, Native, Paired, Single};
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
    /// Single-precision floats for the high bits and two primes for the low, about 34 bits a word,
    /// for GPUs with slow or no double precision. `Ntt` takes over on a CPU, for proved plans,
    /// for digits in a base other than 2, and for convolutions.
    Hybrid32,
    /// `Hybrid32` with three primes, about 49 bits a word.
    Hybrid32Wide,
    /// `Hybrid32` with one prime, about 19 bits a word.
    Hybrid32Narrow,
}

/// The [format](Format) of an engine's floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Double,
    Paired,
    Single,
}

impl Engine {
    /// Every engine.
    pub const ALL: [Self; 7] = [
        Self::Fft,
        Self::Ntt,
        Self::Hybrid,
        Self::FftDs,
        Self::Hybrid32,
        Self::Hybrid32Wide,
        Self::Hybrid32Narrow,
    ];

    /// The engines that a CPU runs.
    pub const ON_CPU: [Self; 4] = [Self::Fft, Self::Ntt, Self::Hybrid, Self::FftDs];

    /// The name that the command line takes.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Fft => "fft",
            Self::Ntt => "ntt",
            Self::Hybrid => "hybrid",
            Self::FftDs => "fft-ds",
            Self::Hybrid32 => "hybrid32",
            Self::Hybrid32Wide => "hybrid32-wide",
            Self::Hybrid32Narrow => "hybrid32-narrow",
        }
    }

    /// The precision of the float channel, if there is one.
    #[doc(hidden)]
    pub const fn precision(self) -> Option<Precision> {
        match self {
            Self::Ntt => None,
            Self::Fft | Self::Hybrid => Some(Precision::Double),
            Self::FftDs => Some(Precision::Paired),
            Self::Hybrid32 | Self::Hybrid32Wide | Self::Hybrid32Narrow => Some(Precision::Single),
        }
    }

    /// Whether it runs only on a GPU.
    pub const fn needs_gpu(self) -> bool {
        matches!(self.precision(), Some(Precision::Single))
    }

    pub const fn has_float(self) -> bool {
        self.precision().is_some()
    }

    pub const fn needs_fp64(self) -> bool {
        matches!(self.precision(), Some(Precision::Double))
    }

    /// A float's bits in this engine's tables.
    pub fn encode(self, value: f64) -> i64 {
        match self.precision() {
            Some(Precision::Paired) => Paired::encode(value),
            Some(Precision::Single) => Single::encode(value),
            _ => Native::encode(value),
        }
    }

    /// The bytes that a word takes in the float channel.
    pub const fn float_bytes(self) -> u32 {
        match self.precision() {
            None => 0,
            Some(Precision::Single) => 4,
            Some(_) => 8,
        }
    }

    /// The greatest odd factor of a length.
    pub const fn max_odd(self) -> usize {
        if matches!(self, Self::FftDs) { Paired::MAX_ODD } else { MAX_ODD }
    }

    pub const fn primes(self) -> usize {
        match self {
            Self::Fft | Self::FftDs => 0,
            Self::Hybrid | Self::Hybrid32Narrow => 1,
            Self::Hybrid32 => 2,
            Self::Ntt | Self::Hybrid32Wide => 3,
        }
    }

    /// The float channel, if there is one, and a channel for each prime.
    pub const fn channels(self) -> usize {
        self.has_float() as usize + self.primes()
    }

    /// The channels whose words take 64 bits, and those whose words take 32.
    pub const fn channels_by_size(self) -> [u32; 2] {
        let wide = self.float_bytes() / 8;
        [wide, self.channels() as u32 - wide]
    }

    /// The bytes that a word takes in all channels together.
    pub const fn word_bytes(self) -> u32 {
        self.float_bytes() + 4 * self.primes() as u32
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
