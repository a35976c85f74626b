//! The traits that CUDA and OpenCL each implement. Checking, waiting and caching are written once, above them.
//!
//! No method waits for enqueued work. Callers see to it that each [`Resource`] comes from the same
//! context, is of the right kind, holds the region named, and lives until the work is done. Regions
//! are in bytes, and not empty.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::Duration;

use residuum_lanes::record::Kernel;

use crate::error::Fault;
use crate::open_gpu::Resource;
use crate::{Discovery, GpuInfo, Launch, Region};

/// Something that a driver made, and that dropping gives back to it.
pub(crate) type Object = Box<dyn Any + Send + Sync>;

/// Takes a binary for the cache.
pub(crate) type Keep<'a> = &'a dyn Fn(&[u8]);

pub(crate) trait Driver {
    /// The devices, with their identifiers still empty.
    fn discover(&self) -> Discovery;
    /// Opens one of the [contexts](GpuInfo::context) of a device that `discover` listed.
    fn open(&self, gpu: &GpuInfo) -> Result<Box<dyn Context>, Fault>;
}

pub(crate) trait Context: Any + Send + Sync {
    fn free_bytes(&self) -> Result<u64, Fault>;
    /// Memory with any contents. `bytes` is not zero.
    fn allocate(&self, bytes: usize) -> Result<Object, Fault>;
    /// Memory at an address that another library gave, if the API has addresses. Dropping it frees nothing.
    fn borrow(&self, _address: u64) -> Option<Object> {
        None
    }
    /// The address of memory, if the API has addresses.
    fn address(&self, _memory: &Resource) -> Option<u64> {
        None
    }
    /// Only a `timed` stream need support [`Stream::launch_timed`].
    fn stream(&self, timed: bool) -> Result<Box<dyn Stream>, Fault>;
    /// Tries to let this context's streams copy from another's memory and wait for its markers.
    fn connect(&self, _other: &dyn Context) -> bool {
        false
    }

    /// The extension of a source file.
    fn language(&self) -> &'static str;
    /// Whatever decides the binary besides device, driver and source.
    fn options(&self, kernel: &Kernel) -> String;
    fn print(&self, kernel: &Kernel) -> String;
    /// Compiles a kernel to a function ready to launch, and hands its binary to `keep` if the driver gives one.
    fn build(&self, kernel: &Kernel, source: &str, keep: Option<Keep>) -> Result<Object, Fault>;
    /// Loads a binary that `build` gave for this kernel.
    fn load(&self, kernel: &Kernel, binary: &[u8]) -> Result<Object, Fault>;
}

/// Work runs in the order in which it is enqueued.
pub(crate) trait Stream: Send + Sync {
    /// Host memory that the device reaches directly, valid while the object lives. The stream is idle.
    fn pin(&mut self, bytes: usize) -> Result<(Object, NonNull<u8>), Fault>;
    /// Whether enqueuing a transfer may spin until the work before it is done.
    fn spins_in_transfers(&self) -> bool {
        false
    }
    /// # Safety
    ///
    /// `from` has as many bytes as `at`, and stays valid and unchanged until the transfer is done.
    unsafe fn write(&mut self, to: &Resource, at: Region, from: NonNull<u8>) -> Result<(), Fault>;
    /// # Safety
    ///
    /// `to` has as many bytes as `at`, and stays valid and untouched until the transfer is done.
    unsafe fn read(&mut self, from: &Resource, at: Region, to: NonNull<u8>) -> Result<(), Fault>;
    /// The regions have the same runs. The source may be in a connected context.
    fn copy(&mut self, to: (&Resource, Region), from: (&Resource, Region)) -> Result<(), Fault>;
    fn clear(&mut self, memory: &Resource, bytes: usize) -> Result<(), Fault>;
    fn launch(&mut self, launch: &Launch) -> Result<(), Fault>;
    fn launch_timed(&mut self, launch: &Launch) -> Result<Box<dyn Timer>, Fault>;

    /// A form of these launches that is cheaper to repeat, if the API has one. Nothing runs.
    fn capture(&mut self, _launches: &[Launch]) -> Result<Option<Object>, Fault> {
        Ok(None)
    }

    /// Runs `launches`, for which `capture` returned `graph`.
    fn replay(&mut self, launches: &[Launch], _graph: Option<&Resource>) -> Result<(), Fault> {
        launches.iter().try_for_each(|launch| self.launch(launch))
    }

    /// Hands the enqueued work to the device.
    fn flush(&mut self) -> Result<(), Fault>;
    /// Flushes, and marks the end of the work so far.
    fn mark(&mut self) -> Result<Arc<dyn Marker>, Fault>;
    /// Holds later work back until a marker of this context, or of a connected one, is reached.
    fn follow(&mut self, marker: &dyn Marker) -> Result<(), Fault>;
    /// Makes this stream or another library's wait for the other's work so far, and tells whether the API can.
    ///
    /// # Safety
    ///
    /// `foreign` is the handle of a live stream of this context.
    unsafe fn order(&mut self, _foreign: usize, _waiter: Waiter) -> Result<bool, Fault> {
        Ok(false)
    }
}

/// Which of two streams waits for the other.
#[derive(Clone, Copy)]
pub(crate) enum Waiter {
    Ours,
    Foreign,
}

pub(crate) trait Marker: Any + Send + Sync {
    /// Whether the work before the marker is done.
    fn is_reached(&self) -> Result<bool, Fault>;
}

pub(crate) trait Timer {
    /// The device's time for a launch that is done.
    fn elapsed(&self) -> Result<Duration, Fault>;
}
