//! An operation over a slice, on any device.

mod buffers;

use std::any::TypeId;
use std::collections::HashMap;

use parking_lot::Mutex;
use residuum_device::{Device, Launch, Program, Queue, parallel_map};
use residuum_lanes::record::Kernel;
use residuum_lanes::simd::{Level, Simd, WithSimd};
use residuum_lanes::{Number, Scalar};

pub use self::buffers::BufferOperation;
use self::buffers::Kept;
use crate::operation::{Host, Operation, Recipe, evaluate};
use crate::tile::{MOST_LIMBS, TILE, gather, load, read_tile, scatter, store, write_tile};
use crate::value::Value;
use crate::{Barrett, Divisor, Error, Wide, ops};

/// The elements of one launch. It bounds the memory, and the time that a launch takes.
const CHUNK: usize = 1 << 17;
/// A thread is worth starting for this many tiles.
const TILES_A_THREAD: usize = 32;

/// Runs operations over slices.
///
/// ```
/// use residuum_device::Device;
/// use residuum_word::{Batch, ops};
///
/// let batch = Batch::new(&Device::cpu(None))?;
/// assert_eq!(batch.mul_mod(&[u64::MAX, 6], &[2, 7], 10)?, [0, 2]);
/// let roots = batch.map::<ops::Isqrt<4>>(&[u128::MAX.into()])?;
/// assert_eq!(u128::from(roots[0]), u64::MAX.into());
/// # Ok::<(), residuum_word::Error>(())
/// ```
///
/// A GPU gains only where an element takes longer to compute than to send: powers and inverses,
/// but not single products.
pub struct Batch(Backend);

enum Backend {
    Cpu { level: Level, threads: usize },
    Gpu { queue: Box<Queue>, programs: Mutex<HashMap<TypeId, Program>>, kept: Mutex<Kept> },
}

/// What running an operation needs to know of it.
struct Erased {
    id: TypeId,
    recipe: Recipe,
    on_tiles: fn(Level, &[u32], &mut [u32]),
}

impl Batch {
    /// Opens a device.
    pub fn new(device: &Device) -> Result<Self, Error> {
        Ok(match device {
            Device::Cpu(cpu) => Self::on_cpu(Level::chosen()?, cpu.threads),
            Device::Gpu(gpu) => {
                let (programs, kept) = Default::default();
                Self(Backend::Gpu { queue: Queue::open(gpu)?.into(), programs, kept })
            }
        })
    }

    /// Uses this instruction set, on up to this many threads.
    pub fn on_cpu(level: Level, threads: usize) -> Self {
        Self(Backend::Cpu { level, threads: threads.max(1) })
    }

    /// Applies `O` to each element. It refuses the slice if any is out of range.
    pub fn map<O: Operation>(
        &self,
        inputs: &[Host<O::Input>],
    ) -> Result<Vec<Host<O::Output>>, Error> {
        self.map_indices::<O, _>(inputs.len(), &|index| inputs[index], |output| output)
    }

    /// The products `a[i] · b[i]` mod `modulus`, for `u32`, `u64` or `u128`. It takes any operands.
    pub fn mul_mod<T, const N: usize>(&self, a: &[T], b: &[T], modulus: T) -> Result<Vec<T>, Error>
    where
        T: Copy + Into<Wide<Scalar, N>> + From<Wide<Scalar, N>>,
    {
        let (len, ring) = (paired(a, b)?, barrett(modulus.into())?);
        let input = |index: usize| (reduced(a[index].into(), ring), b[index].into(), ring);
        self.map_indices::<ops::BarrettMul<N>, _>(len, &input, T::from)
    }

    /// The powers `bases[i]`^`exponents[i]` mod `modulus`, as [`mul_mod`](Self::mul_mod) takes them.
    pub fn pow_mod<T, const N: usize>(
        &self,
        bases: &[T],
        exponents: &[T],
        modulus: T,
    ) -> Result<Vec<T>, Error>
    where
        T: Copy + Into<Wide<Scalar, N>> + From<Wide<Scalar, N>>,
    {
        let (len, ring) = (paired(bases, exponents)?, barrett(modulus.into())?);
        let input =
            |index: usize| (reduced(bases[index].into(), ring), exponents[index].into(), ring);
        self.map_indices::<ops::BarrettPow<N>, _>(len, &input, T::from)
    }

    /// The quotient and remainder of each `[low, high]`, or `None` where the quotient does not fit.
    pub fn divide<T, const N: usize>(
        &self,
        dividends: &[[T; 2]],
        divisor: T,
    ) -> Result<Vec<Option<(T, T)>>, Error>
    where
        T: Copy + Into<Wide<Scalar, N>> + From<Wide<Scalar, N>>,
    {
        if divisor.into().is_zero() {
            return Err(Error::Zero("divisor"));
        }
        let divisor = Divisor::new(divisor.into());
        let input =
            |index: usize| (dividends[index][0].into(), dividends[index][1].into(), divisor);
        self.map_indices::<ops::DivisorDivide<N>, _>(dividends.len(), &input, |found| {
            (!found.overflowed()).then(|| (found.quotient.into(), found.remainder.into()))
        })
    }

