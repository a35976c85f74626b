//! Copies of regions. A plain one takes the driver's plainest call.

use std::ffi::c_void;
use std::ptr::{self, NonNull};

use cudarc::driver::sys::{self, CUmemorytype, CUstream};

use super::Memory;
use crate::Region;
use crate::error::Fault;
use crate::open_gpu::Resource;

/// # Safety
///
/// Both ends hold the runs of `shape`, and stay valid until the copy is done.
pub(super) unsafe fn enqueue(
    stream: CUstream,
    to: End,
    from: End,
    shape: Region,
) -> Result<(), Fault> {
    let is_plain = shape.runs == 1 || (to.pitch, from.pitch) == (shape.run, shape.run);
    let bytes = shape.len();
    // SAFETY: the caller vouches for both ends, and descriptions are read during the call.
    unsafe {
        match (to.host.is_null(), from.host.is_null()) {
            (true, true) if is_plain && to.context == from.context => {
                call!(cuMemcpyDtoDAsync_v2(to.device, from.device, bytes, stream))
            }
            (true, true) => call!(cuMemcpy3DPeerAsync(&between_contexts(to, from, shape), stream)),
            (true, _) if is_plain => {
                call!(cuMemcpyHtoDAsync_v2(to.device, from.host, bytes, stream))
            }
            (_, true) if is_plain => {
                call!(cuMemcpyDtoHAsync_v2(to.host, from.device, bytes, stream))
            }
            _ => call!(cuMemcpy2DAsync_v2(&with_host(to, from, shape), stream)),
        }
    }
}

/// One end of a copy.
#[derive(Clone, Copy)]
pub(super) struct End {
    kind: CUmemorytype,
    host: *mut c_void,
    device: sys::CUdeviceptr,
    context: sys::CUcontext,
    pitch: usize,
}

impl End {
    pub fn on_device(memory: &Resource, at: Region) -> Self {
        Self {
            kind: CUmemorytype::CU_MEMORYTYPE_DEVICE,
            host: ptr::null_mut(),
            device: memory.get::<Memory>().raw + at.start as u64,
            context: memory.get::<Memory>().owner.0,
            pitch: at.pitch,
        }
    }

    /// The host's copy of a region has no gaps.
    pub fn on_host(start: NonNull<u8>, of: Region) -> Self {
        let (kind, host) = (CUmemorytype::CU_MEMORYTYPE_HOST, start.as_ptr().cast());
        Self { kind, host, device: 0, context: ptr::null_mut(), pitch: of.run }
    }
}

fn with_host(to: End, from: End, shape: Region) -> sys::CUDA_MEMCPY2D {
    sys::CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: from.kind,
        srcHost: from.host,
        srcDevice: from.device,
        srcArray: ptr::null_mut(),
        srcPitch: from.pitch,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: to.kind,
        dstHost: to.host,
        dstDevice: to.device,
        dstArray: ptr::null_mut(),
        dstPitch: to.pitch,
        WidthInBytes: shape.run,
        Height: shape.runs,
    }
}

/// Only the copy in three dimensions names its contexts.
fn between_contexts(to: End, from: End, shape: Region) -> sys::CUDA_MEMCPY3D_PEER {
    sys::CUDA_MEMCPY3D_PEER {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: from.kind,
        srcHost: from.host,
        srcDevice: from.device,
        srcArray: ptr::null_mut(),
        srcContext: from.context,
        srcPitch: from.pitch,
        srcHeight: shape.runs,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: to.kind,
        dstHost: to.host,
        dstDevice: to.device,
        dstArray: ptr::null_mut(),
        dstContext: to.context,
        dstPitch: to.pitch,
        dstHeight: shape.runs,
        WidthInBytes: shape.run,
        Height: shape.runs,
        Depth: 1,
    }
}
