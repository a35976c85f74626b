//! The time of a squaring modulo other numbers, beside a Mersenne number's and the peers'.

use residuum_dwt::Engine;
use residuum_job::Speed;
use residuum_primality::number::{Number, Probe};
use residuum_primality::{Form, smallest_divisor};
use serde_json::json;

use super::Setup;
use super::curve::MICROSECONDS;
use super::squaring::{Measured, Squarings};
use crate::peer::{Contest, Peer, form_tester};
use crate::report::{Table, microseconds};
use crate::{Report, Result, Settings};

/// Numbers of the sizes that are being searched. The last has no form that a transform can use.
const NUMBERS: &[&str] = &[
    "3*2^7033641+1",
    "10223*2^31172165+1",
    "2^15135397+1",
    "400000000^131072+1",
    "3000000^1048576+1",
    "400000^4194304+1",
    "3^2500000+2^2000000",
];

/// Times a squaring modulo each of the `numbers`, which are expressions, or else of a few of each form.
pub fn forms(settings: &Settings, engine: Option<Engine>, numbers: &[String]) -> Result<Report> {
    settings.peers.check(form_tester::NAMES, &[])?;
    let mut texts = Vec::from_iter(numbers.iter().map(String::as_str));
    texts.extend(NUMBERS.iter().filter(|_| numbers.is_empty()));
    let numbers = texts.into_iter().map(str::parse).collect::<Result<Vec<Number>>>()?;
    let greatest = numbers.iter().map(Number::bits).fold(0, u64::max);
    let setup = Setup::new(settings, engine, exponent_near(greatest))?;

    let bench = &setup.bench;
    let (mut report, mut table) = (Report::new("forms", &bench.device), Table::default());
    for number in numbers {
        let (name, bits, form) = (number.to_string(), number.bits(), Form::named(number.text()));
        let mut mersenne = Squarings::open(&setup, exponent_near(bits))?;
        mersenne.take_turn(1)?;
        let mersenne = mersenne.check()?.timing.seconds;

        let takes = |peer: &Peer| {
            form.is_some_and(|form| form_tester::takes(peer.name, &bench.device, form))
        };
        let mut contest = Contest::new(Peer::all(bench).filter(takes));
        let probe = Probe::new(number, 1, engine)?;
        let plan = || probe.workload().plan(std::slice::from_ref(&bench.device));
        let mut squarings = Squarings::on_plan(bench, plan)?;
        squarings.take_turn(contest.turns)?;
        while let Some(form) = form
            && contest.next_round(&mut |peer| Ok(form_tester::start(peer, form)))?
        {
            squarings.take_turn(contest.turns)?;
        }
        let Measured { plan, planning, start_up, timing, .. } = squarings.check()?;
        bench.note(format_args!("{name}: {}", Speed(timing.seconds)));

        let peers = contest.results(&name, timing.seconds, &MICROSECONDS, &mut report);
        let json = json!({
            "number": name,
            "bits": bits,
            "us_per_iteration": timing.seconds * 1e6,
            "mersenne_us": mersenne * 1e6,
            "start_up_seconds": planning + start_up,
            "plan": plan.to_string(),
            "peers": peers.1,
        });
        let mut cells = vec![
            ("number", name),
            ("bits", bits.to_string()),
            ("µs/iteration", microseconds(timing.seconds)),
            ("× Mersenne", format!("{:.2}", timing.seconds / mersenne)),
            ("start-up s", format!("{:.3}", planning + start_up)),
            ("plan", plan.to_string()),
        ];
        cells.extend((!settings.peers.programs.is_empty()).then_some(("peers", peers.0)));
        table.push(&cells, json);
    }
    report.add_table("rows", table);
    Ok(report)
}

/// The least odd prime from `bits` up.
fn exponent_near(bits: u64) -> u64 {
    (bits.max(3)..).find(|&p| matches!(smallest_divisor(p), Ok(None))).expect("primes have no end")
}
