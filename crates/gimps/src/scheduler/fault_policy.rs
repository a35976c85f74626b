//! Which devices stay in use after a job has failed, and which may still take its line.

use std::time::Duration;

use crate::Assignment;

use super::setback::Blame;
use super::slot::{Loss, REFUSAL_LASTS, Slot};

/// Whether a device has been lost to this line.
pub fn is_suspect(slots: &[Slot], job: &Assignment) -> bool {
    slots.iter().any(|slot| slot.was_lost_to(job))
}

/// Acts on the failure of `job` on a slot, and gives the warnings for the user.
pub fn judge(
    slots: &mut [Slot],
    index: usize,
    job: &Assignment,
    blame: Blame,
    why: &str,
) -> Vec<String> {
    let label = slots[index].label();
    if blame == Blame::Line {
        slots[index].refuse(job, REFUSAL_LASTS);
        return vec![format!(
            "{job} stays, and is not run on {label}, which passes its device check: {why}"
        )];
    }
    let is_second = blame != Blame::Device && is_suspect(slots, job);
    slots[index].loss = Some(Loss { job: job.clone(), blame, why: why.to_owned() });
    let retired = format!("{label} gets no more work, and the other devices go on: {why}");
    if !is_second {
        if blame == Blame::Breakdown {
            // It may break the next device too, so each first finishes the job that it has.
            slots.iter_mut().for_each(|slot| slot.refuse(job, Duration::ZERO));
        }
        return vec![retired];
    }

    let mut warnings =
        vec![format!("{job} stays, and is not run, since two devices failed on it: {why}")];
    for slot in slots.iter_mut() {
        slot.refuse(job, Duration::MAX);
        let has_miscomputed = slot.loss.as_ref().is_some_and(|it| it.blame == Blame::WrongResults);
        // The line is the likelier cause, so the device is reinstated. It must give a result before
        // that happens again, or two cards in one hot case would get every line blamed.
        if has_miscomputed && slot.was_lost_to(job) && !slot.was_reinstated {
            (slot.loss, slot.was_reinstated) = (None, true);
            warnings.push(format!("{} goes on with other work", slot.label()));
        }
    }
    warnings.extend(slots[index].loss.is_some().then_some(retired));
    warnings
}

#[cfg(test)]
mod tests {
    use crate::WorkFile;

    use super::*;

    /// The lines that each of three slots accepts after these failures, each of a slot on a line.
    fn accepted(failures: &[(usize, usize, Blame)]) -> [String; 3] {
        let work = WorkFile::from_bytes(b"Test=3\nTest=5\nTest=7");
        let jobs = Vec::from_iter(work.queue().map(|(_, job)| job));
        let mut slots = [(); 3].map(|()| Slot::default());
        for &(slot, line, blame) in failures {
            assert!(slots[slot].accepts(jobs[line]));
            judge(&mut slots, slot, jobs[line], blame, "");
            slots.iter_mut().for_each(Slot::forget_old_refusals);
        }
        slots.map(|slot| {
            (0..3).filter(|&line| slot.accepts(jobs[line])).map(|line| line.to_string()).collect()
        })
    }

    #[test]
    fn a_line_costs_at_most_two_devices_and_a_bad_device_no_line() {
        use Blame::{Breakdown, Device, Line, WrongResults};
        assert_eq!(accepted(&[(0, 0, Line), (1, 0, Line)]), ["12", "12", "012"]);
        assert_eq!(accepted(&[(0, 0, Breakdown), (1, 1, Breakdown)]), ["", "", "012"]);
        assert_eq!(accepted(&[(0, 0, Breakdown), (1, 0, Breakdown)]), ["", "", "12"]);
        assert_eq!(accepted(&[(0, 0, Breakdown), (1, 0, Device)]), ["", "", "012"]);
        assert_eq!(accepted(&[(0, 0, WrongResults)]), ["", "012", "012"]);

        let twice = |line| [(0, line, WrongResults), (1, line, WrongResults)];
        assert_eq!(accepted(&twice(0)), ["12", "12", "12"]);
        assert_eq!(accepted(&[twice(0), twice(1)].concat()), ["", "", "2"]);
    }

    #[test]
    fn a_line_that_broke_a_device_waits_until_another_is_free() {
        let work = WorkFile::from_bytes(b"Test=3");
        let (job, mut slots) = (work.queue().next().unwrap().1, [(); 2].map(|()| Slot::default()));
        judge(&mut slots, 0, job, Blame::Breakdown, "");
        assert!(!slots[1].accepts(job));
        slots[1].forget_old_refusals();
        assert!(slots[1].accepts(job) && is_suspect(&slots, job));
    }
}
