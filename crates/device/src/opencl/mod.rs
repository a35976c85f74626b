//! OpenCL, using nothing newer than version 1.2.

mod discover;
mod stream;

use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use opencl3::device::Device;
use opencl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, ClError};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use parking_lot::Mutex;
use residuum_lanes::record::{Kernel, OpenClTarget};

use crate::backend::{self, Driver, Keep, Object, Stream};
use crate::error::Fault;
use crate::launch::Call;
use crate::{Discovery, GpuInfo, Vendor};

/// Warnings are off because some compilers print them on standard error.
const BUILD_OPTIONS: &str = "-cl-std=CL1.2 -w";

/// Names the call that an error came from.
trait During<T> {
    fn during(self, call: &str) -> Result<T, Fault>;
}

impl<T, E: Into<ClError>> During<T> for Result<T, E> {
    fn during(self, call: &str) -> Result<T, Fault> {
        self.map_err(|error| {
            let error = error.into();
            let message = format!("{call}: {error} (OpenCL error {})", error.0);
            // `CL_OUT_OF_RESOURCES` is not among these: it is how NVIDIA reports a crashed kernel.
            match error.0 {
                CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => {
                    Fault::OutOfMemory(message)
                }
                _ => Fault::Driver(message),
            }
        })
    }
}

pub(crate) struct OpenCl;

impl Driver for OpenCl {
    fn discover(&self) -> Discovery {
        discover::found().0.clone()
    }

    fn open(&self, gpu: &GpuInfo) -> Result<Box<dyn backend::Context>, Fault> {
        let device = discover::found().1[gpu.index];
        let is_portable = std::env::var_os("RESIDUUM_PORTABLE_OPENCL").is_some_and(|it| it == "1");
        let hints = if has_l1_hints(gpu, device) { OpenClTarget::L1_HINTS } else { "" };
        Ok(Box::new(Context {
            context: Arc::new(
                opencl3::context::Context::from_device(&device).during("clCreateContext")?,
            ),
            device,
            info: gpu.clone(),
            target: OpenClTarget { nvidia: is_nvidias(gpu, device) && !is_portable },
            options: format!("{BUILD_OPTIONS} {hints}"),
            used_bytes: Arc::default(),
            compiler: gpu.is_processor.then(Mutex::default),
        }))
    }
}

struct Context {
    context: Arc<opencl3::context::Context>,
    device: Device,
    info: GpuInfo,
    target: OpenClTarget,
    options: String,
    /// OpenCL cannot tell what is free, and drivers allocate lazily, so we keep count.
    used_bytes: Arc<AtomicU64>,
    /// Held while compiling for a processor: simulators share one LLVM context among programs.
    compiler: Option<Mutex<()>>,
}

struct Memory {
    buffer: Buffer<u8>,
    bytes: u64,
    used_bytes: Arc<AtomicU64>,
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.used_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

struct Function {
    /// Arguments are state of the kernel object, from being set until the launch is enqueued.
    /// They stay set, for the launch that is kept beside it.
    kernel: Mutex<(opencl3::kernel::Kernel, Weak<Call>)>,
    threads: usize,
}

/// Whether the driver is NVIDIA's own, and not another for its cards.
fn is_nvidias(gpu: &GpuInfo, device: Device) -> bool {
    gpu.vendor == Vendor::Nvidia && discover::architecture(device).is_some()
}

/// Driver 470 was the first with PTX 7.4.
fn has_l1_hints(gpu: &GpuInfo, device: Device) -> bool {
    let driver = device.driver_version().unwrap_or_default();
    let major = driver.split('.').next().and_then(|major| major.parse::<u32>().ok());
    is_nvidias(gpu, device) && discover::architecture(device) >= Some(70) && major >= Some(470)
}

impl Context {
    fn link(&self, kernel: &Kernel, program: &mut Program) -> Result<Object, Fault> {
        let device = self.device.id();
        program
            .build(&[device], &backend::Context::options(self, kernel))
            .during("clBuildProgram")
            .map_err(|fault| fault.with_log(&program.get_build_log(device).unwrap_or_default()))?;
        let entry =
            opencl3::kernel::Kernel::create(program, kernel.name()).during("clCreateKernel")?;
        let threads = kernel.threads() as usize;
        // NVIDIA's driver can answer 256 for a kernel that it then runs with more.
        if let Ok(most) = entry.get_work_group_size(device)
            && most < threads
            && !is_nvidias(&self.info, self.device)
        {
            let reason =
                format!("as compiled it can have {most} threads a block, and needs {threads}");
            return Err(Fault::Driver(reason));
        }
        Ok(Box::new(Function { kernel: Mutex::new((entry, Weak::new())), threads }))
    }
}

impl backend::Context for Context {
    fn free_bytes(&self) -> Result<u64, Fault> {
        Ok(self.info.memory_bytes.saturating_sub(self.used_bytes.load(Ordering::Relaxed)))
    }

    fn allocate(&self, size: usize) -> Result<Object, Fault> {
        let (bytes, free) = (size as u64, self.free_bytes()?);
        if bytes > free {
            return Err(Fault::OutOfMemory(format!(
                "{bytes} bytes are needed, and {free} are free"
            )));
        }
        // SAFETY: no host memory is passed.
        let buffer =
            unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, size, ptr::null_mut()) };
        let buffer = buffer.during("clCreateBuffer")?;
        self.used_bytes.fetch_add(bytes, Ordering::Relaxed);
        Ok(Box::new(Memory { buffer, bytes, used_bytes: self.used_bytes.clone() }))
    }

    fn stream(&self, timed: bool) -> Result<Box<dyn Stream>, Fault> {
        let is_nvidias = is_nvidias(&self.info, self.device);
        Ok(Box::new(stream::OpenClStream::new(self.context.clone(), timed, is_nvidias)?))
    }

    fn language(&self) -> &'static str {
        "cl"
    }

    fn options(&self, kernel: &Kernel) -> String {
        match self.target.register_limit(kernel) {
            Some(limit) => format!("{} -cl-nv-maxrregcount={limit}", self.options),
            None => self.options.clone(),
        }
    }

    fn print(&self, kernel: &Kernel) -> String {
        kernel.to_opencl(self.target)
    }

    fn build(&self, kernel: &Kernel, source: &str, keep: Option<Keep>) -> Result<Object, Fault> {
        let _turn = self.compiler.as_ref().map(Mutex::lock);
        let program = Program::create_from_source(&self.context, source);
        let mut program = program.during("clCreateProgramWithSource")?;
        let loaded = self.link(kernel, &mut program)?;
        // Asking for the binary is not free: PoCL generates the code once more for it.
        if let Some(keep) = keep
            && let Ok([binary]) = program.get_binaries().as_deref()
            && !binary.is_empty()
        {
            keep(binary);
        }
        Ok(loaded)
    }

    fn load(&self, kernel: &Kernel, binary: &[u8]) -> Result<Object, Fault> {
        let _turn = self.compiler.as_ref().map(Mutex::lock);
        // SAFETY: the device is the context's.
        let program =
            unsafe { Program::create_from_binary(&self.context, &[self.device.id()], &[binary]) };
        self.link(kernel, &mut program.during("clCreateProgramWithBinary")?)
    }
}
