//! Programs that test Mersenne numbers, held to the same residue as Residuum's.

use residuum_primality::Res64;
use serde_json::{Map, json};

use super::contest::Outcome;
use super::process::with_last_lines;
use super::{Peer, Run, mlucas, prpll, words};
use crate::Result;

pub const NAMES: &[&str] = &["prpll", "mlucas"];

/// What a tester's output says.
pub(super) struct Reading {
    pub version: String,
    pub plan: String,
    /// The best time for an iteration.
    pub seconds: f64,
    /// The iteration at which the residue was `res64`.
    pub iteration: u64,
    pub res64: Res64,
}

/// Has a peer start a PRP test, for the count nearest to `iterations` that it allows.
pub fn iterate(
    peer: Peer,
    exponent: u64,
    iterations: u64,
    our_res64_after: impl FnOnce(u64) -> Result<Res64>,
) -> Result<Outcome> {
    let (device, added) = (&peer.bench.device, peer.user_arguments(Some(exponent)));
    let (flags, read): (_, fn(&str, u64) -> _) = match peer.name {
        "prpll" => (prpll::flags(exponent, iterations, device), prpll::read),
        _ => (mlucas::flags(exponent, iterations, device, &added), mlucas::read),
    };
    let arguments = [words(&flags), added].concat();
    peer.bench.note(format_args!("M{exponent}: running {} {}", peer.name, arguments.join(" ")));
    let reading = peer.run(&arguments).and_then(|output| {
        // A time of zero is a run too short for the peer's clock.
        let is_sound = |it: &Reading| it.seconds.is_normal() && it.iteration <= exponent;
        let why = "its output has no timing of a sound run at this exponent";
        read(&output, exponent).filter(is_sound).ok_or_else(|| with_last_lines(why, &output))
    });
    let Reading { version, plan, seconds, iteration, res64 } = match reading {
        Ok(reading) => reading,
        Err(why) => return Ok(Err(why)),
    };
    peer.bench.note(format_args!("M{exponent}: {} used {plan}", peer.name));

    let ours = our_res64_after(iteration)?;
    let mismatch = (res64 != ours)
        .then(|| format!("res64 {res64} at iteration {iteration}, but ours is {ours}"));
    let details = Map::from_iter([
        ("plan".into(), json!(plan)),
        ("iteration".into(), json!(iteration)),
        ("res64".into(), json!(res64)),
        ("agrees".into(), json!(res64 == ours)),
    ]);
    Ok(Ok(Run { version, arguments, seconds, mismatch, details }))
}
