//! What an operation will cost, known from its sizes before anything is allocated.

use std::f64::consts::LOG2_10;

/// Products shorter than this are too quick to count as work.
pub(crate) const LEAST_COUNTED_BITS: usize = 4096;

/// An operation by its sizes, for [`Calculator::check`](crate::Calculator::check).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are the operands' lengths in bits")]
pub enum Task {
    /// Copying a number of this many bits, or converting it to or from hex.
    Copy(u64),
    /// A product or a square of this many bits.
    Product(u64),
    /// A quotient and remainder.
    Division { dividend: u64, divisor: u64 },
    /// The square root of a number of this many bits.
    SquareRoot(u64),
    /// A modular power.
    Power { modulus: u64, exponent: u64 },
    /// The gcd or the Jacobi symbol of numbers of this many bits.
    Gcd(u64),
    /// Writing a number of this many bits in decimal.
    Print(u64),
    /// Reading a decimal number of this many bits.
    Read(u64),
    /// This many decimals of π.
    Pi(u64),
    /// A product tree whose root has these bits, of which so many levels are kept.
    Tree { bits: u64, levels: u32 },
    /// A product of polynomials that has so many terms, of these bits each.
    Polynomial { terms: u64, bits: u64 },
}

/// Work is counted in bits of products. The factors come from counts and from peaks of memory.
pub(crate) struct Cost {
    /// The bits of the shortest product and of the longest.
    pub(crate) shortest: f64,
    pub(crate) longest: f64,
    /// The work in products of about that length.
    at_top: f64,
    /// The work at each halving of the length.
    per_level: f64,
    /// The bits of numbers and text that are held at once.
    pub(crate) held: f64,
    /// How many times the longest product's memory a CPU's transforms take together.
    pub(crate) transforms: f64,
    pub(crate) on_card: OnCard,
}

/// What of a task a GPU would save the host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnCard {
    /// Its long products, or no more than their time.
    Products,
    /// Also the sums and shifts between them.
    Numbers,
    /// Also the short products.
    Batches,
}

impl Task {
    pub(crate) fn cost(self) -> Cost {
        let scaled = |bits: f64, [longest, at_top, per_level, held, transforms]: [f64; 5]| Cost {
            shortest: if matches!(self, Self::Product(_)) { bits } else { 0.0 },
            longest: bits * longest,
            at_top: bits * at_top,
            per_level: bits * per_level,
            held: bits * held,
            transforms,
            on_card: match self {
                Self::Pi(_) => OnCard::Batches,
                Self::Division { .. } | Self::SquareRoot(_) | Self::Print(_) | Self::Read(_) => {
                    OnCard::Numbers
                }
                _ => OnCard::Products,
            },
        };
        match self {
            Self::Copy(bits) => scaled(bits as f64, [0.0, 0.0, 0.0, 5.0, 0.0]),
            Self::Product(bits) => scaled(bits as f64, [1.0, 1.0, 0.0, 3.0, 1.0]),
            Self::Division { dividend, divisor } => {
                let (dividend, quotient) = (dividend as f64, dividend.saturating_sub(divisor));
                let longest =
                    (quotient as f64).clamp(divisor as f64, 2.0 * divisor as f64).min(dividend);
                let at_top = 4.0 * quotient as f64 + longest;
                Cost { longest, at_top, ..scaled(dividend, [0.0, 0.0, 0.0, 4.0, 2.5]) }
            }
            Self::SquareRoot(bits) => scaled(bits as f64, [0.5, 4.0, 0.0, 4.0, 1.5]),
            Self::Power { modulus, exponent } => {
                scaled(modulus as f64, [2.0, 7.0 * exponent as f64, 0.0, 20.0, 6.0])
            }
            Self::Gcd(bits) => scaled(bits as f64, [0.75, 0.0, 15.0, 10.0, 2.5]),
            Self::Print(bits) => scaled(bits as f64, [1.0, 7.0, 1.2, 9.0, 1.25]),
            Self::Read(bits) => scaled(bits as f64, [0.9, 0.7, 0.85, 7.0, 1.5]),
            Self::Pi(decimals) => scaled(decimals as f64 * LOG2_10, [2.0, 20.0, 8.0, 20.0, 1.7]),
            Self::Tree { bits, levels } => {
                scaled(bits as f64, [1.0, 1.0, 1.0, 4.0 + f64::from(levels), 1.0])
            }
            Self::Polynomial { terms, bits } => {
                scaled(terms as f64 * bits.max(64) as f64, [1.0, 1.0, 0.0, 6.0, 1.0])
            }
        }
    }
}

impl Cost {
    /// The work in products of at least `bits`.
    pub(crate) fn work_from(&self, bits: usize) -> f64 {
        let excess = self.longest / bits.max(1) as f64;
        if excess < 1.0 { 0.0 } else { self.at_top + self.per_level * excess.log2() }
    }
}
