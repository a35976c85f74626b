//! The limits that the system sets on this process's memory.
//!
//! A control group limits the pages in use. Resource limits (`ulimit -v` and `-d`) and Windows job
//! objects limit what is *mapped*, touched or not, so code, stacks and malloc's arenas count too.

use std::fs;
use std::path::Path;

use crate::Error;

/// Left free for small allocations, and for the threads that print, save and watch.
const RESERVE_BYTES: u64 = 12 << 20;
/// An allocation below this comes out of the reserve.
const SMALL_BYTES: u64 = 1 << 20;

pub(crate) use system::limit_malloc_arenas;

/// Refuses to go on if allocating `bytes` would pass the process's resource limits, where an
/// allocation would abort it. This costs nothing for small sizes, and little without such limits.
pub fn check_room(bytes: usize) -> Result<(), Error> {
    let needed = bytes as u64;
    match (needed >= SMALL_BYTES).then(mappable_bytes).flatten() {
        Some(available) if needed > available => Err(Error::PastLimit { needed, available }),
        _ => Ok(()),
    }
}

/// The bytes that the process may still map, or `None` if that has no limit.
pub(crate) fn mappable_bytes() -> Option<u64> {
    Some(system::room()?.saturating_sub(RESERVE_BYTES))
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs;

    /// The address space that glibc reserves for each arena but the first.
    const ARENA_BYTES: u64 = 64 << 20;

    /// The soft limits on the address space and on the data.
    fn limits() -> [Option<u64>; 2] {
        [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(|resource| {
            let mut limit = libc::rlimit64 { rlim_cur: u64::MAX, rlim_max: u64::MAX };
            // SAFETY: the pointer is to a local.
            unsafe { libc::getrlimit64(resource, &mut limit) };
            Some(limit.rlim_cur).filter(|&bytes| bytes != u64::MAX)
        })
    }

    /// The arenas beyond the first may take a sixteenth of the address space.
    fn extra_arenas(address_space: u64) -> u64 {
        (address_space / 16 / ARENA_BYTES).min(1 << 10)
    }

    pub fn limit_malloc_arenas() {
        #[cfg(target_env = "gnu")]
        if let [Some(address_space), _] = limits() {
            // SAFETY: this only sets a number in the allocator, under its lock.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, 1 + extra_arenas(address_space) as i32) };
        }
    }

    pub fn room() -> Option<u64> {
        let [address_space, data] = limits();
        address_space.or(data)?;
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let left_of = |limit: u64, field| {
            let text = status.lines().find_map(|line| line.strip_prefix(field));
            let mapped = text.and_then(|text| text.split_whitespace().next()?.parse::<u64>().ok());
            limit.saturating_sub(mapped.unwrap_or(0) << 10)
        };
        let address_space = address_space.map(|limit| limit - extra_arenas(limit) * ARENA_BYTES);
        let rooms = [(address_space, "VmSize:"), (data, "VmData:")];
        rooms.into_iter().filter_map(|(limit, field)| Some(left_of(limit?, field))).min()
    }
}

#[cfg(windows)]
mod system {
    use std::ptr;

    use windows_sys::Win32::System::JobObjects::{
        JOB_OBJECT_LIMIT_JOB_MEMORY, JOB_OBJECT_LIMIT_PROCESS_MEMORY,
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
        QueryInformationJobObject,
    };

    pub fn limit_malloc_arenas() {}

    /// What the job's other processes have committed is not counted.
    pub fn room() -> Option<u64> {
        let mut job = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        let (class, bytes) = (JobObjectExtendedLimitInformation, size_of_val(&job) as u32);
        // SAFETY: the pointer is to a local of that class and size. A null handle names this
        // process's own job, and outside a job the call fails and sets no flag.
        unsafe {
            let job = (&raw mut job).cast();
            QueryInformationJobObject(ptr::null_mut(), class, job, bytes, ptr::null_mut());
        }
        let limits = [
            (JOB_OBJECT_LIMIT_PROCESS_MEMORY, job.ProcessMemoryLimit),
            (JOB_OBJECT_LIMIT_JOB_MEMORY, job.JobMemoryLimit),
        ];
        let is_set = |(flag, _): &(u32, usize)| job.BasicLimitInformation.LimitFlags & flag != 0;
        let limit = limits.into_iter().filter(is_set).map(|(_, limit)| limit as u64).min()?;
        // On Windows, `sysinfo` gives the committed bytes as the virtual memory.
        Some(limit.saturating_sub(super::own_usage(sysinfo::Process::virtual_memory)))
    }
}

#[cfg(not(any(target_os = "linux", windows)))]
mod system {
    pub fn limit_malloc_arenas() {}

    pub fn room() -> Option<u64> {
        None
    }
}

/// One of this process's figures of memory, or 0 if the system does not tell.
pub(crate) fn own_usage(figure: fn(&sysinfo::Process) -> u64) -> u64 {
    let Ok(id) = sysinfo::get_current_pid() else { return 0 };
    let mut system = sysinfo::System::new();
    let memory = sysinfo::ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(sysinfo::ProcessesToUpdate::Some(&[id]), false, memory);
    system.process(id).map_or(0, figure)
}

/// The limit of this process's control groups, or `u64::MAX`.
pub(crate) fn control_group_bytes() -> u64 {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    tightest_limit(&groups, Path::new("/sys/fs/cgroup")).unwrap_or(u64::MAX)
}

/// The tightest limit on the control groups listed and on their ancestors; see cgroups(7).
///
/// `sysinfo` reads only the root group, and so misses the limits that systemd and Slurm set.
fn tightest_limit(groups: &str, mount: &Path) -> Option<u64> {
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
        assert_eq!(tightest_limit("0::/job/step\n", mount.path()), Some(4096));
        assert_eq!(tightest_limit("5:cpu:/other\n4:memory:/docker/a\n", mount.path()), Some(8192));
        assert_eq!(tightest_limit("0::/\n", mount.path()), None);
    }
}
