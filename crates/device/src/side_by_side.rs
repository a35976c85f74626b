//! Long steps at once, such as one for each card. Short ones are for a [`Team`](crate::Team).

use std::{io, panic, thread};

/// Takes `step` on all the items at once, each but the first on a thread of its own. An item whose
/// thread could not start gives the reason, and a panic is passed on.
pub fn side_by_side<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    builder: impl Fn() -> thread::Builder,
    step: impl Fn(T) -> R + Sync,
) -> Vec<io::Result<R>> {
    let (mut items, step) = (items.into_iter(), &step);
    let first = items.next();
    thread::scope(|scope| {
        let others: Vec<_> =
            items.map(|item| builder().spawn_scoped(scope, move || step(item))).collect();
        let others = others.into_iter().map(|thread| {
            Ok(thread?.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
        });
        first.map(step).map(Ok).into_iter().chain(others).collect()
    })
}
