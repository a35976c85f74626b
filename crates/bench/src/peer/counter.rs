//! Programs that count primes: primecount 8.4, primesieve 12.15, and CUDASieve as of commit 53433f4
//! (`main.cpp`, `host.cpp` and `launch.cu`).

use residuum_device::Device;

use super::contest::Outcome;
use super::process::with_last_lines;
use super::{Peer, Run, words};

pub const NAMES: &[&str] = &["primecount", "primesieve", "cudasieve"];

/// Whether the peer counts by a sieve, and not by a formula.
pub fn sieves(peer: Peer) -> bool {
    peer.name != "primecount"
}

/// Has a peer count the primes up to `x`, of which Residuum found `ours`.
pub fn count(peer: Peer, x: u128, ours: u128) -> Outcome {
    // Beside a GPU, the programs for processors take all of the host.
    let threads = match &peer.bench.device {
        Device::Cpu(cpu) => format!("--threads={}", cpu.threads),
        Device::Gpu(_) => String::new(),
    };
    let card = peer.cuda_index().map(|index| format!("-g {index}")).unwrap_or_default();
    let (flags, read): (_, fn(&str) -> _) = match peer.name {
        "primecount" => (format!("{x} --time {threads}"), read_walisch),
        "primesieve" => (format!("{x} --time --quiet {threads}"), read_walisch),
        _ => (format!("-t {x} {card}"), read_cudasieve),
    };
    let arguments = [words(&flags), peer.user_arguments(None)].concat();
    let output = peer.run(&arguments)?;
    let unread = |why| Err(with_last_lines(why, &output));
    match read(&output) {
        None => unread("its output has no count and time"),
        Some((count, _)) if count != ours => Err(format!("it counts {count}, and we {ours}")),
        Some((_, seconds)) if !seconds.is_normal() => unread("it is too quick for its clock"),
        Some((_, seconds)) => Ok(Run {
            version: version(peer).unwrap_or_default(),
            arguments,
            seconds,
            ..Run::default()
        }),
    }
}

/// The count and the seconds in the output of primecount or primesieve.
fn read_walisch(output: &str) -> Option<(u128, f64)> {
    let count = output.lines().rev().find_map(|line| line.trim().parse().ok())?;
    let seconds = output.lines().rev().find_map(|line| line.strip_prefix("Seconds:"))?;
    Some((count, seconds.trim().parse().ok()?))
}

/// The count and the kernels' seconds. CUDASieve times those below and above 2^40 apart.
fn read_cudasieve(output: &str) -> Option<(u128, f64)> {
    let (before_count, _) = output.rsplit_once(" primes counted")?;
    let times = output.split("kernel time: ").skip(1).map(|rest| {
        let (time, unit) = rest.split_once(' ')?;
        Some(time.parse::<f64>().ok()? * if unit.starts_with("ms") { 1e-3 } else { 1.0 })
    });
    let count = before_count.split_whitespace().next_back()?.parse().ok()?;
    Some((count, times.sum::<Option<f64>>()?))
}

fn version(peer: Peer) -> Option<String> {
    let output = (peer.name != "cudasieve").then(|| peer.run(&words("--version")))?.ok()?;
    Some(output.strip_prefix(peer.name)?.split_once(',')?.0.trim().to_owned())
}
