//! The host's processor, within the limits set on this process.

use std::thread;

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, Process, System};

use crate::limits;

/// A thread's stack is 2 MiB and a little, and a job may keep two teams of threads.
const STACK_BYTES_PER_THREAD: u64 = 2 * ((2 << 20) + (64 << 10));

/// The host's processor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cpu {
    /// The threads to compute with: at least one.
    pub threads: usize,
    /// The memory for a job's data: [`total_memory_bytes`](Self::total_memory_bytes), or
    /// [`mappable_bytes`](Self::mappable_bytes) at the time of detection if that is less.
    pub memory_bytes: u64,
    /// The maker's name for the model.
    pub name: String,
}

impl Cpu {
    /// This machine's processor. By default it gets every thread that the process may use.
    ///
    /// Under a resource limit it gets no more threads than have their stacks in a quarter of the
    /// room, and [`limit_malloc_arenas`](Self::limit_malloc_arenas) is called.
    pub fn detect(threads: Option<usize>) -> Self {
        Self::limit_malloc_arenas();
        let mut system = System::new();
        system.refresh_cpu_list(CpuRefreshKind::nothing());
        let brand = system.cpus().first().map(|cpu| cpu.brand().trim());
        let (threads, mappable) = within_resource_limits(threads);
        Self {
            threads,
            memory_bytes: Self::total_memory_bytes().min(mappable.unwrap_or(u64::MAX)),
            name: brand.filter(|name| !name.is_empty()).unwrap_or("processor").to_owned(),
        }
    }

    /// The machine's memory, or the control group's limit if that is less.
    pub fn total_memory_bytes() -> u64 {
        ram().total_memory().min(limits::control_group_bytes())
    }

    /// The memory that this process could take now, beside what it and others hold.
    pub fn spare_memory_bytes() -> u64 {
        let held = limits::own_usage(Process::memory);
        let spare =
            ram().available_memory().min(limits::control_group_bytes().saturating_sub(held));
        spare.min(within_resource_limits(None).1.unwrap_or(u64::MAX))
    }

    /// The bytes that the process can still allocate under its resource limits (`ulimit -v` and
    /// `-d`, or a Windows job object), with room left for this processor's threads. Past that, an
    /// allocation aborts the process. It is `None`, and cheap, if there is no such limit.
    pub fn mappable_bytes(&self) -> Option<u64> {
        within_resource_limits(Some(self.threads)).1
    }

    /// Under a limit on the address space, keeps glibc's malloc from reserving 64 MiB of it for
    /// each thread. It has no other effect. A program should call it before it starts a thread.
    pub fn limit_malloc_arenas() {
        limits::limit_malloc_arenas();
    }
}

fn ram() -> System {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    system
}

/// As many of `threads` as there is room for, and the bytes that can be mapped beside their stacks.
fn within_resource_limits(threads: Option<usize>) -> (usize, Option<u64>) {
    // The standard library's count follows the affinity mask and the control group's quota.
    let allowed = || thread::available_parallelism().map_or(1, usize::from);
    let threads = threads.unwrap_or_else(allowed).max(1);
    let Some(room) = limits::mappable_bytes() else { return (threads, None) };
    let workers = (threads as u64 - 1).min(room / 4 / STACK_BYTES_PER_THREAD);
    (1 + workers as usize, Some(room - workers * STACK_BYTES_PER_THREAD))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn some_memory_is_spare_but_not_all() {
        assert!((1..Cpu::detect(None).memory_bytes).contains(&Cpu::spare_memory_bytes()));
    }
}
