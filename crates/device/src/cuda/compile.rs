//! From PTX to a cubin, and from a cubin to a function.

use std::ffi::{CStr, CString, c_void};
use std::{ptr, slice};

use cudarc::driver::sys::{self, CUfunction_attribute::*, CUjit_option::*};
use residuum_lanes::record::{Kernel, PtxTarget};

use super::{Context, ContextHandle, Handle};
use crate::backend::Object;
use crate::error::Fault;

/// The PTX to print for an architecture and a driver's version.
///
/// A driver compiles older PTX for its card's own architecture, so we ask for nothing newer than we
/// use. CUDA 11.x reads PTX 7.x, and CUDA 12.0 reads PTX 8.0; `sm_90` came with 11.8, as its cards did.
pub(super) fn target(architecture: u32, driver_version: i32) -> PtxTarget {
    let known = [90, 86, 80, 75, 70, 61, 60, 52, 50];
    let sm = known.into_iter().find(|&sm| sm <= architecture).unwrap_or(architecture);
    let minor = driver_version as u32 % 1000 / 10;
    PtxTarget { sm, version: if driver_version >= 12_000 { (8, 0) } else { (7, minor) } }
}

fn c_string(text: &str) -> Result<CString, Fault> {
    CString::new(text).map_err(|error| Fault::Driver(error.to_string()))
}

/// The linker is the one part of the driver that hands back the code that it compiled.
pub(super) fn assemble(owner: ContextHandle, ptx: &str) -> Result<Vec<u8>, Fault> {
    let _entered = owner.enter()?;
    let mut ptx = c_string(ptx)?.into_bytes_with_nul();
    let mut log = vec![0u8; 16 << 10];
    let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    // A number is passed in place of a pointer. The log's last byte stays zero.
    let mut values: [*mut c_void; 2] =
        [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len() - 1)];
    let mut link = || {
        let (mut state, mut cubin, mut bytes) = (ptr::null_mut(), ptr::null_mut(), 0);
        // SAFETY: the options and the log outlive the linker, as it demands. The cubin belongs to
        // the linker, and is copied before that is dropped.
        unsafe {
            call!(cuLinkCreate_v2(2, options.as_mut_ptr(), values.as_mut_ptr(), &mut state))?;
            let linker = owner.own(state, sys::cuLinkDestroy);
            call!(cuLinkAddData_v2(
                linker.raw,
                sys::CUjitInputType::CU_JIT_INPUT_PTX,
                ptx.as_mut_ptr().cast(),
                ptx.len(),
                c"kernel.ptx".as_ptr(),
                0,
                ptr::null_mut(),
                ptr::null_mut(),
            ))?;
            call!(cuLinkComplete(linker.raw, &mut cubin, &mut bytes))?;
            Ok(slice::from_raw_parts(cubin.cast::<u8>(), bytes).to_vec())
        }
    };
    link().map_err(|fault: Fault| {
        fault.with_log(&CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy())
    })
}

pub(super) struct Function {
    _module: Handle<sys::CUmodule>,
    pub raw: sys::CUfunction,
    pub threads: u32,
    pub shared_bytes: u32,
    /// Whether it may start before the launch ahead of it ends, because it waits for that itself.
    pub starts_early: bool,
}

// SAFETY: a function is part of its module, which is tied to no thread.
unsafe impl Send for Function {}
// SAFETY: it is not changed after loading.
unsafe impl Sync for Function {}

pub(super) fn load(context: &Context, kernel: &Kernel, cubin: &[u8]) -> Result<Object, Fault> {
    let _entered = context.owner.enter()?;
    let name = c_string(kernel.name())?;
    let shared_bytes = kernel.shared_bytes();
    let (mut module, mut raw) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the cubin is whole, being the linker's or checksummed, and the driver copies it. The
    // other pointers are to locals.
    let module = unsafe {
        call!(cuModuleLoadData(&mut module, cubin.as_ptr().cast()))?;
        let module = context.owner.own(module, sys::cuModuleUnload);
        call!(cuModuleGetFunction(&mut raw, module.raw, name.as_ptr()))?;
        // More than 48 KiB has to be asked for.
        if shared_bytes > 48 << 10 {
            let limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            call!(cuFuncSetAttribute(raw, limit, shared_bytes as i32))?;
        }
        module
    };
    let starts_early = context.can_overlap && kernel.awaits_predecessor();
    let threads = kernel.threads();
    Ok(Box::new(Function { _module: module, raw, threads, shared_bytes, starts_early }))
}
