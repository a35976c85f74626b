//! Turns a sieve into lines of decimal digits.

use std::io::Write;
use std::ops::RangeInclusive;

use parking_lot::Mutex;

use crate::host::Host;
use crate::{Error, wheel};

/// The words that one task prints: about a megabyte of text.
const PART: usize = 1 << 13;
/// Neighbouring primes differ only below this, mostly, so the digits above are made once for many.
const LOW: u64 = 10_000;
/// The digits above [`LOW`] of a number below 2^64.
const HIGH_DIGITS: usize = 16;
/// Room for one line, as it is written: both halves are copied whole.
const LINE_ROOM: usize = HIGH_DIGITS + 8;

/// The numbers below [`LOW`] in four digits.
static LOW_DIGITS: [[u8; 4]; LOW as usize] = {
    let (mut table, mut n) = ([[0; 4]; LOW as usize], 0);
    while n < LOW as usize {
        let digits = [(n / 1000) as u8, (n / 100 % 10) as u8, (n / 10 % 10) as u8, (n % 10) as u8];
        table[n] = (u32::from_le_bytes(digits) | u32::from_le_bytes(*b"0000")).to_le_bytes();
        n += 1;
    }
    table
};

pub struct Printer<'a> {
    pub range: &'a RangeInclusive<u64>,
    pub host: &'a Host,
    /// Buffers are used again, since fresh pages would cost a fifth of the time.
    pub spare: Mutex<Vec<Vec<u8>>>,
}

impl Printer<'_> {
    /// Prints the primes of the range that `words` holds, and counts them. They start at word `first`.
    pub fn print(&self, first: u64, words: &[u64], output: &mut dyn Write) -> Result<u64, Error> {
        let (parts, mut total) = ((first..).step_by(PART).zip(words.chunks(PART)), 0);
        let work = |(first, words)| {
            let mut text = self.spare.lock().pop().unwrap_or_default();
            (lines(first, words, self.range, &mut text), text)
        };
        self.host
            .in_order(2 * self.host.threads, parts, work, |((len, count), text)| {
                total += count;
                output.write_all(&text[..len]).map(|()| self.spare.lock().push(text))
            })
            .map_err(Error::Write)?;
        Ok(total)
    }
}

/// Writes lines at the start of `text`, and gives their bytes and their number.
fn lines(
    first: u64,
    words: &[u64],
    range: &RangeInclusive<u64>,
    text: &mut Vec<u8>,
) -> (usize, u64) {
    let greatest = (first + words.len() as u64).saturating_mul(wheel::SPAN);
    let longest = greatest.ilog10() as usize + 2;
    text.resize(text.len().max(wheel::count_ones(words) as usize * longest + LINE_ROOM), 0);
    let text = &mut text[..];
    let (mut len, mut count) = (0, 0);
    let (mut base, mut high, mut high_len) = (0, [0; HIGH_DIGITS], 0);
    for prime in wheel::numbers(first, words, *range.start(), *range.end()) {
        count += 1;
        let line = &mut text[len..len + LINE_ROOM];
        if prime < LOW {
            len += put(line, format_args!("{prime}\n"));
            continue;
        }
        if prime - base >= LOW {
            base = prime - prime % LOW;
            high_len = put(&mut high, format_args!("{}", prime / LOW));
        }
        line[..HIGH_DIGITS].copy_from_slice(&high);
        let low = u64::from(u32::from_le_bytes(LOW_DIGITS[(prime - base) as usize]));
        line[high_len..high_len + 8].copy_from_slice(&(low | u64::from(b'\n') << 32).to_le_bytes());
        len += high_len + 5;
    }
    (len, count)
}

/// Writes `text` at the start of `room`, and gives its length.
#[cold]
fn put(mut room: &mut [u8], text: std::fmt::Arguments<'_>) -> usize {
    let before = room.len();
    room.write_fmt(text).expect("the digits fit");
    before - room.len()
}
