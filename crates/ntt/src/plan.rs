//! The planned transform, and the checks on what it is given.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use residuum_device::{Buffer, Device, Queue};
use residuum_lanes::simd::Level;

use crate::cpu::{self, CpuPlan};
use crate::gpu::GpuPlan;
use crate::problem::{Operation, Problem};
use crate::resident::{Memory, pages};
use crate::{Error, NttOptions, Order, Resident, Value, Wrap};

/// A transform of one length modulo one prime, planned for one device.
///
/// Every call works in place on a *batch*: any whole number of transforms, end to end. Values go
/// in and come out in [0, q). Threads may share a plan.
pub struct Ntt<T> {
    pub(crate) problem: Problem,
    device: String,
    backend: Backend,
    values: PhantomData<T>,
}

enum Backend {
    Cpu(Box<CpuPlan>),
    Gpu(Box<GpuPlan>, Level),
}

impl<T: Value> Ntt<T> {
    /// Plans for an odd prime q and a length N that is a power of two times an odd number up to 15.
    /// N must divide q − 1, and so must 2N if the transform is negacyclic.
    pub fn new(
        device: &Device,
        modulus: T,
        length: usize,
        options: &NttOptions,
    ) -> Result<Self, Error> {
        Self::on_level(device, modulus, length, options, Level::chosen()?)
    }

    pub(crate) fn on_level(
        device: &Device,
        modulus: T,
        length: usize,
        options: &NttOptions,
        level: Level,
    ) -> Result<Self, Error> {
        let (size, on_gpu) = (size_of::<T>() / 4, matches!(device, Device::Gpu(_)));
        let problem = Problem::new(modulus.into(), size, length, options, on_gpu)?;
        let backend = match device {
            Device::Cpu(cpu) => Backend::Cpu(Box::new(CpuPlan::new(&problem, cpu.threads, level))),
            Device::Gpu(gpu) => Backend::Gpu(Box::new(GpuPlan::new(&problem, gpu)?), level),
        };
        Ok(Self { problem, device: device.label(), backend, values: PhantomData })
    }

    /// The prime q.
    pub fn modulus(&self) -> T {
        T::truncated(self.problem.modulus.field.q)
    }

    /// The values in one transform.
    pub fn length(&self) -> usize {
        self.problem.length()
    }

    /// The root of unity, of order N, or 2N if negacyclic.
    ///
    /// Unless the options gave one, it is g^((q − 1)/order) for the least primitive root g. Past
    /// 2^64, g is the least number that gives the order.
    pub fn root(&self) -> T {
        T::truncated(self.problem.root)
    }

    /// Takes each polynomial's coefficients to its values at the roots, as [`Wrap`] says.
    pub fn forward(&self, values: &mut [T]) -> Result<(), Error> {
        self.run(Operation::Forward, values, None)
    }

    /// Undoes [`forward`](Self::forward), the division by N included.
    pub fn inverse(&self, values: &mut [T]) -> Result<(), Error> {
        self.run(Operation::Inverse, values, None)
    }

    /// Multiplies each polynomial by the matching one of `other`, modulo x^N ∓ 1.
    pub fn convolve(&self, values: &mut [T], other: &[T]) -> Result<(), Error> {
        self.run(Operation::Convolve, values, Some(other))
    }

    /// Multiplies each value by the matching one of `other`: the middle of a convolution, for an
    /// operand that is transformed once and used often.
    pub fn multiply(&self, values: &mut [T], other: &[T]) -> Result<(), Error> {
        self.run(Operation::Multiply, values, Some(other))
    }

    /// Copies a batch to the device, where the `_resident` calls work on it with no transfer.
    pub fn upload(&self, values: &[T]) -> Result<Resident<T>, Error> {
        self.check_batch(values.len(), None)?;
        self.check_reduced(values)?;
        let memory = match &self.backend {
            Backend::Cpu(_) => {
                let mut pages = pages(size_of_val(values))?;
                pages.view_mut().copy_from_slice(values);
                Memory::Host(pages)
            }
            Backend::Gpu(plan, _) => {
                let buffer = plan.allocate(size_of_val(values) / 4)?;
                plan.queue.write(&buffer, 0, cast_slice(values))?;
                Memory::Device(plan.queue.clone(), buffer)
            }
        };
        Ok(Resident { memory, len: values.len(), modulus: self.modulus() })
    }

    /// [`forward`](Self::forward), on the device.
    pub fn forward_resident(&self, values: &mut Resident<T>) -> Result<(), Error> {
        self.run_resident(Operation::Forward, values, None)
    }

