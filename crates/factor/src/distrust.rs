//! The kernels that have failed an audit. No search of this process uses them on that device again.

use parking_lot::Mutex;
use residuum_device::Device;

use crate::{Error, Fault, Method};

static FAILURES: Mutex<Vec<(String, Method, Fault)>> = Mutex::new(Vec::new());

/// Names a device whatever its threads or its context.
fn key(device: &Device) -> String {
    format!("{} {}", device.identifier(), device.name())
}

/// Remembers `error` if it is a failed audit.
pub(crate) fn note(device: &Device, error: &Error) {
    let (Error::Audit { method, fault }, key) = (error, key(device)) else { return };
    let mut failures = FAILURES.lock();
    if !failures.iter().any(|known| known.0 == key && known.1 == *method) {
        failures.push((key, *method, *fault));
    }
}

/// Each method that has failed on `device`, with its first failure.
pub(crate) fn failures(device: &Device) -> Vec<(Method, Error)> {
    let (key, failures) = (key(device), FAILURES.lock());
    let own = failures.iter().filter(|known| known.0 == key);
    own.map(|&(_, method, fault)| (method, Error::Audit { method, fault })).collect()
}
