//! The envelope of every state file: a format line, a line of JSON, a body and a checksum.
//!
//! The first and last lines keep their shape in every version, so that a file from a newer release
//! can be told from a damaged one.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Folder;
use crate::progress::Reporter;
use crate::{Error, Result};

/// A kind of state file, and the version of it that this release writes.
pub(crate) struct Format {
    pub(crate) name: &'static str,
    pub(crate) version: u32,
}

enum Unusable {
    Damaged(String),
    Newer(u32),
}

impl Format {
    pub(crate) fn save(
        &self,
        folder: &Folder,
        file: &str,
        header: &impl Serialize,
        body: &[&[u8]],
    ) -> Result<PathBuf> {
        let header = serde_json::to_string(header)
            .map_err(|error| Error::io("write", &folder.file(file))(error.into()))?;
        let head = format!("residuum {} {}\n{header}\n", self.name, self.version);
        let mut parts = [&[head.as_bytes()], body].concat();
        let seal = seal(&parts);
        parts.push(seal.as_bytes());
        folder.write(file, &parts)
    }

    /// What `decode` makes of the file, or `None` if it is missing or damaged. A damaged file is
    /// reported and set aside.
    pub(crate) fn load<H: DeserializeOwned, T>(
        &self,
        folder: &Folder,
        file: &str,
        reporter: &mut Reporter,
        decode: impl FnOnce(H, &[u8]) -> Result<T, &'static str>,
    ) -> Result<Option<T>> {
        let path = folder.file(file);
        let opened = match std::fs::read(&path) {
            Ok(bytes) => self.open(&bytes).and_then(|(header, body)| {
                decode(header, body).map_err(|reason| Unusable::Damaged(reason.to_owned()))
            }),
            Err(error) => match error.kind() {
                ErrorKind::NotFound => return Ok(None),
                // These say nothing about the file.
                ErrorKind::PermissionDenied | ErrorKind::OutOfMemory => {
                    return Err(Error::io("read", &path)(error));
                }
                _ => Err(Unusable::Damaged(error.to_string())),
            },
        };
        match opened {
            Ok(value) => Ok(Some(value)),
            Err(Unusable::Newer(version)) => Err(Error::NewerFormat { path, version }),
            Err(Unusable::Damaged(reason)) => {
                folder.set_aside(file, reason, reporter).map(|()| None)
            }
        }
    }

    /// The header of a whole file, in a folder that another run may hold. Changes nothing.
    pub(crate) fn peek<H: DeserializeOwned>(&self, path: &Path) -> Option<H> {
        self.open(&std::fs::read(path).ok()?).ok().map(|(header, _)| header)
    }

    fn open<'a, H: DeserializeOwned>(&self, bytes: &'a [u8]) -> Result<(H, &'a [u8]), Unusable> {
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
        let header = serde_json::from_slice(lines.next().unwrap_or_default())
            .map_err(|error| damaged(&error.to_string()))?;
        Ok((header, lines.next().unwrap_or_default()))
    }
}

fn seal(parts: &[&[u8]]) -> String {
    let mut crc = crc32fast::Hasher::new();
    parts.iter().for_each(|part| crc.update(part));
    format!("\ncrc32 {:08x}\n", crc.finalize())
}