    fn map_indices<O: Operation, T>(
        &self,
        len: usize,
        input: &dyn Fn(usize) -> Host<O::Input>,
        convert: impl Fn(Host<O::Output>) -> T,
    ) -> Result<Vec<T>, Error> {
        const { assert!(O::Input::LIMBS <= MOST_LIMBS && O::Output::LIMBS <= MOST_LIMBS) };
        let operation = Erased {
            id: TypeId::of::<O>(),
            recipe: Recipe::of::<O>(),
            on_tiles: |level, input, output| level.dispatch(Tiles::<O>(input, output, [])),
        };
        let mut pack = |index, limbs: &mut [u32]| {
            let element = input(index);
            O::Input::write(Scalar, element, &mut limbs.iter_mut());
            O::accepts(element)
        };
        let chunk_bytes = len.min(CHUNK) * (O::Input::LIMBS + O::Output::LIMBS) * size_of::<u32>();
        residuum_device::check_room(len * size_of::<T>() + chunk_bytes)?;
        let mut results = Vec::with_capacity(len);
        let mut unpack =
            |limbs: &[u32]| results.push(convert(O::Output::read(Scalar, &mut limbs.iter())));
        self.run(&operation, len, &mut pack, &mut unpack)?;
        Ok(results)
    }

    fn run(
        &self,
        operation: &Erased,
        len: usize,
        pack: &mut dyn FnMut(usize, &mut [u32]) -> bool,
        unpack: &mut dyn FnMut(&[u32]),
    ) -> Result<(), Error> {
        let Recipe { name, doc, limbs: [taken, given], .. } = &operation.recipe;
        let mut limbs = [0; MOST_LIMBS];
        for start in (0..len).step_by(CHUNK) {
            let count = CHUNK.min(len - start);
            let padded = count.next_multiple_of(TILE);
            let (mut input, mut output) = (vec![0; padded * taken], vec![0; padded * given]);
            for element in 0..padded {
                // The last element fills its tile, so that every lane is in range.
                if element < count && !pack(start + element, &mut limbs[..*taken]) {
                    return Err(Error::OutOfRange {
                        operation: name.clone(),
                        doc,
                        index: start + element,
                    });
                }
                scatter(&limbs[..*taken], &mut input, element);
            }
            self.compute(operation, &input, &mut output)?;
            for element in 0..count {
                gather(&mut limbs[..*given], &output, element);
                unpack(&limbs[..*given]);
            }
        }
        Ok(())
    }

    fn compute(&self, operation: &Erased, input: &[u32], output: &mut [u32]) -> Result<(), Error> {
        let [taken, given] = operation.recipe.limbs.map(|limbs| limbs * TILE);
        let tiles = input.len() / taken;
        match &self.0 {
            &Backend::Cpu { level, threads } => {
                let each = tiles.div_ceil(threads).max(TILES_A_THREAD);
                let parts = input.chunks(each * taken).zip(output.chunks_mut(each * given));
                let on_tiles = operation.on_tiles;
                parallel_map(parts, threads, None, |(input, output)| {
                    on_tiles(level, input, output)
                });
            }
            Backend::Gpu { queue, programs, .. } => {
                let mut programs = programs.lock();
                let program = match programs.get(&operation.id) {
                    Some(program) => program.clone(),
                    None => queue.compile(&[kernel(&operation.recipe)])?.remove(0),
                };
                programs.insert(operation.id, program.clone());
                let (from, to) = (queue.upload(input)?, queue.allocate::<u32>(output.len())?);
                let args = [(&from).into(), (&to).into()];
                queue.run(&[Launch::new(&program, tiles as u32, &args)])?;
                queue.read(&to, 0, output)?;
            }
        }
        Ok(())
    }
}

fn paired<T>(a: &[T], b: &[T]) -> Result<usize, Error> {
    if a.len() == b.len() { Ok(a.len()) } else { Err(Error::Lengths(a.len(), b.len())) }
}

fn barrett<const N: usize>(modulus: Wide<Scalar, N>) -> Result<Barrett<Scalar, N>, Error> {
    if modulus.is_zero() { Err(Error::Zero("modulus")) } else { Ok(Barrett::new(modulus)) }
}

fn reduced<const N: usize>(x: Wide<Scalar, N>, ring: Barrett<Scalar, N>) -> Wide<Scalar, N> {
    if x.less(ring.divisor.value()) { x } else { ring.reduce([x, x.like(0)]) }
}

struct Tiles<'a, O>(&'a [u32], &'a mut [u32], [fn(O); 0]);

impl<O: Operation> WithSimd for Tiles<'_, O> {
    type Output = ();

    fn with<S: Simd>(self, simd: S) {
        let (taken, given) = (O::Input::LIMBS, O::Output::LIMBS);
        for (input, output) in self.0.chunks(taken * TILE).zip(self.1.chunks_mut(given * TILE)) {
            simd.vectorize(
                #[inline(always)]
                || {
                    for vector in 0..TILE / S::WIDTH {
                        let [mut operands, mut results] = [[simd.u32(0); MOST_LIMBS]; 2];
                        load(simd, &mut operands[..O::Input::LIMBS], input, vector * S::WIDTH);
                        evaluate::<O, S>(simd, &mut operands.iter(), &mut results.iter_mut());
                        store(simd, &results[..O::Output::LIMBS], output, vector * S::WIDTH);
                    }
                },
            );
        }
    }
}

fn kernel(recipe: &Recipe) -> Kernel {
    Kernel::record(&format!("batch_{}", recipe.name), TILE as u32, 1, |gpu| {
        let (input, output) = (gpu.input(), gpu.buffer());
        let operands = read_tile(input, gpu.block(), recipe.limbs[0]);
        write_tile(output, &recipe.record(&operands));
    })
}
