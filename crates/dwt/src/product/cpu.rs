//! Integer products on the CPU: in place, in two buffers that serve every length.

use std::collections::btree_map::{BTreeMap, Entry};
use std::slice;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use residuum_lanes::simd::Pages;

use super::device::{Kept, Products, Second};
use crate::arithmetic::form::Form;
use crate::backend::Outcome;
use crate::cpu::{Finish, RowPass, SecondFactor, Threads, Tiling, Transform, allocate, transform};
use crate::error::Error;
use crate::plan::{Layout, Plan};

/// What fixes the tables of a plan with one channel.
type Key = (Form, Tiling);

/// The tables in use anywhere in the process. Making them costs as much as dozens of small
/// products, and each thread of a computation has its own multiplier.
static TABLES: Mutex<BTreeMap<Key, Weak<dyn Transform>>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
pub struct CpuProducts {
    tables: BTreeMap<Key, Arc<dyn Transform>>,
    threads: Threads,
    buffers: [Option<Pages>; 2],
}

impl CpuProducts {
    /// Readies the threads for a plan, and gives its transform and the bytes of a buffer.
    fn prepare(&mut self, plan: &Plan) -> Result<(Arc<dyn Transform>, usize), Error> {
        let Layout::Cpu(layout) = &plan.layout else { unreachable!("the plan is for a CPU") };
        self.threads.prepare(layout)?;
        let key = (plan.encoding.modulus, layout.tiling);
        let tables = match self.tables.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let shared = TABLES.lock().get(&key).and_then(Weak::upgrade);
                let tables = shared.map_or_else(|| transform(&plan.encoding, layout), Ok)?;
                TABLES.lock().insert(key, Arc::downgrade(&tables));
                entry.insert(tables)
            }
        };
        Ok((Arc::clone(tables), layout.tiling.bytes()))
    }
}

/// Takes `limbs` through the forward column pass, in a `buffer` that grows to the plan's `bytes`.
fn begin<'a>(
    (transform, bytes): &(Arc<dyn Transform>, usize),
    threads: &mut Threads,
    buffer: &'a mut Option<Pages>,
    limbs: &[u64],
) -> Result<&'a mut [Pages], Error> {
    // The old buffer goes first, so that the two are never held together.
    let large_enough = buffer.take().filter(|pages| pages.view::<u8>().len() >= *bytes);
    let pages = buffer.insert(large_enough.map_or_else(|| allocate(*bytes), Ok)?);
    transform.unpack(threads, pages, limbs);
    transform.begin(threads, slice::from_mut(pages), None.into());
    Ok(slice::from_mut(pages))
}

impl Products for CpuProducts {
    fn keep(&mut self, plan: &Plan, limbs: &[u64]) -> Result<Kept, Error> {
        let (prepared, mut buffer) = (self.prepare(plan)?, None);
        let work = begin(&prepared, &mut self.threads, &mut buffer, limbs)?;
        prepared.0.rows(&mut self.threads, work, &mut [], RowPass::Forward);
        Ok(Kept::Transform(buffer.expect("`begin` filled it")))
    }

    fn multiply(
        &mut self,
        plan: &Plan,
        first: &[u64],
        second: Second,
        product: &mut Vec<u64>,
        meanwhile: &mut dyn FnMut(),
    ) -> Result<Outcome, Error> {
        // The transform would flush the operands from the cache.
        meanwhile();
        let prepared = self.prepare(plan)?;
        let (Self { threads, buffers: [own, other], .. }, transform) = (self, &prepared.0);
        let work = begin(&prepared, threads, own, first)?;
        let (buffer, second) = match second {
            Second::Same => (&mut [][..], SecondFactor::Same),
            Second::Other(_, Some(Kept::Transform(kept))) => {
                (&mut [][..], SecondFactor::Kept(slice::from_ref(kept).into()))
            }
            Second::Other(limbs, _) => {
                (begin(&prepared, threads, other, limbs)?, SecondFactor::AfterColumns)
            }
        };
        transform.rows(threads, work, buffer, RowPass::Multiply(None, second));
        let roundoff = transform.finish(threads, work, Finish::PLAIN);
        transform.pack(threads, &mut work[0], product);
        Ok(Outcome::Done { roundoff })
    }
}
