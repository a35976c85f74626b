//! Kernels, their parameters, and what a thread knows of its launch.

use std::sync::Arc;

use super::builder::{self, Needs};
use super::ir::{Op, Routine, Signal, Statement, Type};
use super::{Element, OpenClTarget, PtxTarget, Val};
use crate::print;

/// The back end that records. Each lane is one thread of the kernel.
#[derive(Clone, Copy, Debug)]
pub struct Gpu;

/// What a launch passes for one parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ParameterKind {
    /// Device memory, from [`Gpu::input`] or [`Gpu::buffer`].
    Buffer,
    /// A `u32`.
    U32,
    /// An `i64`.
    I64,
    /// An `f64`.
    F64,
}

/// What a launch can pass by value.
pub trait Parameter: Element {}

impl Parameter for u32 {}
impl Parameter for i64 {}
impl Parameter for f64 {}

/// A recorded kernel, cheap to clone.
///
/// Recording the same operations again gives an equal kernel with the same hash.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub(crate) routine: Arc<Routine>,
    pub(crate) min_blocks_per_unit: u32,
    threads: u32,
    parameters: Vec<ParameterKind>,
    needs: Needs,
    /// Text that stands in for the recording.
    source: Option<Arc<str>>,
}

/// The most registers that a thread can have on NVIDIA's cards, if so many `blocks` are to be resident
/// on a multiprocessor. A warp gets them in eights, from one of four banks.
pub fn registers_per_thread(threads: u32, blocks: u32) -> u32 {
    let warps = (blocks * threads.div_ceil(32)).div_ceil(4);
    ((1 << 14) / (warps * 32) / 8 * 8).min(255)
}

impl Kernel {
    /// Records `body` as a kernel for one-dimensional blocks of exactly `threads` threads.
    ///
    /// NVIDIA's compilers hold registers down so that `min_blocks_per_unit` blocks fit a
    /// multiprocessor. `name` must be an identifier that OpenCL C has not taken.
    pub fn record(
        name: &str,
        threads: u32,
        min_blocks_per_unit: u32,
        body: impl FnOnce(Gpu),
    ) -> Kernel {
        Self::record_boxed(name, threads, min_blocks_per_unit, Box::new(body))
    }

    fn record_boxed(
        name: &str,
        threads: u32,
        min_blocks_per_unit: u32,
        body: Box<dyn FnOnce(Gpu) + '_>,
    ) -> Kernel {
        assert!(threads > 0, "kernel `{name}` has no threads");
        let (routine, needs) = builder::record(
            name,
            Some(Needs::default()),
            Box::new(|| {
                body(Gpu);
                Vec::new()
            }),
        );
        let kinds = routine.parameters.iter().map(|parameter| match parameter.ty {
            Type::U32 => ParameterKind::U32,
            Type::I64 => ParameterKind::I64,
            Type::F64 => ParameterKind::F64,
            Type::Input | Type::Buffer => ParameterKind::Buffer,
            ty => unreachable!("{ty:?} is no parameter of a kernel"),
        });
        let parameters = kinds.collect();
        let routine = Arc::new(routine);
        Kernel { routine, min_blocks_per_unit, threads, parameters, needs, source: None }
    }

    /// A kernel with the same name, parameters and block, whose code is `source`: PTX if it will
    /// run under CUDA, and otherwise OpenCL C. This is how code from another compiler is run.
    pub fn with_source(self, source: &str) -> Kernel {
        Kernel { source: Some(source.into()), ..self }
    }

    /// The name of the entry point.
    pub fn name(&self) -> &str {
        &self.routine.name
    }

    /// The threads in a block.
    pub fn threads(&self) -> u32 {
        self.threads
    }

    /// The shared memory of a block. A CUDA launch must pass this as its dynamic size.
    pub fn shared_bytes(&self) -> u32 {
        self.needs.shared_bytes
    }

    /// The parameters, in order of declaration, whether used or not.
    pub fn parameters(&self) -> &[ParameterKind] {
        &self.parameters
    }

    /// Whether the device needs double precision.
    pub fn uses_f64(&self) -> bool {
        self.routine.uses_f64
    }

    /// Whether it calls [`Gpu::await_predecessor`], and so may start before the last kernel ends.
    pub fn awaits_predecessor(&self) -> bool {
        self.needs.awaits_predecessor
    }

    /// A PTX module for the CUDA driver.
    pub fn to_ptx(&self, target: PtxTarget) -> String {
        self.source.as_deref().map_or_else(|| print::ptx(self, target), str::to_owned)
    }

    /// A program in OpenCL C 1.2. NVIDIA's compiler wants its [`OpenClTarget::register_limit`] too.
    pub fn to_opencl(&self, target: OpenClTarget) -> String {
        self.source.as_deref().map_or_else(|| print::opencl(self, target), str::to_owned)
    }
}

impl Gpu {
    /// Declares the next parameter as a number.
    pub fn parameter<T: Parameter>(self) -> Val<T> {
        Val::new(self.declare(T::TYPE))
    }

    pub(super) fn declare(self, ty: Type) -> builder::Handle {
        builder::with(|builder| {
            builder.kernel_only("a kernel's parameters");
            builder.parameter(ty)
        })
    }

    /// This thread's number in its block.
    pub fn thread(self) -> Val<u32> {
        Val::compute(Op::Thread, &[])
    }

    /// This block's number in the launch.
    pub fn block(self) -> Val<u32> {
        Val::compute(Op::Block, &[])
    }

    /// Waits for the whole block, and orders its shared memory. Every thread must reach it.
    pub fn barrier(self) {
        self.signal(Signal::Barrier);
    }

    /// A [`barrier`](Self::barrier) that only has to hold within each aligned run of 32 threads.
    ///
    /// The whole block must still reach it, since portable OpenCL has only the full barrier.
    pub fn warp_barrier(self) {
        self.signal(Signal::WarpBarrier);
    }

    /// Makes the barrier just before it order the threads' accesses to global memory too, so that
    /// one may overwrite what another has read. On NVIDIA's cards every barrier does.
    pub fn widen_barrier(self) {
        self.signal(Signal::WidenBarrier);
    }

    /// Waits until the previous kernel has ended and its writes can be read (CUDA from `sm_90`;
    /// elsewhere kernels never overlap).
    ///
    /// Declare what that kernel writes with [`Gpu::buffer`]: a load from an [`Gpu::input`] may move
    /// ahead of the wait.
    pub fn await_predecessor(self) {
        self.signal(Signal::AwaitPredecessor);
    }

    /// Lets the next kernel start, and run as far as its [`Gpu::await_predecessor`]. This is CUDA's
    /// programmatic dependent launch.
    pub fn release_successor(self) {
        self.signal(Signal::ReleaseSuccessor);
    }

    fn signal(self, signal: Signal) {
        builder::with(|builder| {
            let needs = builder.kernel_only("barriers or waits");
            needs.awaits_predecessor |= signal == Signal::AwaitPredecessor;
            builder.push(Statement::Signal(signal));
        });
    }
}
