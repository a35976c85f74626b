//! Sharing memory and an order of work with another CUDA library in the process.
//!
//! A stream is given by its handle, as in DLPack: 1 is the legacy default stream, and 2 the thread's.

use std::sync::Arc;

use super::Queue;
use crate::backend::Waiter;
use crate::{Buffer, Error};

impl Queue {
    /// The alignment of [borrowed](Self::borrow) memory, in bytes: that of the widest load.
    pub const ALIGNMENT: u64 = 16;

    /// A buffer over `len` elements that another library holds in the card's primary context.
    ///
    /// # Safety
    ///
    /// The memory is there, and stays until the work that uses the buffer is done.
    pub unsafe fn borrow<T>(&self, address: u64, len: usize) -> Result<Buffer<T>, Error> {
        if !address.is_multiple_of(Self::ALIGNMENT) {
            let reason = format!("an array must be aligned to {} bytes", Self::ALIGNMENT);
            return Err(self.device.invalid(reason));
        }
        let memory = self.device.context.borrow(address).ok_or_else(|| self.not_cuda())?;
        Ok(Buffer::new(self.device.borrowed(memory), len))
    }

    /// Where a buffer lies in the card's memory.
    pub fn address<T>(&self, buffer: &Buffer<T>) -> Result<u64, Error> {
        self.device.check_owns(&buffer.memory)?;
        self.device.context.address(&buffer.memory).ok_or_else(|| self.not_cuda())
    }

    /// Holds this queue's later work back until `stream` has done its work so far. The host does not wait.
    ///
    /// # Safety
    ///
    /// `stream` is a live stream of the card's primary context.
    pub unsafe fn follow_stream(&self, stream: usize) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.order(stream, Waiter::Ours) }
    }

    /// Holds the later work of `stream` back until this queue has done its work so far.
    ///
    /// # Safety
    ///
    /// As for [`follow_stream`](Self::follow_stream).
    pub unsafe fn precede_stream(&self, stream: usize) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.order(stream, Waiter::Foreign) }
    }

    unsafe fn order(&self, foreign: usize, waiter: Waiter) -> Result<(), Error> {
        self.feed(|submitter| {
            submitter.note_following();
            // SAFETY: promised to both callers.
            let is_ordered =
                submitter.submit(1, Arc::new(()), |own| unsafe { own.order(foreign, waiter) })?;
            is_ordered.then_some(()).ok_or_else(|| self.not_cuda())
        })
    }

    fn not_cuda(&self) -> Error {
        self.device.invalid("only CUDA shares arrays with other libraries".into())
    }
}
