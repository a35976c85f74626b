//! Values that stay on a device from one call to the next.

use std::fmt;
use std::sync::Arc;

use residuum_device::{Buffer, Queue, check_room};
use residuum_lanes::simd::Pages;

use crate::{Error, Value};

/// A batch of residues on a device, made by [`Ntt::upload`](crate::Ntt::upload).
///
/// Any plan for the same prime on that device may work on it. On a GPU those calls only enqueue
/// their work, in order; [`download`](Self::download) and [`wait`](Self::wait) wait for it.
pub struct Resident<T> {
    pub(crate) memory: Memory,
    pub(crate) len: usize,
    pub(crate) modulus: T,
}

pub(crate) enum Memory {
    Host(Pages),
    Device(Arc<Queue>, Buffer<u32>),
}

/// Host memory, unless it would pass a limit of the process.
pub(crate) fn pages(bytes: usize) -> Result<Pages, Error> {
    check_room(bytes)?;
    Ok(Pages::new(bytes)?)
}

impl<T: Value> Resident<T> {
    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Waits, and copies the values to a slice of as many.
    pub fn download(&self, to: &mut [T]) -> Result<(), Error> {
        if to.len() != self.len {
            return Err(Error::Mismatch(to.len(), self.len));
        }
        match &self.memory {
            Memory::Host(pages) => to.copy_from_slice(pages.view()),
            Memory::Device(queue, buffer) => queue.read(buffer, 0, bytemuck::cast_slice_mut(to))?,
        }
        Ok(())
    }

    /// Waits, and gives the values.
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        check_room(self.len * size_of::<T>())?;
        let mut values = vec![T::zeroed(); self.len];
        self.download(&mut values).map(|()| values)
    }

    /// Waits for all the work that transforms have enqueued on the device.
    pub fn wait(&self) -> Result<(), Error> {
        Ok(self.buffer().map_or(Ok(()), |(queue, _)| queue.finish())?)
    }

    /// On a GPU, the queue that orders the work and the buffer that holds the values, for kernels
    /// of your own. The values come first, in 32-bit words from the lowest, and must stay reduced.
    pub fn buffer(&self) -> Option<(&Queue, &Buffer<u32>)> {
        match &self.memory {
            Memory::Host(_) => None,
            Memory::Device(queue, buffer) => Some((queue, buffer)),
        }
    }
}

impl<T: Value> fmt::Debug for Resident<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Resident");
        fields.field("len", &self.len).field("modulus", &self.modulus).finish_non_exhaustive()
    }
}
