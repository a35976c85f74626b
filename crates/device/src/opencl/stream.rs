//! Enqueuing work on an OpenCL command queue.

use std::ffi::c_void;
use std::mem;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::Duration;

use opencl3::command_queue::{self as raw, CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, ClMem};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_event, cl_int, cl_mem};

use super::{During, Function, Memory};
use crate::Launch;
use crate::backend::{Marker, Object, Stream, Timer};
use crate::error::Fault;
use crate::launch::{Call, Value};
use crate::session::{Resource, lock};

/// The queue is in order, so no command names events to wait for.
const NO_EVENTS: *const cl_event = ptr::null();

pub(super) struct OpenClStream {
    context: Arc<Context>,
    queue: Arc<CommandQueue>,
    /// The commands since the last marker.
    unmarked: Vec<Arc<Event>>,
}

impl OpenClStream {
    pub fn new(context: Arc<Context>, timed: bool) -> Result<Self, Fault> {
        let properties = if timed { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let queue =
            CommandQueue::create_default(&context, properties).during("clCreateCommandQueue")?;
        Ok(Self { context, queue: Arc::new(queue), unmarked: Vec::new() })
    }

    fn note(&mut self, call: &str, event: Result<cl_event, cl_int>) -> Result<(), Fault> {
        self.unmarked.push(Arc::new(Event::new(event.during(call)?)));
        Ok(())
    }
}

fn handle(memory: &Resource) -> cl_mem {
    memory.get::<Memory>().buffer.get()
}

/// A host buffer that stays mapped, which is how drivers are asked for pinned memory.
struct Mapping {
    queue: Arc<CommandQueue>,
    buffer: Buffer<u8>,
    start: *mut c_void,
}

// SAFETY: a mapping is tied to no thread.
unsafe impl Send for Mapping {}
// SAFETY: nothing is done through a shared reference.
unsafe impl Sync for Mapping {}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: `start` came from mapping this buffer, and no transfer uses it any more.
        let unmapped =
            unsafe { self.queue.enqueue_unmap_mem_object(self.buffer.get(), self.start, &[]) };
        let _ = unmapped.and_then(|_event| self.queue.finish());
    }
}

impl Stream for OpenClStream {
    fn pin(&mut self, bytes: usize) -> Result<(Object, NonNull<u8>), Fault> {
        let (queue, access, mut start) =
            (self.queue.clone(), CL_MAP_READ | CL_MAP_WRITE, ptr::null_mut());
        // SAFETY: no host memory is passed, and the range mapped is the whole buffer.
        let buffer = unsafe {
            let buffer =
                Buffer::create(&self.context, CL_MEM_ALLOC_HOST_PTR, bytes, ptr::null_mut());
            let buffer = buffer.during("clCreateBuffer")?;
            let mapped =
                queue.enqueue_map_buffer(&buffer, CL_BLOCKING, access, 0, bytes, &mut start, &[]);
            mapped.during("clEnqueueMapBuffer")?;
            buffer
        };
        let mapping = Box::new(Mapping { queue, buffer, start });
        Ok((mapping, NonNull::new(start.cast()).expect("the call succeeded")))
    }

    unsafe fn write(&mut self, to: &Resource, at: usize, from: NonNull<[u8]>) -> Result<(), Fault> {
        let (queue, to, host, bytes) =
            (self.queue.get(), handle(to), from.as_ptr().cast(), from.len());
        // SAFETY: the caller vouches for both ranges.
        let event = unsafe {
            raw::enqueue_write_buffer(queue, to, CL_NON_BLOCKING, at, bytes, host, 0, NO_EVENTS)
        };
        self.note("clEnqueueWriteBuffer", event)
    }

    unsafe fn read(&mut self, from: &Resource, at: usize, to: NonNull<[u8]>) -> Result<(), Fault> {
        let (queue, from, host, bytes) =
            (self.queue.get(), handle(from), to.as_ptr().cast(), to.len());
        // SAFETY: the caller vouches for both ranges.
        let event = unsafe {
            raw::enqueue_read_buffer(queue, from, CL_NON_BLOCKING, at, bytes, host, 0, NO_EVENTS)
        };
        self.note("clEnqueueReadBuffer", event)
    }

