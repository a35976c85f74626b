//! Moving data: to and from the host, within a device, and between devices.

use std::sync::Arc;

use bytemuck::Pod;

use super::Queue;
use crate::{Buffer, CopyThreads, Error, Region};

impl Queue {
    /// Spreads the host's part of long writes and reads over these threads.
    pub fn copy_on(&self, copy_threads: &CopyThreads) {
        let _submitter = self.submitter.lock();
        self.staging.lock().copy_threads = copy_threads.clone();
    }

    /// Overwrites the elements from `offset` on with `data`.
    pub fn write<T: Pod>(&self, to: &Buffer<T>, offset: usize, data: &[T]) -> Result<(), Error> {
        self.write_regions(to, [(Region::single(offset, data.len()), data)])
    }

    /// Overwrites each region with its data, which have no gaps between the runs.
    pub fn write_regions<'a, T: Pod>(
        &self,
        to: &Buffer<T>,
        parts: impl IntoIterator<Item = (Region, &'a [T])>,
    ) -> Result<(), Error> {
        self.device.check_owns(&to.memory)?;
        let in_bytes = |(region, data): (Region, &'a [T])| {
            Ok((self.locate(to, region, data.len())?, bytemuck::cast_slice(data)))
        };
        let parts = parts.into_iter().map(in_bytes).collect::<Result<_, Error>>()?;
        let mut submitter = self.submitter.lock();
        self.staging.lock().write(&mut submitter, &to.memory, parts)
    }

    /// Waits, and fills `data` with the elements from `offset` on.
    pub fn read<T: Pod>(
        &self,
        from: &Buffer<T>,
        offset: usize,
        data: &mut [T],
    ) -> Result<(), Error> {
        self.read_regions(from, [(Region::single(offset, data.len()), data)])
    }

    /// Waits, and fills each slice with the elements of its region.
    pub fn read_regions<'a, T: Pod>(
        &self,
        from: &Buffer<T>,
        parts: impl IntoIterator<Item = (Region, &'a mut [T])>,
    ) -> Result<(), Error> {
        self.device.check_owns(&from.memory)?;
        let in_bytes = |(region, data): (Region, &'a mut [T])| {
            Ok((self.locate(from, region, data.len())?, bytemuck::cast_slice_mut(data)))
        };
        let parts = parts.into_iter().map(in_bytes).collect::<Result<_, Error>>()?;
        let mut submitter = self.submitter.lock();
        self.staging.lock().read(&mut submitter, &from.memory, parts)?;
        submitter.finish()
    }

    /// Copies a buffer to another of the same length.
    pub fn copy<T: Pod>(&self, to: &Buffer<T>, from: &Buffer<T>) -> Result<(), Error> {
        if Arc::ptr_eq(&to.memory, &from.memory) {
            return self.device.check_owns(&to.memory);
        }
        self.copy_region((to, (0..to.len()).into()), (from, (0..from.len()).into()))
    }

    /// Copies a region to one with the same runs in another buffer. The source may be on a
    /// [connected](Self::connect) device.
    pub fn copy_region<T: Pod>(
        &self,
        (to, at): (&Buffer<T>, Region),
        (from, source): (&Buffer<T>, Region),
    ) -> Result<(), Error> {
        self.device.check_owns(&to.memory)?;
        self.device.check_reaches(from.memory.device)?;
        if (at.run, at.runs) != (source.run, source.runs) || Arc::ptr_eq(&to.memory, &from.memory) {
            let reason = format!("{source:?} needs a region like it in another buffer, not {at:?}");
            return Err(self.device.invalid(reason));
        }
        let (at, source) = (self.locate(to, at, at.len())?, self.locate(from, source, at.len())?);
        if at.is_empty() {
            return Ok(());
        }
        let kept = Arc::new((to.clone(), from.clone()));
        self.feed(|submitter| {
            submitter.submit(1, kept, |s| s.copy((&to.memory, at), (&from.memory, source)))
        })
    }

    /// Tries to let this queue [copy](Self::copy_region) straight from the other's device and
    /// [follow](Self::follow) its work, and tells whether the driver allows that.
    pub fn connect(&self, other: &Self) -> bool {
        self.device.connect(other.device)
    }

    /// Holds this queue's later work back until a [connected](Self::connect) queue has done its work
    /// so far. The host does not wait.
    pub fn follow(&self, other: &Self) -> Result<(), Error> {
        self.device.check_reaches(other.device)?;
        let Some(marker) = other.submitter.lock().end_marker()? else { return Ok(()) };
        let mut submitter = self.submitter.lock();
        submitter.note_following();
        submitter.submit(1, marker.clone(), |stream| stream.follow(marker.as_ref()))
    }

    /// The region in bytes, if it has `len` elements and lies within the buffer.
    fn locate<T>(&self, buffer: &Buffer<T>, region: Region, len: usize) -> Result<Region, Error> {
        let held = buffer.len();
        if region.len() != len || !region.fits(held) {
            let reason = format!("{len} elements in {region:?} do not fit a buffer of {held}");
            return Err(self.device.invalid(reason));
        }
        Ok(region.in_bytes::<T>())
    }
}
