//! Adds up the terms of a count, or of all its shares.

use super::Count;
use super::state::{Started, State};
use crate::Error;
use crate::gourdon::{Tally, Term};

impl Count {
    /// π(x), from one finished count or from all the finished shares of one, in any order.
    pub fn merge(shares: &[Self]) -> Result<u128, Error> {
        let parts = in_sequence(shares)?;
        let parameters = &shares[0].parameters();
        let mut total = parts[0].closed;
        for (index, term) in Term::ALL.into_iter().enumerate().take(parts[0].sweeps.len()) {
            let (mut tally, mut reached) = (Tally::default(), 0);
            for sweep in parts.iter().map(|part| &part.sweeps[index]) {
                if std::mem::replace(&mut reached, sweep.left.end) != sweep.start {
                    return Err(Error::Damaged);
                }
                tally.append(&sweep.tally);
            }
            if reached != term.end(parameters) {
                return Err(Error::Damaged);
            }
            total += tally.value(term.head_start()) * if term == Term::B { -1 } else { 1 };
        }
        let answer =
            u128::try_from(total).ok().filter(|&count| is_plausible(parameters.x(), count));
        answer.ok_or(Error::Implausible(total))
    }
}

/// Dusart's bounds: for x ≥ 60184, π(x) lies between x/(ln x − 1) and x/(ln x − 1.1).
fn is_plausible(x: u128, count: u128) -> bool {
    let (x, count) = (x as f64, count as f64);
    x < 60184.0 || (x / (x.ln() - 1.0)..x / (x.ln() - 1.1)).contains(&count)
}

/// The work of each share in order, if they are all the shares of one count and all finished.
fn in_sequence(shares: &[Count]) -> Result<Vec<&Started>, Error> {
    let refuse = |reason: String| Err(Error::Shares(reason));
    shares.iter().try_for_each(Count::validate)?;
    let mut sorted: Vec<&State> = shares.iter().map(|share| share.0.get()).collect();
    sorted.sort_by_key(|share| share.index);
    let Some(first) = sorted.first() else { return refuse("there are no shares".to_owned()) };
    let mut parts: Vec<&Started> = Vec::new();
    for share in &sorted {
        let name = format!("share {}/{}", share.index, share.shares);
        let Some(started) = share.started.as_ref().filter(|_| share.next_work().is_none()) else {
            return refuse(format!("{name} is not finished"));
        };
        if (share.parameters, share.shares) != (first.parameters, first.shares)
            || parts.first().is_some_and(|first| first.closed != started.closed)
        {
            return refuse(format!("{name} belongs to another count than the rest"));
        }
        match (share.index as usize).cmp(&parts.len()) {
            std::cmp::Ordering::Less => return refuse(format!("{name} is repeated")),
            std::cmp::Ordering::Equal => parts.push(started),
            std::cmp::Ordering::Greater => break,
        }
    }
    if parts.len() < first.shares as usize {
        return refuse(format!("share {}/{} is missing", parts.len(), first.shares));
    }
    Ok(parts)
}
