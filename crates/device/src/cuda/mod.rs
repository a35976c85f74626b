//! CUDA, through the driver API alone.
//!
//! `cudarc` looks each entry point up on first use, and panics if it is missing. So nothing is called
//! before discovery has seen the driver's version, and newer entry points are guarded by it.

/// Calls the driver, and names the call in any error.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::cuda::check(stringify!($function), cudarc::driver::sys::$function($($argument),*))
    };
}

mod compile;
mod copies;
mod discover;
mod stream;

use std::any::Any;
use std::marker::PhantomData;
use std::{env, ptr};

use cudarc::driver::{DriverError, sys};
use residuum_lanes::record::{Kernel, PtxTarget};

use crate::backend::{self, Driver, Keep, Object, Stream};
use crate::error::Fault;
use crate::open_gpu::Resource;
use crate::{Discovery, GpuInfo};

/// CUDA 11.4, which is driver 470, has every entry point that we call but `cuLaunchKernelEx`.
const OLDEST_VERSION: i32 = 11_040;
/// From CUDA 12.3 on, stream capture keeps the overlap of one launch with the next.
const OVERLAP_VERSION: i32 = 12_030;

fn check(function: &str, status: sys::CUresult) -> Result<(), Fault> {
    if status == sys::CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let error = DriverError(status);
    let text = error.error_string().unwrap_or(c"unknown error").to_string_lossy();
    let message = format!("{function}: {text} (CUDA error {})", status as u32);
    Err(match status {
        sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY => Fault::OutOfMemory(message),
        _ => Fault::Driver(message),
    })
}

pub(crate) struct Cuda;

impl Driver for Cuda {
    fn discover(&self) -> Discovery {
        discover::discover()
    }

    fn open(&self, gpu: &GpuInfo) -> Result<Box<dyn backend::Context>, Fault> {
        let card = discover::Card::at(gpu.index)?;
        let (sm, version) = (card.architecture()?, discover::driver_version()?);
        let (mut context, mut flags, mut is_active) = (ptr::null_mut(), 0, 0);
        // SAFETY: the card exists, and the pointers are to locals.
        unsafe {
            // Waits inside the driver should sleep too.
            let sleep = sys::CUctx_flags::CU_CTX_SCHED_BLOCKING_SYNC as u32;
            if gpu.context == 0 {
                // Setting the flags would overwrite those of a host program that came first.
                call!(cuDevicePrimaryCtxGetState(card.0, &mut flags, &mut is_active))?;
                if is_active == 0 && flags & sys::CUctx_flags::CU_CTX_SCHED_MASK as u32 == 0 {
                    call!(cuDevicePrimaryCtxSetFlags_v2(card.0, flags | sleep))?;
                }
                call!(cuDevicePrimaryCtxRetain(&mut context, card.0))?;
            } else {
                call!(cuCtxCreate_v2(&mut context, sleep, card.0))?;
                // A new context is made current.
                call!(cuCtxPopCurrent_v2(&mut context))?;
            }
        }
        Ok(Box::new(Context {
            owner: ContextHandle(context),
            card: card.0,
            sm,
            target: compile::target(sm, version),
            can_overlap: sm >= 90 && version >= OVERLAP_VERSION,
        }))
    }
}

/// The context that handles belong to. It is never released.
#[derive(Clone, Copy, PartialEq, Eq)]
struct ContextHandle(sys::CUcontext);

// SAFETY: a context may be current on any number of threads.
unsafe impl Send for ContextHandle {}
// SAFETY: as for `Send`.
unsafe impl Sync for ContextHandle {}

impl ContextHandle {
    /// Makes the context current on this thread, as nearly every call needs.
    fn enter(self) -> Result<Entered, Fault> {
        // SAFETY: the context is never released.
        unsafe { call!(cuCtxPushCurrent_v2(self.0)) }.map(|()| Entered(PhantomData))
    }

    /// # Safety
    ///
    /// `raw` is a live handle of this context that nothing else will release, and `release` is its
    /// destructor.
    unsafe fn own<T: Copy>(self, raw: T, release: unsafe fn(T) -> sys::CUresult) -> Handle<T> {
        Handle { owner: self, raw, release }
    }
}

/// While this lives, a context is current. Then the thread gets back the one it had, which in a
/// host program says where that program's own CUDA calls go.
#[must_use]
struct Entered(PhantomData<*const ()>);

impl Drop for Entered {
    fn drop(&mut self) {
        // SAFETY: the pointer is to a temporary, and this thread pushed the context.
        unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
    }
}

