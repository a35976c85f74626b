//! π(x) by the formula of Xavier Gourdon, "Computation of pi(x): improvements to the Meissel,
//! Lehmer, Lagarias, Miller, Odlyzko, Deléglise and Rivat method" (2001):
//!
//! π(x) = A − B + C + D + Φ₀ + Σ.
//!
//! Let x^(1/3) ≤ y ≤ z ≤ √x, and let φ(n, b) count the numbers up to n with none of the first b
//! primes as a factor. Unfolding φ(x, π(y)) leaves Φ₀, and a *leaf* −μ(m)·φ(x/pm, π(p) − 1) for each
//! prime 19 < p ≤ y and each squarefree m in (z/p, z] whose prime factors lie in (p, y]. A leaf is
//! *easy* if m is prime and x/pm < p², when a table of π gives it; those make A, C and part of Σ.
//! The other leaves are *hard*, and make D.
//!
//! Each heavy term is a sum of counts in a sieve, and is swept from 0 upwards in pieces that need
//! nothing from each other; see [`Tally`]. Time grows as x^(2/3)/log² x, and memory as y.

mod a;
pub mod b;
mod c;
mod composites;
mod d;
mod easy;
mod leaves;
mod parameters;
mod phi0;
mod primes;
mod profile;
mod sigma;
mod tally;
#[cfg(test)]
mod testing;
mod worker;

pub use composites::weight;
pub use d::SieveStage;
pub use easy::Run;
pub use leaves::{Leaves, Term};
pub use parameters::{MAX_X, Parameters, cube_root};
pub use phi0::phi0;
pub use profile::{Profile, Work};
pub use sigma::sigma;
pub use tally::{Tally, decimal};
pub use worker::{Limits, Piece, Worker};

/// The primes up to 19, which patterns deal with: Gourdon's k.
pub const PRESIEVED: usize = 8;
/// The presieved primes that are not in the wheel.
pub const PATTERN_PRIMES: [u32; 5] = [7, 11, 13, 17, 19];
