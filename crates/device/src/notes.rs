//! What runs have found out about a device, kept in the cache folder for later ones.

use std::time::{Duration, SystemTime};

use crate::Device;
use crate::cache::{Cache, Key};

/// A note may record bad luck, such as a card that was busy or hot, so it does not last.
const LIFETIME: Duration = Duration::from_secs(30 * 86_400);

impl Device {
    /// Keeps a note for 30 days, or until the driver or Residuum's version changes. A note that
    /// cannot be written is lost.
    pub fn remember(&self, topic: &str, note: &str) {
        if let Some(cache) = Cache::of_notes() {
            cache.put(self.key(topic), format!("{} {note}", now().as_secs()).as_bytes());
        }
    }

    /// The last note on this topic, if it still holds.
    pub fn recall(&self, topic: &str) -> Option<String> {
        let entry = String::from_utf8(Cache::of_notes()?.get(self.key(topic))?).ok()?;
        let (written, note) = entry.split_once(' ')?;
        (now().abs_diff(Duration::from_secs(written.parse().ok()?)) < LIFETIME).then(|| note.into())
    }

    fn key(&self, topic: &str) -> Key {
        let driver = match self {
            Self::Cpu(cpu) => &cpu.threads.to_string(),
            Self::Gpu(gpu) => &gpu.driver,
        };
        Key::new(&[env!("CARGO_PKG_VERSION"), &self.identifier(), self.name(), driver, topic])
    }
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
