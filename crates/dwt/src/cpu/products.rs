//! Integer products on the CPU: in place, in two buffers that serve every length.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use residuum_lanes::simd::{Pages, Simd};

use super::crew::{Crew, Workers};
use super::layout::Unit;
use super::passes::Passes;
use super::transform::RowWork;
use super::{Geometry, allocate};
use crate::arithmetic::carry::decode_roundoff;
use crate::arithmetic::encoding::Encoding;
use crate::backend::{Kept, Outcome, Second};
use crate::error::Error;

/// A transform with one channel, and how it runs.
#[derive(Clone, Copy)]
pub struct Length<'a> {
    pub encoding: &'a Encoding,
    pub geometry: &'a Geometry,
}

/// Products of numbers below 2^exponent, at any length. Nothing is checked here.
pub trait Products: Send {
    /// Transforms a factor for many products.
    fn keep(&mut self, length: Length, limbs: &[u64]) -> Result<Kept, Error>;
    fn multiply(
        &mut self,
        length: Length,
        first: &[u64],
        second: Second,
        product: &mut Vec<u64>,
    ) -> Result<Outcome, Error>;
}

/// What fixes a plan's tables: its exponent, words, columns and lanes.
type Key = (u64, u32, usize, usize);

/// The tables in use anywhere in the process. Making them costs as much as dozens of small
/// products, and each thread of a computation has its own multiplier.
static TABLES: Mutex<BTreeMap<Key, Weak<dyn Any + Send + Sync>>> = Mutex::new(BTreeMap::new());

pub(super) struct CpuProducts<S: Simd> {
    simd: S,
    tables: HashMap<Key, Arc<Passes<S>>>,
    crew: Crew,
    buffers: [Option<Pages>; 2],
}

impl<S: Simd> CpuProducts<S> {
    pub fn new(simd: S) -> Self {
        Self { simd, tables: HashMap::new(), crew: Crew::default(), buffers: [None, None] }
    }

    fn workers(
        &mut self,
        length: Length,
    ) -> Result<(Workers<'_, S>, &mut [Option<Pages>; 2]), Error> {
        let Length { encoding, geometry } = length;
        let key = (encoding.modulus.bits(), encoding.words, geometry.layout.columns(), S::WIDTH);
        let passes = self.tables.entry(key).or_insert_with(|| {
            let tables = || TABLES.lock();
            let shared = tables().get(&key).and_then(Weak::upgrade);
            shared.and_then(|shared| shared.downcast().ok()).unwrap_or_else(|| {
                let passes = Arc::new(Passes::new(self.simd, encoding, geometry.layout));
                tables().insert(key, Arc::downgrade(&passes) as Weak<_>);
                passes
            })
        });
        Ok((self.crew.on(passes, geometry)?, &mut self.buffers))
    }
}

/// The units of a plan, in a buffer that grows to hold them.
fn room<'a, S: Simd>(
    buffer: &'a mut Option<Pages>,
    length: Length,
) -> Result<&'a mut [Unit<S>], Error> {
    let bytes = length.geometry.layout.bytes();
    // The old one goes first, so that the two are never held together.
    let large_enough = buffer.take().filter(|pages| pages.view::<u8>().len() >= bytes);
    let pages = buffer.insert(large_enough.map_or_else(|| allocate(bytes), Ok)?);
    Ok(&mut pages.view_mut()[..bytes / size_of::<Unit<S>>()])
}

/// From limbs to rows, in `buffer`.
fn enter<'a, S: Simd>(
    workers: &mut Workers<S>,
    buffer: &'a mut Option<Pages>,
    length: Length,
    limbs: &[u64],
) -> Result<[&'a mut [Unit<S>]; 1], Error> {
    let mut work = [room::<S>(buffer, length)?];
    workers.unpack(work[0], limbs);
    workers.enter(&mut work, None);
    Ok(work)
}

impl<S: Simd> Products for CpuProducts<S> {
    fn keep(&mut self, length: Length, limbs: &[u64]) -> Result<Kept, Error> {
        let (mut workers, mut buffer) = (self.workers(length)?.0, None);
        let mut work = enter(&mut workers, &mut buffer, length, limbs)?;
        workers.rows(RowWork::Forward, &mut work, &mut []);
        Ok(Box::new(buffer))
    }

    fn multiply(
        &mut self,
        length: Length,
        first: &[u64],
        second: Second,
        product: &mut Vec<u64>,
    ) -> Result<Outcome, Error> {
        let (mut workers, [own, other]) = self.workers(length)?;
        let mut work = enter(&mut workers, own, length, first)?;
        match second {
            Second::Same => workers.rows(RowWork::Multiply, &mut work, &mut []),
            Second::Limbs(limbs) => {
                let mut other = enter(&mut workers, other, length, limbs)?;
                workers.rows(RowWork::Multiply, &mut work, &mut other);
            }
            Second::Kept(_, kept) => {
                let other = room::<S>(kept.downcast_mut().expect("`keep` made it"), length)?;
                workers.rows(RowWork::MultiplyByTransformed, &mut work, &mut [other]);
            }
        }
        let tiles = workers.cut_tiles();
        let roundoff = workers.carry(&mut work, &tiles, None, false);
        workers.pack(work[0], product);
        Ok(Outcome::Done { roundoff: decode_roundoff(length.encoding.engine, roundoff) })
    }
}
