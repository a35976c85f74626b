//! The host's part in any work: its threads, its instruction set and its memory.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::iter;
use std::ops::{ControlFlow, Range};
use std::sync::OnceLock;
use std::thread::available_parallelism;

use bytemuck::Pod;
use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use residuum_device::{Cpu, Device, GpuInfo};
use residuum_lanes::simd::{Level, Simd, WithSimd};

use crate::Error;
use crate::channel::channel;

/// The devices that do some work together, and the host's threads.
#[derive(Clone, Copy, Debug)]
pub struct Crew<'a> {
    /// At least one device.
    pub devices: &'a [Device],
    /// The threads for the host's tables and text beside GPUs alone: by default, all that the
    /// process may use. A processor among the devices brings its own number.
    pub threads: Option<usize>,
}

impl<'a> Crew<'a> {
    pub(crate) fn of(device: &'a Device) -> Self {
        Self { devices: std::slice::from_ref(device), threads: None }
    }
}

pub fn processor(devices: &[Device]) -> Option<&Cpu> {
    devices.iter().find_map(|device| if let Device::Cpu(cpu) = device { Some(cpu) } else { None })
}

pub fn gpus(devices: &[Device]) -> impl Iterator<Item = &GpuInfo> {
    devices.iter().filter_map(|device| if let Device::Gpu(gpu) = device { Some(gpu) } else { None })
}

/// The bytes that the host can spare. Asking the system would outlast work that needs only a few.
pub fn spare_memory(devices: &[Device], needed: u64) -> u64 {
    let limit = processor(devices).map_or(u64::MAX, |cpu| cpu.memory_bytes);
    if needed < 16 << 20 { limit } else { limit.min(Cpu::spare_memory_bytes()) }
}

pub struct Host {
    pub threads: usize,
    pub level: Level,
    /// Started on first use, since short work needs no thread.
    pool: OnceLock<Option<ThreadPool>>,
}

impl Host {
    pub fn new(threads: usize, level: Level) -> Self {
        Self { threads: threads.max(1), level, pool: OnceLock::new() }
    }

    pub fn of(Crew { devices, threads }: Crew) -> Result<Self, Error> {
        assert!(!devices.is_empty(), "the work needs a device");
        let threads = processor(devices).map(|cpu| cpu.threads).or(threads);
        let allowed = || available_parallelism().map_or(1, usize::from);
        Ok(Self::new(threads.unwrap_or_else(allowed), Level::chosen()?))
    }

    /// `None` leaves the work to the calling thread, as does a system that refuses more threads.
    fn pool(&self, tasks: usize) -> Option<&ThreadPool> {
        let start = || ThreadPoolBuilder::new().num_threads(self.threads).build().ok();
        (self.threads.min(tasks) > 1).then(|| self.pool.get_or_init(start).as_ref())?
    }

    /// Runs `work` on the items side by side, and hands the results to `take` in order, on this
    /// thread. Only `window` items are under way or waiting, which bounds the memory.
    pub fn in_order<T: Send, R: Send, E>(
        &self,
        window: usize,
        mut items: impl Iterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
        mut take: impl FnMut(R) -> Result<(), E>,
    ) -> Result<(), E> {
        let first: Vec<T> = items.by_ref().take(2).collect();
        let (pool, mut items) = (self.pool(first.len()), first.into_iter().chain(items).fuse());
        let Some(pool) = pool else { return items.map(work).try_for_each(take) };
        let (work, mut replies) = (&work, VecDeque::new());
        pool.in_place_scope_fifo(|scope| {
            // A reply goes missing only if its task panicked, which the scope passes on.
            let next = || {
                for item in items.by_ref().take(window - replies.len()) {
                    let (sender, reply) = channel(1);
                    scope.spawn_fifo(move |_| _ = sender.send(work(item)));
                    replies.push_back(reply);
                }
                replies.pop_front()?.recv()
            };
            iter::from_fn(next).try_for_each(&mut take)
        })
    }

