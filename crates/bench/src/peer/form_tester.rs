//! The arguments and progress lines of proth20 0.9.1 (`proth.h`) and genefer 26.04 (`genefer.h`).
//!
//! Neither prints a residue before its test ends, so only their times are read.

use std::cell::OnceCell;

use residuum_device::Device;
use residuum_primality::Form;

use super::contest::Outcome;
use super::process::with_last_lines;
use super::{Invocation, Peer, Run, words};

pub const NAMES: &[&str] = &["proth20", "genefer"];

/// Whether the peer of this `name` tests numbers of this `form` on such a `device`. proth20 runs only
/// on a GPU, and crashes where there is none.
pub fn takes(name: &str, device: &Device, Form { k, b, n, c }: Form) -> bool {
    if name == "proth20" {
        let is_card = matches!(device, Device::Gpu(gpu) if !gpu.is_processor);
        let is_odd_part_in_range = (3..100_000_000).contains(&(k >> k.trailing_zeros().min(63)));
        return is_card
            && (b, c) == (2, 1)
            && is_odd_part_in_range
            && (32..100_000_000).contains(&n);
    }
    let is_base = (1024..=2_000_000_000).contains(&b) && b % 2 == 0 && !b.is_power_of_two();
    (k, c) == (1, 1) && is_base && (1 << 12..=1 << 23).contains(&n) && n.is_power_of_two()
}

/// Has a peer begin the test of a `form` that it [`takes`], and ends it at its first true timing.
pub fn start(peer: Peer, form: Form) -> Outcome {
    let is_proth20 = peer.name == "proth20";
    let flags = match is_proth20 {
        true => format!("-q {form}"),
        false => format!("-q -b {} -n {}", form.b, form.n.ilog2()),
    };
    let device = match &peer.bench.device {
        Device::Cpu(cpu) => format!("-t {}", cpu.threads),
        Device::Gpu(gpu) => format!("-d {}", gpu.index),
    };
    let arguments = [words(&flags), words(&device), peer.user_arguments(None)].concat();
    // proth20 times its launches without waiting for them, so its first timing, of under a second,
    // lacks all that the driver has queued. genefer's is of ten seconds.
    let first = OnceCell::new();
    let is_enough = |output: &str| {
        let is_later = |line: &str| line != first.get_or_init(|| line.to_owned());
        progress(output).is_some_and(|line| !is_proth20 || is_later(line))
    };
    let invocation = Invocation { arguments: &arguments, file: None, is_enough: Some(&is_enough) };
    let output = peer.invoke(&invocation)?;
    let why = "it printed no timing; a short test has none";
    let seconds = seconds(&output).ok_or_else(|| with_last_lines(why, &output))?;
    Ok(Run { version: version(&output).to_owned(), arguments, seconds, ..Run::default() })
}

/// The last whole line of progress, up to the unit of its timing.
fn progress(output: &str) -> Option<&str> {
    let (before, _) = output.rsplit_once(" ms/mul.").or_else(|| output.rsplit_once(" ms/bit."))?;
    before.rsplit(['\r', '\n']).next()
}

fn seconds(output: &str) -> Option<f64> {
    let milliseconds: f64 = progress(output)?.rsplit(' ').next()?.parse().ok()?;
    milliseconds.is_normal().then_some(milliseconds / 1e3)
}

/// The first word that starts with a digit, which is in the banner.
fn version(output: &str) -> &str {
    let is_version = |word: &&str| word.starts_with(|it: char| it.is_ascii_digit());
    output.split_whitespace().find(is_version).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use residuum_device::testing::cards;

    use super::*;

    #[test]
    fn only_a_whole_timing_is_read() {
        let output =
            "genefer version 26.04.0 (linux x64)\n1.2% done, 00:13:10 remaining, 0.25 ms/bit.";
        assert_eq!((version(output), seconds(output)), ("26.04.0", Some(0.00025)));
        assert_eq!(seconds(&output[..output.len() - 9]), None);
        assert_eq!(seconds(" 1% done, 00:00:01 remaining, 0 ms/mul."), None);
        let two = " 1% done, 0.1 ms/mul.  \n 2% done, 0.5 ms/mul.  \r";
        assert_eq!((progress(two), seconds(two)), (Some(" 2% done, 0.5"), Some(0.0005)));
    }

    #[test]
    fn a_peer_gets_only_the_numbers_that_it_accepts() {
        let (card, cpu) = (Device::Gpu(cards::data_centre()), Device::cpu(None));
        for (name, device, text, expected) in [
            ("proth20", &card, "3*2^7033641+1", true),
            ("proth20", &cpu, "3*2^7033641+1", false),
            ("proth20", &card, "4*2^7033641+1", false),
            ("proth20", &card, "3*2^100000000+1", false),
            ("genefer", &cpu, "400000^4194304+1", true),
            ("genefer", &card, "2048^4096+1", false),
            ("genefer", &card, "2000000002^4096+1", false),
            ("genefer", &card, "1534^16777216+1", false),
        ] {
            assert_eq!(takes(name, device, Form::named(text).unwrap()), expected, "{name} {text}");
        }
    }
}
