//! Has a queued test continue from work that lies in the folder, and that `work` did not do.

use std::slice;

use residuum_device::Device;
use residuum_job::{Result, Settings, Watcher};
use residuum_primality::import::{self, Taken};
use residuum_primality::{Job, Kind};

use crate::{Folder, disk};

/// Takes what `import`, `prp` or `ll` left, and then a save of PRPLL or Prime95 that is further still.
pub fn take_over(
    job: &Job,
    folder: &Folder,
    device: &Device,
    settings: &Settings,
    watcher: &dyn Watcher,
) -> Result<()> {
    if job.kind() == Kind::Cert || job.form().is_some() {
        return Ok(());
    }
    for dir in [folder.dir(), &folder.state_dir()] {
        match import::adopt(job, dir, settings) {
            Ok(true) => watcher.note(format_args!("took over the test saved in {}", dir.display())),
            Ok(false) => {}
            Err(error) => watcher.warn(format_args!("not taking over a saved test: {error}")),
        }
    }
    let found = import::find(folder.dir());
    found.unusable.iter().filter(|it| it.may_be_of(job.exponent())).for_each(|it| watcher.warn(it));
    // The save stays in the folder, and a later double check must not start from it too.
    let marker = folder.state_dir().join(format!("imported-{}-{}", job.kind(), job.exponent()));
    if found.saves.iter().any(|save| save.is_of(job)) && !marker.exists() {
        let taken = import::take(job, &found.saves, slice::from_ref(device), settings, watcher)?;
        if taken != Taken::Nothing {
            disk::write_checksummed(&marker, b"")?;
        }
        if let Taken::Imported { .. } = taken {
            watcher.note(taken);
        }
    }
    Ok(())
}
