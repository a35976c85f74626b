//! Works through a range of one term's sieve, piece by piece.

use std::ops::Range;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::profile::{Profile, Work};
use super::{Tally, Term};
use crate::{Error, pipeline};

/// The most that a worker wants in one piece.
pub struct Limits {
    pub leaves: u64,
    pub words: u64,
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

    /// Tallies `left`, and hands each piece to `take` in order, with the time since the one before.
    /// After a piece its worker idles for `rest` times as long.
    pub fn run(
        left: Range<u64>,
        term: Term,
        profile: &Profile,
        workers: &mut [impl Worker],
        rest: f64,
        mut take: impl FnMut(Finished) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let pieces = pieces(left, profile, workers[0].limits(term), workers.len());
        let mut last = Instant::now();
        pipeline::in_order(
            workers,
            8,
            pieces,
            |worker, piece| {
                let began = Instant::now();
                let tally = worker.tally(term, &piece)?;
                let pause = Duration::try_from_secs_f64(rest * began.elapsed().as_secs_f64());
                std::thread::sleep(pause.unwrap_or_default());
                Ok::<_, Error>((piece.words.end, tally))
            },
            |result| {
                let (end, tally) = result?;
                let elapsed = std::mem::replace(&mut last, Instant::now()).elapsed();
                take(Finished { end, tally, elapsed })
            },
        )
    }

    pub fn advance(&mut self, piece: &Finished) {
        self.left.start = piece.end;
        self.tally.append(&piece.tally);
        self.elapsed += piece.elapsed;
    }
}

/// A piece that has been tallied.
pub struct Finished {
    end: u64,
    tally: Tally,
    elapsed: Duration,
}

fn pieces(
    mut left: Range<u64>,
    profile: &Profile,
    limits: Limits,
    workers: usize,
) -> impl Iterator<Item = Piece> {
    std::iter::from_fn(move || {
        let start = left.next()?;
        // Pieces shrink towards the end, so that the workers finish together.
        let cost = match workers {
            1 => u128::MAX,
            _ => LEAST_COST.max(profile.of(&left).cost / (2 * workers as u128)),
        };
        let fits = |work: Work| work.leaves <= limits.leaves && work.cost <= cost;
        let end = profile.reach(start..left.end.min(start + limits.words), fits).max(start + 1);
        left.start = end;
        Some(Piece { leaves: profile.of(&(start..end)).leaves, words: start..end })
    })
}
