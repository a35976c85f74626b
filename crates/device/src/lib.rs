//! The devices that Residuum computes on: finding them, and running recorded kernels on them.
//!
//! A [`Device`] is a description, from [`discover`] or a [`Selector`]. A [`Queue`] opens a GPU: it
//! makes [`Buffer`]s, compiles kernels to [`Program`]s, and runs [`Launch`]es in order. CUDA and
//! OpenCL are loaded only when asked for, so a program starts on a machine that has neither.
//!
//! Kernels are trusted: nothing checks that one stays within its buffers.

#![allow(unsafe_code, reason = "this crate calls the drivers")]

mod backend;
mod buffer;
mod cache;
mod choice;
mod class;
mod cpu;
mod cuda;
mod discovery;
mod error;
mod flow;
mod helpers;
mod info;
mod launch;
mod opencl;
mod program;
mod queue;
mod region;
mod selector;
mod session;
mod side_by_side;
mod staging;
mod team;
#[doc(hidden)]
pub mod testing;

pub use buffer::Buffer;
pub use cache::cache_folder;
pub use choice::{GPU_START_SECONDS, fastest};
pub use class::{Classify, ErrorClass};
pub use cpu::Cpu;
pub use discovery::{Discovery, discover, discover_api};
pub use error::Error;
pub use helpers::Helpers;
pub use info::{Api, Device, Fp64, GpuInfo, PciAddress, Vendor};
pub use launch::{Arg, Launch, Sequence};
pub use program::{Program, Resources};
pub use queue::Queue;
pub use region::Region;
pub use selector::{ParseSelectorError, Selector};
#[doc(hidden)]
pub use session::lock;
pub use side_by_side::side_by_side;
pub use team::Team;
