//! Compiled kernels and notes kept on disk. Every failure here is a miss, and costs only time.
//!
//! An entry is named for its key, and holds a checksum of key and binary, then the binary.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::SystemTime;
use std::{env, fmt};

use twox_hash::XxHash3_128;

/// Room for the kernels of a few hundred plans.
const LIMIT_BYTES: u64 = 256 << 20;
/// Room for some thousand notes.
const NOTES_LIMIT_BYTES: u64 = 256 << 10;

/// Residuum's folder in the user's cache folder, or `RESIDUUM_CACHE_DIR`. It may not exist yet.
pub fn cache_folder() -> Option<PathBuf> {
    folder_named_by("RESIDUUM_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("residuum")))
}

fn folder_named_by(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Writes a kernel's source under `RESIDUUM_DUMP_KERNELS`, if that is set and can be written.
pub(crate) fn dump(file_name: &str, source: &str) {
    if let Some(folder) = folder_named_by("RESIDUUM_DUMP_KERNELS") {
        let _ =
            fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(file_name), source));
    }
}

/// A hash of everything that decides a binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key(u128);

impl Key {
    pub fn new(parts: &[&str]) -> Self {
        Self(XxHash3_128::oneshot(parts.join("\0").as_bytes()))
    }

    /// Covers the key too, so that an entry under the wrong name is refused.
    fn checksum(self, binary: &[u8]) -> [u8; 16] {
        (XxHash3_128::oneshot(binary) ^ self.0).to_le_bytes()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

pub(crate) struct Cache {
    folder: PathBuf,
    /// Ends the name of every file of ours, whole or half written. No other file is ever removed.
    suffix: &'static str,
    limit_bytes: u64,
}

impl Cache {
    /// `None` if the user has no cache folder, or has turned the kernel cache off.
    pub fn of_user() -> Option<Self> {
        if env::var_os("RESIDUUM_KERNEL_CACHE").is_some_and(|value| value == "0") {
            return None;
        }
        Some(Self {
            folder: cache_folder()?.join("kernels"),
            suffix: ".kernel",
            limit_bytes: LIMIT_BYTES,
        })
    }

    pub fn of_notes() -> Option<Self> {
        Some(Self {
            folder: cache_folder()?.join("notes"),
            suffix: ".note",
            limit_bytes: NOTES_LIMIT_BYTES,
        })
    }

    fn path(&self, key: Key) -> PathBuf {
        self.folder.join(format!("{key}{}", self.suffix))
    }

    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let path = self.path(key);
        let mut file = File::open(&path).ok()?.take(self.limit_bytes);
        let (mut checksum, mut binary) = ([0; 16], Vec::new());
        file.read_exact(&mut checksum).ok()?;
        file.read_to_end(&mut binary).ok()?;
        // The time of modification stands for the time of last use.
        let _ =
            File::options().write(true).open(path).and_then(|f| f.set_modified(SystemTime::now()));
        (checksum == key.checksum(&binary)).then_some(binary)
    }

    pub fn put(&self, key: Key, binary: &[u8]) {
        let _ = self.write(key, binary);
        let _ = self.trim();
    }

    /// Nothing is synced: the checksum catches an entry that a power cut tore.
    fn write(&self, key: Key, binary: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::Builder::new().suffix(self.suffix).tempfile_in(&self.folder)?;
        file.write_all(&key.checksum(binary))?;
        file.write_all(binary)?;
        file.persist(self.path(key))?;
        Ok(())
    }

    /// Keeps the most recently used entries that fit the limit.
    fn trim(&self) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            let is_ours = entry.file_name().to_str()?.ends_with(self.suffix);
            is_ours.then_some((Reverse(metadata.modified().ok()?), metadata.len(), entry.path()))
        };
        let mut entries: Vec<_> =
            fs::read_dir(&self.folder)?.flatten().filter_map(describe).collect();
        entries.sort();
        let mut total = 0;
        for (_, bytes, path) in entries {
            total += bytes;
            if total > self.limit_bytes {
                // Another process may have removed it first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn cache(limit_bytes: u64) -> (Cache, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        (Cache { folder: folder.path().to_owned(), suffix: ".kernel", limit_bytes }, folder)
    }

    #[test]
    fn any_damage_is_a_miss() {
        let ((cache, _folder), key) = (cache(1000), Key::new(&["card", "source"]));
        cache.put(key, b"machine code");
        assert_eq!(cache.get(key).unwrap(), b"machine code");
        let whole = fs::read(cache.path(key)).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped[..], &whole[..at]] {
                fs::write(cache.path(key), damaged).unwrap();
                assert_eq!(cache.get(key), None);
            }
        }
        let other = Key::new(&["cards", "ource"]);
        fs::write(cache.path(other), whole).unwrap();
        assert_eq!(cache.get(other), None);
    }

    #[test]
    fn the_least_recently_used_entry_goes_first() {
        let (cache, folder) = cache(250);
        let stranger = folder.path().join("notes.txt");
        fs::write(&stranger, [0; 1000]).unwrap();
        let keys = ["a", "b", "c"].map(|part| Key::new(&[part]));
        for (key, seconds) in keys.into_iter().zip([1, 2]) {
            cache.put(key, &[0; 100]);
            let file = File::options().write(true).open(cache.path(key)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        }
        cache.get(keys[0]).unwrap();
        cache.put(keys[2], &[0; 100]);
        assert_eq!(keys.map(|key| cache.get(key).is_some()), [true, false, true]);
        assert!(stranger.exists());
    }
}
