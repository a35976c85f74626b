//! One device's part in a search: its kernels, and which of them have not failed.

use fastrand::Rng;
use residuum_device::Device;

use crate::audit::Auditor;
use crate::level::Level;
use crate::machine::{Machine, Sifter};
use crate::{Error, Method, Result, choose, distrust};

/// What a main thread has on Linux, since these threads call drivers.
const STACK_BYTES: usize = 8 << 20;

pub(crate) struct Member<'a> {
    pub device: &'a Device,
    machine: Box<dyn Machine>,
    /// The methods still in use, the fastest first.
    methods: Vec<Method>,
    /// Why the last one was dropped.
    last_failure: Option<Error>,
    /// The methods and radices that were last timed against each other.
    timed: Vec<(Method, (u32, bool))>,
}

/// A kernel that is ready for a level.
pub(crate) type Chosen = (Method, Box<dyn Sifter>);

/// How a device's kernels fared when they were tried on a level.
#[derive(Default)]
pub(crate) struct Trial {
    /// The fastest, unless all that were tried failed.
    pub chosen: Option<Chosen>,
    /// In candidates a second, the fastest first; none unless they were timed.
    pub speeds: Vec<(Method, f64)>,
    /// Those that are to be dropped.
    pub failed: Vec<(Method, Error)>,
}

impl<'a> Member<'a> {
    pub fn new(
        device: &'a Device,
        machine: Box<dyn Machine>,
        only: Option<Method>,
    ) -> Result<Self> {
        let methods = match (only, machine.methods()) {
            (None, methods) => methods,
            (Some(method), methods) if methods.contains(&method) => vec![method],
            (Some(method), _) => {
                return Err(Error::NeedsFp64 { method, device: device.to_string() });
            }
        };
        Ok(Self { device, machine, methods, last_failure: None, timed: Vec::new() })
    }

    /// How many batches it takes at once.
    pub fn workers(&self) -> usize {
        self.machine.workers()
    }

    pub fn drop_method(&mut self, method: Method, error: Error) {
        distrust::note(self.device, &error);
        self.methods.retain(|&kept| kept != method);
        self.last_failure = Some(error);
    }

    /// Chooses the kernel for a level: by timing if that `is_long`, and otherwise the likely one.
    pub fn try_kernels(&mut self, level: &Level, is_long: bool) -> Result<Trial> {
        let mut rivals = self.methods.clone();
        rivals.retain(|method| method.bits().contains(&level.bits));
        if rivals.is_empty() {
            let last = self.last_failure.take().expect("integers reach every level until dropped");
            let (device, bits) = (self.device.to_string(), level.bits);
            return Err(Error::NoKernel { device, bits, last: Box::new(last) });
        }
        let field: Vec<_> = rivals.iter().map(|&it| (it, it.radix(level.bits))).collect();
        let is_race =
            is_long && rivals.len() > 1 && !field.iter().all(|it| self.timed.contains(it));
        if is_race {
            self.timed = field;
        } else {
            rivals.truncate(1);
        }

        let (mut able, mut trial) = (Vec::new(), Trial::default());
        for (&method, loaded) in rivals.iter().zip(self.machine.load(level, &rivals, is_long)?) {
            let time = |sifter: Box<dyn Sifter>| {
                let (exponent, random) = (level.exponent, Rng::new());
                let mut auditor = Auditor { exponent, method, sifter: &*sifter, worker: 0, random };
                let speed = if is_race { choose::speed(&mut auditor, level)? } else { 0.0 };
                Ok((method, speed, sifter))
            };
            match loaded.and_then(time) {
                Ok(timed) => able.push(timed),
                Err(error) if is_kernels_own(&error) => trial.failed.push((method, error)),
                Err(error) => return Err(error),
            }
        }
        able.sort_by(|a, b| b.1.total_cmp(&a.1));
        if is_race {
            trial.speeds = able.iter().map(|&(method, speed, _)| (method, speed)).collect();
            let rank = |method| trial.speeds.iter().position(|timed| timed.0 == method);
            self.methods.sort_by_key(|&method| rank(method).unwrap_or(usize::MAX));
        }
        trial.chosen = able.into_iter().next().map(|(method, _, sifter)| (method, sifter));
        Ok(trial)
    }
}

/// Whether another kernel may fare better.
fn is_kernels_own(error: &Error) -> bool {
    use residuum_device::Error::{Compile, Unsupported};
    matches!(error, Error::Audit { .. } | Error::Device(Compile { .. } | Unsupported { .. }))
}

/// Takes a step for each device at once, so that eight cards start as soon as one does.
pub(crate) fn side_by_side<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    step: impl Fn(T) -> Result<R> + Sync,
) -> Vec<Result<R>> {
    residuum_device::parallel_map(items, usize::MAX, Some(STACK_BYTES), step)
}
