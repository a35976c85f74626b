//! Submitting work to a stream, and waiting for it without spinning.
//!
//! Drivers spin in their own waits, and when their queue of about a thousand launches is full. So we
//! never let either happen: a marker follows each batch of commands, and we sleep between polls of
//! the oldest one. Markers are sparse because launches do not overlap across them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{mem, thread};

use crate::backend::{Marker, Stream};
use crate::error::Fault;
use crate::launch_limit::LaunchLimit;
use crate::open_gpu::OpenGpu;
use crate::{Error, Launch};

/// A batch is closed once it has this many commands.
const BATCH: usize = 64;
/// The most commands in one call of [`Submitter::submit`].
pub(crate) const MAX_SUBMISSION: usize = 128;
/// Submission pauses above this many commands in flight. That is two of the largest batches, so when one
/// ends the device has more than as much again in hand.
const WINDOW: usize = 2 * (BATCH + MAX_SUBMISSION);

/// Something that must outlive a command.
pub(crate) type KeepAlive = Arc<dyn Send + Sync>;

#[derive(Default)]
struct Batch {
    commands: usize,
    kept: Vec<KeepAlive>,
    /// The blocks of its launches.
    blocks: u64,
    /// Whether its time includes a wait for another queue.
    follows: bool,
    /// A time before the device began it: that of its first command.
    began: Option<Instant>,
}

/// A point in a stream: the number of batches before it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Position(u64);

/// Submits commands to one stream in batches, and keeps what they use alive until they are done.
pub(crate) struct Submitter {
    device: &'static OpenGpu,
    /// `None` only while being dropped.
    stream: Option<Box<dyn Stream>>,
    open: Batch,
    closed: VecDeque<(Batch, Arc<dyn Marker>)>,
    retired: u64,
    in_flight: usize,
    /// How long the last wait took, if it left a backlog.
    last_wait: Duration,
    pub launch_limit: LaunchLimit,
}

impl Submitter {
    pub fn new(device: &'static OpenGpu, timed: bool) -> Result<Self, Error> {
        let _call = device.driver_call("creating a queue");
        let stream = Some(device.context.stream(timed).map_err(|fault| device.error(fault))?);
        let (open, closed, last_wait) = Default::default();
        Ok(Self {
            device,
            stream,
            open,
            closed,
            retired: 0,
            in_flight: 0,
            last_wait,
            launch_limit: LaunchLimit::NONE,
        })
    }

    /// Calls the stream for something that enqueues no work.
    pub fn call<T>(
        &mut self,
        call: impl FnOnce(&mut dyn Stream) -> Result<T, Fault>,
    ) -> Result<T, Error> {
        self.device.check()?;
        let stream = self.stream.as_deref_mut().expect("the stream outlives every call");
        let _call = self.device.driver_call("submitting work");
        call(stream).map_err(|fault| self.device.error(fault))
    }

    /// Waits for room, then lets `enqueue` add that many commands, which need `kept` alive.
    pub fn submit<T>(
        &mut self,
        commands: usize,
        kept: KeepAlive,
        enqueue: impl FnOnce(&mut dyn Stream) -> Result<T, Fault>,
    ) -> Result<T, Error> {
        debug_assert!((1..=MAX_SUBMISSION).contains(&commands));
        while self.in_flight > WINDOW {
            self.retire_oldest()?;
        }
        if self.in_flight == 0 {
            self.device.queue_became_busy();
        }
        // Counted first: a call that fails may have enqueued a part.
        self.in_flight += commands;
        self.open.commands += commands;
        self.open.kept.push(kept);
        self.open.began.get_or_insert_with(Instant::now);
        let result = self.call(enqueue)?;
        if self.open.commands >= BATCH {
            self.mark()?;
        }
        Ok(result)
    }

    /// Counts the blocks of the launches that are submitted next.
    pub fn count_blocks(&mut self, launches: &[Launch]) {
        self.open.blocks += launches.iter().map(|launch| u64::from(launch.0.blocks)).sum::<u64>();
    }

    /// Notes that the command that is submitted next waits for another queue.
    pub fn note_following(&mut self) {
        self.open.follows = true;
    }

