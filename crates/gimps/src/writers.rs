//! Whether another program is still writing a file. Shells and editors take no `.lck` lock.
//!
//! Linux says so through leases, and Windows through sharing modes. Where neither is to be had, a file
//! counts as written once it has not changed for a while.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

/// How long a file must stay unchanged to count as complete, when nothing else shows that it is.
pub const QUIET_TIME: Duration = Duration::from_secs(5);

/// The length and time of a file, which change with its contents; `None` if it is missing.
pub type Stamp = Option<(u64, Option<SystemTime>)>;

pub fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).ok().map(|about| (about.len(), about.modified().ok()))
}

/// A file that other programs write, and when they last did. It is timed by our own clock, since
/// that of a file server may be wrong.
pub struct Watched {
    pub path: PathBuf,
    stamp: Stamp,
    unchanged_since: Instant,
    /// A file that was there before the run began is taken to be complete, unless it is open.
    has_changed: bool,
}

impl Watched {
    pub fn new(path: PathBuf) -> Self {
        Self { stamp: stamp(&path), path, unchanged_since: Instant::now(), has_changed: false }
    }

    /// Looks at the file, and gives its stamp.
    pub fn look(&mut self) -> Stamp {
        let stamp = stamp(&self.path);
        if stamp != self.stamp {
            (self.stamp, self.unchanged_since, self.has_changed) = (stamp, Instant::now(), true);
        }
        stamp
    }

    /// Takes note of a change that we made ourselves, and gives the new stamp.
    pub fn accept_own_change(&mut self) -> Stamp {
        self.stamp = stamp(&self.path);
        self.stamp
    }

    /// The time since another program last changed the file, or since the run began.
    pub fn idle_time(&self) -> Duration {
        self.unchanged_since.elapsed()
    }

    /// Whether no other program has changed the file for the given time.
    pub fn is_unchanged_for(&mut self, time: Duration) -> bool {
        self.look();
        !self.has_changed || self.idle_time() >= time
    }

    /// Whether the file has been left alone for so long that no more is expected.
    pub fn is_quiet(&mut self) -> bool {
        self.is_unchanged_for(QUIET_TIME)
    }

    /// Whether the file's writer is done. A script may close the file in the middle of a line, so a
    /// last line without a line end needs time as well.
    pub fn is_complete(&mut self, lacks_last_line_end: bool) -> bool {
        match has_writer(&self.path) {
            Some(true) => false,
            Some(false) if !lacks_last_line_end => true,
            _ => self.is_quiet(),
        }
    }
}

/// Whether a program has the file open for writing; `None` if that cannot be told.
pub fn has_writer(path: &Path) -> Option<bool> {
    if path.is_file() { system::has_writer(path) } else { Some(false) }
}

/// Opens a file for reading and writing, and says whether other programs are kept from writing it
/// until it is closed.
pub fn open_alone(path: &Path) -> io::Result<(File, bool)> {
    system::open_alone(path, File::options().read(true).write(true))
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::{self, File, OpenOptions};
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;

    /// From `<fcntl.h>`; the `libc` crate lacks it for most targets.
    const F_SETSIG: libc::c_int = 10;

    #[allow(unsafe_code, reason = "no library wraps leases")]
    fn fcntl(file: &File, command: libc::c_int, argument: libc::c_int) -> io::Result<()> {
        // SAFETY: the descriptor is open, and both commands of this module take an integer.
        match unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }

    /// Takes a lease until the file is closed; see fcntl(2). A read lease is refused while the file is
    /// open for writing, and a write lease while it is open at all. A later `open` waits for the lease.
    fn lease(file: &File, kind: libc::c_int) -> io::Result<()> {
        // The holder is signalled of that `open`. SIGIO would end the process, but SIGURG is ignored.
        fcntl(file, F_SETSIG, libc::SIGURG)?;
        fcntl(file, libc::F_SETLEASE, kind)
    }

    pub fn has_writer(path: &Path) -> Option<bool> {
        let file = File::open(path).ok()?;
        match lease(&file, libc::F_RDLCK) {
            // A child that another thread is starting may hold the descriptor for a moment longer.
            Ok(()) => fcntl(&file, libc::F_SETLEASE, libc::F_UNLCK).ok().map(|()| false),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock && !is_remote(&file) => {
                Some(true)
            }
            // Only a file's owner gets a lease, and not on every file system.
            _ => has_writer_in_proc(path).then_some(true),
        }
    }

    /// Network file systems refuse leases with the error that otherwise means a writer.
    fn is_remote(file: &File) -> bool {
        // NFS, SMB, CIFS and SMB2 in statfs(2).
        const REMOTE: [u32; 4] = [0x6969, 0x517b, 0xff53_4d42, 0xfe53_4d42];
        rustix::fs::fstatfs(file).is_ok_and(|about| REMOTE.contains(&(about.f_type as u32)))
    }

    /// Searches the processes that we may inspect. A descriptor's link has the mode it was opened in.
    pub(super) fn has_writer_in_proc(path: &Path) -> bool {
        let Ok(path) = path.canonicalize() else { return false };
        let entries = |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten();
        entries("/proc".as_ref()).flat_map(|process| entries(&process.path().join("fd"))).any(
            |fd| {
                fs::read_link(fd.path()).is_ok_and(|target| target == path)
                    && fd.metadata().is_ok_and(|link| link.permissions().mode() & 0o200 != 0)
            },
        )
    }

    pub fn open_alone(path: &Path, options: &mut OpenOptions) -> io::Result<(File, bool)> {
        let file = crate::disk::open_to_write(path, options)?;
        let is_alone = lease(&file, libc::F_WRLCK).is_ok();
        Ok((file, is_alone))
    }

    #[test]
    fn leases_and_proc_both_tell_a_writer_from_a_reader() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("file");
        let writer = File::create(&path).unwrap();
        let _reader = File::open(&path).unwrap();
        assert_eq!((has_writer(&path), has_writer_in_proc(&path)), (Some(true), true));
        drop(writer);
        assert_eq!((has_writer(&path), has_writer_in_proc(&path)), (Some(false), false));
    }
}

#[cfg(windows)]
mod system {
    use std::fs::{File, OpenOptions};
    use std::io;
    use std::os::windows::fs::OpenOptionsExt;
    use std::path::Path;

    /// The sharing mode that lets others only read. It is refused while the file has a writer.
    const FILE_SHARE_READ: u32 = 1;
    const ERROR_SHARING_VIOLATION: i32 = 32;

    pub fn has_writer(path: &Path) -> Option<bool> {
        match File::options().read(true).share_mode(FILE_SHARE_READ).open(path) {
            Ok(_) => Some(false),
            Err(error) => (error.raw_os_error() == Some(ERROR_SHARING_VIOLATION)).then_some(true),
        }
    }

    pub fn open_alone(path: &Path, options: &mut OpenOptions) -> io::Result<(File, bool)> {
        match crate::disk::open_to_write(path, options.share_mode(FILE_SHARE_READ)) {
            Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => {
                Err(io::ErrorKind::ResourceBusy.into())
            }
            opened => Ok((opened?, true)),
        }
    }
}

#[cfg(not(any(target_os = "linux", windows)))]
mod system {
    use std::fs::{File, OpenOptions};
    use std::io;
    use std::path::Path;

    pub fn has_writer(_: &Path) -> Option<bool> {
        None
    }

    pub fn open_alone(path: &Path, options: &mut OpenOptions) -> io::Result<(File, bool)> {
        Ok((crate::disk::open_to_write(path, options)?, false))
    }
}
