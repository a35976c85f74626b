//! Huge integers in near-linear time, on every thread of a CPU or on a GPU.
//!
//! The numbers are dashu's [`UBig`] and [`IBig`], whose own operators do sums, shifts and small
//! products. A [`Calculator`] does what is slow at large sizes.
//!
//! ```
//! use residuum_bigint::{Calculator, UBig};
//!
//! let mut calculator = Calculator::default();
//! let mersenne = UBig::ones(86_243);
//! let square = calculator.square(&mersenne)?;
//! assert_eq!(calculator.sqrt_rem(&square)?, (mersenne.clone(), UBig::ZERO));
//! assert_eq!(calculator.decimal(&mersenne)?.len(), 25_962);
//! assert_eq!(calculator.pi(10)?, "3.1415926535");
//! # Ok::<(), residuum_bigint::Error>(())
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | `calculator`, `task` | The public operations, and what each will cost |
//! | `context`, `worker` | The calculator's devices and threads; what one thread computes with |
//! | `form`, `for_rings` | Numbers k·b^n + c as work files name them; the host's share of a ring's work |
//! | `product` | The choice among dashu, the CPU's transform and a GPU's; reused operands |
//! | [`short`] | Products, quotients and roots of a few limbs, with no allocation |
//! | `natural`, `placement` | A number on the host or on a GPU; which of them it is on, and its products |
//! | `divide`, `root`, `gcd`, `radix`, `pi` | The algorithms, written once for numbers in either place |
//! | `power`, `prime`, `factorial`, `tree`, `polynomial` | Algorithms that are built on those |
#![forbid(unsafe_code)]

mod calculator;
mod context;
mod divide;
mod error;
mod factorial;
mod for_rings;
mod form;
mod gcd;
mod natural;
mod options;
mod pi;
mod placement;
mod polynomial;
mod power;
mod prime;
mod product;
mod progress;
mod radix;
mod root;
pub mod short;
mod task;
mod tree;
mod worker;

pub use calculator::Calculator;
pub use dashu_int::{IBig, Sign, UBig};
pub use error::Error;
pub use for_rings::arithmetic_for_rings;
pub use form::Form;
pub use natural::Natural;
pub use options::{Crossovers, Options};
pub use radix::{NumberError, Numeral, TextError, hex, whole_number};
pub use residuum_job::{Progress, Silent, Watcher};
pub use residuum_ntt::Coefficients;
pub use task::Task;

type Result<T, E = Error> = std::result::Result<T, E>;

const LIMB_BITS: usize = 64;

/// As [`UBig::from_words`], which allocates even for a number that it then keeps in line.
#[inline]
pub fn from_limbs(limbs: &[u64]) -> UBig {
    match *limbs {
        [] => UBig::ZERO,
        [low] => low.into(),
        [low, high] => (u128::from(high) << 64 | u128::from(low)).into(),
        _ => UBig::from_words(limbs),
    }
}
