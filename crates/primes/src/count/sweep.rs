//! Works through the sieves of the four terms, piece by piece.
//!
//! The work comes in *rounds*. A round's sums join the count only once the tables that they came from
//! have been found unchanged, so a count never holds or saves a sum from a damaged table.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use residuum_job::Redundant;

use super::Count;
use super::audit::Auditor;
use crate::gourdon::{Leaves, Limits, Profile, Tally, Term, Work};
use crate::host::Host;
use crate::{Error, Fault};

/// A smaller piece would not repay its start: about a millisecond of one thread.
const LEAST_COST: u128 = 1 << 21;
/// A round lasts this many times as long as it took to end and check the one before, within bounds.
const ROUND_FACTOR: u32 = 100;
const SHORTEST_ROUND: Duration = Duration::from_secs(2);
const LONGEST_ROUND: Duration = Duration::from_secs(300);

pub struct Sweeper<'a> {
    pub leaves: &'a Leaves,
    pub profiles: &'a [Profile; 4],
    pub host: &'a Host,
    /// After a piece, a worker idles for this many times as long.
    pub rest: f64,
}

impl Sweeper<'_> {
    /// Finishes a count that has been prepared.
    pub fn run(
        &self,
        count: &mut Count,
        workers: &mut [Auditor],
        observe: &mut dyn FnMut(&Count, Term) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        workers.iter_mut().for_each(|it| it.is_strict |= count.0.get().has_failed_audit());
        let (mut done, mut total) = (0, 0);
        for (sweep, profile) in count.0.get().sweeps().iter().zip(self.profiles) {
            done += profile.of(&(sweep.start..sweep.left.start)).cost;
            total += profile.of(&(sweep.start..sweep.left.end)).cost;
        }
        let (mut unchecked, mut due) = (count.clone(), Instant::now() + SHORTEST_ROUND);
        while let Some((term, left)) = unchecked.0.get().next_work() {
            let (began, mut is_stopping, mut ending) = (Instant::now(), false, None);
            let mut advance = |cost| {
                done += cost;
                if done < total {
                    count.update(|started| started.fraction = done as f64 / total as f64);
                    is_stopping |= observe(count, term).is_break();
                }
                ending = ending.or(Some(Instant::now()).filter(|&now| is_stopping || now >= due));
                ending.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
            };
            // A damaged table may show first as a failed audit, or as an index out of bounds.
            let sweep = AssertUnwindSafe(|| self.sweep(term, left, workers, &mut advance));
            let swept = panic::catch_unwind(sweep);
            if !matches!(swept, Ok(Ok(_))) {
                self.check_tables(workers).or_else(|error| match error {
                    Error::Faulty(_) => Err(error),
                    _ => Ok(()),
                })?;
            }
            let (end, tally) = swept.unwrap_or_else(|payload| panic::resume_unwind(payload))?;
            let elapsed = began.elapsed();
            unchecked.update(|started| {
                let sweep = &mut started.sweeps[term as usize];
                (sweep.left.start, sweep.elapsed) = (end, sweep.elapsed + elapsed);
                sweep.tally.append(&tally);
                started.fraction = done as f64 / total as f64;
            });
            if ending.is_some() || unchecked.is_finished() {
                self.check_tables(workers)?;
                count.clone_from(&unchecked);
            }
            if count.is_finished() {
                let _ = observe(count, term);
            } else if is_stopping {
                return Err(Error::Stopped);
            } else if let Some(ending) = ending {
                let round = (ROUND_FACTOR * ending.elapsed()).clamp(SHORTEST_ROUND, LONGEST_ROUND);
                due = Instant::now() + round;
            }
        }
        count.validate()
    }

    fn check_tables(&self, workers: &[Auditor]) -> Result<(), Error> {
        self.leaves.check(self.host)?;
        workers.iter().try_for_each(|auditor| auditor.worker.check_tables())
    }

    /// Tallies `left` from its start, and tells `advance` the cost of each piece, until that gives
    /// `Break`. Gives the word reached, and the tally up to there.
    fn sweep(
        &self,
        term: Term,
        left: Range<u64>,
        workers: &mut [Auditor],
        advance: &mut dyn FnMut(u128) -> ControlFlow<()>,
    ) -> Result<(u64, Tally), Error> {
        let (start, profile) = (left.start, &self.profiles[term as usize]);
        let needed = profile.of(&left).cost.div_ceil(LEAST_COST).clamp(1, workers.len() as u128);
        let workers = &mut workers[..needed as usize];
        let threads = workers.iter().map(|auditor| auditor.worker.limits(term).threads).sum();
        let end = |auditor: &Auditor, left: &Range<u64>| {
            end_of_piece(left, profile, auditor.worker.limits(term), auditor.allowance(), threads)
        };
        let work = |auditor: &mut Auditor, words: &Range<u64>| {
            let began = Instant::now();
            let tally = auditor.tally(self.leaves, (term, profile), words);
            let pause = Duration::try_from_secs_f64(self.rest * began.elapsed().as_secs_f64());
            std::thread::sleep(pause.unwrap_or_default());
            tally
        };
        let mut stretches = Redundant::<Stretches>::default();
        self.host.divide(left, workers, end, work, |words, tally| {
            stretches.update(|stretches| stretches.insert(&words, &tally));
            advance(profile.of(&words).cost)
        })?;
        let Stretches(joined) = stretches.get();
        let whole = joined.get(&start).filter(|_| joined.len() == 1 && stretches.is_sound());
        whole.cloned().ok_or_else(|| Error::Faulty(Fault::Memory { place: "the host".to_owned() }))
    }
}

