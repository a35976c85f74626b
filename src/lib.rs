//! Mersenne number testing on GPUs and CPUs, and the exact arithmetic under it.
//!
//! A whole test, with error checks and checkpoints, is a [`mersenne::Job`]:
//!
//! ```
//! use residuum::Device;
//! use residuum::mersenne::{Job, Settings, Silent, run};
//!
//! let finished = run(&Job::ll(521)?, &Device::cpu(None), &Settings::default(), &mut Silent)?;
//! assert_eq!(finished.outcome().answer.is_prime(), Some(true));
//! finished.discard()?;
//! # Ok::<(), residuum::mersenne::Error>(())
//! ```
//!
//! Arithmetic modulo 2^p − 1 for a computation of your own is a [`MersenneRing`]:
//!
//! ```
//! use residuum::{Device, MersenneRing, RingOptions, UBig};
//!
//! let mut ring = MersenneRing::new(&Device::cpu(None), 127, &RingOptions::default())?;
//! let x = ring.register()?;
//! ring.write(x, &UBig::from(3u8))?;
//! ring.square(x, 127)?;
//! assert_eq!(ring.read(x)?, UBig::from(9u8));
//! # Ok::<(), residuum::transform::Error>(())
//! ```
//!
//! Huge integers have a [`Calculator`], in [`bigint`].
//! Trial factoring is in [`factor`], and counts and lists of primes in [`primes`].
//! All run on any [`Device`]; [`device::discover`] finds the GPUs. The library prints nothing.
//! Turn off the default `cli` feature to leave out the command line's dependencies.
#![forbid(unsafe_code)]

pub mod factor;
mod keeper;
pub mod primes;
mod shares;

pub use residuum_bigint as bigint;
pub use residuum_bigint::{Calculator, IBig};
pub use residuum_device as device;
pub use residuum_device::Device;
pub use residuum_gimps as gimps;
pub use residuum_lanes as lanes;
pub use residuum_mersenne as mersenne;
pub use residuum_ntt as ntt;
pub use residuum_ntt::{Ntt, NttOptions};
pub use residuum_transform as transform;
pub use residuum_transform::{Engine, MersenneRing, RingOptions, UBig};
pub use residuum_word as word;
