//! Mersenne number testing on GPUs and CPUs, and the exact arithmetic under it.
//!
//! A [`Session`] chooses devices, and does whole tests, searches and counts:
//!
//! ```
//! use residuum::Session;
//! use residuum::factor::Search;
//!
//! let mut session = Session::open(&Default::default())?;
//! assert!(session.ll(521)?.is_prime);
//! assert_eq!(session.factor(Search::bits(67, 1, 30)?, None)?, [193_707_721]);
//! assert_eq!(session.count_primes(10u128.pow(10), false)?, 455_052_511);
//! # Ok::<(), residuum::Error>(())
//! ```
//!
//! It also opens the arithmetic:
//!
//! ```
//! use residuum::{Session, UBig};
//!
//! let mut session = Session::open(&Default::default())?;
//!
//! // Huge integers.
//! let mersenne = UBig::ones(86_243);
//! let square = session.calculator()?.square(&mersenne)?;
//! assert_eq!(session.calculator()?.sqrt_rem(&square)?, (mersenne, UBig::ZERO));
//!
//! // Residues modulo 2^127 − 1.
//! let mut ring = session.ring(127, 1)?;
//! ring.write(0, &UBig::from(3u8))?;
//! ring.square(0, 127)?;
//! assert_eq!(ring.read(0)?, UBig::from(9u8));
//!
//! // Polynomials modulo a prime.
//! let mut product = [1, 2, 0, 0];
//! session.ntt(998_244_353_u32, 4, &Default::default())?.convolve(&mut product, &[3, 4, 5, 0])?;
//! assert_eq!(product, [3, 10, 13, 10]);
//!
//! // Words.
//! assert_eq!(session.batch()?.pow_mod(&[2_u64, 3], &[64, 2], 1_000_000_007)?, [582_344_008, 9]);
//! # Ok::<(), residuum::Error>(())
//! ```
//!
//! Each part has its own module, with every setting:
//!
//! | Module | For | Start at |
//! |---|---|---|
//! | [`primality`], or `mersenne` | LL, PRP and Cert jobs, checkpoints and proofs | [`primality::run`] |
//! | [`dwt`], or `transform` | Arithmetic modulo any odd number | [`dwt::ModularRing`] |
//! | [`primality::number`] | The test of any number, and sieve files | [`Session::test_number`] |
//! | [`factor`] | Trial factoring, P−1 and ECM | [`factor::Job`], [`factor::smooth`] |
//! | [`bigint`] | Huge integers | [`Calculator`] |
//! | [`ntt`] | Transforms for your own prime | [`Ntt`] |
//! | [`word`] | Wide words, modular products and float pairs | [`word::Batch`] |
//! | [`primes`] | Counts and lists of primes | [`primes::count`], [`primes::Primes`] |
//! | [`gimps`] | Work files, results and the scheduler | [`gimps::scheduler`] |
//! | [`job`] | What all long work shares, and new kinds of it | [`job::Job`] |
//! | [`device`], [`lanes`] | Finding GPUs, and kernels of your own | [`Device`] |
//!
//! The library prints nothing. Turn off the default `cli` feature to leave out the command line.
#![forbid(unsafe_code)]

// The command line is a user of the library, and names it as any other would. It is here and not in
// the binary so that the Python wheel can hold it too.
#[cfg(feature = "cli")]
extern crate self as residuum;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub mod session;

pub use residuum_bigint as bigint;
pub use residuum_bigint::{Calculator, IBig};
pub use residuum_device as device;
pub use residuum_device::Device;
pub use residuum_dwt as dwt;
pub use residuum_dwt as transform;
pub use residuum_dwt::{Engine, MersenneRing, RingOptions, UBig};
pub use residuum_factor as factor;
pub use residuum_gimps as gimps;
pub use residuum_job as job;
pub use residuum_lanes as lanes;
pub use residuum_ntt as ntt;
pub use residuum_ntt::{Ntt, NttOptions};
pub use residuum_primality as mersenne;
pub use residuum_primality as primality;
pub use residuum_primes as primes;
pub use residuum_word as word;

pub use self::session::{Error, Session};

/// Runs the Rust example of the guide.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Guide;

/// Runs the Rust examples of the page on rings.
#[cfg(doctest)]
#[doc = include_str!("../docs/ring.md")]
struct RingGuide;

/// Runs the Rust example of the page on testing any number.
#[cfg(doctest)]
#[doc = include_str!("../docs/numbers.md")]
struct NumbersGuide;