    /// The end of the work so far.
    pub fn mark(&mut self) -> Result<Position, Error> {
        if self.open.commands > 0 {
            // Without a marker there is no telling when the device is done with our memory.
            let marker = self.call(|stream| stream.mark()).map_err(|e| self.device.fail(e))?;
            self.closed.push_back((mem::take(&mut self.open), marker));
        }
        Ok(Position(self.retired + self.closed.len() as u64))
    }

    /// A marker at the end of the work so far, unless that is known to be done.
    pub fn end_marker(&mut self) -> Result<Option<Arc<dyn Marker>>, Error> {
        self.mark()?;
        Ok(self.closed.back().map(|(_, marker)| marker.clone()))
    }

    /// Sleeps until the work so far is done, if the driver would spin until then in a transfer.
    pub fn prepare_for_transfers(&mut self) -> Result<(), Error> {
        if self.call(|stream| Ok(stream.spins_in_transfers()))? { self.finish() } else { Ok(()) }
    }

    pub fn wait_for(&mut self, position: Position) -> Result<(), Error> {
        while self.retired < position.0 {
            self.retire_oldest()?;
        }
        self.device.check()
    }

    pub fn finish(&mut self) -> Result<(), Error> {
        let end = self.mark()?;
        self.wait_for(end)
    }

    fn retire_oldest(&mut self) -> Result<(), Error> {
        let (batch, marker) = self.closed.front().expect("work beyond the open batch is in flight");
        let behind = self.in_flight - batch.commands;
        let expected = (behind >= 2 * BATCH).then_some(self.last_wait);
        let (waited, last_nap) = self.sleep_until(marker.as_ref(), expected)?;
        if let Batch { blocks: blocks @ 1.., follows: false, began: Some(began), .. } = *batch {
            self.launch_limit.observe(blocks, [waited - last_nap, began.elapsed()]);
        }
        self.last_wait = expected.map_or(Duration::ZERO, |_| waited);
        let call = self.device.driver_call("freeing an event");
        self.closed.pop_front();
        drop(call);
        self.retired += 1;
        self.in_flight = behind;
        if behind == 0 {
            self.device.queue_became_idle();
        }
        Ok(())
    }

    /// Returns how long it slept in all, and in its last nap. `expected` is as for [`nap`].
    fn sleep_until(
        &self,
        marker: &dyn Marker,
        expected: Option<Duration>,
    ) -> Result<(Duration, Duration), Error> {
        let device = self.device;
        let (_call, start) = (device.driver_call("waiting for work"), Instant::now());
        // The deadline counts naps, not the clock, which runs on while a process is suspended.
        let (mut slept, mut last_nap) = (Duration::ZERO, Duration::ZERO);
        loop {
            device.check()?;
            if marker.is_reached().map_err(|fault| device.fail(device.error(fault)))? {
                return Ok((slept, last_nap));
            }
            if slept >= device.deadline {
                let (name, seconds) = (device.info.to_string(), device.deadline.as_secs());
                return Err(device.fail(Error::Unresponsive { device: name, seconds }));
            }
            last_nap = nap(start.elapsed(), expected);
            thread::sleep(last_nap);
            slept += last_nap;
        }
    }
}

/// Waking late costs nothing while the device has a backlog, and otherwise an eighth of the wait.
///
/// With a backlog, `expected` is the wait before this one. Batches are much alike, so sleeping half
/// of that saves most polls; and after one that overslept, the naps halve.
fn nap(waited: Duration, expected: Option<Duration>) -> Duration {
    match expected {
        Some(expected) => {
            (waited.max(expected) / 2).clamp(Duration::from_micros(200), Duration::from_millis(10))
        }
        None => (waited / 8).clamp(Duration::from_micros(20), Duration::from_millis(2)),
    }
}

impl Drop for Submitter {
    fn drop(&mut self) {
        // An error here has failed the device, which then leaks what it is given.
        let _ = self.finish();
        self.device.dispose(Box::new((self.stream.take(), mem::take(&mut self.closed))));
    }
}

#[cfg(test)]
mod tests;
