//! The automatic choice of a device.

use residuum_device::{Device, fastest};
use residuum_dwt::Engine;

use crate::{Event, Observer, Result, Workload};

/// The device expected to finish the work first, with an [`Event::PassedOver`] for each card left
/// out. Short work stays on the CPU, and then no driver is loaded.
///
/// `threads` is as for [`Device::cpu`]. If no device can do the work, the error is the CPU's.
pub fn fastest_device(
    workload: &Workload,
    engine: Option<Engine>,
    threads: Option<usize>,
    observer: &mut dyn Observer,
) -> Result<Device> {
    let seconds_on = |device: &Device| Ok(workload.seconds(&workload.plan(device, engine)?));
    fastest_device_by(seconds_on, threads, observer)
}

/// As [`fastest_device`], for any work whose time on a device can be estimated.
pub fn fastest_device_by<E: std::fmt::Display>(
    seconds_on: impl Fn(&Device) -> Result<f64, E>,
    threads: Option<usize>,
    observer: &mut dyn Observer,
) -> Result<Device, E> {
    fastest(seconds_on, threads, |device, reason| {
        observer.event(&Event::PassedOver { device, reason });
    })
}
