//! What a count keeps on disk. A finished count's state is its answer.

use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Count, Share};
use crate::mersenne::Record;

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    /// The count, and perhaps the one that checks it.
    pub counts: Vec<Count>,
}

impl Record for State {
    const KIND: &'static str = "prime-count";
    const VERSION: u32 = 1;
}

impl State {
    /// Its x and its share, if its counts are sound and agree on them.
    pub fn subject(&self) -> Option<(u128, Share)> {
        let subject = |count: &Count| {
            let (index, shares) = count.place();
            count.validate().ok().map(|()| (count.parameters().x(), Share { index, count: shares }))
        };
        match self.counts.as_slice() {
            [count] => subject(count),
            [count, check] => subject(count).filter(|&it| Some(it) == subject(check)),
            _ => None,
        }
    }
}

/// A count as its folder last saved it.
#[derive(Clone, Debug)]
pub struct Saved {
    /// Its bound.
    pub x: u128,
    /// Its share; 0/1 for a whole count.
    pub share: Share,
    /// The count, and perhaps the one that checks it.
    pub counts: Vec<Count>,
    /// When.
    pub time: SystemTime,
}

impl Saved {
    /// Looks into a job's folder without locking or changing it.
    pub fn find(folder: &Path) -> Option<Self> {
        let (state, time) = State::peek(folder)?;
        let (x, share) = state.subject()?;
        Some(Self { x, share, counts: state.counts, time })
    }

    /// The part that is done, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        fraction(&self.counts)
    }
}

pub(super) fn fraction(counts: &[Count]) -> f64 {
    counts.iter().map(Count::fraction).sum::<f64>() / counts.len() as f64
}
