//! Finished stages 1 of P−1, kept for later runs to start from.
//!
//! They lie in one folder for each number, each in a file that is named by its B1.

use residuum_job::{Folder, Job as _, Result, Settings, Watcher};

use super::state::{Member, Phase, State};
use super::{Job, pm1};

fn folder(job: &Job, settings: &Settings) -> Folder {
    Folder::new(format!("{}-pm1-kept", job.form().file_name()), settings)
}

/// Keeps a state whose member has finished stage 1, as it was at the end of that stage.
pub(super) fn save(
    job: &Job,
    state: &State,
    settings: &Settings,
    watcher: &dyn Watcher,
) -> Result<()> {
    let (folder, file) = (folder(job, settings), state.b1.to_string());
    let power = state.members[0].residues[..1].to_vec();
    let members = vec![Member::new(0, Phase::Powered { b1: state.b1 }, power)];
    let state = State { members, ..state.clone() };
    Job::FORMAT.save(&folder, &file, &state, &state.body())?;
    watcher.note(format_args!("stage 1 is kept in {}", folder.file(&file).display()));
    Ok(())
}

/// The member that starts stage 1 to `b1` from the furthest kept one, if that saves time.
pub(super) fn load(
    job: &Job,
    b1: u64,
    settings: &Settings,
    watcher: &dyn Watcher,
) -> Result<Option<Member>> {
    let folder = folder(job, settings);
    let names = if folder.path().is_dir() { folder.names()? } else { Vec::new() };
    let mut bounds = Vec::from_iter(names.iter().filter_map(|name| name.parse::<u64>().ok()));
    bounds.retain(|&from| from <= b1 && (b1 - from) as f64 * pm1::EXTENSION_COST < b1 as f64);
    bounds.sort_unstable();
    for from in bounds.into_iter().rev() {
        let decode = |header: State, body: &[u8]| {
            let member = header.with_body(body, job).and_then(|mut state| state.members.pop());
            member
                .filter(|it| it.phase == Phase::Powered { b1: from })
                .ok_or("it is no finished stage 1")
        };
        if let Some(member) = Job::FORMAT.load(&folder, &from.to_string(), watcher, decode)? {
            watcher.note(format_args!("starting from the stage 1 that was kept at B1 = {from}"));
            return Ok(Some(if from == b1 {
                member
            } else {
                pm1::start(member.residues[0].clone(), from, b1)
            }));
        }
    }
    Ok(None)
}
