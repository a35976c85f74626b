//! Lines about numbers other than 2^p − 1.

use dashu_int::UBig;
use residuum_primality::Form;

use crate::fields::{excerpt, invalid, whole};
use crate::refusal::Mistake;

/// The known factors of a form have at most so many digits in all, far more than any real line has.
const MOST_DIGITS: usize = 20_000;

/// The number k·b^n + c, and its known `factors` once they are shown to divide it.
pub(crate) fn read(
    [k, b, n, c]: [&str; 4],
    factors: &[&str],
) -> Result<(Form, Vec<UBig>), Mistake> {
    // Prime95 reads k as a float, and some programs write it as one.
    let k = k.strip_prefix('+').unwrap_or(k);
    let is_whole = |(_, fraction): &(&str, &str)| fraction.bytes().all(|digit| digit == b'0');
    let k = k.split_once('.').filter(is_whole).map_or(k, |(digits, _)| digits);
    let c = c.parse().map_err(|_| invalid("c", c, "a smaller number"))?;
    let form = Form { k: whole(k, "k")?, b: whole(b, "b")?, n: whole(n, "n")?, c };
    let refuse = |reason| Err(Mistake::Form(format!("{form}: {reason}")));
    if factors.iter().map(|factor| factor.len()).sum::<usize>() > MOST_DIGITS {
        let first = excerpt(factors[0]);
        return refuse(format!("the known factors from {first} on have over {MOST_DIGITS} digits"));
    }
    let factors = Vec::from_iter(factors.iter().flat_map(|factor| factor.parse()));
    form.objection(&factors).map_or(Ok((form, factors)), refuse)
}
