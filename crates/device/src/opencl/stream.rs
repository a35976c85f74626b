//! Enqueuing work on an OpenCL command queue.
//!
//! NVIDIA's driver spins in every wait, and also in a transfer that was asked not to block, until
//! the work before it is done. So the submitter sleeps first. Under that driver a failure also shows in every later
//! command, so launches go without events, which cost the host time, and a marker speaks for all.

use std::any::Any;
use std::ffi::c_void;
use std::mem;
use std::ptr::{self, NonNull};
use std::sync::{Arc, Weak};
use std::time::Duration;

use opencl3::command_queue::{self as raw, CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::error_codes::{CL_SUCCESS, DLOPEN_FUNCTION_NOT_AVAILABLE};
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, ClMem};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_event, cl_int, cl_mem};

use super::{During, Function, Memory};
use crate::backend::{Marker, Object, Stream, Timer};
use crate::error::Fault;
use crate::launch::{Call, Value};
use crate::open_gpu::Resource;
use crate::{Launch, Region};

/// The queue is in order, so no command names events to wait for.
const NO_EVENTS: *const cl_event = ptr::null();

pub(super) struct OpenClStream {
    context: Arc<Context>,
    queue: Arc<CommandQueue>,
    is_nvidias: bool,
    /// Whether launches have events of their own.
    watches_launches: bool,
    /// The events since the last marker.
    unmarked: Vec<Arc<Event>>,
}

