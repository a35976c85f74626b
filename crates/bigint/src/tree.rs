//! Product trees, and what comes down them: Bernstein, "Fast multiplication and its applications" (2008).

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use crate::Result;
use crate::divide::div_rem;
use crate::worker::Worker;

pub(crate) fn total_bits(numbers: &[UBig]) -> usize {
    numbers.iter().map(UBig::bit_len).sum()
}

/// The products of neighbouring pairs. A last number that has no neighbour goes up as it is.
fn level_above(worker: &mut Worker, level: &[UBig]) -> Result<Vec<UBig>> {
    let bits = 2 * total_bits(level) / level.len();
    worker.map(level.chunks(2).collect(), bits, |worker, pair| match pair {
        [a, b] => worker.multiply(a, b),
        _ => Ok(pair[0].clone()),
    })
}

/// The levels above `leaves`, up to the root, or to the last whose nodes have about `most_bits`.
pub(crate) fn levels(
    worker: &mut Worker,
    leaves: &[UBig],
    most_bits: usize,
) -> Result<Vec<Vec<UBig>>> {
    let (mut levels, bits) = (Vec::<Vec<_>>::new(), total_bits(leaves));
    loop {
        let top = levels.last().map_or(leaves, Vec::as_slice);
        if top.len() < 2 || bits / top.len().div_ceil(2) > most_bits {
            return Ok(levels);
        }
        let above = level_above(worker, top)?;
        levels.push(above);
    }
}

/// The root alone, in the memory of two levels.
pub(crate) fn product(worker: &mut Worker, leaves: &[UBig]) -> Result<UBig> {
    if leaves.is_empty() {
        return Ok(UBig::ONE);
    }
    let mut level = level_above(worker, leaves)?;
    while level.len() > 1 {
        level = level_above(worker, &level)?;
    }
    Ok(level.remove(0))
}

/// `x` modulo each of `moduli`, none of which is zero.
pub(crate) fn remainders(worker: &mut Worker, x: &UBig, moduli: &[UBig]) -> Result<Vec<UBig>> {
    let descend = |worker: &mut Worker, above: Option<Vec<UBig>>, level: &[UBig]| {
        let bits = 2 * total_bits(level) / level.len().max(1);
        worker.map(level.iter().enumerate().collect(), bits, |worker, (index, modulus)| {
            let dividend = above.as_ref().map_or(x, |above| &above[index / 2]);
            Ok(div_rem(worker, dividend, modulus)?.1)
        })
    };
    // A node that is longer than x would leave it as it is.
    let mut above = None;
    for level in levels(worker, moduli, x.bit_len())?.into_iter().rev() {
        above = Some(descend(worker, above, &level)?);
    }
    descend(worker, above, moduli)
}
