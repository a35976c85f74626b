//! Enqueuing work on a CUDA stream.

use std::any::Any;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::{self, CUevent_flags};
use parking_lot::Mutex;

use super::compile::Function;
use super::copies::{self, End};
use super::{ContextHandle, Entered, Handle, Memory, check};
use crate::backend::{Marker, Object, Stream, Timer, Waiter};
use crate::error::Fault;
use crate::launch::{Arg, Call, Value};
use crate::open_gpu::Resource;
use crate::{Launch, Region};

type Event = Handle<sys::CUevent>;
/// The driver does not synchronise calls on a graph.
type Graph = Mutex<Handle<sys::CUgraphExec>>;

pub(super) struct CudaStream(Handle<sys::CUstream>);

impl CudaStream {
    pub fn new(owner: ContextHandle) -> Result<Self, Fault> {
        let _entered = owner.enter()?;
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is to a local, which then holds a new stream.
        unsafe {
            call!(cuStreamCreate(&mut raw, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
            Ok(Self(owner.own(raw, sys::cuStreamDestroy_v2)))
        }
    }

    /// The stream's handle, with its context made current.
    fn enter(&self) -> Result<(sys::CUstream, Entered), Fault> {
        Ok((self.0.raw, self.0.owner.enter()?))
    }

    fn record(&self, flags: CUevent_flags) -> Result<Event, Fault> {
        // SAFETY: the stream is this one.
        unsafe { self.record_in(self.0.raw, flags) }
    }

    /// # Safety
    ///
    /// `stream` is a live stream of this one's context.
    unsafe fn record_in(
        &self,
        stream: sys::CUstream,
        flags: CUevent_flags,
    ) -> Result<Event, Fault> {
        let _entered = self.enter()?;
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is to a local, which then holds a new event.
        unsafe {
            call!(cuEventCreate(&mut raw, flags as u32))?;
            let event = self.0.owner.own(raw, sys::cuEventDestroy_v2);
            call!(cuEventRecord(event.raw, stream))?;
            Ok(event)
        }
    }
}

/// Where the driver reads an argument from.
fn argument(arg: &Arg) -> *mut c_void {
    match &arg.0 {
        Value::Buffer(memory) => ptr::from_ref(&memory.get::<Memory>().raw).cast_mut().cast(),
        Value::U32(value) => ptr::from_ref(value).cast_mut().cast(),
        Value::I64(value) => ptr::from_ref(value).cast_mut().cast(),
        Value::F64(value) => ptr::from_ref(value).cast_mut().cast(),
    }
}

impl Stream for CudaStream {
    fn pin(&mut self, bytes: usize) -> Result<(Object, NonNull<u8>), Fault> {
        let _entered = self.enter()?;
        let mut start = ptr::null_mut();
        // SAFETY: the pointer is to a local, which then holds a new allocation.
        let pinned = unsafe {
            call!(cuMemHostAlloc(&mut start, bytes, 0))?;
            self.0.owner.own(start, sys::cuMemFreeHost)
        };
        Ok((Box::new(pinned), NonNull::new(start.cast()).expect("the call succeeded")))
    }

    unsafe fn write(&mut self, to: &Resource, at: Region, from: NonNull<u8>) -> Result<(), Fault> {
        let (stream, _entered) = self.enter()?;
        // SAFETY: the caller vouches for both ends.
        unsafe { copies::enqueue(stream, End::on_device(to, at), End::on_host(from, at), at) }
    }

    unsafe fn read(&mut self, from: &Resource, at: Region, to: NonNull<u8>) -> Result<(), Fault> {
        let (stream, _entered) = self.enter()?;
        // SAFETY: the caller vouches for both ends.
        unsafe { copies::enqueue(stream, End::on_host(to, at), End::on_device(from, at), at) }
    }

    fn copy(&mut self, to: (&Resource, Region), from: (&Resource, Region)) -> Result<(), Fault> {
        let ends = [to, from].map(|(memory, at)| End::on_device(memory, at));
        let (stream, _entered) = self.enter()?;
        // SAFETY: the queue has checked both regions, and keeps the memory alive.
        unsafe { copies::enqueue(stream, ends[0], ends[1], to.1) }
    }

    fn clear(&mut self, memory: &Resource, bytes: usize) -> Result<(), Fault> {
        let (stream, _entered) = self.enter()?;
        // SAFETY: the range is the whole buffer, which the queue keeps alive.
        unsafe { call!(cuMemsetD8Async(memory.get::<Memory>().raw, 0, bytes, stream)) }
    }

    fn launch(&mut self, launch: &Launch) -> Result<(), Fault> {
        let (stream, _entered) = self.enter()?;
        let Call { program, blocks, args } = &*launch.0;
        let &Function { raw, threads, shared_bytes, starts_early, .. } = program.0.function.get();
        let mut arguments: Vec<_> = args.iter().map(argument).collect();
        let arguments = if args.is_empty() { ptr::null_mut() } else { arguments.as_mut_ptr() };
        let extra = ptr::null_mut();
        if !starts_early {
            // SAFETY: the arguments match the parameters, and are copied during the call.
            return unsafe {
                call!(cuLaunchKernel(
                    raw,
                    *blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    shared_bytes,
                    stream,
                    arguments,
                    extra
                ))
            };
        }
        let mut overlap = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { pad: [0; 64] },
        };
        overlap.value.programmaticStreamSerializationAllowed = 1;
        let config = sys::CUlaunchConfig {
            gridDimX: *blocks,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: shared_bytes,
            hStream: stream,
            attrs: &mut overlap,
            numAttrs: 1,
        };
        // SAFETY: as above, and `starts_early` implies a driver that has this entry point.
        unsafe { call!(cuLaunchKernelEx(&config, raw, arguments, extra)) }
    }

    fn launch_timed(&mut self, launch: &Launch) -> Result<Box<dyn Timer>, Fault> {
        let start = self.record(CUevent_flags::CU_EVENT_DEFAULT)?;
        self.launch(launch)?;
        Ok(Box::new([start, self.record(CUevent_flags::CU_EVENT_DEFAULT)?]))
    }

    fn capture(&mut self, launches: &[Launch]) -> Result<Option<Object>, Fault> {
        let (stream, _entered) = self.enter()?;
        let owner = self.0.owner;
        let (mut graph, mut executable) = (ptr::null_mut(), ptr::null_mut());
        // In the default mode, a capture would forbid other threads to allocate.
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        // SAFETY: the pointers are to locals, which then hold new handles. An executable graph does
        // not need the graph that it was made from.
        let executable = unsafe {
            call!(cuStreamBeginCapture_v2(stream, mode))?;
            // The capture has to end even if a launch is refused.
            let launched = launches.iter().try_for_each(|launch| self.launch(launch));
            let ended = call!(cuStreamEndCapture(stream, &mut graph));
            let graph = ended.map(|()| owner.own(graph, sys::cuGraphDestroy));
            let graph = launched.and(graph)?;
            call!(cuGraphInstantiateWithFlags(&mut executable, graph.raw, 0))?;
            owner.own(executable, sys::cuGraphExecDestroy)
        };
        Ok(Some(Box::new(Graph::new(executable))))
    }

    fn replay(&mut self, _launches: &[Launch], graph: Option<&Resource>) -> Result<(), Fault> {
        let (stream, _entered) = self.enter()?;
        let graph = graph.expect("every capture gives a graph").get::<Graph>().lock();
        // SAFETY: the queue keeps the graph alive, with its functions and buffers.
        unsafe { call!(cuGraphLaunch(graph.raw, stream)) }
    }

    /// Only Windows holds work back, until a stream or an event is queried.
    fn flush(&mut self) -> Result<(), Fault> {
        if cfg!(windows) {
            let (stream, _entered) = self.enter()?;
            // SAFETY: the stream is alive.
            is_ready("cuStreamQuery", unsafe { sys::cuStreamQuery(stream) })?;
        }
        Ok(())
    }

    fn mark(&mut self) -> Result<Arc<dyn Marker>, Fault> {
        let event = self.record(CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        self.flush()?;
        Ok(Arc::new(event))
    }

    fn follow(&mut self, marker: &dyn Marker) -> Result<(), Fault> {
        let event: &Event = (marker as &dyn Any).downcast_ref().expect("only CUDA is connected");
        let (stream, _entered) = self.enter()?;
        // SAFETY: the queue keeps the event alive. It may be of another context or card.
        unsafe { call!(cuStreamWaitEvent(stream, event.raw, 0)) }
    }

    unsafe fn order(&mut self, foreign: usize, waiter: Waiter) -> Result<bool, Fault> {
        let ((ours, _entered), foreign) = (self.enter()?, foreign as sys::CUstream);
        let [first, second] = match waiter {
            Waiter::Ours => [foreign, ours],
            Waiter::Foreign => [ours, foreign],
        };
        // SAFETY: the caller vouches for its stream. The driver keeps an event while a stream waits for it.
        unsafe {
            let event = self.record_in(first, CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
            call!(cuStreamWaitEvent(second, event.raw, 0))?;
        }
        Ok(true)
    }
}

fn is_ready(query: &str, status: sys::CUresult) -> Result<bool, Fault> {
    match status {
        sys::CUresult::CUDA_ERROR_NOT_READY => Ok(false),
        status => check(query, status).map(|()| true),
    }
}

impl Marker for Event {
    fn is_reached(&self) -> Result<bool, Fault> {
        let _entered = self.owner.enter()?;
        // SAFETY: the event is alive.
        is_ready("cuEventQuery", unsafe { sys::cuEventQuery(self.raw) })
    }
}

impl Timer for [Event; 2] {
    fn elapsed(&self) -> Result<Duration, Fault> {
        let [start, end] = self;
        let _entered = start.owner.enter()?;
        let mut milliseconds = 0.0;
        // SAFETY: the events are alive, and the pointer is to a local.
        unsafe { call!(cuEventElapsedTime(&mut milliseconds, start.raw, end.raw))? };
        Ok(Duration::try_from_secs_f32(milliseconds / 1000.0).unwrap_or_default())
    }
}
