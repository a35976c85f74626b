//! Compiling recorded kernels.

use std::sync::Arc;
use std::{fmt, thread};

use residuum_lanes::record::{Kernel, ParameterKind};

use crate::backend::Keep;
use crate::cache::{self, Cache, Key};
use crate::error::Fault;
use crate::open_gpu::{OpenGpu, Resource};
use crate::{Error, Fp64, GpuInfo, parallel_map};

/// The drivers' compilers recurse deeply on long kernels, and expect a main thread's stack.
const COMPILER_STACK_BYTES: usize = 64 << 20;

/// A kernel compiled for a device. It is cheap to clone.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    name: String,
    was_cached: bool,
    pub parameters: Vec<ParameterKind>,
    pub function: Resource,
}

impl Program {
    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether it came from the kernel cache.
    pub fn was_cached(&self) -> bool {
        self.0.was_cached
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.0.name).finish()
    }
}

pub(crate) fn compile_all(
    device: &'static OpenGpu,
    kernels: &[Kernel],
    cache: Option<&Cache>,
) -> Result<Vec<Program>, Error> {
    kernels.iter().try_for_each(|kernel| check_fits(&device.info, kernel))?;
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let compile = |kernel| compile(device, kernel, cache);
    parallel_map(kernels, threads, Some(COMPILER_STACK_BYTES), compile).into_iter().collect()
}

fn check_fits(gpu: &GpuInfo, kernel: &Kernel) -> Result<(), Error> {
    let (threads, shared) = (kernel.threads(), kernel.shared_bytes());
    let reason = if threads > gpu.max_threads {
        format!("it has {threads} threads a block, and the limit is {}", gpu.max_threads)
    } else if shared > gpu.shared_bytes {
        format!("it needs {shared} bytes of shared memory, and the limit is {}", gpu.shared_bytes)
    } else if kernel.uses_f64() && gpu.fp64 == Fp64::Absent {
        "it needs double precision".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::Unsupported { device: gpu.to_string(), kernel: kernel.name().to_owned(), reason })
}

fn compile(
    device: &'static OpenGpu,
    kernel: &Kernel,
    cache: Option<&Cache>,
) -> Result<Program, Error> {
    let OpenGpu { info, context, .. } = device;
    let name = kernel.name().to_owned();
    let source = context.print(kernel);
    let key = Key::new(&[&info.name, &info.driver, &context.options(kernel), &source]);
    cache::dump(&format!("{name}-{key}.{}", context.language()), &source);

    let binary = cache.and_then(|cache| cache.get(key));
    let _call = device.compiler_call();
    let cached = binary.and_then(|binary| context.load(kernel, &binary).ok());
    let was_cached = cached.is_some();
    let keep = cache.map(|cache| move |binary: &[u8]| cache.put(key, binary));
    let build = || context.build(kernel, &source, keep.as_ref().map(|keep| keep as Keep));
    let function = cached.map_or_else(build, Ok).map_err(|fault| match fault {
        Fault::Driver(log) => {
            Error::Compile { device: info.to_string(), kernel: name.clone(), log }
        }
        other => device.error(other),
    })?;
    let (function, parameters) = (device.adopt(function), kernel.parameters().to_vec());
    Ok(Program(Arc::new(Compiled { name, was_cached, parameters, function })))
}
