//! How a number is tested. No option changes its verdict.

use std::str::FromStr;

use residuum_dwt::Engine;

use crate::{Error, Result};

/// Which residue a test gives. It never changes the verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Residue {
    /// 3^(N − 1) mod N, unless a number of over 2^18 bits has a small divisor.
    #[default]
    Auto,
    /// 3^(N − 1) mod N, unless the number has a small divisor.
    UnlessDivisible,
    /// a^(N − 1) mod N for this base a, from 2 up. genefer's is 2.
    Fermat(u32),
    /// LLR's: Proth's power plus 1, the last Lucas-Lehmer-Riesel term, or else 3^(N − 1) mod N.
    Llr,
    /// PRST's: Proth's power plus 1, Pocklington's power, Morrison's term, or else 3^(N − 1) mod N.
    Prst,
}

impl Residue {
    /// The base, where the residue is Fermat's.
    pub(super) fn base(self) -> u32 {
        if let Self::Fermat(base) = self { base } else { 3 }
    }

    /// Ends the name of a job whose states or results differ from the default's.
    pub(super) fn suffix(self) -> String {
        match self {
            Self::Auto | Self::UnlessDivisible => String::new(),
            Self::Fermat(base) => format!("-base{base}"),
            Self::Llr => "-llr".into(),
            Self::Prst => "-prst".into(),
        }
    }
}

/// Reads `auto`, `quick`, `fermat`, `llr`, `prst`, `genefer` or a base.
impl FromStr for Residue {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match &*name.trim().to_ascii_lowercase() {
            "auto" => Self::Auto,
            "quick" => Self::UnlessDivisible,
            "fermat" => Self::Fermat(3),
            "genefer" => Self::Fermat(2),
            "llr" => Self::Llr,
            "prst" => Self::Prst,
            base => Self::Fermat(base.parse().ok().filter(|&base| base >= 2).ok_or_else(|| {
                let names = "auto, quick, fermat, llr, prst, genefer, or a base from 2 to 2^32 - 1";
                Error::invalid(format!("there is no residue {name:?}; write {names}"))
            })?),
        })
    }
}

/// How a number is tested.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The engine, or `None` for the planner's choice.
    pub engine: Option<Engine>,
    /// Which residue to give.
    pub residue: Residue,
}
