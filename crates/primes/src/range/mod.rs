//! The primes in a range below 2^64, by sieving.

mod iterator;
mod text;

use std::io::Write;
use std::ops::{ControlFlow, Range, RangeInclusive};

use residuum_device::{Device, parallel_map};
use residuum_job::Redundant;

pub use self::iterator::Primes;
use crate::Error;
use crate::gpu::{GpuSieve, Kernels};
use crate::host::{Crew, Host, gpus, parts, processor, spare_memory, vectorized};
use crate::sieve::{LISTED_REACH, Sieve, SievingPrimes, root};
use crate::wheel::{self, SPAN, WHEEL_PRIMES};

/// The words that hold the numbers of `range`.
fn words_of(range: &RangeInclusive<u64>) -> Range<u64> {
    if range.is_empty() { 0..0 } else { range.start() / SPAN..range.end() / SPAN + 1 }
}

fn wheel_primes(range: &RangeInclusive<u64>) -> impl Iterator<Item = u64> {
    WHEEL_PRIMES.into_iter().filter(|prime| range.contains(prime))
}

/// How many bits are set for numbers outside `range` in `edges`, the first and last of `words`.
fn outside(range: &RangeInclusive<u64>, words: &Range<u64>, edges: [u64; 2]) -> u64 {
    let below = range.start().checked_sub(1).map_or(0, |last| wheel::mask(words.start, 0, last));
    let above = !wheel::mask(words.end - 1, 0, *range.end());
    wheel::count_ones(&[edges[0] & below, edges[1] & above])
}

/// The number of primes in `range`.
pub fn count_between(range: RangeInclusive<u64>, device: &Device) -> Result<u64, Error> {
    count_between_by(range, Crew::of(device), |_| ControlFlow::Continue(()))
}

