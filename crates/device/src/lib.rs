//! The devices that Residuum computes on: finding them, and running recorded kernels on them.
//!
//! A [`Device`] is a description, from [`discover`] or a [`Selector`]. A [`Queue`] opens a GPU: it
//! makes [`Buffer`]s, compiles kernels to [`Program`]s, and runs [`Launch`]es in order. CUDA and
//! OpenCL are loaded only when asked for, so a program starts on a machine that has neither.
//!
//! Kernels are trusted: nothing checks that one stays within its buffers.

#![allow(unsafe_code, reason = "this crate calls the drivers")]

mod architecture;
mod backend;
mod buffer;
mod cache;
mod calls;
mod choice;
mod class;
mod copy_threads;
mod cpu;
mod cuda;
mod discovery;
mod error;
mod info;
mod launch;
mod launch_limit;
mod limits;
mod notes;
mod open_gpu;
mod opencl;
mod parallel;
mod program;
mod queue;
mod region;
mod selector;
mod staging;
mod submitter;
mod team;
#[doc(hidden)]
pub mod testing;

pub use architecture::Architecture;
pub use buffer::Buffer;
pub use cache::cache_folder;
pub use calls::{DriverCall, driver_calls};
pub use choice::{GPU_START_SECONDS, candidates, fastest};
pub use class::{Classify, ErrorClass};
pub use copy_threads::CopyThreads;
pub use cpu::Cpu;
pub use discovery::{discover, discover_api, note_exit};
pub use error::Error;
pub use info::{Api, Device, Discovery, Fp64, GpuInfo, PciAddress, Vendor};
pub use launch::{Arg, Launch, Sequence};
pub use limits::check_room;
pub use parallel::parallel_map;
pub use program::Program;
pub use queue::Queue;
pub use region::Region;
pub use selector::{ParseSelectorError, Selector};
pub use team::Team;