    /// [`inverse`](Self::inverse), on the device.
    pub fn inverse_resident(&self, values: &mut Resident<T>) -> Result<(), Error> {
        self.run_resident(Operation::Inverse, values, None)
    }

    /// [`convolve`](Self::convolve), on the device.
    pub fn convolve_resident(
        &self,
        values: &mut Resident<T>,
        other: &Resident<T>,
    ) -> Result<(), Error> {
        self.run_resident(Operation::Convolve, values, Some(other))
    }

    /// [`multiply`](Self::multiply), on the device.
    pub fn multiply_resident(
        &self,
        values: &mut Resident<T>,
        other: &Resident<T>,
    ) -> Result<(), Error> {
        self.run_resident(Operation::Multiply, values, Some(other))
    }

    /// One step of the Chinese remainder theorem, by Garner's method: from each value subtracts the
    /// matching one of `digits`, which are kept modulo a smaller prime p, and divides by p.
    ///
    /// Take numbers' residues modulo p₀ < p₁ < …, and lift each set by all the earlier ones, in
    /// order. The sets become the digits d of the numbers d₀ + p₀·(d₁ + p₁·(d₂ + …)).
    pub fn lift_resident(
        &self,
        values: &mut Resident<T>,
        digits: &Resident<T>,
    ) -> Result<(), Error> {
        let (modulus, theirs) = (&self.problem.modulus, digits.modulus.into());
        if theirs >= modulus.field.q {
            return Err(Error::OtherModulus { theirs, ours: modulus.field.q });
        }
        let factor = modulus.factor(modulus.field.inverse(theirs));
        self.run_resident(Operation::Lift(factor), values, Some(digits))
    }

    /// On a GPU, the queue that orders the work.
    pub fn queue(&self) -> Option<&Queue> {
        self.on_gpu().ok().map(|plan| &*plan.queue)
    }

    /// [`upload`](Self::upload), from a buffer on the plan's GPU.
    ///
    /// The `_buffer` calls only enqueue work. A buffer holds a batch and nothing else, in 32-bit
    /// words from the lowest. Its values must be reduced, which is not checked.
    pub fn upload_buffer(&self, values: &Buffer<u32>) -> Result<Resident<T>, Error> {
        let (plan, len, all) =
            (self.on_gpu()?, self.check_buffer(values)?, (0..values.len()).into());
        let buffer = plan.allocate(values.len())?;
        plan.queue.copy_region((&buffer, all), (values, all))?;
        let memory = Memory::Device(plan.queue.clone(), buffer);
        Ok(Resident { memory, len, modulus: self.modulus() })
    }

    /// [`forward`](Self::forward), in [a buffer](Self::upload_buffer).
    pub fn forward_buffer(&self, values: &Buffer<u32>) -> Result<(), Error> {
        self.run_in_buffers(Operation::Forward, [values, values])
    }

    /// [`inverse`](Self::inverse), in [a buffer](Self::upload_buffer).
    pub fn inverse_buffer(&self, values: &Buffer<u32>) -> Result<(), Error> {
        self.run_in_buffers(Operation::Inverse, [values, values])
    }

    /// [`convolve`](Self::convolve), in [a buffer](Self::upload_buffer), which `other` may be too.
    pub fn convolve_buffer(&self, values: &Buffer<u32>, other: &Buffer<u32>) -> Result<(), Error> {
        self.run_in_buffers(Operation::Convolve, [values, other])
    }

    /// [`multiply`](Self::multiply), in [a buffer](Self::upload_buffer), which `other` may be too.
    pub fn multiply_buffer(&self, values: &Buffer<u32>, other: &Buffer<u32>) -> Result<(), Error> {
        self.run_in_buffers(Operation::Multiply, [values, other])
    }

    fn on_gpu(&self) -> Result<&GpuPlan, Error> {
        match &self.backend {
            Backend::Cpu(_) => Err(Error::OtherDevice(self.device.clone())),
            Backend::Gpu(plan, _) => Ok(plan),
        }
    }

    /// The number of values in a buffer that holds a batch.
    fn check_buffer(&self, buffer: &Buffer<u32>) -> Result<usize, Error> {
        let values = buffer.len() / self.problem.modulus.size;
        match buffer.len().is_multiple_of(self.problem.words()) {
            true => Ok(values),
            false => Err(Error::PartialBatch { values, length: self.length() }),
        }
    }

