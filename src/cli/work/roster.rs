//! Which devices stay in use after a job has failed, and which may still take its line.

use std::time::Duration;

use residuum::gimps::Assignment;

use super::seat::{Loss, REFUSAL_LASTS, Seat};
use super::trouble::Blame;

/// Whether a device has been lost to this line.
pub fn is_suspect(seats: &[Seat], job: &Assignment) -> bool {
    seats.iter().any(|seat| seat.was_lost_to(job))
}

/// Acts on the failure of `job` on a seat, and gives the warnings for the user.
pub fn judge(
    seats: &mut [Seat],
    index: usize,
    job: &Assignment,
    blame: Blame,
    why: &str,
) -> Vec<String> {
    let label = seats[index].label();
    if blame == Blame::Line {
        seats[index].refuse(job, REFUSAL_LASTS);
        return vec![format!("{job} stays, and is not run on {label}, which is sound: {why}")];
    }
    let is_second = blame != Blame::Device && is_suspect(seats, job);
    seats[index].loss = Some(Loss { job: job.clone(), blame, why: why.to_owned() });
    let retired = format!("{label} gets no more work, and the other devices go on: {why}");
    if !is_second {
        if blame == Blame::Breakdown {
            // It may break the next device too, so each first finishes the job that it has.
            seats.iter_mut().for_each(|seat| seat.refuse(job, Duration::ZERO));
        }
        return vec![retired];
    }

    let mut warnings =
        vec![format!("{job} stays, and is not run, since two devices failed on it: {why}")];
    for seat in seats.iter_mut() {
        seat.refuse(job, Duration::MAX);
        let has_miscomputed = seat.loss.as_ref().is_some_and(|it| it.blame == Blame::WrongResults);
        // Two cards in one hot case would otherwise excuse each other for every line.
        if has_miscomputed && seat.was_lost_to(job) && !seat.is_on_probation {
            (seat.loss, seat.is_on_probation) = (None, true);
            warnings.push(format!("{} goes on with other work", seat.label()));
        }
    }
    warnings.extend(seats[index].loss.is_some().then_some(retired));
    warnings
}

#[cfg(test)]
mod tests {
    use residuum::gimps::WorkFile;
    use residuum::mersenne::Settings;

    use super::*;

    /// The lines that each of three seats accepts after these failures, each of a seat on a line.
    fn accepted(failures: &[(usize, usize, Blame)]) -> [String; 3] {
        let (work, settings) =
            (WorkFile::from_bytes(b"Test=3\nTest=5\nTest=7"), Settings::default());
        let jobs = Vec::from_iter(work.queue().map(|(_, job)| job));
        let mut seats = [(); 3].map(|()| Seat::new(None, None, &settings));
        for &(seat, line, blame) in failures {
            assert!(seats[seat].accepts(jobs[line]));
            judge(&mut seats, seat, jobs[line], blame, "");
            seats.iter_mut().for_each(Seat::forget_old_refusals);
        }
        seats.map(|seat| {
            (0..3).filter(|&line| seat.accepts(jobs[line])).map(|line| line.to_string()).collect()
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
        let (work, settings) = (WorkFile::from_bytes(b"Test=3"), Settings::default());
        let (job, mut seats) =
            (work.queue().next().unwrap().1, [(); 2].map(|()| Seat::new(None, None, &settings)));
        judge(&mut seats, 0, job, Blame::Breakdown, "");
        assert!(!seats[1].accepts(job));
        seats[1].forget_old_refusals();
        assert!(seats[1].accepts(job) && is_suspect(&seats, job));
    }
}
