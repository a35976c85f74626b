//! Joining the shares of a search.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::job::{SHARE_MARK, folder_name};
use super::{Answer, JobError, Saved, Search, Share};

/// The answer to a search whose shares are all in `dir`. Each divisor is confirmed afresh.
///
/// A share that is missing, unfinished, damaged, repeated or of another split is refused.
pub fn merge(search: &Search, dir: &Path) -> Result<Answer, JobError> {
    let shares = read_shares(search, dir).map_err(JobError::Shares)?;
    let mut answer = Answer::default();
    shares.iter().try_for_each(|share| answer.add(share.job.search(), &share.tally))?;
    Ok(answer)
}

fn read_shares(search: &Search, dir: &Path) -> Result<Vec<Saved>, String> {
    let mut shares = BTreeMap::<u32, (PathBuf, Saved)>::new();
    let mut split = None;
    for path in share_folders(search, dir)? {
        let name = path.display();
        let saved = Saved::find(&path).ok_or_else(|| format!("{name} holds no sound state"))?;
        let Some(Share { index, count }) = saved.job.share.filter(|_| saved.job.whole == *search)
        else {
            return Err(format!("{name} is mismatched: it holds {}", saved.job));
        };
        let expected = *split.get_or_insert(count);
        if count != expected {
            return Err(format!(
                "{name} is mismatched: one of {count}, among shares of {expected}"
            ));
        } else if let Some((other, _)) = shares.get(&index) {
            return Err(format!(
                "shard {index}/{count} is repeated: in {} and {name}",
                other.display()
            ));
        } else if saved.tally.done() < saved.job.search().candidates() {
            return Err(format!("shard {index}/{count} in {name} is not finished"));
        }
        shares.insert(index, (path, saved));
    }
    let count = split.ok_or_else(|| format!("{} has no share of {search}", dir.display()))?;
    match (0..count).find(|index| !shares.contains_key(index)) {
        Some(index) => Err(format!("shard {index}/{count} is missing from {}", dir.display())),
        None => Ok(shares.into_values().map(|(_, saved)| saved).collect()),
    }
}

fn share_folders(search: &Search, dir: &Path) -> Result<Vec<PathBuf>, String> {
    let prefix = folder_name(search) + SHARE_MARK;
    let entries = dir.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(|error| format!("cannot read {}: {error}", dir.display()))?;
    entries.retain(|entry| entry.file_name().to_string_lossy().starts_with(&prefix));
    entries.sort_by_key(|entry| entry.file_name());
    Ok(entries.iter().map(|entry| entry.path()).collect())
}
