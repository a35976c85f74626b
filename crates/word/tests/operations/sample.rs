//! Drawing operands, and putting results before the oracle.

use fastrand::Rng;
use num_bigint::BigUint;
use residuum_word::operation::Recipe;
use residuum_word::value::Shape;

use crate::{Checked, SAMPLES, floats, integers};

/// Operands, and a judge of their results. Both list every integer and every float's encoding.
pub struct Sample {
    pub operands: Vec<BigUint>,
    pub judge: Judge,
}

pub type Judge = Box<dyn Fn(&[BigUint]) -> bool>;

/// The limbs, and the bits of each, of every number in `shape`.
fn numbers(shape: &Shape) -> Vec<(usize, usize)> {
    match *shape {
        Shape::Integer { limbs, bits } => vec![(limbs, bits)],
        Shape::Single => vec![(1, 32)],
        Shape::Double => vec![(2, 32)],
        Shape::Structure(_, ref parts) => all_numbers(parts),
        Shape::Tuple(_) => unreachable!("recipes name the members of their tuples"),
    }
}

fn all_numbers(parts: &[(&str, Shape)]) -> Vec<(usize, usize)> {
    parts.iter().flat_map(|(_, shape)| numbers(shape)).collect()
}

/// `evaluate` writes the results, and tells whether the operation accepts the operands.
pub fn check(recipe: &Recipe, evaluate: fn(&[u32], &mut [u32]) -> bool) -> Checked {
    let (name, mut random) = (&recipe.name, Rng::with_seed(1));
    let (taken, given) = (all_numbers(&recipe.parameters), all_numbers(&recipe.results));
    let sample = |_| {
        let Sample { operands, judge } = match name.split_once('_') {
            Some((kind @ ("ds" | "dd"), operation)) => floats::sample(kind, operation, &mut random),
            _ => integers::sample(name, &mut random),
        };
        assert_eq!(operands.len(), taken.len(), "{name}");
        let mut input = Vec::new();
        for (operand, &(limbs, bits)) in operands.iter().zip(&taken) {
            let mut bytes = operand.to_bytes_le();
            assert!(bytes.len() <= limbs * bits / 8, "{name} of {operands:x?}");
            bytes.resize(limbs * bits / 8, 0);
            let limb =
                |bytes: &[u8]| bytes.iter().rfold(0, |high, &low| high << 8 | u32::from(low));
            input.extend(bytes.chunks(bits / 8).map(limb));
        }
        let mut output = vec![0; recipe.limbs[1]];
        assert!(evaluate(&input, &mut output), "{name} refuses {operands:x?}");
        let mut limbs = output.iter();
        let number = |&(count, bits): &(usize, usize)| {
            let limbs =
                limbs.by_ref().take(count).inspect(|&&limb| assert!(u64::from(limb) >> bits == 0));
            limbs.enumerate().map(|(place, &limb)| BigUint::from(limb) << (place * bits)).sum()
        };
        let results: Vec<_> = given.iter().map(number).collect();
        assert!(judge(&results), "{name} of {operands:x?} gave {results:x?}");
        (input, output)
    };
    let (inputs, outputs) = (0..SAMPLES).map(sample).unzip();
    Checked { inputs, outputs }
}
