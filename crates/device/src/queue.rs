//! The command queue, through which all work reaches a GPU.

mod foreign;
mod transfers;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytemuck::Pod;
use parking_lot::Mutex;
use residuum_lanes::record::Kernel;

use crate::cache::Cache;
use crate::error::Fault;
use crate::launch::Part;
use crate::open_gpu::OpenGpu;
use crate::staging::Staging;
use crate::submitter::{MAX_SUBMISSION, Submitter};
use crate::{Buffer, Error, GpuInfo, Launch, Program, Sequence, program};

/// Runs work on a GPU, in order.
///
/// Most calls return once their work is enqueued, and sleep only while several hundred commands are
/// ahead; an error may so surface in a later call. Dropping a queue waits for its work. Once a wait
/// has failed, every call on that device returns the same error, and nothing waits any more.
///
/// Queues on one device may share buffers and programs, but only [`follow`](Self::follow) orders
/// their work.
pub struct Queue {
    device: &'static OpenGpu,
    submitter: Mutex<Submitter>,
    /// Locked only while `submitter` is.
    staging: Mutex<Staging>,
}

impl Queue {
    /// Opens a device. Only the first time in a process is slow.
    pub fn open(gpu: &GpuInfo) -> Result<Self, Error> {
        Self::on(OpenGpu::open(gpu)?)
    }

    pub(crate) fn on(device: &'static OpenGpu) -> Result<Self, Error> {
        let mut submitter = Submitter::new(device, false)?;
        let staging = Staging::new(device, &mut submitter)?;
        Ok(Self { device, submitter: Mutex::new(submitter), staging: Mutex::new(staging) })
    }

    /// The device.
    pub fn info(&self) -> &GpuInfo {
        &self.device.info
    }

    /// Waits, then tells how much memory is free. OpenCL does not see what other processes use.
    pub fn free_bytes(&self) -> Result<u64, Error> {
        self.finish()?;
        let _call = self.device.driver_call("asking for the free memory");
        self.device.context.free_bytes().map_err(|fault| self.device.error(fault))
    }

    /// Waits, then makes a buffer of `len` zeroed elements.
    pub fn allocate<T: Pod>(&self, len: usize) -> Result<Buffer<T>, Error> {
        let buffer = self.reserve(len)?;
        self.clear(&buffer)?;
        Ok(buffer)
    }

