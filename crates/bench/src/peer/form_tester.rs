//! The arguments and progress lines of proth20 0.9.1 (`proth.h`) and genefer 26.04 (`genefer.h`).
//!
//! Neither prints a residue before its test ends, so only their times are read.

use residuum_primality::Form;

use super::contest::Outcome;
use super::process::with_last_lines;
use super::{Invocation, Peer, Run, words};

pub const NAMES: &[&str] = &["proth20", "genefer"];

/// Whether the `peer` tests numbers of this `form`.
pub fn takes(peer: Peer, Form { k, b, n, c }: Form) -> bool {
    match peer.name {
        "proth20" => (b, c) == (2, 1) && (3..100_000_000).contains(&k),
        _ => (k, c) == (1, 1) && b >= 1024 && n >= 1 << 12 && n.is_power_of_two(),
    }
}

/// Has a peer begin the test of a `form` that it [`takes`], and ends it at its first timing.
pub fn start(peer: Peer, form: Form) -> Outcome {
    let flags = match peer.name {
        "proth20" => format!("-q {form}"),
        _ => format!("-q -b {} -n {}", form.b, form.n.ilog2()),
    };
    let arguments = [words(&flags), peer.user_arguments(None)].concat();
    let is_enough = |output: &str| seconds(output).is_some();
    let invocation = Invocation { arguments: &arguments, file: None, is_enough: Some(&is_enough) };
    let output = peer.invoke(&invocation)?;
    let why = "it printed no timing; a test of under ten seconds has none";
    let seconds = seconds(&output).ok_or_else(|| with_last_lines(why, &output))?;
    Ok(Run { version: version(&output).to_owned(), arguments, seconds, ..Run::default() })
}

fn seconds(output: &str) -> Option<f64> {
    let (before, _) = output.split_once(" ms/mul.").or_else(|| output.split_once(" ms/bit."))?;
    let milliseconds: f64 = before.rsplit(' ').next()?.parse().ok()?;
    milliseconds.is_normal().then_some(milliseconds / 1e3)
}

/// The first word that starts with a digit, which is in the banner.
fn version(output: &str) -> &str {
    let is_version = |word: &&str| word.starts_with(|it: char| it.is_ascii_digit());
    output.split_whitespace().find(is_version).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_timing_is_read() {
        let output =
            "genefer version 26.04.0 (linux x64)\n1.2% done, 00:13:10 remaining, 0.25 ms/bit.";
        assert_eq!((version(output), seconds(output)), ("26.04.0", Some(0.00025)));
        assert_eq!(seconds(&output[..output.len() - 9]), None);
        assert_eq!(seconds(" 1% done, 00:00:01 remaining, 0 ms/mul."), None);
    }
}