/// The ends and tallies of the stretches that are done, by their starts. Neighbours are joined, so
/// the gaps between stretches are the pieces under way.
#[derive(Clone, Default, PartialEq)]
struct Stretches(BTreeMap<u64, (u64, Tally)>);

impl Stretches {
    fn insert(&mut self, words: &Range<u64>, tally: &Tally) {
        let after = self.0.remove(&words.end);
        let before = self.0.range(..words.start).next_back().filter(|it| it.1.0 == words.start);
        let (end, joined) = self.0.entry(before.map_or(words.start, |it| *it.0)).or_default();
        joined.append(tally);
        after.iter().for_each(|(_, tally)| joined.append(tally));
        *end = after.map_or(words.end, |(end, _)| end);
    }
}

/// Where a worker's next piece of `left` ends, among workers that are together worth `threads`.
fn end_of_piece(
    left: &Range<u64>,
    profile: &Profile,
    limits: Limits,
    allowance: Option<u128>,
    threads: u64,
) -> u64 {
    // Pieces shrink towards the end, so that the workers finish together.
    let for_a_thread = LEAST_COST.max(profile.of(left).cost / (2 * u128::from(threads)));
    let is_alone = limits.threads == threads;
    let cost = if is_alone { u128::MAX } else { for_a_thread * u128::from(limits.threads) };
    let cost = allowance.map_or(cost, |allowance| allowance.min(cost));
    let fits = |work: Work| work.leaves <= limits.leaves && work.cost <= cost;
    profile.reach(left.start..left.end.min(left.start + limits.words), fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_in_any_order_join_as_they_do_in_sequence() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut piece =
            |at| (at, Tally::single(random.i128(-9..9), random.u64(..9), random.i64(-9..9)));
        let mut pieces: Vec<_> = (0..50).map(&mut piece).collect();
        let mut whole = Tally::default();
        pieces.iter().for_each(|(_, tally)| whole.append(tally));
        random.shuffle(&mut pieces);
        let mut stretches = Stretches::default();
        pieces.iter().for_each(|(at, tally)| stretches.insert(&(*at..at + 1), tally));
        assert_eq!(stretches.0, [(0, (50, whole))].into());
    }
}
