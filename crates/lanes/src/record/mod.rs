//! Recording lanes: running a function over [`Gpu`] leaves a [`Kernel`] behind.
//!
//! ```
//! use residuum_lanes::record::{Kernel, OpenClTarget, PtxTarget};
//! use residuum_lanes::{F64Lanes, Lanes};
//!
//! fn square_minus_two<L: Lanes>(lanes: L, x: L::F64) -> L::F64 {
//!     x.mul_add(x, lanes.f64(-2.0))
//! }
//!
//! let kernel = Kernel::record("iterate", 256, 1, |gpu| {
//!     let data = gpu.buffer::<f64>().offset(gpu.block() * 256 + gpu.thread());
//!     let [x] = data.load(0);
//!     data.store(0, [square_minus_two(gpu, x)]);
//! });
//! assert!(kernel.to_ptx(PtxTarget { sm: 90, version: (8, 0) }).contains("fma.rn.f64"));
//! assert!(kernel.to_opencl(OpenClTarget { nvidia: false }).contains("fma("));
//! ```
//!
//! Rust's own `if` and `for` run while recording, so they specialise and unroll; [`Gpu::when`] and
//! [`Gpu::repeat`] run on the device. The recorder folds constants and drops dead code, and leaves
//! all else to the driver's compiler.
//!
//! A mistake in a kernel's source, such as a value used outside the branch that made it, panics
//! while recording.

mod builder;
mod chain;
mod control;
mod fold;
pub(crate) mod ir;
mod kernel;
mod memory;
mod prune;
mod snippet;
#[cfg(test)]
mod tests;
mod value;

pub use crate::print::{Dialect, OpenClTarget, PtxTarget};
pub use control::Var;
pub use kernel::{Gpu, Kernel, Parameter, ParameterKind, registers_per_thread};
pub use memory::{Cache, Global, InGlobal, InShared, Pointer, Shared};
pub use snippet::Snippet;
pub use value::{Element, Val, ValueType};
