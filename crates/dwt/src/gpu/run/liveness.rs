//! Looking ahead in a list, to learn in which form each value will be wanted.

use crate::backend::{Instruction, Product};

/// One instruction, or several products in a row that differ only in their subtrahends and multipliers.
pub struct Repeated<'a> {
    pub earlier: &'a [Instruction],
    pub last: Instruction,
    /// Whether the last result is wanted only as a factor, so that it need never be digits.
    pub stays_transformed: bool,
    /// The slots whose values no later instruction takes as factors.
    pub last_uses: Vec<usize>,
}

/// How the rest of a list uses the value that a slot has.
#[derive(Clone, Copy, Default)]
struct Uses {
    as_digits: bool,
    as_factor: bool,
}

/// The instructions of a list on so many `slots`, of which `outputs` must end as digits.
pub fn analyse<'a>(list: &'a [Instruction], outputs: &[usize], slots: usize) -> Vec<Repeated<'a>> {
    let mut uses = vec![Uses::default(); slots];
    outputs.iter().for_each(|&slot| uses[slot].as_digits = true);
    let repeats = |a: &Instruction, b: &Instruction| match (*a, *b) {
        (Instruction::Product(a), Instruction::Product(b)) => {
            a == Product { subtrahend: a.subtrahend, multiplier: a.multiplier, ..b }
        }
        _ => false,
    };
    let analysed = list.chunk_by(repeats).rev().map(|chunk| {
        let (&last, earlier) = chunk.split_last().expect("no chunk is empty");
        let result = last.target().map(|to| std::mem::take(&mut uses[to]));
        let (digits, factors) = match last {
            Instruction::Product(Product { left, right, .. }) => {
                (vec![], left.slots().chain(right.unwrap_or(left).slots()).collect())
            }
            Instruction::Sum { a, b, .. } => (vec![a, b], vec![]),
            Instruction::Copy { from, .. } => (vec![from], vec![]),
            Instruction::Transform { slot } => (vec![], vec![slot]),
            Instruction::Table(access) => (vec![], Vec::from_iter(access.source())),
        };
        digits.into_iter().for_each(|slot| uses[slot].as_digits = true);
        let is_last = |&slot: &usize| !std::mem::replace(&mut uses[slot].as_factor, true);
        Repeated {
            earlier,
            last,
            stays_transformed: result.is_some_and(|it| it.as_factor && !it.as_digits),
            last_uses: factors.into_iter().filter(is_last).collect(),
        }
    });
    let mut analysed: Vec<_> = analysed.collect();
    analysed.reverse();
    analysed
}
