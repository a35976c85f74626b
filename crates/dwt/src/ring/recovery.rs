//! What a ring reports of the errors that it put right.

/// Something that a ring put right by itself.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Recovery {
    /// A product failed its round-off check once and passed when repeated, which points to the
    /// hardware.
    #[error("round-off {roundoff:.3} did not recur when the step was repeated")]
    Repeated {
        /// The round-off, or the coefficient over the product of the primes.
        roundoff: f64,
    },
    /// A product failed its round-off check twice, and the ring moved to a safer plan.
    #[error("round-off {roundoff:.3}; the step was redone with {plan}")]
    Replanned {
        /// The round-off, or the coefficient over the product of the primes.
        roundoff: f64,
        /// The new plan.
        plan: String,
    },
    /// The device did not run blocks side by side, and for a while the ring uses kernels that never
    /// wait.
    #[error("a block waited too long for its carries; carrying in two kernels for a while")]
    Unfused,
}

impl Recovery {
    /// Whether a product failed its round-off check.
    pub fn is_roundoff(&self) -> bool {
        *self != Self::Unfused
    }
}
