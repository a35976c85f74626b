//! Modular operations on words that are already on a GPU, end to end as they lie in a slice.

use std::collections::HashMap;

use residuum_device::{Arg, Buffer, Launch, Program, Queue};
use residuum_lanes::record::{Global, Gpu, Kernel, Val};
use residuum_lanes::{Number, Scalar};

use super::{Backend, Batch};
use crate::operation::Recipe;
use crate::tile::TILE;
use crate::value::Value;
use crate::{Barrett, Error, Wide, ops};

/// A block of the dearest powers has under 4·10^6 operations, so no launch lasts 50 ms.
const BLOCKS_PER_UNIT: u32 = 256;

/// What to do with each word of a buffer, in place. A second buffer is as long as the first.
#[derive(Clone, Copy, Debug)]
pub enum BufferOperation<'a> {
    /// Multiply it by the same one of these.
    Multiply(&'a Buffer<u32>),
    /// Raise it to the same one of these.
    Power(&'a Buffer<u32>),
    /// Invert it, which gives 0 where there is no inverse.
    Invert,
    /// Divide, with these as the high words. They become the remainders; see [`Division`](crate::Division).
    Divide(&'a Buffer<u32>),
}

/// What a batch keeps for work in buffers.
#[derive(Default)]
pub(super) struct Kept {
    programs: HashMap<String, Program>,
    /// The complement of the first index that a search found, or 0.
    found: Option<Buffer<u32>>,
}

/// One thread's word of each buffer, and the constants of the launch.
struct Operands<'a> {
    places: [Global<u32>; 2],
    index: Val<u32>,
    constants: &'a [Val<u32>],
}

impl Batch {
    /// On a GPU, the queue that orders the work.
    pub fn queue(&self) -> Option<&Queue> {
        match &self.0 {
            Backend::Cpu { .. } => None,
            Backend::Gpu { queue, .. } => Some(queue),
        }
    }

    /// Enqueues an operation on any words of `N` limbs, for any modulus or divisor but 0.
    pub fn run_in_buffers<const N: usize>(
        &self,
        values: &Buffer<u32>,
        operation: BufferOperation,
        modulus: Wide<Scalar, N>,
    ) -> Result<(), Error> {
        let (recipe, other) = match operation {
            BufferOperation::Multiply(other) => (Recipe::of::<ops::BarrettMul<N>>(), other),
            BufferOperation::Power(other) => (Recipe::of::<ops::BarrettPow<N>>(), other),
            BufferOperation::Invert => (Recipe::of::<ops::InverseMod<N>>(), values),
            BufferOperation::Divide(high) => (Recipe::of::<ops::DivisorDivide<N>>(), high),
        };
        if other.len() != values.len() {
            return Err(Error::Lengths(values.len() / N, other.len() / N));
        }
        let ring = super::barrett(modulus)?;
        let mut constants = [super::reduced(modulus.like(1), ring).limbs, modulus.limbs].concat();
        constants.resize(2 * N + Barrett::<Scalar, N>::LIMBS, 0);
        Barrett::<Scalar, N>::write(Scalar, ring, &mut constants[2 * N..].iter_mut());
        let product = Recipe::of::<ops::BarrettMul<N>>();
        self.launch(&recipe.name, [values, other], N, &constants, &|operands| {
            record(operation, [&recipe, &product], N, operands)
        })
    }

    /// Waits, and gives the index of the first word that is greater than `most`. Both have the same
    /// number of limbs, up to 4.
    pub fn first_above(&self, values: &Buffer<u32>, most: &[u32]) -> Result<Option<usize>, Error> {
        let Backend::Gpu { queue, kept, .. } = &self.0 else { return Err(Error::NoGpu) };
        let taken = kept.lock().found.take();
        let found = taken.map_or_else(|| queue.allocate(1), Ok)?;
        let limbs = most.len();
        self.launch(&format!("above{limbs}"), [values, &found], limbs, most, &|operands| {
            let &Operands { places: [values, found], index, constants } = operands;
            let [word, most] = [&load(values, index, limbs), constants]
                .map(|limbs| Wide::<_, 4>::from_limbs(Gpu, limbs));
            Gpu.when(most.less(word), || {
                found.atomic_max(index ^ Val::from(u32::MAX));
            });
        })?;
        let mut complement = [0];
        queue.read(&found, 0, &mut complement)?;
        queue.clear(&found)?;
        kept.lock().found = Some(found);
        Ok((complement[0] != 0).then_some(!complement[0] as usize))
    }

    /// Runs `body` in a thread for each word of the first buffer.
    fn launch(
        &self,
        name: &str,
        buffers: [&Buffer<u32>; 2],
        limbs: usize,
        constants: &[u32],
        body: &dyn Fn(&Operands),
    ) -> Result<(), Error> {
        let Backend::Gpu { queue, kept, .. } = &self.0 else { return Err(Error::NoGpu) };
        let len = buffers[0].len();
        // Kernels count limbs in 32 bits.
        if !len.is_multiple_of(limbs) || len > u32::MAX as usize - TILE {
            return Err(Error::Buffer { len, limbs });
        }
        let programs = &mut kept.lock().programs;
        if !programs.contains_key(name) {
            let kernel = Kernel::record(&format!("buffer_{name}"), TILE as u32, 1, |gpu| {
                let places = [gpu.buffer(), gpu.buffer()];
                let [count, first_block] = [(); 2].map(|()| gpu.parameter::<u32>());
                let constants = &Vec::from_iter(constants.iter().map(|_| gpu.parameter()));
                let index = (gpu.block() + first_block) * TILE as u32 + gpu.thread();
                gpu.when(index.less(count), || body(&Operands { places, index, constants }));
            });
            programs.insert(name.into(), queue.compile(&[kernel])?.remove(0));
        }
        let (count, most) = ((len / limbs) as u32, queue.launch_blocks(BLOCKS_PER_UNIT));
        let blocks = count.div_ceil(TILE as u32);
        let launch = |first: u32| {
            let numbers = [count, first].into_iter().chain(constants.iter().copied());
            let args =
                Vec::from_iter(buffers.map(Arg::from).into_iter().chain(numbers.map(Arg::from)));
            Launch::new(&programs[name], most.min(blocks - first), &args)
        };
        Ok(queue.run(&Vec::from_iter((0..blocks).step_by(most as usize).map(launch)))?)
    }
}

fn load(from: Global<u32>, index: Val<u32>, limbs: usize) -> Vec<Val<u32>> {
    let word = from.offset(index * limbs as u32);
    (0..limbs as u32).map(|at| word.load::<1>(at)[0]).collect()
}

/// The constants are 1 modulo n, n, and n prepared. A product by that 1 reduces any word.
fn record(
    operation: BufferOperation,
    [recipe, product]: [&Recipe; 2],
    limbs: usize,
    &Operands { places, index, constants }: &Operands,
) {
    let (one, rest) = constants.split_at(limbs);
    let (modulus, ring) = rest.split_at(limbs);
    let [value, other] = places.map(|place| load(place, index, limbs));
    let reduced = product.record(&[one, &value, ring].concat());
    let results = recipe.record(&match operation {
        BufferOperation::Invert => [&reduced, modulus].concat(),
        BufferOperation::Divide(_) => [&value, &other, ring].concat(),
        _ => [&reduced, &other, ring].concat(),
    });
    for (place, result) in places.into_iter().zip(results.chunks(limbs)) {
        let word = place.offset(index * limbs as u32);
        (0..).zip(result).for_each(|(at, &limb)| word.store(at, [limb]));
    }
}
