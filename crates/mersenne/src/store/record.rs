//! The saved state of other kinds of work, in the same locked folders and sealed files as a test's.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Format, RealDisk};
use crate::progress::Reporter;
use crate::saver::Home;
use crate::{Observer, Result};

/// Each save writes both, in this order, so that damage to one loses nothing.
const FILES: [&str; 2] = ["state", "state-copy"];

/// A small state that is saved whole.
pub trait Record: Serialize + DeserializeOwned {
    /// One word that names this kind of state.
    const KIND: &'static str;
    /// The version of it that this release writes.
    const VERSION: u32;

    /// The state in a folder and the time of its saving, without locking or changing anything.
    fn peek(folder: &Path) -> Option<(Self, SystemTime)> {
        FILES.iter().map(|file| folder.join(file)).find_map(|path| {
            Some((format::<Self>().peek(&path)?, path.metadata().ok()?.modified().ok()?))
        })
    }
}

fn format<R: Record>() -> Format {
    Format { name: R::KIND, version: R::VERSION }
}

/// The folder of one [`Record`]. It is made and locked when first needed, and goes if left empty.
pub struct RecordFolder(Home);

impl RecordFolder {
    /// Touches nothing yet.
    pub fn new(path: PathBuf) -> Self {
        Self(Home { path, disk: Arc::new(RealDisk), folder: None })
    }

    /// Makes and locks it now, so that a long run learns at once if it cannot save.
    pub fn claim(&mut self) -> Result<()> {
        self.0.claim().map(drop)
    }

    /// The saved state, if there is one. A file that is damaged, or that `check` objects to, is
    /// reported and set aside.
    pub fn load<R: Record>(
        &mut self,
        check: impl Fn(&R) -> Result<(), &'static str>,
        observer: &mut dyn Observer,
    ) -> Result<Option<R>> {
        if !self.0.path.is_dir() {
            return Ok(None);
        }
        let (folder, reporter) = (self.0.claim()?, &mut Reporter::new(observer, None));
        let decode = |record: R, _: &[u8]| check(&record).map(|()| record);
        let load = |file: &&str| format::<R>().load(&folder, file, reporter, decode).transpose();
        FILES.iter().find_map(load).transpose()
    }

    /// Replaces the saved state, and returns once that is durable.
    pub fn save<R: Record>(&mut self, record: &R) -> Result<()> {
        let folder = self.0.claim()?;
        FILES.iter().try_for_each(|file| format::<R>().save(&folder, file, record, &[]).map(drop))
    }
}
