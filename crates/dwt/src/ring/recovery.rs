//! What a ring reports of the errors that it put right.

use std::fmt;

/// Something that a ring put right by itself.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Recovery {
    /// A product failed its round-off check once and passed when repeated, which points to the
    /// hardware.
    Repeated {
        /// The round-off, or the coefficient over the product of the primes.
        roundoff: f64,
    },
    /// A product failed its round-off check twice, and the ring moved to a safer plan.
    Replanned {
        /// The round-off, or the coefficient over the product of the primes.
        roundoff: f64,
        /// The new plan.
        plan: String,
    },
    /// The device did not run blocks side by side, and for a while the ring uses kernels that never
    /// wait.
    Unfused,
}

impl Recovery {
    /// Whether a product failed its round-off check.
    pub fn is_roundoff(&self) -> bool {
        *self != Self::Unfused
    }
}

impl fmt::Display for Recovery {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Repeated { roundoff } => {
                write!(
                    formatter,
                    "round-off {roundoff:.3} did not recur when the step was repeated"
                )
            }
            Self::Replanned { roundoff, plan } => {
                write!(formatter, "round-off {roundoff:.3}; the step was redone with {plan}")
            }
            Self::Unfused => write!(
                formatter,
                "a block waited too long for its carries; carrying in two kernels for a while"
            ),
        }
    }
}
