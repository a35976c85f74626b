//! Trial factoring and counting primes, which several devices or machines can share.

use std::io::Write;
use std::ops::RangeInclusive;
use std::time::Instant;

use super::{Progress, Result, Session, Watcher};
use crate::factor::{self, Search};
use crate::job::Shard;
use crate::primes::{self, Crew, Workload};

impl Session {
    /// The prime factors of the divisors in a search, in ascending order. With a `shard`, only that
    /// part is searched, and is kept in the session's folder.
    pub fn factor(&mut self, search: Search, shard: Option<Shard>) -> Result<Vec<u128>> {
        Ok(self.run(&factor::Job::new(search, shard)?)?.factors)
    }

    /// The factors of a search whose shards are all in the session's folder.
    pub fn merge_factors(&self, search: &Search) -> Result<Vec<u128>> {
        Ok(factor::merge(search, &self.settings.dir)?.factors)
    }

    /// π(x), for x up to 10^27. With `check`, a second count with other tuning factors must agree.
    pub fn count_primes(&mut self, x: u128, check: bool) -> Result<u128> {
        Ok(whole(self.run(&primes::Job { check, ..primes::Job::new(x) })?))
    }

    /// Does one shard of π(x), and keeps it in the session's folder.
    pub fn count_share(&mut self, x: u128, check: bool, shard: Shard) -> Result<()> {
        self.run(&primes::Job { check, share: Some(shard), ..primes::Job::new(x) }).map(drop)
    }

    /// π(x) from shards that are all in the session's folder.
    pub fn merge_count(&self, x: u128, check: bool) -> Result<u128> {
        Ok(whole(primes::Job { check, ..primes::Job::new(x) }.merge(&self.settings.dir)?))
    }

    /// The number of primes in a range, by sieving.
    pub fn count_between(&mut self, range: RangeInclusive<u64>) -> Result<u64> {
        let workload = Workload::Sieve(range.end().saturating_sub(*range.start()));
        let devices = self.devices_for(|devices| Ok(workload.seconds(&devices[0])?))?;
        devices
            .iter()
            .for_each(|device| self.relay.tell(format_args!("running on {device}"), false));
        let (began, crew) =
            (Instant::now(), Crew { devices: &devices, threads: self.options.threads });
        let report = |done| self.relay.progress(Progress::steady(done, began.elapsed()));
        Ok(primes::count_between_by(range, crew, report)?)
    }

    /// Writes the primes in a range, one a line, and gives their number. The time goes into the
    /// text, so `auto` takes the CPU.
    pub fn write_primes(
        &self,
        range: RangeInclusive<u64>,
        output: &mut (impl Write + Send),
    ) -> Result<u64> {
        let crew = Crew { devices: &[self.device()?], threads: self.options.threads };
        Ok(primes::write_between_by(range, crew, output)?)
    }

    /// The `n`th prime, from 1, which gives 2.
    pub fn nth_prime(&mut self, n: u64) -> Result<u64> {
        primes::nth_by(n, |bound| self.count_primes(bound, false))
    }
}

/// Puts the next primes in `buffer`, and says how many: fewer than it holds only at their end.
#[inline]
pub fn fill_with_primes(primes: &mut primes::Primes, buffer: &mut [u64]) -> usize {
    buffer.iter_mut().zip(primes).map(|(place, prime)| *place = prime).count()
}

fn whole(answer: primes::Answer) -> u128 {
    answer.count.expect("only a shard has no count")
}
