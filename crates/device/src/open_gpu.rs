//! An open device: one for each context and process, shared by its queues.
//!
//! Freeing a driver's object can wait for all the device's work, which on a hung card never
//! ends. So an object dropped during work is set aside until a queue is idle, and leaks after a failure.

use std::any::Any;
use std::mem;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use crate::backend::{Context, Object};
use crate::calls::{InFlight, START_LIMIT};
use crate::discovery::{driver, not_found};
use crate::error::Fault;
use crate::{Device, Error, GpuInfo, discover_api};

/// How long a batch of work may take. Under 200 launches of 50 ms make 10 s.
const CARD_DEADLINE: Duration = Duration::from_secs(60);
/// A simulator is thousands of times slower, and PoCL compiles during a kernel's first launch.
const PROCESSOR_DEADLINE: Duration = Duration::from_secs(3600);

static OPEN: Mutex<Vec<&'static OpenGpu>> = Mutex::new(Vec::new());

impl Device {
    /// Whether the device is lost until the process ends. That follows any error in work that was under
    /// way, even a lack of memory. This opens nothing.
    pub fn has_failed(&self) -> bool {
        let Self::Gpu(gpu) = self else { return false };
        let is_ours = |device: &OpenGpu| gpu.members().iter().any(|gpu| device.is_of(gpu));
        OPEN.lock().iter().any(|device| is_ours(device) && device.check().is_err())
    }
}

pub(crate) struct OpenGpu {
    pub info: GpuInfo,
    pub context: Box<dyn Context>,
    pub deadline: Duration,
    /// The label and name, for the list of driver calls.
    name: &'static str,
    failure: OnceLock<Error>,
    busy_queues: AtomicUsize,
    set_aside: Mutex<Vec<Object>>,
    /// The other GPUs whose memory and markers this one reaches.
    connected: Mutex<Vec<&'static OpenGpu>>,
}

impl OpenGpu {
    /// An open GPU lasts as long as the process, because a context takes up to a second to make.
    pub fn open(wanted: &GpuInfo) -> Result<&'static Self, Error> {
        let mut open = OPEN.lock();
        if let Some(device) = open.iter().find(|device| device.is_of(wanted)) {
            return device.check().map(|()| *device);
        }
        let is_wanted = |gpu: &GpuInfo| gpu.identifier == wanted.identifier;
        let info = discover_api(wanted.api).gpus.into_iter().find(is_wanted);
        let info = info.ok_or_else(|| not_found(wanted.api, &wanted.identifier))?;
        let info = GpuInfo { context: wanted.context, ..info };
        let name = info.to_string().leak();
        let call = InFlight::begin(name, "opening the device", START_LIMIT);
        let context = driver(info.api).open(&info).map_err(|fault| fault.on(&info))?;
        drop(call);
        let deadline = if info.is_processor { PROCESSOR_DEADLINE } else { CARD_DEADLINE };
        let device = Self::new(info, name, context, deadline);
        open.push(device);
        Ok(device)
    }

    pub fn new(
        info: GpuInfo,
        name: &'static str,
        context: Box<dyn Context>,
        deadline: Duration,
    ) -> &'static Self {
        Box::leak(Box::new(Self {
            info,
            context,
            deadline,
            name,
            failure: OnceLock::new(),
            busy_queues: AtomicUsize::new(0),
            set_aside: Mutex::default(),
            connected: Mutex::default(),
        }))
    }

    fn is_of(&self, gpu: &GpuInfo) -> bool {
        self.info.identifier == gpu.identifier && self.info.context == gpu.context
    }

    /// Lists a driver call as in flight while the result lives. A wait for work has its own
    /// deadline, which must come first because it spares the other devices.
    pub fn driver_call(&self, action: &'static str) -> InFlight {
        InFlight::begin(self.name, action, 2 * self.deadline)
    }

    pub fn compiler_call(&self) -> InFlight {
        InFlight::compile(self.name, 2 * self.deadline)
    }

    pub fn error(&self, fault: Fault) -> Error {
        fault.on(&self.info)
    }

    pub fn invalid(&self, reason: String) -> Error {
        Error::InvalidRequest { device: self.info.to_string(), reason }
    }

    /// Gives the device up for good, and returns the first reason for that.
    pub fn fail(&self, error: Error) -> Error {
        self.failure.get_or_init(|| error).clone()
    }

    pub fn check(&self) -> Result<(), Error> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    pub fn queue_became_busy(&self) {
        self.busy_queues.fetch_add(1, Ordering::SeqCst);
    }

    /// The device has just answered, so this is the time to free things even if other queues are busy.
    pub fn queue_became_idle(&self) {
        self.busy_queues.fetch_sub(1, Ordering::SeqCst);
        self.free_set_aside();
    }

    pub fn free_set_aside(&self) {
        let objects = mem::take(&mut *self.set_aside.lock());
        objects.into_iter().for_each(|object| self.free(object));
    }

    pub fn dispose(&self, object: Object) {
        let mut set_aside = self.set_aside.lock();
        if self.busy_queues.load(Ordering::SeqCst) > 0 {
            return set_aside.push(object);
        }
        drop(set_aside);
        self.free(object);
    }

    fn free(&self, object: Object) {
        if self.check().is_err() {
            return mem::forget(object);
        }
        let _call = self.driver_call("freeing memory");
        drop(object);
    }

    pub fn adopt(&'static self, object: Object) -> Resource {
        Resource { device: self, object, is_borrowed: false }
    }

    pub fn borrowed(&'static self, object: Object) -> Resource {
        Resource { device: self, object, is_borrowed: true }
    }

    pub fn connect(&self, other: &'static Self) -> bool {
        let _call = self.driver_call("connecting to another card");
        if self.check_reaches(other).is_err() && self.context.connect(other.context.as_ref()) {
            self.connected.lock().push(other);
        }
        self.check_reaches(other).is_ok()
    }

    /// Refuses another GPU, unless it is connected.
    pub fn check_reaches(&self, other: &Self) -> Result<(), Error> {
        let is_other = |device: &Self| std::ptr::eq(device, other);
        if is_other(self) || self.connected.lock().iter().copied().any(is_other) {
            return Ok(());
        }
        Err(self.invalid(format!("{} is not connected to it", other.info)))
    }

    /// Refuses a resource of another device.
    pub fn check_owns(&self, resource: &Resource) -> Result<(), Error> {
        if std::ptr::eq(self, resource.device) {
            return Ok(());
        }
        Err(self.invalid(format!("a buffer or program belongs to {}", resource.device.info)))
    }
}

/// A driver's object that is safe to drop whatever the state of the device.
pub(crate) struct Resource {
    pub device: &'static OpenGpu,
    object: Object,
    /// Another library frees it, so it need not be set aside.
    is_borrowed: bool,
}

impl Resource {
    pub fn get<T: Any>(&self) -> &T {
        self.object.downcast_ref().expect("a back end is handed only its own objects")
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        if !self.is_borrowed {
            self.device.dispose(mem::replace(&mut self.object, Box::new(())));
        }
    }
}
