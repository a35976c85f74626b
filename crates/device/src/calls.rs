//! A record of the driver calls that are in flight, for a program's watchdog.
//!
//! Nothing can interrupt a call that never returns, and a library must not end its host program.
//! So this module only keeps the list. It reads no clock: a watchdog tells a call's age by how many
//! times it has seen the call's `id`.

use std::mem;
use std::time::Duration;

use parking_lot::Mutex;

/// Starting a driver can take a minute on a machine with many cards.
pub(crate) const START_LIMIT: Duration = Duration::from_secs(5 * 60);
/// Hundreds of times what a kernel takes to compile, since drivers compile one kernel at a time.
pub(crate) const COMPILE_LIMIT: Duration = Duration::from_secs(30 * 60);

/// The last `id` given out, and the calls in flight.
static CALLS: Mutex<(u64, Vec<DriverCall>)> = Mutex::new((0, Vec::new()));

/// A call into a GPU driver that has not returned yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DriverCall {
    /// Tells it from every other call of this process.
    pub id: u64,
    /// The device's label and name, or the driver's name if the call is for no one device.
    pub device: &'static str,
    /// What the call does, such as "compiling a kernel".
    pub action: &'static str,
    /// How long a working driver could take over it, with a wide margin.
    pub limit: Duration,
    /// Whether it compiles. Some drivers hold up their other calls meanwhile.
    pub compiles: bool,
}

/// The driver calls in flight on all threads, the oldest first.
pub fn driver_calls() -> Vec<DriverCall> {
    CALLS.lock().1.clone()
}

/// Keeps a call in the list until it is dropped.
#[must_use]
pub(crate) struct InFlight(u64);

impl InFlight {
    pub fn begin(device: &'static str, action: &'static str, limit: Duration) -> Self {
        Self::record(DriverCall { id: 0, device, action, limit, compiles: false })
    }

    pub fn compile(device: &'static str, limit: Duration) -> Self {
        let limit = limit.max(COMPILE_LIMIT);
        Self::record(DriverCall {
            id: 0,
            device,
            action: "compiling a kernel",
            limit,
            compiles: true,
        })
    }

    fn record(call: DriverCall) -> Self {
        let (last_id, calls) = &mut *CALLS.lock();
        *last_id += 1;
        calls.push(DriverCall { id: *last_id, ..call });
        Self(*last_id)
    }

    /// Leaves the call in the list until the process ends.
    pub fn until_exit(self) {
        mem::forget(self);
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        CALLS.lock().1.retain(|call| call.id != self.0);
    }
}
