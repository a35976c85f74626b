//! Choosing the instruction set.

use std::{env, fmt};

use super::Simd;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use super::vector::Vector;
use crate::Scalar;

/// The environment variable that caps the level.
const CAP: &str = "RESIDUUM_SIMD";
/// Every level's name and width, narrowest first.
const LEVELS: [(&str, usize); 4] = [("portable", 1), ("neon", 2), ("avx2", 4), ("avx512", 8)];

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct Level(Proof);

#[derive(Clone, Copy, Debug)]
enum Proof {
    Portable,
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
}

/// `RESIDUUM_SIMD` names no level.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{CAP} is {0:?}, but must be avx512, avx2, neon or portable")]
pub struct LevelError(String);

/// Work that is generic over the instruction set, for [`Level::dispatch`].
pub trait WithSimd {
    /// What the work gives.
    type Output;
    /// Does the work on these lanes.
    fn with<S: Simd>(self, simd: S) -> Self::Output;
}

impl Level {
    /// The widest level, or the widest up to the one that `RESIDUUM_SIMD` names.
    pub fn chosen() -> Result<Self, LevelError> {
        match env::var_os(CAP).filter(|cap| !cap.is_empty()) {
            Some(cap) => Self::up_to(&cap.to_string_lossy()),
            None => Ok(Self::widest()),
        }
    }

    /// The widest level.
    pub fn widest() -> Self {
        Self::all()[0]
    }

    /// The widest level that is no wider than the one called `name`.
    pub fn up_to(name: &str) -> Result<Self, LevelError> {
        let cap = LEVELS.iter().find(|level| level.0.eq_ignore_ascii_case(name));
        cap.and_then(|cap| Self::all().into_iter().find(|level| level.width() <= cap.1))
            .ok_or_else(|| LevelError(name.to_owned()))
    }

    /// Every level that this processor has, widest first. AVX-512 needs Ice Lake, Zen 4 or later.
    pub fn all() -> Vec<Self> {
        let proofs = [
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx512().map(Proof::Avx512),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::new().as_avx2().map(Proof::Avx2),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::new().as_neon().map(Proof::Neon),
            Some(Proof::Portable),
        ];
        proofs.into_iter().flatten().map(Self).collect()
    }

    /// The number of lanes.
    pub fn width(self) -> usize {
        struct Width;
        impl WithSimd for Width {
            type Output = usize;
            fn with<S: Simd>(self, _: S) -> usize {
                S::WIDTH
            }
        }
        self.dispatch(Width)
    }

    /// Gives `work` this level's lanes.
    pub fn dispatch<W: WithSimd>(self, work: W) -> W::Output {
        match self.0 {
            Proof::Portable => work.with(Scalar),
            #[cfg(target_arch = "aarch64")]
            Proof::Neon(proof) => work.with(Vector(proof)),
            #[cfg(target_arch = "x86_64")]
            Proof::Avx2(proof) => work.with(Vector(proof)),
            #[cfg(target_arch = "x86_64")]
            Proof::Avx512(proof) => work.with(Vector(proof)),
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(LEVELS[self.width().ilog2() as usize].0)
    }
}
