//! What one thread computes with during an operation, and the spreading of small products over threads.

use std::fmt::Display;

use parking_lot::Mutex;
use residuum_device::Team;
use residuum_dwt::Multiplier;

use crate::context::{Context, Gpu};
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
/// From this length, the threads do better on one product together than on a few apart.
const THREADED_PRODUCT_BITS: usize = 1 << 21;
/// A card takes a level's products one after another. So for every this many threads that could share
/// them, they must be longer by the GPU's crossover.
const THREADS_PER_CROSSOVER: usize = 4;

/// What the algorithms compute with. The calling thread's worker has every device, and a worker
/// inside [`map`](Self::map) has one thread of the CPU.
pub(crate) struct Worker<'a, 'o> {
    pub(crate) crossovers: Crossovers,
    pub(crate) cpu: &'a mut Multiplier,
    pub(crate) gpu: Option<&'a mut Gpu>,
    /// Whether large numbers stay on the GPU. Otherwise each product goes there and comes back.
    pub(crate) keeps_numbers: bool,
    team: Option<(&'a mut Team, &'a mut [Multiplier])>,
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
        let Context { crossovers, cpu, gpu, team, team_multipliers, .. } = context;
        let (gpu, team) = (gpu.as_mut(), Some((team, &mut team_multipliers[..])));
        Self {
            crossovers: *crossovers,
            cpu,
            gpu,
            keeps_numbers,
            team,
            meter,
            reporter: Some(reporter),
        }
    }

    /// Counts work as that of a product of `bits`, and fails if it is time to stop.
    pub(crate) fn count(&mut self, bits: usize) -> Result<()> {
        if bits < LEAST_COUNTED_BITS {
            return Ok(());
        }
        self.meter.count(bits, self.reporter.as_deref_mut())
    }

    pub(crate) fn log(&self, line: &dyn Display) {
        self.reporter.iter().for_each(|reporter| reporter.watcher.message(line, false));
    }

    /// Into how many parts to cut a tree whose top product has `bits`, so that they can go in
    /// parallel: a power of two.
    pub(crate) fn subtrees(&self, bits: usize) -> usize {
        let for_threads = if self.threads() > 1 { ITEMS_PER_THREAD * self.threads() } else { 1 };
        let below_gpu = self.gpu.as_ref().map_or(1, |_| 2 * bits / self.crossovers.gpu.max(1));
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
        let (count, threads) = (items.len(), self.threads());
        let is_parallel = threads > 1
            && count > 1
            && count * bits >= LEAST_PARALLEL_BITS
            && (count >= ITEMS_PER_THREAD * threads || bits < THREADED_PRODUCT_BITS)
            && match self.keeps_numbers {
                true => {
                    !self.is_for_card(bits / (count.min(threads) / THREADS_PER_CROSSOVER).max(1))
                }
                false => self.gpu_shape(bits)?.is_none(),
            };
        let Some((team, multipliers)) = self.team.as_mut().filter(|_| is_parallel) else {
            let prepared = prepare(self)?;
            return items.into_iter().map(|item| work(self, &prepared, item)).collect();
        };

        let mut slots: Vec<_> = items.into_iter().map(|item| (Some(item), None)).collect();
        let batches = Mutex::new(slots.chunks_mut(count.div_ceil(BATCHES_PER_THREAD * threads)));
        let next_batch = || batches.lock().next();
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
        let mut tasks: Vec<_> =
            multipliers.iter_mut().take(count).map(|cpu| (cpu, reporter.take(), None)).collect();
        team.run(&mut tasks, |(cpu, reporter, error)| {
            let reporter = reporter.as_deref_mut();
            let mut worker = Worker {
                crossovers,
                cpu,
                gpu: None,
                keeps_numbers: false,
                team: None,
                meter,
                reporter,
            };
            *error = serve(&mut worker).inspect_err(|_| meter.stop()).err();
        });
        // One thread's failure stops the others.
        let errors = tasks.into_iter().filter_map(|(_, _, error)| error);
        match errors.min_by_key(|error| matches!(error, Error::Stopped)) {
            Some(error) => Err(error),
            None => Ok(slots.into_iter().filter_map(|(_, result)| result).collect()),
        }
    }

    fn threads(&self) -> usize {
        self.team.as_ref().map_or(1, |(team, _)| team.threads())
    }
}
