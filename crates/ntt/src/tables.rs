//! The twiddles of one direction, in one buffer that processors and GPUs read alike.
//!
//! The tree's top has `odd` nodes. Node n of depth d under the top node t is x^m − g^m, where g is
//! the point of the frequency t + `odd`·(n's d bits reversed), and it splits by g^(m/2).
//!
//! All those twiddles would weigh as much as the data, so a long transform *twists* its rows:
//! with x = g·y, a row becomes y^m − 1, and every row goes on with one small table. The row's first
//! stage takes its own twiddles, which leaves the factor g^b for the values at b in each child.

use crate::Wrap;
use crate::method::{Factor, Modulus};
use crate::problem::Problem;

/// Where the rows are twisted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Twist {
    /// The levels above the rows.
    pub depth: u32,
    /// The levels of a row's first stage.
    pub levels: u32,
}

/// The twiddles of a tree. Node n of depth d is at `start` + `roots`·2^d + n.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Heap {
    pub start: usize,
    /// The top nodes; 0 for the tree of y^m − 1, whose node n has one twiddle at every depth.
    pub roots: usize,
}

/// For each row, Montgomery's forms of g^b for b below `low`, then of g^(`low`·b) below `high`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Powers {
    pub start: usize,
    pub low: usize,
    pub high: usize,
}

/// Where each table is in the buffer, counted in values.
#[derive(Clone, Debug, Default)]
pub(crate) struct Offsets {
    pub whole: Heap,
    pub twisted: Heap,
    /// The distance from a twiddle to its Shoup quotient; 0 if it has none.
    pub plane: usize,
    pub powers: Powers,
    /// The constants of [`crate::odd`].
    pub odd: Vec<[Factor; 2]>,
}

pub(crate) struct Tables {
    pub offsets: Offsets,
    pub words: Vec<u32>,
}

/// Tables start at multiples of this, so that any run of twiddles is aligned to its size.
const ALIGNMENT: usize = 16;

impl Tables {
    /// The forward and the inverse tables.
    pub fn both(problem: &Problem, twist: Option<Twist>) -> [Self; 2] {
        let inverse = problem.modulus.field.inverse(problem.root);
        [problem.root, inverse].map(|root| Self::new(problem, root, twist))
    }

    fn new(problem: &Problem, root: u128, twist: Option<Twist>) -> Self {
        let (modulus, odd, levels) = (problem.modulus, problem.odd, problem.levels);
        let (field, points) = (modulus.field, Frequencies::new(problem, root));
        let mut twiddles = vec![0; odd];
        for depth in 0..twist.map_or(levels, |twist| twist.depth + twist.levels) {
            for top in 0..odd {
                let first = field.pow(points.at(top), 1 << (levels - depth - 1));
                points.extend_level(&mut twiddles, first, depth);
            }
        }
        let mut offsets = Offsets { whole: Heap { start: 0, roots: odd }, ..Offsets::default() };
        offsets.twisted.start = align(&mut twiddles);
        if let Some(twist) = twist {
            points.extend_level(&mut twiddles, 1, levels - twist.depth - 1);
        }
        let (count, parts) = (align(&mut twiddles), modulus.method.parts());
        let mut words = Vec::with_capacity(count * parts * modulus.size);
        for part in 0..parts {
            for &twiddle in &twiddles {
                let is_plain = part + 1 < parts;
                let number = if is_plain { twiddle } else { modulus.factor(twiddle)[part] };
                words.extend(modulus.words(number));
            }
        }
        offsets.plane = count * (parts - 1);
        offsets.odd = points.odd_constants();
        if let Some(twist) = twist {
            offsets.powers = points.add_powers(problem, &mut words, twist);
        }
        Self { offsets, words }
    }
}

fn align(twiddles: &mut Vec<u128>) -> usize {
    twiddles.resize(twiddles.len().next_multiple_of(ALIGNMENT), 0);
    twiddles.len()
}

/// The points that a transform evaluates at: frequency f has `first`·`step`^f.
pub(crate) struct Frequencies {
    modulus: Modulus,
    odd: usize,
    levels: u32,
    first: u128,
    step: u128,
}

impl Frequencies {
    pub fn new(problem: &Problem, root: u128) -> Self {
        let Problem { modulus, odd, levels, .. } = *problem;
        let (first, step) = match problem.wrap {
            Wrap::Cyclic => (1, root),
            Wrap::Negacyclic => (root, modulus.field.mul(root, root)),
        };
        Self { modulus, odd, levels, first, step }
    }

    pub fn at(&self, frequency: usize) -> u128 {
        let field = self.modulus.field;
        field.mul(self.first, field.pow(self.step, frequency as u128))
    }

    /// Appends the twiddles of the 2^`depth` nodes under one top node, given the first.
    fn extend_level(&self, twiddles: &mut Vec<u128>, first: u128, depth: u32) {
        let (field, start) = (self.modulus.field, twiddles.len());
        twiddles.push(first);
        for bit in 0..depth {
            // This bit of a node's number turns its twiddle by a root of order 2^(bit + 2).
            let turn = field.pow(self.step, (self.odd as u128) << (self.levels - bit - 2));
            for node in 0..1 << bit {
                twiddles.push(field.mul(twiddles[start + node], turn));
            }
        }
    }

    /// (z + 1/z)/2 and (z − 1/z)/2 for each power z of the root of order `odd`.
    fn odd_constants(&self) -> Vec<[Factor; 2]> {
        let field = self.modulus.field;
        let (root, half) = (field.pow(self.step, 1 << self.levels), field.q / 2 + 1);
        let constants = |power: usize| {
            let [z, inverse] = [power, self.odd - power].map(|it| field.pow(root, it as u128));
            [field.add(z, inverse), field.sub(z, inverse)]
                .map(|twice| self.modulus.factor(field.mul(twice, half)))
        };
        (0..self.odd).map(constants).collect()
    }

    fn add_powers(&self, problem: &Problem, words: &mut Vec<u32>, twist: Twist) -> Powers {
        let (modulus, field) = (self.modulus, self.modulus.field);
        let bits = self.levels - twist.depth - twist.levels;
        let low: usize = 1 << bits.div_ceil(2).max(ALIGNMENT.ilog2()).min(bits);
        let powers = Powers { start: words.len() / modulus.size, low, high: (1 << bits) / low };
        for row in 0..self.odd << twist.depth {
            let point = self.at(problem.frequency_at(row, twist.depth));
            for (step, count) in [(point, low), (field.pow(point, low as u128), powers.high)] {
                let mut form = modulus.radix;
                for _ in 0..count {
                    words.extend(modulus.words(form));
                    form = field.mul(form, step);
                }
            }
        }
        powers
    }
}
