//! Memory on a device.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::open_gpu::Resource;

/// An array on a device, made by a [`Queue`](crate::Queue). Clones share the memory.
///
/// It may be dropped while work that uses it is still to run.
#[derive(Clone)]
pub struct Buffer<T> {
    pub(crate) memory: Arc<Resource>,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T> Buffer<T> {
    pub(crate) fn new(memory: Resource, len: usize) -> Self {
        Self { memory: Arc::new(memory), len, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether one is a clone of the other.
    pub fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.memory, &other.memory)
    }

    /// The size of all the elements.
    pub fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("len", &self.len).finish_non_exhaustive()
    }
}
