//! Takes over the unfinished tests in another program's folder.

use std::path::Path;

use super::{Error, Result, Session};
use crate::gimps::{Folder, Task, WorkFile};
use crate::job::Job as _;
use crate::primality::import::{self, Save, Taken, Unusable};
use crate::primality::{Job, Kind, Options};

/// What became of the saves in another program's folder.
#[derive(Debug)]
pub struct Imports {
    /// Each test that has a save.
    pub tests: Vec<(Job, Taken)>,
    /// The files that are named like saves, and whose headers already rule them out.
    pub unusable: Vec<Unusable>,
}

impl Session {
    /// Imports the PRP and LL tests that PRPLL or Prime95 has saved in a folder, or in one file, so
    /// that this session's tests continue them. A save does not list a cofactor test's factors, so
    /// those are taken from the work files beside it.
    pub fn import(&mut self, path: &Path) -> Result<Imports> {
        if let Err(error) = path.metadata() {
            return Err(Error::invalid(format!("cannot read {}: {error}", path.display())));
        }
        let found = import::find(path);
        found.unusable.iter().for_each(|file| self.relay.tell(file, true));
        let mut tests: Vec<(Job, Taken)> = Vec::new();
        for save in &found.saves {
            if tests.iter().any(|(job, _)| save.is_of(job)) {
                continue;
            }
            let job =
                job_of(save)?.with(Options { engine: self.options.engine, ..Options::default() });
            // The checks take a few thousand squarings.
            let share = (5000.0 / job.iterations() as f64).min(1.0);
            let devices = self.devices_for(|devices| Ok(job.estimate(devices)? * share))?;
            let taken = import::take(&job, &found.saves, &devices, &self.settings, &self.relay)?;
            tests.push((job, taken));
        }
        Ok(Imports { tests, unusable: found.unusable })
    }
}

fn job_of(save: &Save) -> Result<Job> {
    if save.kind == Kind::Ll {
        return Ok(Job::ll(save.exponent)?);
    }
    // Prime95's work file lies beside its saves, and PRPLL's one folder above.
    let dirs = save.path.ancestors().skip(1).take(2);
    let folders =
        dirs.flat_map(|dir| Folder::all_in(Folder::new(dir, None).dir()).unwrap_or_default());
    let files = Vec::from_iter(folders.filter_map(|folder| folder.read_work().ok()));
    let mut lines = files.iter().flat_map(WorkFile::queue).map(|(_, line)| line);
    let line = lines.find(|it| it.exponent == save.exponent && matches!(it.task, Task::Prp { .. }));
    Ok(Job::prp(save.exponent, line.map_or(Vec::new(), |line| line.known_factors().to_vec()))?)
}