impl OpenClStream {
    pub fn new(context: Arc<Context>, timed: bool, is_nvidias: bool) -> Result<Self, Fault> {
        let properties = if timed { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let queue =
            CommandQueue::create_default(&context, properties).during("clCreateCommandQueue")?;
        let watches_launches = timed || !is_nvidias;
        Ok(Self {
            context,
            queue: Arc::new(queue),
            is_nvidias,
            watches_launches,
            unmarked: Vec::new(),
        })
    }

    fn note(&mut self, call: &str, event: Result<cl_event, cl_int>) -> Result<(), Fault> {
        self.unmarked.push(Arc::new(Event::new(event.during(call)?)));
        Ok(())
    }
}

fn handle(memory: &Resource) -> cl_mem {
    memory.get::<Memory>().buffer.get()
}

/// Where a region starts and how large it is, as the calls for rectangles take them.
fn rectangle(region: Region) -> [[usize; 3]; 2] {
    [[region.start % region.pitch, region.start / region.pitch, 0], [region.run, region.runs, 1]]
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

    fn spins_in_transfers(&self) -> bool {
        self.is_nvidias
    }

    unsafe fn write(&mut self, to: &Resource, at: Region, from: NonNull<u8>) -> Result<(), Fault> {
        let (queue, to, host) = (self.queue.get(), handle(to), from.as_ptr().cast());
        let ([corner, size], origin) = (rectangle(at), [0; 3]);
        // SAFETY: the caller vouches for both ends.
        #[rustfmt::skip]
        let event = unsafe {
            if at.is_contiguous() {
                raw::enqueue_write_buffer(queue, to, CL_NON_BLOCKING, at.start, at.len(), host, 0, NO_EVENTS)
            } else {
                raw::enqueue_write_buffer_rect(
                    queue, to, CL_NON_BLOCKING, corner.as_ptr(), origin.as_ptr(), size.as_ptr(),
                    at.pitch, 0, at.run, 0, host, 0, NO_EVENTS,
                )
            }
        };
        self.note("clEnqueueWriteBuffer", event)
    }

    unsafe fn read(&mut self, from: &Resource, at: Region, to: NonNull<u8>) -> Result<(), Fault> {
        let (queue, from, host) = (self.queue.get(), handle(from), to.as_ptr().cast());
        let ([corner, size], origin) = (rectangle(at), [0; 3]);
        // SAFETY: the caller vouches for both ends.
        #[rustfmt::skip]
        let event = unsafe {
            if at.is_contiguous() {
                raw::enqueue_read_buffer(queue, from, CL_NON_BLOCKING, at.start, at.len(), host, 0, NO_EVENTS)
            } else {
                raw::enqueue_read_buffer_rect(
                    queue, from, CL_NON_BLOCKING, corner.as_ptr(), origin.as_ptr(), size.as_ptr(),
                    at.pitch, 0, at.run, 0, host, 0, NO_EVENTS,
                )
            }
        };
        self.note("clEnqueueReadBuffer", event)
    }

    fn copy(&mut self, to: (&Resource, Region), from: (&Resource, Region)) -> Result<(), Fault> {
        let (queue, at, source) = (self.queue.get(), to.1, from.1);
        let (to, from) = (handle(to.0), handle(from.0));
        let ([corner, size], [origin, _]) = (rectangle(at), rectangle(source));
        // SAFETY: the handles are alive, and the driver checks the regions.
        #[rustfmt::skip]
        let event = unsafe {
            if at.is_contiguous() && source.is_contiguous() {
                raw::enqueue_copy_buffer(queue, from, to, source.start, at.start, at.len(), 0, NO_EVENTS)
            } else {
                raw::enqueue_copy_buffer_rect(
                    queue, from, to, origin.as_ptr(), corner.as_ptr(), size.as_ptr(),
                    source.pitch, 0, at.pitch, 0, 0, NO_EVENTS,
                )
            }
        };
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
        let (kernel, last) = &mut *kernel.lock();
        // Taken first, so that a failure below leaves no launch to match.
        let is_repeat = Weak::as_ptr(&mem::take(last)) == Arc::as_ptr(&launch.0);
        for (index, arg) in (0..).zip(args).filter(|_| !is_repeat) {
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
        *last = Arc::downgrade(&launch.0);

        let (all, mut event) = (*blocks as usize * threads, ptr::null_mut());
        let wanted = if self.watches_launches { &raw mut event } else { ptr::null_mut() };
        let (queue, kernel) = (self.queue.get(), kernel.get());
        // Every argument is set, and both sizes have the one dimension stated.
        let status = cl3::load_library().as_ref().ok().and_then(|api| {
            api.clEnqueueNDRangeKernel(
                queue,
                kernel,
                1,
                ptr::null(),
                &all,
                threads,
                0,
                NO_EVENTS,
                wanted,
            )
        });
        match status.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
            CL_SUCCESS if event.is_null() => Ok(()),
            CL_SUCCESS => self.note("clEnqueueNDRangeKernel", Ok(event)),
            error => Err(error).during("clEnqueueNDRangeKernel"),
        }
    }

    fn launch_timed(&mut self, launch: &Launch) -> Result<Box<dyn Timer>, Fault> {
        self.launch(launch)?;
        Ok(Box::new(self.unmarked.last().expect("a launch leaves an event").clone()))
    }

    fn flush(&mut self) -> Result<(), Fault> {
        self.queue.flush().during("clFlush")
    }

    fn mark(&mut self) -> Result<Arc<dyn Marker>, Fault> {
        if !self.watches_launches {
            // SAFETY: the queue is alive.
            let event =
                unsafe { raw::enqueue_marker_with_wait_list(self.queue.get(), 0, NO_EVENTS) };
            self.note("clEnqueueMarkerWithWaitList", event)?;
        }
        self.flush()?;
        Ok(Arc::new(Commands(mem::take(&mut self.unmarked))))
    }

    fn follow(&mut self, marker: &dyn Marker) -> Result<(), Fault> {
        let Commands(events) = (marker as &dyn Any).downcast_ref().expect("it is of this context");
        let Some(last) = events.last() else { return Ok(()) };
        // SAFETY: the queue keeps the event alive, and its own queue has been flushed.
        let event =
            unsafe { raw::enqueue_barrier_with_wait_list(self.queue.get(), 1, &last.get()) };
        self.note("clEnqueueBarrierWithWaitList", event)
    }
}

/// Every event of a batch, because the failure of one command need not show in the next.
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

#[cfg(test)]
mod tests;
