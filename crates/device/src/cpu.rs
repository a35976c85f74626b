//! The host's processor, within the limits set on this process.

use std::path::Path;
use std::{fs, thread};

use sysinfo::{
    CpuRefreshKind, MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System,
};

/// The host's processor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cpu {
    /// The threads to compute with: at least one.
    pub threads: usize,
    /// The machine's memory, or the control group's limit if that is less.
    pub memory_bytes: u64,
    /// The maker's name for the model.
    pub name: String,
}

impl Cpu {
    /// This machine's. By default it gets every thread that the process may use.
    pub fn detect(threads: Option<usize>) -> Self {
        let system = System::new_with_specifics(
            RefreshKind::nothing()
                .with_cpu(CpuRefreshKind::nothing())
                .with_memory(MemoryRefreshKind::nothing().with_ram()),
        );
        let brand = system.cpus().first().map(|cpu| cpu.brand().trim());
        // The standard library's count follows the affinity mask and the control group's quota.
        let allowed = || thread::available_parallelism().map_or(1, usize::from);
        Self {
            threads: threads.unwrap_or_else(allowed).max(1),
            memory_bytes: system.total_memory().min(own_memory_limit()),
            name: brand.filter(|name| !name.is_empty()).unwrap_or("processor").to_owned(),
        }
    }

    /// The memory that this process could take now, beside what it and others hold.
    pub fn spare_memory_bytes() -> u64 {
        let mut system = System::new();
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let held = sysinfo::get_current_pid().ok().and_then(|id| {
            let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, memory);
            Some(system.process(id)?.memory())
        });
        system.available_memory().min(own_memory_limit().saturating_sub(held.unwrap_or(0)))
    }
}

fn own_memory_limit() -> u64 {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    memory_limit(&groups, Path::new("/sys/fs/cgroup")).unwrap_or(u64::MAX)
}

/// The tightest limit on the control groups listed and on their ancestors; see cgroups(7).
///
/// `sysinfo` reads only the root group, and so misses the limits that systemd and Slurm set.
fn memory_limit(groups: &str, mount: &Path) -> Option<u64> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            "memory" => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        Path::new(group.trim_start_matches('/'))
            .ancestors()
            .filter_map(|group| fs::read_to_string(root.join(group).join(file)).ok())
            .filter_map(|text| text.trim().parse::<u64>().ok())
            .min()
    };
    groups.lines().filter_map(limit_of).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn some_memory_is_spare_but_not_all() {
        assert!((1..Cpu::detect(None).memory_bytes).contains(&Cpu::spare_memory_bytes()));
    }

    #[test]
    fn the_tightest_enclosing_limit_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("job/memory.max", "4096\n"),
            ("job/step/memory.max", "max\n"),
            ("other/memory.max", "1\n"),
            ("memory/memory.limit_in_bytes", "8192\n"),
        ] {
            let path = mount.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        assert_eq!(memory_limit("0::/job/step\n", mount.path()), Some(4096));
        assert_eq!(memory_limit("5:cpu:/other\n4:memory:/docker/a\n", mount.path()), Some(8192));
        assert_eq!(memory_limit("0::/\n", mount.path()), None);
    }
}