    fn run_in_buffers(&self, operation: Operation, both: [&Buffer<u32>; 2]) -> Result<(), Error> {
        self.check_batch(self.check_buffer(both[0])?, Some(self.check_buffer(both[1])?))?;
        self.on_gpu()?.run_exactly(operation, both)
    }

    fn run(
        &self,
        operation: Operation,
        values: &mut [T],
        other: Option<&[T]>,
    ) -> Result<(), Error> {
        self.check_batch(values.len(), other.map(<[T]>::len))?;
        self.check_reduced(values)?;
        other.map_or(Ok(()), |other| self.check_reduced(other))?;
        let (data, other) = (cast_slice_mut(values), cast_slice(other.unwrap_or_default()));
        match &self.backend {
            Backend::Cpu(plan) => plan.run(operation, data, other),
            Backend::Gpu(plan, _) => plan.run_on_host(operation, data, other),
        }
    }

    fn run_resident(
        &self,
        operation: Operation,
        values: &mut Resident<T>,
        other: Option<&Resident<T>>,
    ) -> Result<(), Error> {
        self.check_batch(values.len, other.map(Resident::len))?;
        let alike = other.filter(|_| !matches!(operation, Operation::Lift(_)));
        let mut moduli = alike.map(|other| other.modulus).into_iter().chain([values.modulus]);
        if let Some(theirs) = moduli.find(|&q| q != self.modulus()) {
            return Err(Error::OtherModulus { theirs: theirs.into(), ours: self.modulus().into() });
        }
        let words = values.len * self.problem.modulus.size;
        let is_ours = |queue: &_, plan: &GpuPlan| Arc::ptr_eq(queue, &plan.queue);
        match (&self.backend, &mut values.memory, other.map(|other| &other.memory)) {
            (Backend::Cpu(plan), Memory::Host(data), None) => {
                plan.run(operation, data.view_mut(), &[])
            }
            (Backend::Cpu(plan), Memory::Host(data), Some(Memory::Host(other))) => {
                plan.run(operation, data.view_mut(), other.view())
            }
            (Backend::Gpu(plan, _), Memory::Device(queue, data), None) if is_ours(queue, plan) => {
                plan.run(operation, [data, data], words)
            }
            (
                Backend::Gpu(plan, _),
                Memory::Device(queue, data),
                Some(Memory::Device(its, other)),
            ) if is_ours(queue, plan) && is_ours(its, plan) => {
                plan.run(operation, [data, other], words)
            }
            _ => Err(Error::OtherDevice(self.device.clone())),
        }
    }

    fn check_batch(&self, values: usize, other: Option<usize>) -> Result<(), Error> {
        let length = self.length();
        // A single transform is spared the division.
        let is_whole = values == length || values.is_multiple_of(length);
        match other {
            _ if !is_whole => Err(Error::PartialBatch { values, length }),
            Some(other) if other != values => Err(Error::Mismatch(values, other)),
            _ => Ok(()),
        }
    }

    fn check_reduced(&self, values: &[T]) -> Result<(), Error> {
        let is_reduced = match &self.backend {
            Backend::Cpu(plan) => plan.is_reduced(cast_slice(values)),
            Backend::Gpu(_, level) => cpu::is_reduced(&self.problem, *level, cast_slice(values)),
        };
        if is_reduced { Ok(()) } else { self.find_unreduced(values) }
    }

    #[cold]
    fn find_unreduced(&self, values: &[T]) -> Result<(), Error> {
        let modulus = self.modulus().into();
        let found = values.iter().map(|&value| value.into()).enumerate().find(|it| it.1 >= modulus);
        found.map_or(Ok(()), |(index, value)| Err(Error::Unreduced { index, value, modulus }))
    }
}

/// The transform, its arithmetic and its shape, on one line.
impl<T: Value> fmt::Display for Ntt<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Problem { modulus, wrap, order, .. } = self.problem;
        let wrap = if wrap == Wrap::Cyclic { "cyclic" } else { "negacyclic" };
        let order = if order == Order::Natural { "natural" } else { "bit-reversed" };
        let shape: &dyn fmt::Display = match &self.backend {
            Backend::Cpu(plan) => plan,
            Backend::Gpu(plan, _) => plan,
        };
        let (length, q, method) = (self.length(), modulus.field.q, modulus.method);
        write!(formatter, "NTT of {length} modulo {q}, {wrap}, {order} ({method}, {shape})")
    }
}

impl<T: Value> fmt::Debug for Ntt<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{self} on {}", self.device)
    }
}
