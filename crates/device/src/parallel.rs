//! Long tasks in parallel, such as one for each card. Short steps are for a [`Team`](crate::Team).

use std::{panic, thread};

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

/// Applies `work` to each item on up to `threads` threads, and keeps the order. The threads get
/// stacks of `stack_bytes`, if that is given. A panic is passed on.
///
/// The pool lasts only for the call, so a process may fork between calls. If the system refuses
/// threads, the caller does the work, so no item may wait for another.
pub fn parallel_map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    threads: usize,
    stack_bytes: Option<usize>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let mut slots: Vec<_> = items.into_iter().map(|item| (Some(item), None)).collect();
    let work = &work;
    let tasks = slots
        .iter_mut()
        .map(|(item, result)| -> Task { Box::new(move || *result = item.take().map(work)) });
    run(tasks.map(Some).collect(), threads, stack_bytes);
    slots.into_iter().filter_map(|(_, result)| result).collect()
}

type Task<'a> = Box<dyn FnOnce() + Send + 'a>;

fn run(mut tasks: Vec<Option<Task>>, threads: usize, stack_bytes: Option<usize>) {
    let threads = threads.max(1).min(tasks.len());
    let finish = |task: &mut Option<Task>| task.take().into_iter().for_each(|task| task());
    let in_pool = || {
        let pool = ThreadPoolBuilder::new().num_threads(threads);
        let pool = stack_bytes.into_iter().fold(pool, ThreadPoolBuilder::stack_size);
        let all = || tasks.par_iter_mut().with_max_len(1).for_each(finish);
        pool.build_scoped(|thread| thread.run(), |pool| pool.install(all)).ok();
    };
    if threads > usize::from(stack_bytes.is_none()) {
        // A thread of the host program's own rayon pool would take that pool's tasks while it
        // waits, and those may want a lock that it holds. So a plain thread does the waiting.
        thread::scope(|scope| {
            if let Ok(waiter) = thread::Builder::new().spawn_scoped(scope, in_pool) {
                waiter.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
            }
        });
    }
    tasks.iter_mut().for_each(finish);
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn results_keep_their_order_on_at_most_the_threads_allowed() {
        // No system has room for the last stack, so the caller does that work.
        for (threads, stack_bytes) in [(1, None), (3, None), (3, Some(1 << 20)), (3, Some(1 << 60))]
        {
            let results =
                parallel_map(0..50, threads, stack_bytes, |n| (n, thread::current().id()));
            let (numbers, used): (Vec<_>, HashSet<_>) = results.into_iter().unzip();
            assert!(numbers.into_iter().eq(0..50) && used.len() <= threads);
        }
    }
}