    /// The results of `work` on all the items, in order.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl Iterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let mut results = Vec::new();
        let Ok(()) = self.in_order(8 * self.threads, items, work, |result| {
            results.push(result);
            Ok::<_, Infallible>(())
        });
        results
    }

    /// Divides `range` among workers of any speeds. Each cuts a part from the start of what is left,
    /// up to the `end` that it chooses, whenever it is ready for one. `take` gets the results as they
    /// come, on this thread. After an error or a `Break`, only the parts under way are finished.
    pub fn divide<W: Send, R: Send>(
        &self,
        range: Range<u64>,
        workers: &mut [W],
        end: impl Fn(&W, &Range<u64>) -> u64 + Sync,
        work: impl Fn(&mut W, &Range<u64>) -> Result<R, Error> + Sync,
        mut take: impl FnMut(Range<u64>, R) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let (left, mut ended) = (Mutex::new(range), Ok(()));
        let next = |worker: &mut W| {
            let mut left = Some(left.lock()).filter(|left| !left.is_empty())?;
            let part = left.start..end(worker, &left).clamp(left.start + 1, left.end);
            left.start = part.end;
            drop(left);
            Some((work(worker, &part), part))
        };
        let take = |(result, part): (Result<R, Error>, _)| {
            match result.map(|result| take(part, result)) {
                Ok(ControlFlow::Continue(())) => return,
                // A fault takes work back, so no other error may hide it.
                Err(error) if !matches!(ended, Err(Error::Faulty(_))) => ended = Err(error),
                _ => {}
            }
            *left.lock() = 0..0;
        };
        // The threads that wait on GPUs come on top of the host's.
        let wider = (workers.len() > self.threads).then(|| Self::new(workers.len(), self.level));
        match wider.as_ref().unwrap_or(self).pool(workers.len()) {
            None => iter::from_fn(|| next(workers.first_mut()?)).for_each(take),
            Some(pool) => pool.in_place_scope(|scope| {
                let (sender, results) = channel(4 * workers.len());
                for worker in workers {
                    let (sender, next) = (sender.clone(), &next);
                    scope.spawn(move |_| {
                        iter::from_fn(|| next(worker)).all(|result| sender.send(result));
                    });
                }
                drop(sender);
                iter::from_fn(|| results.recv()).for_each(take);
            }),
        }
        ended
    }

    /// The sum of a table's 32-bit words, which any one flipped bit changes.
    pub fn checksum<T: Pod>(&self, table: &[T]) -> u64 {
        self.map(bytemuck::cast_slice(table).chunks(1 << 22), sum_of_words).into_iter().sum()
    }
}

fn sum_of_words(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let words = words.iter().map(|&word| u32::from_le_bytes(word));
    words.chain(rest.iter().map(|&byte| byte.into())).map(u64::from).sum()
}

/// `range` in parts of `len`, the last perhaps shorter.
pub fn parts(range: Range<u64>, len: u64) -> impl Iterator<Item = Range<u64>> + Clone {
    let end = range.end;
    range.step_by(len as usize).map(move |start| start..end.min(start + len))
}

/// Runs `work` compiled for `level`, so that its plain loops use that level's instructions. Mark the
/// closure and all it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(level: Level, work: impl FnOnce() -> R) -> R {
    struct Vectorized<F>(F);
    impl<R, F: FnOnce() -> R> WithSimd for Vectorized<F> {
        type Output = R;
        #[inline(always)]
        fn with<S: Simd>(self, simd: S) -> R {
            simd.vectorize(self.0)
        }
    }
    level.dispatch(Vectorized(work))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn the_host_keeps_to_its_threads_beside_gpus() {
        let Some(gpu) = residuum_device::testing::gpus().pop() else { return };
        let devices = [Device::Gpu(gpu), Device::cpu(Some(3))];
        let used = |count, threads| {
            Host::of(Crew { devices: &devices[..count], threads }).unwrap().threads
        };
        assert_eq!([used(1, Some(1)), used(1, Some(77)), used(2, Some(77))], [1, 77, 3]);
        assert_eq!(used(1, None), available_parallelism().unwrap().get());
    }

    #[test]
    fn results_come_in_order_and_an_error_ends_an_endless_supply() {
        let (started, mut expected) = (AtomicUsize::new(0), 0);
        let work = |item| {
            started.fetch_add(1, Relaxed);
            item
        };
        let ended = Host::new(3, Level::widest()).in_order(6, 0.., work, |item| {
            assert_eq!(item, expected);
            assert!(started.load(Relaxed) <= item + 6);
            expected += 1;
            if item < 500 { Ok(()) } else { Err(item) }
        });
        assert_eq!(ended, Err(500));
    }

    #[test]
    fn a_worker_that_is_stuck_holds_up_nobody() {
        let ((release, stuck), mut done) = (mpsc::channel(), Vec::new());
        let work = |stuck: &mut Option<mpsc::Receiver<()>>, _: &_| {
            stuck.as_ref().map(mpsc::Receiver::recv);
            Ok(())
        };
        let take = |part, ()| {
            done.extend(part);
            if done.len() > 990 {
                release.send(()).unwrap();
            }
            ControlFlow::Continue(())
        };
        let (host, mut workers) = (Host::new(1, Level::widest()), [Some(stuck), None]);
        host.divide(0..1000, &mut workers, |_, left| left.start + 7, work, take).unwrap();
        done.sort_unstable();
        assert!(done.into_iter().eq(0..1000));
    }
}
