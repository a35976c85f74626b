//! What a count asks of a thread or a GPU.

use std::ops::Range;

use super::{Tally, Term};
use crate::Error;

/// The most that a worker wants in one piece.
pub struct Limits {
    pub leaves: u64,
    pub words: u64,
    /// About how many threads of the host the worker is worth.
    pub threads: u64,
}

/// A stretch of a sieve.
pub struct Piece {
    pub words: Range<u64>,
    /// About how many leaves fall in those words.
    pub leaves: u64,
}

/// A thread of the host, or a GPU.
pub trait Worker: Send {
    fn limits(&self, term: Term) -> Limits;

    fn tally(&mut self, term: Term, piece: &Piece) -> Result<Tally, Error>;

    /// Fails if a table of the worker's own has changed since it was made.
    fn check_tables(&self) -> Result<(), Error> {
        Ok(())
    }
}
