//! Transfers between host and device, in pieces through a ring of pinned memory.
//!
//! Drivers block and spin on a transfer from ordinary memory. The ring also means that a device which
//! is given up in mid-transfer holds no pointer into the caller's memory.

use std::ptr::NonNull;
use std::sync::Arc;

use crate::open_gpu::{OpenGpu, Resource};
use crate::submitter::{Position, Submitter};
use crate::{CopyThreads, Error, Region};

/// Large enough to fill the bus, and small enough to pin in milliseconds.
const MAX_SLOT_BYTES: u64 = 2 << 20;
/// The host copies one slot while the device moves the others.
const SLOTS: usize = 4;

pub(crate) struct Staging {
    pinned: Arc<Resource>,
    start: NonNull<u8>,
    slot_bytes: usize,
    /// Where the device's last use of each slot ends.
    last_use: [Position; SLOTS],
    next_slot: usize,
    /// The threads that copy between the ring and the caller's memory.
    pub copy_threads: CopyThreads,
}

// SAFETY: `start` points into `pinned`, which is tied to no thread.
unsafe impl Send for Staging {}

impl Staging {
    /// `submitter` is idle, and is the one passed to every later call.
    pub fn new(device: &'static OpenGpu, submitter: &mut Submitter) -> Result<Self, Error> {
        // A small device gets a small ring. Oclgrind sweeps every buffer after each launch.
        let slot_bytes =
            (device.info.memory_bytes >> 12).next_power_of_two().min(MAX_SLOT_BYTES) as usize;
        let (pinned, start) = submitter.call(|stream| stream.pin(SLOTS * slot_bytes))?;
        let pinned = Arc::new(device.adopt(pinned));
        let (last_use, copy_threads) = Default::default();
        Ok(Self { pinned, start, slot_bytes, last_use, next_slot: 0, copy_threads })
    }

    fn slot(&self, slot: usize, bytes: usize) -> NonNull<[u8]> {
        assert!(slot < SLOTS && bytes <= self.slot_bytes);
        // SAFETY: the assertion keeps the range within the pinned memory.
        NonNull::slice_from_raw_parts(unsafe { self.start.add(slot * self.slot_bytes) }, bytes)
    }

    /// Returns once the data are in the ring. Each region is as long as its data.
    pub fn write(
        &mut self,
        submitter: &mut Submitter,
        to: &Arc<Resource>,
        parts: Vec<(Region, &[u8])>,
    ) -> Result<(), Error> {
        submitter.prepare_for_transfers()?;
        for (region, mut data) in parts {
            for at in region.pieces(self.slot_bytes) {
                let piece = data.split_off(..at.len()).expect("the region is as long as the data");
                let slot = self.next_slot;
                self.next_slot = (slot + 1) % SLOTS;
                submitter.wait_for(self.last_use[slot])?;
                let mut from = self.slot(slot, piece.len());
                // SAFETY: the device is done with the slot.
                self.copy_threads.copy(unsafe { from.as_mut() }, piece);
                let kept = Arc::new((to.clone(), self.pinned.clone()));
                // SAFETY: the slot is kept alive, and is not written before `last_use` has passed.
                let submitted =
                    submitter.submit(1, kept, |s| unsafe { s.write(to, at, from.cast()) });
                self.last_use[slot] = submitter.mark()?;
                submitted?;
            }
        }
        Ok(())
    }

    /// Returns once the data are filled. Each region is as long as its data.
    pub fn read(
        &mut self,
        submitter: &mut Submitter,
        from: &Arc<Resource>,
        parts: Vec<(Region, &mut [u8])>,
    ) -> Result<(), Error> {
        submitter.prepare_for_transfers()?;
        let (mut requests, mut pieces) = (Vec::new(), Vec::new());
        for (region, mut data) in parts {
            for at in region.pieces(self.slot_bytes) {
                requests.push(at);
                pieces.push(data.split_off_mut(..at.len()).expect("the lengths are the same"));
            }
        }
        let mut requests = requests.into_iter().enumerate().peekable();
        for (index, piece) in pieces.into_iter().enumerate() {
            while let Some((ahead, at)) = requests.next_if(|&(ahead, _)| ahead < index + SLOTS) {
                let to = self.slot(ahead % SLOTS, at.len()).cast();
                let kept = Arc::new((from.clone(), self.pinned.clone()));
                // SAFETY: the slot is kept alive, and is not touched before `last_use` has passed.
                // Earlier transfers through it come first in the stream.
                let submitted = submitter.submit(1, kept, |s| unsafe { s.read(from, at, to) });
                self.last_use[ahead % SLOTS] = submitter.mark()?;
                submitted?;
            }
            submitter.wait_for(self.last_use[index % SLOTS])?;
            // SAFETY: the device has filled the slot, and is done with it.
            self.copy_threads
                .copy(piece, unsafe { self.slot(index % SLOTS, piece.len()).as_ref() });
        }
        Ok(())
    }
}
