//! Works through a range of one term's sieve, piece by piece.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::profile::{Profile, Work};
use super::{Tally, Term};
use crate::Error;
use crate::pipeline::{self, Supply};

/// The most that a worker wants in one piece.
pub struct Limits {
    pub leaves: u64,
    pub words: u64,
    /// About how many threads of the host it is worth.
    pub threads: u64,
}

/// A stretch of a sieve.
pub struct Piece {
    pub words: Range<u64>,
    /// About how many leaves fall in it.
    pub leaves: u64,
}

/// A thread of the host, or a GPU.
pub trait Worker: Send {
    fn limits(&self, term: Term) -> Limits;
    fn tally(&mut self, term: Term, piece: &Piece) -> Result<Tally, Error>;
}

/// One term's part in a count, and how far it has come.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sweep {
    pub start: u64,
    /// The words still to do.
    pub left: Range<u64>,
    /// Of the words from `start` to those.
    pub tally: Tally,
    pub elapsed: Duration,
}

/// A smaller piece would not repay its start: about a millisecond of one thread.
const LEAST_COST: u128 = 1 << 21;

impl Sweep {
    pub fn new(words: Range<u64>) -> Self {
        Self { start: words.start, left: words, tally: Tally::default(), elapsed: Duration::ZERO }
    }

    /// Tallies `left`, and hands it to `take` in order, stretch by stretch, with the time since the one
    /// before. Each worker cuts its next piece when it is ready for one, and after a piece idles for
    /// `rest` times as long.
    pub fn run(
        left: Range<u64>,
        term: Term,
        profile: &Profile,
        workers: &mut [Box<dyn Worker + '_>],
        rest: f64,
        mut take: impl FnMut(Finished) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let needed = profile.of(&left).cost.div_ceil(LEAST_COST).clamp(1, workers.len() as u128);
        let workers = &mut workers[..needed as usize];
        let threads = workers.iter().map(|worker| worker.limits(term).threads).sum();
        let (mut reached, supply) = (left.start, Supply::new(left));
        let next = |worker: &mut Box<dyn Worker + '_>| {
            let words =
                supply.cut(|left| end_of_piece(left, profile, worker.limits(term), threads))?;
            let (piece, began) =
                (Piece { leaves: profile.of(&words).leaves, words }, Instant::now());
            let tally = worker.tally(term, &piece);
            let pause = Duration::try_from_secs_f64(rest * began.elapsed().as_secs_f64());
            std::thread::sleep(pause.unwrap_or_default());
            Some((piece.words, tally))
        };
        let (mut ahead, mut last) = (Stretches::default(), Instant::now());
        pipeline::as_they_come(workers, next, |(words, tally)| {
            ahead.insert(words, tally?);
            let Some((end, tally)) = ahead.0.remove(&reached) else { return Ok(()) };
            reached = end;
            let elapsed = std::mem::replace(&mut last, Instant::now()).elapsed();
            take(Finished { end, tally, elapsed })
        })
    }

    pub fn advance(&mut self, piece: &Finished) {
        self.left.start = piece.end;
        self.tally.append(&piece.tally);
        self.elapsed += piece.elapsed;
    }
}

/// A stretch that has been tallied.
pub struct Finished {
    end: u64,
    tally: Tally,
    elapsed: Duration,
}

/// The ends and tallies of the stretches that wait for an earlier piece, by their starts. Neighbours
/// are joined, so they are no more than the pieces under way.
#[derive(Default)]
struct Stretches(BTreeMap<u64, (u64, Tally)>);

impl Stretches {
    fn insert(&mut self, mut words: Range<u64>, mut tally: Tally) {
        if let Some((end, next)) = self.0.remove(&words.end) {
            tally.append(&next);
            words.end = end;
        }
        match self.0.range_mut(..words.start).next_back() {
            Some((_, (end, before))) if *end == words.start => {
                before.append(&tally);
                *end = words.end;
            }
            _ => drop(self.0.insert(words.start, (words.end, tally))),
        }
    }
}

/// Where a worker's next piece of `left` ends, among workers that are together worth `threads`.
fn end_of_piece(left: &Range<u64>, profile: &Profile, limits: Limits, threads: u64) -> u64 {
    // Pieces shrink towards the end, so that the workers finish together.
    let for_a_thread = LEAST_COST.max(profile.of(left).cost / (2 * u128::from(threads)));
    let is_alone = limits.threads == threads;
    let cost = if is_alone { u128::MAX } else { for_a_thread * u128::from(limits.threads) };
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
        pieces.into_iter().for_each(|(at, tally)| stretches.insert(at..at + 1, tally));
        assert_eq!(stretches.0, [(0, (50, whole))].into());
    }
}
