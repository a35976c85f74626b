//! A program with its arguments, and sequences of those.

use std::fmt;
use std::sync::Arc;

use residuum_lanes::record::ParameterKind;

use crate::open_gpu::{OpenGpu, Resource};
use crate::{Buffer, Error, Program};

/// A kernel's argument, made from a `&Buffer`, `u32`, `i64` or `f64`.
#[derive(Clone)]
pub struct Arg(pub(crate) Value);

#[derive(Clone)]
pub(crate) enum Value {
    Buffer(Arc<Resource>),
    U32(u32),
    I64(i64),
    F64(f64),
}

impl Arg {
    fn kind(&self) -> ParameterKind {
        match self.0 {
            Value::Buffer(_) => ParameterKind::Buffer,
            Value::U32(_) => ParameterKind::U32,
            Value::I64(_) => ParameterKind::I64,
            Value::F64(_) => ParameterKind::F64,
        }
    }
}

impl<T> From<&Buffer<T>> for Arg {
    fn from(buffer: &Buffer<T>) -> Self {
        Self(Value::Buffer(buffer.memory.clone()))
    }
}

impl From<u32> for Arg {
    fn from(value: u32) -> Self {
        Self(Value::U32(value))
    }
}

impl From<i64> for Arg {
    fn from(value: i64) -> Self {
        Self(Value::I64(value))
    }
}

impl From<f64> for Arg {
    fn from(value: f64) -> Self {
        Self(Value::F64(value))
    }
}

impl fmt::Debug for Arg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(f)
    }
}

/// One run of a program. It keeps the program and the buffers alive, and is cheap to clone.
#[derive(Clone, Debug)]
pub struct Launch(pub(crate) Arc<Call>);

#[derive(Debug)]
pub(crate) struct Call {
    pub program: Program,
    pub blocks: u32,
    pub args: Vec<Arg>,
}

impl Launch {
    /// Describes a run of `blocks` blocks.
    ///
    /// A queue refuses it unless `args` match the kernel's parameters and 0 < `blocks` < 2^31.
    pub fn new(program: &Program, blocks: u32, args: &[Arg]) -> Self {
        Self(Arc::new(Call { program: program.clone(), blocks, args: args.to_vec() }))
    }

    pub(crate) fn check(&self, device: &OpenGpu) -> Result<(), Error> {
        let Call { program, blocks, args } = &*self.0;
        let (name, parameters) = (program.name(), &program.0.parameters);
        if !args.iter().map(Arg::kind).eq(parameters.iter().copied()) {
            return Err(device.invalid(format!("kernel {name} takes {parameters:?}, not {args:?}")));
        }
        if !(1..1 << 31).contains(blocks) {
            return Err(device.invalid(format!("kernel {name} cannot have {blocks} blocks")));
        }
        device.check_owns(&program.0.function)?;
        args.iter().try_for_each(|arg| match &arg.0 {
            Value::Buffer(memory) => device.check_owns(memory),
            _ => Ok(()),
        })
    }
}

/// Launches made cheap to repeat, by [`Queue::prepare`](crate::Queue::prepare).
pub struct Sequence {
    pub(crate) parts: Vec<Arc<Part>>,
}

/// As much of a sequence as is submitted at once.
pub(crate) struct Part {
    pub graph: Option<Resource>,
    pub launches: Vec<Launch>,
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.parts.iter().flat_map(|part| &part.launches)).finish()
    }
}