/// As [`count_between`], on devices that divide the work by their speed. `observe` is told the part
/// that is done, from 0 to 1, and may stop the count with [`Error::Stopped`].
pub fn count_between_by(
    range: RangeInclusive<u64>,
    crew @ Crew { devices, .. }: Crew,
    mut observe: impl FnMut(f64) -> ControlFlow<()>,
) -> Result<u64, Error> {
    let (words, (host, primes)) = (words_of(&range), prepare(&range, crew, 1)?);
    let length = words.end - words.start;
    // Each worker has the length of its parts, and its sieve if it is a GPU.
    let open = |gpu| {
        let sieve = GpuSieve::new(Kernels::for_sieve(gpu)?, &primes, &words, &host)?;
        // Beside other devices, a long part would leave them idle at the end.
        Ok((if devices.len() == 1 { 32 } else { 4 } * sieve.window_words, Some(sieve)))
    };
    let workers = parallel_map(gpus(devices), usize::MAX, None, open);
    let mut workers = workers.into_iter().collect::<Result<Vec<_>, Error>>()?;
    if processor(devices).is_some() {
        let part = part_length(&words, &primes, host.threads, 64);
        workers.extend((0..length.div_ceil(part)).take(host.threads).map(|_| (part, None)));
    }

    let work = |(_, gpu): &mut (u64, Option<GpuSieve>), part: &Range<u64>| match gpu {
        Some(gpu) => gpu.count(part).map(|(all, edges)| all - outside(&range, part, edges)),
        None => Ok(count_part(&primes, &range, part.clone())),
    };
    let mut total = Redundant::new(wheel_primes(&range).count() as u64);
    let (mut done, mut is_stopping) = (0, false);
    let take = |part: Range<u64>, count| {
        total.update(|total| *total += count);
        done += part.end - part.start;
        is_stopping = is_stopping || observe(done as f64 / length as f64).is_break();
        if is_stopping { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    host.divide(words, &mut workers, |worker, left| left.start + worker.0, work, take)?;
    if is_stopping { Err(Error::Stopped) } else { Ok(*total.get()) }
}

/// The number of primes in a short range, on this thread.
pub(crate) fn count_on_host(range: RangeInclusive<u64>, host: &Host) -> u64 {
    let words = words_of(&range);
    let primes = SievingPrimes::new(words.end, host);
    wheel_primes(&range).count() as u64 + count_part(&primes, &range, words)
}

fn count_part(primes: &SievingPrimes, range: &RangeInclusive<u64>, part: Range<u64>) -> u64 {
    let (mut sieve, mut count) = (Sieve::new(primes, part), 0);
    while let Some((first, segment)) = sieve.next_segment() {
        count += vectorized(
            primes.level,
            #[inline(always)]
            || wheel::count_ones(segment),
        );
        let edges = [segment[0], segment[segment.len() - 1]];
        count -= outside(range, &(first..first + segment.len() as u64), edges);
    }
    count
}

/// Writes the primes in `range` to `output` in decimal, ascending and one a line, and gives their
/// number. It streams, in memory that does not grow with the length of the range.
pub fn write_between(
    range: RangeInclusive<u64>,
    device: &Device,
    output: &mut dyn Write,
) -> Result<u64, Error> {
    write_between_by(range, Crew::of(device), output)
}

/// As [`write_between`], with a limit on the host's threads. Of several devices only the first
/// sieves, since the time goes into the text.
pub fn write_between_by(
    range: RangeInclusive<u64>,
    crew: Crew,
    output: &mut dyn Write,
) -> Result<u64, Error> {
    let (words, (host, primes)) = (words_of(&range), prepare(&range, crew, 4)?);
    wheel_primes(&range).try_for_each(|it| writeln!(output, "{it}")).map_err(Error::Write)?;
    let mut total = wheel_primes(&range).count() as u64;
    let printer = text::Printer { range: &range, host: &host, spare: Default::default() };
    let mut print =
        |first, bits: &[u64]| printer.print(first, bits, output).map(|count| total += count);
    if let Device::Gpu(gpu) = &crew.devices[0] {
        let sieve = GpuSieve::new(Kernels::for_sieve(gpu)?, &primes, &words, &host)?;
        let mut bits = Vec::new();
        for window in parts(words, sieve.window_words) {
            bits.resize((window.end - window.start) as usize, 0);
            sieve.sieve(&window)?;
            sieve.read(0, &mut bits)?;
            print(window.start, &bits)?;
        }
    } else {
        let sieve = |part: Range<u64>| {
            let mut bits = vec![0; (part.end - part.start) as usize];
            Sieve::fill(&primes, part.start, &mut bits);
            (part.start, bits)
        };
        let parts = parts(words.clone(), part_length(&words, &primes, host.threads, 4));
        host.in_order(host.threads + 1, parts, sieve, |(first, bits)| print(first, &bits))?;
    }
    output.flush().map_err(Error::Write).map(|()| total)
}

/// The threads and the sieving primes for `range` that fit, if a thread holds `copies` of a segment.
fn prepare(
    range: &RangeInclusive<u64>,
    crew: Crew,
    copies: u64,
) -> Result<(Host, SievingPrimes), Error> {
    let (mut host, (reach, threads)) =
        (Host::of(crew)?, fit(words_of(range).end, crew.devices, copies)?);
    host.threads = host.threads.min(threads);
    let primes = SievingPrimes::new(reach, &host);
    Ok((host, primes))
}

/// The reach of the sieving primes, and the most threads, that the host can afford for a sieve that
/// ends before word `end`. Near 2^64 the primes take 143 MB, and a thread tens of megabytes.
fn fit(end: u64, devices: &[Device], copies: u64) -> Result<(u64, usize), Error> {
    // A thread also has its stack, and text that waits to be written.
    let needs = |reach| (u64::from(root(reach)) / 30, copies * Sieve::footprint(reach) + (6 << 20));
    let (table, thread) = needs(end);
    let available = spare_memory(devices, table + thread);
    // A GPU cannot do without the large primes.
    let is_whole = table + thread <= available || gpus(devices).next().is_some();
    let reach = if is_whole { end } else { end.min(LISTED_REACH) };
    let (table, thread) = needs(reach);
    Error::unless_fits(table + thread, available, "the host")?;
    Ok((reach, ((available - table) / 2 / thread).max(1) as usize))
}

/// Up to `segments` of the usual length, or one longer segment. A short range is spread
/// over the threads, unless each would then spend its time on starting.
fn part_length(words: &Range<u64>, primes: &SievingPrimes, threads: usize, segments: u64) -> u64 {
    let segment = Sieve::segment_words(primes.reach);
    let longest = segment.max(segments * Sieve::segment_words(0));
    let even = (words.end - words.start).div_ceil(4 * threads as u64);
    even.clamp(segment, longest)
}
