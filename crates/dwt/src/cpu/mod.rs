//! The passes on a CPU: SIMD lanes, tiles that fit the caches, and a team of threads.
//!
//! `layout` says where the words lie and `geometry` chooses among layouts. `ring` and `products` hold
//! the memory, and `crew` deals it to the threads, by their `balance`. `passes` is what each then does, through
//! `transform` for the order of the butterflies, `carries` between them, and `limbs` at the ends.
//! The loops are in `codelets` and `leaves`, and `ahead` fetches what they will need next.

mod ahead;
mod balance;
mod carries;
mod codelets;
mod column;
mod crew;
mod cyclic;
mod geometry;
mod layout;
mod leaves;
mod limbs;
mod passes;
mod products;
mod ring;
mod stages;
mod tables;
mod transform;

pub use geometry::{Geometry, Tuning};
pub use products::{Length, Products};
use residuum_lanes::simd::{Level, Pages, Simd, WithSimd};

use self::layout::RUN;
use self::products::CpuProducts;
use self::ring::CpuBackend;
use crate::arithmetic::channel::prime::MAX_LEAF;
use crate::arithmetic::encoding::Encoding;
use crate::backend::Backend;
use crate::error::Error;

/// The pairs in a leaf of the prime channels. Smaller leaves save no work, and need more twiddles.
pub const LEAF: usize = RUN;
const _: () = assert!(LEAF == MAX_LEAF, "an encoding may come with any larger leaf");

/// Every round-off is reported, so there is no use for a floor.
pub fn open(encoding: &Encoding, geometry: &Geometry, _: f64) -> Result<Box<dyn Backend>, Error> {
    struct Open<'a>(&'a Encoding, &'a Geometry);
    impl WithSimd for Open<'_> {
        type Output = Result<Box<dyn Backend>, Error>;
        fn with<S: Simd>(self, simd: S) -> Self::Output {
            Ok(Box::new(CpuBackend::new(simd, self.0, self.1)?))
        }
    }
    // A geometry cannot report a misspelt cap, so that is done here.
    Level::chosen()?;
    geometry.level.dispatch(Open(encoding, geometry))
}

pub fn open_products() -> Result<Box<dyn Products>, Error> {
    struct Open;
    impl WithSimd for Open {
        type Output = Box<dyn Products>;
        fn with<S: Simd>(self, simd: S) -> Self::Output {
            Box::new(CpuProducts::new(simd))
        }
    }
    Ok(Level::chosen()?.dispatch(Open))
}

pub fn allocate(bytes: usize) -> Result<Pages, Error> {
    residuum_device::check_room(Pages::footprint(bytes))?;
    Pages::new(bytes).map_err(|source| Error::Host {
        wanted: format!("{} MiB of memory", bytes.div_ceil(1 << 20)),
        source,
    })
}
