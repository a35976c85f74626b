//! Times one feature from Rust, as `calls.c` does from C and `compare.py` from Python.
//!
//! `time-calls FEATURE SIZE` reads numbers of calls, one a line. For each it prints the seconds that
//! they took, and the low word of the last result.

use std::error::Error;
use std::time::Instant;
use std::{env, io};

use residuum::factor::Search;
use residuum::ntt::{PrimeSearch, Sign};
use residuum::primes::Primes;
use residuum::session::{Options, Result, fill_with_primes};
use residuum::{IBig, Session, UBig};

const GOLDILOCKS: u64 = 0xffff_ffff_0000_0001;

type Call = Box<dyn FnMut(&mut Session) -> Result<u64>>;

/// Odd words below 2^63 that look random, the same in each language.
fn words(count: u64, seed: u64) -> Vec<u64> {
    let mix = |x: u64| (x ^ x >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (0..count).map(|index| mix(mix(index + (seed << 32))) >> 1 | 1).collect()
}

fn low(number: UBig) -> u64 {
    number.as_words().first().copied().unwrap_or(0)
}

fn last(text: String) -> u64 {
    text.bytes().last().map_or(0, u64::from)
}

fn on_integers(feature: &str, bits: u64, session: &mut Session) -> Result<Call> {
    let [a, b, wide] = [(1, 1), (1, 2), (2, 3)]
        .map(|(times, seed)| UBig::from_words(&words(times * bits / 64, seed)));
    Ok(match feature {
        "multiply" => Box::new(move |it| Ok(low(it.calculator()?.multiply(&a, &b)?))),
        "div_rem" => Box::new(move |it| Ok(low(it.calculator()?.div_rem(&wide, &b)?.1))),
        "sqrt_rem" => Box::new(move |it| Ok(low(it.calculator()?.sqrt_rem(&a)?.0))),
        "gcd" => Box::new(move |it| Ok(low(it.calculator()?.gcd(&a, &b)?))),
        "to_text" => Box::new(move |it| Ok(last(it.calculator()?.decimal(&a)?))),
        "pow_mod" => {
            let exponent = UBig::from(65_537u32);
            Box::new(move |it| Ok(low(it.calculator()?.pow_mod(&a, &exponent, &b)?)))
        }
        "jacobi" => {
            let a = IBig::from(a);
            Box::new(move |it| Ok((it.calculator()?.jacobi(&a, &b)? + 1) as u64))
        }
        "from_text" => {
            let text = session.calculator()?.decimal(&a)?;
            Box::new(move |it| Ok(low(it.calculator()?.value(&text.parse()?)?.into_parts().1)))
        }
        _ => return Err(residuum::Error::invalid(format!("there is no feature {feature}"))),
    })
}

fn prepare(feature: &str, size: u64, session: &mut Session) -> Result<Call> {
    Ok(match feature {
        "ll" => Box::new(move |it| Ok(it.ll(size)?.is_prime.into())),
        "prp" => Box::new(move |it| Ok(it.prp(size)?.is_prime.into())),
        "pi" => Box::new(move |it| Ok(last(it.calculator()?.pi(size)?))),
        "count_primes" => Box::new(move |it| Ok(it.count_primes(size.into(), false)? as u64)),
        "count_between" => Box::new(move |it| it.count_between(0..=size)),
        "nth_prime" => Box::new(move |it| it.nth_prime(size)),
        "factor" => Box::new(move |it| {
            Ok(it.factor(Search::bits(1_000_003, 1, size as u32)?, None)?.len() as u64)
        }),
        "primes" => {
            let mut buffer = vec![0; size as usize];
            Box::new(move |_| {
                let count = fill_with_primes(&mut Primes::new(0..=u64::MAX), &mut buffer);
                Ok(buffer[count - 1])
            })
        }
        "ntt_primes" => Box::new(move |it| {
            let search = PrimeSearch::new(60, 1 << 20, Sign::PlusOne, false)?;
            Ok(it.ntt_primes(search, size as usize)?[size as usize - 1].q as u64)
        }),
        "ring" => {
            let mut ring = session.ring(size, 1)?;
            ring.write(0, &UBig::from_words(&words(size / 64, 1)))?;
            Box::new(move |_| ring.square(0, 1).map(|()| 0))
        }
        "ntt" => {
            let ntt = session.ntt(GOLDILOCKS, size as usize, &Default::default())?;
            let mut values = words(size, 1);
            Box::new(move |_| Ok(ntt.forward(&mut values).map(|()| values[0])?))
        }
        "words" => {
            let (mut values, exponents) = (words(size, 1), words(size, 2));
            Box::new(move |it| {
                values = it.batch()?.pow_mod(&values, &exponents, GOLDILOCKS)?;
                Ok(values[0])
            })
        }
        _ => on_integers(feature, size, session)?,
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, feature, size] = &Vec::from_iter(env::args())[..] else {
        return Err("usage: time-calls FEATURE SIZE".into());
    };
    let options = Options { device: "cpu".parse()?, threads: Some(1), ..Options::default() };
    let mut session = Session::open(&options)?;
    let mut call = prepare(feature, size.parse()?, &mut session)?;
    for line in io::stdin().lines() {
        let (calls, began) = (line?.parse::<u64>()?, Instant::now());
        let result = (0..calls).try_fold(0, |_, _| call(&mut session))?;
        println!("{} {result}", began.elapsed().as_secs_f64());
    }
    Ok(())
}
