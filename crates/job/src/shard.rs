//! Work that is split over machines: the folder of each shard, and gathering them again.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Error, Job, Result};

const MARK: &str = "-shard-";

/// One of the equal parts of a job. It displays as `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Which part, from 0.
    pub index: u32,
    /// The number of parts.
    pub count: u32,
}

impl Shard {
    /// The name of a job's shard, if it is one, from the name of the `whole` job.
    pub fn name(shard: Option<Self>, whole: String) -> String {
        shard.iter().fold(whole, |whole, it| format!("{whole}{MARK}{}-of-{}", it.index, it.count))
    }
}

impl Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// Every shard of the `whole` job in `dir`, in order, each with its finished state. One that is
/// missing, unfinished, damaged, repeated, or of another job or split is refused.
///
/// `read` gives the job and state that a header holds, if it is sound.
pub fn gather_shards<J: Job>(
    whole: &J,
    dir: &Path,
    read: impl Fn(J::Header) -> Option<(J, J::State)>,
) -> Result<Vec<(J, J::State)>> {
    let gather = || {
        let (mut shards, mut split) = (BTreeMap::<u32, (PathBuf, _)>::new(), None);
        for path in folders(dir, &(whole.name() + MARK))? {
            let name = path.display();
            let saved = J::RETENTION.peek(J::FORMAT, &path).and_then(|(header, _)| read(header));
            let (job, state) = saved.ok_or_else(|| format!("{name} holds no sound state"))?;
            let is_ours = |shard: &Shard| job.name() == Shard::name(Some(*shard), whole.name());
            let shard = job.shard().filter(is_ours);
            let shard = shard.ok_or_else(|| format!("{name} is mismatched: it holds {job}"))?;
            let (count, expected) = (shard.count, *split.get_or_insert(shard.count));
            if count != expected {
                return Err(format!(
                    "{name} is mismatched: one of {count}, among shards of {expected}"
                ));
            } else if let Some((other, _)) = shards.get(&shard.index) {
                return Err(format!(
                    "shard {shard} is repeated: in {} and {name}",
                    other.display()
                ));
            } else if job.progress(&state).fraction < 1.0 {
                return Err(format!("shard {shard} in {name} is not finished"));
            }
            shards.insert(shard.index, (path, (job, state)));
        }
        let count = split.ok_or_else(|| format!("{} has no share of {whole}", dir.display()))?;
        match (0..count).find(|index| !shards.contains_key(index)) {
            Some(index) => Err(format!("shard {index}/{count} is missing from {}", dir.display())),
            None => Ok(shards.into_values().map(|(_, shard)| shard).collect()),
        }
    };
    gather().map_err(|reason: String| Error::invalid(format!("cannot merge: {reason}")))
}

fn folders(dir: &Path, prefix: &str) -> Result<Vec<PathBuf>, String> {
    let entries = dir.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(|error| format!("cannot read {}: {error}", dir.display()))?;
    entries.retain(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    entries.sort_by_key(|entry| entry.file_name());
    Ok(entries.iter().map(|entry| entry.path()).collect())
}