/// A driver's handle, released on drop.
struct Handle<T: Copy> {
    owner: ContextHandle,
    raw: T,
    release: unsafe fn(T) -> sys::CUresult,
}

// SAFETY: the driver's handles are tied to a context and not to a thread.
unsafe impl<T: Copy> Send for Handle<T> {}
// SAFETY: the driver serialises calls on a handle. Graphs are the exception, and have a lock.
unsafe impl<T: Copy> Sync for Handle<T> {}

impl<T: Copy> Drop for Handle<T> {
    fn drop(&mut self) {
        if let Ok(_entered) = self.owner.enter() {
            // SAFETY: promised to `ContextHandle::own`.
            unsafe { (self.release)(self.raw) };
        }
    }
}

type Memory = Handle<sys::CUdeviceptr>;

struct Context {
    owner: ContextHandle,
    card: sys::CUdevice,
    sm: u32,
    target: PtxTarget,
    can_overlap: bool,
}

impl backend::Context for Context {
    fn free_bytes(&self) -> Result<u64, Fault> {
        let _entered = self.owner.enter()?;
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are to locals.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total))? };
        Ok(free as u64)
    }

    fn allocate(&self, bytes: usize) -> Result<Object, Fault> {
        let _entered = self.owner.enter()?;
        let mut address = 0;
        // SAFETY: the pointer is to a local, which then holds a new allocation.
        let memory: Memory = unsafe {
            call!(cuMemAlloc_v2(&mut address, bytes))?;
            self.owner.own(address, sys::cuMemFree_v2)
        };
        Ok(Box::new(memory))
    }

    fn borrow(&self, address: u64) -> Option<Object> {
        let release = |_| sys::CUresult::CUDA_SUCCESS;
        Some(Box::new(Memory { owner: self.owner, raw: address, release }))
    }

    fn address(&self, memory: &Resource) -> Option<u64> {
        Some(memory.get::<Memory>().raw)
    }

    fn stream(&self, _timed: bool) -> Result<Box<dyn Stream>, Fault> {
        Ok(Box::new(stream::CudaStream::new(self.owner)?))
    }

    fn connect(&self, other: &dyn backend::Context) -> bool {
        let Some(other) = (other as &dyn Any).downcast_ref::<Self>() else { return false };
        // Some boards and IOMMU settings spoil copies that the driver believes possible.
        if env::var_os("RESIDUUM_DIRECT_COPIES").is_some_and(|value| value == "0") {
            return false;
        }
        // Two contexts on one card need no peer access, and cannot be given it.
        if self.card == other.card {
            return true;
        }
        use sys::CUresult::{CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, CUDA_SUCCESS};
        // Access is granted one way at a time, and either card's engine may do a copy.
        [(self, other), (other, self)].into_iter().all(|(from, to)| {
            from.owner.enter().is_ok_and(|_entered| {
                // SAFETY: neither context is ever released.
                let status = unsafe { sys::cuCtxEnablePeerAccess(to.owner.0, 0) };
                matches!(status, CUDA_SUCCESS | CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)
            })
        })
    }

    fn language(&self) -> &'static str {
        "ptx"
    }

    fn options(&self, _: &Kernel) -> String {
        format!("sm_{}", self.sm)
    }

    fn print(&self, kernel: &Kernel) -> String {
        kernel.to_ptx(self.target)
    }

    fn build(&self, kernel: &Kernel, source: &str, keep: Option<Keep>) -> Result<Object, Fault> {
        let cubin = compile::assemble(self.owner, source)?;
        let loaded = self.load(kernel, &cubin)?;
        if let Some(keep) = keep {
            keep(&cubin);
        }
        Ok(loaded)
    }

    fn load(&self, kernel: &Kernel, cubin: &[u8]) -> Result<Object, Fault> {
        compile::load(self, kernel, cubin)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Api, Queue, discover_api};

    #[test]
    #[ignore = "needs a CUDA card"]
    fn the_callers_context_stays_current() {
        let card = discover_api(Api::Cuda).gpus.remove(0);
        for context in 0..2 {
            let queue = Queue::open(&GpuInfo { context, ..card.clone() }).unwrap();
            let buffer = queue.upload(&[1_u32]).unwrap();
            queue.finish().unwrap();
            drop((buffer, queue));
            let mut current = ptr::null_mut();
            // SAFETY: the pointer is to a local.
            assert!(unsafe { call!(cuCtxGetCurrent(&mut current)) }.is_ok());
            assert!(current.is_null());
        }
    }
}
