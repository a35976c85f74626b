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
    /// A plan's kernels did not compile or gave a wrong known answer, and another plan took its place.
    #[error("going on with {plan}, because {fault}")]
    FellBack {
        /// What went wrong, in this run or an earlier one.
        fault: String,
        /// The plan in use. If it is the one that failed, it passed when tried again.
        plan: String,
    },
}

impl Recovery {
    /// Whether a product failed its round-off check.
    pub fn is_roundoff(&self) -> bool {
        matches!(self, Self::Repeated { .. } | Self::Replanned { .. })
    }
}
