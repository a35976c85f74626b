//! Trial factoring, and counts and lists of primes.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use residuum::factor::{self, Share};
use residuum::primes;
use residuum::session::{Result, fill_with_primes};

use crate::memory::{U128, allocate, arrays, claim, create, give, given};
use crate::session::{Session, discard, enter};
use crate::status::{Status, guard};

/// The divisors q = 2kp + 1 of 2^p - 1 to look for.
#[repr(C)]
pub struct Search {
    /// A prime below 2^34.
    pub exponent: u64,
    /// The divisors with 2^from_bits < q < 2^to_bits, up to 96 bits.
    pub from_bits: u32,
    pub to_bits: u32,
    /// Or, if both of those are 0, those with first_k <= k <= last_k.
    pub first_k: U128,
    pub last_k: U128,
    /// Unless both are 0, only this share, from 0, of so many. It is kept in the session's folder.
    pub share: u32,
    pub shares: u32,
}

impl Search {
    fn whole(&self) -> Result<factor::Search> {
        let &Self { exponent, first_k, last_k, .. } = self;
        Ok(match (self.from_bits, self.to_bits) {
            (0, 0) => factor::Search::multipliers(exponent, first_k.into(), last_k.into())?,
            (from, to) => factor::Search::bits(exponent, from, to)?,
        })
    }
}

/// Sets `*result` to what the session finds.
fn find<T>(
    session: Option<&Session>,
    result: Option<&mut MaybeUninit<T>>,
    work: impl FnOnce(&mut residuum::Session) -> Result<T>,
) -> Status {
    give(result, "the place for the result", || work(&mut *enter(session)?))
}

fn find_factors(
    session: Option<&Session>,
    factors: Option<&mut MaybeUninit<*mut U128>>,
    count: Option<&mut MaybeUninit<usize>>,
    work: impl FnOnce(&mut residuum::Session) -> Result<Vec<u128>>,
) -> Status {
    find(session, factors, |session| {
        let count = given(count, "count")?;
        let found = Vec::from_iter(work(session)?.into_iter().map(U128::from));
        count.write(found.len());
        allocate(&found, 0.into())
    })
}

/// Allocates the `count` prime factors of the divisors in a search, in ascending order.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_factor(
    session: Option<&Session>,
    factors: Option<&mut MaybeUninit<*mut U128>>,
    count: Option<&mut MaybeUninit<usize>>,
    search: Option<&Search>,
) -> Status {
    find_factors(session, factors, count, |session| {
        let search @ &Search { share: index, shares: count, .. } = given(search, "search")?;
        session.factor(search.whole()?, (index > 0 || count > 0).then_some(Share { index, count }))
    })
}

/// As `residuum_factor`, from shares that are all in the session's folder.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_merge_factors(
    session: Option<&Session>,
    factors: Option<&mut MaybeUninit<*mut U128>>,
    count: Option<&mut MaybeUninit<usize>>,
    search: Option<&Search>,
) -> Status {
    find_factors(session, factors, count, |it| it.merge_factors(&given(search, "search")?.whole()?))
}

/// The number of primes up to x, which is at most 10^27. With `check`, a second count with other
/// tuning factors must agree.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_count_primes(
    session: Option<&Session>,
    count: Option<&mut MaybeUninit<U128>>,
    x: U128,
    check: bool,
) -> Status {
    find(session, count, |session| session.count_primes(x.into(), check).map(U128::from))
}

/// Does one share of a count of primes, from 0, and keeps it in the session's folder.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_count_share(
    session: Option<&Session>,
    x: U128,
    check: bool,
    share: u32,
    shares: u32,
) -> Status {
    guard(|| enter(session)?.count_share(x.into(), check, Share { index: share, count: shares }))
}

/// The count from shares that are all in the session's folder.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_merge_count(
    session: Option<&Session>,
    count: Option<&mut MaybeUninit<U128>>,
    x: U128,
    check: bool,
) -> Status {
    find(session, count, |session| session.merge_count(x.into(), check).map(U128::from))
}

/// The number of primes from `first` to `last`, by sieving.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_count_between(
    session: Option<&Session>,
    count: Option<&mut MaybeUninit<u64>>,
    first: u64,
    last: u64,
) -> Status {
    find(session, count, |session| session.count_between(first..=last))
}

/// The nth prime, from 1, which gives 2.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_nth_prime(
    session: Option<&Session>,
    prime: Option<&mut MaybeUninit<u64>>,
    n: u64,
) -> Status {
    find(session, prime, |session| session.nth_prime(n))
}

/// The primes in a range, sieved on the calling thread as they are asked for.
pub struct Primes(Mutex<primes::Primes>);

/// Starts on the primes from `first` to `last`.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_primes_new(
    primes: Option<&mut MaybeUninit<Option<Box<Primes>>>>,
    first: u64,
    last: u64,
) -> Status {
    create(primes, || Ok(Primes(primes::Primes::new(first..=last).into())))
}

/// Puts the next `count` primes in `buffer`: `capacity`, or fewer at the end of the range.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn residuum_primes_take(
    primes: Option<&Primes>,
    buffer: *mut u64,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> Status {
    give(count, "count", || {
        arrays!(buffer[capacity]);
        let mut primes = claim(primes.map(|it| &it.0), "primes")?;
        Ok(buffer.write(|buffer| fill_with_primes(&mut primes, buffer)))
    })
}

/// Frees a range of primes. It takes NULL.
#[unsafe(no_mangle)]
pub extern "C" fn residuum_primes_free(primes: Option<Box<Primes>>) {
    discard(primes);
}