    fn copy(&mut self, to: &Resource, from: &Resource, bytes: usize) -> Result<(), Fault> {
        let (queue, to, from) = (self.queue.get(), handle(to), handle(from));
        // SAFETY: the handles are alive, and the driver checks the ranges.
        let event = unsafe { raw::enqueue_copy_buffer(queue, from, to, 0, 0, bytes, 0, NO_EVENTS) };
        self.note("clEnqueueCopyBuffer", event)
    }

    fn clear(&mut self, memory: &Resource, bytes: usize) -> Result<(), Fault> {
        static ZEROS: [u8; 16] = [0; 16];
        // A wide pattern is faster, but has to divide the size.
        let width = 1 << bytes.trailing_zeros().min(ZEROS.len().ilog2());
        let (queue, memory, zeros) = (self.queue.get(), handle(memory), ZEROS.as_ptr().cast());
        // SAFETY: the handles are alive, and the pattern is at least `width` bytes long.
        let event = unsafe {
            raw::enqueue_fill_buffer(queue, memory, zeros, width, 0, bytes, 0, NO_EVENTS)
        };
        self.note("clEnqueueFillBuffer", event)
    }

    fn launch(&mut self, launch: &Launch) -> Result<(), Fault> {
        let Call { program, blocks, args } = &*launch.0;
        let Function { kernel, threads } = program.0.function.get();
        let kernel = lock(kernel);
        for (index, arg) in (0..).zip(args) {
            // SAFETY: the arguments match the parameters, and are copied during the call.
            let set = unsafe {
                match &arg.0 {
                    Value::Buffer(memory) => kernel.set_arg(index, &handle(memory)),
                    Value::U32(value) => kernel.set_arg(index, value),
                    Value::I64(value) => kernel.set_arg(index, value),
                    Value::F64(value) => kernel.set_arg(index, value),
                }
            };
            set.during("clSetKernelArg")?;
        }
        let (queue, kernel_handle, all) =
            (self.queue.get(), kernel.get(), *blocks as usize * threads);
        // SAFETY: every argument is set, and both sizes have the one dimension stated.
        let event = unsafe {
            raw::enqueue_nd_range_kernel(
                queue,
                kernel_handle,
                1,
                ptr::null(),
                &all,
                threads,
                0,
                NO_EVENTS,
            )
        };
        self.note("clEnqueueNDRangeKernel", event)
    }

    fn launch_timed(&mut self, launch: &Launch) -> Result<Box<dyn Timer>, Fault> {
        self.launch(launch)?;
        Ok(Box::new(self.unmarked.last().expect("a launch leaves an event").clone()))
    }

    fn flush(&mut self) -> Result<(), Fault> {
        self.queue.flush().during("clFlush")
    }

    fn mark(&mut self) -> Result<Box<dyn Marker>, Fault> {
        self.flush()?;
        Ok(Box::new(Commands(mem::take(&mut self.unmarked))))
    }
}

/// Every command of a batch, because the failure of one need not show in the next.
struct Commands(Vec<Arc<Event>>);

impl Marker for Commands {
    fn is_reached(&self) -> Result<bool, Fault> {
        let is_done =
            |event: &Arc<Event>| match event.command_execution_status().during("clGetEventInfo")?.0
            {
                error if error < 0 => Err(error).during("running enqueued work"),
                status => Ok(status == CL_COMPLETE),
            };
        if !self.0.last().map_or(Ok(true), is_done)? {
            return Ok(false);
        }
        self.0.iter().try_fold(true, |all, event| Ok(is_done(event)? && all))
    }
}

impl Timer for Arc<Event> {
    fn elapsed(&self) -> Result<Duration, Fault> {
        let start = self.profiling_command_start().during("clGetEventProfilingInfo")?;
        let end = self.profiling_command_end().during("clGetEventProfilingInfo")?;
        Ok(Duration::from_nanos(end.saturating_sub(start)))
    }
}
