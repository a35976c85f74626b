//! What one thread computes with during an operation, and the spreading of small products over threads.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use residuum_dwt::Multiplier;

use crate::context::{Context, Gpu, Threads};
use crate::progress::{Meter, Reporter};
use crate::task::LEAST_COUNTED_BITS;
use crate::{Crossovers, Error, Result};

/// With this many items for each thread, the threads end close enough together, and each makes
/// good use of the operand that it has transformed for itself.
const ITEMS_PER_THREAD: usize = 4;
/// Items are taken in about this many batches by each thread.
const BATCHES_PER_THREAD: usize = 16;
/// Handing over less work than this, in bits of products, costs more than it saves.
const LEAST_PARALLEL_BITS: usize = 1 << 15;
/// From this length, threads gain by sharing a product, and the memory of several at once matters.
const THREADED_PRODUCT_BITS: usize = 1 << 21;
/// Threads give back the memory of products from this length, which takes less time than they do.
const RELEASED_PRODUCT_BITS: usize = 1 << 25;
/// With fewer long products than this, most groups of threads would be idle.
const LEAST_GROUPED_ITEMS: usize = 3;
/// A card takes a level's products one after another. So for every this many threads that could share
/// them, they must be longer by the GPU's crossover.
const THREADS_PER_CROSSOVER: usize = 8;

/// What the calling thread does while the others begin on their items.
type Own<'f> = &'f mut (dyn FnMut(&mut Worker) -> Result<()> + Send);

/// What the algorithms compute with. The calling thread's worker has every device, and a worker
/// inside [`map`](Self::map) has one thread of the CPU, or a few.
pub(crate) struct Worker<'a, 'o> {
    pub(crate) crossovers: Crossovers,
    pub(crate) cpu: &'a mut Multiplier,
    pub(crate) gpu: Option<&'a mut Gpu>,
    /// Whether large numbers stay on the GPU. Otherwise each product goes there and comes back.
    pub(crate) keeps_numbers: bool,
    threads: Option<&'a mut Threads>,
    meter: &'a Meter,
    reporter: Option<&'a mut Reporter<'o>>,
}

impl<'a, 'o> Worker<'a, 'o> {
    pub(crate) fn new(
        context: &'a mut Context,
        meter: &'a Meter,
        reporter: &'a mut Reporter<'o>,
        keeps_numbers: bool,
    ) -> Self {
        let Context { crossovers, cpu, gpu, threads, .. } = context;
        let (gpu, threads, reporter) = (gpu.as_mut(), Some(threads), Some(reporter));
        Self { crossovers: *crossovers, cpu, gpu, keeps_numbers, threads, meter, reporter }
    }

    /// Counts work as that of a product of `bits`, and fails if it is time to stop.
    pub(crate) fn count(&mut self, bits: usize) -> Result<()> {
        if bits < LEAST_COUNTED_BITS {
            return Ok(());
        }
        self.meter.count(bits, self.reporter.as_deref_mut())
    }

    pub(crate) fn log(&self, line: &dyn Display, is_warning: bool) {
        self.reporter.iter().for_each(|reporter| reporter.watcher.message(line, is_warning));
    }

    /// Into how many parts to cut a tree whose top product has `bits`, so that they can go in
    /// parallel: a power of two.
    pub(crate) fn subtrees(&self, bits: usize) -> usize {
        let for_threads = if self.threads() > 1 { ITEMS_PER_THREAD * self.threads() } else { 1 };
        let below_gpu = self.gpu.as_ref().map_or(1, |_| bits / 2 / self.crossovers.gpu.max(1));
        for_threads.max(below_gpu).next_power_of_two()
    }

    /// Does `work` on each of `items`, whose products have about `bits`: in parallel if that is
    /// faster than one after the other on every thread or on the GPU.
    pub(crate) fn map<I: Send, O: Send>(
        &mut self,
        items: Vec<I>,
        bits: usize,
        work: impl Fn(&mut Worker, I) -> Result<O> + Sync,
    ) -> Result<Vec<O>> {
        self.map_init(items, bits, |_| Ok(()), |worker, (), item| work(worker, item))
    }

    /// Like `map`, and `work` also gets a value that each thread makes once with `prepare`.
    pub(crate) fn map_init<I: Send, S, O: Send>(
        &mut self,
        items: Vec<I>,
        bits: usize,
        prepare: impl Fn(&mut Worker) -> Result<S> + Sync,
        work: impl Fn(&mut Worker, &S, I) -> Result<O> + Sync,
    ) -> Result<Vec<O>> {
        self.spread(items, bits, None, prepare, work)
    }

