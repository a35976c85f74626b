//! Compiling recorded kernels.

use std::sync::{Arc, Mutex};
use std::{fmt, panic, thread};

use residuum_lanes::record::{Kernel, ParameterKind};

use crate::backend::{Keep, Loaded};
use crate::cache::{self, Cache, Key};
use crate::error::Fault;
use crate::session::{Resource, Session, lock};
use crate::{Error, Fp64, GpuInfo};

/// The drivers' compilers recurse deeply on long kernels, and expect a main thread's stack.
const COMPILER_STACK_BYTES: usize = 64 << 20;

/// A kernel compiled for a device. It is cheap to clone.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    name: String,
    resources: Resources,
    was_cached: bool,
    pub parameters: Vec<ParameterKind>,
    pub function: Resource,
}

/// What each thread of a program uses, where the driver tells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    /// 32-bit registers.
    pub registers: Option<u32>,
    /// Memory for spilled registers and the stack.
    pub local_bytes: Option<u32>,
}

impl Program {
    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What each thread uses.
    pub fn resources(&self) -> Resources {
        self.0.resources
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
    session: &'static Session,
    kernels: &[Kernel],
    cache: Option<&Cache>,
) -> Result<Vec<Program>, Error> {
    kernels.iter().try_for_each(|kernel| check_fits(&session.info, kernel))?;
    let mut results: Vec<_> = kernels.iter().map(|_| None).collect();
    let jobs = Mutex::new(kernels.iter().zip(&mut results));
    let next_job = || lock(&jobs).next();
    let work = || {
        while let Some((kernel, result)) = next_job() {
            *result = Some(compile(session, kernel, cache));
        }
    };
    thread::scope(|scope| {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(kernels.len());
        let spawn =
            |_| thread::Builder::new().stack_size(COMPILER_STACK_BYTES).spawn_scoped(scope, work);
        let workers: Vec<_> = (0..threads).flat_map(spawn).collect();
        for worker in workers {
            worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        }
    });
    // Jobs are left only if the system refused every thread.
    work();
    results.into_iter().flatten().collect()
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
    session: &'static Session,
    kernel: &Kernel,
    cache: Option<&Cache>,
) -> Result<Program, Error> {
    let Session { info, context, .. } = session;
    let name = kernel.name().to_owned();
    let source = context.print(kernel);
    let key = Key::new(&[&info.name, &info.driver, &context.options(kernel), &source]);
    cache::dump(&format!("{name}-{key}.{}", context.language()), &source);

    let binary = cache.and_then(|cache| cache.get(key));
    let cached = binary.and_then(|binary| context.load(kernel, &binary).ok());
    let was_cached = cached.is_some();
    let keep = cache.map(|cache| move |binary: &[u8]| cache.put(key, binary));
    let build = || context.build(kernel, &source, keep.as_ref().map(|keep| keep as Keep));
    let Loaded { function, resources } =
        cached.map_or_else(build, Ok).map_err(|fault| match fault {
            Fault::Driver(log) => {
                Error::Compile { device: info.to_string(), kernel: name.clone(), log }
            }
            other => session.error(other),
        })?;
    let (function, parameters) = (session.adopt(function), kernel.parameters().to_vec());
    Ok(Program(Arc::new(Compiled { name, resources, was_cached, parameters, function })))
}