    /// Waits, then makes a buffer that holds `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>, Error> {
        let buffer = self.reserve(data.len())?;
        self.write(&buffer, 0, data)?;
        Ok(buffer)
    }

    fn reserve<T>(&self, len: usize) -> Result<Buffer<T>, Error> {
        let bytes = len as u128 * size_of::<T>() as u128;
        let limit = self.info().max_buffer_bytes.min(isize::MAX as u64);
        if bytes > limit.into() {
            let reason = format!("a buffer of {bytes} bytes is past its limit of {limit}");
            return Err(self.device.error(Fault::OutOfMemory(reason)));
        }
        // Waiting frees the buffers that only unfinished work still held.
        self.finish()?;
        // Other buffers were dropped while another queue was busy, perhaps to make room for this one.
        self.device.free_set_aside();
        let _call = self.device.driver_call("allocating memory");
        let memory = self.device.context.allocate((bytes as usize).max(1));
        let memory = memory.map_err(|fault| self.device.error(fault))?;
        Ok(Buffer::new(self.device.adopt(memory), len))
    }

    /// Zeroes a buffer.
    pub fn clear<T: Pod>(&self, buffer: &Buffer<T>) -> Result<(), Error> {
        let (memory, bytes) = (&buffer.memory, buffer.bytes());
        self.device.check_owns(memory)?;
        if bytes == 0 {
            return Ok(());
        }
        self.feed(|submitter| {
            submitter.submit(1, memory.clone(), |stream| stream.clear(memory, bytes))
        })
    }

    /// Waits, then compiles kernels in parallel, or takes them from the cache.
    pub fn compile(&self, kernels: &[Kernel]) -> Result<Vec<Program>, Error> {
        // Loading code can block until the device is idle, with no deadline.
        self.finish()?;
        program::compile_all(self.device, kernels, Cache::of_user().as_ref())
    }

    /// The most blocks to give one launch: `per_unit` for each compute unit, or fewer if by this
    /// queue's times so far that many would take over 10 ms. Every unit gets at least one.
    pub fn launch_blocks(&self, per_unit: u32) -> u32 {
        let GpuInfo { compute_units, is_processor, .. } = *self.info();
        // A processor drives no display, and may compile during a launch.
        let limit = if is_processor { u32::MAX } else { self.submitter.lock().launch_limit.0 };
        // In powers of two, so that a limit which wavers seldom changes the launches.
        compute_units * per_unit.min(1 << (limit / compute_units.max(1)).max(1).ilog2())
    }

    /// Enqueues launches.
    pub fn run(&self, launches: &[Launch]) -> Result<(), Error> {
        self.check(launches)?;
        self.feed(|submitter| {
            launches.iter().try_for_each(|launch| {
                submitter.count_blocks(std::slice::from_ref(launch));
                submitter.submit(1, launch.0.clone(), |stream| stream.launch(launch))
            })
        })
    }

    /// Makes launches cheap to repeat, without running them. Under CUDA they become graphs.
    pub fn prepare(&self, launches: &[Launch]) -> Result<Sequence, Error> {
        self.check(launches)?;
        let mut submitter = self.submitter.lock();
        let capture = |launches: &[Launch]| {
            let graph = submitter.call(|stream| stream.capture(launches))?;
            let graph = graph.map(|graph| self.device.adopt(graph));
            Ok(Arc::new(Part { graph, launches: launches.to_vec() }))
        };
        Ok(Sequence {
            parts: launches.chunks(MAX_SUBMISSION).map(capture).collect::<Result<_, _>>()?,
        })
    }

    /// Enqueues the launches of a sequence.
    pub fn replay(&self, sequence: &Sequence) -> Result<(), Error> {
        self.feed(|submitter| {
            sequence.parts.iter().try_for_each(|part| {
                let Part { graph, launches } = &**part;
                // The launches were checked together, so one speaks for the device of all.
                self.check(&launches[..1])?;
                submitter.count_blocks(launches);
                submitter
                    .submit(launches.len(), part.clone(), |s| s.replay(launches, graph.as_ref()))
            })
        })
    }

    /// Waits for all the work so far.
    pub fn finish(&self) -> Result<(), Error> {
        self.submitter.lock().finish()
    }

    /// Runs launches with no overlap between them, waits, and returns the device's time for each.
    pub fn time(&self, launches: &[Launch]) -> Result<Vec<Duration>, Error> {
        self.check(launches)?;
        let mut submitter = self.submitter.lock();
        submitter.finish()?;
        // An OpenCL queue that keeps times is slower, so it is not the everyday one.
        let mut timed = Submitter::new(self.device, true)?;
        let submit =
            |launch: &Launch| timed.submit(1, launch.0.clone(), |s| s.launch_timed(launch));
        let timers = launches.iter().map(submit).collect::<Result<Vec<_>, _>>()?;
        timed.finish()?;
        let _call = self.device.driver_call("reading its timers");
        timers.into_iter().map(|timer| timer.elapsed().map_err(|f| self.device.error(f))).collect()
    }

    fn check(&self, launches: &[Launch]) -> Result<(), Error> {
        launches.iter().try_for_each(|launch| launch.check(self.device))
    }

    /// Submits work, and sees that the device starts on it.
    fn feed(&self, submit: impl FnOnce(&mut Submitter) -> Result<(), Error>) -> Result<(), Error> {
        let mut submitter = self.submitter.lock();
        submit(&mut submitter)?;
        submitter.call(|stream| stream.flush())
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Queue").field(&self.info().label()).finish()
    }
}