    /// Like `map`, and meanwhile the calling thread does `own` with the GPU.
    pub(crate) fn map_beside<I: Send>(
        &mut self,
        items: Vec<I>,
        bits: usize,
        work: impl Fn(&mut Worker, I) -> Result<()> + Sync,
        mut own: impl FnMut(&mut Worker) -> Result<()> + Send,
    ) -> Result<()> {
        self.spread(items, bits, Some(&mut own), |_| Ok(()), |worker, (), item| work(worker, item))
            .map(drop)
    }

    /// How to take `count` items with products of `bits`: `None` one after the other, and otherwise
    /// whether by groups of threads or by single ones.
    fn is_for_groups(&mut self, count: usize, bits: usize) -> Result<Option<bool>> {
        let (threads, has_spare_memory, has_groups) = match &self.threads {
            Some(it) => (it.team.threads(), it.has_spare_memory, !it.groups.is_empty()),
            None => return Ok(None),
        };
        let stays_here = threads == 1
            || count < 2
            || count.saturating_mul(bits) < LEAST_PARALLEL_BITS
            || match self.keeps_numbers {
                true => {
                    self.is_for_card(bits / (count.min(threads) / THREADS_PER_CROSSOVER).max(1))
                }
                false => self.gpu_shape(bits)?.is_some(),
            };
        let fills_threads =
            count >= ITEMS_PER_THREAD * threads || has_spare_memory && 4 * count >= 3 * threads;
        Ok(if stays_here {
            None
        } else if fills_threads || bits < THREADED_PRODUCT_BITS {
            Some(false)
        } else {
            (has_spare_memory && has_groups && count >= LEAST_GROUPED_ITEMS).then_some(true)
        })
    }

    fn spread<I: Send, S, O: Send>(
        &mut self,
        items: Vec<I>,
        bits: usize,
        own: Option<Own>,
        prepare: impl Fn(&mut Worker) -> Result<S> + Sync,
        work: impl Fn(&mut Worker, &S, I) -> Result<O> + Sync,
    ) -> Result<Vec<O>> {
        let (count, threads) = (items.len(), self.threads());
        let is_for_groups = self.is_for_groups(count, bits)?;
        let Some((Threads { team, singles, groups, .. }, is_for_groups)) =
            self.threads.as_deref_mut().zip(is_for_groups)
        else {
            own.map_or(Ok(()), |own| own(self))?;
            let prepared = prepare(self)?;
            return items.into_iter().map(|item| work(self, &prepared, item)).collect();
        };

        let mut slots: Vec<_> = items.into_iter().map(|item| (Some(item), None)).collect();
        let batches = Mutex::new(slots.chunks_mut(count.div_ceil(BATCHES_PER_THREAD * threads)));
        // One thread's failure stops the others.
        let is_dropped = AtomicBool::new(false);
        let next_batch = || batches.lock().next().filter(|_| !is_dropped.load(Relaxed));
        let serve = |worker: &mut Worker| {
            let Some(first) = next_batch() else { return Ok(()) };
            let prepared = prepare(worker)?;
            for (item, result) in
                [first].into_iter().chain(std::iter::from_fn(next_batch)).flatten()
            {
                *result = item.take().map(|item| work(worker, &prepared, item)).transpose()?;
            }
            Ok(())
        };

        let (crossovers, meter) = (self.crossovers, self.meter);
        // The first task stays on this thread, which alone may call the watcher.
        let mut reporter = self.reporter.as_deref_mut();
        let mut own = own.map(|own| (own, self.gpu.as_deref_mut(), self.keeps_numbers));
        let multipliers = if is_for_groups { groups } else { singles }.iter_mut().take(count);
        let mut tasks: Vec<_> =
            multipliers.map(|cpu| (cpu, reporter.take(), own.take(), None)).collect();
        team.run(&mut tasks, |(cpu, reporter, own, error)| {
            let (own, gpu, keeps_numbers) =
                own.take().map_or((None, None, false), |(own, gpu, keeps)| (Some(own), gpu, keeps));
            let reporter = reporter.as_deref_mut();
            let worker =
                &mut Worker { crossovers, cpu, gpu, keeps_numbers, threads: None, meter, reporter };
            let ended = own.map_or(Ok(()), |own| own(worker)).and_then(|()| {
                worker.gpu = None;
                serve(worker)
            });
            *error = ended.inspect_err(|_| is_dropped.store(true, Relaxed)).err();
            if bits >= RELEASED_PRODUCT_BITS {
                cpu.release();
            }
        });
        let errors = tasks.into_iter().filter_map(|(.., error)| error);
        match errors.min_by_key(|error| matches!(error, Error::Stopped)) {
            Some(error) => Err(error),
            None => Ok(slots.into_iter().filter_map(|(_, result)| result).collect()),
        }
    }

    fn threads(&self) -> usize {
        self.threads.as_ref().map_or(1, |threads| threads.team.threads())
    }
}
