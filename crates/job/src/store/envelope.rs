//! The envelope of every stored file: a format line, a line of JSON, a body and a checksum.
//!
//! The first and last lines keep their shape in every version, so that a file from a newer release
//! can be told from a damaged one.

use std::io::ErrorKind;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Folder, StoreError};
use crate::{Result, Watcher, files};

/// A kind of stored file.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// One word for it.
    pub name: &'static str,
    /// The version that this release writes. It reads this and all earlier ones.
    pub version: u32,
}

/// The field that every header has. In a file without it, the other fields must show whose it is.
#[derive(Serialize, Deserialize)]
struct Owner {
    job: Option<String>,
}

enum Unusable {
    Damaged(String),
    Newer(u32),
}

impl Format {
    /// Writes a file that names the folder's job. `header` must be a struct with a field or more.
    pub fn save(
        &self,
        folder: &Folder,
        file: &str,
        header: &impl Serialize,
        body: &[u8],
    ) -> Result<()> {
        let owner = Owner { job: Some(folder.owner.clone()) };
        let head = serde_json::to_string(&owner).and_then(|owner| {
            // The two objects are joined as text, since `serde(flatten)` cannot hold 128-bit numbers.
            let (owner, header) = (owner.trim_end_matches('}'), serde_json::to_string(header)?);
            Ok(format!("residuum {} {}\n{owner},{}\n", self.name, self.version, &header[1..]))
        });
        let head =
            head.map_err(|error| StoreError::io("write", &folder.file(file))(error.into()))?;
        folder.write(file, &[head.as_bytes(), body, seal(&[head.as_bytes(), body]).as_bytes()])
    }

    /// What `decode` makes of a file's header and body, or `None` if the file is missing. A file
    /// that is damaged, names another job or is refused by `decode` is reported and set aside.
    pub fn load<H: DeserializeOwned, T>(
        &self,
        folder: &Folder,
        file: &str,
        watcher: &dyn Watcher,
        decode: impl FnOnce(H, &[u8]) -> Result<T, &'static str>,
    ) -> Result<Option<T>> {
        let path = folder.file(file);
        let opened = match files::retrying(|| files::read(&path)) {
            Ok(bytes) => self.open(&bytes).and_then(|(Owner { job }, header, body)| match job {
                Some(job) if job != folder.owner => {
                    Err(Unusable::Damaged(format!("it belongs to another job, {job}")))
                }
                _ => decode(header, body).map_err(|reason| Unusable::Damaged(reason.to_owned())),
            }),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            // These errors say nothing about the file's contents.
            Err(error) if files::is_refusal(&error) || error.kind() == ErrorKind::OutOfMemory => {
                return Err(StoreError::io("read", &path)(error).into());
            }
            Err(error) => Err(Unusable::Damaged(error.to_string())),
        };
        match opened {
            Ok(value) => Ok(Some(value)),
            Err(Unusable::Newer(version)) => Err(StoreError::NewerFormat { path, version }.into()),
            Err(Unusable::Damaged(reason)) => {
                folder.set_aside(file, &reason, watcher).map(|()| None)
            }
        }
    }

    /// The header of a whole file of any job, in a folder that another run may hold.
    pub(super) fn peek<H: DeserializeOwned>(&self, path: &Path) -> Option<H> {
        self.open(&files::read(path).ok()?).ok().map(|(_, header, _)| header)
    }

    fn open<'a, H: DeserializeOwned>(
        &self,
        bytes: &'a [u8],
    ) -> Result<(Owner, H, &'a [u8]), Unusable> {
        let damaged = |reason: &str| Unusable::Damaged(reason.to_owned());
        let (content, found) = bytes.split_at(bytes.len().saturating_sub(seal(&[]).len()));
        if found != seal(&[content]).as_bytes() {
            return Err(damaged("wrong checksum"));
        }
        let mut lines = content.splitn(3, |&byte| byte == b'\n');
        let version: u32 = lines
            .next()
            .and_then(|line| str::from_utf8(line).ok())
            .and_then(|line| line.strip_prefix(&format!("residuum {} ", self.name))?.parse().ok())
            .ok_or_else(|| damaged("another kind of file"))?;
        if version > self.version {
            return Err(Unusable::Newer(version));
        }
        let (json, malformed) = (lines.next().unwrap_or_default(), |error: serde_json::Error| {
            damaged(&error.to_string())
        });
        let owner = serde_json::from_slice(json).map_err(malformed)?;
        let header = serde_json::from_slice(json).map_err(malformed)?;
        Ok((owner, header, lines.next().unwrap_or_default()))
    }
}

fn seal(parts: &[&[u8]]) -> String {
    let mut crc = crc32fast::Hasher::new();
    parts.iter().for_each(|part| crc.update(part));
    format!("\ncrc32 {:08x}\n", crc.finalize())
}
